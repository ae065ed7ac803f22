"""The parameters of a function template, by which alone two overloads may differ."""

from collections.abc import Iterator
from itertools import takewhile

from cccl_fix.extract.types import read_type
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType
from cccl_fix.preprocess.tokens import Token, closing_angle, split_at_commas

_TYPE = WrittenType(words=("class",))
_TEMPLATE = WrittenType(words=("template",))


def template_head(function: Declaration) -> list[WrittenType]:
    """The type of each of its own template parameters, as opposed to its class's."""
    names = [each.name for each in function.template_parameters]
    written = [name for name in names if name != "auto"]
    last = [[], *_headers(function)][-1]
    if last and not _words_in_qualifiers(function).isdisjoint(written[-len(last) :]):
        last = []
    return [*map(_type_of, last), *[_TYPE] * names.count("auto")]


def kinds_in_head(function: Declaration) -> list[WrittenType | None]:
    """What no alias can spell another way. None stands for a value."""
    return [each if each in (_TYPE, _TEMPLATE) else None for each in template_head(function)]


def _headers(function: Declaration) -> Iterator[list[list[Token]]]:
    tokens, index = function.tokens[: function.specifiers_start], 0
    while index + 1 < len(tokens):
        is_header = tokens[index].text == "template" and tokens[index + 1].text == "<"
        if is_header and (last := closing_angle(tokens, index + 1)):
            yield split_at_commas(tokens[index + 2 : last])
            index = last
        index += 1


def _words_in_qualifiers(function: Declaration) -> set[str]:
    """The `T` of `Queue<T>::run`."""
    if not function.qualifiers:
        return set()
    before = function.tokens[function.specifiers_start : function.tokens.index(function.token)]
    return set(takewhile(function.qualifiers[0].__ne__, (t.text for t in reversed(before))))


def _type_of(parameter: list[Token]) -> WrittenType:
    words = [t.text for t in takewhile(lambda t: t.text != "=", parameter) if t.text != "..."]
    if words[:1] == ["template"]:
        return _TEMPLATE
    is_type = words[:1] in (["class"], ["typename"]) and not words[2:]
    return _TYPE if is_type else read_type(parameter, named=True)[0]
