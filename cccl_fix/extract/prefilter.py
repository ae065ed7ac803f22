"""Quick looks at the text around a word, which spare most files and declarations a parse.

Each answers "maybe" or "surely not".
"""

import re
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from typing import Literal

from cccl_fix.extract.outline import ANGLES, PARENTHESES, kind_of_scope
from cccl_fix.extract.words import find_word
from cccl_fix.preprocess.tokens import word_of

Sought = Literal["anything", "type", "variable"]

_TYPE_KEYWORD = re.compile(r"struct|class|union|enum|using|typedef")
_STARTS_VALUE = r"(?:true|false|nullptr|NULL|new|sizeof|(?:static|reinterpret)_cast)\b"
LITERAL_ARGUMENT = re.compile(rf"""\s*\(\s*(?:[-\d"'{{]|{_STARTS_VALUE})""")
_WHAT_FOLLOWS = re.compile(r"\s*+([(=\[{;,)<#]|:(?!:)|final\b|[A-Z_]\w*)")
_ENDS_ATTRIBUTE = re.compile(r"__|..\s*+\(")
_SYMBOL = re.compile(r"\s*+[-+*/%^&|~!=<>,(\[][-+*/%^&|~!=<>,()\[\]\s]{0,12}")
_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_CLOSED_ARM = re.compile(r"#\s*(?:el|if)[^#]*(?=#\s*el)")
_QUALIFIERS = re.compile(r"(?:\w*\s*::\s*)+\Z")
_SPECIALIZES = re.compile(r"<\s*>|\b(?:template\s*[^<\s]|friend\b)")
_PARAMETERS_FOLLOW = re.compile(r"(?:\s*\)|(?!))++\s*[(\[]")
_INTRODUCE_A_TYPE = frozenset({"struct", "class", "union", "enum", "using"})
_NEVER_BEFORE = frozenset({"return", "namespace", "else", "typename", "public", "private", "new"})
_FIRST_ARGUMENT = re.compile(r"(?!\s*void\b)[^()=]*+\(\s*(\w++)\s*(?:[,)(.+/-]|\*\s*\d)")
_VALUE_AS_ARGUMENT = re.compile(
    rf"""(?!\s*void\b)[^()=]*+\(\s*+(?:{_STARTS_VALUE}"""
    r"""|(?![A-Z_]{2}|decltype|alignas)[\w: ]++(?:\(\s*+["'\d]|\{|\.(?!\.)|->))"""
)
_NAMES_NO_VARIABLE = re.compile(r"\b(?:using|typedef|struct|class|union|enum|namespace|template)\b")
_TYPE_OF_VARIABLE = re.compile(r"[^(,=]*[\w>*&]\s*")
_ENDS_VARIABLE = re.compile(r"\s*[=;{\[]")
_LONGEST_HEAD = 4000
_MOST_BLOCKS = 400
"""Past this many, splitting the file once is cheaper than looking back for every name."""


def may_declare(
    name: str,
    sought: Sought,
    text: str,
    has_paired_braces: bool,
    macros: Container[str],
    in_classes: Sequence[str],
) -> bool:
    """`in_classes` are words of which a declaration inside a class needs one to count."""
    spots = declaring_spots(name, sought, text, (0, len(text)), macros)
    return any(
        not has_paired_braces or may_be_outside_classes(text, at, in_classes) for at in spots
    )


def declaring_spots(
    name: str, sought: Sought, text: str, span: tuple[int, int], macros: Container[str]
) -> Iterator[int]:
    """The offsets at which the name stands as a declared name does."""
    start, word = span[0], word_of(name)
    symbol, name = name.removeprefix("~").removeprefix(word), word
    for end in find_word(text, name, *span):
        if symbol and not _may_be_operator(symbol, text, end):
            continue
        match = _WHAT_FOLLOWS.match(text, end, span[1])
        if not match and name != "operator":
            continue
        at, following = end - len(name), match[1] if match and name != "operator" else ""
        if match and following[1:] and not _may_follow_name(match, macros):
            continue
        if sought == "variable" and following in "(<" and not LITERAL_ARGUMENT.match(text, end):
            continue
        before = text[statement_start(text, at, start) : at]
        if before.endswith("##") or text.startswith("##", end):
            continue
        if (
            following == ")"
            and _PARAMETERS_FOLLOW.match(text, end)
            and before.rstrip()[-1:] in "(:"
        ):
            yield at  # `T (name)(...)`
            continue
        if "#" in before:
            # Of rival arms, only the last one stands before the name.
            before = _DIRECTIVE.sub("", _CLOSED_ARM.sub("", before))
        before = before.rstrip()
        if (
            sought == "type"
            and before
            and before[-1] not in "(,"
            and not _TYPE_KEYWORD.search(before)
            and not (following in "{:" and before.split()[-1] in macros)
        ):
            continue
        if not before:
            if text[max(start, at - 80) : at].rstrip()[-1:] == "}":  # `typedef struct {} name;`
                yield at
        elif name == "operator" or _may_precede(before, following, macros):
            yield at


