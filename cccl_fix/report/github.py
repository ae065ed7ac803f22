"""GitHub Actions' annotations."""

import os
import re

from cccl_fix.findings import Finding, Report
from cccl_fix.report.entries import TOOL, entries, explained, position
from cccl_fix.report.terminal import printable

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: Report) -> str:
    return annotations(report, os.getcwd())


def annotations(report: Report, base: str) -> str:
    return "".join(_annotation(finding, report, base) for finding in entries(report))


def _annotation(finding: Finding, report: Report, base: str) -> str:
    file = os.path.relpath(finding.path, base)
    properties: dict[str, object] = {"file": file, "line": finding.line}
    if finding.column:
        end_line, end_column = position(report.sources[finding.path], finding.end)
        properties["endLine"] = end_line
        if end_line == finding.line:  # GitHub refuses columns on a range of several lines.
            properties |= {"col": finding.column, "endColumn": end_column}
    properties["title"] = f"{TOOL} ({finding.rule})"
    listed = ",".join(f"{k}={_escaped(str(v), _IN_PROPERTY)}" for k, v in properties.items())
    return f"::{finding.severity} {listed}::{_escaped(explained(finding), _IN_MESSAGE)}\n"


def _escaped(text: str, escapes: dict[int, str]) -> str:
    """GitHub has escapes for line ends, but none for other control characters."""
    return re.sub(r"[^\r\n]+", lambda line: printable(line[0]), text).translate(escapes)
