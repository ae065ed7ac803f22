"""Everything that has to be hidden, with its evidence, its hazards and its partners."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from cccl_fix.analysis.caches import LaunchCache, Static, launch_caches
from cccl_fix.analysis.entities import Entity
from cccl_fix.analysis.flow import Flow
from cccl_fix.analysis.hazards import Hazards
from cccl_fix.analysis.imports import sees_a_body
from cccl_fix.analysis.linkage import Linkage, has_vague_linkage
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.nvrtc import RuntimeCompiled
from cccl_fix.findings import Step
from cccl_fix.frontend.code import Local
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.specifiers import Trait
from cccl_fix.source.files import SourceFile
from cccl_fix.source.tokens import Token

Kind = Literal["kernel", "pointer", "cache"]


class Exposure(Struct, eq=False):
    kind: Kind
    entity: Entity
    """What gets the attribute. For a local static that is its function."""
    subject: Declaration
    token: Token
    """The name to report: the subject's own, or that of a static inside it."""
    symbol: str
    detail: str = ""
    evidence: tuple[Step, ...] = ()
    unmarked: list[Declaration] = []
    """The declarations that lack the attribute. Empty if it is hidden already."""
    veto: str = ""
    hazards: list[str] = []
    partners: "list[Exposure]" = []
    can_force_inline: bool = False
    passed_over: str = ""
    """Why it is in no library."""

    @property
    def homes(self) -> list[SourceFile]:
        """Its file, and those of the macros that write it."""
        macros = filter(None, (self.subject.generator, self.token.macro))
        return [self.subject.file, *(macro.file for macro in macros)]

    @property
    def key(self) -> str:
        return f"{self.kind} {self.symbol} {self.subject.file.bit.bit_length()} {self.token.start}"


def exposures(model: Model) -> list[Exposure]:
    return _Survey(model).run()


