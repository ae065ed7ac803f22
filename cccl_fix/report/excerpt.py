"""Lines of source, cut to the terminal's width around the part that matters."""

from typing import NamedTuple

from cccl_fix.report.terminal import cell_width, printable
from cccl_fix.workspace.positions import decode, line_end, line_start

_TAB = "    "
_CUT = "..."
_LONGEST_CHARACTER = 4


class Excerpt(NamedTuple):
    """One printable line in three parts."""

    before: str
    marked: str
    after: str


def excerpt(data: bytes, start: int, end: int, width: int) -> Excerpt:
    """The line that holds `start`, at most `width` cells wide, marked up to `end`."""
    first, last = line_start(data, start), line_end(data, start)
    start = max(first, min(start, last))
    end = max(start, min(end, last))
    reach = (width + 1) * _LONGEST_CHARACTER
    before = _shown(data[max(first, start - reach) : start])
    marked = _shown(data[start : min(end, start + reach)])
    after = _shown(data[end : min(last, end + reach)]).rstrip()
    if cell_width(before + marked + after) <= width:
        return Excerpt(before, marked, after)
    before = before.lstrip()
    marked = _head(marked, width - (len(_CUT) if before else 0) - (len(_CUT) if after else 0))
    room = width - cell_width(marked)
    before = _tail(before, max(room // 2, room - cell_width(after)))
    return Excerpt(before, marked, _head(after, room - cell_width(before)))


def _shown(data: bytes) -> str:
    return printable(decode(data).replace("\t", _TAB))


def _head(text: str, width: int) -> str:
    if cell_width(text) <= width:
        return text
    text = text[:width]
    while text and cell_width(text + _CUT) > width:
        text = text[:-1]
    return text + _CUT


def _tail(text: str, width: int) -> str:
    if cell_width(text) <= width:
        return text
    text = text[-width:]
    while text and cell_width(_CUT + text) > width:
        text = text[1:]
    return _CUT + text
