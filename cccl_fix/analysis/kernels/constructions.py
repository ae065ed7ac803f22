"""Where a constructor or a destructor may run with no call of it written."""

from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.origins import Static
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType


class Construction(NamedTuple):
    user: Declaration
    static: Static | None = None
    """The variable that holds the object, if that outlives every call."""


def implicit_constructions(model: Model, constructor: Entity) -> Iterator[Construction]:
    """Of a base, a field, an element or a template's argument. Nothing for another function."""
    name, owner = constructor.first.name, model.lookup.class_of(constructor.first)
    if owner is None or owner.name != name:
        return
    within = model.scope.libraries & model.graph.seen_by(owner.file)
    for user in model.reader.mentioning(name, within=within):
        if user.kind == "class" and any(base[-1:] == (name,) for base in user.bases):
            yield Construction(user)
        elif user.kind == "variable" and _holds(user.type, name):
            yield Construction(user, None if user.is_field else Static(user))
        elif user.kind == "alias" and _holds(user.type, name) and user.owner is not owner:
            yield Construction(user)
        elif user.kind == "function" and user.is_definition:
            yield from _in_body(model, user, name)


def destructors(model: Model, owner: Declaration) -> list[Declaration]:
    """The bodies that run when an object ends: its own, and those of its bases and fields."""
    lookup = model.lookup

    def parts(whole: Declaration) -> Iterator[Declaration]:
        yield from lookup.family(whole)
        for field in (each for each in model.reader.members(whole) if each.is_field):
            if not field.type.pointers and not field.type.is_reference:
                yield from lookup.classes(Typed(field.type, field)) or ()

    ends = (
        end for each in closure([owner], parts) for end in lookup.methods([each], f"~{each.name}")
    )
    return [body for end in ends for body in end.definitions]


def _in_body(model: Model, function: Declaration, name: str) -> Iterator[Construction]:
    body = model.reader.body(function)
    for local in body.locals:
        if local.is_static and _holds(local.type, name):
            yield Construction(function, Static(local, function))
    given = (token for each in body.names for token in each.template_arguments or ())
    if any(token.text == name for token in given):
        yield Construction(function)


def _holds(written: WrittenType, name: str) -> bool:
    return name in written.words and not written.pointers and not written.is_reference
