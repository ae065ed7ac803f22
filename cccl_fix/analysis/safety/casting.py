"""What has to be shown to cast an argument: that it compiles for every caller, in every arm."""

from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.safety.opt_in_warnings import has_warning
from cccl_fix.analysis.sema.value_types import type_of_value
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Expression
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.targets import PLAIN_CXX


def is_always_a_function(model: Model, call: Call, position: int, function: Declaration) -> bool:
    """`reinterpret_cast` needs that: it rejects `nullptr`, and an object that converts."""
    argument, (first, _) = call.arguments[position], call.argument_ends[position]
    if first.macro:  # Each use of the macro gives the name its own meaning.
        return False
    category = type_of_value(model, argument, function).category
    is_function = category in ("function", "function pointer")
    if not is_function or _has_other_readings(model, argument, function):
        return False
    return _has_one_type(model, argument, function)


def hazards_of_c_cast(model: Model, function: Declaration) -> Iterator[str]:
    """It takes all that the parameter took, so only a warning can be new."""
    for warning in ("old-style-cast", "useless-cast"):
        if has_warning(model, warning, function.file):
            yield f"only a C cast suits every caller, and the build has -W{warning}"


def hazards_of_function_cast(model: Model, function: Declaration) -> Iterator[str]:
    """C++ leaves it to the compiler whether a function's address converts to an object's."""
    if has_warning(model, "conditionally-supported", function.file):
        yield "the build has -Wconditionally-supported, which warns of any such cast"


def takes_any_kernel(overload: Declaration, position: int) -> bool:
    """Whether it deduces that parameter from any function, as the toolkit's templates do."""
    is_there = overload.presence.surely & PLAIN_CXX and position < len(overload.parameters)
    is_constrained = overload.constraints or any("enable_if" in t.text for t in overload.tokens)
    if not is_there or is_constrained:
        return False
    written = overload.parameters[position].type
    if written.is_function_pointer:
        return "..." in written.words
    return len(written.name) == 1 and written.name[0] in overload.template_names


def own_overloads(
    model: Model, call: Call, position: int, function: Declaration
) -> list[Declaration]:
    """The project's functions that the call may select today, and that a cast would pass by."""
    reach = model.graph.reach(function.file)
    found = (d for each in model.calls.targets(call, function).entities for d in each.declarations)
    return [
        each
        for each in found
        if each.file.bit & reach and each.presence.maybe & PLAIN_CXX
        if not any(p.type.words[-2:] == ("void", "*") for p in each.parameters[position:][:1])
    ]


def hazards_of_more_arguments(call: Call) -> Iterator[str]:
    if call.last.macro and call.last.macro.is_variadic:
        yield f"other uses of `{call.last.macro.name}` may pass more arguments"


def _has_other_readings(model: Model, value: Expression, function: Declaration) -> bool:
    """Whether an #if in the function, or a macro, may give a local variable another type."""
    file, reader = function.file, model.reader
    for local in (e.local for e in code.walk(value) if isinstance(e, code.Name) and e.local):
        if file.arm_at(local.token.start) is not file.arm_at(function.token.start):
            return True
        written = (
            t for each in reader.ask(file, queries.ingredients(function)) for t in each.written
        )
        for token in (t for t in written if t.start < local.token.start):
            macros = [m for m in model.project.macros.named(token.text) if m.parameters is None]
            if macros[1:] and reader.specifiers_of(token, file) is None:
                return True
    return False


def _has_one_type(model: Model, value: Expression, function: Declaration) -> bool:
    """An #if may choose among declarations of a variable, of a field, or of an alias on the way."""
    lookup = model.lookup
    if isinstance(value, code.Name) and not value.local:
        found = lookup.declarations(value.parts, function)
        if len(found) > 1 and any(each.kind != "function" for each in found):
            return False
    for member in (each for each in code.walk(value) if isinstance(each, code.Member)):
        owners = lookup.classes(lookup.type_of(member.base, function)) or []
        if lookup.members(owners, member.name.parts[-1])[1:]:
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
