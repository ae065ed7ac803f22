"""Short names from mangled ones."""

import ctypes
import re
from functools import cache, lru_cache, reduce
from itertools import accumulate
from typing import NamedTuple

import pycxxfilt

_OPERATOR = re.compile(
    r"\boperator(\(\)|\[\]|<<(?=<)|[-+*/%^&|~!=<>,]{1,3}(?=[ (])|[-+*/%^&|~!=<>,]+?(?=<))"
)
_OPERATOR_MARK = "@"
_COMPARISON = re.compile(r" (?:<{1,2}=?|>=|(?<=[\w)] )>{1,2}(?= [\w(])) |\)[<>]{1,2}=?\(|->")
_NOISE = re.compile(r"\[abi:\w+\]|\(anonymous namespace\)::")
# Many levels in one pass, since these names run to thousands of characters.
_TEMPLATE_ARGUMENTS = re.compile(
    reduce(lambda inner, _: f"<[^<>]*+(?:{inner}[^<>]*+|(?!))*+>", range(12), "<[^<>]*+>")
)
_BRACKETS = re.compile(r"\([^()]*\)|\{[^{}]*\}|\[[^][]*\]")
_FUNCTION = re.compile(r"(?<![\w:~$@])((?:operator |[\w:~$@]|(?!))++)\(")
_LENGTH = re.compile(r"[0-9]{1,4}")
_LOCAL_STATIC = re.compile(r"[\w &]*::(\w+)")
# Libraries version their symbols through inline namespaces such as `__4` and `CUB_200302_800_NS`.
_VERSION_TAG = re.compile(r"::(?:__[a-z]*\d+|[A-Z_]+_\d{4,}\w*)(?=::)")


class DemangledName(NamedTuple):
    scopes: tuple[str, ...]
    """The qualified name. A lambda or a local class goes by the function around it."""
    parameters: int | None
    """How many a function has."""

    @property
    def short(self) -> str:
        return _without_version_tags(self.scopes)


def demangle(symbol: str) -> str:
    """LLVM's demangler takes names of any length, but not all of GCC's `enable_if` conditions."""
    try:
        return pycxxfilt.itanium_demangle(symbol) or symbol
    except ValueError:
        return _demangled_by_the_system(symbol) or symbol


def template_of(symbol: str) -> str | None:
    """For an instance of a function template at namespace scope, the start that all share."""
    end = len("_ZN" if symbol.startswith("_ZN") else "_Z")
    while length := _LENGTH.match(symbol, end):
        end = length.end() + int(length[0])
    return symbol[:end] if symbol.startswith("I", end) else None


def name_of(demangled: str) -> DemangledName:
    demangled = demangled.removeprefix("guard variable for ")
    operator = ""
    if "operator" in demangled and (match := _OPERATOR.search(demangled)):
        operator = match[0]
        demangled = _OPERATOR.sub(
            _OPERATOR_MARK, demangled.replace(f"{operator} <", f"{operator}<")
        )
    return _name_of(without_template_arguments(demangled), operator)


def without_template_arguments(text: str) -> str:
    stripped = _TEMPLATE_ARGUMENTS.sub("", text)
    if "<" in stripped or ">" in stripped:
        return _collapsed(_TEMPLATE_ARGUMENTS, "", _COMPARISON.sub(_without_angles, text))
    return stripped


def split_parameters(text: str) -> tuple[list[str], str] | None:
    """Parts text that follows a `(` into the parameters and what follows their `)`.

    Whatever stands in brackets within them becomes `#`.
    """
    inside, closed, rest = text.partition(")")
    if _BRACKETS.search(inside + closed):
        inside, closed, rest = _collapsed(_BRACKETS, "#", text).partition(")")
    if not closed:
        return None
    return ([] if inside.strip() in ("", "void") else inside.split(",")), rest


@lru_cache(maxsize=4096)
def _name_of(text: str, operator: str) -> DemangledName:
    if "[abi:" in text or "(anonymous" in text:
        text = _NOISE.sub("", text)
    if text.startswith("decltype"):
        depths = accumulate({"(": 1, ")": -1}.get(character, 0) for character in text)
        text = text[next((n for n, d in enumerate(depths) if not d and text[n] == ")"), 0) :]
    function = _FUNCTION.search(text)
    if not function or not (split := split_parameters(text[function.end() :])):
        return DemangledName(tuple(text.split("::")), None)
    parameters, rest = split
    scopes = tuple(function[1].replace(_OPERATOR_MARK, operator).split("::"))
    if local_static := _LOCAL_STATIC.fullmatch(rest):
        return DemangledName((*scopes, local_static[1]), None)
    return DemangledName(scopes, len(parameters))


@lru_cache(maxsize=4096)
def _without_version_tags(scopes: tuple[str, ...]) -> str:
    return _VERSION_TAG.sub("", "::".join(scopes))


def _without_angles(comparison: re.Match[str]) -> str:
    return comparison[0].replace("<", "").replace(">", "")


def _collapsed(innermost: re.Pattern[str], mark: str, text: str) -> str:
    count = 1
    while count:
        text, count = innermost.subn(mark, text)
    return text


def _demangled_by_the_system(symbol: str) -> str | None:
    if not (runtime := _cxx_runtime()):
        return None
    text = runtime.__cxa_demangle(symbol.encode(), None, None, None)
    try:
        return ctypes.string_at(text).decode("utf-8", "replace") if text else None
    finally:
        runtime.free(ctypes.c_void_p(text))


@cache
def _cxx_runtime() -> ctypes.CDLL | None:
    try:
        runtime = ctypes.CDLL("libstdc++.so.6")
    except OSError:
        return None
    runtime.__cxa_demangle.restype = ctypes.c_void_p
    return runtime
