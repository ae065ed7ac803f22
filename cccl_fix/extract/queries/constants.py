"""The constants at namespace scope, and the dialect that a file needs."""

import re
from collections.abc import Iterator
from functools import lru_cache

from cccl_fix.extract.outline import ANGLES, Segment, block_end
from cccl_fix.extract.parser import Parser
from cccl_fix.extract.prefilter import LITERAL_ARGUMENT, block_around, statement_start
from cccl_fix.extract.query import query
from cccl_fix.extract.words import find_word
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.directives import NAMES, Arm, conditions_of
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import ANY_DEVICE, NVCC

CONSTANT_KEYWORDS = ("const", "constexpr")
_NO_VARIABLE = re.compile(r"\s*(?:using|typedef|static_assert|friend|enum)\b")
_DECLARATOR_END = re.compile(r"[=({;\[]")
_ALIGNMENT = re.compile(r"(?:alignas|decltype|__align__|__attribute__|\b[A-Z_]{4,})\s*$")
_ANYTHING = r"\s*\("
_WORDS = r"[\w\s:*$\x80-\xff]*?"
# `T name =`, `T name[`, `T name{` or `T name(1`, where only template arguments may hold commas.
# One group can span others, so two are enough. With no bound, the search is exponential.
_REST_OF_VARIABLE = (
    rf"\b(?:{_WORDS}(?:<[^;{{}}]*>|\w\([^;{{}}]*\)(?=\s*+[A-Za-z]))){{0,2}}?{_WORDS}"
    r"(?:\w\s*(?:<[^;{}()]*>\s*)?(?:[=\[{;]|\(\s*[-\d\"'{])|\(\s*\*[\w\s]+[)\[]|\(\w+\)\s*\[)"
)
_STATEMENT_END = re.compile(r"[{;]")
_NO_VARIABLE_TEMPLATE = re.compile(
    r"<|\b(?:using|struct|class|union|concept|operator)\b|_CONCEPT\b|::\s*\w+\s*$"
)
_CONSTRAINT = re.compile(r"(?:\brequires|&&|\|\|)\s*\((?:[^()]|\([^()]*\))*\)")
# Traits are read by value, and a library may have thousands.
_TRAIT = re.compile(r"\bbool\s+\w+\s*[=<]")
_POINTER_DECLARATOR = re.compile(r"\(\s*\*|\(\w+\)\s*\[")
# As in `int (*const table[])(int)`, where the parenthesis holds no parameter.
_OPENS_POINTER = re.compile(r"\(\s*(?:\w+::)*\*\s*$")
# Apart, each starts with a literal, which the engine finds far faster.
_CONST_ALIASES = [
    re.compile(rf"{key}[^;{{}}&<]*\bconst\b") for key in (r"using\s+\w+\s*=", "typedef")
]
# After `static`: `T name[`, `T name = {1,`, `array<T, 2> name` or `T* name = table;`.
_REST_OF_TABLE = (
    r"\s(?:[^;=(){}\[]{1,200}?\b(?=\w++\s*+(?:\[|=?\s*+\{[^;{},]*+[,{]))"
    r"|[^;=(){}<]{0,80}[aA]rray\s*<[^;={}]{1,200}?>\s*+(?:const\s+)?(?=\w++\s*+[=;{])"
    r"|constexpr[^;=(){}*]{1,80}\*\s*+(?:const\s+)?(?=\w++\s*+=\s*+&?[\w:]++\s*+[;\[]))(\w++)"
)
# After `static`: `T name = make(`.
_REST_OF_MADE = r"\s[^;=(){}\[]{1,200}?\b(\w++)\s*+=\s*+[\w:]++(?:<[^;=(){}]*+)?\("
_STATIC_CONSTANT = re.compile(
    r"static\s(?![^;=(){}]{0,40}\bbool\b)[^;=(){}\[]{1,200}?\b(\w++)\s*+(?:=|\{)"
)
_INDEX = re.compile(r"(?:\.\w+)*\s*\[")
_BELOW_CXX17 = re.compile(
    r"\w+(?:<(?:201[5-7]\d\d|201[5-7]|17)|<=(?:201[4-6]\d\d|201[4-6]|14))L?"
    r"|!defined__cpp_(?:inline_variables|if_constexpr)"
)
_FROM_CXX17 = re.compile(r"\w+(?:>=(?:201[5-9]|202\d|17|20)|>(?:201[4-9]|202\d|14|17))(?:\d\d)?L?")
_DIALECT_ASSERTION = re.compile(r"static_assert\s*\(\s*(__cplusplus[^,)]*)[,)]")
_CXX17 = re.compile(
    r"if constexpr|namespace \w+::|inline constexpr [\w:<>, ]+[={]"
    r"|std::(?:optional|variant|string_view|is_\w+_v)\b"
)


