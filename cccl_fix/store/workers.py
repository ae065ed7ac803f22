"""Has other cores extract facts before they are asked for.

Only facts come back, and each is a function of the files alone. So what the workers do, and how
many there are, changes how long a run takes and nothing else.
"""

import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from cccl_fix.facts.compiled import Verdicts
from cccl_fix.store.index import Index, Row
from cccl_fix.system.processes import Isolated

Task = Callable[[Index], None]
"""It asks a copy of the index some of what the caller is going to ask."""

_POLL_SECONDS = 0.01
_LONGEST_WAIT_SECONDS = 10.0


class _Extracted(NamedTuple):
    rows: dict[str, Row]
    pasted: set[str]
    verdicts: dict[bytes, Verdicts]


class Workers:
    """Each task gets a process of its own, which starts with all that is known by then.

    That keeps a worker's memory to what one task needs.
    """

    def __init__(self, index: Index, tasks: Iterable[Task], count: int) -> None:
        self._index = index
        self._count = count
        self._waiting = list(tasks)
        self._running: dict[Task, Isolated[_Extracted]] = {}
        self._next_poll = 0.0
        index.before_extracting = self._poll
        self._poll()

    def drop(self, tasks: Collection[Task]) -> None:
        """For those whose facts would come too late."""
        self._waiting = [task for task in self._waiting if task not in tasks]
        for task in self._running.keys() & tasks:
            self._running.pop(task).stop()

    def catch_up(self) -> None:
        """Once every task has begun, waiting for them is quicker than repeating them."""
        for task in list(self._running) if not self._waiting else ():
            self._take(task)

    def close(self) -> None:
        self.drop([*self._waiting, *self._running])
        self._index.before_extracting = None

    def _poll(self) -> None:
        if time.monotonic() < self._next_poll:
            return
        for task in [task for task, process in self._running.items() if process.is_done]:
            self._take(task)
        while self._waiting and len(self._running) < self._count:
            task = self._waiting.pop(0)
            try:
                self._running[task] = Isolated(partial(_extract, self._index, task))
            except OSError:  # No memory or no process is left for a worker.
                self._waiting.clear()
        self._next_poll = time.monotonic() + _POLL_SECONDS

    def _take(self, task: Task) -> None:
        """Whatever a worker fails to do, the caller does, and meets the same error if it lasts."""
        with suppress(Exception):
            rows, pasted, verdicts = self._running.pop(task).result(_LONGEST_WAIT_SECONDS)
            project = self._index.project
            project.preprocessor.pasted |= pasted
            self._index.verdicts.update(verdicts)
            for key, row in rows.items():
                self._index.add(project.by_key[key], row)


def _extract(index: Index, task: Task) -> _Extracted:
    return _Extracted(index.rows_from(task), index.project.preprocessor.pasted, index.verdicts)
