"""Finds functions and their callees in x86-64 code, from what `strip` leaves."""

import re
import struct
from array import array
from bisect import bisect_right
from functools import cache

from iced_x86 import Decoder, Instruction, Mnemonic, OpKind

from cccl_fix.audit.elf import ElfFile

CONFIGURE_LAUNCH = "__cudaPushCallConfiguration"

_LONGEST_FUNCTION = 1 << 18
_PLT_ENTRY = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25(.{4})", re.DOTALL)
_RUNTIME_NAME = re.compile(rb"(cuda[A-Z]\w+)\0")
# Version 1, with a table of 32-bit offsets from the header: what every linker writes.
_UNWIND_HEADER = b"\x01\x1b\x03\x3b"

Callee = int | str
"""The address of code in this file, or the name of a function of the runtime or another file."""


class MachineCode:
    def __init__(self, elf: ElfFile, has_static_runtime: bool) -> None:
        self._elf = elf
        self._has_static_runtime = has_static_runtime
        self.names = {address: name for name, address in elf.functions.items()}
        self._starts = sorted({*self.names, *self._unwound_functions()})
        self.callee_at = cache(self._callee_at)

    def end_of(self, start: int) -> int:
        following = bisect_right(self._starts, start)
        limit = start + _LONGEST_FUNCTION
        return min(self._starts[following], limit) if following < len(self._starts) else limit

    def bytes_of(self, start: int) -> bytes:
        return self._elf.read(start, self.end_of(start) - start)

    def instructions(self, start: int) -> list[Instruction]:
        return list(Decoder(64, self.bytes_of(start), ip=start))

    def callee_in_slot(self, slot: int) -> Callee | None:
        target = self._elf.slots.get(slot)
        if isinstance(target, str) and not target.startswith(("cuda", "__cuda")):
            return self._elf.functions.get(target, target)
        return target

    def _callee_at(self, address: int) -> Callee | None:
        if entry := _PLT_ENTRY.match(self._elf.read(address, 12)):
            return self.callee_in_slot(address + entry.end() + struct.unpack("<i", entry[1])[0])
        if self._has_static_runtime and address not in self.names:
            return self._name_in_static_runtime(address) or address
        return address

    def _name_in_static_runtime(self, start: int) -> str | None:
        instructions = self.instructions(start)
        if self._configures_a_launch(start, instructions):
            return CONFIGURE_LAUNCH
        # Each function of the API tells profilers its own name, through a table of callbacks.
        if not any(
            i.is_call_near_indirect and not i.is_ip_rel_memory_operand for i in instructions
        ):
            return None
        for instruction in instructions:
            if instruction.is_ip_rel_memory_operand:
                address = instruction.ip_rel_memory_address
                text = self._elf.slots.get(address, address)
                if isinstance(text, int) and (
                    name := _RUNTIME_NAME.match(self._elf.read(text, 96))
                ):
                    return name[1].decode()
        return None

    def _configures_a_launch(self, start: int, instructions: list[Instruction]) -> bool:
        """This one has no name, but a shape that it shares with its neighbour, which undoes it.

        Each of the two gets the thread's state twice, and reports errors through one function.
        """
        pushes = _direct_calls(instructions)
        if len(pushes) != 4 or len(set(pushes)) != 3 or pushes.count(pushes[0]) != 2:
            return False
        pops = _direct_calls(self.instructions(self.end_of(start)))
        return pops.count(pushes[0]) == 2 and len(set(pushes) & set(pops)) == 2

    def _unwound_functions(self) -> list[int]:
        first, end = self._elf.span(".eh_frame_hdr")
        header = self._elf.data[first:end]
        if not header.startswith(_UNWIND_HEADER):
            return []
        base = self._elf.address_of(".eh_frame_hdr")
        return [base + offset for offset in array("i", header[12 : len(header) & ~3])[::2]]


def _direct_calls(instructions: list[Instruction]) -> list[int]:
    return [
        instruction.near_branch_target
        for instruction in instructions
        if instruction.mnemonic == Mnemonic.CALL and instruction.op0_kind == OpKind.NEAR_BRANCH64
    ]
