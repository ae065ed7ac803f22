"""The lambdas and operators that an exported template of `std` may call."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from cccl_fix.analysis.dataflow.call_sites import CallSite
from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.ir import OBJECT, Function, Invoke
from cccl_fix.analysis.dataflow.paths import RETURNED, Root
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.linkage import Linkage
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.facts import code
from cccl_fix.facts.code import Expression, Local, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import COMPUTED_TYPES, WrittenType

# GCC exports the member templates of `std` that these use, whatever their arguments' visibility.
_KEEP_A_CALLABLE = frozenset(
    {"function", "move_only_function", "packaged_task", "thread", "jthread", "async", "call_once"}
)
_CALL_NOTHING = frozenset({"move", "forward", "addressof"})
_CALLED_BY_NAME = frozenset({"swap", "lock", "try_lock", "unlock", "allocate", "deallocate"})
_HOLD_NO_OBJECT = re.compile(
    r"is_\w+|\w+_[tv]|(?:remove|add|enable)_\w+|conditional|decay|declval|get|move|forward|addressof"
)

_Wraps = Callable[[WrittenType, Declaration], bool]
"""Whether a type that the value converts to has to wrap it."""


def lambda_escapes(model: Model, function: Declaration, sites: list[CallSite]) -> bool:
    """Whether a lambda that makes one of the calls is run by an exported template of `std`."""
    wanted = {site.written for site in sites}
    lambdas = [
        each for each in model.reader.body(function).lambdas if not wanted.isdisjoint(each.calls)
    ]
    if not lambdas:
        return False
    lowered = model.flow.program.function(function)
    return any(_is_wrapped_in(model, lowered, r, _erases) for r in _copies_of(lowered, lambdas))


def standard_caller(model: Model, function: Declaration) -> str:
    """A template that gets an object, and so may call its operators and special members."""
    name, lookup = function.name, model.lookup
    is_operator = name.startswith("operator") and not name.isidentifier()
    if not (is_operator or name[:1] == "~" or name in _CALLED_BY_NAME or function.is_copy_or_move):
        return ""
    taken = (lookup.classes(Typed(each.type, function)) or () for each in function.parameters)
    owners = [function.owner] if function.owner else [c for classes in taken for c in classes]
    for owner in owners:
        if not owner.is_internal and not model.shared(Linkage).is_written_hidden(owner):
            holder = _template_holding(model, owner, function)
            if found := holder or model.shared(_template_given, owner):
                return found
    return ""


def _users(model: Model, owner: Declaration) -> list[Declaration]:
    """The library code that names the class, or an alias, heir, variable or maker of it."""

    def users(named: Declaration) -> list[Declaration]:
        leads_on = named is owner or owner.name in named.type.words
        if not named.name or not (leads_on or any(b[-1:] == (owner.name,) for b in named.bases)):
            return []
        within = model.scope.libraries & model.graph.seen_by(named.file)
        return model.reader.mentioning(named.name, within=within)

    return closure([owner], users)


def _template_holding(model: Model, held: Declaration, member: Declaration) -> str:
    """A class of `std` destroys and compares any argument. All but a smart pointer copy it too.

    It calls only a later one, as a deleter or an order.
    """
    within = model.scope.libraries & model.graph.seen_by(held.file)
    for user in model.reader.mentioning(held.name, within=within):
        for words in (each for each in _spellings_in(model, user) if held.name in each):
            for template, is_first in _standard_templates_around(words, held.name):
                is_shared = template.endswith("_ptr") and member.is_copy_or_move
                if not is_shared and not (is_first and member.name == "operator()"):
                    return f"`std::{template}`"
    return ""


def _spellings_in(model: Model, user: Declaration) -> Iterator[Sequence[str]]:
    """The words of each place in which it may write a type."""
    if user.kind == "class":
        texts = [token.text for token in user.tokens]
        yield texts[texts.index(":") :] if ":" in texts else []
    body = model.reader.body(user) if user.kind == "function" else code.Body()
    yield user.type.words
    yield from (each.type.words for each in user.parameters)
    yield from (each.type.words for each in body.locals)
    yield from (written.words for written in body.aliases.values())
    yield from ([token.text for token in call.name.tokens] for call in body.calls if call.name)


def _standard_templates_around(words: Sequence[str], name: str) -> Iterator[tuple[str, bool]]:
    """For each use as an object: the outermost, and whether no argument comes before the use."""
    opened: list[tuple[str, int]] = []
    for at, word in enumerate(words):
        if word == "<":
            is_standard = tuple(words[max(at - 3, 0) : at - 1]) == ("std", "::")
            holds = is_standard and not _HOLD_NO_OBJECT.fullmatch(words[at - 1])
            opened.append((words[at - 1] if holds else "", at))
        elif word == ">":
            del opened[-1:]
        elif word == name and "".join(words[at + 1 : at + 2]) not in ("*", "&"):
            around = [
                (template, "," not in words[start:at]) for template, start in opened if template
            ]
            yield from around[:1]


def _template_given(model: Model, owner: Declaration) -> str:
    """One that an object reaches by a call or a conversion, also through a project's templates."""
    lookup, program = model.lookup, model.flow.program

    def is_it(typed: Typed | None) -> bool:
        return any(owner in lookup.family(each) for each in lookup.classes(typed) or ())

    def wraps(written: WrittenType, context: Declaration) -> bool:
        classes = lookup.classes(Typed(written, context)) or []
        takes_any = any(map(_takes_any_object, lookup.constructors(classes)))
        is_own = owner.name in written.words or (classes and not takes_any)
        return _erases(written, context) and not (is_own or written.pointers)

    def objects(user: Declaration) -> Iterator[tuple[Function, Root]]:
        function, body = program.function(user), model.reader.body(user)
        yield from (
            (function, v) for v in (*body.parameters, *body.locals) if is_it(Typed(v.type, user))
        )
        values: list[Expression] = [*body.calls, *body.names]
        for value in (each for each in values if is_it(lookup.type_of(each, user))):
            yield function, program.path(function, value).root

    code_of_users = (d for d in _users(model, owner) if d.kind == "function" and d.is_definition)
    starts = [each for user in code_of_users for each in objects(user)]
    for function, root in closure(starts, partial(_handed_on, model)):
        calls = (invoke.call for invoke, _ in function.handed.get(root, ()))
        if call := next((c for c in calls if c.is_standard and c.word not in _CALL_NOTHING), None):
            return f"`std::{call.word}`"
        if _is_wrapped_in(model, function, root, wraps):
            return "a wrapper such as `std::function`"
    return ""


