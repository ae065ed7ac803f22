"""One line for each finding, as compilers write them."""

from cccl_fix.findings import Finding, Report
from cccl_fix.report.entries import entries
from cccl_fix.report.paths import relative
from cccl_fix.report.terminal import printable


def render(report: Report) -> str:
    return "".join(f"{printable(_line(finding))}\n" for finding in entries(report))


def _line(finding: Finding) -> str:
    place = f"{relative(finding.path)}:{finding.line}:{finding.column or 1}"
    return f"{place}: {finding.severity}: {finding.message} [{finding.rule}]"
