"""Which statics a function reads and writes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from cccl_fix.analysis.kernels.runtime import RUNTIME
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.origins import place_of
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import is_plain
from cccl_fix.facts import code
from cccl_fix.facts.code import Body, Call, Expression, Local, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType

_LOCKS = frozenset({"mutex", "shared_mutex", "recursive_mutex"})
_WHOLE = ""


class Static(NamedTuple):
    variable: Local | Declaration
    function: Declaration | None
    """The function that holds it, if it is local."""

    @property
    def holder(self) -> Declaration:
        """The declaration that its linkage comes from."""
        holder = self.function or self.variable
        assert isinstance(holder, Declaration)
        return holder

    @property
    def is_state(self) -> bool:
        variable = self.variable
        if isinstance(variable, Local):
            is_constant = variable.is_constexpr
        else:
            is_constant = variable.may(Specifier.CONSTEXPR) or variable.type.is_const
        return not is_constant and not is_lock(variable)


class Touches(defaultdict[Static, set[str]]):
    """Statics, each with the fields in question."""

    def __init__(self, *parts: "Touches") -> None:
        super().__init__(set)
        for part in parts:
            for static, fields in part.items():
                self[static] |= fields

    def also_in(self, other: "Touches") -> list[Static]:
        pairs = ((s, fields, other.get(s)) for s, fields in self.items())
        return [s for s, a, b in pairs if a and b and (a & b or _WHOLE in a | b)]


def is_lock(variable: Local | Declaration) -> bool:
    return not _LOCKS.isdisjoint(variable.type.name[-1:])


class StaticsOf:
    """Of one function."""

    def __init__(self, model: Model, function: Declaration) -> None:
        self._model = model
        self.function = function
        self.body = body = model.reader.body(function)
        self._held: dict[Expression, list[Static]] = {}
        self._values: dict[Local, list[Expression]] = defaultdict(list)
        for local in body.locals:
            self._values[local] += local.values
        for assignment in body.assignments:
            name, _ = place_of(assignment.target)
            if name and name.local:
                self._values[name.local].append(assignment.value)

    def sources_of(self, values: Iterable[Expression]) -> list[Expression]:
        """The values, their parts, and what the locals among them were computed from."""
        parts = code.walk(*values)
        seen: set[Local] = set()
        for part in parts:
            if isinstance(part, Name) and part.local and part.local not in seen:
                seen.add(part.local)
                parts += code.walk(*self._values.get(part.local, ()))
        return parts

    def read_for(self, values: Iterable[Expression]) -> Touches:
        parts = self.sources_of(values)
        inner = set(filter(None, map(_towards_root, parts)))
        inner.update(part.callee for part in parts if isinstance(part, Call))
        return self.touched((part for part in parts if part not in inner), writes=False)

    @cached_property
    def read(self) -> Touches:
        """All that may decide what it returns."""
        body = self.body
        called = {call.callee for call in body.calls}
        found = self.read_for([*body.returns, *(name for name in body.names if name not in called)])
        own = (Static(local, self.function) for local in body.locals if local.is_static)
        found.update({static: {_WHOLE} for static in own if static.is_state})
        return found

    @cached_property
    def written(self) -> Touches:
        return self.touched(_written_places(self.body), writes=True)

    def touched(self, places: Iterable[Expression], *, writes: bool) -> Touches:
        found = Touches()
        for place in places:
            for static in self.held_in([place]):
                if static.is_state and (fields := self._fields(place, writes)):
                    found[static] |= fields
        return found

    def other_fields(self, static: Static, used: set[str]) -> list[str]:
        """The state that an object holds beside these fields."""
        lookup = self._model.lookup
        owners = lookup.classes(Typed(static.variable.type, static.holder)) or []
        members = lookup.members(owners, "") if used and _WHOLE not in used else []
        fields = (d for d in members if d.is_field)
        return [d.name for d in fields if d.name not in used and Static(d, None).is_state]

    def definitions_called(self, call: Call) -> list[Declaration]:
        if call.word in RUNTIME or not call.word or call.is_standard:
            return []
        if is_plain(WrittenType((call.word,))):  # A conversion.
            return []
        entities = self._model.lookup.sure_callees(call, self.function)
        return [d for entity in entities for d in entity.definitions]

    def held_in(self, places: Iterable[Expression]) -> list[Static]:
        """The statics that these expressions are parts of, or refer to."""
        found = []
        for place in places:
            if place not in self._held:
                self._held[place] = list(self._statics_at(place, set()))
            found += self._held[place]
        return found

    def _fields(self, place: Expression, writes: bool) -> set[str]:
        """Those of the static at the root of an expression."""
        nearest: Expression | None = None
        while inner := _towards_root(place):
            if isinstance(place, code.Member | Call) and not _is_this(inner):
                nearest = place
            place = inner
        if isinstance(nearest, code.Member):
            return {nearest.name.parts[-1]}
        methods = self.definitions_called(nearest) if isinstance(nearest, Call) else []
        return self._own_fields(methods, writes) if methods else {_WHOLE}

    def _own_fields(self, methods: list[Declaration], writes: bool) -> set[str]:
        model, fields = self._model, set()
        for method in methods:
            body = model.reader.body(method)
            everything = [
                *body.calls,
                *body.returns,
                *(t for c in body.calls for t in c.conditions),
            ]
            places = _written_places(body) if writes else [*body.names, *code.walk(*everything)]
            for name in {*map(_own_name, places), *map(_own_name, body.calls)} - {""}:
                for member in model.lookup.own_members(name, method):
                    if member.kind == "function":
                        found = model.lookup.entity(member).definitions
                        methods += [d for d in found if d not in methods]
                    elif not is_lock(member):
                        fields.add(name)
        return fields

    def _statics_at(self, place: Expression, seen: set[Local]) -> Iterator[Static]:
        model, function = self._model, self.function
        while isinstance(place, code.Member | code.Element | code.Cast | code.Address):
            match place:
                case code.Member(Name(("this",)), name):
                    place = name
                case _:
                    place = code.operands(place)[0]
        if isinstance(place, Name) and (local := place.local):
            if local.is_static:
                yield Static(local, function)
            elif local not in seen and (local.type.is_reference or local.type.pointers):
                for value in local.values:
                    yield from self._statics_at(value, seen | {local})
        elif isinstance(place, Name) and place.parts != ("this",):
            found = model.lookup.declarations(place.parts, function, "variable")
            yield from (Static(d, None) for d in found if d.is_static_variable)
        elif isinstance(place, Call):
            if isinstance(place.callee, code.Member):
                yield from self._statics_at(place.callee.base, seen)
            yield from self._accessed(place)

    def _accessed(self, call: Call) -> Iterator[Static]:
        for callee in self.definitions_called(call):
            if callee.type.is_reference or callee.type.pointers:
                for origin in self._model.tracer.results(callee, None, ()):
                    if origin.kind == "static" and isinstance(origin.source, Local | Declaration):
                        yield Static(origin.source, origin.through)


def _written_places(body: Body) -> list[Expression]:
    places = [assignment.target for assignment in body.assignments]
    for call in body.calls:
        if isinstance(call.callee, code.Member):
            places.append(call)
        places += [a for a in call.arguments if isinstance(a, code.Address)]
        if call.is_standard and call.word.startswith(("exchange", "swap", "atomic_")):
            places += call.arguments[:1]
    return places


def _towards_root(place: Expression) -> Expression | None:
    match place:
        case Call(code.Member(base)) | code.Member(base) | code.Element(base):
            return base
        case code.Cast(of) | code.Address(of):
            return of
    return None


def _own_name(place: Expression) -> str:
    """The name at its root, if that may be a member of the function's own class."""
    while (inner := _towards_root(place)) and not _is_this(inner):
        place = inner
    name = place.name if isinstance(place, code.Member | Call) else place
    return name.parts[-1] if isinstance(name, Name) and not name.local else ""


def _is_this(value: Expression) -> bool:
    return isinstance(value, Name) and value.parts == ("this",)
