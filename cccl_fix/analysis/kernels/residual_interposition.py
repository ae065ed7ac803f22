"""The ways into another library's copy of a function that hiding it leaves open."""

from collections.abc import Iterable, Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.origins import closures, place_of
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.linkage import Linkage, has_vague_linkage
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Expression
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import COMPUTED_TYPES, WrittenType

# GCC exports the member templates of `std` that these use, whatever their arguments' visibility.
_KEEP_A_CALLABLE = frozenset(
    {"function", "move_only_function", "packaged_task", "thread", "jthread", "async", "call_once"}
)


def lambda_escapes(model: Model, function: Declaration, calls: Iterable[Call]) -> bool:
    """Whether a lambda that makes one of the calls is run by an exported template of `std`."""
    body, wanted = model.reader.body(function), set(calls)
    if all(wanted.isdisjoint(closure.calls) for closure in body.lambdas):
        return False

    def makes_call(value: Expression) -> bool:
        return any(c.calls and not wanted.isdisjoint(c.calls) for c in closures(value))

    return any(makes_call(value) and is_kept for value, is_kept in _destinations(model, function))


def _destinations(model: Model, function: Declaration) -> Iterator[tuple[Expression, bool]]:
    body = model.reader.body(function)
    yield from ((value, _erases(function.type, function)) for value in body.returns)
    yield from ((v, _erases(local.type, function)) for local in body.locals for v in local.values)
    for assignment in (a for a in body.assignments if closures(a.value)):
        typed = model.lookup.type_of(assignment.target, function)
        yield assignment.value, typed is None or _erases(*typed)
    for call in body.calls:
        for index, argument in enumerate(call.arguments):
            if closures(argument):
                yield argument, _keeps(model, call, index, function)


def _keeps(model: Model, call: Call, index: int, function: Declaration) -> bool:
    if call.is_standard:
        return call.word in _KEEP_A_CALLABLE
    callees = [entity.first for entity in model.lookup.callees(call, function).entities]
    if not callees:  # A container, or an alias of a type that keeps it.
        return bool(call.braces) or (
            isinstance(call.callee, code.Member) and place_of(call.callee.base)[0] is not None
        )
    taking = (d for d in callees if index < len(d.parameters))
    return any(_erases(d.parameters[index].type, d) for d in taking)


def _erases(written: WrittenType, context: Declaration) -> bool:
    """A named type that a lambda converts to has to wrap it."""
    is_deduced = not {"auto", *COMPUTED_TYPES, *context.template_names}.isdisjoint(written.name)
    is_pointer = written.is_function_pointer and "<" not in written.words
    return bool(written.name) and not is_deduced and not is_pointer


def way_around(model: Model, entity: Entity, constructed_by: str) -> str:
    """Why a member stays reachable in another library's copy, hidden or not."""
    first, owner = entity.first, entity.first.owner
    is_virtual = owner and _is_virtual(model, first, owner)
    if not owner or not (is_virtual or constructed_by) or not has_vague_linkage(entity):
        return ""
    if first.is_in_unnamed_namespace or model.shared(Linkage).is_written_hidden(owner):
        return ""
    way = "vtable" if is_virtual else f"instance of `std::{constructed_by}`"
    return f"the exported {way} leads to another library's copy, hidden or not; hide the class"


def _is_virtual(model: Model, method: Declaration, owner: Declaration) -> bool:
    if method.may(Specifier.VIRTUAL) or any(t.text in ("override", "final") for t in method.tokens):
        return True
    bases = (Typed(WrittenType(base), owner) for base in owner.bases)
    classes = [found for base in bases for found in model.lookup.classes(base) or ()]
    return any(d.may(Specifier.VIRTUAL) for d in model.lookup.members(classes, method.name))
