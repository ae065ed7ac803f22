"""Follows which exported objects and arguments a value was computed from, through x86-64 code."""

from collections.abc import Callable, Iterable

from iced_x86 import Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register

from cccl_fix.audit.control_flow import ControlFlow
from cccl_fix.audit.registers import ARGUMENT_REGISTERS, KEPT_BY_CALLEES, WHOLE

Origin = str | int
"""The name of an exported object, or the register in which an argument came."""
Origins = frozenset[Origin]
"""An object's address, its value and whatever it points to are not told apart."""
NOTHING: Origins = frozenset()

_Place = int | tuple[int, int]
"""A register, or an offset from the stack or frame pointer."""
_FLAGS = -1
_FRAME = (Register.RSP, Register.RBP)
_READS = (OpAccess.READ, OpAccess.COND_READ, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE)
_KEEPS_SOME = (OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE)
_WRITES = (OpAccess.WRITE, *_KEEPS_SOME)
_INFO = InstructionInfoFactory()


class Frame:
    """The origins of what the registers and the stack hold at one point of a function."""

    __slots__ = ("_held",)

    def __init__(self, like: "Frame | None" = None) -> None:
        self._held: dict[_Place, Origins] = (
            dict(like._held) if like else {r: frozenset({r}) for r in ARGUMENT_REGISTERS}
        )

    def __getitem__(self, place: _Place) -> Origins:
        return self._held.get(place, NOTHING)

    def __setitem__(self, place: _Place, origins: Origins) -> None:
        if origins:
            self._held[place] = origins
        else:
            self._held.pop(place, None)

    @property
    def condition(self) -> Origins:
        return self[_FLAGS]

    def absorb(self, other: "Frame") -> bool:
        """Joins another way to the same point, and tells whether that added anything."""
        grown = {p: self[p] | origins for p, origins in other._held.items() if origins - self[p]}
        self._held |= grown
        return bool(grown)

    def at_call(self, callees: Iterable[Origin]) -> Origins:
        """What the origins of a function that is being entered stand for here."""
        return NOTHING.union(*(self[o] if isinstance(o, int) else (o,) for o in callees))

    def come_back(self, returned: Origins) -> None:
        self._held = {
            place: origins
            for place, origins in self._held.items()
            if isinstance(place, tuple) or place in KEPT_BY_CALLEES
        }
        self[Register.RAX] = self[Register.RDX] = returned  # A pair comes back in both.

    def step(self, instruction: Instruction, named: Origins) -> Origins:
        """Takes the effect of an instruction that names `named`, and gives what it writes to."""
        info = _INFO.info(instruction)
        is_lea = instruction.mnemonic == Mnemonic.LEA
        value = named | self.condition if instruction.rflags_read else named
        targets: list[_Place] = []
        written = NOTHING
        for index in range(instruction.op_count):
            kind, access = instruction.op_kind(index), info.op_access(index)
            place: _Place | None = None
            through = NOTHING
            if kind == OpKind.REGISTER:
                place = WHOLE[instruction.op_register(index)]
            elif kind == OpKind.MEMORY:
                base = instruction.memory_base
                through = self[base] | self[instruction.memory_index]
                if base in _FRAME and not self[base]:
                    place = base, instruction.memory_displacement
                elif access in _WRITES:
                    written |= through if instruction.memory_index_scale == 1 else self[base]
            if (is_lea and index) or access in _READS or access in _KEEPS_SOME:
                value |= through if place is None else through | self[place]
            if place is not None and access in _WRITES:
                targets.append(place)
        if instruction.rflags_modified:
            targets.append(_FLAGS)
        for place in targets:
            self[place] = value
        return written


def propagate(
    flow: ControlFlow, start: int, given: Frame, run: Callable[[list[Instruction], Frame], None]
) -> None:
    """Has `run` take a frame through each straight stretch of code, until nothing changes."""
    frames = {start: Frame(given)}
    waiting = {start} & flow.successors.keys()
    while waiting:
        waiting.remove(address := min(waiting))
        frame, stretch = Frame(frames[address]), [flow.instructions[address]]
        while flow.goes_straight_on(address):
            (address,) = flow.successors[address]
            stretch.append(flow.instructions[address])
        run(stretch, frame)
        for following in flow.successors[address]:
            if following not in frames:
                frames[following] = Frame(frame)
            elif not frames[following].absorb(frame):
                continue
            waiting.add(following)
