"""A source file. Its text is read when it is needed, and dropped again to bound memory."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING

from cccl_fix.preprocess.blanking import COMMENT_OR_LITERAL, Blanked, blank
from cccl_fix.preprocess.directives import Arm, Directive, conditions_of, read_directives
from cccl_fix.preprocess.scans import Scan, scan
from cccl_fix.workspace.layout import SOURCE_SUFFIXES, suffix_of
from cccl_fix.workspace.positions import line_number

if TYPE_CHECKING:
    from cccl_fix.preprocess.tokens import Macro

END_OF_FILE = 1 << 40
"""An offset past all of any file."""
_start_of = attrgetter("start")


class SourceFile:
    def __init__(self, path: str, scan: Scan, read: "Callable[[SourceFile], bytes]") -> None:
        self.path = path
        self.key = path
        """Names it in saved facts. Unlike `path`, it tells the strings of a Python file apart."""
        self.scan = scan
        self._read = read
        self.suffix = suffix_of(path)
        self.is_named_as_header = self.suffix not in SOURCE_SUFFIXES and self.suffix != ".py"
        self.is_header = self.is_named_as_header
        """A list that only sources include, each with macros of its own, is a part of those."""
        self.index = -1
        """Its place among the project's files."""
        self.bit = 0
        """This file in a set of files that is held as a bit mask."""
        self.preceded_by: tuple[SourceFile, ...] = ()
        """What the build puts before it, with no #include."""
        self.macros: list[Macro] = []
        """The macro table fills it in."""
        self.spliced_words: dict[int, int] = {}
        self.tables: list[tuple[int, int]] = []
        """These two come with `code`, as `Blanked` describes them."""

    @classmethod
    def of(cls, path: str, data: bytes) -> "SourceFile":
        """One that is not on disk."""
        return cls(path, scan(data)[0], lambda _: data)

    def __repr__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        """Without its folder, and as source text is held: one character per byte."""
        return os.fsencode(os.path.basename(self.path)).decode("latin-1")

    @cached_property
    def data(self) -> bytes:
        return self._read(self)

    @property
    def stored(self) -> bytes:
        """The bytes at `path`. They differ from `data` for a source inside a Python file."""
        return self.data

    @cached_property
    def code(self) -> str:
        """One character per byte of `data`, with comments and the insides of literals blanked."""
        return self.take_text(blank(self.data))

    def take_text(self, blanked: Blanked) -> str:
        self.code = blanked.code.decode("latin-1")
        self.spliced_words, self.tables = blanked.spliced_words, blanked.tables
        return self.code

    def drop_data(self) -> None:
        vars(self).pop("data", None)

    def drop_code(self) -> None:
        self.drop_data()
        vars(self).pop("code", None)

    @cached_property
    def directives(self) -> list[Directive]:
        directives, self.arms = read_directives(self.code)
        return directives

    @cached_property
    def arms(self) -> list[Arm]:
        self.directives, arms = read_directives(self.code)
        return arms

    @cached_property
    def macro_names(self) -> set[str]:
        """Those that it defines or undefines."""
        return {line.name for line in self.scan.macros}

    def stored_offset(self, offset: int) -> int:
        return offset

    def line_of(self, offset: int) -> int:
        return line_number(self.stored, self.stored_offset(offset))

    def mentions(self, word: str) -> bool:
        return f" {word} ".encode("latin-1") in self.scan.words

    def words(self) -> list[str]:
        return self.scan.words.decode("latin-1").split(" ")[1:-1]

    def text_of(self, directive: Directive) -> str:
        return self.code[directive.text_start : directive.end].strip()

    def written(self, start: int, end: int) -> str:
        """The file's own text, one character per byte."""
        return self.data[start:end].decode("latin-1")

    def arm_at(self, offset: int) -> Arm | None:
        arms = self.arms
        index = bisect_right(arms, offset, key=_start_of) - 1
        arm = arms[index] if index >= 0 else None
        while arm and offset >= arm.end:
            arm = arm.parent
        return arm

    def arms_within(self, start: int, end: int) -> list[Arm]:
        """Those that start between the offsets."""
        first, last = (bisect_right(self.arms, at, key=_start_of) for at in (start, end - 1))
        return self.arms[first:last]

    def directives_before(self, offset: int) -> int:
        return bisect_right(self.directives, offset, key=_start_of)

    def is_in_directive(self, offset: int) -> bool:
        index = self.directives_before(offset)
        return index > 0 and offset <= self.directives[index - 1].end

    def conditions_at(self, offset: int) -> frozenset[Arm]:
        """The arms around an offset, less include guards and their like."""
        return conditions_of(self.arm_at(offset))

    def tests_language_at(self, offset: int) -> bool:
        """Whether an arm around the offset tells C++ from C, which is no condition for C++."""
        arm = self.arm_at(offset)
        return arm is not None and any("__cplusplus" in each.names for each in arm.lineage())

    def comments(self) -> Iterator[tuple[int, int]]:
        return (m.span() for m in COMMENT_OR_LITERAL.finditer(self.data) if m[0][:1] == b"/")

    def strings(self) -> Iterator[bytes]:
        return (m[0] for m in COMMENT_OR_LITERAL.finditer(self.data) if m[0][:1] == b'"')
