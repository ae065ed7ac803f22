"""The functions that hand out the address of a kernel."""

from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import follow_callers
from cccl_fix.analysis.kernels.pointers import Flow
from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.origins import (
    ANY_FIELD,
    THIS,
    can_hold_kernel,
    in_order,
)
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.code import Expression, Local
from cccl_fix.facts.declarations import Declaration
from cccl_fix.findings import Step


class Source(NamedTuple):
    """A function hands out the address of a kernel."""

    how: str
    kernel: Entity
    chain: tuple[Step, ...]


class HandOuts:
    """Solved forwards from the kernels' names."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._flow = model.shared(Flow)
        self.sources: dict[Entity, Source] = {}
        self.naming_kernels: dict[Declaration, None] = {}
        """The functions and variables that name a kernel, or something that hands one out."""
        self._variables: set[str] = set()
        names, within = sorted(model.kernels.names), model.scope.libraries
        follow_callers(model.reader, names, self._learn, within, self._learn_variable)
        self._flow.learn_from_programs(entity.first.name for entity in self.sources)

    def _learn_variable(self, variable: Declaration) -> Iterator[str]:
        if self._model.tracer.starts_as_kernel(variable):
            self.naming_kernels[variable] = None
            if variable.name not in self._variables:
                self._variables.add(variable.name)
                yield variable.name

    def _learn(self, function: Declaration, word: str) -> Iterator[str]:
        self.naming_kernels[function] = None
        if word in self._variables or self._names_source(word, function):
            source = next(self._hand_outs(function, word), None)
            if source and (entity := self._model.lookup.entity(function)) not in self.sources:
                self.sources[entity] = source
                yield function.name

    def _names_source(self, word: str, function: Declaration) -> bool:
        """Or a kernel. Far more functions only have a namesake, such as `get`."""
        model, body = self._model, self._model.reader.body(function)
        lookup = model.lookup
        for call in (call for call in body.calls if call.word == word):
            if any(entity in self.sources for entity in lookup.likely_callees(call, function)):
                return True
        return any(
            model.kernels.named_by(name, function)
            or any(
                lookup.entity(d) in self.sources for d in lookup.declarations(name.parts, function)
            )
            for name in body.names
            if name.parts[-1] == word
        )

    def _hand_outs(self, function: Declaration, word: str) -> Iterator[Source]:
        model = self._model
        body = model.reader.body(function)
        if not self._lets_out(word, function, body):
            return
        outputs: list[tuple[int | None, str]] = [(None, "returns")]
        outputs += [(i, f"stores in `{p.name}`") for i, p in enumerate(function.parameters)]
        outputs += [(THIS, "stores in its object")] if model.lookup.class_of(function) else []
        for slot, how in outputs:
            for origin in in_order(model.tracer.results(function, slot, (ANY_FIELD,))):
                if isinstance(kernel := origin.source, Entity):
                    uses = model.reader.ask(function.file, queries.first_use(function, word))
                    token = uses[0] if uses else function.token
                    via = f" from `{origin.through.name}`" if origin.through else ""
                    text = f"`{function.name}` {how} the address of `{kernel.first.name}`{via}"
                    yield Source(how, kernel, (step(function.file, token, text),))

    def _lets_out(self, word: str, function: Declaration, body: code.Body) -> bool:
        """False for most functions, which only launch or configure the kernels that they name."""
        handed: list[Expression] = []
        for use in self._flow.uses_in(function):
            if not use.callee or not can_hold_kernel(use.callee.first.type):
                handed += (*use.call.arguments, use.value)
        spent = set(code.walk(*handed))
        holders: set[Local] = set()
        if word in self._model.kernels.names and all(
            n in spent for n in body.names if n.parts[-1] == word
        ):
            return False

        def has_it(*values: Expression) -> bool:
            names = (
                p.name if isinstance(p, code.Member) else p
                for p in code.walk(*values)
                if p not in spent
            )
            return any(
                isinstance(n, code.Name)
                and (n.local in holders if n.local else n.parts[-1] == word)
                for n in names
            )

        for local in body.locals:
            if has_it(*local.values):
                holders.add(local)
        arguments = (argument for call in body.calls for argument in call.arguments)
        return has_it(*body.returns, *(a.value for a in body.assignments), *arguments)
