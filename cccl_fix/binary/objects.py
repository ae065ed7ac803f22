"""The symbols of an object file, and what each one refers to."""

import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from typing import Any, Literal, NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from msgspec import Struct

from cccl_fix.binary import elf

_SYMBOLS, _RELOCATIONS, _ZEROS, _LONG_INDICES = 2, 4, 8, 18
_SECTION, _FILE = 3, 4
_COMMON, _LONG_INDEX = 0xFFF2, 0xFFFF

Binding = Literal["undefined", "local", "weak", "strong"]


class Symbol(Struct, frozen=True, gc=False):
    binding: Binding
    """GCC's unique objects count as weak: the linker keeps one copy of either."""
    is_hidden: bool = False
    is_function: bool = False
    is_writable: bool = False
    checksum: int = 0
    uses: tuple[str, ...] = ()

    @property
    def is_global(self) -> bool:
        return self.binding in ("weak", "strong")

    @property
    def is_exported(self) -> bool:
        return self.is_global and not self.is_hidden


NO_SYMBOL = Symbol("undefined")
"""Stands for a name that an object does not have."""


class _Section(NamedTuple):
    name_offset: int
    kind: int
    flags: int
    offset: int
    size: int
    link: int
    info: int


def read_symbols(path: str, data: bytes) -> dict[str, Symbol]:
    """Each function and object needs a section of its own. Device code alone has no symbols."""
    if not data.startswith(b"\x7fELF\x02\x01"):
        return {}
    with elf.explained(path):
        file: Any = ELFFile(BytesIO(data))
        return {} if file["e_machine"] == "EM_CUDA" else dict(_Object(file, data).symbols())


class _Object:
    def __init__(self, file: Any, data: bytes) -> None:
        self._data = data
        table = data[file["e_shoff"] :][: file.num_sections() * file["e_shentsize"]]
        self._sections = [_Section(*row) for row in struct.iter_unpack("<IIQ8xQQII16x", table)]
        self._section_names = self._bytes_of(self._sections[file.get_shstrndx()])

    def symbols(self) -> Iterator[tuple[str, Symbol]]:
        for table in (section for section in self._sections if section.kind == _SYMBOLS):
            strings = self._bytes_of(self._sections[table.link])
            entries = list(elf.symbol_entries(self._bytes_of(table), strings, "<", 64))
            indices = self._section_indices(entries)
            uses = self._uses(entries, indices)
            for entry, index in zip(entries, indices, strict=True):
                if entry.name and entry.kind not in (_SECTION, _FILE) and entry.name[:2] != ".L":
                    yield entry.name, self._symbol(entry, index, tuple(uses.get(index, ())))

    def _symbol(self, entry: elf.SymbolEntry, index: int, uses: tuple[str, ...]) -> Symbol:
        if entry.section == elf.UNDEFINED:
            return Symbol("undefined", entry.is_hidden)
        binding: Binding = "strong"
        if entry.binding == elf.LOCAL:
            binding = "local"
        elif entry.binding in (elf.WEAK, elf.UNIQUE) or entry.section == _COMMON:
            binding = "weak"
        if not index:
            return Symbol(binding, entry.is_hidden)
        section = self._sections[index]
        name = self._section_names[section.name_offset :][: len(".data.rel.ro")]
        is_writable = bool(section.flags & SH_FLAGS.SHF_WRITE) and name != b".data.rel.ro"
        checksum = zlib.crc32(self._bytes_of(section))
        is_function = entry.kind == elf.FUNCTION
        return Symbol(binding, entry.is_hidden, is_function, is_writable, checksum, uses)

    def _section_indices(self, entries: list[elf.SymbolEntry]) -> list[int]:
        """0 for a symbol in no section."""
        tables = (self._bytes_of(s) for s in self._sections if s.kind == _LONG_INDICES)
        long = [index for (index,) in struct.iter_unpack("<I", next(tables, b""))]
        indices = [e.section if e.section < 0xFF00 else 0 for e in entries]
        for number, entry in enumerate(entries if long else ()):
            if entry.section == _LONG_INDEX:
                indices[number] = long[number]
        return indices

    def _uses(self, entries: list[elf.SymbolEntry], indices: list[int]) -> dict[int, list[str]]:
        """By section. A use of a local symbol is written as a use of its section."""
        held = defaultdict(list)
        for entry, index in zip(entries, indices, strict=True):
            if index and entry.name and entry.kind != _SECTION:
                held[index].append(entry.name)
        uses: dict[int, list[str]] = {}
        for table in self._sections:
            if table.kind == _RELOCATIONS and table.info in held:
                numbers = {n for (n,) in struct.iter_unpack("<12xI8x", self._bytes_of(table))}
                named = (
                    held.get(indices[n], ()) if entries[n].kind == _SECTION else [entries[n].name]
                    for n in numbers
                )
                uses[table.info] = sorted({name for names in named for name in names})
        return uses

    def _bytes_of(self, section: _Section) -> bytes:
        if section.kind == _ZEROS:
            return str(section.size).encode()
        return self._data[section.offset : section.offset + section.size]
