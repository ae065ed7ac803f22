"""The report for people: each finding with its source line, its evidence and its fix."""

from collections.abc import Iterator

from cccl_fix.findings import UNANALYZED, Edit, Finding, Fix, Outcome, Report, Unanalyzed
from cccl_fix.report import summary
from cccl_fix.report.excerpt import excerpt
from cccl_fix.report.paths import relative
from cccl_fix.report.terminal import PIPE, Terminal, cell_width, printable
from cccl_fix.rewrite.planning import apply_edits
from cccl_fix.workspace.positions import line_end, line_number, line_start

_MOST_FIX_LINES = 6
_FRAME = "bold blue"


def render(report: Report, terminal: Terminal = PIPE, applied: Outcome | None = None) -> str:
    """With `applied`, the report is what that outcome left."""
    blocks = ["".join(_Block(finding, report, terminal).lines()) for finding in report.findings]
    blocks += [_unanalyzed(entry, terminal) for entry in report.unanalyzed]
    return "\n".join([*blocks, summary.of_report(report, terminal, applied)])


def _unanalyzed(entry: Unanalyzed, terminal: Terminal) -> str:
    headline = terminal.paragraph(entry.reason, f"{UNANALYZED}: ", "bold yellow", hang=2)
    return f"{headline}{terminal.paint('   --> ', _FRAME)}{_place(entry.path, entry.line)}\n"


def _place(path: str, *numbers: int) -> str:
    return ":".join([printable(relative(path)), *map(str, numbers)])


class _Block:
    """The lines of one finding, which share a gutter for line numbers."""

    def __init__(self, finding: Finding, report: Report, terminal: Terminal) -> None:
        self._finding = finding
        self._sources = report.sources
        self._terminal = terminal
        self._gutter = max(3, len(str(finding.line)))
        self._code_width = terminal.width - self._gutter - len(" | ")

    def lines(self) -> Iterator[str]:
        finding, terminal = self._finding, self._terminal
        yield terminal.paragraph(finding.message, f"{finding.rule}: ", "bold red", hang=2)
        arrow = terminal.paint(" " * self._gutter + "--> ", _FRAME)
        yield f"{arrow}{_place(finding.path, finding.line, finding.column)}\n"
        yield from self._source_line()
        for step in finding.evidence:
            place = (
                f"line {step.line}" if step.path == finding.path else _place(step.path, step.line)
            )
            yield self._note("", f"{place}: {step.text}", _FRAME)
        if finding.fix:
            yield from self._fix(finding.fix)
        else:
            reason = finding.no_fix_reason or "this has to be changed by hand"
            yield self._note("no fix: ", reason, "bold yellow")

    def _source_line(self) -> Iterator[str]:
        finding = self._finding
        if (data := self._sources.get(finding.path)) is None:
            return
        line = excerpt(data, finding.start, finding.end, self._code_width)
        carets = self._terminal.paint("^" * max(1, cell_width(line.marked)), "bold red")
        yield self._row(finding.line, "|", "".join(line))
        yield self._row("", "|", " " * cell_width(line.before) + carets)

    def _fix(self, fix: Fix) -> Iterator[str]:
        if fix.hazards:
            yield self._note("unsafe fix: ", fix.title, "bold yellow")
        else:
            yield self._note("fix: ", fix.title, "bold green")
        path = self._finding.path
        if own := [edit for edit in fix.edits if edit.path == path and path in self._sources]:
            rows = list(self._changed_lines(self._sources[path], own))
            yield from rows[:_MOST_FIX_LINES]
            if len(rows) > _MOST_FIX_LINES:
                yield self._row(
                    "", "+", f"... and {summary.counted(len(rows) - _MOST_FIX_LINES, 'more line')}"
                )
        for verb, creates in (("edits", False), ("creates", True)):
            paths = {e.path for e in fix.edits if e.path != path and e.creates == creates}
            if paths:
                yield self._note(
                    "", f"the fix {verb} {', '.join(map(relative, sorted(paths)))}", _FRAME
                )
        for hazard in fix.hazards:
            yield self._note("hazard: ", hazard, "bold yellow")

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
