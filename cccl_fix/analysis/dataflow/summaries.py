"""Follows a value backwards through a function, and through the summaries of its callees.

A function's summary says where each of its outputs comes from, in terms of its inputs and of
statics. Each part of it is worked out when a caller first asks.
"""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from cccl_fix.analysis.dataflow.callees import Callee
from cccl_fix.analysis.dataflow.fixpoint import Solver, solved
from cccl_fix.analysis.dataflow.forward import ForwardFlow
from cccl_fix.analysis.dataflow.ir import OBJECT, Copy, Function, Invoke, Item
from cccl_fix.analysis.dataflow.memos import is_memo
from cccl_fix.analysis.dataflow.models import ARGUMENTS
from cccl_fix.analysis.dataflow.origins import (
    FromInitialization,
    FromInput,
    FromKernel,
    FromLambdaParameter,
    FromOutside,
    FromStatic,
    Origin,
    Relation,
    Static,
    widened,
    with_short_way,
)
from cccl_fix.analysis.dataflow.paths import (
    ANY,
    HANDLE,
    MOST_WAYS,
    RESULT,
    RETURNED,
    THIS,
    Fields,
    Path,
    Root,
    cut_short,
    is_part,
    joined,
    part_at,
    remainder,
    without_index,
)
from cccl_fix.analysis.dataflow.points_to import PointsTo, Write
from cccl_fix.analysis.dataflow.program import Program
from cccl_fix.analysis.dataflow.unnamed_state import UnnamedState
from cccl_fix.analysis.sema.call_graph import CallGraph, Targets
from cccl_fix.analysis.sema.holding import (
    STATUSES,
    can_hold_address,
    can_hold_kernel,
    is_pointer_like,
)
from cccl_fix.analysis.sema.kernels import Kernels
from cccl_fix.analysis.sema.lookup import Lookup, Typed
from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.facts.code import ALWAYS, Call, Expression, Lambda, Local, Member, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType

VALUE, DEPENDENCE = Relation.VALUE, Relation.DEPENDENCE
_WRITES_PER_STEP = 32
"""To look through these takes about as long as to start on a summary."""


class Under(Struct, frozen=True):
    """Whether the code under a condition runs."""

    condition: int


class Called(Struct, frozen=True):
    """Whether a lambda, or a parameter that is a function, is called."""

    root: Root


class Output(Struct, frozen=True):
    """What a call stores through one of its operands."""

    invoke: Invoke
    position: int
    written: Fields
    """The part of the operand that it writes."""
    read: Fields
    """The part of that which is followed."""
    is_through_pointer: bool


Node = Path | Under | Called | Output
Source = Node | Origin
"""One step back: to a node of the same function, or to the end of the way."""


