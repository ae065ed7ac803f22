"""Drops the overloads that surely lose, going by the written types of the arguments."""

from collections.abc import Sequence
from itertools import takewhile

from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.lookup import Lookup, Typed
from cccl_fix.facts.code import Address, Braces, Call, Expression, Member, Name, bare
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
    viable = _by_pointers(lookup, viable, call, caller)
    if call.first_pack is not None or all(entity.first.template_parameters for entity in viable):
        return list(viable)
    given = [_sure_type(lookup, argument, caller) for argument in call.arguments]
    return [e for e in viable if not any(_beats(lookup, o.first, e.first, given) for o in viable)]


def may_be_taken_by(
    lookup: Lookup, callee: Declaration, position: int, value: Expression, caller: Declaration
) -> bool:
    """False if it wants an existing object of one class, and nothing suggests that this is one."""
    wanted = next((each.type for each in callee.parameters[position : position + 1]), None)
    classes = wanted and not is_made(wanted) and lookup.classes(Typed(wanted, callee))
    if not classes:
        return True
    if (given := lookup.classes(lookup.type_of(value, caller))) is None:
        return _is_chosen_by_callers(lookup, value, caller)
    return any(base in classes for each in given for base in lookup.family(each))


def _is_chosen_by_callers(lookup: Lookup, value: Expression, caller: Declaration) -> bool:
    """Whether it is a parameter, a variable from outside, or a reference to another's object."""
    while isinstance(value := bare(value), Call) and value.is_standard and value.arguments:
        value = value.arguments[0]
    if isinstance(value, Name) and value.local:
        return not value.local.values or value.local.type.is_reference
    if isinstance(value, Name) and not lookup.own_members(value.parts[-1], caller):
        return True
    typed = lookup.type_of(value, caller)
    return typed is not None and typed.context.is_field and typed.type.is_reference


def is_made(parameter: WrittenType) -> bool:
    """Whether a constructor can make its value from an argument of another type."""
    is_lvalue = parameter.is_reference and not parameter.base_is_const
    return not parameter.pointers and not (is_lvalue and "&&" not in parameter.words)


def _by_pointers(
    lookup: Lookup, viable: Sequence[Entity], call: Call, caller: Declaration
) -> Sequence[Entity]:
    """Where one takes `T*` and another `T&`, a pointer goes to the first."""
    if call.first_pack is not None or (call.name and call.name.template_arguments):
        return viable
    fitting = [e.first for e in viable if len(e.first.parameters) >= len(call.arguments)]
    fitting = [d for d in fitting if not any(p.type.is_pack for p in d.parameters)]
    losers: set[Declaration] = set()
    for at, argument in enumerate(call.arguments):
        pointing = [d for d in fitting if d.parameters[at].type.words[1:] == ("*",)]
        binding = [d for d in fitting if d.parameters[at].type.words[1:] == ("&",)]
        if pointing and binding and _is_pointer(lookup, argument, caller):
            losers.update(
                each
                for each in binding
                if _cannot_bind(lookup, each, at, call, caller)
                or any(_is_more_special(other, each, at) for other in pointing)
            )
    return [entity for entity in viable if entity.first not in losers] or viable


def _is_pointer(lookup: Lookup, value: Expression, caller: Declaration) -> bool:
    """Or an array, which matches both as well as a pointer does."""
    if isinstance(value, Name) and value.local:
        written = value.local.type if value.local.binds is None else WrittenType()
    elif isinstance(value, Name | Member) and (typed := lookup.type_of(value, caller)):
        written = typed.context.type if typed.context.kind == "variable" else WrittenType()
    else:
        return isinstance(value, Address)
    return written.is_array or (written.words[-1:] == ("*",) and written.pointers > 0)


def _cannot_bind(
    lookup: Lookup, callee: Declaration, at: int, call: Call, caller: Declaration
) -> bool:
    """Whether its reference there does not take the pointer that it is given."""
    taken = callee.parameters[at].type
    if not _is_deduced(taken, callee):
        return not taken.base_is_const and taken.words[0] in BUILTIN_TYPES
    if isinstance(call.arguments[at], Address) and not taken.base_is_const:
        return True
    # Another argument may make the same template parameter a number.
    pairs = zip(callee.parameters, call.arguments, strict=False)
    alike = (value for p, value in pairs if p.type.words in (taken.words, taken.name))
    given = (_sure_type(lookup, value, caller) for value in alike)
    types = (each.type for each in given if each and not each.type.is_array)
    return any(each.words and BUILTIN_TYPES.issuperset(each.words) for each in types)


def _is_more_special(first: Declaration, second: Declaration, at: int) -> bool:
    """Whether they differ only in that parameter, which alone deduces its type."""
    taken, other = first.parameters[at].type, second.parameters[at].type
    if taken.base_is_const or taken.name != other.name or not _is_deduced(taken, first):
        return False
    rest = [[p.type for p in d.parameters if p is not d.parameters[at]] for d in (first, second)]
    heads = [[token.text for token in d.tokens[: d.specifiers_start]] for d in (first, second)]
    is_alike = rest[0] == rest[1] and heads[0] == heads[1] and first.type == second.type
    # Once in its head and once there. Any other mention may constrain it.
    is_free = [token.text for token in first.tokens].count(taken.words[0]) == 2
    return is_alike and is_free and _is_always_beside(first, second)


def _is_deduced(written: WrittenType, function: Declaration) -> bool:
    return any(written.name == (each.name,) for each in function.template_parameters)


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
    if first.template_parameters or len(first.parameters) < len(given):
        return False
    if not _is_always_beside(first, second):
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
    if first.file is not second.file or first.constraints:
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
