"""Finds functions and their callees in x86-64 code, from what `strip` leaves."""

import re
import struct
from array import array
from bisect import bisect_right
from functools import cache, cached_property

from iced_x86 import Decoder, FlowControl, Instruction, Mnemonic, OpKind

from cccl_fix.binary.elf import ElfFile

CONFIGURE_LAUNCH = "__cudaPushCallConfiguration"

_LONGEST_FUNCTION = 1 << 18
_LONGEST_API_FUNCTION, _LONGEST_CONFIGURATION = 1 << 13, 1 << 9
_ADDRESS_LOAD = re.compile(
    rb"(?:[\x48\x4c][\x8b\x8d]|\x0f[\x7e\x16])[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](.{4})", re.DOTALL
)
# A jump through a slot. `endbr64` may come first, and then mold's `mov $index, %r11d`.
_PLT_ENTRY = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?(?:\x41\xbb.{4})?\xf2?\xff\x25(.{4})", re.DOTALL)
_LONGEST_PLT_ENTRY = 17
_RUNTIME_SYMBOL = re.compile(r"(__)?cuda[A-Z]")
_RUNTIME_NAME = re.compile(rb"(cuda[A-Z]\w+)\0")
_NEVER_RETURN = frozenset(
    {"abort", "exit", "_exit", "_Exit", "__assert_fail", "__stack_chk_fail", "_ZSt9terminatev"}
    | {"__cxa_throw", "__cxa_rethrow", "_Unwind_Resume"}
)
_LAST_CALL = re.compile(
    rb"\xe8(.{4})(?:\x66*\x90|\xcc|\x66*\x2e?\x0f\x1f[\x00\x40\x44\x80\x84]\x00*)*\Z", re.DOTALL
)
_CALL_AND_PADDING = 20
# Version 1, with a table of 32-bit offsets from the header: what every linker writes.
_UNWIND_HEADER = b"\x01\x1b\x03\x3b"

Callee = int | str
"""The address of code in this file, or the name of a function of the runtime or another file."""


def api_name(symbol: str) -> str:
    """Without the suffix that selects a default stream for each thread."""
    return symbol.removesuffix("_ptsz").removesuffix("_ptds")


