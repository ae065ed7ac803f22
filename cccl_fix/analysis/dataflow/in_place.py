"""Where a template of `std` constructs an object from the arguments that it is given."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from cccl_fix.analysis.dataflow import models
from cccl_fix.analysis.dataflow.conversions import constructors
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.call_graph import Targets
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.lookup import Typed, is_viable
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Expression, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType, qualified_names
from cccl_fix.preprocess.tokens import Token


class InPlace(NamedTuple):
    call: Call
    """As the constructor sees it."""
    targets: Targets
    written: Expression
    maker: str


def made_by_library(model: Model, function: Declaration, class_name: str) -> Iterator[InPlace]:
    """As `make_unique<T>(...)`, `optional<T>(in_place, ...)` and a `vector<T>`'s `emplace_back`."""
    lookup = model.lookup
    for call, written, words, context in _library_calls(model, function):
        for parts in qualified_names(class_name, words, unless_before=("*", "&", "::"))[:1]:
            classes = lookup.classes(Typed(WrittenType(parts), context))
            found = (
                lookup.methods(classes, class_name) if classes else constructors(model, class_name)
            )
            for made in _with_last_arguments(call, class_name):
                if viable := [each for each in found if _takes(model, each, made, function)]:
                    targets = model.calls.only(viable, is_certain=True)
                    yield InPlace(made, targets, written, call.word)
                    break


def _library_calls(
    model: Model, function: Declaration
) -> Iterator[tuple[Call, Expression, Sequence[str], Declaration]]:
    """Each with the words of the types that it may make, and where those are written."""
    body = model.reader.body(function)
    for call in body.calls:
        if call.is_standard and call.name and (call.arguments or not call.braces):
            words = [token.text for token in call.name.template_arguments or ()]
            yield call, call, words, function
        elif isinstance(call.callee, code.Member) and call.arguments:
            typed, known = model.lookup.type_of(call.callee.base, function), models.of_method(call)
            if typed and "std" in typed.type.name and (not known or known.stores):
                is_of_pointee = call.callee.is_arrow and not typed.type.pointers
                yield call, call, () if is_of_pointee else typed.type.words, typed.context
    for callee, token, value, typed in _initialized(model, function):
        given: list[Expression] = value.items if isinstance(value, code.Braces) else [value]
        call = Call(callee, given, [(token, token)] * len(given), token, token, code.ALWAYS)
        if given and "std" in typed.type.name:
            yield call, value, typed.type.words, typed.context


def _initialized(
    model: Model, function: Declaration
) -> Iterator[tuple[Name, Token, Expression, Typed]]:
    """The locals and fields that get a value with no call written."""
    body = model.reader.body(function)
    given = [
        (each.token, v, Typed(each.type, function)) for each in body.locals for v in each.values
    ]
    for each in body.assignments if function.initializer and function.kind == "function" else ():
        if isinstance(each.target, code.Member) and isinstance(each.value, code.Braces):
            name = each.target.name
            fields = model.lookup.own_members(name.parts[-1], function)[:1]
            given += [(name.tokens[0], each.value, Typed(d.type, d)) for d in fields]
    for token, value, typed in given:
        is_object = not (typed.type.pointers or typed.type.is_reference)
        if is_object and _may_be_converted(model, value, function):
            yield Name(typed.type.name, [token]), token, value, typed


def _may_be_converted(model: Model, value: Expression, function: Declaration) -> bool:
    """Not a literal, `std::nullopt`, or what may be a whole object of `std` already."""
    if isinstance(value, Call | code.Element):
        typed = model.lookup.type_of(value, function)
        return typed is not None and "std" not in typed.type.name
    names = (part for part in code.walk(value) if isinstance(part, Name))
    return any("std" not in name.parts[:-1] for name in names)


def _with_last_arguments(call: Call, class_name: str) -> Iterator[Call]:
    """The longest list first. A tag, a key, a position or an allocator may come before."""
    name, count = Name((class_name,), [call.first]), len(call.arguments)
    first = call.arguments[0] if count else None
    is_tagged = isinstance(first, Name) and first.parts[-1].startswith("in_place")
    for start in range(int(is_tagged), max(count, int(is_tagged) + 1)):
        arguments, ends = call.arguments[start:], call.argument_ends[start:]
        braces = code.Braces(arguments, [])
        yield replace(call, callee=name, arguments=arguments, argument_ends=ends, braces=braces)


def _takes(model: Model, constructor: Entity, call: Call, caller: Declaration) -> bool:
    """An object of the class itself is only copied or moved."""
    first = constructor.first
    typed = model.lookup.type_of(call.arguments[0], caller) if len(call.arguments) == 1 else None
    written = typed.type if typed else WrittenType()
    is_wrapped = "std" in written.name and first.name in written.words and "(" not in written.words
    is_copied = is_wrapped or (written.name[-1:] == (first.name,) and "(" not in written.words)
    return is_viable(constructor, call) and (first.is_copy_or_move or not is_copied)
