"""The mutable state that a function reaches, and of which each source has its own copy."""

from collections.abc import Iterator
from itertools import dropwhile, pairwise

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.origins import Static
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import may_be_const
from cccl_fix.analysis.odr.members import member_words
from cccl_fix.analysis.safety.caller_side import fields_initialized_by
from cccl_fix.analysis.safety.local_state import is_stateful, stateful_statics
from cccl_fix.analysis.safety.meanings import (
    implicit_parts,
    internal_members,
    internal_operators,
    is_in_anonymous_union,
    meanings,
    names_in_unread_code,
)
from cccl_fix.analysis.sema.linkage import Linkage
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import is_plain
from cccl_fix.extract import queries
from cccl_fix.extract.queries.ingredients import KEYWORDS
from cccl_fix.facts.code import Address, Body, Member, Name, bare
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.targets import EVERY
from cccl_fix.preprocess.tokens import is_name


class Reach:
    """Follows every name through headers. What a source defines is one for the program.

    To name a class is to reach all of it that can run with no call written.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._used: dict[Declaration, list[Declaration]] = {}

    def of(self, start: Declaration) -> list[Declaration]:
        """It, and the functions, variables and types that it uses at any remove."""
        return closure([start], self.used_by)

    def used_by(self, user: Declaration) -> list[Declaration]:
        if user not in self._used:
            found = dict.fromkeys(self._named_by(user))
            self._used[user] = [d for d in found if d.file.is_header or d.file is user.file]
        return self._used[user]

    def _named_by(self, user: Declaration) -> Iterator[Declaration]:
        model, lookup = self._model, self._model.lookup
        body = Body()
        yield from implicit_parts(model, user)
        if user.kind != "class" and (user.is_definition or user.initializer):
            body = model.reader.body(user, EVERY)
            yield from internal_operators(model, user, body)
        entities = [e for call in body.calls for e in model.calls.targets(call, user).entities]
        # The class of an object may be beyond lookup, as one with no name is.
        methods = (call for call in body.calls if isinstance(call.callee, Member))
        lost = (call.word for call in methods if not model.calls.targets(call, user).entities)
        entities += (e for word in lost for e in lookup.any_member(word, user) if e.is_internal)
        for member in internal_members(model, user, body):
            yield from lookup.entity(member).definitions if member.kind == "function" else [member]
        # A body lacks the names in types, in template arguments and in default arguments.
        written = model.reader.ask(user.file, queries.ingredients(user))
        own = {user.name, *(v.name for v in body.locals), *(p.name for p in user.parameters)}
        names = [
            parts for each in written for parts in each.names if parts[1:] or parts[0] not in own
        ]
        called = {call.name.parts for call in body.calls if call.name}
        for parts in dict.fromkeys([*(name.parts for name in body.names), *names]):
            for found in meanings(model, parts, user):
                if found.kind != "function":
                    yield from [found] if found.kind != "namespace" else []
                elif parts not in called or found.is_internal:
                    entities.append(lookup.entity(found))
        for entity in entities:
            yield from entity.definitions or entity.declarations
            yield from (d for d in entity.declarations if any(p.has_default for p in d.parameters))


def private_reach(model: Model, function: Declaration) -> list[Declaration]:
    """What its host code uses, directly or through others, and no other library can replace."""

    def used_by(user: Declaration) -> Iterator[Declaration]:
        yield from fields_initialized_by(model, user)
        for found in (*implicit_parts(model, user), *_used_on_host(model, user)):
            is_function = found.kind == "function" and not found.may(Specifier.KERNEL)
            may_lead_on = is_function or found.kind in ("class", "variable")
            if may_lead_on and (_is_private(model, found) or _is_folded_address(model, found)):
                yield from model.lookup.entity(found).definitions if is_function else [found]

    return closure([function], used_by)[1:]


def _is_folded_address(model: Model, constant: Declaration) -> bool:
    """The compiler puts such a constant's value in its user, whatever its linkage."""
    written = constant.type
    is_indirect = written.pointers or written.is_reference or written.is_function_pointer
    is_number = is_plain(written) and not is_indirect and "auto" not in written.name
    if is_number or not constant.is_static_variable:
        return False
    is_folded = constant.may(Specifier.CONSTEXPR) or _is_internal(model, constant)
    return is_folded and not is_stateful(model, constant)


