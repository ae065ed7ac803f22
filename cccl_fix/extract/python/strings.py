"""Between a Python string's spelling and its value, in both directions."""

import ast
import codecs
import re
import warnings
from collections.abc import Iterable, Iterator

from msgspec import Struct

Character = tuple[str, int]
"""One character of a value, and the index in the file's text at which its spelling starts."""

_LINE_END = r"\r\n?|\n"
_ESCAPE = r"""\\(?:N\{[^}]*\}|x..|u.{4}|U.{8}|[0-7]{1,3}|[\\'"abfnrtv])"""
_RAW_UNIT = rf"(?P<newline>{_LINE_END})|."
_UNIT = rf"(?P<continuation>\\(?:{_LINE_END}))|(?P<escape>{_ESCAPE})|{_RAW_UNIT}"
_LONE_PLACEHOLDER = r"^[ \t]*(py_\w*)[ \t]*$"
_NOT_A_DECLARATION = (
    r"(?m)^[ \t]*#(?:\\\n|.)*|//.*|/\*(?s:.*?)\*/"  # directives and comments
    r"""|"(?:\\.|[^"\n])*"|'(?:\\.|[^'\n])'"""
)


class StringSpan(Struct, frozen=True, order=True):
    """Text between a string's quotes, by index in the file's text."""

    start: int
    end: int
    opening: str
    """The prefix and quotes before it. Empty for an expression, whose value is unknown."""

    @property
    def is_placeholder(self) -> bool:
        return not self.opening

    @property
    def is_formatted(self) -> bool:
        return "f" in self.opening.lower()


class Filling(Struct, frozen=True):
    """A way to fill a template. A match is a placeholder, or stands for its group `kept`."""

    means: str
    pattern: str


class Piece(Struct, frozen=True):
    """One string on its way to a compiler."""

    spans: tuple[StringSpan, ...]
    before: tuple[tuple[StringSpan, ...], ...] = ()
    """The strings that are put in front of it."""
    fillings: tuple[Filling, ...] = ()
    is_indirect: bool = False
    """Whether it arrives only inside another string, or through code that is not followed."""


FORMAT = Filling(".format", r"(?P<kept>[{}])(?P=kept)|\{(?P<name>\w*)(?:[^{}]|\{[^{}]*\})*\}")
PERCENT = Filling("%", r"%(?P<kept>%)|%(?:\((?P<name>[^)]*)\))?[-#0 +]*[\d*.]*[hlL]?[a-zA-Z]")
SUBSTITUTE = Filling("string.Template", r"\$(?P<kept>\$)|\$(\{)?(?P<name>[A-Za-z_]\w*)(?(2)\})")


def replacing(old: str) -> Filling:
    """Only a marker such as @T@ is a placeholder: an identifier or other C++ parses as it is."""
    is_marker = re.fullmatch(r"[@$%#<{\[]+ ?\w+ ?[@$%#>}\]]*", old)
    return Filling(".replace", f"(?P<name>{re.escape(old)})" if is_marker else "(?!)")


def characters(text: str, spans: Iterable[StringSpan]) -> list[Character]:
    """The value of these spans, one after the other."""
    return [character for span in spans for character in _characters(text, span)]


def joined(value: Iterable[Character]) -> str:
    return "".join(character for character, _ in value)


def fill(value: list[Character], filling: Filling) -> list[Character]:
    """The template with an identifier for each placeholder."""
    filled: list[Character] = []
    done = 0
    for match in re.finditer(filling.pattern, joined(value)):
        groups = match.groupdict()
        replacement = groups.get("kept") or _identifier(groups["name"] or "")
        filled += value[done : match.start()]
        filled += ((character, value[match.start()][1]) for character in replacement)
        done = match.end()
    return filled + value[done:]


def declare_lone_placeholders(value: list[Character]) -> list[Character]:
    """One on a line of its own stands for whole declarations, and must not join the next one."""
    text = joined(value)
    value = list(value)
    for match in reversed([*re.finditer(_LONE_PLACEHOLDER, text, re.MULTILINE)]):
        before = re.sub(rf"{_NOT_A_DECLARATION}|{_LONE_PLACEHOLDER}", "", text[: match.start()])
        if re.search(r"(\A|[;}]|\)\s*\{)\s*\Z", before):
            start, end = match.span(1)
            value[start:end] = [(each, value[start][1]) for each in f"struct {match[1]};"]
    return value


def is_unfinished(code: str) -> bool:
    """Whether what is put after this C++ continues a declaration or a block of it."""
    rest = re.sub(_NOT_A_DECLARATION, "", code).strip()
    return rest.count("{") > rest.count("}") or (not rest.endswith((";", "}")) and rest != "")


def spellings(value: str, opening: str, newline: str) -> Iterator[str]:
    """Ways to write `value` inside such a string, plainest first. Not all fit in every place."""
    quotes = _quotes(opening)
    if "r" in opening.lower():
        yield value.replace("\n", newline)
        return
    escaped = value.replace("\\", "\\\\").replace("\r", "\\r").replace("\0", "\\x00")
    escaped = escaped.replace("\n", newline if len(quotes) == 3 else "\\n")
    yield escaped
    yield escaped.replace(quotes[0], "\\" + quotes[0])


def evaluate(opening: str, spelling: str) -> str | None:
    """What Python makes of a string, if it is one."""
    with warnings.catch_warnings(action="ignore"):  # about escapes such as \d
        try:
            value = ast.literal_eval(opening + spelling + _quotes(opening))
        except (SyntaxError, ValueError):
            return None
    return value if isinstance(value, str) else None


def _quotes(opening: str) -> str:
    return opening.lstrip("rRuUfF")


def _identifier(expression: str) -> str:
    """Prefixed, so that it is no keyword and no name of the code's own."""
    return "_".join(["py", *re.findall(r"[A-Za-z0-9]+", expression)[:3]]).ljust(3, "_")


def _characters(text: str, span: StringSpan) -> Iterator[Character]:
    if span.is_placeholder:
        yield from ((each, span.start) for each in _identifier(text[span.start : span.end]))
        return
    unit = _RAW_UNIT if "r" in span.opening.lower() else _UNIT
    doubled_braces = r"\{\{|\}\}|" if span.is_formatted else ""
    for match in re.compile(doubled_braces + unit).finditer(text, span.start, span.end):
        if match.lastgroup == "escape":
            yield codecs.decode(match[0], "unicode_escape"), match.start()
        elif match.lastgroup != "continuation":
            yield "\n" if match.lastgroup == "newline" else match[0][0], match.start()
