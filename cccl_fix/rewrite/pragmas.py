"""Lets the fixes in one file share the first pragma that turns a warning off."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from cccl_fix.findings import Edit, Finding, Report, WarningPragma
from cccl_fix.rewrite.planning import partner_groups, usable

PRAGMA_RANK = -60


def with_pragmas_nearby(report: Report, fingerprints: Collection[str]) -> Report:
    """These fixes, with their partners, rest on no pragma that is there for other code."""
    groups = partner_groups(usable(report.findings, unsafe=True))
    chosen = [f for g in groups if any(f.fingerprint in fingerprints for f in g) for f in g]
    changed = {finding.fingerprint: finding for finding in with_first_pragmas(chosen)}
    return replace(report, findings=tuple(changed.get(f.fingerprint, f) for f in report.findings))


def with_first_pragmas(findings: list[Finding]) -> list[Finding]:
    """Safe fixes share among themselves, since they are applied without the others."""
    among_safe = _first(usable(findings, unsafe=False))
    among_all = _first(findings) | among_safe
    result = []
    for finding in findings:
        if (fix := finding.fix) and fix.pragmas:
            edits = [edit for edit in fix.edits if edit.rank != PRAGMA_RANK]
            edits += dict.fromkeys(among_all[pragma] for pragma in fix.pragmas)
            finding = replace(finding, fix=replace(fix, edits=tuple(edits)))
        result.append(finding)
    return result


def _first(findings: Iterable[Finding]) -> dict[WarningPragma, Edit]:
    """For each pragma of theirs, the earliest with the same effect that still holds there."""
    pragmas = {pragma for finding in findings if finding.fix for pragma in finding.fix.pragmas}
    kept: dict[tuple[str, bytes], list[WarningPragma]] = defaultdict(list)
    found = {}
    for pragma in sorted(pragmas, key=lambda pragma: (pragma.edit, pragma.holds_until)):
        earlier = kept[pragma.edit.path, pragma.edit.text.strip()]
        first = next((each for each in earlier if pragma.edit.start < each.holds_until), pragma)
        if first is pragma:
            earlier.append(pragma)
        found[pragma] = first.edit
    return found
