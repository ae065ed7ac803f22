"""The inputs by which a function's callers have a say in whether it sets up a kernel."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from cccl_fix.analysis.dataflow.call_sites import CallSite, targets_of
from cccl_fix.analysis.dataflow.ir import OBJECT, Invoke
from cccl_fix.analysis.dataflow.operands import is_made_from
from cccl_fix.analysis.dataflow.origins import (
    FromInput,
    FromOutside,
    Origin,
    Relation,
    Static,
)
from cccl_fix.analysis.dataflow.paths import ANY, THIS, Path, overlap
from cccl_fix.analysis.dataflow.summaries import Source
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.facts.code import Call
from cccl_fix.facts.declarations import Declaration

_MARKERS = frozenset({"bool", "once_flag", "atomic_bool", "atomic_flag", "set", "unordered_set"})


class Deciders(NamedTuple):
    written: frozenset[FromInput] = frozenset()
    """The function reads them, and then writes them, as a flag that is passed by reference."""
    flags: frozenset[FromInput] = frozenset()
    """They only decide on a setting."""
    sizes: frozenset[FromInput] = frozenset()
    """They decide on a setting, and are data as well."""

    @property
    def guards(self) -> frozenset[FromInput]:
        return self.written | self.flags

    def joined(self, other: "Deciders") -> "Deciders":
        return Deciders(*(mine | theirs for mine, theirs in zip(self, other, strict=True)))


class DecidingInputs:
    """Of one function."""

    def __init__(self, model: Model, function: Declaration) -> None:
        self._model = model
        self._flow = model.flow
        self._program = model.flow.program
        self._pointers = model.shared(PointerFlow)
        self._declaration = function
        self._function = self._program.function(function)

    def deciding(
        self,
        origins: frozenset[Origin],
        site: CallSite,
        tests: list[Source],
        inner: Deciders,
        *,
        is_setting: bool,
    ) -> Deciders:
        """`origins` are those of the function's own `tests`, and of what it passes for `inner`."""
        given = frozenset(origin for origin in origins if isinstance(origin, FromInput))
        written = frozenset(filter(self._is_written, given))
        if not is_setting:
            return Deciders(written)
        passed = [each for each in self.passed_for(site, inner.flags) if isinstance(each, Path)]
        tested = self._flow.follow(self._function, tests, Relation.DEPENDENCE)
        flags = frozenset(
            each
            for each in given - written
            if is_made_from(self._program, self._function, passed, each)
            or (each in tested and self._is_flag(each, site, tests))
        )
        return Deciders(written, flags, given - written - flags)

    def invoke_of(self, site: CallSite) -> Invoke | None:
        return self._function.invokes.get(site.written) if isinstance(site.written, Call) else None

    def passed_for(self, site: CallSite, inputs: Iterable[FromInput]) -> Iterator[Source]:
        invoke = self.invoke_of(site) if site.handed_at is None else None
        for given in inputs if invoke else ():
            assert invoke
            passed = self._program.arguments_for(self._function, invoke, given)
            if given.position == OBJECT and site.call is not site.written:
                passed = [Path(invoke.call, given.fields)]  # It runs on the object that is made.
            yield from passed or self._in_default(site, given)

    def _in_default(self, site: CallSite, given: FromInput) -> Iterator[FromOutside]:
        """The functions and the state that a default argument names. They are not followed."""
        for entity in targets_of(self._model, site).entities:
            for head in entity.declarations:
                for word in head.words_in_default(given.position):
                    found = self._model.lookup.declarations((word,), head)
                    if any(d.kind == "function" or _is_changing(d) for d in found):
                        yield FromOutside(word)

    def _is_flag(self, given: FromInput, site: CallSite, tests: Iterable[Source]) -> bool:
        """Whether it only decides on a setting. A size also goes into that and into the launch."""
        invoke = self.invoke_of(site)
        arguments = list(invoke.operands.values()) if invoke else []
        if is_made_from(self._program, self._function, arguments, given):
            shapes = self._launch_shapes
            return bool(shapes) and not is_made_from(self._program, self._function, shapes, given)
        tested = [each for each in tests if isinstance(each, Path)]
        is_tested = is_made_from(self._program, self._function, tested, given)
        return is_tested or given not in self._flow.follow(
            self._function, arguments, Relation.DEPENDENCE
        )

    @cached_property
    def _launch_shapes(self) -> list[Path]:
        """What its launches are given."""
        calls = (
            use.site.written for use in self._pointers.uses_in(self._declaration) if use.launches
        )
        return [Path(call) for call in dict.fromkeys(calls) if call in self._function.invokes]

    def _is_written(self, given: FromInput) -> bool:
        function = self._function
        root = THIS if given.position == OBJECT else function.parameters[given.position]
        field = given.fields[0] if root is THIS else ANY
        writes = self._flow.points_to.writes_to(function, root, field)
        seen = (write for write in writes if write.location.derefs and write.is_sure)
        return any(overlap(write.location.fields, given.fields) for write in seen)


def is_marker(model: Model, function: Declaration, given: FromInput) -> bool:
    """Whether an input has a type for saying that something is done. Most others are sizes."""
    lookup, field = model.lookup, given.fields[0] if given.fields else ANY
    if given.position == OBJECT:
        types = [each.type for each in lookup.own_members(field, function)] if field != ANY else []
    else:
        typed = Typed(function.parameters[given.position].type, function)
        members = lookup.members(lookup.classes(typed) or (), field) if field != ANY else []
        types = [typed.type, *(each.type for each in members)]
    return any(not _MARKERS.isdisjoint(written.words) for written in types)


def _is_changing(declaration: Declaration) -> bool:
    return declaration.kind == "variable" and Static(declaration).can_change
