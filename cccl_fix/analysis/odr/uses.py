"""Finds device code that needs a constant as an object, and not only its value."""

import re
from collections.abc import Iterator, Sequence

from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.odr.constants import is_array, through_aliases
from cccl_fix.analysis.sema.lookup import type_of_variable
from cccl_fix.analysis.sema.value_types import is_plain, is_vector
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Expression, Name, variable_of
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.findings import Step
from cccl_fix.preprocess.backends import is_host_arm_for_hip
from cccl_fix.preprocess.targets import ANY_DEVICE

_TAKE_REFERENCES = frozenset({"min", "max", "clamp", "minmax", "tie", "addressof", "cref"})
# CUDA has overloads of these that take values, and they win.
_BUILT_IN_MATH = re.compile(r"f?(min|max|abs)f?|(pow|exp2?|log2?|r?sqrt|fma)f?")
_PER_THREAD = frozenset({"threadIdx", "blockIdx", "blockDim", "gridDim", "this"})


def device_uses(model: Model, constants: Sequence[Declaration]) -> dict[Declaration, Step]:
    """The first such use of each constant that has one."""
    found = ((constant, _first_use(model, constant)) for constant in constants)
    return {constant: use for constant, use in found if use}


def may_be_used_as_object(model: Model, constant: Declaration) -> bool:
    """On the host or the device, going by how the name is written alone."""
    query, files = queries.has_object_use(constant.name), model.graph.seen_by(constant.file)
    return any(model.reader.with_word(query, constant.name, files))


def _shape(model: Model, constant: Declaration) -> queries.Shape:
    if is_array(model, constant):
        return "array"
    *_, last = through_aliases(model, constant)
    is_number = not last.name or (is_plain(last) and not is_vector(last))
    return "scalar" if is_number or last.pointers else "class"


def _first_use(model: Model, constant: Declaration) -> Step | None:
    index, name, shape = model.reader.index, constant.name, _shape(model, constant)
    query = queries.device_code_with_object(name, shape)
    words = (name, *index.parser.shared(queries.macros_with_object, name, shape))
    for function, is_obscured in index.search(query, words, model.graph.seen_by(constant.file)):
        if is_obscured or _may_mean(model, function, constant):
            for use, how in _uses_in(model, function, constant):
                return step(function.file, use.tokens[-1], f"`{function.name}` {how}")
    return None


def _may_mean(model: Model, function: Declaration, constant: Declaration) -> bool:
    """Whether the plain name can refer to the constant in this function."""
    if any(parameter.name == constant.name for parameter in function.parameters):
        return False
    return constant in model.lookup.declarations((constant.name,), function, _sought(constant))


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
    operands = [use for node in nodes for use in _object_operands(model, node, function, constant)]
    if _shape(model, constant) != "scalar":
        operands += _implicit_uses(
            model, _evaluated(body, nodes, is_device_code), function, constant
        )
    if is_device_code and function.type.is_reference:
        own = (value for value in body.returns if isinstance(value, Name | code.Member))
        operands += [(value, "returns a reference to it") for value in own]
    for operand, how in operands:
        name = variable_of(operand)
        if name and not name.local and name.parts[-1] == constant.name:
            is_it = constant in model.lookup.declarations(name.parts, function, _sought(constant))
            is_for_host = is_host_arm_for_hip(model.graph, function.file, name.tokens[-1].start)
            if is_it and not is_for_host and _runs(model, function):
                yield name, how


def _sought(constant: Declaration) -> queries.Sought:
    return "anything" if constant.template else "variable"


def _evaluated(body: code.Body, nodes: list[Expression], is_device_code: bool) -> list[Expression]:
    """The expressions that the device works out at run time."""
    if not is_device_code:
        return code.walk(*nodes, *(v for c in body.lambdas if c.is_device for v in c.returns))
    values = [v for local in body.locals if not local.is_constexpr for v in local.values]
    values += [assignment.value for assignment in body.assignments]
    return [code.Choice([*values, *body.returns]), *code.walk(*nodes, *values, *body.returns)]


