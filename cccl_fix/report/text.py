"""The report for people: each finding with its source line, its evidence and its fix."""

from collections.abc import Hashable, Iterator
from itertools import pairwise

from cccl_fix.findings import UNANALYZED, Edit, Finding, Fix, Outcome, Report, Unanalyzed
from cccl_fix.report import summary
from cccl_fix.report.causes import Group, by_cause, by_reason, in_general, short_name
from cccl_fix.report.excerpt import excerpt
from cccl_fix.report.paths import relative
from cccl_fix.report.terminal import PIPE, Terminal, cell_width, printable
from cccl_fix.rewrite.planning import apply_edits
from cccl_fix.wording import counted
from cccl_fix.workspace.positions import line_end, line_number, line_start

_MOST_FIX_LINES = 6
_MOST_UNANALYZED = 3
"""Places for each reason, in a report that has findings too."""
_FRAME = "bold blue"
_STYLES = {"error": "bold red", "warning": "bold yellow"}


def render(report: Report, terminal: Terminal = PIPE, applied: Outcome | None = None) -> str:
    """With `applied`, the report is what that outcome left."""
    blocks = [_Block(group, report, terminal).lines() for group in by_cause(report.findings)]
    most = _MOST_UNANALYZED if report.findings else None
    blocks += [_unanalyzed(places, most, terminal) for places in by_reason(report.unanalyzed)]
    return "\n".join([*map("".join, blocks), summary.of_report(report, terminal, applied)])


def _unanalyzed(places: list[Unanalyzed], most: int | None, terminal: Terminal) -> Iterator[str]:
    reason = ""
    shown = places[:most]
    for place in sorted(shown, key=lambda place: place.reason):
        if place.reason != reason:
            reason = place.reason
            yield terminal.paragraph(reason, f"{UNANALYZED}: ", "bold yellow", hang=2)
        yield f"{terminal.paint('   --> ', _FRAME)}{_place(place.path, place.line)}\n"
    if rest := places[len(shown) :]:
        files = counted(len({place.path for place in rest}), "file")
        more = f"and {len(rest):,} more of this kind in {files} (--format json lists all)"
        yield terminal.paragraph(more, "    = ", _FRAME)


def _place(path: str, *numbers: int) -> str:
    return ":".join([printable(relative(path)), *map(str, numbers)])


