"""The code, other than a set-up, that has a stake in the flag that guards it."""

from collections.abc import Container, Iterator

from cccl_fix.analysis.dataflow.origins import Static
from cccl_fix.analysis.kernels.answers import Answers
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.model import Model
from cccl_fix.facts.declarations import Declaration


def other_users(
    model: Model, static: Static, own: Container[Declaration]
) -> Iterator[tuple[Declaration, str]]:
    """Those that name it or call its accessor, each with what it does."""
    holder = static.holder
    is_handed_out = holder.type.is_reference or holder.type.pointers
    if static.function and not is_handed_out:
        return
    for user in model.reader.host_code_with(holder.name, model.graph.seen_by(holder.file)):
        if user not in own and user is not holder:
            writes = model.flow.points_to.static_writes(model.flow.program.function(user), static)
            if any(write.is_sure for write in writes):
                yield user, "writes"
            elif model.shared(Answers, user).consults(static):
                # One that launches is judged with the kernel, and needs the flag of that copy.
                launches = next(model.shared(PointerFlow).uses_in(user), None)
                yield from [] if launches else [(user, "reads")]
