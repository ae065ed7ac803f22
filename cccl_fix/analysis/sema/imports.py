"""Finds the places that rely on another binary, or source, for an entity's definition."""

from collections.abc import Iterator, Sequence

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.linkage import has_vague_linkage
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.directives import cover_every_build


def bodiless_declarations(model: Model, entity: Entity) -> Iterator[Declaration]:
    """Declarations that some source may see without the definition."""
    first = entity.first
    bodies = [d for d in entity.declarations if d.is_definition]
    if first.kind == "variable":
        bodies += model.reader.defined_outside(first.owner, first.name) if first.owner else []
        bodies += [first] if first.may(Specifier.INLINE) else []
    yield from (d for d in entity.declarations if not sees_a_body(model, d, bodies))
    bodies = [d for d in entity.specializations if d.is_definition]
    yield from (d for d in entity.specializations if not sees_a_body(model, d, bodies))
    if first.kind == "function" and not entity.is_member and not has_vague_linkage(entity):
        yield from _possible_redeclarations(model, entity)


def sees_a_body(model: Model, declaration: Declaration, bodies: Sequence[Declaration]) -> bool:
    """Whether every build that sees the declaration sees one of the bodies."""
    file = declaration.file
    if file.scan.is_list:
        # Each includer makes something else of a list.
        home = (declaration.generator or declaration).file
        homes = ((body, (body.generator or body).file) for body in bodies)
        bodies = [b for b, other in homes if b.file is not file or model.graph.may_see(home, other)]
    given = file.conditions_at(declaration.token.start)
    seen = [b for b in bodies if b.file is file or model.graph.surely_includes(file, given, b.file)]
    texts = {arm.condition for arm in given if arm is arm.group[0]}
    needs = (body.file.conditions_at(body.token.start) - given for body in seen)
    return cover_every_build([frozenset(a for a in n if a.condition not in texts) for n in needs])


def _possible_redeclarations(model: Model, entity: Entity) -> Iterator[Declaration]:
    """Those that spell its types another way, and functions that declare it in their bodies."""
    first = entity.first
    for other in model.lookup.undefined_functions(first.name).get(first.scope, ()):
        if other.accepts(len(first.parameters)) and not other.first.is_templated:
            yield other.first
    declaring = model.reader.with_word(queries.declaring_in_body(first.name), first.name)
    yield from (d for d in declaring if not sees_a_body(model, d, entity.definitions))


def extern_templates(model: Model, entity: Entity) -> Iterator[Declaration]:
    """Of the function itself, or of a class whose instantiation takes it along."""
    instances = list(entity.instantiations)
    for around in entity.first.lineage():
        if around.kind == "class" and around.template_parameters:
            instances += model.reader.named(around.name, "type")
        if around.template_parameters:
            break
    return (d for d in instances if d.template == "instantiation" and d.may(Specifier.EXTERN))
