"""Findings as the protocol's diagnostics."""

from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from cccl_fix.findings import Finding, Report
from cccl_fix.report.entries import TOOL, explained
from cccl_fix.server.positions import Positions, line_range

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


def diagnostic_of(
    finding: Finding, report: Report, codec: PositionCodec, page: str | None
) -> types.Diagnostic:
    """`page` is the address of the rule's page."""
    place = line_range(finding.line)
    if finding.column:
        place = Positions(report.sources[finding.path], codec).between(finding.start, finding.end)
    related = [
        types.DiagnosticRelatedInformation(
            types.Location(Path(step.path).as_uri(), line_range(step.line)), step.text
        )
        for step in finding.evidence
    ]
    return types.Diagnostic(
        range=place,
        message=explained(finding),
        severity=_SEVERITIES[finding.severity],
        code=finding.rule,
        code_description=types.CodeDescription(page) if page else None,
        source=TOOL,
        related_information=related or None,
    )
