"""Follows a kernel's address into every function that is handed it, also inside an object."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import product
from typing import Generic, TypeVar

from cccl_fix.analysis.dataflow.fixpoint import Solver, solved
from cccl_fix.analysis.dataflow.ir import OBJECT, Function, Invoke
from cccl_fix.analysis.dataflow.origins import FromInput, FromKernel, Location, Origin, Relation
from cccl_fix.analysis.dataflow.paths import THIS, Root
from cccl_fix.analysis.kernels.addresses import KernelAddresses
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.call_graph import Targets
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.facts.declarations import Declaration

Place = TypeVar("Place", bound=Hashable)


class Onward(Solver, Generic[Place]):
    """A subclass says what it looks for. Each find is traced back to the kernels that reach it."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self._model = model
        self._flow = model.flow
        self._program = model.flow.program

    def found_at(self, function: Function, root: Root) -> Iterator[tuple[Place, Origin]]:
        """What the function itself does with this root, and where that value came from."""
        raise NotImplementedError

    def as_reported(self, place: Place, function: Function, invoke: Invoke) -> Place:
        """A find in a callee, as its caller has it."""
        return place

    def from_holder(self, holder: Declaration) -> Iterator[tuple[Place, Entity]]:
        function = self._program.function(holder)
        for root in self._model.shared(KernelAddresses).holders[holder]:
            found = self._at(function, root)
            yield from ((place, o.kernel) for place, o in found if isinstance(o, FromKernel))

    def origins_of(self, function: Function, invoke: Invoke, given: FromInput) -> frozenset[Origin]:
        paths = self._program.arguments_for(function, invoke, given)
        return self._flow.follow(function, paths, Relation.VALUE)

    @solved
    def _at(self, function: Function, root: Root) -> Iterator[tuple[Place, Origin]]:
        yield from self.found_at(function, root)
        for invoke, position in self._program.uses_as_operand(function, root):
            targets = self._program.callees.of(function, invoke).targets
            places: dict[FromInput, set[Place]] = defaultdict(set)
            for inner, given in self._inside(targets, position) if targets else ():
                places[given].add(self.as_reported(inner, function, invoke))
            for given, reported in places.items():
                origins = self.origins_of(function, invoke, given)
                yield from product(reported, filter(_is_traced, origins))

    @solved
    def _inside(self, targets: Targets, position: int) -> Iterator[tuple[Place, FromInput]]:
        for definition in targets.definitions:
            callee = self._program.function(definition)
            given = THIS if position == OBJECT else callee.parameter_at(position)
            starts = [Location(given, (), 0)] if given else []
            reached = self._flow.forward.reached_from(callee, starts)
            for root in {root for at in reached for root in self._program.roots_of(callee, at)}:
                found = self._at(callee, root)
                yield from ((place, o) for place, o in found if isinstance(o, FromInput))


def _is_traced(origin: Origin) -> bool:
    return isinstance(origin, FromInput | FromKernel)
