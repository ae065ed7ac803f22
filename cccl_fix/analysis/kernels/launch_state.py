"""Finds the calls that set up a kernel, and the statics that guard or remember them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cccl_fix.analysis.dataflow.call_sites import (
    CallSite,
    Trail,
    follow_callers,
    targets_of,
    trails_to,
)
from cccl_fix.analysis.dataflow.origins import (
    FromInput,
    FromKernel,
    FromOutside,
    FromStatic,
    Origin,
    Static,
)
from cccl_fix.analysis.dataflow.paths import HANDLE
from cccl_fix.analysis.kernels.answers import Answers
from cccl_fix.analysis.kernels.doubtful_calls import verdicts
from cccl_fix.analysis.kernels.guards import Dependences, Guards
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.kernels.residual_interposition import way_around
from cccl_fix.analysis.kernels.runtime import KERNEL_HANDLES
from cccl_fix.analysis.kernels.runtime_calls import sites_on
from cccl_fix.analysis.kernels.sinks import KernelUse
from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.linkage import has_vague_linkage
from cccl_fix.facts.code import Call, Member, bare
from cccl_fix.facts.declarations import Declaration
from cccl_fix.findings import Step


class KernelSet(NamedTuple):
    """What is known of the kernel that a call is given."""

    kernels: frozenset[Entity]
    is_of_input: bool
    """Whether it may come from the function's callers."""
    is_per_source: bool
    """Each source may have its own copy."""
    getters: frozenset[Declaration]


class SetUpCall(NamedTuple):
    """A call that configures a kernel or asks about one."""

    site: CallSite
    kernels: frozenset[Entity]
    is_of_input: bool
    chain: tuple[Step, ...]
    configures: bool
    is_per_source: bool
    """It configures a kernel of which each source may have its own copy."""
    helpers: frozenset[Entity]
    """Those through which it reaches the runtime."""
    getters: frozenset[Entity]
    """The functions that hand it the kernel."""
    gives_handle: bool
    takes_handle: bool
    is_vague: bool
    """It is reached only through a call that may mean many functions, most with no set-up."""


class LaunchCache:
    def __init__(self, chain: tuple[Step, ...]) -> None:
        self.chain = chain
        self.kernels: set[Entity] = set()
        self.uses: dict[Declaration, list[SetUpCall]] = defaultdict(list)
        self.predicates: dict[Declaration, None] = {}
        """The other functions through which it is read."""
        self.other_fields: list[str] = []
        self.may_be_setting = False
        self.unkeyed: dict[Declaration, SetUpCall] = {}
        """The functions in which it stands for whichever kernel they are given."""


def kernel_set(model: Model, uses: Iterable[KernelUse]) -> KernelSet:
    found = [use.origins for use in uses]
    return model.shared(_kernel_set, found[0] if len(found) == 1 else frozenset().union(*found))


def _kernel_set(_: Model, origins: frozenset[Origin]) -> KernelSet:
    named = [origin for origin in origins if isinstance(origin, FromKernel)]
    kernels = frozenset(origin.kernel for origin in named)
    return KernelSet(
        kernels,
        any(isinstance(origin, FromInput) for origin in origins),
        any(map(has_copy_per_source, kernels)) and not any(map(_is_kept, origins)),
        frozenset(origin.getter for origin in named if origin.getter),
    )


def has_copy_per_source(kernel: Entity) -> bool:
    """nvcc 13 makes every kernel template `static`."""
    first = kernel.first
    return first.file.is_header and (first.is_templated or first.is_internal)


def _is_kept(origin: Origin) -> bool:
    """A variable that all sources share gives them one address, unless the compiler folds it."""
    if not isinstance(origin, FromStatic):
        return False
    static = origin.static
    return static.is_state and not static.variable.type.is_const and not static.holder.is_internal