def _may_follow_name(word: re.Match[str], macros: Container[str]) -> bool:
    """Only an attribute does. Standard libraries start their own names with `__` too."""
    if word[1] == "final" or word[1] in macros:
        return True
    return word[1][:2] == "__" and _ENDS_ATTRIBUTE.match(word.string, word.end() - 2) is not None


def _may_be_operator(symbol: str, text: str, offset: int) -> bool:
    """A name after `operator` may be a macro, or the parameter of one."""
    written = _SYMBOL.match(text, offset)
    return not written or "".join(written[0].split()).startswith(symbol)


def _may_precede(before: str, following: str, macros: Container[str]) -> bool:
    """`before` is the statement up to the name, and `following` the token after it."""
    if before.count("(") > before.count(")"):
        return _may_be_in_parentheses(before, following, macros)
    before = before.replace(">=", " ").replace("<=", " ")
    specializes = "<" in before and _SPECIALIZES.search(before) is not None
    for opening, pair in (("(", PARENTHESES), ("<", ANGLES)):
        count = 1
        while count and opening in before:
            before, count = pair.subn(" ", before)
    if before.rstrip().endswith("::"):
        before = _QUALIFIERS.sub("", before[-200:]) if following in "(<{:" else ""
    words = before.split()
    if not words or words[-1] in _NEVER_BEFORE or "namespace" in words[-2:]:
        return False
    last = words[-1][-1]
    if not (last.isalnum() or last in "_$*&)],>" or last > "\x7f") or words[-1].endswith("->"):
        return False
    is_type = not _INTRODUCE_A_TYPE.isdisjoint(words[-3:])
    if "<" in before:
        # It is a template argument, unless a comparison in a template's head upset the count.
        is_template = "template" in before or any(
            w in macros for w in before.partition("<")[0].split()[-1:]
        )
        return is_template and last != "," and following in "({:="
    if following == "<":
        return is_type or specializes or _SPECIALIZES.search(before) is not None
    return following != ")" and ("=" not in before or before.rstrip("*& ").endswith(","))


def _may_be_in_parentheses(before: str, following: str, macros: Container[str]) -> bool:
    """As in `(*name)`, or in the arguments of a macro that generates declarations."""
    if before.replace(" ", "").endswith(("(*", "(&", "(*const")):
        return True
    is_whole_argument = before[-1] in "(," and following in ",)"
    has_type = following != "<" and (before[-1].isalnum() or before[-1] == "_")
    outermost = PARENTHESES.sub("", before).partition("(")[0].split()[-1:]
    return (is_whole_argument or has_type) and any(name in macros for name in outermost)


def is_made_from_variable(head: str, text: str) -> bool:
    """Whether `T x(name)` is an object, since the text has `name` as a variable of a namespace.

    So are `T x(false)` and `T x(make("a"))`, since no parameter starts so.
    """
    if _VALUE_AS_ARGUMENT.match(head):
        return True
    argument = _FIRST_ARGUMENT.match(head)
    return argument is not None and argument[1] != "void" and _has_variable(text, argument[1])


@lru_cache(maxsize=64)
def _has_variable(text: str, name: str) -> bool:
    for end in find_word(text, name, 0, len(text)):
        if _ENDS_VARIABLE.match(text, end):
            at = end - len(name)
            before = _DIRECTIVE.sub("", text[statement_start(text, at, 0) : at])
            is_declared = _TYPE_OF_VARIABLE.fullmatch(before) and before.strip()
            if is_declared and not _NAMES_NO_VARIABLE.search(before):
                return block_around(text, at) is None
    return False


def statement_start(text: str, offset: int, lowest: int) -> int:
    lowest = max(lowest, offset - _LONGEST_HEAD)
    lowest = text.rfind(";", lowest, offset) + 1 or lowest
    lowest = text.rfind("{", lowest, offset) + 1 or lowest
    return text.rfind("}", lowest, offset) + 1 or lowest


def may_be_outside_classes(text: str, offset: int, unless_with: Sequence[str] = ()) -> bool:
    """Whether the offset may be at namespace scope, or in a member with one of the words.

    The text's braces have to be paired.
    """
    return block_around(text, offset, unless_with) is None


def block_around(text: str, offset: int, unless_with: Sequence[str] = ()) -> int | None:
    """Where the function or class starts that the offset is surely in."""
    depth, at = 0, offset
    for _ in range(_MOST_BLOCKS):
        if (opening := text.rfind("{", 0, at)) < 0:
            break
        depth += text.count("}", opening, at)
        if not depth:
            head = text[statement_start(text, opening, 0) : opening]
            head = _DIRECTIVE.sub("", head) if "#" in head else head
            kind = kind_of_scope(head)
            if kind is None:
                # A head with no parentheses may be a macro that writes a namespace's or a class's.
                is_macro = "(" not in head and any(word.isupper() for word in head.split())
                return None if is_macro else opening
            statement = text[statement_start(text, offset, 0) : offset] if unless_with else ""
            is_member = kind == "class" and not any(word in statement for word in unless_with)
            return opening if is_member else None
        depth -= 1
        at = opening
    return None