def _takes_any_object(constructor: Declaration) -> bool:
    """As that of a project's own `function_ref` does."""
    names = {(each.name,) for each in constructor.template_parameters}
    first = constructor.parameters[0].type.name if constructor.parameters else ()
    return constructor.accepts(1) and first in names


def _handed_on(model: Model, place: tuple[Function, Root]) -> Iterator[tuple[Function, Root]]:
    """Its copies, and the parameters that take it with no type written."""
    function, root = place
    yield from ((function, each) for each in _copies_of(function, [root]))
    for invoke, position in function.handed.get(root, ()):
        call = invoke.call
        if call.is_standard:
            yield function, call
        elif position != OBJECT and not call.launch:
            targets = model.calls.targets(call, function.declaration)
            for callee in () if targets.is_vague else targets.definitions:
                lowered = model.flow.program.function(callee)
                parameter = lowered.parameter_at(position)
                if parameter and not _erases(parameter.type, callee):
                    yield lowered, parameter


def _copies_of(function: Function, values: Iterable[Root]) -> list[Root]:
    """The values, and the variables and temporaries that are given one whole."""

    def following(root: Root) -> Iterator[Root]:
        copies = function.copies_from.get(root, ())
        return (c.target.root for c in copies if not c.is_computed and not c.source.fields)

    return closure(values, following)


def _is_wrapped_in(model: Model, function: Function, root: Root, wraps: _Wraps) -> bool:
    """Whether the root that holds a callable wraps it, or hands it to something that does."""
    context = function.declaration
    if isinstance(root, Local) and wraps(root.type, context):
        return True
    if root is RETURNED and wraps(context.type, context):
        return True
    for copy in function.copies_from.get(root, ()):
        if not (copy.is_store or copy.target.fields) or copy.is_computed or copy.source.fields:
            continue
        target = copy.target.root
        typed = model.lookup.type_of(target, context) if isinstance(target, Name) else None
        if copy.target.fields or typed is None or wraps(*typed):
            return True
    return any(_keeps(model, function, *use, wraps) for use in function.handed.get(root, ()))


def _keeps(model: Model, function: Function, invoke: Invoke, position: int, wraps: _Wraps) -> bool:
    call, program = invoke.call, model.flow.program
    if position == OBJECT:
        return False
    if call.is_standard:
        return call.word in _KEEP_A_CALLABLE
    callees = [each.first for each in model.calls.targets(call, function.declaration).entities]
    if not callees and isinstance(call.callee, code.Member):  # A container.
        typed = model.lookup.type_of(call.callee.base, function.declaration)
        return typed is None or "std" not in typed.type.name or wraps(*typed)
    if not callees:  # An alias of a type that keeps it.
        return bool(call.braces)
    taken = ((program.type_of_input(callee, position), callee) for callee in callees)
    return any(written and wraps(written, callee) for written, callee in taken)


def _erases(written: WrittenType, context: Declaration) -> bool:
    """A named type that a lambda converts to has to wrap it."""
    is_deduced = not {"auto", *COMPUTED_TYPES, *context.template_names}.isdisjoint(written.name)
    is_pointer = written.is_function_pointer and "<" not in written.words
    return bool(written.name) and not is_deduced and not is_pointer
