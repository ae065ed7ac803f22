"""Byte offsets as the protocol's positions."""

import re
from bisect import bisect_right

from lsprotocol.types import Position, Range
from pygls.workspace import PositionCodec

_LINE_END = re.compile(rb"\r\n?|\n")


class Positions:
    def __init__(self, data: bytes, codec: PositionCodec) -> None:
        self._data = data
        self._codec = codec
        self._starts = [0, *(match.end() for match in _LINE_END.finditer(data))]

    def at(self, offset: int) -> Position:
        line = bisect_right(self._starts, offset) - 1
        before = self._data[self._starts[line] : offset].decode("utf-8-sig", "replace")
        return Position(line, self._codec.client_num_units(before))

    def between(self, start: int, end: int) -> Range:
        return Range(self.at(start), self.at(end))


def line_range(line: int) -> Range:
    """`line` counts from 1."""
    return Range(Position(line - 1, 0), Position(line, 0))
