"""Code that is written elsewhere and evaluated in a function, whatever the linkage of its owner."""

from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.facts.code import Braces, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType


def fields_initialized_by(model: Model, user: Declaration) -> Iterator[Declaration]:
    """Of the aggregates that it makes. No constructor stands between it and their initializers."""
    for typed in dict.fromkeys(_types_made_by(model, user)):
        for made in model.lookup.classes(typed) or ():
            for owner in model.lookup.family(made):
                members = model.reader.members(owner)
                if any(m.name == owner.name and not m.is_defaulted_or_deleted for m in members):
                    break
                yield from (member for member in members if member.is_field)


def _types_made_by(model: Model, user: Declaration) -> Iterator[Typed]:
    if user.is_field and not user.type.pointers and not user.type.is_reference:
        yield Typed(user.type, user)
    if user.kind != "function" or not user.is_definition:
        return
    body = model.reader.body(user)
    if any(isinstance(value, Braces) for value in body.returns):
        yield Typed(user.type, user)
    for local in body.locals:
        if any(isinstance(value, Braces) for value in local.values):
            yield Typed(local.type, user)
    yield from (Typed(p.type, user) for each in body.lambdas for p in each.parameters)
    for call in body.calls:
        if call.braces and isinstance(call.callee, Name):
            yield Typed(WrittenType(call.callee.parts), user)
        for head in (d for e in model.lookup.sure_candidates(call, user) for d in e.declarations):
            for index, parameter in enumerate(head.parameters):
                is_omitted = index >= len(call.arguments)
                if is_omitted or isinstance(call.arguments[index], Braces):
                    yield Typed(parameter.type, head)
