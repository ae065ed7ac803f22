"""A static lock may be split only if all that it can protect is split with it.

A body's facts have no order, so the whole function stands in for the locked region.
"""

from collections.abc import Callable, Iterator

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.ir import OBJECT, Copy
from cccl_fix.analysis.dataflow.origins import Static
from cccl_fix.analysis.dataflow.paths import ANY, THIS, Root
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.safety.meanings import meanings
from cccl_fix.analysis.safety.reached_state import place_of, state_of
from cccl_fix.facts.code import Name
from cccl_fix.facts.declarations import Declaration


def protected_by_lock(
    model: Model, function: Declaration, stays_shared: Callable[[Static], bool]
) -> Iterator[str]:
    """What the function reaches, and all libraries would still share, as a message names it."""
    for user in closure([function], lambda each: _callees_in_headers(model, each)):
        lowered = model.flow.program.function(user)
        names = model.reader.body(user).names
        variables = (d for name in names for d in meanings(model, name.parts, user))
        for holder in (user, *(each for each in variables if each.kind == "variable")):
            shared = filter(stays_shared, () if holder.is_internal else state_of(model, holder))
            yield from (f"`{s.variable.name}` at {place_of(model, s)}" for s in shared)
        for call, invoke in lowered.invokes.items():
            callee = model.flow.program.callees.of(lowered, invoke)
            bodies = callee.targets.definitions if callee.targets else []
            is_elsewhere = any(not each.file.is_header for each in bodies) and not callee.model
            # An unknown macro is judged by its name, as one that may declare a static.
            is_unknown = callee.is_foreign and callee.is_unknown and not call.word.isupper()
            if isinstance(call.callee, Name) and call.word and (is_elsewhere or is_unknown):
                yield f"the state of `{call.word}`, called at {model.place(user, call.first)}"
    yield from _handed_objects(model, function)


def _handed_objects(model: Model, user: Declaration) -> Iterator[str]:
    """Those that it changes. Two libraries may hand it the same one."""
    points_to, function = model.flow.points_to, model.flow.program.function(user)
    inputs: dict[Root, str] = {each: f"`{each.name}`" for each in function.parameters}
    inputs |= {THIS: "the object"} if model.flow.program.type_of_input(user, OBJECT) else {}
    for root, name in inputs.items():
        for write in points_to.writes_to(function, root, ANY):
            by = write.by
            is_method = not isinstance(by, Copy) and by.position == OBJECT
            # A plain result, which is stored and never read, is the caller's own.
            is_kept = write.location.fields or root in function.copies_from
            is_change = is_method or (write.is_sure and is_kept)
            if is_change and points_to.as_borrowed(function, write.location):
                yield f"{name}, which its caller hands in"
                break


def _callees_in_headers(model: Model, user: Declaration) -> Iterator[Declaration]:
    for call in (call for call in model.reader.body(user).calls if not call.launch):
        callees = model.lookup.sure_candidates(call, user)
        yield from (d for callee in callees for d in callee.definitions if d.file.is_header)
