"""Answers queries from memory, from what was saved or a worker has sent, or by parsing."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from cccl_fix.extract.parser import Parser
from cccl_fix.extract.query import EMPTY, Answer, Query, answer
from cccl_fix.facts.compiled import Verdicts
from cccl_fix.facts.declarations import Declaration, DeclarationId, Problem
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.project import Project
from cccl_fix.store.encoding import decode
from cccl_fix.store.references import NOTHING, encode_answer, resolvers
from cccl_fix.store.units import SavedUnits

K = TypeVar("K")
T = TypeVar("T")

EVERYWHERE = -1
_MOST_SAVED_ANSWERS = 4000
_SOUGHT_EVERYWHERE = ("<<<", "cuda", "nvJitLink")


class Row(NamedTuple):
    """One file's facts, encoded."""

    answers: dict[tuple[Any, ...], bytes]
    declarations: dict[DeclarationId, bytes]


class _FileFacts:
    __slots__ = ("answers", "declarations", "earlier", "is_saved", "row")

    def __init__(self) -> None:
        self.answers: dict[Query[Any], Answer] = {}
        """Those that were asked for, in that order."""
        self.earlier: dict[Query[Any], Answer] = {}
        """Those that are decoded, and that this analysis has not asked for."""
        self.declarations: dict[DeclarationId, Declaration] = {}
        """The one object for each."""
        self.row: Row | None = None
        """None until it is needed, and again once it is handed on to be saved."""
        self.is_saved = True


class Index:
    """Where an answer comes from changes nothing that a caller can see."""

    def __init__(
        self, project: Project, saved: Callable[[str], Row | None] = lambda _: None
    ) -> None:
        self.project = project
        self.verdicts: dict[bytes, Verdicts] = {}
        """What libclang said of each unit."""
        self.units = SavedUnits()
        self.parser = Parser(project, self._intern)
        self.problems: set[tuple[SourceFile, Problem]] = set()
        self.searches: dict[Query[Any], tuple[Iterable[str], str]] = {}
        """The words by which files were chosen for each query, and one that `##` may make."""
        self.pasted: dict[str, list[Declaration]] = defaultdict(list)
        """Those met so far whose name a macro pasted together, so that no search finds it."""
        self.before_extracting: Callable[[], None] | None = None
        """It may `add` the answer."""
        self.will_be_saved = True
        """If not, what is decoded need not stay encoded too."""
        self._extracted: list[tuple[SourceFile, Query[Any], Answer]] | None = None
        self._met: set[Declaration] = set()
        self._saved = saved
        self._files: dict[SourceFile, _FileFacts] = defaultdict(_FileFacts)
        self._resolvers = resolvers(project, self._declaration)

    def ask(self, file: SourceFile, query: Query[T]) -> tuple[T, ...]:
        facts = self._files[file]
        found = facts.answers.get(query)
        if found is None:
            found = facts.answers[query] = self._find(file, facts, query)
            for problem in found[1]:
                if self._matters(file, problem):
                    self.problems.add((file, problem))
            for item in found[0]:
                if isinstance(item, Declaration) and item.token.macro:
                    self._note_pasted(item)
        return found[0]

    def _matters(self, file: SourceFile, problem: Problem) -> bool:
        """Only the rules about exports seek kernels and the project's functions as such."""
        if not problem.word or problem.word.startswith(_SOUGHT_EVERYWHERE):
            return True
        if file.scan.is_template and not (file.is_header or self.project.config.check_sources):
            return False
        return not self.project.is_test(file)

    def files_for(
        self, query: Query[Any], words: Iterable[str], within: int = EVERYWHERE, *, pasted: str = ""
    ) -> int:
        """The files with one of the words. The others have to have nothing to say to the query."""
        self.searches[query] = words, pasted
        return self.project.files_with(words) & within

    def search(
        self, query: Query[T], words: Iterable[str], within: int = EVERYWHERE
    ) -> Iterator[T]:
        for file in self.project.includes.members(self.files_for(query, words, within)):
            yield from self.ask(file, query)

    def rows_from(self, task: "Callable[[Index], None]") -> dict[str, Row]:
        """All that the task has to extract. For a forked process, which must leave the database."""
        self._saved, self.before_extracting, self._extracted = lambda _: None, None, []
        task(self)
        rows: dict[str, Row] = defaultdict(lambda: Row({}, {}))
        for file, query, found in self._extracted:
            _add(rows[file.key], file, query, found)
        return dict(rows)

    def add(self, file: SourceFile, row: Row) -> None:
        known = self._row(file)
        known.answers.update(row.answers)
        known.declarations.update(row.declarations)
        self._files[file].is_saved = False

    def take_over(self, old: "Index", is_intact: Callable[[SourceFile], bool]) -> None:
        """Moves the facts of some files here as they are, which spares encoding them."""
        for file in list(filter(is_intact, old._files)):
            facts = self._files[file] = old._files.pop(file)
            facts.earlier, facts.answers = facts.earlier | facts.answers, {}

    def asked(self) -> Iterator[tuple[SourceFile, dict[Query[Any], Answer]]]:
        return ((file, facts.answers) for file, facts in self._files.items() if facts.answers)

    def new_rows(self, without: Container[str] = ()) -> Iterator[tuple[str, Row]]:
        """Those of the files about which more is known than was saved."""
        for file, facts in self._files.items():
            if facts.is_saved or file.key in without:
                continue
            row = self._row(file)
            if len(row.answers) > _MOST_SAVED_ANSWERS:
                row, facts.earlier = Row({}, {}), {}
            for query, found in (facts.earlier | facts.answers).items():
                if query not in row.answers:
                    _add(row, file, query, found)
            facts.row, facts.is_saved = None, True
            yield file.key, row

    def _row(self, file: SourceFile) -> Row:
        facts = self._files[file]
        if facts.row is None:
            facts.row = self._saved(file.key) or Row({}, {})
        return facts.row

    def _encoded(self, entries: dict[K, bytes], key: K) -> bytes | None:
        return entries.get(key) if self.will_be_saved else entries.pop(key, None)

    def _find(self, file: SourceFile, facts: _FileFacts, query: Query[Any]) -> Answer:
        if query in facts.earlier:
            return facts.earlier.pop(query)
        row = facts.row or self._row(file)
        if self.before_extracting and query not in row.answers:
            self.before_extracting()
        if (encoded := self._encoded(row.answers, query)) is not None:
            return EMPTY if encoded == NOTHING else decode(encoded, self._resolvers)
        facts.is_saved = False
        found = answer(self.parser, file, query)
        if self._extracted is not None:
            self._extracted.append((file, query, found))
        return found

    def _intern(self, declaration: Declaration) -> Declaration:
        return self._files[declaration.file].declarations.setdefault(declaration.id, declaration)

    def _declaration(self, file: SourceFile, id: DeclarationId) -> Declaration:
        if known := self._files[file].declarations.get(id):
            return known
        if encoded := self._encoded(self._row(file).declarations, id):
            return self._intern(Declaration(*decode(encoded, self._resolvers)))
        return self.parser.declaration(file, id)

    def _note_pasted(self, declaration: Declaration) -> None:
        if declaration not in self._met and not declaration.file.mentions(declaration.name):
            self._met.add(declaration)
            self.pasted[declaration.name].append(declaration)


def _add(row: Row, file: SourceFile, query: Query[Any], found: Answer) -> None:
    if (encoded := encode_answer(found, file, row.declarations)) is not None:
        row.answers[tuple(query)] = encoded
