"""The Python API. The command, the review bot and the migration are built on it."""

import os
from collections.abc import Callable, Sequence

from cccl_fix.findings import Outcome, Report
from cccl_fix.options import Options

Paths = Sequence[str | os.PathLike[str]]
Progress = Callable[[str], None]
_DEFAULTS = Options()


def check(paths: Paths = (".",), options: Options = _DEFAULTS, *, progress: Progress | None = None) -> Report:
    """Reports the faults in `paths`. `progress` is told the name of each stage as it starts."""
    raise NotImplementedError


def fix(
    paths: Paths = (".",),
    options: Options = _DEFAULTS,
    *,
    unsafe: bool = False,
    write: bool = True,
    progress: Progress | None = None,
) -> Outcome:
    """Applies the safe fixes, or all with `unsafe`. Without `write`, no file changes."""
    raise NotImplementedError
