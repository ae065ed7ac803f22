"""Finds device code that needs a constant as an object, and not only its value."""

import re
from collections.abc import Iterator

from cccl_fix.analysis.lookup import type_of_variable
from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.origins import place_of
from cccl_fix.analysis.spaces import device_targets
from cccl_fix.findings import Step
from cccl_fix.frontend import code
from cccl_fix.frontend.code import Call, Expression, Name
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.outline import Segment, find_word
from cccl_fix.frontend.specifiers import Trait
from cccl_fix.source.targets import ANY_DEVICE

_TAKE_REFERENCES = frozenset({"min", "max", "clamp", "minmax", "tie", "addressof", "cref"})
# CUDA has overloads of these that take values, and they win.
_BUILT_IN_MATH = re.compile(r"f?(min|max|abs)f?|(pow|exp2?|log2?|r?sqrt|fma)f?")
_PER_THREAD = frozenset({"threadIdx", "blockIdx", "blockDim", "gridDim", "this"})
_OBJECT_AFTER = re.compile(r"\s*(?:[\[(.]|([,)]))")
_QUALIFIERS = re.compile(r"(?:\w*::)+$")
_ADDRESS_OR_REFERENCE = re.compile(r"&(?:(?<![\w)\]&]\s&)(?<![\w)\]&]&)|\s*\w+\s*=)$")


def device_use(model: Model, constant: Declaration) -> Step | None:
    """The first such use."""
    for segment, by_macro in _candidates(model, constant):
        for function in model.reader.declarations(segment):
            is_code = function.kind == "function" and function.is_definition
            if is_code and (by_macro or _may_mean(model, function, constant)):
                for use, how in _uses_in(model, function, constant):
                    return step(function.file, use.tokens[-1], f"`{function.name}` {how}")
    return None


def may_be_used_as_object(model: Model, constant: Declaration) -> bool:
    """On the host or the device, going by how the name is written alone."""
    return any(_candidates(model, constant))


def _candidates(model: Model, constant: Declaration) -> Iterator[tuple[Segment, bool]]:
    """The declarations in which the name looks like an object, and whether a macro may hold it."""
    name, macros = constant.name, model.project.macros
    spans = ((m, m.body_start, m.directive.end) for m in macros.using(name))
    carriers = {
        m.name for m, start, end in spans if _has_object_syntax(name, m.file.code, start, end)
    }
    carriers |= macros.leading_to(carriers)
    for file in model.project.files_with([name, *carriers]):
        by_macro = any(map(file.mentions, carriers))
        if not model.graph.may_see(file, constant.file):
            continue
        if by_macro or _has_object_syntax(name, file.code, 0, len(file.code)):
            for segment in model.reader.segments_in(file, name):
                is_written = not _is_parameter(name, segment) and _has_object_syntax(
                    name, segment.view.text, segment.body, segment.end
                )
                if by_macro or is_written:
                    yield segment, by_macro


def _is_parameter(name: str, segment: Segment) -> bool:
    """Whether the head declares a parameter of this name, and the body never qualifies it."""
    text = segment.view.text
    pattern = rf"[\w>*&]\s+[*&]*{re.escape(name)}\s*[,)]"
    head, body = text[segment.start : segment.body], text[segment.body : segment.end]
    return name in head and f"::{name}" not in body and re.search(pattern, head) is not None


def _may_mean(model: Model, function: Declaration, constant: Declaration) -> bool:
    """Whether the name, as this function writes it, can refer to the constant."""
    name, segment = constant.name, function.segment
    if re.search(rf"::\s*{re.escape(name)}\b", segment.view.text[segment.body : segment.end]):
        return True
    if any(parameter.name == name for parameter in function.parameters):
        return False
    return constant in model.lookup.declarations((name,), function, "variable")


def _has_object_syntax(name: str, text: str, start: int, limit: int) -> bool:
    for end in find_word(text, name, start, limit):
        after = _OBJECT_AFTER.match(text, end)
        lead = text[max(end - len(name) - 80, 0) : end - len(name)]
        before = lead.rstrip()
        if before.endswith("::"):
            before = _QUALIFIERS.sub("", before).rstrip()
        if after and (not after[1] or before.endswith(("(", ",", ":"))):
            return True
        if before.endswith(("&", "=")) and _ADDRESS_OR_REFERENCE.search(before):
            return True
    return False


