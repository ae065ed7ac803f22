"""Rewrites a body's tokens into the plain C++ that tree-sitter reads well.

A qualified name with its template arguments becomes one identifier, a launch becomes a call,
and attributes go. Each piece of the new text keeps the range of tokens that it stands for.
"""

from bisect import bisect_left, bisect_right
from functools import lru_cache
from itertools import accumulate, pairwise

from cccl_fix.extract.specifiers import KEYWORDS, WITH_OPERANDS
from cccl_fix.extract.types import end_of_requires_clause, end_of_requires_expression
from cccl_fix.facts.types import BUILTIN_TYPES, COMPUTED_TYPES
from cccl_fix.preprocess.interning import interned
from cccl_fix.preprocess.tokens import Token, closing, closing_angle, is_name
from cccl_fix.workspace.limits import NESTING, LimitError

LAUNCH = "__launch__"

_KEPT = BUILTIN_TYPES | frozenset(
    """if else for while do switch case default break continue return goto try catch throw new
    delete this true false nullptr static thread_local const constexpr struct class union enum
    using typedef namespace operator public private protected and or not co_return""".split()  # noqa: SIM905
)
_DROPPED = (frozenset(KEYWORDS) | {"typename", "template"}) - _KEPT
_UNEVALUATED = COMPUTED_TYPES | {"sizeof", "alignof", "__alignof__", "typeid", "static_assert"}
_ASSEMBLY = frozenset({"asm", "__asm__", "__asm"})
_DROPPED_WITH_OPERANDS = WITH_OPERANDS | {"noexcept"}
_BEFORE_STATEMENT = frozenset({"; ", "{ ", "} ", ") ", "else "})
_BEFORE_OPERAND = frozenset({"return", "and", "or", "not"})
_TAKE_STATEMENTS = frozenset({"for", "if", "switch", "constexpr"})
_NOT_IN_TEMPLATE_ARGUMENTS = frozenset({"?", "<<<", "=", "+=", "-="})
_AFTER_TEMPLATE_ID = frozenset({"(", "::", "{", "<<<", ",", ")", ";", "}", ":", "&", "*", "&&"})
_GO_ON_WITH_A_NAME = frozenset({"::", "<", "auto"})
_RESERVED = _KEPT | _DROPPED | _DROPPED_WITH_OPERANDS | _UNEVALUATED | _ASSEMBLY | {"requires"}


@lru_cache(maxsize=1 << 14)
def _is_plain_name(text: str) -> bool:
    return is_name(text) and text not in _RESERVED


