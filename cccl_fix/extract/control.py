"""Keeps track of the conditions under which each part of a body runs, while it is read."""

from collections.abc import Iterator
from contextlib import contextmanager

from cccl_fix.facts.code import ALWAYS, Condition, Expression


class ConditionStack:
    def __init__(self, conditions: list[Condition]) -> None:
        self._conditions = conditions
        conditions.append(Condition())
        self.current = ALWAYS
        self._exits: list[int] = []
        """The conditions of the returns and gotos in the statement that is being read."""
        self._breaks: list[int] = []
        self._jumps: list[int] = []

    def enter(self, test: Expression | None) -> int:
        self.current = self._add(test, self.current)
        return self.current

    def enter_case(self, test: Expression, switch: int, *, is_fallen_into: bool) -> None:
        """Each has a condition of its own, since one may run without another."""
        self.current = self._add(test, switch, *([self.current] if is_fallen_into else ()))

    def leave(self, *, is_break: bool = False) -> None:
        (self._breaks if is_break else self._exits).append(self.current)

    def may_leave(self, test: Expression) -> None:
        """As `if (test) return;` does."""
        with self.statement():
            self.enter(test)
            self.leave()

    def jump(self) -> None:
        """To a label or a handler."""
        self._jumps.append(self.current)
        self.leave()

    def land(self) -> None:
        """Code here may run although the code before it did not."""
        self.current = self._add(None, ALWAYS, self.current, *self._jumps)
        self._jumps = [self.current]

    @contextmanager
    def statement(self, *, takes_breaks: bool = False) -> Iterator[int]:
        """What follows the statement depends on whatever can jump out of it."""
        before, outer = self.current, (self._exits, self._breaks)
        self._exits, self._breaks = [], []
        yield before
        inner = self._exits, [] if takes_breaks else self._breaks
        self._exits, self._breaks = outer
        self.current = before
        for jumps, outer_jumps in zip(inner, outer, strict=True):
            if jumps:
                self.current = self._add(None, self.current, *jumps)
                outer_jumps.append(self.current)

    @contextmanager
    def function(self) -> Iterator[int]:
        """A lambda's returns end only the lambda."""
        outer = self.current, self._exits, self._breaks
        self._exits, self._breaks = [], []
        yield self.enter(None)
        self.current, self._exits, self._breaks = outer

    def _add(self, test: Expression | None, *within: int) -> int:
        self._conditions.append(Condition(test, within))
        return len(self._conditions) - 1
