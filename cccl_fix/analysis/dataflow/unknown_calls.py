"""What a callee is assumed to write if it has neither a body nor a model."""

from collections.abc import Iterator

from cccl_fix.analysis.dataflow.callees import Callee
from cccl_fix.analysis.dataflow.ir import OBJECT, Function, Invoke
from cccl_fix.analysis.dataflow.lowering import has_own_value
from cccl_fix.analysis.dataflow.origins import Modification, Static
from cccl_fix.analysis.dataflow.paths import ANY, THIS, Path
from cccl_fix.analysis.dataflow.program import Program
from cccl_fix.analysis.sema.holding import can_hold_address
from cccl_fix.facts.code import Call, Local, Name, bare
from cccl_fix.facts.declarations import Declaration


def is_variable(program: Program, function: Function, invoke: Invoke, operand: Path) -> bool:
    """What one foreign function hands to another is taken for a value, as in `CHECK(f(x))`."""
    root = operand.root
    if isinstance(root, Call):
        calls = (invoke, function.invokes[root])
        return not all(program.callees.of(function, each).is_foreign for each in calls)
    if not isinstance(root, Name) or root is THIS:
        return True
    base = program.location_of(function, operand).base
    if isinstance(base, Static):
        return base.is_state
    is_macro = invoke.call.word.isupper()
    return base is THIS or (is_macro and len(root.parts) == 1 and root.parts[0][0].islower())


def assumed_modification(
    program: Program, function: Function, invoke: Invoke, position: int, callee: Callee
) -> Iterator[Modification]:
    """An unknown callee may write whatever C++ lets it."""
    operand = invoke.operands[position]
    local = operand.root if isinstance(operand.root, Local) else None
    is_pointer = local is not None and local.type.pointers > int(local.type.is_function_pointer)
    if local and (local.is_constexpr or local.type.is_const) and not is_pointer:
        return
    if position == OBJECT:
        is_given_callable = callee.is_value and local and not local.is_static
        if not is_given_callable and not (local and local.type.base_is_const):
            yield Modification((ANY,), 2, is_sure=False)
    elif operand.derefs < 0 or local is None or operand.fields:
        yield Modification((ANY,), 1, is_sure=False)
    elif not can_hold_address(local.type):
        if local.is_static or not has_own_value(local):
            yield Modification((ANY,), 0, is_sure=False)
    elif invoke.call.is_standard or not (
        _is_passed_as_value(local, function.declaration) or program.points_to_code(function, local)
    ):
        yield Modification((ANY,), 1, is_sure=False)


def _is_passed_as_value(local: Local, context: Declaration) -> bool:
    """It has a value already, and its type does not say that it holds or leads to others.

    To take each such argument for an output would mix all the arguments of a launcher.
    """
    written = local.type
    if written.is_reference or local.is_static:
        return "&&" in written.words
    if written.pointers > 1 or (written.pointers and written.name[-1:] != ("void",)):
        return written.is_function_pointer and written.pointers == 1
    is_deduced = not {"auto", "void", *context.template_names}.isdisjoint(written.name)
    is_copy = any(isinstance(bare(value), Name) for value in local.values)
    return local.position is not None or ((is_copy or is_deduced) and has_own_value(local))
