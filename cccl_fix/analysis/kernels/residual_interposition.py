"""The ways into another library's copy of a function that hiding it leaves open."""

from collections.abc import Callable, Iterator

from cccl_fix.analysis.dataflow.conversions import heirs
from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.kernels.addresses import KernelAddresses
from cccl_fix.analysis.kernels.constructions import implicit_constructions
from cccl_fix.analysis.kernels.standard_callers import standard_caller
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.linkage import Linkage, has_vague_linkage
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType


def way_around(model: Model, entity: Entity, constructed_by: str) -> str:
    """Why a member stays reachable in another library's copy, hidden or not."""
    first, owner = entity.first, entity.first.owner
    if owner and first.is_field and not first.is_internal:
        is_hidden = model.shared(Linkage).is_written_hidden(owner)
        return "" if is_hidden else "every constructor runs its initializer; hide the class"
    is_destructor = first.name.startswith("~") and not first.is_internal
    if owner and is_destructor and (holder := next(_exported_holders(model, owner), None)):
        return f"`~{holder.name}` leads to another library's copy; hide that class"
    if first.is_internal or not has_vague_linkage(entity):
        return ""
    if owner and (caller := next(_implicit_callers(model, first, owner), None)):
        return (
            f"a member that the compiler writes for `{caller.name}` leads to another "
            "library's copy; hide that class"
        )
    if owner and model.shared(Linkage).is_written_hidden(owner):
        return ""
    # A kernel that it stores is not followed into an object that other code makes.
    if entity in model.shared(KernelAddresses).getters and (
        use := next(implicit_constructions(model, entity), None)
    ):
        return f"`{use.user.name}` may make one through another library's code; hide the class"
    if owner and _is_virtual(model, first, owner):
        way = "vtable"
    elif owner and constructed_by:
        way = f"instance of `std::{constructed_by}`"
    elif template := standard_caller(model, first):
        way = f"instance of {template}"
    else:
        return ""
    return f"the exported {way} leads to another library's copy, hidden or not; hide the class"


def _implicit_callers(
    model: Model, member: Declaration, owner: Declaration
) -> Iterator[Declaration]:
    """The exported classes whose inherited, implicit or defaulted members call it."""

    def is_left_to_compiler(holder: Declaration) -> bool:
        name = holder.name if member.name == owner.name else member.name
        written = [each for each in model.reader.members(holder, name) if each.is_copy_or_move]
        return not written or any(each.tokens[-1].text == "default" for each in written)

    if member.is_copy_or_move:
        yield from _exported_holders(model, owner, is_left_to_compiler)
    elif member.name == owner.name and (names := model.shared(heirs, owner.name)):
        yield from _exported_holders(model, owner, lambda holder: holder.name in names)


def _exported_holders(
    model: Model, held: Declaration, counts: Callable[[Declaration], bool] = lambda _: True
) -> Iterator[Declaration]:
    """The classes that have it as a field or a base, at any remove."""

    def holders(part: Declaration) -> Iterator[Declaration]:
        within = model.scope.libraries & model.graph.seen_by(part.file)
        for user in model.reader.mentioning(part.name, in_head=True, within=within):
            is_indirect = user.type.pointers or user.type.is_reference
            if user.owner and user.is_field and part.name in user.type.words and not is_indirect:
                yield user.owner
            elif any(base[-1:] == (part.name,) for base in user.bases):
                yield user

    is_hidden = model.shared(Linkage).is_written_hidden
    found = closure([held], lambda part: filter(counts, holders(part)) if part.name else ())[1:]
    return (d for d in found if d.file.is_header and not d.is_internal and not is_hidden(d))


def _is_virtual(model: Model, method: Declaration, owner: Declaration) -> bool:
    if method.may(Specifier.VIRTUAL) or any(t.text in ("override", "final") for t in method.tokens):
        return True
    bases = (Typed(WrittenType(base), owner) for base in owner.bases)
    classes = [found for base in bases for found in model.lookup.classes(base) or ()]
    return any(d.may(Specifier.VIRTUAL) for d in model.lookup.members(classes, method.name))
