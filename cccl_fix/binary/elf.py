"""Reads what the dynamic linker would see of an ELF file."""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO, Any, Literal, NamedTuple, cast

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_DT_FLAGS_1

from cccl_fix.errors import CcclFixError

UNDEFINED = 0
LOCAL, WEAK, UNIQUE = 0, 2, 10
_OBJECT, FUNCTION, _THREAD_LOCAL = 1, 2, 6
_DEFAULT, _PROTECTED = 0, 3
_VERSION_INDEX = 0x7FFF
_RELOCATION_TABLES = ("SHT_RELA", "SHT_REL", "SHT_RELR")
_DYNAMIC_TABLES = (".rela.dyn", ".rel.dyn", ".relr.dyn", ".crel.dyn")
# pyelftools asserts some of what it expects of a file.
_DAMAGE = (
    ELFError,
    ConstructError,
    struct.error,
    LookupError,
    ValueError,
    OverflowError,
    AssertionError,
)


class NotABinaryError(CcclFixError):
    """The file is sound, but nothing that the dynamic linker loads."""


class Section(NamedTuple):
    address: int
    first: int
    """Where it starts in the file."""
    end: int


class SymbolEntry(NamedTuple):
    name: str
    binding: int
    kind: int
    visibility: int
    section: int
    address: int

    @property
    def is_hidden(self) -> bool:
        return self.visibility not in (_DEFAULT, _PROTECTED)


