"""Follows kernels forwards from their names, to the functions and statics that hand them out."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.analysis.dataflow.call_sites import Trail, follow_callers, used_as_values
from cccl_fix.analysis.dataflow.ir import OBJECT, Function
from cccl_fix.analysis.dataflow.origins import (
    FromKernel,
    Location,
    Relation,
    Static,
    kernels_among,
)
from cccl_fix.analysis.dataflow.paths import ANY, RETURNED, THIS, Path, Root
from cccl_fix.analysis.kernels.plain_launches import plainly_launched
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.sema.containment import may_be_kernel
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.code import Expression, Local
from cccl_fix.facts.declarations import Declaration
from cccl_fix.findings import Step


class Getter(NamedTuple):
    """A function that hands out the address of a kernel."""

    how: str
    chain: tuple[Step, ...]
    kernels: set[Entity]
    is_guess: bool = False
    """Only an unknown function may store it. Its callers would be guesses upon a guess."""


class Table(NamedTuple):
    """A static that holds kernels' addresses, and so hands one library's to all the others."""

    static: Static
    kernels: set[Entity]
    chain: tuple[Step, ...]


class KernelAddresses:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._flow = model.flow
        self.getters: dict[Entity, Getter] = {}
        self.holders: dict[Declaration, dict[Root, None]] = defaultdict(dict)
        """For each function or initializer, all in it that may hold a kernel of the library's."""
        self.of_shared_kernels: set[Declaration] = set()
        """The holders that may have a kernel which more than its own source can name."""
        self._variables: set[Declaration] = set()
        trails = map(Trail.of_word, sorted(model.kernels.names))
        follow_callers(model, trails, self._learn, model.scope.libraries, self._learn_variable)
        model.shared(PointerFlow).learn_from_programs(self.getters)

    def tables(self) -> Iterator[Table]:
        lookup = self._model.lookup
        for declaration, holders in self.holders.items():
            if declaration.kind == "function":
                own = (root for root in holders if isinstance(root, Local) and root.is_static)
                for local in own:
                    yield from self._table(
                        Static(local, declaration), local, local.values, declaration
                    )
            elif declaration in self._variables and not declaration.is_field:
                members = lookup.members(lookup.written_owners(declaration), declaration.name)
                values = self._model.reader.body(declaration).returns
                yield from self._table(
                    Static(next(iter(members), declaration)), RETURNED, values, declaration
                )

    def kernels_in(self, function: Declaration, root: Root) -> list[Entity]:
        lowered = self._flow.program.function(function)
        return kernels_among(self._flow.of(lowered, Path(root, (ANY,)), Relation.VALUE))

    def _table(
        self, static: Static, root: Root, values: list[Expression], declaration: Declaration
    ) -> Iterator[Table]:
        variable = static.variable
        if not _is_folded(static, values) and (kernels := self.kernels_in(declaration, root)):
            text = f"`{variable.name}` holds the address of `{min(k.first.name for k in kernels)}`"
            yield Table(static, set(kernels), (step(static.holder.file, variable.token, text),))

    def _learn_variable(self, variable: Declaration, trail: Trail) -> Iterator[Trail]:
        is_new = variable not in self._variables and not variable.is_closure
        may_hold = is_new and not Static(variable).is_on_device and self._fits(variable)
        if may_hold and any(at.base is RETURNED for at in self._reached(variable, trail.word)):
            self._variables.add(variable)
            yield Trail.of_word(variable.name)

    def _learn(self, function: Declaration, trail: Trail) -> Iterator[Trail]:
        reached = self._reached(function, trail.word)
        if not reached or (entity := self._model.lookup.entity(function)) in self.getters:
            return
        lowered = self._flow.program.function(function)
        for position in self._outputs_among(lowered, reached):
            if getter := self._getter(lowered, position, trail.word):
                self.getters[entity] = getter
                if not getter.is_guess:
                    yield Trail.of_word(function.name)
                return

    def _reached(self, function: Declaration, word: str) -> list[Location]:
        """All that a kernel may get to, from the name or the calls of this word."""
        starts = list(self._starts(function, word))
        if not starts:
            return []
        program = self._flow.program
        lowered = program.function(function)
        reached = self._flow.forward.reached_from(lowered, starts)
        for location in (
            at for at in reached if not self._flow.forward.is_handed_over(lowered, at)
        ):
            self.holders[function].update(dict.fromkeys(program.roots_of(lowered, location)))
        return reached

    def _starts(self, function: Declaration, word: str) -> Iterator[Location]:
        """Far more functions only have a namesake, such as `get`."""
        model, program = self._model, self._flow.program
        if word in model.shared(_only_launched, function):
            return
        launched = model.shared(launched_names, function)
        names = (name for name in used_as_values(model, function, word) if name not in launched)
        for name in {name.parts: name for name in names}.values():
            found = model.lookup.declarations(name.parts, function)
            is_holder = any(
                d in self._variables or (d.name == word and model.lookup.entity(d) in self.getters)
                for d in found
            )
            kernels = () if is_holder else model.kernels.named_by(name, function)
            if is_holder or any(is_shared(model, kernel) for kernel in kernels):
                self.of_shared_kernels.add(function)
            if is_holder or kernels:
                yield Location(program.path(program.function(function), name).root, (), 0)
        for call in model.calls.calls_in(function, word):
            getters = map(self.getters.get, model.calls.targets(call, function).entities)
            if any(getter and not getter.is_guess for getter in getters):
                self.of_shared_kernels.add(function)
                lowered = program.function(function)
                yield from self._flow.forward.outputs_of(lowered, lowered.invokes[call])

    def _outputs_among(self, function: Function, reached: list[Location]) -> list[int | None]:
        """None for its result, and else the position of an input that it writes through."""
        given = (self._flow.program.as_input(function, at.base, ()) for at in reached if at.derefs)
        positions: list[int | None] = [*sorted({each.position for each in given if each})]
        if OBJECT not in positions and any(at.base is THIS and at.derefs for at in reached):
            positions.append(OBJECT)  # A constructor's, which is no input.
        is_returned = any(location.base is RETURNED for location in reached)
        return [None, *positions] if is_returned and self._fits(function.declaration) else positions

    def _fits(self, declaration: Declaration) -> bool:
        return may_be_kernel(self._model.lookup, Typed(declaration.type, declaration))

    def _getter(self, lowered: Function, position: int | None, word: str) -> Getter | None:
        function, flow = lowered.declaration, self._flow
        origins = flow.output(lowered, position, (ANY,), Relation.VALUE)
        found = [origin for origin in origins if isinstance(origin, FromKernel)]
        if not found:
            return None
        first = min(found, key=lambda origin: (origin.kernel.place, repr(origin.getter)))
        if position is None:
            how = "returns"
        elif position == OBJECT:
            how = "stores in its object"
        else:
            how = f"stores in `{function.parameters[position].name}`"
        uses = self._model.reader.ask(function.file, queries.first_use(function, word))
        via = f" from `{first.getter.name}`" if first.getter else ""
        text = f"`{function.name}` {how} the address of `{first.kernel.first.name}`{via}"
        chain = (step(function.file, uses[0] if uses else function.token, text),)
        kernels = {origin.kernel for origin in found}
        if position is None:
            return Getter(how, chain, kernels)
        sure = flow.output(lowered, position, (ANY,), Relation.VALUE, only_sure=True)
        return Getter(how, chain, kernels, is_guess=not kernels_among(sure))


def is_shared(model: Model, entity: Entity) -> bool:
    """What only one source can name has one address, whatever its linkage."""
    return any(model.graph.seen_by(d.file) & model.graph.headers for d in entity.declarations)


def _is_folded(static: Static, values: list[Expression]) -> bool:
    """A constant that is one address leaves no object to share."""
    written = static.variable.type
    is_constant = not static.is_state or written.is_const
    is_one = all(
        not isinstance(part, code.Call) and not (isinstance(part, code.Braces) and part.items[1:])
        for part in code.walk(*values)
    )
    is_constexpr = not static.is_state and not written.is_const
    is_scalar = not written.is_array and "<" not in written.words
    return is_constant and is_scalar and (is_one or (is_constexpr and written.name == ("auto",)))


def launched_names(model: Model, function: Declaration) -> set[Expression]:
    return {call.callee for call in model.calls.calls_in(function, "<<<")}


def _only_launched(model: Model, function: Declaration) -> set[str]:
    has_launch = function.file.mentions("<<<")
    kernels = model.shared(plainly_launched, function) if has_launch else ()
    return {kernel.first.name for kernel in kernels}
