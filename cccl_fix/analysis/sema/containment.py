"""Whether an object of a class that was read has any part in which a kernel's address fits."""

import re
from collections.abc import Sequence

from cccl_fix.analysis.sema.holding import can_hold_kernel
from cccl_fix.analysis.sema.lookup import Lookup, Typed
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType

_HOLD_ONLY_THEIR_ARGUMENTS = frozenset(
    """vector array deque list map unordered_map set unordered_set pair tuple optional
    unique_ptr shared_ptr atomic string mutex shared_mutex recursive_mutex""".split()  # noqa: SIM905
)
_BYTES = frozenset({"char", "uint8_t"})
_NAME = re.compile(r"[A-Za-z_][\w:]*")
_GIVE_OUT = ("operator*", "operator[]", "begin")


def may_contain_kernel(lookup: Lookup, whole: Typed) -> bool:
    """True unless every part of it is known, at any depth, and none can."""
    members = lookup.members(lookup.classes(whole) or [], "")
    if any(member.may(Specifier.VIRTUAL) for member in members):
        return True  # A derived class may have more parts.
    seen, waiting = {whole}, [whole]
    while waiting:
        typed = waiting.pop()
        name = "".join(typed.type.name[:1])
        if name in whole.context.template_names:
            return True
        if name in typed.context.template_names and not typed.type.name[1:]:
            continue  # Its argument is a part of the type that led here.
        if is_raw_storage(typed):
            return True
        parts = _parts(lookup, typed)
        if parts is None:
            return True
        waiting += [part for part in parts if part not in seen]
        seen.update(parts)
    return False


def may_be_kernel(lookup: Lookup, whole: Typed) -> bool:
    """False if it is, or is a sequence of, a plain type. An enumeration is an alias of one."""
    waiting = [whole]
    for written, context in waiting:
        if is_raw_storage(Typed(written, context)):
            return True
        if not can_hold_kernel(written):
            continue
        if not written.pointers and (element := written.element):
            parts = [Typed(element, context)]
        else:
            is_named = written.name and not (written.pointers or written.is_function_pointer)
            is_named = is_named and not lookup.local_alias(written.name[0], context)
            found = lookup.declarations(written.name, context, "type") if is_named else []
            if not found or any(each.kind != "alias" or each.is_templated for each in found):
                return True
            parts = [Typed(alias.type, alias) for alias in found]
        if any(part in waiting for part in parts):
            return True
        waiting += parts
    return False


def gives_out_parts(lookup: Lookup, classes: Sequence[Declaration]) -> bool:
    """By a conversion, a dereference, a subscript or a range loop, none of which names a member."""
    names = (member.name for member in lookup.members(classes, ""))
    return any(name in _GIVE_OUT or name.startswith("operator ") for name in names)


def is_raw_storage(typed: Typed) -> bool:
    """An array of bytes may hold an object of any type. One that is a parameter is a pointer."""
    written, context = typed
    if written.pointers:
        return False
    if written.is_array:
        is_writable_object = context.kind != "function" and not written.base_is_const
        return is_writable_object and not _BYTES.isdisjoint(written.name)
    is_sequence = written.name in (("std", "array"), ("std", "vector"))
    return is_sequence and "*" not in written.words and not _BYTES.isdisjoint(written.words)


def _parts(lookup: Lookup, typed: Typed) -> list[Typed] | None:
    """None if it may be a kernel's address, or is not understood."""
    written, context = typed
    if not can_hold_kernel(written):
        return []
    if not written.name or "(" in written.words or "void" in written.words:
        return None
    parts = _template_arguments(typed)
    if written.name[0] == "std":
        return parts if written.name[-1] in _HOLD_ONLY_THEIR_ARGUMENTS else None
    found = lookup.declarations(written.name, context, "type")
    defined = [each for each in found if each.kind == "alias" or each.is_definition]
    for each in defined:
        if each.template_parameters and "<" not in written.words:
            return None
        if each.kind == "alias":
            parts.append(Typed(each.type, each))
        else:
            parts += [Typed(WrittenType(base), each) for base in each.bases]
            parts += [Typed(m.type, m) for m in lookup.members([each], "") if m.is_field]
    return parts if defined else None


def _template_arguments(typed: Typed) -> list[Typed]:
    """Those inside others too, so that none needs its own."""
    inside = " ".join(typed.type.words).partition("<")[2].replace(" :: ", "::")
    names = (tuple(name.split("::")) for name in _NAME.findall(inside) if name != "const")
    return [Typed(WrittenType(name, ("<",)), typed.context) for name in names]
