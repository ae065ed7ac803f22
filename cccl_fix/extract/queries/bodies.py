"""The bodies of functions, and the initializers of variables."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from cccl_fix.extract.parser import Parser
from cccl_fix.extract.query import query_about, query_within
from cccl_fix.facts.code import Body
from cccl_fix.facts.declarations import Declaration, Problem
from cccl_fix.preprocess.per_target import Expansions
from cccl_fix.preprocess.targets import ANY_HOST, HOST
from cccl_fix.preprocess.tokens import Token, closing, is_name, split_at_commas
from cccl_fix.workspace.limits import LimitError

_DEFINITION_IN_ASM = re.compile(
    r"(?:^|;)\s*(?:[A-Za-z_.$][\w.$]*\s*[:=]|\.\w+(?:\s|$))", re.MULTILINE
)
_INHERITING = re.compile(
    r"\busing\s[\w\s:]{0,200}?\b(\w++)\s*+(?:<[^;{}]{0,400}>\s*+)?::\s*+\1\s*+;"
)


@query_within
def body(parser: Parser, declaration: Declaration, targets: int) -> Iterator[Body]:
    """As these targets see it. Nothing if it cannot be read."""
    from cccl_fix.extract.bodies import read_body

    try:
        yield read_body(body_tokens(parser, declaration, targets), declaration.parameters)
    except LimitError as error:
        parser.problems.append(Problem(declaration.token.start, str(error)))


@query_within
def first_use(parser: Parser, function: Declaration, word: str) -> list[Token]:
    return [t for t in body_tokens(parser, function, ANY_HOST) if t.text == word][:1]


@query_within
def use_in_other_build(parser: Parser, function: Declaration, word: str) -> list[Token]:
    """Where its host code has the word only if a macro has another of its definitions."""
    table = parser.macros
    leading = {m for each in (word, *table.expanding_to(word)) for m in table.using(each)}
    if not function.is_definition or any(
        t.text == word for t in body_tokens(parser, function, ANY_HOST)
    ):
        return []
    written = parser.present_body(function, _bounds_of_present(parser, function, ANY_HOST))
    tokens = Expansions(parser.preprocessor, written, function.file, leading)[HOST]
    return [token for token in tokens if token.text == word][:1]


@query_about
def has_in_body(parser: Parser, declaration: Declaration, word: str) -> Iterator[bool]:
    """Written or through a macro."""
    words = parser.spellings_in(declaration.file, word)
    if any(map(parser.segment_of(declaration).has_in_body, words)):
        yield True


@query_within
def defines_in_asm(parser: Parser, function: Declaration) -> Iterator[bool]:
    """Whether its host code has an `asm` with more than instructions and local labels."""
    texts = [token.text for token in body_tokens(parser, function, HOST)]
    for at in (at for at, text in enumerate(texts) if text.strip("_") == "asm"):
        template = takewhile(lambda text: text not in (":", "::", ";"), texts[at:])
        written = "".join(text.partition('"')[2][:-1] for text in template)
        lines = written.replace("\\n", "\n").replace("\\t", " ").removeprefix("(")
        if _DEFINITION_IN_ASM.search(lines):
            yield True


@query_about
def inherits_constructors(parser: Parser, owner: Declaration) -> Iterator[bool]:
    if _INHERITING.search(owner.file.code, owner.token.end, parser.segment_of(owner).end):
        yield True


@query_within
def macros_around(parser: Parser, function: Declaration, offset: int) -> list[Token]:
    """Those whose arguments hold a place in its body."""
    opened: list[Token] = []
    for before, token in pairwise(parser.segment_of(function).body_tokens()):
        if token.start >= offset:
            break
        if token.text == "(":
            opened.append(before)
        elif token.text == ")":
            del opened[-1:]
    return [name for name in opened if name.text in parser.macros.events]


@query_within
def names_in_value(parser: Parser, variable: Declaration) -> list[str]:
    tokens = variable.initializer + parser.segment_of(variable).body_tokens()
    return sorted(filter(is_name, {token.text for token in tokens}))


def body_tokens(parser: Parser, declaration: Declaration, targets: int) -> list[Token]:
    at, tokens = declaration.token, []
    if declaration.is_definition:
        bounds = _bounds_of_present(parser, declaration, targets)
        tokens = parser.expanded_body(declaration, bounds)[targets & -targets]
    if declaration.is_closure:
        return tokens
    if declaration.kind == "variable":
        return _as_function(declaration.initializer + tokens, at)
    initializers = [t for part in _member_initializers(declaration.initializer, at) for t in part]
    return [_made("{", at), *initializers, *tokens, _made("}", at)]


def _bounds_of_present(parser: Parser, declaration: Declaration, targets: int) -> tuple[int, ...]:
    file, segment, bounds = declaration.file, parser.segment_of(declaration), [0]
    opening = segment.view.tokens(segment.body, min(segment.body + 1, segment.end))
    for arm in file.arms_within(opening[0].start, segment.last_token().start) if opening else ():
        if arm.start >= bounds[-1] and not parser.preprocessor.presence(file, arm).maybe & targets:
            bounds += (arm.start, arm.end)
    return tuple(bounds)


def _made(text: str, near: Token) -> Token:
    return Token(text, near.start, near.end)


def _as_function(initializer: list[Token], name: Token) -> list[Token]:
    """An initializer is read as `{ return VALUE; }`."""
    texts = [token.text for token in initializer]
    start = texts.index("=") + 1 if "=" in texts else texts.index("{") if "{" in texts else 0
    made = [_made(text, name) for text in ("{", "return", ";", "}")]
    return [*made[:2], *initializer[start:], *made[2:]]


def _member_initializers(tokens: list[Token], name: Token) -> Iterator[list[Token]]:
    """A constructor's `a(b)` is read as `this->a = {b};`."""
    for part in split_at_commas(tokens[1:]):
        opening = next((i for i, t in enumerate(part) if t.text in ("(", "{")), None)
        if opening:
            made = [_made(text, name) for text in ("this", "->", "=", "{", "}", ";")]
            values = part[opening + 1 : closing(part, opening)]
            yield [*made[:2], *part[:opening], *made[2:4], *values, *made[4:]]
