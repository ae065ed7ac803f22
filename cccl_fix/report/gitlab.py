"""GitLab's code quality report."""

import json

from cccl_fix.findings import UNANALYZED, UNUSED_SUPPRESSION, Finding, Report
from cccl_fix.report.entries import entries, explained
from cccl_fix.report.paths import relative


def render(report: Report) -> str:
    return json.dumps([_issue(finding) for finding in entries(report)], indent=2) + "\n"


def _issue(finding: Finding) -> dict[str, object]:
    return {
        "description": explained(finding),
        "check_name": finding.rule,
        "fingerprint": finding.fingerprint,
        "severity": _severity(finding),
        "location": {"path": relative(finding.path), "lines": {"begin": finding.line}},
    }


def _severity(finding: Finding) -> str:
    if finding.severity == "error":
        return "critical"
    return "minor" if finding.rule in (UNANALYZED, UNUSED_SUPPRESSION) else "major"
