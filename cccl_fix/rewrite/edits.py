"""Edits at the places where tokens are written, in a file's own line ends and quoting."""

import re
from typing import NamedTuple

from cccl_fix.extract.embedded import EmbeddedSource
from cccl_fix.findings import Edit
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import Token
from cccl_fix.workspace.positions import line_start, newline_of

_DOCUMENTATION = re.compile(rb"/\*[*!].*[@\\]t?param\b", re.DOTALL)


class NoFixError(Exception):
    """Why a finding has no fix."""


class Span(NamedTuple):
    file: SourceFile
    start: int
    end: int


def span_of(file: SourceFile, first: Token, last: Token | None = None) -> Span:
    """Where some tokens are written: in the file, or in the #define that produced them."""
    last = last or first
    if first.macro is not last.macro:
        raise NoFixError("a macro writes only a part of it")
    if first.macro:
        return Span(first.macro.file, first.offset_in_macro, last.offset_in_macro + len(last.text))
    return Span(file, first.start, last.end)


def edit(file: SourceFile, start: int, end: int, text: str, rank: int = 0) -> Edit:
    """`text` has one character per byte, and LF line ends."""
    data = text.encode("latin-1")
    if not isinstance(file, EmbeddedSource):
        data = data.replace(b"\r\n", b"\n").replace(b"\n", newline_of(file.data))
        return Edit(file.path, start, end, data, rank)
    literal = file.literal
    quoted = literal.quote(start, data)
    first, last = file.stored_offset(start), file.stored_offset(end)
    if quoted is None or any(first < token.start <= last for token in literal.tokens):
        raise NoFixError(literal.unfixable or "the string's quoting cannot hold the change")
    return Edit(file.path, first, last, quoted, rank)


def logical_line_start(file: SourceFile, offset: int) -> int:
    """A comment or a backslash joins lines, so nothing can be put between them."""
    return line_start(file.data, file.code.rfind("\n", 0, offset) + 1)


def next_line_start(file: SourceFile, offset: int) -> int | None:
    """None on a last line that has no line end."""
    return file.code.find("\n", offset) + 1 or None


def indentation(file: SourceFile, offset: int) -> str:
    line = file.written(line_start(file.data, offset), offset)
    return line[: len(line) - len(line.lstrip(" \t"))]


def starts_line(file: SourceFile, offset: int) -> bool:
    return not file.code[logical_line_start(file, offset) : offset].strip()


def ends_line(file: SourceFile, offset: int) -> bool:
    return not file.code[offset : next_line_start(file, offset)].strip()


def above_comments(file: SourceFile, offset: int) -> int:
    """The start of the offset's line, or of the comments that stand directly above it.

    A comment on its parameters belongs to it also across an empty line.
    """
    start = logical_line_start(file, offset)
    before = file.data[:start].rstrip()
    opening = before.rfind(b"/*") if before.endswith(b"*/") else -1
    if opening >= 0 and _DOCUMENTATION.match(before, opening) and starts_line(file, opening):
        start = logical_line_start(file, opening)
    while start > line_start(file.data, 0):
        above = logical_line_start(file, start - 1)
        if file.code[above:start].strip() or not file.data[above:start].strip():
            break
        start = above
    return start


def line_after(file: SourceFile, offset: int, line: str, rank: int = 0) -> Edit:
    """Adds a line below that of the offset."""
    if (start := next_line_start(file, offset)) is not None:
        return edit(file, start, start, f"{line}\n", rank)
    return edit(file, len(file.data), len(file.data), f"\n{line}", rank)


def removal(span: Span) -> Edit:
    """Removes a word with the spaces after it, or its whole lines if it has them to itself."""
    file, start, end = span
    line, following = line_start(file.data, start), next_line_start(file, end)
    if following and not (file.data[line:start] + file.data[end:following]).strip():
        return edit(file, line, following, "")
    rest = file.data[end : end + 80]
    return edit(file, start, end + len(rest) - len(rest.lstrip(b" \t")), "")