def _uses_in(
    model: Model, function: Declaration, constant: Declaration
) -> Iterator[tuple[Name, str]]:
    is_device_code = bool(device_targets(function))
    if not is_device_code and not _may_have_device_lambda(model, function):
        return
    body = model.reader.body(function, ANY_DEVICE)
    nodes: list[Expression] = [*body.accesses, *body.calls]
    if not is_device_code:
        nodes = [n for c in body.lambdas if c.is_device for n in (*c.accesses, *c.calls)]
    for node in nodes:
        for operand, how in _object_operands(model, node, function, constant):
            name = place_of(operand)[0]
            is_it = name and constant in model.lookup.declarations(name.parts, function, "variable")
            if name and is_it and _runs(model, function):
                yield name, how


def _object_operands(
    model: Model, node: Expression, function: Declaration, constant: Declaration
) -> Iterator[tuple[Expression, str]]:
    def names_it(operand: Expression) -> bool:
        name = place_of(operand)[0]
        return name is not None and not name.local and name.parts[-1] == constant.name

    if constant.type.pointers and not constant.type.is_array:
        # What a pointer leads to is not the pointer.
        if isinstance(node, code.Address) and isinstance(node.of, Name) and names_it(node.of):
            yield node.of, "takes its address"
    elif isinstance(node, code.Address) and names_it(node.of):
        yield node.of, "takes its address"
    elif isinstance(node, code.Element) and names_it(node.base):
        is_array = constant.type.is_array and isinstance(node.base, Name)
        if is_array or not _is_constant(node.index):
            yield node.base, "indexes it"
    elif isinstance(node, Call) and not node.launch:
        # nvcc folds a constexpr call whose arguments are all constants.
        is_folded = all(names_it(a) or _is_constant(a) for a in node.arguments)
        if names_it(node.callee) and not (is_folded and constant.may(Trait.CONSTEXPR)):
            yield node.callee, "calls it"
        for index, argument in enumerate(node.arguments):
            if isinstance(argument, Name) and names_it(argument):
                if constant.type.is_array and not is_folded:
                    yield argument, f"passes it to `{node.word}`"
                elif _binds_reference(model, node, index, function, constant, is_folded):
                    yield argument, f"passes it by reference to `{node.word}`"


def _binds_reference(
    model: Model,
    call: Call,
    index: int,
    function: Declaration,
    constant: Declaration,
    is_folded: bool,
) -> bool:
    if call.name and "std" in call.name.parts[:-1]:
        return call.word in _TAKE_REFERENCES and not is_folded
    entities, is_guess = model.lookup.callees(call, function)
    callees = [entity.first for entity in entities]
    if not callees or is_guess or (not callees[0].owner and _BUILT_IN_MATH.fullmatch(call.word)):
        return False
    for callee in callees:
        taken = callee.parameters[min(index, len(callee.parameters) - 1)].type
        # A conversion makes a temporary, and the reference binds to that.
        is_same_type = taken.name[-1:] == type_of_variable(constant).type.name[-1:]
        is_deduced = not {"auto", *callee.template_names}.isdisjoint(taken.name)
        if not (taken.is_reference and (is_same_type or is_deduced)):
            return False
        if (is_folded and callee.may(Trait.CONSTEXPR)) or not model.graph.may_see(
            function.file, callee.file
        ):
            return False
    return True


def _is_constant(value: Expression) -> bool:
    """Whether it uses no variable of the function's, which is the most that can be told."""
    return value is not code.UNKNOWN_INDEX and not any(
        isinstance(part, Name)
        and (not part.local.is_constexpr if part.local else part.parts[0] in _PER_THREAD)
        for part in code.walk(value)
    )


def _may_have_device_lambda(model: Model, function: Declaration) -> bool:
    words = {"__device__", *model.project.macros.leading_to(["__device__"])}
    return any(function.segment.has_in_body(word) for word in words if function.file.mentions(word))


def _runs(model: Model, function: Declaration) -> bool:
    """A constexpr function may read any constant, as long as only the compiler calls it."""
    if not function.may(Trait.CONSTEXPR):
        return True
    for caller in model.reader.mentioning(function.name):
        if caller.kind == "function" and device_targets(caller) and not caller.may(Trait.CONSTEXPR):
            for call in model.reader.body(caller, ANY_DEVICE).calls:
                if call.word == function.name and not all(map(_is_constant, call.arguments)):
                    entities, is_guess = model.lookup.callees(call, caller)
                    if not is_guess and model.lookup.entity(function) in entities:
                        return True
    return False
