"""The operators in code that is meant to run once. On a class, each is a call."""

from collections.abc import Iterator

from cccl_fix.analysis.dataflow.ir import Function
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.call_graph import Operation
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.facts import code
from cccl_fix.facts.declarations import Declaration

_TESTS = frozenset(
    f"operator{each}" for each in ("&&", "||", "and", "or", "==", "!=", "<", ">", "<=", ">=")
)


def overloads(model: Model, operation: Operation, user: Declaration) -> Iterator[Entity]:
    """Those of the classes that its operands are known to have."""
    lookup = model.lookup
    types = (lookup.type_of(operand, user) for operand in operation.operands)
    objects = (typed for typed in types if typed and not typed.type.pointers)
    classes = (owner for typed in objects for owner in lookup.classes(typed) or ())
    names = {each.name for owner in classes for each in lookup.family(owner)}
    if names:
        members, free = model.calls.operators(operation, user)
        yield from members.entities if members.is_certain else ()
        for each in free.entities:
            if any(not names.isdisjoint(p.type.words) for p in each.first.parameters):
                yield each


def has_unseen_effect(model: Model, operation: Operation, function: Function) -> bool:
    """Whether it may act in a way that neither a body nor an assignment in the code read shows."""
    user, left = function.declaration, operation.operands[0]
    found = list(overloads(model, operation, user))
    if not all(each.definitions or each.first.is_defaulted_or_deleted for each in found):
        return True
    name = code.variable_of(left)
    if name and "std" in name.parts:  # A stream for messages.
        return False
    written = operation.written
    if not (isinstance(written, code.Computed) and operation.token in written.operators):
        is_update = operation.name.endswith("=") and name is not None and not name.local
        return is_update and name is not None and _is_unread(model, name, user)
    if function.is_read(written) or operation.name in _TESTS or len(operation.operands) < 2:
        return False
    # Nothing takes its result, so it is there for what it does to its left operand.
    local = name.local if name else None
    if local and not (local.is_static or local.type.is_reference or local.type.pointers):
        return not found and "std" not in local.type.name
    return name is not None


def _is_unread(model: Model, name: code.Name, user: Declaration) -> bool:
    return name.parts != ("this",) and not model.lookup.declarations(name.parts, user)
