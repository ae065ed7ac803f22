"""Macro expansion on tokens. The caller chooses among a macro's definitions."""

from collections.abc import Callable, Mapping
from operator import attrgetter

from cccl_fix.preprocess.tokens import Macro, Token, closing
from cccl_fix.workspace.limits import EXPANDED_TOKENS, NESTING, LimitError

Chooser = Callable[[Token], Macro | None]

_END_OF_EXPANSION = Token("", 0, 0)
_DELIMITERS = frozenset({"(", ")", ",", _END_OF_EXPANSION.text})
_text_of = attrgetter("text")
_LONG_BLOCK = 40
LONGEST_PASTED_NAME = 200
"""How much of one is remembered."""
_TOO_DEEP = f"macro arguments nest more than {NESTING} deep"
_TOO_LONG = f"macros expand to more than {EXPANDED_TOKENS:,} tokens"


class Expander:
    """Expands one declaration or condition, within one budget."""

    def __init__(self, names: Mapping[str, object], choose: Chooser, pasted: set[str]) -> None:
        """Each name that `##` makes is added to `pasted`."""
        self._pasted = pasted
        self._names = names
        self._choose = choose
        self._active: dict[str, None] = {}
        """The macros being expanded, as a stack that is quick to search."""
        self._spent: set[Token] = set()
        """Names met inside their own expansion, which stay as they are from then on."""
        self._budget = EXPANDED_TOKENS

    def expand(self, tokens: list[Token], depth: int = 0) -> list[Token]:
        names, active = self._names, self._active
        if names.keys().isdisjoint(map(_text_of, tokens)):
            return tokens
        if depth > NESTING:
            raise LimitError(_TOO_DEEP)
        output: list[Token] = []
        stack = tokens[::-1]
        while stack:
            token = stack.pop()
            if token is _END_OF_EXPANSION:
                active.popitem()
            elif token.text not in names:
                output.append(token)
            elif token.text in active:
                self._spent.add(token)
                output.append(token)
            elif (
                token in self._spent
                or _follows_defined(output)
                or not (macro := self._choose(token))
                or not self._replace(token, macro, stack, depth)
            ):
                output.append(token)
        return output

    def _replace(self, use: Token, macro: Macro, stack: list[Token], depth: int) -> bool:
        arguments: dict[str, list[Token]] = {}
        start, end = use.start, use.end
        if macro.parameters is not None:
            call = self._take_arguments(macro, stack)
            if call is None:
                return False
            arguments, end = call[0], max(end, call[1])
        result = self._substitute(macro, arguments, start, end, depth)
        self._budget -= len(result) + 1
        if self._budget < 0:
            raise LimitError(_TOO_LONG)
        self._active[macro.name] = None
        stack.append(_END_OF_EXPANSION)
        stack += result[::-1]
        return True

    def _take_arguments(
        self, macro: Macro, stack: list[Token]
    ) -> tuple[dict[str, list[Token]], int] | None:
        """Takes a call's arguments off the stack, and gives them with the offset of its end."""
        parameters = macro.parameters or ()
        most = len(parameters) if macro.is_variadic else len(stack)
        values: list[list[Token]] = [value := []]
        depth = ended = 0
        for count, token in enumerate(reversed(stack), 1):
            text = token.text
            if depth and text not in _DELIMITERS:
                value.append(token)
            elif token is _END_OF_EXPANSION:
                ended += 1
            elif not depth:
                if text != "(":
                    return None
                depth = 1
            elif depth == 1 and text == ")":
                del stack[-count:]
                for _ in range(ended):
                    self._active.popitem()
                values += [[]] * (len(parameters) - len(values))
                return dict(zip(parameters, values, strict=False)), token.end
            elif depth == 1 and text == "," and len(values) < most:
                values.append(value := [])
            else:
                depth += (text == "(") - (text == ")")
                if depth > NESTING:
                    raise LimitError(_TOO_DEEP)
                value.append(token)
        return None

    def _substitute(
        self, macro: Macro, arguments: dict[str, list[Token]], start: int, end: int, depth: int
    ) -> list[Token]:
        body = macro.body
        result: list[Token] = []
        expanded: dict[str, list[Token]] = {}
        pasting = quoting = False
        left_is_empty = True
        for index, written in enumerate(body):
            text = written.text
            if text == "##":
                pasting = True
                continue
            if text == "#" and arguments:
                quoting = True
                continue
            if text not in arguments and not pasting:
                result.append(Token(text, start, end, macro, index))
                left_is_empty = quoting = False
                continue
            if text not in arguments:
                piece = [Token(text, start, end, macro, index)]
            elif quoting:
                piece = [Token(_quote(arguments[text]), start, end, macro, index)]
            elif pasting or (index + 1 < len(body) and body[index + 1].text == "##"):
                piece = arguments[text]
            elif text in expanded:
                piece = _abridged(expanded[text], start, end, macro, index)
            else:
                piece = self.expand(arguments[text], depth + 1)
                if index < 2 or body[index - 2].text not in ("decltype", "sizeof"):
                    expanded[text] = piece
            if pasting and not left_is_empty and result[-1].text == ",":
                result += piece
                if not piece:
                    result.pop()
            elif pasting and not left_is_empty and piece:
                pasted = Token(result[-1].text + piece[0].text, start, end, macro, index)
                result[-1:] = [pasted, *piece[1:]]
                self._pasted.add(pasted.text[:LONGEST_PASTED_NAME])
                self._budget -= len(pasted.text) // 64
            else:
                result += piece
            if len(result) > self._budget:
                raise LimitError(_TOO_LONG)
            left_is_empty = not result or (not piece and (left_is_empty or not pasting))
            pasting = quoting = False
        return _resolve_va_opt(result, arguments) if macro.is_variadic else result


def _follows_defined(output: list[Token]) -> bool:
    return bool(output) and (
        output[-1].text == "defined"
        or (output[-1].text == "(" and len(output) > 1 and output[-2].text == "defined")
    )


def _quote(tokens: list[Token]) -> str:
    words = " ".join([token.text for token in tokens[:_LONG_BLOCK]])
    return '"' + words.replace("\\", "").replace('"', "'") + '"'


def _abridged(tokens: list[Token], start: int, end: int, macro: Macro, index: int) -> list[Token]:
    """Dispatch macros repeat a block once per type. One copy shows all that the block does."""
    if len(tokens) < _LONG_BLOCK or tokens[0].text not in "[{" or tokens[-1].text != "}":
        return tokens
    stand_in = "[]{}" if tokens[0].text == "[" else "{}"
    return [Token(text, start, end, macro, index) for text in stand_in]


def _resolve_va_opt(tokens: list[Token], arguments: dict[str, list[Token]]) -> list[Token]:
    if "__VA_OPT__" not in map(_text_of, tokens):
        return tokens
    result = []
    at = 0
    while at < len(tokens):
        last = at
        if tokens[at].text != "__VA_OPT__":
            result.append(tokens[at])
        else:
            last = closing(tokens, at + 1)
            result += tokens[at + 2 : last] if arguments.get("__VA_ARGS__") else []
        at = last + 1
    return result
