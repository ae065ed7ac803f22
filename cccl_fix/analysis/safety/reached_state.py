"""The mutable state that a function reaches, and of which each source has its own copy."""

from collections.abc import Iterator

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.origins import Static
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import is_const
from cccl_fix.analysis.safety.aliased import is_enumeration
from cccl_fix.analysis.safety.local_state import is_stateful, stateful_statics
from cccl_fix.analysis.sema.call_graph import operations
from cccl_fix.analysis.sema.linkage import Linkage
from cccl_fix.extract import queries
from cccl_fix.facts.code import Body, Member
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import ANY_HOST, NVCC


class Reach:
    """Follows every name through headers. What a source defines is one for the program.

    To name a class is to reach all of it that can run with no call written.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._used: dict[Declaration, list[Declaration]] = {}

    def of(self, start: Declaration) -> list[Declaration]:
        """It, and the functions, variables and types that it uses at any remove."""
        reached = closure([start], self._used_by)
        return [d for d in reached if d.kind != "alias" or is_type(d)]

    def _used_by(self, user: Declaration) -> list[Declaration]:
        if user not in self._used:
            found = dict.fromkeys(self._named_by(user))
            self._used[user] = [d for d in found if d.file.is_header or d.file is user.file]
        return self._used[user]

    def _named_by(self, user: Declaration) -> Iterator[Declaration]:
        model, lookup = self._model, self._model.lookup
        body = Body()
        if user.kind == "class":
            yield from _implicit_parts(model, user)
        elif user.is_definition or user.initializer:
            body = model.reader.body(user, NVCC if user.presence.maybe & NVCC else ANY_HOST)
        entities = [e for call in body.calls for e in model.calls.targets(call, user).entities]
        # A body lacks the names in types, in template arguments and in default arguments.
        written = model.reader.ask(user.file, queries.ingredients(user))
        own = {user.name, *(v.name for v in body.locals), *(p.name for p in user.parameters)}
        names = [
            parts for each in written for parts in each.names if parts[1:] or parts[0] not in own
        ]
        called = {call.name.parts for call in body.calls if call.name}
        for parts in dict.fromkeys([*(name.parts for name in body.names), *names]):
            for found in _meanings(model, parts, user):
                if found.kind != "function":
                    yield from [found] if found.kind != "namespace" else []
                elif parts not in called:
                    entities.append(lookup.entity(found))
        yield from _internal_operators(model, user, body)
        for entity in entities:
            yield from entity.definitions or entity.declarations
            yield from (d for d in entity.declarations if any(p.has_default for p in d.parameters))


def is_type(declaration: Declaration) -> bool:
    """A new one, as opposed to an alias."""
    return declaration.kind == "class" or is_enumeration(declaration)


def _meanings(model: Model, parts: tuple[str, ...], user: Declaration) -> list[Declaration]:
    """Lookup knows no alias of a namespace, and no member of an anonymous union."""
    if (found := model.lookup.declarations(parts, user)) or "std" in parts:
        return found
    reader, reach = model.reader, model.graph.reach(user.file)
    if parts[1:]:
        is_alias = parts[0] in reader.search(queries.namespace_aliases(), parts[:1], reach)
        return reader.named(parts[-1], within=reach) if is_alias else []
    within = reach & reader.files_with(["union"])
    members = reader.named(parts[0], "variable", in_classes=True, within=within)
    return list(filter(_is_in_anonymous_union, members))


def _is_in_anonymous_union(variable: Declaration) -> bool:
    owner = variable.owner
    return owner is not None and not owner.name and not owner.owner and variable.is_field


def _internal_operators(model: Model, user: Declaration, body: Body) -> Iterator[Declaration]:
    """Whatever the operands. A literal's suffix leaves no trace in a body."""
    if user.kind == "class" or not (user.is_definition or user.initializer):
        return
    names = {operation.name for operation in operations(body)}
    for found in model.shared(_internal_operators_in_reach, user.file):
        _, is_literal, suffix = found.name.partition('""')
        if found.name in names or (is_literal and _has_text(user, suffix)):
            yield found


def _has_text(user: Declaration, text: str) -> bool:
    return text in user.file.code[user.token.start : user.last_token.end]


def _internal_operators_in_reach(model: Model, file: SourceFile) -> list[Declaration]:
    reader = model.reader
    return list(reader.search(queries.internal_operators(), ["operator"], model.graph.reach(file)))


def _implicit_parts(model: Model, owner: Declaration) -> Iterator[Declaration]:
    """Its fields, its special members, what a range loop calls, and its operators."""
    if not owner.is_definition or not owner.name:
        return
    seen = model.graph.reach(owner.file) | model.graph.seen_by(owner.file)
    within = seen & model.graph.headers & model.reader.files_with(["operator"])
    free = model.reader.mentioning(owner.name, in_head=True, within=within)
    operators = (d for d in free if d.name.startswith("operator") and not d.owner)
    for part in (*model.reader.members(owner), *operators):
        is_special = part.name.lstrip("~") in (owner.name, "begin", "end")
        if part.is_field:
            yield part
        elif part.kind == "function" and (is_special or part.name.startswith("operator")):
            yield from model.lookup.entity(part).definitions


def private_reach(model: Model, function: Declaration) -> list[Declaration]:
    """What its host code uses, directly or through others, and no other library can replace."""

    def used_by(user: Declaration) -> Iterator[Declaration]:
        if user.kind == "class":
            yield from (d for d in _implicit_parts(model, user) if _is_private(model, d))
        if user.kind == "class" or not user.is_definition:
            return
        body, lookup = model.reader.body(user), model.lookup
        made = (call.name for call in body.calls if call.braces and call.name)
        used = [d for name in (*body.names, *made) for d in _meanings(model, name.parts, user)]
        used += _internal_operators(model, user, body)
        methods = (call for call in body.calls if isinstance(call.callee, Member))
        used += (
            d for call in methods for e in lookup.sure_candidates(call, user) for d in e.definitions
        )
        for found in used:
            is_function = found.kind == "function" and not found.may(Specifier.KERNEL)
            may_lead_on = is_function or found.kind in ("class", "variable")
            if may_lead_on and _is_private(model, found):
                yield from lookup.entity(found).definitions if is_function else [found]

    return closure([function], used_by)[1:]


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


def _is_internal_state(model: Model, variable: Declaration) -> bool:
    if not _lasts(variable):
        return False
    is_one = variable.owner or variable.may(Specifier.INLINE) or variable.may(Specifier.EXTERN)
    is_internal = variable.is_internal or variable.is_field
    is_internal = is_internal or (is_const(model, variable) and not is_one)
    return is_internal and is_stateful(model, variable)


def _lasts(variable: Declaration) -> bool:
    return variable.is_static_variable or _is_in_anonymous_union(variable)


def place_of(model: Model, state: Static) -> str:
    return model.place(state.holder, state.variable.token)
