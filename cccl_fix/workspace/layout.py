"""A project's root, the paths asked about, and which files hold code."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from cccl_fix.errors import CcclFixError
from cccl_fix.workspace.config import Config, read_config

DATABASE_NAME = "compile_commands.json"
SOURCE_SUFFIXES = frozenset({".cu", ".c", ".cc", ".cpp", ".cxx", ".c++", ".hip"})
HEADER_SUFFIXES = frozenset(
    {".cuh", ".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".ipp", ".tpp", ".tcc", ".inc", ".txx"}
)
_CODE_SUFFIXES = HEADER_SUFFIXES | SOURCE_SUFFIXES | {"", ".py"}
_CONFIGURED_SUFFIXES = (".in", ".cmake")
_EXPORT_LISTS = (".map", ".version", ".ver", ".lds", ".ld", ".sym", ".exports", ".def")
_OTHER_LANGUAGES = frozenset(
    """.f .for .fpp .f77 .f90 .f95 .f03 .f08 .cuf .s .rc .idl
    .cl .metal .glsl .comp .hlsl .slang .ispc""".split()  # noqa: SIM905
)
_LINK_TO_NOTHING = frozenset(
    """.md .rst .adoc .dox .tex .bib .html .htm .css .ipynb .pdf .log .out .patch .diff .orig .rej
    .bak .sarif .png .jpg .jpeg .gif .svg .ico .bmp .ppm .pgm .tif .tiff .exr .webp .mp4 .wav .ttf
    .woff .woff2 .zip .gz .tgz .bz2 .xz .zst .tar .whl .jar .o .obj .a .so .lib .dll .exe .pyc
    .cubin .fatbin .csv .tsv .dat .bin .npy .npz .h5 .nc .mtx .ply .pt .pkl .onnx .parquet
    .safetensors""".split()  # noqa: SIM905
)
"""Prose, records, pictures, archives, build products and data."""
_SHELL_SCRIPTS = frozenset({".sh", ".bash", ".pl"})
_SCRIPTS = _SHELL_SCRIPTS | {"", ".mk", ".mak", ".make", ".am", ".bazel", ".bzl", ".build"}
_BINDINGS = frozenset({".i", ".swg", ".swig", ".pyx", ".pxd"})


class Layout(Struct, frozen=True):
    root: str
    is_anchored: bool
    """Whether a configuration file or git marks the root, rather than the paths named."""
    config: Config
    named: tuple[str, ...]


def locate(paths: Sequence[str | os.PathLike[str]], confine_to: str | None) -> Layout:
    for path in paths:
        if not os.path.exists(path):
            raise CcclFixError(f"{os.fspath(path)}: no such file or folder")
        if not os.path.isdir(path) and not os.path.isfile(path):
            raise CcclFixError(f"{os.fspath(path)}: not a regular file or a folder")
    named = tuple(sorted({os.path.realpath(path) for path in paths}))
    folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in named]
    common = Path(os.path.commonpath(folders or [os.getcwd()]))
    for folder in (common, *common.parents):
        if confine_to and not is_inside(str(folder), confine_to):
            break
        config = read_config(folder)
        if config or (folder / ".git").exists() or is_fetched(str(folder)):
            return Layout(str(folder), True, config or Config(), named)
    return Layout(str(common), False, Config(), named)


def is_fetched(folder: str) -> bool:
    """Whether CMake's FetchContent put a project there."""
    return folder.endswith("-src") and os.path.basename(os.path.dirname(folder)) == "_deps"


def suffix_of(path: str) -> str:
    """In lower case. It is asked of every path in a tree, for which os.path.splitext is slow."""
    dot = path.rfind(".")
    return path[dot:].lower() if dot > path.rfind(os.sep) + 1 else ""


def may_be_code(path: str) -> bool:
    return suffix_of(path) in _CODE_SUFFIXES or is_header_template(path)


def is_unparsed_user(path: str) -> bool:
    """Whether it is no code that can be read, and yet may rely on a symbol or a header."""
    return suffix_of(path) not in _LINK_TO_NOTHING


def is_build_script(path: str) -> bool:
    """One with no suffix counts, as a Makefile or a command does."""
    name = os.path.basename(path)
    is_for_make = name.startswith(("Makefile.", "makefile.", "Make."))
    return is_for_make or is_cmake(name) or suffix_of(name) in _SCRIPTS


def is_cmake(path: str) -> bool:
    return path.endswith((".cmake", ".cmake.in", "CMakeLists.txt"))


def is_shell_script(path: str) -> bool:
    return suffix_of(path) in _SHELL_SCRIPTS


def is_in_other_language(path: str) -> bool:
    """One that has the C preprocessor, as Fortran and shaders do."""
    return suffix_of(path) in _OTHER_LANGUAGES


def is_export_list(path: str) -> bool:
    return path.removesuffix(".in").endswith(_EXPORT_LISTS)


def is_source_template(path: str) -> bool:
    """A build makes a source of it, as SWIG and Cython do of their inputs."""
    if suffix_of(path) in _BINDINGS:
        return True
    return suffix_of(os.path.splitext(path)[0]) in SOURCE_SUFFIXES


def configured_name(path: str) -> str:
    """`config.h` for `config.h.in`, of which a build makes that header. Any other is as it is."""
    if not path.endswith(_CONFIGURED_SUFFIXES):
        return path
    header = path.removesuffix(".in").removesuffix(".cmake")
    return header if suffix_of(header) in HEADER_SUFFIXES else path


def is_header_template(path: str) -> bool:
    return configured_name(path) != path


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def folders_of(path: str) -> Iterator[str]:
    """From the innermost outwards."""
    while (cut := path.rfind(os.sep)) > 0:
        path = path[:cut]
        yield path
