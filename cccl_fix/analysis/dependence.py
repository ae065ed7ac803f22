"""How a function ties statics to one of its calls, by control and by data."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from cccl_fix.analysis.kernels.runtime import KERNEL_HANDLES, RUNTIME
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.origins import closures, place_of
from cccl_fix.analysis.statics import Static, StaticsOf, Touches
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Expression, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier

_NO_ANSWER = (("void",), ("cudaError_t",), ("cudaError",), ("CUresult",))


class Ties(NamedTuple):
    guards: list[Static]
    """They decide whether the call is made."""
    filled: list[Static]
    """Its answer goes into them."""
    predicates: dict[Declaration, list[Static]]
    """The other functions through which a guard is read."""
    unexplained: list[Static]
    """They decide too, and nothing here writes them."""


class Dependence:
    def __init__(self, model: Model, function: Declaration) -> None:
        self._model = model
        self._function = function
        self._statics = model.shared(StaticsOf, function)
        self._body = self._statics.body

    def ties(self, call: Call, *, configures: bool) -> Ties:
        statics = self._statics
        outputs = self._outputs(call)
        answers = {name.local for name, _ in map(place_of, outputs) if name and name.local}

        def takes_answer(parts: set[Expression]) -> bool:
            return call in parts or any(isinstance(p, Name) and p.local in answers for p in parts)

        guards = [static for static, parts in self._initializers if takes_answer(parts)]
        for other, closure in self._callables:
            if call in closure.calls:
                guards += self._run_once_by(other)
        if isinstance(call.callee, code.Member):  # The object remembers for the method.
            guards += statics.touched([call], writes=True)
        stores = (touches for touches, parts in self._stores if takes_answer(parts))
        filled = Touches(statics.touched(outputs, writes=True), *stores)
        read, predicates = Touches(), {}
        if configures or statics.written:
            read = statics.read_for(self._conditions_of(call))
        written = Touches(statics.written, filled)
        if configures:
            through = dict(self._predicates(call))
            read = Touches(read, *through.values())
            written = Touches(written, self._written_by_callees(call, through)) if read else written
            predicates = {p: found for p in through if (found := through[p].also_in(written))}
        guards += read.also_in(written)
        guards = [static for static in dict.fromkeys(guards) if static.is_state]
        unexplained = [s for s in read if s not in guards and not s.variable.type.is_const]
        return Ties(guards, list(filled), predicates, unexplained * configures)

    def consults(self, static: Static) -> bool:
        """Whether it goes on to use the static's value, and does not only store to it."""
        return static in self._consulted.also_in(self._statics.written) or (
            static in self._consulted and static not in self._statics.written
        )

    def other_state_in(self, static: Static) -> list[str]:
        """The fields of a static object with which this function has nothing to do."""
        used = Touches(self._consulted, self._statics.written)
        return self._statics.other_fields(static, used.get(static, set()))

    def lets_answer_out(self, call: Call, *, is_handle: bool) -> bool:
        """Whether a caller can learn more of a query than whether it failed, statics aside."""
        outputs = self._outputs(call)
        if self._returns_handle(call, outputs) if is_handle else _gives_answer(self._function):
            return True
        outputs += [call.callee.base] if isinstance(call.callee, code.Member) else []
        # A member function may keep the answer in its own object.
        members = self._model.lookup.own_members(call.word, self._function)
        is_own_member = call.word not in RUNTIME and not all(
            member.may(Specifier.STATIC) for member in members
        )
        if any(map(self._outlives_call, outputs)) or (is_own_member and not outputs):
            return True
        answers = {name.local for name, _ in map(place_of, outputs) if name}
        assigned = (a.value for a in self._body.assignments if self._outlives_call(a.target))
        return any(
            p is call or (isinstance(p, Name) and p.local in answers)
            for p in self._statics.sources_of(assigned)
        )

    def _returns_handle(self, call: Call, outputs: list[Expression]) -> bool:
        """What the driver goes on to say of a handle is the same in every library."""
        holders = {name.local for name, _ in map(place_of, outputs) if name}
        holders.update(v for v in self._body.locals if call in map(code.bare, v.values))
        returned = map(code.bare, self._body.returns)
        return not {*KERNEL_HANDLES, "auto"}.isdisjoint(self._function.type.name) and any(
            value is call or (isinstance(value, Name) and value.local in holders)
            for value in returned
        )

    def _outlives_call(self, place: Expression) -> bool:
        name = place_of(place)[0]
        local = name and name.local
        is_outside = not local or local.type.is_reference or bool(local.type.pointers)
        return is_outside and not self._statics.held_in([place])

    @cached_property
    def _consulted(self) -> Touches:
        body = self._body
        values = [*body.returns, *(a.value for a in body.assignments)]
        for call in body.calls:
            values += call.conditions
            values += call.launch.configuration if call.launch else ()
            is_launch = call.launch or (call.word in RUNTIME and RUNTIME[call.word].launches)
            values += call.arguments if is_launch else ()
        return self._statics.read_for(values)

    def _conditions_of(self, call: Call) -> list[Expression]:
        """Its own, and those under which a lambda that holds it is called."""
        callers = (caller for caller, lambda_ in self._lambda_calls if call in lambda_.calls)
        return [*call.conditions, *(test for caller in callers for test in caller.conditions)]

    @cached_property
    def _lambda_calls(self) -> list[tuple[Call, code.Lambda]]:
        return [(call, closure) for call in self._body.calls for closure in closures(call.callee)]

    def _predicates(self, call: Call) -> Iterator[tuple[Declaration, Touches]]:
        """The functions that its conditions ask, and the statics that those read."""
        asking = [(self._statics, self._conditions_of(call), tuple[Declaration, ...]())]
        seen = {self._function}
        found: dict[Declaration, Touches] = {}
        for statics, values, above in asking:
            calls = (part for part in statics.sources_of(values) if isinstance(part, Call))
            for callee in (d for each in calls for d in statics.definitions_called(each)):
                is_accessor = callee.type.is_reference or callee.type.pointers
                if callee not in seen and _gives_answer(callee) and not is_accessor:
                    seen.add(callee)
                    inner = self._model.shared(StaticsOf, callee)
                    for function in (*above, callee):
                        found[function] = Touches(found.get(function, Touches()), inner.read)
                    asking.append((inner, inner.body.returns, (*above, callee)))
        return ((function, read) for function, read in found.items() if read)

    def _written_by_callees(self, call: Call, predicates: dict[Declaration, Touches]) -> Touches:
        """As by `mark_done()` under the same conditions."""
        tests = set(self._conditions_of(call))
        beside = (c for c in self._body.calls if not tests.isdisjoint(c.conditions))
        callees = [*predicates, *(d for c in beside for d in self._statics.definitions_called(c))]
        return Touches(*(self._model.shared(StaticsOf, d).written for d in dict.fromkeys(callees)))

    @cached_property
    def _initializers(self) -> list[tuple[Static, set[Expression]]]:
        own = (local for local in self._body.locals if local.is_static)
        return [(Static(v, self._function), set(self._statics.sources_of(v.values))) for v in own]

    @cached_property
    def _stores(self) -> list[tuple[Touches, set[Expression]]]:
        """The statics that the function gives values to, and all that those values come from."""
        body, statics = self._body, self._statics
        pairs: list[tuple[Expression, list[Expression]]] = [
            (a.target, [a.value]) for a in body.assignments
        ]
        pairs += [(c, c.arguments) for c in body.calls if isinstance(c.callee, code.Member)]
        found = ((statics.touched([place], writes=True), vs) for place, vs in pairs if vs)
        return [(touches, set(statics.sources_of(values))) for touches, values in found if touches]

    @cached_property
    def _callables(self) -> list[tuple[Call, code.Lambda]]:
        return [(call, c) for call in self._body.calls for a in call.arguments for c in closures(a)]

    def _run_once_by(self, call: Call) -> list[Static]:
        """As in `cache(callable)`, `call_once(flag, callable)` and `run_once(callable)`."""
        others = [argument for argument in call.arguments if not closures(argument)]
        found = self._statics.held_in([call.callee, *others])
        for callee in self._statics.definitions_called(call):
            inner = self._model.shared(Dependence, callee)
            for each in inner._body.calls:
                uses = [each.callee, *each.arguments[1:]]
                if any(isinstance(u, Name) and u.local in inner._body.parameters for u in uses):
                    ties = inner.ties(each, configures=False)
                    found += ties.guards + list(filter(inner.consults, ties.filled))
                    found += inner._statics.held_in(each.arguments * (each.word == "call_once"))
        return found

    def _outputs(self, call: Call) -> list[Expression]:
        """The variables that the call may write: those passed by address or by reference."""
        lookup = self._model.lookup
        entities = () if call.word in RUNTIME else lookup.callees(call, self._function).entities
        firsts = [entity.first for entity in entities]
        places = []
        for index, argument in enumerate(call.arguments):
            types = [d.parameters[index].type for d in firsts if index < len(d.parameters)]
            by_reference = any(t.is_reference and not t.base_is_const for t in types)
            is_helper_output = not firsts and call.word not in RUNTIME and index == 0
            is_filled = any(t.pointers and not t.base_is_const for t in types) or (
                call.word in RUNTIME and index < RUNTIME[call.word].position
            )
            by_pointer = isinstance(argument, code.Address) or (is_filled and _is_pointer(argument))
            if by_pointer or by_reference or is_helper_output:
                places.append(argument)
        return places


def _gives_answer(function: Declaration) -> bool:
    return bool(function.type.pointers) or function.type.name[-1:] not in _NO_ANSWER


def _is_pointer(value: Expression) -> bool:
    """To an object, so not to a kernel."""
    local = value.local if isinstance(value, Name) else None
    written = local.type if local else None
    return bool(written and written.pointers and written.name[-1:] != ("void",))
