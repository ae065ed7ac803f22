"""The fields in which functions leave a kernel's address for their callers."""

from collections import defaultdict
from collections.abc import Iterator

from cccl_fix.analysis.dataflow.ir import OBJECT
from cccl_fix.analysis.dataflow.origins import FromInput, Relation, is_assumed, kernels_among
from cccl_fix.analysis.dataflow.paths import ANY
from cccl_fix.analysis.kernels.addresses import KernelAddresses
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.holding import can_hold_kernel
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.facts.code import Expression
from cccl_fix.facts.declarations import Declaration


def kernels_by_field(model: Model) -> dict[Declaration, set[Entity]]:
    flow, addresses, found = model.flow, model.shared(KernelAddresses), defaultdict(set)
    getters = (d for entity in addresses.getters for d in entity.definitions)
    for getter in filter(addresses.of_shared_kernels.__contains__, getters):
        lowered = flow.program.function(getter)
        for position, owner in _outputs(model, getter):
            for field in model.lookup.members([owner], ""):
                if field.is_field and can_hold_kernel(field.type):
                    way = (field.name, ANY)
                    stored = flow.output(lowered, position, way, Relation.VALUE, only_sure=True)
                    found[field].update(kernels_among(stored))
    return {field: kernels for field, kernels in found.items() if kernels}


def _outputs(model: Model, function: Declaration) -> Iterator[tuple[int | None, Declaration]]:
    """Each with its class. None stands for the result."""
    lookup = model.lookup
    if owner := lookup.class_of(function):
        yield OBJECT, owner
    yield from ((None, each) for each in lookup.classes(Typed(function.type, function)) or ())
    for position, parameter in enumerate(function.parameters):
        if parameter.type.is_reference or parameter.type.pointers:
            classes = lookup.classes(Typed(parameter.type, function)) or ()
            yield from ((position, each) for each in classes)


def is_read_from(model: Model, field: Declaration, user: Declaration, value: Expression) -> bool:
    """Whether the value may be that field of an object which the function is handed."""
    origins = model.flow.origins(value, user)
    given = (each for each in origins if isinstance(each, FromInput) and not is_assumed(each))
    return any(field.name in each.fields for each in given)
