"""Turns byte edits into replacements of whole lines of the diff."""

from codecs import BOM_UTF8
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from cccl_fix.findings import Edit
from cccl_fix.report.entries import as_text
from cccl_fix.review.diff import Diff, Lines
from cccl_fix.rewrite.planning import apply_edits
from cccl_fix.workspace.positions import line_number

_JOIN_WITHIN = 12
"""Lines. The edits of one fix that lie this close become one suggestion, so one click."""


class LineSpan(NamedTuple):
    """Lines of the head, and the edits that lie in them."""

    lines: Lines
    edits: frozenset[Edit]


class Suggester:
    def __init__(self, sources: dict[str, bytes], diff: Diff) -> None:
        self._sources = sources
        self._diff = diff
        self._is_plain = cache(lambda path: _survives_web_edit(sources[path]))

    def spans(self, edits: Iterable[Edit]) -> list[LineSpan] | None:
        """The suggestions that make up a fix, unless one of its edits cannot be suggested."""
        spans = []
        for edit in edits:
            lines = next(filter(self._can_suggest, self._choices(edit)), None)
            if lines is None or b"\r" in edit.text:
                return None
            spans.append(LineSpan(lines, frozenset([edit])))
        return self.merged(spans, _JOIN_WITHIN)

    def merged(self, spans: Iterable[LineSpan], within: int = 0) -> list[LineSpan]:
        """Joins the spans that share a line, since a line takes one suggestion."""
        result: list[LineSpan] = []
        for span in sorted(spans, key=lambda span: span.lines):
            path, first, last = span.lines
            if result and (before := result[-1].lines).path == path:
                both = Lines(path, before.first, max(last, before.last))
                if first <= before.last + within and self._can_suggest(both):
                    span = LineSpan(both, result.pop().edits | span.edits)
            result.append(span)
        return result

    def text(self, span: LineSpan) -> str:
        """What replaces the span's lines."""
        path, first, last = span.lines
        data = self._sources[path]
        lines = apply_edits(data, span.edits).split(b"\n")
        following = data.count(b"\n") + 1 - last
        kept = lines[first - 1 : len(lines) - following]
        return "".join(line.decode() + "\n" for line in kept)

    def touched(self, edit: Edit) -> Lines:
        data = self._sources.get(edit.path, b"")
        first, last = line_number(data, edit.start), line_number(data, edit.end)
        ends_a_line = last > first and data.endswith(b"\n", 0, edit.end)
        return Lines(edit.path, first, last - (ends_a_line and _leaves_whole_lines(data, edit)))

    def _choices(self, edit: Edit) -> list[Lines]:
        if edit.creates or as_text(edit.text) is None:
            return []
        data, lines = self._sources[edit.path], self.touched(edit)
        is_between_lines = edit.start == edit.end and data.endswith(b"\n", 0, edit.start)
        if is_between_lines and edit.text.endswith(b"\n"):
            return [lines, Lines(edit.path, lines.first - 1, lines.first - 1)]
        return [lines]

    def _can_suggest(self, lines: Lines) -> bool:
        data = self._sources[lines.path]
        holds_mark = lines.first == 1 and data.startswith(BOM_UTF8)
        lacks_line_end = lines.last > data.count(b"\n")
        if holds_mark or lacks_line_end or not self._is_plain(lines.path):
            return False
        return self._diff.shows(lines)


def _leaves_whole_lines(data: bytes, edit: Edit) -> bool:
    return (edit.text or data[max(edit.start - 1, 0) : edit.start] or b"\n").endswith(b"\n")


def _survives_web_edit(data: bytes) -> bool:
    """GitHub may change the encoding or the line ends of any other file when it commits."""
    return b"\r" not in data and b"\0" not in data and as_text(data) is not None
