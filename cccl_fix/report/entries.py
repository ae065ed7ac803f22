"""What the formats for other programs have in common."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from hashlib import sha256

from msgspec.structs import replace

from cccl_fix.findings import UNANALYZED, Edit, Finding, Report, errors_first
from cccl_fix.rewrite.planning import apply_edits, partner_groups
from cccl_fix.workspace.positions import column_number, line_number

TOOL = "cccl-fix"


def entries(report: Report) -> list[Finding]:
    """Errors, warnings, then unanalyzed code as findings with column 0, which means none."""
    seen: Counter[str] = Counter()
    listed = errors_first(report.findings)
    for gap in report.unanalyzed:
        seen[gap.reason] += 1
        identity = f"{UNANALYZED} {gap.reason}"
        fingerprint = sha256(os.fsencode(f"{identity} {seen[gap.reason]}")).hexdigest()[:32]
        listed.append(
            Finding(
                rule=UNANALYZED,
                path=gap.path,
                start=0,
                end=0,
                line=gap.line,
                column=0,
                symbol="",
                message=gap.reason,
                identity=identity,
                fingerprint=fingerprint,
            )
        )
    return listed


def position(data: bytes, offset: int) -> tuple[int, int]:
    """The line, and the column in code points."""
    return line_number(data, offset), column_number(data, offset)


def caveat(finding: Finding) -> str:
    """A sentence on why `--apply` leaves this finding alone, or nothing."""
    if finding.fix and finding.fix.hazards:
        return f"The fix is unsafe: {'; '.join(finding.fix.hazards).rstrip('.')}."
    if not finding.fix and finding.no_fix_reason:
        return f"No fix: {finding.no_fix_reason.rstrip('.')}."
    return ""


def explained(finding: Finding) -> str:
    return f"{finding.message}\n{caveat(finding)}".rstrip()


def whole_fixes(report: Report) -> dict[str, list[Finding]]:
    """By fingerprint: the finding and its partners, for each one that can be fixed."""
    groups = partner_groups(finding for finding in report.findings if finding.fix)
    return {finding.fingerprint: group for group in groups for finding in group}


def edits_by_path(findings: Iterable[Finding]) -> dict[str, set[Edit]]:
    edits = defaultdict(set)
    for finding in findings:
        for edit in finding.fix.edits if finding.fix else ():
            edits[edit.path].add(edit)
    return dict(sorted(edits.items()))


def joined(data: bytes, edits: set[Edit]) -> Edit:
    """One edit with the effect of all of these, which are in one file."""
    first, end = min(edits), max(edit.end for edit in edits)
    return replace(first, end=end, text=apply_edits(data[:end], edits)[first.start :], rank=0)


def as_text(data: bytes) -> str | None:
    """The bytes as text, unless something would be lost."""
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return None
