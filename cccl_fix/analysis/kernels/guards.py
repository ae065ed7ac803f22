"""The state on which a function's set-up of a kernel depends."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from cccl_fix.analysis.dataflow.call_sites import CallSite
from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.ir import OBJECT, Copy
from cccl_fix.analysis.dataflow.lowering import has_own_value
from cccl_fix.analysis.dataflow.models import may_be_stateful_macro
from cccl_fix.analysis.dataflow.origins import (
    FromInitialization,
    FromInput,
    FromKernel,
    FromOutside,
    FromStatic,
    Origin,
    Relation,
    Static,
)
from cccl_fix.analysis.dataflow.paths import ANY, Path, Root, overlap
from cccl_fix.analysis.dataflow.points_to import Write
from cccl_fix.analysis.dataflow.summaries import Called, Source, Under
from cccl_fix.analysis.kernels.answers import Answers
from cccl_fix.analysis.kernels.deciding_inputs import Deciders, DecidingInputs
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.kernels.sinks import KernelUse
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.holding import can_hold_address
from cccl_fix.facts.code import ALWAYS, Call, Lambda, Local, Member, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.workspace.limits import DECIDING_VALUES


class Skippable(NamedTuple):
    """A setting that a launch may have to do without."""

    function: Declaration
    call: Call
    tested: tuple[Root, ...]
    runners: tuple[Declaration, ...]
    """The functions that decide whether to call it, or a lambda around it."""
    judged: frozenset[Static]
    """What the data flow has found to decide on it."""


class Dependences(NamedTuple):
    guards: list[Static]
    """They decide whether the call is made, and the way to it writes them."""
    doubtful: list[Static]
    """The guards that only an unknown function may write, so that they may be settings."""
    readers: dict[Declaration, list[Static]]
    """The other functions through which a guard is read."""
    inputs: Deciders
    is_keyed: bool
    """Whether the kernel itself has a say, as in a set of those that are configured."""
    unexplained: list[Static | FromOutside]
    """They decide on the set-up and not on the launch, and are not seen to be written."""
    is_optional: bool
    """Whether the function may launch without the setting."""
    is_past_limit: bool
    """So much has a say that only the function's own statics were judged."""
    skippable: Skippable | None