class SetUps:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._pointers = model.shared(PointerFlow)
        self.calls: dict[Declaration, dict[CallSite, SetUpCall]] = defaultdict(dict)
        self.helpers: dict[Entity, dict[CallSite, SetUpCall]] = {}
        """The functions that set up a kernel, and leave the launch to others."""
        self.caches: dict[Static, LaunchCache] = {}
        self.unexplained: dict[tuple[Static | FromOutside, Declaration], set[Entity]] = {}
        """What decides whether a function configures these kernels, and may be a setting."""
        self._guarded: dict[Entity, dict[FromInput, SetUpCall]] = {}
        """The functions whose set-up is guarded by state that their callers hand them."""
        self._recorded: set[object] = set()
        self._confirmed: set[CallSite] = set()
        entries = model.entry_points.by_word
        trails = (Trail.of_word(word) for word in sorted(entries) if not entries[word].launches)
        follow_callers(
            model, trails, self._examine, model.scope.libraries, self._examine_initializer
        )
        self._settle_vague_calls()

    def _examine_initializer(self, variable: Declaration, trail: Trail) -> list[Trail]:
        """As in `static inline const int blocks = ask(kernel);`."""
        if variable.is_definition and not variable.is_closure:
            lookup = self._model.lookup
            declared = lookup.members(lookup.written_owners(variable), variable.name)
            first = declared[0] if declared else variable
            for set_up in self._set_ups_in(variable, trail) if not first.is_field else ():
                self._record(Static(first), set_up)
        return []

    def _examine(self, function: Declaration, trail: Trail) -> Iterator[Trail]:
        has_grown = False
        for set_up in self._set_ups_in(function, trail):
            has_grown |= self._examine_call(set_up)
        return iter(trails_to(self._model, function) if has_grown else ())

    def _set_ups_in(self, function: Declaration, trail: Trail) -> list[SetUpCall]:
        found = map(self._set_up, sites_on(self._model, function, trail))
        return [set_up for set_up in found if set_up]

    def _examine_call(self, set_up: SetUpCall) -> bool:
        """Whether the function's callers have more to learn."""
        site, function = set_up.site, set_up.site.function
        inputs = frozenset(g for e in set_up.helpers for g in self._guarded.get(e, ()))
        is_partial = not set_up.helpers or any(each in self.helpers for each in set_up.helpers)
        if (key := (set_up._replace(chain=()), inputs, is_partial)) in self._recorded:
            return False
        self._recorded.add(key)
        self.calls[function][site] = set_up
        model, entity = self._model, self._model.lookup.entity(function)
        answers, is_setting = (
            model.shared(Answers, function),
            set_up.configures and not set_up.is_vague,
        )
        dependences = model.shared(Guards, function).of(
            site, inputs, is_setting=is_setting, also_launches=not is_partial
        )
        is_direct_setting = set_up.configures and not set_up.helpers  # It gives only a status.
        filled = [] if is_direct_setting else answers.statics_filled_by(site)
        self._add_caches(set_up, dependences, filled)
        if dependences.inputs:
            self._guarded.setdefault(entity, {}).update(dict.fromkeys(dependences.inputs, set_up))
        has_effect = (
            set_up.configures
            or any(s in self.caches and s.function is not function for s in filled)
            or answers.lets_out(site, is_handle=set_up.gives_handle)
        )
        if is_partial and has_effect and not self._launches(function, set_up):
            self.helpers.setdefault(entity, {})[site] = set_up
            return True
        return bool(dependences.inputs)

    def _add_caches(self, set_up: SetUpCall, found: Dependences, filled: list[Static]) -> None:
        function = set_up.site.function
        remembered = (s for s in filled if self._is_remembered(s, found.guards, function))
        beside = self._model.shared(Answers, function).written_beside(found.guards)
        for static in dict.fromkeys([*found.guards, *remembered, *beside]):
            cache = self._record(static, set_up)
            readers = (reader for reader, read in found.readers.items() if static in read)
            cache.predicates.update(dict.fromkeys(readers))
            cache.may_be_setting |= static in found.doubtful
            if static.function is not function:
                cache.other_fields = self._model.shared(Answers, function).other_state_in(static)
            is_for_any = set_up.configures and set_up.is_of_input and not found.is_keyed
            if is_for_any and static in found.guards:
                cache.unkeyed.setdefault(function, set_up)
        for state in found.unexplained:
            self.unexplained.setdefault((state, function), set()).update(self._kernels(set_up))

    def _kernels(self, set_up: SetUpCall) -> frozenset[Entity]:
        if not set_up.is_of_input:
            return set_up.kernels
        entity = self._model.lookup.entity(set_up.site.function)
        return set_up.kernels | self._pointers.kernels_passed_to(entity)

    def _record(self, static: Static, set_up: SetUpCall) -> LaunchCache:
        cache = self.caches.setdefault(static, LaunchCache(set_up.chain))
        cache.kernels |= self._kernels(set_up)
        cache.uses[set_up.site.function].append(set_up)
        return cache

    def _is_remembered(self, static: Static, guards: list[Static], function: Declaration) -> bool:
        """A static that an answer only flows into, such as a logger, has to stay shared."""
        model = self._model
        if static.function is function or model.shared(Answers, function).consults(static):
            return True
        if static.function:
            return False
        variable = static.holder
        if any(not guard.function and guard.holder.parent is variable.parent for guard in guards):
            return True
        within = model.scope.libraries & model.graph.seen_by(variable.file)
        return any(
            other.name in self._pointers.launching_words
            and model.shared(Answers, other).consults(static)
            for other in model.reader.host_code_with(variable.name, within)
        )

    def _set_up(self, site: CallSite) -> SetUpCall | None:
        model, call, function = self._model, site.call, site.function
        entry = model.entry_points.of(call, function)
        candidates = () if entry else targets_of(model, site).entities
        helpers = list(filter(self._is_helper, candidates))
        if model.scope.leaves_to_sources([function.file]):
            helpers = list(filter(self._bears_on_sources, helpers))
        if not helpers and (entry is None or entry.launches):
            return None
        inner = [
            each
            for entity in helpers
            for each in (
                *self.helpers.get(entity, {}).values(),
                *self._guarded.get(entity, {}).values(),
            )
        ]
        configures = entry.configures if entry else any(each.configures for each in inner)
        self._pointers.watch(site)
        uses = self._pointers.uses_at(site)
        takes_handle = HANDLE in entry.fields if entry else all(e.takes_handle for e in inner)
        if (
            entry and configures and not entry.fields
        ):  # The runtime takes a handle for a kernel too.
            takes_handle = bool(uses) and all(self._is_handle(use) for use in uses)
            handles = [model.flow.origins(use.value, function, (HANDLE,)) for use in uses]
            uses = [*uses, *(u._replace(origins=o) for u, o in zip(uses, handles, strict=True))]
        given = kernel_set(model, uses)
        entity = model.lookup.entity(function)
        is_named = given.kernels or any(each.kernels for each in inner)
        # A kernel that is loaded at run time has no copies. The runtime's API suggests another.
        is_by_runtime = entry is not None and not entry.fields
        if (
            takes_handle
            and not is_by_runtime
            and not (is_named or (given.is_of_input and self._pointers.kernels_passed_to(entity)))
        ):
            return None
        here = step(function.file, call.first, f"`{function.name}` calls `{call.word}`")
        return SetUpCall(
            site,
            given.kernels.union(*(each.kernels for each in inner)) if inner else given.kernels,
            given.is_of_input,
            (here, *(inner[0].chain if inner else ())),
            configures,
            (configures and given.is_per_source) or any(each.is_per_source for each in inner),
            frozenset(helpers),
            frozenset(map(model.lookup.entity, given.getters)),
            entry.gives_handle if entry else all(each.gives_handle for each in inner),
            takes_handle,
            not entry and (self._is_vague(site) or all(each.is_vague for each in inner)),
        )

    def _bears_on_sources(self, helper: Entity) -> bool:
        """Whether a source's state around a call of it can matter to a fix.

        A member that a source defines is bound to one library with its callers. A virtual one in a
        header has no fix, and holds its partners back anyway.
        """
        if not helper.is_member:
            return True
        is_in_sources = self._model.scope.leaves_to_sources(d.file for d in helper.definitions)
        return not is_in_sources and not way_around(self._model, helper, "")

    def _is_handle(self, use: KernelUse) -> bool:
        typed = self._model.lookup.type_of(bare(use.value), use.site.function)
        return typed is not None and not KERNEL_HANDLES.isdisjoint(typed.type.name)

    def _is_helper(self, entity: Entity) -> bool:
        return entity in self.helpers or entity in self._guarded

    def _is_vague(self, site: CallSite) -> bool:
        targets = targets_of(self._model, site)
        is_one_of_many = targets.is_vague and site not in self._confirmed
        return is_one_of_many and targets.is_disputed(self._is_helper)

    def _settle_vague_calls(self) -> None:
        """A caller whose kernel's copy is in question is worth a whole unit. A query is not."""
        model, vague = self._model, []
        for set_up in (each for calls in self.helpers.values() for each in calls.values()):
            function = set_up.site.function
            is_own = model.scope.reports(function.file) and function.file.is_header
            if is_own and set_up.configures and set_up.is_vague and self._is_vague(set_up.site):
                vague.append(set_up.site)
        shown = verdicts(model, vague, self._is_helper)
        self._confirmed.update(site for site in shown if shown[site])
        words = {site.call.word for site in self._confirmed}
        follow_callers(
            model, map(Trail.of_word, sorted(words)), self._examine, model.scope.libraries
        )

    def _launches(self, function: Declaration, set_up: SetUpCall) -> bool:
        """Whether it goes on to launch, so that it holds the whole way.

        A launch of another kernel counts only after a helper's query, which stands for them all.
        """
        any_will_do = bool(set_up.helpers) and not set_up.configures
        launched = self._model.shared(_launched_by, function, any_will_do)
        if launched is None or any_will_do or not set_up.kernels:
            return launched is not None
        return launched.is_of_input or not launched.kernels.isdisjoint(set_up.kernels)


