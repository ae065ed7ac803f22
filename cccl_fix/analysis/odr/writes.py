"""Whether code may write a device variable."""

from collections.abc import Iterator

from cccl_fix.analysis.dataflow import models
from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.bindings import Bindings
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.facts import code
from cccl_fix.facts.code import Expression, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType
from cccl_fix.preprocess.targets import NVCC

_ONLY_READ = ("__ld", "printf")
_SET_THE_LAST = ("curand_init",)
_ACCUMULATE = ("++", "--", "+=", "-=", "|=")


def may_write(model: Model, function: Declaration, variable: Declaration) -> bool:
    """It assigns to it, or hands it to something that is not shown to only read it."""
    body, bindings = model.reader.body(function, NVCC), Bindings(model, function)

    def is_part(value: Expression) -> bool:
        return _is_part(value, variable)

    def is_address(value: Expression) -> bool:
        match value:
            case code.Computed(parts) | code.Choice(parts) | code.Braces(parts):
                return any(map(is_address, parts))
            case code.Cast(of, to) if to:
                return is_address(of)
            case code.Address(of):
                return is_part(of)
            case code.Element(Name() as base) if is_part(base):  # A row of a matrix.
                return _rank(variable) > 1
            case code.Call() if is_part(value):
                results = (each.type for each in bindings.callees(value))
                return any(each.pointers and not each.base_is_const for each in results)
        typed = bindings.type_of(value) if is_part(value) else None
        return typed is not None and bindings.canonical(typed).type.is_array

    def lets_write(value: Expression, receivers: list[Typed]) -> bool:
        types = [bindings.canonical(each).type for each in receivers]
        mutable = [t for t, r in zip(types, receivers, strict=True) if not _is_to_const(t, r)]
        if is_address(value):
            return bool(mutable) or not receivers
        return is_part(value) and any(written.is_reference for written in mutable)

    def handed_on() -> Iterator[tuple[Expression, list[Typed]]]:
        for local in body.locals:
            yield from ((value, [Typed(local.type, function)]) for value in local.values)
        yield from ((value, [Typed(function.type, function)]) for value in body.returns)
        for assignment in body.assignments:
            if is_address(assignment.value):
                yield assignment.value, list(filter(None, [bindings.type_of(assignment.target)]))
        for call in (call for call in body.calls if not call.word.startswith(_ONLY_READ)):
            for index, argument in enumerate(call.arguments):
                if is_part(argument) or is_address(argument):
                    yield argument, bindings.of_argument(call, index)

    methods = (c for c in body.calls if isinstance(c.callee, code.Member) and is_part(c.callee))
    return (
        any(is_part(assignment.target) for assignment in body.assignments)
        or any(not any(m.is_const_method for m in bindings.callees(call)) for call in methods)
        or any(lets_write(value, receivers) for value, receivers in handed_on())
    )


def only_sets(model: Model, function: Declaration, variable: Declaration) -> bool:
    """Each use gives it a new value, and none needs the old one."""
    body = model.reader.body(function, NVCC)
    targets = [a.target for a in body.assignments if a.operator and a.operator.text == "="]
    targets += (each for c in body.calls if c.word in _SET_THE_LAST for each in c.arguments[-1:])
    uses = {name for name in body.names if name.parts[-1] == variable.name}
    return bool(uses) and uses <= set(map(_whole, targets))


def seeds(model: Model, function: Declaration, variable: Declaration) -> bool:
    """Some write gives it a value that owes nothing to the old one."""
    body = model.reader.body(function, NVCC)

    def inputs(value: Expression) -> list[Expression]:
        local = value.local if isinstance(value, Name) else None
        if local is None:
            return code.operands(value)
        stores = ((code.variable_of(each.target), each.value) for each in body.assignments)
        return [*local.values, *(stored for name, stored in stores if name and name.local is local)]

    targets = [
        each.target
        for each in body.assignments
        if each.operator and each.operator.text == "=" and _is_part(each.target, variable)
        if not any(_is_part(part, variable) for part in closure([each.value], inputs))
    ]
    for call in body.calls:
        targets += call.arguments[-1:] if call.word in _SET_THE_LAST else ()
        targets += call.arguments[:1] if call.word in ("memset", "memcpy") else ()
    return any(_is_part(target, variable) for target in targets)


def accumulates(model: Model, function: Declaration, variable: Declaration) -> bool:
    """As a counter or a maximum does, for which the zero that it starts as will do."""
    body = model.reader.body(function, NVCC)
    targets = [a.target for a in body.assignments if a.operator and a.operator.text in _ACCUMULATE]
    targets += (each for c in body.calls if c.word.startswith("atomic") for each in c.arguments[:1])
    return any(_is_part(target, variable) for target in targets)


def _is_part(value: Expression, variable: Declaration) -> bool:
    name = _whole(value)
    return name is not None and not name.local and name.parts[-1] == variable.name


def _whole(value: Expression) -> Name | None:
    """What a method or `operator()` gives may be a part of its object."""
    while isinstance(value, code.Member | code.Element | code.Cast | code.Address | code.Call):
        value = code.operands(value)[0]
    return value if isinstance(value, Name) else None


def lets_write_through(model: Model, function: Declaration, pointer: Name) -> bool:
    """Whether host code copies to where it points, or hands it on as a pointer to non-const."""
    body = model.reader.body(function)

    def is_it(value: Expression) -> bool:
        if isinstance(value, code.Computed):  # With an offset.
            return any(map(is_it, value.operands[:1]))
        name = code.variable_of(value)
        is_copy = name and name.local and any(is_original(each) for each in name.local.values)
        return is_original(value) or bool(is_copy)

    def is_original(value: Expression) -> bool:
        return (name := code.variable_of(value)) is not None and name.parts == pointer.parts

    receivers = [function.type] if any(map(is_it, body.returns)) else []
    for call in body.calls:
        for index in (index for index, each in enumerate(call.arguments) if is_it(each)):
            callees = model.lookup.sure_candidates(call, function)
            if not callees and _may_write_argument(call, index):
                return True
            receivers += (p.type for each in callees for p in each.first.parameters[index:][:1])
    return any(written.pointers and not written.base_is_const for written in receivers)


def _may_write_argument(call: code.Call, position: int) -> bool:
    """Of a function that is not in the code read. A copy has its destination first."""
    if call.launch or call.word == "cudaGetSymbolAddress" or models.is_printing(call.word):
        return False
    return position == 0 or "memcpy" not in call.word.lower()


def _is_to_const(canonical: WrittenType, receiver: Typed) -> bool:
    return canonical.base_is_const or receiver.type.base_is_const


def _rank(variable: Declaration) -> int:
    declarator = "".join(token.text for token in variable.initializer).partition("=")[0]
    return declarator.count("[")
