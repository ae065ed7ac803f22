"""Where a function keeps what the runtime says of a kernel, and whether it reads that back."""

from collections import defaultdict
from functools import cached_property

from cccl_fix.analysis.dataflow.call_sites import CallSite
from cccl_fix.analysis.dataflow.origins import FromStatic, Location, Relation, Static
from cccl_fix.analysis.dataflow.paths import ANY, HANDLE, RETURNED, Fields, Path, overlap
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.kernels.runtime import KERNEL_HANDLES
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.holding import STATUSES
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.facts.code import Call, Local
from cccl_fix.facts.declarations import Declaration


class Answers:
    """Of one function."""

    def __init__(self, model: Model, function: Declaration) -> None:
        self._model = model
        self._flow = model.flow
        self._declaration = function
        self._function = model.flow.program.function(function)

    def statics_filled_by(self, site: CallSite) -> list[Static]:
        statics = {at.base for at in self._reached(site) if isinstance(at.base, Static)}
        own = self._declaration
        kept = (s for s in statics if s.can_change or (s.is_state and s.function is own))
        return sorted(kept, key=lambda s: s.place)

    def lets_out(self, site: CallSite, *, is_handle: bool) -> bool:
        """Whether a caller can learn more of a query than whether it failed, statics aside."""
        returned = self._declaration.type
        if is_handle:  # What the driver goes on to say of a handle is the same in every library.
            may_be_handle = not {*KERNEL_HANDLES, "auto"}.isdisjoint(returned.name)
            handles = Path(RETURNED, (HANDLE,))
            if may_be_handle and self._flow.of(self._function, handles, Relation.VALUE):
                return True
        elif returned.pointers or {"void", *STATUSES}.isdisjoint(returned.name[-1:]):
            return True
        return any(not isinstance(at.base, Static) for at in self._reached(site))

    def consults(self, static: Static) -> bool:
        """Whether it goes on to use the static's value, and does not only store to it."""
        written, read = self._written_fields(static), self._read_fields.get(static, ())
        return bool(read) and (not written or any(overlap(a, b) for a in read for b in written))

    def other_state_in(self, static: Static) -> list[str]:
        """The fields of a static object with which this function has nothing to do."""
        touched = (*self._read_fields.get(static, ()), *self._written_fields(static))
        used = {fields[:1] for fields in touched}
        if not used or not used.isdisjoint([(), (ANY,)]):
            return []
        lookup = self._model.lookup
        owners = lookup.classes(Typed(static.variable.type, static.holder)) or []
        fields = (d for d in lookup.members(owners, "") if d.is_field and Static(d).is_state)
        return [d.name for d in fields if (d.name,) not in used]

    def _reached(self, site: CallSite) -> frozenset[Location]:
        """The storage that takes the call's answer and outlives the function."""
        function, forward, written = self._function, self._flow.forward, site.written
        invoke = function.invokes.get(written) if isinstance(written, Call) else None
        starts = forward.outputs_of(function, invoke) if invoke else [Location(written, (), 0)]
        return frozenset[Location]().union(*(forward.lasting(function, at) for at in starts))

    def _written_fields(self, static: Static) -> set[Fields]:
        writes = self._flow.points_to.static_writes(self._function, static)
        return {write.location.fields for write in writes}

    @cached_property
    def _read_fields(self) -> dict[Static, set[Fields]]:
        """Of the statics that its result, its conditions, its stores and its launches rest on."""
        function, program = self._function, self._flow.program
        paths = [Path(RETURNED), *filter(None, (guard.test for guard in function.guards))]
        copies = (copy for each in function.copies_to.values() for copy in each)
        paths += [c.source for c in copies if c.is_store or isinstance(c.target.root, Local)]
        for use in self._model.shared(PointerFlow).uses_in(self._declaration):
            call = use.site.call
            values = [*call.arguments, *(call.launch.configuration if call.launch else ())]
            paths += [program.path(function, value) for value in values if use.launches]
        found: dict[Static, set[Fields]] = defaultdict(set)
        for origin in self._flow.follow(function, paths, Relation.DEPENDENCE):
            if isinstance(origin, FromStatic):
                found[origin.static].add(origin.fields)
        return found
