"""The fix that the three `exposed-` rules share."""

from cccl_fix.analysis.entities import Entity, leading
from cccl_fix.analysis.exposure import Exposure
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.specifiers import Trait
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.edits import NoFixError, span_of
from cccl_fix.rewrite.placement import (
    lone_specifier,
    silence_around,
    specifier_place,
    written_specifier,
)


def hide(builder: FixBuilder, exposure: Exposure) -> str:
    entity = exposure.entity
    if exposure.veto:
        raise NoFixError(exposure.veto)
    if entity.first.shares_specifiers:
        raise NoFixError("it shares its declaration with another variable")
    spellings = [_mark_hidden(builder, declaration) for declaration in exposure.unmarked]
    if exposure.can_force_inline:
        spellings += force_inline(builder, entity)
    if exposure.unmarked and entity.may(Trait.KERNEL):
        # nvcc 12 copies a kernel's attribute to its specializations, where GCC warns about it.
        for specialization in entity.specializations:
            silence_around(builder, specialization)
    return "add " + " and ".join(f"`{spelling}`" for spelling in dict.fromkeys(spellings))


def _mark_hidden(builder: FixBuilder, declaration: Declaration) -> str:
    spelling = _use_kernel_macro(builder, declaration)
    if not spelling:
        place = specifier_place(declaration)
        spelling = builder.macro("hidden", *place)
        builder.insert(*place, f"{spelling} ")
    may_be_internal = declaration.may(Trait.STATIC) and not declaration.owner
    if declaration.is_templated or declaration.generator or may_be_internal:
        silence_around(builder, declaration)
    return spelling


def _use_kernel_macro(builder: FixBuilder, declaration: Declaration) -> str | None:
    keyword = written_specifier(declaration, Trait.KERNEL)
    span = lone_specifier(declaration, Trait.KERNEL)
    if not keyword or not span or keyword.is_macro or declaration.type.pointers:
        return None
    file, start, _ = span
    if file.conditions_at(start) - file.conditions_at(declaration.token.start):
        return None
    if spelling := builder.spelling.own_macro("kernel", file, start):
        builder.replace(span, spelling)
        return spelling
    following = declaration.tokens[declaration.tokens.index(keyword.last) + 1]
    if following.text == "void" and following.macro is keyword.last.macro:
        if spelling := builder.spelling.own_macro("void kernel", file, start):
            builder.replace(span_of(declaration.file, keyword.first, following), spelling)
    return spelling


def force_inline(builder: FixBuilder, entity: Entity) -> list[str]:
    spellings = []
    for declaration in leading(entity, builder.model.graph):
        place = specifier_place(declaration)
        plain = lone_specifier(declaration, Trait.INLINE)
        # A second `inline` is an error, so one that cannot be replaced is only added to.
        must_add = declaration.may(Trait.INLINE) and not plain
        spelling = builder.macro("always_inline" if must_add else "force_inline", *place)
        if plain:
            builder.replace(plain, spelling)
        else:
            builder.insert(*place, f"{spelling} ", rank=1)
        spellings.append(spelling)
    return spellings


def make_internal(builder: FixBuilder, exposure: Exposure) -> str:
    """For a kernel that every source would define again, and that most of them never launch."""
    if exposure.veto:
        raise NoFixError(exposure.veto)
    for declaration in exposure.entity.declarations:
        place = specifier_place(declaration)
        unused = builder.generated("MAYBE_UNUSED", *place)
        builder.insert(*place, f"static {unused} ")
    builder.hazards.append(
        "`static` gives each source a kernel of its own, which others cannot launch"
    )
    return "add `static`"
