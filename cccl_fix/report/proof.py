"""What the build's compilers showed, as a table to paste into a pull request."""

import os
from collections.abc import Sequence

from cccl_fix.findings import Finding
from cccl_fix.report.markdown import code, prose


def table(findings: Sequence[Finding], root: str) -> str:
    """Empty unless the compilers were asked."""
    rows = [
        (
            code(finding.symbol),
            code(f"{os.path.relpath(finding.path, root)}:{finding.line}"),
            finding.rule,
            prose(finding.proof),
        )
        for finding in findings
        if finding.proof
    ]
    if not rows:
        return ""
    lines = ["| Symbol | Place | Rule | What the compiler showed |", "|---|---|---|---|"]
    for *spans, seen in rows:
        lines.append(f"| {' | '.join(span.replace('|', '&#124;') for span in spans)} | {seen} |")
    return "\n".join(lines) + "\n"
