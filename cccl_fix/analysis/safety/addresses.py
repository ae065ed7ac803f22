"""Where code relies on the address of a function being the same everywhere."""

from collections.abc import Iterator

from cccl_fix.analysis.dataflow.origins import kernels_among
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.call_graph import operations
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier

_COMPARISONS = ("operator==", "operator!=")


def comparisons(model: Model, entity: Entity) -> Iterator[str]:
    """The places that compare its address with another, also through a variable or a getter."""
    if entity.first.kind != "function":
        return
    reader, name = model.reader, entity.first.name
    within = model.graph.seen_by(entity.first.file)
    takers = reader.with_word(queries.taking_address(name), name, within)
    holders = [d for d in takers if d.kind == "variable" or _returns(model, d, entity)]
    users = (u for d in holders for u in reader.host_code_with(d.name, model.graph.seen_by(d.file)))
    for user in dict.fromkeys([*takers, *users]):
        for operation in operations(reader.body(user)):
            values = [code.bare(operand) for operand in operation.operands]
            is_comparison = operation.name in _COMPARISONS and not any(map(_is_literal, values))
            if is_comparison and any(_may_be(model, v, user, entity, holders) for v in values):
                yield model.place(user, operation.token)


def _returns(model: Model, function: Declaration, entity: Entity) -> bool:
    values = map(code.bare, model.reader.body(function).returns)
    return any(_may_be(model, value, function, entity, []) for value in values)


def _is_literal(value: code.Expression) -> bool:
    if isinstance(value, code.Name):
        return value.parts in (("NULL",), ("nullptr",))
    return isinstance(value, code.Computed) and not value.operands


def _may_be(
    model: Model,
    value: code.Expression,
    user: Declaration,
    entity: Entity,
    holders: list[Declaration],
) -> bool:
    if entity.may(Specifier.KERNEL):
        return entity in kernels_among(model.flow.origins(value, user))
    # The data flow follows kernels only.
    name = value.name if isinstance(value, code.Call) else code.variable_of(value)
    if name is None:
        return False
    names = [name]
    if name.local:
        names = [n for n in map(code.bare, name.local.values) if isinstance(n, code.Name)]
    wanted = {*holders, *([] if isinstance(value, code.Call) else entity.declarations)}
    return any(wanted.intersection(model.lookup.declarations(n.parts, user)) for n in names)


def types_with_address(model: Model, entity: Entity) -> Iterator[Declaration]:
    """Also through constants that hold it, and through the type of a lambda that it returns."""
    reader, lookup = model.reader, model.lookup
    holders = [entity]
    for holder in holders:
        name = holder.first.name
        queried = [queries.types_with_address(name, holder.is_member and holder is entity)]
        if holder.first.type.name == ("auto",) and holder.first.kind == "function":
            has_lambda = any(reader.body(d).lambdas for d in holder.definitions)
            queried += [queries.types_of_calls(name)] if has_lambda else []
        for other, parts in (found for q in queried for found in reader.with_word(q, name)):
            if not set(holder.declarations).isdisjoint(lookup.declarations(parts, other)):
                yield other
        if holder.may(Specifier.KERNEL) or holder is not entity:
            named = reader.variables_with(name, model.graph.seen_by(holder.first.file))
            constants = (lookup.entity(d) for d in named if d.may(Specifier.CONSTEXPR))
            holders += [c for c in constants if c not in holders and c.first.name != name]
