"""Drops the overloads that surely lose, going by the written types of the arguments."""

from collections.abc import Sequence
from itertools import takewhile

from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.lookup import Lookup, Typed
from cccl_fix.facts.code import Braces, Call, Expression, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import BUILTIN_TYPES, WrittenType

_NOT_SIMPLE = frozenset({"<", "(", "&&", "auto"})
_MOST_COMPARED = 12
"""Every pair is, so a larger set is left as it is."""


def unbeaten(
    lookup: Lookup, viable: Sequence[Entity], call: Call, caller: Declaration
) -> list[Entity]:
    if len(viable) > _MOST_COMPARED:
        return list(viable)
    viable = [e for e in viable if not _refuses(lookup, e.first, call, caller)] or viable
    if call.first_pack is not None or all(entity.first.template_parameters for entity in viable):
        return list(viable)
    given = [_sure_type(lookup, argument, caller) for argument in call.arguments]
    return [e for e in viable if not any(_beats(lookup, o.first, e.first, given) for o in viable)]


def _refuses(lookup: Lookup, callee: Declaration, call: Call, caller: Declaration) -> bool:
    """Whether it wants a pointer to a function where it is given an object."""
    parameters = takewhile(lambda parameter: not parameter.type.is_pack, callee.parameters)
    return any(
        parameter.type.is_function_pointer
        and not parameter.type.is_array
        and _is_object(lookup, argument, caller)
        for parameter, argument in zip(parameters, call.arguments[: call.first_pack], strict=False)
    )


def _is_object(lookup: Lookup, value: Expression, caller: Declaration) -> bool:
    """Whether it is a list of values, or of a class that has no conversion."""
    if isinstance(value, Braces):
        return len(value.items) > 1
    if isinstance(value, Call) and value.is_standard and value.word == "move":
        value = value.arguments[0] if value.arguments else value
    sure = _sure_type(lookup, value, caller)
    if not isinstance(value, Name) or not sure or not _is_simple(sure.type) or sure.type.pointers:
        return False
    classes = lookup.classes(lookup.type_of(value, caller)) or []
    converts = any(member.name.startswith("operator ") for member in lookup.members(classes, ""))
    return bool(classes) and not converts and not any(each.bases for each in classes)


def _beats(
    lookup: Lookup, first: Declaration, second: Declaration, given: list[Typed | None]
) -> bool:
    """Wherever the two differ, the first takes exactly what it is given ([over.match.best])."""
    if not _is_always_beside(first, second) or len(first.parameters) < len(given):
        return False
    pairs = zip(first.parameters, second.parameters, given, strict=False)
    differences = [(a.type, b.type, c) for a, b, c in pairs if a.type.words != b.type.words]
    return bool(differences) and all(
        argument is not None
        and _is_exact(lookup, argument, Typed(own, first))
        and own.name[-1:] != other.name[-1:]
        and _only_reads(other)
        and second.template_names.isdisjoint(other.words)
        for own, other, argument in differences
    )


def _is_always_beside(first: Declaration, second: Declaration) -> bool:
    """Whether no #if, constraint or qualifier can take the first out of the set alone."""
    if first.file is not second.file or first.template_parameters or first.constraints:
        return False
    conditions_at = first.file.conditions_at
    kinds = {(d.scope, d.is_const_method, d.ref_qualifier) for d in (first, second)}
    return len(kinds) == 1 and conditions_at(first.token.start) <= conditions_at(second.token.start)


def _is_exact(lookup: Lookup, argument: Typed, parameter: Typed) -> bool:
    given, taken = argument.type, parameter.type
    if given.name[-1:] != taken.name[-1:] or given.pointers != taken.pointers:
        return False
    is_plain = _is_simple(given) and _is_simple(taken) and _only_reads(taken)
    return is_plain and _meaning(lookup, argument) == _meaning(lookup, parameter)


def _meaning(lookup: Lookup, typed: Typed) -> object:
    """Equal only for one type. A name that is not in the code read goes by its spelling."""
    written, context = typed
    if written.name[-1] in BUILTIN_TYPES:
        return sorted(word for word in written.words if word in BUILTIN_TYPES)
    if lookup.local_alias(written.name[0], context):
        return typed
    found = lookup.declarations(written.name, context, "type")
    return {each.qualified_name for each in found} or written.name


def _is_simple(written: WrittenType) -> bool:
    return bool(written.name) and not written.is_array and _NOT_SIMPLE.isdisjoint(written.words)


def _only_reads(parameter: WrittenType) -> bool:
    """One that may write does not take a constant, and is the better match for a variable."""
    return parameter.base_is_const or not (parameter.is_reference or parameter.pointers)


def _sure_type(lookup: Lookup, value: Expression, caller: Declaration) -> Typed | None:
    """That of a local, or of a call whose candidates agree on it."""
    if isinstance(value, Name) and value.local and value.local.binds is None:
        written = value.local.type
        if written.name != ("auto",):
            is_dependent = not caller.template_names.isdisjoint(written.words)
            return None if is_dependent else Typed(written, caller)
        if written.pointers or not value.local.values:
            return None
        value = value.local.values[0]
    if not isinstance(value, Call):
        return None
    callees = [entity.first for entity in lookup.sure_candidates(value, caller)]
    is_one = len({each.type.words for each in callees}) == 1
    is_sure = is_one and not any(each.is_templated for each in callees)
    return Typed(callees[0].type, callees[0]) if is_sure else None
