"""The Python API. The command, the review bot and the migration are built on it."""

from msgspec.structs import replace

from cccl_fix.checker.checker import Checker, Progress
from cccl_fix.checker.dependencies import with_counted_dependencies
from cccl_fix.checker.fixing import fix_all
from cccl_fix.findings import Finding, Outcome, Report
from cccl_fix.options import Options
from cccl_fix.rewrite.planning import usable
from cccl_fix.workspace.settings import Paths

__all__ = ["Finding", "Options", "Outcome", "Paths", "Progress", "Report", "check", "fix"]

_DEFAULTS = Options()


def check(
    paths: Paths = ".",
    options: Options = _DEFAULTS,
    *,
    rehearse: bool = True,
    progress: Progress | None = None,
    contents: dict[str, bytes | None] | None = None,
) -> Report:
    """Reports the faults in `paths`. `progress` is told the name of each stage as it starts.

    A caller that uses no edit can save time with `rehearse=False`, which leaves the fixes untried.
    `contents` stand in for the files at these real, absolute paths. None stands for no file.
    """
    checker = Checker(paths, options, progress)
    checker.suppose(contents or {})
    return with_counted_dependencies(checker.findings(rehearse=rehearse), options)


def overview(paths: Paths, options: Options, *, progress: Progress | None = None) -> Report:
    """For the command's formats that carry no edits. It alone may be served by a replay."""
    return with_counted_dependencies(Checker(paths, options, progress).overview(), options)


def fix(
    paths: Paths = ".",
    options: Options = _DEFAULTS,
    *,
    unsafe: bool = False,
    write: bool = True,
    rehearse: bool = True,
    progress: Progress | None = None,
) -> Outcome:
    """Applies the safe fixes, or all with `unsafe`. Without `write`, no file changes.

    Those fixes are always rehearsed. `rehearse` is about the unsafe ones that are left.
    """
    checker = Checker(paths, options, progress)
    outcome = fix_all(checker, unsafe=unsafe)
    is_stale = rehearse and bool(usable(outcome.remaining.findings, unsafe=True))
    if write:
        from cccl_fix.rewrite.writing import write_changes

        write_changes(outcome.changes, outcome.remaining.root)
        if any(change.old is None for change in outcome.changes):
            # Git may ignore a new file, and then a fresh run sees another project.
            for change in outcome.changes:
                checker.update(change.path)
            is_stale = True
    remaining = checker.findings() if is_stale else outcome.remaining
    return replace(outcome, remaining=with_counted_dependencies(remaining, options))
