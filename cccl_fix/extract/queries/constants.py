"""The constants at namespace scope, and the dialect that a file needs."""

import re
from collections.abc import Iterator
from functools import lru_cache

from cccl_fix.extract.outline import Segment, block_end
from cccl_fix.extract.parser import Parser
from cccl_fix.extract.prefilter import LITERAL_ARGUMENT, block_around, statement_start
from cccl_fix.extract.query import query
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import ANY_DEVICE

CONSTANT_KEYWORDS = ("const", "constexpr")
_NO_VARIABLE = re.compile(r"\s*(?:template|using|typedef|static_assert|friend|enum)\b")
_DECLARATOR_END = re.compile(r"[=({;\[]")
_ALIGNMENT = re.compile(r"(?:alignas|__align__|__attribute__|\b[A-Z_]{4,})\s*$")
_ANYTHING = r"\s*\("
# `T name =`, `T name[`, `T name{` or `T name(1`, where only template arguments may hold commas.
_REST_OF_VARIABLE = (
    r"\b(?:[\w\s:*$\x80-\xff]|<[^;{}]*>|\w\([^;{}]*\)\s*(?=[A-Za-z]))*?"
    r"\w\s*(?:[=\[{;]|\(\s*[-\d\"'{])"
)
_TEMPLATE = re.compile(r"\btemplate\s*<")
_CXX17 = re.compile(
    r"if constexpr|namespace \w+::|inline constexpr [\w:<>, ]+[={]"
    r"|std::(?:optional|variant|string_view|is_\w+_v)\b"
)


@query
def constants(parser: Parser, file: SourceFile) -> Iterator[Declaration]:
    """Those that are no templates."""
    macros, generators = parser.shared(_constant_macros)
    words = [*filter(file.mentions, CONSTANT_KEYWORDS), *parser.used_in(file, macros)]
    if _may_have_constant(file, words, generators):
        segments = filter(_may_be_variable, parser.outline(file).top_level)
        yield from filter(_is_constant, parser.all_declarations(segments))


@query
def needs_cxx17(_: Parser, file: SourceFile) -> Iterator[bool]:
    starts = (match.start() for match in _CXX17.finditer(file.code))
    if any(not file.conditions_at(at) and not file.is_in_directive(at) for at in starts):
        yield True


def _constant_macros(parser: Parser) -> tuple[set[str], set[str]]:
    """Those that may make something constant, and those of them that take arguments."""
    table = parser.macros
    names = table.leading_to(CONSTANT_KEYWORDS)
    return names, {n for n in names if any(m.parameters is not None for m in table.named(n))}


def _may_have_constant(file: SourceFile, words: list[str], generators: set[str]) -> bool:
    code = file.code
    for word in words:
        pattern = _pattern_of(word, word in generators)
        at = 0
        while match := pattern.search(code, at):
            start, at = match.span()
            before = code[statement_start(code, start, 0) : start]
            if before.count("(") > before.count(")") or before.count("<") > before.count(">"):
                continue
            if _TEMPLATE.search(before):
                continue
            block = block_around(code, start)
            if block is None or not file.has_paired_braces:
                return True
            at = max(at, block_end(code, block, len(code)) or at)
    return False


@lru_cache(maxsize=1024)
def _pattern_of(word: str, takes_arguments: bool) -> re.Pattern[str]:
    return re.compile(re.escape(word) + (_ANYTHING if takes_arguments else _REST_OF_VARIABLE))


def _is_constant(declaration: Declaration) -> bool:
    return (
        declaration.kind == "variable"
        and not declaration.owner
        and not declaration.qualifiers
        and not declaration.template
        and not declaration.type.is_reference
        and (
            declaration.may(Specifier.CONSTEXPR)
            or declaration.type.is_const
            or _is_const_on_device(declaration)
        )
    )


def _is_const_on_device(declaration: Declaration) -> bool:
    return (
        bool(declaration.specifiers.maybe(Specifier.CONST) & ANY_DEVICE)
        and not declaration.type.pointers
    )


def _may_be_variable(segment: Segment) -> bool:
    """Spares reading the heads of most classes, templates and functions."""
    text, start = segment.view.text, segment.start
    if segment.opens or _NO_VARIABLE.match(text, start):
        return False
    if segment.is_macro_call:
        return True
    end = _DECLARATOR_END.search(text, start, segment.end)
    if not end or "template" in text[start : end.start()]:
        return bool(segment.prefix)
    return end[0] != "(" or any(_parenthesized_variable(text, start, end.start()))


def _parenthesized_variable(text: str, start: int, opening: int) -> Iterator[object]:
    yield LITERAL_ARGUMENT.match(text, opening)
    yield _ALIGNMENT.search(text, max(start, opening - 80), opening)
    yield text.count("<", start, opening) > text.count(">", start, opening)
