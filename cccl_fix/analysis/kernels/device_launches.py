"""Finds the launches that RDC turns into device-side ones, which copy their arguments bytewise."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import resolve, type_of_value, with_aliases
from cccl_fix.facts.code import Call, Name
from cccl_fix.facts.compiled import CompiledType
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import host_device_targets
from cccl_fix.facts.types import WrittenType
from cccl_fix.preprocess.targets import DEVICE_RDC
from cccl_fix.preprocess.tokens import Token, is_name


class DeviceLaunch(NamedTuple):
    function: Declaration
    call: Call
    kernels: list[Entity]
    argument: str
    """The first that may have a user-provided copy constructor."""
    argument_start: Token


def launches_that_copy(model: Model) -> Iterator[DeviceLaunch]:
    reader = model.reader
    on_device = reader.files_with([*reader.spellings("__host__"), *reader.spellings("__device__")])
    within = model.scope.reporting("<<<") & on_device
    for function in reader.host_code_with("<<<", within):
        for call in _calls_on_device(model, function):
            if call.launch is None:
                continue
            callee = call.callee
            kernels = model.kernels.named_by(callee, function) if isinstance(callee, Name) else []
            for index, written in enumerate(call.launch.written_arguments):
                if _may_copy(model, call, index, kernels, function):
                    yield DeviceLaunch(
                        function, call, kernels, written, call.argument_ends[index][0]
                    )
                    break


def _calls_on_device(model: Model, function: Declaration) -> list[Call]:
    if host_device_targets(function) & DEVICE_RDC:
        return model.reader.body(function, DEVICE_RDC).calls
    if not model.reader.has_in_body(function, "__device__"):
        return []
    lambdas = model.reader.body(function, DEVICE_RDC).lambdas
    return list(dict.fromkeys(call for each in lambdas if each.is_device for call in each.calls))


def _may_copy(
    model: Model, call: Call, index: int, kernels: list[Entity], function: Declaration
) -> bool:
    passed = type_of_value(model, call.arguments[index], function)
    taken = CompiledType()
    if len(kernels) == 1 and index < len(parameters := kernels[0].first.parameters):
        taken = resolve(model, Typed(parameters[index].type, kernels[0].first))
    elif not kernels and _pointer_takes_copies(model, call, function):
        return True
    # What gets copied is the kernel's parameter. Where that is open, the argument stands in.
    known = passed if taken.category in ("dependent", "unknown") else taken
    if known.category == "unknown":
        return taken.category == "dependent" or not call.argument_ends[index][0].text.endswith(
            "_cast"
        )
    return known.category == "dependent" or known.has_copy_constructor


def _pointer_takes_copies(model: Model, call: Call, function: Declaration) -> bool:
    """A type lacks a pointer's parameters, so the words of its declaration stand in for them."""
    typed = model.lookup.type_of(call.callee, function)
    for written, context in with_aliases(model, typed) if typed else ():
        words = written.words if context is function else [t.text for t in context.tokens]
        for word, following in pairwise(words):
            named = Typed(WrittenType((word,), (word,)), context)
            is_value = is_name(word) and following not in ("*", "&")
            if is_value and resolve(model, named).has_copy_constructor:
                return True
    return False
