"""Decides where in a review each finding and each fix goes."""

import os
from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from cccl_fix.findings import Edit, Finding, Report
from cccl_fix.report.diff import unified_diff
from cccl_fix.report.entries import edits_by_path, entries
from cccl_fix.review.diff import Diff, Lines
from cccl_fix.review.history import History, Keys, absent, key, patch_digest
from cccl_fix.review.models import Post
from cccl_fix.review.standing import Standing, suggests
from cccl_fix.review.suggestions import LineSpan, Suggester
from cccl_fix.rewrite.planning import partner_groups, plan

MOST_COMMENTS = 30
_PATCH_CONTEXT = 3


class Placed(Struct):
    """A comment to post."""

    lines: Lines
    suggestion: str | None = None
    findings: list[Finding] = []
    """Those that this comment reports."""
    helps: list[Finding] = []
    """Those that are reported elsewhere, and whose fix needs this suggestion."""
    needs: set[Lines] = set()
    """The other suggestions that the fixes of `findings` need."""


class ReviewLayout(Struct, kw_only=True):
    job: str
    keys: Keys
    new: frozenset[str]
    """Fingerprints of the findings that no earlier run reported."""
    deferred: frozenset[str]
    """Fingerprints of the findings whose fix overlaps another and has to wait for it."""
    patched: list[Finding]
    """New or not: all whose fix is offered, and is no suggestion."""
    patch: bytes
    is_patch_new: bool
    comments: list[Placed] = []
    listed: list[Finding] = []
    """New, not in the patch, and without a line to comment on."""
    surplus: list[Finding] = []
    """New, and past the limit on comments."""
    stale: list[Post] = []
    """Earlier suggestions that could be committed, and are not part of a fix any more."""

    @property
    def has_news(self) -> bool:
        return bool(self.new or self.comments or self.is_patch_new)


class _Unit(NamedTuple):
    """A fix with its partners."""

    findings: list[Finding]
    edits: set[Edit]
    spans: list[LineSpan]
    """Empty if it cannot be suggested."""


def lay_out(report: Report, diff: Diff, history: History, *, unsafe: bool) -> ReviewLayout:
    """The suggestions that stand afterwards and the newest patch add up to every fix."""
    arranger = _Arranger(report, diff, history, unsafe)
    # That a fix could now move from the patch to a suggestion is no reason for a review.
    as_before = arranger.layout(kept_in_patch=arranger.in_last_review)
    return arranger.layout() if as_before.has_news and arranger.in_last_review else as_before


