"""Tells from its machine code whether a function hands one of its arguments to CUDA as a kernel.

A kernel pointer and a host callback can have the very same type, so the symbol cannot tell.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from iced_x86 import FlowControl, Instruction, Mnemonic, OpKind, Register

from cccl_fix.analysis.runtime import RUNTIME
from cccl_fix.audit.machine_code import CONFIGURE_LAUNCH, Callee, MachineCode
from cccl_fix.audit.registers import ARGUMENT_REGISTERS, State, Value

LAUNCH = "a <<<>>> launch"

_CALL_OR_JUMP = re.compile(rb"[\xe8\xe9\xeb\xff]")
# The C functions that take a kernel, itself or as the first field of a node's parameters.
_KERNEL_ARGUMENTS = {
    name: Value(argument) if entry.fields else argument
    for name, entry in RUNTIME.items()
    if entry.c_parameters or entry.fields == ("func",)
    for argument in [Value(ARGUMENT_REGISTERS[entry.position])]
}


@dataclass(slots=True)
class Effects:
    """What a function does with the values that its caller gave it."""

    kernels: dict[Value, str] = field(default_factory=dict)
    """Those that it takes for kernels, each with where it ends up."""
    callbacks: set[Value] = field(default_factory=set)
    """Those that it calls as ordinary functions."""
    stores: dict[Value, Value | None] = field(default_factory=dict)
    returned: Value | None = None


_NO_EFFECTS = Effects()


class KernelFlow:
    def __init__(self, code: MachineCode, depth_for: Callable[[str], int]) -> None:
        """`depth_for` says how many levels of calls an export is worth, counting itself."""
        self.code = code
        self._depth_for = depth_for
        self._effects: dict[int, tuple[int, Effects]] = {}

    def of_function(self, address: int, depth: int) -> Effects:
        known_depth, effects = self._effects.get(address, (0, _NO_EFFECTS))
        if known_depth < depth:
            self._effects[address] = depth, effects  # What a recursive call finds.
            effects = _Walk(self, address, depth).run()
            self._effects[address] = depth, effects
        return effects

    def of_export(self, address: int, depth: int) -> Effects:
        is_leaf = not _CALL_OR_JUMP.search(self.code.bytes_of(address))
        return _NO_EFFECTS if is_leaf else self.of_function(address, depth)

    def of_callee(self, callee: Callee | None, depth: int) -> Effects:
        if isinstance(callee, int):
            name = self.code.names.get(callee)
            if name is None or self._depth_for(name):
                return self.of_function(callee, depth)
        elif callee and (entry := callee.removesuffix("_ptsz")) in _KERNEL_ARGUMENTS:
            return Effects({_KERNEL_ARGUMENTS[entry]: entry})
        return _NO_EFFECTS


class _Walk:
    """Visits each instruction of one function once, with the first state that reaches it."""

    def __init__(self, flow: KernelFlow, start: int, depth: int) -> None:
        self._flow = flow
        self._depth = depth
        self._unvisited = {i.ip: i for i in flow.code.instructions(start)}
        self._extent = range(start, flow.code.end_of(start))
        self._waiting = [(start, State(), False)]
        self._effects = Effects()

    def run(self) -> Effects:
        while self._waiting:
            self._follow(*self._waiting.pop())
        # An optimizer may copy the code after a launch into the launch's own branch.
        for callback in self._effects.callbacks:
            if self._effects.kernels.get(callback) == LAUNCH:
                del self._effects.kernels[callback]
        return self._effects

    def _follow(self, address: int, state: State, is_launching: bool) -> None:
        """`k<<<...>>>(x)` is compiled as `if (configure(...) == 0) k(x);`."""
        has_configured = False
        while instruction := self._unvisited.pop(address, None):
            address, control = instruction.next_ip, instruction.flow_control
            if control == FlowControl.NEXT:
                state.step(instruction)
            elif control in (FlowControl.CALL, FlowControl.INDIRECT_CALL):
                target = state.operand(instruction, 0)
                state.move_stack(-8)
                callee = self._call(instruction, target, state, is_launching)
                has_configured = callee == CONFIGURE_LAUNCH
            elif control == FlowControl.CONDITIONAL_BRANCH:
                other = instruction.near_branch_target
                if has_configured and instruction.mnemonic == Mnemonic.JE:
                    address, other = other, address
                if has_configured:
                    # The failing branch goes first, so that the launch ends where the two meet.
                    self._waiting += [(address, State(state), True), (other, state, False)]
                    return
                self._waiting.append((other, State(state), is_launching))
            elif (
                instruction.is_jmp_short_or_near and instruction.near_branch_target in self._extent
            ):
                address = instruction.near_branch_target
            else:
                self._leave(instruction, state, is_launching)
                return

    def _leave(self, instruction: Instruction, state: State, is_launching: bool) -> None:
        if instruction.mnemonic == Mnemonic.JMP:
            target = state.operand(instruction, 0)
            if instruction.is_jmp_near_indirect and not target:  # A switch, perhaps.
                self._waiting[:0] = [(case, State(state), False) for case in self._cases()]
            self._call(instruction, target, state, is_launching)
        returned = state.registers.get(Register.RAX)
        if returned and returned.is_from_caller:
            self._effects.returned = returned
        for address, value in state.memory.items():
            if address.is_from_caller:
                self._effects.stores[address] = value if value and value.is_from_caller else None

    def _cases(self) -> list[int]:
        ends = (FlowControl.UNCONDITIONAL_BRANCH, FlowControl.RETURN, FlowControl.INDIRECT_BRANCH)
        instructions = self._flow.code.instructions(self._extent.start)
        return [i.next_ip for i in instructions if i.flow_control in ends]

    def _call(
        self, instruction: Instruction, target: Value | None, state: State, is_launching: bool
    ) -> Callee | None:
        callee = None
        if instruction.op0_kind == OpKind.NEAR_BRANCH64:
            callee = self._flow.code.callee_at(instruction.near_branch_target)
        elif instruction.is_ip_rel_memory_operand:
            callee = self._flow.code.callee_in_slot(instruction.ip_rel_memory_address)
        elif target and target.is_from_caller and not _is_virtual_call(target, state):
            if is_launching:
                self._effects.kernels.setdefault(target, LAUNCH)
            else:
                self._effects.callbacks.add(target)

        effects = self._flow.of_callee(callee, self._depth - 1)
        for value, use in effects.kernels.items():
            if (kernel := state.at_call(value)) and kernel.is_from_caller:
                self._effects.kernels.setdefault(kernel, use)
        for value in effects.callbacks:
            if (callback := state.at_call(value)) and callback.is_from_caller:
                self._effects.callbacks.add(callback)
        returned = state.at_call(effects.returned)
        stores = [(state.at_call(at), state.at_call(value)) for at, value in effects.stores.items()]
        for address, stored in stores:
            state.store(address, stored)
        state.come_back(returned)
        return callee


def _is_virtual_call(target: Value, state: State) -> bool:
    entry = target.base
    table = entry.base if isinstance(entry, Value) else None
    return table is not None and table == state.registers.get(Register.RDI)
