"""Answers queries from memory, from the store, from another core, or by parsing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from cccl_fix.extract import queries
from cccl_fix.extract.parser import Parser
from cccl_fix.extract.query import Answer, Query, answer
from cccl_fix.facts.declarations import Declaration, DeclarationId, Problem
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.project import Project
from cccl_fix.store.encoding import decode
from cccl_fix.store.references import NOTHING, encode_answer, resolvers
from cccl_fix.system.processes import Pool

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")

EVERYWHERE = -1
_MOST_SAVED_ANSWERS = 4000
_WORTH_A_POOL = 24
_TASKS_PER_WORKER = 12


class Row(NamedTuple):
    """One file's facts, encoded."""

    answers: dict[tuple[Any, ...], bytes]
    declarations: dict[DeclarationId, bytes]


class _Task(NamedTuple):
    requests: list[tuple[int, list[Query[Any]]]]
    bodies: int


_Result = tuple[list[tuple[int, Row]], set[str]]


class _FileFacts:
    __slots__ = ("answers", "declarations", "is_saved", "pending", "row")

    def __init__(self, row: Row | None) -> None:
        self.answers: dict[Query[Any], Answer] = {}
        """Those that were asked for, in that order."""
        self.declarations: dict[DeclarationId, Declaration] = {}
        self.row = row or Row({}, {})
        self.is_saved = True
        self.pending: dict[Query[Any], Future[_Result]] = {}


