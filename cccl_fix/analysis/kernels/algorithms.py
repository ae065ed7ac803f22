"""The algorithms of CUB and Thrust that launch kernel templates, whether or not they were read."""

import re

from cccl_fix.analysis.model import Model
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Name

_DEVICE_WIDE = re.compile(r"Device[A-Z]\w+")
_DEVICE_POLICIES = ("device", "par", "par_nosync")


def words_of_algorithms(model: Model, within: int) -> dict[str, int]:
    """One of them stands in each such call. Each has the files in which it may."""
    with_cub, with_thrust = (model.reader.files_with([name]) & within for name in ("cub", "thrust"))
    written = {word for file in model.graph.members(with_cub) for word in file.words()}
    classes = dict.fromkeys(filter(_DEVICE_WIDE.fullmatch, written), with_cub)
    return classes | dict.fromkeys(_DEVICE_POLICIES, with_thrust)


def launches_in_algorithm(call: Call) -> bool:
    """As `cub::DeviceReduce::Sum(...)` and `thrust::sort(thrust::device, ...)` do."""
    parts = call.callee.parts if isinstance(call.callee, Name) else ()
    if parts[:1] == ("cub",):
        return len(parts) == 3 and _DEVICE_WIDE.fullmatch(parts[1]) is not None
    policies = (each.parts for each in code.walk(*call.arguments[:1]) if isinstance(each, Name))
    is_on_device = any(
        policy == ("thrust", "device") or policy[:2] == ("thrust", "cuda") for policy in policies
    )
    return parts[:1] == ("thrust",) and is_on_device
