"""The fix that the three `exposed-` rules share."""

from itertools import chain

from cccl_fix.analysis.entities import Entity, leading
from cccl_fix.analysis.exposure import Exposure
from cccl_fix.analysis.model import Model
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.edits import NoFixError, removal, span_of
from cccl_fix.rewrite.placement import (
    enclose,
    extent_of,
    is_silenced,
    lone_specifier,
    silence_around,
    specifier_place,
    written_specifier,
)
from cccl_fix.rewrite.spelling import Purpose


def hide(builder: FixBuilder, exposure: Exposure) -> str:
    entity = exposure.entity
    if exposure.veto:
        raise NoFixError(exposure.veto)
    if entity.first.shares_specifiers:
        raise NoFixError("it shares its declaration with another variable")
    if exposure.needs_static:
        return _make_static(builder, exposure)
    # Under RDC, a pragma around the first declaration does not reach a later definition.
    enclosed = [*exposure.unmarked, *(d for d in entity.declarations if d.is_definition)]
    if exposure.unmarked and all(_takes_pragma(builder, d) for d in enclosed):
        extents = map(extent_of, enclosed)
        names = [enclose(builder, extent, "HIDDEN_BEGIN", "HIDDEN_END") for extent in extents]
        return f"put it after `{names[0]}`"
    spellings = [_mark_hidden(builder, declaration) for declaration in exposure.unmarked]
    if exposure.can_force_inline:
        spellings += force_inline(builder, entity)
    if exposure.unmarked and entity.may(Specifier.KERNEL):
        # nvcc 12 copies a kernel's attribute to its specializations, where GCC warns about it.
        for specialization in entity.specializations:
            silence_around(builder, specialization)
        if any(_stub_warns(builder, declaration) for declaration in exposure.unmarked):
            builder.hazards.append("nvcc 12 warns about the attribute, and the pragma has no place")
    return "add " + " and ".join(f"`{spelling}`" for spelling in dict.fromkeys(spellings))


def _make_static(builder: FixBuilder, exposure: Exposure) -> str:
    """nvcc warns about a visibility attribute beside `static`, so that has to go."""
    for declaration in exposure.entity.declarations:
        word = "static" * (declaration in exposure.unmarked)
        attribute = lone_specifier(declaration, Specifier.HIDDEN)
        if attribute and word:
            builder.replace(attribute, word)
        elif attribute:
            builder.edits.append(removal(attribute))
        elif word:
            builder.insert(*specifier_place(declaration), f"{word} ")
        if declaration.may(Specifier.HIDDEN) and not attribute:
            silence_around(builder, declaration)
    return "add `static`"


def _takes_pragma(builder: FixBuilder, declaration: Declaration) -> bool:
    """Whether to hide a kernel template with `#pragma GCC visibility`.

    nvcc 12 copies an attribute into stubs at the end of the source. There GCC warns about it if
    the source has a plain kernel too, and only a warning that stays turned off cures that.
    """
    if not (declaration.may(Specifier.KERNEL) and declaration.template == "template"):
        return False
    extent = extent_of(declaration)
    is_in_class = any(around.kind == "class" for around in declaration.lineage())
    is_part_of_macro = declaration.generator is not None and not extent.in_macro
    # The pragma would hide a class that the parameters declare.
    head = declaration.tokens[declaration.specifiers_start :]
    declares_class = any(token.text in ("struct", "class", "union") for token in head)
    if is_in_class or is_part_of_macro or declares_class or not extent.is_under_one_condition:
        return False
    purposes: tuple[Purpose, ...] = ("kernel", "void kernel", "hidden")
    if not any(builder.spelling.own_macro(p, extent.file, extent.start) for p in purposes):
        return not is_silenced(builder, declaration)
    return _stub_warns(builder, declaration)


def _stub_warns(builder: FixBuilder, declaration: Declaration) -> bool:
    if declaration.template != "template" or is_silenced(builder, declaration):
        return False
    return declaration.may(Specifier.FRIEND) or builder.model.shared(_has_plain_kernel)


def _has_plain_kernel(model: Model) -> bool:
    project = model.project
    own = sum(file.bit for file in project.files if project.roles.owner(file.path) == project.root)
    libraries = model.scope.libraries
    found = chain(*(model.kernels.declared_in(own & part) for part in (libraries, ~libraries)))
    plain = (model.lookup.entity(kernel) for kernel in found if not kernel.is_templated)
    return any(not kernel.first.is_templated and kernel.definitions for kernel in plain)


def _mark_hidden(builder: FixBuilder, declaration: Declaration) -> str:
    spelling = _use_kernel_macro(builder, declaration)
    if not spelling:
        place = specifier_place(declaration)
        spelling = builder.macro("hidden", *place)
        builder.insert(*place, f"{spelling} ")
    if (
        declaration.is_templated
        or extent_of(declaration).in_macro
        or declaration.is_static_non_member
    ):
        silence_around(builder, declaration)
    return spelling


def _use_kernel_macro(builder: FixBuilder, declaration: Declaration) -> str | None:
    keyword = written_specifier(declaration, Specifier.KERNEL)
    span = lone_specifier(declaration, Specifier.KERNEL)
    if not keyword or not span or keyword.is_macro or declaration.type.pointers:
        return None
    file, start, _ = span
    if file.conditions_at(start) - file.conditions_at(declaration.token.start):
        return None
    if spelling := builder.spelling.own_macro("kernel", file, start):
        builder.replace(span, spelling)
        return spelling
    following = declaration.tokens[declaration.tokens.index(keyword.last) + 1]
    has_void = following.text == "void" and following.macro is keyword.last.macro
    if has_void and (spelling := builder.spelling.own_macro("void kernel", file, start)):
        builder.replace(span_of(declaration.file, keyword.first, following), spelling)
    return spelling


def force_inline(builder: FixBuilder, entity: Entity) -> list[str]:
    spellings = []
    for declaration in leading(entity, builder.model.graph):
        place = specifier_place(declaration)
        plain = lone_specifier(declaration, Specifier.INLINE)
        # A second `inline` is an error, so one that cannot be replaced is only added to.
        must_add = declaration.may(Specifier.INLINE) and not plain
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
    for declaration in (d for d in exposure.entity.declarations if not d.qualifiers):
        place = specifier_place(declaration)
        unused = builder.generated("MAYBE_UNUSED", *place)
        builder.insert(*place, f"static {unused} ")
    builder.hazards.append(
        "`static` gives each source a kernel of its own, which others cannot launch"
    )
    return "add `static`"
