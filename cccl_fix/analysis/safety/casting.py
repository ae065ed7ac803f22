"""What has to be shown to cast an argument: that it compiles for every caller, in every arm."""

from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.value_types import type_of_value
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Expression
from cccl_fix.facts.declarations import Declaration


def is_always_a_function(model: Model, call: Call, position: int, function: Declaration) -> bool:
    """`reinterpret_cast` needs that: it rejects `nullptr`, and an object that converts."""
    argument, (first, _) = call.arguments[position], call.argument_ends[position]
    if first.macro:  # Each use of the macro gives the name its own meaning.
        return False
    category = type_of_value(model, argument, function).category
    is_function = category in ("function", "function pointer")
    return is_function and _has_one_type(model, argument, function)


def hazards_of_c_cast(model: Model, function: Declaration) -> Iterator[str]:
    """It takes all that the parameter took, so only a warning can be new."""
    if model.project.build_files.mentions("old-style-cast", function.file.path):
        yield "only a C cast suits every caller, and the build has -Wold-style-cast"


def hazards_of_more_arguments(call: Call) -> Iterator[str]:
    if call.last.macro and call.last.macro.is_variadic:
        yield f"other uses of `{call.last.macro.name}` may pass more arguments"


def _has_one_type(model: Model, value: Expression, function: Declaration) -> bool:
    """An #if may choose among declarations of a variable, or of an alias on the way."""
    lookup = model.lookup
    if isinstance(value, code.Name) and not value.local:
        found = lookup.declarations(value.parts, function)
        if len(found) > 1 and any(each.kind != "function" for each in found):
            return False
    typed = lookup.type_of(value, function)
    chain = [(typed.type.name, typed.context)] if typed else []
    for name, context in chain:
        found = lookup.declarations(name, context, "type") if name else []
        aliases = [each for each in found if each.kind == "alias"]
        if aliases and found[1:]:
            return False
        chain += [(a.type.name, a) for a in aliases if (a.type.name, a) not in chain]
    return True
