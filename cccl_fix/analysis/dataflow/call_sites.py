"""The calls of a function, also those that are not written as calls of its name.

A function that is handed to another is taken to be called with the arguments that follow it.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from cccl_fix.analysis.dataflow.conversions import (
    constructors,
    converted_values,
    converting_functions,
    heirs,
)
from cccl_fix.analysis.dataflow.fixpoint import closure, solve
from cccl_fix.analysis.dataflow.in_place import made_by_library
from cccl_fix.analysis.dataflow.ir import OBJECT, Invoke
from cccl_fix.analysis.dataflow.paths import RETURNED, Root
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.call_graph import Targets
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.lookup import Typed, type_of_variable
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Expression, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType
from cccl_fix.preprocess.tokens import Token, is_name

CALL_OPERATOR = "operator()"
_OF_A_RANGE = ("begin", "end")
_OF_AN_ITERATOR = ("operator++", "operator*", "operator!=")


class Trail(NamedTuple):
    """How the callers of some functions are found."""

    name: str
    word: str
    """What a caller has to mention: the name, or else a class or an object of it."""
    is_constructor: bool = False

    @staticmethod
    def of_word(word: str) -> "Trail":
        return Trail(word, word)


class CallSite(Struct, frozen=True, eq=False):
    function: Declaration
    call: Call
    """As the callee sees it."""
    written: Expression
    """The expression that leads to it."""
    handed_at: int | None = None
    """Which argument of the written call the callee is."""
    targets: Targets | None = None
    """Set where the call's name does not find them."""
    made_by: str = ""
    """The function that is not in the code read, and that constructs the object."""
    is_for_one_caller: bool = False
    """It lies in a template, and has these targets only in the instance that one caller makes."""


def targets_of(model: Model, site: CallSite) -> Targets:
    return site.targets or model.calls.targets(site.call, site.function)


def trails_to(model: Model, function: Declaration) -> list[Trail]:
    name, owner = function.name, "".join(function.scope[-1:])
    is_of_range = name in _OF_A_RANGE and model.lookup.class_of(function) is not None
    if is_name(name) and not function.is_constructor and not is_of_range:
        return [Trail.of_word(name)]
    is_member = model.lookup.class_of(function) is not None
    classes = [owner] if is_member else [word for p in function.parameters for word in p.type.name]
    classes = [
        word for word in dict.fromkeys(classes) if model.reader.named(word, "type", in_classes=True)
    ]
    objects = [
        variable.name
        for word in classes
        for variable in model.reader.variables_with(word, model.scope.libraries)
        if word in type_of_variable(variable).type.words and (variable.owner or name != owner)
    ]
    if name == owner:
        others = [*model.shared(heirs, owner), *model.shared(converting_functions, owner)]
    else:
        others = [each for word in classes for each in _returning(model, word)]
    words = dict.fromkeys(filter(is_name, (*classes, *objects, *others)))
    words |= {name: None} if is_of_range else {}
    return [Trail(name, word, name == owner) for word in words]


def _returning(model: Model, class_name: str) -> Iterator[str]:
    """The functions that hand out an object of the class. Its members' callers name it anyway."""
    for user in model.reader.mentioning(class_name, in_head=True, within=model.scope.libraries):
        is_result = user.kind == "function" and user.type.name[-1:] == (class_name,)
        if is_result and user.scope[-1:] != (class_name,):
            # A range loop names the range, and not its `begin`.
            yield from user.scope[-1:] if user.name in _OF_A_RANGE else ()
            yield user.name


def follow_callers(
    model: Model,
    trails: Iterable[Trail],
    learn: Callable[[Declaration, Trail], Iterable[Trail]],
    within: int,
    learn_variable: Callable[[Declaration, Trail], Iterable[Trail]] | None = None,
) -> None:
    """Shows `learn` each host function on a trail. It gives the trails that have more to show."""
    reader, project = model.reader, model.project
    within &= reader.share

    def step(key: tuple[Trail, int]) -> Iterator[tuple[Trail, int]]:
        trail, files = key
        if learn_variable:
            for variable in reader.variables_with(trail.word, files):
                yield from ((other, within) for other in learn_variable(variable, trail))
        for function in reader.host_code_with(trail.word, files):
            # Thousands of tests may each have a function of one name.
            is_private = project.is_test_source(function.file)
            callers = within & project.includes.seen_by(function.file) if is_private else within
            try:
                yield from ((other, callers) for other in learn(function, trail))
            except RecursionError:
                reader.note(function, "a chain of assignments or of calls is too long")

    solve(((trail, within) for trail in trails), step)


