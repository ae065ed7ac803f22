"""The kernels, and the names that refer to them."""

from collections.abc import Iterator
from functools import cached_property

from cccl_fix.analysis.project.scope import Scope
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.lookup import Lookup
from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.extract import queries
from cccl_fix.facts.code import Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile


class Kernels:
    def __init__(self, reader: Reader, lookup: Lookup, scope: Scope) -> None:
        self._reader = reader
        self._lookup = lookup
        self._scope = scope
        self._graph = reader.project.includes
        self._own_names: dict[SourceFile, set[str]] = {}

    def declared_in(self, files: int) -> Iterator[Declaration]:
        query = queries.kernels()
        for file in self._graph.members(self._files & files):
            yield from (d for d in self._reader.ask(file, query) if d.template != "instantiation")

    @cached_property
    def in_libraries(self) -> list[Declaration]:
        return list(self.declared_in(self._scope.libraries))

    @cached_property
    def names(self) -> frozenset[str]:
        """Of those in libraries."""
        return frozenset(kernel.name for kernel in self.in_libraries)

    @cached_property
    def files_naming(self) -> int:
        """Those that name one of a library's kernels, or declare any."""
        return self._reader.files_with(self.names) | self._files

    def may_be_named(self, word: str, file: SourceFile) -> bool:
        if word in self.names or file.bit & self._scope.libraries:
            return word in self.names
        if file not in self._own_names:
            others = self._graph.reach(file) & ~self._scope.libraries
            self._own_names[file] = {kernel.name for kernel in self.declared_in(others)}
        return word in self._own_names[file]

    def named_by(self, name: Name, context: Declaration) -> list[Entity]:
        word = name.parts[-1]
        if name.local or not self.may_be_named(word, context.file):
            return []
        found = self._lookup.declarations(name.parts, context)
        if not found:
            # An include may be missing, but none of another source.
            visible = self._graph.headers | self._graph.compiled_with(context.file)
            found = self._reader.named(word, within=self._scope.libraries & visible)
            qualifier = name.parts[-2:-1]
            found = [d for d in found if qualifier and _is_in(d, qualifier[0])] or found
        entities = dict.fromkeys(self._lookup.entity(d) for d in found if d.kind == "function")
        return [entity for entity in entities if entity.may(Specifier.KERNEL)]

    @cached_property
    def _files(self) -> int:
        words = [each for word in queries.KERNEL_WORDS for each in self._reader.spellings(word)]
        return self._reader.index.files_for(queries.kernels(), words)


def _is_in(declaration: Declaration, scope: str) -> bool:
    """It may be an inline namespace."""
    return declaration.parent is not None and declaration.parent.token.text == scope
