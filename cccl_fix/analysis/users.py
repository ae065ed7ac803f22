"""Which functions and variables name an entity, directly or through one another."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import closure, follow_callers
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.facts.code import Call, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.tokens import Token

CallsByEntity = dict[Entity, list[tuple[Declaration, Call]]]


class Use(NamedTuple):
    user: Declaration
    token: Token
    meanings: tuple[Entity, ...]
    """All that the name may stand for there."""


def uses_of(model: Model, entity: Entity, within: int, targets: int) -> Iterator[Use]:
    """The first in each definition that the targets compile."""
    first = entity.first
    for user in model.reader.mentioning(first.name, within=within):
        is_code = user.kind in ("function", "variable") and user.is_definition
        if is_code and user.presence.maybe & targets and user not in entity.declarations:
            uses = _uses_in(model, user, first.name, targets)
            if use := next((use for use in uses if entity in use.meanings), None):
                yield use


def _uses_in(model: Model, user: Declaration, word: str, targets: int) -> Iterator[Use]:
    body, lookup = model.reader.body(user, targets), model.lookup
    calls = [call for call in body.calls if call.word == word]
    for call in calls:
        if call.name and (entities := lookup.callees(call, user).entities):
            yield Use(user, _token_of(call.name), tuple(entities))
    called = {call.name for call in calls}
    for name in body.names:
        if name.parts[-1] == word and name not in called:
            found = map(lookup.entity, lookup.declarations(name.parts, user))
            yield Use(user, _token_of(name), tuple(dict.fromkeys(found)))


def _token_of(name: Name) -> Token:
    return name.unqualified[0]


def with_indirect_users(
    model: Model,
    direct: Iterable[Declaration],
    within: int,
    targets: int,
    passes_on: Callable[[Declaration], bool],
) -> list[Declaration]:
    """These, and the users of each for which `passes_on` holds, at any remove."""

    def users_of(used: Declaration) -> Iterator[Declaration]:
        if passes_on(used):
            files = within & model.graph.seen_by(used.file)
            yield from (u.user for u in uses_of(model, model.lookup.entity(used), files, targets))

    return closure(direct, users_of)


def calls_of(model: Model, function: Entity) -> list[tuple[Declaration, Call]]:
    """Those in the host code of libraries that may mean it, each with its caller."""
    return model.shared(_calls, function.first.name).get(function, [])


def _calls(model: Model, name: str) -> CallsByEntity:
    """Of all the functions of one name at once, since thousands may share it."""
    found: CallsByEntity = defaultdict(list)

    def learn(function: Declaration, _: str) -> list[str]:
        for call in (call for call in model.reader.body(function).calls if call.word == name):
            for callee in model.lookup.callees(call, function).entities:
                found[callee].append((function, call))
        return []

    follow_callers(model.reader, [name], learn, model.scope.libraries)
    return found
