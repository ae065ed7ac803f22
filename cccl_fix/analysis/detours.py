"""The calls that a function makes without writing them as calls."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from cccl_fix.analysis.kernels.runtime import RUNTIME
from cccl_fix.analysis.sema.lookup import Lookup
from cccl_fix.facts import code
from cccl_fix.facts.code import Body, Call, Name
from cccl_fix.facts.declarations import Declaration


class Detours(NamedTuple):
    implied: dict[Call, Call]
    """Each call as the runtime sees it, and the written call that leads to it."""
    by_template: list[tuple[Call, Name]]
    """The calls that have a runtime function as a template argument."""
    lost: list[Name]
    """Runtime functions that go where they cannot be followed."""


def detours(body: Body) -> Detours:
    found = Detours({}, list(_template_arguments(body)), [])
    for call, name in found.by_template:
        _imply(found, name, call, 0)
    for name in _used_as_values(body, RUNTIME):
        uses = list(_uses(name, body))
        for call, start in uses:
            _imply(found, name, call, start)
        if not uses:
            found.lost.append(name)
    return found


def calls_by_value(body: Body, word: str) -> Iterator[Call]:
    """Those that may follow where a function of this name is held or passed on."""
    for name in _used_as_values(body, {word}):
        yield from (_with_callee(call, name, start) for call, start in _uses(name, body))


def constructions(lookup: Lookup, function: Declaration, body: Body) -> Iterator[Call]:
    """Those of the bases and members that a constructor's list initializes."""
    for each in body.assignments if function.initializer and function.kind == "function" else ():
        target, given = each.target, each.value
        if isinstance(target, code.Member) and isinstance(given, code.Braces) and given.items:
            members = lookup.own_members(target.name.parts[-1], function)
            types = [d.type.name for d in members if d.kind == "variable"]
            name = Name(types[0], target.name.tokens) if types and types[0] else target.name
            token = name.tokens[0]
            ends = [(token, token)] * len(given.items)
            yield Call(name, given.items, ends, token, token, (), None, given)


def _used_as_values(body: Body, words: Container[str]) -> list[Name]:
    named = [name for name in body.names if name.parts[-1] in words]
    callees = {call.callee for call in body.calls} if named else ()
    return [name for name in named if name not in callees]


def _with_callee(call: Call, name: Name, start: int) -> Call:
    arguments, ends = call.arguments[start:], call.argument_ends[start:]
    return replace(call, callee=name, arguments=arguments, argument_ends=ends, braces=None)


def _template_arguments(body: Body) -> Iterator[tuple[Call, Name]]:
    for call in body.calls:
        tokens = call.name.tokens if call.name else []
        for index in range(2, len(tokens) - 1):
            token = tokens[index]
            if token.text in RUNTIME and tokens[index + 1].text in (",", ">"):
                yield call, Name((token.text,), [token])


def _uses(name: Name, body: Body) -> Iterator[tuple[Call, int]]:
    """Each call that takes or stands for the function, and where its own arguments start."""
    holders = [local for local in body.locals if any(code.bare(v) is name for v in local.values)]
    for call in body.calls:
        callee = code.bare(call.callee)
        if callee is name or (isinstance(callee, Name) and callee.local in holders):
            yield call, 0
        for index, argument in enumerate(map(code.bare, call.arguments)):
            if argument is name or (isinstance(argument, Name) and argument.local in holders):
                yield call, index + 1


def _imply(found: Detours, name: Name, call: Call, start: int) -> None:
    """A wrapper may supply the first argument itself, and return what is stored there."""
    entry = RUNTIME[name.parts[-1]]
    given = _with_callee(call, name, start)
    arguments, ends = given.arguments, given.argument_ends
    supplied = replace(
        given,
        arguments=[code.Choice([]), *arguments],
        argument_ends=[(call.first, call.first), *ends],
    )
    has_output = entry.position > 0 and (not entry.launches or entry.fields)
    is_short = len(arguments) < (entry.c_parameters or entry.position + 1)
    implied = supplied if has_output and is_short and given.first_pack is None else given
    if implied.first_pack is None and len(implied.arguments) <= max(entry.position, 0):
        found.lost.append(name)
    else:
        found.implied[implied] = call
