"""Reads qualified names and types."""

from collections.abc import Sequence
from functools import lru_cache

from cccl_fix.extract.specifiers import written_specifier
from cccl_fix.facts.types import BUILTIN_TYPES, COMPUTED_TYPES, WrittenType
from cccl_fix.preprocess.interning import interned
from cccl_fix.preprocess.tokens import Token, closing, closing_angle, is_name

ELABORATORS = frozenset({"typename", "struct", "class", "union", "enum", "template"})


def qualified_name(tokens: Sequence[Token], index: int) -> tuple[tuple[str, ...], int]:
    """Reads `a::b<c>::d` at `index`. Gives its parts and the index after it."""
    parts: list[str] = []
    count = len(tokens)
    index += tokens[index].text == "::"
    while index < count and (is_name(text := tokens[index].text) or text == "~"):
        index += 1
        if text == "template":
            continue
        if text == "operator":
            return _operator_name(tokens, index, parts)
        if text == "~" and index < count:
            text += tokens[index].text
            index += 1
        parts.append(text)
        following = tokens[index].text if index < count else ""
        if following == "<":
            index = (closing_angle(tokens, index) or index - 1) + 1
        elif following == "(" and text in COMPUTED_TYPES:
            index = closing(tokens, index) + 1
        if text in BUILTIN_TYPES or index + 1 >= count or tokens[index].text != "::":
            break
        index += 1
    return tuple(parts), index


def _operator_name(
    tokens: Sequence[Token], index: int, qualifiers: list[str]
) -> tuple[tuple[str, ...], int]:
    end = next((i for i in range(index + 1, len(tokens)) if tokens[i].text == "("), len(tokens))
    symbol = "".join([token.text for token in tokens[index:end]])
    return (*qualifiers, f"operator {symbol}" if is_name(symbol[:1]) else f"operator{symbol}"), end


def end_of_requires_clause(tokens: Sequence[Token], index: int) -> int:
    """The index after the clause that starts at `index`, or `index` if none does."""
    joiners = {"requires"}
    while index + 1 < len(tokens) and tokens[index].text in joiners:
        index += 1
        index += tokens[index].text == "!" and index + 1 < len(tokens)
        if tokens[index].text == "requires":
            index = end_of_requires_expression(tokens, index)
        elif tokens[index].text == "(":
            index = closing(tokens, index) + 1
        else:
            index = max(qualified_name(tokens, index)[1], index + 1)
            if index < len(tokens) and tokens[index].text == "(":  # An unknown macro.
                index = closing(tokens, index) + 1
        joiners = {"&&", "||", "and", "or"}
    return index


def end_of_requires_expression(tokens: Sequence[Token], index: int) -> int:
    """The index after `requires (T a) { ... }`."""
    index += 1
    for opening in "({":
        if index < len(tokens) and tokens[index].text == opening:
            index = closing(tokens, index) + 1
    return index


def read_type(tokens: Sequence[Token], *, named: bool) -> tuple[WrittenType, Token | None]:
    """Reads a type. With `named`, it may declare a name, as a parameter does."""
    written, declared = _type_spelled(tuple([token.text for token in tokens]), named)
    return written, None if declared is None else tokens[declared.start]


@lru_cache(maxsize=1 << 12)
def _type_spelled(spelling: tuple[str, ...], named: bool) -> tuple[WrittenType, Token | None]:
    """Most types are written many times. Each token starts at its own index."""
    tokens = [Token(text, index, index + 1) for index, text in enumerate(spelling)]
    names: list[tuple[tuple[str, ...], Token]] = []
    words: list[Token] = []
    pointers = index = 0
    base_is_const = pointer_is_const = is_function = is_array = in_declarator = False
    is_volatile = False
    while index < len(tokens) and (text := tokens[index].text) not in ("=", "{"):
        end = index + 1
        is_volatile |= text == "volatile"
        if text == "const":
            pointer_is_const = bool(pointers)
            base_is_const |= not pointers
        elif found := written_specifier(tokens, index):
            end = found[1] + 1
        elif text not in ELABORATORS:
            if is_name(text) or text == "::":
                parts, end = qualified_name(tokens, index)
                end = max(end, index + 1)
                if not _is_class_of_member_pointer(tokens, end):
                    names.append((parts, tokens[end - 1]))
            elif text == "*":
                pointers += 1
                pointer_is_const = is_volatile = False
            elif text == "(" and opens_declarator(tokens, index):
                in_declarator = True
            elif text in "([":
                end = closing(tokens, index) + 1
                is_function |= text == "("
                is_array |= text == "[" and not (in_declarator and is_function)
            words += tokens[index:end]
        index = end
    declared = None
    if named and len(names) > 1 and len(names[-1][0]) == 1 and names[-1][1].text not in _NOT_NAMES:
        declared = names.pop()[1]
    texts = tuple([token.text for token in words if token is not declared])
    builtin = [parts for parts, _ in names if parts and parts[0] in BUILTIN_TYPES]
    others = [parts for parts, _ in names if parts and parts not in builtin]
    name = builtin[-1] if builtin else others.pop() if others else ()
    written = WrittenType(
        name=name,
        words=texts,
        pointers=pointers,
        is_reference="&" in texts[-3:] or "&&" in texts[-3:],
        is_array=is_array,
        is_function_pointer=is_function,
        base_is_const=base_is_const,
        pointer_is_const=pointer_is_const,
        is_volatile=is_volatile,
        is_pack=texts[-1:] == ("...",),
        extra_names=tuple([parts[-1] for parts in others if parts[-1] not in _NOT_NAMES]),
    )
    return interned(written), declared


_NOT_NAMES = BUILTIN_TYPES | {">", ")", "noexcept"}


def _is_class_of_member_pointer(tokens: Sequence[Token], end: int) -> bool:
    """`Name::*` is a declarator, and no name of the type."""
    return tokens[end - 1].text == "::" and end < len(tokens) and tokens[end].text == "*"


def opens_declarator(tokens: Sequence[Token], index: int) -> bool:
    """Whether the `(` is that of `(*name)`, `(&name)` or `(Class::*name)`."""
    first = tokens[index + 1].text if index + 1 < len(tokens) else ""
    if not is_name(first):
        return first in ("*", "&")
    return _is_class_of_member_pointer(tokens, qualified_name(tokens, index + 1)[1])
