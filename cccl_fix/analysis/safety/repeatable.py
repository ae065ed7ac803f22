"""Whether a static constant gets the same value whoever initializes it, and whenever."""

import re
from collections.abc import Iterable, Iterator, Sequence

from cccl_fix.analysis.dataflow import models
from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.origins import Static
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import is_plain
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Local, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType

VALUE_CLASSES = frozenset(
    """array vector string string_view pair tuple optional variant bitset complex map set
    unordered_map unordered_set""".split()  # noqa: SIM905
)
"""Classes of `std` that hold what they are given, and nothing else."""
_SAME_ANSWER = re.compile(
    r"""getenv | ato[ilf] | (?:str|s)to(?:i|u?ll?|f|d) | str(?:len|n?(?:case)?cmp)
    | min | max | lowest | epsilon | infinity | abs | sqrt | pow | exp | log2?
    | ceil | floor
    | cuda(?:GetDeviceCount|GetDeviceProperties|DeviceGetAttribute|(?:Driver|Runtime)GetVersion)
    | cudaGetError(?:Name|String) | f?printf | abort | exit | runtime_error""",
    re.VERBOSE,
)
"""Functions of the libraries that only compute, ask about the machine, or report a failure."""


def gives_same_answer(call: Call) -> bool:
    return _SAME_ANSWER.fullmatch(call.word) is not None


def is_repeatable(model: Model, local: Local, function: Declaration) -> bool:
    """All that its initializer runs is in the code read or is known, and reads only constants."""
    if local.is_constexpr:
        return True
    parts = code.walk(*local.values)
    names = [part for part in parts if isinstance(part, Name)]
    names += (name for part in parts if isinstance(part, code.Lambda) for name in part.names)
    for other in filter(None, (name.local for name in names)):
        if other.position is not None:  # It has the value of whichever call came first.
            return False
        is_outer = other.token.start < local.token.start
        is_constant = other.is_constexpr or other.type.is_const
        if is_outer and not (is_constant and is_repeatable(model, other, function)):
            return False
        targets = (part for part in code.walk(*other.values) if isinstance(part, Name))
        if other.is_constexpr and _leads_to_state(model, targets, function):
            return False
    calls = [part for part in parts if isinstance(part, Call)]
    if function.kind == "function" and _may_use_object(model, parts, names, function):
        return False
    if not _is_closed(model, names, calls, function):
        return False

    def callees(caller: Declaration) -> Iterator[Declaration]:
        body = model.reader.body(caller)
        return _run_by(model, body.calls, body.locals, caller)

    for callee in closure(_run_by(model, calls, [local], function), callees):
        body = model.reader.body(callee)
        has_state = any(each.is_static and not each.is_constexpr for each in body.locals)
        if has_state or not _is_closed(model, body.names, body.calls, callee):
            return False
    return True


def _may_use_object(
    model: Model, parts: Sequence[code.Expression], names: Sequence[Name], function: Declaration
) -> bool:
    """`this` is a parameter too, written or not."""
    lookup, owner = model.lookup, model.lookup.class_of(function)
    if owner is None or lookup.entity(function).may(Specifier.STATIC):
        return False
    has_lambda = any(isinstance(part, code.Lambda) for part in parts)
    if has_lambda and model.reader.has_in_body(function, "this"):
        return True
    family = lookup.family(owner)
    bases = (Typed(WrittenType(base), each) for each in family for base in each.bases)
    has_unread_base = not all(map(lookup.classes, bases))
    for name in (each for each in names if not each.local):
        found = lookup.declarations(name.parts, function)
        members = (d for d in found if d.owner in family and d.kind in ("variable", "function"))
        if name.parts == ("this",) or not all(d.may(Specifier.STATIC) for d in members):
            return True
        word = name.parts[-1]
        is_known = found or "std" in name.parts or word.isupper() or word in function.template_names
        if has_unread_base and not is_known and not _SAME_ANSWER.fullmatch(word):
            return True
    return False


def _run_by(
    model: Model, calls: Iterable[Call], objects: Iterable[Local], context: Declaration
) -> Iterator[Declaration]:
    lookup = model.lookup
    found = [d for call in calls for d in model.calls.targets(call, context).definitions]
    for owner in (c for each in objects for c in lookup.classes(Typed(each.type, context)) or ()):
        for part in lookup.family(owner):
            found += (d for made in lookup.methods([part], part.name) for d in made.definitions)
            found += (m for m in model.reader.members(part) if m.is_field and m.is_definition)
    return (each for each in found if not each.may(Specifier.CONSTEXPR) or _points(each.type))


def _points(written: WrittenType) -> bool:
    return bool(written.pointers) or written.is_reference


def _leads_to_state(model: Model, names: Iterable[Name], context: Declaration) -> bool:
    """A constant that refers or points to a variable reads as that variable does."""

    def variables(written: Iterable[Name], user: Declaration) -> Iterator[Declaration]:
        found = (
            d for n in written if not n.local for d in model.lookup.declarations(n.parts, user)
        )
        return (each for each in found if each.is_static_variable)

    def targets(constant: Declaration) -> Iterable[Declaration]:
        if (
            is_plain(constant.type)
            and not _points(constant.type)
            and "auto" not in constant.type.name
        ):
            return ()
        return variables(model.reader.body(constant).names, constant)

    def has_unknown_target(constant: Declaration) -> bool:
        if not _points(constant.type) or constant.type.name == ("char",):
            return False
        return not constant.is_definition or bool(model.reader.body(constant).calls)

    reached = closure(variables(names, context), targets)
    return any(Static(each).can_change or has_unknown_target(each) for each in reached)


def _is_closed(
    model: Model, names: Iterable[Name], calls: Sequence[Call], context: Declaration
) -> bool:
    """Whether this code itself reads no variable that can change, and calls nothing unknown."""
    if _leads_to_state(model, names, context):
        return False
    return all(_is_known(model, call, context) for call in calls)


def _is_known(model: Model, call: Call, context: Declaration) -> bool:
    if isinstance(call.callee, code.Lambda) or model.calls.targets(call, context).definitions:
        return True
    if isinstance(call.callee, code.Member):
        return models.of_method(call) is not None
    if not call.name or call.word in VALUE_CLASSES or gives_same_answer(call):
        return call.name is not None
    made = WrittenType(call.name.parts)
    return is_plain(made) or bool(model.lookup.classes(Typed(made, context)))
