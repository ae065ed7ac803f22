"""Which storage a path may stand for, and which instructions may write to it."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from cccl_fix.analysis.dataflow import models
from cccl_fix.analysis.dataflow.aliases import is_address_taken, with_pointers
from cccl_fix.analysis.dataflow.fixpoint import Solver, solved
from cccl_fix.analysis.dataflow.ir import OBJECT, Copy, Function, Invoke
from cccl_fix.analysis.dataflow.lowering import may_return_reference
from cccl_fix.analysis.dataflow.origins import FromInput, Location, Modification, Static
from cccl_fix.analysis.dataflow.paths import (
    ANY,
    MOST_WAYS,
    RETURNED,
    THIS,
    Fields,
    Path,
    Root,
    cut_short,
    is_part,
    remainder,
)
from cccl_fix.analysis.dataflow.program import Program
from cccl_fix.analysis.dataflow.unknown_calls import assumed_modification, is_variable
from cccl_fix.analysis.sema.call_graph import Targets
from cccl_fix.analysis.sema.holding import can_hold_address
from cccl_fix.facts.code import Call, Local, Name
from cccl_fix.facts.types import WrittenType

_EXACT_FIELDS = 2


class CallWrite(NamedTuple):
    """What a call writes through one of its operands."""

    invoke: Invoke
    position: int
    modification: Modification


class Write(NamedTuple):
    by: Copy | CallWrite
    location: Location

    @property
    def is_sure(self) -> bool:
        return isinstance(self.by, Copy) or self.by.modification.is_sure

    @property
    def condition(self) -> int:
        return self.by.condition if isinstance(self.by, Copy) else self.by.invoke.call.condition

    @property
    def is_initializer(self) -> bool:
        return isinstance(self.by, Copy) and self.by.is_initializer


class Borrowed(NamedTuple):
    """Storage of the caller's, seen from the callee."""

    input: FromInput
    derefs: int


