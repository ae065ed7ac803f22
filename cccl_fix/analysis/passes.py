"""Finds kernel templates that a `__host__ __device__` function names in the host pass alone."""

from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.analysis.entities import Entity
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.spaces import host_device_targets
from cccl_fix.frontend.code import Body, Call, Name
from cccl_fix.frontend.facts import Declaration
from cccl_fix.source.targets import DEVICE, DEVICE_RDC, HOST, HOST_RDC
from cccl_fix.source.tokens import Token, is_name, spell

_BEFORE_A_BLOCK = frozenset({")", ";", "{", "}", "else"})
_GO_ON_WITH_A_STATEMENT = frozenset({"else", "case", "default", "catch", "while"})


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
    templates = {kernel.first.name for kernel in model.kernels if kernel.first.is_templated}
    functions = {f: None for word in sorted(templates) for f in model.host_code_with(word)}
    for function in filter(host_device_targets, functions):
        body = model.reader.body(function)
        names = (name for name in body.names if name.parts[-1] in templates)
        if any(_guard_of(function, body, name) for name in names):
            for host, device in ((HOST, DEVICE), (HOST_RDC, DEVICE_RDC)):
                if device & host_device_targets(function):
                    yield from _dropped(model, function, host, device)


def _dropped(model: Model, function: Declaration, host: int, device: int) -> Iterator[HostOnlyName]:
    file, presence = function.file, model.project.preprocessor.presence_at
    body = model.reader.body(function, host)
    on_device = model.reader.body_tokens(function, device)
    usually_on_device = [t for t in on_device if presence(file, t.start).usually & device]
    for name in body.names:
        kernels = [k for k in model.tracer.kernels(name, function) if k.first.is_templated]
        guard = _guard_of(function, body, name) if kernels else None
        if guard is None:
            continue
        at = name.tokens[-1].start
        rivals = usually_on_device if presence(file, at).usually & host else on_device
        if f" {spell(name.unqualified)} " not in f" {spell(rivals)} ":
            written = body.tokens[1:-1]
            place = guard if _is_between_statements(written, guard) else written[0].end
            between = [token for token in written if place <= token.start < at]
            is_optional = presence(file, place - 1).surely & ~presence(file, at).surely & host
            yield HostOnlyName(
                function,
                name,
                kernels,
                next((call for call in body.calls if call.callee is name), None),
                place,
                out_of_scope=list(_out_of_scope(model, function, body, name, between, device)),
                is_conditional=bool(is_optional) or "if constexpr" in spell(between),
            )


def _is_between_statements(tokens: list[Token], offset: int) -> bool:
    before = [token.text for token in tokens if token.start < offset]
    after = next(token.text for token in tokens if token.start >= offset)
    is_in_parentheses = before.count("(") > before.count(")")
    is_in_list = before[-1:] == ["{"] and not _BEFORE_A_BLOCK.issuperset(before[-2:-1])
    is_boundary = before[-1:] in ([";"], ["{"], ["}"]) and after not in _GO_ON_WITH_A_STATEMENT
    return is_boundary and not is_in_parentheses and not is_in_list


def _out_of_scope(
    model: Model, function: Declaration, body: Body, name: Name, between: list[Token], device: int
) -> Iterator[str]:
    skipped = {token.text for token in between}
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
    starts += [
        token.start for token in body.tokens if token.macro and token.start <= at < token.end
    ]
    return min(starts, default=None)
