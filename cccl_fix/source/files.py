"""A source file, scanned: its code without comments, its words and its directives."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from cccl_fix.source.limits import NESTING, LimitError
from cccl_fix.source.positions import line_number
from cccl_fix.source.scanning import COMMENT_OR_LITERAL, Scan

SOURCE_SUFFIXES = frozenset({".cu", ".c", ".cc", ".cpp", ".cxx", ".c++", ".hip"})
HEADER_SUFFIXES = frozenset(
    {".cuh", ".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".ipp", ".tpp", ".tcc", ".inc", ".txx"}
)

_DIRECTIVE = re.compile(r"#[ \t]*(\w*)(.*)", re.ASCII)
_NOT_DEFINED = re.compile(r"!\s*defined\s*\(?\s*(\w+)\s*\)?")


class Arm(Struct, eq=False):
    """One branch of an #if group. `start:end` is the code between its directives."""

    parent: "Arm | None"
    group: "list[Arm]"
    condition: str
    """Empty for #else."""
    directive_start: int
    start: int
    end: int
    guards: str = ""
    """The macro that this arm both tests to be undefined and defines, as an include guard does."""

    @property
    def is_formality(self) -> bool:
        """Whether every C++ compiler takes it."""
        return bool(self.guards) or (
            self.condition == "defined(__cplusplus)" and self is self.group[0]
        )

    def lineage(self) -> "Iterator[Arm]":
        arm: Arm | None = self
        while arm:
            yield arm
            arm = arm.parent


class Directive(Struct, gc=False):
    kind: str
    start: int
    text_start: int
    end: int
    arm: Arm | None


class SourceFile:
    """`code` has one character per byte of `data`, with comments and literals' insides blanked."""

    def __init__(self, path: str, data: bytes, scan: Scan | None = None) -> None:
        self.path = path
        self.data = data
        self.stored = data
        """The bytes at `path`. They differ from `data` for a source inside a Python file."""
        self.bit = 0
        """This file in a set of files that is held as a bit mask."""
        self.preceded_by: list[SourceFile] = []
        """What the build puts before it, with no #include."""
        scan = scan or Scan(data)
        self.code = scan.code
        self.has_include_in_string = scan.has_include_in_string
        self.spliced_words = scan.spliced_words
        self._words = scan.words
        self.directives: list[Directive] = []
        self.arms: list[Arm] = []
        self._read_directives()

    def __repr__(self) -> str:
        return self.path

    @cached_property
    def suffix(self) -> str:
        return os.path.splitext(self.path)[1].lower()

    @cached_property
    def has_paired_braces(self) -> bool:
        """Whether braces can be matched in `code` as it is, with every #if arm in place."""
        count = self.code.count
        spans = [
            (0, len(self.code)),
            *((arm.start, arm.end) for arm in self.arms if len(arm.group) > 1),
        ]
        return all(count("{", *span) == count("}", *span) for span in spans)

    @property
    def is_header(self) -> bool:
        return self.suffix not in SOURCE_SUFFIXES and self.suffix != ".py"

    def stored_offset(self, offset: int) -> int:
        return offset

    def line_of(self, offset: int) -> int:
        return line_number(self.stored, self.stored_offset(offset))

    def mentions(self, word: str) -> bool:
        return f" {word} ".encode("latin-1") in self._words

    def words(self) -> list[bytes]:
        return self._words.split()

    def text_of(self, directive: Directive) -> str:
        return self.code[directive.text_start : directive.end].strip()

    def written(self, start: int, end: int) -> str:
        """The file's own text, one character per byte."""
        return self.data[start:end].decode("latin-1")

    def arm_at(self, offset: int) -> Arm | None:
        index = bisect_right(self.arms, offset, key=lambda arm: arm.start) - 1
        arm = self.arms[index] if index >= 0 else None
        while arm and offset >= arm.end:
            arm = arm.parent
        return arm

    def is_in_directive(self, offset: int) -> bool:
        index = bisect_right(self.directives, offset, key=lambda directive: directive.start)
        return index > 0 and offset <= self.directives[index - 1].end

    def conditions_at(self, offset: int) -> frozenset[Arm]:
        """The arms around an offset, less include guards and their like."""
        arm = self.arm_at(offset)
        return frozenset(a for a in arm.lineage() if not a.is_formality) if arm else frozenset()

    def comments(self) -> Iterator[tuple[int, int]]:
        return (m.span() for m in COMMENT_OR_LITERAL.finditer(self.data) if m[0][:1] == b"/")

    def strings(self) -> Iterator[bytes]:
        return (m[0] for m in COMMENT_OR_LITERAL.finditer(self.data) if m[0][:1] == b'"')

    def _read_directives(self) -> None:
        arm: Arm | None = None
        depth = 0
        code = self.code
        for match in _DIRECTIVE.finditer(code):
            kind = match[1]
            start, end = match.span()
            if code[start - 1] != "\n" and code[code.rfind("\n", 0, start) + 1 : start].strip():
                continue
            if kind in ("if", "ifdef", "ifndef"):
                depth += 1
                if depth > NESTING:
                    raise LimitError(f"#if groups nest more than {NESTING} deep")
                arm = self._open(arm, [], _condition(kind, match[2]), start, end)
            elif arm and kind in ("elif", "elifdef", "elifndef", "else"):
                arm.end = start
                arm = self._open(arm.parent, arm.group, _condition(kind, match[2]), start, end)
            elif arm and kind == "endif":
                depth -= 1
                arm.end = start
                arm = arm.parent
            elif arm and kind == "define" and arm.condition[:1] == "!":
                tested = _NOT_DEFINED.fullmatch(arm.condition)
                if tested and match[2].replace("(", " ").split(None, 1)[:1] == [tested[1]]:
                    arm.guards = tested[1]
            self.directives.append(Directive(kind, start, match.start(2), end, arm))

    def _open(
        self, parent: Arm | None, group: list[Arm], condition: str, start: int, end: int
    ) -> Arm:
        arm = Arm(parent, group, condition, start, end, len(self.code))
        group.append(arm)
        self.arms.append(arm)
        return arm


def exclusive(first: Arm | None, second: Arm | None) -> bool:
    """Whether no compilation can take both arms."""
    if not first or not second:
        return False
    taken = {id(arm.group): arm for arm in first.lineage()}
    return any(taken.get(id(arm.group), arm) is not arm for arm in second.lineage())


def _condition(kind: str, text: str) -> str:
    if kind.endswith("ndef"):
        return f"!defined({text.strip()})"
    if kind.endswith("def"):
        return f"defined({text.strip()})"
    return "" if kind == "else" else text.strip() or "0"
