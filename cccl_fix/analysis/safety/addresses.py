"""Where code relies on the address of a function being the same everywhere."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice, takewhile

from msgspec.structs import replace

from cccl_fix.analysis.dataflow import models
from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.ir import OBJECT, Function
from cccl_fix.analysis.dataflow.origins import FromInput, Origin, is_assumed, kernels_among
from cccl_fix.analysis.dataflow.paths import ANY, Root
from cccl_fix.analysis.kernels.addresses import KernelAddresses, launched_names
from cccl_fix.analysis.kernels.launch_state import SetUps
from cccl_fix.analysis.kernels.onward import Onward
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.c_library import C_LIBRARY
from cccl_fix.analysis.safety.caller_side import fields_initialized_by
from cccl_fix.analysis.safety.fields import is_read_from, kernels_by_field
from cccl_fix.analysis.safety.handing import IsValue, handed_values, is_copy_of, receivers
from cccl_fix.analysis.sema.call_graph import operations
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import resolve, with_aliases
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType
from cccl_fix.preprocess.tokens import Token, is_name

_Values = frozenset[code.Expression]

_TYPE_KEYS = ("struct", "class", "union", "enum")
_COMPARISONS = frozenset(f"operator{each}" for each in ("==", "!=", "<", ">", "<=", ">=", "<=>"))
_SEARCHES = frozenset(
    """find count contains at erase equal_range lower_bound upper_bound insert emplace try_emplace
    insert_or_assign binary_search remove""".split()  # noqa: SIM905
)
_MAKES_DATA = re.compile(r"\w*sn?printf(?:_s)?|to_w?string|format(?:_to(?:_n)?)?|hash")
_ONLY_HANDS_ON = re.compile(
    r"invoke\w*|apply|visit|bind\w*|make_\w+|for_each\w*|copy\w*|fill\w*|function|async|j?thread"
)
_INTEGERS = re.compile(r"u?int(?:ptr|64)_t|size_t|long")


def comparisons(model: Model, entity: Entity) -> Iterator[str]:
    """The places that compare its address with another, also through a variable or a getter."""
    if entity.first.kind != "function":
        return
    reader, name = model.reader, entity.first.name
    within = model.graph.seen_by(entity.first.file)
    naming = reader.with_word(queries.taking_address(name), name, within)
    takers = [d for d in naming if name not in d.template_names]
    holders = [d for d in takers if d.kind == "variable" or _returns(model, d, entity)]
    if not entity.may(Specifier.KERNEL):
        holders += (d for taker in takers for d in _assigned(model, taker, entity))
        holders = closure(holders, lambda holder: _copies_of(model, holder, entity))
    users = (u for d in holders for u in reader.host_code_with(d.name, model.graph.seen_by(d.file)))
    if entity.may(Specifier.KERNEL):
        for user in dict.fromkeys([*takers, *users, *model.shared(_holders_of, name)[entity]]):
            for values in model.shared(_values_by_kernel, user).get(entity, ()):
                yield from model.shared(_comparisons_of, user, values)
        yield from model.shared(_compared_in_objects).get(entity, ())
        yield from model.shared(_compared_in_fields).get(entity, ())
        return
    for user in dict.fromkeys([*takers, *users]):
        is_it = partial(_may_be, model, user=user, entity=entity, holders=holders)
        yield from _comparisons_in(model, user, is_it)


def _compared_in_objects(model: Model) -> dict[Entity, list[str]]:
    """The places that compare a kernel which they are handed as a part of something."""
    search, found = _ComparisonSearch(model), defaultdict(set)
    addresses = model.shared(KernelAddresses)
    for user in filter(addresses.of_shared_kernels.__contains__, addresses.holders):
        for place, kernel in search.from_holder(user):
            found[kernel].add(place)
    return {kernel: sorted(places) for kernel, places in found.items()}


def _compared_in_fields(model: Model) -> dict[Entity, list[str]]:
    """Code elsewhere may hand an object that one function fills to any other."""
    found = defaultdict(set)
    for field, kernels in kernels_by_field(model).items():
        for place in _comparisons_of_field(model, field):
            for kernel in kernels:
                found[kernel].add(place)
    return {kernel: sorted(places) for kernel, places in found.items()}


def _comparisons_of_field(model: Model, field: Declaration) -> list[str]:
    members = model.reader.members(field.owner) if field.owner else []
    places = [
        model.place(m) for m in members if m.name in _COMPARISONS and m.is_defaulted_or_deleted
    ]
    for user in model.reader.host_code_with(field.name, model.graph.seen_by(field.file)):
        places += islice(_comparisons_in(model, user, partial(is_read_from, model, field, user)), 1)
    return places


class _ComparisonSearch(Onward[str]):
    def found_at(self, function: Function, root: Root) -> Iterator[tuple[str, Origin]]:
        model, user = self._model, function.declaration
        for token, value in model.shared(_compared_by_root, user).get(root, ()):
            sure = (origin for origin in model.flow.origins(value, user) if not is_assumed(origin))
            yield from ((model.place(user, token), origin) for origin in sure)
        for invoke, position in self._program.uses_as_operand(function, root):
            if position != OBJECT and _may_inspect(model, invoke.call, user):
                whole = self.origins_of(function, invoke, FromInput(position, (ANY,)))
                yield from ((model.place(user, invoke.call.first), origin) for origin in whole)


def _compared_by_root(
    model: Model, user: Declaration
) -> dict[Root, list[tuple[Token, code.Expression]]]:
    program, found = model.flow.program, defaultdict(list)
    for token, value in _compared(model, user):
        found[program.path(program.function(user), value).root].append((token, value))
    return found


def _values_by_kernel(model: Model, user: Declaration) -> dict[Entity, list[_Values]]:
    """What it compares or hands on. In groups, since one variable may stand for thousands."""
    groups: dict[frozenset[Origin], set[code.Expression]] = defaultdict(set)
    handed, program = list(handed_values(model, user)), model.flow.program
    if holders := model.shared(KernelAddresses).holders.get(user):
        lowered = program.function(user)  # Following every argument back would take far longer.
        handed = [value for value in handed if program.path(lowered, value).root in holders]
    for value in [*(value for _, value in _compared(model, user)), *handed]:
        groups[model.flow.origins(value, user)].add(value)
    found = defaultdict(list)
    for origins, group in groups.items():
        values = frozenset(group)
        for kernel in kernels_among(origins):
            found[kernel].append(values)
    return found


def _comparisons_of(model: Model, user: Declaration, values: _Values) -> list[str]:
    return list(islice(_comparisons_in(model, user, values.__contains__), 1))


def _holders_of(model: Model, name: str) -> defaultdict[Entity, list[Declaration]]:
    """For each kernel of this name. Thousands may share one."""
    found = defaultdict(list)
    for user in model.shared(_holders_by_name).get(name, []):
        for kernel in model.shared(_kernels_by_name, user).get(name, ()):
            found[kernel].append(user)
    return found


def _kernels_by_name(model: Model, user: Declaration) -> dict[str, list[Entity]]:
    found = defaultdict(list)
    for kernel in model.shared(_values_by_kernel, user):
        found[kernel.first.name].append(kernel)
    return found


def _holders_by_name(model: Model) -> dict[str, list[Declaration]]:
    """The code that names a kernel other than to launch it, by that name."""
    found = defaultdict(list)
    for user in model.shared(KernelAddresses).holders:
        body, launched = model.reader.body(user), model.shared(launched_names, user)
        for word in {name.parts[-1] for name in body.names if name not in launched}:
            found[word].append(user)
    return found


def _comparisons_in(model: Model, user: Declaration, is_it: IsValue) -> Iterator[str]:
    """Those that it makes itself, and those of the functions to which it hands the value."""
    yield from (model.place(user, at) for at, value in _compared(model, user) if is_it(value))
    for function, parameter in receivers(model, user, is_it):
        compared = _compared(model, function)
        yield from (model.place(function, at) for at, v in compared if is_copy_of(parameter, v))


def _compared(model: Model, user: Declaration) -> Iterator[tuple[Token, code.Expression]]:
    """The operands of comparisons, the keys of containers, and what may become a key."""
    body = model.reader.body(user)
    yield from _turned_into_data(model, user)
    for operation in operations(body):
        values = [code.bare(operand) for operand in operation.operands]
        if operation.name in _COMPARISONS and not any(map(code.is_literal, values)):
            yield from ((operation.token, value) for value in values)
    elements = (each for each in body.accesses if isinstance(each, code.Element))
    keys = [(each.base, key) for each in elements for key in code.operands(each.index)]
    ranges = set()
    for call in (call for call in body.calls if call.word in _SEARCHES and call.arguments):
        if isinstance(call.callee, code.Member):
            keys.append((call.callee.base, call.arguments[0]))
        else:
            ranges.add(whole := _whole(call.arguments[0]))
            keys.append((whole, call.arguments[-1]))
    for container, key in keys:
        name = code.variable_of(container)
        # A launch cache is meant to have an entry for each copy of a kernel.
        if not name or name.parts[-1] not in model.shared(_cache_names):
            token = name.tokens[0] if name else user.token
            yield token, code.bare(key)
            if container in ranges or _may_have_addresses_as_keys(model, container, user):
                yield token, container


def _whole(start: code.Expression) -> code.Expression:
    """The container, given `x.begin()`, `std::begin(x)` or `x`."""
    if isinstance(start, code.Call) and isinstance(start.callee, code.Member):
        return start.callee.base
    return start.arguments[0] if isinstance(start, code.Call) and start.arguments else start


def _may_have_addresses_as_keys(
    model: Model, container: code.Expression, user: Declaration
) -> bool:
    """A search compares the keys that are there already, and never what they map to."""
    typed = model.lookup.type_of(container, user)
    if typed is None:
        return False
    itself = Typed(replace(typed.type, pointers=0, is_reference=False), typed.context)
    for written, context in with_aliases(model, itself):
        if "<" in written.words and "".join(written.name).lower().endswith(("set", "map")):
            key = tuple(takewhile(",".__ne__, written.words[written.words.index("<") + 1 :]))
            named = (Typed(WrittenType((word,)), context) for word in filter(is_name, key))
            is_pointer = any("pointer" in resolve(model, each).category for each in named)
            return "*" in key or is_pointer or "uintptr_t" in key
    return False


def _may_inspect(model: Model, call: code.Call, user: Declaration) -> bool:
    """A function of the C or C++ library may compare its arguments, unless it is known not to."""
    maker = call.callee if isinstance(call.callee, code.Call) else call  # As in `hash<T>{}(x)`.
    if _MAKES_DATA.fullmatch(maker.word):
        return True
    is_of_library = maker.is_standard or maker.word in C_LIBRARY
    if not is_of_library or call.braces or call.launch or isinstance(maker.callee, code.Member):
        return False
    is_known = models.of_function(maker) or _ONLY_HANDS_ON.fullmatch(maker.word)
    return not is_known and not model.calls.targets(call, user).entities


def _turned_into_data(model: Model, user: Declaration) -> Iterator[tuple[Token, code.Expression]]:
    """The data flow loses an address in a text, a hash or arithmetic, which anyone may compare."""
    body = model.reader.body(user)
    for call in body.calls:
        if _may_inspect(model, call, user):
            values = map(code.bare, call.arguments)
            yield from ((call.first, value) for value in values if not code.is_literal(value))
    for operation in body.operations:
        for operand in operation.operands if operation.operators else ():
            is_printed = (
                operation.operators[0].text == "<<" and operand is not operation.operands[0]
            )
            if _is_cast_to_integer(operand) and not is_printed:
                yield operation.operators[0], code.bare(operand)


def _is_cast_to_integer(value: code.Expression) -> bool:
    to = value.to if isinstance(value, code.Cast) else None
    return to is not None and not to.pointers and any(map(_INTEGERS.fullmatch, to.words))


def _cache_names(model: Model) -> set[str]:
    return {static.variable.name for static in model.shared(SetUps).caches}


def _kernels_returned(model: Model, function: Declaration) -> set[Entity]:
    values = map(code.bare, model.reader.body(function).returns)
    origins = {model.flow.origins(value, function) for value in values}
    return {kernel for each in origins for kernel in kernels_among(each)}


def _returns(model: Model, function: Declaration, entity: Entity) -> bool:
    if entity.may(Specifier.KERNEL):
        return entity in model.shared(_kernels_returned, function)
    values = map(code.bare, model.reader.body(function).returns)
    return any(_may_be(model, value, function, entity, []) for value in values)


def _copies_of(model: Model, holder: Declaration, entity: Entity) -> Iterator[Declaration]:
    """The variables that start with its value, and the functions that return that."""
    reader, within = model.reader, model.graph.seen_by(holder.file)
    variables = (d for d in reader.variables_with(holder.name, within) if d.is_definition)
    for user in (*variables, *reader.host_code_with(holder.name, within)):
        values = map(code.bare, reader.body(user).returns)
        if any(_may_be(model, value, user, entity, [holder]) for value in values):
            yield user


def _assigned(model: Model, user: Declaration, function: Entity) -> Iterator[Declaration]:
    """The variables and fields to which it may give the function."""
    if user.kind == "function":
        yield from (f for f in fields_initialized_by(model, user) if _points_to_function(model, f))
    for each in model.reader.body(user).assignments:
        parts = code.walk(each.value)
        called = {part.callee for part in parts if isinstance(part, code.Call)}
        names = (part for part in parts if isinstance(part, code.Name) and part not in called)
        if any(_may_be(model, name, user, function, []) for name in names):
            target = _stored_in(each.target)
            if isinstance(target, code.Member):
                word, reach = target.name.parts[-1], model.graph.reach(user.file)
                named = model.reader.named(word, "variable", in_classes=True, within=reach)
                yield from (field for field in named if field.owner)
            elif isinstance(target, code.Name) and not target.local:
                yield from model.lookup.declarations(target.parts, user)


def _points_to_function(model: Model, field: Declaration) -> bool:
    return resolve(model, Typed(field.type, field)).category == "function pointer"


def _stored_in(value: code.Expression) -> code.Expression:
    """The variable or field that it is, or is an element of."""
    while isinstance(value, code.Element | code.Cast | code.Address):
        value = code.operands(value)[0]
    return value


def _may_be(
    model: Model,
    value: code.Expression,
    user: Declaration,
    entity: Entity,
    holders: list[Declaration],
) -> bool:
    """The data flow follows kernels only, so any other function goes by its name."""
    members = {each.name for each in holders if each.owner}

    def is_it(each: code.Expression) -> bool:
        if isinstance(field := _stored_in(each), code.Member) and field.name.parts[-1] in members:
            return True
        name = each.name if isinstance(each, code.Call) else code.variable_of(each)
        if name is None or name.local:
            return False
        found = model.lookup.declarations(name.parts, user)
        if not found:  # Its class may depend on a template.
            return name.parts[-1] in members
        wanted = {*holders, *([] if isinstance(each, code.Call) else entity.declarations)}
        return not wanted.isdisjoint(found)

    return any(map(is_it, closure([value], _initial_values)))


def _initial_values(value: code.Expression) -> list[code.Expression]:
    """Of a local, or the options of `?:`."""
    if isinstance(value, code.Choice):
        return [code.bare(each) for each in value.options]
    name = value.name if isinstance(value, code.Call) else code.variable_of(value)
    return [code.bare(each) for each in name.local.values] if name and name.local else []


def types_with_address(model: Model, entity: Entity) -> Iterator[Declaration]:
    """Also through constants that hold it, and through a type of its own that it returns."""
    reader, lookup = model.reader, model.lookup
    holders = [entity]
    for holder in holders:
        name = holder.first.name
        queried = [queries.types_with_address(name, holder.is_member and holder is entity)]
        if _deduces_result(holder.first) and (
            holder is not entity or _declares_type(model, entity)
        ):
            queried.append(queries.types_of_calls(name))
            callers = model.calls.callers(holder, model.graph.seen_by(holder.first.file))
            passing_on = dict.fromkeys(lookup.entity(d) for d, _ in callers if _deduces_result(d))
            holders += [each for each in passing_on if each not in holders]
        for other, parts in (found for q in queried for found in reader.with_word(q, name)):
            if not set(holder.declarations).isdisjoint(lookup.declarations(parts, other)):
                yield other
        if holder.may(Specifier.KERNEL) or holder is not entity:
            named = reader.variables_with(name, model.graph.seen_by(holder.first.file))
            constants = (lookup.entity(d) for d in named if d.may(Specifier.CONSTEXPR))
            holders += [c for c in constants if c not in holders and c.first.name != name]


def _deduces_result(function: Declaration) -> bool:
    return function.kind == "function" and "auto" in function.type.words


def _declares_type(model: Model, function: Entity) -> bool:
    """Such a type has the function's visibility."""
    reader = model.reader
    return any(
        reader.body(d).lambdas or any(reader.has_in_body(d, word) for word in _TYPE_KEYS)
        for d in function.definitions
    )
