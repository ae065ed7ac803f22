"""Follows a value forwards through one function, by data alone."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from cccl_fix.analysis.dataflow.fixpoint import Solver, closure, solved
from cccl_fix.analysis.dataflow.ir import OBJECT, Function, Invoke
from cccl_fix.analysis.dataflow.origins import Location, Relation, Static
from cccl_fix.analysis.dataflow.paths import ANY, HANDLE, Path, Root
from cccl_fix.analysis.dataflow.points_to import has_own_value
from cccl_fix.analysis.sema.holding import can_hold_kernel
from cccl_fix.facts.code import Call, Local, Name
from cccl_fix.facts.declarations import Declaration

if TYPE_CHECKING:
    from cccl_fix.analysis.dataflow.summaries import DataFlow


class ForwardFlow(Solver):
    """What a call passes on is asked of the summaries, so both directions agree."""

    def __init__(self, flow: "DataFlow") -> None:
        super().__init__(shared_with=flow)
        self._flow = flow
        self._program = flow.program
        self._points_to = flow.points_to

    @solved
    def holders(self, function: Function, root: Root) -> Iterator[Root]:
        """The root, and all in the function that may come to hold its value."""
        for location in self.reached_from(function, [Location(root, (), 0)], Relation.VALUE):
            yield from self._program.roots_of(function, location)

    def reached_from(
        self, function: Function, starts: Iterable[Location], relation: Relation
    ) -> list[Location]:
        def following(location: Location) -> Iterator[Location]:
            for root in self._program.roots_of(function, location):
                yield from self.destinations(function, root, relation)

        return closure(starts, following)

    @solved
    def destinations(
        self, function: Function, root: Root, relation: Relation
    ) -> Iterator[Location]:
        """One step. A value is not followed into a foreign function, where it has escaped."""
        is_value = relation is Relation.VALUE
        for copy in function.copies_from.get(root, ()):
            if is_value and copy.is_computed:
                continue
            if copy.is_store or isinstance(copy.target.root, Local):
                found = self._points_to.locations(function, copy.target)
                yield from (at for at in found if not is_value or _can_take_address(at))
            else:
                yield Location(copy.target.root, copy.target.fields, 0)
        for invoke, _ in self._program.uses_as_operand(function, root):
            if not is_value:
                kept = (at for at in invoke.operands if self._may_keep(function, invoke, at))
                yield from self.outputs_of(function, invoke, kept)
            elif not self._program.callees.of(function, invoke).is_foreign:
                yield from self._passed_on_by(function, invoke, root)

    def outputs_of(
        self, function: Function, invoke: Invoke, positions: Iterable[int] | None = None
    ) -> Iterator[Location]:
        """A call's result, and all that it may write through its operands."""
        yield Location(invoke.call, (), 0)
        for position in invoke.operands if positions is None else positions:
            yield from (w.location for w in self._points_to.writes_by(function, invoke, position))

    def _may_keep(self, function: Function, invoke: Invoke, position: int) -> bool:
        """Whether a call may keep what it computes there: in its object, a static or a new local."""
        root = invoke.operands[position].root
        if position == OBJECT or self._program.callees.of(function, invoke).model:
            return True
        if isinstance(root, Name):
            return isinstance(self._program.location_of(function, Path(root)).base, Static)
        if isinstance(root, Local) and root.position is None:
            return root.is_static or root.type.is_reference or not has_own_value(root)
        return isinstance(root, Call)

    def _passed_on_by(self, function: Function, invoke: Invoke, root: Root) -> Iterator[Location]:
        def has_root(sources: Iterable[object]) -> bool:
            return any(isinstance(source, Path) and source.root is root for source in sources)

        call, flow = invoke.call, self._flow
        is_used = call in function.copies_from or call in function.handed
        if is_used and has_root(flow.result(function, invoke, (ANY,), Relation.VALUE)):
            yield Location(call, (), 0)
        is_vague = self._program.callees.of(function, invoke).is_vague
        for position in () if is_vague else invoke.operands:
            for write in self._points_to.writes_by(function, invoke, position):
                stored = flow.stored_by(function, write, (ANY,), Relation.VALUE)
                if _can_take_address(write.location) and has_root(stored):
                    yield write.location


def _can_take_address(location: Location) -> bool:
    base = location.base.variable if isinstance(location.base, Static) else location.base
    if not isinstance(base, Local | Declaration):
        return True
    return can_hold_kernel(base.type) and HANDLE not in location.fields
