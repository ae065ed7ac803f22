"""Fixpoints. They end because what is known only grows, so none needs a limit on depth."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from heapq import heappop, heappush
from itertools import count
from operator import attrgetter
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

K = TypeVar("K")
V = TypeVar("V")
P = ParamSpec("P")
S = TypeVar("S", bound="Solver")

_NESTED_EVALUATIONS = 32
_VALUES_PER_STEP = 8
"""To yield these takes about as long as to start on a summary."""
_NOTHING: frozenset[Any] = frozenset()


def solve(seeds: Iterable[K], step: Callable[[K], Iterable[K]]) -> None:
    """Takes each key in turn. `step` gives those to be taken again, or for the first time."""
    waiting = dict.fromkeys(seeds)
    while wave := list(waiting):
        for key in wave:
            del waiting[key]
            for following in step(key):
                waiting.setdefault(following)


def closure(seeds: Iterable[K], successors: Callable[[K], Iterable[K]]) -> list[K]:
    """The seeds and all that they lead to, breadth first."""
    found = dict.fromkeys(seeds)

    def step(key: K) -> list[K]:
        fresh = [other for other in successors(key) if other not in found]
        found.update(dict.fromkeys(fresh))
        return fresh

    solve(list(found), step)
    return list(found)


class _Summary(Generic[K, V]):
    __slots__ = ("includers", "is_outdated", "key", "parts", "rank", "readers", "value")

    def __init__(self, key: K) -> None:
        self.key = key
        self.value: frozenset[V] = _NOTHING
        self.parts: dict[_Summary[K, V], None] = {}
        """Those whose values it includes."""
        self.includers: dict[_Summary[K, V], None] = {}
        self.readers: dict[_Summary[K, V], None] = {}
        """Those that were computed from its present value."""
        self.rank = 0
        """Lower than those of its readers and includers, but for cycles. It is 0 until computed."""
        self.is_outdated = False

    def add(self, found: frozenset[V]) -> bool:
        """Whether it has grown. A chain of summaries that add nothing shares one set."""
        if not self.parts and (not found or not self.value):  # As for most.
            self.value = found or self.value
            return bool(found)
        sets = [found, self.value, *[part.value for part in self.parts]]
        largest = max(sets, key=len)
        others = [each for each in sets if each is not largest and not each <= largest]
        value = largest.union(*others) if others else largest
        has_grown = len(value) > len(self.value)
        self.value = value or _NOTHING
        return has_grown


class TooManyStepsError(Exception):
    """The solver is of no use afterwards."""


class Summaries(Generic[K, V]):
    """Sets that are computed from one another, on demand, and possibly in cycles."""

    def __init__(self, compute: Callable[[K], Iterable[V]]) -> None:
        self.limit = sys.maxsize
        """The steps that one question may take."""
        self._steps = 0
        self._compute = compute
        self._final: dict[K, frozenset[V]] = {}
        self._known: dict[K, _Summary[K, V]] = {}
        """Those that the outermost question under way has met. Only these can still grow."""
        self._stack: list[tuple[_Summary[K, V], list[K]]] = []
        """Those that are being computed, each with the keys that it has included so far."""
        self._outdated: list[tuple[int, int, _Summary[K, V]]] = []
        self._numbers = count(1)

    def __getitem__(self, key: K) -> frozenset[V]:
        if (final := self._final.get(key)) is not None:
            return final
        summary = self._known.get(key)
        if summary is None:
            summary = self._known[key] = _Summary(key)
            if len(self._stack) < _NESTED_EVALUATIONS:
                self._evaluate(summary)
            else:  # It is put off, so that a long chain of calls needs no long stack.
                self._outdate(summary)
            while self._outdated and not self._stack:
                outdated = heappop(self._outdated)[-1]
                outdated.is_outdated = False
                self._evaluate(outdated)
        if self._stack:
            summary.readers[self._stack[-1][0]] = None
        else:
            self._settle()
        return summary.value

    def include(self, key: K) -> None:
        """The set that is being computed also holds this one, and grows with it.

        That is far cheaper than reading it, which has the reader computed again each time.
        """
        self._stack[-1][1].append(key)

    def spend(self, steps: int) -> None:
        """For work that yields few values."""
        self._steps += steps if self._stack else 0

    def clear(self) -> None:
        self._final.clear()

    def _settle(self) -> None:
        """Keeps only the values. The links take more memory, and their cycles would never go."""
        for key, summary in self._known.items():
            self._final[key] = summary.value
            del summary.parts, summary.includers, summary.readers
        self._known.clear()
        self._steps = 0

    def _outdate(self, summary: _Summary[K, V]) -> None:
        if not summary.is_outdated:
            summary.is_outdated = True
            heappush(self._outdated, (summary.rank, next(self._numbers), summary))

    def _evaluate(self, start: _Summary[K, V]) -> None:
        """It and all that it includes, depth first."""
        behind: dict[_Summary[K, V], None] = {}
        way = [self._computed(start)]
        while way:
            summary, found, keys = way[-1]
            for key in keys:
                if part := self._known.get(key):
                    summary.parts[part] = None
                    continue
                part = self._known[key] = _Summary(key)
                summary.parts[part] = None
                if (final := self._final.get(key)) is None:
                    way.append(self._computed(part))
                    break
                part.value = final
            else:
                way.pop()
                summary.rank = summary.rank or next(self._numbers)
                for part in summary.parts:
                    part.includers[summary] = None
                self._grow(summary, found, behind)
        while wave := sorted(behind, key=attrgetter("rank")):
            for summary in wave:
                del behind[summary]
                self._grow(summary, _NOTHING, behind)

    def _computed(
        self, summary: _Summary[K, V]
    ) -> tuple[_Summary[K, V], frozenset[V], Iterator[K]]:
        keys: list[K] = []
        self._stack.append((summary, keys))
        try:
            found = frozenset(self._compute(summary.key))
        finally:
            self._stack.pop()
        self._steps += 1 + len(found) // _VALUES_PER_STEP
        if self._steps > self.limit:
            raise TooManyStepsError
        return summary, found, iter(keys)

    def _grow(
        self, summary: _Summary[K, V], found: frozenset[V], behind: dict[_Summary[K, V], None]
    ) -> None:
        if summary.add(found):
            behind.update(summary.includers)
            for reader in summary.readers:
                self._outdate(reader)
            summary.readers.clear()


class Solver:
    """Its methods that are marked `@solved` may ask one another, also in cycles.

    What one of them gets from another may still grow, so its own answer may only grow with that.
    The answers of another solver are complete.
    """

    def __init__(self) -> None:
        self.answers: Summaries[tuple[Any, ...], Any] = Summaries(
            lambda key: key[0](self, *key[1:])
        )

    def include(self, method: Callable[P, object], /, *arguments: P.args, **_: P.kwargs) -> None:
        """In a solved method: its answer also holds that of this one of its own solved methods."""
        self.answers.include((method.__wrapped__, *arguments))  # type: ignore[attr-defined]


def solved(
    method: Callable[Concatenate[S, P], Iterable[V]],
) -> Callable[Concatenate[S, P], frozenset[V]]:
    """It is worked out once for the same arguments, and again only if what it asked has grown."""

    @wraps(method)
    def ask(solver: S, /, *arguments: P.args, **_: P.kwargs) -> frozenset[V]:
        return solver.answers[method, *arguments]

    return ask
