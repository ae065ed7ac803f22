"""What has to be shown to add `(void) kernel;`: that it compiles in every arm that gets it."""

from collections.abc import Iterator
from itertools import pairwise

from cccl_fix.analysis.kernels.passes import HostOnlyName
from cccl_fix.analysis.model import Model
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets, host_device_targets
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.targets import ANY_DEVICE, PLAIN_CXX, PREDEFINED
from cccl_fix.preprocess.tokens import is_name

_OF_THE_PASS = frozenset({"__CUDA_ARCH__"})
_OF_NVCC = ("__NVCC__", "__CUDACC__")
"""The narrower one first."""


def compiler_guard(model: Model, found: HostOnlyName) -> str:
    """The macro that has to keep the statement from other compilers, if the name had one."""
    file, presence = found.function.file, model.project.preprocessor.presence_at
    tested = _tested_around(model, found)
    at_place, at_name = presence(file, found.place - 1), presence(file, found.name.tokens[-1].start)
    if "__NVCC__" in tested:
        return "__NVCC__"
    return "__CUDACC__" if at_place.maybe & ~at_name.maybe & PLAIN_CXX else ""


def hazards_of_naming(model: Model, found: HostOnlyName) -> Iterator[str]:
    """Only the pass and the compiler may decide whether the name was compiled."""
    others = (_tested_around(model, found) & PREDEFINED.keys()) - _OF_THE_PASS - {*_OF_NVCC}
    if found.is_conditional:
        yield "it names the kernel also where another condition leaves it out"
    elif others and not _is_always_declared(model, found):
        yield f"it names the kernel also where `{min(others)}` leaves it out"
    if callee := next(_host_callees(model, found), None):
        yield f"device code would call the host function `{callee.name}`, about which nvcc warns"
    if caller := _caller_on_device(model, found):
        yield f"the kernel would also be compiled for the types of {model.place(caller)}"


def _host_callees(model: Model, found: HostOnlyName) -> Iterator[Declaration]:
    """Those in the kernel's template arguments."""
    tokens, reach = found.name.tokens, model.graph.reach(found.function.file)
    called = (token.text for token, after in pairwise(tokens) if after.text == "(")
    for word in filter(is_name, called) if device_targets(found.function) else ():
        named = model.reader.named(word, in_classes=True, within=reach)
        yield from (d for d in named if d.kind == "function" and not d.may(Specifier.DEVICE))


def _caller_on_device(model: Model, found: HostOnlyName) -> Declaration | None:
    """Device code may use the function with types for which the kernel does not compile."""
    function = found.function
    if not function.is_templated or not device_targets(function):
        return None
    within = model.graph.seen_by(function.file)
    users = model.calls.with_indirect_users(
        [function], within, ANY_DEVICE, lambda user: bool(host_device_targets(user))
    )
    return next((u for u in users if device_targets(u) and not host_device_targets(u)), None)


def _tested_around(model: Model, found: HostOnlyName) -> set[str]:
    """What the #ifs between the new statement and the name test, also through macros."""
    file = found.function.file
    arms = file.conditions_at(found.name.tokens[-1].start) - file.conditions_at(found.place - 1)
    rivals = (rival for arm in arms for rival in arm.group[: arm.group.index(arm) + 1])
    names = {name for rival in rivals for name in rival.names}
    macros = [macro for name in names for macro in model.project.macros.named(name)]
    chosen_by = {name for macro in macros for name in macro.tested}
    return names | chosen_by - {*_OF_NVCC}


def _is_always_declared(model: Model, found: HostOnlyName) -> bool:
    file, given = found.function.file, found.function.file.conditions_at(found.place - 1)
    return all(
        d.file.conditions_at(d.token.start) <= given
        and (d.file is file or model.graph.surely_sees(file, found.place, d.file))
        for d in (kernel.first for kernel in found.kernels)
    )
