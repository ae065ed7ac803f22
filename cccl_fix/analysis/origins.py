"""Follows a value backwards through a function, and through the functions that it calls."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import Summaries
from cccl_fix.analysis.kernels.runtime import KERNEL_HANDLES, RUNTIME
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.kernels import Kernels
from cccl_fix.analysis.sema.lookup import Lookup, Typed
from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Expression, Local, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import BUILTIN_TYPES, WrittenType

Fields = tuple[str, ...]
ANY_FIELD = "*"
"""As the last of some fields: the value itself, or anything inside it."""

RESULT = "()"
"""As a field: what a call of the value returns."""

THIS = -1
"""The object of a member function, among the positions of its parameters."""

_EXACT_FIELDS = 4
"""Past these, "anything inside" stands for the rest of the way, which a list makes endless."""
_FIELDS_BEFORE_ANY = 2
"""Fewer where the way is vague already, since the ways multiply with each field."""
_MOST_ARGUMENTS = 256
"""What C++ promises for one call. A function that peels a pack would otherwise count for ever."""
_CONTAINER_READS = frozenset({"get", "value", "value_or", "at", "front", "back", "data", "load"})
_CONTAINER_READS |= {"find", "begin", "top"}
_CONTAINER_WRITES = frozenset({"push_back", "emplace_back", "emplace", "insert", "store", "push"})
_CONVERSIONS = frozenset({"move", "forward", "addressof", "bit_cast", "ref", "cref", "as_const"})
_CONVERSIONS |= {"__builtin_addressof", "__addressof", "launder"}
_PLAIN_TYPES = (
    (BUILTIN_TYPES - {"auto"}) | KERNEL_HANDLES | {"cudaError", "cudaError_t", "cudaStream_t"}
)
_PLAIN_TYPES |= {"size_t", "dim3", "int32_t", "uint32_t", "uint8_t"}
_THIS = Name(("this",), [])


class Origin(NamedTuple):
    kind: Literal["input", "closure", "static", "kernel"]
    source: int | Local | Declaration | Entity
    """A parameter's position or THIS; a lambda's parameter; a static variable; a kernel."""
    fields: Fields = ()
    through: Declaration | None = None
    """For a local static its function, and for a kernel the function that handed it out."""


class _Write(NamedTuple):
    target: Expression
    by: code.Assignment | Call
    slot: int
    """Which input of the call the target is."""


class Tracer:
    def __init__(self, reader: Reader, lookup: Lookup, kernels: Kernels) -> None:
        self.reader = reader
        self.lookup = lookup
        self.kernels = kernels
        self._summaries: Summaries[tuple[Declaration, int | None, Fields], Origin] = Summaries(
            lambda key: _Trace(self, key[0]).results(*key[1:])
        )
        self._origins: dict[object, frozenset[Origin]] = {}
        self._writes: dict[Declaration, dict[Local | None, list[_Write]]] = {}

    def origins(
        self, value: Expression, function: Declaration, fields: Fields = ()
    ) -> frozenset[Origin]:
        """Where `value.fields` may come from."""
        # A dispatch macro repeats one name thousands of times.
        key = (value.local or value.parts if isinstance(value, Name) else value, function, fields)
        try:
            if key not in self._origins:
                self._origins[key] = frozenset(_Trace(self, function).of(value, fields))
            return self._origins[key]
        except RecursionError:
            self.reader.note(function, "a chain of assignments is too long")
            return frozenset()

    def results(self, function: Declaration, slot: int | None, fields: Fields) -> frozenset[Origin]:
        """The origins of what a function returns (slot None), or stores in one of its inputs."""
        return self._summaries[function, slot, _widened(fields)]

    def writes(self, function: Declaration) -> dict[Local | None, list[_Write]]:
        """All that may change each local. None stands for every name from outside the function."""
        if function not in self._writes:
            body = self.reader.body(function)
            writes = [_Write(assignment.target, assignment, 0) for assignment in body.assignments]
            for call in body.calls:
                if not call.launch and call.word and call.word not in RUNTIME:
                    callee = call.callee
                    writes.append(
                        _Write(
                            callee.base if isinstance(callee, code.Member) else _THIS, call, THIS
                        )
                    )
                    writes += [
                        _Write(argument, call, slot) for slot, argument in enumerate(call.arguments)
                    ]
            by_local = self._writes[function] = defaultdict(list)
            for write in writes:
                if name := place_of(write.target)[0]:
                    by_local[name.local].append(write)
        return self._writes[function]

    def starts_as_kernel(self, variable: Declaration) -> bool:
        """Whether a variable's initializer names a kernel."""
        if variable.kind != "variable" or variable.is_closure or not can_hold_kernel(variable.type):
            return False
        names = self.reader.ask(variable.file, queries.names_in_value(variable))
        return any(self.kernels.may_be_named(name, variable.file) for name in names)


