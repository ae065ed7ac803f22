"""Finds declarations and bodies across the project, asking only the files that can have them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

from cccl_fix.extract import queries
from cccl_fix.extract.queries import Sought
from cccl_fix.extract.query import Query
from cccl_fix.facts.code import Body
from cccl_fix.facts.declarations import Declaration, Problem
from cccl_fix.facts.specifiers import Specifiers
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.scans import IN_BRACES, NAMESPACE_NAME, TYPE_NAME
from cccl_fix.preprocess.targets import ANY_HOST
from cccl_fix.preprocess.tokens import Macro, Token, word_of
from cccl_fix.store.index import EVERYWHERE, Index

T = TypeVar("T")

_NEVER_DECLARED = queries.KEYWORDS - {"final", "override"}
_NEVER_DECLARED |= {"std", "static_assert", "__FILE__", "__LINE__", "__func__"}
_EMPTY = Body()


class Reader:
    def __init__(self, index: Index, share: int) -> None:
        self.share = share
        """The files in which callers are followed. Only a worker leaves any out."""
        self.index = index
        self.project = index.project
        self.ask = index.ask
        self.search = index.search
        self._words_consulted: set[str] = set()
        self._graph = index.project.includes
        self._bodies: dict[tuple[Declaration, int], Body] = {}
        self._candidates: dict[Query[Any], int] = {}
        self._found: dict[tuple[Query[Any], int], list[Any]] = {}

    @property
    def words_consulted(self) -> set[str]:
        """Those for which it mattered which files have them, apart from any query."""
        return self._words_consulted | self.project.pasting.macros_consulted

    def note(self, declaration: Declaration, reason: str, token: Token | None = None) -> None:
        """Reports code as unanalyzed."""
        problem = Problem((token or declaration.token).start, reason)
        self.index.problems.add((declaration.file, problem))

    def files_with(self, words: Iterable[str]) -> int:
        words = list(words)
        self._words_consulted.update(words)
        return self.project.files_with(words)

    def has_namespace(self, name: str, within: int) -> bool:
        return bool(self.files_with([NAMESPACE_NAME + name]) & within)

    def spellings(self, word: str) -> tuple[str, ...]:
        """The word, and the macros that may expand to it."""
        return (word, *self.project.macros.expanding_to(word))

    def specifiers_of(self, token: Token, file: SourceFile) -> Specifiers | None:
        """None unless the token names a macro that expands to nothing but specifiers."""
        return self.index.parser.specifier_macros.specifiers_of(token, file)

    def body(self, declaration: Declaration, targets: int = ANY_HOST) -> Body:
        """A function's body or a variable's initializer, as these targets see it."""
        found = self._bodies.get((declaration, targets))
        if found is None:
            bodies = self.ask(declaration.file, queries.body(declaration, targets))
            found = self._bodies[declaration, targets] = bodies[0] if bodies else _EMPTY
        return found

    def has_in_body(self, declaration: Declaration, word: str) -> bool:
        return any(self.ask(declaration.file, queries.has_in_body(declaration, word)))

    def mentioning(
        self, word: str, *, in_head: bool = False, within: int = EVERYWHERE
    ) -> list[Declaration]:
        """The declarations that have the word, written or through a macro."""
        return self.with_word(queries.mentioning(word, in_head), word, within)

    def variables_with(self, word: str, within: int) -> list[Declaration]:
        return self.with_word(queries.variables_with(word), word, within)

    def host_code_with(self, word: str, within: int = EVERYWHERE) -> list[Declaration]:
        """The host functions whose bodies may have the word."""
        return self.with_word(queries.host_code_with(word), word, within)

    def written_by(self, macro: Macro) -> list[Declaration]:
        """The declarations that a macro generates."""
        return self.with_word(
            queries.written_by(macro.file.key, macro.name, macro.ordinal), macro.name
        )

    def members(self, owner: Declaration, name: str = "") -> list[Declaration]:
        """What a class declares: all of it, or what has this name."""
        found = list(self.ask(owner.file, queries.members(owner, name)))
        for include in self._graph.of[owner.file] if self._graph.includes_in_braces else ():
            if include.marks & IN_BRACES and include.target:
                included = self.ask(include.target, queries.top_level(name))
                found += [d for d in included if d.parent is owner and name in ("", d.name)]
        return found

    def named(
        self,
        name: str,
        sought: Sought = "anything",
        *,
        in_classes: bool = False,
        within: int = EVERYWHERE,
    ) -> list[Declaration]:
        """The declarations of an unqualified name in namespaces, and optionally in classes too."""
        if name in _NEVER_DECLARED or word_of(name) not in name:
            return []
        query = queries.named(name, sought, in_classes)
        found = self._answers(query, self._files_declaring(query) & within)
        if pasted := self.index.pasted.get(name):
            matching = (d for d in pasted if queries.is_match(d, name, sought, in_classes))
            return list(dict.fromkeys([*found, *(d for d in matching if d.file.bit & within)]))
        return found

    def defined_outside(self, owner: Declaration, name: str) -> Iterator[Declaration]:
        """What is declared as `Owner::name`."""
        query, graph = queries.defined_outside(owner.name, name), self._graph
        files = self.index.files_for(query, [word_of(name)]) & self.files_with([owner.name])
        for file in graph.members(files & (graph.reach(owner.file) | graph.seen_by(owner.file))):
            yield from self.ask(file, query)

    def with_word(self, query: Query[T], word: str, within: int = EVERYWHERE) -> list[T]:
        """The answers of the files that have the word, written or through a macro."""
        return self._answers(query, self.files_for(query, word) & within)

    def files_for(self, query: Query[Any], word: str) -> int:
        if query not in self._candidates:
            self._candidates[query] = self._files_spelling(query, word, self.spellings(word))
        return self._candidates[query]

    def _files_spelling(self, query: Query[Any], word: str, written: Sequence[str]) -> int:
        """Those with one of the written words, and those in which `##` may make the word."""
        files = self.index.files_for(query, written, pasted=word)
        return files | self.project.pasting.files_making(self.spellings(word))

    def _files_declaring(self, query: Query[Declaration]) -> int:
        if query not in self._candidates:
            arguments: Any = query.arguments
            macros = self.index.parser.shared(queries.declaring_macros, *arguments)
            word = word_of(arguments[0])
            if arguments[1] != "type":
                self._candidates[query] = self._files_spelling(query, word, (word, *macros))
                return self._candidates[query]
            # A macro that declares a type may take its name as an argument.
            declaring, by_macro = (TYPE_NAME + word, *macros), self._with_type_macros
            self.index.files_for(query, (word, *declaring))
            files_with = self.project.files_with
            self._candidates[query] = files_with(declaring) | files_with([word]) & by_macro
        return self._candidates[query]

    @cached_property
    def _with_type_macros(self) -> int:
        return self.files_with(self.index.parser.shared(queries.type_declaring_macros))

    def _answers(self, query: Query[T], files: int) -> list[T]:
        found = self._found.get((query, files))
        if found is None:
            found = [item for file in self._graph.members(files) for item in self.ask(file, query)]
            self._found[query, files] = found
        return found
