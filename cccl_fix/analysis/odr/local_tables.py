"""The static arrays of host functions that a device lambda needs, and cannot capture."""

from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.needs import DeviceCode
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets
from cccl_fix.preprocess.targets import ANY_DEVICE


def local_tables(model: Model) -> Iterator[tuple[Declaration, code.Local]]:
    """Each with its function."""
    reader = model.reader
    within = model.scope.reported & reader.files_with(reader.spellings("__device__"))
    found = reader.search(queries.statics_before_device_lambdas(), ["static"], within)
    for function, start in dict.fromkeys(found):
        if not device_targets(function) and function.presence.maybe & ANY_DEVICE:
            needed = dict.fromkeys(_needed_statics(model, function))
            yield from ((function, local) for local in needed if local.token.start < start)


def _needed_statics(model: Model, function: Declaration) -> Iterator[code.Local]:
    lambdas = (each for each in model.reader.body(function, ANY_DEVICE).lambdas if each.is_device)
    parts = code.walk(*(part for each in lambdas for part in (*each.accesses, *each.calls)))
    for name in (part for part in parts if isinstance(part, code.Name)):
        local = name.local
        if local and local.is_static and local.type.is_array:
            is_constant = local.is_constexpr or local.type.is_const
            typed = Typed(local.type, function)
            if is_constant and model.shared(DeviceCode, function).need_of(name, typed):
                yield local
