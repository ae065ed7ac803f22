"""Where a function names something in the host pass and not in the device pass."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from cccl_fix.extract.architectures import Architectures
from cccl_fix.extract.parser import Parser
from cccl_fix.extract.prefilter import may_be_outside_classes
from cccl_fix.extract.queries.bodies import body_tokens
from cccl_fix.extract.queries.declarations import host_functions
from cccl_fix.extract.query import query, query_about, query_within
from cccl_fix.extract.words import find_word
from cccl_fix.facts.code import HostOnlyUse
from cccl_fix.facts.declarations import Declaration, Problem
from cccl_fix.facts.spaces import is_host_code, passes_to_compare
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.directives import NAMES, Arm
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import DEVICE, DEVICE_RDC, HOST
from cccl_fix.preprocess.tokens import Token, closing, closing_angle, is_name, spell
from cccl_fix.workspace.limits import LimitError

_BRACKET = re.compile(r"[()]")
_INSTANTIATION = re.compile(r"template(?<![\w.>:]template)\s+\w")
_LONGEST_NAME = 200
_DECLARE_NAMES = frozenset({"enum", "struct", "class", "union", "using", "typedef", "namespace"})
_BEFORE_A_BLOCK = frozenset({")", ";", "{", "}", "else"})
_GO_ON_WITH_A_STATEMENT = frozenset({"else", "case", "default", "catch", "while"})


@query
def guarded_uses(parser: Parser, file: SourceFile, word: str) -> Iterator[Declaration]:
    """The functions in which an #if or a macro may keep the word from the device pass."""
    for function in host_functions(parser, file, word):
        if not passes_to_compare(function):
            continue
        span = (function.token.start, function.last_token.start)
        if function.is_expanded or parser.spellings_in(file, word) != (word,):
            yield function
            continue
        ends = list(find_word(file.code, word, *span))
        in_arm = any(file.arm_at(end) is not file.arm_at(span[0]) for end in ends)
        if in_arm or any(_is_in_macro_call(parser, file.code, span[0], end) for end in ends):
            yield function


@query
def host_only_functions(parser: Parser, file: SourceFile) -> Iterator[Declaration]:
    """Those in an arm that the host pass takes and no device pass does."""
    if arms := _host_only(parser, file, (a for a in file.arms if _may_hold_function(file, a))):
        found = parser.all_declarations(parser.segments_with(file, "{", with_block=True))
        yield from (f for f in found if is_host_code(f) and file.arm_at(f.token.start) in arms)


@query
def host_only_instantiations(parser: Parser, file: SourceFile) -> Iterator[Declaration]:
    """The explicit instantiations in such an arm."""
    around = {file.arm_at(match.end()) for match in _INSTANTIATION.finditer(file.code)}
    if arms := _host_only(parser, file, filter(None, around)):
        segments = (s for s in parser.outline(file).top_level if s.has_in_head("template"))
        for found in parser.all_declarations(segments):
            is_defined = found.template == "instantiation" and not found.may(Specifier.EXTERN)
            if is_defined and file.arm_at(found.token.start) in arms:
                yield found


@query_about
def is_for_some_architecture(parser: Parser, declaration: Declaration) -> Iterator[bool]:
    """Whether the usual build with RDC compiles it for any GPU."""
    file = declaration.file
    if Architectures(parser, DEVICE_RDC).some_take(file, file.arm_at(declaration.token.start)):
        yield True


def _may_hold_function(file: SourceFile, arm: Arm) -> bool:
    """Most arms that test the pass are inside one."""
    if file.code.find("(", arm.start, arm.end) < 0:
        return False
    return not file.scan.has_paired_braces or may_be_outside_classes(file.code, arm.start, [""])


def _host_only(parser: Parser, file: SourceFile, arms: Iterable[Arm]) -> set[Arm]:
    passes = [Architectures(parser, device) for device in (DEVICE, DEVICE_RDC)]
    hosts = (a for a in arms if parser.preprocessor.presence(file, a).usually & HOST)
    return {arm for arm in hosts if not any(each.some_take(file, arm) for each in passes)}


