"""Decides where in a review each finding goes."""

import os
from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct

from cccl_fix.findings import Edit, Finding, Report
from cccl_fix.report.entries import edits_by_path, entries
from cccl_fix.review import history
from cccl_fix.review.diff import Diff, Lines
from cccl_fix.review.suggestions import Span, Suggester
from cccl_fix.rewrite.planning import partner_groups, plan

MOST_COMMENTS = 30
_PATCH_CONTEXT = 3


class Placed(NamedTuple):
    """A comment. It has no `suggestion` if its finding has no fix to offer."""

    lines: Lines
    """In the pull request's head."""
    findings: list[Finding]
    """Those that this comment reports."""
    suggestion: str | None = None
    helps: tuple[Finding, ...] = ()
    """Those that are reported elsewhere, and whose fix needs this suggestion too."""
    needs: tuple[Lines, ...] = ()
    """The other suggestions that the fixes of `findings` need."""


class Layout(Struct, kw_only=True):
    comments: list[Placed] = []
    patched: list[Finding] = []
    """Fixed by one patch in the review's body."""
    listed: list[Finding] = []
    """Without a fix to offer, and without a line to comment on."""
    surplus: list[Finding] = []
    """Past the limit on comments."""
    deferred: frozenset[str] = frozenset()
    """Fingerprints of the findings whose fix overlaps another and has to wait for it."""
    keys: dict[str, str] = {}
    """By fingerprint: what a marker remembers of each finding."""

    @property
    def in_body(self) -> list[Finding]:
        return self.patched + self.listed + self.surplus

    @property
    def findings(self) -> list[Finding]:
        return [finding for placed in self.comments for finding in placed.findings] + self.in_body


class _Unit(NamedTuple):
    """A fix with its partners."""

    findings: list[Finding]
    edits: set[Edit]
    spans: list[Span]
    """Empty if it cannot be suggested."""


def lay_out(report: Report, diff: Diff, posted: Collection[str], *, unsafe: bool) -> Layout:
    planned = plan(report, unsafe=unsafe)
    deferred = frozenset(finding.fingerprint for finding in planned.deferred)
    layout = Layout(deferred=deferred, keys=_keys(report, deferred))
    new = history.not_posted(layout.keys, posted)
    suggester = Suggester(report.sources, diff)
    units = []
    for group in partner_groups(planned.fixed):
        if any(finding.fingerprint in new for finding in group):
            edits = {edit for in_file in edits_by_path(group).values() for edit in in_file}
            units.append(_Unit(group, edits, suggester.spans(edits) or []))

    inline, patched = _split(units, suggester)
    layout.patched = [finding for unit in patched for finding in unit.findings]
    spans: list[Span] = []
    suggested = []
    for unit in inline:
        if len(with_unit := suggester.merged(spans + unit.spans)) <= MOST_COMMENTS:
            spans = with_unit
            suggested.append(unit)
        else:
            layout.surplus += unit.findings
    layout.comments = _suggestions(spans, suggested, suggester)

    fixed = {finding.fingerprint for finding in planned.fixed}
    for finding in entries(report):
        if finding.fingerprint in fixed or finding.fingerprint not in new:
            continue
        lines = suggester.locate(Lines(finding.path, finding.line, finding.line))
        if lines is None:
            layout.listed.append(finding)
        elif len(layout.comments) < MOST_COMMENTS:
            layout.comments.append(Placed(lines, [finding]))
        else:
            layout.surplus.append(finding)
    return layout


def _keys(report: Report, deferred: frozenset[str]) -> dict[str, str]:
    """A deferred finding gets another key, so that its fix is still offered later."""
    return {
        finding.fingerprint: history.key(
            finding.identity + " deferred" * (finding.fingerprint in deferred),
            os.path.relpath(finding.path, report.root),
        )
        for finding in entries(report)
    }


def _split(units: list[_Unit], suggester: Suggester) -> tuple[list[_Unit], list[_Unit]]:
    """A suggestion in the patch's lines or context would break it, so it joins the patch."""
    inline = [unit for unit in units if unit.spans]
    patched = [unit for unit in units if not unit.spans]
    for unit in patched:
        for path, first, last in map(suggester.touched, unit.edits):
            context = Lines(path, first - _PATCH_CONTEXT, last + _PATCH_CONTEXT)
            near = [u for u in inline if any(_overlap(s.lines, context) for s in u.spans)]
            inline = [u for u in inline if u not in near]
            patched += near
    return inline, patched


def _suggestions(spans: list[Span], units: list[_Unit], suggester: Suggester) -> list[Placed]:
    in_head = {span: lines for span in spans if (lines := suggester.locate(span.lines))}
    reported: dict[Span, list[Finding]] = {span: [] for span in spans}
    helped: dict[Span, list[Finding]] = {span: [] for span in spans}
    needed: dict[Span, set[Lines]] = {span: set() for span in spans}
    for unit in units:
        parts = [span for span in spans if span.edits & unit.edits]
        for finding in unit.findings:
            home = min(parts, key=lambda span: _distance(span.lines, finding))
            reported[home].append(finding)
            for other in (span for span in parts if span != home):
                helped[other].append(finding)
                needed[home].add(in_head[other])
    return [
        Placed(in_head[s], reported[s], suggester.text(s), (*helped[s],), (*sorted(needed[s]),))
        for s in spans
    ]


def _overlap(a: Lines, b: Lines) -> bool:
    return a.path == b.path and a.first <= b.last and b.first <= a.last


def _distance(lines: Lines, finding: Finding) -> tuple[bool, int]:
    return lines.path != finding.path, max(lines.first - finding.line, finding.line - lines.last)
