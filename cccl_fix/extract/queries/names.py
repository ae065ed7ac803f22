"""Declarations by name, and what decides how a name is looked up."""

import re
from collections.abc import Container, Iterator

from msgspec import Struct

from cccl_fix.extract.parser import Parser
from cccl_fix.extract.prefilter import (
    Sought,
    declaring_spots,
    may_be_outside_classes,
    may_declare,
)
from cccl_fix.extract.query import query
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.directives import NAMES
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import word_of

_KINDS: dict[Sought, tuple[str, ...]] = {
    "anything": ("function", "variable", "alias", "class"),
    "type": ("alias", "class"),
    "variable": ("variable",),
}
_TYPE_KEYS = ("struct", "class", "union", "enum", "using", "typedef")
_LONGEST_MACRO = 60
_USING = re.compile(r"using\s+(?:namespace\s+)?([\w:]+)\s*;")
_UNNAMED_NAMESPACE = re.compile(r"namespace[\s\\]*+\{")
_NAMESPACE_ALIAS = re.compile(r"namespace\s+(\w+)\s*=([\w\s:]*+)")


@query
def named(
    parser: Parser, file: SourceFile, name: str, sought: Sought, in_classes: bool
) -> Iterator[Declaration]:
    """The declarations of an unqualified name in namespaces, and optionally in classes too."""
    word, macros = word_of(name), parser.macros.events
    marks = parser.shared(_marks, sought, in_classes)
    used = parser.used_in(file, parser.shared(declaring_macros, name, sought, in_classes))
    used += parser.pasters_in(file, word)
    if (
        used
        or parser.is_crowded(file)
        or may_declare(name, sought, file.code, file.scan.has_paired_braces, macros, marks)
    ):
        for segment in parser.heads_with(file, (word, *used), marks):
            spots = declaring_spots(
                name, sought, segment.view.text, (segment.start, segment.end), macros
            )
            is_hidden = used and (segment.is_expanded or any(map(segment.has_in_head, used)))
            if is_hidden or segment.prefix or next(spots, None) is not None:
                found = parser.declarations(segment)
                yield from (d for d in found if is_match(d, name, sought, in_classes))


def is_match(declaration: Declaration, name: str, sought: Sought, in_classes: bool) -> bool:
    is_named = declaration.name == name and declaration.kind in _KINDS[sought]
    return is_named and (in_classes or not declaration.owner)


def declaring_macros(parser: Parser, name: str, sought: Sought, in_classes: bool) -> set[str]:
    """The macros that may declare the name."""
    word, marks = word_of(name), parser.shared(_marks, sought, in_classes)
    found = {
        macro.name
        for macro in parser.macros.using(word)
        if may_declare(
            name,
            sought,
            macro.text,
            macro.text.count("{") == macro.text.count("}"),
            _Callables(parser.macros.events, macro.parameters or ()),
            marks,
        )
    }
    return found | parser.macros.leading_to(found)


class _Callables(Struct):
    """What may be a macro inside a macro's body. A list calls the one that it is given."""

    macros: Container[str]
    parameters: Container[str]

    def __contains__(self, name: object) -> bool:
        return name in self.macros or name in self.parameters


def type_declaring_macros(parser: Parser) -> set[str]:
    """Those that may declare a type by a name that they are given, or that follows them."""
    table = parser.macros
    users = (macro for key in _TYPE_KEYS for macro in table.using(key))
    found = {m.name for m in users if m.parameters or not m.text.rstrip().endswith((";", "{", "}"))}
    return found | table.leading_to(found)


def _marks(parser: Parser, sought: Sought, in_classes: bool) -> list[str]:
    """What a class has to hold for its members to count. A friend belongs to the namespace."""
    if in_classes:
        return [""]
    return ["friend", *parser.macros.expanding_to("friend")] if sought == "anything" else []


@query
def defined_outside(
    parser: Parser, file: SourceFile, owner: str, name: str
) -> Iterator[Declaration]:
    """What is declared as `owner::name`."""
    word, code = word_of(name), file.code
    pattern = re.compile(rf"::\s*~?{re.escape(word)}\b")

    def may_follow_owner(offset: int) -> bool:
        before = code[max(offset - len(owner) - _LONGEST_MACRO, 0) : offset]
        last = NAMES.findall(before)[-1:] if before[-1:].isalnum() else []
        return not last or last[0] == owner or last[0] in parser.macros.events

    starts = filter(may_follow_owner, (match.start() for match in pattern.finditer(code)))
    outside = (not file.scan.has_paired_braces or may_be_outside_classes(code, at) for at in starts)
    if parser.is_crowded(file) or any(outside):
        for segment in parser.outline(file).top_level_with(*parser.spellings_in(file, owner)):
            if not segment.opens and pattern.search(segment.view.text, segment.start, segment.body):
                found = parser.declarations(segment)
                yield from (d for d in found if d.name == name and d.qualifiers[-1:] == (owner,))


@query
def names_in_using(_: Parser, file: SourceFile) -> list[str]:
    """Each part of each using-directive and using-declaration."""
    return sorted({part for path in _USING.findall(file.code) for part in path.split("::")})


@query
def names_after(_: Parser, file: SourceFile, scope: str) -> list[str]:
    """Those that it writes as `scope::name`."""
    return sorted(set(re.findall(rf"{scope}\s*::\s*(\w+)", file.code)))


@query
def has_unnamed_namespace(_: Parser, file: SourceFile) -> list[bool]:
    return [True] if _UNNAMED_NAMESPACE.search(file.code) else []


@query
def namespaces_behind(_: Parser, file: SourceFile) -> list[tuple[str, tuple[str, ...]]]:
    """Each alias with what it stands for, in whichever scope or function it is declared."""
    found = _NAMESPACE_ALIAS.findall(file.code)
    return sorted({(alias, tuple(re.findall(r"\w+", meant))) for alias, meant in found})
