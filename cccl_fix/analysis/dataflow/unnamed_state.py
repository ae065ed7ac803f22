"""The state that a value may depend on, though no variable in the code names it."""

from collections.abc import Iterable, Iterator, Sequence

from cccl_fix.analysis.dataflow.origins import FromStatic, Static
from cccl_fix.analysis.dataflow.paths import ANY, Root
from cccl_fix.analysis.sema.call_graph import CallGraph, Targets
from cccl_fix.analysis.sema.lookup import Lookup
from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.facts.code import Braces, Call, Local, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.tokens import is_name


class UnnamedState:
    def __init__(self, reader: Reader, lookup: Lookup, calls: CallGraph) -> None:
        self._reader = reader
        self._lookup = lookup
        self._calls = calls

    def in_member(self, whole: Root, field: str, context: Declaration) -> Iterator[FromStatic]:
        """`object.done` may be a static member."""
        if not is_name(field) or isinstance(whole, Braces):
            return iter(())
        lookup = self._lookup
        if isinstance(whole, Local):
            whole = Name((whole.name,), [whole.token], whole)
        members = lookup.members(lookup.classes(lookup.type_of(whole, context)) or (), field)
        return _mutable(members) if members else self.in_any_class(field, context)

    def in_any_class(self, name: str, context: Declaration) -> Iterator[FromStatic]:
        """For `T::done`."""
        reach = self._reader.project.includes.reach(context.file)
        named = self._reader.named(name, "variable", in_classes=True, within=reach)
        return _mutable(each for each in named if each.owner)

    def in_new_object(self, call: Call, context: Declaration) -> Iterator[FromStatic]:
        """Its fields' initializers and its destructor may use any static member."""
        return _mutable(self._members(call, context))

    def operators_of(self, call: Call, context: Declaration) -> Targets:
        """A new object's conversions, and those of its operators that the function writes."""

        def may_run(name: str) -> bool:
            return name.startswith("operator ") or any(self._calls.operations_in(context, name))

        operators = (each for each in self._members(call, context) if not is_name(each.name))
        return self._targets(d for d in operators if d.name != "operator=" and may_run(d.name))

    def functions(self, name: Name, context: Declaration) -> Targets:
        """One that is named as a value may be called."""
        return self._targets(self._lookup.declarations(name.parts, context))

    def _targets(self, found: Iterable[Declaration]) -> Targets:
        entities = (self._lookup.entity(each) for each in found if each.kind == "function")
        return self._calls.only(dict.fromkeys(entities), is_certain=True)

    def _members(self, call: Call, context: Declaration) -> Sequence[Declaration]:
        lookup = self._lookup
        return lookup.members(lookup.classes(lookup.type_of(call, context)) or (), "")


def _mutable(declarations: Iterable[Declaration]) -> Iterator[FromStatic]:
    statics = (Static(each) for each in declarations if each.is_static_variable)
    return (FromStatic(static, (ANY,)) for static in statics if static.can_change)
