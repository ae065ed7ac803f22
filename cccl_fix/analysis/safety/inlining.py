"""Whether a function can be force-inlined and still compile."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Mapping

from cccl_fix.analysis.kernels.addresses import KernelAddresses
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.safety.attributes import unproven_attributes
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.imports import sees_a_body
from cccl_fix.analysis.sema.linkage import Linkage, has_vague_linkage
from cccl_fix.extract import queries
from cccl_fix.facts.code import Call
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier

_CODE_OPTIONS = r"GCC\s+(target|optimize)"
_COMPUTED_GOTO = re.compile(r"\bgoto\s*\*")
_ATTRIBUTE_WORDS = ("__attribute__", "gnu")
_OTHER_PROCESSOR = frozenset({"arch", "tune", "cpu", "no", "regs"})
"""The words of `arch=haswell`, `no-sse` and `general-regs-only`."""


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
        and not any(unproven_attributes(model, entity))
        and not any(_resists_inlining(model, body) for body in bodies)
        and not _is_recursive(model, entity)
    )


def _resists_inlining(model: Model, function: Declaration) -> bool:
    """GCC refuses some jumps and options, and an operator may call itself with no name."""
    body, operator = model.reader.body(function), function.name.removeprefix("operator")
    reader = model.reader
    files = reader.files_with(["target", "optimize"]) & reader.files_with(["GCC"])
    around = model.graph.members(files & model.graph.seen_by(function.file))
    has_options = any(reader.ask(file, queries.pragmas(_CODE_OPTIONS)) for file in around)
    has_options = has_options or _may_have_caller_for_other_processor(model, function)
    uses_itself = any(
        token.text == operator for each in body.operations for token in each.operators
    )
    has_jump = any("setjmp" in call.word for call in body.calls) or _COMPUTED_GOTO.search(
        function.file.code, function.token.start, function.last_token.end
    )
    return has_options or uses_itself or bool(has_jump)


def _may_have_caller_for_other_processor(model: Model, function: Declaration) -> bool:
    """GCC inlines into a function whose `target` adds features, and into no other."""
    reader = model.reader
    files = reader.files_with(["target", "__target__"]) & reader.files_with(_ATTRIBUTE_WORDS)
    around = model.graph.members(files & model.graph.compiled_with(function.file))
    words = (word for file in around for word in reader.ask(file, queries.names_in_strings()))
    return not _OTHER_PROCESSOR.isdisjoint(words)


def _is_recursive(model: Model, entity: Entity) -> bool:
    """Through functions that are, or may become, force-inlined. A call in doubt may be any."""
    name, fixed = entity.first.name, model.shared(_may_become_inlined)
    by_name = ChainMap({name: [entity, *fixed.get(name, ())]}, fixed)
    reached = [entity]
    for caller in reached:
        for function in caller.definitions:
            body = model.reader.body(function)
            # The optimizer turns a call through a known address into a direct one.
            values = set(body.names).difference(call.name for call in body.calls)
            words = {*(token.text for token in body.unread), *(name.parts[-1] for name in values)}
            callees = [other for word in sorted(words) for other in by_name.get(word, ())]
            for call in body.calls:
                callees += _inlined_callees(model, call, function, by_name)
            if entity in callees:
                return True
            reached += [callee for callee in dict.fromkeys(callees) if callee not in reached]
    return False


def _may_become_inlined(model: Model) -> dict[str, list[Entity]]:
    """By name."""
    sinks, getters = model.shared(PointerFlow).sinks, model.shared(KernelAddresses).getters
    found = defaultdict(list)
    for entity in dict.fromkeys((*sinks, *getters)):
        found[entity.first.name].append(entity)
    return found


def _inlined_callees(
    model: Model, call: Call, caller: Declaration, by_name: Mapping[str, list[Entity]]
) -> list[Entity]:
    if call.launch:
        return []
    namesakes = by_name.get(call.word or "operator()", [])
    entities, is_certain = (
        model.calls.targets(call, caller).entities,
        model.calls.targets(call, caller).is_certain,
    )
    found = [callee for callee in entities if namesakes or callee.may(Specifier.FORCE_INLINE)]
    if (not is_certain or not entities) and not call.is_standard:
        return found + [other for other in namesakes if other.accepts(len(call.arguments))]
    return found
