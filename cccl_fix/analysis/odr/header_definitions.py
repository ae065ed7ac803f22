"""The definitions in headers that give every including source a strong symbol."""

from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import is_const
from cccl_fix.analysis.project.host_compilers import suits_plain_compiler
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.safety.hiding import Hazards
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.imports import bodiless_declarations, sees_a_body
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import defines_function, is_host_code
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import DEVICE_RDC, HOST, NVCC, PLAIN_CXX

_NOT_STRONG = (Specifier.INLINE, Specifier.CONSTEXPR, Specifier.STATIC)
_MAY_REPEAT = ("weak", "__weak__", "selectany", "gnu_inline", "__gnu_inline__")


class StrongDefinition(NamedTuple):
    declaration: Declaration
    targets: int
    """Those in which it is strong."""


def shared_definitions(model: Model) -> Iterator[StrongDefinition]:
    """Those in reported headers that two sources of one program can include."""
    sharing, query = model.shared(Sharing), queries.external_definitions()
    headers = [f for f in model.graph.members(model.scope.reported) if f.is_header]
    for header in headers:
        if not model.reader.ask(header, query) or not sharing.is_shared(header):
            continue
        if model.scope.runtime_compiled.only(header) or header.scan.is_template:
            continue
        found = strong_definitions(model, header)
        if sharing.linked_pair(header) or not _is_implementation(model, found):
            yield from found


def strong_definitions(model: Model, header: SourceFile) -> list[StrongDefinition]:
    declared = model.reader.ask(header, queries.external_definitions())
    found = (StrongDefinition(each, _strong_targets(model, each)) for each in declared)
    return [each for each in found if each.targets]


def _strong_targets(model: Model, definition: Declaration) -> int:
    targets = definition.presence.usually & ~_not_strong(definition)
    if not targets or _has_unknown_macro(model, definition):
        return 0
    targets &= model.shared(Sharing).usual_targets(definition.file, definition.token.start)
    if definition.kind == "variable":
        targets &= DEVICE_RDC * _is_mutable_on_device(model, definition)
    elif definition.name == "main":
        return 0
    elif targets == PLAIN_CXX:
        targets *= is_host_code(definition) and suits_plain_compiler(model, definition.file)
    for other in _redeclarations(model, definition) if targets else ():
        if other.unknown_macros or _may_repeat(model, other):
            return 0
        # In a class, `static` says nothing about linkage.
        targets &= ~_not_strong(other, _NOT_STRONG[: 2 if other.owner else 3])
    return targets


def _not_strong(declaration: Declaration, specifiers: tuple[Specifier, ...] = _NOT_STRONG) -> int:
    found = 0
    for specifier in specifiers:
        found |= declaration.specifiers.maybe(specifier)
    return found


def _redeclarations(model: Model, definition: Declaration) -> list[Declaration]:
    """Itself too. A full specialization takes no `inline` from its template."""
    if definition.kind == "variable" or definition.template:
        return [definition]
    return (
        _declared_inline_nearby(model, definition) or model.lookup.entity(definition).declarations
    )


def _declared_inline_nearby(model: Model, definition: Declaration) -> list[Declaration]:
    """Looking where its class and its types are named spares a search for every operator."""
    file, signature = definition.file, Entity([definition]).signature
    near = model.graph.reach(file) | model.graph.seen_by(file)
    for parts in (definition.qualifiers, *(p.type.name for p in definition.parameters)):
        near &= model.reader.files_with(parts[-1:]) if parts else near
    found = model.reader.named(definition.name, in_classes=True, within=near)
    return [
        other
        for other in found
        if other.scope == definition.scope and other.may(Specifier.INLINE)
        if other.is_const_method == definition.is_const_method and not other.is_definition
        if Entity([other]).signature == signature
    ]


def _may_repeat(model: Model, declaration: Declaration) -> bool:
    words = {spelling for word in _MAY_REPEAT for spelling in model.reader.spellings(word)}
    return any(token.text in words for token in declaration.tokens)


def _has_unknown_macro(model: Model, definition: Declaration) -> bool:
    """Such a macro may say `inline`, open a scope, or give it another name in each source."""
    if definition.unknown_macros or not definition.name:
        return True
    file, lineage = definition.file, definition.lineage()
    made = filter(None, (token.macro for each in lineage for token in each.tokens))
    if any(not m.file.is_header or not model.graph.may_see(file, m.file) for m in made):
        return True
    if any(_looks_like_macro(each.name) for each in lineage[1:] if not each.may(Specifier.INLINE)):
        return True
    is_special = definition.name.lstrip("~") in definition.qualifiers[-1:]
    written = definition.type.name
    if is_special or not written:
        # Only a constructor and its like have no type, as `TEST(suite, name) {` has none.
        return bool(written) or not definition.qualifiers
    return _looks_like_macro(written[0]) and not model.reader.named(written[0], "type")


