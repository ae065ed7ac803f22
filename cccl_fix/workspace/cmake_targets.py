"""What CMake left in a build folder: its compilers, and the reply of its file API."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from cccl_fix.workspace.compiler_flags import split_words
from cccl_fix.workspace.linking import Binary

_REPLY = ".cmake/api/v1/reply"
_COMPILER = re.compile(
    r'CMAKE_CUDA_COMPILER "([^"]*)".*?_ID "NVIDIA".*?CMAKE_CUDA_COMPILER_VERSION "(\d+)', re.DOTALL
)
_PARTS = ("STATIC_LIBRARY", "OBJECT_LIBRARY")
_VERSION_SCRIPT = re.compile(r"-version-script[=,\0](?:-Xlinker\0|-Wl,)?([^,\0]+)")


class _Record(Struct, rename="camel"):
    pass


class _Reference(_Record):
    json_file: str = ""
    kind: str = ""
    id: str = ""


class _Index(_Record):
    objects: list[_Reference]


class _Configuration(_Record):
    targets: list[_Reference]
    directories: list[_Reference]


class _Paths(_Record):
    source: str


class _CodeModel(_Record):
    paths: _Paths
    configurations: list[_Configuration]


class _Source(_Record):
    path: str
    compile_group_index: int | None = None


class _Fragment(_Record):
    fragment: str


class _Link(_Record):
    command_fragments: list[_Fragment] = []


class _Target(_Record):
    id: str
    name: str
    type: str
    sources: list[_Source] = []
    dependencies: list[_Reference] = []
    link: _Link | None = None
    install: dict[str, object] | None = None


class _Installer(_Record):
    type: str
    paths: list[str | dict[str, str]] = []


class _Directory(_Record):
    installers: list[_Installer] = []


class Targets(NamedTuple):
    binaries: dict[str, tuple[Binary, ...]]
    """By the path of each source."""
    installed: tuple[str, ...]
    """Files and folders."""


def read_targets(build_dir: Path) -> Targets:
    """Nothing is known without a reply, or with one that CMake is in the middle of writing."""
    reply = build_dir / _REPLY
    try:
        return _read(reply)
    except (OSError, ValueError, msgspec.DecodeError):
        return Targets({}, ())


def cuda_compilers(build_dir: Path) -> dict[str, int]:
    """The major version of each nvcc that CMake tried, which may be a wrapper script."""
    texts = (path.read_bytes() for path in build_dir.glob("CMakeFiles/*/CMakeCUDACompiler.cmake"))
    matches = (_COMPILER.search(os.fsdecode(text)) for text in texts)
    return {match[1]: int(match[2]) for match in matches if match}


def _read(reply: Path) -> Targets:
    index = msgspec.json.decode(max(reply.glob("index-*.json")).read_bytes(), type=_Index)
    name = min(each.json_file for each in index.objects if each.kind == "codemodel")
    model = msgspec.json.decode((reply / name).read_bytes(), type=_CodeModel)
    binaries: dict[str, set[Binary]] = defaultdict(set)
    installed: set[str] = set()
    for configuration in model.configurations:
        texts = ((reply / each.json_file).read_bytes() for each in configuration.targets)
        targets = [msgspec.json.decode(text, type=_Target) for text in texts]
        for target in targets:
            holders = set(_binaries_with(target, targets))
            for source in target.sources:
                if source.compile_group_index is not None:
                    binaries[_real(model.paths.source, source.path)] |= holders
        for folder in configuration.directories:
            found = msgspec.json.decode((reply / folder.json_file).read_bytes(), type=_Directory)
            for installer in (each for each in found.installers if each.type != "target"):
                paths = (p if isinstance(p, str) else p.get("from", "") for p in installer.paths)
                installed.update(_real(model.paths.source, path) for path in paths)
    ordered = {path: tuple(sorted(found)) for path, found in sorted(binaries.items())}
    return Targets(ordered, tuple(sorted(installed)))


def _binaries_with(target: _Target, targets: list[_Target]) -> Iterator[Binary]:
    """A mere order of building counts as a link, which can only keep a finding."""
    if target.type not in _PARTS:
        yield Binary(target.name, target.type == "EXECUTABLE", _version_script(target))
        return
    users = [user for user in targets if any(each.id == target.id for each in user.dependencies)]
    # Others may link an archive into a shared library of theirs.
    if target.install is not None or not users:
        yield Binary(target.name)
    for user in users:
        yield from _binaries_with(user, [each for each in targets if each is not target])


def _version_script(target: _Target) -> str:
    """What a relative path means depends on the generator."""
    fragments = target.link.command_fragments if target.link else []
    words = "\0".join(word for each in fragments for word in split_words(each.fragment))
    scripts = _VERSION_SCRIPT.findall(words)
    return os.path.realpath(scripts[0]) if len(scripts) == 1 and os.path.isabs(scripts[0]) else ""


def _real(folder: str, path: str) -> str:
    return os.path.realpath(os.path.join(folder, path))
