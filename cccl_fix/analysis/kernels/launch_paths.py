"""The functions that launch a kernel, directly or through one another."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import solve
from cccl_fix.analysis.kernels.kernel_sets import kernel_set
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.kernels.sinks import KernelUse
from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.facts.declarations import Declaration
from cccl_fix.findings import Step


class LaunchPath(NamedTuple):
    chain: tuple[Step, ...]
    through: frozenset[Entity]


def launch_paths(model: Model, kernel: Entity, ends: Container[Entity]) -> dict[Entity, LaunchPath]:
    """Those that launch it, and their callers up to one of the `ends`."""
    found: dict[Entity, LaunchPath] = {}

    def add(function: Declaration, path: LaunchPath) -> Iterator[Entity]:
        if (entity := model.lookup.entity(function)) not in found:
            found[entity] = path
            if entity not in ends and entity.first.file.is_header:
                yield entity

    def callers(launcher: Entity) -> Iterator[Entity]:
        for function, call in model.calls.callers(launcher, model.scope.libraries):
            targets = model.calls.targets(call, function)
            if targets.is_disputed(found.__contains__):
                continue
            known = [each for each in targets.entities if each in found]
            here = step(function.file, call.first, f"`{function.name}` calls `{call.word}`")
            yield from add(function, LaunchPath((here, *found[known[0]].chain), frozenset(known)))

    direct: list[Entity] = []
    for function in model.shared(PointerFlow).users_of(kernel):
        if use := model.shared(_launches_in, function).get(kernel):
            text = f"`{function.name}` launches `{kernel.first.name}`"
            here = step(function.file, use.site.call.first, text)
            direct += add(function, LaunchPath((here,), frozenset()))
    solve(direct, callers)
    return found


def _launches_in(model: Model, function: Declaration) -> dict[Entity, KernelUse]:
    """The first of each kernel, if the function is a library's."""
    first: dict[frozenset[Entity], KernelUse] = {}
    if function.file.bit & model.scope.libraries:
        for use in (each for each in model.shared(PointerFlow).uses_in(function) if each.launches):
            first.setdefault(kernel_set(model, [use]).kernels, use)
    return {kernel: use for kernels, use in reversed(first.items()) for kernel in kernels}
