"""Applies fixes pass after pass, until none is left that passes its rehearsal."""

from msgspec.structs import replace

from cccl_fix.checker.checker import Checker
from cccl_fix.findings import FileChange, Finding, Outcome


def fix_all(checker: Checker, *, unsafe: bool) -> Outcome:
    """In the checker's overlay. No file changes."""
    changes: dict[str, FileChange] = {}
    fixed: list[Finding] = []
    # Every pass that a rehearsal lets through leaves fewer findings, so this ends.
    planned, report = checker.fix(unsafe=unsafe)
    while planned.fixed:
        fixed += planned.fixed
        for change in planned.changes:
            changes[change.path] = replace(changes.get(change.path, change), new=change.new)
        planned, report = checker.fix(unsafe=unsafe)
    return Outcome(tuple(changes[path] for path in sorted(changes)), tuple(fixed), report)
