"""The include graph, and what it says about which file sees which."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, reduce
from operator import or_

from msgspec import Struct

from cccl_fix.preprocess.directives import Arm, Directive
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.resolution import Resolver, is_system_header
from cccl_fix.preprocess.scans import CONDITIONAL, HEADER_NAME, IN_BRACES, QUOTED

_FEW = 40


class Include(Struct, frozen=True, gc=False):
    """Only its place needs the text of its file."""

    file: SourceFile
    ordinal: int
    name: str
    marks: int
    target: SourceFile | None
    is_guess: bool
    """Another file of that name is just as near."""

    @property
    def is_quoted(self) -> bool:
        return bool(self.marks & QUOTED)

    @property
    def is_system(self) -> bool:
        return is_system_header(self.name)


class IncludePlace(Struct, frozen=True, gc=False):
    directive: Directive
    start: int
    end: int
    """`start:end` is the name with its quotes or angle brackets."""


class IncludeGraph:
    def __init__(self, listed: Sequence[SourceFile], resolver: Resolver) -> None:
        self.of: dict[SourceFile, list[Include]] = {}
        self._places: dict[SourceFile, list[IncludePlace]] = {}
        self._sure: dict[tuple[SourceFile, SourceFile | None, SourceFile], bool] = {}
        waiting, known = list(listed), set(listed)
        for file in waiting:
            folder = file.path.rpartition("/")[0]
            includes = self.of[file] = [
                Include(file, ordinal, name, marks, *resolver.resolve(folder, name, marks & QUOTED))
                for ordinal, (name, marks) in enumerate(file.scan.includes)
            ]
            for target in (*[include.target for include in includes], *file.preceded_by):
                if target and target not in known:
                    known.add(target)
                    waiting.append(target)
        self.files = [*listed, *sorted(waiting[len(listed) :], key=lambda file: file.path)]
        for index, file in enumerate(self.files):
            file.index, file.bit = index, 1 << index

    def place(self, include: Include) -> IncludePlace:
        file = include.file
        if file not in self._places:
            self._places[file] = [
                IncludePlace(d, *match.span(1))
                for d in file.directives
                if d.kind == "include"
                if (match := HEADER_NAME.match(file.data, d.text_start, d.end))
            ]
        return self._places[file][include.ordinal]

    def targets(self, file: SourceFile) -> list[SourceFile]:
        return [*file.preceded_by, *[i.target for i in self.of[file] if i.target]]

    def reach(self, file: SourceFile) -> int:
        """The file and all that it may include, under any condition, as a bit mask."""
        return self._reach[file.index] if file.bit else 0

    def reach_of(self, files: Iterable[SourceFile]) -> int:
        return reduce(or_, map(self.reach, files), 0)

    def seen_by(self, file: SourceFile) -> int:
        """The file and all that may include it."""
        return self._seen_by[file.index] if file.bit else 0

    def compiled_with(self, file: SourceFile) -> int:
        """All that may be in one translation unit with the file."""
        return self._compiled_with[file.index] if file.bit else 0

    def may_see(self, file: SourceFile, other: SourceFile) -> bool:
        return bool(self.reach(file) & other.bit)

    def members(self, mask: int) -> list[SourceFile]:
        if mask >= 0 and mask.bit_count() <= _FEW:  # That spares spelling out every bit.
            found = []
            while mask:
                found.append(file := self.files[mask.bit_length() - 1])
                mask ^= file.bit
            return found[::-1]
        bits, at, found = bin(mask), 0, []
        while (at := bits.find("1", at + 1)) > 0:
            found.append(self.files[len(bits) - 1 - at])
        return found[::-1]

    @cached_property
    def headers(self) -> int:
        return sum(file.bit for file in self.files if file.is_named_as_header)

    @cached_property
    def includes_in_braces(self) -> dict[SourceFile, list[Include]]:
        """Every #include of each file that some #include puts inside braces."""
        every = [include for includes in self.of.values() for include in includes]
        found: dict[SourceFile, list[Include]] = {
            include.target: [] for include in every if include.marks & IN_BRACES and include.target
        }
        for include in every if found else ():
            if include.target in found:
                found[include.target].append(include)
        return found

    def surely_sees(self, file: SourceFile, offset: int, other: SourceFile) -> bool:
        """Whether every compiler has read all of `other` by the time that it reaches the offset."""
        if not self.may_see(file, other):
            return False
        given = file.conditions_at(offset)
        return any(
            not include.is_guess
            and self.place(include).end <= offset
            and self._leads_to(include, given, other, file)
            for include in self.of[file]
        )

    def surely_includes(self, file: SourceFile, given: frozenset[Arm], other: SourceFile) -> bool:
        """Whether `other` is included, sooner or later, wherever the given arms are taken."""
        return any(self._leads_to(include, given, other, None) for include in self.of[file])

    def _leads_to(
        self, first: Include, given: frozenset[Arm], other: SourceFile, before: SourceFile | None
    ) -> bool:
        """With `before`, only what is read before the compiler is back in that file counts."""
        start, file = first.target, first.file
        if not start or start is file or other is file or not self.may_see(start, other):
            return False
        if first.marks & CONDITIONAL and not file.conditions_at(self.place(first).start) <= given:
            return False
        # Only a cycle makes the answer depend on the file that asks.
        is_cycle = self.may_see(start, file)
        key = (start, file if is_cycle else None, other)
        if is_cycle or not before or key not in self._sure:
            found = self._search(file, start, other, before)
            if is_cycle or not before:
                return found
            self._sure[key] = found
        return self._sure[key]

    def _search(
        self, file: SourceFile, start: SourceFile, other: SourceFile, before: SourceFile | None
    ) -> bool:
        waiting, visited = [start], {file, start}
        while waiting and other not in visited:
            for include in self.of[waiting.pop()]:
                target = include.target
                # A cycle that is entered there comes back before the later includes.
                if before and target and self.may_see(target, before):
                    break
                is_sure = not include.marks & CONDITIONAL and not (before and include.is_guess)
                if target and is_sure and target not in visited and self.may_see(target, other):
                    visited.add(target)
                    waiting.append(target)
        return other in visited

    @cached_property
    def _reach(self) -> list[int]:
        edges = [[target.index for target in self.targets(file)] for file in self.files]
        return reach_of_each(edges)

    @cached_property
    def _seen_by(self) -> list[int]:
        return reach_of_each(self._includers())

    @cached_property
    def _compiled_with(self) -> list[int]:
        return reach_of_each(self._includers(), self._reach)

    def _includers(self) -> list[list[int]]:
        edges: list[list[int]] = [[] for _ in self.files]
        for file in self.files:
            for target in self.targets(file):
                edges[target.index].append(file.index)
        return edges


