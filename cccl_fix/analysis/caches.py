"""Finds the statics that guard or remember a runtime call on a kernel."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from cccl_fix.analysis.entities import Entity
from cccl_fix.analysis.flow import Flow, KernelUse
from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.origins import closures, place_of
from cccl_fix.analysis.runtime import RUNTIME
from cccl_fix.analysis.solver import follow_callers
from cccl_fix.facts import code
from cccl_fix.facts.code import Body, Call, Expression, Local, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.findings import Step

_NO_ANSWER = (("void",), ("cudaError_t",), ("cudaError",), ("CUresult",))
_LOCKS = frozenset({"mutex", "shared_mutex", "recursive_mutex"})


class Static(NamedTuple):
    variable: Local | Declaration
    function: Declaration | None
    """The function that holds it, if it is local."""


class LaunchCache(NamedTuple):
    kernels: set[Entity]
    chain: tuple[Step, ...]


class _Query(NamedTuple):
    """A call that configures a kernel or asks about one, and launches nothing."""

    call: Call
    kernels: frozenset[Entity]
    is_of_input: bool
    """Whether the kernel comes from the function's callers."""
    chain: tuple[Step, ...]
    configures: bool


def launch_caches(model: Model) -> dict[Static, LaunchCache]:
    return _Search(model).run()


class _Search:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._flow = model.shared(Flow)
        self._helpers: dict[Entity, dict[Call, _Query]] = {}
        self._found: dict[Static, LaunchCache] = {}
        self._words = {word for word, e in self._flow.entry_words.items() if not e.launches}
        """Those by which a query is made."""
        self._examined: dict[Declaration, list[_Query]] = {}
        self._statics: dict[Declaration, _Statics] = {}

    def run(self) -> dict[Static, LaunchCache]:
        reader, within = self._model.reader, self._model.scope.libraries
        follow_callers(
            reader, sorted(self._words), self._examine, within, self._examine_initializer
        )
        return self._found

    def _examine_initializer(self, variable: Declaration) -> list[str]:
        """As in `static inline const int blocks = ask(kernel);`."""
        if variable.is_definition and not variable.is_closure:
            lookup = self._model.lookup
            declared = lookup.members(lookup.written_owners(variable), variable.name)
            first = declared[0] if declared else variable
            if first.may(Specifier.STATIC) or not first.owner:
                for query in self._queries(variable):
                    self._record(Static(first, None), query, variable)
        return []

    def _queries(self, function: Declaration) -> list[_Query]:
        calls = self._model.reader.body(function).calls
        asking = (call for call in calls if call.word in self._words and not call.launch)
        return [query for call in asking if (query := self._query(call, function))]

    def _record(self, static: Static, query: _Query, function: Declaration) -> None:
        kernels = self._found.setdefault(static, LaunchCache(set(), query.chain)).kernels
        kernels.update(query.kernels)
        if query.is_of_input:
            kernels.update(self._flow.kernels_passed_to(self._model.lookup.entity(function)))

    def _examine(self, function: Declaration, _: str) -> Iterator[str]:
        """Records its caches. If it has none, and only queries, then a caller may cache it."""
        queries = self._queries(function)
        if not queries or self._examined.get(function) == queries:
            return
        self._examined[function] = queries
        if function not in self._statics:
            self._statics[function] = _Statics(
                self._model, function, self._model.reader.body(function)
            )
        served = [
            (s, query) for query in queries for s in self._statics[function].serving(query.call)
        ]
        for static, query in served:
            self._record(static, query, function)
        if served:
            return
        statics, entity = self._statics[function], self._model.lookup.entity(function)
        for query in queries:
            known = self._helpers.get(entity, {}).get(query.call)
            is_new = (
                not known or known.kernels < query.kernels or known.configures < query.configures
            )
            has_effect = query.configures or statics.lets_answer_out(query.call)
            if is_new and has_effect and not self._launches(function, query.kernels):
                self._helpers.setdefault(entity, {})[query.call] = query
                self._words.add(function.name)
                yield function.name

    def _query(self, call: Call, function: Declaration) -> _Query | None:
        model = self._model
        here = step(function.file, call.first, f"`{function.name}` calls `{call.word}`")
        entry = self._flow.entry_point(call, function)
        inner: list[_Query] = []
        if entry is None:
            entities, is_guess = model.lookup.callees(call, function)
            if not is_guess or all(entity in self._helpers for entity in entities):
                inner = [
                    query for entity in entities for query in self._helpers.get(entity, {}).values()
                ]
        if not inner and (entry is None or entry.launches):
            return None
        kernels = {kernel for query in inner for kernel in query.kernels}
        named, is_of_input = self._kernels_of(self._flow.uses_in_call(call, function), function)
        chain = (here, *(inner[0].chain if inner else ()))
        configures = entry.configures if entry else any(query.configures for query in inner)
        return _Query(call, frozenset(kernels | named), is_of_input, chain, configures)

    def _kernels_of(
        self, uses: Iterable[KernelUse], function: Declaration
    ) -> tuple[set[Entity], bool]:
        """The kernels that the function names for these uses, and whether a caller gives one."""
        origins = [
            o for use in uses for o in self._model.tracer.origins(use.value, function, use.fields)
        ]
        kernels = {origin.source for origin in origins if isinstance(origin.source, Entity)}
        return kernels, any(origin.kind == "input" for origin in origins)

    def _launches(self, function: Declaration, kernels: frozenset[Entity]) -> bool:
        """Whether it goes on to launch, so that a static around it would hold back the launch too.

        A launch of another kernel does not count.
        """
        reached = [function]
        for caller in reached:
            for use in (use for use in self._flow.uses_in(caller) if use.launches):
                launched, is_of_input = self._kernels_of([use], caller)
                if is_of_input or not launched or not kernels or launched & kernels:
                    return True
            for call in self._model.reader.body(caller).calls:
                if call.word in self._flow.launching_words and not call.launch:
                    entities = self._model.lookup.callees(call, caller).entities
                    reached += [d for e in entities for d in e.definitions if d not in reached]
        return False