def sites_in(model: Model, function: Declaration, trail: Trail) -> list[CallSite]:
    """Those of a function object may lie in the templates that the function hands it to."""
    return model.shared(_sites_in, function, trail.name, trail.is_constructor)


def _sites_in(
    model: Model, function: Declaration, name: str, is_constructor: bool
) -> list[CallSite]:
    if is_constructor:
        return [*_of_class(model, function, name), *_conversions(model, function, name)]
    if name == CALL_OPERATOR:
        return list(_of_function_objects(model, function))
    loops = _in_range_loops(model, function, name) if name in _OF_A_RANGE + _OF_AN_ITERATOR else ()
    if is_name(name) or name == "<<<":
        return [*_by_name(model, function, name), *_by_value(model, function, name), *loops]
    return [*_of_operator(model, function, name), *_on_new_objects(model, function, name), *loops]


def _by_name(model: Model, function: Declaration, word: str) -> Iterator[CallSite]:
    for call in model.calls.calls_in(function, word):
        yield CallSite(function, call, call, targets=model.calls.behind_wrapper(call, function))


def used_as_values(model: Model, function: Declaration, word: str) -> list[Name]:
    called = {call.callee for call in model.calls.calls_in(function, word)}
    names = model.shared(_names_by_word, function).get(word, ())
    return [name for name in names if name not in called]


def _names_by_word(model: Model, function: Declaration) -> dict[str, list[Name]]:
    found: dict[str, list[Name]] = {}
    for name in model.reader.body(function).names:
        found.setdefault(name.parts[-1], []).append(name)
    return found


def _by_value(model: Model, function: Declaration, word: str) -> Iterator[CallSite]:
    program, lookup = model.flow.program, model.lookup
    for name in {each.parts: each for each in used_as_values(model, function, word)}.values():
        found = lookup.declarations(name.parts, function)
        if all(declaration.kind == "function" for declaration in found):
            root = program.path(program.function(function), name).root
            targets = model.calls.only(dict.fromkeys(map(lookup.entity, found)), is_certain=True)
            for holder, start in closure([(function, root)], partial(_returned_to, model)):
                for invoke, position in _handed(model, holder, start):
                    yield _indirect_site(model, holder, invoke.call, position, name, targets)
    for call, name in as_template_argument(model, function, word):
        found = [d for d in lookup.declarations(name.parts, function) if d.kind == "function"]
        targets = model.calls.only(dict.fromkeys(map(lookup.entity, found)), is_certain=True)
        yield CallSite(function, replace(call, callee=name, braces=None), call, targets=targets)


def _returned_to(
    model: Model, held: tuple[Declaration, Root]
) -> Iterator[tuple[Declaration, Root]]:
    function, root = held
    if RETURNED in model.flow.forward.holders(model.flow.program.function(function), root):
        yield from model.calls.callers(model.lookup.entity(function), model.scope.libraries)


def _indirect_site(
    model: Model, function: Declaration, written: Call, position: int, name: Name, targets: Targets
) -> CallSite:
    call = replace(_with_arguments_for(written, position), callee=name)
    first = targets.entities[0].first if targets.entities else None
    if first and position == OBJECT and len(call.arguments) < len(first.parameters):
        # Some are bound already, so those given may stand anywhere.
        given = [code.Choice(call.arguments)] * len(first.parameters)
        call = _made_call(name, list(given), call.first, call.condition)
    if first and model.flow.program.type_of_input(first, OBJECT):
        if position == OBJECT:
            call = replace(call, callee=code.Member(written.callee, name))
        elif call.arguments:  # Its object comes first.
            call = replace(
                _with_arguments_for(call, 0), callee=code.Member(call.arguments[0], name)
            )
    return CallSite(function, call, written, None if position == OBJECT else position, targets)


