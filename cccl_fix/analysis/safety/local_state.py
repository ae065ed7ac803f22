"""Whether a function's statics hold state, which hiding would split per library."""

import re
from collections.abc import Collection, Iterator

from cccl_fix.analysis.dataflow.origins import FromOutside, FromStatic, Relation, is_lock
from cccl_fix.analysis.dataflow.paths import Path
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import is_plain
from cccl_fix.facts import code
from cccl_fix.facts.code import Local
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import COMPUTED_TYPES

_SMART_POINTERS = frozenset({"unique_ptr", "shared_ptr", "weak_ptr", "reference_wrapper"})
_CHANGING = frozenset({"now", "time", "clock", "rand", "random_device", "get_id", "fopen"})
_REPEATABLE = re.compile(r"cu[A-Z]|(?:cuda|hip)[A-Z]|getenv$|ato[ilf]$|str")
"""Each library would get the same answer from these."""


def stateful_statics(
    model: Model, function: Declaration, caches: Collection[Local]
) -> Iterator[Local]:
    """`caches` are the statics that are meant to be split, and so are the locks beside them."""
    statics = [local for local in model.reader.body(function).locals if local.is_static]
    guards_cache = any(local in caches for local in statics)
    for local in statics:
        is_meant = local in caches or (guards_cache and is_lock(local))
        if not is_meant and (
            _is_or_leads_to_state(model, local, function)
            or _is_returned_by_address(model, local, function)
            or _is_made_from_state(model, local, function, caches)
        ):
            yield local


def _is_returned_by_address(model: Model, local: Local, function: Declaration) -> bool:
    """Its address may serve as an identity."""
    parts = (part for value in model.reader.body(function).returns for part in code.walk(value))
    operands = (part.of for part in parts if isinstance(part, code.Address))
    return any(isinstance(operand, code.Name) and operand.local is local for operand in operands)


def _is_made_from_state(
    model: Model, local: Local, function: Declaration, caches: Collection[Local]
) -> bool:
    """Each copy would then get another value, as from a counter, a clock or an unknown function."""
    calls = [part for part in code.walk(*local.values) if isinstance(part, code.Call)]
    if local.is_constexpr or not calls:
        return False
    if any(call.word in _CHANGING for call in calls):
        return True
    origins = model.flow.of(model.flow.program.function(function), Path(local), Relation.DEPENDENCE)
    if any(isinstance(o, FromOutside) and not _REPEATABLE.match(o.name) for o in origins):
        return True
    read = (origin.static for origin in origins if isinstance(origin, FromStatic))
    return any(s.can_change and s.variable is not local and s.variable not in caches for s in read)


def _is_or_leads_to_state(model: Model, local: Local, function: Declaration) -> bool:
    written = local.type
    if not (written.is_const or local.is_constexpr):
        return True
    if written.is_function_pointer:
        return False
    if written.pointers or written.is_reference:
        is_text = written.base_is_const and written.name == ("char",)
        return not is_text and not (local.is_constexpr and written.base_is_const)
    if local.is_constexpr:
        return False
    if not written.name or written.name[-1] in COMPUTED_TYPES | {"auto"}:
        return not all(_is_number_or_kernel(model, value, function) for value in local.values)
    return not is_plain(written) and _may_point(model, Typed(written, function))


def _may_point(model: Model, typed: Typed) -> bool:
    """Whether a const object of this type may lead to mutable state. An unknown type may."""
    written = typed.type
    if not _SMART_POINTERS.isdisjoint(written.words) or "*" in written.words:
        return True
    if "std" in written.name:
        return written.name[-1] == "function"
    declared = model.lookup.declarations(written.name, typed.context, "type")
    members = [
        m for owner in model.lookup.classes(typed) or () for m in model.reader.members(owner)
    ]
    parts = (d for d in declared + members if d.kind in ("alias", "variable"))
    return not declared or any(d.may(Specifier.MUTABLE) or points_to_mutable(d) for d in parts)


def _is_number_or_kernel(model: Model, value: code.Expression, function: Declaration) -> bool:
    match value:
        case code.Computed():
            return True
        case code.Address(code.Name() as name) | (code.Name() as name):
            if model.kernels.named_by(name, function):
                return True
    typed = model.lookup.type_of(value, function)
    if typed is None or isinstance(value, code.Address) or typed.type.pointers:
        return False
    return typed.type.name != ("auto",) and is_plain(typed.type)


def points_to_mutable(declaration: Declaration) -> bool:
    written = declaration.type
    is_indirect = (written.pointers or written.is_reference) and not written.is_function_pointer
    is_owner = not _SMART_POINTERS.isdisjoint(written.words)
    return bool(is_owner or (is_indirect and not written.base_is_const))
