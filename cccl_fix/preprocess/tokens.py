"""Preprocessing tokens that remember where they were written, and helpers for runs of them."""

import re
import sys
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

from msgspec import Struct

from cccl_fix.preprocess.directives import NAME, NAMES, Directive
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.interning import offsets_to
from cccl_fix.preprocess.scans import MacroLine, match_definition
from cccl_fix.workspace.limits import NESTING, LimitError

_TOKEN = re.compile(
    rf"""(\s*+)([(),;{{}}\[\]]|(?![uULR]\w?R?"){NAME}|\w*"[ ]*"|"""
    r"\.?\d(?:[eEpP][+-]|[\w.]|'[\w ])*|'[ ]+'"
    r"|<<<|::|->|\.\.\.|##|&&|\|\||\+\+|--|<<=?|[-+*/%&|^!=<]=|>=(?!=)|\S|\Z)",
    re.ASCII,
)
_OPENERS = frozenset("([{")
_CLOSERS = frozenset(")]}")


class Token(Struct, frozen=True, gc=False, eq=False):
    """`start:end` is in the file being read. For a macro's own token it is the macro's use."""

    text: str
    start: int
    end: int
    macro: "Macro | None" = None
    index_in_macro: int = 0

    @property
    def offset_in_macro(self) -> int:
        """Where `macro.file` has this token."""
        return self.macro.body[self.index_in_macro].start if self.macro else 0


class Macro:
    """One #define, or one #undef. Only its places and its tokens need the text of its file."""

    def __init__(self, file: SourceFile, line: MacroLine, ordinal: int) -> None:
        self.file = file
        self.line = line
        self.ordinal = ordinal
        """Which of the file's directives about this name it is."""
        self.name = line.name
        self.is_definition = line.body is not None
        self.text = line.body or ""
        """Its body, with literals blanked."""
        self.parameters: tuple[str, ...] | None = None
        self.is_variadic = False
        if line.parameters is not None:
            names = [name.strip() for name in line.parameters.split(",") if name.strip()]
            self.is_variadic = bool(names) and names[-1].endswith("...")
            self.parameters = tuple(n.removesuffix("...").strip() or "__VA_ARGS__" for n in names)

    def __repr__(self) -> str:
        return f"#define {self.name}"

    @property
    def tested(self) -> set[str]:
        """The names in the conditions of the innermost #if group around it."""
        return set(NAMES.findall(self.line.group))

    @property
    def conditions(self) -> set[str]:
        """The names in the conditions of all the #if groups around it."""
        return self.tested.union(NAMES.findall(self.line.outer_groups))

    @cached_property
    def directive(self) -> Directive:
        return self.file.directives[self.line.directive]

    @property
    def name_start(self) -> int:
        match = match_definition(self.file.code, self.directive, self.file.spliced_words)
        assert match
        return match.start(1)

    @property
    def body_start(self) -> int:
        return self.directive.end - len(self.text)

    @cached_property
    def body(self) -> list[Token]:
        return tokenize(self.file, self.file.code, self.body_start, self.directive.end)

    def own_tokens(self, use: Token) -> list[Token]:
        """Its body less its parameters, as that use would produce it."""
        return [
            Token(token.text, use.start, use.end, self, index)
            for index, token in enumerate(self.body)
            if token.text not in (self.parameters or ())
        ]


def tokenize(file: SourceFile, code: str, start: int, end: int) -> list[Token]:
    """The tokens of `code`, which is `file.code` or a masked copy. Strings keep their contents."""
    parts = _TOKEN.split(code[start:end])  # Nothing, the spaces and the token, over and over.
    while len(parts) > 1 and not parts[-2]:
        del parts[-3:]
    texts = list(map(sys.intern, parts[2::3]))
    offsets = list(accumulate(map(len, parts), initial=start))
    shared = offsets_to(offsets[-1]).__getitem__
    tokens = list(map(Token, texts, map(shared, offsets[2::3]), map(shared, offsets[3::3])))
    if code.find('"', start, end) >= 0:
        for index in [index for index, text in enumerate(texts) if text[-1] == '"']:
            token = tokens[index]
            tokens[index] = Token(file.written(token.start, token.end), token.start, token.end)
    if ends := file.spliced_words:
        return [
            Token(token.text, token.start, ends.get(token.start, token.end)) for token in tokens
        ]
    return tokens


def tokenize_condition(condition: str, offset: int) -> list[Token]:
    return [Token(text, offset, offset) for _, text in _TOKEN.findall(condition) if text]


@lru_cache(maxsize=1 << 16)
def is_name(text: str) -> bool:
    return NAMES.fullmatch(text) is not None


def word_of(name: str) -> str:
    """The word by which a declared name is found in the text."""
    word = name.removeprefix("~")
    return word if is_name(word) else "operator"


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
