"""Spells out what the standard library's wrappers do, so that values can be followed through."""

from msgspec.structs import replace

from cccl_fix.extract.types import read_type
from cccl_fix.facts import code
from cccl_fix.facts.code import Body, Call, Name
from cccl_fix.preprocess.tokens import Token

_CALL_THEIR_FIRST = frozenset({"invoke", "bind", "bind_front", "async"})
_CONSTRUCT = frozenset({"make_unique", "make_shared"})


def spell_out(call: Call, body: Body) -> Call:
    """Adds the call to the body, with what it stands for."""
    calls = body.calls
    position = len(calls)
    calls.append(call)
    calls[position] = _with_implied(call, body)
    return calls[position]


def _with_implied(call: Call, body: Body) -> Call:
    word, arguments, spans = call.word, call.arguments, call.argument_ends
    if word == "memcpy" and len(arguments) == 3:
        body.assignments.append(code.Assignment(arguments[0], arguments[1]))
    if not isinstance(call.callee, Name) or not call.is_standard:
        return call
    if word in ("swap", "exchange") and len(arguments) == 2:
        pairs = [arguments, arguments[::-1]][: 1 + (word == "swap")]
        body.assignments.extend(code.Assignment(to, given) for to, given in pairs)
    place = (call.first, call.last, call.conditions)
    if word in _CALL_THEIR_FIRST and arguments:
        body.calls.append(Call(_undecorated(arguments[0]), arguments[1:], spans[1:], *place))
    elif word == "call_once" and len(arguments) > 1 and not isinstance(arguments[1], code.Lambda):
        inner = Call(_undecorated(arguments[1]), arguments[2:], spans[2:], *place)
        body.calls.append(inner)
        arguments = [arguments[0], code.Lambda([], calls=[inner]), *arguments[1:]]
        return replace(call, arguments=arguments, argument_ends=[*spans[:2], *spans[1:]])
    elif word in _CONSTRUCT and (written := call.callee.template_arguments):
        parts = read_type(written, named=False)[0].name
        braces = code.Braces(arguments, [])
        if parts:
            body.calls.append(
                Call(Name(parts, written), arguments, spans, *place, None, braces, word)
            )
    return call


def assignments_of(
    target: code.Expression, value: code.Expression, operator: Token
) -> list[code.Assignment]:
    if isinstance(target, Call) and target.word == "tie":
        element = code.Element(value, code.Computed())
        return [code.Assignment(argument, element) for argument in target.arguments]
    return [code.Assignment(target, value, operator)]


def _undecorated(function: code.Expression) -> code.Expression:
    return function.of if isinstance(function, code.Address) else function
