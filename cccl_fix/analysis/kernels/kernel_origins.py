"""Which of the origins of a value count, where a call takes it for a kernel."""

from cccl_fix.analysis.dataflow import models
from cccl_fix.analysis.dataflow.call_sites import (
    CallSite,
)
from cccl_fix.analysis.dataflow.ir import OBJECT
from cccl_fix.analysis.dataflow.origins import (
    FromInput,
    FromKernel,
    FromStatic,
    Origin,
    Relation,
    is_assumed,
    kernels_among,
)
from cccl_fix.analysis.dataflow.paths import ANY, HANDLE, Fields
from cccl_fix.analysis.kernels.sinks import (
    SinkParameter,
)
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.overloads import may_be_taken_by
from cccl_fix.facts.code import Expression, Member
from cccl_fix.facts.declarations import Declaration

_DEEP = 2
"""Fields. A launch description has its kernel nearer than that."""


def origins_of_kernel(
    model: Model, site: CallSite, value: Expression, fields: Fields, parameter: SinkParameter | None
) -> frozenset[Origin]:
    """`parameter` is None where the callee is the runtime."""
    function = site.function
    origins = model.flow.origins(value, function, fields)
    if parameter and _is_for_other_overload(model, site, value, fields, parameter):
        origins = frozenset(filter(_is_on_device, origins))
    elif parameter and parameter.is_disputed():
        origins = _plainly_kernels(model, site, value, fields, origins)
    else:
        origins = without_guessed_handles(origins, fields)
    if not parameter or not parameter.is_disputed():
        origins = model.shared(_without_own_caches, function, origins)
    return origins


def _is_for_other_overload(
    model: Model, site: CallSite, value: Expression, fields: Fields, parameter: SinkParameter
) -> bool:
    """Whether the overloads with the sink want a class that the value is not shown to have.

    A named field is evidence enough of a class.
    """
    if fields not in ((), (ANY,)) or len(parameter.owners) >= parameter.targets.defined:
        return False
    lookup, position = model.lookup, parameter.source.position
    return position != OBJECT and not any(
        may_be_taken_by(lookup, each.first, position, value, site.function)
        for each in parameter.owners
    )


def _plainly_kernels(
    model: Model, site: CallSite, value: Expression, fields: Fields, origins: frozenset[Origin]
) -> frozenset[Origin]:
    """Those that make a disputed call count: kernels, and inputs that look like one."""
    function, lookup = site.function, model.lookup
    is_object = not fields and lookup.classes(lookup.type_of(value, function))
    has_model = isinstance(site.call.callee, Member) and models.of_method(site.call)
    if ANY in fields or is_object or has_model:
        return frozenset(o for o in origins if isinstance(o, FromKernel) and not is_object)

    def is_plain(origin: Origin) -> bool:
        if not isinstance(origin, FromInput) or origin.position == OBJECT:
            return not is_assumed(origin)
        written = function.parameters[origin.position].type
        is_data = written.element is not None and written.name[-1:] != ("void",)
        return not is_assumed(origin) and (bool(origin.fields) or not is_data)

    return frozenset(filter(is_plain, origins))


def _is_on_device(origin: Origin) -> bool:
    is_variable = isinstance(origin, FromStatic) and origin.static.is_on_device
    return is_variable or isinstance(origin, FromKernel)


def _without_own_caches(
    model: Model, function: Declaration, origins: frozenset[Origin]
) -> frozenset[Origin]:
    """A kernel that a function keeps deep in its caller's context is not one it was given."""
    deep = [o for o in origins if isinstance(o, FromInput) and len(o.fields) > _DEEP]
    if not deep or not kernels_among(origins):
        return origins
    flow = model.flow
    lowered = flow.program.function(function)
    filled = {
        position
        for position in {origin.position for origin in deep} - {OBJECT}
        if kernels_among(flow.output(lowered, position, (ANY,), Relation.VALUE))
    }
    if not filled:
        return origins
    # Whatever else an unknown function may have put into that context is guesswork.
    inputs = [origin for origin in origins if isinstance(origin, FromInput)]
    return origins - {o for o in inputs if o.position in filled or is_assumed(o)}


def without_guessed_handles(origins: frozenset[Origin], fields: Fields) -> frozenset[Origin]:
    """A guess at where a handle comes from says nothing of a kernel."""
    return frozenset(o for o in origins if not is_assumed(o)) if HANDLE in fields else origins
