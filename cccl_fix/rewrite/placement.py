"""Where a specifier, and the pragmas around a declaration, have to go."""

from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import is_cxx17
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier, WrittenSpecifier
from cccl_fix.preprocess.directives import Arm
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.scans import ATTRIBUTE_WARNING
from cccl_fix.preprocess.tokens import Macro, Token
from cccl_fix.rewrite.alignment import Fit, fit_of, is_aligned
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.edits import (
    NoFixError,
    Span,
    above_comments,
    ends_line,
    indentation,
    line_after,
    logical_line_start,
    span_of,
    starts_line,
)
from cccl_fix.rewrite.internal_instances import may_have_internal_instance
from cccl_fix.rewrite.pairs import CLOSING_RANK, OPENING_RANK
from cccl_fix.rewrite.silencing import Silencing
from cccl_fix.rewrite.unused import is_used_by_every_source, may_warn_about_unused

_OWN_LINE_RANK = -5
"""After all that goes above the declaration, and before its other specifiers."""
_LANGUAGE_KEYWORDS = frozenset({"static", "inline", "constexpr", "const", "virtual", "explicit"})
_LANGUAGE_KEYWORDS |= {"__forceinline__", "friend"}


def specifier_place(declaration: Declaration) -> tuple[SourceFile, int]:
    """After standard attributes, which have to come first, and before any `*` of the type."""
    tokens, file = declaration.tokens, declaration.file
    index = _anchor(declaration)
    anchor = tokens[index]
    generator = declaration.generator
    if generator and not _is_signature_only(declaration):
        return generator.file, _offset_in(generator, tokens, index)
    if anchor.macro is None:
        # It may be an argument of that macro.
        uses = (t.start for t in tokens if t.macro and t.start <= anchor.start < t.end)
        return file, next(uses, anchor.start) if generator else anchor.start
    # A macro that writes the type too is left alone.
    same_use = [token.text for token in tokens if token.start == anchor.start]
    if not {"template", "[", "extern", "alignas"}.intersection(same_use):
        return file, anchor.start
    following = next(token for token in tokens[index:] if token.start >= anchor.end)
    if {"*", "&", "&&"}.intersection(same_use) or following.macro:
        raise NoFixError(f"`{anchor.macro.name}` leaves no place for a specifier")
    return file, following.start


def _is_signature_only(declaration: Declaration) -> bool:
    """Whether a macro writes only a function's signature, so that each use can take its own."""
    is_signature = declaration.kind == "function" and not extent_of(declaration).in_macro
    has_own_header = any(t.text == "template" and t.macro for t in declaration.tokens)
    return is_signature and not has_own_header and declaration.is_definition


def _anchor(declaration: Declaration) -> int:
    tokens, file = declaration.tokens, declaration.file
    by_first = {specifier.first: specifier for specifier in declaration.written_specifiers}
    here = file.conditions_at(declaration.token.start)
    index = declaration.specifiers_start
    while specifier := by_first.get(tokens[index]):
        is_keyword = specifier.first.text in _LANGUAGE_KEYWORDS
        if is_keyword and file.conditions_at(specifier.first.start) <= here:
            break
        index = tokens.index(specifier.last, index) + 1
    return index


def _offset_in(macro: Macro, tokens: list[Token], index: int) -> int:
    if tokens[index].macro is macro:
        return tokens[index].offset_in_macro
    before = tokens[index - 1] if index else None
    if before and before.macro is not macro and before.start == tokens[index].start:
        raise NoFixError(f"`{macro.name}` builds it from other macros")
    offset = before.offset_in_macro if before and before.macro is macro else -1
    return next(token.start for token in macro.body if token.start > offset)


def written_specifier(declaration: Declaration, wanted: Specifier) -> WrittenSpecifier | None:
    """The keyword or macro that gives the declaration this specifier."""
    return next((s for s in declaration.written_specifiers if s.meaning.maybe(wanted)), None)


def lone_specifier(declaration: Declaration, wanted: Specifier, *beside: Specifier) -> Span | None:
    """Where the specifier is spelled, if that spelling says nothing else and can be replaced."""
    specifier = written_specifier(declaration, wanted)
    if specifier is None or set(specifier.meaning.masks) - set(beside) != {wanted}:
        return None
    if specifier.first.macro not in (None, declaration.generator):
        return None
    return span_of(declaration.file, specifier.first, specifier.last)