@query
def constants(parser: Parser, file: SourceFile) -> Iterator[Declaration]:
    macros, generators = parser.shared(_constant_macros)
    words = [*filter(file.mentions, CONSTANT_KEYWORDS), *parser.used_in(file, macros)]
    if _may_have_constant(file, words, generators):
        variables = filter(_may_be_variable, parser.outline(file).top_level)
        segments = (s for s in variables if s.prefix or _has_one_of(s, macros))
        plain = (each for segment in segments for each in _expanded(parser, segment))
        yield from filter(_is_constant, parser.all_declarations(plain))


def _expanded(parser: Parser, segment: Segment) -> list[Segment]:
    """Most of what macros generate is functions, whose heads need not be read."""
    if not segment.is_macro_call:
        return [segment]
    return list(filter(_may_be_variable, parser.generated_by(segment)))


@query
def member_tables(parser: Parser, file: SourceFile) -> Iterator[Declaration]:
    """What a call makes counts only where its file has an index after its name, or its field's."""
    names: set[str] = set()
    for word in ("static", *parser.macros_with(file, "static")):
        names.update(re.findall(re.escape(word) + _REST_OF_TABLE, file.code))
        for name in set(re.findall(re.escape(word) + _REST_OF_MADE, file.code)):
            if any(
                _INDEX.match(file.code, end)
                for end in find_word(file.code, name, 0, len(file.code))
            ):
                names.add(name)
    for name in sorted(names):
        for found in parser.all_declarations(parser.segments_with(file, name, in_head=True)):
            is_member = found.owner and found.is_static_variable and found.name == name
            if is_member and (found.may(Specifier.CONSTEXPR) or found.type.is_const):
                yield found


@query
def member_constant_names(_: Parser, file: SourceFile) -> list[str]:
    """Those of the static constants that have a value, less the truth values of traits."""
    return sorted(set(_STATIC_CONSTANT.findall(file.code)))


@query
def const_aliases(parser: Parser, file: SourceFile) -> Iterator[Declaration]:
    """Those at namespace scope that write `const` at the top of a type."""
    starts = (match.start() for alias in _CONST_ALIASES for match in alias.finditer(file.code))
    if any(block_around(file.code, at) is None for at in starts):
        segments = (s for s in parser.outline(file).top_level if s.has_in_head("const"))
        aliases = (
            s
            for s in segments
            if any(a.search(s.view.text, s.start, s.body) for a in _CONST_ALIASES)
        )
        found = parser.all_declarations(aliases)
        yield from (d for d in found if d.kind == "alias" and d.type.is_const)


@query
def needs_cxx17(parser: Parser, file: SourceFile) -> Iterator[bool]:
    starts = [match.start() for match in _CXX17.finditer(file.code)]
    assertions = _DIALECT_ASSERTION.finditer(file.code)
    starts += [m.start() for m in assertions if _FROM_CXX17.fullmatch("".join(m[1].split()))]
    errors = (directive.arm for directive in file.directives if directive.kind == "error")
    if any(not file.conditions_at(at) and not file.is_in_directive(at) for at in starts) or any(
        arm and _is_taken_below_cxx17(parser, file, arm) for arm in errors
    ):
        yield True


def _is_taken_below_cxx17(parser: Parser, file: SourceFile, arm: Arm) -> bool:
    def tests(pattern: re.Pattern[str], condition: str) -> bool:
        text = re.sub(r"[\s()]", "", condition)
        name = NAMES.match(text)
        dialects = {"__cplusplus", *parser.macros.expanding_to("__cplusplus")}
        dialects.update(m.name for m in parser.macros.named(name[0] if name else "") if m.tested)
        return bool(pattern.fullmatch(text)) and (not name or name[0] in dialects)

    def always(outer: Arm) -> bool:
        return parser.preprocessor.presence(file, outer).surely & NVCC == NVCC

    def can_be_taken_first(rival: Arm) -> bool:
        is_possible = parser.preprocessor.presence(file, rival).maybe & NVCC
        return bool(is_possible) and not tests(_FROM_CXX17, rival.condition)

    earlier = arm.group[: arm.group.index(arm)]
    if not all(map(always, conditions_of(arm.parent))) or any(map(can_be_taken_first, earlier)):
        return False
    if not arm.condition:
        return any(tests(_FROM_CXX17, rival.condition) for rival in earlier)
    return any(
        all(
            tests(_BELOW_CXX17, term)
            or parser.preprocessor.truth(term, file, arm.directive_start).surely & NVCC == NVCC
            for term in option.split("&&")
        )
        for option in arm.condition.split("||")
    )


