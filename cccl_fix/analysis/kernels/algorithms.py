"""The algorithms of CUB and Thrust that launch kernel templates, whether or not they were read."""

import re

from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Name

_DEVICE_WIDE = re.compile(r"Device[A-Z]\w+")
_DEVICE_POLICIES = ("device", "par", "par_nosync")


def words_of_algorithms(model: Model, within: int) -> dict[str, int]:
    """One of them stands in each such call. Each has the files in which it may."""
    reader = model.reader
    written = reader.search(queries.names_after("cub"), ["cub"], within)
    classes = dict.fromkeys(filter(_DEVICE_WIDE.fullmatch, written), within)
    return classes | dict.fromkeys(_DEVICE_POLICIES, reader.files_with(["thrust"]) & within)


def launches_in_algorithm(call: Call) -> bool:
    """As `cub::DeviceReduce::Sum(...)` and `thrust::sort(thrust::device, ...)` do."""
    parts = call.callee.parts if isinstance(call.callee, Name) else ()
    if parts[:1] == ("cub",):
        return len(parts) == 3 and _DEVICE_WIDE.fullmatch(parts[1]) is not None
    policies = (each.parts for each in code.walk(*call.arguments[:1]) if isinstance(each, Name))
    is_on_device = any(each[0] == "thrust" and each[-1] in _DEVICE_POLICIES for each in policies)
    return parts[:1] == ("thrust",) and is_on_device