class PlainText:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.pieces = ["void f()"]
        self.ranges = [(0, 0)]
        self.names: dict[int, tuple[str, ...]] = {}
        """The parts of each piece that is a name."""
        self._texts = [token.text for token in tokens] + ["", "", ""]
        self._replacements: dict[int, str] = {}
        self._skipped_to: dict[int, int] = {}
        self._convert()
        self._starts = list(accumulate(map(len, self.pieces), initial=0))
        self.source = "".join(self.pieces).encode("ascii", "replace")

    def piece_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def range_between(self, start: int, end: int) -> tuple[int, int]:
        """The indices of the tokens that a stretch of `source` stands for."""
        last = bisect_left(self._starts, end, 0, len(self.ranges)) - 1
        first = bisect_right(self._starts, start, 0, last + 1) - 1
        return self.ranges[first][0], self.ranges[last][1]

    def tokens_between(self, start: int, end: int) -> list[Token]:
        first, last = self.range_between(start, end)
        return self.tokens[first:last]

    def _convert(self) -> None:
        texts, tokens, pieces, ranges = self._texts, self.tokens, self.pieces, self.ranges
        replacements = self._replacements
        opened: list[int] = []
        index = 0
        while index < len(tokens):
            text = texts[index]
            end = index + 1
            if index in self._skipped_to:
                text, end = "0", self._skipped_to[index]
            elif texts[end] not in _GO_ON_WITH_A_NAME and _is_plain_name(text):  # As most are.
                if "_" in text and text.isupper() and pieces[-1] in _BEFORE_STATEMENT - {") "}:
                    self._read_as_test(index)
                self.names[len(pieces)] = interned((text,))
                text = "x"
            elif text == "(" and self._is_parameter_list(index):
                text, end = "(int)", closing(tokens, index) + 1
            elif text in "([{" and not text == "[" == texts[end]:
                opened.append(index)
                if len(opened) > NESTING:
                    raise LimitError(f"brackets nest more than {NESTING} deep")
                if text == "(" and pieces[-1] == "x " and pieces[-2] in ("x ", "auto "):
                    self._read_as_initializer(index)
                elif text == "(" and texts[index - 1].isupper():
                    self._drop_type_arguments(index)
            elif text in ")]}":
                del opened[-1:]
                if text == ")" and texts[end] == "=":
                    self._read_as_call()
            elif text == "new":
                self._drop_declarator(end)
            elif text in _KEPT:
                pass
            elif is_name(text) or text in ("::", "[", "<<<"):
                text, end = self._special(index)
            elif text in (".", "->") and texts[end] == "*":  # A member that is chosen at run time.
                is_in_parentheses = opened and texts[opened[-1]] == "("
                text, end = "," if is_in_parentheses else "|", end + 1
            elif text == ";" and opened and texts[opened[-1]] == "(":
                self._read_as_block(opened)
            elif text == ">" and texts[end][:1] == ">" and tokens[index].end == tokens[end].start:
                text, end = text + texts[end], end + 1
            elif text[-1] in "\"'":
                text = '""'
            elif text[0].isdigit() or (text[0] == "." and text[-1] != "."):
                text = "0"
            if replacements and index in replacements:
                text, end = replacements.pop(index), index + 1
            if text:
                pieces.append(text + " ")
                ranges.append((index, end))
            index = end

    def _is_parameter_list(self, opening: int) -> bool:
        """That of `void (*name)(T)` or `void (*table[2])(T)`, which tree-sitter reads as calls."""
        texts, start = self._texts, opening - 2
        if texts[opening - 1] != ")":
            return False
        while start > 0 and texts[start] not in ("(", ")"):
            start -= 1
        return texts[start : start + 2] == ["(", "*"] and texts[start - 1] in BUILTIN_TYPES

    def _drop_type_arguments(self, opening: int) -> None:
        """An unknown macro may take a type, which tree-sitter would not read as an argument."""
        texts, start = self._texts, opening + 1
        index = start
        while texts[index] in ("*", "&", "::", ",") or is_name(texts[index]):
            index += 1
            if texts[index] in (",", ")"):
                if texts[index - 1] in BUILTIN_TYPES or texts[index - 1] in ("*", "&", "const"):
                    self._skipped_to[start] = index
                start = index + 1

    def _drop_declarator(self, start: int) -> None:
        """tree-sitter reads neither `const` nor `*` in the type of a new object."""
        texts = self._texts
        index = closing(self.tokens, start) + 1 if texts[start] == "(" else start
        while texts[index] in ("*", "::") or is_name(texts[index]):
            if texts[index] in ("*", "const"):
                self._replacements[index] = ""
            index += 1

    def _special(self, index: int) -> tuple[str, int]:
        texts = self._texts
        text = texts[index]
        if text == "[":
            return "", closing(self.tokens, index) + 1
        if text == "<<<":
            return self._launch(index), index + 1
        if text == "requires":
            return self._requires(index)
        if text in _DROPPED:
            return "", index + 1
        if text in _DROPPED_WITH_OPERANDS:
            return "", closing(self.tokens, index + 1) + 1 if texts[index + 1] == "(" else index + 1
        if text in _ASSEMBLY or (text == "sizeof" and texts[index + 1] == "..."):
            return "0", closing(self.tokens, index) + 1
        if text == "sizeof" and texts[index + 1] != "(":
            return "!", index + 1
        return self._name(index)

    def _requires(self, index: int) -> tuple[str, int]:
        """Neither a lambda's requires-clause nor a requires-expression is evaluated."""
        before = self._texts[index - 1]
        if before in (")", ">") or (is_name(before) and before not in _BEFORE_OPERAND):
            return "", max(end_of_requires_clause(self.tokens, index), index + 1)
        return "0", end_of_requires_expression(self.tokens, index)

    def _name(self, index: int) -> tuple[str, int]:
        texts = self._texts
        parts = []
        index += texts[index] == "::"
        while True:
            index += texts[index] == "template"
            if not is_name(texts[index]) or texts[index] in _KEPT:
                break
            parts.append(texts[index])
            index += 1
            if texts[index] == "(" and parts[-1] in _UNEVALUATED:
                index = closing(self.tokens, index) + 1
            elif texts[index] == "<":
                index = self._after_template_arguments(index)
            if texts[index] != "::":
                break
            index += 1
        if not parts or texts[index] == "auto":  # Only a concept or a macro stands before `auto`.
            return "", index
        self.names[len(self.pieces)] = tuple(parts)
        return "x", index

    def _after_template_arguments(self, opening: int) -> int:
        last = closing_angle(self.tokens, opening)
        if last is None:
            return opening
        texts = self._texts
        inside, following = texts[opening:last], texts[last + 1]
        if following in _AFTER_TEMPLATE_ID and following != "(":
            return last + 1
        is_logical = "&&" in inside[:-1] or "||" in inside
        is_doubtful = is_logical or not _NOT_IN_TEMPLATE_ARGUMENTS.isdisjoint(inside)
        if following == "(":
            is_comparison = is_doubtful and texts[closing(self.tokens, last + 1) + 1] != ";"
            return opening if is_comparison and texts[opening - 2] == "(" else last + 1
        is_operand = following[:1].isdigit() or (is_doubtful and texts[opening - 2] not in ";{}")
        return opening if is_operand else last + 1

    def _launch(self, opening: int) -> str:
        """`k<<<a, b>>>(c)` becomes `k(__launch__(a, b))(c)`."""
        texts = self._texts
        index = opening + 1
        while texts[index] not in ("", ";"):
            if texts[index : index + 3] == [">", ">", ">"] and texts[index + 3] != ">":
                self._replacements.update({index: ")", index + 1: "", index + 2: ")"})
                return f"({LAUNCH}("
            index = (closing(self.tokens, index) if texts[index] in "([{" else index) + 1
        return "<<"

    def _read_as_initializer(self, opening: int) -> None:
        """`T x(f(a));` could declare a function, and `T x{f(a)};` cannot."""
        last = closing(self.tokens, opening)
        first_name = self.names.get(len(self.pieces) - 2, ("",))[-1]
        # An unknown macro before a call may decide whether that runs.
        if first_name.isupper() and "_" in first_name:
            self.pieces[-2] = "if ( x ( ) ) "
        elif self._texts[last + 1] in (";", ","):
            self._replacements.update({opening: "{", last: "}"})

    def _read_as_test(self, macro: int) -> None:
        """An unknown macro before a block decides whether that runs, so it is read as an `if`."""
        texts, tokens = self._texts, self.tokens
        has_arguments = texts[macro + 1] == "("
        block = closing(tokens, macro + 1) + 1 if has_arguments else macro + 1
        if texts[block] != "{" or ";" not in texts[block : closing(tokens, block)]:
            return
        # One that declares a variable reads well as a local function with that parameter.
        if not any(is_name(a) and is_name(b) for a, b in pairwise(texts[macro:block])):
            self.pieces.append("if ( ")
            self.ranges.append((macro, macro + 1))
            self._replacements[block] = ") {" if has_arguments else "( ) ) {"

    def _read_as_call(self) -> None:
        """`f(i) = 1;` could declare `i`, and `0, f(i) = 1;` cannot."""
        pieces = self.pieces
        if pieces[-3:] == ["x ", "( ", "x "] and pieces[-4] in _BEFORE_STATEMENT:
            pieces[-3] = "0, x "

    def _read_as_block(self, opened: list[int]) -> None:
        """Statements in the arguments of an unknown macro are read as the body of a lambda."""
        opening = opened[-1]
        if self._texts[opening - 1] in _TAKE_STATEMENTS:
            return
        piece = bisect_left(self.ranges, (opening, opening + 1))
        if piece < len(self.pieces) and self.pieces[piece] == "( ":
            self.pieces[piece] = "([]{ "
            self._replacements[closing(self.tokens, opening)] = ";})"
