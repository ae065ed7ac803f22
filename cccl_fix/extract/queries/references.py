"""The ways in which code can rely on a symbol without calling it."""

import re
import zlib
from collections.abc import Iterator

from cccl_fix.extract.parser import Parser
from cccl_fix.extract.query import query, query_about
from cccl_fix.extract.words import find_word
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import spell

_LONGEST_NAME = 400
_WORD = re.compile(rb"[\w$\x80-\xff]+")
_MANGLED = re.compile(rb"_Z[N\d]\w+")
_ARGUMENTS = r"<(?:[^<>;]|<(?:[^<>;]|<[^<>;]*+>|(?!))*+>|(?!))*+>"
_NO_CALL = re.compile(rf"\s*+(?:{_ARGUMENTS}\s*+)?(?:[),;}}&|?]|[=!]=)")


@query
def names_in_strings(_: Parser, file: SourceFile) -> list[str]:
    """The words of the strings that could name a symbol."""
    texts = (text for text in file.strings() if b" " not in text)
    return sorted({word.decode("latin-1") for text in texts for word in _WORD.findall(text)})


@query
def mangled_names(_: Parser, file: SourceFile) -> list[str]:
    """In strings, and written bare, as `#pragma weak` takes them."""
    if not _MANGLED.search(file.data):
        return []
    pragmas = (file.written(d.text_start, d.end) for d in file.directives if d.kind == "pragma")
    texts = [*file.strings(), *(text.encode(errors="replace") for text in pragmas)]
    found = (name for text in texts for name in _MANGLED.findall(text))
    return sorted({name.decode("latin-1") for name in found})


@query
def taking_address(parser: Parser, file: SourceFile, name: str) -> Iterator[Declaration]:
    """The definitions that name it other than to call it."""

    def takes_it(text: str, start: int, limit: int) -> bool:
        return any(_NO_CALL.match(text, end) for end in find_word(text, name, start, limit))

    if parser.is_crowded(file) or takes_it(file.code, 0, len(file.code)):
        for segment in parser.segments_with(file, name):
            text = segment.view.text
            if not segment.opens and takes_it(text, segment.start, segment.end):
                yield from (d for d in parser.declarations(segment) if d.is_definition)


@query
def types_with_address(
    parser: Parser, file: SourceFile, name: str, is_member: bool
) -> Iterator[tuple[Declaration, tuple[str, ...]]]:
    """The declarations whose type has the name as a template argument, each with its spelling."""
    before = "&" if is_member else "[&<,]"
    rough = re.compile(rf"{before}[\s\w:]*?\b{re.escape(name)}\s*[<>,]")

    def may_have_it(text: str, start: int, limit: int) -> bool:
        ends = find_word(text, name, start, limit)
        return any(rough.search(text, max(e - _LONGEST_NAME, 0), e + _LONGEST_NAME) for e in ends)

    if not parser.macros_with(file, name):
        texts = [(file.code, 0, len(file.code))]
        if parser.is_crowded(file):
            texts = [(s.view.text, s.start, s.end) for s in parser.segments_with(file, name)]
        if not any(may_have_it(*text) for text in texts):
            return
    pattern = rf"(?<!decltype \( ){before} (?::: )?((?:\w+ :: )*){re.escape(name)} [<>,]"
    for other in _types_with(parser, file, name):
        end = len(other.tokens) - len(other.initializer) * (other.kind == "variable")
        for match in re.finditer(pattern, spell(other.tokens[:end])):
            if not _is_argument_of_call(match):
                yield other, (*match[1].split(" :: ")[:-1], name)


def _is_argument_of_call(name: re.Match[str]) -> bool:
    """As in `decltype(f(a, name, b))`, whose type has no trace of the argument's address."""
    opened = []
    for word in name.string[: name.start()].split():
        if word in ("(", "<"):
            opened.append(word)
        elif word in (")", ">"):
            del opened[-1:]
    return name[0].startswith(",") and name[0].endswith(",") and opened[-1:] == ["("]


@query
def types_of_calls(
    parser: Parser, file: SourceFile, name: str
) -> Iterator[tuple[Declaration, tuple[str, ...]]]:
    """The fields, bases and aliases whose type is that of a call to the name."""
    pattern = (
        rf"(?:decltype \( |invoke_result\w* < )(?:[\w:&(]+ )*?((?:\w+ :: )*){re.escape(name)} "
    )
    for other in _types_with(parser, file, name):
        for match in re.finditer(pattern, spell(other.tokens)):
            yield other, (*match[1].split(" :: ")[:-1], name)


def _types_with(parser: Parser, file: SourceFile, name: str) -> Iterator[Declaration]:
    """The aliases, classes and members whose heads have the name."""
    for found in parser.all_declarations(parser.segments_with(file, name, in_head=True)):
        if found.kind in ("alias", "class") or (found.kind == "variable" and found.owner):
            yield found


@query_about
def quoting_macros(parser: Parser, declaration: Declaration) -> Iterator[str]:
    """Those that take the whole declaration as an argument, and apply `#`."""
    code, at = declaration.file.code, declaration.token.start
    for name in parser.used_in(declaration.file, {m.name for m in parser.macros.using("#")}):
        start = code.rfind(name, 0, at)
        if start >= 0 and code.count("(", start, at) > code.count(")", start, at):
            yield name


@query
def is_used_in_function(parser: Parser, file: SourceFile, macro: str) -> Iterator[bool]:
    if any(s.has_in_body(macro) and not s.opens for s in parser.segments_with(file, macro)):
        yield True


@query
def code_digest(parser: Parser, file: SourceFile, without: tuple[str, ...]) -> Iterator[int]:
    """Whatever its comments and spacing, and less the free functions of these names."""
    code = file.code
    segments = parser.heads_with(file, without, []) if without else []
    for segment in (s for s in segments if not s.is_expanded):
        found = parser.declarations(segment)
        if found and all(d.kind == "function" and d.name in without for d in found):
            span = (found[0].tokens[0].start, segment.end)
            code = code[: span[0]] + " " * (span[1] - span[0]) + code[span[1] :]
    yield zlib.crc32(" ".join(code.split()).encode("latin-1"))


@query
def importing(_: Parser, file: SourceFile, name: str) -> Iterator[str]:
    """The file's key, if it has a using-declaration of the name."""
    if re.search(rf"using\s+[\w:]+::{re.escape(name)}\s*;", file.code):
        yield file.key
