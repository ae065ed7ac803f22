"""The names from which a declaration's type and value are made."""

from collections.abc import Iterator
from itertools import pairwise

from cccl_fix.extract.outline import Segment
from cccl_fix.extract.parser import Parser
from cccl_fix.extract.queries.bodies import body_tokens
from cccl_fix.extract.query import query, query_within
from cccl_fix.extract.specifiers import written_specifier
from cccl_fix.extract.types import ELABORATORS, qualified_name
from cccl_fix.extract.words import find_word
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.ingredients import Ingredients
from cccl_fix.facts.types import BUILTIN_TYPES, COMPUTED_TYPES
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import DEVICE_RDC
from cccl_fix.preprocess.tokens import Token, closing, closing_angle, is_name, split_at_commas

KEYWORDS = BUILTIN_TYPES | COMPUTED_TYPES | ELABORATORS
KEYWORDS |= frozenset(
    """if else for while do switch case default break continue return goto try catch throw new
    delete this true false nullptr using namespace operator public private protected final override
    and or not xor sizeof alignof __alignof__ static_cast reinterpret_cast const_cast dynamic_cast
    requires const constexpr volatile noexcept""".split()  # noqa: SIM905
)
OPERATORS = frozenset("+ - * / % ^ & | ~ ! < > << == != <= >= && || [ (".split())  # noqa: SIM905
_NO_BEARING = frozenset({"static_assert", "noexcept", "assert"})


@query_within
def ingredients(parser: Parser, declaration: Declaration) -> Iterator[Ingredients]:
    """Of a class or an enumeration, only the head counts."""
    segment = parser.segment_of(declaration)
    written, value = segment.head_tokens(), []
    if declaration.kind in ("function", "variable"):
        written = written + segment.body_tokens()
        value = body_tokens(parser, declaration, DEVICE_RDC)
    first = min(declaration.tokens[0].start, declaration.token.start)
    last = declaration.last_token if declaration.kind != "class" else declaration.tokens[-1]
    yield _read(parser, declaration.file, written, declaration.tokens, value, (first, last.end))


@query
def enumerators(parser: Parser, file: SourceFile, name: str) -> Iterator[Ingredients]:
    """What gives each enumerator of this name its value."""
    for segment in filter(_is_enumeration, parser.segments_with(file, name)):
        written = segment.body_tokens()
        items = split_at_commas(parser.preprocessor.expand(written, file, DEVICE_RDC)[1:])
        value: list[Token] = []
        for item in filter(None, items):
            texts = [token.text for token in item]
            value = item[texts.index("=") + 1 :] if "=" in texts else value
            if texts[0] == name:
                span = (written[0].start, item[-1].end)
                before = [token for token in written if token.start < span[1]]
                yield _read(parser, file, before, [], value, span)


@query
def homes_of_enumerator(parser: Parser, file: SourceFile, name: str) -> Iterator[Declaration]:
    """The namespace or class into which each plain enumeration puts this name."""
    for segment in filter(_is_enumeration, parser.segments_with(file, name)):
        is_scoped = segment.has_in_head("class") or segment.has_in_head("struct")
        items = pairwise(token.text for token in segment.body_tokens())
        declares = any(before in "{," and text == name for before, text in items)
        if declares and not is_scoped and (home := parser.around(segment)):
            yield home


@query
def arms_with(_: Parser, file: SourceFile, word: str) -> Iterator[int]:
    """By their places among the file's arms."""
    for index, arm in enumerate(file.arms):
        if any(find_word(file.code, word, arm.start, arm.end)):
            yield index


def _is_enumeration(segment: Segment) -> bool:
    return segment.has_in_head("enum") and segment.view.text.startswith("{", segment.body)


def _read(
    parser: Parser,
    file: SourceFile,
    written: list[Token],
    head: list[Token],
    value: list[Token],
    span: tuple[int, int],
) -> Ingredients:
    written, value = list(_bearing(written)), list(_bearing(value))
    expanded = [*_bearing(head), *value]
    words = {
        token.text: token
        for token, following in pairwise([*written, *written[-1:]])
        if is_name(token.text) and following.text != "::"
    }
    names: dict[tuple[str, ...], None] = {}
    members = set()
    for index, token in enumerate(expanded):
        before = expanded[index - 1].text if index else ""
        if not is_name(token.text) or token.text in KEYWORDS:
            continue
        earlier = expanded[index - 2].text if index > 1 else ""
        is_qualified = earlier in (">", ")") or (is_name(earlier) and earlier not in KEYWORDS)
        if before in (".", "->", "template") or (before == "::" and is_qualified):
            members.add(token.text)
        elif parser.specifier_macros.specifiers_of(token, file) is None:
            names[qualified_name(expanded, index)[0]] = None
    operators = set(_operators(value))
    return Ingredients(
        span, tuple(words.values()), tuple(names), tuple(sorted(members)), tuple(sorted(operators))
    )


def _operators(tokens: list[Token]) -> Iterator[str]:
    angles: set[int | None] = set()
    for index, token in enumerate(tokens):
        if token.text == "<" and (last := closing_angle(tokens, index)):
            angles.add(last)
        elif index not in angles and OPERATORS.intersection({token.text, token.text[:-1]}):
            yield token.text


def _bearing(tokens: list[Token]) -> Iterator[Token]:
    """Less assertions and specifiers, which change no value. An alignment changes a layout."""
    index = 0
    while index < len(tokens):
        text = tokens[index].text
        if text in _NO_BEARING and index + 1 < len(tokens) and tokens[index + 1].text == "(":
            index = closing(tokens, index + 1)
        elif found := written_specifier(tokens, index):
            yield from tokens[index + 1 : found[1] + 1] if "align" in text else ()
            index = found[1]
        else:
            yield tokens[index]
        index += 1