class _Survey:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._flow = model.shared(Flow)
        self._caches = model.shared(launch_caches)
        self._linkage = model.shared(Linkage)
        self._hazards = model.shared(Hazards)

    def run(self) -> list[Exposure]:
        caches = {self._cache(static, cache): cache for static, cache in self._caches.items()}
        caches = {e: cache for e, cache in caches.items() if self._is_shared(e)}
        kernels = [_exposure("kernel", kernel) for kernel in self._model.kernels]
        found = self._asked_about([*kernels, *self._pointer_functions(), *caches], caches)
        self._linkage.prepare(exposure.entity for exposure in found)
        wants_inlining = self._model.project.config.force_inline
        for exposure in found:
            exposure.unmarked = self._linkage.exposed_declarations(exposure.entity)
            if wants_inlining and exposure.kind == "pointer":
                exposure.can_force_inline = self._can_force_inline(exposure.entity)
        found = [exposure for exposure in found if exposure.unmarked or exposure.can_force_inline]
        for exposure in found:
            self._judge(exposure)
        self._pair([exposure for exposure in found if exposure.unmarked], caches)
        return found

    def _asked_about(
        self, found: list[Exposure], caches: dict[Exposure, LaunchCache]
    ) -> list[Exposure]:
        """Those that can be reported in the files checked, and their partners."""
        is_checked = self._model.project.is_checked
        asked = {e.entity for e in found if any(is_checked(file.path) for file in e.homes)}
        kept = set(asked)
        for exposure in found:
            if (related := self._related(exposure, caches)) & asked:
                kept |= related
        return [exposure for exposure in found if exposure.entity in kept]

    def _related(self, exposure: Exposure, caches: dict[Exposure, LaunchCache]) -> set[Entity]:
        related = {exposure.entity}
        if exposure in caches:
            related |= caches[exposure].kernels
        elif exposure.kind == "pointer":
            related |= self._flow.suppliers(exposure.entity) & self._flow.sources.keys()
        return related

    def _pointer_functions(self) -> Iterator[Exposure]:
        flow = self._flow
        for entity in dict.fromkeys([*flow.sinks, *flow.sources]):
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
                yield _exposure("pointer", entity, detail, sink.chain)
            elif source := flow.sources.get(entity):
                detail = f"{source.how} the address of a kernel"
                yield _exposure("pointer", entity, detail, source.chain)

    def _cache(self, static: Static, cache: LaunchCache) -> Exposure:
        variable, function = static
        holder = function or variable
        assert isinstance(holder, Declaration)
        exposure = _exposure("cache", self._model.lookup.entity(holder), "", cache.chain)
        if function:
            exposure.subject, exposure.token = function, variable.token
            exposure.symbol = f"{function.qualified_name}::{variable.name}"
        return exposure

    @staticmethod
    def _is_shared(cache: Exposure) -> bool:
        """Whether the static is a symbol at all. That of an ordinary function is local."""
        entity = cache.entity
        return has_vague_linkage(entity) or (entity.first.kind == "variable" and entity.is_member)

    def _judge(self, exposure: Exposure) -> None:
        model, entity = self._model, exposure.entity
        files = [d.file for d in entity.definitions or entity.declarations]
        hidden_sources = model.project.settings.hidden_sources
        if self._is_program(exposure.subject.file):
            exposure.passed_over = "tests, examples and programs"
        elif all(file.path in hidden_sources for file in files) and not entity.may(Trait.EXPORTED):
            exposure.passed_over = "sources built with hidden visibility"
        elif model.shared(RuntimeCompiled).only(exposure.subject.file):
            exposure.passed_over = "files that only NVRTC compiles"
        if exposure.unmarked:
            statics = [s.variable for s in self._caches if isinstance(s.variable, Local)]
            exposure.veto = self._hazards.veto(entity)
            exposure.hazards = list(dict.fromkeys(self._hazards.of_hiding(entity, statics)))

    def _is_program(self, file: SourceFile) -> bool:
        def defines_main() -> bool:
            found = self._model.names.named("main", within=file.bit)
            return any(d.is_definition and not d.scope and d.presence.usually for d in found)

        return self._model.project.roles.is_program(file, defines_main)

    def _pair(self, found: list[Exposure], caches: dict[Exposure, LaunchCache]) -> None:
        by_entity: dict[Entity, list[Exposure]] = {}
        for exposure in found:
            by_entity.setdefault(exposure.entity, []).append(exposure)
        for exposure in found:
            related = self._related(exposure, caches)
            for other in (e for entity in related for e in by_entity.get(entity, ())):
                if other is not exposure and other not in exposure.partners:
                    exposure.partners.append(other)
                    other.partners.append(exposure)

    def _can_force_inline(self, entity: Entity) -> bool:
        blockers = (Trait.FORCE_INLINE, Trait.NO_INLINE, Trait.VIRTUAL, Trait.EXPORTED)
        bodies = [d for d in entity.declarations if d.is_definition]
        return (
            entity.first.kind == "function"
            and has_vague_linkage(entity)
            and not any(map(entity.may, blockers))
            and not entity.specializations
            and not entity.instantiations
            and all(p.type.words != ("...",) for p in entity.first.parameters)
            and all(sees_a_body(self._model, d, bodies) for d in entity.declarations)
            and self._linkage.of(entity) != "internal"
            and not self._is_recursive(entity)
        )

    def _is_recursive(self, entity: Entity) -> bool:
        model, flow = self._model, self._flow
        names = {other.first.name for other in (*flow.sinks, *flow.sources)}
        reached = [entity]
        for caller in reached:
            for function in caller.definitions:
                for call in model.reader.body(function).calls:
                    if call.word in names or (not call.word and "operator()" in names):
                        callees = model.lookup.callees(call, function).entities
                        if entity in callees:
                            return True
                        reached += [callee for callee in callees if callee not in reached]
        return False


def _exposure(
    kind: Kind, entity: Entity, detail: str = "", evidence: tuple[Step, ...] = ()
) -> Exposure:
    first = entity.first
    return Exposure(kind, entity, first, first.token, first.qualified_name, detail, evidence)
