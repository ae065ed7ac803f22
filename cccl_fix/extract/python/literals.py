"""The CUDA sources that a Python file hands to torch's load_inline."""

import re
from bisect import bisect_left
from itertools import accumulate

from msgspec import Struct

from cccl_fix.extract.python import strings
from cccl_fix.extract.python.strings import Character, Piece, StringSpan
from cccl_fix.workspace.positions import decode, newline_of


class QuotedText(Struct, frozen=True):
    """One pair of quotes in the Python file."""

    opening: str
    start: int
    """The offset in the file of `spelling`, which is what stands between the quotes."""
    spelling: bytes


class Literal(Struct, frozen=True):
    code: bytes
    """The string's value in UTF-8, with an identifier for each placeholder of a template."""
    offsets: tuple[int, ...]
    """The offset in the Python file of each offset in `code`, and of its end."""
    unfixable: str = ""
    """Why no text may be inserted."""
    prelude: tuple[int, ...] = ()
    """The indices of the literals that some `cuda_sources` puts before it, in that order."""
    tokens: tuple[QuotedText, ...] = ()
    encoding: str = "utf-8"
    newline: str = "\n"

    def quote(self, offset: int, text: bytes) -> bytes | None:
        """What to insert at `offsets[offset]` so that `code` gains `text`, if anything does."""
        position = self.offsets[offset]
        if self.unfixable or bisect_left(self.offsets, position) != offset:
            return None
        token = next(token for token in reversed(self.tokens) if token.start <= position)
        head = token.spelling[: position - token.start].decode(self.encoding)
        tail = token.spelling[position - token.start :].decode(self.encoding)
        old = strings.evaluate(token.opening, head + tail) or ""
        cut = len(decode(self.code[bisect_left(self.offsets, token.start) : offset]))
        addition = decode(text)
        wanted = old[:cut] + addition + old[cut:]
        for spelling in strings.spellings(addition, token.opening, self.newline):
            spelled = spelling.encode(self.encoding, "backslashreplace")
            # Python is the judge, since quotes and escapes can combine with their neighbours.
            whole = head + spelled.decode(self.encoding) + tail
            if strings.evaluate(token.opening, whole) == wanted:
                return spelled
        return None


def cuda_literals(data: bytes) -> list[Literal]:
    """In the order of the file. Raises CcclFixError if it is not Python."""
    from cccl_fix.extract.python.flow import find_strings

    found = find_strings(data)
    values = {piece.spans: _value(found.text, piece) for piece in found.built}
    codes = {spans: strings.joined(value) for spans, value in values.items()}
    pieces = sorted(
        (
            piece
            for piece in found.built
            if not piece.is_indirect or _has_function(codes[piece.spans])
        ),
        key=lambda piece: piece.spans,
    )
    indices = {piece.spans: index for index, piece in enumerate(pieces)}
    encoding = found.encoding.removesuffix("-sig")
    widths = (len(character.encode(encoding)) for character in found.text)
    byte_at = list(accumulate(widths, initial=len("".encode(found.encoding))))

    def literal(piece: Piece) -> Literal:
        value = values[piece.spans]
        before = [spans for spans in piece.before if spans in indices and spans != piece.spans]
        return Literal(
            code=_encode(codes[piece.spans]),
            offsets=(
                *(byte_at[index] for character, index in value for _ in _encode(character)),
                byte_at[piece.spans[-1].end],
            ),
            unfixable=_why_unfixable(
                piece, "\n".join(codes[spans] for spans in before), found.compiled_at_run_time
            ),
            prelude=tuple(indices[spans] for spans in before),
            tokens=tuple(
                QuotedText(
                    span.opening, byte_at[span.start], data[byte_at[span.start] : byte_at[span.end]]
                )
                for span in piece.spans
            ),
            encoding=encoding,
            newline=decode(newline_of(data)),
        )

    return [literal(piece) for piece in pieces]


def _value(text: str, piece: Piece) -> list[Character]:
    value = strings.characters(text, piece.spans)
    for filling in piece.fillings:
        value = strings.fill(value, filling)
    is_template = piece.fillings or any(span.is_placeholder for span in piece.spans)
    return strings.declare_lone_placeholders(value) if is_template else value


def _encode(code: str) -> bytes:
    return code.encode("utf-8", "replace")


def _has_function(code: str) -> bool:
    """Tells code from the file names, type names and flags that also go into making a source."""
    return re.search(r"\)\s*\{", code) is not None


def _why_unfixable(piece: Piece, prelude: str, compiled_at_run_time: frozenset[StringSpan]) -> str:
    if compiled_at_run_time.intersection(piece.spans):
        return "the string also reaches CuPy, PyCUDA or NVRTC"
    if piece.fillings:
        return f"the string is a template that is filled by {piece.fillings[0].means}"
    if any(span.is_formatted for span in piece.spans):
        return "the string is an f-string"
    if any(span.is_placeholder for span in piece.spans):
        return "the string is a template that is filled by +"
    if piece.is_indirect:
        return "the string is processed further before it is built"
    if strings.is_unfinished(prelude):
        return "the string continues a declaration that another string begins"
    return ""