class DataFlow(Solver):
    def __init__(
        self, program: Program, reader: Reader, lookup: Lookup, calls: CallGraph, kernels: Kernels
    ) -> None:
        super().__init__()
        self.program = program
        self.points_to = PointsTo(program)
        self.forward = ForwardFlow(program, self.points_to)
        self._callees = program.callees
        self._lookup = lookup
        self._calls = calls
        self._kernels = kernels
        self._unnamed = UnnamedState(reader, lookup, calls)

    def origins(
        self, value: Expression, function: Declaration, fields: Fields = ()
    ) -> frozenset[Origin]:
        """Where `value.fields` may come from."""
        lowered = self.program.function(function)
        return self.of(lowered, self.program.path(lowered, value).extended(fields), VALUE)

    def of(self, function: Function, node: Node, relation: Relation) -> frozenset[Origin]:
        return self._of(function, _normal(node, relation), relation)

    def follow(
        self, function: Function, sources: Iterable[Source], relation: Relation
    ) -> frozenset[Origin]:
        ends, reached = [], []
        for source in dict.fromkeys(sources):
            if isinstance(source, Node):
                reached.append(self.of(function, source, relation))
            else:
                ends.append(source)
        return frozenset(ends).union(*reached)

    def stored_in(
        self, writer: Declaration, base: Root | Static, fields: Fields
    ) -> frozenset[Origin]:
        """Where the values come from that a function stores in a variable from outside it."""
        function = self.program.function(writer)
        writes = self.points_to.static_writes(function, base)
        return self.follow(function, self._stored(function, writes, fields, VALUE), VALUE)

    def output(
        self,
        function: Function,
        position: int | None,
        fields: Fields,
        relation: Relation,
        *,
        only_sure: bool = False,
    ) -> frozenset[Origin]:
        """Of what it returns (position None), or stores through one of its inputs."""
        if position is None:
            return self.of(function, Path(RETURNED, fields), relation)
        root = THIS if position == OBJECT else function.parameter_at(position)
        writes = self._writes_to(function, root, fields) if root else ()
        seen = (write for write in writes if write.location.derefs or root is THIS)
        seen = (write for write in seen if write.is_sure or not only_sure)
        return self.follow(function, self._stored(function, seen, fields, relation), relation)

    def across(
        self, function: Function, invoke: Invoke, found: Iterable[Origin]
    ) -> Iterator[Source]:
        """Turns origins in a callee into sources in its caller."""
        for origin in found:
            if isinstance(origin, FromInput):
                yield from self.program.arguments_for(function, invoke, origin)
            else:
                yield origin

    def test_of(self, function: Function, condition: int) -> Iterator[Source]:
        """What one condition depends on, less the conditions around it."""
        if condition != ALWAYS and (test := function.guards[condition].test):
            yield test
        if static := function.initializations.get(condition):
            yield FromInitialization(Static(static, function.declaration))
        if lambda_ := function.closures.get(condition):
            yield Called(lambda_)

    def deciding_in(self, function: Function, invoke: Invoke, position: int) -> Iterator[Source]:
        """What decides, inside a call, whether it calls one of its arguments."""
        callee = self._callees.of(function, invoke).for_effects
        if callee.targets:
            yield from self.across(function, invoke, self._called_by(callee.targets, position))
        if callee.is_unknown or callee.model:
            yield from self._other_operands(function, invoke, position)
        if callee.is_unknown and callee.is_foreign:
            yield FromOutside(invoke.call.word)

    @solved
    def _of(self, function: Function, node: Node, relation: Relation) -> Iterator[Origin]:
        sources = dict.fromkeys(self._sources(function, node, relation))
        if isinstance(node, Path) and isinstance(node.root, Local) and node.root.is_static:
            # A static is initialized once, but whoever reads it later does not run only once.
            once = FromInitialization(Static(node.root, function.declaration))
            yield from self.follow(function, sources, relation) - {once}
            return
        for source in sources:
            if isinstance(source, Node):
                self.include(self._of, function, _normal(source, relation), relation)
            else:
                yield source

    def _sources(self, function: Function, node: Node, relation: Relation) -> Iterator[Source]:
        if relation is DEPENDENCE and isinstance(node, Path) and node.fields:
            yield from self._unnamed.in_member(node.root, node.fields[0], function.declaration)
        if isinstance(node, Under):
            yield from self.test_of(function, node.condition)
            yield from map(Under, function.guards[node.condition].within if node.condition else ())
        elif isinstance(node, Called):
            yield from self._deciding_on(function, node.root)
        elif isinstance(node, Output):
            yield from self._stored_by_call(function, node, relation)
        elif isinstance(node.root, Name):
            yield from self._outside(function, node.root, node.fields, relation)
        elif isinstance(node.root, Local):
            yield from self._local(function, node.root, node.fields, relation)
        else:
            yield from self._temporary(function, node.root, node.fields, relation)

    def _outside(
        self, function: Function, name: Name, fields: Fields, relation: Relation
    ) -> Iterator[Source]:
        context = function.declaration
        if name is not THIS and (kernels := self._kernels.named_by(name, context)):
            if relation is VALUE and fields[:1] not in ((RESULT,), (HANDLE,)):
                yield from map(FromKernel, kernels)
            return
        base, inner, _ = self.program.location_of(function, Path(name, fields))
        if isinstance(base, Static):
            if relation is VALUE or base.is_state:
                yield FromStatic(base, inner)
            if relation is VALUE and not base.is_on_device:
                yield from self._handed_out(base.holder, inner)
            if relation is DEPENDENCE and not base.can_change:
                yield from self._behind_constant(base.holder)
            if name in function.copies_to:  # It may be used for scratch.
                writes = self.points_to.static_writes(function, base)
                yield from self._stored(function, writes, inner, relation)
        elif base is THIS and name is not THIS:
            yield Path(THIS, inner)
        elif base is THIS:
            if relation is VALUE and fields:
                members = self._lookup.own_members(fields[0], context)
                if members and not any(_carries(member.type, fields) for member in members):
                    return
            if given := self.program.as_input(function, THIS, fields):
                yield given
            yield from self._written(function, THIS, fields, relation)
        elif fields[:1] == (RESULT,) and relation is VALUE:
            for found in self._lookup.declarations(name.parts, context):
                for getter in self._lookup.entity(found).definitions:
                    yield from self._handed_out(getter, fields[1:])
        elif name in function.handed:  # A macro that is not defined may declare it.
            writes = self.points_to.static_writes(function, name)
            yield from self._stored(function, writes, fields, relation)
        if relation is DEPENDENCE and base is name and name is not THIS:
            yield from self._behind_other_name(function, name)

    def _behind_constant(self, constant: Declaration) -> Iterator[Origin]:
        """It may point to state, or to a function that has some."""
        is_pointer = is_pointer_like(constant.type) or constant.type.is_function_pointer
        if is_pointer and constant.initializer and not constant.is_closure:
            yield from self.output(self.program.function(constant), None, (ANY,), DEPENDENCE)

    def _behind_other_name(self, function: Function, name: Name) -> Iterator[Origin]:
        """Lookup finds no variable for it. It is one if it is assigned to, or has methods."""
        context = function.declaration
        calls = (use.call for use, at in function.handed.get(name, ()) if at == OBJECT)
        if name in function.copies_to or any(isinstance(call.callee, Member) for call in calls):
            yield FromOutside("::".join(name.parts))
        if (targets := self._unnamed.functions(name, context)).entities:
            yield from _lasting(self._output_of(targets, None, (ANY,), DEPENDENCE))
        elif name.parts[1:] and not self._lookup.declarations(name.parts, context):
            yield from self._unnamed.in_any_class(name.parts[-1], context)

    def _handed_out(self, getter: Declaration, fields: Fields) -> Iterator[FromKernel]:
        """The kernels that a function returns, or that a variable starts with."""
        has_value = getter.is_definition or getter.initializer
        if has_value and not getter.is_closure and can_hold_kernel(getter.type):
            found = self.output(self.program.function(getter), None, fields, VALUE)
            yield from (FromKernel(o.kernel, getter) for o in found if isinstance(o, FromKernel))

    def _local(
        self, function: Function, local: Local, fields: Fields, relation: Relation
    ) -> Iterator[Source]:
        if given := self.program.as_input(function, local, fields):
            yield given
        elif local.is_static:
            yield FromStatic(Static(local, function.declaration), fields)
        if not _is_followed(local, fields, relation):
            return
        if relation is VALUE and self._is_plain_field(function, local, fields):
            return
        if local.is_closure_input and relation is VALUE:
            yield FromLambdaParameter(local, fields)
        if lambda_ := function.closure_of.get(local):
            index = lambda_.parameters.index(local)
            yield from self._passed_to(function, lambda_, index, fields, relation)
        yield from self._written(function, local, fields, relation)

    def _is_plain_field(self, function: Function, local: Local, fields: Fields) -> bool:
        if fields[:1] in ((), (ANY,)) or HANDLE in fields:
            return False
        owners = self._lookup.classes(Typed(local.type, function.declaration)) or ()
        members = [d for d in self._lookup.members(owners, fields[0]) if d.kind == "variable"]
        return bool(members) and not any(can_hold_address(member.type) for member in members)

    def _temporary(
        self, function: Function, value: Expression, fields: Fields, relation: Relation
    ) -> Iterator[Source]:
        if isinstance(value, Call):
            yield from self.result(function, function.invokes[value], fields, relation)
        for copy in (copy for copy in function.copies_to.get(value, ()) if not copy.is_store):
            if (rest := remainder(copy.target.fields, fields)) is not None:
                yield from self._copied(function, copy, rest, relation)
        if _is_object_of_method(function, value):
            yield from self._written(function, value, fields, relation)

    def _writes_to(self, function: Function, root: Root, fields: Fields) -> frozenset[Write]:
        field = fields[0] if root is THIS and fields else ANY
        writes = self.points_to.writes_to(function, root, field)
        self.answers.spend(len(writes) // _WRITES_PER_STEP)
        return writes

    def _written(
        self, function: Function, root: Root, fields: Fields, relation: Relation
    ) -> Iterator[Source]:
        return self._stored(function, self._writes_to(function, root, fields), fields, relation)

    def _stored(
        self, function: Function, writes: Iterable[Write], fields: Fields, relation: Relation
    ) -> Iterator[Source]:
        for write in writes:
            rest = remainder(write.location.fields, fields)
            if (
                rest is None
                and relation is VALUE
                and self._lookup.share_a_union(write.location.fields, fields)
            ):
                rest = ()
            if rest is None and self.program.is_unread_base(function, write.location):
                rest = fields
            if rest is not None:
                yield from self.stored_by(function, write, rest, relation)

    def stored_by(
        self, function: Function, write: Write, fields: Fields, relation: Relation
    ) -> Iterator[Source]:
        """What a write puts into these fields of its location."""
        if isinstance(write.by, Copy):
            yield from self._copied(function, write.by, fields, relation)
            return
        invoke, position, change = write.by
        written = cut_short(change.fields) if relation is DEPENDENCE else change.fields
        yield Output(invoke, position, written, fields, bool(change.derefs))

    def _copied(
        self, function: Function, copy: Copy, fields: Fields, relation: Relation
    ) -> Iterator[Source]:
        if relation is DEPENDENCE and copy.condition != ALWAYS:
            yield Under(copy.condition)
        if copy.is_computed:
            if relation is DEPENDENCE:
                yield copy.source
        elif copy.item:
            yield from map(copy.source.extended, self._parts_of(function, copy.item, fields))
        else:
            yield copy.source.extended(fields)

    def _parts_of(self, function: Function, item: Item, fields: Fields) -> list[Fields]:
        """Which fields of an item are these fields of the object that it helps to initialize."""
        if fields in ((), (ANY,)):
            return [fields]
        if is_part(fields[0]):
            return _as_element_or_part(fields, item.position)
        is_class = item.type is not None and not item.type.is_array
        typed = Typed(item.type, function.declaration) if item.type and is_class else None
        names = self._lookup.fields_of_aggregate(typed)
        if names is None:
            return _as_element_or_part(fields, item.position)
        as_copy = [fields] if item.position == 0 else []
        return [fields[1:]] if names[item.position :][:1] == [fields[0]] else as_copy

    def result(
        self, function: Function, invoke: Invoke, fields: Fields, relation: Relation
    ) -> Iterator[Source]:
        call, callee = invoke.call, self._callees.of(function, invoke)
        if relation is DEPENDENCE:
            callee = callee.for_state
        elif callee.targets and callee.targets.is_vague:
            yield from self._kernels_from(callee.targets, without_index(fields))
            callee = callee.for_effects
        if callee.targets:
            output = OBJECT if callee.constructs else None
            found = self._output_of(callee.targets, output, without_index(fields), relation)
            yield from self.across(function, invoke, found)
            for read in (origin for origin in found if isinstance(origin, FromStatic)):
                yield from self._put_by_callees(function, read.static, read.fields, relation)
        elif callee.constructs and call.braces:
            yield Path(call.braces, fields)
        elif callee.constructs:
            yield from self._elements(function, invoke, (ARGUMENTS,), fields)
        elif callee.is_value and not invoke.closures:
            yield invoke.operands[OBJECT].extended((RESULT, *fields))
        if callee.constructs and relation is DEPENDENCE:
            operators = self._unnamed.operators_of(call, function.declaration)
            yield from _lasting(self._output_of(operators, None, fields, relation))
            yield from self._unnamed.in_new_object(call, function.declaration)
        elif callee.is_unknown and relation is DEPENDENCE:
            guess = self._calls.behind_wrapper(call, function.declaration)
            if guess and not guess.is_vague:
                yield from _lasting(self._output_of(guess, None, fields, relation))
        if callee.model and callee.model.is_tuple and fields and is_part(fields[0]):
            given = FromInput(int(fields[0][1:]), fields[1:])
            yield from self.program.arguments_for(function, invoke, given)
        elif callee.model:
            yield from self._elements(function, invoke, callee.model.returns, fields)
        if relation is DEPENDENCE and (callee.is_unknown or callee.model or callee.is_open):
            yield from self._other_operands(function, invoke, None)
            yield from _outside_state(invoke, callee)
        # What a value returns is settled where that value is made, from what it is passed.
        elif callee.is_open or (callee.is_unknown and not _is_given_callable(invoke, callee)):
            yield from self._other_operands(function, invoke, None)

    @solved
    def _put_by_callees(
        self, function: Function, static: Static, fields: Fields, relation: Relation
    ) -> Iterator[Source]:
        """What the function hands to other callees that store it in a static, as to a setter."""
        for invoke, writer in self.program.callees_naming(function, static):
            callee = self.program.function(writer)
            writes = self.points_to.static_writes(callee, static)
            stored = self.follow(callee, self._stored(callee, writes, fields, relation), relation)
            yield from self.across(function, invoke, _exported(stored, writer, relation))

    @solved
    def _kernels_from(self, targets: Targets, fields: Fields) -> Iterator[FromKernel]:
        """Of many candidates, only those in a file that names a kernel are worth reading."""
        for definition in targets.definitions:
            if definition.file.bit & self._kernels.files_naming:
                yield from self._handed_out(definition, fields)

    def _stored_by_call(
        self, function: Function, output: Output, relation: Relation
    ) -> Iterator[Source]:
        invoke, position, fields = output.invoke, output.position, output.read
        callee = self._callees.of(function, invoke).for_effects
        if callee.targets:
            inner = joined(output.written, fields)
            found = self._output_of(callee.targets, position, inner, relation)
            yield from self.across(function, invoke, found)
        for store in callee.model.stores if callee.model else ():
            if store.target == position:
                yield from self._elements(function, invoke, store.sources, fields)
        if callee.is_unknown or (relation is DEPENDENCE and callee.model):
            yield from self._other_operands(function, invoke, position)
        if relation is DEPENDENCE:
            yield Under(invoke.call.condition)
            is_plain_output = invoke.operands[position].derefs < 0 or not output.is_through_pointer
            if is_plain_output:
                yield from _outside_state(invoke, callee)

    def _elements(
        self, function: Function, invoke: Invoke, positions: tuple[int, ...], fields: Fields
    ) -> Iterator[Path]:
        for position, path in self.program.operands_at(function, invoke, positions):
            parts = [fields] if position == OBJECT else _as_element_or_part(fields, position)
            yield from map(path.extended, parts)

    def _other_operands(
        self, function: Function, invoke: Invoke, but: int | None
    ) -> Iterator[Path]:
        operands = self.program.operands_at(function, invoke, (OBJECT, ARGUMENTS))
        return (path.extended((ANY,)) for position, path in operands if position != but)

    def _output_of(
        self, targets: Targets, position: int | None, fields: Fields, relation: Relation
    ) -> frozenset[Origin]:
        return _bounded(self._exact_output_of(targets, position, fields, relation), relation)

    @solved
    def _exact_output_of(
        self, targets: Targets, position: int | None, fields: Fields, relation: Relation
    ) -> Iterator[Origin]:
        for definition in targets.definitions:
            if position is not None or relation is DEPENDENCE or _carries(definition.type, fields):
                callee = self.program.function(definition)
                is_state = relation is DEPENDENCE and position is None
                if is_state and is_memo(self.program, self.points_to, callee):
                    yield from (FromInput(index, (ANY,)) for index in range(len(callee.parameters)))
                    continue
                found = self.output(callee, position, fields, relation)
                yield from _exported(found, definition, relation)

    def _deciding_on(self, function: Function, callable_: Root) -> Iterator[Source]:
        if isinstance(callable_, Lambda) and callable_.name:
            calls = (each.call for each in function.invokes.values() if callable_ in each.closures)
            yield from (Under(call.condition) for call in calls)
        for holder in self.forward.holders(function, callable_):
            if isinstance(holder, Local) and holder.is_static:
                yield FromInitialization(Static(holder, function.declaration))
            for invoke, position in self.program.uses_as_operand(function, holder):
                yield Under(invoke.call.condition)
                if position == OBJECT:
                    yield invoke.operands[OBJECT]  # It may be chosen from a table.
                else:
                    yield from self.deciding_in(function, invoke, position)

    @solved
    def _called_by(self, targets: Targets, position: int) -> Iterator[Origin]:
        for definition in targets.definitions:
            callee = self.program.function(definition)
            if parameter := callee.parameter_at(position):
                found = self.of(callee, Called(parameter), DEPENDENCE)
                yield from _exported(found, definition, DEPENDENCE)

    def _passed_to(
        self, function: Function, callable_: Root, index: int, fields: Fields, relation: Relation
    ) -> Iterator[Source]:
        """What a lambda, or a parameter that is a function, gets for one of its own parameters."""
        for holder in self.forward.holders(function, callable_):
            for invoke, position in self.program.uses_as_operand(function, holder):
                callee = self._callees.of(function, invoke).for_effects
                if position == OBJECT:
                    if callee.is_value:
                        yield from self.across(function, invoke, [FromInput(index, fields)])
                elif callee.targets:
                    found = self._passed_by(callee.targets, position, index, fields, relation)
                    yield from self.across(function, invoke, _bounded(found, relation))
                elif callee.is_unknown:
                    yield from self._other_operands(function, invoke, position)

    @solved
    def _passed_by(
        self, targets: Targets, position: int, index: int, fields: Fields, relation: Relation
    ) -> Iterator[Origin]:
        for definition in targets.definitions:
            callee = self.program.function(definition)
            if parameter := callee.parameter_at(position):
                sources = self._passed_to(callee, parameter, index, fields, relation)
                yield from _exported(self.follow(callee, sources, relation), definition, relation)


def _normal(node: Node, relation: Relation) -> Node:
    """A dependence is followed for one field of an object, which tells a logger from a flag."""
    if not isinstance(node, Path):
        return node
    root, fields, _ = node
    if relation is DEPENDENCE:
        return Path(root, joined(without_index(fields)[:1], (ANY,)))
    if isinstance(root, Name) or (isinstance(root, Local) and not root.type.is_pack):
        fields = without_index(fields)
    return Path(root, fields)


def _bounded(found: frozenset[Origin], relation: Relation) -> frozenset[Origin]:
    is_large = relation is VALUE and len(found) > MOST_WAYS
    if is_large and sum(isinstance(origin, FromInput) for origin in found) > MOST_WAYS:
        return frozenset(map(with_short_way, found))
    return found


def _exported(found: Iterable[Origin], callee: Declaration, relation: Relation) -> Iterator[Origin]:
    """Those that mean something to a caller."""
    for origin in found:
        if isinstance(origin, FromKernel):
            yield FromKernel(origin.kernel, callee)
        elif isinstance(origin, FromInput) and relation is VALUE:
            yield widened(origin)
        elif not isinstance(origin, FromLambdaParameter):
            yield origin
        # A member that a source defines takes no fix, and a program has thousands.
        is_reader = callee.file.is_header or not callee.owner
        if relation is DEPENDENCE and isinstance(origin, FromStatic) and is_reader:
            yield FromStatic(origin.static, origin.fields, callee)


def _lasting(found: Iterable[Origin]) -> Iterator[Origin]:
    """For a call that is not written, so that its inputs have no arguments."""
    return (origin for origin in found if not isinstance(origin, FromInput))


def _is_given_callable(invoke: Invoke, callee: Callee) -> bool:
    root = invoke.operands[OBJECT].root
    is_made_here = isinstance(root, Local) and root.position is None and not root.is_closure_input
    return callee.is_value and not callee.is_foreign and not is_made_here


def _outside_state(invoke: Invoke, callee: Callee) -> Iterator[FromOutside]:
    """A method is taken to keep its state in its object."""
    if callee.is_foreign and callee.is_unknown and isinstance(invoke.call.callee, Name):
        yield FromOutside(invoke.call.word)


def _is_followed(local: Local, fields: Fields, relation: Relation) -> bool:
    """A variable for statuses only says that some call failed, and every later call tests it."""
    if relation is VALUE:
        return _carries(local.type, fields)
    if local.type.is_reference or local.type.pointers:
        return True
    return STATUSES.isdisjoint(local.type.name[-1:])


def _carries(written: WrittenType, fields: Fields) -> bool:
    return HANDLE in fields or can_hold_address(written)


def _is_object_of_method(function: Function, temporary: Expression) -> bool:
    """As in `Job{}.with(kernel).run()`. Any other write to a temporary is never read."""
    return any(position == OBJECT for _, position in function.handed.get(temporary, ()))


def _as_element_or_part(fields: Fields, position: int) -> list[Fields]:
    """A value that goes into a container is an element of it, or one field of an element."""
    if fields[:1] in ((), (ANY,), (HANDLE,)) or fields[0].isdigit():
        return [fields]
    is_other_part = is_part(fields[0]) and fields[0] != part_at(position)
    return [fields] if is_other_part else [fields, fields[1:]]
