"""What one command line of nvcc, GCC or clang says about how its source is read."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from cccl_fix.errors import CcclFixError
from cccl_fix.workspace.linking import Linking

_MOST_RESPONSE_FILES = 100

_MEANINGS = {
    spelling: meaning
    for meaning, spellings in {
        "include": "-I -isystem -iquote -idirafter --include-path --system-include "
        "--include-directory",
        "pre-include": "-include --include --pre-include -imacros",
        "define": "-D --define-macro",
        "undefine": "-U --undefine-macro",
        "standard": "-std --std",
        "language": "-x --x",
        "visibility": "-fvisibility",
        "rdc": "-rdc --relocatable-device-code",
        "static stubs": "-static-global-template-stub --static-global-template-stub",
        "hidden kernels": "-device-entity-has-hidden-visibility "
        "--device-entity-has-hidden-visibility",
        "host": "-Xcompiler --compiler-options",
        "response": "-optf --options-file",
        # These are here so that their values are not taken for options.
        "other": "-o -Xlinker --linker-options -Xptxas --ptxas-options -Xcudafe -Xnvlink "
        "-Xcuda-ptxas -Xcuda-fatbinary -Xoffload-linker -Xopenmp-target",
    }.items()
    for spelling in spellings.split()
}
_SWITCHES = {
    spelling: option
    for option, spellings in {
        ("rdc", "true"): "-dc --device-c -fgpu-rdc -fcuda-rdc",
        ("rdc", "false"): "-fno-gpu-rdc -fno-cuda-rdc",
        ("lto", "true"): "-dlto --dlink-time-opt -lto --lto",
    }.items()
    for spelling in spellings.split()
}
_ONE_PASS = "-Xarch_"
# A wrapper script may hide nvcc's name, but not the options that only nvcc takes.
_NVCC_SIGN = re.compile(r"(?:^|/)nvcc(?:\.exe)?$|^(?:-Xcompiler|--compiler-options|--options-file)")
_GLUED = re.compile(r"(-[IDUx]|-isystem|-iquote|-idirafter|-include(?!-))(.+)", re.DOTALL)
_WORD = re.compile(r"""(?:[^\s"'\\]++|\\.|"(?:[^"\\]|\\.)*+"|'[^']*'|\S)++""", re.DOTALL)
_QUOTING = re.compile(r"""["'\\]""")
_LIST_ITEM = re.compile(r'(?:\\.|"[^"]*"|[^,])++', re.DOTALL)
_STANDARD = re.compile(r"(?:c|gnu)\+\+([0-9]{2}|0x|1[yz]|2[abc])")
_OTHER_STANDARD_NAMES = {"98": 3, "0x": 11, "1y": 14, "1z": 17, "2a": 20, "2b": 23, "2c": 26}


class Flags(Struct):
    include_dirs: list[str] = []
    """As written, joined to the command's folder."""
    pre_includes: list[str] = []
    """The headers read before the source: paths, or names for the include folders."""
    defines: dict[str, str] = {}
    """NAME or NAME=VALUE, by the macro's name."""
    is_cuda: bool = False
    is_hidden: bool = False
    cxx_standard: int | None = None
    has_rdc: bool = False
    has_lto: bool = False
    """nvcc then makes relocatable code, even with `-rdc=false`."""
    has_static_stubs: bool = True
    """Whether nvcc 13 may make the host stubs of kernel templates `static`."""
    hides_kernels_with_13: bool = True
    missing: list[str] = []
    """The response files that are not there."""

    @property
    def linking(self) -> Linking:
        if self.has_rdc or self.has_lto:
            return Linking.RDC
        return Linking.WHOLE_PROGRAM if self.has_static_stubs else Linking.SHARED_STUBS


def is_for_nvcc(arguments: Sequence[str]) -> bool:
    return any(_NVCC_SIGN.search(word) for word in arguments)


def read_flags(arguments: Sequence[str], directory: str, extension: str) -> Flags:
    """`arguments` starts with the compiler, or with a launcher such as ccache."""
    is_nvcc = is_for_nvcc(arguments)
    flags = Flags(is_cuda=extension.lower() == ".cu")
    for meaning, value in _CommandLine(directory).options(arguments[1:], is_nvcc):
        match meaning:
            case "include":
                flags.include_dirs.append(os.path.join(directory, value))
            case "pre-include":
                path = os.path.join(directory, value)
                flags.pre_includes.append(os.path.realpath(path) if os.path.isfile(path) else value)
            case "define":
                flags.defines[_macro_name(value)] = value
            case "undefine":
                flags.defines.pop(value, None)
            case "language":
                flags.is_cuda = value in ("cu", "cuda")
            case "visibility":
                flags.is_hidden = value in ("hidden", "internal")
            case "rdc":
                flags.has_rdc = value == "true"
            case "lto":
                flags.has_lto = value == "true"
            case "missing":
                # It may have overridden any option before it, so those no longer clear a finding.
                flags.is_hidden = flags.has_rdc = flags.hides_kernels_with_13 = False
                flags.has_static_stubs = True
                flags.is_cuda |= is_nvcc
                flags.missing.append(value)
            case "static stubs":
                flags.has_static_stubs = value != "false"
            case "hidden kernels":
                flags.hides_kernels_with_13 = value != "false"
            case "standard" if standard := _STANDARD.fullmatch(value):
                flags.cxx_standard = _OTHER_STANDARD_NAMES.get(standard[1]) or int(standard[1])
    return flags


def _macro_name(define: str) -> str:
    return re.split("[=(]", define)[0]


def split_words(command: str) -> list[str]:
    # shlex alone takes seconds on a large build, so it gets only the words that are quoted.
    if not _QUOTING.search(command):
        return command.split()
    return [_unquoted(word) if _QUOTING.search(word) else word for word in _WORD.findall(command)]


def words_of_response_file(path: str) -> list[str]:
    with open(path, "rb") as file:
        return split_words(file.read().decode("utf-8-sig", "surrogateescape"))


@lru_cache(maxsize=4096)
def _unquoted(word: str) -> str:
    try:
        return "".join(shlex.split(word))
    except ValueError as error:
        raise CcclFixError(f"cannot read the argument {word[:60]}: {str(error).lower()}") from error


class _CommandLine:
    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._response_files = 0

    def options(self, words: Sequence[str], is_nvcc: bool) -> Iterator[tuple[str, str]]:
        """Each option's meaning and value, with response files and host options opened up."""
        remaining = (word for word in words if word != "-Xclang")
        for word in remaining:
            if word.startswith(_ONE_PASS):
                options = self.options([next(remaining, "")], is_nvcc=False)
                yield from _of_one_pass(options, is_host=word == "-Xarch_host")
                continue
            meaning, text = _option(word, remaining)
            if meaning == "host" and is_nvcc:
                yield from self._host_options(text)
                continue
            for value in _list_items(text) if is_nvcc else filter(None, [text]):
                if meaning == "response":
                    yield from self._response_file(value, is_nvcc)
                else:
                    yield meaning, value

    def _host_options(self, text: str) -> Iterator[tuple[str, str]]:
        words = split_words(" ".join(_list_items(text)))
        return self.options(words, is_nvcc=False)

    def _response_file(self, name: str, is_nvcc: bool) -> Iterator[tuple[str, str]]:
        self._response_files += 1
        if self._response_files > _MOST_RESPONSE_FILES:
            raise CcclFixError("response files are nested too deeply, or include each other")
        path = os.path.join(self._directory, name)
        if os.path.isfile(path):
            yield from self.options(words_of_response_file(path), is_nvcc)
        elif os.path.exists(path):
            raise CcclFixError(f"the response file {path} is not a regular file")
        elif not name.endswith(".modmap"):  # CMake writes these, which hold no flags, as it builds.
            yield "missing", os.path.normpath(path)


def _of_one_pass(options: Iterable[tuple[str, str]], *, is_host: bool) -> Iterator[tuple[str, str]]:
    """What counts of an option that clang gives only to the host's pass, or only to another."""
    for meaning, value in options:
        if meaning in ("define", "undefine"):
            yield "undefine", _macro_name(value)  # The passes disagree, so it is left open.
        elif is_host or meaning == "include":
            yield meaning, value


def _option(word: str, following: Iterator[str]) -> tuple[str, str]:
    if word.startswith("@"):
        return "response", word[1:]
    if word in _SWITCHES:
        return _SWITCHES[word]
    name, equals, value = word.partition("=")
    if name in _MEANINGS:
        return _MEANINGS[name], value if equals else next(following, "")
    if glued := _GLUED.fullmatch(word):
        return _MEANINGS[glued[1]], glued[2]
    return "other", ""


def _list_items(text: str) -> list[str]:
    """nvcc splits a value at each comma that is neither quoted nor escaped."""
    return [item.replace("\\,", ",") for item in _LIST_ITEM.findall(text)]