class _Statics:
    """The ways in which one function ties statics to a call."""

    def __init__(self, model: Model, function: Declaration, body: Body) -> None:
        self._model = model
        self._function = function
        self._body = body
        self._values: dict[Local, list[Expression]] = defaultdict(list)
        for local in body.locals:
            self._values[local] += local.values
        for assignment in body.assignments:
            name, _ = place_of(assignment.target)
            if name and name.local:
                self._values[name.local].append(assignment.value)

    def serving(self, call: Call) -> list[Static]:
        outputs = self._outputs(call)
        written = {name.local for name, _ in map(place_of, outputs) if name and name.local}
        found = self._held_in(outputs)
        for statics, parts in self._fillings:
            if call in parts or any(isinstance(p, Name) and p.local in written for p in parts):
                found += statics
        for other, closure in self._callables:
            if call in closure.calls:
                found += self._filled_through(other)
        if self._written:
            tested = (
                p for p in self._closure(self._conditions_of(call)) if isinstance(p, Name | Call)
            )
            names = {static.variable.name for static in self._written}
            likely = (p for p in tested if isinstance(p, Call) or p.local or p.parts[-1] in names)
            found += [static for static in self._held_in(likely) if static in self._written]
        return [static for static in dict.fromkeys(found) if self._is_state(static)]

    def lets_answer_out(self, call: Call) -> bool:
        """Whether a caller can learn more of a query than whether it failed."""
        returned = self._function.type
        if returned.pointers or returned.name[-1:] not in _NO_ANSWER:
            return True
        outputs = self._outputs(call)
        outputs += [call.callee.base] if isinstance(call.callee, code.Member) else []
        # A member function may keep the answer in its own object.
        is_own_member = call.word not in RUNTIME and self._model.lookup.own_members(
            call.word, self._function
        )
        if any(map(self._outlives_call, outputs)) or (is_own_member and not outputs):
            return True
        answers = {name.local for name, _ in map(place_of, outputs) if name}
        assigned = (a.value for a in self._body.assignments if self._outlives_call(a.target))
        return any(
            p is call or (isinstance(p, Name) and p.local in answers)
            for p in self._closure(assigned)
        )

    @staticmethod
    def _outlives_call(place: Expression) -> bool:
        name = place_of(place)[0]
        local = name and name.local
        return not local or local.type.is_reference or bool(local.type.pointers)

    def _conditions_of(self, call: Call) -> list[Expression]:
        """Its own, and those under which a lambda that holds it is called."""
        callers = (c for c in self._body.calls if any(call in f.calls for f in closures(c.callee)))
        return [*call.conditions, *(test for caller in callers for test in caller.conditions)]

    @cached_property
    def _fillings(self) -> list[tuple[list[Static], set[Expression]]]:
        """The statics that the function gives values to, and all that those values come from."""
        body = self._body
        pairs = [([Static(v, self._function)], v.values) for v in body.locals if v.is_static]
        pairs += [(self._held_in([a.target]), [a.value]) for a in body.assignments]
        for call in body.calls:
            if isinstance(call.callee, code.Member) and call.arguments:
                pairs.append((self._held_in([call.callee.base]), call.arguments))
        return [(statics, set(self._closure(values))) for statics, values in pairs if statics]

    @cached_property
    def _callables(self) -> list[tuple[Call, code.Lambda]]:
        return [(call, c) for call in self._body.calls for a in call.arguments for c in closures(a)]

    def _filled_through(self, call: Call) -> list[Static]:
        """As in `cache(callable)` and `call_once(flag, callable)`."""
        others = [argument for argument in call.arguments if not closures(argument)]
        return self._held_in([call.callee, *others]) + self._statics_of_callees(call)

    def _statics_of_callees(self, call: Call) -> list[Static]:
        """As in `run_once(callable)`, where the helper holds the flag."""
        found = []
        entities, is_guess = self._model.lookup.callees(call, self._function)
        for callee in (d for entity in entities if not is_guess for d in entity.definitions):
            body = self._model.reader.body(callee)
            statics = _Statics(self._model, callee, body)
            for inner in body.calls:
                uses = [inner.callee, *inner.arguments[1:]]
                if any(isinstance(use, Name) and use.local in body.parameters for use in uses):
                    found += statics.serving(inner)
                    found += statics._held_in(inner.arguments) if inner.word == "call_once" else []
        return found

    def _outputs(self, call: Call) -> list[Expression]:
        """The variables that the call may write: those passed by address or by reference."""
        callees = (
            self._model.lookup.callees(call, self._function) if call.word not in RUNTIME else None
        )
        firsts = [entity.first for entity in callees.entities] if callees else []
        places = []
        for index, argument in enumerate(call.arguments):
            types = [d.parameters[index].type for d in firsts if index < len(d.parameters)]
            by_reference = any(t.is_reference and not t.base_is_const for t in types)
            is_helper_output = not firsts and call.word not in RUNTIME and index == 0
            if isinstance(argument, code.Address) or by_reference or is_helper_output:
                places.append(argument)
        return places

    @cached_property
    def _written(self) -> set[Static]:
        places = [assignment.target for assignment in self._body.assignments]
        for call in self._body.calls:
            if isinstance(call.callee, code.Member):
                places.append(call.callee.base)
            places += [a for a in call.arguments if isinstance(a, code.Address)]
        return set(filter(self._is_state, self._held_in(places)))

    def _closure(self, values: Iterable[Expression]) -> list[Expression]:
        """The values, their parts, and what the locals among them were computed from."""
        parts = code.walk(*values)
        seen: set[Local] = set()
        for part in parts:
            if isinstance(part, Name) and part.local and part.local not in seen:
                seen.add(part.local)
                parts += code.walk(*self._values.get(part.local, ()))
        return parts

    def _held_in(self, places: Iterable[Expression]) -> list[Static]:
        """The statics that these expressions are parts of, or refer to."""
        return [static for place in places for static in self._statics_at(place, set())]

    def _statics_at(self, place: Expression, seen: set[Local]) -> Iterator[Static]:
        model, function = self._model, self._function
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
            for variable in (d for d in found if d.kind == "variable"):
                if variable.may(Specifier.STATIC) or not variable.owner:
                    yield Static(variable, None)
        elif isinstance(place, Call) and isinstance(place.callee, code.Member):
            yield from self._statics_at(place.callee.base, seen)
            yield from self._accessed(place)
        elif isinstance(place, Call):
            yield from self._accessed(place)

    def _accessed(self, call: Call) -> Iterator[Static]:
        if call.word in RUNTIME or not call.word or "std" in (call.name.parts if call.name else ()):
            return
        entities, is_guess = self._model.lookup.callees(call, self._function)
        for callee in (d for entity in entities if not is_guess for d in entity.definitions):
            if callee.type.is_reference or callee.type.pointers:
                for origin in self._model.tracer.results(callee, None, ()):
                    if origin.kind == "static" and isinstance(origin.source, Local | Declaration):
                        yield Static(origin.source, origin.through)

    @staticmethod
    def _is_state(static: Static) -> bool:
        variable = static.variable
        if isinstance(variable, Local):
            is_constant = variable.is_constexpr
        else:
            is_constant = variable.may(Specifier.CONSTEXPR) or variable.type.is_const
        return not is_constant and not is_lock(variable)


def is_lock(variable: Local | Declaration) -> bool:
    return not _LOCKS.isdisjoint(variable.type.name[-1:])