def _looks_like_macro(name: str) -> bool:
    return name.isupper() and "_" in name


def _is_mutable_on_device(model: Model, variable: Declaration) -> bool:
    if variable.may(Specifier.EXTERN) or variable.qualifiers or variable.may(Specifier.EXTERN_C):
        return False
    return is_device_variable(model, variable) and not is_const(model, variable)


def is_device_variable(model: Model, variable: Declaration) -> bool:
    """In `__device__`, `__constant__` or `__managed__` memory."""
    if variable.may(Specifier.OTHER_MEMORY):
        managed = model.reader.spellings("__managed__")
        return any(token.text in managed for token in variable.tokens)
    return variable.may(Specifier.DEVICE) or variable.may(Specifier.CONSTANT_MEMORY)


def _is_implementation(model: Model, found: list[StrongDefinition]) -> bool:
    """Whether the header defines what others only declare, and so is meant for one source."""
    return any(next(importers(model, each.declaration), None) for each in found)


def importers(model: Model, definition: Declaration) -> Iterator[Declaration]:
    """The declarations through which a source may link to it without seeing it."""
    if definition.kind == "variable":
        others = (d for d in _namesakes(model, definition) if d.may(Specifier.EXTERN))
    elif definition.template or not definition.is_definition:
        entity = model.lookup.entity(definition)
        declared = entity.specializations if definition.template else entity.declarations
        others = (d for d in declared if not defines_function(d))
    else:
        return bodiless_declarations(model, model.lookup.entity(definition))
    return (other for other in others if not sees_a_body(model, other, [definition]))


def _namesakes(model: Model, definition: Declaration) -> Iterator[Declaration]:
    named = model.reader.named(definition.name)
    return (d for d in named if d is not definition and d.scope == definition.scope)


def is_confirmed(model: Model, found: StrongDefinition) -> bool:
    """libclang reads nvcc's host pass, and says nothing of the others."""
    facts = model.compiler.facts(found.declaration)
    if facts is None:
        return True
    if found.declaration.kind == "variable":
        return not facts.type.is_const and not facts.type.is_internal
    return not facts.is_internal and not (facts.is_inline and found.targets & HOST)


def linking_hazards(model: Model, definition: Declaration) -> Iterator[str]:
    """An inline definition is emitted only where it is used, and merges with its namesakes."""
    hazards = model.shared(Hazards)
    if other := next(importers(model, definition), None):
        yield f"{model.place(other)} declares it without a definition, so others may link to it"
    if twin := next(_twins(model, definition), None):
        yield f"{model.place(twin)} defines another `{definition.qualified_name}`"
    yield from hazards.of_lookup(definition)
    yield from hazards.of_scope(definition)
    if (macro := definition.generator) and any(
        use.file is not definition.file for use in model.reader.written_by(macro)
    ):
        yield f"`{macro.name}` writes definitions in other files too"


def _twins(model: Model, definition: Declaration) -> Iterator[Declaration]:
    signature = Entity([definition]).signature
    for other in _namesakes(model, definition):
        is_defined = defines_function(other) or (
            other.kind == "variable" and not other.may(Specifier.EXTERN)
        )
        is_elsewhere = other.file is not definition.file and not other.is_internal
        is_alike = not other.template and Entity([other]).signature == signature
        if is_defined and is_elsewhere and is_alike:
            yield other


def function_hazards(model: Model, function: Declaration) -> Iterator[str]:
    """Why the linker may not be free to keep any one source's copy."""
    yield from linking_hazards(model, function)
    entity = model.lookup.entity(function)
    if entity.may(Specifier.EXPORTED):
        yield "it is exported on purpose, and an inline function that nothing uses is left out"
    if entity.may(Specifier.NO_INLINE):
        yield "a compiler may warn about `inline` beside `noinline`"
    for name in model.reader.body(function, NVCC).names:
        for variable in model.lookup.declarations(name.parts, function, "variable"):
            if (
                variable.kind == "variable"
                and variable.is_internal
                and not is_const(model, variable)
            ):
                place = model.place(variable)
                yield f"it would use one source's copy of `{variable.name}` at {place} for all"
    if given := _words_in(model, function) & model.shared(Sharing).set_by_sources(function.file):
        yield f"its copies can differ between sources: it depends on `{min(given)}`"


def _words_in(model: Model, function: Declaration) -> set[str]:
    """Also those in the conditions inside it."""
    file = function.file
    arms = file.arms_within(function.tokens[0].start, function.last_token.end)
    written = (each.written for each in model.reader.ask(file, queries.ingredients(function)))
    return {t.text for tokens in written for t in tokens}.union(*(arm.names for arm in arms))
