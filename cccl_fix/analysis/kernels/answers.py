"""Where a function keeps what the runtime says of a kernel, and whether it reads that back."""

from collections.abc import Iterator

from cccl_fix.analysis.dataflow.call_sites import CallSite
from cccl_fix.analysis.dataflow.ir import OBJECT
from cccl_fix.analysis.dataflow.origins import Location, Relation, Static
from cccl_fix.analysis.dataflow.paths import ANY, HANDLE, RETURNED, Fields, Path, Root, overlap
from cccl_fix.analysis.kernels.runtime import KERNEL_HANDLES
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.holding import STATUSES, can_hold_kernel
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.facts.code import ALWAYS, Call, Local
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

    def written_beside(self, guards: list[Static]) -> Iterator[Static]:
        """The other static members of a guard's class that it does not always write."""
        owners = {guard.holder.owner for guard in guards if not guard.function} - {None}
        for name in self._function.names.values() if owners else ():
            base = self._flow.program.location_of(self._function, Path(name)).base
            if isinstance(base, Static) and base.holder.owner in owners and base.can_change:
                writes = self._flow.points_to.static_writes(self._function, base)
                if any(write.condition != ALWAYS for write in writes):
                    yield base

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
        written, read = self._written_fields(static), self._read_fields(static)
        return bool(read) and (not written or any(overlap(a, b) for a in read for b in written))

    def other_state_in(self, static: Static) -> list[str]:
        """The fields of a static object with which this function has nothing to do."""
        touched = (*self._read_fields(static), *self._written_fields(static))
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

    def _read_fields(self, static: Static) -> set[Fields]:
        points_to, function = self._flow.points_to, self._function
        paths = (
            path
            for root in points_to.aliases_of(function, static)
            for path in self._reads(root, static)
        )
        found = (
            at
            for path in paths
            for at in points_to.locations(function, path._replace(derefs=max(path.derefs, 0)))
        )
        return {at.fields for at in found if at.base == static}

    def _reads(self, root: Root, static: Static) -> Iterator[Path]:
        """Taking a pointer to the object is no read. A method reads what its result rests on."""
        function = self._function
        for copy in function.copies_from.get(root, ()):
            is_whole = not copy.source.fields and can_hold_kernel(static.variable.type)
            is_alias = copy.source.derefs < 0 or (is_whole and isinstance(copy.target.root, Local))
            if not is_alias and (copy.is_store or function.is_read(copy.target.root)):
                yield copy.source
        yield from (g.test for g in function.guards if g.test and g.test.root is root)
        for invoke, position in self._flow.program.uses_as_operand(function, root):
            if position != OBJECT:
                yield from (
                    [invoke.operands[position]] if invoke.operands[position].derefs >= 0 else ()
                )
            elif function.is_read(invoke.call):
                sources = self._flow.result(function, invoke, (ANY,), Relation.DEPENDENCE)
                yield from (s for s in sources if isinstance(s, Path) and s.root is root)
