"""The `const` variables that get their values only when the program starts."""

import re

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import may_be_const
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import is_plain
from cccl_fix.facts.code import Call, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.targets import ANY_DEVICE

_NOT_FOLDED = re.compile(
    r"(sqrt|cbrt|pow|hypot|exp2?|log(2|10|1p)?|a?(sin|cos|tan)h?|atan2|[lt]gamma|erfc?"
    r"|fabs|fmax|fmin|nan)[fl]?|ato[ilf]|getenv|rand|make_(u?(char|short|int|long)|float|double)[1-4]"
)
"""What nvcc does not evaluate of the C library and the toolkit, though GCC evaluates much."""


def run_time_source(model: Model, constant: Declaration) -> str:
    """The function or variable that surely keeps the compiler from knowing its value."""

    def used_by(user: Declaration) -> list[Declaration]:
        names = model.reader.body(user, ANY_DEVICE).names
        meanings = (model.lookup.declarations(name.parts, user) for name in names)
        return [found[0] for found in meanings if len(found) == 1 and _is_computed(found[0])]

    for each in closure([constant], used_by) if _is_computed(constant) else ():
        body = model.reader.body(each, ANY_DEVICE)
        for call in body.calls:
            if _has_to_run(model, call, each):
                return call.word
        reads_names = all(token.text != "sizeof" for token in each.initializer)
        is_number = is_plain(each.type) and not each.type.pointers
        for name in body.names if is_number and reads_names else ():
            found = model.lookup.declarations(name.parts, each)
            if found and all(_is_changing_number(model, variable) for variable in found):
                return name.parts[-1]
        if constructor := _run_time_constructor(model, each):
            return constructor
    return ""


def _is_changing_number(model: Model, variable: Declaration) -> bool:
    is_number = variable.is_static_variable and is_plain(variable.type)
    return is_number and not (may_be_const(model, variable) or variable.unknown_macros)


def _run_time_constructor(model: Model, variable: Declaration) -> str:
    """The name of its class, if that holds data and no constructor is constexpr."""
    if variable.type.pointers or variable.type.is_reference or is_plain(variable.type):
        return ""
    owners = model.lookup.classes(Typed(variable.type, variable)) or []
    members = model.reader.members(owners[0]) if len(owners) == 1 else []
    constructors = [member for member in members if member.name == owners[0].name]
    is_run = all(_is_plain_function(c) and not c.is_defaulted_or_deleted for c in constructors)
    has_data = any(member.is_field for member in members)
    return owners[0].name if constructors and is_run and has_data else ""


def _is_computed(variable: Declaration) -> bool:
    if variable.kind != "variable" or variable.may(Specifier.CONSTEXPR) or variable.owner:
        return False
    has_names = any(token.text.isidentifier() for token in variable.initializer)
    may_run_code = has_names or not is_plain(variable.type)
    return may_run_code and variable.type.is_const and not variable.type.is_array


def _has_to_run(model: Model, call: Call, user: Declaration) -> bool:
    if not isinstance(call.callee, Name) or call.braces:
        return False
    if found := model.lookup.declarations(call.callee.parts, user):
        return all(_is_plain_function(each) for each in found)
    return call.callee.parts[:-1] in ((), ("std",)) and bool(_NOT_FOLDED.fullmatch(call.word))


def _is_plain_function(declaration: Declaration) -> bool:
    is_constexpr = declaration.may(Specifier.CONSTEXPR) or declaration.unknown_macros
    return declaration.kind == "function" and not is_constexpr
