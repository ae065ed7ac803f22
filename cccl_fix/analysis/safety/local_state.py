"""Whether a function's statics hold state, which hiding would split per library.

One may be split only if it is constant at any depth, each copy gets the same value, and its address
goes nowhere.
"""

from collections.abc import Collection, Iterator

from cccl_fix.analysis.dataflow import models
from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.origins import is_lock
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import is_const
from cccl_fix.analysis.safety.handing import receivers
from cccl_fix.analysis.safety.repeatable import VALUE_CLASSES, gives_same_answer, is_repeatable
from cccl_fix.analysis.sema.lookup import Typed, type_of_variable
from cccl_fix.analysis.sema.value_types import is_plain
from cccl_fix.facts import code
from cccl_fix.facts.code import Local
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import COMPUTED_TYPES, WrittenType
from cccl_fix.preprocess.tokens import is_name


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
            or _gives_away_address(model, local, function)
            or not is_repeatable(model, local, function)
        ):
            yield local


def is_stateful(model: Model, variable: Declaration) -> bool:
    """Whether two copies of a variable outside functions can come to differ."""
    if variable.is_closure:
        has_captures = [token.text for token in variable.initializer[1:3]] != ["[", "]"]
        has_statics = any(stateful_statics(model, variable, ()))
        return has_captures or has_statics or not is_const(model, variable)
    if variable.may(Specifier.CONSTEXPR):
        return _has_mutable_field(model, type_of_variable(variable))
    if not is_const(model, variable):
        return True
    typed, values = type_of_variable(variable), model.reader.body(variable).returns
    if typed.type.name == ("auto",):
        has_values = all(_is_value(model, value, variable) for value in values)
    else:
        has_values = _holds_only_values(model, typed) or _owns_nothing(model, typed, values)
    as_local = Local(variable.name, variable.token, typed.type, values)
    return not (has_values and is_repeatable(model, as_local, variable))


def _gives_away_address(model: Model, local: Local, function: Declaration) -> bool:
    """It may serve as an identity anywhere but in a library function that is known to read it."""
    body = model.reader.body(function)

    def is_part(value: code.Expression) -> bool:
        name = code.variable_of(value)
        return name is not None and name.local is local

    if function.type.is_reference and any(map(is_part, body.returns)):
        return True
    bound = (each for each in receivers(model, function, is_part) if each[1].type.is_reference)
    if any(_takes_address(model, *each) for each in bound):
        return True
    parts = code.walk(
        *body.calls,
        *body.returns,
        *body.operations,
        *(value for each in body.locals for value in each.values),
        *(side for each in body.assignments for side in (each.target, each.value)),
    )
    addresses: set[code.Expression] = {
        part for part in parts if isinstance(part, code.Address) and is_part(part)
    }
    if local.type.is_array:
        addresses |= {part for part in parts if isinstance(part, code.Name) and is_part(part)}
        addresses -= {part.base for part in parts if isinstance(part, code.Element)}
    reading = [c for c in body.calls if (m := models.of_function(c)) and not m.returns]
    texts = _pointers_to_text(model, local, function, [part for part in parts if is_part(part)])
    if texts:
        copying = (c for c in body.calls if gives_same_answer(c) or c.word == "string")
        addresses |= texts.difference(code.walk(*copying))
    return bool(addresses.difference(code.walk(*reading)))


def _pointers_to_text(
    model: Model, local: Local, function: Declaration, uses: list[code.Expression]
) -> set[code.Expression]:
    """The uses whose value points to one of its literals, of which each library has a copy."""
    is_from_outside = all(type(v) is code.Call and gives_same_answer(v) for v in local.values)
    if is_from_outside or not _holds_text(model, Typed(local.type, function)):
        return set()
    found = set(uses).difference(*(code.operands(use) for use in uses))
    if _is_text(local.type) and not local.type.is_array:  # An element is only a character.
        return {use for use in found if not isinstance(use, code.Element)}
    fields = {u: model.lookup.type_of(u, function) for u in found if isinstance(u, code.Member)}
    return found - {use for use, typed in fields.items() if typed and not _holds_text(model, typed)}


def _holds_text(model: Model, typed: Typed) -> bool:
    return any(_is_text(part.type) and part.type.pointers for part in _parts_of(model, typed))