def _launched_by(model: Model, function: Declaration, looks_further: bool) -> KernelSet | None:
    """None if it launches nothing. A kernel that is not named counts as one of an input."""
    pointers = model.shared(PointerFlow)

    def may_launch(call: Call) -> bool:
        if isinstance(call.callee, Member):
            return True
        is_template = call.name is not None and call.name.template_arguments is not None
        return is_template and any(file.mentions(call.word) for file in pointers.launching_files)

    reached, launches = {function: None}, dict[KernelSet, None]()
    waiting = [function]
    for caller in waiting:
        uses = (use for use in pointers.uses_in(caller) if use.launches)
        launches.update(dict.fromkeys(kernel_set(model, [use]) for use in uses))
        if launches and looks_further:
            break
        for call in (call for call in model.reader.body(caller).calls if not call.launch):
            is_known = call.word in pointers.launching_words
            if is_known or (looks_further and may_launch(call)):
                for callee in model.calls.targets(call, caller).definitions:
                    if callee not in reached and (
                        is_known or callee.file in pointers.launching_files
                    ):
                        reached[callee] = None
                        waiting.append(callee)
    if not launches:
        return None
    kernels = frozenset[Entity]().union(*(each.kernels for each in launches))
    is_any = any(each.is_of_input or not each.kernels for each in launches)
    return KernelSet(kernels, is_any, is_per_source=False, getters=frozenset())


def is_symbol(holder: Entity) -> bool:
    """Whether every library that uses it has a copy. An ordinary function's static is local."""
    return has_vague_linkage(holder) or (holder.first.kind == "variable" and holder.is_member)
