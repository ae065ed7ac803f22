"""Finds declarations by name, reading only the files in which that name may be declared."""

import re
from typing import NamedTuple

from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.reader import Reader, word_of
from cccl_fix.frontend.sifting import Sought, declaring_spots, may_be_outside_classes, may_declare
from cccl_fix.source.files import SourceFile
from cccl_fix.source.project import Project

_NEVER_DECLARED = frozenset(
    {"static_cast", "reinterpret_cast", "const_cast", "sizeof", "decltype", "noexcept", "nullptr"}
    | {"public", "private", "protected", "requires", "std", "__FILE__", "__LINE__", "__func__"}
)
_KINDS: dict[Sought, tuple[str, ...]] = {
    "anything": ("function", "variable", "alias", "class"),
    "type": ("alias", "class"),
    "variable": ("variable",),
}


class _Query(NamedTuple):
    name: str
    sought: Sought
    in_classes: bool


class _Search:
    """One query's progress through the files that mention its name."""

    def __init__(self, files: list[SourceFile], writers: set[str]) -> None:
        self.writers = writers
        """The macros that may declare the name."""
        self.unread = sum(file.bit for file in files)
        self.found: list[Declaration] = []


class NameIndex:
    def __init__(self, project: Project, reader: Reader) -> None:
        self._project = project
        self._reader = reader
        self._searches: dict[_Query, _Search] = {}

    def named(
        self, name: str, sought: Sought = "anything", *, in_classes: bool = False, within: int = -1
    ) -> list[Declaration]:
        """The declarations of an unqualified name in namespaces, and optionally in classes too.

        `within` is a set of files to keep to.
        """
        if name in _NEVER_DECLARED:
            return []
        query = _Query(name, sought, in_classes)
        if query not in self._searches:
            self._searches[query] = self._start(query)
        search = self._searches[query]
        if fresh := search.unread & within:
            search.unread ^= fresh
            for file in self._project.includes.members(fresh):
                search.found += self._search(file, query, search.writers)
            search.found.sort(key=lambda declaration: declaration.file.bit)
        pasted = [d for d in self._reader.pasted.get(name, ()) if d not in search.found]
        found = search.found + _matching(pasted, query)
        return [declaration for declaration in found if declaration.file.bit & within]

    def defined_outside(self, owner: Declaration, name: str) -> list[Declaration]:
        """What is declared as `Owner::name`."""
        word, graph, reader = word_of(name), self._project.includes, self._reader
        pattern = re.compile(rf"::\s*~?{re.escape(word)}\b")
        return [
            declaration
            for file in self._project.files_with([owner.name])
            if file.mentions(word)
            if graph.may_see(file, owner.file) or graph.may_see(owner.file, file)
            if any(may_be_outside_classes(file, m.start()) for m in pattern.finditer(file.code))
            for segment in reader.top_level(file)
            if not segment.opens and pattern.search(segment.view.text, segment.start, segment.body)
            for declaration in reader.declarations(segment)
            if declaration.name == name and declaration.qualifiers[-1:] == (owner.name,)
        ]

    def _start(self, query: _Query) -> _Search:
        word, macros = word_of(query.name), self._project.macros
        generators, marks = self._reader.structure.paired, self._marks(query)
        writers = set()
        for macro in macros.using(word):
            span = (macro.body_start, macro.directive.end)
            if may_declare(word, query.sought, macro.file, span, generators, marks):
                writers.add(macro.name)
        writers |= macros.leading_to(writers)
        return _Search(self._project.files_with([word, *writers]), writers)

    def _search(self, file: SourceFile, query: _Query, writers: set[str]) -> list[Declaration]:
        word, macros, marks = word_of(query.name), self._project.macros.events, self._marks(query)
        used = sorted(filter(file.mentions, writers))
        if not used and not may_declare(
            word, query.sought, file, (0, len(file.code)), macros, marks
        ):
            return []
        found = []
        for segment in self._reader.heads_with(file, (word, *used), marks):
            span = (segment.start, segment.end)
            spots = declaring_spots(word, query.sought, segment.view.text, span, macros)
            if used or segment.prefix or next(spots, None) is not None:
                found += _matching(self._reader.declarations(segment), query)
        return found

    def _marks(self, query: _Query) -> list[str]:
        """What a class has to hold for its members to count. A friend belongs to the namespace."""
        if query.in_classes:
            return [""]
        return ["friend", *self._reader.carriers("friend")] if query.sought == "anything" else []


def _matching(declarations: list[Declaration], query: _Query) -> list[Declaration]:
    name, sought, in_classes = query
    named = (d for d in declarations if d.name == name and d.kind in _KINDS[sought])
    return [declaration for declaration in named if in_classes or not declaration.owner]
