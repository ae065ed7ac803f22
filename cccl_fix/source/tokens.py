"""Preprocessing tokens that remember where they were written, and helpers for runs of them."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec import Struct

from cccl_fix.source.files import Directive, SourceFile
from cccl_fix.source.limits import NESTING, LimitError

NAME = r"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*"
NAMES = re.compile(NAME, re.ASCII)
_TOKEN = re.compile(
    rf"""\s*+([(),;{{}}\[\]]|(?![uULR]\w?R?"){NAME}|\w*"[ ]*"|"""
    r"\.?\d(?:[eEpP][+-]|[\w.]|'[\w ])*|'[ ]+'"
    r"|<<<|::|->|\.\.\.|##|&&|\|\||\+\+|--|<<=?|[-+*/%&|^!=<]=|>=(?!=)|\S|\Z)",
    re.ASCII,
)
_DEFINITION = re.compile(rf"\s*({NAME})(?:\(([^)]*)\))?", re.ASCII)
_SPLICED_DEFINITION = re.compile(rf"\s*({NAME}) *\(([^)]*)\)", re.ASCII)
_OPENERS = frozenset("([{")
_CLOSERS = frozenset(")]}")


class Token(Struct, gc=False, eq=False):
    """`start:end` is in the file being read. For a macro's own token it is the macro's use."""

    text: str
    start: int
    end: int
    macro: "Macro | None" = None
    offset_in_macro: int = 0
    """Where `macro.file` has this token."""


class Macro:
    """One #define."""

    def __init__(self, file: SourceFile, directive: Directive) -> None:
        match = _DEFINITION.match(file.code, directive.text_start, directive.end)
        assert match
        if (end := file.spliced_words.get(match.start(1))) and file.code[end : end + 1] == "(":
            match = _SPLICED_DEFINITION.match(file.code, match.start(), directive.end) or match
        self.file = file
        self.directive = directive
        self.name = match[1]
        self.name_start = match.start(1)
        self.body_start = match.end()
        self.parameters: tuple[str, ...] | None = None
        self.is_variadic = False
        if match[2] is not None:
            names = [name.strip() for name in match[2].split(",") if name.strip()]
            self.is_variadic = bool(names) and names[-1].endswith("...")
            self.parameters = tuple(n.removesuffix("...").strip() or "__VA_ARGS__" for n in names)

    def __repr__(self) -> str:
        return f"#define {self.name}"

    def own_tokens(self, use: Token) -> list[Token]:
        """Its body less its parameters, as that use would produce it."""
        own = (token for token in self.body if token.text not in (self.parameters or ()))
        return [Token(token.text, use.start, use.end, self, token.start) for token in own]

    @cached_property
    def body(self) -> list[Token]:
        return tokenize(self.file, self.file.code, self.body_start, self.directive.end)


def tokenize(file: SourceFile, code: str, start: int, end: int) -> list[Token]:
    """The tokens of `code`, which is `file.code` or a masked copy. Strings keep their contents."""
    tokens = [Token(m[1], m.start(1), m.end()) for m in _TOKEN.finditer(code, start, end) if m[1]]
    if code.find('"', start, end) >= 0:
        for token in tokens:
            if token.text[-1] == '"':
                token.text = file.written(token.start, token.end)
    for token in tokens if file.spliced_words else ():
        token.end = file.spliced_words.get(token.start, token.end)
    return tokens


def is_name(text: str) -> bool:
    return NAMES.fullmatch(text) is not None


def spell(tokens: Iterable[Token]) -> str:
    return " ".join([token.text for token in tokens])


def closing(tokens: Sequence[Token], opening: int) -> int:
    """The index of the bracket that closes the one at `opening`, or else of the last token."""
    depth = 0
    for index in range(opening, len(tokens)):
        text = tokens[index].text
        if text in _OPENERS:
            depth += 1
        elif text in _CLOSERS:
            depth -= 1
            if not depth:
                return index
    return len(tokens) - 1


def closing_angle(tokens: Sequence[Token], opening: int) -> int | None:
    """The index of the `>` that closes the `<` at `opening`. None if that is a comparison."""
    opened: list[int] = []
    index = opening
    last_closed = None
    while index < len(tokens):
        text = tokens[index].text
        if text == "<" and (index == opening or is_name(tokens[index - 1].text)):
            opened.append(index)
            if len(opened) > NESTING:
                raise LimitError(f"template arguments nest more than {NESTING} deep")
        elif text == ">":
            opened.pop()
            last_closed = index
            if not opened:
                return index
        elif text in _OPENERS:
            index = closing(tokens, index)
        elif text in _CLOSERS or text == ";":
            return None
        index += 1
    # As in `enable_if_t<N < 3>`, where one `<` was a comparison.
    return last_closed


def split_at_commas(tokens: Sequence[Token]) -> list[list[Token]]:
    """Splits at the commas that are outside all brackets and template arguments."""
    parts: list[list[Token]] = [[]]
    index = 0
    while index < len(tokens):
        text, last = tokens[index].text, index
        if text in _OPENERS:
            last = closing(tokens, index)
        elif text == "<" and index and is_name(tokens[index - 1].text):
            last = closing_angle(tokens, index) or index
        if text == ",":
            parts.append([])
        else:
            parts[-1] += tokens[index : last + 1]
        index = last + 1
    return parts if tokens else []
