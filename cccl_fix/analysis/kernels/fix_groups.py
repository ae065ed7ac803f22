"""Groups what has to reach one copy of a kernel: its set-up, their state, and its launches.

Hiding gives each library a copy. A setting also has to reach the copy of the *source* that
launches, which takes `static` on every part of the group.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.origins import FromOutside, Static
from cccl_fix.analysis.kernels.escapes import escapes
from cccl_fix.analysis.kernels.kernel_sets import bare_launchers, has_copy_per_source, kernel_set
from cccl_fix.analysis.kernels.launch_paths import launch_paths
from cccl_fix.analysis.kernels.launch_state import LaunchCache, SetUpCall, SetUps, is_symbol
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.kernels.state_users import other_users
from cccl_fix.analysis.kernels.unknown_kernels import launches_of_unknown_kernels
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.safety.run_once import repeated_effects
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.linkage import can_be_static
from cccl_fix.facts.declarations import Declaration
from cccl_fix.findings import Step


class Part(NamedTuple):
    """A function that holds a part of a group, and not all of it."""

    does: str
    chain: tuple[Step, ...]


class FixGroup:
    def __init__(self) -> None:
        self.members: dict[Entity, None] = {}
        self.kernels: set[Entity] = set()
        self.per_source: dict[Entity, None] = {}
        """The members of which each source needs its own."""
        self.hazards: list[str] = []

    @property
    def takes_static(self) -> bool:
        """`static` on some of them only would part those from the rest."""
        return bool(self.per_source) and all(map(can_be_static, self.per_source))


class Split(NamedTuple):
    """A setting that reaches one source's copy, where `static` is no cure."""

    function: Declaration
    set_up: SetUpCall
    kernel: Entity


class LoneFlag(NamedTuple):
    """A source defines it, so no edit of a header gives each copy of the kernel its own."""

    static: Static
    set_up: SetUpCall