class Placement(NamedTuple):
    """Where a whole declaration is written."""

    file: SourceFile
    start: int
    end: int
    in_macro: bool

    @property
    def is_under_one_condition(self) -> bool:
        return _under_same_conditions(self.file, self.start, self.end) == (self.start, self.end)


def extent_of(declaration: Declaration) -> Placement:
    generator = declaration.generator
    first = declaration.tokens[0]
    last = declaration.last_token
    if generator and last.macro is generator:
        start = first.offset_in_macro if first.macro is generator else generator.body[0].start
        return Placement(generator.file, start, last.offset_in_macro + 1, True)
    return Placement(declaration.file, first.start, last.end, False)


def add_static(builder: FixBuilder, declaration: Declaration) -> None:
    builder.insert(*_static_place(declaration), "static ")


def add_static_unused(builder: FixBuilder, kernel: Entity, declaration: Declaration) -> None:
    """It is marked where a source may leave it unused, if that is free or a compiler would warn."""
    model, (file, offset) = builder.model, _static_place(declaration)
    first = declaration.tokens[declaration.specifiers_start]
    # A standard attribute has to come first.
    is_first = not declaration.generator and offset == first.start
    own = builder.spelling.own_macro("maybe_unused", file, offset)
    if is_used_by_every_source(model, kernel):
        words = "static"
    elif not own and is_first and is_cxx17(model, file):
        words = "[[maybe_unused]] static"
    elif own or may_warn_about_unused(model, file):
        words = f"static {builder.macro('maybe_unused', file, offset)}"
    else:
        words = "static"
    builder.insert(file, offset, f"{words} ")


def _static_place(declaration: Declaration) -> tuple[SourceFile, int]:
    """Before `__global__`, as most people write it."""
    file, offset = specifier_place(declaration)
    keyword = lone_specifier(declaration, Specifier.KERNEL)
    arm = file.arm_at(offset)
    is_beside = keyword and keyword.file is file and file.arm_at(keyword.start) is arm
    if keyword and is_beside and not declaration.may(Specifier.STANDARD_ATTRIBUTE):
        offset = min(offset, keyword.start)
    return file, offset


def add_hidden(builder: FixBuilder, declaration: Declaration) -> str:
    file, offset = _before_inline_macro(builder.model, declaration)
    # A directive can stand neither in a macro nor among its arguments.
    is_bare = file.code.count("(", 0, offset) == file.code.count(")", 0, offset)
    may_break = is_bare and not file.is_in_directive(offset)
    spelling = builder.macro("hidden", file, offset, alone=may_break)
    indent, is_guarded = indentation(file, offset), spelling.startswith("#")
    lines = "".join(f"{'' if x[0] == '#' else indent}{x}\n" for x in spelling.split("\n"))
    is_first = offset == declaration.tokens[declaration.specifiers_start].start
    fit = fit_of(builder.model, file, offset, len(spelling) + 1) if may_break else Fit.FITS
    is_too_long, is_in_the_way = fit is Fit.OVERFLOWS, fit is not Fit.FITS
    if may_break and starts_line(file, offset) and (is_guarded or (is_first and is_in_the_way)):
        builder.insert(file, logical_line_start(file, offset), lines, _OWN_LINE_RANK)
    elif is_guarded:
        start = len(file.data[:offset].rstrip(b" \t"))
        builder.insert(file, start, f"\n{lines}{indent}", _OWN_LINE_RANK)
        builder.replace(Span(file, start, offset), "")
    elif is_too_long and not (is_first or starts_line(file, offset) or is_aligned(file, offset)):
        builder.insert(file, offset, f"{spelling}\n{indent}")
    else:
        builder.insert(file, offset, f"{spelling} ")
    silence(builder, declaration)
    return _without_guard(spelling)


def _before_inline_macro(model: Model, declaration: Declaration) -> tuple[SourceFile, int]:
    """The attribute precedes `inline`, and so a macro for it too."""
    file, offset = specifier_place(declaration)
    span = lone_specifier(declaration, Specifier.INLINE, Specifier.FORCE_INLINE)
    if not span or span.file is not file or declaration.generator or span.end > offset:
        return file, offset
    is_next = not file.code[span.end : offset].strip()
    is_next = is_next and file.arm_at(span.start) is file.arm_at(offset)
    # In some build it may hold a standard attribute, which has to come first.
    is_plain = is_next and not _may_hold_brackets(model, file.code[span.start : span.end])
    return file, span.start if is_plain else offset