def _is_in_macro_call(parser: Parser, code: str, start: int, offset: int) -> bool:
    depth = 0
    for bracket in reversed(list(_BRACKET.finditer(code, start, offset))):
        depth += 1 if bracket[0] == ")" else -1
        if depth < 0:
            depth = 0
            before = code[max(bracket.start() - _LONGEST_NAME, 0) : bracket.start()].rstrip()
            if before.endswith(")") or any(
                n in parser.macros.events for n in NAMES.findall(before)[-1:]
            ):
                return True
    return False


@query_within
def host_only_words(parser: Parser, function: Declaration, host: int, device: int) -> list[str]:
    """At least those that the device pass lacks, or has only with other template arguments.

    It takes no parse, and few guards keep anything from that pass.
    """
    file = function.file
    is_usual = cache(lambda offset: parser.preprocessor.presence_at(file, offset).usually & device)
    try:
        rivals = [token for token in body_tokens(parser, function, device) if is_usual(token.start)]
        lacking = _names(body_tokens(parser, function, host)) - _names(rivals)
    except LimitError as error:
        parser.problems.append(Problem(function.token.start, str(error)))
        return []
    return sorted({name[0] for name in lacking})


def _names(tokens: list[Token]) -> set[tuple[str, ...]]:
    """Each also with its template arguments."""
    texts = [token.text for token in tokens]
    found: set[tuple[str, ...]] = {(text,) for text in set(texts) if is_name(text)}
    for at in (at for at, text in enumerate(texts) if text == "<" and is_name(texts[at - 1])):
        if last := closing_angle(tokens, at):
            found.add(tuple(texts[at - 1 : last + 1]))
    return found


@query_within
def host_only_use(
    parser: Parser, function: Declaration, name: str, at: int, guard: int, host: int, device: int
) -> Iterator[HostOnlyUse]:
    """Nothing if a device pass has the name, which stands at `at`, under a guard at `guard`."""
    file, presence = function.file, parser.preprocessor.presence_at
    rivals = body_tokens(parser, function, device)
    if presence(file, at).usually & host:
        some_take = Architectures(parser, device).some_take
        rivals = [token for token in rivals if some_take(file, file.arm_at(token.start))]
    if f" {name} " not in f" {spell(rivals)} ":
        written = body_tokens(parser, function, host)[1:-1]
        place = guard if _is_between_statements(written, guard) else written[0].end
        between = [token for token in written if place <= token.start < at]
        is_optional = presence(file, place - 1).surely & ~presence(file, at).surely & host
        is_conditional = bool(is_optional) or "if constexpr" in spell(between)
        yield HostOnlyUse(place, frozenset(token.text for token in between), is_conditional)


@query_within
def declared_between(
    parser: Parser, function: Declaration, start: int, end: int, targets: int
) -> Iterator[str]:
    """The words of the local types, using-declarations and lambdas' template heads there."""
    tokens = [t for t in body_tokens(parser, function, targets) if start <= t.start < end]
    for index, token in enumerate(tokens):
        last = index
        if token.text in _DECLARE_NAMES:
            while last < len(tokens) - 1 and tokens[last].text != ";":
                last = (closing(tokens, last) if tokens[last].text == "{" else last) + 1
        elif token.text == "<" and index and tokens[index - 1].text == "]":
            last = closing_angle(tokens, index) or index
        for at in range(index + 1, min(last, len(tokens))):
            if tokens[at + 1 : at + 2] and tokens[at + 1].text != "::":
                yield tokens[at].text


def _is_between_statements(tokens: list[Token], offset: int) -> bool:
    before = [token.text for token in tokens if token.start < offset]
    after = next(token.text for token in tokens if token.start >= offset)
    is_in_parentheses = before.count("(") > before.count(")")
    is_in_list = before[-1:] == ["{"] and not _BEFORE_A_BLOCK.issuperset(before[-2:-1])
    is_boundary = before[-1:] in ([";"], ["{"], ["}"]) and after not in _GO_ON_WITH_A_STATEMENT
    return is_boundary and not is_in_parentheses and not is_in_list
