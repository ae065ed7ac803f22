"""The calls that may be made twice where the code means to make them once. Any other may not."""

import re

from cccl_fix.analysis.dataflow import models
from cccl_fix.analysis.dataflow.ir import Function, Invoke
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.safety.repeatable import VALUE_CLASSES, gives_same_answer
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import is_plain
from cccl_fix.facts.code import Call, Computed, Expression, Member
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType

_ASKS_OR_SETS_UP = re.compile(
    r"""(?:cuda|cu|hip)(?:(?:Device|Ctx|Func|Kernel|Stream|Pointer|Mem|Driver|Runtime)?
    (?:Get|Can|Is|Peek|Occupancy|Synchronize)|(?:Func|Kernel)Set)\w*
    | (?:cuda|hip)SetDevice | nvtx\w+""",
    re.VERBOSE,
)
"""Choosing a device is part of asking it, or of setting a kernel up on it."""
_HOLD_NOTHING_OUTSIDE = re.compile(
    r"""lock_guard | (?:unique|scoped|shared)_lock | \w*mutex | atomic\w* | [io]?stringstream
    | \w+_error | invalid_argument | out_of_range | (?:un)?expected | span | list | deque""",
    re.VERBOSE,
)
"""Classes of `std`, beside those that hold values."""
_TOOLKIT_RECORD = re.compile(r"(?:cuda|hip|CU)\w+")


def can_be_repeated(model: Model, function: Function, invoke: Invoke) -> bool:
    """Apart from what it writes to its operands, and from what a body in the code read does."""
    call, user = invoke.call, function.declaration
    entry = model.entry_points.of(call, user)
    if call.launch or entry:
        return entry is not None and not entry.launches
    callee = model.flow.program.callees.of(function, invoke).for_state
    made = Typed(WrittenType(call.name.parts if call.name else ()), user)
    if callee.constructs and callee.targets:
        return _is_inert(model, made)
    if callee.targets or invoke.closures or gives_same_answer(call):
        return True
    if isinstance(call.callee, Member):
        return callee.model is not None or _is_value(model, call.callee.base, user)
    if models.is_toolkit_function(call.word) and not call.braces:
        return _ASKS_OR_SETS_UP.fullmatch(call.word) is not None
    if callee.model:
        return True
    if call.word and _is_inert(model, made):
        return callee.constructs or call.is_standard or is_plain(made.type) or bool(call.braces)
    # One that is handed the runtime's status checks it.
    given = (each for each in call.arguments if isinstance(each, Call))
    return any(model.entry_points.of(each, user) for each in given)


def _is_value(model: Model, value: Expression, user: Declaration) -> bool:
    """Whether its methods can act on nothing but itself."""
    if isinstance(value, Call) and isinstance(value.callee, Member):
        return _is_value(model, value.callee.base, user)
    if isinstance(value, Computed) or (isinstance(value, Call) and value.is_standard):
        return True  # What makes it is judged by itself.
    typed = model.lookup.type_of(value, user)
    return typed is not None and "std" in typed.type.name and _is_inert(model, typed)


def _is_inert(model: Model, typed: Typed, seen: tuple[Declaration, ...] = ()) -> bool:
    """Whether making an object of the type runs no code but that which was read."""
    name, context = typed.type.name, typed.context
    if typed.type.pointers or not name or is_plain(typed.type):
        return True
    if "std" in name:
        return name[-1] in VALUE_CLASSES or _HOLD_NOTHING_OUTSIDE.fullmatch(name[-1]) is not None
    if name[0] in context.template_names:
        return False  # Its constructor is whatever a user brings.
    if (local := model.lookup.local_alias(name[0], context)) and context not in seen:
        return _is_inert(model, Typed(local, context), (*seen, context))
    found = model.lookup.declarations(name, context, "type")
    if not found:
        return _TOOLKIT_RECORD.fullmatch(name[-1]) is not None
    return all(_is_made_inertly(model, each, (*seen, each)) for each in found if each not in seen)


def _is_made_inertly(model: Model, declared: Declaration, seen: tuple[Declaration, ...]) -> bool:
    if declared.kind == "alias":
        return _is_inert(model, Typed(declared.type, declared), seen)
    makers = model.lookup.methods([declared], declared.name)
    fields = (m for m in model.reader.members(declared) if m.is_field and not m.type.is_reference)
    parts = [Typed(each.type, each) for each in fields]
    parts += (Typed(WrittenType(base), declared) for base in declared.bases)
    is_read = all(each.definitions or each.first.is_defaulted_or_deleted for each in makers)
    return is_read and all(_is_inert(model, part, seen) for part in parts)