def _may_hold_brackets(model: Model, name: str) -> bool:
    reached = [name]
    for each in reached:
        for macro in model.project.macros.named(each):
            if "[" in macro.text:
                return True
            reached += [token.text for token in macro.body if token.text not in reached]
    return False


def _without_guard(spelling: str) -> str:
    return next(line for line in spelling.split("\n") if not line.startswith("#if"))


def warns_about_attribute(builder: FixBuilder, kernel: Declaration) -> bool:
    """Whether GCC would. nvcc 12 copies a template's attribute into stubs at the source's end."""
    file, start, _, _ = extent_of(kernel)
    still_on = builder.model.shared(Silencing).still_on(file, start, is_kernel=True)
    return _is_generic(kernel) and ATTRIBUTE_WARNING in still_on


def silence(builder: FixBuilder, declaration: Declaration) -> None:
    """A visibility attribute draws warnings where the declaration may turn out to be internal."""
    is_generic = _is_generic(declaration)
    is_kernel = is_generic and declaration.may(Specifier.KERNEL)
    may_be_internal = declaration.is_internal or extent_of(declaration).in_macro
    if (
        is_kernel
        or may_be_internal
        or (is_generic and may_have_internal_instance(builder.model, declaration))
    ):
        builder.silence(*start_of(declaration), is_kernel=is_kernel)


def start_of(declaration: Declaration) -> tuple[SourceFile, int]:
    """Where a pragma precedes all of it in every build."""
    file, start, end, _ = extent_of(declaration)
    return file, _under_same_conditions(file, start, end)[0]


def _is_generic(declaration: Declaration) -> bool:
    return declaration.is_templated or bool(declaration.template)


def can_enclose(model: Model, declaration: Declaration) -> bool:
    extent = extent_of(declaration)
    is_in_class = any(around.kind == "class" for around in declaration.lineage())
    # The use of a macro that writes only the head can be enclosed with the body that follows.
    macro, table = declaration.generator, model.project.macros
    is_part_of_macro = (
        macro is not None
        and not extent.in_macro
        and any(macro.name in table.expanding_to(mark) for mark in ";{}")
    )
    # The pragma would hide a class that the parameters declare.
    head = declaration.tokens[declaration.specifiers_start :]
    declares_class = any(token.text in ("struct", "class", "union") for token in head)
    is_member = is_in_class or bool(declaration.owner)
    return extent.is_under_one_condition and not (is_member or is_part_of_macro or declares_class)


def enclose(builder: FixBuilder, extent: Placement) -> str:
    """Puts the visibility pragma around a declaration, and gives the opening's spelling."""
    file, start, end, in_macro = extent
    alone = not in_macro and starts_line(file, start) and ends_line(file, end)
    opening = builder.macro("hidden_begin", file, start, alone=alone)
    closing = builder.macro("hidden_end", file, start, alone=alone)
    surround(builder, extent, (opening, OPENING_RANK), (closing, CLOSING_RANK))
    return _without_guard(opening)


def surround(
    builder: FixBuilder, extent: Placement, before: tuple[str, int], after: tuple[str, int]
) -> None:
    """Each text, with its rank, goes on a line of its own where there is room."""
    file, start, end, in_macro = extent
    (opening, opening_rank), (closing, closing_rank) = before, after
    indent = "" if opening.startswith("#") else indentation(file, start)
    if not in_macro and starts_line(file, start):
        builder.insert(file, above_comments(file, start), f"{indent}{opening}\n", opening_rank)
    else:
        builder.insert(file, start, f"{opening} ", opening_rank)
    if not in_macro and ends_line(file, end):
        builder.edits.append(line_after(file, end, indent + closing, closing_rank))
    else:
        builder.insert(file, end, f" {closing}", closing_rank)


def _under_same_conditions(file: SourceFile, start: int, end: int) -> tuple[int, int]:
    """Widens a range over the #if groups that hold only one of its ends."""

    def arms(offset: int) -> set[Arm]:
        arm = file.arm_at(offset)
        return set(arm.lineage()) if arm else set()

    at_start, at_end = arms(start), arms(end - 1)
    start = min([start, *(arm.group[0].directive_start for arm in at_start - at_end)])
    closers = [arm.group[-1].end for arm in at_end - at_start]
    return start, max([end, *(d.end for d in file.directives if d.start in closers)])
