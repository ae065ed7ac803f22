"""What a build's compile_commands.json says about the project as a whole."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from cccl_fix.errors import CcclFixError
from cccl_fix.workspace.cmake_targets import Targets, cuda_compilers, read_targets
from cccl_fix.workspace.compiler_flags import Flags, read_flags, split_words
from cccl_fix.workspace.layout import DATABASE_NAME, SOURCE_SUFFIXES, may_be_code, suffix_of
from cccl_fix.workspace.linking import Build, Linking, SourceBuild
from cccl_fix.workspace.positions import decode
from cccl_fix.workspace.toolkits import nvcc_major, toolkit_of

_HIDES_KERNELS = 13
_PER_FILE_OPTIONS = frozenset({"-c", "-o", "-MF", "-MT"})


class CompileDatabase(Struct, frozen=True):
    """Paths are absolute, with links resolved."""

    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    """NAME or NAME=VALUE, on which all CUDA entries agree (all entries, if none is CUDA)."""
    toolkits: tuple[str, ...] = ()
    """Those of the compilers that it names."""
    build: Build = Build()


class CompileCommand(NamedTuple):
    source: str
    """Absolute, with links resolved."""
    file: str
    """As the entry spells it."""
    directory: str
    arguments: tuple[str, ...]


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
    with _explained(build_dir) as path:
        return _combine(_distinct(_commands_in(path)), path.resolve().parent)


def commands_of(build_dir: str) -> list[CompileCommand]:
    """Those that compile a source."""
    with _explained(build_dir) as path:
        return [each for each in _commands_in(path) if suffix_of(each.source) in SOURCE_SUFFIXES]


def database_path(build_dir: str) -> Path:
    return Path(build_dir, DATABASE_NAME) if os.path.isdir(build_dir) else Path(build_dir)


@contextmanager
def _explained(build_dir: str) -> Iterator[Path]:
    path = database_path(build_dir)
    if not path.is_file():
        raise CcclFixError(
            f"{path}: no such file; CMake writes compile_commands.json "
            "when given -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
        )
    try:
        yield path
    except OSError as error:
        raise CcclFixError(f"cannot read {error.filename}: {error.strerror}") from error
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise CcclFixError(f"{path} is not a compilation database: {error}") from error
    except CcclFixError as error:
        raise CcclFixError(f"{path}: {error}") from error


def _commands_in(path: Path) -> Iterator[CompileCommand]:
    text, home = decode(path.read_bytes()).removeprefix("\ufeff"), path.resolve().parent
    for entry in msgspec.json.decode(text, type=list[_Entry]):
        if entry.arguments is None and entry.command is None:
            raise CcclFixError(f"the entry for {entry.file} has neither `command` nor `arguments`")
        # `ninja -t compdb` lists phony targets too.
        if words := entry.arguments or split_words(entry.command or ""):
            directory = os.path.join(home, entry.directory)
            source = os.path.realpath(os.path.join(directory, entry.file))
            yield CompileCommand(source, entry.file, directory, tuple(words))


def _distinct(commands: Iterable[CompileCommand]) -> dict[_Command, set[str]]:
    """The sources of each distinct command. Thousands of entries share a few commands."""
    sources: dict[_Command, set[str]] = defaultdict(set)
    for source, file, directory, words in commands:
        shared = tuple(
            "" if option in _PER_FILE_OPTIONS and not word.startswith(("-", "@")) else word
            for option, word in pairwise(["", *words])
        )
        sources[_Command(shared, directory, os.path.splitext(file)[1])].add(source)
    return sources


def _combine(commands: dict[_Command, set[str]], folder: Path) -> CompileDatabase:
    builds = [(sources, read_flags(*command)) for command, sources in commands.items()]
    every = [flags for _, flags in builds]
    written = dict.fromkeys(folder for flags in every for folder in flags.include_dirs)
    pre_includes: dict[str, tuple[str, ...]] = {}
    for sources, flags in builds:
        for source in sorted(sources) if flags.pre_includes else ():
            names = (*pre_includes.get(source, ()), *flags.pre_includes)
            pre_includes[source] = tuple(dict.fromkeys(names))
    linking: dict[str, Linking] = {}
    for sources, flags in builds:
        for source in sorted(sources) if flags.is_cuda else ():
            linking[source] = min(flags.linking, linking.get(source, Linking.RDC))
    compilers = sorted(set(filter(None, map(_nvcc_of, commands))))
    majors = cuda_compilers(folder)
    majors |= {nvcc: major for nvcc in compilers if (major := nvcc_major(nvcc))}
    targets = read_targets(folder)
    incomplete = [f for sources, f in builds if f.missing and any(map(may_be_code, sources))]
    return CompileDatabase(
        toolkits=tuple(map(toolkit_of, compilers)),
        include_dirs=tuple(dict.fromkeys(map(os.path.realpath, written))),
        defines=_agreed_defines([flags for flags in every if flags.is_cuda] or every),
        build=Build(
            sources=_source_builds(commands, every, targets, majors),
            linking=linking,
            pre_includes=pre_includes,
            cxx_standard=_oldest_standard(every, incomplete),
            installed=targets.installed,
            missing_response_files=tuple(sorted({p for f in incomplete for p in f.missing})),
        ),
    )


def _nvcc_of(command: _Command) -> str:
    """A launcher such as ccache may come first."""
    return next((w for w in command.arguments[:2] if os.path.isabs(w) and w.endswith("/nvcc")), "")


def _source_builds(
    commands: dict[_Command, set[str]], every: list[Flags], targets: Targets, majors: dict[str, int]
) -> dict[str, SourceBuild]:
    by_source: dict[str, list[SourceBuild]] = defaultdict(list)
    for (command, sources), flags in zip(commands.items(), every, strict=True):
        is_13 = flags.hides_kernels_with_13 and majors.get(_nvcc_of(command), 0) >= _HIDES_KERNELS
        may_have_rdc = flags.linking is Linking.RDC or bool(flags.missing)
        build = SourceBuild(flags.is_hidden, is_13 or not flags.is_cuda, may_have_rdc, ())
        # Bazel's extractor gives a header the command of one source that includes it.
        for source in (path for path in sources if suffix_of(path) in SOURCE_SUFFIXES):
            by_source[source].append(build)
    return {
        source: SourceBuild(
            is_hidden=all(build.is_hidden for build in builds),
            hides_kernels=all(build.hides_kernels for build in builds),
            may_have_rdc=any(build.may_have_rdc for build in builds),
            binaries=targets.binaries.get(source, ()),
        )
        for source, builds in sorted(by_source.items())
    }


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
