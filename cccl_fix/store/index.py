"""Answers queries from memory, from what was saved or prefetched, or by parsing."""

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

T = TypeVar("T")

EVERYWHERE = -1
_MOST_SAVED_ANSWERS = 4000
_SOUGHT_EVERYWHERE = ("<<<", "cuda", "nvJitLink")


class Row(NamedTuple):
    """One file's facts, encoded."""

    answers: dict[tuple[Any, ...], bytes]
    declarations: dict[DeclarationId, bytes]


class _FileFacts:
    __slots__ = ("answers", "declarations", "earlier", "is_saved", "pending", "row")

    def __init__(self, row: Row | None) -> None:
        self.answers: dict[Query[Any], Answer] = {}
        """Those that were asked for, in that order."""
        self.earlier: dict[Query[Any], Answer] = {}
        """Those that are decoded, and that this analysis has not asked for."""
        self.declarations: dict[DeclarationId, Declaration] = {}
        self.row = row or Row({}, {})
        self.is_saved = True
        self.pending: dict[Query[Any], Callable[[], None]] = {}


class Index:
    """Where an answer comes from changes nothing that a caller can see."""

    def __init__(
        self, project: Project, saved: Callable[[str], Row | None] = lambda _: None
    ) -> None:
        self.project = project
        self.verdicts: dict[bytes, Verdicts] = {}
        """What libclang said of each unit."""
        self.parser = Parser(project, self._intern)
        self.problems: set[tuple[SourceFile, Problem]] = set()
        self.searches: dict[Query[Any], tuple[Iterable[str], str]] = {}
        """The words by which files were chosen for each query, and one that `##` may make."""
        self.pasted: dict[str, list[Declaration]] = defaultdict(list)
        """Those met so far whose name a macro pasted together, so that no search finds it."""
        self._met: set[Declaration] = set()
        self._saved = saved
        self._files: dict[SourceFile, _FileFacts] = {}
        self._resolvers = resolvers(project, self._declaration)

    def ask(self, file: SourceFile, query: Query[T]) -> tuple[T, ...]:
        facts = self._files.get(file) or self._facts(file)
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
        return not self.project.roles.is_program(file.path, file.is_header)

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

    def peek(self, query: Query[T], files: int) -> Iterator[T]:
        """The answers, without their counting as asked for."""
        for file in self.project.includes.members(files):
            facts = self._files.get(file) or self._facts(file)
            if query not in facts.answers:
                facts.earlier[query] = self._find(file, facts, query)
            yield from (facts.answers.get(query) or facts.earlier[query])[0]

    def has(self, file: SourceFile, query: Query[Any]) -> bool:
        """Whether the answer is here, or on its way."""
        facts = self._files.get(file) or self._facts(file)
        return any(
            query in known
            for known in (facts.answers, facts.row.answers, facts.pending, facts.earlier)
        )

    def expect(
        self, file: SourceFile, asked: list[Query[Any]], receive: Callable[[], None]
    ) -> None:
        """`receive` is called when one of the answers is needed, and may `add` it."""
        self._files[file].pending.update(dict.fromkeys(asked, receive))

    def add(self, file: SourceFile, row: Row) -> None:
        facts = self._files.get(file) or self._facts(file)
        facts.row.answers.update(row.answers)
        facts.row.declarations.update(row.declarations)
        facts.is_saved = False

    def take_over(self, old: "Index", is_intact: Callable[[SourceFile], bool]) -> None:
        """Moves the facts of some files here as they are, which spares encoding them."""
        for file in list(filter(is_intact, old._files)):
            facts = self._files[file] = old._files.pop(file)
            facts.earlier, facts.answers, facts.pending = facts.earlier | facts.answers, {}, {}

    def forget_answers(self) -> None:
        for facts in (facts for facts in self._files.values() if facts.answers):
            facts.answers, facts.row, facts.is_saved = {}, Row({}, {}), True
        self.verdicts.clear()

    def asked(self) -> Iterator[tuple[SourceFile, dict[Query[Any], Answer]]]:
        return ((file, facts.answers) for file, facts in self._files.items() if facts.answers)

    def new_rows(self, without: Container[str] = ()) -> Iterator[tuple[str, Row]]:
        """Those of the files about which more is known than was saved."""
        for file, facts in self._files.items():
            if facts.is_saved or file.key in without:
                continue
            if len(facts.row.answers) > _MOST_SAVED_ANSWERS:
                facts.row, facts.earlier = Row({}, {}), {}
            for query, found in (facts.earlier | facts.answers).items():
                if query not in facts.row.answers:
                    _add(facts.row, file, query, found)
            facts.is_saved = True
            yield file.key, facts.row

    def _facts(self, file: SourceFile) -> _FileFacts:
        facts = self._files[file] = _FileFacts(self._saved(file.key))
        return facts

    def _find(self, file: SourceFile, facts: _FileFacts, query: Query[Any]) -> Answer:
        if query in facts.earlier:
            return facts.earlier.pop(query)
        if query in facts.pending and query not in facts.row.answers:
            facts.pending[query]()
        encoded = facts.row.answers.get(query)
        if encoded is None:
            facts.is_saved = False
            return answer(self.parser, file, query)
        return EMPTY if encoded == NOTHING else decode(encoded, self._resolvers)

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
