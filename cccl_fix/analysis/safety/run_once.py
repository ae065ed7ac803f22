"""A launch cache may be split only if all that it makes run once can be repeated.

Each copy of a flag runs its block again. That is the purpose for a kernel's set-up, and harmless
for a query, a log, or a write to state that is split too.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cccl_fix.analysis.dataflow.call_sites import targets_of
from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.ir import Function, Invoke
from cccl_fix.analysis.dataflow.origins import FromInitialization, FromStatic, Relation, Static
from cccl_fix.analysis.dataflow.points_to import Write
from cccl_fix.analysis.dataflow.summaries import Source, Under
from cccl_fix.analysis.kernels.constructions import destructors
from cccl_fix.analysis.kernels.launch_state import LaunchCache, SetUpCall, SetUps
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.safety.reached_state import place_of
from cccl_fix.analysis.safety.repeatable_calls import can_be_repeated
from cccl_fix.analysis.safety.repeatable_operators import has_unseen_effect, overloads
from cccl_fix.analysis.sema.call_graph import Operation, operations
from cccl_fix.facts.code import ALWAYS, Member
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_REPORTING = frozenset(
    """log print warn warning error exception check assert throw fail fatal abort trace debug
    report try trap terminate exit unreachable""".split()  # noqa: SIM905
)
_PREPARING = frozenset({"init", "initialize", "open", "reset", "clear", "register", "set", "start"})


class _Region(NamedTuple):
    function: Declaration
    conditions: frozenset[int] | None = None
    """Those under which its code counts. None for all of it."""
    flags: frozenset[Static] = frozenset()
    """The function's own, which it is meant to write on every call."""

    def has(self, condition: int) -> bool:
        return self.conditions is None or condition in self.conditions


def repeated_effects(model: Model, static: Static, cache: LaunchCache) -> Iterator[str]:
    """What each copy of the cache would do again, as a message names it."""
    return _RunOnce(model, static, cache).effects()


