"""Signs that code is built where GCC's attributes and pragmas are unknown."""

import os
import re

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.libraries import Libraries, Library
from cccl_fix.analysis.safety.including import build_files_above
from cccl_fix.preprocess.tokens import Macro
from cccl_fix.workspace.layout import folders_of, is_inside

_WINDOWS_MACROS = "_WIN32 _WIN64 WIN32 _MSC_VER _MSVC_LANG __declspec __CYGWIN__ __MINGW32__"
_WINDOWS_IN_BUILD = re.compile(rb"""msvc|win32|windows|["']nt["']""", re.I)
_WINDOWS_FILES = (".sln", ".vcxproj", ".bat")
_NVHPC = frozenset({"__NVCOMPILER", "_NVHPC_CUDA"})
_GENERATED_NAME = re.compile(
    r"(\w+?)(?:_DETAIL|_LINKAGE)?_(?:HIDDEN(?:_BEGIN)?|RDC_INLINE(?:_OR_STATIC)?|LOCAL_ON_DEVICE)"
)


def may_lack_gnu_extensions(model: Model, library: Library) -> bool:
    """Whether anything says that it is built for Windows, or by NVRTC."""
    return _is_built_for_windows(model, library) or _meets_nvrtc(model, library)


def _is_built_for_windows(model: Model, library: Library) -> bool:
    project = model.project
    for file in model.graph.members(model.reader.files_with(_WINDOWS_MACROS.split())):
        if project.roles.owner(file.path) == library.owner:
            return True
    inside = os.path.join(library.folder, "")
    scripts = list(build_files_above(model, inside))
    for suffix in (".yml", ".yaml"):
        scripts += project.disk.files_ending_in(suffix, f"{project.root}/.github/workflows")
    if any(_WINDOWS_IN_BUILD.search(project.disk.read(path) or b"") for path in scripts):
        return True
    folders = [folder for folder in folders_of(inside) if is_inside(folder, project.root)]
    return any(project.disk.files_ending_in(s, f) for s in _WINDOWS_FILES for f in folders)


def _meets_nvrtc(model: Model, library: Library) -> bool:
    files = model.shared(Libraries).files_of(library)
    if any(map(model.scope.runtime_compiled.may_be, model.graph.members(files))):
        return True
    # The definitions that fixes write provide for NVRTC, and so show nothing.
    testing = model.graph.members(files & model.reader.files_with(["__CUDACC_RTC__"]))
    return any(not any(map(generated_prefix, file.macros)) for file in testing)


def generated_prefix(macro: Macro) -> str:
    """Its prefix, if a fix wrote it: it is named and guarded so, and provides for nvc++."""
    match = _GENERATED_NAME.fullmatch(macro.name)
    is_guarded = match and macro.name in macro.conditions
    return match[1] if match and is_guarded and macro.tested & _NVHPC else ""
