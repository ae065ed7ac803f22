"""The state on which a function's set-up of a kernel depends, and the state that takes its answer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from cccl_fix.analysis.dataflow.call_sites import CallSite
from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.ir import OBJECT
from cccl_fix.analysis.dataflow.origins import (
    FromInitialization,
    FromInput,
    FromOutside,
    FromStatic,
    Location,
    Origin,
    Relation,
    Static,
)
from cccl_fix.analysis.dataflow.paths import ANY, HANDLE, RETURNED, THIS, Fields, Path, overlap
from cccl_fix.analysis.dataflow.points_to import Write
from cccl_fix.analysis.dataflow.summaries import Under
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.kernels.runtime import KERNEL_HANDLES
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.holding import STATUSES
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.facts.code import ALWAYS, Call, Lambda, Local, Name
from cccl_fix.facts.declarations import Declaration


class Dependences(NamedTuple):
    guards: list[Static]
    """They decide whether the call is made, and the way to it writes them."""
    doubtful: list[Static]
    """The guards that only an unknown function may write, so that they may be settings."""
    readers: dict[Declaration, list[Static]]
    """The other functions through which a guard is read."""
    inputs: frozenset[FromInput]
    """The guards that the function's caller holds."""
    is_keyed: bool
    """Whether the kernel itself has a say, as in a set of those that are configured."""
    unexplained: list[Static | FromOutside]
    """They decide on the set-up and not on the launch, and are not seen to be written."""


