"""Follows a value backwards through a function, and through the summaries of its callees.

A function's summary says where each of its outputs comes from, in terms of its inputs and of
statics. Each part of it is worked out when a caller first asks.
"""

from collections.abc import Iterable, Iterator

from cccl_fix.analysis.dataflow import models
from cccl_fix.analysis.dataflow.callees import Callee
from cccl_fix.analysis.dataflow.fixpoint import Solver, closure, solved
from cccl_fix.analysis.dataflow.ir import OBJECT, Copy, Function, Invoke, Item
from cccl_fix.analysis.dataflow.origins import (
    FromInitialization,
    FromInput,
    FromKernel,
    FromLambdaParameter,
    FromOutside,
    FromStatic,
    Location,
    Origin,
    Relation,
    Static,
)
from cccl_fix.analysis.dataflow.paths import (
    ANY,
    HANDLE,
    RESULT,
    RETURNED,
    THIS,
    Fields,
    Path,
    Root,
    joined,
    remainder,
)
from cccl_fix.analysis.dataflow.points_to import CallWrite, PointsTo, Write
from cccl_fix.analysis.dataflow.program import Program
from cccl_fix.analysis.sema.call_graph import Targets
from cccl_fix.analysis.sema.holding import STATUSES, can_hold_address, can_hold_kernel
from cccl_fix.analysis.sema.kernels import Kernels
from cccl_fix.analysis.sema.lookup import Lookup, Typed
from cccl_fix.facts.code import Call, Expression, Local, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType

VALUE, DEPENDENCE = Relation.VALUE, Relation.DEPENDENCE
_Source = Path | Origin
"""One step back: a path of the same function, or the end of the way."""
_EVERY_OPERAND = (OBJECT, models.ARGUMENTS)


