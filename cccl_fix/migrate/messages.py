"""Commit messages, which explain the fault to those who have never met it."""

import os
import textwrap
from collections.abc import Sequence

from cccl_fix.checker.rules import all_rules
from cccl_fix.findings import Finding
from cccl_fix.report.terminal import printable
from cccl_fix.wording import counted

_WIDTH = 72
_MOST_LISTED = 40


def commit_message(rule: str, fixed: Sequence[Finding], created: Sequence[str], top: str) -> str:
    paragraphs = []
    for name in dict.fromkeys([rule, *(finding.rule for finding in fixed)]):
        if name != rule:
            paragraphs.append(f"The fixes for {name} are here too: neither is right alone.")
        if page := all_rules().get(name):
            paragraphs += [page.summary, page.symptom, page.cause, page.cure]
    paragraphs += [
        f"{os.path.relpath(path, top)} is new. Install it with the other headers."
        for path in created
    ]
    blocks = [_wrapped(part) for paragraph in paragraphs for part in paragraph.split("\n\n")]

    hazardous = [finding for finding in fixed if finding.fix and finding.fix.hazards]
    if safe := [finding for finding in fixed if finding not in hazardous]:
        blocks.append(_listing("Fixed:", safe, top))
    if hazardous:
        blocks.append(_listing("Fixed, although unsafe:", hazardous, top))
    subject = f"Fix {rule} in {counted(sum(f.rule == rule for f in fixed), 'place')}"
    return "\n\n".join([subject, *blocks, "Made by `cccl-fix migrate`.\n"])


def _listing(heading: str, findings: Sequence[Finding], top: str) -> str:
    lines = [heading]
    for finding in findings[:_MOST_LISTED]:
        hazards = "; ".join(finding.fix.hazards) if finding.fix else ""
        entry = f"{finding.symbol} ({os.path.relpath(finding.path, top)})".lstrip()
        lines.append(_wrapped(f"{entry}: {hazards}" if hazards else entry, "- ", "  "))
    if len(findings) > _MOST_LISTED:
        lines.append(f"- and {len(findings) - _MOST_LISTED:,} more")
    return "\n".join(lines)


def _wrapped(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(
        printable(" ".join(text.split())),
        _WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
