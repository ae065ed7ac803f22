"""Finds the calls that set up a kernel, and the statics that guard or remember them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

from cccl_fix.analysis.dataflow.call_sites import (
    CallSite,
    Trail,
    follow_callers,
    targets_of,
    trails_to,
    used_as_values,
)
from cccl_fix.analysis.dataflow.operands import inputs_of
from cccl_fix.analysis.dataflow.origins import (
    FromOutside,
    Static,
)
from cccl_fix.analysis.dataflow.paths import HANDLE
from cccl_fix.analysis.kernels.answers import Answers
from cccl_fix.analysis.kernels.constructions import implicit_constructions
from cccl_fix.analysis.kernels.deciding_inputs import Deciders, is_marker
from cccl_fix.analysis.kernels.doubtful_calls import verdicts
from cccl_fix.analysis.kernels.guards import Dependences, Guards, Skippable
from cccl_fix.analysis.kernels.kernel_sets import has_other_bare_launcher, kernel_set, launched_by
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.kernels.residual_interposition import way_around
from cccl_fix.analysis.kernels.runtime_calls import sites_on
from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.linkage import has_vague_linkage
from cccl_fix.facts.code import Call, Expression, Name, walk
from cccl_fix.facts.declarations import Declaration
from cccl_fix.findings import Step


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
    has_varying_limit: bool
    """It may set the kernel's shared memory to a size that the function is given."""


