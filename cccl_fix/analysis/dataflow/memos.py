"""Tells a memo, which gives the same answer to every call, from a flag or a high-water mark."""

from collections.abc import Iterator

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.ir import OBJECT, Copy, Function
from cccl_fix.analysis.dataflow.origins import Static
from cccl_fix.analysis.dataflow.paths import RETURNED, Path, Root
from cccl_fix.analysis.dataflow.points_to import PointsTo, Write
from cccl_fix.analysis.dataflow.program import Program
from cccl_fix.analysis.sema.holding import can_hold_address
from cccl_fix.facts.code import ALWAYS, Call, Local


def is_memo(program: Program, points_to: PointsTo, function: Function) -> bool:
    """It returns a number that it works out when it is first asked."""
    if not function.initializations or can_hold_address(function.declaration.type):
        return False
    returned = points_to.locations(function, Path(RETURNED, (), 1))
    statics = {at.base for at in returned if isinstance(at.base, Static)}
    writes = [write for static in statics for write in points_to.static_writes(function, static)]
    writes = [write for write in writes if not write.is_initializer]
    return bool(writes) and all(_is_lazy_answer(program, function, write) for write in writes)


def _is_lazy_answer(program: Program, function: Function, write: Write) -> bool:
    """A flag is given a literal, and a high-water mark an input. A memo is given an answer."""
    if write.condition == ALWAYS:
        return False
    if not isinstance(write.by, Copy):
        model = program.callees.of(function, write.by.invoke).model
        return not (model and model.stores)

    def earlier(root: Root) -> Iterator[Root]:
        is_static = isinstance(root, Local) and root.is_static
        return (copy.source.root for copy in function.copies_to.get(root, ()) if not is_static)

    return any(_is_answer(function, root) for root in closure([write.by.source.root], earlier))


def _is_answer(function: Function, root: Root) -> bool:
    """Whether it is a call's result, or a variable whose address a call is given."""
    return isinstance(root, Call) or any(
        position != OBJECT and invoke.operands[position].derefs < 0
        for invoke, position in function.handed.get(root, ())
    )
