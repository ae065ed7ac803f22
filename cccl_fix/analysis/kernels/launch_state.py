"""Finds the calls that set up a kernel, and the statics that guard or remember them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import follow_callers
from cccl_fix.analysis.dependence import Dependence, Ties
from cccl_fix.analysis.kernels.pointers import Flow, KernelUse
from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.origins import Origin
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.linkage import has_vague_linkage
from cccl_fix.analysis.statics import Static
from cccl_fix.facts.code import Call, Local, Member
from cccl_fix.facts.declarations import Declaration
from cccl_fix.findings import Step


class SetUpCall(NamedTuple):
    """A call that configures a kernel or asks about one, and launches nothing."""

    call: Call
    kernels: frozenset[Entity]
    is_of_input: bool
    """Whether the kernel comes from the function's callers."""
    chain: tuple[Step, ...]
    configures: bool
    is_per_source: bool
    """It configures a kernel of which each source may have its own copy."""
    helpers: frozenset[Entity]
    """Those through which it reaches the runtime."""
    getters: frozenset[Entity]
    """The functions that hand it the kernel."""
    gives_handle: bool


class LaunchCache:
    def __init__(self, chain: tuple[Step, ...]) -> None:
        self.chain = chain
        self.kernels: set[Entity] = set()
        self.uses: dict[Declaration, list[SetUpCall]] = defaultdict(list)
        self.predicates: dict[Declaration, None] = {}
        """The other functions through which it is read."""
        self.other_fields: list[str] = []


class Named(NamedTuple):
    kernels: set[Entity]
    is_of_input: bool
    is_per_source: bool
    getters: set[Declaration]


def named_kernels(model: Model, uses: Iterable[KernelUse], function: Declaration) -> Named:
    origins = [o for use in uses for o in model.tracer.origins(use.value, function, use.fields)]
    kernels = {origin.source for origin in origins if isinstance(origin.source, Entity)}
    is_per_source = any(map(has_copy_per_source, kernels)) and not any(map(_is_kept, origins))
    getters = {origin.through for origin in origins if origin.kind == "kernel" and origin.through}
    return Named(kernels, any(o.kind == "input" for o in origins), is_per_source, getters)


def has_copy_per_source(kernel: Entity) -> bool:
    """nvcc 13 makes every kernel template `static`."""
    first = kernel.first
    return first.file.is_header and (first.is_templated or first.is_internal)


def _is_kept(origin: Origin) -> bool:
    """A variable that all sources share gives them one address, unless the compiler folds it."""
    if origin.kind != "static" or not isinstance(origin.source, Local | Declaration):
        return False
    static = Static(origin.source, origin.through)
    return static.is_state and not static.variable.type.is_const and not static.holder.is_internal