def as_template_argument(model: Model, function: Declaration, word: str) -> list[tuple[Call, Name]]:
    """The calls that have a function of this name as a template argument."""
    return model.shared(_template_arguments, function).get(word, [])


def _template_arguments(model: Model, function: Declaration) -> dict[str, list[tuple[Call, Name]]]:
    found: dict[str, list[tuple[Call, Name]]] = {}
    for call in model.reader.body(function).calls:
        tokens = call.name.tokens if call.name and not call.launch else []
        for token, following in pairwise(tokens[2:]):
            if following.text in (",", ">"):
                found.setdefault(token.text, []).append((call, Name((token.text,), [token])))
    return found


def _handed(model: Model, function: Declaration, root: Root) -> Iterator[tuple[Invoke, int]]:
    """The calls that get a value as an argument, or that call it."""
    program = model.flow.program
    lowered = program.function(function)
    holders = model.flow.forward.holders_of_callable(lowered, root)
    uses = (use for holder in holders for use in program.uses_as_operand(lowered, holder))
    for invoke, position in sorted(uses, key=lambda use: (use[0].order, use[1])):
        if position != OBJECT or program.callees.of(lowered, invoke).is_value:
            yield invoke, position


def _with_arguments_for(call: Call, position: int) -> Call:
    """Those after the callee. An algorithm such as `for_each(first, last, f)` has them before."""
    is_last = position > 0 and position == len(call.arguments) - 1
    part = slice(position) if is_last else slice(position + 1, None)
    return replace(
        call,
        arguments=call.arguments[part],
        argument_ends=call.argument_ends[part],
        braces=None,
        launch=None,
    )


def _of_function_objects(model: Model, function: Declaration) -> Iterator[CallSite]:
    program, body = model.flow.program, model.reader.body(function)
    lowered = program.function(function)
    for call, invoke in lowered.invokes.items():
        if (
            not isinstance(call.callee, code.Member)
            and program.callees.of(lowered, invoke).is_value
        ):
            yield CallSite(function, call, call, targets=model.calls.targets(call, function))
    for call in (call for call in body.calls if not call.launch):
        for position, argument in enumerate(call.arguments):
            classes = model.lookup.classes(model.lookup.type_of(argument, function)) or []
            if operators := model.lookup.methods(classes, CALL_OPERATOR):
                targets = model.calls.only(operators, is_certain=True)
                yield from _of_handed_object(
                    model, (function, lowered.invokes[call], position), targets
                )


def _of_handed_object(
    model: Model, start: tuple[Declaration, Invoke, int], targets: Targets
) -> Iterator[CallSite]:
    """A template is instantiated for the object's class, so its own call goes to that operator."""
    program = model.flow.program

    def bodies(caller: Declaration, invoke: Invoke, position: int) -> list[Declaration]:
        found = program.callees.of(program.function(caller), invoke).targets
        return found.definitions if found and position != OBJECT else []

    def onwards(use: tuple[Declaration, Invoke, int]) -> Iterator[tuple[Declaration, Invoke, int]]:
        for callee in bodies(*use):
            if parameter := program.function(callee).parameter_at(use[2]):
                yield from ((callee, *each) for each in _handed(model, callee, parameter))

    for caller, invoke, position in closure([start], onwards):
        is_inside = caller is not start[0]
        yield model.shared(_call_of_object, caller, invoke.call, position, targets, is_inside)


def _call_of_object(
    _: Model, caller: Declaration, written: Call, position: int, targets: Targets, is_inside: bool
) -> CallSite:
    """It is made once, since many callers may hand objects of one class to one template."""
    if position == OBJECT:
        return CallSite(caller, written, written, None, targets, is_for_one_caller=is_inside)
    call = replace(_with_arguments_for(written, position), callee=written.arguments[position])
    return CallSite(caller, call, written, position, targets, is_for_one_caller=is_inside)


def _of_class(model: Model, function: Declaration, class_name: str) -> Iterator[CallSite]:
    yield from _by_name(model, function, class_name)
    yield from _constructions(model, function, class_name)
    for heir in model.shared(heirs, class_name):
        targets = model.calls.only(constructors(model, class_name), is_certain=True)
        for site in (*_by_name(model, function, heir), *_constructions(model, function, heir)):
            yield replace(site, targets=targets)


