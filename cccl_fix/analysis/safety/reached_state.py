"""The mutable state that a function reaches, and of which each source has its own copy."""

from collections.abc import Iterator

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.origins import Static
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import is_const
from cccl_fix.analysis.safety.local_state import points_to_mutable, stateful_statics
from cccl_fix.analysis.sema.call_graph import Operation, operations
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.targets import ANY_HOST, NVCC
from cccl_fix.preprocess.tokens import is_name


class Reach:
    """Follows calls and names through headers. What a source defines is one for the program."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._used: dict[Declaration, list[Declaration]] = {}

    def of(self, start: Declaration) -> list[Declaration]:
        """It, and the functions and variables that it uses at any remove."""
        return closure([start], self._used_by)

    def _used_by(self, user: Declaration) -> list[Declaration]:
        if user not in self._used:
            has_code = user.is_definition or user.initializer
            found = dict.fromkeys(self._named_by(user)) if has_code else ()
            self._used[user] = [d for d in found if d.file.is_header or d.file is user.file]
        return self._used[user]

    def _named_by(self, user: Declaration) -> Iterator[Declaration]:
        model = self._model
        body = model.reader.body(user, NVCC if user.presence.maybe & NVCC else ANY_HOST)
        entities = [e for call in body.calls for e in model.calls.targets(call, user).entities]
        for name in body.names:
            for found in model.lookup.declarations(name.parts, user):
                if found.is_static_variable:
                    yield found
                elif found.kind == "function" and not any(c.name is name for c in body.calls):
                    entities.append(model.lookup.entity(found))
        for operation in operations(body):
            entities += self._overloads(operation, user)
        for local in body.locals:
            if local.position is None and not (local.type.pointers or local.type.is_reference):
                for owner in model.lookup.classes(Typed(local.type, user)) or ():
                    special = (owner.name, f"~{owner.name}")
                    members = (m for m in model.reader.members(owner) if m.name in special)
                    entities += map(model.lookup.entity, members)
        for entity in entities:
            yield from entity.definitions or entity.declarations
            for declaration in entity.declarations:
                yield from self._in_default_arguments(declaration)

    def _overloads(self, operation: Operation, user: Declaration) -> list[Entity]:
        """Those of the operands' own classes, since every library has hundreds of others."""
        lookup = self._model.lookup
        known = [lookup.classes(lookup.type_of(value, user)) or [] for value in operation.operands]
        names = {owner.name for owners in known for owner in owners}
        if not names:
            return []
        free = self._model.calls.operators(operation, user)[1].entities
        fitting = (f for f in free if any(names & set(p.type.words) for p in f.first.parameters))
        return [*lookup.methods(known[0], operation.name), *fitting]

    def _in_default_arguments(self, function: Declaration) -> Iterator[Declaration]:
        if any(parameter.has_default for parameter in function.parameters):
            model, own = self._model, {function.name, *(p.name for p in function.parameters)}
            texts = [token.text for token in function.tokens]
            words = set(filter(is_name, texts[texts.index("=") :] if "=" in texts else ())) - own
            for each in model.reader.ask(function.file, queries.ingredients(function)):
                for name in (name for name in each.names if name[-1] in words):
                    found = model.lookup.declarations(name, function)
                    yield from (d for d in found if d.kind == "function" or d.is_static_variable)


def internal_reach(model: Model, function: Declaration) -> list[Declaration]:
    """The internal functions and variables that its host code names, directly or through others."""

    def named_by(user: Declaration) -> Iterator[Declaration]:
        for name in model.reader.body(user).names if user.is_definition else ():
            for found in model.lookup.declarations(name.parts, user):
                is_function = found.kind == "function" and not found.may(Specifier.KERNEL)
                if found.is_internal and (is_function or found.is_static_variable):
                    yield found

    return closure([function], named_by)[1:]


def per_source_state(model: Model, declaration: Declaration) -> Iterator[Static]:
    """The variable itself, or the statics of the function, if its linkage is internal."""
    if declaration.kind == "function":
        if declaration.is_definition and model.lookup.entity(declaration).is_internal:
            yield from (Static(s, declaration) for s in stateful_statics(model, declaration, ()))
    elif _is_internal_state(model, declaration):
        yield Static(declaration)


def _is_internal_state(model: Model, variable: Declaration) -> bool:
    if not is_const(model, variable):
        return variable.is_internal
    is_one = variable.owner or variable.may(Specifier.INLINE) or variable.may(Specifier.EXTERN)
    leads_to_state = points_to_mutable(variable) and not variable.may(Specifier.CONSTEXPR)
    return leads_to_state and (variable.is_internal or not is_one)


def place_of(model: Model, state: Static) -> str:
    return model.place(state.holder, state.variable.token)