def _used_on_host(model: Model, user: Declaration) -> Iterator[Declaration]:
    """It needs no more than the body that the data flow has read."""
    if user.kind == "class" or not user.is_definition:
        return
    body = model.reader.body(user)
    names = [*body.names, *(call.name for call in body.calls if call.braces and call.name)]
    own = {*user.template_names, *(each.name for each in (*body.locals, *body.parameters))}
    arguments = (word for name in names for word in _plain_arguments(name))
    words = [(word,) for word in arguments if word not in own and word not in KEYWORDS]
    every = dict.fromkeys(
        [*(name.parts for name in names), *words, *names_in_unread_code(model, user)]
    )
    named = [found for parts in every for found in meanings(model, parts, user)]
    yield from named
    yield from internal_members(model, user, body)
    yield from _members_of_private_classes(model, user, named)
    yield from internal_operators(model, user, body)
    for callee in (e for call in body.calls for e in model.lookup.sure_candidates(call, user)):
        yield from callee.definitions
        # A default argument is evaluated by the caller.
        for head in (d for d in callee.declarations if any(p.has_default for p in d.parameters)):
            written = (token.text for token in head.tokens[head.specifiers_start :])
            given = dropwhile(lambda word: word != "=", written)
            for word in sorted(set(filter(is_name, given)) - KEYWORDS - _in_parameters(head)):
                yield from model.lookup.declarations((word,), head)


def _members_of_private_classes(
    model: Model, user: Declaration, named: list[Declaration]
) -> Iterator[Declaration]:
    """A hidden member has too many namesakes to go by its name, so its class has to be named."""
    body, lookup = model.reader.body(user), model.lookup
    made = (Typed(local.type, user) for local in body.locals if not is_plain(local.type))
    every = dict.fromkeys(
        [*named, *(each for typed in made for each in lookup.classes(typed) or ())]
    )
    classes = (each for each in every if each.kind == "class" and each.is_definition)
    if owners := [each for each in classes if _is_private(model, each)]:
        members = (member for word in member_words(body) for member in lookup.members(owners, word))
        yield from (member for member in members if not member.is_field)


def _in_parameters(function: Declaration) -> set[str]:
    return {word for each in function.parameters for word in (each.name, *each.type.words)}


def _plain_arguments(name: Name) -> Iterator[str]:
    """The words that end a template argument. Any other is a template, a scope or a keyword."""
    for token, following in pairwise(name.tokens):
        if following.text in (",", ">") and is_name(token.text):
            yield token.text


def _is_private(model: Model, declaration: Declaration) -> bool:
    if declaration.is_internal or model.shared(Linkage).is_written_hidden(declaration):
        return True
    return declaration.kind == "variable" and _is_internal_state(model, declaration)


def state_of(model: Model, declaration: Declaration) -> Iterator[Static]:
    """The variable itself, or the statics of the function, whatever its linkage."""
    if declaration.kind == "function":
        yield from (Static(s, declaration) for s in stateful_statics(model, declaration, ()))
    elif _lasts(declaration) and is_stateful(model, declaration):
        yield Static(declaration)


def per_source_state(model: Model, declaration: Declaration) -> Iterator[Static]:
    """The variable itself, or the statics of the function, if its linkage is internal."""
    if declaration.kind == "function":
        if declaration.is_definition and model.lookup.entity(declaration).is_internal:
            yield from state_of(model, declaration)
    elif _is_internal_state(model, declaration):
        yield Static(declaration)


def addressed_copies(model: Model, user: Declaration) -> Iterator[Declaration]:
    """The internal constants whose address it takes, and the internal functions it returns."""
    body = model.reader.body(user) if user.kind in ("function", "variable") else Body()
    for operand in (each.of for each in body.accesses if isinstance(each, Address)):
        if isinstance(operand, Name) and not operand.local:
            found = (d for d in meanings(model, operand.parts, user) if d.is_static_variable)
            yield from (d for d in found if may_be_const(model, d) and _is_internal(model, d))
    for value in map(bare, body.returns if user.kind == "function" else ()):
        if isinstance(value, Name) and not value.local:
            found = (d for d in model.lookup.declarations(value.parts, user) if d.is_internal)
            yield from (d for d in found if d.kind == "function")


def _is_internal(model: Model, variable: Declaration) -> bool:
    is_one = variable.owner or variable.may(Specifier.INLINE) or variable.may(Specifier.EXTERN)
    is_written = variable.is_internal or is_in_anonymous_union(variable)
    return is_written or (not is_one and may_be_const(model, variable))


def _is_internal_state(model: Model, variable: Declaration) -> bool:
    return _lasts(variable) and _is_internal(model, variable) and is_stateful(model, variable)


def _lasts(variable: Declaration) -> bool:
    return variable.is_static_variable or is_in_anonymous_union(variable)


def place_of(model: Model, state: Static) -> str:
    return model.place(state.holder, state.variable.token)
