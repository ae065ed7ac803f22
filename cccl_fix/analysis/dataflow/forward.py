"""Follows a value forwards through one function, by data alone."""

from collections.abc import Iterable, Iterator

from cccl_fix.analysis.dataflow.fixpoint import Solver, closure, solved
from cccl_fix.analysis.dataflow.ir import OBJECT, Function, Invoke
from cccl_fix.analysis.dataflow.lowering import has_own_value
from cccl_fix.analysis.dataflow.models import LibraryModel, has_position
from cccl_fix.analysis.dataflow.origins import Location, Relation, Static
from cccl_fix.analysis.dataflow.paths import ANY, HANDLE, RETURNED, THIS, Path, Root
from cccl_fix.analysis.dataflow.points_to import Borrowed, PointsTo
from cccl_fix.analysis.dataflow.program import Program
from cccl_fix.analysis.sema.call_graph import Targets
from cccl_fix.analysis.sema.holding import can_hold_kernel
from cccl_fix.facts.code import Call, Lambda, Local, Name
from cccl_fix.facts.declarations import Declaration


class ForwardFlow(Solver):
    """It does not tell a holder's fields apart, so a finding is confirmed backwards."""

    def __init__(self, program: Program, points_to: PointsTo) -> None:
        super().__init__()
        self._program = program
        self._points_to = points_to

    @solved
    def holders(self, function: Function, root: Root) -> Iterator[Root]:
        """The root, and all in the function that may come to hold its value."""
        for location in self.reached_from(function, [Location(root, (), 0)]):
            yield from self._program.roots_of(function, location)

    @solved
    def holders_of_callable(self, function: Function, root: Root) -> Iterator[Root]:
        """The same for a function or a function object. To call it is not to hand it on."""
        program = self._program

        def following(holder: Root) -> Iterator[Root]:
            reached = set(self.destinations(function, holder, Relation.VALUE))
            for invoke, position in program.uses_as_operand(function, holder):
                if position == OBJECT and program.callees.of(function, invoke).is_value:
                    reached.difference_update(self._passed_on_by(function, invoke, position))
            for location in reached:
                if not self.is_handed_over(function, location):
                    yield from program.roots_of(function, location)

        yield from closure(program.roots_of(function, Location(root, (), 0)), following)

    def reached_from(self, function: Function, starts: Iterable[Location]) -> list[Location]:
        def following(location: Location) -> Iterator[Location]:
            if not self.is_handed_over(function, location):
                for root in self._program.roots_of(function, location):
                    yield from self.destinations(function, root, Relation.VALUE)

        return closure(starts, following)

    def is_handed_over(self, function: Function, location: Location) -> bool:
        """A value that is put deep inside a caller's object is the caller's to follow."""
        is_deep = ANY in location.fields or len(location.fields) > 1
        return is_deep and self._points_to.as_borrowed(function, location) is not None

    @solved
    def lasting(self, function: Function, start: Location) -> Iterator[Location]:
        """The storage that outlives the call, and that takes something computed from this."""
        is_outside = isinstance(start.base, Name) and start.base is not THIS
        is_copy = isinstance(start.base, Local) and not (
            start.base.type.is_reference or start.base.type.pointers
        )
        is_callers = not is_copy and self._points_to.as_borrowed(function, start)
        if is_outside or is_callers or isinstance(start.base, Static):
            yield start
        for root in self._program.roots_of(function, start):
            for location in self.destinations(function, root, Relation.DEPENDENCE):
                self.include(self.lasting, function, location)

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
        for invoke, position in self._program.uses_as_operand(function, root):
            if not is_value:
                kept = (at for at in invoke.operands if self._may_keep(function, invoke, at))
                yield from self.outputs_of(function, invoke, kept)
            elif not self._program.callees.of(function, invoke).is_foreign:
                yield from self._passed_on_by(function, invoke, position)

    def outputs_of(
        self, function: Function, invoke: Invoke, positions: Iterable[int] | None = None
    ) -> Iterator[Location]:
        """A call's result, and all that it may write through its operands."""
        yield Location(invoke.call, (), 0)
        for position in invoke.operands if positions is None else positions:
            yield from (w.location for w in self._points_to.writes_by(function, invoke, position))

    def _may_keep(self, function: Function, invoke: Invoke, position: int) -> bool:
        """Whether a call may keep its result there: in its object, a static or a new local."""
        root = invoke.operands[position].root
        if position == OBJECT or self._program.callees.of(function, invoke).model:
            return True
        if isinstance(root, Name):
            return isinstance(self._program.location_of(function, Path(root)).base, Static)
        if isinstance(root, Local) and root.position is None:
            return root.is_static or root.type.is_reference or not has_own_value(root)
        return isinstance(root, Call)

    def _passed_on_by(
        self, function: Function, invoke: Invoke, position: int
    ) -> Iterator[Location]:
        """Where a call may put one of its operands."""
        callee, result = self._program.callees.of(function, invoke), Location(invoke.call, (), 0)
        model = callee.model or LibraryModel()
        is_made_of_it = callee.constructs or (callee.is_value and position == OBJECT)
        if (
            is_made_of_it
            or callee.is_unknown
            or callee.is_open
            or has_position(model.returns, position)
        ):
            yield result
        filled = [store.target for store in model.stores if has_position(store.sources, position)]
        filled += [other for other in invoke.operands if callee.is_unknown and other != position]
        reached = list(self.outputs_of(function, invoke, filled))[1:]
        for output in self._reached_in(callee.targets, position) if callee.targets else ():
            if output is None:
                yield result
                continue
            for path in self._program.arguments_for(function, invoke, output.input):
                reached += self._points_to.locations(function, path.extended(derefs=output.derefs))
        for lambda_ in self._lambdas_in(function, invoke) if not invoke.closures else ():
            reached += [Location(parameter, (), 0) for parameter in lambda_.parameters]
        yield from filter(_can_take_address, reached)

    def _lambdas_in(self, function: Function, invoke: Invoke) -> Iterator[Lambda]:
        """The call may hand them any other operand."""
        roots = {operand.root for operand in invoke.operands.values()}
        for lambda_ in function.closures.values():
            if lambda_.parameters and not roots.isdisjoint(self.holders(function, lambda_)):
                yield lambda_

    @solved
    def _reached_in(self, targets: Targets, position: int) -> Iterator[Borrowed | None]:
        """The outputs that an input may get to. None stands for the result."""
        for definition in targets.definitions:
            written = self._program.type_of_input(definition, position)
            if written is None or not can_hold_kernel(written):
                continue
            callee = self._program.function(definition)
            root = THIS if position == OBJECT else callee.parameter_at(position)
            starts = [Location(root, (), 0)] if root else []
            for location in self.reached_from(callee, starts):
                if location.base is RETURNED and can_hold_kernel(definition.type):
                    yield None
                elif location.base is not root:
                    yield from filter(None, [self._points_to.as_borrowed(callee, location)])


def _can_take_address(location: Location) -> bool:
    base = location.base.variable if isinstance(location.base, Static) else location.base
    if not isinstance(base, Local | Declaration):
        return True
    return can_hold_kernel(base.type) and HANDLE not in location.fields
