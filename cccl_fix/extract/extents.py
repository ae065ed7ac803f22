"""Digests of the text that a fact rests on, by which an edit elsewhere is known to be harmless."""

import zlib

from cccl_fix.extract.outline import Segment
from cccl_fix.facts.declarations import Extent, Mark
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import Token

_LONGEST_LINE = 400


def extent_of_segment(segment: Segment, head: list[Token], last: Token) -> Extent:
    """A fix may look at the comments above it, so they count, up to a blank line."""
    file = segment.view.file
    first = min(head[0].start, last.start)
    lowest = 0 if segment.is_expanded else segment.start
    lowest = max(lowest, first - 40 * _LONGEST_LINE)
    data = file.data
    gap = max(data.rfind(b"\n\n", lowest, first), data.rfind(b"\n\r\n", lowest, first))
    end = head[-1].end if segment.opens else last.end
    return _extent(file, gap + 1 if gap >= 0 else lowest, max(end, head[-1].end))


def mark(file: SourceFile, start: int, end: int, text: str = "") -> Mark:
    return Mark(text, Extent(start, end, _digest(file, start, end)))


def lines_of(file: SourceFile, start: int, end: int) -> Mark:
    return Mark("", _extent(file, start, end))


def _extent(file: SourceFile, start: int, end: int) -> Extent:
    data = file.data
    lowest, highest = max(start - _LONGEST_LINE, 0), min(end + _LONGEST_LINE, len(data))
    start = data.rfind(b"\n", lowest, start) + 1 or lowest
    end = data.find(b"\n", end, highest) + 1 or highest
    return Extent(start, end, _digest(file, start, end))


def _digest(file: SourceFile, start: int, end: int) -> int:
    """The same text means something else on the other side of a directive."""
    return zlib.crc32(memoryview(file.data)[start:end], file.directives_before(start))
