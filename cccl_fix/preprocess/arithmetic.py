"""The value of an expanded #if expression, as a range, since some macros are unknown."""

import operator
from collections.abc import Callable

from cccl_fix.preprocess.targets import ONE, UNKNOWN, ZERO, Number
from cccl_fix.preprocess.tokens import Token, closing, is_name
from cccl_fix.workspace.limits import NESTING

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, row in enumerate(_LEVELS, 1) for symbol in row.split()}
_SYNONYMS = {"and": "&&", "or": "||", "not": "!", "true": "1", "false": "0"}
_SYNONYMS |= {"bitand": "&", "bitor": "|", "xor": "^", "compl": "~", "not_eq": "!="}
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "<<": lambda a, b: a << (b & 63),
    ">>": lambda a, b: a >> (b & 63),
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: _quotient(a, b),
    "%": lambda a, b: a - b * _quotient(a, b),
}
_GCC_ATTRIBUTES = frozenset({"visibility", "always_inline", "unused"})
_WORD = 1 << 64


class _MalformedError(Exception):
    pass


def evaluate(
    tokens: list[Token], value_of: Callable[[Token], Number], defined: Callable[[Token], Number]
) -> Number:
    """The truth of the expression: a range within 0 to 1."""
    try:
        return _truth(_Parser(tokens, value_of, defined).whole())
    except _MalformedError:
        return _truth(UNKNOWN)


class _Parser:
    def __init__(
        self,
        tokens: list[Token],
        value_of: Callable[[Token], Number],
        defined: Callable[[Token], Number],
    ) -> None:
        self._tokens = tokens
        self._texts = [_SYNONYMS.get(token.text, token.text) for token in tokens] + ["", ""]
        self._value_of = value_of
        self._defined = defined
        self._at = 0

    def whole(self) -> Number:
        value = self._conditional(0)
        self._expect("")
        return value

    def _expect(self, text: str) -> None:
        if not self._accept(text):
            raise _MalformedError

    def _accept(self, text: str) -> bool:
        found = self._texts[self._at] == text
        self._at += found
        return found

    def _conditional(self, depth: int) -> Number:
        value = self._binary(1, depth)
        if not self._accept("?"):
            return value
        yes = self._conditional(depth + 1)
        self._expect(":")
        no = self._conditional(depth + 1)
        test = _truth(value)
        usual = yes if test.usual else no
        if test.low == test.high:
            return usual
        return Number(min(yes.low, no.low), max(yes.high, no.high), usual.usual)

    def _binary(self, level: int, depth: int) -> Number:
        left = self._unary(depth)
        while True:
            symbol = self._texts[self._at]
            is_shift = symbol == ">" and self._texts[self._at + 1] == ">"
            symbol = ">>" if is_shift else symbol
            if _PRECEDENCE.get(symbol, 0) < level:
                return left
            self._at += 1 + is_shift
            left = _combine(symbol, left, self._binary(_PRECEDENCE[symbol] + 1, depth + 1))

    def _unary(self, depth: int) -> Number:
        text = self._texts[self._at]
        if not text or depth > NESTING:
            raise _MalformedError
        self._at += 1
        if text == "(":
            value = self._conditional(depth + 1)
            self._expect(")")
            return value
        if text == "!":
            return _negate(self._unary(depth + 1))
        if text in ("-", "+", "~"):
            value = _combine("+" if text == "+" else "-", ZERO, self._unary(depth + 1))
            return _combine("-", value, ONE) if text == "~" else value
        if text == "defined":
            return self._defined_operand()
        return self._name() if is_name(text) else _literal(text)

    def _defined_operand(self) -> Number:
        bracketed = self._accept("(")
        if not is_name(self._texts[self._at]):
            raise _MalformedError
        value = self._defined(self._tokens[self._at])
        self._at += 1
        if bracketed:
            self._expect(")")
        return value

    def _name(self) -> Number:
        token = self._tokens[self._at - 1]
        if self._texts[self._at] != "(":
            return self._value_of(token)
        operand = self._texts[self._at + 1].strip("_")
        self._at = closing(self._tokens, self._at) + 1
        return ONE if token.text == "__has_attribute" and operand in _GCC_ATTRIBUTES else UNKNOWN


def _literal(text: str) -> Number:
    digits = text.rstrip("uUlL").replace("'", "")
    try:
        value = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0) % _WORD
    except ValueError:
        return UNKNOWN
    return Number(value, value, value)


def _quotient(a: int, b: int) -> int:
    """C rounds towards zero."""
    return abs(a) // abs(b) * (-1 if a * b < 0 else 1) if b else 0


def _truth(value: Number) -> Number:
    surely = value.low > 0 or value.high < 0
    return Number(int(surely), int(not value.low == value.high == 0), int(value.usual != 0))


def _negate(value: Number) -> Number:
    truth = _truth(value)
    return Number(1 - truth.high, 1 - truth.low, 1 - truth.usual)


def _less(a: Number, b: Number) -> Number:
    return Number(int(a.high < b.low), int(a.low < b.high), int(a.usual < b.usual))


def _combine(symbol: str, a: Number, b: Number) -> Number:
    match symbol:
        case "&&":
            a, b = _truth(a), _truth(b)
            return Number(min(a.low, b.low), min(a.high, b.high), min(a.usual, b.usual))
        case "||":
            return _negate(_combine("&&", _negate(a), _negate(b)))
        case "<" | ">":
            return _less(a, b) if symbol == "<" else _less(b, a)
        case "<=" | ">=":
            return _negate(_less(b, a) if symbol == "<=" else _less(a, b))
        case "==" | "!=":
            differ = _combine("||", _less(a, b), _less(b, a))
            return differ if symbol == "!=" else _negate(differ)
    usual = _ARITHMETIC[symbol](a.usual, b.usual)
    if abs(usual) >= _WORD:
        return UNKNOWN
    if a.low == a.high and b.low == b.high:
        return Number(usual, usual, usual)
    if symbol == "+":
        return Number(a.low + b.low, a.high + b.high, usual)
    if symbol == "*" and min(a.low, b.low) >= 0 and min(a.high, b.high) > 0:
        return Number(a.low * b.low, a.high * b.high, usual)
    return UNKNOWN._replace(usual=usual)
