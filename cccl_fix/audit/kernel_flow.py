"""Tells from its machine code whether a function hands an argument to CUDA as a kernel or a symbol.

A kernel pointer and a host callback can have the very same type, so the symbol cannot tell.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from iced_x86 import FlowControl, Instruction, Mnemonic, Register

from cccl_fix.analysis.kernels.runtime import RUNTIME, SYMBOL_FUNCTIONS
from cccl_fix.audit.machine_code import CONFIGURE_LAUNCH, Callee
from cccl_fix.audit.references import References
from cccl_fix.audit.registers import ARGUMENT_REGISTERS, State, Value

LAUNCH = "a <<<>>> launch"

_CALL_OR_JUMP = re.compile(rb"[\xe8\xe9\xeb\xff]")
# `cudaGraphNodeParams` has the node's type first, and a kernel's parameters at this offset.
_KERNEL_OF_NODE = 16
_ANY_NODE = frozenset(name for name, entry in RUNTIME.items() if entry.fields == ("kernel", "func"))
_GRAPH_NODES = frozenset(name for name, entry in RUNTIME.items() if entry.fields)
# No type in a function's name gives these away, so they are followed up from their callers.
_UNTYPED = _GRAPH_NODES.union(SYMBOL_FUNCTIONS)
_HELPER_DEPTH = 4


def _runtime_arguments(is_before_13: bool) -> dict[str, Value]:
    """Where each C function has its kernel or its device symbol."""
    found = {name: Value(ARGUMENT_REGISTERS[index]) for name, index in SYMBOL_FUNCTIONS.items()}
    for name, entry in RUNTIME.items():
        position = entry.position
        if position < 0 and is_before_13 and not name.endswith("_v2"):
            position -= 1  # It had five parameters, not six.
        argument = Value(ARGUMENT_REGISTERS[position])
        if entry.fields:
            found[name] = Value(argument.plus(_KERNEL_OF_NODE if name in _ANY_NODE else 0))
        elif entry.c_parameters:
            found[name] = argument
    return found


@dataclass(slots=True)
class Effects:
    """What a function does with the values that its caller gave it."""

    handed: dict[Value, str] = field(default_factory=dict)
    """Those that it takes for kernels or device symbols, each with where it ends up."""
    callbacks: set[Value] = field(default_factory=set)
    """Those that it calls as ordinary functions."""
    stores: dict[Value, Value | None] = field(default_factory=dict)
    returned: Value | None = None


_NO_EFFECTS = Effects()


class KernelFlow:
    def __init__(
        self, references: References, depth_for: Callable[[str], int], is_before_13: bool
    ) -> None:
        """`depth_for` says how many levels of calls an export is worth, counting itself."""
        self.code = references.code
        self._references = references
        self.hands_on = cache(self._hands_on)
        self._depth_for = depth_for
        self._arguments = _runtime_arguments(is_before_13)
        self._effects: dict[int, tuple[int, Effects]] = {}

    def of_untyped_uses(self) -> dict[int, Effects]:
        """The functions that hand on a device symbol, or a kernel in a graph node's parameters."""
        found: dict[int, Effects] = {}
        level = self._references.users_of_runtime(_UNTYPED)
        while level:
            for address in level:
                self._effects.pop(address, None)  # More is known of its callees by now.
            effects = {
                address: self.of_function(address, _HELPER_DEPTH) for address in sorted(level)
            }
            fresh = {a: e for a, e in effects.items() if not _UNTYPED.isdisjoint(e.handed.values())}
            found |= fresh
            level = self._references.users_of(fresh) - found.keys()
        return found

    def of_function(self, address: int, depth: int) -> Effects:
        known_depth, effects = self._effects.get(address, (0, _NO_EFFECTS))
        if known_depth < depth:
            self._effects[address] = depth, effects  # What a recursive call finds.
            walk = _Walk(self, address, depth, takes_jumps=False)
            effects = walk.run()
            if walk.has_met_node:  # Its parameters are often filled in on one of two ways.
                others = _Walk(self, address, depth, takes_jumps=True).run().handed
                effects.handed |= {v: use for v, use in others.items() if use in _GRAPH_NODES}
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
        elif callee and callee in self._arguments:
            return Effects({self._arguments[callee]: callee})
        return _NO_EFFECTS

    def _hands_on(self, callee: Callee, depth: int) -> bool:
        """Decodes a function only if it calls one that does, which spares most of them."""
        if isinstance(callee, str):
            return callee in self._arguments
        calls = self._references.made_by(callee).calls if depth else ()
        is_suspect = any(self.hands_on(call, depth - 1) for call in calls) or (
            CONFIGURE_LAUNCH in calls
            and any(map(_is_through_a_pointer, self.code.instructions(callee)))
        )
        return is_suspect and bool(self.of_function(callee, depth).handed)


