"""Works out whose copy of a symbol each file gets from the dynamic linker."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from cccl_fix.audit.library import LoadedObject

_ORIGIN = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}")
_TARGET_FOLDER = re.compile(r"(?<![^/])(sm|cu|cuda)_?\d+[af]?/")
"""Named after a GPU or a version of CUDA, as `sm90` and `cu12` are."""


class Loader:
    """A scope is the files in which a symbol is looked up, in order.

    Each executable heads one. Python opens what its packages hold with RTLD_LOCAL, so each of
    those heads one too. All other libraries are taken to be linked into one program.
    """

    def __init__(self, libraries: Sequence[LoadedObject]) -> None:
        self._by_name: dict[str, list[LoadedObject]] = defaultdict(list)
        for library in libraries:
            for name in filter(None, {library.soname, *library.input.file_names}):
                self._by_name[name].append(library)
        self._dependencies = cache(self._find_dependencies)
        self._scopes = list(map(self._scope, self._heads_of_scopes(libraries)))
        # A package is imported before those that build on it, and its libraries are bound then.
        self._loaded_by_own_package = {
            library
            for module in libraries
            if module.is_module and module.input.package
            for library in self.with_dependencies([module])
            if library.input.package == module.input.package
        }
        self._pairs = cache(self._find_pairs)

    def overridden(
        self, name: str, holders: Sequence[LoadedObject]
    ) -> list[tuple[LoadedObject, LoadedObject]]:
        """Each of the files that export `name` which gets another's copy, with that other."""
        pairs = [
            pair
            for pair in self._pairs(tuple(holders))
            if name in pair[0].looked_up and _versions_match(name, *pair)
        ]
        # A unique object is shared across scopes, whatever its version.
        unique = [h for h in holders if name in h.unique and not h.is_executable]
        pairs += _first_wins(unique)
        winners: dict[LoadedObject, LoadedObject] = {}
        for loser, winner in pairs:
            if winners.get(winner) is not loser:
                winners.setdefault(loser, winner)
        return list(winners.items())

    def nearest_copies(self, library: LoadedObject, name: str) -> list[LoadedObject]:
        """The files that this one may get when it asks for `name`. Several if nothing decides."""
        copies = self._by_name.get(os.path.basename(name), ())
        fitting = [copy for copy in copies if _can_meet(library, copy)]
        if len(fitting) < 2:
            return fitting
        nearness = {copy: _nearness(library, copy) for copy in fitting}
        nearest = max(nearness.values())
        return [copy for copy in fitting if nearness[copy] == nearest]

    def _heads_of_scopes(self, libraries: Sequence[LoadedObject]) -> Iterator[list[LoadedObject]]:
        others = [library for library in libraries if not library.is_executable]
        opened = [
            library
            for library in others
            if library.is_module or (library.input.package and not library.input.is_named)
        ]
        private = set(self.with_dependencies(opened))
        linked = [library for library in others if library not in private]
        programs = [library for library in libraries if library.is_executable]
        for program in programs:
            yield [program, *linked] if program.input.is_named else [program]
        if not any(program.input.is_named for program in programs):
            yield linked
        yield from ([library] for library in opened)

    def _scope(self, heads: list[LoadedObject]) -> dict[LoadedObject, int]:
        return {library: rank for rank, library in enumerate(self.with_dependencies(heads))}

    def with_dependencies(self, heads: Iterable[LoadedObject]) -> list[LoadedObject]:
        """Breadth first, as the dynamic linker goes."""
        order = list(heads)
        seen = set(order)
        for library in order:
            fresh = [other for other in self._dependencies(library) if other not in seen]
            seen.update(fresh)
            order += fresh
        return order

    def _find_dependencies(self, library: LoadedObject) -> list[LoadedObject]:
        found = (self.nearest_copies(library, name) for name in library.needed)
        return list(dict.fromkeys(copies[0] for copies in found if copies))

    def _find_pairs(
        self, holders: tuple[LoadedObject, ...]
    ) -> list[tuple[LoadedObject, LoadedObject]]:
        """Each file with each that comes before it in a scope in which it is bound."""
        pairs = []
        for scope in self._scopes:
            order = sorted(filter(scope.__contains__, holders), key=scope.__getitem__)
            for loser, winner in _first_wins(order):
                head = next(iter(scope))
                is_guest = not head.is_executable and head.input.package != loser.input.package
                if not (is_guest and loser in self._loaded_by_own_package):
                    pairs.append((loser, winner))
        return pairs


def _nearness(library: LoadedObject, other: LoadedObject) -> tuple[int, bool, int]:
    """The file's own search path decides first, then its package, then the folders in common."""
    own, others = (os.path.dirname(os.path.realpath(x.path)) for x in (library, other))
    searched = [os.path.realpath(_ORIGIN.sub(lambda _: own, f)) for f in library.search_path]
    rank = searched.index(others) if others in searched else len(searched)
    common = os.path.commonpath([os.path.abspath(x.path) for x in (library, other)])
    return -rank, other.input.package == library.input.package, len(common)


def _first_wins(order: Sequence[LoadedObject]) -> Iterator[tuple[LoadedObject, LoadedObject]]:
    for rank, library in enumerate(order):
        if not library.is_executable:
            yield from ((library, first) for first in order[:rank] if _can_meet(library, first))


def _versions_match(name: str, user: LoadedObject, provider: LoadedObject) -> bool:
    wanted, offered = user.versions.get(name), provider.versions.get(name)
    return wanted is None or offered is None or wanted == offered


def _can_meet(one: LoadedObject, other: LoadedObject) -> bool:
    """Whether one process can hold both."""
    if one.machine != other.machine or (one.python and other.python and one.python != other.python):
        return False
    first, second = one.input.package, other.input.package
    if first and second and first.name == second.name and first != second:
        return False
    # Python opens a module by its path, so packages and subpackages may each have a `_C.so`.
    if first and second and one is not other and one.is_module and other.is_module:
        return first != second or not _are_builds_for_two_targets(one.path, other.path)
    return one.soname is None or one.soname != other.soname


def _are_builds_for_two_targets(one: str, other: str) -> bool:
    """A package imports only one of `sm90/ops.so` and `sm100/ops.so`."""
    return one != other and _TARGET_FOLDER.sub(r"\1/", one) == _TARGET_FOLDER.sub(r"\1/", other)
