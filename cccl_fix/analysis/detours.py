"""The runtime calls that a function makes without writing them as calls."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from cccl_fix.analysis.runtime import RUNTIME
from cccl_fix.facts import code
from cccl_fix.facts.code import Body, Call, Name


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
    named = [name for name in body.names if name.parts[-1] in RUNTIME]
    callees = {call.callee for call in body.calls} if named else ()
    for name in (name for name in named if name not in callees):
        uses = list(_uses(name, body))
        for call, start in uses:
            _imply(found, name, call, start)
        if not uses:
            found.lost.append(name)
    return found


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
    arguments, ends = call.arguments[start:], call.argument_ends[start:]
    given = replace(call, callee=name, arguments=arguments, argument_ends=ends, braces=None)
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
