"""What a file relies on in places that no outline shows: in strings, and inside functions."""

import os
import re
from collections.abc import Iterator

from cccl_fix.extract.outline import Segment
from cccl_fix.extract.parser import Parser
from cccl_fix.extract.query import query, query_within
from cccl_fix.extract.specifiers import written_specifier
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.blanking import COMMENT_OR_LITERAL
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import HOST
from cccl_fix.preprocess.tokens import Token, closing, closing_angle, is_name

_FILE_NAME = re.compile(rb'"([\w./-]+\.(?:cu|cuh|h|hpp))"')
_TAG = re.compile(r"\b(?:struct|class)\s++(\w++)\s*+[;,>]")
_MAY_HAVE_INTERNAL_OPERATOR = re.compile(r"static\b[^;{}(]{0,200}\boperator\b|namespace\s*+\{")
_START_NO_DECLARATION = frozenset(
    """return co_return co_await co_yield throw else do case goto new delete not sizeof
    if for while switch""".split()  # noqa: SIM905
)


@query
def files_in_strings(_: Parser, file: SourceFile) -> list[str]:
    """The quotes of an #include, or of any directive but a #define, make no string."""
    names = set()
    for text in COMMENT_OR_LITERAL.finditer(file.data):
        at = text.start()
        if text[0][:1] == b'"' and (
            not file.is_in_directive(at)
            or file.directives[file.directives_before(at) - 1].kind == "define"
        ):
            names.update(_FILE_NAME.findall(text[0]))
    return sorted(map(os.fsdecode, names))


@query
def declaring_in_body(parser: Parser, file: SourceFile, name: str) -> Iterator[Declaration]:
    """The functions that declare a function of this name."""
    for segment in parser.segments_with(file, name):
        if not segment.opens and _declares(parser, segment, name):
            if not (found := parser.declarations(segment)):
                parser.note_unreadable(segment, name)
            yield from found


@query
def declaring_without_value(parser: Parser, file: SourceFile, name: str) -> Iterator[Declaration]:
    """The functions that have a statement such as `Type name;`."""
    statement = re.compile(
        rf"[;{{}}]\s*+(?:extern\s+)?(?!return\b)[\w:]++\s++{re.escape(name)}\s*;"
    )
    if statement.search(file.code):
        for segment in parser.segments_with(file, name):
            if not segment.opens and statement.search(segment.view.text, segment.body, segment.end):
                yield from (d for d in parser.declarations(segment) if d.kind == "function")


@query
def internal_operators(parser: Parser, file: SourceFile) -> Iterator[Declaration]:
    """Those outside classes, of which each source has its own."""
    if _MAY_HAVE_INTERNAL_OPERATOR.search(file.code):
        top = (s for s in parser.outline(file).top_level if not s.opens)
        for found in parser.all_declarations(s for s in top if s.has_in_head("operator")):
            if found.name.startswith("operator") and found.is_internal and found.is_definition:
                yield found


@query_within
def local_tags(parser: Parser, function: Declaration) -> list[str]:
    """The classes that its body declares and does not define."""
    segment = parser.segment_of(function)
    return _TAG.findall(segment.view.text, segment.body, segment.end)


def _declares(parser: Parser, segment: Segment, name: str) -> bool:
    tokens = parser.preprocessor.expand(segment.body_tokens(), segment.view.file, HOST)
    start = 0
    for index, token in enumerate(tokens[:-1]):
        if token.text in ("{", "}", ";"):
            start = index + 1
        elif token.text == name and tokens[index + 1].text == "(" and _is_type(tokens[start:index]):
            return True
    return False


def _is_type(tokens: list[Token]) -> bool:
    """Whether a name that follows these tokens is declared, rather than used."""
    index = 0
    while index < len(tokens):
        text = tokens[index].text
        if specifier := written_specifier(tokens, index):
            index = specifier[1]
        elif text == "<" and (last := closing_angle(tokens, index)):
            index = last
        elif text == "(" and index and tokens[index - 1].text == "decltype":
            index = closing(tokens, index)
        elif text in _START_NO_DECLARATION or not (
            is_name(text) or text == "::" or (index and text in ("*", "&", "&&"))
        ):
            return False
        index += 1
    return bool(tokens) and tokens[-1].text != "::"
