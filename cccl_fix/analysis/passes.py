"""Finds kernel templates that a `__host__ __device__` function names in the host pass alone."""

from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.analysis.entities import Entity
from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.facts.code import Body, Call, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import host_device_targets
from cccl_fix.preprocess.targets import DEVICE, DEVICE_RDC, HOST, HOST_RDC
from cccl_fix.preprocess.tokens import is_name, spell


class HostOnlyName(NamedTuple):
    function: Declaration
    name: Name
    kernels: list[Entity]
    launch: Call | None
    place: int
    """Where a new statement may start that both passes see."""
    out_of_scope: list[str]
    """The parts of the name that mean nothing there."""
    is_conditional: bool
    """More than the pass decides whether the name is compiled."""


def host_only_kernel_names(model: Model) -> Iterator[HostOnlyName]:
    reader = model.reader
    within = model.scope.reporting("<<<") & reader.files_with(reader.spellings("__host__"))
    seen = 0
    for file in model.graph.members(within):
        seen |= model.graph.reach(file)
    model.kernels.prefetch(seen)
    kernels = (
        *model.kernels.in_libraries,
        *model.kernels.declared_in(seen & ~model.scope.libraries),
    )
    templates = {kernel.name for kernel in kernels if kernel.is_templated}
    searches = [(queries.guarded_uses(word), word) for word in sorted(templates)]
    reader.prefetch((query, reader.files_for(query, word) & within) for query, word in searches)
    functions = (f for query, word in searches for f in reader.with_word(query, word, within))
    for function in dict.fromkeys(functions):
        body = model.reader.body(function)
        names = (name for name in body.names if name.parts[-1] in templates)
        if any(_guard_of(function, body, name) for name in names):
            for host, device in ((HOST, DEVICE), (HOST_RDC, DEVICE_RDC)):
                if device & host_device_targets(function):
                    yield from _dropped(model, function, host, device)


def _dropped(model: Model, function: Declaration, host: int, device: int) -> Iterator[HostOnlyName]:
    body = model.reader.body(function, host)
    for name in body.names:
        kernels = [k for k in model.kernels.named_by(name, function) if k.first.is_templated]
        guard = _guard_of(function, body, name) if kernels else None
        if guard is None:
            continue
        written, at = spell(name.unqualified), name.tokens[-1].start
        query = queries.host_only_use(function, written, at, guard, host, device)
        for use in model.reader.ask(function.file, query):
            yield HostOnlyName(
                function,
                name,
                kernels,
                next((call for call in body.calls if call.callee is name), None),
                use.place,
                out_of_scope=list(_out_of_scope(model, function, body, name, use.skipped, device)),
                is_conditional=use.is_conditional,
            )


def _out_of_scope(
    model: Model,
    function: Declaration,
    body: Body,
    name: Name,
    skipped: frozenset[str],
    device: int,
) -> Iterator[str]:
    local_names = {*body.aliases, *(local.name for local in body.locals)}
    if "using" in skipped and not model.lookup.is_in_scope(name.parts, function):
        yield name.parts[-1]
    for word in filter(is_name, (token.text for token in name.tokens)):
        found = model.lookup.declarations((word,), function)
        is_host_only = found and not any(d.presence.maybe & device for d in found)
        if is_host_only or (word in local_names and word in skipped):
            yield word


def _guard_of(function: Declaration, body: Body, name: Name) -> int | None:
    """Where the outermost #if or macro call around the name starts."""
    file, at = function.file, name.tokens[-1].start
    arms = file.conditions_at(at) - file.conditions_at(function.token.start)
    starts = [arm.group[0].directive_start for arm in arms]
    starts += [start for start, end in body.macro_uses if start <= at < end]
    return min(starts, default=None)
