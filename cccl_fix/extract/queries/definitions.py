"""The definitions that may give each source which includes them a strong symbol.

Every header is asked, so its text is sifted before it is split into declarations.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.extract.outline import UNNAMED_CLASS, Segment, block_end, kind_of_scope
from cccl_fix.extract.parser import Parser
from cccl_fix.extract.prefilter import (
    is_made_from_variable,
    statement_start,
)
from cccl_fix.extract.query import query
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import defines_function
from cccl_fix.preprocess.directives import NAMES
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import spell

_MEMORY_SPACES = ("__device__", "__constant__", "__managed__")
_NEVER_STRONG = frozenset(
    "inline __inline __inline__ __forceinline__ __forceinline static constexpr consteval".split()  # noqa: SIM905
)
_NO_DEFINITION = frozenset(
    "using typedef enum static_assert if else for while do switch catch return".split()  # noqa: SIM905
)
_DIRECTIVE = re.compile(r"#.*")
_NO_CODE = re.compile(r"(?:\s++|#.*+|(?!))*+")
_TEMPLATE = re.compile(r"template(?<!::template)\s*+(?!<\s*>)")
_ATTRIBUTE = re.compile(
    r"\b(?:alignas|__\w+|[A-Z_]{4,})\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
)
_VARIABLE = re.compile(
    r"""([^(=\[]*+)(?:$|=|\[|\(\s*(?:[-*&\d"']|(?:\w+\s*::\s*)+\*|[A-Z]\w*_[A-Z\d]+\s*[,)]))"""
)
_TEMPLATE_ARGUMENTS = re.compile(r"<(?:[=!]=|[^<>=]|<[^<>=]*+>|(?!))*+>")
_NO_VARIABLE = frozenset({"namespace", "operator", "template", "friend"})
_CLASS_NAME = re.compile(r"\b(?:struct|class|union)\s+[\w:]+\s*$")
_CLASS_HEAD = re.compile(r"\b(?:struct|class|union|enum)\s+\w")
_LATER_POINTER = re.compile(r",\s*+\*\s*+\w++\s*+(?:=|$)")
_CONSTEXPR_MEMBER = re.compile(r"\s*+constexpr\b[^(=]*::\s*+\w++\s*+(?:\[[^=]*+)?$")
_STAYS_EXTERNAL = re.compile(r"[^(=]*(?:&\s*+\w++\s*+(?:=|$)|\bextern\b[^(=]*+(?:=|$))")
"""`constexpr` only makes a variable const, which a reference or an `extern` one is in vain."""
_MAY_NOT_BE_INTERNAL = re.compile(r"<|[*&](?!\s*const\b)|::\s*\w+\s*$|\bextern\b")
_EXTERN_CONSTANT = re.compile(r"extern\s+const\b[^;=({]*?(\w+)\s*(?:\[[^;=]*)?;")
_EMPTY_TEMPLATE_HEADER = re.compile(r"template\s*<\s*>")
_PASTE = re.compile(r"\s*##\s*")
_ENUM_AS_TYPE = re.compile(r"\benum\s+(?!class\b|struct\b)(?=[\w:]+(?:[\s*&]+\w|[\s*&]*[,)]))")
_OBJECT_AFTER_CLASS = re.compile(r"[\s*]*+(?![A-Z_\d]+\b)\w++\s*[=\[{;,]")
_IN_DOUBT = re.compile(
    r"(?!\s*void\b)[^()=]*+\(\s*+(?!(?:void|bool|char|int|long|float|double|unsigned)\b)"
    r"[\w:]++\s*+(?:[,)(+/\[-]|\*\s*[A-Z\d])"
)
"""`T x(name)` defines an object if the name is that of a value."""
_DEFAULTED = re.compile(r"=\s*default\s*$")


class _Words(NamedTuple):
    never_strong: frozenset[str]
    """The keywords, and the macros of which every definition has one."""
    in_device_memory: frozenset[str]
    extern_constants: frozenset[str] = frozenset()
    """Those that the file at hand declares, so that `const` does not make them internal."""
    code: str = ""
    """That of the file at hand."""
    generators: frozenset[str] = frozenset()
    """The macros that it uses, and that may write a definition."""


@query
def external_definitions(parser: Parser, file: SourceFile) -> Iterator[Declaration]:
    """Functions and variables outside classes and templates, going by their own heads.

    A prototype is among them if only lookup can tell it from an object.
    """
    words = parser.shared(_words)._replace(code=file.code)
    if file.mentions("extern"):
        words = words._replace(extern_constants=frozenset(_EXTERN_CONSTANT.findall(file.code)))
    generators = parser.used_in(file, parser.shared(_generators))
    words = words._replace(generators=frozenset(generators))
    code = _DIRECTIVE.sub("", file.code)
    if _may_have_one(code, words) or not file.scan.has_paired_braces:
        segments = (s for s in parser.outline(file).top_level if _is_wanted(s, words))
        for found in filter(_may_be_external, parser.all_declarations(segments)):
            if not _has_head_before_arm(found, words):
                yield found


@query
def is_written_as_type(_: Parser, file: SourceFile, word: str) -> Iterator[bool]:
    """Whether a declared name follows the word, or it is a template's argument."""
    word = re.escape(word)
    if re.search(rf"\b{word}\b(?:[ \t]*+[*&]*+[ \t]*+[A-Za-z_]\w*\s*[,;=()\[]|>)", file.code):
        yield True


@query
def extern_constants(_: Parser, file: SourceFile) -> list[str]:
    return sorted(set(_EXTERN_CONSTANT.findall(file.code)))


def _has_head_before_arm(declaration: Declaration, words: _Words) -> bool:
    """As where one `template` or `inline` serves every arm of an #if group."""
    code, start = declaration.file.code, declaration.tokens[0].start
    arm = declaration.file.arm_at(start)
    if not arm or not _NO_CODE.fullmatch(code, arm.start, start):
        return False
    opening = arm.group[0].directive_start
    before = _DIRECTIVE.sub("", code[statement_start(code, opening, 0) : opening])
    return not _may_define(f"{before} f()", True, words)


def _may_have_one(code: str, words: _Words) -> bool:
    """Goes through the statements at namespace scope, and leaps over every other block."""
    at = 0
    while True:
        brace = code.find("{", at)
        stretch = code[at : brace if brace >= 0 else None]
        *statements, head = stretch.split(";")
        if words.generators and not words.generators.isdisjoint(NAMES.findall(stretch)):
            return True
        if any(_may_define(statement, False, words) for statement in statements):
            return True
        if brace < 0:
            return False
        is_scope = "namespace" in head or "extern" in head
        if is_scope and kind_of_scope(head.strip()) in ("namespace", "linkage"):
            at = brace + 1
        elif _may_define(head, True, words):
            return True
        else:
            at = block_end(code, brace, len(code)) or len(code)
            is_followed = _OBJECT_AFTER_CLASS.match(code, at) and _CLASS_HEAD.search(head)
            if is_followed and words.never_strong.isdisjoint(set(NAMES.findall(head)) - {"enum"}):
                return True


def _may_define(head: str, has_block: bool, words: _Words) -> bool:
    if _TEMPLATE.search(head):
        return False
    if "enum" in head:
        head = _ENUM_AS_TYPE.sub("", head)
    own = head.partition("{")[0]  # A lambda in a default or an initializer has words of its own.
    names = NAMES.findall(own if "operator" in own else own.partition("=")[0])
    if not words.never_strong.isdisjoint(names):
        if words.never_strong.intersection(names) == {"constexpr"} and _STAYS_EXTERNAL.match(head):
            return True
        # Before C++17, that is the definition of a static member.
        return "constexpr" in names and not has_block and _CONSTEXPR_MEMBER.match(head) is not None
    if "(" in head and (has_block or _DEFAULTED.search(head)):
        return not has_block or kind_of_scope(head.strip()) is None
    if "extern" in names and not has_block and "=" not in head:
        return False
    if not words.in_device_memory.isdisjoint(names):
        return _VARIABLE.match(_ATTRIBUTE.sub("", head)) is not None
    return len(names) > 1 and _may_define_host_variable(head, has_block, words)


def _may_define_host_variable(head: str, has_block: bool, words: _Words) -> bool:
    if "decltype" in head:
        head = _ATTRIBUTE.sub("T", head.replace("decltype", "__decltype"))
    plain = _TEMPLATE_ARGUMENTS.sub(" ", _EMPTY_TEMPLATE_HEADER.sub("", _ATTRIBUTE.sub("", head)))
    if (not has_block and _IN_DOUBT.match(plain)) or is_made_from_variable(plain, words.code):
        plain = plain.partition("(")[0]
    match = _VARIABLE.match(plain)
    if match is None or (has_block and kind_of_scope(head.strip())):
        return False
    names = NAMES.findall(match[1])
    if not _NO_VARIABLE.isdisjoint(names) or _CLASS_NAME.search(plain):
        return False
    if "const" not in names or match[0].endswith("*") or names[-1] in words.extern_constants:
        return True
    return "volatile" in names or bool(
        _MAY_NOT_BE_INTERNAL.search(match[1]) or _LATER_POINTER.search(plain)
    )


def _is_wanted(segment: Segment, words: _Words) -> bool:
    if segment.opens:
        return False
    if segment.is_macro_call:
        return any(map(segment.has_in_head, words.generators))
    text = segment.view.text
    head = " ".join([*(token.text for token in segment.prefix), text[segment.start : segment.body]])
    return _may_define(head, text.startswith("{", segment.body), words)


def _may_be_external(declaration: Declaration) -> bool:
    if declaration.is_templated or declaration.template == "instantiation" or declaration.owner:
        return False
    if declaration.is_internal:
        return False
    # After a class, a word in capitals is likely an attribute. An unnamed class has no linkage.
    if declaration.follows_its_class and (
        declaration.name.isupper() or declaration.type.name == (UNNAMED_CLASS,)
    ):
        return False
    return (
        declaration.kind == "variable" or defines_function(declaration) or _is_in_doubt(declaration)
    )


def _is_in_doubt(prototype: Declaration) -> bool:
    if prototype.kind != "function" or prototype.qualifiers or prototype.template:
        return False
    rest = prototype.tokens[prototype.tokens.index(prototype.token) :]
    return rest[-1].text == ")" and _IN_DOUBT.match(spell(rest).replace(" :: ", "::")) is not None


def _words(parser: Parser) -> _Words:
    table = parser.macros
    sure = {*_NEVER_STRONG, *_NO_DEFINITION}
    unsure = {
        name: [set(NAMES.findall(m.text)) for m in table.named(name) if m.is_definition]
        for name in table.leading_to(_NEVER_STRONG) - sure
        if all(macro.parameters is None for macro in table.named(name))
    }
    while found := [n for n, bodies in unsure.items() if all(body & sure for body in bodies)]:
        sure.update(found)
        unsure = {name: bodies for name, bodies in unsure.items() if name not in sure}
    return _Words(frozenset(sure), frozenset({*_MEMORY_SPACES, *table.leading_to(_MEMORY_SPACES)}))


def _generators(parser: Parser) -> set[str]:
    """The macros that may write such a definition."""
    table, words = parser.macros, parser.shared(_words)
    # One that only adds a memory space shows in its user's head, as the keyword would.
    placing = (m for space in _MEMORY_SPACES for m in table.using(space) if m.parameters)
    writing = (m for mark in ("{", ";", "##") for m in table.using(mark))
    texts = {macro: _PASTE.sub("", macro.text) for macro in (*placing, *writing)}
    found = {macro.name for macro, text in texts.items() if _may_have_one(f"{text};", words)}
    return found | table.leading_to(found)