def reach_of_each(edges: Sequence[Sequence[int]], masks: Sequence[int] = ()) -> list[int]:
    """For each node of a graph, itself and the nodes that it leads to, as a bit mask.

    With `masks`, each node stands for its mask.
    """
    reach = [0] * len(edges)
    for cycle in _components(len(edges), edges.__getitem__):
        mask = 0
        for node in cycle:
            mask |= masks[node] if masks else 1 << node
            for target in edges[node]:
                mask |= reach[target]
        for node in cycle:
            reach[node] = mask
    return reach


def _components(count: int, targets: Callable[[int], Sequence[int]]) -> Iterator[list[int]]:
    """Tarjan's strongly connected components, each after all that it leads to."""
    low = [-1] * count
    open_nodes: list[int] = []
    for root in range(count):
        if low[root] >= 0:
            continue
        low[root] = len(open_nodes)
        stack = [(root, len(open_nodes), iter(targets(root)))]
        open_nodes.append(root)
        while stack:
            node, position, following = stack[-1]
            for target in following:
                if low[target] < 0:
                    low[target] = len(open_nodes)
                    stack.append((target, len(open_nodes), iter(targets(target))))
                    open_nodes.append(target)
                    break
                if low[target] < low[node]:
                    low[node] = low[target]
            else:
                stack.pop()
                if low[node] < position:
                    low[stack[-1][0]] = min(low[stack[-1][0]], low[node])
                    continue
                yield open_nodes[position:]
                for member in open_nodes[position:]:
                    low[member] = count
                del open_nodes[position:]
