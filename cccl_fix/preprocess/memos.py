"""Memos for the preprocessor whose answers never depend on what was asked before.

Facts come from any process and any earlier run, so the order of questions must not show in them.
"""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from cccl_fix.preprocess.files import SourceFile

K = TypeVar("K")
T = TypeVar("T")


_LONG_CHAIN = 64


class _TooDeepError(Exception):
    """This key has to be settled first, so that a long chain needs no long stack."""


class CycleBreaker(Generic[K, T]):
    """Remembers values. Every key on a cycle gets a fallback, wherever that cycle is entered."""

    def __init__(self, compute: Callable[[K], T], fallback: Callable[[K], T]) -> None:
        self._compute = compute
        self._fallback = fallback
        self._settled: dict[K, T] = {}
        self._open: dict[K, int] = {}
        self._lowest = 0
        self._put_first: set[K] = set()
        self.cuts = 0
        """How often a fallback stood in. What was worked out meanwhile must not be remembered."""

    def __getitem__(self, key: K) -> T:
        if key in self._settled:
            return self._settled[key]
        if self._open:
            return self._visit(key)
        waiting = [key]
        while waiting:
            try:
                if waiting[-1] not in self._settled:
                    self._visit(waiting[-1])
                waiting.pop()
            except _TooDeepError as error:
                waiting.append(error.args[0])
        return self._settled[key]

    def _visit(self, key: K) -> T:
        if key in self._open:
            self._lowest = min(self._lowest, self._open[key])
            self.cuts += 1
            return self._fallback(key)
        if len(self._open) > _LONG_CHAIN and key not in self._put_first:
            self._put_first.add(key)
            raise _TooDeepError(key)
        position = self._open[key] = len(self._open)
        outer, self._lowest = self._lowest, position + 1
        try:
            value = self._compute(key)
        except BaseException:
            while len(self._open) > position:
                self._open.popitem()
            raise
        finally:
            lowest, self._lowest = self._lowest, outer
        if lowest < position:
            self._lowest = min(outer, lowest)
            return self._fallback(key)
        while len(self._open) > position:
            member, _ = self._open.popitem()
            self._settled[member] = value if lowest > position else self._fallback(member)
        return self._settled[key]


class Basis:
    """What an expansion rests on, besides the macros that are written where it stands."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        """Those from macros' bodies that it looked up."""
        self.overriders = 0
        """The files that set one of them, out of sight of the macro that uses it."""

    def holds_in(self, file: SourceFile, reach: int) -> bool:
        return not self.overriders & reach and self.names.isdisjoint(file.macro_names)


class Consulted:
    def __init__(self) -> None:
        self.basis: Basis | None = None
        """That of the expansion under way. None where no memo is waiting for it."""


class ExpansionMemo(Generic[T]):
    """Shares a result among files, unless one of them sets a name that it rests on."""

    def __init__(
        self, consulted: Consulted, cuts: Callable[[], int], reach: Callable[[SourceFile], int]
    ) -> None:
        self._consulted = consulted
        self._cuts = cuts
        self._reach = reach
        self._known: dict[Hashable, tuple[T, Basis]] = {}

    def get(self, key: Hashable, file: SourceFile, offset: int, compute: Callable[[], T]) -> T:
        known = self._known.get(key)
        if known is None or not known[1].holds_in(file, self._reach(file)):
            own_key = (key, file, file.directives_before(offset))
            known = self._known.get(own_key) or self._compute(key, own_key, file, compute)
        if outer := self._consulted.basis:
            outer.names |= known[1].names
            outer.overriders |= known[1].overriders
        return known[0]

    def _compute(
        self, key: Hashable, own_key: Hashable, file: SourceFile, compute: Callable[[], T]
    ) -> tuple[T, Basis]:
        outer, cuts = self._consulted.basis, self._cuts()
        basis = self._consulted.basis = Basis()
        try:
            known = (compute(), basis)
        finally:
            self._consulted.basis = outer
        if cuts == self._cuts():
            self._known[key if basis.holds_in(file, self._reach(file)) else own_key] = known
        return known
