"""The order in which a compiler meets the directives about a macro that several files set."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from cccl_fix.preprocess.files import END_OF_FILE, SourceFile
from cccl_fix.preprocess.includes import Include, IncludeGraph, reach_of_each
from cccl_fix.preprocess.scans import CONDITIONAL
from cccl_fix.preprocess.targets import ALWAYS, NEVER, Presence

_REMEMBERED_ENTRIES = 64
"""Each holds sets of files, which are kilobytes in a large tree."""


class Stretch(NamedTuple):
    """Directives of one file that are read in a row, by their places among its directives."""

    file: SourceFile
    start: int
    end: int
    where: Presence
    """The targets that take the includes which lead there."""
    through: int
    """The place of the outermost of these includes."""


class Ordering:
    def __init__(self, graph: IncludeGraph, presence: Callable[[Include], Presence]) -> None:
        self._graph = graph
        self._presence = presence
        self.entries = lru_cache(_REMEMBERED_ENTRIES)(self._entries)

    def stretches(self, file: SourceFile, setters: int) -> list[Stretch]:
        """What reading the file reads of the `setters`, which is a set of files."""
        found: list[Stretch] = []
        entered = {file: ALWAYS}
        pending = setters & ~file.bit
        stack = [(self._steps(file), ALWAYS, -1)]
        while stack:
            steps, where, through = stack[-1]
            for holder, start, end, target, include in steps:
                if holder.bit & setters:
                    _extend(found, Stretch(holder, start, end, where, through))
                if not target or target is file:
                    continue
                # A file with no guard, such as a prologue, takes effect each time.
                is_again = holder is file and target.bit & setters and not target.scan.is_guarded
                if not is_again and not self._graph.reach(target) & pending:
                    continue
                before = NEVER if is_again else entered.get(target, NEVER)
                is_gated = include and include.marks & CONDITIONAL
                inner = self._presence(include).within(where) if include and is_gated else where
                if inner.maybe and inner.joined(before) != before:
                    entered[target] = inner.joined(before)
                    pending &= ~target.bit if entered[target] == ALWAYS else -1
                    place = end if holder is file else through
                    stack.append((self._steps(target), inner.within(before.negated()), place))
                    break
            else:
                stack.pop()
        return found

    def _steps(
        self, file: SourceFile
    ) -> Iterator[tuple[SourceFile, int, int, SourceFile | None, Include | None]]:
        """The directives up to each included file, and then that file."""
        yield from ((file, -1, -1, target, None) for target in file.preceded_by)
        start = 0
        for include, place in zip(self._graph.of[file], file.scan.include_places, strict=True):
            yield file, start, place, include.target, include
            start = place
        yield file, start, END_OF_FILE, None, None

    def may_precede(self, file: SourceFile) -> int:
        """The files that it does not include, and that an includer may have begun to read."""
        return self._earlier[file.index] & ~self._graph.reach(file) if file.bit else 0

    def _entries(self, file: SourceFile, setters: int) -> list[tuple[Include, int]]:
        """Includes that lead to the file after some setter, each with the files read by then."""
        return list(self._find_entries(file, setters))

    def _find_entries(self, file: SourceFile, setters: int) -> Iterator[tuple[Include, int]]:
        graph, users = self._graph, 0
        for setter in graph.members(setters):
            users |= graph.seen_by(setter)
        for includer in graph.members(users & graph.seen_by(file)):
            met = 0
            for include, read in self._read_before(includer):
                if read & file.bit and file.scan.is_guarded:
                    break
                if read & setters and include.target and graph.may_see(include.target, file):
                    met |= read
                    yield include, read
            # Another includer of the same setters has nothing to add.
            setters &= ~(met & ~graph.seen_by(file) | includer.bit)
            if not setters:
                return

    def _read_before(self, file: SourceFile) -> Iterator[tuple[Include, int]]:
        read = file.bit | self._graph.reach_of(file.preceded_by)
        for include in self._graph.of[file]:
            if include.target:
                yield include, read
                read |= self._graph.reach(include.target)

    @cached_property
    def _earlier(self) -> list[int]:
        files = self._graph.files
        own = [0] * len(files)
        includers: list[list[int]] = [[] for _ in files]
        for file in files:
            for include, read in self._read_before(file):
                target = include.target
                if target and not (read & target.bit and target.scan.is_guarded):
                    own[target.index] |= read
                    includers[target.index].append(file.index)
        return reach_of_each(includers, own)


def _extend(stretches: list[Stretch], new: Stretch) -> None:
    """Includes that set nothing do not interrupt a stretch."""
    last = stretches[-1] if stretches else None
    if last and last.file is new.file and (last.end, *last[3:]) == (new.start, *new[3:]):
        stretches[-1] = last._replace(end=new.end)
    else:
        stretches.append(new)
