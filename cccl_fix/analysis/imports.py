"""Finds the places that rely on another binary, or source, for an entity's definition."""

import re
from collections.abc import Iterator, Sequence

from cccl_fix.analysis.entities import Entity
from cccl_fix.analysis.linkage import has_vague_linkage
from cccl_fix.analysis.model import Model
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.specifiers import Trait
from cccl_fix.source.files import Arm


def bodiless_declarations(model: Model, entity: Entity) -> Iterator[Declaration]:
    """Declarations that some source may see without the definition."""
    first = entity.first
    bodies = [d for d in entity.declarations if d.is_definition]
    if first.kind == "variable":
        bodies += model.names.defined_outside(first.owner, first.name) if first.owner else []
        bodies += [first] if first.may(Trait.INLINE) else []
    yield from (d for d in entity.declarations if not sees_a_body(model, d, bodies))
    bodies = [d for d in entity.specializations if d.is_definition]
    yield from (d for d in entity.specializations if not sees_a_body(model, d, bodies))
    if first.kind == "function" and not entity.is_member and not has_vague_linkage(entity):
        yield from _possible_redeclarations(model, entity)


def sees_a_body(model: Model, declaration: Declaration, bodies: Sequence[Declaration]) -> bool:
    """Whether every build that sees the declaration sees one of the bodies."""
    file = declaration.file
    given = file.conditions_at(declaration.token.start)
    seen = [b for b in bodies if b.file is file or model.graph.surely_includes(file, given, b.file)]
    texts = {arm.condition for arm in given if arm is arm.group[0]}
    needs = [
        {a for a in b.file.conditions_at(b.token.start) - given if a.condition not in texts}
        for b in seen
    ]
    return _is_exhaustive(needs)


def _is_exhaustive(needs: list[set[Arm]]) -> bool:
    """Whether one of these sets of arms is taken whatever the conditions come to."""
    if not needs or not all(needs):
        return bool(needs)
    group = min(needs[0], key=lambda arm: arm.start).group
    rivals = set(group)
    return not group[-1].condition and all(
        _is_exhaustive([need - {arm} for need in needs if need & rivals <= {arm}]) for arm in group
    )


def _possible_redeclarations(model: Model, entity: Entity) -> Iterator[Declaration]:
    """Those that spell its types another way, and functions that declare it in their bodies."""
    first = entity.first
    for other in model.lookup.functions_named(first.name):
        is_alike = other.first.scope == first.scope and other.accepts(len(first.parameters))
        if is_alike and not other.definitions and not other.first.is_templated:
            yield other.first
    pattern = re.compile(rf"extern\b[^;(){{}}]*\b{re.escape(first.name)}\s*\(")
    for segment in model.reader.segments_mentioning(first.name):
        if pattern.search(segment.view.text, segment.body, segment.end):
            yield from model.reader.declarations(segment)


def extern_templates(model: Model, entity: Entity) -> Iterator[Declaration]:
    """Of the function itself, or of a class whose instantiation takes it along."""
    instances = list(entity.instantiations)
    for around in entity.first.lineage():
        if around.kind == "class" and around.template_parameters:
            instances += model.names.named(around.name, "type")
        if around.template_parameters:
            break
    return (d for d in instances if d.template == "instantiation" and d.may(Trait.EXTERN))