class Index:
    """Where an answer comes from changes nothing that a caller can see."""

    def __init__(self, project: Project, saved: Callable[[str], Row | None]) -> None:
        self.project = project
        self.parser = Parser(project, self._intern)
        self.problems: set[tuple[SourceFile, Problem]] = set()
        self.searches: dict[Query[Any], Iterable[str]] = {}
        """The words by which files were chosen for each query."""
        self.pasted: dict[str, list[Declaration]] = defaultdict(list)
        """Those met so far whose name a macro pasted together, so that no search finds it."""
        self._met: set[Declaration] = set()
        self._saved = saved
        self._files: dict[SourceFile, _FileFacts] = {}
        self._resolvers = resolvers(project, self._declaration)
        self._pool = Pool(self._work)
        self._tasks: dict[Future[_Result], _Task] = {}
        self._pasted_sent: set[str] = set()

    def ask(self, file: SourceFile, query: Query[T]) -> tuple[T, ...]:
        facts = self._files.get(file) or self._facts(file)
        found = facts.answers.get(query)
        if found is None:
            found = facts.answers[query] = self._find(file, facts, query)
            self.problems.update((file, problem) for problem in found[1])
            for item in found[0]:
                if isinstance(item, Declaration) and item.token.macro:
                    self._note_pasted(item)
        return found[0]

    def files_for(self, query: Query[Any], words: Iterable[str], within: int = EVERYWHERE) -> int:
        """The files with one of the words. The others have to have nothing to say to the query."""
        self.searches[query] = words
        return self.project.files_with(words) & within

    def search(
        self, query: Query[T], words: Iterable[str], within: int = EVERYWHERE
    ) -> Iterator[T]:
        for file in self.project.includes.members(self.files_for(query, words, within)):
            yield from self.ask(file, query)

    def prefetch(self, requests: Iterable[tuple[Query[Any], int]], bodies: int = 0) -> None:
        """Sets the other cores to work on each query, in a set of files.

        With `bodies`, they also read the declarations found, as those targets see them.
        """
        if not self._pool.workers:
            return
        members = self.project.includes.members
        self.prefetch_each(((f, query) for query, mask in requests for f in members(mask)), bodies)

    def prefetch_each(
        self, requests: Iterable[tuple[SourceFile, Query[Any]]], bodies: int = 0
    ) -> None:
        missing: dict[SourceFile, dict[Query[Any], None]] = defaultdict(dict)
        for file, query in requests if self._pool.workers else ():
            facts = self._files.get(file) or self._facts(file)
            if not (query in facts.answers or query in facts.row.answers or query in facts.pending):
                missing[file][query] = None
        if len(missing) < (2 if self._pool.is_running else _WORTH_A_POOL):
            return
        wanted = [(file.index, list(asked)) for file, asked in missing.items()]
        size = -(-len(wanted) // (self._pool.workers * _TASKS_PER_WORKER))
        tasks = [_Task(wanted[at : at + size], bodies) for at in range(0, len(wanted), size)]
        for task, future in zip(tasks, self._pool.submit(tasks), strict=False):
            self._tasks[future] = task
            for index, asked in task.requests:
                self._files[self.project.files[index]].pending.update(dict.fromkeys(asked, future))

    def asked(self) -> Iterator[tuple[SourceFile, dict[Query[Any], Answer]]]:
        return ((file, facts.answers) for file, facts in self._files.items() if facts.answers)

    def new_rows(self) -> Iterator[tuple[str, Row]]:
        """Those of the files about which more is known than was saved."""
        for file, facts in self._files.items():
            if facts.is_saved:
                continue
            row = facts.row if len(facts.row.answers) < _MOST_SAVED_ANSWERS else Row({}, {})
            for query, found in facts.answers.items():
                if query not in row.answers:
                    _add(row, file, query, found)
            yield file.key, row

    def close(self) -> None:
        self._pool.close()

    def _facts(self, file: SourceFile) -> _FileFacts:
        facts = self._files[file] = _FileFacts(self._saved(file.key))
        return facts

    def _find(self, file: SourceFile, facts: _FileFacts, query: Query[Any]) -> Answer:
        if future := facts.pending.get(query):
            self._collect(future)
        encoded = facts.row.answers.get(query)
        if encoded is None:
            facts.is_saved = False
            return answer(self.parser, file, query)
        return ((), ()) if encoded == NOTHING else decode(encoded, self._resolvers)

    def _collect(self, future: "Future[_Result]") -> None:
        for index, asked in self._tasks.pop(future).requests:
            for query in asked:
                del self._files[self.project.files[index]].pending[query]
        rows, pasted = self._pool.take(future) or ([], set())
        self.project.preprocessor.pasted |= pasted
        for index, row in rows:
            facts = self._files[self.project.files[index]]
            facts.row.answers.update(row.answers)
            facts.row.declarations.update(row.declarations)
            facts.is_saved = False

    def _work(self, task: _Task) -> _Result:
        """In a worker, which must leave the parent's database alone."""
        self.parser.intern = lambda declaration: declaration
        rows = []
        for index, asked in task.requests:
            file, row = self.project.files[index], Row({}, {})
            for query in asked:
                if query not in row.answers:
                    found = answer(self.parser, file, query)
                    _add(row, file, query, found)
                    if task.bodies:
                        asked += [queries.body(d, task.bodies) for d in _with_bodies(found)]
            rows.append((index, row))
        pasted = self.project.preprocessor.pasted - self._pasted_sent
        self._pasted_sent |= pasted
        return rows, pasted

    def _intern(self, declaration: Declaration) -> Declaration:
        facts = self._files.get(declaration.file) or self._facts(declaration.file)
        return facts.declarations.setdefault(declaration.id, declaration)

    def _declaration(self, file: SourceFile, id: DeclarationId) -> Declaration:
        facts = self._files.get(file) or self._facts(file)
        if id not in facts.declarations:
            if encoded := facts.row.declarations.get(id):
                facts.declarations[id] = Declaration(*decode(encoded, self._resolvers))
            else:
                return self.parser.declaration(file, id)
        return facts.declarations[id]

    def _note_pasted(self, declaration: Declaration) -> None:
        if declaration not in self._met and not declaration.file.mentions(declaration.name):
            self._met.add(declaration)
            self.pasted[declaration.name].append(declaration)


def _add(row: Row, file: SourceFile, query: Query[Any], found: Answer) -> None:
    if (encoded := encode_answer(found, file, row.declarations)) is not None:
        row.answers[tuple(query)] = encoded


def _with_bodies(found: Answer) -> Iterator[Declaration]:
    items = (item[0] if isinstance(item, tuple) else item for item in found[0])
    return (item for item in items if isinstance(item, Declaration) and item.is_definition)
