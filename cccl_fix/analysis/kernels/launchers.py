"""Finds a project's own launcher: `Launcher(grid, block, bytes, stream).method(kernel, ...)`."""

from typing import NamedTuple

from cccl_fix.analysis.dataflow.origins import FromInput
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.model import Model
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import host_device_targets

_CONFIGURATION = 4


class Launcher(NamedTuple):
    owner: Declaration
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
            return Launcher(owner, method)
    return None


def _launching_methods(model: Model) -> list[Declaration]:
    reader = model.reader
    on_device = {d.owner for d in reader.mentioning("cudaLaunchDevice")}
    return [
        method
        for entity, sinks in model.shared(PointerFlow).sinks.items()
        if (method := entity.first).owner and method.owner in on_device
        and not method.owner.is_templated and host_device_targets(method)
        and any(sink.source == FromInput(0, ()) and sink.launches for sink in sinks.values())
        and method.parameters[-1].type.is_pack
        and any(c.accepts(_CONFIGURATION) for c in reader.members(method.owner, method.owner.name))
        and not any(call.launch for call in reader.body(method, host_device_targets(method)).calls)
    ]  # fmt: skip
