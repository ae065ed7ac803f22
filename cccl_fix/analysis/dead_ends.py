"""The calls that take a kernel into code that was not read."""

import re
from collections.abc import Iterator

from cccl_fix.analysis.entities import Entity
from cccl_fix.analysis.flow import Flow
from cccl_fix.analysis.model import Model
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Name
from cccl_fix.facts.declarations import Declaration

_HARMLESS = re.compile(r"(hip|cuda|cu)[A-Z]\w*|__builtin_\w+|memcpy|\w*printf|assert")
"""The runtimes' other functions, and those that only convert or print."""


def dead_ends(model: Model) -> Iterator[tuple[Declaration, Call, list[Entity]]]:
    """Such a callee may configure the kernel, or keep it."""
    flow = model.shared(Flow)
    for function in flow.naming_kernels:
        body = model.reader.body(function)
        followed = set(flow.detours_in(function).implied.values())
        for call in body.calls:
            names = [name for name in map(code.bare, call.arguments) if isinstance(name, Name)]
            names = [
                name for name in names if any(_may_be_kernel(model, n) for n in _meanings(name))
            ]
            if names and call not in followed and _is_unread(model, call, function):
                origins = (o for name in names for o in model.tracer.origins(name, function))
                if kernels := [o.source for o in origins if isinstance(o.source, Entity)]:
                    yield function, call, kernels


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
