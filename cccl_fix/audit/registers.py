"""Follows where pointers come from, through x86-64 instructions that copy them."""

from typing import NamedTuple

from iced_x86 import Instruction, Mnemonic, OpKind, Register, RegisterExt

ARGUMENT_REGISTERS = (
    Register.RDI,
    Register.RSI,
    Register.RDX,
    Register.RCX,
    Register.R8,
    Register.R9,
)
KEPT_BY_CALLEES = (
    Register.RSP,
    Register.RBP,
    Register.RBX,
    Register.R12,
    Register.R13,
    Register.R14,
    Register.R15,
)
_WORD = 8
_DEEPEST_LOAD = 6
_REGISTERS = [register for name, register in vars(Register).items() if name.isupper()]
WHOLE: dict[int, int] = {r: RegisterExt.full_register(r) for r in _REGISTERS}
_WORD_SIZED = frozenset(r for r in _REGISTERS if RegisterExt.size(r) >= _WORD)
# The second word of a vector register is kept under this much more than the register's number.
_HIGH = 1000
_WORD_COPIES = frozenset({Mnemonic.MOV, Mnemonic.MOVQ, Mnemonic.VMOVQ})
_PAIR_COPIES = frozenset(
    getattr(Mnemonic, prefix + name)
    for prefix in ("", "V")
    for name in ("MOVUPS", "MOVAPS", "MOVDQU", "MOVDQA")
)
_CHOICES = frozenset(each for name, each in vars(Mnemonic).items() if name.startswith("CMOV"))
_READ_ONLY = frozenset({Mnemonic.CMP, Mnemonic.TEST, Mnemonic.NOP})
_IMMEDIATES = frozenset({OpKind.IMMEDIATE8TO64, OpKind.IMMEDIATE32TO64})


class Value(NamedTuple):
    """`offset` past what a register held on entry, or past what memory held at another value.

    A constant is an offset past no register.
    """

    base: "int | Value"
    offset: int = 0

    def plus(self, offset: int) -> "Value":
        return Value(self.base, self.offset + offset)

    @property
    def loads(self) -> int:
        return 0 if isinstance(self.base, int) else 1 + self.base.loads

    @property
    def is_from_caller(self) -> bool:
        """Whether this is an argument, or was reached through one."""
        if isinstance(self.base, int):
            return self.base not in (Register.RSP, Register.NONE)
        if self.base.base == Register.RSP:
            return self.base.offset > 0
        return self.base.is_from_caller


_ON_ENTRY: dict[int, Value | None] = {
    register: Value(register) for register in (*ARGUMENT_REGISTERS, Register.RSP)
}


class State:
    """What is known at one point of a function. None is a value that no argument leads to."""

    __slots__ = ("memory", "registers")

    def __init__(self, like: "State | None" = None) -> None:
        self.registers: dict[int, Value | None] = dict(like.registers if like else _ON_ENTRY)
        self.memory: dict[Value, Value | None] = dict(like.memory) if like else {}

    def load(self, address: Value | None) -> Value | None:
        if address is None or address in self.memory:
            return address and self.memory[address]
        return Value(address) if address.loads < _DEEPEST_LOAD else None

    def store(self, address: Value | None, value: Value | None) -> None:
        if address:
            self.memory[address] = value

    def at_call(self, callees_value: Value | None) -> Value | None:
        """What a value of a function that is being entered stands for here."""
        if callees_value is None:
            return None
        base, offset = callees_value
        known = self.registers.get(base) if isinstance(base, int) else self.load(self.at_call(base))
        return known and known.plus(offset)

    def move_stack(self, offset: int) -> None:
        top = self.registers.get(Register.RSP)
        self.registers[Register.RSP] = top and top.plus(offset)

    def come_back(self, returned: Value | None) -> None:
        self.registers = {register: self.registers.get(register) for register in KEPT_BY_CALLEES}
        self.registers[Register.RAX] = returned
        self.move_stack(_WORD)

    def operand(self, instruction: Instruction, index: int, word: int = 0) -> Value | None:
        kind = instruction.op_kind(index)
        if kind == OpKind.REGISTER:
            register = instruction.op_register(index)
            is_wide = register in _WORD_SIZED
            return self.registers.get(WHOLE[register] + word * _HIGH) if is_wide else None
        if kind == OpKind.IMMEDIATE32 and instruction.op0_kind == OpKind.MEMORY:
            return Value(Register.NONE, instruction.immediate32)
        return self.load(self._address(instruction, word)) if kind == OpKind.MEMORY else None

    def step(self, instruction: Instruction) -> None:
        """Takes the effect of any instruction but a call or a jump."""
        mnemonic = instruction.mnemonic
        if mnemonic in _WORD_COPIES:
            self._assign(instruction, self.operand(instruction, 1))
        elif mnemonic == Mnemonic.LEA:
            self._assign(instruction, self._address(instruction))
        elif mnemonic in _PAIR_COPIES:
            for word in (0, 1):
                self._assign(instruction, self.operand(instruction, 1, word), word)
        elif mnemonic == Mnemonic.PUSH:
            value = self.operand(instruction, 0)
            self.move_stack(-_WORD)
            self.store(self.registers[Register.RSP], value)
        elif mnemonic == Mnemonic.POP:
            self._assign(instruction, self.load(self.registers.get(Register.RSP)))
            self.move_stack(_WORD)
        elif mnemonic in (Mnemonic.ADD, Mnemonic.SUB) and instruction.op1_kind in _IMMEDIATES:
            amount = _signed(instruction.immediate(1)) * (1 if mnemonic == Mnemonic.ADD else -1)
            value = self.operand(instruction, 0)
            self._assign(instruction, value and value.plus(amount))
        elif mnemonic not in _READ_ONLY and instruction.op0_register != Register.RSP:
            self._assign(instruction, self._kept(instruction))

    def _kept(self, instruction: Instruction) -> Value | None:
        """A caller's value that is one of two choices, or an array to which an index is added."""
        if instruction.mnemonic in _CHOICES:
            values = [self.operand(instruction, 1), self.operand(instruction, 0)]
        elif instruction.mnemonic == Mnemonic.ADD and not self.operand(instruction, 1):
            values = [self.operand(instruction, 0)]
        else:
            return None
        return next((value for value in values if value and value.is_from_caller), None)

    def _assign(self, instruction: Instruction, value: Value | None, word: int = 0) -> None:
        if instruction.op0_kind == OpKind.MEMORY:
            self.store(self._address(instruction, word), value)
        elif register := instruction.op0_register:
            is_wide = register in _WORD_SIZED
            self.registers[WHOLE[register] + word * _HIGH] = value if is_wide else None

    def _address(self, instruction: Instruction, word: int = 0) -> Value | None:
        # An index is left out: any element of an array that a caller passed is the caller's.
        base = self.registers.get(instruction.memory_base)
        return base and base.plus(_signed(instruction.memory_displacement) + word * _WORD)


def _signed(number: int) -> int:
    return number - (1 << 64) if number >> 63 else number
