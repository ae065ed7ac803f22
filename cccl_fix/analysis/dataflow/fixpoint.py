"""Fixpoints. They end because what is known only grows, so nothing here has a depth limit."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.facts.declarations import Declaration

K = TypeVar("K")
V = TypeVar("V")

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


def follow_callers(
    reader: Reader,
    words: Iterable[str],
    learn: Callable[[Declaration, str], Iterable[str]],
    within: int,
    learn_variable: Callable[[Declaration], Iterable[str]] | None = None,
) -> None:
    """Shows `learn` each host function that has one of the words, and the word.

    `learn` gives the words by which the function is called, if its callers have more to learn.
    `learn_variable` does the same for the variables that have a word.
    """

    project, within = reader.project, within & reader.share

    def step(key: tuple[str, int]) -> Iterable[tuple[str, int]]:
        word, files = key
        if learn_variable:
            for variable in reader.variables_with(word, files):
                yield from ((name, within) for name in learn_variable(variable))
        for function in reader.host_code_with(word, files):
            # Thousands of tests may each have a function of one name.
            is_private = project.is_test_source(function.file)
            callers = within & project.includes.seen_by(function.file) if is_private else within
            try:
                yield from ((name, callers) for name in learn(function, word))
            except RecursionError:
                reader.note(function, "a chain of assignments or of calls is too long")

    solve(((word, within) for word in words), step)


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