class SetUps:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._flow = model.shared(Flow)
        self.calls: dict[Declaration, list[SetUpCall]] = {}
        self.helpers: dict[Entity, dict[Call, SetUpCall]] = {}
        """The functions that set up a kernel, and leave the launch to others."""
        self.caches: dict[Static, LaunchCache] = {}
        self.unexplained: dict[tuple[Static, Declaration], set[Entity]] = {}
        """Statics that decide whether a function configures these kernels, and may be settings."""
        self._words = {word for word, e in self._flow.entry_words.items() if not e.launches}
        words, within = sorted(self._words), model.scope.libraries
        follow_callers(model.reader, words, self._examine, within, self._examine_initializer)

    def _examine_initializer(self, variable: Declaration) -> list[str]:
        """As in `static inline const int blocks = ask(kernel);`."""
        if variable.is_definition and not variable.is_closure:
            lookup = self._model.lookup
            declared = lookup.members(lookup.written_owners(variable), variable.name)
            first = declared[0] if declared else variable
            if not first.is_field:
                for set_up in self._calls_in(variable):
                    self._record(Static(first, None), set_up, variable)
        return []

    def _calls_in(self, function: Declaration) -> list[SetUpCall]:
        calls = self._flow.calls_in(function)
        asking = (call for word, call in calls if word in self._words)
        return [found for call in asking if (found := self._set_up(call, function))]

    def _kernels(self, set_up: SetUpCall, function: Declaration) -> set[Entity]:
        entity = self._model.lookup.entity(function)
        passed = self._flow.kernels_passed_to(entity) if set_up.is_of_input else set()
        return passed | set_up.kernels

    def _record(self, static: Static, set_up: SetUpCall, function: Declaration) -> LaunchCache:
        cache = self.caches.setdefault(static, LaunchCache(set_up.chain))
        cache.kernels |= self._kernels(set_up, function)
        cache.uses[function].append(set_up)
        return cache

    def _examine(self, function: Declaration, _: str) -> Iterator[str]:
        found = self._calls_in(function)
        if not found or self.calls.get(function) == found:
            return
        self.calls[function] = found
        dependence = self._model.shared(Dependence, function)
        entity = self._model.lookup.entity(function)
        for set_up in found:
            written = self._flow.detours_in(function).implied.get(set_up.call, set_up.call)
            ties = dependence.ties(written, configures=set_up.configures)
            self._tie(ties, set_up, function)
            known = self.helpers.get(entity, {}).get(set_up.call)
            if known and not _adds_to(known, set_up):
                continue
            fills_cache = any(s in self.caches and s.function is not function for s in ties.filled)
            has_effect = (
                set_up.configures
                or fills_cache
                or dependence.lets_answer_out(written, is_handle=set_up.gives_handle)
            )
            if has_effect and not self._launches(function, set_up):
                self.helpers.setdefault(entity, {})[set_up.call] = set_up
                self._words.add(function.name)
                yield function.name

    def _tie(self, ties: Ties, set_up: SetUpCall, function: Declaration) -> None:
        dependence = self._model.shared(Dependence, function)
        remembered = (s for s in ties.filled if self._is_remembered(s, ties.guards, function))
        for static in dict.fromkeys([*ties.guards, *remembered]):
            cache = self._record(static, set_up, function)
            readers = (p for p, read in ties.predicates.items() if static in read)
            cache.predicates.update(dict.fromkeys(readers))
            if static.function is not function:
                cache.other_fields = dependence.other_state_in(static)
        for static in ties.unexplained:
            self.unexplained[static, function] = self._kernels(set_up, function)

    def _is_remembered(self, static: Static, guards: list[Static], function: Declaration) -> bool:
        """A static that an answer only flows into, such as a logger, has to stay shared."""
        if static.function is function or self._model.shared(Dependence, function).consults(static):
            return True
        if static.function:
            return False
        variable, reader = static.holder, self._model.reader
        if any(not guard.function and guard.holder.parent is variable.parent for guard in guards):
            return True
        within = self._model.scope.libraries & self._model.graph.seen_by(variable.file)
        return any(
            other.name in self._flow.launching_words
            and self._model.shared(Dependence, other).consults(static)
            for other in reader.host_code_with(variable.name, within)
        )

    def _set_up(self, call: Call, function: Declaration) -> SetUpCall | None:
        model = self._model
        entry = self._flow.entry_point(call, function)
        helpers: list[Entity] = []
        if entry is None:
            entities, is_guess = model.lookup.callees(call, function)
            if not is_guess or all(entity in self.helpers for entity in entities):
                helpers = [entity for entity in entities if entity in self.helpers]
        if not helpers and (entry is None or entry.launches):
            return None
        inner = [each for entity in helpers for each in self.helpers[entity].values()]
        named = named_kernels(model, self._flow.uses_in_call(call, function), function)
        here = step(function.file, call.first, f"`{function.name}` calls `{call.word}`")
        configures = entry.configures if entry else any(each.configures for each in inner)
        return SetUpCall(
            call,
            frozenset(named.kernels.union(*(each.kernels for each in inner))),
            named.is_of_input,
            (here, *(inner[0].chain if inner else ())),
            configures,
            (configures and named.is_per_source) or any(each.is_per_source for each in inner),
            frozenset(helpers),
            frozenset(map(model.lookup.entity, named.getters)),
            entry.gives_handle if entry else all(each.gives_handle for each in inner),
        )

    def _launches(self, function: Declaration, set_up: SetUpCall) -> bool:
        """Whether it goes on to launch, so that it holds the whole sequence.

        A launch of another kernel counts only after a helper's query, which stands for them all.
        """
        model, flow, kernels = self._model, self._flow, set_up.kernels
        any_will_do = bool(set_up.helpers) and not set_up.configures
        reached = [function]
        for caller in reached:
            for use in (use for use in flow.uses_in(caller) if use.launches):
                launched, is_of_input, *_ = named_kernels(model, [use], caller)
                if any_will_do or is_of_input or not launched or not kernels or launched & kernels:
                    return True
            for call in (call for call in model.reader.body(caller).calls if not call.launch):
                is_known = call.word in flow.launching_words
                if is_known or (any_will_do and self._may_lead_to_launch(call)):
                    entities = model.lookup.callees(call, caller).entities
                    found = (d for e in entities for d in e.definitions if d not in reached)
                    reached += [d for d in found if is_known or d.file in flow.launching_files]
        return False

    def _may_lead_to_launch(self, call: Call) -> bool:
        if isinstance(call.callee, Member):
            return True
        is_template = call.name is not None and call.name.template_arguments is not None
        return is_template and any(f.mentions(call.word) for f in self._flow.launching_files)


def _adds_to(known: SetUpCall, new: SetUpCall) -> bool:
    return known._replace(chain=()) != new._replace(chain=())


def is_symbol(holder: Entity) -> bool:
    """Whether every library that uses it has a copy. An ordinary function's static is local."""
    return has_vague_linkage(holder) or (holder.first.kind == "variable" and holder.is_member)
