"""Finds kernel templates that a `__host__ __device__` function names in the host pass alone."""

from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.analysis.entities import Entity
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.spaces import host_device_targets
from cccl_fix.frontend.code import Name
from cccl_fix.frontend.facts import Declaration
from cccl_fix.source.targets import DEVICE, DEVICE_RDC, HOST, HOST_RDC
from cccl_fix.source.tokens import Token, spell


class HostOnlyName(NamedTuple):
    function: Declaration
    name: Name
    kernels: list[Entity]
    guard_start: int
    """Where the outermost #if or macro call that keeps it from the device pass starts."""
    needs: list[str]
    """The names in its template arguments that are declared inside that guard."""
    follows_statement: bool
    other_conditions: bool
    """More than the pass decides whether the guarded code is compiled."""


def host_only_kernel_names(model: Model) -> Iterator[HostOnlyName]:
    templates = {kernel.first.name for kernel in model.kernels if kernel.first.is_templated}
    functions = {f: None for word in sorted(templates) for f in model.host_code_with(word)}
    for function in filter(host_device_targets, functions):
        body = model.reader.body(function)
        if not any(
            _guard_of(function, body.tokens, name)
            for name in body.names
            if name.parts[-1] in templates
        ):
            continue
        passes = [(HOST, DEVICE), (HOST_RDC, DEVICE_RDC)]
        for host, device in (pair for pair in passes if pair[1] & host_device_targets(function)):
            yield from _dropped(model, function, host, device)


def _dropped(model: Model, function: Declaration, host: int, device: int) -> Iterator[HostOnlyName]:
    body = model.reader.body(function, host)
    on_device = f" {spell(model.reader.body_tokens(function, device))} "
    for name in body.names:
        kernels = [k for k in model.tracer.kernels(name, function) if k.first.is_templated]
        texts = [token.text for token in name.tokens]
        own = spell(name.tokens[texts.index(name.parts[-1]) :])
        guard = _guard_of(function, body.tokens, name) if kernels else None
        if guard is not None and f" {own} " not in on_device:
            inside = {local.name for local in body.locals if local.token.start > guard}
            inside |= {
                alias
                for alias in body.aliases
                if f" {alias} " not in on_device or _first_use(body.tokens, alias) > guard
            }
            at = name.tokens[-1].start
            before = [token.text for token in body.tokens if token.start < guard]
            between = spell(t for t in body.tokens if guard < t.start < at)
            presence = model.project.preprocessor.presence_at
            is_optional = (
                presence(function.file, guard - 1).surely
                & ~presence(function.file, at).surely
                & host
            )
            yield HostOnlyName(
                function,
                name,
                kernels,
                guard,
                needs=sorted(inside.intersection(texts)),
                follows_statement=before[-1] in (";", "{", "}"),
                other_conditions=bool(is_optional) or "if constexpr" in between,
            )


def _first_use(tokens: list[Token], text: str) -> int:
    return next(token.start for token in tokens if token.text == text)


def _guard_of(function: Declaration, tokens: list[Token], name: Name) -> int | None:
    file, at = function.file, name.tokens[-1].start
    arms = file.conditions_at(at) - file.conditions_at(function.token.start)
    starts = [arm.group[0].directive_start for arm in arms]
    starts += [token.start for token in tokens if token.macro and token.start <= at < token.end]
    return min(starts, default=None)
