"""The report as one JSON object. docs/command.md lists its fields."""

import json

from msgspec.structs import asdict

from cccl_fix.findings import Edit, Finding, Fix, Report, Step, Summary, Unanalyzed, errors_first
from cccl_fix.report.paths import relative


def render(report: Report) -> str:
    document = {
        "findings": [_finding(finding) for finding in errors_first(report.findings)],
        "unanalyzed": [_located(entry) for entry in report.unanalyzed],
        "summary": _summary(report.summary),
    }
    return json.dumps(document, indent=2) + "\n"


def _summary(summary: Summary) -> dict[str, object]:
    dependencies = summary.dependencies
    return asdict(summary) | {
        "folders_to_name": list(map(relative, summary.folders_to_name)),
        "unused_database": relative(summary.unused_database) if summary.unused_database else None,
        "dependencies": [
            {"path": relative(d.folder), "findings": d.findings} for d in dependencies
        ],
        "compiled": list(map(relative, summary.compiled)),
    }


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "path": relative(finding.path),
        "line": finding.line,
        "column": finding.column,
        "symbol": finding.symbol,
        "message": finding.message,
        "evidence": [_located(step) for step in finding.evidence],
        "judged_by": finding.judged_by,
        "fix": _fix(finding.fix) if finding.fix else None,
        "no_fix_reason": finding.no_fix_reason or None,
        "build_flag": finding.build_flag or None,
        "proof": finding.proof or None,
        "fingerprint": finding.fingerprint,
        "partners": finding.partners,
    }


def _fix(fix: Fix) -> dict[str, object]:
    edits = sorted(
        fix.edits, key=lambda edit: (edit.path, edit.start, edit.end, edit.rank, edit.text)
    )
    return {
        "applicability": fix.applicability,
        "title": fix.title,
        "hazards": fix.hazards,
        "edits": [_edit(edit) for edit in edits],
    }


def _edit(edit: Edit) -> dict[str, object]:
    return {
        "path": relative(edit.path),
        "start": edit.start,
        "end": edit.end,
        "text": edit.text.decode("utf-8", "surrogateescape"),
        "creates": edit.creates,
    }


def _located(item: Step | Unanalyzed) -> dict[str, object]:
    return asdict(item) | {"path": relative(item.path)}