class _Arranger:
    def __init__(self, report: Report, diff: Diff, history: History, unsafe: bool) -> None:
        self._report = report
        self._diff = diff
        self._entries = entries(report)
        self._keys = {
            finding.fingerprint: key(finding.identity, os.path.relpath(finding.path, report.root))
            for finding in self._entries
        }
        self._job = history.job
        self._new = history.unreported(self._keys)
        last = history.last_review
        self._last_patch = last.patch
        unlisted = absent(self._keys, [*last.first_reported, *last.repeated])
        self.in_last_review = self._keys.keys() - unlisted
        self._suggester = suggester = Suggester(report.sources, diff)
        self._standing = Standing(history, diff.root)
        self._text = cache(suggester.text)
        self._planned = plan(report, unsafe=unsafe)
        self._units = []
        for group in partner_groups(self._planned.fixed):
            edits = {edit for in_file in edits_by_path(group).values() for edit in in_file}
            self._units.append(_Unit(group, edits, suggester.spans(edits) or []))

    def layout(self, kept_in_patch: Collection[str] = ()) -> ReviewLayout:
        inline = self._clear_of_patch(
            unit
            for unit in self._units
            if unit.spans and not any(f.fingerprint in kept_in_patch for f in unit.findings)
        )
        inline = self._clear_of_patch(self._within_limit(inline))
        patched = [finding for unit in self._others(inline) for finding in unit.findings]
        patch = unified_diff(plan(self._report, patched, unsafe=True).changes, self._diff.root)
        spans = self._suggester.merged(span for unit in inline for span in unit.spans)
        due = {s: Placed(s.lines, self._text(s)) for s in spans if not self._post_of(s)}
        kept = [self._post_of(span) for span in spans]
        layout = ReviewLayout(
            job=self._job,
            keys=self._keys,
            new=self._new,
            deferred=frozenset(finding.fingerprint for finding in self._planned.deferred),
            patched=patched,
            patch=patch,
            is_patch_new=bool(patch) and patch_digest(patch) != self._last_patch,
            comments=list(due.values()),
            stale=[post for post in self._standing.of_this_job if post not in kept],
        )
        parts = {
            finding.fingerprint: [span for span in spans if span.edits & unit.edits]
            for unit in inline
            for finding in unit.findings
        }
        in_patch = {finding.fingerprint for finding in patched}
        for finding in self._entries:
            own = parts.get(finding.fingerprint, [])
            posted = [due[span] for span in own if span in due]
            if home := self._home(finding, posted, layout):
                home.findings.append(finding)
                home.needs |= {span.lines for span in own if due.get(span) is not home}
                for other in (comment for comment in posted if comment is not home):
                    other.helps.append(finding)
            elif finding.fingerprint in self._new and self._diff.shows(_line_of(finding)):
                layout.surplus.append(finding)
            elif finding.fingerprint in self._new and finding.fingerprint not in in_patch:
                layout.listed.append(finding)
        return layout

    def _home(
        self, finding: Finding, suggestions: list[Placed], layout: ReviewLayout
    ) -> Placed | None:
        """The comment that reports a finding. It is added if no suggestion is on its line."""
        line = _line_of(finding)
        nearest = min(suggestions, key=lambda placed: _distance(placed.lines, line), default=None)
        if (nearest and nearest.lines.overlaps(line)) or finding.fingerprint not in self._new:
            return nearest
        if len(layout.comments) >= MOST_COMMENTS or not self._diff.shows(line):
            return nearest
        layout.comments.append(Placed(line))
        return layout.comments[-1]

    def _post_of(self, span: LineSpan) -> Post | None:
        """The comment that already makes this suggestion."""
        there = self._standing.ending_at(span.lines)
        return next((post for post in there if suggests(post, self._text(span))), None)

    def _others(self, units: Iterable[_Unit]) -> list[_Unit]:
        taken = set(map(id, units))
        return [unit for unit in self._units if id(unit) not in taken]

    def _clear_of_patch(self, units: Iterable[_Unit]) -> list[_Unit]:
        """A suggestion in the patch's lines or context would break it, so it joins the patch."""
        inline = list(units)
        patched = self._others(inline)
        for unit in patched:
            for path, first, last in map(self._suggester.touched, unit.edits):
                context = Lines(path, first - _PATCH_CONTEXT, last + _PATCH_CONTEXT)
                near = [u for u in inline if any(s.lines.overlaps(context) for s in u.spans)]
                inline = [u for u in inline if u not in near]
                patched += near
        return inline

    def _within_limit(self, units: list[_Unit]) -> list[_Unit]:
        """Suggestions that stand already do not count."""
        spans: list[LineSpan] = []
        taken = []
        for unit in sorted(units, key=lambda unit: not all(map(self._post_of, unit.spans))):
            with_unit = self._suggester.merged(spans + unit.spans)
            if sum(not self._post_of(span) for span in with_unit) <= MOST_COMMENTS:
                spans = with_unit
                taken.append(unit)
        return taken


def _line_of(finding: Finding) -> Lines:
    return Lines(finding.path, finding.line, finding.line)


def _distance(lines: Lines, line: Lines) -> tuple[bool, int]:
    return lines.path != line.path, max(lines.first - line.first, line.first - lines.last)
