"""Blanks the comments, literals and long tables in a file's bytes, keeping every offset."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import NamedTuple

# Every branch starts with a literal, which lets the engine skip ahead at C speed.
# A group that is repeated possessively ends in `|(?!)`, which never matches. Without it, Python
# before 3.11.5 goes on from wherever the group's last, failed round had got to.
COMMENT_OR_LITERAL = re.compile(
    rb"""/(?: /[^\n]*+(?:(?:(?<=\\)|(?<=\\\r))\n[^\n]*+|(?!))*+
           | \*/?(?:[^/]*+(?<!\*)/|(?!))*+[^/]*+/? )
       | "(?: (?<=R")([^\s()\\"]{0,16})\(.*?(?:\)\1"|\Z) | (?:[^"\\\n]++|\\\r?.|(?!))*+"? )
       | '(?:[^'\\\n]|\\.\w{0,8})'""",
    re.VERBOSE | re.DOTALL,
)
_SPLICE_IN_WORD = re.compile(rb"\\(?<=[\w$]\\)\r?\n(?=[\w$])")
_SPLICED_WORD = re.compile(rb"(?<![\w$])[\w$]++(?:\\\r?\n[\w$]++|(?!))++")
_SPACED_LAUNCH = re.compile(rb"<<(\s++)<")
_TEMPLATE_SIGN = re.compile(rb"\{%[-+]?\s*[a-z]|<\s*\{\{|\{\{[ \w.]++\}\}\w")
_TEMPLATE_TAG = re.compile(rb"\{%.*?(?:%\}|\Z)|\{#.*?(?:#\}|\Z)|\{\{(?!\{)[^{}]*+\}\}", re.DOTALL)
_TEMPLATE_BRANCH = re.compile(rb"\{%[-+]?\s*(if|for|elif|else|endif|endfor)\b")
_NUMBERS = re.compile(rb"(?:[\s,+-]*+[0-9][\w.]*+|(?!))*+[\s,]*+")
_SLASH = ord("/")

_LONG_TABLE_BYTES = 1 << 15
_KEPT_ITEMS = 64


class Blanked(NamedTuple):
    code: bytes
    spliced_words: dict[int, int]
    """Where each word that a backslash continues on the next line starts and really ends."""
    tables: list[tuple[int, int]]
    """The stretches of long tables whose items were blanked, for adding no new name."""
    is_template: bool = False
    """It has Jinja's tags. Its statements were blanked, and its expressions made into names."""


def blank(data: bytes) -> Blanked:
    code = COMMENT_OR_LITERAL.sub(_blank, data)
    spliced_words: dict[int, int] = {}

    def join(word: re.Match[bytes]) -> bytes:
        spliced_words[word.start()] = word.end()
        return word[0].translate(None, b"\\\r\n").ljust(len(word[0]))

    if data.startswith(BOM_UTF8):
        code = b"   " + code[3:]
    if b"\\" in code:
        if _SPLICE_IN_WORD.search(code):
            code = _SPLICED_WORD.sub(join, code)
        code = code.replace(b"\\\r\n", b"   ").replace(b"\\\n", b"  ")
    code = _SPACED_LAUNCH.sub(rb"<<<\1", code)  # As some editors space a launch.
    is_template = (b"{%" in code or b"{{" in code) and _TEMPLATE_SIGN.search(code) is not None
    if is_template:
        code = _without_tags(code)
    tables = _repeated_items(code) if len(code) > _LONG_TABLE_BYTES else []
    return Blanked(without(code, tables), spliced_words, tables, is_template)


def without(data: bytes, spans: list[tuple[int, int]]) -> bytes:
    if not spans:
        return data
    blanked = bytearray(data)
    for start, end in spans:
        blanked[start:end] = b" " * (end - start)
    return bytes(blanked)


def _blank(match: re.Match[bytes]) -> bytes:
    text = match[0]
    if text[0] == _SLASH:
        return b" " * len(text)
    return (text[:1] + b" " * (len(text) - 2) + text[:1])[: len(text)]


def _without_tags(code: bytes) -> bytes:
    """Of the arms of an `if` that each open or close a bracket, only the first is kept."""
    plain = _TEMPLATE_TAG.sub(_blank_tag, code)
    later_arms: list[int | None] = []
    for tag in _TEMPLATE_BRANCH.finditer(code):
        if tag[1] in (b"if", b"for"):
            later_arms.append(None)
        elif later_arms:
            start, end = later_arms.pop(), tag.start()
            arm = b"" if start is None else plain[start:end]
            if arm.count(b"{") != arm.count(b"}") or arm.count(b"(") != arm.count(b")"):
                plain = plain[:start] + _spaces_for(arm) + plain[end:]
            later_arms += [end] * tag[1].startswith(b"el")
    return plain


def _spaces_for(text: bytes) -> bytes:
    return re.sub(rb"[^\n]", b" ", text)


def _blank_tag(tag: re.Match[bytes]) -> bytes:
    if tag[0].startswith(b"{{"):
        return b"_" * len(tag[0])
    return _spaces_for(tag[0])


def _repeated_items(code: bytes) -> list[tuple[int, int]]:
    """Past its first items, a table matters only for the names in it."""
    nested = rb"[^#;(){}]++"
    for _ in range(4):
        nested = rb"[^#;(){}]++|[({](?:%s|(?!))*+[)}]" % nested
    spans: list[tuple[int, int]] = []
    for at, end in _long_stretches(code):
        item = re.compile(rb"(?:[^#;(){},<>]++|[({](?:%s|(?!))*+[)}]|(?!))*+," % nested)
        while at < end:
            at = _skip_items(code, item, at, end, spans)
            at = code.find(b"{", at, end) + 1 or end
    return spans


def _long_stretches(code: bytes) -> Iterator[tuple[int, int]]:
    """Those with no statement and no directive in them."""
    at = 0
    while at + _LONG_TABLE_BYTES < len(code):
        last = max(code.rfind(mark, at, at + _LONG_TABLE_BYTES) for mark in (b";", b"#"))
        if last < 0:
            ends = (code.find(mark, at) for mark in (b";", b"#"))
            last = min((end for end in ends if end >= 0), default=len(code))
            yield at, last
        at = last + 1
        if code.rfind(b"#", code.rfind(b"\n", 0, at) + 1, at) >= 0:
            at = code.find(b"\n", at) + 1 or len(code)


def _skip_items(
    code: bytes, item: re.Pattern[bytes], at: int, end: int, spans: list[tuple[int, int]]
) -> int:
    """Adds the items of one list that only repeat names, and gives the offset after the last."""
    names = re.compile(rb"(?<![\w.])[A-Za-z_$\x80-\xff][\w$\x80-\xff]*")
    seen: set[bytes] = set()
    count = 0
    while (match := item.match(code, at, end)) and match.end() - at < _LONG_TABLE_BYTES:
        found = names.findall(match[0])
        count += 1
        if count <= _KEPT_ITEMS or not seen.issuperset(found):
            seen.update(found)
        elif spans and spans[-1][1] == at:
            spans[-1] = (spans[-1][0], match.end())
        else:
            spans.append(match.span())
        at = match.end()
        # Embedded binaries have millions of numbers, so a run of them is taken in one step.
        if spans and spans[-1][1] == at:
            at = _end_of_numbers(code, at, end)
            spans[-1] = (spans[-1][0], at)
    return at


def _end_of_numbers(code: bytes, at: int, end: int) -> int:
    numbers = _NUMBERS.match(code, at, end)
    return code.rfind(b",", at, numbers.end() if numbers else at) + 1 or at
