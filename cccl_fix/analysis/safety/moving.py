"""What has to be shown to move a constant into device memory."""

from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import is_private, with_specializations
from cccl_fix.analysis.odr.device_eligibility import why_not_on_device
from cccl_fix.analysis.safety.merging import hazards_of_merging
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier


def hazards_of_moving(model: Model, constant: Declaration) -> Iterator[str]:
    """All of it can exist on the device, and one copy will do where RDC merges them."""
    for declaration in with_specializations(model, constant):
        yield from why_not_on_device(model, declaration)
    for other in model.reader.named(constant.name, "variable"):
        if other.may(Specifier.EXTERN) and other.scope == constant.scope and other is not constant:
            yield f"{model.place(other)} declares it as a variable of the host"
    is_one_already = constant.may(Specifier.INLINE) and not constant.may(Specifier.STATIC)
    if not (is_private(constant) or is_one_already):
        yield from hazards_of_merging(model, constant)
