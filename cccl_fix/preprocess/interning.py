"""One object for equal values. An analysis holds millions of offsets, and the same types often."""

from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

T = TypeVar("T")

_MOST_OFFSETS = 1 << 18
_offsets: list[int] = []


def offsets_to(end: int) -> list[int] | range:
    """Each offset up to `end`, at its own index. Those of a huge file are not worth keeping."""
    if end >= _MOST_OFFSETS:
        return range(end + 1)
    if end >= (known := len(_offsets)):
        _offsets[known : end + 1] = range(known, end + 1)
    return _offsets


def interned(value: T) -> T:
    """An equal value that was met lately, or else this one."""
    return value


if not TYPE_CHECKING:  # The decorator's type would lose that of the value.
    interned = lru_cache(maxsize=1 << 15, typed=True)(interned)
