"""The places where a kernel pointer goes on its way to the runtime, and their names."""

from collections.abc import Callable
from typing import NamedTuple

from cccl_fix.analysis.dataflow.call_sites import (
    CallSite,
)
from cccl_fix.analysis.dataflow.ir import OBJECT
from cccl_fix.analysis.dataflow.origins import (
    FromInput,
    FromLambdaParameter,
    FromStatic,
    Origin,
)
from cccl_fix.analysis.dataflow.paths import ANY, HANDLE, RESULT, Fields, is_part
from cccl_fix.analysis.kernels.runtime import KERNEL_HANDLES
from cccl_fix.analysis.sema.call_graph import Targets
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.lookup import Lookup
from cccl_fix.facts.code import Expression, bare
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType
from cccl_fix.findings import Step

Given = FromInput | FromLambdaParameter | FromStatic
CanHold = Callable[[WrittenType, Declaration, Fields], bool]
"""Whether a type, where it is written, allows for an address: in these fields of it."""


class Sink(NamedTuple):
    """Something that a function is given, and that reaches the runtime as a kernel."""

    source: Given
    name: str
    chain: tuple[Step, ...]
    launches: bool


class SinkParameter:
    """A sink that some of a call's targets have alike. There can be thousands of those."""

    def __init__(self, targets: Targets, sink: Sink, source: FromInput) -> None:
        self.targets = targets
        self.owners: set[Entity] = set()
        """The targets that have it."""
        self.source = source
        self.onward = sink.chain
        """The way from the callee to the runtime."""
        self.launches = sink.launches
        self.supplies: set[Entity] = set()
        """The kernels that are passed here, and the functions that hand those out."""
        self.callers: set[Entity] = set()
        """The functions that pass on a kernel pointer of their own."""

    def is_disputed(self) -> bool:
        return len(self.owners) < self.targets.defined and not self.targets.is_certain


class KernelUse(NamedTuple):
    """A call that needs a kernel in `value.fields`."""

    site: CallSite
    value: Expression
    fields: Fields
    origins: frozenset[Origin]
    launches: bool
    parameter: SinkParameter | None
    """None where the callee is the runtime."""

    def is_of_handle(self, lookup: Lookup) -> bool:
        """A handle means the same in every library."""
        typed = lookup.type_of(bare(self.value), self.site.function)
        return typed is not None and not KERNEL_HANDLES.isdisjoint(typed.type.name)


def name_of(lookup: Lookup, function: Declaration, origin: Origin, can_hold: CanHold) -> str:
    """Empty unless its type allows for a kernel's address."""
    context = function
    match origin:
        case FromLambdaParameter(local, fields):
            name, written = local.name, local.type
        case FromStatic(static, fields):
            name, written, context = static.variable.name, static.variable.type, static.holder
        case FromInput(position, fields) if position != OBJECT:
            parameter = function.parameters[position]
            name, written = parameter.name, parameter.type
        case FromInput(_, fields) if fields[:1] not in ((), (ANY,)):
            name, written = f"this->{fields[0]}", WrittenType()
            if members := lookup.own_members(fields[0], function):
                written, context = members[0].type, members[0]
            fields = fields[1:]
        case _:
            return "this"
    inside = tuple(field for field in fields if not field.isdigit())
    if not (HANDLE in inside or can_hold(written, context, inside)):
        return ""
    shown = (field for field in inside if field not in (ANY, HANDLE) and not is_part(field))
    return ".".join((name, *shown)).replace(f".{RESULT}", RESULT)


def evidence_order(origin: Origin) -> tuple[str, int, Fields, str]:
    """So that the evidence does not depend on the order of a set."""
    match origin:
        case FromInput(position, fields):
            return "input", position, fields, ""
        case FromLambdaParameter(local, fields):
            return "lambda", local.token.start, fields, local.name
        case FromStatic(static, fields):
            return "static", static.variable.token.start, fields, static.holder.qualified_name
    return "", 0, (), ""
