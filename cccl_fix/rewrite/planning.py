"""Adds fixes up to whole-file changes."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from msgspec.structs import replace

from cccl_fix.findings import Edit, FileChange, Finding, Fix, Plan, Report
from cccl_fix.rewrite.pairs import with_shared_pairs
from cccl_fix.rewrite.stamps import require_fit


class _Compatible:
    """Edits of one file that can be applied together, in order."""

    def __init__(self) -> None:
        self.edits: list[Edit] = []
        self._known: set[Edit] = set()

    def add(self, edit: Edit) -> None:
        if edit not in self._known:
            self._known.add(edit)
            insort(self.edits, edit, key=_position)

    def conflicts_with(self, edit: Edit) -> bool:
        """None of them overlap, so the last one to start before its end reaches the furthest."""
        if edit in self._known:
            return False
        before = bisect_left(self.edits, edit.end, key=lambda other: other.start)
        overlaps = before > 0 and edit.start < self.edits[before - 1].end
        return overlaps or edit.creates or self.edits[0].creates


def plan(
    report: Report, findings: Iterable[Finding] | None = None, *, unsafe: bool = False
) -> Plan:
    """Combines the fixes of `findings` (default: the whole report). Nothing is written.

    Equal edits merge. Partners are taken together or not at all. It is an error if an edit was
    made for other bytes than the report's.
    """
    chosen = report.findings if findings is None else findings
    accepted: dict[str, _Compatible] = defaultdict(_Compatible)
    fixed: list[Finding] = []
    deferred: list[Finding] = []
    groups = list(partner_groups(usable(chosen, unsafe=unsafe)))
    require_fit((edit for group in groups for f in group for edit in f.edits), report.sources)
    # Code is moved before it is edited, or the edits would leave their macros behind.
    for group in sorted(groups, key=lambda group: not _cuts_lines(report, group)):
        edits = {edit for finding in group if finding.fix for edit in finding.fix.edits}
        if any(e.path in accepted and accepted[e.path].conflicts_with(e) for e in edits):
            deferred += group
            continue
        fixed += group
        for edit in edits:
            accepted[edit.path].add(edit)
    changes, made = [], []
    for path, in_file in sorted(accepted.items()):
        old = report.sources.get(path)
        needed = with_shared_pairs(old or b"", in_file.edits)
        changes.append(FileChange(path, old, apply_edits(old or b"", needed)))
        made += needed
    return Plan(tuple(changes), tuple(fixed), tuple(deferred), tuple(made))


def _cuts_lines(report: Report, group: list[Finding]) -> bool:
    edits = (edit for finding in group if finding.fix for edit in finding.fix.edits)
    return any(
        report.sources.get(e.path, b"").count(b"\n", e.start, e.end) > e.text.count(b"\n")
        for e in edits
        if e.end - e.start > len(e.text) > 0
    )


def usable(findings: Iterable[Finding], *, unsafe: bool) -> list[Finding]:
    """Those with a safe fix, or with `unsafe` those with any."""
    return [f for f in findings if f.fix and (unsafe or not f.fix.hazards)]


def partner_groups(findings: Iterable[Finding]) -> Iterator[list[Finding]]:
    """Splits findings into groups that stand alone. One that lacks a partner is left out."""
    waiting = {finding.fingerprint: finding for finding in findings}
    known = set(waiting)
    for fingerprint in list(waiting):
        if fingerprint not in waiting:
            continue
        group = [waiting.pop(fingerprint)]
        for member in group:
            group += [waiting.pop(p) for p in member.partners if p in waiting]
        if all(known.issuperset(member.partners) for member in group):
            yield group


def combined(fixes: Sequence[Fix]) -> Fix:
    edits = dict.fromkeys(edit for fix in fixes for edit in fix.edits)
    hazards = dict.fromkeys(hazard for fix in fixes for hazard in fix.hazards)
    style = dict.fromkeys(note for fix in fixes for note in fix.style)
    pragmas = dict.fromkeys(pragma for fix in fixes for pragma in fix.pragmas)
    return Fix(fixes[0].title, tuple(edits), tuple(hazards), tuple(style), tuple(pragmas))


def with_edits(finding: Finding, swaps: Mapping[Edit, Sequence[Edit]]) -> Finding:
    """With these edits in place of some of its own."""
    if not finding.fix or not swaps:
        return finding
    edits = dict.fromkeys(new for old in finding.fix.edits for new in swaps.get(old, [old]))
    return replace(finding, fix=replace(finding.fix, edits=tuple(edits)))


def apply_edits(data: bytes, edits: Iterable[Edit]) -> bytes:
    pieces = []
    done = 0
    for edit in in_order(edits):
        pieces += [data[done : edit.start], edit.text]
        done = edit.end
    return b"".join([*pieces, data[done:]])


def offsets_before(edits: Iterable[Edit]) -> Callable[[int], int]:
    """Tells where an offset of the edited file was. New text was at the start of its edit."""
    ordered = in_order(edits)
    growth = list(accumulate((len(e.text) - (e.end - e.start) for e in ordered), initial=0))
    ends = [edit.end + grown for edit, grown in zip(ordered, growth[1:], strict=True)]

    def before(offset: int) -> int:
        passed = bisect_right(ends, offset)
        return min([offset - growth[passed], *(e.start for e in ordered[passed : passed + 1])])

    return before


def in_order(edits: Iterable[Edit]) -> list[Edit]:
    return sorted(edits, key=_position)


def _position(edit: Edit) -> tuple[int, int, int, bytes]:
    return edit.start, edit.end, edit.rank, edit.text
