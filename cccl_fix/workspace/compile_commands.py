"""What a build's compile_commands.json says about the project as a whole."""

import os
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from cccl_fix.errors import CcclFixError
from cccl_fix.workspace.compiler_flags import Flags, read_flags, split_words
from cccl_fix.workspace.layout import SOURCE_SUFFIXES, may_be_code, suffix_of
from cccl_fix.workspace.linking import Linking
from cccl_fix.workspace.positions import decode
from cccl_fix.workspace.toolkits import toolkit_of

_PER_FILE_OPTIONS = frozenset({"-c", "-o", "-MF", "-MT"})


class CompileDatabase(Struct, frozen=True):
    """Paths are absolute, with links resolved."""

    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    """NAME or NAME=VALUE, on which all CUDA entries agree (all entries, if none is CUDA)."""
    pre_includes: dict[str, tuple[str, ...]] = {}
    """The headers that `-include` puts before each source that has any."""
    hidden_sources: frozenset[str] = frozenset()
    """The sources that are only ever built with hidden visibility."""
    cxx_standard: int | None = None
    """The oldest that an entry names, such as 14. C++98 counts as 3."""
    linking: dict[str, Linking] = {}
    """For each CUDA source, the least that any of its commands allows."""
    toolkits: tuple[str, ...] = ()
    """Those of the compilers that it names."""
    missing_response_files: tuple[str, ...] = ()
    """Of the commands that compile code. Ninja deletes each after its command has run."""


class _Entry(Struct):
    directory: str
    file: str
    arguments: list[str] | None = None
    command: str | None = None


class _Command(NamedTuple):
    arguments: tuple[str, ...]
    directory: str
    extension: str


def read_compile_commands(build_dir: str) -> CompileDatabase:
    """`build_dir` is the file, or the folder that holds it."""
    path = Path(build_dir, "compile_commands.json") if os.path.isdir(build_dir) else Path(build_dir)
    if not path.is_file():
        raise CcclFixError(
            f"{path}: no such file; CMake writes compile_commands.json "
            "when given -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
        )
    try:
        text = decode(path.read_bytes()).removeprefix("\ufeff")
        entries = msgspec.json.decode(text, type=list[_Entry])
        return _combine(_read_entries(entries, path.resolve().parent))
    except OSError as error:
        raise CcclFixError(f"cannot read {error.filename}: {error.strerror}") from error
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise CcclFixError(f"{path} is not a compilation database: {error}") from error
    except CcclFixError as error:
        raise CcclFixError(f"{path}: {error}") from error


def _read_entries(entries: list[_Entry], home: Path) -> dict[_Command, set[str]]:
    """The sources of each distinct command. Thousands of entries share a few commands."""
    sources: dict[_Command, set[str]] = defaultdict(set)
    for entry in entries:
        directory = os.path.join(home, entry.directory)
        words = entry.arguments or split_words(entry.command or "")
        if entry.arguments is None and entry.command is None:
            raise CcclFixError(f"the entry for {entry.file} has neither `command` nor `arguments`")
        if not words:  # `ninja -t compdb` lists phony targets too.
            continue
        shared = tuple(
            "" if option in _PER_FILE_OPTIONS and not word.startswith(("-", "@")) else word
            for option, word in pairwise(["", *words])
        )
        command = _Command(shared, directory, os.path.splitext(entry.file)[1])
        sources[command].add(os.path.realpath(os.path.join(directory, entry.file)))
    return sources


def _combine(commands: dict[_Command, set[str]]) -> CompileDatabase:
    builds = [(sources, read_flags(*command)) for command, sources in commands.items()]
    every = [flags for _, flags in builds]
    written = dict.fromkeys(folder for flags in every for folder in flags.include_dirs)
    exposed = [sources for sources, flags in builds if not flags.is_hidden]
    pre_includes: dict[str, tuple[str, ...]] = {}
    for sources, flags in builds:
        for source in sorted(sources) if flags.pre_includes else ():
            names = (*pre_includes.get(source, ()), *flags.pre_includes)
            pre_includes[source] = tuple(dict.fromkeys(names))
    linking: dict[str, Linking] = {}
    for sources, flags in builds:
        for source in sorted(sources) if flags.is_cuda else ():
            linking[source] = min(flags.linking, linking.get(source, Linking.RDC))
    words = (word for command in commands for word in command.arguments[:2])
    compilers = {word for word in words if os.path.isabs(word) and word.endswith("/nvcc")}
    # Bazel's extractor gives a header the command of one source that includes it.
    compiled = {p for paths in commands.values() for p in paths if suffix_of(p) in SOURCE_SUFFIXES}
    incomplete = [f for sources, f in builds if f.missing and any(map(may_be_code, sources))]
    return CompileDatabase(
        linking=linking,
        toolkits=tuple(map(toolkit_of, sorted(compilers))),
        pre_includes=pre_includes,
        include_dirs=tuple(dict.fromkeys(map(os.path.realpath, written))),
        defines=_agreed_defines([flags for flags in every if flags.is_cuda] or every),
        hidden_sources=frozenset(compiled.difference(*exposed)),
        cxx_standard=_oldest_standard(every, incomplete),
        missing_response_files=tuple(sorted({path for f in incomplete for path in f.missing})),
    )


def _oldest_standard(every: list[Flags], incomplete: list[Flags]) -> int | None:
    oldest = min((flags.cxx_standard for flags in every if flags.cxx_standard), default=None)
    # C++17 lets fixes use inline variables, and a missing file may have named an older one.
    is_in_doubt = oldest and oldest >= 17 and not all(flags.cxx_standard for flags in incomplete)
    return None if is_in_doubt else oldest


def _agreed_defines(voters: list[Flags]) -> tuple[str, ...]:
    return tuple(
        define
        for name, define in (voters[0].defines.items() if voters else ())
        if all(_value(flags.defines.get(name, "")) == _value(define) for flags in voters)
    )


def _value(define: str) -> str:
    return define if "=" in define else f"{define}=1"
