"""The variables at namespace scope that device code may write, or gets from another source."""

import re
from collections.abc import Iterator

from cccl_fix.extract.parser import Parser
from cccl_fix.extract.prefilter import may_be_outside_classes
from cccl_fix.extract.query import query
from cccl_fix.extract.words import find_word
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.files import SourceFile

_SPACES = ("__device__", "__managed__")
# A function has its parameters before any of these marks.
_REST_OF_VARIABLE = re.compile(
    r"(?:\b(?:alignas|decltype|__\w+|[A-Z][A-Z_\d]{3,})\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
    r"|\[\[[^\]]*\]\]|(?!\boperator\b)[^;(){}=\[#]|(?!))*+"
    r"(?:[;={]|\[(?!\[)|\(\s*[-*\d])"
)
_EXTERN_VARIABLE = re.compile(r"\bextern\s(?![^;]*__shared__)[^;(){}]*;")


def device_variable_words(parser: Parser) -> set[str]:
    """The keywords and their macros. What may also say `__host__` is for functions."""
    return {*_SPACES, *parser.macros.leading_to(_SPACES)} - parser.macros.leading_to(["__host__"])


@query
def extern_device_variables(parser: Parser, file: SourceFile) -> Iterator[Declaration]:
    if _EXTERN_VARIABLE.search(file.code):
        segments = (s for s in parser.outline(file).top_level if not s.opens)
        for found in parser.all_declarations(s for s in segments if s.has_in_head("extern")):
            if found.kind == "variable" and not found.is_definition:
                yield found


@query
def writable_device_variables(parser: Parser, file: SourceFile) -> Iterator[Declaration]:
    words, code = parser.shared(device_variable_words), file.code
    used = [*filter(file.mentions, _SPACES), *parser.used_in(file, words)]
    ends = (end for word in set(used) for end in find_word(code, word, 0, len(code)))
    if any(_REST_OF_VARIABLE.match(code, at) and may_be_outside_classes(code, at) for at in ends):
        segments = (s for s in parser.outline(file).top_level if not s.opens)
        marked = (s for s in segments if any(map(s.has_in_head, used)))
        for found in parser.all_declarations(marked):
            if found.kind == "variable" and not found.owner and not found.type.is_const:
                yield found
