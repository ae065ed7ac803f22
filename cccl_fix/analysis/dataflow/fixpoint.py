"""Fixpoints. They end because what is known only grows, so nothing here has a depth limit."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

K = TypeVar("K")
V = TypeVar("V")
P = ParamSpec("P")
S = TypeVar("S", bound="Solver")

_NESTED_EVALUATIONS = 24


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


class Summaries(Generic[K, V]):
    """Sets that are computed from one another, on demand, and possibly in cycles."""

    def __init__(self, compute: Callable[[K], Iterable[V]]) -> None:
        self._compute = compute
        self._values: dict[K, frozenset[V]] = {}
        self._readers: dict[K, dict[K, None]] = defaultdict(dict)
        self._stack: list[K] = []
        self._outdated: list[K] = []

    def __getitem__(self, key: K) -> frozenset[V]:
        if key not in self._values:
            self._values[key] = frozenset()
            if not self._stack:
                solve([key], self._step)
            elif len(self._stack) < _NESTED_EVALUATIONS:
                self._evaluate(key)
            else:  # It is put off, so that a long chain of calls needs no long stack.
                self._outdated.append(key)
        if self._stack:
            self._readers[key][self._stack[-1]] = None
        return self._values[key]

    def clear(self) -> None:
        self._values.clear()
        self._readers.clear()

    def _step(self, key: K) -> list[K]:
        self._evaluate(key)
        outdated, self._outdated = self._outdated, []
        return outdated

    def _evaluate(self, key: K) -> None:
        self._stack.append(key)
        try:
            value = self._values[key].union(self._compute(key))
        finally:
            self._stack.pop()
        if value != self._values[key]:
            self._values[key] = value
            self._outdated += self._readers[key]


class Solver:
    """Methods that are marked `@solved` may ask one another, also across solvers and in cycles."""

    def __init__(self, shared_with: "Solver | None" = None) -> None:
        self.answers: Summaries[tuple[Any, ...], Any] = (
            shared_with.answers if shared_with else Summaries(lambda key: key[0](*key[1:]))
        )


def solved(
    method: Callable[Concatenate[S, P], Iterable[V]],
) -> Callable[Concatenate[S, P], frozenset[V]]:
    """It is worked out once for the same arguments, and again only if what it asked has grown."""

    @wraps(method)
    def ask(solver: S, /, *arguments: P.args, **_: P.kwargs) -> frozenset[V]:
        return solver.answers[method, solver, *arguments]

    return ask
