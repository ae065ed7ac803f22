"""Finds a project's own launcher: `Launcher(grid, block, bytes, stream).method(kernel, ...)`."""

from typing import NamedTuple

from cccl_fix.analysis.flow import Flow
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.spaces import host_device_targets
from cccl_fix.frontend import code
from cccl_fix.frontend.facts import Declaration
from cccl_fix.source.files import SourceFile
from cccl_fix.source.includes import nearest

_CONFIGURATION = 4


class Launcher(NamedTuple):
    spelling: str
    method: Declaration


def own_launcher(model: Model, function: Declaration, offset: int) -> Launcher | None:
    """One that this function can see, and that launches from the device too."""
    file = function.file
    for method in model.shared(_launching_methods):
        owner = method.owner
        is_seen = method.file is file and method.token.start < offset
        if (
            owner
            and function.owner is not owner
            and (is_seen or model.graph.surely_sees(file, offset, method.file))
        ):
            return Launcher(_spelling(model, owner, method, file), method)
    return None


def _launching_methods(model: Model) -> list[Declaration]:
    reader = model.reader
    on_device = {d.owner for d in reader.mentioning("cudaLaunchDevice")}
    return [
        method
        for entity, sinks in model.shared(Flow).sinks.items()
        if (method := entity.first).owner and method.owner in on_device
        and not method.owner.is_templated and host_device_targets(method)
        and any(sink.slot == 0 and sink.launches for sink in sinks.values())
        and method.parameters[-1].type.is_pack
        and any(c.accepts(_CONFIGURATION) for c in reader.members(method.owner, method.owner.name))
        and not any(call.launch for call in reader.body(method, host_device_targets(method)).calls)
    ]  # fmt: skip


def _spelling(model: Model, owner: Declaration, method: Declaration, file: SourceFile) -> str:
    """As the nearest code writes it, since a macro may stand for its namespace."""
    written: dict[SourceFile, str] = {}
    for function in model.host_code_with(owner.name):
        for call in model.reader.body(function).calls:
            match call.callee:
                case code.Member(code.Call(code.Name(parts, tokens))) if parts[-1] == owner.name:
                    is_absolute = tokens[0].text == "::" or parts[:1] == owner.scope[:1]
                    if is_absolute and call.word == method.name and not tokens[-1].macro:
                        text = function.file.code[tokens[0].start : tokens[-1].end]
                        written.setdefault(function.file, "".join(text.split()))
    if written:
        spelling = written[nearest(file.path, list(written))]
        macros = model.project.macros.named(spelling.split("::")[0])
        if not macros or any(model.graph.may_see(file, macro.file) for macro in macros):
            return spelling
    return f"::{owner.qualified_name}"
