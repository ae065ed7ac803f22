"""Everything that has to be hidden, with its evidence, its hazards and its partners."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from cccl_fix.analysis.dataflow.origins import FromInput, FromLambdaParameter, Static
from cccl_fix.analysis.dataflow.paths import HANDLE
from cccl_fix.analysis.kernels.addresses import KernelAddresses
from cccl_fix.analysis.kernels.doubtful_calls import cleared_by_libclang
from cccl_fix.analysis.kernels.fix_groups import FixGroups
from cccl_fix.analysis.kernels.kernel_sets import kernel_set
from cccl_fix.analysis.kernels.launch_state import SetUps, is_symbol
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.kernels.residual_interposition import way_around
from cccl_fix.analysis.kernels.standard_callers import lambda_escapes
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.symbol_flow import SymbolFlow
from cccl_fix.analysis.project.builds import Builds
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.safety.hiding import Hazards
from cccl_fix.analysis.safety.inlining import can_force_inline
from cccl_fix.analysis.safety.skipped_settings import shared_deciders
from cccl_fix.analysis.sema.entities import Entity, leading
from cccl_fix.analysis.sema.linkage import Linkage, can_be_static, has_vague_linkage
from cccl_fix.facts.code import Local
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.findings import Step
from cccl_fix.preprocess.files import SourceFile

Kind = Literal["kernel", "pointer", "cache", "symbol"]


class Exposure:
    """A candidate, going by what is written. All else is worked out when it is asked for."""

    def __init__(
        self,
        symbols: "InterposableSymbols",
        kind: Kind,
        entity: Entity,
        detail: str = "",
        evidence: tuple[Step, ...] = (),
    ) -> None:
        self._symbols = symbols
        self._model = symbols.model
        self.kind = kind
        self.entity = entity
        """What gets the attribute. For a local static that is its function."""
        self.subject = entity.first
        self.token = entity.first.token
        """The name to report: the subject's own, or that of a static inside it."""
        self.symbol = entity.first.qualified_name
        self.detail = detail
        self.evidence = evidence
        self.is_cleared = False
        """It rests on a guessed call, which libclang shows to go elsewhere."""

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
    def is_ruled_out(self) -> bool:
        return self._needs_second_library and self._model.shared(Builds).cannot_export(self.entity)

    @property
    def yields_to_flag(self) -> bool:
        """Whether the project's own build decides its visibility, and hiding is all it takes."""
        model, entity = self._model, self.entity
        is_private = model.shared(Sharing).is_private(self.subject.file)
        return (
            is_private and self._needs_second_library and model.shared(Builds).follows_flags(entity)
        )

    @property
    def _needs_second_library(self) -> bool:
        """A set-up can also go wrong between two sources, whatever is exported."""
        group = self._symbols.groups.of.get(self.entity)
        return not (group and group.per_source)

    @cached_property
    def needs_static(self) -> bool:
        """Whether hiding is not enough, and internal linkage is."""
        group = self._symbols.groups.of.get(self.entity)
        if group and group.per_source:
            if not group.takes_static:
                return False
            if self.entity in group.per_source:
                return True
        return self._is_run_by_library and can_be_static(self.entity)

    @cached_property
    def _is_run_by_library(self) -> bool:
        return self.kind != "kernel" and self._symbols.has_escaping_lambda(self.entity)

    @cached_property
    def _way_around(self) -> str:
        if self.kind == "kernel" or self.needs_static:
            return ""
        if self._is_run_by_library:
            owner = self.entity.first.owner
            if not (owner and self._model.shared(Linkage).is_written_hidden(owner)):
                return "an exported template of `std` runs its lambda, so hiding it is not enough"
        made_by = self._model.shared(PointerFlow).constructed_by.get(self.entity, "")
        return way_around(self._model, self.entity, made_by)

    @cached_property
    def unmarked(self) -> list[Declaration]:
        """The declarations that lack the attribute or keyword. Empty if all is well."""
        linkage = self._model.shared(Linkage)
        if (self.needs_static or self._way_around) and linkage.of(self.entity) != "internal":
            return leading(self.entity, self._model.graph)
        return linkage.exposed_declarations(self.entity)

    @property
    def is_judged(self) -> bool:
        return self._model.shared(Linkage).is_judged(self.entity)

    @cached_property
    def can_force_inline(self) -> bool:
        is_wanted = self.kind == "pointer" and (
            self._model.project.config.force_inline
            or (_is_missed_by_clang(self.subject) and bool(self.unmarked))
        )
        return is_wanted and not self.needs_static and can_force_inline(self._model, self.entity)

    @property
    def veto(self) -> str:
        if not self.unmarked:
            return ""
        return self._model.shared(Hazards).veto(self.entity) or self._way_around

    def hazards(self) -> Iterator[str]:
        if self.unmarked:
            yield from self._model.shared(Hazards).of_hiding(
                self.entity, self._symbols.local_caches
            )
            groups = self._symbols.groups
            kernels = {self.entity}
            if group := groups.of.get(self.entity):
                yield from group.hazards
                kernels = group.kernels if self.needs_static else kernels
            yield from sorted(h for k in kernels for h in groups.kernel_hazards.get(k, ()))
            yield from sorted({h for k in kernels for h in shared_deciders(self._model, k)})

    def partners(self) -> "list[Exposure]":
        """Those that have to be hidden together with it."""
        related = self._symbols.partners.get(self, ()) if self.unmarked else ()
        return [
            other
            for other in related
            if other.is_in_library and other.unmarked and not other.is_cleared
            if not other.is_ruled_out
        ]


