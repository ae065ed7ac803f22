"""Quick looks at the text around a word, which spare most files and declarations a parse.

Each answers "maybe" or "surely not".
"""

import re
from collections.abc import Container, Iterator

from cccl_fix.frontend.outline import find_word, kind_of_scope
from cccl_fix.source.files import SourceFile
from cccl_fix.source.tokens import NAME

_CONTINUES_A_NAME = re.compile(r"\s*(?:::|\.|->)")
_BEFORE_A_DECLARED_NAME = frozenset("*&>):,]}~(")
_CALLED = re.compile(rf"({NAME})\s*\(", re.ASCII)
_ENDS_EXPRESSION = ("return", "namespace", "->", "else", "typename")
_DIRECTIVE = re.compile(r"#.*")
_LONGEST_HEAD = 4000


def may_declare(
    name: str, file: SourceFile, start: int, end: int, macros: Container[str], in_classes: bool
) -> bool:
    spots = declaring_spots(file.code, name, start, end, macros)
    return any(may_be_outside_classes(file, at, start, or_in_one=in_classes) for at in spots)


def declaring_spots(
    text: str, name: str, start: int, end: int, macros: Container[str]
) -> Iterator[int]:
    """The end offsets at which the name stands as a declared name does."""
    for after in find_word(text, name, start, end):
        if _CONTINUES_A_NAME.match(text, after):
            continue
        at = after - len(name)
        before = text[statement_start(text, at, start) : at].rstrip()
        last = before[-1:]
        if not before:
            if text[max(start, at - 80) : at].rstrip()[-1:] == "}":  # `typedef struct {} name;`
                yield after
        elif last in _BEFORE_A_DECLARED_NAME or last.isalnum() or last in "_$" or last > "\x7f":
            is_nested = before.count("(") > before.count(")")
            if not before.endswith(_ENDS_EXPRESSION) and (
                not is_nested or _may_nest(before, macros)
            ):
                yield after


def _may_nest(before: str, macros: Container[str]) -> bool:
    """Whether parentheses around a name are a macro's, or those of `(*name)`."""
    return before.replace(" ", "").endswith(("(*", "(&", "(*const")) or any(
        name in macros for name in _CALLED.findall(before)
    )


def statement_start(text: str, offset: int, lowest: int) -> int:
    lowest = max(lowest, offset - _LONGEST_HEAD)
    lowest = text.rfind(";", lowest, offset) + 1 or lowest
    lowest = text.rfind("{", lowest, offset) + 1 or lowest
    return text.rfind("}", lowest, offset) + 1 or lowest


def may_be_outside_classes(
    file: SourceFile, offset: int, lowest: int = 0, *, or_in_one: bool = False
) -> bool:
    """Whether the offset may be at namespace scope, or in a friend declaration."""
    text = file.code
    if not file.has_paired_braces:
        return True
    depth, at = 0, offset
    while (opening := text.rfind("{", lowest, at)) >= 0:
        depth += text.count("}", opening, at)
        if not depth:
            head = text[statement_start(text, opening, lowest) : opening]
            kind = kind_of_scope(_DIRECTIVE.sub("", head) if "#" in head else head)
            if kind is None and "#" in head:
                return True
            statement = text[statement_start(text, offset, lowest) : offset]
            return kind is not None and (kind != "class" or or_in_one or "friend" in statement)
        depth -= 1
        at = opening
    return True
