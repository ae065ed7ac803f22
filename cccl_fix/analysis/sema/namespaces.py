"""Which of a name's declarations at namespace scope a place can see."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.resolution import all_nearest
from cccl_fix.preprocess.scans import NAMESPACE_NAME

T = TypeVar("T")


class Namespaces:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._graph = reader.project.includes

    def visible(
        self,
        declarations: list[Declaration],
        qualifiers: Sequence[str],
        context: Declaration,
        outer: tuple[str, ...],
    ) -> list[Declaration]:
        """Those that a name with these qualifiers finds, from inside the scope `outer`."""
        declarations = self.reachable(declarations, lambda d: d, context)
        for depth in range(len(outer), -1, -1):
            wanted = (*outer[:depth], *qualifiers)
            if found := [d for d in declarations if is_in(d, wanted)]:
                return found
        if qualifiers:
            found = [d for d in declarations if _ends_in(d.scope, qualifiers)]
            return (
                found
                or self._behind_alias(declarations, qualifiers, context)
                or self._brought_into(qualifiers[-1], declarations, context)
            )
        names = set(
            self._reader.ask(context.file, queries.names_in_using()) if declarations else ()
        )
        return [d for d in declarations if names.intersection(d.scope[-1:])]

    def _brought_into(
        self, namespace: str, declarations: list[Declaration], context: Declaration
    ) -> list[Declaration]:
        """Those that a `using` may name, in a file that opens the namespace."""
        reader, found = self._reader, []
        files = reader.files_with([NAMESPACE_NAME + namespace]) & self._graph.reach(context.file)
        for each in declarations:
            words = (each.name, *each.scope[-1:])
            if not set(words).isdisjoint(reader.search(queries.names_in_using(), words, files)):
                found.append(each)
        return found

    def _behind_alias(
        self, declarations: list[Declaration], qualifiers: Sequence[str], context: Declaration
    ) -> list[Declaration]:
        """Those that the qualifiers lead to, if the first is the alias of a namespace."""
        reader, (first, *rest) = self._reader, qualifiers
        reach = self._graph.reach(context.file)
        if not declarations or reader.has_namespace(first, reach):
            return []
        aliases = reader.search(queries.namespaces_behind(), [first], reach)
        meant = [(*parts, *rest) for alias, parts in aliases if alias == first]
        return [d for d in declarations if any(_ends_in(d.scope, each) for each in meant)]

    def reachable(
        self, items: list[T], declaration_of: Callable[[T], Declaration], context: Declaration
    ) -> list[T]:
        """Those that the file includes. Failing that, those in the nearest headers."""
        file = context.file
        if seen := [i for i in items if self._graph.may_see(file, declaration_of(i).file)]:
            return seen
        headers = [declaration_of(i).file for i in items if declaration_of(i).file.is_header]
        near = set(all_nearest(file.path, headers))
        return [item for item in items if declaration_of(item).file in near]


def _ends_in(scope: tuple[str, ...], qualifiers: Sequence[str]) -> bool:
    return scope[-len(qualifiers) :] == tuple(qualifiers)


def is_in(declaration: Declaration, scope: tuple[str, ...]) -> bool:
    inline = {d.name for d in declaration.lineage()[1:] if d.inner_scope == d.scope}
    return declaration.scope == tuple(name for name in scope if name not in inline)