class Guards:
    """Of one function."""

    def __init__(self, model: Model, function: Declaration) -> None:
        self._model = model
        self._flow = model.flow
        self._program = model.flow.program
        self._pointers = model.shared(PointerFlow)
        self._declaration = function
        self._function = self._program.function(function)
        self._inputs = DecidingInputs(model, function)
        self._shared: dict[frozenset[Origin], set[int]] = {}

    def of(
        self,
        site: CallSite,
        kernels: frozenset[Entity],
        inner: Deciders,
        *,
        is_setting: bool,
        also_launches: bool,
    ) -> Dependences:
        """`inner` decide on the set-up inside the callee.

        A setting that is skipped breaks a launch, so its conditions are followed into every callee.
        For any other call, and around one that also launches, only the state that this function
        keeps counts.
        """
        inside = self._inside(site, inner.guards)
        kernel = self._kernel_at(site) or frozenset(map(FromKernel, kernels))
        own = list(self._own_tests(site, kernel)) if is_setting and not also_launches else []
        sizes = list(self._inputs.passed_for(site, inner.sizes))
        sizes = [each for each in sizes if not self._is_size_of_launches(each, kernel)]
        own += sizes if not also_launches else ()
        alone = self._follow([*inside, *own])
        may_part = not also_launches or self._has_other_launch(site)
        is_kept_here = may_part and self._keeps_state(site, is_setting)
        around: list[Source] = [Under(site.call.condition)] if is_kept_here else []
        around += sizes if sizes and self._has_statics else ()
        every = alone | self._follow(around)
        is_past_limit = len({o for o in every if not _has_reader(o)}) > DECIDING_VALUES
        if is_past_limit:
            every = frozenset(filter(self._is_own_state, every))
            alone &= every
        reads = sorted((o for o in every if isinstance(o, FromStatic)), key=_order)
        writers = [self._declaration, *self._runners(site)]
        if not is_setting:
            reads = [read for read in reads if _is_kept_by(read.static, writers)]
        writes = {read: self._writes(read, writers) for read in reads if read.static.is_state}
        for static in dict.fromkeys(read.static for read in writes if is_setting and read in alone):
            of_static = [read for read in writes if read.static == static]
            if not any(writes[read] for read in of_static):
                below = self._writers_below(of_static)
                if self._has_own_set_up([*below, *(read.reader for read in of_static)]):
                    alone -= set(of_static)
                else:
                    writes |= {read: self._writes(read, below) for read in of_static}
        written = [
            r for r in writes if writes[r] or (r in alone and self._may_be_written(r.static))
        ]
        once = [o.static for o in every if isinstance(o, FromInitialization) and o.static.is_state]
        guards = list(
            dict.fromkeys(
                [*sorted(once, key=lambda static: static.place), *(r.static for r in written)]
            )
        )
        sure = {*once, *(r.static for r in written if any(map(self._sets_flag, writes[r])))}
        return Dependences(
            guards,
            [s for s in guards if s not in sure and s.function is not self._declaration],
            _readers(read for read in written if is_setting and read in alone),
            self._inputs.deciding(alone, site, own, inner, is_setting=is_setting),
            self._is_keyed(site, every),
            _unexplained(alone, guards) if is_setting else [],
            is_optional=bool(own),
            is_past_limit=is_past_limit,
            skippable=self._skippable(site, [*inside, *own], every) if is_setting else None,
        )

    def _skippable(
        self, site: CallSite, tests: list[Source], origins: frozenset[Origin]
    ) -> Skippable | None:
        tested = tuple(dict.fromkeys(each.root for each in tests if isinstance(each, Path)))
        is_handed = site.handed_at is not None or any(isinstance(t, Called) for t in tests)
        runners = tuple(self._runners(site)) if is_handed else ()
        if not tested and not runners:
            return None
        judged = (o.static for o in origins if isinstance(o, FromStatic | FromInitialization))
        return Skippable(self._declaration, site.call, tested, runners, frozenset(judged))

    def _is_own_state(self, origin: Origin) -> bool:
        return (
            isinstance(origin, FromStatic | FromInitialization)
            and origin.static.function is self._declaration
        )

    def _sets_flag(self, write: Write) -> bool:
        """A callee that stores what it is given may only be passing some other state on."""
        source = write.by.source.root if isinstance(write.by, Copy) else None
        is_given = isinstance(source, Local) and source.position is not None
        return write.is_sure and (not is_given or source in self._function.parameters)

    def _may_be_written(self, static: Static) -> bool:
        """A function's variable that starts as a literal is there to be written, seen or not."""
        local = static.variable
        is_private = static.function is self._declaration or not _is_handed_out(static)
        if is_private and isinstance(local, Local):
            return static.can_change and not has_own_value(local)
        return static.can_change and static in self._behind_stores

    @cached_property
    def _behind_stores(self) -> set[Static]:
        """The statics whose addresses may get into a pointer that the function stores through."""
        function = self._function
        stores = (
            copy for copies in function.copies_to.values() for copy in copies if copy.is_store
        )
        pointers = (
            Path(copy.target.root) for copy in stores if isinstance(copy.target.root, Local)
        )
        origins = self._flow.follow(function, pointers, Relation.VALUE)
        return {origin.static for origin in origins if isinstance(origin, FromStatic)}

    def _follow(self, sources: Iterable[Source]) -> frozenset[Origin]:
        return self._flow.follow(self._function, sources, Relation.DEPENDENCE)

    def _has_other_launch(self, site: CallSite) -> bool:
        words = {site.call.word, *self._pointers.launching_words}
        calls = (call for call in self._function.invokes if call is not site.written)
        return any(call.launch or call.word in words for call in calls)

    def _inside(self, site: CallSite, inputs: Iterable[FromInput]) -> list[Source]:
        """What decides once the written call is made."""
        if not (invoke := self._inputs.invoke_of(site)):
            return []
        if site.handed_at is not None:
            found = self._follow(self._flow.deciding_in(self._function, invoke, site.handed_at))
            # A dependency's method, such as pybind11's `def`, only registers a named function.
            is_method = isinstance(invoke.call.callee, Member)
            return [each for each in found if not (is_method and isinstance(each, FromOutside))]
        around = self._function.handed.get(invoke.call, ())
        macros = [(outer, position) for outer, position in around if outer.call.word.isupper()]
        return [
            *self._inputs.passed_for(site, inputs),
            *(FromOutside(m.call.word) for m, _ in macros if may_be_stateful_macro(m.call)),
            # A macro that is not defined may test its other arguments first.
            *(
                path
                for outer, at in macros
                for other, path in outer.operands.items()
                if other not in (at, OBJECT)
            ),
        ]

    def _is_size_of_launches(self, size: Source, kernel: frozenset[Origin]) -> bool:
        """A set-up that goes by the very size of the launch is enough, whatever led to it."""
        local = size.root if isinstance(size, Path) and size.fields in ((), (ANY,)) else None
        if not isinstance(local, Local) or local.is_static or local.type.is_reference:
            return False
        writes = self._flow.points_to.writes_to(self._function, local, ANY)
        if any(write.is_sure and not write.is_initializer for write in writes):
            return False
        calls = [use.site.call for use in self._uses_of(kernel) if use.launches]
        given = (
            call.launch.configuration[2:3] if call.launch else call.arguments for call in calls
        )
        return bool(calls) and all(
            any(isinstance(each, Name) and each.local is local for each in values)
            for values in given
        )

    def _uses_of(self, kernel: frozenset[Origin]) -> list[KernelUse]:
        groups = {id(g): g for origin in kernel for g in self._uses_by_origin.get(origin, ())}
        return [use for group in groups.values() for use in group]

    def _own_tests(self, site: CallSite, kernel: frozenset[Origin]) -> Iterator[Source]:
        """What decides on the launch too cannot leave a launch without its set-up."""
        shared = self._shared_with_launches(kernel)

        def outer(condition: int) -> Iterator[int]:
            return (each for each in self._function.guards[condition].within if each not in shared)

        for condition in closure({site.call.condition} - shared - {ALWAYS}, outer):
            yield from self._flow.test_of(self._function, condition)

    def _shared_with_launches(self, kernel: frozenset[Origin]) -> set[int]:
        """The conditions around its kernel's launches. Each arm of a dispatch has its own pair."""
        if kernel not in self._shared:
            uses = self._uses_of(kernel)
            launches = {self._tested(use.site.call.condition) for use in uses if use.launches}
            set_ups = self._function.around(
                use.site.call.condition for use in uses if not use.launches
            )
            if launches <= set_ups or not launches:
                self._shared[kernel] = self._function.around(
                    u.site.call.condition for u in uses if u.launches
                )
            else:
                each = (self._function.around([u.site.call.condition]) for u in uses if u.launches)
                self._shared[kernel] = set.intersection(*each)
        return self._shared[kernel]

    def _tested(self, condition: int) -> int:
        """The nearest that is more than the absence of an early exit."""
        while len((guard := self._function.guards[condition]).within) > 1:
            condition = guard.within[0]
        return condition

    @cached_property
    def _uses_by_origin(self) -> dict[Origin, list[list[KernelUse]]]:
        """In groups, since one variable may stand for thousands of kernels."""
        groups: dict[frozenset[Origin], list[KernelUse]] = defaultdict(list)
        for use in self._pointers.uses_in(self._declaration):
            groups[use.origins].append(use)
        found = defaultdict(list)
        for origins, group in groups.items():
            for origin in origins:
                found[origin].append(group)
        return found

    def _kernel_at(self, site: CallSite) -> frozenset[Origin]:
        found = [use.origins for use in self._pointers.uses_at(site)]
        return found[0] if len(found) == 1 else frozenset[Origin]().union(*found)

    def _is_keyed(self, site: CallSite, deciding: frozenset[Origin]) -> bool:
        positions = {origin.position for origin in deciding if isinstance(origin, FromInput)}
        kernel = self._kernel_at(site) if positions else ()
        return any(isinstance(o, FromInput) and o.position in positions for o in kernel)

    def _keeps_state(self, site: CallSite, is_setting: bool) -> bool:
        if site.call.condition == ALWAYS:
            return False
        if self._has_statics or (not is_setting and self._lambdas_around(site)):
            return True
        return not is_setting and bool(
            self._model.shared(Answers, self._declaration).statics_filled_by(site)
        )

    @cached_property
    def _has_statics(self) -> bool:
        """Its own, or others that it assigns to."""
        function = self._function
        assigned = (Path(name) for name in function.names.values() if name in function.copies_to)
        bases = (self._program.location_of(function, path).base for path in assigned)
        return bool(function.initializations) or any(isinstance(base, Static) for base in bases)

    def _lambdas_around(self, site: CallSite) -> list[Lambda]:
        closures = self._function.closures
        around = self._function.around([site.call.condition]) if closures else ()
        return [closures[condition] for condition in sorted(around) if condition in closures]

    def _runners(self, site: CallSite) -> Iterator[Declaration]:
        """The functions that are handed the callee, or a lambda that calls it."""
        function, invokes = self._function, []
        for each in self._lambdas_around(site):
            for holder in self._flow.forward.holders(function, each):
                invokes += [invoke for invoke, _ in self._program.uses_as_operand(function, holder)]
        if site.handed_at is not None and (invoke := self._inputs.invoke_of(site)):
            invokes.append(invoke)
        for invoke in invokes:
            targets = self._program.callees.of(function, invoke).for_effects.targets
            yield from targets.definitions if targets else ()

    def _writes(self, read: FromStatic, functions: Iterable[Declaration]) -> list[Write]:
        return [
            write
            for function in map(self._program.function, functions)
            for write in self._flow.points_to.static_writes(function, read.static)
            if overlap(write.location.fields, read.fields) and _changes(write, read.static)
        ]

    def _writers_below(self, reads: list[FromStatic]) -> list[Declaration]:
        """Among the functions that read a static. Failing those, among all that this one calls."""
        static = reads[0].static
        if static.function is self._declaration or not static.can_change:
            return []

        def writing(functions: Iterable[Declaration]) -> list[Declaration]:
            writes, lowered = self._flow.points_to.static_writes, self._program.function
            some = (each for each in functions if writes(lowered(each), static))
            return [each for each in some if any(self._writes(read, [each]) for read in reads)]

        found = writing(dict.fromkeys(read.reader for read in reads if read.reader))
        return found if found or not _can_be_set(static) else writing(self._callees)

    def _has_own_set_up(self, functions: Iterable[Declaration | None]) -> bool:
        """State that goes through another kernel's set-up or launch is judged with that one."""
        return any(next(self._pointers.uses_in(each), None) for each in functions if each)

    @cached_property
    def _callees(self) -> list[Declaration]:
        def called_by(caller: Declaration) -> Iterator[Declaration]:
            lowered = self._program.function(caller)
            for invoke in lowered.invokes.values():
                targets = self._program.callees.of(lowered, invoke).for_effects.targets
                yield from targets.definitions if targets else ()

        return closure([self._declaration], called_by)


