"""Which roots of a function may point into another, going by its instructions alone.

This is the quick first cut. `points_to` then works out where each of them really leads.
"""

from collections.abc import Iterator

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.ir import OBJECT, Function, Invoke
from cccl_fix.analysis.dataflow.paths import Root
from cccl_fix.analysis.sema.holding import can_hold_address
from cccl_fix.facts.code import Local


def with_pointers(function: Function, roots: list[Root]) -> list[Root]:
    return closure(roots, lambda root: _pointers_to(function, root))


def is_address_taken(function: Function, local: Local) -> bool:
    """For a call that is no method of it, or into a variable."""
    paths = [copy.source for copy in function.copies_from.get(local, ())]
    for invoke, position in function.handed.get(local, ()):
        if position != OBJECT:
            paths.append(invoke.operands[position])
    return not local.type.is_array and any(path.derefs < 0 for path in paths)


def _pointers_to(function: Function, root: Root) -> Iterator[Root]:
    may_be_pointer = not isinstance(root, Local) or can_hold_address(root.type)
    is_address_stored = False
    for copy in function.copies_from.get(root, ()):
        if copy.is_computed:
            continue
        target, is_address = copy.target.root, copy.source.derefs < 0
        if copy.is_store:
            is_address_stored |= is_address
        elif isinstance(target, Local):
            if can_hold_address(target.type) and (is_address or may_be_pointer):
                yield target
        elif is_address or may_be_pointer or copy.item or _is_used_as_lvalue(function, target):
            yield target
    for invoke, position in function.handed.get(root, ()):
        call, is_address = invoke.call, invoke.operands[position].derefs < 0
        may_wrap = call.is_standard or call.braces or _is_used_as_lvalue(function, call)
        if is_address or may_be_pointer or may_wrap:
            yield call
        if is_address and position != OBJECT:
            yield from _pointers_set_by(invoke)
    if is_address_stored:  # Any pointer may be loaded with it.
        yield from filter(_is_pointer, (*function.copies_to, *function.copies_from))


def _pointers_set_by(invoke: Invoke) -> Iterator[Root]:
    for position, path in invoke.operands.items():
        if position != OBJECT and path.derefs < 0 and _is_pointer(path.root):
            yield path.root


def _is_pointer(root: Root) -> bool:
    return isinstance(root, Local) and root.type.pointers > 0


def _is_used_as_lvalue(function: Function, temporary: Root) -> bool:
    is_assigned = any(copy.is_store for copy in function.copies_to.get(temporary, ()))
    return is_assigned or any(c.source.derefs < 0 for c in function.copies_from.get(temporary, ()))
