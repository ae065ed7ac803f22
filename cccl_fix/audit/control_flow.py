"""The ways through one function's machine code."""

from collections.abc import Container, Iterable

from iced_x86 import FlowControl, Instruction

from cccl_fix.audit.machine_code import MachineCode

_CALLS = (FlowControl.CALL, FlowControl.INDIRECT_CALL)
_ENDS = (FlowControl.RETURN, FlowControl.EXCEPTION, FlowControl.INTERRUPT)


class ControlFlow:
    """Takes in the parts that the compiler moved away as seldom run, but no exception handler."""

    def __init__(self, code: MachineCode, start: int) -> None:
        self._code = code
        self.instructions = {i.ip: i for i in code.instructions(start)}
        self.successors: dict[int, list[int]] = {}
        self.calls: set[int] = set()
        """With the jumps that end the function by entering another."""
        self.exits: set[int] = set()
        waiting = [start]
        while waiting:
            address = waiting.pop()
            if address not in self.successors and address in self.instructions:
                following = self._after(self.instructions[address])
                self.successors[address] = [a for a in following if a in self.instructions]
                waiting += following
        self.joins = {
            following
            for address, successors in self.successors.items()
            for following in successors
            if len(successors) > 1 or following != self.instructions[address].next_ip
        }
        self._block_ends: dict[int, int] = {}

    def block_of(self, start: int) -> int:
        """A block runs straight on up to a call or a jump, and goes by its last address."""
        if start not in self._block_ends:
            address = start
            while address not in self.calls and self.goes_straight_on(address):
                (address,) = self.successors[address]
            self._block_ends[start] = address
        return self._block_ends[start]

    def goes_straight_on(self, address: int) -> bool:
        successors = self.successors[address]
        return len(successors) == 1 and successors[0] not in self.joins

    def blocks_from(self, start: int, *, up_to: Container[int]) -> set[int]:
        """Those that can be reached, without going on after any of `up_to`."""
        reached, waiting = set(), [start]
        while waiting:
            if (block := self.block_of(waiting.pop())) not in reached:
                reached.add(block)
                if block not in up_to:
                    waiting += self.successors[block]
        return reached

    def _after(self, instruction: Instruction) -> Iterable[int]:
        control, target = instruction.flow_control, instruction.near_branch_target
        if control == FlowControl.NEXT:
            return (instruction.next_ip,)
        if control in _CALLS:
            self.calls.add(instruction.ip)
            return (instruction.next_ip,) if self._code.may_return(instruction) else ()
        if control == FlowControl.CONDITIONAL_BRANCH:
            if target not in self.instructions:
                self.instructions |= {i.ip: i for i in self._code.instructions(target)}
            return instruction.next_ip, target
        if target in self.instructions:
            return (target,)
        self.exits.add(instruction.ip)
        if control in _ENDS:
            return ()
        if control == FlowControl.INDIRECT_BRANCH and not instruction.is_ip_rel_memory_operand:
            return self._code.cases(self._code.start_of(instruction.ip))
        self.calls.add(instruction.ip)
        return ()
