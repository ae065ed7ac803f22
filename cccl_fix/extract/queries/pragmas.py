"""A file's pragmas, whether directives, `_Pragma` or macros that expand to one."""

import re
from collections import defaultdict
from collections.abc import Iterator

from cccl_fix.extract.extents import mark
from cccl_fix.extract.parser import Parser
from cccl_fix.extract.query import query, query_within
from cccl_fix.extract.words import find_word
from cccl_fix.facts.declarations import Declaration, Mark
from cccl_fix.preprocess.directives import Arm
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import ANY_HOST, HOST
from cccl_fix.preprocess.tokens import Macro, Token, closing, tokenize
from cccl_fix.workspace.limits import LimitError

_LONGEST_MACRO_CALL = 400


@query
def pragmas(parser: Parser, file: SourceFile, pattern: str) -> list[Mark]:
    """In order, those that match and that nvcc's host pass sees. Each ends at its name.

    In an arm that only some builds take, those count that a pop in the same arm takes back.
    """
    found: list[Mark] = []
    pushed: dict[Arm | None, list[list[Mark]]] = defaultdict(list)
    for start, end, text in sorted(_candidates(parser, file, pattern), key=lambda each: each[1]):
        if not re.search(pattern, text):
            continue
        arm, pragma = file.arm_at(end), mark(file, start, end, text)
        presence = parser.preprocessor.presence(file, arm)
        stack = pushed[_deciding(parser, file, arm)]
        if presence.usually & HOST:
            found.append(pragma)
        elif presence.maybe & ANY_HOST and "push" in text:
            stack.append([pragma])
        elif stack and "pop" in text:
            found += [*stack.pop(), pragma]
        elif stack:
            stack[-1].append(pragma)
    return sorted(found, key=lambda pragma: pragma.extent.end)


def _deciding(parser: Parser, file: SourceFile, arm: Arm | None) -> Arm | None:
    """A push and its pop may each have an #if that the usual build passes, as for ELF."""
    truth = parser.preprocessor.truth
    while arm and arm is arm.group[0] and truth(arm.condition, file, arm.start).usually & HOST:
        arm = arm.parent
    return arm


@query_within
def pragmas_in_generator(parser: Parser, declaration: Declaration, pattern: str) -> list[str]:
    """Those that match, and precede the declaration in the macro that generates it."""
    macro = declaration.generator
    if not macro or macro.name not in parser.shared(macros_with_pragma, pattern):
        return []
    end = min((t.index_in_macro for t in declaration.tokens if t.macro is macro), default=0)
    before = [t for t in macro.own_tokens(declaration.token) if t.index_in_macro < end]
    return [text for text in _strings(parser, before, declaration.file) if re.search(pattern, text)]


def macros_with_pragma(parser: Parser, pattern: str) -> set[str]:
    table = parser.macros
    macros = (macro for name in table.expanding_to("_Pragma") for macro in table.named(name))
    found = {macro.name for macro in macros if re.search(pattern, _written_body(macro))}
    return found | table.leading_to(found)


def _written_body(macro: Macro) -> str:
    has_string = '"' in macro.text
    return macro.file.written(macro.body_start, macro.directive.end) if has_string else macro.text


def _candidates(parser: Parser, file: SourceFile, pattern: str) -> Iterator[tuple[int, int, str]]:
    words = set(parser.used_in(file, parser.shared(macros_with_pragma, pattern)))
    if re.search(pattern.encode(), file.data):
        for directive in (d for d in file.directives if d.kind == "pragma"):
            yield (
                directive.start,
                directive.start,
                file.written(directive.text_start, directive.end),
            )
        words.update(parser.macros_with(file, "_Pragma"), ["_Pragma"])
    for word in sorted(words):
        for end in find_word(file.code, word, 0, len(file.code)):
            if not file.is_in_directive(end):
                start = end - len(word)
                tokens = tokenize(file, file.code, start, start + _LONGEST_MACRO_CALL)
                last = closing(tokens, 1) if tokens[1:] and tokens[1].text == "(" else 0
                yield from ((start, end, t) for t in _strings(parser, tokens[: last + 1], file))


def _strings(parser: Parser, tokens: list[Token], file: SourceFile) -> list[str]:
    try:
        expanded = parser.preprocessor.expand(tokens, file, HOST)
    except LimitError:
        return []
    return [token.text[1:-1] for token in expanded if token.text[0] == '"']