def _has_reader(origin: Origin) -> bool:
    return isinstance(origin, FromStatic) and origin.reader is not None


def _readers(reads: Iterable[FromStatic]) -> dict[Declaration, list[Static]]:
    found = defaultdict(list)
    for read in reads:
        is_accessor = read.reader is read.static.function and _is_handed_out(read.static)
        if read.reader and not is_accessor:
            found[read.reader].append(read.static)
    return found


def _unexplained(deciding: frozenset[Origin], guards: list[Static]) -> list[Static | FromOutside]:
    statics = {origin.static for origin in deciding if isinstance(origin, FromStatic)} - set(guards)
    # What the runtime says of a device is the same for every library.
    statics = {each for each in statics if each.variable.type.name[-1:] != ("cudaDeviceProp",)}
    outside = (origin for origin in deciding if isinstance(origin, FromOutside))
    return [
        *sorted(filter(_can_be_set, statics), key=lambda static: static.place),
        *sorted(outside, key=lambda origin: origin.name),
    ]


def _changes(write: Write, static: Static) -> bool:
    is_through_pointer = write.location.derefs > 0 or not static.variable.type.is_const
    return static.can_change and is_through_pointer and not write.is_initializer


def _is_kept_by(static: Static, functions: list[Declaration]) -> bool:
    """Whether they can name it, or get it from an accessor."""
    holder = static.function
    if holder is None or holder in functions:
        return True
    return holder.type.is_reference or bool(holder.type.pointers)


def _can_be_set(static: Static) -> bool:
    """By code elsewhere."""
    return static.can_change and (not static.function or _is_handed_out(static))


def _is_handed_out(static: Static) -> bool:
    function = static.function
    if function is None:
        return False
    return can_hold_address(function.type) or any(
        p.type.pointers > 1 or (p.type.pointers and p.type.is_reference)
        for p in function.parameters
    )


def _order(read: FromStatic) -> tuple[object, ...]:
    return read.static.place, read.fields, repr(read.reader)