class LaunchState:
    """Of one function."""

    def __init__(self, model: Model, function: Declaration) -> None:
        self._model = model
        self._flow = model.flow
        self._declaration = function
        self._function = model.flow.program.function(function)
        self._launched_under: dict[frozenset[Origin], set[int]] = {}

    def dependences(
        self, site: CallSite, held_by_caller: Iterable[FromInput], *, configures: bool
    ) -> Dependences:
        """`held_by_caller` are the inputs that guard the set-up inside the callee."""
        inside = self._deciding_inside(site, held_by_caller)
        deciding = set(inside)
        if configures or inside or self._may_keep_state(site):
            deciding |= self._flow.of(
                self._function, Under(site.call.condition), Relation.DEPENDENCE
            )
        reads = sorted(
            (o for o in deciding if isinstance(o, FromStatic) and o.static.is_state), key=_order
        )
        once = [o.static for o in deciding if isinstance(o, FromInitialization)]
        callees = (
            [read.reader for read in reads if read.reader] if configures else self._runners(site)
        )
        writes = {read: self._writes_of(read, callees, is_deep=configures) for read in reads}
        written = [read.static for read in reads if writes[read]]
        guards = [
            static
            for static in dict.fromkeys([*sorted(once, key=_place), *written])
            if static.is_state
        ]
        sure = {*once, *(read.static for read in reads if any(w.is_sure for w in writes[read]))}
        readers: dict[Declaration, list[Static]] = defaultdict(list)
        for read in (read for read in reads if configures and writes[read]):
            if read.reader and not _is_accessor_of(read.reader, read.static):
                readers[read.reader].append(read.static)
        inputs = [origin for origin in deciding if isinstance(origin, FromInput)]
        kernel = {
            o.position for use in self._uses_at(site) for o in use if isinstance(o, FromInput)
        }
        return Dependences(
            guards,
            [s for s in guards if s not in sure and s.function is not self._declaration],
            readers,
            frozenset(each for each in inputs if configures and self._is_written(each)),
            any(each.position in kernel for each in inputs),
            self._unexplained(site, inside, guards) if configures else [],
        )

    def filled_by(self, site: CallSite) -> list[Static]:
        """The statics that the call's answer goes into."""
        statics = {at.base for at in self._reached_by_answer(site) if isinstance(at.base, Static)}
        return sorted((static for static in statics if static.is_state), key=_place)

    def lets_answer_out(self, site: CallSite, *, is_handle: bool) -> bool:
        """Whether a caller can learn more of a query than whether it failed, statics aside."""
        reached, returned = self._reached_by_answer(site), self._declaration.type
        if is_handle:  # What the driver goes on to say of a handle is the same in every library.
            is_returned = any(location.base is RETURNED for location in reached)
            if is_returned and self._returns_handle():
                return True
        elif returned.pointers or {"void", *STATUSES}.isdisjoint(returned.name[-1:]):
            return True
        as_input = self._flow.program.as_input
        outlasting = (at for at in reached if at.derefs or isinstance(at.base, Name))
        return any(
            isinstance(at.base, Name) or as_input(self._function, at.base, ()) for at in outlasting
        )

    def consults(self, static: Static) -> bool:
        """Whether it goes on to use the static's value, and does not only store to it."""
        written = self._written_fields(static)
        read = self._read_fields.get(static, ())
        return bool(read) and (not written or any(overlap(a, b) for a in read for b in written))

    def other_state_in(self, static: Static) -> list[str]:
        """The fields of a static object with which this function has nothing to do."""
        used = {
            fields[:1]
            for fields in (*self._read_fields.get(static, ()), *self._written_fields(static))
        }
        if not used or not used.isdisjoint([(), (ANY,)]):
            return []
        lookup = self._model.lookup
        owners = lookup.classes(Typed(static.variable.type, static.holder)) or []
        fields = (d for d in lookup.members(owners, "") if d.is_field and Static(d).is_state)
        return [d.name for d in fields if (d.name,) not in used]

    def _deciding_inside(self, site: CallSite, inputs: Iterable[FromInput]) -> set[Origin]:
        function, flow = self._function, self._flow
        invoke = function.invokes.get(site.written) if isinstance(site.written, Call) else None
        if invoke is None:
            return set()
        sources = flow.across(function, invoke, inputs)
        if site.handed_at is not None:
            sources = flow.deciding_in(function, invoke, site.handed_at)
        return set(flow.follow(function, sources, Relation.DEPENDENCE))

    def _may_keep_state(self, site: CallSite) -> bool:
        """A query that is skipped matters only if something stands in for its answer."""
        if site.call.condition == ALWAYS:
            return False
        if self._function.initializations or self._lambdas_around(site) or self.filled_by(site):
            return True
        location_of = self._flow.program.location_of
        stored = (
            name for name in self._function.names.values() if name in self._function.copies_to
        )
        return any(isinstance(location_of(self._function, Path(n)).base, Static) for n in stored)

    def _lambdas_around(self, site: CallSite) -> list[Lambda]:
        return [each for each in self._function.closures.values() if site.written in each.calls]

    def _runners(self, site: CallSite) -> list[Declaration]:
        """The functions that are handed the callee, or a lambda that calls it."""
        function, program = self._function, self._flow.program
        holders = (
            h
            for each in self._lambdas_around(site)
            for h in self._flow.forward.holders(function, each)
        )
        invokes = [
            invoke for holder in holders for invoke, _ in program.uses_as_operand(function, holder)
        ]
        if site.handed_at is not None and isinstance(site.written, Call):
            invokes.append(function.invokes[site.written])
        found = (program.callees.of(function, invoke).targets for invoke in invokes)
        return [definition for targets in found if targets for definition in targets.definitions]

    def _writes_of(
        self, read: FromStatic, readers: list[Declaration], *, is_deep: bool
    ) -> list[Write]:
        """Those of the function and the readers. Failing those, of anything that it calls."""

        def writes_in(functions: Iterable[Declaration]) -> list[Write]:
            lowered = map(self._flow.program.function, functions)
            every = (
                w for each in lowered for w in self._flow.points_to.static_writes(each, read.static)
            )
            return [
                w
                for w in every
                if overlap(w.location.fields, read.fields) and _changes(w, read.static)
            ]

        found = writes_in([self._declaration, *readers])
        is_private = read.static.function is self._declaration
        return found if found or is_private or not is_deep else writes_in(self._all_callees)

    @cached_property
    def _all_callees(self) -> list[Declaration]:
        def callees(caller: Declaration) -> Iterator[Declaration]:
            lowered = self._flow.program.function(caller)
            for invoke in lowered.invokes.values():
                targets = self._flow.program.callees.of(lowered, invoke).targets
                yield from targets.definitions if targets else ()

        return closure([self._declaration], callees)

    def _is_written(self, given: FromInput) -> bool:
        function = self._function
        root = THIS if given.position == OBJECT else function.parameters[given.position]
        writes = self._flow.points_to.writes_to(
            function, root, given.fields[0] if root is THIS else ANY
        )
        return any(
            w.location.derefs and w.is_sure and overlap(w.location.fields, given.fields)
            for w in writes
        )

    def _unexplained(
        self, site: CallSite, inside: set[Origin], guards: list[Static]
    ) -> list[Static | FromOutside]:
        """What decides on the launch too cannot leave a launch without its set-up."""
        shared = self._conditions_of_launches(site)

        def outer(condition: int) -> Iterator[int]:
            return (each for each in self._function.guards[condition].within if each not in shared)

        own = closure({site.call.condition} - shared - {ALWAYS}, outer)
        tests = (source for each in own for source in self._flow.test_of(self._function, each))
        deciding = inside | self._flow.follow(self._function, tests, Relation.DEPENDENCE)
        statics = {o.static for o in deciding if isinstance(o, FromStatic)} - set(guards)
        outside = (origin for origin in deciding if isinstance(origin, FromOutside))
        return [
            *sorted(filter(_can_be_set, statics), key=_place),
            *sorted(outside, key=lambda each: each.name),
        ]

    def _conditions_of_launches(self, site: CallSite) -> set[int]:
        """Those around the launches of the kernel that the call configures."""
        kernel = frozenset[Origin]().union(*self._uses_at(site))
        if kernel not in self._launched_under:
            found = (c for origin in kernel for c in self._launches.get(origin, ()))
            guards = self._function.guards
            self._launched_under[kernel] = set(closure(found, lambda c: guards[c].within[:1]))
        return self._launched_under[kernel]

    @cached_property
    def _launches(self) -> dict[Origin, set[int]]:
        """The conditions of the launches of each kernel. Kernels in one variable share a set."""
        by_variable: dict[frozenset[Origin], set[int]] = defaultdict(set)
        for use in self._model.shared(PointerFlow).uses_in(self._declaration):
            if use.launches:
                by_variable[use.origins].add(use.site.call.condition)
        found: dict[Origin, set[int]] = {}
        for origins, conditions in by_variable.items():
            for origin in origins:
                found[origin] = found[origin] | conditions if origin in found else conditions
        return found

    def _uses_at(self, site: CallSite) -> list[frozenset[Origin]]:
        return [use.origins for use in self._model.shared(PointerFlow).uses_at(site)]

    def _reached_by_answer(self, site: CallSite) -> list[Location]:
        function, written = self._function, site.written
        invoke = function.invokes.get(written) if isinstance(written, Call) else None
        starts = (
            self._flow.forward.outputs_of(function, invoke)
            if invoke
            else [Location(written, (), 0)]
        )
        return self._flow.forward.reached_from(function, starts, Relation.DEPENDENCE)

    def _returns_handle(self) -> bool:
        name = self._declaration.type.name
        origins = self._flow.of(self._function, Path(RETURNED, (HANDLE,)), Relation.VALUE)
        return bool(origins) and not {*KERNEL_HANDLES, "auto"}.isdisjoint(name)

    def _written_fields(self, static: Static) -> set[Fields]:
        return {
            w.location.fields for w in self._flow.points_to.static_writes(self._function, static)
        }

    @cached_property
    def _read_fields(self) -> dict[Static, set[Fields]]:
        """Of the statics that its result, its conditions, its stores and its launches rest on."""
        function, program = self._function, self._flow.program
        paths = [Path(RETURNED), *filter(None, (guard.test for guard in function.guards))]
        copies = (copy for each in function.copies_to.values() for copy in each)
        paths += [c.source for c in copies if c.is_store or isinstance(c.target.root, Local)]
        for use in self._model.shared(PointerFlow).uses_in(self._declaration):
            call = use.site.call
            values = [*call.arguments, *(call.launch.configuration if call.launch else ())]
            paths += [program.path(function, value) for value in values if use.launches]
        found: dict[Static, set[Fields]] = defaultdict(set)
        for origin in self._flow.follow(function, paths, Relation.DEPENDENCE):
            if isinstance(origin, FromStatic):
                found[origin.static].add(origin.fields)
        return found


def _changes(write: Write, static: Static) -> bool:
    """Of a constant, only what it points to can change."""
    if static.variable.type.is_const:
        return write.is_sure and write.location.derefs > 0
    return not write.is_initializer


def _can_be_set(static: Static) -> bool:
    """A local static that nothing in its function writes, and that is not handed out, cannot."""
    returned = static.function.type if static.function else None
    is_handed_out = returned is None or returned.is_reference or bool(returned.pointers)
    return static.is_state and not static.variable.type.is_const and is_handed_out


def _is_accessor_of(function: Declaration, static: Static) -> bool:
    return function is static.function and bool(
        function.type.is_reference or function.type.pointers
    )


def _place(static: Static) -> tuple[int, int, str]:
    return static.holder.file.index, static.variable.token.start, static.variable.name


def _order(read: FromStatic) -> tuple[object, ...]:
    return _place(read.static), read.fields, repr(read.reader)
