"""Makes a kernel private, in the fewest words that are sure to do."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.analysis.kernels.interposition import Exposure
from cccl_fix.analysis.safety.internal_linkage import InternalLinkage, is_private_to_source
from cccl_fix.analysis.sema.linkage import Linkage
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import END_OF_FILE
from cccl_fix.preprocess.tokens import spell
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.definitions import MacroWriter
from cccl_fix.rewrite.edits import Span, span_of
from cccl_fix.rewrite.placement import (
    add_hidden,
    add_static,
    can_enclose,
    enclose,
    extent_of,
    lone_specifier,
    silence,
    specifier_place,
    warns_about_attribute,
    written_specifier,
)
from cccl_fix.rewrite.purposes import holds_void, may_mean
from cccl_fix.rewrite.silencing import Silencing
from cccl_fix.rewrite.style import style_of

_EXTERN = re.compile(r"\bextern\b(?!\s+__shared__)")


class _KernelMacro(NamedTuple):
    name: str
    span: Span
    """What it replaces."""
    may_be_static: bool = False
    may_hide: bool = True


def hide_kernel(builder: FixBuilder, exposure: Exposure) -> str:
    entity = exposure.entity
    if name := use_kernel_macro(builder, exposure):
        return f"declare it with `{name}`"
    if _takes_static(builder, exposure):
        for declaration in entity.declarations:
            add_static(builder, declaration)
        return "add `static`"
    enclosed = _needing_pragma(builder, exposure)
    if all(_takes_pragma(builder, d) for d in enclosed) and not _prefers_attribute(
        builder, enclosed
    ):
        names = [enclose(builder, extent_of(declaration)) for declaration in enclosed]
        return f"put it after `{names[0]}`"
    names = hide_declarations(builder, exposure)
    _silence_specializations(builder, exposure)
    return f"add `{names[0]}`"


def hide_declarations(builder: FixBuilder, exposure: Exposure) -> list[str]:
    enclosed = _needing_pragma(builder, exposure)
    if _reads_better_enclosed(builder, exposure) and all(
        _is_all_that_pragma_hides(builder, declaration) for declaration in enclosed
    ):
        return [enclose(builder, extent_of(declaration)) for declaration in enclosed]
    return [add_hidden(builder, declaration) for declaration in exposure.unmarked]


def _reads_better_enclosed(builder: FixBuilder, exposure: Exposure) -> bool:
    """Whether the attribute would have no macro, and need an #if or a warning turned off."""
    model, writer = builder.model, builder.model.shared(MacroWriter)
    places = [specifier_place(declaration) for declaration in exposure.unmarked]
    if any(builder.spelling.own_macro("hidden", *place) for place in places):
        return False
    is_template = exposure.entity.first.template == "template"
    # A declaration and its definition would take a pair each.
    is_one_pair = len(set(_needing_pragma(builder, exposure))) == 1
    if all(writer.needs_guard(*place) for place in places):
        return is_one_pair or is_template or exposure.entity.may(Specifier.KERNEL)
    if not is_template or not is_one_pair or exposure.entity.specializations:
        return False
    return all(
        style_of(model, file).has_many_pragmas
        and writer.is_written_out(file, offset)
        and model.shared(Silencing).still_on(file, offset, is_kernel=False)
        for file, offset in places
    )


def _is_all_that_pragma_hides(builder: FixBuilder, declaration: Declaration) -> bool:
    """It would hide what the body declares, too."""
    file, start, end, in_macro = extent_of(declaration)
    if declaration.kind != "function" or in_macro or _EXTERN.search(file.code, start, end):
        return False
    return can_enclose(builder.model, declaration)


def _needing_pragma(builder: FixBuilder, exposure: Exposure) -> list[Declaration]:
    """Under RDC, a pragma around the first declaration does not reach a later definition."""
    definitions = (d for d in exposure.entity.declarations if d.is_definition)
    is_hidden = builder.model.shared(Linkage).is_written_hidden
    every = [*exposure.unmarked, *definitions] if exposure.unmarked else []
    return [each for each in every if not is_hidden(each)] or every


def use_kernel_macro(builder: FixBuilder, exposure: Exposure) -> str | None:
    """Writes it in place of `__global__`, if the project has or asks for one that will do."""
    internal = builder.model.shared(InternalLinkage)
    chosen = {}
    for declaration in exposure.entity.declarations:
        macros = _without_new_warning(builder, declaration)
        usable = (m for m in macros if not m.may_be_static or internal.is_harmless(exposure))
        if macro := next(usable, None):
            chosen[declaration] = macro
        elif declaration in exposure.unmarked:
            return None
    # `static` may not follow a declaration that lacks it.
    is_mixed = len({macro.name for macro in chosen.values()}) > 1
    for declaration, macro in chosen.items():
        is_editable = builder.model.project.is_own(macro.span.file.path)
        if declaration in exposure.unmarked or (is_editable and not is_mixed):
            _write(builder, declaration, macro)
    if any(macro.may_hide for macro in chosen.values()):
        _silence_specializations(builder, exposure)
    return chosen[exposure.unmarked[0]].name


