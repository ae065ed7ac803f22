"""Output that a job's runner cannot take for a workflow command."""

import json
import sys

from cccl_fix.report.terminal import printable


def inert(text: str) -> str:
    """One line, to follow other text. A command is `::` at a line's start, or `##[` anywhere."""
    return printable(text).replace("##[", "## [")


def tell(text: str) -> None:
    print(f"cccl-fix: {inert(text)}", file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2).replace("##[", r"##\u005b"))
