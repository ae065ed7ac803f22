"""Lines and columns of byte offsets."""

from codecs import BOM_UTF8
from functools import lru_cache
from itertools import accumulate

_BLOCK = 4096


def decode(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def line_number(data: bytes, offset: int) -> int:
    block = offset // _BLOCK if len(data) > 16 * _BLOCK else 0
    before = _lines_before_blocks(data)[block] if block else 0
    return before + data.count(b"\n", block * _BLOCK, offset) + 1


@lru_cache(maxsize=8)
def _lines_before_blocks(data: bytes) -> list[int]:
    counts = (data.count(b"\n", at, at + _BLOCK) for at in range(0, len(data), _BLOCK))
    return list(accumulate(counts, initial=0))


def line_start(data: bytes, offset: int) -> int:
    """The offset at which the line's text starts, which is after a byte order mark."""
    start = data.rfind(b"\n", 0, offset) + 1
    return len(BOM_UTF8) if start == 0 and data.startswith(BOM_UTF8) else start


def line_end(data: bytes, offset: int) -> int:
    """The offset at which the line's text ends, before its CR or LF."""
    end = data.find(b"\n", offset)
    if end < 0:
        return len(data)
    return end - 1 if end > offset and data[end - 1 : end] == b"\r" else end


def column_number(data: bytes, offset: int) -> int:
    """Code points from 1."""
    return len(decode(data[line_start(data, offset) : offset])) + 1


@lru_cache(maxsize=8)
def newline_of(data: bytes) -> bytes:
    """The line end that lines added to this file should have."""
    return b"\r\n" if data.count(b"\r\n") * 2 > data.count(b"\n") else b"\n"
