"""Tries fixes out before they leave the tool, and withdraws those that fail."""

import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from cccl_fix.findings import Finding, Plan, Report
from cccl_fix.rewrite.planning import partner_groups, plan

_Group = list[Finding]
"""A fix with its partners."""

_MOST_TRIALS = 24
"""Each costs an analysis. After these, every fix in a file with a flaw is withdrawn."""


class Flaw(Struct, frozen=True):
    """What went wrong in a trial. It reads the same whichever other fixes were tried."""

    reason: str
    path: str = ""
    culprit: str = ""
    """The fingerprint of the finding whose fix is to blame, where that is plain."""


class Rehearsal:
    def __init__(self, report: Report, try_out: Callable[[Plan], list[Flaw]]) -> None:
        self._report = report
        self._try_out = try_out
        self._trials = 0
        self._withdrawn: dict[str, str] = {}

    def passing(self, findings: Iterable[Finding]) -> Plan:
        """The fixes that pass together. Those that it defers have not been tried."""
        left = list(findings)
        while True:
            left = [f for f in left if f.fingerprint not in self._withdrawn]
            planned = plan(self._report, left, unsafe=True)
            flaws = self._flaws(planned)
            if not flaws:
                return planned
            for group, flaw in self._blamed(list(partner_groups(planned.fixed)), flaws):
                for finding in group:
                    whose = "it" if flaw.culprit in ("", finding.fingerprint) else "a partner"
                    reason = f"the fix was withdrawn, as {whose} failed a rehearsal: {flaw.reason}"
                    self._withdrawn.setdefault(finding.fingerprint, reason)

    def try_all(self, findings: Sequence[Finding]) -> None:
        while findings:
            findings = self.passing(findings).deferred

    @property
    def report(self) -> Report:
        """Without the fixes that have failed."""

        def checked(finding: Finding) -> Finding:
            named = (finding.fingerprint, *finding.partners)
            reason = next(filter(None, map(self._withdrawn.get, named)), "")
            if not reason:
                return finding
            return replace(finding, fix=None, no_fix_reason=reason, partners=())

        return replace(self._report, findings=tuple(map(checked, self._report.findings)))

    def _flaws(self, planned: Plan) -> list[Flaw]:
        self._trials += 1
        return self._try_out(planned) if planned.fixed else []

    def _blamed(self, groups: list[_Group], flaws: list[Flaw]) -> list[tuple[_Group, Flaw]]:
        """At least one group. The next trial shows whether there are more."""
        suspects = [(_suspects(groups, flaw), flaw) for flaw in flaws]
        if plain := [(near[0], flaw) for near, flaw in suspects if len(near) == 1]:
            return plain
        if self._trials >= _MOST_TRIALS:
            return [(group, flaw) for near, flaw in suspects for group in near or groups]
        near, flaw = suspects[0]
        return [(self._bisect(groups, near, flaw), flaw)]

    def _bisect(self, groups: list[_Group], near: list[_Group], flaw: Flaw) -> _Group:
        """The group with which the flaw first shows, when those near it are added first."""
        order = near + [group for group in groups if group not in near]

        def shows(last: int) -> bool:
            findings = [finding for group in order[: last + 1] for finding in group]
            return flaw in self._flaws(plan(self._report, findings, unsafe=True))

        count = len(near) if 0 < len(near) < len(order) and shows(len(near) - 1) else len(order)
        return order[bisect_left(range(count - 1), True, key=shows)]


def _suspects(groups: list[_Group], flaw: Flaw) -> list[_Group]:
    def is_suspect(finding: Finding) -> bool:
        if flaw.culprit:
            return finding.fingerprint == flaw.culprit
        return any(edit.path == flaw.path for edit in (finding.fix.edits if finding.fix else ()))

    return [group for group in groups if any(map(is_suspect, group))]


def flaws_in_report(before: Report, planned: Plan, after: Report) -> Iterator[Flaw]:
    """Findings that stay although they were fixed, and all that is new."""
    claimed: dict[tuple[str, str], list[Finding]] = {}
    for finding in planned.fixed:
        claimed.setdefault(_key(finding), []).append(finding)
    allowed = Counter(map(_key, before.findings)) - Counter(map(_key, planned.fixed))
    surplus = Counter(map(_key, after.findings)) - allowed
    for key, finding in {_key(f): f for f in after.findings if _key(f) in surplus}.items():
        what = f"{finding.rule} `{finding.symbol}` in {os.path.relpath(finding.path, after.root)}"
        if key not in claimed:
            yield Flaw(f"it brings in {what}", finding.path)
        else:
            culprit = "" if claimed[key][1:] else claimed[key][0].fingerprint
            yield Flaw(f"{what} is still reported", finding.path, culprit)
    old, new = (Counter((u.path, u.reason) for u in r.unanalyzed) for r in (before, after))
    for path, reason in new - old:
        yield Flaw(f"it leaves {os.path.relpath(path, after.root)} unanalyzed ({reason})", path)


def _key(finding: Finding) -> tuple[str, str]:
    return finding.path, finding.identity
