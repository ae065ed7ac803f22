"""Signs that code is built where GCC's attributes and pragmas are unknown.

MSVC rejects the attribute and warns about the pragma. NVRTC warns about both.
"""

import os
import re
from functools import partial

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import is_written_in_cxx17
from cccl_fix.analysis.project.libraries import Libraries, Library
from cccl_fix.analysis.project.scripts import Scripts
from cccl_fix.analysis.safety.including import build_files_above
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.scans import CONDITIONAL
from cccl_fix.preprocess.tokens import Macro
from cccl_fix.rewrite.blocks import Compilers, has_comment_of_block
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
_FIRST_TESTS = frozenset({"__ELF__", "__CUDACC_RTC__", "__NVCOMPILER"})
_NVHPC_SIGNS = ("__NVCOMPILER", "__NVCOMPILER_CUDA__", "__NVCOMPILER_MAJOR__", "__PGI")
_NVHPC_IN_BUILD = re.compile(r"nvhpc|nvc\+\+|\bpgi\b")
_CLANG_SIGNS = ("__clang__", "__CUDA__", "__CLANG_RDC__", "__HIP__", "__HIPCC__")
_CLANG_IN_BUILD = re.compile(r"clang(?![-_](?:format|tidy))|\bhip")
_CLANG_FOR_CUDA = re.compile(
    r"\bhip|-x ?cuda\b|--cuda-(gpu-arch|path)|(cuda.?compiler|cudacxx|nvcc).*clang|clang.*\.cu\b"
)
_NVRTC_SIGNS = ("__CUDACC_RTC__", "nvrtcCreateProgram", "jitify", "jitify2")
_GENERATED_NAME = re.compile(
    r"(\w+?)(?:_DETAIL|_IMPL|_LINKAGE)?_(?:HIDDEN(?:_BEGIN)?|RDC_INLINE(?:_OR_STATIC)?|LOCAL_ON_DEVICE)"
)
_ATTRIBUTE = re.compile(r"\b__attribute__\b")


def compilers_of(model: Model, file: SourceFile | None = None) -> Compilers:
    """For a definition in the file. Any sign in the project counts, so that all copies agree."""
    is_modern = file is not None and model.shared(is_written_in_cxx17, file)
    return model.shared(_compilers_of)._replace(before_cxx17=not is_modern)


def _compilers_of(model: Model) -> Compilers:
    project, config = model.project, model.project.config
    build, has = model.shared(build_text), partial(_has, model)
    # The definitions for constants test this one in every project.
    testing = model.graph.members(model.reader.files_with(["_NVHPC_CUDA"]))
    is_tested = not all(has_comment_of_block(file.data) for file in testing)
    return Compilers(
        nvhpc=is_tested or has(*_NVHPC_SIGNS) or bool(_NVHPC_IN_BUILD.search(build)),
        clang=has(*_CLANG_SIGNS) or bool(_CLANG_IN_BUILD.search(build)),
        without_elf=has(*_WINDOWS_MACROS.split(), *_NVRTC_SIGNS)
        or bool(config.nvrtc or config.nvrtc_only or _WINDOWS_IN_BUILD.search(build.encode()))
        or _build_names_windows(model, os.path.join(project.root, "")),
    )


def is_built_by_clang(model: Model) -> bool:
    """Whether clang may compile the project's CUDA code itself, and not only for nvcc."""
    signs = (sign for sign in _CLANG_SIGNS if sign != "__clang__")
    return _has(model, *signs) or bool(_CLANG_FOR_CUDA.search(model.shared(build_text)))


def _has(model: Model, *words: str) -> bool:
    files = model.graph.members(model.reader.files_with(words))
    return not all(model.project.roles.is_vendored(file.path) for file in files)


def build_text(model: Model) -> str:
    """All of its build scripts and workflows, in lower case."""
    workflows = (text.decode("latin-1") for text in _workflows(model))
    return "\n".join([*model.shared(Scripts).build_texts(), *workflows]).lower()


def _workflows(model: Model) -> list[bytes]:
    disk, folder = model.project.disk, f"{model.project.root}/.github/workflows"
    paths = (path for suffix in (".yml", ".yaml") for path in disk.files_ending_in(suffix, folder))
    return [disk.read(path) or b"" for path in paths]


def may_meet_nvrtc(model: Model, file: SourceFile) -> bool:
    """The project may hand it over, or it is a part of a library that lets its users do so."""
    graph, libraries, aware = model.graph, model.shared(Libraries), model.shared(_aware_of_nvrtc)
    if model.scope.runtime_compiled.may_be(file) or graph.seen_by(file) & aware:
        return True
    library = libraries.holding(file)
    return library.is_public and bool(graph.reach(file) & aware & libraries.files_of(library))


def _aware_of_nvrtc(model: Model) -> int:
    """The definitions of earlier releases provide for NVRTC, and so show nothing."""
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
    scripts = (project.disk.read(script) or b"" for script in build_files_above(model, path))
    if any(map(_WINDOWS_IN_BUILD.search, (*scripts, *_workflows(model)))):
        return True
    folders = [folder for folder in folders_of(path) if is_inside(folder, project.root)]
    return any(project.disk.files_ending_in(s, f) for s in _WINDOWS_FILES for f in folders)


def generated_prefix(macro: Macro) -> str:
    """Its prefix, if a fix wrote it: it is named so, and has our comment or provides for nvc++."""
    match = _GENERATED_NAME.fullmatch(macro.name)
    if not match or not macro.tested:
        return ""
    is_guarded = macro.name in macro.conditions
    is_old = macro.tested & _NVHPC and (is_guarded or macro.tested >= _FIRST_TESTS)
    return match[1] if is_old or has_comment_of_block(macro.file.data) else ""
