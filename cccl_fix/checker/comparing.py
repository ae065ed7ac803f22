"""Runs libclang's part of a comparison in a process apart, so that a crash is contained."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from cccl_fix.checker.rehearsal import Flaw
from cccl_fix.checker.results import Compared, Results
from cccl_fix.findings import Plan, Report
from cccl_fix.preprocess.project import Project
from cccl_fix.system.interpreter import is_heap_large
from cccl_fix.system.processes import Isolated, WorkerError, prepare_to_crash
from cccl_fix.workspace.limits import LIBCLANG_BYTES, LIBCLANG_SECONDS

if TYPE_CHECKING:
    from cccl_fix.checker.comparison import Runner

T = TypeVar("T")

_FILES_PER_TIME_LIMIT = 100


class Comparing:
    """`project` reads the project anew, with or without the fixes.

    All of it starts at once on another core, unless the heap is large: two processes that work
    side by side copy half of it. Then it runs when its flaws are asked for.
    """

    def __init__(self, report: Report, planned: Plan, project: Callable[[bool], Project]) -> None:
        self._arguments = report, planned, project
        self._seconds = LIBCLANG_SECONDS * (1 + len(planned.changes) // _FILES_PER_TIME_LIMIT)
        whole = partial(self._compare, lambda work: work(), with_bodies=True)
        self._process = None if is_heap_large() else _start(whole)

    def flaws(self, results: Results, key: str) -> list[Flaw]:
        """It saves them, unless libclang failed, which may not happen again."""
        try:
            compared = self._result()
        except WorkerError as error:
            return [Flaw(f"libclang {error}")]
        results.save_comparison(key, compared)
        return compared.flaws

    def close(self) -> None:
        if self._process:
            self._process.stop()

    def _result(self) -> Compared:
        try:
            if self._process:
                return self._process.result(self._seconds)
            return self._compare(self._apart, with_bodies=True)
        except WorkerError:  # Bodies full of unknown names are where libclang is most fragile.
            return self._compare(self._apart, with_bodies=False)

    def _apart(self, work: Callable[[], T]) -> T:
        return _start(work).result(self._seconds)

    def _compare(self, run: "Runner", *, with_bodies: bool) -> Compared:
        from cccl_fix.checker.comparison import Comparison

        comparison = Comparison(*self._arguments, run, with_bodies)
        return Compared(comparison.flaws(), comparison.probes)


def _start(work: Callable[[], T]) -> Isolated[T]:
    def guarded() -> T:
        prepare_to_crash(LIBCLANG_BYTES)
        return work()

    return Isolated(guarded)
