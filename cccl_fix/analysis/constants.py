"""The constants at namespace scope."""

import re
from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.outline import Segment
from cccl_fix.frontend.sifting import LITERAL_ARGUMENT, may_be_outside_classes, statement_start
from cccl_fix.frontend.specifiers import Trait, Traits
from cccl_fix.source.files import SourceFile
from cccl_fix.source.project import Project
from cccl_fix.source.targets import ANY_DEVICE, DEVICE_RDC
from cccl_fix.source.tokens import Macro

_NO_VARIABLE = re.compile(r"\s*(?:template|using|typedef|static_assert|friend|enum)\b")
_DECLARATOR_END = re.compile(r"[=({;\[]")
_ALIGNMENT = re.compile(r"(?:alignas|__align__|__attribute__|\b[A-Z_]{4,})\s*$")
_ANYTHING = r"\s*\("
# `T name =`, `T name[`, `T name{` or `T name(1`, where only template arguments may hold commas.
_REST_OF_VARIABLE = (
    r"\b(?:[\w\s:*$\x80-\xff]|<[^;{}]*>|\w\([^;{}]*\)\s*(?=[A-Za-z]))*?"
    r"\w\s*(?:[=\[{;]|\(\s*[-\d\"'{])"
)
_TEMPLATE = re.compile(r"\btemplate\s*<")
_CXX17 = re.compile(
    r"if constexpr|namespace \w+::|inline constexpr [\w:<>, ]+[={]"
    r"|std::(?:optional|variant|string_view|is_\w+_v)\b"
)


def namespace_constants(model: Model) -> list[Declaration]:
    """Those that are no templates, in headers and in sources."""
    project = model.project
    words = {"const", "constexpr"}
    words |= project.macros.leading_to(words)
    generators = {
        name for name in words if any(m.parameters is not None for m in project.macros.named(name))
    }
    present: dict[SourceFile, list[str]] = {}
    for word in sorted(words):
        for file in project.files_with([word]):
            present.setdefault(file, []).append(word)
    return [
        declaration
        for file in _relevant_files(project, words)
        if _may_have_constant(file, present[file], generators)
        for segment in model.reader.top_level(file)
        if _may_be_variable(segment)
        for declaration in model.reader.declarations(segment)
        if is_constant(declaration)
    ]


def _relevant_files(project: Project, words: set[str]) -> list[SourceFile]:
    """A constant is reported in its own file, or in that of a macro which declares it."""
    named = (macro for word in words for macro in project.macros.named(word))
    macros = {macro.name for macro in named if project.is_checked(macro.file.path)}
    users = set(project.files_with(macros | project.macros.leading_to(macros)))
    return [f for f in project.files_with(words) if f in users or project.is_checked(f.path)]


def _may_have_constant(file: SourceFile, words: list[str], generators: set[str]) -> bool:
    code = file.code
    for word in words:
        pattern = _ANYTHING if word in generators else _REST_OF_VARIABLE
        for match in re.finditer(re.escape(word) + pattern, code):
            before = code[statement_start(code, match.start(), 0) : match.start()]
            is_nested = before.count("(") > before.count(")") or before.count("<") > before.count(
                ">"
            )
            if (
                not is_nested
                and not _TEMPLATE.search(before)
                and may_be_outside_classes(file, match.start())
            ):
                return True
    return False


def is_constant(declaration: Declaration) -> bool:
    return (
        declaration.kind == "variable"
        and not declaration.qualifiers
        and not declaration.template
        and not declaration.type.is_reference
        and (
            declaration.may(Trait.CONSTEXPR)
            or declaration.type.is_const
            or _is_const_on_device(declaration)
        )
    )


def _is_const_on_device(declaration: Declaration) -> bool:
    return (
        bool(declaration.traits.maybe(Trait.CONST) & ANY_DEVICE) and not declaration.type.pointers
    )


def in_device_memory(declaration: Declaration) -> int:
    """The targets in which it lives in `__device__` or `__constant__` memory."""
    traits = declaration.traits
    memory = traits.maybe(Trait.DEVICE) | traits.maybe(Trait.CONSTANT_MEMORY)
    return memory & declaration.presence.maybe & ~traits.maybe(Trait.OTHER_MEMORY)


def stays_internal(model: Model, constant: Declaration) -> bool:
    """Whether a fix leaves it one per source, as a `static` beside a constant macro does."""
    has_own_static = constant.has_keyword("static") and constant_macro(model, constant) is not None
    return has_own_static or constant.is_in_unnamed_namespace


def constant_macro(model: Model, declaration: Declaration) -> Macro | None:
    """The #define that makes it both constant and `__device__`, if one macro does both."""
    reader = model.reader
    token = next((s.first for s in declaration.specifiers if _makes_constants(s.traits)), None)
    macro = None
    while token:
        definitions = model.project.preprocessor.definitions_for(token, declaration.file)
        inner = next(iter(definitions.under(DEVICE_RDC)), None)
        if inner is None or inner is macro:
            break
        macro = inner
        uses = macro.own_tokens(token)
        traits = ((use, reader.specifier_macros.traits(use, declaration.file)) for use in uses)
        token = next((use for use, found in traits if found and _makes_constants(found)), None)
    return macro


def _makes_constants(traits: Traits) -> bool:
    memory = traits.maybe(Trait.DEVICE) | traits.maybe(Trait.CONSTANT_MEMORY)
    return bool(memory & (traits.maybe(Trait.CONST) | traits.maybe(Trait.CONSTEXPR)) & DEVICE_RDC)


def is_cxx17(model: Model, file: SourceFile) -> bool:
    """Whether the header cannot be built as an older dialect anyway."""
    standard = model.project.settings.cxx_standard
    if standard is not None:
        return 17 <= standard < 98
    end = len(file.data)
    return any(
        other is file or model.graph.surely_sees(file, end, other)
        for other in model.shared(_cxx17_files)
        if model.graph.may_see(file, other)
    )


def _cxx17_files(model: Model) -> list[SourceFile]:
    def is_plain(file: SourceFile, at: int) -> bool:
        return not file.conditions_at(at) and not file.is_in_directive(at)

    files = model.project.files
    return [f for f in files if any(is_plain(f, m.start()) for m in _CXX17.finditer(f.code))]


def _may_be_variable(segment: Segment) -> bool:
    """Spares reading the heads of most classes, templates and functions."""
    text, start = segment.view.text, segment.start
    if segment.opens or _NO_VARIABLE.match(text, start):
        return False
    if segment.is_macro_call:
        return True
    end = _DECLARATOR_END.search(text, start, segment.end)
    if not end or "template" in text[start : end.start()]:
        return bool(segment.prefix)
    return end[0] != "(" or any(_parenthesized_variable(text, start, end.start()))


def _parenthesized_variable(text: str, start: int, opening: int) -> Iterator[object]:
    yield LITERAL_ARGUMENT.match(text, opening)
    yield _ALIGNMENT.search(text, max(start, opening - 80), opening)
    yield text.count("<", start, opening) > text.count(">", start, opening)
