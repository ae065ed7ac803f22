"""Has libclang parse a real source, with its bodies and CUDA's headers, in a process apart.

libclang gets a file system of its own, which has only the project's files that the source may
include, and the header folders of the toolkit and the system. No #include can lead out of it.
"""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

from msgspec.structs import replace

from cccl_fix.facts.units import Range, WholeUnit
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.project import Project
from cccl_fix.preprocess.targets import DEVICE, HOST, PLAIN_CXX
from cccl_fix.system.processes import Isolated, WorkerError, prepare_to_crash
from cccl_fix.workspace.disk import digest_of, outside_state
from cccl_fix.workspace.limits import LIBCLANG_BYTES, LIBCLANG_SECONDS
from cccl_fix.workspace.toolkits import c_headers, cxx_headers

_FOLDER = "/cccl-fix-unit"
_BY_NAME = f"{_FOLDER}/include"
_STAND_INS = f"{_FOLDER}/stand-ins"
_PRELUDE = f"{_FOLDER}/prelude.h"
_COMMON = """--no-default-config -nostdinc -w -ferror-limit=0 -fno-spell-checking
    -Wno-c++11-narrowing -Wno-missing-template-arg-list-after-template-kw
    -Wno-invalid-constexpr""".split()  # noqa: SIM905
_CUDA = """-x cuda --cuda-gpu-arch=sm_80 -nocudainc -nocudalib --cuda-path=/nonexistent
    -Xclang -target-sdk-version=12.8 -Xclang -fcuda-allow-variadic-functions
    -D_ALLOW_UNSUPPORTED_LIBCPP -D__CUDACC_EXTENDED_LAMBDA__""".split()  # noqa: SIM905
_CXX20_WORDS = ("concept", "requires", "consteval", "constinit")
_COMPUTED_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include[ \t]+[A-Za-z_]", re.MULTILINE)
_DEFINITION = re.compile(r"#\s*define\s+(\w+)")
_HARMLESS_LINE = re.compile(r"\s*(#\s*(if|el|endif|error|warning|pragma).*)?")


class Request(NamedTuple):
    source: SourceFile
    is_device_pass: bool
    switches: tuple[str, ...]
    """The macros to define, so that the #if arms around the code in question are taken."""


class WholeUnitPlan:
    """All that goes into a unit."""

    def __init__(self, project: Project, request: Request) -> None:
        self.project = project
        self.request = request
        self.is_cuda = is_cuda(project, request.source)
        self.by_name = _files_by_name(project, request.source)
        graph = project.includes
        self.files = graph.members(graph.reach_of([request.source, *self.by_name.values()]))
        """Those of the project that libclang can open."""
        self.arguments = self._arguments()

    @cached_property
    def key(self) -> str:
        """It covers all but the headers outside the project, which the unit itself lists."""
        digests = self.project.disk.digests
        parts = (
            self.request.source.key,
            self.arguments,
            [(file.key, digests[file.path]) for file in self.files],
            [(name, file.key) for name, file in self.by_name.items()],
            self.project.settings.cuda_headers,
        )
        return digest_of(os.fsencode(repr(parts))).hex()

    def _arguments(self) -> list[str]:
        project, (source, is_device_pass, switches) = self.project, self.request
        is_cxx20 = any(file.mentions(word) for file in self.files for word in _CXX20_WORDS)
        standard = max(project.settings.build.cxx_standard or (20 if is_cxx20 else 17), 17)
        arguments = [*_COMMON, f"--target={os.uname().machine}-linux-gnu", f"-std=gnu++{standard}"]
        if not self.is_cuda:
            arguments += ["-x", "c++"]
        elif is_device_pass:
            arguments += [*_CUDA, "--cuda-device-only", "--cuda-feature=+ptx87"]
        else:
            arguments += [*_CUDA, "--cuda-host-only"]
        arguments += [f"-D{define}" for define in (*project.config.defines, *switches)]
        for path in (_PRELUDE, *(file.path for file in source.preceded_by)):
            arguments += ["-include", path]
        return [*arguments, f"-I{_BY_NAME}"]


def is_cuda(project: Project, source: SourceFile) -> bool:
    """Whether it is read as nvcc reads it."""
    if source.suffix in (".cu", ".py") or source.is_named_as_header:
        return True
    return source.path in project.settings.build.linking or source.mentions("<<<")


def has_headers(project: Project) -> bool:
    return bool(project.settings.cuda_headers and c_headers())


def start(plan: WholeUnitPlan) -> Isolated[WholeUnit]:
    return Isolated(partial(_parse, plan))


def finish(process: Isolated[WholeUnit]) -> WholeUnit:
    """Raises WorkerError if libclang crashed or passed a limit."""
    return process.result(LIBCLANG_SECONDS)


