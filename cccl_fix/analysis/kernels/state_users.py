"""The code, other than a set-up, that has a stake in the flag that guards it."""

from collections.abc import Collection, Iterator

from cccl_fix.analysis.dataflow.ir import Copy
from cccl_fix.analysis.dataflow.origins import Static
from cccl_fix.analysis.kernels.answers import Answers
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.model import Model
from cccl_fix.facts.code import ALWAYS, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.tokens import spell


def other_users(
    model: Model, static: Static, own: Collection[Declaration], *, readers_count: bool
) -> Iterator[tuple[Declaration, str]]:
    """Those that name it or call its accessor, each with what it does."""
    holder = static.holder
    is_handed_out = holder.type.is_reference or holder.type.pointers
    if static.function and not is_handed_out:
        return
    for user in model.reader.host_code_with(holder.name, model.graph.seen_by(holder.file)):
        if user is holder:
            continue
        writes = model.flow.points_to.static_writes(model.flow.program.function(user), static)
        if user in own:  # A cache is filled on a miss. What is stored on every call is other state.
            stores = (write for write in writes if isinstance(write.by, Copy))
            if static.function and any(write.condition == ALWAYS for write in stores):
                yield user, "writes"
        elif any(write.is_sure for write in writes):
            is_counted = readers_count or not _names_other_instances(model, holder, user, own)
            yield from [(user, "writes")] if is_counted else []
        elif readers_count and model.shared(Answers, user).consults(static):
            # One that launches is judged with the kernel, and needs the flag of that copy.
            launches = next(model.shared(PointerFlow).uses_in(user), None)
            yield from [] if launches else [(user, "reads")]


def _names_other_instances(
    model: Model, holder: Declaration, user: Declaration, own: Collection[Declaration]
) -> bool:
    """Each tag of an accessor template has a static of its own."""

    def names(function: Declaration) -> list[Name]:
        return [name for name in model.reader.body(function).names if name.parts[-1] == holder.name]

    def instances(function: Declaration) -> set[str]:
        return {spell(name.unqualified) for name in names(function)}

    def is_dependent(function: Declaration) -> bool:
        """A class's alias, or a local one, may hide a template's parameter."""
        words = {token.text for name in names(function) for token in name.unqualified}
        is_plain = not function.may_have_aliases and not model.lookup.class_of(function)
        return function.is_templated and bool(words & function.template_names or not is_plain)

    naming = [each for each in (user, *own) if instances(each)]
    if not holder.is_templated or user not in naming or any(map(is_dependent, naming)):
        return False
    return all(instances(user).isdisjoint(instances(each)) for each in own)
