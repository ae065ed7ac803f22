"""The functions that launch a kernel, directly or through one another."""

from collections import defaultdict
from collections.abc import Container, Iterator
from typing import NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import follow_callers, solve
from cccl_fix.analysis.kernels.launch_state import named_kernels
from cccl_fix.analysis.kernels.pointers import Flow
from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.users import CallsByEntity, calls_of
from cccl_fix.facts.declarations import Declaration
from cccl_fix.findings import Step


class Launch(NamedTuple):
    chain: tuple[Step, ...]
    through: frozenset[Entity]


class LaunchPaths:
    def __init__(self, model: Model) -> None:
        self._model = model

    def to(self, kernel: Entity, ends: Container[Entity]) -> dict[Entity, Launch]:
        """Those that launch it, and their callers up to one of the `ends`."""
        model, name, found = self._model, kernel.first.name, dict[Entity, Launch]()

        def add(function: Declaration, launch: Launch) -> Iterator[Entity]:
            if (entity := model.lookup.entity(function)) not in found:
                found[entity] = launch
                if entity not in ends and entity.first.file.is_header:
                    yield entity

        def callers(launcher: Entity) -> Iterator[Entity]:
            for function, call in calls_of(model, launcher):
                entities, is_guess = model.lookup.callees(call, function)
                known = [entity for entity in entities if entity in found]
                if not is_guess or len(known) == len(entities):
                    here = step(function.file, call.first, f"`{function.name}` calls `{call.word}`")
                    chain = (here, *found[known[0]].chain)
                    yield from add(function, Launch(chain, frozenset(known)))

        direct: list[Entity] = []
        for function, call in model.shared(_launches, name).get(kernel, ()):
            here = step(function.file, call.first, f"`{function.name}` launches `{name}`")
            direct += add(function, Launch((here,), frozenset()))
        solve(direct, callers)
        return found


def _launches(model: Model, name: str) -> CallsByEntity:
    """Of all the kernels of one name at once, since thousands may share it."""
    found: CallsByEntity = defaultdict(list)

    def learn(function: Declaration, _: str) -> list[str]:
        for use in (use for use in model.shared(Flow).uses_in(function) if use.launches):
            for kernel in named_kernels(model, [use], function).kernels:
                found[kernel].append((function, use.call))
        return []

    follow_callers(model.reader, [name], learn, model.scope.libraries)
    return found
