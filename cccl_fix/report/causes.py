"""Groups what has one cause, so that a long report says each thing once."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from cccl_fix.findings import Finding, Unanalyzed, errors_first

T = TypeVar("T")

_NAME_OR_NUMBER = re.compile(r"`[^`]*`|\d+")
_NAME_AT_LINE = re.compile(r"`([^`]+)` at .+?:(\d+)")


class Group(NamedTuple):
    lead: Finding
    others: list[Finding]
    are_partners: bool


def by_cause(findings: Sequence[Finding]) -> list[Group]:
    """Those with an error come first, and else in the order of each group's first finding."""
    teams = _partner_teams(findings)
    groups = _grouped(
        errors_first(findings), lambda f: teams.get(f.fingerprint) or (f.severity, _cause(f))
    )
    result = []
    for members in groups:
        are_partners = members[0].fingerprint in teams
        lead = _most_blamed(members) if are_partners else members[0]
        result.append(Group(lead, [other for other in members if other is not lead], are_partners))
    return result


def by_reason(places: Iterable[Unanalyzed]) -> list[list[Unanalyzed]]:
    """Reasons that differ only in a name or a number count as one."""
    return _grouped(places, lambda place: _NAME_OR_NUMBER.sub("", place.reason))


def short_name(finding: Finding) -> str:
    return finding.symbol.rpartition("::")[2]


def in_general(text: str, finding: Finding) -> str:
    """A sentence about a finding, without that finding's own name and place."""
    for name in (finding.symbol, short_name(finding)):
        text = text.replace(f"`{name}`", "``")
    own_place = f"{os.path.basename(finding.path)}:{finding.line}"
    return re.sub(r"[^\s(]+:\d+", lambda at: at[0] * (os.path.basename(at[0]) != own_place), text)


def _obstacles(finding: Finding) -> tuple[str, ...]:
    """What keeps `--apply` from fixing it."""
    return finding.fix.hazards if finding.fix else (finding.no_fix_reason,)


def _cause(finding: Finding) -> Hashable:
    if any(obstacles := _obstacles(finding)):
        return finding.rule, bool(finding.fix), *(in_general(text, finding) for text in obstacles)
    if finding.evidence:  # It ends where the fault does harm, such as at a call of the runtime.
        return finding.rule, bool(finding.fix), finding.evidence[-1].path, finding.evidence[-1].line
    return finding.rule, in_general(finding.message, finding), finding.fix and finding.fix.title


def _partner_teams(findings: Sequence[Finding]) -> dict[str, str]:
    """For each finding that has or is a partner, one fingerprint that its whole team shares."""
    known = {finding.fingerprint for finding in findings}
    by_name_and_line = {(f.symbol, str(f.line)): f.fingerprint for f in findings}
    links = defaultdict(set)
    for finding in findings:
        # A partner that has no fix is named only in the hazard that it causes.
        named = map(by_name_and_line.get, _NAME_AT_LINE.findall("\n".join(_obstacles(finding))))
        partners = known.intersection([*finding.partners, *named]) - {finding.fingerprint}
        for partner in partners:
            links[finding.fingerprint].add(partner)
            links[partner].add(finding.fingerprint)
    teams: dict[str, str] = {}
    for first in links:
        waiting = [first]
        while waiting:
            if (member := waiting.pop()) not in teams:
                teams[member] = first
                waiting += links[member]
    return teams


def _most_blamed(team: list[Finding]) -> Finding:
    """The one that holds the others back, which the reader has to deal with first."""
    said = "\n".join(text for finding in team for text in _obstacles(finding))
    return max(team, key=lambda finding: said.count(f"`{finding.symbol}`"))


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
