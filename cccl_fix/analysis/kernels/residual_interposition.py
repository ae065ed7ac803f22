"""The ways into another library's copy of a function that hiding it leaves open."""

from collections.abc import Callable, Iterable, Iterator

from cccl_fix.analysis.dataflow.call_sites import CallSite
from cccl_fix.analysis.dataflow.conversions import heirs
from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.ir import OBJECT, Function, Invoke
from cccl_fix.analysis.dataflow.paths import RETURNED, Root
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.linkage import Linkage, has_vague_linkage
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.facts import code
from cccl_fix.facts.code import Local, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import COMPUTED_TYPES, WrittenType

# GCC exports the member templates of `std` that these use, whatever their arguments' visibility.
_KEEP_A_CALLABLE = frozenset(
    {"function", "move_only_function", "packaged_task", "thread", "jthread", "async", "call_once"}
)


def lambda_escapes(model: Model, function: Declaration, sites: list[CallSite]) -> bool:
    """Whether a lambda that makes one of the calls is run by an exported template of `std`."""
    wanted = {site.written for site in sites}
    lambdas = [
        each for each in model.reader.body(function).lambdas if not wanted.isdisjoint(each.calls)
    ]
    if not lambdas:
        return False
    lowered = model.flow.program.function(function)
    return any(_is_wrapped_in(model, lowered, root) for root in _copies_of(lowered, lambdas))


def _copies_of(function: Function, lambdas: Iterable[Root]) -> list[Root]:
    """The lambdas, and the variables and temporaries that are given one whole."""

    def following(root: Root) -> Iterator[Root]:
        copies = function.copies_from.get(root, ())
        return (c.target.root for c in copies if not c.is_computed and not c.source.fields)

    return closure(lambdas, following)


def _is_wrapped_in(model: Model, function: Function, root: Root) -> bool:
    """Whether the root that holds a lambda wraps it, or hands it to something that does."""
    context = function.declaration
    if isinstance(root, Local) and _erases(root.type, context):
        return True
    if root is RETURNED and _erases(context.type, context):
        return True
    for copy in (copy for copy in function.copies_to.get(root, ()) if copy.is_store):
        typed = model.lookup.type_of(root, context) if isinstance(root, Name) else None
        if copy.target.fields or typed is None or _erases(*typed):
            return True
    return any(_keeps(model, function, *use) for use in function.handed.get(root, ()))


def _keeps(model: Model, function: Function, invoke: Invoke, position: int) -> bool:
    call, program = invoke.call, model.flow.program
    if position == OBJECT:
        return False
    if call.is_standard:
        return call.word in _KEEP_A_CALLABLE
    callees = [each.first for each in model.calls.targets(call, function.declaration).entities]
    if not callees:  # A container, or an alias of a type that keeps it.
        return bool(call.braces) or isinstance(call.callee, code.Member)
    taken = ((program.type_of_input(callee, position), callee) for callee in callees)
    return any(written and _erases(written, callee) for written, callee in taken)


def _erases(written: WrittenType, context: Declaration) -> bool:
    """A named type that a lambda converts to has to wrap it."""
    is_deduced = not {"auto", *COMPUTED_TYPES, *context.template_names}.isdisjoint(written.name)
    is_pointer = written.is_function_pointer and "<" not in written.words
    return bool(written.name) and not is_deduced and not is_pointer


def way_around(model: Model, entity: Entity, constructed_by: str) -> str:
    """Why a member stays reachable in another library's copy, hidden or not."""
    first, owner = entity.first, entity.first.owner
    if owner and first.is_field and not first.is_internal:
        is_hidden = model.shared(Linkage).is_written_hidden(owner)
        return "" if is_hidden else "every constructor runs its initializer; hide the class"
    is_virtual = owner and _is_virtual(model, first, owner)
    if owner and first.name == "operator()":
        constructed_by = constructed_by or _algorithm_given(model, owner)
    is_destructor = first.name.startswith("~")
    if owner and (is_destructor or first.name == "operator()") and not first.is_internal:
        constructed_by = constructed_by or _template_holding(model, owner, is_destructor)
        if holder := next(_exported_holders(model, owner) if is_destructor else iter(()), None):
            return f"`~{holder.name}` leads to another library's copy; hide that class"
    if owner and not first.is_internal and has_vague_linkage(entity):
        if caller := next(_implicit_callers(model, first, owner), None):
            return (
                f"a member that the compiler writes for `{caller.name}` leads to another "
                "library's copy; hide that class"
            )
        if first.is_copy_or_move and not constructed_by:
            holder_name = _template_holding(model, owner, True, is_copied=True)
            constructed_by = holder_name or _algorithm_given(model, owner)
    if not owner or not (is_virtual or constructed_by) or not has_vague_linkage(entity):
        return ""
    if first.is_in_unnamed_namespace or model.shared(Linkage).is_written_hidden(owner):
        return ""
    way = "vtable" if is_virtual else f"instance of `std::{constructed_by}`"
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


def _algorithm_given(model: Model, functor: Declaration) -> str:
    """A template of `std` that library code instantiates with the class, and that calls it."""
    within = model.scope.libraries & model.graph.seen_by(functor.file)
    for user in model.reader.host_code_with(functor.name, within):
        for call in model.reader.body(user).calls:
            if call.is_standard and call.word not in ("move", "forward", "addressof"):
                types = (model.lookup.type_of(argument, user) for argument in call.arguments)
                if any(functor in (model.lookup.classes(typed) or ()) for typed in types):
                    return call.word
    return ""


def _template_holding(
    model: Model, held: Declaration, is_destroyed: bool, *, is_copied: bool = False
) -> str:
    """A class of `std` destroys any argument, and calls a later one, as a deleter or an order.

    All but a smart pointer copy it too.
    """
    within = model.scope.libraries & model.graph.seen_by(held.file)
    for user in model.reader.mentioning(held.name, within=within):
        body = model.reader.body(user) if user.kind == "function" else code.Body()
        types = [*(each.type for each in user.parameters), *(each.type for each in body.locals)]
        for written in (user.type, *types):
            words = [*written.words, ""]
            if "std" in written.name and held.name in words:
                if is_copied and written.name[-1].endswith("_ptr"):
                    continue
                at = words.index(held.name)
                if words[at + 1] not in ("*", "&") and (is_destroyed or "," in words[:at]):
                    return written.name[-1]
    return ""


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