class ElfFile:
    """pyelftools finds the tables. The long ones are unpacked in bulk, which is far faster."""

    def __init__(self, path: str, data: mmap.mmap) -> None:
        self.path = path
        self.data = data
        self._elf: Any = ELFFile(cast("IO[bytes]", data))
        if self._elf["e_type"] not in ("ET_DYN", "ET_EXEC"):
            raise NotABinaryError(f"{path}: not a shared library or an executable; link it first")
        if self._elf["e_machine"] in ("EM_CUDA", "EM_AMDGPU"):
            raise NotABinaryError(f"{path}: holds only device code")
        self._order = "<" if self._elf.little_endian else ">"
        self._word = "Q" if self._elf.elfclass == 64 else "I"
        self._word_size: int = self._elf.elfclass // 8
        self._sections = self._checked_sections()
        self.machine: str = self._elf.get_machine_arch()
        self.segments = [
            (segment["p_vaddr"], segment["p_offset"], segment["p_filesz"])
            for segment in self._elf.iter_segments("PT_LOAD")
        ]
        tags = [tag for table in self._of_type("SHT_DYNAMIC") for tag in table.iter_tags()]
        self.needed: list[str] = [tag.needed for tag in tags if tag["d_tag"] == "DT_NEEDED"]
        self.soname: str | None = next((t.soname for t in tags if t["d_tag"] == "DT_SONAME"), None)
        self.search_path: list[str] = [
            folder
            for tag in tags
            for folder in (getattr(tag, "runpath", "") or getattr(tag, "rpath", "")).split(":")
            if folder
        ]
        self.is_executable = self._elf["e_type"] == "ET_EXEC" or any(
            tag["d_tag"] == "DT_FLAGS_1" and tag["d_val"] & ENUM_DT_FLAGS_1["DF_1_PIE"]
            for tag in tags
        )

        self.names: list[str] = []
        """Of each dynamic symbol, by index."""
        self.exports: dict[str, int] = {}
        """The index of each definition that other files can bind to."""
        self.functions: dict[str, int] = {}
        """The address of each exported function."""
        self.variables: set[str] = set()
        """The exported objects that can change."""
        self.unique: set[str] = set()
        """The exports that are `STB_GNU_UNIQUE`."""
        self.imports: dict[str, bool] = {}
        """Whether the file fails to load without each undefined symbol."""
        self._protected: set[str] = set()
        for table in self._of_type("SHT_DYNSYM"):
            self._read_symbols(table)

    def sections(self, name: str) -> list[Section]:
        """With their parts, such as `.rodata.str1.1`, which not every linker merges."""
        return [
            Section(s["sh_addr"], s["sh_offset"], s["sh_offset"] + s["sh_size"])
            for s in self._sections
            if f"{s.name}.".startswith(f"{name}.") and s["sh_type"] != "SHT_NOBITS"
        ]

    def read(self, address: int, size: int) -> bytes:
        for start, offset, length in self.segments:
            if start <= address < start + length:
                first = offset + address - start
                return self.data[first : min(first + size, offset + length)]
        return b""

    def release(self) -> None:
        """Gives back the memory of the pages that were read. They come again when needed."""
        self.data.madvise(mmap.MADV_DONTNEED)

    @cached_property
    def slots(self) -> dict[int, str | int]:
        """By address, the pointers that the dynamic linker fills in: a symbol, or an address."""
        slots = {slot: to for table in self._relocations.values() for slot, to in table.items()}
        with explained(self.path):
            slots.update((slot, self._word_at(slot)) for slot in self._packed_slots())
        return slots

    @property
    def has_unknown_relocations(self) -> bool:
        """Whether `slots` lacks some, as it does those that are packed for Android."""
        tables = (section for section in self._sections if section.name.startswith(_DYNAMIC_TABLES))
        return any(table["sh_type"] not in _RELOCATION_TABLES for table in tables)

    def called_slots(self) -> dict[int, str | int]:
        """Those that are there for the procedure linkage table."""
        return self._relocations.get(".rela.plt") or self._relocations.get(".rel.plt", {})

    def addressed_symbols(self) -> set[str]:
        """Those whose address the file takes, rather than only calling them."""
        tables = (table for name, table in self._relocations.items() if not name.endswith(".plt"))
        return {to for table in tables for to in table.values() if isinstance(to, str)}

    @cached_property
    def looked_up(self) -> set[str]:
        """The exports whose uses in this file go wherever the dynamic linker says."""
        return set(self.exports).intersection(self.slots.values()) - self._protected

    def versions(self) -> dict[str, str]:
        """The versions that a linker script gave to exports."""
        return {name: self._versions[i] for name, i in self.exports.items() if i in self._versions}

    def providers(self) -> dict[str, str]:
        """The library that each import was linked against, if it has symbol versions."""
        with explained(self.path):
            libraries = {
                version["vna_other"]: library.name
                for table in self._of_type("SHT_GNU_verneed")
                for library, versions in table.iter_versions()
                for version in versions
            }
            return {self.names[i]: name for i, name in self._by_version(libraries).items()}

    @cached_property
    def _relocations(self) -> dict[str, dict[int, str | int]]:
        with explained(self.path):
            return {
                table.name: self._read_relocations(table)
                for table in (*self._of_type("SHT_RELA"), *self._of_type("SHT_REL"))
                if self._sections[table["sh_link"]]["sh_type"] == "SHT_DYNSYM"
            }

    def _read_relocations(self, table: Any) -> dict[int, str | int]:
        shift = 32 if self._word_size == 8 else 8
        if table["sh_type"] == "SHT_RELA":
            entries = struct.iter_unpack(self._order + self._word * 3, table.data())
        else:
            pairs = struct.iter_unpack(self._order + self._word * 2, table.data())
            entries = ((slot, info, self._word_at(slot)) for slot, info in pairs)
        return {
            slot: self.names[info >> shift] if info >> shift else addend
            for slot, info, addend in entries
        }

    def _packed_slots(self) -> Iterator[int]:
        """`-z pack-relative-relocs` writes an address, and then bitmaps of the words after it."""
        size, following = self._word_size, 0
        for table in self._of_type("SHT_RELR"):
            for (entry,) in struct.iter_unpack(self._order + self._word, table.data()):
                if entry & 1:
                    bits = range(size * 8 - 1)
                    yield from (following + bit * size for bit in bits if entry >> bit & 2)
                    following += len(bits) * size
                else:
                    yield entry
                    following = entry + size

    def _word_at(self, address: int) -> int:
        order: Literal["little", "big"] = "little" if self._order == "<" else "big"
        return int.from_bytes(self.read(address, self._word_size), order)

    @cached_property
    def _versions(self) -> dict[int, str]:
        with explained(self.path):
            # Index 1 stands for the file itself, which is to say no version.
            named = {
                version["vd_ndx"]: next(names).name
                for table in self._of_type("SHT_GNU_verdef")
                for version, names in table.iter_versions()
                if version["vd_ndx"] > 1
            }
            return self._by_version(named)

    def _by_version(self, named: dict[int, str]) -> dict[int, str]:
        """From what is known of each version to the same for each symbol's index."""
        return {
            index: named[number & _VERSION_INDEX]
            for table in (self._of_type("SHT_GNU_versym") if named else ())
            for index, (number,) in enumerate(struct.iter_unpack(self._order + "H", table.data()))
            if number & _VERSION_INDEX in named
        }

    def _checked_sections(self) -> list[Any]:
        count, size = self._elf["e_shnum"], len(self.data)
        if not count:
            raise CcclFixError(f"{self.path}: has no section headers; audit it before `sstrip`")
        if self._elf["e_shoff"] + count * self._elf["e_shentsize"] > size:
            raise ELFError("it ends before its section headers")
        sections = list(self._elf.iter_sections())
        for section in sections:
            if section["sh_type"] == "SHT_NOBITS":
                if section.name == ".text":
                    raise NotABinaryError(f"{self.path}: holds only debug information")
            elif section["sh_offset"] + section["sh_size"] > size:
                raise ELFError(f"it ends before its section {section.name}")
        return sections

    def _of_type(self, kind: str) -> list[Any]:
        return [section for section in self._sections if section["sh_type"] == kind]

    def _read_symbols(self, table: Any) -> None:
        writable = {
            index
            for index, section in enumerate(self._sections)
            if section["sh_flags"] & SH_FLAGS.SHF_WRITE and ".rel.ro" not in section.name
        }
        strings = table.stringtable.data()
        entries = symbol_entries(table.data(), strings, self._order, self._elf.elfclass)
        for index, (name, binding, kind, visibility, section, address) in enumerate(entries):
            self.names.append(name)
            if binding == LOCAL or visibility not in (_DEFAULT, _PROTECTED):
                continue
            if section == UNDEFINED:
                self.imports[name] = binding != WEAK
                continue
            self.exports[name] = index
            if kind == FUNCTION:
                self.functions[name] = address
            elif kind in (_OBJECT, _THREAD_LOCAL) and section in writable:
                self.variables.add(name)
            if binding == UNIQUE:
                self.unique.add(name)
            if visibility == _PROTECTED:
                self._protected.add(name)


def symbol_entries(table: bytes, strings: bytes, order: str, bits: int) -> Iterator[SymbolEntry]:
    if bits == 64:
        entries = struct.iter_unpack(order + "IBBHQ8x", table)
    else:
        narrow = struct.iter_unpack(order + "II4xBBH", table)
        entries = ((name, *rest, address) for name, address, *rest in narrow)
    for start, info, other, section, address in entries:
        name = strings[start : strings.index(0, start)].decode("utf-8", "replace")
        yield SymbolEntry(name, info >> 4, info & 15, other & 3, section, address)


def check_magic(path: str, start: bytes) -> None:
    if start == b"!<arch>\n":
        raise NotABinaryError(f"{path}: a static archive; audit what it is linked into")
    if not start.startswith(b"\x7fELF"):
        raise NotABinaryError(f"{path}: not an ELF file")


def read_elf(path: str, data: mmap.mmap) -> ElfFile:
    with explained(path):
        return ElfFile(path, data)


@contextmanager
def explained(path: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = str(error) or "its tables contradict one another"
        raise CcclFixError(f"{path}: truncated or damaged ELF file ({cause})") from error