def _takes_address(model: Model, function: Declaration, parameter: Local) -> bool:
    taken = (each for each in model.reader.body(function).accesses if type(each) is code.Address)
    return any(name.local is parameter for name in filter(None, map(code.variable_of, taken)))


def _is_or_leads_to_state(model: Model, local: Local, function: Declaration) -> bool:
    written = local.type
    if not (written.is_const or local.is_constexpr):
        return True
    if written.is_function_pointer:
        return False
    if written.pointers or written.is_reference:
        return not _is_text(written) and not (local.is_constexpr and written.base_is_const)
    if local.is_constexpr:
        return _has_mutable_field(model, Typed(written, function))
    if not written.name or written.name[-1] in COMPUTED_TYPES | {"auto"}:
        return not all(_is_value(model, value, function) for value in local.values)
    return not _holds_only_values(model, Typed(written, function))


def _is_text(written: WrittenType) -> bool:
    return written.base_is_const and written.name == ("char",)


def _holds_only_values(model: Model, typed: Typed) -> bool:
    """Whether a const object of this type leads to nothing mutable. An unknown type may."""

    def is_value(part: Typed) -> bool:
        written = part.type
        if _is_mutable_field(part):
            return False
        if written.is_function_pointer or _is_text(written):
            return True
        points = written.pointers or written.is_reference or "*" in written.words
        return not points and all(_names_in(model, part))

    return all(map(is_value, _parts_of(model, typed)))


def _owns_nothing(model: Model, typed: Typed, values: list[code.Expression]) -> bool:
    """A constexpr constructor that is given nothing cannot allocate, whatever the fields are."""
    owners = model.lookup.classes(typed) or []
    made = [member for owner in owners for member in model.reader.members(owner, owner.name)]
    is_given_nothing = all(type(v) is code.Call and v.braces and not v.arguments for v in values)
    if not made or typed.type.pointers or not is_given_nothing:
        return False
    are_constexpr = all(each.may(Specifier.CONSTEXPR) for each in made)
    return are_constexpr and not _has_mutable_field(model, typed)


def _has_mutable_field(model: Model, typed: Typed) -> bool:
    """The only state that a constexpr object can hold."""
    is_possible = model.reader.files_with(["mutable"]) & model.graph.reach(typed.context.file)
    return bool(is_possible) and any(map(_is_mutable_field, _parts_of(model, typed)))


def _is_mutable_field(part: Typed) -> bool:
    return part.context.is_field and part.context.may(Specifier.MUTABLE)


def _parts_of(model: Model, typed: Typed) -> list[Typed]:
    """It, and the types of its fields and bases at any depth."""

    def parts(whole: Typed) -> Iterator[Typed]:
        for found in (each for named in _names_in(model, whole) for each in named):
            if found.kind == "alias":
                yield Typed(found.type, found)
            elif found.kind == "class" and found.is_definition:
                yield from (Typed(m.type, m) for m in model.reader.members(found) if m.is_field)
                yield from (Typed(WrittenType(base, base[-1:]), found) for base in found.bases)

    return closure([typed], parts)


def _names_in(model: Model, typed: Typed) -> Iterator[list[Declaration]]:
    """What each means, in template arguments too."""
    words = typed.type.words
    for word, following in zip(words, (*words[1:], ""), strict=False):
        is_known = word in VALUE_CLASSES or word == "const" or is_plain(WrittenType((word,)))
        if is_name(word) and following != "::" and not is_known:
            name = typed.type.name if (word,) == typed.type.name[-1:] else (word,)
            yield model.lookup.declarations(name, typed.context)


def _is_value(model: Model, value: code.Expression, function: Declaration) -> bool:
    """A number or a kernel."""
    if model.reader.has_in_body(function, "new"):  # Its facts do not tell `new T{}` from `T{}`.
        return False
    match value:
        case code.Computed(operands, operators):
            is_sum = any(token.text in ("+", "-") for token in operators[-1:])
            return not is_sum or all(_is_value(model, each, function) for each in operands)
        case code.Address(code.Name() as name) | (code.Name() as name):
            if model.kernels.named_by(name, function):
                return True
    typed = model.lookup.type_of(value, function)
    if typed is None or isinstance(value, code.Address) or typed.type.pointers:
        return False
    return typed.type.name != ("auto",) and is_plain(typed.type)
