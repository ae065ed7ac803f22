"""The mutable state that a function reaches, and of which each source has its own copy."""

from collections.abc import Iterator

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.origins import Static
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import is_const
from cccl_fix.analysis.safety.local_state import points_to_mutable, stateful_statics
from cccl_fix.analysis.sema.linkage import Linkage
from cccl_fix.extract import queries
from cccl_fix.facts.code import Body, Member
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.targets import ANY_HOST, NVCC


class Reach:
    """Follows every name through headers. What a source defines is one for the program.

    To name a class is to reach all of it that can run with no call written.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._used: dict[Declaration, list[Declaration]] = {}

    def of(self, start: Declaration) -> list[Declaration]:
        """It, and the functions and variables that it uses at any remove."""
        reached = closure([start], self._used_by)
        return [
            d
            for d in reached
            if d.kind == "function" or d.is_static_variable or (d.is_field and d.is_definition)
        ]

    def _used_by(self, user: Declaration) -> list[Declaration]:
        if user not in self._used:
            found = dict.fromkeys(self._named_by(user))
            self._used[user] = [d for d in found if d.file.is_header or d.file is user.file]
        return self._used[user]

    def _named_by(self, user: Declaration) -> Iterator[Declaration]:
        model, lookup = self._model, self._model.lookup
        body = Body()
        if user.kind == "class":
            yield from self._implicit_parts(user)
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
            for found in lookup.declarations(parts, user):
                if found.kind != "function":
                    yield from [found] if found.kind != "namespace" else []
                elif parts not in called:
                    entities.append(lookup.entity(found))
        for entity in entities:
            yield from entity.definitions or entity.declarations
            yield from (d for d in entity.declarations if any(p.has_default for p in d.parameters))

    def _implicit_parts(self, owner: Declaration) -> Iterator[Declaration]:
        """Its fields, its special members, what a range loop calls, and its operators."""
        model = self._model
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
        if not user.is_definition:
            return
        body, lookup = model.reader.body(user), model.lookup
        used = [d for name in body.names for d in lookup.declarations(name.parts, user)]
        methods = (call for call in body.calls if isinstance(call.callee, Member))
        used += (
            d for call in methods for e in lookup.sure_candidates(call, user) for d in e.definitions
        )
        for found in used:
            is_function = found.kind == "function" and not found.may(Specifier.KERNEL)
            if (is_function or found.is_static_variable) and _is_private(model, found):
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
    elif declaration.is_static_variable and (
        not is_const(model, declaration) or _leads_to_state(declaration)
    ):
        yield Static(declaration)


def per_source_state(model: Model, declaration: Declaration) -> Iterator[Static]:
    """The variable itself, or the statics of the function, if its linkage is internal."""
    if declaration.kind == "function":
        if declaration.is_definition and model.lookup.entity(declaration).is_internal:
            yield from state_of(model, declaration)
    elif _is_internal_state(model, declaration):
        yield Static(declaration)


def _is_internal_state(model: Model, variable: Declaration) -> bool:
    if variable.is_field:
        return False
    if not is_const(model, variable):
        return variable.is_internal
    is_one = variable.owner or variable.may(Specifier.INLINE) or variable.may(Specifier.EXTERN)
    return _leads_to_state(variable) and (variable.is_internal or not is_one)


def _leads_to_state(constant: Declaration) -> bool:
    return points_to_mutable(constant) and not constant.may(Specifier.CONSTEXPR)


def place_of(model: Model, state: Static) -> str:
    return model.place(state.holder, state.variable.token)
