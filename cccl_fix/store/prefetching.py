"""Has other cores extract facts before they are asked for.

Only facts come back, and each is a function of the files alone. So what the workers do, and how
many there are, changes how long a run takes and nothing else.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from cccl_fix.extract import queries
from cccl_fix.extract.query import Query
from cccl_fix.facts.compiled import Verdicts
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.store.index import Index, Row
from cccl_fix.system.processes import Pool

if TYPE_CHECKING:
    from concurrent.futures import Future

Task = Callable[[Index], None]
"""It asks a worker's index whatever the caller is going to ask its own."""

_Requests = list[tuple[int, list[Query[Any]]]]

_FILES_WORTH_A_POOL = 24
_FILES_WORTH_NEW_WORKERS = 3000
"""Past these, a worker that has run ahead holds as much memory as its parent."""
_FILES_PER_TASK = 8
_TASKS_PER_WORKER = 10


class _Fetched(NamedTuple):
    rows: list[tuple[str, Row]]
    pasted: set[str]
    verdicts: dict[bytes, Verdicts]


class Prefetcher:
    def __init__(self, index: Index, *, is_in_worker: bool = False) -> None:
        self._index = index
        self._pool = Pool(_Worker(index).do)
        self._pool.workers *= not is_in_worker
        self._ahead: list[Future[_Fetched]] = []
        self._waves: set[Future[_Fetched]] = set()

    @property
    def idle_workers(self) -> int:
        return self._pool.workers - sum(not future.done() for future in self._ahead)

    @property
    def has_many_workers(self) -> bool:
        return self._pool.has_many_workers

    def run_ahead(self, tasks: Sequence[Task]) -> None:
        """For long tasks, whose facts are wanted from `catch_up` on."""
        self._ahead += self._pool.submit(tasks)

    def catch_up(self) -> None:
        while self._ahead:
            self._take(self._ahead.pop())
        if len(self._index.project.files) > _FILES_WORTH_NEW_WORKERS:
            for future in list(self._waves):
                self._receive(future)
            self._pool.close()

    def prefetch(self, requests: Iterable[tuple[Query[Any], int]], bodies: int = 0) -> None:
        """Each query, in a set of files.

        With `bodies`, also those of the declarations found, as these targets see them.
        """
        workers, index = self.idle_workers, self._index
        missing: dict[SourceFile, list[Query[Any]]] = defaultdict(list)
        for query, files in dict.fromkeys(requests) if workers > 0 else ():
            for file in index.project.includes.members(files):
                if not index.has(file, query):
                    missing[file].append(query)
        if len(missing) < (2 if self._pool.is_running else _FILES_WORTH_A_POOL):
            return
        wanted = [(file.index, asked) for file, asked in missing.items()]
        self._submit(wanted, bodies, _FILES_PER_TASK)

    def prefetch_bodies(self, functions: Iterable[Declaration], targets: int) -> None:
        """One by one, since a file of dispatch macros can hold more work than a hundred others."""
        asked = ((f.file, queries.body(f, targets)) for f in dict.fromkeys(functions))
        wanted = [
            (file.index, [query]) for file, query in asked if not self._index.has(file, query)
        ]
        if len(wanted) >= (2 if self._pool.is_running else _FILES_WORTH_A_POOL):
            self._submit(wanted, 0, 1)

    def _submit(self, wanted: _Requests, bodies: int, least: int) -> None:
        size = max(least, -(-len(wanted) // (self._pool.workers * _TASKS_PER_WORKER)))
        shares = [wanted[at : at + size] for at in range(0, len(wanted), size)]
        futures = self._pool.submit([partial(_ask_all, share, bodies) for share in shares])
        for share, future in zip(shares, futures, strict=False):
            self._waves.add(future)
            for number, asked in share:
                file = self._index.project.files[number]
                self._index.expect(file, asked, partial(self._receive, future))

    def close(self) -> None:
        self._pool.close()

    def _receive(self, future: "Future[_Fetched]") -> None:
        if future in self._waves:
            self._waves.remove(future)
            self._take(future)

    def _take(self, future: "Future[_Fetched]") -> None:
        if fetched := self._pool.take(future):
            index = self._index
            index.project.preprocessor.pasted |= fetched.pasted
            index.verdicts.update(fetched.verdicts)
            for key, row in fetched.rows:
                index.add(index.project.by_key[key], row)


class _Worker:
    """Its index has no saved facts, since a child must leave its parent's database alone."""

    def __init__(self, parent: Index) -> None:
        self._project = parent.project
        self._pasted: set[str] = set()

    @cached_property
    def _index(self) -> Index:
        return Index(self._project)

    def do(self, task: Task) -> _Fetched:
        index = self._index
        task(index)
        pasted = self._project.preprocessor.pasted - self._pasted
        self._pasted |= pasted
        fetched = _Fetched(list(index.new_rows()), pasted, dict(index.verdicts))
        index.forget_answers()
        return fetched


def _ask_all(requests: _Requests, bodies: int, index: Index) -> None:
    for number, asked in requests:
        file = index.project.files[number]
        for item in [item for query in asked for item in index.ask(file, query)]:
            if isinstance(item, Declaration) and item.kind == "function" and item.is_definition:
                if bodies:
                    index.ask(file, queries.body(item, bodies))
                _ask_for_redeclarations(index, item)


def _ask_for_redeclarations(index: Index, function: Declaration) -> None:
    """Whoever finds a function goes on to ask this, and here the file is already split."""
    if owner := function.owner:
        index.ask(owner.file, queries.other_views(owner))
        index.ask(owner.file, queries.members(owner, function.name))
        index.ask(function.file, queries.defined_outside(owner.name, function.name))
    else:
        index.ask(function.file, queries.named(function.name, "anything", False))
