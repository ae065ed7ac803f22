"""The fix that the `exposed-` rules share."""

from cccl_fix.analysis.kernels.interposition import Exposure
from cccl_fix.analysis.odr.constants import with_specializations
from cccl_fix.analysis.safety.internal_linkage import InternalLinkage
from cccl_fix.analysis.sema.entities import Entity, leading
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.constants import replaceable
from cccl_fix.rewrite.edits import NoFixError, Span, removal
from cccl_fix.rewrite.kernels import hide_declarations, hide_kernel, use_kernel_macro
from cccl_fix.rewrite.pairs import CLOSING_RANK, OPENING_RANK
from cccl_fix.rewrite.placement import (
    add_static,
    add_static_unused,
    extent_of,
    lone_specifier,
    specifier_place,
    start_of,
    surround,
)

_SPACES = ("__host__", "__device__")


def hide(builder: FixBuilder, exposure: Exposure) -> str:
    entity = exposure.entity
    if exposure.veto:
        raise NoFixError(exposure.veto)
    if entity.first.shares_specifiers:
        raise NoFixError("it shares its declaration with another variable")
    is_static_in_vain = entity.first.ignores_static and entity.may(Specifier.STATIC)
    if exposure.needs_static or is_static_in_vain or _only_its_source_calls(builder, exposure):
        return make_static(builder, entity, exposure.unmarked)
    if exposure.unmarked and entity.may(Specifier.KERNEL):
        return hide_kernel(builder, exposure)
    spellings = hide_declarations(builder, exposure)
    if exposure.can_force_inline:
        spellings += force_inline(builder, entity)
    return "add " + " and ".join(f"`{spelling}`" for spelling in dict.fromkeys(spellings))


def _only_its_source_calls(builder: FixBuilder, exposure: Exposure) -> bool:
    if exposure.kind != "pointer" or exposure.can_force_inline or exposure.subject.file.is_header:
        return False
    return not exposure.partners() and builder.model.shared(InternalLinkage).is_harmless(exposure)


def make_static(builder: FixBuilder, entity: Entity, unmarked: list[Declaration]) -> str:
    """nvcc warns about a visibility attribute beside `static`, so that has to go."""
    if entity.first.ignores_static:
        return _put_in_unnamed_namespace(builder, entity)
    for declaration in entity.declarations:
        attribute = lone_specifier(declaration, Specifier.HIDDEN)
        if attribute and declaration in unmarked and _is_in_every_build(attribute, declaration):
            builder.replace(attribute, "static")
        else:
            if attribute:
                builder.edits.append(removal(attribute))
            if declaration in unmarked:
                add_static(builder, declaration)
        if declaration.may(Specifier.HIDDEN) and not attribute:
            builder.silence(*start_of(declaration))
    return "add `static`"


def _is_in_every_build(specifier: Span, declaration: Declaration) -> bool:
    file, start, _ = specifier
    if declaration.generator:
        return True
    return file.conditions_at(start) <= file.conditions_at(declaration.token.start)


def _put_in_unnamed_namespace(builder: FixBuilder, entity: Entity) -> str:
    variable = entity.first
    extent = extent_of(variable)
    specializations = with_specializations(builder.model, variable)[1:]
    if extent.in_macro or specializations or not extent.is_under_one_condition:
        raise NoFixError("only an unnamed namespace gives each source its own variable template")
    spans = replaceable(variable, Specifier.STATIC, Specifier.INLINE, Specifier.HIDDEN)
    builder.edits += map(removal, spans)
    # With the ranks of the visibility pragmas, it would share a pair with its neighbour.
    surround(builder, extent, ("namespace {", OPENING_RANK + 1), ("}", CLOSING_RANK - 1))
    return "put it in an unnamed namespace"


def force_inline(builder: FixBuilder, entity: Entity) -> list[str]:
    spellings = []
    for declaration in leading(entity, builder.model.graph):
        place = specifier_place(declaration)
        plain = lone_specifier(declaration, Specifier.INLINE)
        # A second `inline` is an error, so one that cannot be replaced is only added to.
        must_add = declaration.may(Specifier.INLINE) and not plain
        if must_add:
            spelling = builder.macro("always_inline", *place)
        elif not builder.spelling.own_macro("force_inline", *place) and _is_cuda(
            builder, declaration
        ):
            spelling = "__forceinline__"
        else:
            spelling = builder.macro("force_inline", *place)
        if plain:
            builder.replace(plain, spelling)
        else:
            builder.insert(*place, f"{spelling} ", rank=1)
        spellings.append(spelling)
    return spellings


def _is_cuda(builder: FixBuilder, declaration: Declaration) -> bool:
    """Whether it has one of CUDA's keywords, and no shim for other compilers supplies that."""
    if builder.spelling.configured("force_inline") or not declaration.has_keyword(*_SPACES):
        return False
    return all(file.macro_names.isdisjoint(_SPACES) for file in builder.model.project.files)


def make_internal(builder: FixBuilder, exposure: Exposure) -> str:
    """For a kernel that every source would define again, and that most of them never launch."""
    if exposure.veto:
        raise NoFixError(exposure.veto)
    for declaration in (d for d in exposure.entity.declarations if not d.qualifiers):
        add_static_unused(builder, exposure.entity, declaration)
    if builder.spelling.configured("kernel") and exposure.unmarked:
        use_kernel_macro(builder, exposure)
    builder.hazards += builder.model.shared(InternalLinkage).of_kernel_in_header(exposure.entity)
    return "add `static`"
