"""What a macro has to expand to, to serve a fix."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Protocol

from cccl_fix.extract.specifiers import specifiers_in
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.preprocessor import Readings
from cccl_fix.preprocess.targets import DEVICE, DEVICE_RDC, HOST, HOST_RDC
from cccl_fix.preprocess.tokens import Token, spell

Purpose = Literal[
    "hidden",
    "hidden_begin",
    "hidden_end",
    "kernel",
    "force_inline",
    "always_inline",
    "maybe_unused",
    "global_constant",
    "rdc_inline",
    "rdc_inline_or_static",
    "on_device",
    "static_on_device",
    "inline_on_device",
    "local_on_device",
    "silence",
]

_TARGETS = (HOST, HOST_RDC, DEVICE, DEVICE_RDC)
_Meanings = Sequence[set[Specifier]]


class Shape(Protocol):
    @property
    def words(self) -> str:
        """Its expansion has one of these."""

    def fits(self, readings: Readings) -> bool: ...


class _Specifiers(NamedTuple):
    words: str
    by_target: Sequence[_Meanings]
    """For each of nvcc's compilations, the meanings that will do."""
    may_hold_void: bool = False
    is_free_elsewhere: bool = False
    """Whether an unusual build may give it any meaning."""

    def fits(self, readings: Readings) -> bool:
        has_void = self.may_hold_void and holds_void(readings)
        for target, meanings in zip(_TARGETS, self.by_target, strict=True):
            usual, *unusual = readings[target]
            if _meaning(usual, has_void) not in meanings:
                return False
            # An unusual build, such as that of the docs, may get less, but never more.
            for tokens in () if self.is_free_elsewhere else unusual:
                found = _meaning(tokens, has_void)
                if found is None or not found <= set().union(*meanings):
                    return False
        return True


class _Pragmas(NamedTuple):
    pattern: str
    """Each of its pragmas has to match."""
    words: str = "_Pragma"

    def fits(self, readings: Readings) -> bool:
        matches = re.compile(rf'(_Pragma \( "\s*({self.pattern})\s*" \) ?)+').fullmatch
        return all(matches(spell(readings[target][0])) for target in (HOST, HOST_RDC))


def _meaning(tokens: list[Token], has_void: bool) -> set[Specifier] | None:
    rest = _without_void(tokens)
    return specifiers_in(rest) if (len(rest) < len(tokens)) == has_void else None


def _without_void(tokens: list[Token]) -> list[Token]:
    return [token for token in tokens if token.text != "void"]


def holds_void(readings: Readings) -> bool:
    return any(token.text == "void" for token in readings[HOST][0])


def may_mean(readings: Readings, specifier: Specifier) -> bool:
    every = (tokens for target in _TARGETS for tokens in readings[target])
    return any(specifier in (specifiers_in(_without_void(tokens)) or ()) for tokens in every)


def _everywhere(words: str, *specifiers: Specifier) -> _Specifiers:
    return _each(words, *[specifiers] * len(_TARGETS))


def _each(words: str, *by_target: Iterable[Specifier]) -> _Specifiers:
    return _Specifiers(words, [[set(specifiers)] for specifiers in by_target])


_INLINE, _DEVICE, _STATIC = {Specifier.INLINE}, {Specifier.DEVICE}, {Specifier.STATIC}
_MERGED = {Specifier.INLINE, Specifier.HIDDEN}
_PRIVATE_KERNEL = [{Specifier.KERNEL, Specifier.HIDDEN}, {Specifier.KERNEL, Specifier.STATIC}]
_ON_HOST = [{Specifier.INLINE, Specifier.CONSTEXPR}]
_ON_DEVICE = [{Specifier.DEVICE, Specifier.CONSTEXPR, *more} for more in ((), _INLINE, _MERGED)]
_ALWAYS_INLINE = "always_inline __always_inline__"

SHAPES: dict[Purpose, Shape] = {
    "hidden": _everywhere("visibility __visibility__", Specifier.HIDDEN),
    "hidden_begin": _Pragmas(r"GCC\s+visibility\s+push\s*\(\s*hidden\s*\)"),
    "hidden_end": _Pragmas(r"GCC\s+visibility\s+pop"),
    "kernel": _Specifiers("__global__", [_PRIVATE_KERNEL] * len(_TARGETS), may_hold_void=True),
    "force_inline": _everywhere(
        f"{_ALWAYS_INLINE} __forceinline__", Specifier.INLINE, Specifier.FORCE_INLINE
    ),
    "always_inline": _everywhere(_ALWAYS_INLINE, Specifier.FORCE_INLINE),
    "maybe_unused": _everywhere("unused __unused__", Specifier.OTHER),
    "global_constant": _Specifiers(
        "constexpr", [_ON_HOST, _ON_HOST, _ON_DEVICE, _ON_DEVICE], is_free_elsewhere=True
    ),
    "rdc_inline": _each("visibility __visibility__", (), _MERGED, (), _MERGED),
    "rdc_inline_or_static": _each("static", _STATIC, _MERGED, _STATIC, _MERGED),
    "static_on_device": _each("__device__", _STATIC, _STATIC, _DEVICE, _DEVICE | _MERGED),
    "on_device": _each("__device__", (), (), _DEVICE, _DEVICE | _MERGED),
    "inline_on_device": _each("__device__", _INLINE, _INLINE, _DEVICE, _DEVICE | _MERGED),
    "local_on_device": _each("__device__", (), (), _DEVICE, _DEVICE),
    "silence": _Pragmas(r'nv_diag_suppress\s+1407|GCC\s+diagnostic\s+ignored\s+\\"-Wattributes\\"'),
}
