"""Declarations of a function that read like those of a variable, as `Measure area;` does."""

from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.imports import sees_a_body
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import resolve
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration


def declared_by_alias(model: Model, entity: Entity) -> Iterator[Declaration]:
    """Those that some source may see without the definition, or the functions that hold them."""
    first, reader = entity.first, model.reader
    if first.kind != "function" or entity.is_member:
        return
    named = (d for d in reader.named(first.name) if d.kind == "variable" and not d.is_definition)
    found = [(d, d.type) for d in named if d.scope == first.scope]
    for user in reader.with_word(queries.declaring_without_value(first.name), first.name):
        if user.scope[: len(first.scope)] == first.scope:
            found += ((user, v.type) for v in reader.body(user).locals if v.name == first.name)
    for holder, written in found:
        if not sees_a_body(model, holder, entity.definitions):
            category = resolve(model, Typed(written, holder)).category
            if category == "function" or (category == "unknown" and "std" not in written.name):
                yield holder