class LaunchCache:
    def __init__(self, chain: tuple[Step, ...]) -> None:
        self.chain = chain
        self.kernels: set[Entity] = set()
        self.uses: dict[Declaration, list[SetUpCall]] = defaultdict(list)
        self.predicates: dict[Declaration, None] = {}
        """The other functions through which it is read."""
        self.other_fields: list[str] = []
        self.may_be_setting = False
        self.spares_a_call = False
        """It, or a flag beside it, decides whether a set-up is made."""
        self.unkeyed: dict[Declaration, SetUpCall] = {}
        """The functions in which it stands for whichever kernel they are given."""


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
        self.skippable: dict[Entity, dict[Skippable, None]] = defaultdict(dict)
        """The settings of each kernel that are made only under a condition."""
        self._steered: dict[Entity, dict[CallSite, SetUpCall]] = {}
        """The functions whose callers have a say in whether the set-up is made."""
        self._deciders: dict[Entity, Deciders] = defaultdict(Deciders)
        self.unfollowed: dict[str, set[Entity]] = defaultdict(set)
        """Where else a setting of these kernels may be run."""
        self._recorded: set[object] = set()
        self._confirmed: set[CallSite] = set()
        entries = model.entry_points.by_word
        trails = (Trail.of_word(word) for word in sorted(entries) if not entries[word].launches)
        follow_callers(
            model, trails, self._examine, model.scope.libraries, self._examine_initializer
        )
        self._settle_vague_calls()
        self._add_implicit_constructions()
        self._add_flags_of_callers()

    def is_partial(self, set_up: SetUpCall) -> bool:
        """Whether the call leaves the launch to others."""
        return not set_up.helpers or any(each in self.helpers for each in set_up.helpers)

    def _examine_initializer(self, variable: Declaration, trail: Trail) -> list[Trail]:
        """As in `static inline const int blocks = ask(kernel);`."""
        if variable.is_definition and not variable.is_closure:
            lookup = self._model.lookup
            declared = lookup.members(lookup.written_owners(variable), variable.name)
            first = declared[0] if declared else variable
            for set_up in self._set_ups_in(variable, trail):
                if not variable.file.is_header:  # Other sources may rely on it.
                    self.calls[variable][set_up.site] = set_up
                if not first.is_field:
                    self._record(Static(first), set_up)
                elif set_up.configures:
                    reason = f"every constructor runs the setting at {self._model.place(variable)}"
                    self.unfollowed[reason] |= self._kernels(set_up)
            self._note_stored_set_ups(variable, trail)
        return []

    def _note_stored_set_ups(self, variable: Declaration, trail: Trail) -> None:
        """A call through a variable does not name the function that the variable starts with."""
        model = self._model
        for name in used_as_values(model, variable, trail.word):
            held = map(model.lookup.entity, model.lookup.declarations(name.parts, variable))
            calls = (each for entity in held for each in self.helpers.get(entity, {}).values())
            for set_up in (each for each in calls if each.configures and not each.is_vague):
                reason = f"cannot follow the calls of `{trail.word}` through `{variable.name}`"
                model.reader.note(variable, reason, name.tokens[-1])
                self.unfollowed[f"at {model.place(variable)}: {reason}"] |= self._kernels(set_up)

    def _add_implicit_constructions(self) -> None:
        for helper, calls in self.helpers.items():
            settings = [each for each in calls.values() if each.configures and not each.is_vague]
            for use in implicit_constructions(self._model, helper) if settings else ():
                if any(helper in e.helpers for e in self.calls.get(use.user, {}).values()):
                    continue
                place = self._model.place(use.user)
                for set_up in settings:
                    if use.static:
                        self._record(use.static, set_up)
                    else:
                        reason = f"{place} may construct a `{helper.first.name}` that configures"
                        self.unfollowed[f"{reason} the kernel"] |= self._kernels(set_up)

    def _add_flags_of_callers(self) -> None:
        """Code elsewhere may hand one object, with its flag, to several libraries."""
        model = self._model
        for function, calls in self.calls.items():
            entity = model.lookup.entity(function)
            written = self._deciders[entity].written if function.file.is_header else ()
            is_flagged = any(is_marker(model, function, given) for given in written)
            if is_flagged and not any(model.calls.callers(entity, model.scope.libraries)):
                reason = (
                    f"{model.place(function)} keeps a flag in an object that libraries may share"
                )
                for set_up in (s for s in calls.values() if s.configures and not s.is_vague):
                    self.unfollowed[reason] |= self._kernels(set_up)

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
        inner = reduce(Deciders.joined, (self._deciders[e] for e in set_up.helpers), Deciders())
        is_partial = self.is_partial(set_up)
        if (key := (set_up._replace(chain=()), inner, is_partial)) in self._recorded:
            return False
        self._recorded.add(key)
        self.calls[function][site] = set_up
        self._note_unfollowed(set_up)
        model, entity = self._model, self._model.lookup.entity(function)
        answers, is_setting = (
            model.shared(Answers, function),
            set_up.configures and not set_up.is_vague,
        )
        dependences = model.shared(Guards, function).of(
            site, set_up.kernels, inner, is_setting=is_setting, also_launches=not is_partial
        )
        if dependences.is_past_limit:
            self._note_past_limit(set_up)
        if dependences.skippable:
            for kernel in self._kernels(set_up):
                self.skippable[kernel][dependences.skippable] = None
        is_direct_setting = set_up.configures and not set_up.helpers  # It gives only a status.
        filled = [] if is_direct_setting or not is_partial else answers.statics_filled_by(site)
        self._add_caches(set_up, dependences, filled)
        self._deciders[entity] = self._deciders[entity].joined(dependences.inputs)
        has_effect = (
            set_up.configures
            or any(s in self.caches and s.function is not function for s in filled)
            or answers.lets_out(site, is_handle=set_up.gives_handle)
        )
        if is_partial and has_effect and not self._launches(function, set_up):
            self.helpers.setdefault(entity, {})[site] = set_up
            return True
        if dependences.inputs.guards or (is_setting and self._is_optional(set_up, dependences)):
            self._steered.setdefault(entity, {})[site] = set_up
            return True
        return False

    def _note_unfollowed(self, set_up: SetUpCall) -> None:
        call, written = set_up.site.call, set_up.site.written
        is_given = isinstance(written, Call) and call.word in _template_arguments(written)
        if is_given and set_up.helpers and set_up.configures:
            place = self._model.place(set_up.site.function, call.first)
            reason = f"a template at {place} decides whether `{call.word}` configures the kernel"
            self.unfollowed[reason] |= self._kernels(set_up)

    def _note_past_limit(self, set_up: SetUpCall) -> None:
        model, function = self._model, set_up.site.function
        reason = f"too many values decide whether `{function.name}` sets up a kernel"
        self.unfollowed[f"at {model.place(function)}: {reason}"] |= self._kernels(set_up)
        if not model.scope.leaves_to_sources([function.file]):
            model.reader.note(function, reason)

    def _is_optional(self, set_up: SetUpCall, dependences: Dependences) -> bool:
        """Of a function that also launches: whether a caller can get a launch with no setting."""
        model, function = self._model, set_up.site.function
        if not self.is_partial(set_up):
            return not function.template_names.isdisjoint(_template_arguments(set_up.site.call))
        groups = [set_up.kernels]
        if set_up.is_of_input:
            groups.append(self._pointers.suppliers(model.lookup.entity(function)))
        has_others = any(model.shared(has_other_bare_launcher, function, each) for each in groups)
        return dependences.is_optional or has_others

    def _add_caches(self, set_up: SetUpCall, found: Dependences, filled: list[Static]) -> None:
        function = set_up.site.function
        # Unknown methods are taken to write and to decide, so a logger may look like a guard.
        logs = () if set_up.configures else set(found.doubtful).intersection(filled)
        guards = [static for static in found.guards if static not in logs]
        remembered = (s for s in filled if self._is_remembered(s, guards, function))
        beside = self._model.shared(Answers, function).written_beside(guards)
        for static in dict.fromkeys([*guards, *remembered, *beside]):
            spares = static.function is function or any(_are_together(static, g) for g in guards)
            cache = self._record(static, set_up, spares_a_call=spares)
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

    def _record(
        self, static: Static, set_up: SetUpCall, *, spares_a_call: bool = True
    ) -> LaunchCache:
        cache = self.caches.setdefault(static, LaunchCache(set_up.chain))
        cache.spares_a_call |= spares_a_call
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
            any(use.launches for use in self._pointers.uses_in(other))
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
                *self._steered.get(entity, {}).values(),
            )
        ]
        configures = entry.configures if entry else any(each.configures for each in inner)
        self._pointers.watch(site)
        uses = self._pointers.uses_at(site)
        takes_handle = HANDLE in entry.fields if entry else all(e.takes_handle for e in inner)
        if (
            entry and configures and not entry.fields
        ):  # The runtime takes a handle for a kernel too.
            takes_handle = bool(uses) and all(use.is_of_handle(model.lookup) for use in uses)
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
            (_may_set_limit(call) if entry else any(each.has_varying_limit for each in inner))
            and configures
            and self._passes_input(site, [use.value for use in uses]),
        )

    def _passes_input(self, site: CallSite, kernels: list[Expression]) -> bool:
        program = self._model.flow.program
        function = program.function(site.function)
        others = (program.path(function, a) for a in site.call.arguments if a not in kernels)
        return any(inputs_of(program, function, others))

    def _bears_on_sources(self, helper: Entity) -> bool:
        """Whether a source's state around a call of it can matter to a fix.

        A member that a source defines is bound to one library with its callers. A virtual one in a
        header has no fix, and holds its partners back anyway.
        """
        if not helper.is_member:
            return True
        is_in_sources = self._model.scope.leaves_to_sources(d.file for d in helper.definitions)
        return not is_in_sources and not way_around(self._model, helper, "")

    def _is_helper(self, entity: Entity) -> bool:
        return entity in self.helpers or entity in self._steered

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
        launched = self._model.shared(launched_by, function, any_will_do)
        if launched is None or any_will_do or not set_up.kernels:
            return launched is not None
        return launched.is_of_input or not launched.kernels.isdisjoint(set_up.kernels)


def _are_together(static: Static, guard: Static) -> bool:
    if static.function or guard.function:
        return static.function is guard.function
    return static.holder.parent is guard.holder.parent


def _may_set_limit(call: Call) -> bool:
    """Any other attribute is a hint or a permission, which no second setting can take back."""
    names = (part.parts[-1].lower() for part in walk(*call.arguments) if isinstance(part, Name))
    attributes = [name for name in names if name.startswith(("cudafuncattr", "cu_func_attr"))]
    return "Attribute" in call.word and (not attributes or "dynamic" in attributes[0])


def _template_arguments(call: Call) -> list[str]:
    return [token.text for token in (call.name and call.name.template_arguments) or ()]


def is_symbol(holder: Entity) -> bool:
    """Whether every library that uses it has a copy. An ordinary function's static is local."""
    return has_vague_linkage(holder) or (holder.first.kind == "variable" and holder.is_member)
