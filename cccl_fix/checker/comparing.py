"""Runs a comparison in a process apart, so that it uses another core and a crash is contained."""

from collections.abc import Callable
from functools import partial

from cccl_fix.checker.rehearsal import Flaw
from cccl_fix.checker.results import Compared, Results
from cccl_fix.findings import Plan, Report
from cccl_fix.preprocess.project import Project
from cccl_fix.system.processes import Isolated, WorkerError, prepare_to_crash
from cccl_fix.workspace.limits import LIBCLANG_BYTES, LIBCLANG_SECONDS

_FILES_PER_TIME_LIMIT = 100


class Comparing:
    """Starts at once. `project` reads the project anew, with or without the fixes."""

    def __init__(self, report: Report, planned: Plan, project: Callable[[bool], Project]) -> None:
        self._compare = partial(_compare, report, planned, project)
        self._seconds = LIBCLANG_SECONDS * (1 + len(planned.changes) // _FILES_PER_TIME_LIMIT)
        self._process = Isolated(partial(self._compare, with_bodies=True))

    def flaws(self, results: Results, key: str) -> list[Flaw]:
        """It saves them, unless libclang failed, which may not happen again."""
        try:
            compared = self._result()
        except WorkerError as error:
            return [Flaw(f"libclang {error}")]
        results.save_comparison(key, compared)
        return compared.flaws

    def close(self) -> None:
        self._process.stop()

    def _result(self) -> Compared:
        try:
            return self._process.result(self._seconds)
        except WorkerError:  # Bodies full of unknown names are where libclang is most fragile.
            self._process = Isolated(partial(self._compare, with_bodies=False))
            return self._process.result(self._seconds)


def _compare(
    report: Report, planned: Plan, project: Callable[[bool], Project], *, with_bodies: bool
) -> Compared:
    from cccl_fix.checker.comparison import Comparison

    prepare_to_crash(LIBCLANG_BYTES)
    comparison = Comparison(report, planned, project, with_bodies)
    return Compared(comparison.flaws(), comparison.probes)
