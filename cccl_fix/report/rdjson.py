"""reviewdog's diagnostic format."""

import json

from cccl_fix.findings import Finding, Report
from cccl_fix.report.entries import (
    TOOL,
    as_text,
    edits_by_path,
    entries,
    explained,
    joined,
    whole_fixes,
)
from cccl_fix.report.paths import relative
from cccl_fix.workspace.positions import line_number


def render(report: Report) -> str:
    fixes = whole_fixes(report)
    diagnostics = [_diagnostic(f, fixes.get(f.fingerprint, []), report) for f in entries(report)]
    result = {"source": {"name": TOOL}, "severity": "WARNING", "diagnostics": diagnostics}
    return json.dumps(result, indent=2) + "\n"


def _diagnostic(finding: Finding, group: list[Finding], report: Report) -> dict[str, object]:
    where: object = {"start": {"line": finding.line}}
    if finding.column:
        where = _range(report.sources[finding.path], finding.start, finding.end)
    return {
        "message": explained(finding),
        "location": {"path": relative(finding.path), "range": where},
        "severity": finding.severity.upper(),
        "code": {"value": finding.rule},
        "suggestions": _suggestions(finding.path, group, report),
    }


def _suggestions(path: str, group: list[Finding], report: Report) -> list[object]:
    """The whole fix as one suggestion. The format cannot name another file, or a hazard."""
    edits = edits_by_path(group)
    if list(edits) != [path] or any(f.fix and f.fix.hazards for f in group):
        return []
    data = report.sources[path]
    edit = joined(data, edits[path])
    text = as_text(edit.text)
    return [] if text is None else [{"range": _range(data, edit.start, edit.end), "text": text}]


def _range(data: bytes, start: int, end: int) -> dict[str, object]:
    # A column indexes the line's bytes, so here a byte order mark counts.
    return {
        name: {"line": line_number(data, offset), "column": offset - data.rfind(b"\n", 0, offset)}
        for name, offset in (("start", start), ("end", end))
    }