class FixGroups:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._flow = model.shared(PointerFlow)
        self._set_ups = model.shared(SetUps)
        self._place = model.place
        self.parts: dict[Entity, Part] = {}
        self.of: dict[Entity, FixGroup] = {}
        self.kernel_hazards: dict[Entity, list[str]] = defaultdict(list)
        self.lone_flags: list[LoneFlag] = []
        self._configuring: dict[Entity, dict[Entity, None]] = defaultdict(dict)
        self._flags: dict[Entity, set[Entity]] = defaultdict(set)
        """The holders of those that guard a kernel's setting, also where it is passed in."""
        for function, calls in self._set_ups.calls.items():
            settings = (each for each in calls.values() if each.configures and not each.is_vague)
            configured_sets = {each.kernels for each in settings if self._set_ups.is_partial(each)}
            for kernel in frozenset[Entity]().union(*configured_sets):
                self._configuring[kernel][model.lookup.entity(function)] = None
        configured = sorted(self._configuring, key=_position)
        self._launches = {k: launch_paths(model, k, self._configuring[k]) for k in configured}
        self._add_helpers()
        for static, cache in self._set_ups.caches.items():
            self._add_cache(static, cache)
        for kernel in self._launches:
            self._add_launchers(kernel)
        for (state, function), kernels in self._set_ups.unexplained.items():
            decides = f"decides whether {self._place(function)} configures the kernel"
            if isinstance(state, FromOutside):
                self._doubt(kernels, f"`{state.name}` {decides}, and is not in the code read")
            elif state not in self._set_ups.caches and not state.holder.is_internal:
                self._doubt(kernels, f"`{state.variable.name}` {decides}, and stays shared")
        for reason, kernels in self._set_ups.unfollowed.items():
            self._doubt(kernels, reason)
        for (function, token, reason), kernels in escapes(model).items():
            model.reader.note(function, reason, token)
            self._doubt(kernels, f"at {self._place(function, token)}: {reason}")
        for use in launches_of_unknown_kernels(model):
            reason = "cannot tell where the kernel of this launch comes from"
            model.reader.note(use.site.function, reason, use.site.call.first)

    def splits(self) -> list[Split]:
        """One for each class and kernel, since one fix serves all its members."""
        lookup, found = self._model.lookup, dict[object, Split]()
        cached = {function for cache in self._set_ups.caches.values() for function in cache.uses}
        every = {function: list(each.values()) for function, each in self._set_ups.calls.items()}
        for cache in self._set_ups.caches.values():
            every |= {user: calls for user, calls in cache.uses.items() if user.kind == "variable"}
        for function, calls in every.items():
            group = self.of.get(lookup.entity(function))
            # A setting that is made for the sake of a query reaches the copy that is asked.
            is_probe = function not in cached and not all(each.configures for each in calls)
            if group and group.per_source and not group.takes_static and not is_probe:
                for set_up in (each for each in calls if each.configures):
                    given = kernel_set(self._model, self._flow.uses_at(set_up.site))
                    for kernel in (
                        sorted(given.kernels, key=_position) if given.is_per_source else ()
                    ):
                        key = (lookup.class_of(function) or function, kernel)
                        found.setdefault(key, Split(function, set_up, kernel))
        return list(found.values())

    def configuring(self, kernels: Iterable[Entity]) -> set[Entity]:
        """The members of the groups that configure these."""
        functions = (
            f for k in kernels for f in (*self._configuring.get(k, ()), *self._flags.get(k, ()))
        )
        return {m for group in {self.of.get(f) for f in functions} if group for m in group.members}

    def _join(self, members: Iterable[Entity], kernels: Iterable[Entity] = ()) -> FixGroup:
        members = list(members)
        known = dict.fromkeys(self.of[member] for member in members if member in self.of)
        joined = max(known, key=lambda group: len(group.members), default=FixGroup())
        for other in (group for group in known if group is not joined):
            members += other.members
            joined.kernels |= other.kernels
            joined.per_source |= other.per_source
            joined.hazards += other.hazards
        joined.members.update(dict.fromkeys(members))
        joined.kernels.update(kernels)
        self.of.update(dict.fromkeys(members, joined))
        return joined

    def _need_per_source(self, group: FixGroup, members: Iterable[Entity]) -> None:
        shared = (m for m in members if is_symbol(m) and not m.is_internal)
        group.per_source.update(dict.fromkeys(shared))

    def _doubt(self, kernels: Iterable[Entity], reason: str) -> None:
        for kernel in kernels:
            self.kernel_hazards[kernel].append(reason)

    def _add_helpers(self) -> None:
        """A helper that gets its kernel from a caller is a matter for the flow of pointers."""
        helpers = self._set_ups.helpers
        for entity, calls in helpers.items():
            for set_up in calls.values():
                is_partial = any(entity not in self._launches.get(k, ()) for k in set_up.kernels)
                below = [h for h in set_up.helpers if h in self.parts]
                inner = (each for h in set_up.helpers for each in helpers.get(h, {}).values())
                names_kernel = set_up.kernels - {k for each in inner for k in each.kernels}
                if is_partial and (below or names_kernel) and not set_up.is_vague:
                    self._add_helper(entity, set_up, sorted(below, key=_position))

    def _add_helper(self, entity: Entity, set_up: SetUpCall, below: list[Entity]) -> None:
        does = "configures a kernel" if set_up.configures else "asks about a kernel"
        self.parts.setdefault(entity, Part(f"{does} for its callers", set_up.chain))
        own = [entity, *_getters([set_up])]
        group = self._join([*own, *below], set_up.kernels)
        if set_up.is_per_source:
            self._need_per_source(group, own)
            if entity.first.file.is_header and not is_symbol(entity) and not entity.is_internal:
                reason = f"{self._place(entity.first)} would configure only its own source's copy"
                self._doubt(set_up.kernels, reason)

    def _add_cache(self, static: Static, cache: LaunchCache) -> None:
        entity_of = self._model.lookup.entity
        holder, name = entity_of(static.holder), static.variable.name
        for function, calls in cache.uses.items():
            user = entity_of(function)
            members = [holder, *map(entity_of, cache.predicates)]
            for predicate in members[1:]:
                self.parts.setdefault(predicate, Part(f"reads `{name}` for a set-up", cache.chain))
            members += _getters(calls)
            # Whatever passes the kernel on stands between its copy and the flag's.
            is_of_input = any(each.is_of_input and each.configures for each in calls)
            members += sorted(self._flow.upstream(user), key=_position) if is_of_input else ()
            below = [h for each in calls for h in each.helpers if h in self.parts]
            group = self._join([*members, user, *sorted(below, key=_position)], cache.kernels)
            may_be_copied = not cache.kernels or any(map(has_copy_per_source, cache.kernels))
            if any(each.is_per_source for each in calls) or (is_of_input and may_be_copied):
                self._need_per_source(group, members)
                group.hazards += self._lowered_limits(static, cache, calls)
        if any(s.configures and not s.is_vague for calls in cache.uses.values() for s in calls):
            for kernel in cache.kernels:
                self._flags[kernel].add(holder)
        group.hazards += self._other_uses(static, cache)
        if effect := next(repeated_effects(self._model, static, cache), ""):
            group.hazards.append(f"each copy of `{name}` would {effect} again")
        if cache.may_be_setting:
            reason = f"`{name}` at {self._place(static.holder)} may be a setting, and no flag"
            group.hazards.append(reason)
            self._doubt(cache.kernels, reason)
        is_public = holder.first.file.is_header and not holder.is_internal
        lone = None if static.holder.file.is_header else next(self._blind_settings(cache), None)
        self.lone_flags += [LoneFlag(static, lone)] if lone else []
        if lone or (is_public and not is_symbol(holder) and not static.function):
            self._doubt(cache.kernels, f"`{name}` at {self._place(holder.first)} stays shared")

    def _blind_settings(self, cache: LaunchCache) -> Iterator[SetUpCall]:
        """Those in shared headers that do not tell the flag which copy of the kernel they have."""
        is_shared = self._model.shared(Sharing).is_shared
        for set_up in (
            s for user, calls in cache.uses.items() if is_shared(user.file) for s in calls
        ):
            is_copied = set_up.is_of_input or any(map(_is_in_header, set_up.kernels))
            is_setting = set_up.configures and not set_up.is_vague
            if is_setting and is_copied and not self._is_keyed(cache, set_up):
                yield set_up

    def _is_keyed(self, cache: LaunchCache, set_up: SetUpCall) -> bool:
        """Whether a function that reads the flag is handed the kernel."""
        model, function = self._model, set_up.site.function
        kernel = {origin for use in self._flow.uses_at(set_up.site) for origin in use.origins}
        calls = (c for p in cache.predicates for c in model.calls.calls_in(function, p.name))
        given = (model.flow.origins(value, function) for call in calls for value in call.arguments)
        return not all(map(kernel.isdisjoint, given))

    def _lowered_limits(
        self, static: Static, cache: LaunchCache, calls: list[SetUpCall]
    ) -> Iterator[str]:
        """With nvcc 12 or RDC, a library's sources still share a kernel that is not `static`."""
        holder = self._model.lookup.entity(static.holder)
        is_split = can_be_static(holder) and not holder.is_internal
        is_shared = not cache.kernels or not all(kernel.is_internal for kernel in cache.kernels)
        if is_split and is_shared and any(each.has_varying_limit for each in calls):
            name = f"`{static.variable.name}` at {self._place(static.holder)}"
            yield f"a source with its own {name} may lower a limit that another has raised"

    def _other_uses(self, static: Static, cache: LaunchCache) -> Iterator[str]:
        """State may be split only if nothing but the group has a stake in it."""
        model, name = self._model, static.variable.name
        if cache.other_fields:
            place = self._place(static.holder)
            yield f"`{name}` at {place} also holds `{cache.other_fields[0]}`, which would be split"
        own = {*cache.uses, *cache.predicates}
        # An answer about the kernel is as true for any other reader in the same library.
        is_flag = all(each.configures for calls in cache.uses.values() for each in calls)
        if not model.lookup.entity(static.holder).is_internal:
            if not cache.spares_a_call:
                yield f"`{name}` at {self._place(static.holder)} may be no launch cache"
            for user, does in other_users(model, static, own, readers_count=is_flag):
                yield f"{self._place(user)} also {does} `{name}`, which would be split"
        for predicate in cache.predicates if is_flag else ():
            for caller, _ in model.calls.callers(
                model.lookup.entity(predicate), model.scope.libraries
            ):
                if caller not in own:
                    yield f"{self._place(caller)} also reads `{name}`, which would be split"

    def _add_launchers(self, kernel: Entity) -> None:
        """Those that rely on a set-up elsewhere."""
        configuring = self._configuring[kernel]
        by_owner: dict[Declaration | None, list[Entity]] = defaultdict(list)
        for entity in (entity for entity in configuring if entity in self.parts):
            by_owner[entity.first.owner].append(entity)
        sources = {d.file for entity in configuring for d in entity.definitions}
        relying: set[Entity] = set()
        for entity, launch in self._launches[kernel].items():
            if entity in configuring or (launch.through and relying.isdisjoint(launch.through)):
                continue
            relying.add(entity)
            if not entity.first.file.is_header:
                if has_copy_per_source(kernel) and entity.first.file not in sources:
                    place = self._place(entity.first)
                    reason = f"{place} launches the kernel, and may rely on another source's set-up"
                    self._doubt([kernel], reason)
                continue
            below = sorted(launch.through.intersection(self.parts), key=_position)
            beside = by_owner.get(entity.first.owner) or by_owner.get(None, [])
            if others := below if launch.through else beside:
                does = "launches a kernel that another function configures"
                self.parts.setdefault(entity, Part(does, launch.chain))
                group = self._join([entity, *others])
                if group.per_source or any(other.is_internal for other in others):
                    self._need_per_source(group, [entity] if has_copy_per_source(kernel) else [])
            elif self._may_rely_on_earlier_call(entity, kernel):
                place, other = self._place(entity.first), self._place(next(iter(configuring)).first)
                self._doubt([kernel], f"{place} launches the kernel, and may rely on {other}")

    def _may_rely_on_earlier_call(self, launcher: Entity, kernel: Entity) -> bool:
        """Of a function that launches too, and is therefore no part of a group."""
        model, launching = self._model, self._launches[kernel]
        if model.shared(bare_launchers, kernel).isdisjoint(launcher.definitions):
            return False
        # Two classes that share a kernel template each launch instances of their own.
        owner, owners = launcher.first.owner, {e.first.owner for e in self._configuring[kernel]}
        if kernel.first.is_templated and owner and owners.isdisjoint([owner, None]):
            return False

        def callers(callee: Entity) -> Iterator[Entity]:
            found = (caller for caller, _ in model.calls.callers(callee, model.scope.libraries))
            return filter(launching.__contains__, map(model.lookup.entity, found))

        return self._configuring[kernel].keys().isdisjoint(closure([launcher], callers))


def _getters(calls: Iterable[SetUpCall]) -> list[Entity]:
    """One that all sources share hands out the first source's copy."""
    found = {getter for each in calls if each.is_per_source for getter in each.getters}
    return sorted((getter for getter in found if getter.first.kind == "function"), key=_position)


def _is_in_header(kernel: Entity) -> bool:
    return any(definition.file.is_header for definition in kernel.definitions)


def _position(entity: Entity) -> tuple[int, int, str]:
    return entity.place