def _widened(fields: Fields) -> Fields:
    most = _FIELDS_BEFORE_ANY + 1 if fields[-1:] == (ANY_FIELD,) else _EXACT_FIELDS
    return (*fields[:_FIELDS_BEFORE_ANY], ANY_FIELD) if len(fields) > most else fields


def can_hold_kernel(written: WrittenType) -> bool:
    """False for the types that plainly cannot be, or lead to, a kernel's address."""
    if written.is_function_pointer or not written.name:
        return True
    name = written.name[-1]
    if name == "void":
        return bool(written.pointers)
    return name not in _PLAIN_TYPES or (name == "long" and not written.pointers)


def passed_for(
    call: Call, callee: Declaration, slot: int, fields: Fields
) -> list[tuple[Expression, Fields]]:
    """What a call passes for `fields` of one input of its callee."""
    if slot == THIS:
        if isinstance(call.callee, code.Member):
            return [(call.callee.base, fields)]
        if callee.scope[-1:] == (callee.name,):
            return []
        return [(call.callee if callee.name == "operator()" else _THIS, fields)]
    if fields and fields[0].isdigit():
        return argument_at(call, slot + int(fields[0]), fields[1:])
    if slot < len(callee.parameters) and callee.parameters[slot].type.is_pack:
        return [(argument, fields) for argument in call.arguments[slot:]]
    return argument_at(call, slot, fields)


def argument_at(call: Call, position: int, fields: Fields) -> list[tuple[Expression, Fields]]:
    """An element of a pack is a field whose name is its index."""
    pack = call.first_pack
    if position >= _MOST_ARGUMENTS:
        return []
    if pack is not None and pack <= position:
        return [(call.arguments[pack], (str(position - pack), *fields))]
    return [(argument, fields) for argument in call.arguments[position:][:1]]


def place_of(target: Expression) -> tuple[Name | None, Fields]:
    """The variable that an expression is a part of, and the fields that lead there."""
    fields: Fields = ()
    while not isinstance(target, Name):
        match target:
            case code.Member(target, name):
                fields = (name.parts[-1], *fields)
            case code.Element(target) | code.Cast(target) | code.Address(target):
                pass
            case _:
                return None, ()
    return target, fields


