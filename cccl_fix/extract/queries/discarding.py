"""What is left of a template's body once `if constexpr` has discarded its arms."""

from collections.abc import Iterator

from cccl_fix.extract.parser import Parser
from cccl_fix.extract.queries.bodies import body_tokens
from cccl_fix.extract.query import query_within
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess import arithmetic
from cccl_fix.preprocess.targets import ONE, UNKNOWN, ZERO, Number
from cccl_fix.preprocess.tokens import Token, closing, spell

Truths = tuple[tuple[str, bool], ...]
"""The values of some constants and functions, by their names."""

_LITERALS = {"true": True, "1": True, "false": False, "0": False}


@query_within
def truth_of(parser: Parser, declaration: Declaration, target: int) -> Iterator[bool]:
    """Of a constant or a function that is nothing but a literal."""
    texts = [token.text for token in body_tokens(parser, declaration, target)]
    value = [text for text in texts if text not in ("{", "}", "(", ")", "return", ";")]
    if len(value) == 1 and value[0] in _LITERALS:
        yield _LITERALS[value[0]]


@query_within
def keeps_name(
    parser: Parser, function: Declaration, name: str, target: int, truths: Truths | None
) -> Iterator[bool]:
    """With None for the `truths`, nothing is discarded."""
    tokens, known = body_tokens(parser, function, target), dict(truths or ())
    discarded: set[int] = set()
    for index, token in enumerate(tokens[:-3] if truths is not None else ()):
        if token.text == "if" and tokens[index + 1].text == "constexpr":
            end = closing(tokens, index + 2)
            truth = _evaluate(tokens[index + 3 : end], known)
            middle, last = _end_of(tokens, end + 1), _end_of(tokens, index)
            discarded.update(() if truth.high else range(end, middle + 1))
            discarded.update(range(middle + 1, last + 1) if truth.low else ())
    kept = (token for index, token in enumerate(tokens) if index not in discarded)
    if f" {name} " in f" {spell(kept)} ":
        yield True


def _evaluate(condition: list[Token], known: dict[str, bool]) -> Number:
    plain: list[Token] = []
    for token in condition:
        if token.text == "::":
            del plain[len(plain) - bool(plain and plain[-1].text.isidentifier()) :]
        elif token.text == ")" and plain and plain[-1].text == "(":
            plain.pop()
        else:
            plain.append(token)

    def value_of(token: Token) -> Number:
        return (ONE if known[token.text] else ZERO) if token.text in known else UNKNOWN

    return arithmetic.evaluate(plain, value_of, value_of)


def _end_of(tokens: list[Token], index: int) -> int:
    """The last token of the statement that starts there."""
    last = len(tokens) - 1
    while index < last:
        text = tokens[index].text
        if text == "{":
            return closing(tokens, index)
        if text in ("for", "while", "switch"):
            index = closing(tokens, index + 1) + 1
        elif text == "if":
            opening = index + 1 + (tokens[index + 1].text == "constexpr")
            index = _end_of(tokens, closing(tokens, opening) + 1)
            if index == last or tokens[index + 1].text != "else":
                return index
            index += 2
        else:
            while index < last and tokens[index].text != ";":
                index = (closing(tokens, index) if tokens[index].text in "({" else index) + 1
            break
    return min(index, last)
