"""The mutable state that a function reaches, and of which each source has its own copy."""

from collections.abc import Iterable, Iterator

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.origins import Static
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import is_const
from cccl_fix.analysis.safety.local_state import points_to_mutable, stateful_statics
from cccl_fix.analysis.sema.call_graph import Operation, operations
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.extract import queries
from cccl_fix.facts.code import Body
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType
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
        for member in self._implicit_members(user, body, entities):
            if member.is_field:
                yield member
            else:
                entities.append(model.lookup.entity(member))
        for entity in entities:
            yield from entity.definitions or entity.declarations
            for declaration in entity.declarations:
                yield from self._in_default_arguments(declaration)

    def _implicit_members(
        self, user: Declaration, body: Body, callees: list[Entity]
    ) -> list[Declaration]:
        """Those that run with no call written: on each class of which it may have an object."""
        lookup, reader = self._model.lookup, self._model.reader
        own = (local for local in body.locals if local.position is None)
        made = [Typed(v.type, user) for v in own if not (v.type.pointers or v.type.is_reference)]
        made += (Typed(WrittenType(call.name.parts), user) for call in body.calls if call.name)
        results = (callee.first for callee in callees if not callee.first.type.is_reference)
        made += (Typed(each.type, each) for each in results if not each.type.pointers)
        used = [Typed(local.type, user) for local in (*body.locals, *body.parameters)]

        def classes(types: Iterable[Typed]) -> Iterator[Declaration]:
            owners = (owner for typed in types for owner in lookup.classes(typed) or ())
            return (part for owner in owners for part in lookup.family(owner))

        def of_fields(owner: Declaration) -> Iterator[Declaration]:
            fields = (m for m in reader.members(owner) if m.is_field and not m.type.pointers)
            return classes(Typed(m.type, m) for m in fields if not m.type.is_reference)

        constructed = closure(classes(made), of_fields)
        found = [m for owner in constructed for m in reader.members(owner) if _runs_for_object(m)]
        members = (m for owner in (*constructed, *classes(used)) for m in reader.members(owner))
        return found + [member for member in members if member.name.startswith("operator ")]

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


def _runs_for_object(member: Declaration) -> bool:
    """A constructor, a destructor or the initializer of a field."""
    if member.is_field:
        return member.is_definition
    return member.owner is not None and member.name.lstrip("~") == member.owner.name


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
    if variable.is_field:
        return False
    if not is_const(model, variable):
        return variable.is_internal
    is_one = variable.owner or variable.may(Specifier.INLINE) or variable.may(Specifier.EXTERN)
    leads_to_state = points_to_mutable(variable) and not variable.may(Specifier.CONSTEXPR)
    return leads_to_state and (variable.is_internal or not is_one)


def place_of(model: Model, state: Static) -> str:
    return model.place(state.holder, state.variable.token)