class _Trace:
    def __init__(self, tracer: Tracer, function: Declaration) -> None:
        self._tracer = tracer
        self._lookup = tracer.lookup
        self._function = function
        self._body = tracer.reader.body(function)
        self._seen: set[tuple[object, Fields]] = set()

    def results(self, slot: int | None, fields: Fields) -> Iterator[Origin]:
        if slot is None:
            if (
                can_hold_kernel(self._function.type)
                or self._function.type.is_reference
                or self._function.type.pointers
            ):
                yield from self._typed(self._body.returns, self._function.type, fields)
        elif slot == THIS:
            yield from self._stored(None, fields)
        elif slot < len(self._body.parameters):
            local = self._body.parameters[slot]
            if local.type.is_reference or local.type.pointers:
                yield from self._stored(local, fields, for_caller=True)

    def of(self, value: Expression, fields: Fields) -> Iterator[Origin]:
        fields = _widened(fields)
        if (value, fields) in self._seen:
            return
        self._seen.add((value, fields))
        match value:
            case Name(local=local) if local:
                yield from self._local(local, fields)
            case Name():
                yield from self._outside(value, fields)
            case code.Member(base, name):
                yield from self.of(base, (name.parts[-1], *fields))
            case code.Element(inner) | code.Cast(inner) | code.Address(inner):
                yield from self.of(inner, fields)
            case code.Choice(options):
                yield from self._all(options, fields)
            case code.Braces():
                yield from self._items(value, fields, None)
            case Call():
                yield from self._result(value, fields)
            case code.Lambda(_, returns) if fields[:1] == (RESULT,):
                yield from self._all(returns, fields[1:])

    def _all(self, values: Iterable[Expression], fields: Fields) -> Iterator[Origin]:
        for value in values:
            yield from self.of(value, fields)

    def _typed(
        self, values: list[Expression], written: WrittenType, fields: Fields
    ) -> Iterator[Origin]:
        """The type says which field each item in braces initializes."""
        for value in values:
            if (
                isinstance(value, code.Braces)
                and fields[:1] not in ((), (ANY_FIELD,))
                and not written.is_array
            ):
                owners = self._lookup.classes(Typed(written, self._function))
                yield from self._items(value, fields, owners[0] if owners else None)
            else:
                yield from self.of(value, fields)

    def _local(self, local: Local, fields: Fields) -> Iterator[Origin]:
        if (local, fields) in self._seen:
            return
        self._seen.add((local, fields))
        if local.position is not None:
            yield Origin("input", local.position, fields)
        elif local.is_closure_input and can_hold_kernel(local.type):
            yield Origin("closure", local, fields)
            yield from self._all(self._closure_arguments(local), fields)
        elif local.is_static:
            yield Origin("static", local, fields, self._function)
        if not can_hold_kernel(local.type):
            return
        yield from self._typed(local.values, local.type, fields)
        yield from self._stored(local, fields)

    def _closure_arguments(self, parameter: Local) -> Iterator[Expression]:
        for call in self._body.calls:
            for closure in closures(call.callee):
                if parameter in closure.parameters:
                    yield from call.arguments[closure.parameters.index(parameter) :][:1]

    def _outside(self, name: Name, fields: Fields) -> Iterator[Origin]:
        if name.parts == ("this",):
            yield from self._this(fields)
        elif kernels := self._tracer.kernels.named_by(name, self._function):
            if fields in ((), (ANY_FIELD,)):
                yield from (Origin("kernel", kernel) for kernel in kernels)
        elif variable := self.variable(name):
            if variable.is_field:
                yield from self._this((variable.name, *fields))
            else:
                yield from self._static(variable, fields)
        elif fields[:1] == (RESULT,):
            for found in self._lookup.declarations(name.parts, self._function):
                for callee in self._lookup.entity(found).definitions * (found.kind == "function"):
                    origins = self._tracer.results(callee, None, fields[1:])
                    yield from (o._replace(through=callee) for o in origins if o.kind == "kernel")

    def _static(self, variable: Declaration, fields: Fields) -> Iterator[Origin]:
        yield Origin("static", variable, fields)
        if self._tracer.starts_as_kernel(variable):
            yield from self._tracer.results(variable, None, fields)

    def variable(self, name: Name) -> Declaration | None:
        found = self._lookup.declarations(name.parts, self._function, "variable")
        return next((d for d in found if d.kind == "variable"), None)

    def _this(self, fields: Fields) -> Iterator[Origin]:
        function = self._function
        members = self._lookup.own_members(fields[0], function) if fields else []
        if static := next((d for d in members if d.is_static_variable), None):
            yield from self._static(static, fields[1:])
        elif function.scope[-1:] != (function.name,):  # A constructor is handed no object.
            yield Origin("input", THIS, fields)
        yield from self._stored(None, fields)

    def _stored(
        self, local: Local | None, fields: Fields, for_caller: bool = False
    ) -> Iterator[Origin]:
        """What the function puts into a local, or with None into its own object."""
        for write in self._tracer.writes(self._function).get(local, ()):
            rest = self._rest(write.target, local, fields)
            if rest is None:
                continue
            if isinstance(write.by, Call):
                yield from self._stored_by(write.by, write.slot, rest)
            elif not (
                for_caller
                and local
                and isinstance(write.target, Name)
                and not local.type.is_reference
            ):
                yield from self.of(write.by.value, rest)

    def _stored_by(self, call: Call, slot: int, fields: Fields) -> Iterator[Origin]:
        is_implicit = slot == THIS and not isinstance(call.callee, code.Member)
        if is_implicit and not self._lookup.own_members(call.word, self._function):
            return
        entities, is_guess = self._lookup.callees(call, self._function)
        for entity in entities if not is_guess or len(entities) == 1 else ():
            for callee in entity.definitions:
                yield from self._across(call, callee, self._tracer.results(callee, slot, fields))
        if slot == THIS and not entities and call.word in _CONTAINER_WRITES:
            yield from self._all(call.arguments, fields)

    def _rest(self, target: Expression, local: Local | None, fields: Fields) -> Fields | None:
        """If `target` is a part of the variable on the way to `fields`, the rest of that way."""
        name, path = place_of(target)
        if name is None or name.local is not local:
            return None
        if local is None and name.parts != ("this",):
            if fields[:1] not in ((name.parts[-1],), (ANY_FIELD,)):
                return None
            members = self._lookup.own_members(name.parts[-1], self._function)
            if not any(d.is_field for d in members):
                return None
            path = (name.parts[-1], *path)
        for index, step in enumerate(path):
            if fields[index : index + 1] != (step,):
                return fields[index:] if fields[index:] == (ANY_FIELD,) else None
        return fields[len(path) :]

    def _across(self, call: Call, callee: Declaration, found: Iterable[Origin]) -> Iterator[Origin]:
        """Turns origins inside a callee into origins here."""
        for origin in found:
            if origin.kind == "input" and isinstance(origin.source, int):
                for value, fields in passed_for(call, callee, origin.source, origin.fields):
                    yield from self.of(value, fields)
            elif origin.kind == "kernel":
                yield origin._replace(through=callee)
            elif origin.kind == "static":
                yield origin

    def _result(self, call: Call, fields: Fields) -> Iterator[Origin]:
        if call.launch:
            return
        for closure in closures(call.callee):
            yield from self._all(closure.returns, fields)
        if isinstance(call.callee, Name | code.Element) and not (
            call.word or closures(call.callee)
        ):
            yield from self.of(call.callee, (RESULT, *fields))
        parts = call.callee.parts if isinstance(call.callee, Name) and call.word else ()
        if (
            call.word in _CONVERSIONS
            and parts
            and ("std" in parts or not self._lookup.callees(call, self._function).entities)
        ):
            yield from self._all(call.arguments, fields)
            return
        if "std" in parts[:-1]:  # make_pair, get and the like pass their arguments on.
            yield from self._items(code.Braces(call.arguments, []), fields, None)
            return
        callees = self._lookup.callees(call, self._function)
        is_type = bool(call.braces) or (bool(parts) and self._names_a_type(parts))
        for entity in self._lookup.likely_callees(call, self._function):
            for callee in entity.definitions:
                found = self._tracer.results(callee, THIS if is_type else None, fields)
                yield from self._across(call, callee, found)
            first = entity.first
            if (
                first.may(Specifier.VIRTUAL)
                and can_hold_kernel(first.type)
                and not callees.is_guess
            ):
                # An override answers from the object.
                for value, inside in passed_for(call, first, THIS, (first.name, *fields)):
                    yield from self.of(value, inside)
        if callees.entities:
            return
        if is_type:
            owners = self._lookup.classes(Typed(WrittenType(parts), self._function))
            braces = call.braces or code.Braces(call.arguments, [])
            yield from self._items(braces, fields, owners[0] if owners else None)
        elif isinstance(call.callee, code.Member) and call.word in _CONTAINER_READS:
            yield from self.of(call.callee.base, fields[fields[:1] == ("second",) :])
        elif not parts and not call.word and not isinstance(call.callee, Name | code.Lambda):
            yield from self._all(call.arguments[:1], fields)  # `(T)(k)` reads as a call.

    def _names_a_type(self, parts: tuple[str, ...]) -> bool:
        if parts[0] in self._function.template_names or parts[0] in self._body.aliases:
            return len(parts) == 1
        found = self._lookup.declarations(parts, self._function, "type")
        return any(declaration.kind in ("class", "alias") for declaration in found)

    def _items(
        self, braces: code.Braces, fields: Fields, owner: Declaration | None
    ) -> Iterator[Origin]:
        if fields in ((), (ANY_FIELD,)):
            yield from self._all(braces.items, fields)
            return
        names = braces.designators
        if owner and not any(names):
            members = self._tracer.reader.members(owner)
            is_aggregate = not owner.bases and all(d.name != owner.name for d in members)
            data = (d for d in members if d.is_field)
            names = [d.name for d in data] if is_aggregate else []
        if any(names):
            matches = (
                item for item, name in zip(braces.items, names, strict=False) if name == fields[0]
            )
            yield from self._all(matches, fields[1:])
        else:
            yield from self._all(braces.items, fields[1:])
        if len(braces.items) == 1 or not owner:  # A copy, or the elements of an array.
            yield from self._all(braces.items, fields)


def closures(callee: Expression) -> list[code.Lambda]:
    values = callee.local.values if isinstance(callee, Name) and callee.local else [callee]
    return [value for value in values if isinstance(value, code.Lambda)]


def in_order(origins: frozenset[Origin]) -> list[Origin]:
    """So that the evidence does not depend on the order of a set."""

    def key(origin: Origin) -> tuple[object, ...]:
        source = origin.source.first if isinstance(origin.source, Entity) else origin.source
        place = source if isinstance(source, int) else source.token.start
        return (
            origin.kind,
            place,
            origin.fields,
            repr(origin.through),
            getattr(source, "name", ""),
        )

    return sorted(origins, key=key)