class DataFlow(Solver):
    def __init__(self, program: Program, lookup: Lookup, kernels: Kernels) -> None:
        self.program = program
        self.points_to = PointsTo(program)
        super().__init__(shared_with=self.points_to)
        self._callees = program.callees
        self._lookup = lookup
        self._kernels = kernels

    def origins(
        self, value: Expression, function: Declaration, fields: Fields = ()
    ) -> frozenset[Origin]:
        """Where `value.fields` may come from."""
        lowered = self.program.function(function)
        return self.of(lowered, self.program.path(lowered, value).extended(fields), VALUE)

    def stored_in(
        self, writer: Declaration, base: Root | Static, fields: Fields
    ) -> frozenset[Origin]:
        """Where the values come from that a function stores in a variable from outside it."""
        function, found = self.program.function(writer), set[Origin]()
        for write in self.points_to.static_writes(function, base):
            if (rest := remainder(write.location.fields, fields)) is not None:
                found.update(
                    self.follow(function, self.stored_by(function, write, rest, VALUE), VALUE)
                )
        return frozenset(found)

    def of(self, function: Function, path: Path, relation: Relation) -> frozenset[Origin]:
        fields = joined(path.fields, (ANY,)) if relation is DEPENDENCE else path.fields
        return self._of(function, path.root, fields, relation)

    def follow(
        self, function: Function, sources: Iterable[_Source], relation: Relation
    ) -> Iterator[Origin]:
        for source in sources:
            if isinstance(source, Path):
                yield from self.of(function, source, relation)
            else:
                yield source

    @solved
    def _of(
        self, function: Function, root: Root, fields: Fields, relation: Relation
    ) -> Iterator[Origin]:
        return self.follow(function, self._sources(function, root, fields, relation), relation)

    def _sources(
        self, function: Function, root: Root, fields: Fields, relation: Relation
    ) -> Iterator[_Source]:
        if isinstance(root, Name):
            yield from self._outside(function, root, fields, relation)
            return
        if isinstance(root, Local):
            yield from self._received(function, root, fields, relation)
            if not _is_followed(root, fields, relation):
                return
        elif isinstance(root, Call):
            yield from self.result(function, function.invokes[root], fields, relation)
        else:
            for copy in function.copies_to.get(root, ()):
                if (
                    not copy.is_store
                    and (rest := remainder(copy.target.fields, fields)) is not None
                ):
                    yield from self._copied(function, copy, rest, relation)
        yield from self._written(function, root, fields, relation)

    def _received(
        self, function: Function, local: Local, fields: Fields, relation: Relation
    ) -> Iterator[_Source]:
        if given := self.program.as_input(function, local, fields):
            yield given
        elif local.is_static:
            yield FromStatic(Static(local, function.declaration), fields)
        elif local.is_closure_input and _is_followed(local, fields, relation):
            yield FromLambdaParameter(local, fields)
            if lambda_ := function.closure_of.get(local):
                position = lambda_.parameters.index(local)
                yield from self._passed_to(function, lambda_, position, fields, relation)

    def _outside(
        self, function: Function, name: Name, fields: Fields, relation: Relation
    ) -> Iterator[_Source]:
        context = function.declaration
        if name is not THIS and (kernels := self._kernels.named_by(name, context)):
            if relation is VALUE and fields[:1] not in ((RESULT,), (HANDLE,)):
                yield from map(FromKernel, kernels)
            return
        base, inner, _ = self.program.location_of(function, Path(name, fields))
        if isinstance(base, Static):
            yield FromStatic(base, inner)
            if relation is VALUE and not base.is_on_device:
                yield from self._handed_out(base.holder, inner)
        elif base is THIS and name is not THIS:
            yield Path(THIS, inner)
        elif base is THIS:
            yield from filter(None, [self.program.as_input(function, THIS, fields)])
            yield from self._written(function, THIS, fields, relation)
        elif fields[:1] == (RESULT,) and relation is VALUE:
            for found in self._lookup.declarations(name.parts, context):
                for getter in self._lookup.entity(found).definitions:
                    yield from self._handed_out(getter, fields[1:])

    def _handed_out(self, getter: Declaration, fields: Fields) -> Iterator[FromKernel]:
        """The kernels that a function returns, or that a variable starts with."""
        has_value = getter.is_definition or getter.initializer
        if has_value and not getter.is_closure and can_hold_kernel(getter.type):
            found = self.of(self.program.function(getter), Path(RETURNED, fields), VALUE)
            yield from (FromKernel(o.kernel, getter) for o in found if isinstance(o, FromKernel))

    def _written(
        self, function: Function, root: Root, fields: Fields, relation: Relation
    ) -> Iterator[_Source]:
        field = fields[0] if root is THIS and fields else ANY
        for write in self.points_to.writes_to(function, root, field):
            rest = remainder(write.location.fields, fields)
            if rest is None and self._lookup.share_a_union(write.location.fields, fields):
                rest = ()
            if rest is not None:
                yield from self.stored_by(function, write, rest, relation)

    def stored_by(
        self, function: Function, write: Write, fields: Fields, relation: Relation
    ) -> Iterator[_Source]:
        """What a write puts into these fields of its location."""
        if isinstance(write.by, Copy):
            yield from self._copied(function, write.by, fields, relation)
            return
        yield from self._stored_by_call(function, write.by, fields, relation)
        if relation is DEPENDENCE:
            yield from self.control(function, write.by.invoke.call.condition)

    def _copied(
        self, function: Function, copy: Copy, fields: Fields, relation: Relation
    ) -> Iterator[_Source]:
        if relation is DEPENDENCE:
            yield from self.control(function, copy.condition)
        if copy.is_computed:
            yield from [copy.source] if relation is DEPENDENCE else ()
        elif copy.item:
            yield from map(copy.source.extended, self._parts_of(function, copy.item, fields))
        else:
            yield copy.source.extended(fields)

    def _parts_of(self, function: Function, item: Item, fields: Fields) -> list[Fields]:
        """Which fields of an item are these fields of the object that it helps to initialize."""
        if fields in ((), (ANY,)):
            return [fields]
        is_class = item.type is not None and not item.type.is_array
        typed = Typed(item.type, function.declaration) if item.type and is_class else None
        names = self._lookup.fields_of_aggregate(typed)
        if names is None:
            return _as_element_or_part(fields)
        as_copy = [fields] if item.position == 0 else []
        return [fields[1:]] if names[item.position :][:1] == [fields[0]] else as_copy

    def result(
        self, function: Function, invoke: Invoke, fields: Fields, relation: Relation
    ) -> Iterator[_Source]:
        call, callee = invoke.call, self._callees.of(function, invoke)
        operands = self.program.operands_at
        if callee.targets:
            output = OBJECT if callee.constructs else None
            found = self._output(callee.targets, output, fields, relation)
            yield from self.across(function, invoke, found)
        elif callee.constructs and call.braces:
            yield Path(call.braces, fields)
        elif callee.constructs:
            for _, path in operands(function, invoke, (models.ARGUMENTS,)):
                yield from map(path.extended, _as_element_or_part(fields))
        elif callee.is_value:
            yield invoke.operands[OBJECT].extended((RESULT, *fields))
        if callee.model:
            for position, path in operands(function, invoke, callee.model.returns):
                parts = [fields] if position == OBJECT else _as_element_or_part(fields)
                yield from map(path.extended, parts)
        if callee.is_unknown or (relation is DEPENDENCE and callee.model) or _is_open(callee):
            is_own = callee.is_value and relation is VALUE  # That was followed to its result.
            positions = (models.ARGUMENTS,) if is_own else _EVERY_OPERAND
            yield from (path.extended((ANY,)) for _, path in operands(function, invoke, positions))
        if relation is DEPENDENCE:
            yield from self._outside_state(function, invoke)

    def _stored_by_call(
        self, function: Function, write: CallWrite, fields: Fields, relation: Relation
    ) -> Iterator[_Source]:
        invoke, position, change = write
        callee = self._callees.of(function, invoke)
        if callee.targets:
            found = self._output(callee.targets, position, joined(change.fields, fields), relation)
            yield from self.across(function, invoke, found)
        for store in callee.model.stores if callee.model else ():
            if store.target == position:
                for _, path in self.program.operands_at(function, invoke, store.sources):
                    yield from map(path.extended, _as_element_or_part(fields))
        if callee.is_unknown or (relation is DEPENDENCE and callee.model):
            operands = self.program.operands_at(function, invoke, _EVERY_OPERAND)
            yield from (path.extended((ANY,)) for at, path in operands if at != position)
        if relation is DEPENDENCE:
            yield from self._outside_state(function, invoke)

    def _outside_state(self, function: Function, invoke: Invoke) -> Iterator[FromOutside]:
        """A method is taken to keep its state in its object."""
        call, callee = invoke.call, self._callees.of(function, invoke)
        if callee.is_foreign and callee.is_unknown and isinstance(call.callee, Name):
            yield FromOutside(call.word, function.declaration, call.first)

    @solved
    def _output(
        self, targets: Targets, position: int | None, fields: Fields, relation: Relation
    ) -> Iterator[Origin]:
        """Of all candidates: what they return (position None), or store through an input."""
        for definition in targets.definitions:
            if position is None and not _carries(definition.type, fields, relation):
                continue
            callee = self.program.function(definition)
            found = self.follow(callee, self.output(callee, position, fields, relation), relation)
            yield from _exported(found, definition, relation)

    def output(
        self, function: Function, position: int | None, fields: Fields, relation: Relation
    ) -> Iterator[_Source]:
        if position is None:
            yield Path(RETURNED, fields)
            return
        root = THIS if position == OBJECT else function.parameter_at(position)
        field = fields[0] if root is THIS and fields else ANY
        for write in self.points_to.writes_to(function, root, field) if root else ():
            rest = remainder(write.location.fields, fields)
            if rest is not None and (write.location.derefs or root is THIS):
                yield from self.stored_by(function, write, rest, relation)

    def across(
        self, function: Function, invoke: Invoke, found: Iterable[Origin]
    ) -> Iterator[_Source]:
        """Turns origins in a callee into sources in its caller."""
        for origin in found:
            if isinstance(origin, FromInput):
                yield from self.program.arguments_for(function, invoke, origin)
            else:
                yield origin

    @solved
    def control(self, function: Function, condition: int) -> Iterator[Origin]:
        """All that decides whether code under this condition runs."""
        yield from self.test(function, condition)
        for outer in function.guards[condition].within if function.guards else ():
            yield from self.control(function, outer)

    def test(self, function: Function, condition: int) -> Iterator[Origin]:
        """What one condition depends on, less the conditions around it."""
        if function.guards and (test := function.guards[condition].test):
            yield from self.of(function, test, DEPENDENCE)
        if static := function.initializations.get(condition):
            yield FromInitialization(Static(static, function.declaration))
        if lambda_ := function.closures.get(condition):
            yield from self._runs(function, lambda_)

    @solved
    def _runs(self, function: Function, callable_: Root) -> Iterator[Origin]:
        """All that decides whether a lambda, or a parameter that is a function, is called."""
        for holder in self.holders(function, callable_):
            if isinstance(holder, Local) and holder.is_static:
                yield FromInitialization(Static(holder, function.declaration))
            for invoke, position in self.program.uses_as_operand(function, holder):
                yield from self.control(function, invoke.call.condition)
                yield from self.runs_operand(function, invoke, position)

    def runs_operand(self, function: Function, invoke: Invoke, position: int) -> Iterator[Origin]:
        """What decides, inside a call, whether it calls one of its arguments."""
        callee = self._callees.of(function, invoke)
        sources: list[_Source] = []
        if callee.targets and position != OBJECT:
            sources += self.across(function, invoke, self._run_by(callee.targets, position))
        if (callee.is_unknown or callee.model) and position != OBJECT:
            operands = self.program.operands_at(function, invoke, _EVERY_OPERAND)
            sources += [path for at, path in operands if at != position]
            sources += self._outside_state(function, invoke)
        return self.follow(function, sources, DEPENDENCE)

    @solved
    def _run_by(self, targets: Targets, position: int) -> Iterator[Origin]:
        for definition in targets.definitions:
            callee = self.program.function(definition)
            if parameter := callee.parameter_at(position):
                yield from _exported(self._runs(callee, parameter), definition, DEPENDENCE)

    def _passed_to(
        self, function: Function, callable_: Root, index: int, fields: Fields, relation: Relation
    ) -> Iterator[_Source]:
        """What a lambda, or a parameter that is a function, gets for one of its own parameters."""
        for holder in self.holders(function, callable_):
            for invoke, position in self.program.uses_as_operand(function, holder):
                callee = self._callees.of(function, invoke)
                if position == OBJECT:
                    yield from self.across(function, invoke, [FromInput(index, fields)])
                elif callee.targets:
                    found = self._passed_by(callee.targets, position, index, fields, relation)
                    yield from self.across(function, invoke, found)
                elif callee.is_unknown or callee.model:
                    operands = self.program.operands_at(function, invoke, _EVERY_OPERAND)
                    yield from (path.extended((ANY,)) for at, path in operands if at != position)

    @solved
    def _passed_by(
        self, targets: Targets, position: int, index: int, fields: Fields, relation: Relation
    ) -> Iterator[Origin]:
        for definition in targets.definitions:
            callee = self.program.function(definition)
            if parameter := callee.parameter_at(position):
                sources = self._passed_to(callee, parameter, index, fields, relation)
                yield from _exported(self.follow(callee, sources, relation), definition, relation)

    def holders(self, function: Function, root: Root) -> list[Root]:
        """The root, and all in the function that may come to hold its value."""
        reached = self.reached_from(function, [Location(root, (), 0)], VALUE)
        return list(dict.fromkeys(r for at in reached for r in self.program.roots_of(function, at)))

    def reached_from(
        self, function: Function, starts: Iterable[Location], relation: Relation
    ) -> list[Location]:
        def following(location: Location) -> Iterator[Location]:
            for root in self.program.roots_of(function, location):
                yield from self.destinations(function, root, relation)

        return closure(starts, following)

    @solved
    def destinations(
        self, function: Function, root: Root, relation: Relation
    ) -> Iterator[Location]:
        """One step forwards, by data alone. A value is not followed into a foreign function."""
        for copy in function.copies_from.get(root, ()):
            if relation is DEPENDENCE or not copy.is_computed:
                if copy.is_store or isinstance(copy.target.root, Local):
                    found = self.points_to.locations(function, copy.target)
                    yield from (at for at in found if _can_take(at, relation))
                else:
                    yield Location(copy.target.root, copy.target.fields, 0)
        for invoke, _ in self.program.uses_as_operand(function, root):
            if relation is DEPENDENCE:
                yield from self.outputs_of(function, invoke)
            elif not self._callees.of(function, invoke).is_foreign:
                yield from self._passed_on_by(function, invoke, root)

    def outputs_of(self, function: Function, invoke: Invoke) -> Iterator[Location]:
        """A call's result, and all that it may write."""
        yield Location(invoke.call, (), 0)
        for position in invoke.operands:
            yield from (w.location for w in self.points_to.writes_by(function, invoke, position))

    def _passed_on_by(self, function: Function, invoke: Invoke, root: Root) -> Iterator[Location]:
        def has_root(sources: Iterable[_Source]) -> bool:
            return any(isinstance(source, Path) and source.root is root for source in sources)

        call = invoke.call
        is_used = call in function.copies_from or call in function.handed
        if is_used and has_root(self.result(function, invoke, (ANY,), VALUE)):
            yield Location(call, (), 0)
        for position in invoke.operands:
            for write in self.points_to.writes_by(function, invoke, position):
                is_taken = _can_take(write.location, VALUE)
                if is_taken and has_root(self.stored_by(function, write, (ANY,), VALUE)):
                    yield write.location