class PointsTo(Solver):
    def __init__(self, program: Program) -> None:
        super().__init__()
        self._program = program
        self._callees = program.callees

    def locations(self, function: Function, path: Path) -> Collection[Location]:
        root, fields, derefs = path
        if derefs < 0:
            return ()
        if isinstance(root, Name):
            return (self._program.location_of(function, path),)
        if isinstance(root, Local) and not self._may_lead_elsewhere(function, root, path):
            return (Location(_base_of(function, root), fields, derefs),)
        return self._pointed_to(function, root, _shortened(fields), derefs)

    def _may_lead_elsewhere(self, function: Function, local: Local, path: Path) -> bool:
        if path.derefs:
            return local in function.copies_to or is_address_taken(function, local)
        return bool(path.fields) and bool(self._bound_to_field(function, local, path.fields[0]))

    def _bound_to_field(self, function: Function, local: Local, field: str) -> list[Path]:
        """What an object was made from, if this field of it is a reference."""
        made = (value for value in local.values if isinstance(value, Call) and value.braces)
        given = [a for call in made for a in call.arguments if isinstance(a, Name)]
        is_reference = given and self._program.is_reference_field(function, local, field)
        return [self._program.path(function, each) for each in given] if is_reference else []

    @solved
    def _pointed_to(
        self, function: Function, root: Root, fields: Fields, derefs: int
    ) -> Iterator[Location]:
        if isinstance(root, Local) or root in function.handed or root in function.copies_from:
            yield Location(_base_of(function, root), fields, derefs)
        if isinstance(root, Call):
            yield from self._behind_result(function, function.invokes[root], fields, derefs)
        else:
            for path in self._held_by(function, root, fields, derefs):
                yield from self.locations(function, path)
            if isinstance(root, Local) and derefs and is_address_taken(function, root):
                yield from self._put_in_by_calls(function, root, derefs)

    def _held_by(
        self, function: Function, root: Root, fields: Fields, derefs: int
    ) -> Iterator[Path]:
        if isinstance(root, Local) and fields:
            bound = self._bound_to_field(function, root, fields[0])
            yield from (path.extended(fields[1:], derefs) for path in bound)
        copies = [
            c for c in function.copies_to.get(root, ()) if not c.is_store and not c.is_computed
        ]
        if isinstance(root, Local) and not derefs:
            return
        if isinstance(root, Local) and is_address_taken(function, root):
            writes = (w for w in self.writes_to(function, root, ANY) if not w.location.derefs)
            copies += [write.by for write in writes if isinstance(write.by, Copy)]
        for copy in copies:
            inner = (ANY,) if copy.item and fields else remainder(copy.target.fields, fields)
            if inner is not None:
                yield copy.source.extended(inner, derefs)

    def _put_in_by_calls(
        self, function: Function, pointer: Local, derefs: int
    ) -> Iterator[Location]:
        """A call that sets a pointer may point it at anything whose address it is given."""
        if not pointer.type.pointers or pointer.type.is_function_pointer:
            return
        for invoke, position in function.handed.get(pointer, ()):
            if position != OBJECT and invoke.operands[position].derefs < 0:
                others = (
                    path for at, path in invoke.operands.items() if at not in (position, OBJECT)
                )
                for path in (path for path in others if path.derefs < 0):
                    yield from self.locations(function, path.extended(derefs=derefs))

    @solved
    def writes_to(self, function: Function, root: Root, field: str) -> Iterator[Write]:
        """Directly, or through anything that points there. Of `this`, only to the one field."""
        named = self._program.roots_of_fields(function, field) if root is THIS else [root]
        if isinstance(root, Local) and _is_constant(root):
            named_only = (c for c in function.copies_to.get(root, ()) if c.is_initializer)
            return (Write(copy, Location(_base_of(function, root), (), 0)) for copy in named_only)
        return self._writes_through(
            function, with_pointers(function, named), _base_of(function, root)
        )

    @solved
    def static_writes(self, function: Function, base: Root | Static) -> Iterator[Write]:
        """To a variable that outlives the call. An accessor's result may lead to it too."""
        return self._writes_through(function, self.aliases_of(function, base), base)

    @solved
    def aliases_of(self, function: Function, base: Root | Static) -> list[Root]:
        """The roots that may lead to a variable which outlives the call."""
        if not isinstance(base, Static):
            return with_pointers(function, [base])
        if base.function is function.declaration and isinstance(base.variable, Local):
            return with_pointers(function, [base.variable])
        word = base.variable.name
        names = (name for name in function.names.values() if name is THIS or name.parts[-1] == word)
        accessors = (
            call
            for call in function.invokes
            if (function.is_read(call) or call in function.copies_to)
            and any(at.base == base for at in self.locations(function, Path(call, (), 1)))
        )
        return with_pointers(function, [*names, *accessors])

    def _writes_through(
        self, function: Function, aliases: Iterable[Root], base: Root | Static
    ) -> Iterator[Write]:
        for alias in aliases:
            for write in self.writes_through(function, alias):
                if write.location.base == base:
                    yield write

    @solved
    def writes_through(self, function: Function, root: Root) -> Iterator[Write]:
        """Those whose target is written with this root."""
        for copy in function.copies_to.get(root, ()):
            if copy.is_store or isinstance(root, Local):
                yield from (Write(copy, at) for at in self.locations(function, copy.target))
        for invoke, position in self._program.uses_as_operand(function, root):
            yield from self.writes_by(function, invoke, position)

    @solved
    def writes_by(self, function: Function, invoke: Invoke, position: int) -> Iterator[Write]:
        if operand := self._callees.operand(function, invoke, position):
            for change in self._modifications(function, invoke, position, operand):
                by = CallWrite(invoke, position, change)
                target = operand.extended(change.fields, change.derefs)
                yield from (Write(by, at) for at in self.locations(function, target))

    def _modifications(
        self, function: Function, invoke: Invoke, position: int, operand: Path
    ) -> Iterator[Modification]:
        callee = self._callees.of(function, invoke)
        if (
            callee.targets
            and callee.targets.is_vague
            and not self._outputs(callee.targets, position)
        ):
            callee = callee._replace(targets=None)
        callee = callee.for_effects
        if callee.targets:
            changes = self._modified_by(callee.targets, position)
            if len(changes) > MOST_WAYS:
                changes = frozenset(c._replace(fields=cut_short(c.fields)) for c in changes)
            yield from changes
        if model := callee.model:
            for store in (store for store in model.stores if store.target == position):
                yield Modification(store.fields, store.derefs, is_sure=True)
            if model.fills_addresses and position != OBJECT and operand.derefs < 0:
                yield Modification((), 1, is_sure=True)
        if callee.is_unknown and is_variable(self._program, function, invoke, operand):
            yield from assumed_modification(self._program, function, invoke, position, callee)

    @solved
    def _outputs(self, targets: Targets, position: int) -> Iterator[WrittenType]:
        """The types by which some candidates take an operand in order to write to it."""
        for definition in targets.definitions:
            written = self._program.type_of_input(definition, position)
            is_indirect = written and ("&" in written.words or written.pointers)
            is_const_object = position == OBJECT and definition.is_const_method
            if written and is_indirect and _can_be_written_through(written) and not is_const_object:
                yield written

    @solved
    def _modified_by(self, targets: Targets, position: int) -> Iterator[Modification]:
        """The mod set of one input, over all candidates."""
        for definition in targets.definitions:
            written = self._program.type_of_input(definition, position)
            if written is None or not _can_be_written_through(written):
                continue
            callee = self._program.function(definition)
            root = THIS if position == OBJECT else callee.parameter_at(position)
            for write in self.writes_to(callee, root, ANY) if root else ():
                if seen := self.as_borrowed(callee, write.location):
                    yield Modification(seen.input.fields, seen.derefs, write.is_sure)

    def _behind_result(
        self, function: Function, invoke: Invoke, fields: Fields, derefs: int
    ) -> Iterator[Location]:
        callee = self._callees.of(function, invoke).for_state
        reached: list[Path] = []
        is_object = bool(callee.targets and not callee.targets.return_pointers) or callee.constructs
        if callee.targets and not is_object:
            for found in self._returned_by(callee.targets, fields, derefs):
                if isinstance(found, Location):
                    yield found
                else:
                    given = self._program.arguments_for(function, invoke, found.input)
                    reached += [path.extended(derefs=found.derefs) for path in given]
        positions: tuple[int, ...] = callee.model.returns if callee.model else ()
        may_hold = callee.targets is not None and callee.targets.return_addresses
        if callee.is_unknown or (is_object and derefs and (callee.constructs or may_hold)):
            positions, fields = (OBJECT, models.ARGUMENTS), (ANY,)
        fields = tuple(field for field in fields if not is_part(field))
        for position, path in self._program.operands_at(function, invoke, positions):
            reached.append(path.extended(fields, derefs + (2 if position == OBJECT else 0)))
        for path in reached:
            yield from self.locations(function, path)

    @solved
    def _returned_by(
        self, targets: Targets, fields: Fields, derefs: int
    ) -> Iterator[Location | Borrowed]:
        for definition in targets.definitions:
            depth = derefs + int(may_return_reference(definition.type))
            if not depth or not can_hold_address(definition.type):
                continue
            callee = self._program.function(definition)
            for found in self.locations(callee, Path(RETURNED, fields, depth)):
                if isinstance(found.base, Static):
                    yield found
                elif borrowed := self.as_borrowed(callee, found):
                    yield borrowed

    def as_borrowed(self, function: Function, location: Location) -> Borrowed | None:
        """None unless the caller sees this storage."""
        given = self._program.as_input(function, location.base, _shortened(location.fields))
        written = given and self._program.type_of_input(function.declaration, given.position)
        if not given or not written or not location.derefs:
            return None
        # A reference binds to the argument itself.
        return Borrowed(given, location.derefs - int(written.is_reference))


def _base_of(function: Function, root: Root) -> Root | Static:
    return (
        Static(root, function.declaration) if isinstance(root, Local) and root.is_static else root
    )


def _is_constant(local: Local) -> bool:
    return local.is_constexpr or (local.type.is_const and not can_hold_address(local.type))


def _shortened(fields: Fields) -> Fields:
    """The ways into a recursive type multiply with each field."""
    return fields if len(fields) <= _EXACT_FIELDS else (*fields[:_EXACT_FIELDS], ANY)


def _can_be_written_through(written: WrittenType) -> bool:
    if written.is_reference and not written.is_const:
        return True
    if written.is_function_pointer:
        return written.pointers > 1 or written.is_array or "<" in written.words
    if written.pointers > 1 or (written.pointers and written.is_array):
        return True
    return can_hold_address(written) and not written.base_is_const