def _constant_macros(parser: Parser) -> tuple[set[str], set[str]]:
    """Those that may make something constant, and those of them that take arguments."""
    table = parser.macros
    names = table.leading_to(CONSTANT_KEYWORDS)
    return names, {n for n in names if any(m.parameters is not None for m in table.named(n))}


def _may_have_constant(file: SourceFile, words: list[str], generators: set[str]) -> bool:
    code = file.code
    for word in words:
        pattern = _pattern_of(word, word in generators)
        at = 0
        while match := pattern.search(code, at):
            start, at = match.span()
            before = code[statement_start(code, start, 0) : start]
            before = _OPENS_POINTER.sub("", before) if "(" in before else before
            if before.count("(") > before.count(")") or before.count("<") > before.count(">"):
                continue
            if "template" in before and not _may_be_template(code, start - len(before), len(code)):
                continue
            block = block_around(code, start)
            if block is None or not file.scan.has_paired_braces:
                return True
            at = max(at, block_end(code, block, len(code)) or at)
    return False


@lru_cache(maxsize=1024)
def _pattern_of(word: str, takes_arguments: bool) -> re.Pattern[str]:
    return re.compile(re.escape(word) + (_ANYTHING if takes_arguments else _REST_OF_VARIABLE))


def _is_constant(declaration: Declaration) -> bool:
    return (
        declaration.kind == "variable"
        and not declaration.owner
        and not declaration.qualifiers
        and declaration.template != "instantiation"
        and not declaration.type.is_reference
        and (
            declaration.may(Specifier.CONSTEXPR)
            or declaration.type.is_const
            or _is_const_on_device(declaration)
        )
    )


def _is_const_on_device(declaration: Declaration) -> bool:
    return (
        bool(declaration.specifiers.maybe(Specifier.CONST) & ANY_DEVICE)
        and not declaration.type.pointers
    )


def _has_one_of(segment: Segment, macros: set[str]) -> bool:
    """Or one of the keywords."""
    end = segment.end if segment.is_macro_call else segment.body
    head = segment.view.text[segment.start : end]
    return "const" in head or not macros.isdisjoint(NAMES.findall(head))


def _may_be_variable(segment: Segment) -> bool:
    """Spares reading the heads of most classes, templates and functions."""
    text, start = segment.view.text, segment.start
    if segment.opens or _NO_VARIABLE.match(text, start):
        return False
    if segment.is_macro_call:
        return True
    end = _DECLARATOR_END.search(text, start, segment.end)
    if not end:
        return bool(segment.prefix)
    if "template" in text[start : end.start()]:
        return bool(segment.prefix) or _may_be_template(text, start, segment.end)
    return end[0] != "(" or any(_parenthesized_variable(text, start, end.start()))


def _may_be_template(text: str, start: int, limit: int) -> bool:
    """Whether a statement that starts with `template` may declare a variable."""
    end = _STATEMENT_END.search(text, start, limit)
    head, count = text[start : end.end() if end else limit], 1
    if _TRAIT.search(head.rpartition("constexpr")[2] or head) and "__device__" not in head:
        return False
    if "requires" in head:
        head = _CONSTRAINT.sub("", head)
    while count:
        head, count = ANGLES.subn(" ", head)
    first = _DECLARATOR_END.search(head)
    if not first or _NO_VARIABLE_TEMPLATE.search(head, 0, first.start()):
        return False
    return first[0] != "(" or LITERAL_ARGUMENT.match(head, first.start()) is not None


def _parenthesized_variable(text: str, start: int, opening: int) -> Iterator[object]:
    yield LITERAL_ARGUMENT.match(text, opening)
    yield _POINTER_DECLARATOR.match(text, opening)
    yield _ALIGNMENT.search(text, max(start, opening - 80), opening)
    yield text.count("<", start, opening) > text.count(">", start, opening)
