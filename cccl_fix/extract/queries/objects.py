"""The places where a name is written as an object is, and not as a mere value."""

import re
from collections.abc import Iterator
from typing import Literal

from cccl_fix.extract.outline import Segment, find_word
from cccl_fix.extract.parser import Parser
from cccl_fix.extract.queries.bodies import body_tokens
from cccl_fix.extract.queries.ingredients import OPERATORS
from cccl_fix.extract.query import query, query_within
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets
from cccl_fix.facts.types import BUILTIN_TYPES
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import ANY_DEVICE
from cccl_fix.preprocess.tokens import closing_angle, is_name

Shape = Literal["scalar", "class", "array"]

_TEMPLATE_ARGUMENTS = re.compile(r"<(?:[^<>;]|<(?:[^<>;]|<[^<>;]*>)*>)*>")
_OPERATOR_AFTER = re.compile(r"\s*[-+*/%^|&<>=!]")
_OPERATOR_BEFORE = re.compile(r"[-+*/%^|&<>!~]=?$|==$")
_OBJECT_AFTER = re.compile(r"\s*(?:[\[(.]|([,)}]))")
_QUALIFIERS = re.compile(r"(?:\w*::)+$")
_ADDRESS_OR_REFERENCE = re.compile(r"&(?:(?<![\w)\]&]\s&)(?<![\w)\]&]&)|\s*\w+\s*=)$")
_NUMBERS = BUILTIN_TYPES | {"size_t"}
_ARITHMETIC = frozenset("+ - * / % == != <= >= < > << | ^".split())  # noqa: SIM905


@query
def device_code_with_object(
    parser: Parser, file: SourceFile, name: str, shape: Shape
) -> Iterator[tuple[Declaration, bool]]:
    """Each function that has device code, and whether a macro or a qualifier may hide the name."""
    for segment, by_macro in _segments(parser, file, name, shape):
        text, span = segment.view.text, (segment.body, segment.end)
        for function in parser.declarations(segment):
            is_code = function.kind == "function" and function.is_definition
            if is_code and (device_targets(function) or _may_have_device_lambda(parser, segment)):
                is_qualified = re.compile(rf"::\s*{re.escape(name)}\b").search(text, *span)
                yield function, by_macro or is_qualified is not None


@query
def has_object_use(parser: Parser, file: SourceFile, name: str) -> Iterator[bool]:
    """Whether any use of a scalar is other than plainly one of its value."""
    if parser.used_in(file, parser.macros.expanding_to(name)):
        yield True
        return
    for segment in parser.segments_with(file, name):
        texts = [
            "",
            "",
            "",
            *(t.text for t in segment.head_tokens() + segment.body_tokens()),
            "",
            "",
        ]
        uses = (index for index, text in enumerate(texts) if text == name)
        if not all(_is_value(texts, index) for index in uses):
            yield True
            return


def _is_value(texts: list[str], at: int) -> bool:
    start = at
    while texts[start - 1] == "::":
        start -= 2 if is_name(texts[start - 2]) else 1
    earlier, before, after, later = *texts[start - 2 : start], *texts[at + 1 : at + 3]
    is_declared = after in ("=", "{") and is_name(before)
    is_copied = before == "=" and after == ";" and texts[start - 3] in _NUMBERS
    is_with_number = before != "&" and (
        (before in _ARITHMETIC and earlier[:1].isdigit())
        or (after in _ARITHMETIC and later[:1].isdigit())
    )
    is_template_argument = before in ("<", ",") and after == ">" and later in ("(", "::", "{", ";")
    return is_declared or is_copied or is_with_number or is_template_argument


@query_within
def operators_beside(parser: Parser, function: Declaration, name: str) -> Iterator[tuple[int, str]]:
    """Where the device pass has the name as a whole operand, and the operator."""
    tokens = body_tokens(parser, function, ANY_DEVICE)
    for at in (index for index, token in enumerate(tokens[:-1]) if token.text == name):
        start, end = at, at + 1
        while tokens[start - 1].text == "::":
            start -= 2 if is_name(tokens[start - 2].text) else 1
        if tokens[end].text == "<":
            end = (closing_angle(tokens, end) or at) + 1
        sides = [token.text for token in (tokens[start - 1], *tokens[end : end + 1])]
        if sides[-1] not in (".", "->", "[", "("):
            symbols = (s for s in sides if s.removesuffix("=") in OPERATORS or s in OPERATORS)
            yield from ((tokens[at].start, s) for s in symbols if s not in "([")


def macros_with_object(parser: Parser, name: str, shape: Shape) -> set[str]:
    users = parser.macros.using(name)
    found = {m.name for m in users if _has_object_syntax(name, shape, m.text, 0, len(m.text))}
    return found | parser.macros.leading_to(found)


def _segments(
    parser: Parser, file: SourceFile, name: str, shape: Shape
) -> Iterator[tuple[Segment, bool]]:
    by_macro = bool(parser.used_in(file, parser.shared(macros_with_object, name, shape)))
    if by_macro or _has_object_syntax(name, shape, file.code, 0, len(file.code)):
        for segment in parser.segments_with(file, name):
            is_written = not _is_parameter(name, segment) and _has_object_syntax(
                name, shape, segment.view.text, segment.body, segment.end
            )
            if by_macro or is_written:
                yield segment, by_macro


def _may_have_device_lambda(parser: Parser, segment: Segment) -> bool:
    macros = parser.used_in(segment.view.file, parser.macros.expanding_to("__device__"))
    return any(map(segment.has_in_body, ("__device__", *macros)))


def _is_parameter(name: str, segment: Segment) -> bool:
    """Whether the head declares a parameter of this name, and the body never qualifies it."""
    text = segment.view.text
    pattern = rf"[\w>*&]\s+[*&]*{re.escape(name)}\s*[,)]"
    head, body = text[segment.start : segment.body], text[segment.body : segment.end]
    return name in head and f"::{name}" not in body and re.search(pattern, head) is not None


def _has_object_syntax(name: str, shape: Shape, text: str, start: int, limit: int) -> bool:
    for end in find_word(text, name, start, limit):
        if shape == "array":
            return True
        lead = text[max(end - len(name) - 80, 0) : end - len(name)]
        arguments = _TEMPLATE_ARGUMENTS.match(text, end)
        last = arguments.end() if arguments else end
        after = _OBJECT_AFTER.match(text, last)
        before = lead.rstrip()
        if before.endswith("::"):
            before = _QUALIFIERS.sub("", before).rstrip()
        if after and (not after[1] or before.endswith(("(", ",", ":", "{"))):
            return True
        if before.endswith("return") and text.startswith(";", last):
            return True
        if shape == "class" and (
            _OPERATOR_AFTER.match(text, last) or _OPERATOR_BEFORE.search(before)
        ):
            return True
        if before.endswith(("&", "=")) and _ADDRESS_OR_REFERENCE.search(before):
            return True
    return False
