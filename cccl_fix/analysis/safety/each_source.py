"""The state that a definition reaches, and that `inline` would take from one source for all."""

import re
from collections.abc import Iterator

from cccl_fix.analysis.dataflow import models
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import is_const
from cccl_fix.analysis.odr.header_definitions import is_device_variable
from cccl_fix.analysis.project.c_library import C_LIBRARY
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.safety.reached_state import Reach, per_source_state, place_of, state_of
from cccl_fix.facts.code import Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import is_host_code
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import EVERY
from cccl_fix.workspace.linking import Linking

_OF_THE_TOOLKIT = re.compile(r"(?:thrust|cub|cuda|hip|nv)\w*/")
_OF_THE_SYSTEM = re.compile(r"(?:std|thrust|cub|cuda)::.*|__.*|min|max|dim3")


def unread_callees(model: Model, definition: Declaration) -> Iterator[str]:
    """A dependency's header may have state for each source, as NumPy's has."""
    graph, missing = model.graph, model.shared(missing_dependency, definition.file)
    if missing and definition.kind == "function" and is_host_code(definition):
        for call in model.reader.body(definition).calls:
            name = "::".join(call.callee.parts) if call.word and type(call.callee) is Name else ""
            is_known = call.braces or models.of_function(call) or _OF_THE_SYSTEM.fullmatch(name)
            is_open = name and not is_known and name not in C_LIBRARY
            if is_open and not model.reader.named(call.word, in_classes=True, within=graph.headers):
                yield f"{missing} was not found, and `{name}` may keep state for each source"
                return


def unread_macros(model: Model, function: Declaration) -> Iterator[str]:
    """A dependency's macro may declare a static in the function that uses it."""
    for call in model.reader.body(function).calls:
        if models.may_be_stateful_macro(call) and call.word not in function.template_names:
            is_known = model.reader.named(call.word, in_classes=True, within=model.graph.headers)
            if not is_known and (missing := model.shared(missing_dependency, function.file)):
                yield f"{missing} was not found, and `{call.word}` may declare a static"
                return


def missing_dependency(model: Model, file: SourceFile) -> str:
    graph = model.graph
    includes = (i for each in graph.members(graph.reach(file)) for i in graph.of[each])
    names = (i.name for i in includes if i.target is None and not i.is_system)
    return next((name for name in names if not _OF_THE_TOOLKIT.match(name)), "")


def state_of_each_source(model: Model, definition: Declaration) -> str:
    """The first that it reaches, as a message names it."""
    parts = model.shared(Reach).of(definition)[1:]
    has_own_instances = _has_internal_arguments(model, [definition, *parts])
    for part in parts:
        states = state_of if has_own_instances and part.is_templated else per_source_state
        if state := next(states(model, part), None):
            return f"`{state.variable.name}` at {place_of(model, state)}"
        # Without RDC, device code is not merged, and with it the variable is one.
        if is_host_code(definition) and _is_per_source_without_rdc(model, part):
            return f"`{part.name}` at {model.place(part)} without RDC"
    return ""


def _has_internal_arguments(model: Model, parts: list[Declaration]) -> bool:
    """Each source then has its own instance of a template. A type may be one by deduction."""
    internal = [part for part in parts if part.is_internal]
    if any(part.kind in ("class", "alias") for part in internal):
        return True
    words = {part.name for part in internal}
    functions = (part for part in parts if words and part.kind == "function" and part.is_definition)
    names = (name for function in functions for name in model.reader.body(function, EVERY).names)
    return any(t.text in words and t.text not in name.parts for name in names for t in name.tokens)


def _is_per_source_without_rdc(model: Model, variable: Declaration) -> bool:
    if variable.kind != "variable" or variable.may(Specifier.EXTERN):
        return False
    if not is_device_variable(model, variable) or is_const(model, variable):
        return False
    return model.shared(Sharing).linking(variable.file) is not Linking.RDC