def _conversions(model: Model, function: Declaration, class_name: str) -> Iterator[CallSite]:
    for value in converted_values(model, function, class_name):
        given = value if isinstance(value, code.Braces) else code.Braces([value], [])
        names = (part for part in code.walk(value) if isinstance(part, Name))
        token = next((token for name in names for token in name.tokens), function.token)
        call = _made_call(Name((class_name,), [token]), given.items, token, code.ALWAYS)
        yield CallSite(function, replace(call, braces=given), value)


def _constructions(model: Model, function: Declaration, class_name: str) -> Iterator[CallSite]:
    body, lookup = model.reader.body(function), model.lookup

    def site(parts: tuple[str, ...], token: Token, given: code.Braces, condition: int) -> CallSite:
        call = _made_call(Name(parts, [token]), given.items, token, condition)
        return CallSite(function, replace(call, braces=given), given)

    for each in body.assignments if function.initializer and function.kind == "function" else ():
        if isinstance(each.target, code.Member) and isinstance(each.value, code.Braces):
            name = each.target.name
            members = lookup.own_members(name.parts[-1], function)
            parts = next((d.type.name for d in members if d.kind == "variable"), name.parts)
            if parts[-1:] == (class_name,):
                yield site(parts, name.tokens[0], each.value, each.condition)
    for local in (local for local in body.locals if local.type.name[-1:] == (class_name,)):
        for value in local.values if not local.type.pointers else ():
            if not (isinstance(value, Call) and value.word == class_name):
                given = value if isinstance(value, code.Braces) else code.Braces([value], [])
                yield site(local.type.name, local.token, given, local.initialization or code.ALWAYS)
    for call, targets, written, maker in made_by_library(model, function, class_name):
        yield CallSite(function, call, written, targets=targets, made_by=maker)


def _of_operator(model: Model, function: Declaration, name: str) -> Iterator[CallSite]:
    for operation in model.calls.operations_in(function, name):
        left, *others = operation.operands
        token, condition = operation.token, operation.condition
        members, free = model.calls.operators(operation, function)
        as_member = _made_call(code.Member(left, Name((name,), [token])), others, token, condition)
        as_free = _made_call(Name((name,), [token]), operation.operands, token, condition)
        yield CallSite(function, as_member, operation.written, targets=members)
        yield CallSite(function, as_free, operation.written, targets=free)


def _in_range_loops(model: Model, function: Declaration, name: str) -> Iterator[CallSite]:
    def call_on(value: Expression, method: str) -> Call:
        callee = code.Member(value, Name((method,), [function.token]))
        return _made_call(callee, [], function.token, code.ALWAYS)

    lookup = model.lookup
    for loop in model.reader.body(function).accesses:
        if isinstance(loop, code.Element) and loop.is_loop:
            value = loop.base if name in _OF_A_RANGE else call_on(loop.base, "begin")
            if methods := lookup.methods(
                lookup.classes(lookup.type_of(value, function)) or [], name
            ):
                targets = model.calls.only(methods, is_certain=True)
                yield CallSite(function, call_on(value, name), loop, targets=targets)


def _on_new_objects(model: Model, function: Declaration, name: str) -> Iterator[CallSite]:
    """A destructor or a conversion may run on any object that is made here."""
    for call in model.reader.body(function).calls:
        if isinstance(call.callee, Name) and call.word and not call.launch:
            classes = model.lookup.classes(Typed(WrittenType(call.callee.parts), function))
            methods: Iterable[Entity] = model.lookup.methods(classes or [], name)
            if methods := [method for method in methods if not method.first.parameters]:
                callee = code.Member(call, Name((name,), [call.first]))
                implied = _made_call(callee, [], call.first, call.condition)
                targets = model.calls.only(methods, is_certain=True)
                yield CallSite(function, implied, call, targets=targets)


def _made_call(callee: Expression, arguments: list[Expression], at: Token, condition: int) -> Call:
    return Call(callee, arguments, [(at, at)] * len(arguments), at, at, condition)
