"""Works out whose copy of a symbol each file gets from the dynamic linker."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from cccl_fix.audit.library import Library


class Loader:
    """A scope is the files in which a symbol is looked up, in order.

    Each executable heads one. Python opens what its packages hold with RTLD_LOCAL, so each of
    those heads one too. All other libraries are taken to be linked into one program.
    """

    def __init__(self, libraries: Sequence[Library]) -> None:
        self._by_name: dict[str, list[Library]] = defaultdict(list)
        for library in libraries:
            for name in filter(None, {library.soname, *library.input.file_names}):
                self._by_name[name].append(library)
        self._dependencies = cache(self._find_dependencies)
        self._scopes = [
            {library: rank for rank, library in enumerate(self._with_dependencies(heads))}
            for heads in self._heads_of_scopes(libraries)
        ]
        self._orders = cache(self._find_orders)

    def overridden(self, name: str, holders: Sequence[Library]) -> list[tuple[Library, Library]]:
        """Each of the files that export `name` which gets another's copy, with that other."""
        orders = self._orders(tuple(holders))
        pairs = [
            pair
            for order in orders
            for pair in _first_wins(order, name)
            if _versions_match(name, *pair)
        ]
        # A unique object is shared across scopes, whatever its version.
        unique = [h for h in holders if name in h.unique and not h.is_executable]
        pairs += _first_wins(unique, name)
        winners: dict[Library, Library] = {}
        for loser, winner in pairs:
            if winners.get(winner) is not loser:
                winners.setdefault(loser, winner)
        return list(winners.items())

    def _heads_of_scopes(self, libraries: Sequence[Library]) -> Iterator[list[Library]]:
        others = [library for library in libraries if not library.is_executable]
        opened = [
            library
            for library in others
            if library.is_module or (library.input.package and not library.input.is_named)
        ]
        private = set(self._with_dependencies(opened))
        linked = [library for library in others if library not in private]
        programs = [library for library in libraries if library.is_executable]
        for program in programs:
            yield [program, *linked] if program.input.is_named else [program]
        if not any(program.input.is_named for program in programs):
            yield linked
        yield from ([library] for library in opened)

    def _with_dependencies(self, heads: Iterable[Library]) -> list[Library]:
        """Breadth first, as the dynamic linker goes."""
        order = list(heads)
        seen = set(order)
        for library in order:
            fresh = [other for other in self._dependencies(library) if other not in seen]
            seen.update(fresh)
            order += fresh
        return order

    def _find_dependencies(self, library: Library) -> list[Library]:
        def nearness(other: Library) -> tuple[bool, int]:
            common = os.path.commonpath([os.path.abspath(x.path) for x in (library, other)])
            return other.input.package == library.input.package, len(common)

        found = []
        for name in library.needed:
            copies = self._by_name.get(os.path.basename(name), ())
            if fitting := [copy for copy in copies if _can_meet(library, copy)]:
                found.append(max(fitting, key=nearness))
        return list(dict.fromkeys(found))

    def _find_orders(self, holders: tuple[Library, ...]) -> list[tuple[Library, ...]]:
        orders = (
            tuple(sorted(filter(scope.__contains__, holders), key=scope.__getitem__))
            for scope in self._scopes
        )
        return [order for order in dict.fromkeys(orders) if len(order) > 1]


def _first_wins(order: Sequence[Library], name: str) -> Iterator[tuple[Library, Library]]:
    for rank, library in enumerate(order):
        if name in library.looked_up and not library.is_executable:
            yield from ((library, first) for first in order[:rank] if _can_meet(library, first))


def _versions_match(name: str, user: Library, provider: Library) -> bool:
    wanted, offered = user.versions.get(name), provider.versions.get(name)
    return wanted is None or offered is None or wanted == offered


def _can_meet(one: Library, other: Library) -> bool:
    """Whether one process can hold both."""
    if one.machine != other.machine or (one.python and other.python and one.python != other.python):
        return False
    first, second = one.input.package, other.input.package
    if first and second and first.name == second.name and first != second:
        return False
    # Python opens a module by its path, so two packages may each have a `_C.so`.
    if first and second and first != second and one.is_module and other.is_module:
        return True
    return one.soname is None or one.soname != other.soname
