"""The Python API. The command, the review bot and the migration are built on it."""

from msgspec.structs import replace

from cccl_fix.checker.checker import Checker, Progress
from cccl_fix.findings import FileChange, Finding, Outcome, Report
from cccl_fix.options import Options
from cccl_fix.workspace.settings import Paths

__all__ = ["Finding", "Options", "Outcome", "Paths", "Progress", "Report", "check", "fix"]

_DEFAULTS = Options()
_MOST_PASSES = 5


def check(
    paths: Paths = ".", options: Options = _DEFAULTS, *, progress: Progress | None = None
) -> Report:
    """Reports the faults in `paths`. `progress` is told the name of each stage as it starts."""
    return Checker(paths, options, progress).findings()


def fix(
    paths: Paths = ".",
    options: Options = _DEFAULTS,
    *,
    unsafe: bool = False,
    write: bool = True,
    progress: Progress | None = None,
) -> Outcome:
    """Applies the safe fixes, or all with `unsafe`. Without `write`, no file changes."""
    checker = Checker(paths, options, progress)
    changes: dict[str, FileChange] = {}
    fixed: list[Finding] = []
    report = checker.findings()
    for _ in range(_MOST_PASSES):
        planned = checker.fix(report, unsafe=unsafe)
        fixed += planned.fixed
        for change in planned.changes:
            changes[change.path] = replace(changes.get(change.path, change), new=change.new)
        if planned.changes:
            report = checker.findings()
        if not planned.deferred:
            break
    ordered = tuple(changes[path] for path in sorted(changes))
    if write:
        from cccl_fix.rewrite.writing import write_changes

        write_changes(ordered, report.root)
    return Outcome(ordered, tuple(fixed), report)
