"""Finds whole words in text. One long text may be asked for each of its thousands of names."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from cccl_fix.preprocess.tokens import is_name

_WORD_PARTS = frozenset(c for c in map(chr, range(256)) if is_name(f"_{c}"))
_WORD = re.compile(r"[\w$\x80-\xff]+", re.ASCII)
_LONG_SPAN = 20_000
_WORTH_AN_INDEX = 200
"""Searches. Making an index costs about as much as these."""


class _LongText:
    def __init__(self, text: str) -> None:
        self._text = text
        self._searches = 0
        self._ends: dict[str, list[int]] = defaultdict(list)

    def ends_of(self, word: str) -> list[int] | None:
        """None while searching is cheaper."""
        self._searches += 1
        if self._searches == _WORTH_AN_INDEX:
            for match in _WORD.finditer(self._text):
                self._ends[match[0]].append(match.end())
        return self._ends.get(word, []) if self._searches >= _WORTH_AN_INDEX else None


_long_text = lru_cache(maxsize=4)(_LongText)


def find_word(text: str, word: str, start: int, end: int) -> Iterator[int]:
    """The end offset of each whole-word occurrence."""
    if end - start > _LONG_SPAN and is_name(word):
        ends = _long_text(text).ends_of(word)
        if ends is not None:
            places = range(bisect_left(ends, start + len(word)), bisect_right(ends, end))
            yield from map(ends.__getitem__, places)
            return
    is_punctuation = word[:1] not in _WORD_PARTS
    while (at := text.find(word, start, end)) >= 0:
        start = at + len(word)
        if is_punctuation or not (
            text[at - 1 : at] in _WORD_PARTS or text[start : start + 1] in _WORD_PARTS
        ):
            yield start


def has_any_word(text: str, words: Sequence[str], start: int, end: int) -> bool:
    is_long = end - start > _LONG_SPAN
    for word in words:
        if (is_long or text.find(word, start, end) >= 0) and any(find_word(text, word, start, end)):
            return True
    return False
