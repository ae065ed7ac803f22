"""Finds what refers to what in x86-64 code without decoding it, which would take minutes.

Four bytes that only happen to give a function's exact address are rare, and whoever asks goes on
to decode the code.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from itertools import accumulate, compress, count
from operator import add
from typing import NamedTuple

from cccl_fix.analysis.kernels.runtime import RUNTIME, SYMBOL_FUNCTIONS
from cccl_fix.audit.machine_code import Callee, MachineCode

# What stands before a displacement: a call, a jump, or an operand relative to the next instruction.
_OPCODE = rb"[\xe8\xe9\x05\x0d\x15\x1d\x25\x2d\x35\x3d]"
_REFERENCE = re.compile(
    rb"(?:(?P<direct>[\xe8\xe9])|(?P<indirect>\xff[\x15\x25])"
    rb"|[\x48\x4c][\x8b\x8d][\x05\x0d\x15\x1d\x25\x2d\x35\x3d])(?=...[\x00-\x1f\xe0-\xff])",
    re.DOTALL,
)
_ENTRY_NAME = re.compile(
    rb"(?:%b)(?:_ptsz|_ptds)?\0" % "|".join([*RUNTIME, *SYMBOL_FUNCTIONS]).encode()
)
_SHORT_JUMP = re.compile(rb"\xeb(?=(.))", re.DOTALL)
_SHORT_REACH = 129
_DISPLACEMENT = 4
_PAGE_BITS = 16
_WINDOW = 1 << 18


class Mentions(NamedTuple):
    calls: set[Callee]
    addresses: set[Callee]
    """Of the functions and exported objects that it names otherwise."""


class References:
    def __init__(self, code: MachineCode) -> None:
        self.code = code
        self._elf = code.elf
        self.made_by = cache(self._made_by)

    def users_of(self, callees: Iterable[Callee]) -> set[int]:
        """The functions that call one of these, or take its address."""
        targets: set[int] = set()
        neighbours: set[int] = set()
        for callee in callees:
            targets.update(self._ways_to.get(callee, ()))
            if isinstance(callee, int):
                targets.add(callee)
                jumps = self._short_tail_calls(callee - _SHORT_REACH, callee + _SHORT_REACH)
                neighbours.update(caller for caller, target in jumps if target == callee)
        return self._functions_that_refer_to(targets) | neighbours

    def users_of_runtime(self, names: Collection[str]) -> set[int]:
        """The same for functions of the runtime, be it shared or linked in."""
        linked_in = (start for start in self._static_entries if self.code.callee_at(start) in names)
        return self.users_of([*names, *linked_in])

    @cached_property
    def _static_entries(self) -> set[int]:
        """Each holds its own name, directly or through a pointer."""
        if not self.code.has_static_runtime:
            return set()
        texts = {
            address + match.start() - first
            for address, first, end in self._elf.sections(".rodata")
            for match in _ENTRY_NAME.finditer(self._elf.data, first, end)
        }
        pointers = {slot for slot, target in self._elf.slots.items() if target in texts}
        return self._functions_that_refer_to(texts | pointers)

    @cached_property
    def _ways_to(self) -> dict[Callee | None, list[int]]:
        """The slots and the entries of the procedure linkage table that stand for each callee."""
        ways = defaultdict(list)
        for slot, target in self._elf.slots.items():
            if isinstance(target, str):
                ways[self.code.callee_in_slot(slot)].append(slot)
        for entry, slot in self.code.linkage_table.items():
            ways[self.code.callee_in_slot(slot)].append(entry)
        return ways

    def _functions_that_refer_to(self, targets: set[int]) -> set[int]:
        return {self.code.start_of(site) for site in self._sites(targets)} if targets else set()

    def _sites(self, targets: set[int]) -> Iterator[int]:
        """Within a short stretch of code, few values fit the upper half of a displacement."""
        pages = {target >> _PAGE_BITS for target in targets}
        for start, code in self._windows():
            nearest, farthest = start >> _PAGE_BITS, start + len(code) >> _PAGE_BITS
            halves = {page - own for page in pages for own in range(nearest, farthest + 2)}
            third = _any_of(half & 0xFF for half in halves)
            fourth = _any_of(half >> 8 & 0xFF for half in halves)
            # No Python code runs for each match, of which there are millions.
            parts = re.split(b"(?s)%b(?=(..%b%b))" % (_OPCODE, third, fourth), code)
            ends = list(accumulate(map(len, parts[:-1:2]), initial=start + _DISPLACEMENT))
            ends = list(map(add, ends[1:], count(1)))
            meant = map(add, ends, array("i", b"".join(parts[1::2])))
            yield from (end - 1 for end in compress(ends, map(targets.__contains__, meant)))
            self._elf.release()

    def _windows(self) -> Iterator[tuple[int, bytes]]:
        for address, first, end in self._elf.sections(".text"):
            for offset in range(first, end, _WINDOW):
                last = min(offset + _WINDOW + _DISPLACEMENT, end)
                yield address + offset - first, self._elf.data[offset:last]

    def _made_by(self, start: int) -> Mentions:
        code = self.code.bytes_of(start)
        mentions = Mentions(set(), set())
        for match in _REFERENCE.finditer(code):
            end = match.end() + _DISPLACEMENT
            target = start + end + int.from_bytes(code[match.end() : end], "little", signed=True)
            if target != start and (callee := self.code.referent(target)):
                (mentions.calls if match.lastgroup else mentions.addresses).add(callee)
        for _, target in self._short_tail_calls(start, start + len(code)):
            if callee := self.code.referent(target):
                mentions.calls.add(callee)
        return mentions

    def _short_tail_calls(self, first: int, end: int) -> Iterator[tuple[int, int]]:
        """Each caller with its target. One byte fits by chance too often, so these are decoded."""
        code = self.code
        for match in _SHORT_JUMP.finditer(self._elf.read(first, end - first)):
            site = first + match.start()
            target = site + 2 + int.from_bytes(match[1], "little", signed=True)
            if (
                code.start_of(target) == target
                and (caller := code.start_of(site)) != target
                and any(instruction.ip == site for instruction in code.instructions(caller))
            ):
                yield caller, target


def _any_of(values: Iterable[int]) -> bytes:
    return b"[%b]" % re.escape(bytes(sorted(set(values))))
