"""Finds the branches by which a function chooses the constant that it returns."""

from collections.abc import Iterable, Iterator

from iced_x86 import FlowControl, Instruction, Mnemonic, OpKind, Register

from cccl_fix.audit.control_flow import ControlFlow
from cccl_fix.audit.origins import NOTHING, Frame, Origins, propagate

_IMMEDIATES = (OpKind.IMMEDIATE8, OpKind.IMMEDIATE32)
_TRUTH_VALUES: tuple[Origins, Origins] = (frozenset({"false"}), frozenset({"true"}))
_OTHER: Origins = frozenset({"other"})


def answering_branches(flow: ControlFlow, start: int, branches: Iterable[int]) -> Iterator[int]:
    """Those after which one side returns only true, and the other only false."""
    at_branches: dict[int, Frame] = {}
    if _returned(flow, start, Frame(), at_branches) != NOTHING.union(*_TRUTH_VALUES):
        return
    for branch in branches:
        sides = {_returned(flow, side, at_branches[branch], {}) for side in flow.successors[branch]}
        if sides == set(_TRUTH_VALUES):
            yield branch


def _returned(flow: ControlFlow, start: int, given: Frame, at: dict[int, Frame]) -> Origins:
    """It fills `at` with the frame at each branch."""
    returned = NOTHING

    def run(instructions: Iterable[Instruction], frame: Frame) -> None:
        nonlocal returned
        for instruction in instructions:
            if instruction.ip in flow.calls:
                frame.come_back(_OTHER)
            elif instruction.flow_control == FlowControl.CONDITIONAL_BRANCH:
                at[instruction.ip] = frame
            elif instruction.flow_control == FlowControl.NEXT:
                frame.step(instruction, _constant(instruction))
            if instruction.ip in flow.exits:
                returned |= frame[Register.RAX] or _OTHER

    propagate(flow, start, given, run)
    return returned


def _constant(instruction: Instruction) -> Origins:
    if instruction.mnemonic == Mnemonic.MOV and instruction.op1_kind in _IMMEDIATES:
        number = instruction.immediate(1)
        return _TRUTH_VALUES[number] if number in (0, 1) else _OTHER
    clears = instruction.op0_register and instruction.op0_register == instruction.op1_register
    return _TRUTH_VALUES[0] if instruction.mnemonic == Mnemonic.XOR and clears else NOTHING