class _Block:
    """One finding in full, then what sets apart each other one with its cause."""

    def __init__(self, group: Group, report: Report, terminal: Terminal) -> None:
        self._group = group
        self._finding = group.lead
        self._sources = report.sources
        self._terminal = terminal
        self._gutter = max(3, len(str(group.lead.line)))
        self._code_width = terminal.width - self._gutter - len(" | ")
        self._said: set[Hashable] = set()

    def lines(self) -> Iterator[str]:
        finding, terminal = self._finding, self._terminal
        label = f"{finding.severity}: {finding.rule}: "
        yield terminal.paragraph(finding.message, label, _STYLES[finding.severity], hang=2)
        yield f"{self._arrow(finding)}\n"
        yield from self._source_line()
        yield from self._evidence(finding)
        yield self._cure(finding)
        if finding.fix:
            yield from self._edits(finding.fix)
        yield from self._hazards(finding)
        if others := self._group.others:
            tie = "to be fixed with it" if self._group.are_partners else "with the same cause"
            yield self._note(f"{len(others):,} more {tie}:", "", "bold red")
        for above, other in pairwise([finding, *others]):
            yield from self._differences(other, above)

    def _differences(self, other: Finding, above: Finding) -> Iterator[str]:
        name = f" `{printable(short_name(other))}`" if other.symbol else ""
        rule = "" if other.rule == self._finding.rule else f" ({other.rule})"
        severity = "" if other.severity == self._finding.severity else f" ({other.severity})"
        yield f"{self._arrow(other)}{name}{rule}{severity}\n"
        # Evidence says what the message does, and more.
        if not other.evidence and _claim(other) != _claim(above):
            yield self._note("", other.message, _FRAME)
        yield from self._evidence(other)
        if _cure_in_general(other) != _cure_in_general(above):
            yield self._cure(other)
        yield from self._hazards(other)

    def _arrow(self, finding: Finding) -> str:
        arrow = self._terminal.paint(" " * self._gutter + "--> ", _FRAME)
        return arrow + _place(finding.path, finding.line, finding.column)

    def _evidence(self, finding: Finding) -> Iterator[str]:
        for step in filter(self._is_news, finding.evidence):
            place = (
                f"line {step.line}" if step.path == finding.path else _place(step.path, step.line)
            )
            yield self._note("", f"{place}: {step.text}", _FRAME)

    def _cure(self, finding: Finding) -> str:
        if not finding.fix:
            reason = finding.no_fix_reason or "this has to be changed by hand"
            return self._note("no fix: ", reason, "bold yellow")
        if finding.fix.hazards:
            return self._note("unsafe fix: ", finding.fix.title, "bold yellow")
        return self._note("fix: ", finding.fix.title, "bold green")

    def _hazards(self, finding: Finding) -> Iterator[str]:
        for hazard in finding.fix.hazards if finding.fix else ():
            if self._is_news(hazard, in_general(hazard, finding)):
                yield self._note("hazard: ", hazard, "bold yellow")

    def _is_news(self, *wordings: Hashable) -> bool:
        is_news = self._said.isdisjoint(wordings)
        self._said.update(wordings)
        return is_news

    def _source_line(self) -> Iterator[str]:
        finding = self._finding
        if (data := self._sources.get(finding.path)) is None:
            return
        line = excerpt(data, finding.start, finding.end, self._code_width)
        carets = self._terminal.paint("^" * max(1, cell_width(line.marked)), "bold red")
        yield self._row(finding.line, "|", "".join(line))
        yield self._row("", "|", " " * cell_width(line.before) + carets)

    def _edits(self, fix: Fix) -> Iterator[str]:
        path = self._finding.path
        if own := [edit for edit in fix.edits if edit.path == path and path in self._sources]:
            # A macro's definition would crowd out the line that uses it.
            short = [edit for edit in own if edit.text.count(b"\n") < _MOST_FIX_LINES]
            rows = list(self._changed_lines(self._sources[path], short or own))
            yield from rows[:_MOST_FIX_LINES]
            if len(rows) > _MOST_FIX_LINES:
                yield self._row(
                    "", "+", f"... and {counted(len(rows) - _MOST_FIX_LINES, 'more line')}"
                )
            if short and short != own:
                yield self._note("", "the fix also defines a macro in this file", _FRAME)
        for verb, creates in (("edits", False), ("creates", True)):
            paths = {e.path for e in fix.edits if e.path != path and e.creates == creates}
            if paths:
                yield self._note(
                    "", f"the fix {verb} {', '.join(map(relative, sorted(paths)))}", _FRAME
                )

    def _changed_lines(self, data: bytes, edits: list[Edit]) -> Iterator[str]:
        """The lines that the edits change or add, under their present numbers."""
        for first, last, group in _touched_lines(data, edits):
            old = data[first:last]
            shifted = [Edit(e.path, e.start - first, e.end - first, e.text, e.rank) for e in group]
            old_lines = old.splitlines()
            added = [
                line for line in apply_edits(old, shifted).splitlines() if line not in old_lines
            ]
            number: int | str = line_number(data, first)
            for line in filter(bytes.strip, added):
                shown = excerpt(line, *_difference(old, line), self._code_width)
                marked = self._terminal.paint(shown.marked, "green")
                yield self._row(number, "+", shown.before + marked + shown.after)
                number = ""

    def _row(self, number: int | str, sign: str, text: str) -> str:
        style = "bold green" if sign == "+" else _FRAME
        return f"{self._terminal.paint(f'{number:>{self._gutter}} {sign}', style)} {text}\n"

    def _note(self, label: str, text: str, style: str) -> str:
        bullet = " " * self._gutter + " = "
        return self._terminal.paragraph(text, bullet + label, style, hang=len(bullet) + 2)


def _claim(finding: Finding) -> tuple[str, str]:
    return finding.rule, in_general(finding.message, finding)


def _cure_in_general(finding: Finding) -> tuple[str, str]:
    if finding.fix:
        return finding.fix.applicability, in_general(finding.fix.title, finding)
    return "", in_general(finding.no_fix_reason, finding)


def _touched_lines(data: bytes, edits: list[Edit]) -> list[tuple[int, int, list[Edit]]]:
    """Groups edits that share a line, with the span of each group's lines."""
    groups: list[tuple[int, int, list[Edit]]] = []
    for edit in sorted(edits):
        first = min(edit.start, line_start(data, edit.start))
        last = max(edit.end, line_end(data, edit.end))
        if groups and first <= groups[-1][1]:
            first, earlier_last, earlier = groups.pop()
            groups.append((first, max(last, earlier_last), [*earlier, edit]))
        else:
            groups.append((first, last, [edit]))
    return groups


def _difference(old: bytes, new: bytes) -> tuple[int, int]:
    """The span of whole words in `new` that lies between what it shares with `old` at each end."""
    start = _shared_length(old, new)
    end = len(new) - _shared_length(old[start:][::-1], new[start:][::-1])
    start = new.rfind(b" ", 0, start) + 1
    boundary = new.find(b" ", max(start, end - 1))
    return start, len(new) if boundary < 0 else boundary


def _shared_length(one: bytes, other: bytes) -> int:
    differences = (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
