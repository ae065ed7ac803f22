"""The statics of templates whose instances are hidden along with one of their arguments."""

from collections import defaultdict
from collections.abc import Iterator

from cccl_fix.analysis.dataflow.origins import Static
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.safety.handing import receivers
from cccl_fix.analysis.safety.reached_state import state_of
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.declarations import Declaration


def keyed_by_local_types(model: Model, function: Declaration) -> Iterator[Static]:
    body = model.reader.body(function)
    classes = {name for name, aliased in body.aliases.items() if not aliased.name}
    if model.reader.files_with(["struct", "class"]) & function.file.bit:
        classes.update(model.reader.ask(function.file, queries.local_tags(function)))
    if not classes and not body.lambdas:
        return

    def is_local(value: code.Expression) -> bool:
        if isinstance(value, code.Name) and value.local:
            is_lambda = any(isinstance(each, code.Lambda) for each in value.local.values)
            return is_lambda or not classes.isdisjoint(value.local.type.words)
        return isinstance(value, code.Lambda) or (
            isinstance(value, code.Call) and value.word in classes
        )

    def holds_local(value: code.Expression) -> bool:
        """What a call makes of one may have it in its type."""
        made_of = value.arguments if isinstance(value, code.Call) else ()
        return is_local(value) or any(map(holds_local, made_of))

    closures = {v.name for v in body.locals if any(isinstance(e, code.Lambda) for e in v.values)}
    yield from _keyed_by(model, function, classes | closures)
    for callee, parameter in receivers(model, function, holds_local):
        if callee.is_templated:
            owner = callee.owner
            made = owner if owner and owner.name == callee.name else callee
            yield from _state_of_instance(model, made)
            yield from _keyed_by(model, callee, callee.template_names & {*parameter.type.words})


def keyed_by_address(model: Model, kernel: Entity) -> Iterator[Static]:
    name = kernel.first.name
    within = model.graph.seen_by(kernel.first.file) & model.scope.libraries
    for user in model.reader.host_code_with(name, within):
        yield from _keyed_by(model, user, {name})


def _keyed_by(model: Model, user: Declaration, words: set[str]) -> Iterator[Static]:
    """Of the templates that it names with one of these words among their arguments."""
    by_argument = model.shared(_names_by_argument, user)
    for name, call in (use for word in sorted(words) for use in by_argument.get(word, ())):
        found = model.lookup.declarations(name.parts, user)
        if call and all(each.kind == "function" for each in found):
            targets = model.calls.targets(call, user)
            found = [] if targets.is_vague else targets.definitions
        yield from (s for d in found if d.is_templated for s in _state_of_instance(model, d))


def _names_by_argument(
    model: Model, user: Declaration
) -> dict[str, list[tuple[code.Name, code.Call | None]]]:
    """Each with its call, if it is called."""
    body, found = model.reader.body(user), defaultdict(list)
    calls = {call.name: call for call in body.calls if call.name}
    for name in dict.fromkeys([*body.names, *calls]):
        for word in {token.text for token in name.tokens}.difference(name.parts):
            found[word].append((name, calls.get(name)))
    return found


def _state_of_instance(model: Model, template: Declaration) -> Iterator[Static]:
    is_class = template.kind == "class" and template.is_definition
    for part in model.reader.members(template) if is_class else [template]:
        yield from state_of(model, part)