class InterposableSymbols:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._flow = model.shared(PointerFlow)
        self.groups = model.shared(FixGroups)
        self._sources = model.shared(KernelAddresses).getters
        self.local_caches: set[Local] = set()
        self._kernels_of: dict[Exposure, set[Entity]] = {}
        self._chosen_by = {entity: getter.kernels for entity, getter in self._sources.items()}
        """The kernels whose addresses each getter or table hands out."""
        others = [*self._pointer_functions(), *self._statics()]
        others += self._parts({exposure.entity for exposure in others})
        candidates = [*self._kernels(), *others, *self._symbol_functions()]
        self.partners = self._pair(candidates)
        self.reported = [
            each for each in candidates if self._is_reported(each.homes) and each.is_in_library
        ]
        partners = (
            p for each in self.reported for p in self.partners.get(each, ()) if p.is_in_library
        )
        model.shared(Linkage).prepare(each.entity for each in (*self.reported, *partners))

    def _is_reported(self, homes: list[SourceFile]) -> bool:
        return any(map(self.model.scope.reports, homes))

    def _kernels(self) -> list[Exposure]:
        """Those that can be reported, and those that go with something else."""
        model = self.model
        wanted = [
            kernel
            for kernel in model.kernels.in_libraries
            if self._is_reported([kernel.file, (kernel.generator or kernel).file])
        ]
        groups = set(self.groups.of.values())
        cached = set[Entity]().union(*self._kernels_of.values(), *(s.kernels for s in groups))
        others = sorted(
            cached, key=lambda k: (k.first.file.index, k.first.token.start, k.first.name)
        )
        entities = dict.fromkeys([*map(model.lookup.entity, wanted), *others])
        return [Exposure(self, "kernel", entity) for entity in entities]

    def _pointer_functions(self) -> Iterator[Exposure]:
        flow = self._flow
        cleared = cleared_by_libclang(self.model, flow) - self._sources.keys()
        for entity in dict.fromkeys([*list(flow.sinks), *self._sources, *flow.wrappers]):
            if handing := self._handing_on(flow, entity, "pointer", "kernel pointer"):
                handing.is_cleared = entity in cleared
                yield handing
            elif source := self._sources.get(entity):
                detail = f"{source.how} the address of a kernel"
                yield Exposure(self, "pointer", entity, detail, source.chain)
            elif chain := flow.wrappers.get(entity):
                detail = "hands its arguments to the runtime function that it is instantiated with"
                yield Exposure(self, "pointer", entity, detail, chain)

    def _symbol_functions(self) -> Iterator[Exposure]:
        flow = self.model.shared(SymbolFlow)
        found = (self._handing_on(flow, e, "symbol", "device symbol") for e in list(flow.sinks))
        return filter(None, found)

    def _handing_on(
        self, flow: PointerFlow, entity: Entity, kind: Kind, what: str
    ) -> Exposure | None:
        # A handle means the same in every library.
        sinks = [s for s in flow.sinks.get(entity, {}).values() if HANDLE not in s.source.fields]
        given = [sink for sink in sinks if isinstance(sink.source, FromInput)]
        # A lambda has linkage only if the function around it is inline or a template.
        sink = next(iter(given or (sinks if has_vague_linkage(entity) else [])), None)
        if sink is None:
            return None
        is_in_lambda = isinstance(sink.source, FromLambdaParameter)
        holder = "has a lambda that hands" if is_in_lambda else "hands"
        detail = f"{holder} the {what} `{sink.name}` to the CUDA runtime"
        return Exposure(self, kind, entity, detail, sink.chain)

    def _statics(self) -> Iterator[Exposure]:
        caches = self.model.shared(SetUps).caches
        for static, cache in caches.items():
            detail = "guards or remembers a runtime call on a kernel"
            yield from self._static(static, cache.kernels, detail, cache.chain)
        for static, kernels, chain in self.model.shared(KernelAddresses).tables():
            if static not in caches:
                holder = self.model.lookup.entity(static.holder)
                self._chosen_by[holder] = self._chosen_by.get(holder, set()) | kernels
                yield from self._static(static, kernels, "holds the address of a kernel", chain)

    def _static(
        self, static: Static, kernels: set[Entity], detail: str, chain: tuple[Step, ...]
    ) -> Iterator[Exposure]:
        variable, function = static.variable, static.function
        if isinstance(variable, Local):
            self.local_caches.add(variable)
        entity = self.model.lookup.entity(static.holder)
        if is_symbol(entity):
            exposure = Exposure(self, "cache", entity, detail, chain)
            if function:
                exposure.subject, exposure.token = function, variable.token
                exposure.symbol = f"{function.qualified_name}::{variable.name}"
            self._kernels_of[exposure] = kernels
            yield exposure

    def _parts(self, known: set[Entity]) -> Iterator[Exposure]:
        for entity, part in self.groups.parts.items():
            if entity not in known and has_vague_linkage(entity):
                yield Exposure(self, "cache", entity, part.does, part.chain)

    def has_escaping_lambda(self, entity: Entity) -> bool:
        model = self.model
        for function in entity.definitions if has_vague_linkage(entity) else ():
            if function.kind == "function" and model.reader.body(function).lambdas:
                uses = [*self._flow.uses_in(function), *model.shared(SymbolFlow).uses_in(function)]
                if lambda_escapes(
                    model,
                    function,
                    [use.site for use in uses] + list(model.shared(SetUps).calls.get(function, ())),
                ):
                    return True
        return False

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
        related = {exposure.entity, *self._kernels_of.get(exposure, ())}
        if group := self.groups.of.get(exposure.entity):
            related.update(group.members, group.kernels)
        # Whatever decides which copy is launched, or in which runtime, needs a set-up to match.
        launched = set(self._chosen_by.get(exposure.entity, ()))
        if exposure.kind == "pointer":
            suppliers = self._flow.suppliers(exposure.entity)
            related |= suppliers & self._sources.keys()
            uses = (use for d in exposure.entity.definitions for use in self._flow.uses_in(d))
            launched |= suppliers | kernel_set(self.model, [u for u in uses if u.launches]).kernels
        return related | self.groups.configuring(launched)


def _is_missed_by_clang(function: Declaration) -> bool:
    """clang 16 drops the visibility of a member template of a class template."""
    owner = function.owner
    return bool(function.template_parameters and owner and owner.is_templated)


def exposures(model: Model, kind: Kind) -> list[Exposure]:
    """The candidates that can be reported."""
    return [each for each in model.shared(InterposableSymbols).reported if each.kind == kind]