class _Walk:
    """Visits each instruction of one function once, with the first state that reaches it."""

    def __init__(self, flow: KernelFlow, start: int, depth: int, *, takes_jumps: bool) -> None:
        """With `takes_jumps`, it follows the target of a branch before the code after it."""
        self._flow = flow
        self._takes_jumps = takes_jumps
        self._depth = depth
        self._unvisited = {i.ip: i for i in flow.code.instructions(start)}
        self._extent = range(start, flow.code.end_of(start))
        self._waiting = [(start, State(), False)]
        self._effects = Effects()
        self.has_met_node = False

    def run(self) -> Effects:
        while self._waiting:
            self._follow(*self._waiting.pop())
        # An optimizer may copy the code after a launch into the launch's own branch.
        for callback in self._effects.callbacks:
            if self._effects.handed.get(callback) == LAUNCH:
                del self._effects.handed[callback]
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
                if has_configured:
                    if instruction.mnemonic == Mnemonic.JE:
                        address, other = other, address
                    # The failing branch goes first, so that the launch ends where the two meet.
                    self._waiting += [(address, State(state), True), (other, state, False)]
                    return
                if self._takes_jumps:
                    address, other = other, address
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
                cases = self._flow.code.cases(self._extent.start)
                self._waiting[:0] = [(case, State(state), False) for case in cases]
            self._call(instruction, target, state, is_launching)
        returned = state.registers.get(Register.RAX)
        if returned and returned.is_from_caller:
            self._effects.returned = returned
        for address, value in state.memory.items():
            if address.is_from_caller:
                self._effects.stores[address] = value if value and value.is_from_caller else None

    def _call(
        self, instruction: Instruction, target: Value | None, state: State, is_launching: bool
    ) -> Callee | None:
        callee = self._flow.code.callee_of(instruction)
        self.has_met_node |= callee in _GRAPH_NODES
        if target and target.is_from_caller and not _is_virtual_call(target, state):
            if is_launching:
                self._effects.handed.setdefault(target, LAUNCH)
            else:
                self._effects.callbacks.add(target)

        effects = self._flow.of_callee(callee, self._depth - 1)
        for value, use in effects.handed.items():
            if use in _ANY_NODE and _is_another_kind_of_node(value, state):
                continue
            if (kernel := state.at_call(value)) and kernel.is_from_caller:
                self._effects.handed.setdefault(kernel, use)
        for value in effects.callbacks:
            if (callback := state.at_call(value)) and callback.is_from_caller:
                self._effects.callbacks.add(callback)
        returned = state.at_call(effects.returned)
        stores = [(state.at_call(at), state.at_call(value)) for at, value in effects.stores.items()]
        for address, stored in stores:
            state.store(address, stored)
        state.come_back(returned)
        return callee


def _is_through_a_pointer(instruction: Instruction) -> bool:
    is_indirect = instruction.is_call_near_indirect or instruction.is_jmp_near_indirect
    return is_indirect and not instruction.is_ip_rel_memory_operand


def _is_another_kind_of_node(kernel: Value, state: State) -> bool:
    """A host function and a memset's target lie where a kernel would. A kernel's type is 0."""
    field = kernel.base
    kind = state.at_call(Value(field.plus(-_KERNEL_OF_NODE))) if isinstance(field, Value) else None
    return kind is not None and kind.base == Register.NONE and kind.offset != 0


def _is_virtual_call(target: Value, state: State) -> bool:
    entry = target.base
    table = entry.base if isinstance(entry, Value) else None
    return table is not None and table == state.registers.get(Register.RDI)