def _without_new_warning(builder: FixBuilder, kernel: Declaration) -> Iterator[_KernelMacro]:
    """Only a user who sets `macros.kernel` has asked for the attribute with its warning."""
    is_unwanted = not builder.spelling.configured("kernel") and _takes_pragma(builder, kernel)
    for macro in _kernel_macros(builder, kernel):
        if macro.may_hide and is_unwanted and warns_about_attribute(builder, kernel):
            builder.style.append(
                f"Kernel templates get a pragma where {macro.name} would draw -Wattributes from "
                f"nvcc 12. Set `macros.kernel` to use {macro.name} and turn that warning off."
            )
        else:
            yield macro


def _write(builder: FixBuilder, declaration: Declaration, macro: _KernelMacro) -> None:
    file, start, _ = macro.span
    if macro.name not in builder.spelling.own_macros("kernel", file, start):
        builder.define("kernel", file, start)
    builder.replace(macro.span, macro.name)
    builder.last_macro = macro.name
    if macro.may_hide:
        silence(builder, declaration)


def _kernel_macros(builder: FixBuilder, declaration: Declaration) -> Iterator[_KernelMacro]:
    """The best first."""
    keyword = written_specifier(declaration, Specifier.KERNEL)
    span = lone_specifier(declaration, Specifier.KERNEL)
    if not keyword or not span or declaration.type.pointers:
        return
    (file, start, _), spelling = span, builder.spelling
    house_style = spelling.configured("kernel")
    # Another macro for it may be there to vanish in some builds.
    meanings = {spell(m.body) for m in builder.model.project.macros.named(keyword.first.text)}
    if keyword.is_macro and not (house_style and meanings == {"__global__"}):
        return
    if file.conditions_at(start) - file.conditions_at(declaration.token.start):
        return
    names, seen_from = list(spelling.own_macros("kernel", file, start)), (file, start)
    writer = builder.model.shared(MacroWriter)
    if not names and (home := writer.reachable_home(file, start)):
        seen_from = (home, END_OF_FILE)
        at_home = spelling.own_macros("kernel", *seen_from)
        names = [name for name in at_home if writer.keeps_meaning(name, home, file)]
    is_missing = house_style and house_style not in names
    if is_missing and writer.may_define(house_style or "", "kernel"):
        yield _KernelMacro(house_style or "", span)
    following = declaration.tokens[declaration.tokens.index(keyword.last) + 1]
    for name in names:
        readings = spelling.readings(name, *seen_from)
        if readings is None:
            yield _KernelMacro(name, span)
            continue
        meaning = (may_mean(readings, Specifier.STATIC), may_mean(readings, Specifier.HIDDEN))
        if not holds_void(readings):
            yield _KernelMacro(name, span, *meaning)
        elif following.text == "void" and following.macro is keyword.last.macro:
            yield _KernelMacro(name, span_of(declaration.file, keyword.first, following), *meaning)


def _takes_static(builder: FixBuilder, exposure: Exposure) -> bool:
    """In a header it would give each source, also outside the tree, a kernel of its own."""
    model = builder.model
    is_private = is_private_to_source(model, exposure.entity)
    return is_private and model.shared(InternalLinkage).is_harmless(exposure)


def _takes_pragma(builder: FixBuilder, declaration: Declaration) -> bool:
    """Whether to hide a kernel template with `#pragma GCC visibility`.

    nvcc 12 copies an attribute into stubs at the end of the source. There GCC warns about it,
    and only a warning that stays turned off cures that.
    """
    return declaration.template == "template" and can_enclose(builder.model, declaration)


def _prefers_attribute(builder: FixBuilder, declarations: list[Declaration]) -> bool:
    """The project has a macro for the attribute, and has turned its warning off."""
    return all(
        builder.spelling.own_macro("hidden", *extent_of(declaration)[:2])
        and not warns_about_attribute(builder, declaration)
        for declaration in declarations
    )


def _silence_specializations(builder: FixBuilder, exposure: Exposure) -> None:
    """nvcc 12 copies a kernel's attribute to them, and GCC warns about it there."""
    for specialization in exposure.entity.specializations:
        silence(builder, specialization)
