"""Everything that has to be hidden, with its evidence, its hazards and its partners."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from cccl_fix.analysis.caches import LaunchCache, Static, launch_caches
from cccl_fix.analysis.entities import Entity
from cccl_fix.analysis.flow import Flow
from cccl_fix.analysis.hazards import Hazards
from cccl_fix.analysis.inlining import can_force_inline
from cccl_fix.analysis.linkage import Linkage, has_vague_linkage
from cccl_fix.analysis.model import Model
from cccl_fix.facts.code import Local
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.findings import Step
from cccl_fix.preprocess.files import SourceFile

Kind = Literal["kernel", "pointer", "cache"]


class Exposure:
    """A candidate, going by what is written. All else is worked out when it is asked for."""

    def __init__(
        self,
        survey: "Survey",
        kind: Kind,
        entity: Entity,
        detail: str = "",
        evidence: tuple[Step, ...] = (),
    ) -> None:
        self._survey = survey
        self._model = survey.model
        self.kind = kind
        self.entity = entity
        """What gets the attribute. For a local static that is its function."""
        self.subject = entity.first
        self.token = entity.first.token
        """The name to report: the subject's own, or that of a static inside it."""
        self.symbol = entity.first.qualified_name
        self.detail = detail
        self.evidence = evidence

    @property
    def homes(self) -> list[SourceFile]:
        """Its file, and those of the macros that write it."""
        macros = filter(None, (self.subject.generator, self.token.macro))
        return [self.subject.file, *(macro.file for macro in macros)]

    @cached_property
    def is_in_library(self) -> bool:
        scope, entity, file = self._model.scope, self.entity, self.subject.file
        is_hidden = all(
            scope.is_built_hidden(d.file) for d in entity.definitions or entity.declarations
        )
        if is_hidden and not entity.may(Specifier.EXPORTED):
            return False
        return not scope.is_program(file) and not scope.runtime_compiled.only(file)

    @cached_property
    def unmarked(self) -> list[Declaration]:
        """The declarations that lack the attribute. Empty if it is hidden already."""
        return self._model.shared(Linkage).exposed_declarations(self.entity)

    @cached_property
    def can_force_inline(self) -> bool:
        is_wanted = self._model.project.config.force_inline and self.kind == "pointer"
        return is_wanted and can_force_inline(self._model, self.entity)

    @property
    def veto(self) -> str:
        return self._model.shared(Hazards).veto(self.entity) if self.unmarked else ""

    def hazards(self) -> Iterator[str]:
        if self.unmarked:
            yield from self._model.shared(Hazards).of_hiding(self.entity, self._survey.local_caches)

    def partners(self) -> "list[Exposure]":
        """Those that have to be hidden together with it."""
        related = self._survey.partners.get(self, ()) if self.unmarked else ()
        return [other for other in related if other.is_in_library and other.unmarked]


class Survey:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._flow = model.shared(Flow)
        found = model.shared(launch_caches)
        self.local_caches = {s.variable for s in found if isinstance(s.variable, Local)}
        caches = {self._cache(static, cache): cache for static, cache in found.items()}
        self._caches = {e: cache for e, cache in caches.items() if _is_symbol(e.entity)}
        candidates = [*self._kernels(), *self._pointer_functions(), *self._caches]
        self.partners = self._pair(candidates)
        self.reported = [
            each for each in candidates if self._is_reported(each.homes) and each.is_in_library
        ]
        partners = (
            p for each in self.reported for p in self.partners.get(each, ()) if p.is_in_library
        )
        model.shared(Linkage).prepare(each.entity for each in (*self.reported, *partners))
        model.shared(Hazards).prepare(each.entity for each in self.reported)

    def _is_reported(self, homes: list[SourceFile]) -> bool:
        return any(map(self.model.scope.reports, homes))

    def _kernels(self) -> list[Exposure]:
        """Those that can be reported, and those that have a cache."""
        model = self.model
        wanted = [
            kernel
            for kernel in model.kernels.in_libraries
            if self._is_reported([kernel.file, (kernel.generator or kernel).file])
        ]
        model.reader.prefetch_named((kernel.name, "anything") for kernel in wanted)
        cached = {kernel for cache in self._caches.values() for kernel in cache.kernels}
        others = sorted(
            cached, key=lambda k: (k.first.file.index, k.first.token.start, k.first.name)
        )
        entities = dict.fromkeys([*map(model.lookup.entity, wanted), *others])
        return [Exposure(self, "kernel", entity) for entity in entities]

    def _pointer_functions(self) -> Iterator[Exposure]:
        flow = self._flow
        for entity in dict.fromkeys([*list(flow.sinks), *flow.sources]):
            sinks = [
                sink
                for sink in flow.sinks.get(entity, {}).values()
                # A lambda has linkage only if the function around it is inline or a template.
                if sink.slot is not None or has_vague_linkage(entity)
            ]
            if sinks:
                sink = min(sinks, key=lambda sink: sink.slot is None)
                holder = "hands" if sink.slot is not None else "has a lambda that hands"
                detail = f"{holder} the kernel pointer `{sink.name}` to the CUDA runtime"
                yield Exposure(self, "pointer", entity, detail, sink.chain)
            elif source := flow.sources.get(entity):
                detail = f"{source.how} the address of a kernel"
                yield Exposure(self, "pointer", entity, detail, source.chain)

    def _cache(self, static: Static, cache: LaunchCache) -> Exposure:
        variable, function = static
        holder = function or variable
        assert isinstance(holder, Declaration)
        exposure = Exposure(self, "cache", self.model.lookup.entity(holder), "", cache.chain)
        if function:
            exposure.subject, exposure.token = function, variable.token
            exposure.symbol = f"{function.qualified_name}::{variable.name}"
        return exposure

    def _pair(self, found: list[Exposure]) -> dict[Exposure, dict[Exposure, None]]:
        by_entity: dict[Entity, list[Exposure]] = defaultdict(list)
        for exposure in found:
            by_entity[exposure.entity].append(exposure)
        partners: dict[Exposure, dict[Exposure, None]] = defaultdict(dict)
        order = {exposure: index for index, exposure in enumerate(found)}
        for exposure in found:
            others = (e for entity in self._related(exposure) for e in by_entity.get(entity, ()))
            for other in sorted(others, key=order.__getitem__):
                if other is not exposure:
                    partners[exposure][other] = partners[other][exposure] = None
        return partners

    def _related(self, exposure: Exposure) -> set[Entity]:
        related = {exposure.entity}
        if exposure in self._caches:
            related |= self._caches[exposure].kernels
        elif exposure.kind == "pointer" and self._flow.sources:
            related |= self._flow.suppliers(exposure.entity) & self._flow.sources.keys()
        return related


def exposures(model: Model, kind: Kind) -> list[Exposure]:
    """The candidates that can be reported."""
    return [each for each in model.shared(Survey).reported if each.kind == kind]


def _is_symbol(holder: Entity) -> bool:
    """The static of an ordinary function is local."""
    return has_vague_linkage(holder) or (holder.first.kind == "variable" and holder.is_member)
