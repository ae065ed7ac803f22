"""The places at which a kernel's address goes where it cannot be followed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.analysis.kernels.addresses import HandOuts
from cccl_fix.analysis.kernels.pointers import Flow, KernelUse
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.origins import ANY_FIELD, THIS, place_of
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.tokens import Token

_HARMLESS = re.compile(r"(hip|cuda|cu)[A-Z]\w*|__builtin_\w+|memcpy|\w*printf|assert")
"""The runtimes' other functions, and those that only convert or print."""


class DeadEnd(NamedTuple):
    declaration: Declaration
    token: Token
    reason: str
    kernels: list[Entity]


def dead_ends(model: Model) -> Iterator[DeadEnd]:
    """Whatever has the kernel there may configure it, keep it or launch it."""
    for declaration in model.shared(HandOuts).naming_kernels:
        if declaration.kind == "function" or declaration.is_closure:
            yield from _in_function(model, declaration)
        elif declaration.is_field:
            origins = model.tracer.results(declaration, None, ())
            if kernels := [o.source for o in origins if isinstance(o.source, Entity)]:
                reason = f"cannot follow the kernel that `{declaration.name}` starts with"
                yield DeadEnd(declaration, declaration.token, reason, kernels)


def _in_function(model: Model, function: Declaration) -> Iterator[DeadEnd]:
    flow, body = model.shared(Flow), model.reader.body(function)
    followed = set(flow.detours_in(function).implied.values())
    handed = [(c, k) for c in body.calls if (k := _kernels_in(model, c.arguments, function))]
    stored = [
        (name, kernels)
        for assignment in body.assignments
        if (name := _written_name(assignment.target)) and not name.local
        if (kernels := _kernels_in(model, [assignment.value], function))
    ]
    if not handed and not stored:
        return
    uses = list(flow.uses_in(function))
    used = {use.call.first for use in uses}
    followed.update(call for call, _ in handed if call.first in used)
    arrived = _arrived(model, function, uses)
    for call, kernels in (pair for pair in handed if pair[0] not in followed):
        if _is_unread(model, call, function):
            reason = f"a kernel goes to `{call.word}`, which is not in the code read"
            yield DeadEnd(function, call.first, reason, kernels)
        elif (lost := [k for k in kernels if k not in arrived]) and _may_use(model, call, function):
            yield DeadEnd(function, call.first, f"cannot follow a kernel into `{call.word}`", lost)
    for name, kernels in stored:
        if lost := [kernel for kernel in kernels if kernel not in arrived]:
            reason = f"cannot follow a kernel into `{name.parts[-1]}`"
            yield DeadEnd(function, name.tokens[0], reason, lost)


def _may_use(model: Model, call: Call, function: Declaration) -> bool:
    """False too where the callee is a finding anyway, or belongs to a local class of one."""
    if call.launch or not call.word or _HARMLESS.fullmatch(call.word):
        return False
    entities, sinks = model.lookup.callees(call, function).entities, model.shared(Flow).sinks
    own = sinks.get(model.lookup.entity(function), {}).values()
    if isinstance(call.callee, code.Member) and any(sink.slot is None for sink in own):
        return False
    return not entities or not all(map(sinks.get, entities))


def _written_name(target: code.Expression) -> Name | None:
    """The variable, or the accessor that gives it."""
    roots = (part.name for part in code.walk(target) if isinstance(part, Call))
    return place_of(target)[0] or next(roots, None)


def _kernels_in(model: Model, values: list[code.Expression], function: Declaration) -> list[Entity]:
    names = (name for name in map(code.bare, values) if isinstance(name, Name))
    names = (name for name in names if any(_may_be_kernel(model, n) for n in _meanings(name)))
    origins = (origin for name in names for origin in model.tracer.origins(name, function))
    return [origin.source for origin in origins if isinstance(origin.source, Entity)]


def _arrived(model: Model, function: Declaration, uses: list[KernelUse]) -> set[object]:
    """The kernels that reach the runtime or a caller, other than by their bare names."""
    tracer, body = model.tracer, model.reader.body(function)
    indirect = (use for use in uses if not _may_be_kernel(model, code.bare(use.value)))
    origins = [o for use in indirect for o in tracer.origins(use.value, function, use.fields)]
    for value in (value for local in body.locals if local.is_static for value in local.values):
        origins += tracer.origins(value, function, (ANY_FIELD,))
    if model.lookup.entity(function) in model.shared(HandOuts).sources:
        for slot in (None, THIS, *range(len(function.parameters))):
            origins += tracer.results(function, slot, (ANY_FIELD,))
    return {origin.source for origin in origins}


def _meanings(name: Name) -> list[code.Expression]:
    return list(map(code.bare, name.local.values)) if name.local else [name]


def _may_be_kernel(model: Model, value: code.Expression) -> bool:
    return isinstance(value, Name) and not value.local and value.parts[-1] in model.kernels.names


def _is_unread(model: Model, call: Call, function: Declaration) -> bool:
    name, lookup = call.name, model.lookup
    if call.launch or call.braces or not call.word or not isinstance(call.callee, Name) or not name:
        return False
    if (
        "std" in name.parts
        or name.parts[0] in function.template_names
        or _HARMLESS.fullmatch(call.word)
    ):
        return False
    if model.shared(Flow).entry_point(call, function) or lookup.local_alias(
        name.parts[0], function
    ):
        return False
    return not model.reader.named(call.word, in_classes=True)