def _implicit_uses(
    model: Model, values: list[Expression], function: Declaration, constant: Declaration
) -> Iterator[tuple[Expression, str]]:
    """Where an array becomes a pointer, or an overloaded operator binds a reference."""

    def is_array_in_it(value: Expression) -> bool:
        name = variable_of(value)
        if not name or name.local or name.parts[-1] != constant.name:
            return False
        if isinstance(value, code.Member):
            typed = model.lookup.type_of(value, function)
            return typed is not None and typed.type.is_array
        return value is name and is_array(model, constant)

    for user in values:
        is_read = isinstance(user, code.Cast) and (not user.to or user.to.words == ("void",))
        if is_read or isinstance(user, code.Element | code.Address | code.Member):
            continue
        for value in filter(is_array_in_it, code.operands(user)):
            # `_object_operands` knows when a call is folded.
            if not isinstance(user, Call) or not isinstance(value, Name):
                yield value, "uses it as a pointer"
    if not _may_have_operators(model, constant):
        return
    beside = model.reader.ask(function.file, queries.operators_beside(function, constant.name))
    for user in values if beside else ():
        for name in (value for value in code.operands(user) if isinstance(value, Name)):
            starts = {token.start for token in name.tokens}
            is_folded = isinstance(user, code.Computed) and _is_constant(user)
            for symbol in (symbol for at, symbol in beside if at in starts):
                overloads = _overloads(model, f"operator{symbol}", function, constant)
                if overloads and all(
                    binds and not (is_folded and overload.may(Specifier.CONSTEXPR))
                    for overload, binds in overloads
                ):
                    yield name, f"passes it by reference to `operator{symbol}`"


def _may_have_operators(model: Model, constant: Declaration) -> bool:
    chain = list(through_aliases(model, constant))
    if any(written.pointers or written.is_array for written in chain):
        return False
    return any(map(is_vector, chain)) or bool(model.lookup.classes(type_of_variable(constant)))


def _overloads(
    model: Model, operator: str, function: Declaration, constant: Declaration
) -> list[tuple[Declaration, bool]]:
    """The operators that take the constant's class, and whether each takes it by reference."""
    classes = model.lookup.classes(type_of_variable(constant)) or []
    names = {t.name[-1] for t in through_aliases(model, constant) if t.name}
    names.update(base.name for owner in classes for base in model.lookup.family(owner))
    members = model.lookup.members(classes, operator)
    found = [(member, True) for member in members]
    for free in model.reader.named(operator, within=model.graph.reach(function.file)):
        taken = [p.type for p in free.parameters if not names.isdisjoint(p.type.name[-1:])]
        found += [(free, all(t.is_reference for t in taken))] if taken else []
    return found


def _object_operands(
    model: Model, node: Expression, function: Declaration, constant: Declaration
) -> Iterator[tuple[Expression, str]]:
    def names_it(operand: Expression) -> bool:
        name = variable_of(operand)
        return name is not None and not name.local and name.parts[-1] == constant.name

    if constant.type.pointers and not constant.type.is_array:
        # What a pointer leads to is not the pointer.
        if isinstance(node, code.Address) and isinstance(node.of, Name) and names_it(node.of):
            yield node.of, "takes its address"
    elif isinstance(node, code.Address) and names_it(node.of):
        yield node.of, "takes its address"
    elif isinstance(node, code.Element) and names_it(node.base):
        is_whole = isinstance(node.base, Name) and is_array(model, constant)
        if is_whole or node.is_loop or not _is_constant(node.index):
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
                if is_array(model, constant) and not is_folded:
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
    if call.is_standard:
        return call.word in _TAKE_REFERENCES and not is_folded
    entities, is_certain = (
        model.calls.targets(call, function).entities,
        model.calls.targets(call, function).is_certain,
    )
    callees = [entity.first for entity in entities]
    if (
        not callees
        or not is_certain
        or (not callees[0].owner and _BUILT_IN_MATH.fullmatch(call.word))
    ):
        return False
    for callee in callees:
        taken = callee.parameters[min(index, len(callee.parameters) - 1)].type
        # A conversion makes a temporary, and the reference binds to that.
        is_same_type = not _type_names(model, constant, call.arguments[index]).isdisjoint(
            taken.name[-1:]
        )
        is_deduced = not {"auto", *callee.template_names}.isdisjoint(taken.name)
        if not (taken.is_reference and (is_same_type or is_deduced)):
            return False
        if (is_folded and callee.may(Specifier.CONSTEXPR)) or not model.graph.may_see(
            function.file, callee.file
        ):
            return False
    return True


def _type_names(model: Model, constant: Declaration, use: Expression) -> set[str]:
    """The names of its type. That of a template's instance may be one of the arguments."""
    names = {written.name[-1] for written in through_aliases(model, constant) if written.name}
    if isinstance(use, Name) and not names.isdisjoint(constant.template_names):
        names.update(token.text for token in use.template_arguments or ())
    return names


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
    for caller in model.reader.mentioning(function.name, within=model.graph.seen_by(function.file)):
        if (
            caller.kind == "function"
            and device_targets(caller)
            and not caller.may(Specifier.CONSTEXPR)
        ):
            for call in model.reader.body(caller, ANY_DEVICE).calls:
                if call.word == function.name and not all(map(_is_constant, call.arguments)):
                    entities, is_certain = (
                        model.calls.targets(call, caller).entities,
                        model.calls.targets(call, caller).is_certain,
                    )
                    if is_certain and model.lookup.entity(function) in entities:
                        return True
    return False
