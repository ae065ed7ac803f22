"""Signs that code is built where GCC's attributes and pragmas are unknown.

MSVC rejects the attribute and warns about the pragma. NVRTC warns about both.
"""

import os
import re

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.libraries import Libraries, Library
from cccl_fix.analysis.safety.including import build_files_above
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.scans import CONDITIONAL
from cccl_fix.preprocess.tokens import Macro
from cccl_fix.rewrite.blocks import HIDING, is_in_hiding_block
from cccl_fix.workspace.layout import folders_of, is_inside

_WINDOWS_MACROS = "_WIN32 _WIN64 WIN32 _MSC_VER _MSVC_LANG __declspec __CYGWIN__ __MINGW32__"
_WINDOWS_MACRO = re.compile(rf"\b(?:{'|'.join(_WINDOWS_MACROS.split())})\b")
_ON_WINDOWS = r"defined[ \t(]+(?:_?WIN(?:32|64)|_MSC_VER)[ \t)]*"
_REFUSAL = re.compile(
    rf"#[ \t]*(?:ifdef[ \t]+(?:_?WIN(?:32|64)|_MSC_VER)"
    rf"|if[ \t]+{_ON_WINDOWS}(?:\|\|[ \t]*{_ON_WINDOWS})*)"
    r"\s+#[ \t]*error\b.*\s+#[ \t]*endif"
)
_WINDOWS_IN_BUILD = re.compile(rb"""msvc|win32|windows|["']nt["']""", re.I)
_WINDOWS_FILES = (".sln", ".vcxproj", ".bat")
_POSIX_HEADERS = frozenset({"dlfcn.h", "sys/mman.h", "sys/socket.h", "unistd.h"})
_NVHPC = frozenset({"__NVCOMPILER", "_NVHPC_CUDA"})
_GENERATED_NAME = re.compile(
    r"(\w+?)(?:_DETAIL|_IMPL|_LINKAGE)?_(?:HIDDEN(?:_BEGIN)?|RDC_INLINE(?:_OR_STATIC)?|LOCAL_ON_DEVICE)"
)
_ATTRIBUTE = re.compile(r"\b__attribute__\b")


def may_meet_nvrtc(model: Model, file: SourceFile) -> bool:
    """The project may hand it over, or it is a part of a library that lets its users do so."""
    graph, libraries, aware = model.graph, model.shared(Libraries), model.shared(_aware_of_nvrtc)
    if model.scope.runtime_compiled.may_be(file) or graph.seen_by(file) & aware:
        return True
    library = libraries.holding(file)
    return library.is_public and bool(graph.reach(file) & aware & libraries.files_of(library))


def _aware_of_nvrtc(model: Model) -> int:
    """The definitions that fixes write provide for NVRTC, and so show nothing."""
    testing = model.graph.members(model.reader.files_with(["__CUDACC_RTC__"]))
    defining = model.reader.files_with(_NVHPC)
    return sum(
        file.bit
        for file in testing
        if not (file.bit & defining and any(map(generated_prefix, file.macros)))
    )


def is_built_for_windows(model: Model, library: Library, interface: Library) -> bool:
    """Whether its build says so, or its code does and nothing rules it out."""
    project, graph = model.project, model.graph
    if _build_names_windows(model, os.path.join(library.folder, "")):
        return True
    testing = graph.members(model.reader.files_with(_WINDOWS_MACROS.split()))
    own = (file for file in testing if project.roles.owner(file.path) == library.owner)
    signs = sum(not _only_refuses_windows(file) for file in own)
    if not signs:
        return False
    # Borrowed code tests for Windows too.
    files_of = model.shared(Libraries).files_of
    if _needs_posix(model, files_of(library), signs):
        return False
    return not _needs_gnu(model, files_of(interface))


def _only_refuses_windows(file: SourceFile) -> bool:
    """Whether it names Windows only to stop there with an #error."""
    rest = _REFUSAL.sub("", file.code)
    return len(rest) < len(file.code) and not _WINDOWS_MACRO.search(rest)


def _needs_posix(model: Model, files: int, signs: int) -> bool:
    """More files do than test for Windows, and the build treats all systems alike."""
    graph = model.graph
    posix = [
        file
        for file in graph.members(files)
        if any(i.name in _POSIX_HEADERS and not i.marks & CONDITIONAL for i in graph.of[file])
    ]
    if len(posix) <= signs or all(file.is_header for file in posix):
        return False
    return not any(_build_names_windows(model, file.path) for file in posix)


def _needs_gnu(model: Model, files: int) -> bool:
    """More files with a kernel always read an attribute, which MSVC rejects, than test for it."""
    graph, files_with = model.graph, model.reader.files_with
    if model.project.macros.named("__attribute__"):
        return False
    kernels = graph.members(files & files_with(model.reader.spellings("__global__")))
    headers = [
        file
        for file in graph.members(files & files_with(["__attribute__"]))
        if not all(file.conditions_at(m.start()) for m in _ATTRIBUTE.finditer(file.code))
    ]
    readers = sum(
        any(h is file or graph.surely_includes(file, frozenset(), h) for h in headers)
        for file in kernels
    )
    signs = (files & files_with(_WINDOWS_MACROS.split())).bit_count()
    return readers > signs and 4 * readers > len(kernels)


def _build_names_windows(model: Model, path: str) -> bool:
    project = model.project
    scripts = list(build_files_above(model, path))
    for suffix in (".yml", ".yaml"):
        scripts += project.disk.files_ending_in(suffix, f"{project.root}/.github/workflows")
    if any(_WINDOWS_IN_BUILD.search(project.disk.read(script) or b"") for script in scripts):
        return True
    folders = [folder for folder in folders_of(path) if is_inside(folder, project.root)]
    return any(project.disk.files_ending_in(s, f) for s in _WINDOWS_FILES for f in folders)


def generated_prefix(macro: Macro) -> str:
    """Its prefix, if a fix wrote it: it is named and enclosed so, and provides for nvc++."""
    match = _GENERATED_NAME.fullmatch(macro.name)
    if not match or not macro.tested & _NVHPC:
        return ""
    is_guarded = macro.name in macro.conditions
    return match[1] if is_guarded or any(is_in_hiding_block(macro, p) for p in HIDING) else ""