class MachineCode:
    def __init__(self, elf: ElfFile, has_static_runtime: bool) -> None:
        self.elf = elf
        self.has_static_runtime = has_static_runtime
        self.names = {address: name for name, address in elf.functions.items()}
        unwound = self._unwound_functions()
        self._has_unwind_table = bool(unwound)
        self._is_start = {*self.names, *unwound}
        self._starts = sorted(self._is_start)
        self.callee_at = cache(self._callee_at)

    def obstacle(self) -> str | None:
        """Why calls cannot be followed in this file, which would then only look clean."""
        if not self._has_unwind_table:
            return "it has no unwind table to show where its functions start"
        if self.elf.has_unknown_relocations:
            return "its relocations are packed in an unknown way"
        # The others may be no functions, but descriptors of thread-local variables.
        called = {
            slot
            for slot, name in self.elf.called_slots().items()
            if isinstance(name, str) and (name in self.elf.functions or _RUNTIME_SYMBOL.match(name))
        }
        if not called.issubset(self.linkage_table.values()):
            return "its procedure linkage table has an unknown form"
        return None

    def start_of(self, address: int) -> int:
        following = bisect_right(self._starts, address)
        return self._starts[following - 1] if following else address

    def end_of(self, start: int) -> int:
        following = bisect_right(self._starts, start)
        limit = start + _LONGEST_FUNCTION
        return min(self._starts[following], limit) if following < len(self._starts) else limit

    def bytes_of(self, start: int) -> bytes:
        return self.elf.read(start, self.end_of(start) - start)

    def instructions(self, start: int) -> list[Instruction]:
        return list(Decoder(64, self.bytes_of(start), ip=start))

    def cases(self, start: int) -> list[int]:
        """Where a `switch` in this function may lead: wherever control cannot fall to."""
        ends = (FlowControl.UNCONDITIONAL_BRANCH, FlowControl.RETURN, FlowControl.INDIRECT_BRANCH)
        return [i.next_ip for i in self.instructions(start) if i.flow_control in ends]

    def owners_of(self, start: int) -> set[int]:
        """A part that the compiler moved away as seldom run jumps back into its function."""
        jumps = (i.near_branch_target for i in self.instructions(start) if not i.is_call_near)
        outward = {jump for jump in jumps if jump and jump not in self.linkage_table}
        return {owner for jump in outward if (owner := self.start_of(jump)) not in (start, jump)}

    @cached_property
    def linkage_table(self) -> dict[int, int]:
        """The slot that each entry of the procedure linkage table jumps through."""
        slots = {}
        for start, first, end in self.elf.sections(".plt"):
            for entry in range(start, start + end - first, 8):
                if slot := self._slot_jumped_through(entry):
                    slots[entry] = slot
        return slots

    def referent(self, address: int) -> Callee | None:
        """The function or the symbol that code means by this address, if any."""
        if address in self.linkage_table or address in self._is_start:
            return self.callee_at(address)
        return (
            self.callee_in_slot(address) if isinstance(self.elf.slots.get(address), str) else None
        )

    def callee_of(self, call: Instruction) -> Callee | None:
        if call.op0_kind == OpKind.NEAR_BRANCH64:
            return self.callee_at(call.near_branch_target)
        if call.is_ip_rel_memory_operand:
            return self.callee_in_slot(call.ip_rel_memory_address)
        return None

    def may_return(self, call: Instruction) -> bool:
        callee = self.callee_of(call)
        if isinstance(callee, str) and (callee in _NEVER_RETURN or "__throw_" in callee):
            return False
        return call.near_branch_target not in self._called_last

    @cached_property
    def _called_last(self) -> set[int]:
        """A call that ends a function has nowhere to return to, so its callee never does."""
        targets = set()
        for start in (end - _CALL_AND_PADDING for end in self._starts):
            if call := _LAST_CALL.search(self.elf.read(start, _CALL_AND_PADDING)):
                targets.add(start + call.end(1) + struct.unpack("<i", call[1])[0])
        return targets - {0}

    def callee_in_slot(self, slot: int) -> Callee | None:
        target = self.elf.slots.get(slot)
        if not isinstance(target, str):
            return target
        is_api = _RUNTIME_SYMBOL.match(target)
        return api_name(target) if is_api else self.elf.functions.get(target, target)

    def _callee_at(self, address: int) -> Callee | None:
        if slot := self._slot_jumped_through(address):
            return self.callee_in_slot(slot)
        if self.has_static_runtime and address not in self.names:
            return self._name_in_static_runtime(address) or address
        return address

    def _slot_jumped_through(self, address: int) -> int | None:
        entry = _PLT_ENTRY.match(self.elf.read(address, _LONGEST_PLT_ENTRY))
        return address + entry.end() + struct.unpack("<i", entry[1])[0] if entry else None

    def _name_in_static_runtime(self, start: int) -> str | None:
        size = self.end_of(start) - start
        if size <= _LONGEST_CONFIGURATION and self._configures_a_launch(start):
            return CONFIGURE_LAUNCH
        # Each function of the API tells profilers its own name, through a table of callbacks.
        code = self.bytes_of(start) if size <= _LONGEST_API_FUNCTION else b""
        for load in _ADDRESS_LOAD.finditer(code):
            address = start + load.end() + struct.unpack("<i", load[1])[0]
            text = self.elf.slots.get(address, address)
            if isinstance(text, int) and (name := _RUNTIME_NAME.match(self.elf.read(text, 96))):
                calls = (i for i in self.instructions(start) if i.is_call_near_indirect)
                is_api = not all(call.is_ip_rel_memory_operand for call in calls)
                return api_name(name[1].decode()) if is_api else None
        return None

    def _configures_a_launch(self, start: int) -> bool:
        """This one has no name, but a shape that it shares with its neighbour, which undoes it.

        Each of the two gets the thread's state twice, and reports errors through one function.
        """
        if self.bytes_of(start).count(0xE8) < 4:
            return False
        pushes = _direct_calls(self.instructions(start))
        if len(pushes) != 4 or len(set(pushes)) != 3 or pushes.count(pushes[0]) != 2:
            return False
        pops = _direct_calls(self.instructions(self.end_of(start)))
        return pops.count(pushes[0]) == 2 and len(set(pushes) & set(pops)) == 2

    def _unwound_functions(self) -> list[int]:
        for base, first, end in self.elf.sections(".eh_frame_hdr"):
            header = self.elf.data[first:end]
            if header.startswith(_UNWIND_HEADER):
                return [base + offset for offset in array("i", header[12 : len(header) & ~3])[::2]]
        return []


def _direct_calls(instructions: list[Instruction]) -> list[int]:
    return [
        instruction.near_branch_target
        for instruction in instructions
        if instruction.mnemonic == Mnemonic.CALL and instruction.op0_kind == OpKind.NEAR_BRANCH64
    ]