class _RunOnce:
    def __init__(self, model: Model, static: Static, cache: LaunchCache) -> None:
        self._model = model
        self._flow = model.flow
        self._program = model.flow.program
        self._static = static
        self._cache = cache
        self._set_ups = model.shared(SetUps)
        self._is_flag = all(each.configures for calls in cache.uses.values() for each in calls)

    def effects(self) -> Iterator[str]:
        uses = [(user, calls) for user, calls in self._cache.uses.items() if user.file.is_header]
        starts = [region for user, calls in uses for region in self._controlled(user, calls)]
        for region in closure(starts, self._called_in):
            yield from self._calls(region)
            yield from self._writes(region)

    def _controlled(self, user: Declaration, calls: list[SetUpCall]) -> Iterator[_Region]:
        function = self._program.function(user)
        tests = function.around(each.site.call.condition for each in calls) - {ALWAYS}
        # An answer or a status also steers the code that uses it, which runs on every call anyway.
        is_status = any(function.initializations.get(c) is self._static.variable for c in tests)
        if self._is_flag and not is_status:
            tests.update(c for c, guard in enumerate(function.guards) if guard.test)
        own = {c for c in tests if self._static in self._deciding(function, c)}
        if own:
            yield _Region(user, _inside(function, own))
        elif user.kind == "variable" or user.is_constructor:
            yield _Region(user)  # A static's initializer, or its constructor.
        elif self._is_flag:  # The callee tests the flag, or is handed to a function that does.
            sites = (each.site for each in calls if each.helpers)
            yield from (_Region(d) for s in sites for d in targets_of(self._model, s).definitions)

    def _deciding(self, function: Function, condition: int) -> set[Static]:
        """The statics on which one condition depends, also by an early exit."""
        exits = map(Under, function.guards[condition].within[1:])
        sources: list[Source] = [*self._flow.test_of(function, condition), *exits]
        origins = self._flow.follow(function, sources, Relation.DEPENDENCE)
        return {o.static for o in origins if isinstance(o, FromStatic | FromInitialization)}

    def _called_in(self, region: _Region) -> Iterator[_Region]:
        function = self._program.function(region.function)
        for invoke in self._invokes(region):
            targets = self._program.callees.of(function, invoke).for_state.targets
            for callee in targets.definitions if targets else ():
                if not callee.may(Specifier.KERNEL):
                    yield self._unguarded_part(callee)
            if self._program.callees.of(function, invoke).constructs:
                lookup = self._model.lookup
                made = lookup.classes(lookup.type_of(invoke.call, region.function)) or ()
                ends = (d for each in made for d in destructors(self._model, each))
                yield from map(self._unguarded_part, ends)
                members = (m for each in made for m in self._model.reader.members(each))
                yield from (_Region(m) for m in members if m.is_field and m.is_definition)
        for operation in self._operations(region):
            for overload in overloads(self._model, operation, region.function):
                yield from map(self._unguarded_part, overload.definitions)

    def _unguarded_part(self, callee: Declaration) -> _Region:
        """What a callee does under a static of its own still happens once."""
        function = self._program.function(callee)
        every = range(len(function.guards))
        if not any(local.is_static for local in self._model.reader.body(callee).locals):
            return _Region(callee)
        flags = {c: {s for s in self._deciding(function, c) if s.function is callee} for c in every}
        guarded = _inside(function, {c for c in every if flags[c]})
        tested = (flags[c] for c in every if c not in function.initializations)
        return _Region(callee, frozenset({ALWAYS, *every}) - guarded, frozenset().union(*tested))

    def _invokes(self, region: _Region) -> Iterator[Invoke]:
        invokes = self._program.function(region.function).invokes
        return (
            i for c, i in invokes.items() if region.has(c.condition) and not only_reports(c.word)
        )

    def _operations(self, region: _Region) -> Iterator[Operation]:
        """A subscript's condition is not kept, so each counts."""
        every = operations(self._model.reader.body(region.function))
        yield from (each for each in every if region.has(each.condition))
        yield from self._model.calls.operations_in(region.function, "operator[]")

    def _calls(self, region: _Region) -> Iterator[str]:
        user = region.function
        function = self._program.function(user)
        for invoke in self._invokes(region):
            call = invoke.call
            if not can_be_repeated(self._model, function, invoke):
                what = f"`{call.word}`" if call.word else "the function"
                yield f"call {what} at {self._model.place(user, call.first)}"
        # A body's facts lack it, so it counts wherever the function has it.
        if self._model.reader.has_in_body(user, "delete"):
            yield f"run the `delete` in {self._model.place(user)}"
        for operation in self._operations(region):
            if has_unseen_effect(self._model, operation, function):
                yield f"call `{operation.name}` at {self._model.place(user, operation.token)}"

    def _writes(self, region: _Region) -> Iterator[str]:
        user, points_to = region.function, self._flow.points_to
        function = self._program.function(user)
        stores = (
            w for root in function.copies_to for w in points_to.writes_through(function, root)
        )
        writes = [w for w in stores if region.has(w.condition) and w.is_sure]
        for invoke in self._invokes(region):
            made = (w for at in invoke.operands for w in points_to.writes_by(function, invoke, at))
            writes += (w for w in made if w.is_sure or isinstance(invoke.call.callee, Member))
        others = (write for write in writes if write.location.base not in region.flags)
        yield from sorted({each for write in others for each in self._seen(function, write)})

    def _seen(self, function: Function, write: Write) -> Iterable[str]:
        """The write, if it lands in storage that the copies share."""
        base, user = write.location.base, function.declaration
        by_report = isinstance(write.by, tuple) and only_reports(write.by.invoke.call.word)
        if write.is_initializer or by_report:
            return []
        if isinstance(base, Static):
            is_own = base.function is not None and base.function is self._static.function
            is_split = is_own or base in self._set_ups.caches
            if base.is_state and not is_split:
                return [f"write `{base.variable.name}` at {place_of(self._model, base)}"]
        is_holder = self._is_flag and user is self._static.function
        if is_holder and self._flow.points_to.as_borrowed(function, write.location):
            return [f"write to an object that is handed to {self._model.place(user)}"]
        return []


def _inside(function: Function, tests: set[int]) -> frozenset[int]:
    every = range(len(function.guards))
    return frozenset(c for c in every if (function.around([c]) & tests) - {ALWAYS})


def only_reports(name: str) -> bool:
    """A log or a check, by its name. Its state is meant to be written many times."""
    words = {word.lower() for word in _WORDS.findall(name)}
    return not words.isdisjoint(_REPORTING) and words.isdisjoint(_PREPARING)
