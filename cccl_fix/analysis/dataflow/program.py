"""The functions in the IR, what their outside names mean, and how arguments meet parameters."""

from collections.abc import Iterator

from cccl_fix.analysis.dataflow import models
from cccl_fix.analysis.dataflow.callees import Callees
from cccl_fix.analysis.dataflow.ir import OBJECT, Function, Invoke
from cccl_fix.analysis.dataflow.lowering import Lowering
from cccl_fix.analysis.dataflow.origins import FromInput, Location, Static
from cccl_fix.analysis.dataflow.paths import ANY, THIS, Fields, Path, Root, joined
from cccl_fix.analysis.sema.lookup import Lookup, Typed
from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.facts.code import Expression, Local, Member, Name, variable_of
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType

_EXACT_ELEMENTS = 12
"""Of a pack. Past these, one stands for all, or peeling a pack would never end."""


class Program:
    def __init__(self, reader: Reader, lookup: Lookup, callees: Callees) -> None:
        self._reader = reader
        self._lookup = lookup
        self.callees = callees
        self._lowered: dict[Declaration, Lowering] = {}

    def function(self, definition: Declaration) -> Function:
        """A variable is a function that returns its initializer."""
        if definition not in self._lowered:
            self._lowered[definition] = Lowering(definition, self._reader.body(definition))
        return self._lowered[definition].function

    def path(self, function: Function, value: Expression) -> Path:
        return self._lowered[function.declaration].path(value)

    def location_of(self, function: Function, path: Path) -> Location:
        """For a path whose root is a name from outside the function."""
        name, fields, derefs = path
        assert isinstance(name, Name)
        context = function.declaration
        if name is THIS:
            members = self._lookup.own_members(fields[0], context) if fields else []
            if static := next((d for d in members if d.is_static_variable), None):
                return Location(Static(static), fields[1:], max(derefs - 1, 0))
            return Location(THIS, fields, derefs)
        found = self._lookup.declarations(name.parts, context, "variable")
        variables = [d for d in found if d.kind == "variable"]
        variable = max(variables, key=_sharing) if variables[1:] else next(iter(variables), None)
        if not found and self._is_inherited_field(name, context):
            return Location(THIS, joined(name.parts, fields), derefs + 1)
        if variable is None:
            return Location(name, fields, derefs)
        if variable.is_field:
            return Location(THIS, joined((variable.name,), fields), derefs + 1)
        return Location(Static(variable), fields, derefs)

    def _is_inherited_field(self, name: Name, context: Declaration) -> bool:
        """As after `using Base::kernel;`, where the base is a template parameter."""
        owner = self._lookup.class_of(context)
        is_plain = owner and owner.is_templated and name.parts[0] not in context.template_names
        return bool(is_plain) and self._lookup.may_be_inherited(name, context)

    def is_unread_base(self, function: Function, location: Location) -> bool:
        """What a constructor gives to such a base may be in any of the object's fields."""
        constructor = function.declaration
        if location.base is not THIS or not constructor.is_constructor:
            return False
        owner = self._lookup.class_of(constructor)
        named = (base for base in (owner.bases if owner else ()) if base[-1:] == location.fields)
        return any(not self._lookup.classes(Typed(WrittenType(b), constructor)) for b in named)

    def is_reference_field(self, function: Function, local: Local, field: str) -> bool:
        owners = self._lookup.classes(Typed(local.type, function.declaration)) or ()
        return any(d.is_field and d.type.is_reference for d in self._lookup.members(owners, field))

    def points_to_code(self, function: Function, local: Local) -> bool:
        """As after `auto* kernel = &fill<T>;`. Nothing can be stored through it."""
        is_plain = local.type.pointers == 1 and not local.type.is_reference and not local.is_static
        name = variable_of(local.values[0]) if is_plain and local.values else None
        if name is None or name.local:
            return False
        found = self._lookup.declarations(name.parts, function.declaration)
        return bool(found) and all(each.kind == "function" for each in found)

    def roots_of_fields(self, function: Function, field: str) -> list[Root]:
        """`this`, and the names by which one of its fields, or ANY, is written."""
        context = function.declaration
        names = (name for name in function.names.values() if field in (ANY, name.parts[-1]))
        is_field = (
            name
            for name in names
            if any(d.is_field for d in self._lookup.own_members(name.parts[-1], context))
        )
        return [THIS, *is_field]

    def roots_of(self, function: Function, location: Location) -> list[Root]:
        """Those through which the function may read a location. None for a static from outside."""
        base = location.base
        if base is THIS:
            return self.roots_of_fields(function, location.fields[0] if location.fields else ANY)
        if not isinstance(base, Static):
            return [base]
        is_own = base.function is function.declaration
        return [base.variable] if is_own and isinstance(base.variable, Local) else []

    def callees_naming(
        self, function: Function, static: Static
    ) -> Iterator[tuple[Invoke, Declaration]]:
        """The calls with arguments whose callees name a variable that is in no function."""
        if static.function or not static.can_change:
            return
        home = static.holder.file
        naming = self._reader.host_code_with(static.variable.name, home.bit)
        words = {each.name for each in naming if each.parameters}
        for call, invoke in function.invokes.items() if words else ():
            targets = self.callees.of(function, invoke).targets if call.word in words else None
            for definition in targets.definitions if targets else ():
                if definition in naming:
                    yield invoke, definition

    def uses_as_operand(self, function: Function, root: Root) -> Iterator[tuple[Invoke, int]]:
        for invoke, position in function.handed.get(root, ()):
            is_callee = position == OBJECT and not isinstance(invoke.call.callee, Member)
            if not is_callee or self.callees.of(function, invoke).is_value:
                yield invoke, position
        if root is THIS:
            for call, invoke in function.invokes.items():
                if self.callees.is_on_this(function, call):
                    yield invoke, OBJECT

    def operands_at(
        self, function: Function, invoke: Invoke, positions: tuple[int, ...]
    ) -> Iterator[tuple[int, Path]]:
        """`positions` are those of a library model."""
        for position in invoke.operands:
            is_wanted = models.has_position(positions, position)
            if is_wanted and (path := self.callees.operand(function, invoke, position)):
                yield position, path

    def as_input(self, function: Function, base: object, fields: Fields) -> FromInput | None:
        """A constructor is handed no object."""
        if base is THIS and not function.declaration.is_constructor:
            return FromInput(OBJECT, fields)
        if isinstance(base, Local) and base.position is not None:
            return FromInput(base.position, fields, base.type.is_pack)
        return None

    def type_of_input(self, definition: Declaration, position: int) -> WrittenType | None:
        if position == OBJECT:
            is_method = self._lookup.class_of(definition) is not None
            is_static = self._lookup.entity(definition).may(Specifier.STATIC)
            return WrittenType(pointers=1) if is_method and not is_static else None
        parameters = definition.parameters
        if position < len(parameters):
            return parameters[position].type
        return next((last.type for last in parameters[-1:] if last.type.is_pack), None)

    def arguments_for(self, function: Function, invoke: Invoke, given: FromInput) -> list[Path]:
        """What a call passes for an input of its callee."""
        if given.position == OBJECT:
            path = self.callees.operand(function, invoke, OBJECT)
            return [path.extended(given.fields)] if path else []
        found = positions_for(len(invoke.call.arguments), invoke.call.first_pack, given)
        return [invoke.operands[position].extended(fields) for position, fields in found]


def _sharing(variable: Declaration) -> tuple[bool, ...]:
    """Arms of an #if, or specializations, may differ. The most shared one stands for all."""
    return not variable.is_field, Static(variable).is_state, not variable.is_internal


def positions_for(count: int, first_pack: int | None, given: FromInput) -> list[tuple[int, Fields]]:
    """Which of a call's arguments make up an input, and which fields of them."""
    position, fields = given.position, given.fields
    if position < 0:
        position += count
    if fields and fields[0].isdigit():
        position, fields = position + int(fields[0]), fields[1:]
    elif given.is_pack:
        return [(each, fields) for each in range(min(position, first_pack or position), count)]
    if first_pack is not None and first_pack <= position:
        index = position - first_pack
        return [(first_pack, joined((str(index),), fields) if index < _EXACT_ELEMENTS else fields)]
    return [(position, fields)] if 0 <= position < count else []
