"""Whether a function can be force-inlined and still compile."""

from cccl_fix.analysis.entities import Entity
from cccl_fix.analysis.flow import Flow
from cccl_fix.analysis.imports import sees_a_body
from cccl_fix.analysis.linkage import Linkage, has_vague_linkage
from cccl_fix.analysis.model import Model
from cccl_fix.facts.specifiers import Specifier


def can_force_inline(model: Model, entity: Entity) -> bool:
    blockers = (Specifier.FORCE_INLINE, Specifier.NO_INLINE, Specifier.VIRTUAL, Specifier.EXPORTED)
    bodies = [d for d in entity.declarations if d.is_definition]
    return (
        entity.first.kind == "function"
        and has_vague_linkage(entity)
        and not any(map(entity.may, blockers))
        and not entity.specializations
        and not entity.instantiations
        and all(p.type.words != ("...",) for p in entity.first.parameters)
        and all(sees_a_body(model, d, bodies) for d in entity.declarations)
        and model.shared(Linkage).of(entity) != "internal"
        and not _is_recursive(model, entity)
    )


def _is_recursive(model: Model, entity: Entity) -> bool:
    flow = model.shared(Flow)
    names = {other.first.name for other in (*flow.sinks, *flow.sources)}
    reached = [entity]
    for caller in reached:
        for function in caller.definitions:
            for call in model.reader.body(function).calls:
                if call.word in names or (not call.word and "operator()" in names):
                    callees = model.lookup.callees(call, function).entities
                    if entity in callees:
                        return True
                    reached += [callee for callee in callees if callee not in reached]
    return False