def _files_by_name(project: Project, source: SourceFile) -> dict[str, SourceFile]:
    """What each name in an #include stands for. Whole include folders would shadow `<limits>`."""
    graph = project.includes
    reached = graph.members(graph.reach(source))
    found: dict[str, SourceFile] = {}
    for file in (source, *reached):
        for include in graph.of[file]:
            beside = os.path.join(os.path.dirname(file.path), include.name)
            target = include.target
            if target and not (include.is_quoted and os.path.normpath(beside) == target.path):
                found.setdefault(include.name, target)
    # An #include whose name a macro computes most likely stays within its library.
    computing = [file for file in reached if _COMPUTED_INCLUDE.search(file.code)]
    libraries = {
        (file.path.removesuffix(name), name.partition("/")[0] + "/")
        for name, file in found.items()
        if file in computing and "/" in name and file.path.endswith(f"/{name}")
    }
    for root, top in sorted(libraries):
        for file in project.files:
            if file.is_header and file.path.startswith(root + top):
                found.setdefault(file.path.removeprefix(root), file)
    return found


def _header_folders(plan: WholeUnitPlan) -> list[str]:
    """In the order of the search."""
    from cccl_fix.extract.clang import libclang

    cuda, native = plan.project.settings.cuda_headers, libclang.native_folder()
    builtin = os.path.join(native, "resource", "include")
    folders = [cuda, os.path.join(cuda, "cccl")]
    if plan.is_cuda:
        folders.append(os.path.join(builtin, "cuda_wrappers"))
    folders += [*(cxx_headers() or [os.path.join(native, "libcxx")]), builtin, *c_headers()]
    # A distribution may keep CUDA's headers among the C library's, which have to come last.
    return [
        folder for folder in reversed(dict.fromkeys(reversed(folders))) if os.path.isdir(folder)
    ]


def _contents(plan: WholeUnitPlan) -> dict[str, bytes]:
    contents = {file.path: file.data for file in plan.files}
    for name, file in plan.by_name.items():
        contents[f"{_BY_NAME}/{name}"] = b'#include "%s"\n' % os.fsencode(file.path)
    contents[_PRELUDE] = b"#include <__clang_cuda_runtime_wrapper.h>\n" if plan.is_cuda else b""
    # clang's wrapper includes it, and only a toolkit with cuRAND has it.
    contents[f"{_STAND_INS}/curand_mtgp32_kernel.h"] = b""
    return contents


def _file_system(plan: WholeUnitPlan, folders: list[str]) -> bytes:
    """An overlay in clang's format, which hides all that it does not list."""
    # The others are in memory too, and are found as long as no `..` leads to them.
    on_disk = [f.path for f in plan.files if f.path.isprintable() and os.path.isfile(f.path)]
    entries = [("file", path) for path in on_disk]
    entries += [("directory-remap", folder) for folder in folders]
    roots = [{"type": kind, "name": path, "external-contents": path} for kind, path in entries]
    overlay = {"version": 0, "redirecting-with": "redirect-only", "roots": roots}
    return os.fsencode(json.dumps(overlay, ensure_ascii=False))


def _parse(plan: WholeUnitPlan) -> WholeUnit:
    from cccl_fix.extract.clang import instances

    prepare_to_crash(LIBCLANG_BYTES)
    folders = _header_folders(plan)
    with tempfile.TemporaryFile() as overlay:  # It has no name, so a crash leaves nothing behind.
        overlay.write(_file_system(plan, folders))
        overlay.flush()
        confining = ["-ivfsoverlay", f"/dev/fd/{overlay.fileno()}"]
        # clang goes on with the real file system if it cannot read an overlay.
        if not instances.hides(os.devnull, confining):
            raise WorkerError("cannot be confined")
        arguments = [*plan.arguments, *confining]
        arguments += [f"-isystem{folder}" for folder in (*folders, _STAND_INS)]
        unit = instances.read(
            plan.request.source.path,
            arguments,
            _contents(plan),
            frozenset(file.path for file in plan.files),
            with_odr_uses=plan.request.is_device_pass,
        )
    read = [path for path in unit.outside if not path.startswith(_FOLDER)]
    # A header that is installed later changes the time of its folder.
    watched = {*folders, *read, *map(os.path.dirname, read)}
    skipped = frozenset(_open_arms(plan, unit.skipped))
    texts = (plan.project.by_key[key].code[start:end] for key, start, end in skipped)
    macros = {name for text in texts for name in _DEFINITION.findall(text)}
    return replace(
        unit,
        skipped=skipped,
        open_macros=frozenset(macros | plan.project.macros.leading_to(macros)),
        outside={path: outside_state(path) for path in sorted(watched)},
    )


def _open_arms(plan: WholeUnitPlan, skipped: frozenset[Range]) -> Iterator[Range]:
    """The arms among these ranges that hold something, and that the text does not rule out."""
    project = plan.project
    targets = DEVICE if plan.request.is_device_pass else HOST
    for key, start, end in skipped:
        file = project.by_key[key]
        for arm in file.arms_within(start, end):
            presence = project.preprocessor.presence(file, arm)
            is_open = presence.maybe & (targets if plan.is_cuda else PLAIN_CXX)
            # The last arm to start in the range may be the one that was taken.
            if is_open and arm.end <= end and arm in file.conditions_at(arm.start):
                lines = file.code[arm.start : arm.end].splitlines()
                if not all(map(_HARMLESS_LINE.fullmatch, lines)):
                    yield Range(key, arm.start, arm.end)
