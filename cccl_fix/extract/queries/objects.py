"""The places where a name is written as an object is, and not as a mere value."""

import re
from collections.abc import Iterator

from cccl_fix.extract.outline import Segment, find_word
from cccl_fix.extract.parser import Parser
from cccl_fix.extract.query import query
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets
from cccl_fix.preprocess.files import SourceFile

_OBJECT_AFTER = re.compile(r"\s*(?:[\[(.]|([,)]))")
_QUALIFIERS = re.compile(r"(?:\w*::)+$")
_ADDRESS_OR_REFERENCE = re.compile(r"&(?:(?<![\w)\]&]\s&)(?<![\w)\]&]&)|\s*\w+\s*=)$")


@query
def device_code_with_object(
    parser: Parser, file: SourceFile, name: str
) -> Iterator[tuple[Declaration, bool]]:
    """Each function that has device code, and whether a macro or a qualifier may hide the name."""
    for segment, by_macro in _segments(parser, file, name):
        text, span = segment.view.text, (segment.body, segment.end)
        for function in parser.declarations(segment):
            is_code = function.kind == "function" and function.is_definition
            if is_code and (device_targets(function) or _may_have_device_lambda(parser, segment)):
                is_qualified = re.compile(rf"::\s*{re.escape(name)}\b").search(text, *span)
                yield function, by_macro or is_qualified is not None


@query
def has_object_use(parser: Parser, file: SourceFile, name: str) -> Iterator[bool]:
    if any(_segments(parser, file, name)):
        yield True


def macros_with_object(parser: Parser, name: str) -> set[str]:
    users = parser.macros.using(name)
    found = {m.name for m in users if _has_object_syntax(name, m.text, 0, len(m.text))}
    return found | parser.macros.leading_to(found)


def _segments(parser: Parser, file: SourceFile, name: str) -> Iterator[tuple[Segment, bool]]:
    by_macro = bool(parser.used_in(file, parser.shared(macros_with_object, name)))
    if by_macro or _has_object_syntax(name, file.code, 0, len(file.code)):
        for segment in parser.segments_with(file, name):
            is_written = not _is_parameter(name, segment) and _has_object_syntax(
                name, segment.view.text, segment.body, segment.end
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


def _has_object_syntax(name: str, text: str, start: int, limit: int) -> bool:
    for end in find_word(text, name, start, limit):
        after = _OBJECT_AFTER.match(text, end)
        lead = text[max(end - len(name) - 80, 0) : end - len(name)]
        before = lead.rstrip()
        if before.endswith("::"):
            before = _QUALIFIERS.sub("", before).rstrip()
        if after and (not after[1] or before.endswith(("(", ",", ":"))):
            return True
        if before.endswith(("&", "=")) and _ADDRESS_OR_REFERENCE.search(before):
            return True
    return False
