"""What is taken out of a standard container, whose members are not in the code read."""

from itertools import pairwise

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import resolve
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Expression, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType


def is_function_from_container(model: Model, value: Expression, function: Declaration) -> bool:
    """For a value that is used as an address: whether only functions' addresses can be meant."""
    seen = set()
    while value not in seen:
        seen.add(value)
        match value:
            case Name(local=local) if local and local.type.name in ((), ("auto",)) and local.values:
                value = local.values[0]
            case Call(code.Member(base)) | code.Element(base) | code.Cast(base, None):
                value = base
            case Call(_, [base]) if value.is_standard:
                value = base
            case code.Member(base, name) if name.parts[-1] in ("first", "second"):
                value = base
            case _:
                typed = model.lookup.type_of(value, function)
                return len(seen) > 1 and typed is not None and _holds_only_functions(model, typed)
    return False


def _holds_only_functions(model: Model, typed: Typed) -> bool:
    written, context = typed
    if "std" not in written.name:
        aliases = model.lookup.declarations(written.name, context, "type") if written.name else []
        if len(aliases) != 1 or aliases[0].kind != "alias" or "std" not in aliases[0].type.name:
            return False
        written, context = aliases[0].type, aliases[0]
    # What `std::function` and its like return is not among what they hold.
    text = " ".join(written.words)
    if "(" in text:
        return text.count("(") == 2 and "( * ) (" in text and text.partition("(")[0].count("*") == 0
    words = (word for word in written.words if word != "const")
    types = [
        WrittenType((word,), pointers=int(following == "*"))
        for word, following in pairwise(words)
        if word.isidentifier() and word not in written.name
    ]
    held = {resolve(model, Typed(each, context)).category for each in types}
    is_read = sum(each.pointers for each in types) == text.count("*")
    return is_read and "function pointer" in held and "pointer" not in held