def _exported(found: Iterable[Origin], callee: Declaration, relation: Relation) -> Iterator[Origin]:
    """Those that mean something to a caller."""
    for origin in found:
        if isinstance(origin, FromKernel):
            yield FromKernel(origin.kernel, callee)
        elif not isinstance(origin, FromLambdaParameter):
            yield origin
        if relation is DEPENDENCE and isinstance(origin, FromStatic):
            yield FromStatic(origin.static, origin.fields, callee)


def _is_followed(local: Local, fields: Fields, relation: Relation) -> bool:
    """What a static was given by an earlier call is no dependence of this one."""
    if relation is VALUE:
        return _carries(local.type, fields, relation)
    return not local.is_static or local.type.is_reference or bool(local.type.pointers)


def _carries(written: WrittenType, fields: Fields, relation: Relation) -> bool:
    """A callee's status says that it failed, and is not taken for a report of its state."""
    if relation is DEPENDENCE:
        return bool(written.pointers) or STATUSES.isdisjoint(written.name[-1:])
    return HANDLE in fields or can_hold_address(written)


def _can_take(location: Location, relation: Relation) -> bool:
    base = location.base.variable if isinstance(location.base, Static) else location.base
    if relation is DEPENDENCE or not isinstance(base, Local | Declaration):
        return True
    return can_hold_kernel(base.type) and HANDLE not in location.fields


def _is_open(callee: Callee) -> bool:
    """Whether the real callee may be none of the candidates, so that they explain no result."""
    targets = callee.targets
    if targets is None or callee.constructs or callee.model:
        return False
    first = targets.entities[0].first
    return first.may(Specifier.VIRTUAL) if targets.is_certain else not targets.return_addresses


def _as_element_or_part(fields: Fields) -> list[Fields]:
    """A value that goes into a container is an element of it, or one field of an element."""
    is_field = fields[:1] not in ((), (ANY,), (HANDLE,)) and not fields[0].isdigit()
    return [fields, fields[1:]] if is_field else [fields]
