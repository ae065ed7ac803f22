"""Finds device code that needs a constant as an object, and not only its value."""

import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

from cccl_fix.analysis.lookup import type_of_variable
from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.origins import place_of
from cccl_fix.extract import queries
from cccl_fix.extract.query import Query
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Expression, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.findings import Step
from cccl_fix.preprocess.targets import ANY_DEVICE

T = TypeVar("T")

_TAKE_REFERENCES = frozenset({"min", "max", "clamp", "minmax", "tie", "addressof", "cref"})
# CUDA has overloads of these that take values, and they win.
_BUILT_IN_MATH = re.compile(r"f?(min|max|abs)f?|(pow|exp2?|log2?|r?sqrt|fma)f?")
_PER_THREAD = frozenset({"threadIdx", "blockIdx", "blockDim", "gridDim", "this"})


def device_uses(model: Model, constants: Sequence[Declaration]) -> dict[Declaration, Step]:
    """The first such use of each constant that has one."""
    searches = [_search(model, queries.device_code_with_object(c.name), c) for c in constants]
    model.reader.prefetch(searches)
    found = (_first_use(model, c, *search) for c, search in zip(constants, searches, strict=True))
    return {constant: use for constant, use in zip(constants, found, strict=True) if use}


def may_be_used_as_object(model: Model, constant: Declaration) -> bool:
    """On the host or the device, going by how the name is written alone."""
    query, files = _search(model, queries.has_object_use(constant.name), constant)
    return any(model.reader.ask(file, query) for file in model.graph.members(files))


def _search(model: Model, query: Query[T], constant: Declaration) -> tuple[Query[T], int]:
    index = model.reader.index
    words = (constant.name, *index.parser.shared(queries.macros_with_object, constant.name))
    return query, index.files_for(query, words, model.graph.seen_by(constant.file))


def _first_use(
    model: Model, constant: Declaration, query: Query[tuple[Declaration, bool]], files: int
) -> Step | None:
    for file in model.graph.members(files):
        for function, is_obscured in model.reader.ask(file, query):
            if is_obscured or _may_mean(model, function, constant):
                for use, how in _uses_in(model, function, constant):
                    return step(function.file, use.tokens[-1], f"`{function.name}` {how}")
    return None


def _may_mean(model: Model, function: Declaration, constant: Declaration) -> bool:
    """Whether the plain name can refer to the constant in this function."""
    if any(parameter.name == constant.name for parameter in function.parameters):
        return False
    return constant in model.lookup.declarations((constant.name,), function, "variable")


def _uses_in(
    model: Model, function: Declaration, constant: Declaration
) -> Iterator[tuple[Name, str]]:
    is_device_code = bool(device_targets(function))
    body = model.reader.body(function, ANY_DEVICE)
    if not any(name.parts[-1] == constant.name for name in body.names):
        return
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
        if is_array or node.is_loop or not _is_constant(node.index):
            yield node.base, "indexes it"
    elif (
        isinstance(node, Call)
        and not node.launch
        and any(map(names_it, (node.callee, *node.arguments)))
    ):
        # nvcc folds a constexpr call whose arguments are all constants.
        is_folded = all(names_it(a) or _is_constant(a) for a in node.arguments)
        if names_it(node.callee) and not (is_folded and constant.may(Specifier.CONSTEXPR)):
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
        if (is_folded and callee.may(Specifier.CONSTEXPR)) or not model.graph.may_see(
            function.file, callee.file
        ):
            return False
    return True


def _is_constant(value: Expression) -> bool:
    """Whether it uses no variable of the function's, which is the most that can be told."""
    return not any(
        isinstance(part, Name)
        and (not part.local.is_constexpr if part.local else part.parts[0] in _PER_THREAD)
        for part in code.walk(value)
    )


def _runs(model: Model, function: Declaration) -> bool:
    """A constexpr function may read any constant, as long as only the compiler calls it."""
    if not function.may(Specifier.CONSTEXPR):
        return True
    for caller in model.reader.mentioning(function.name):
        if (
            caller.kind == "function"
            and device_targets(caller)
            and not caller.may(Specifier.CONSTEXPR)
        ):
            for call in model.reader.body(caller, ANY_DEVICE).calls:
                if call.word == function.name and not all(map(_is_constant, call.arguments)):
                    entities, is_guess = model.lookup.callees(call, caller)
                    if not is_guess and model.lookup.entity(function) in entities:
                        return True
    return False
