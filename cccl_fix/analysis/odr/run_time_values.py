"""The `const` variables that get their values only when the program starts."""

import re

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.model import Model
from cccl_fix.facts.code import Call, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.targets import ANY_DEVICE

_NOT_FOLDED = re.compile(
    r"(sqrt|cbrt|pow|hypot|exp2?|log(2|10|1p)?|a?(sin|cos|tan)h?|atan2|[lt]gamma|erfc?"
    r"|fabs|fmax|fmin|nan)[fl]?|ato[ilf]|getenv|rand"
)
"""Functions of the C library that nvcc does not evaluate, though GCC evaluates many."""


def run_time_call(model: Model, constant: Declaration) -> str:
    """A function that surely has to run to give it its value, or that of a constant it uses."""

    def used_by(user: Declaration) -> list[Declaration]:
        names = model.reader.body(user, ANY_DEVICE).names
        meanings = (model.lookup.declarations(name.parts, user) for name in names)
        return [found[0] for found in meanings if len(found) == 1 and _is_computed(found[0])]

    for each in closure([constant], used_by) if _is_computed(constant) else ():
        for call in model.reader.body(each, ANY_DEVICE).calls:
            if _has_to_run(model, call, each):
                return call.word
    return ""


def _is_computed(variable: Declaration) -> bool:
    if variable.kind != "variable" or variable.may(Specifier.CONSTEXPR) or variable.owner:
        return False
    has_names = any(token.text.isidentifier() for token in variable.initializer)
    return has_names and variable.type.is_const and not variable.type.is_array


def _has_to_run(model: Model, call: Call, user: Declaration) -> bool:
    if not isinstance(call.callee, Name) or call.braces:
        return False
    if found := model.lookup.declarations(call.callee.parts, user):
        return all(_is_plain_function(each) for each in found)
    return call.callee.parts[:-1] in ((), ("std",)) and bool(_NOT_FOLDED.fullmatch(call.word))


def _is_plain_function(declaration: Declaration) -> bool:
    is_constexpr = declaration.may(Specifier.CONSTEXPR) or declaration.unknown_macros
    return declaration.kind == "function" and not is_constexpr
