"""The definitions in headers that give every including source a strong symbol."""

import re
from collections.abc import Iterator
from itertools import chain, filterfalse
from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import is_internal_by_const, is_volatile, through_aliases
from cccl_fix.analysis.odr.direct_objects import definitions_in
from cccl_fix.analysis.odr.selection import is_selected_by_sources
from cccl_fix.analysis.project.host_compilers import suits_plain_compiler
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.project.toolkit_names import is_of_toolkit
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.imports import bodiless_declarations, sees_a_body
from cccl_fix.analysis.sema.linkage import Linkage
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import defines_function, device_targets, is_host_code
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.directives import cover_every_build
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import ANY_HOST, DEVICE_RDC, HOST, PLAIN_CXX

_NOT_STRONG = (Specifier.INLINE, Specifier.CONSTEXPR, Specifier.STATIC)
_CLASS_KEYS = ("class", "struct", "union")
_MAY_REPEAT = ("weak", "__weak__", "selectany", "gnu_inline", "__gnu_inline__")


class StrongDefinition(NamedTuple):
    declaration: Declaration
    targets: int
    """Those in which it is strong."""


def shared_definitions(model: Model) -> Iterator[StrongDefinition]:
    """Those in reported headers that two sources of one program can include."""
    sharing, graph = model.shared(Sharing), model.graph
    # A source that a header includes is as good as a header.
    included = graph.reach_of(filter(sharing.acts_as_header, graph.files))
    for header in graph.members(model.scope.reported & included):
        if header.is_named_as_header and not header.is_header:
            continue
        if not _candidates(model, header):
            continue
        if not sharing.is_public(header) and not sharing.linked_pair(header):
            continue
        if model.scope.runtime_compiled.only(header) or header.scan.is_template:
            continue
        found = strong_definitions(model, header)
        if sharing.linked_pair(header) or not _is_implementation(model, header, found):
            yield from (d for d in found if not is_selected_by_sources(model, d.declaration))


def strong_definitions(model: Model, header: SourceFile) -> list[StrongDefinition]:
    declared = _candidates(model, header)
    found = (StrongDefinition(each, _strong_targets(model, each)) for each in declared)
    return [each for each in found if each.targets]


def _candidates(model: Model, header: SourceFile) -> list[Declaration]:
    """By their own heads, and the constants that a header which it includes declares `extern`."""
    reader, graph = model.reader, model.graph
    found = list(model.shared(definitions_in, header))
    for other in graph.members(model.shared(_with_extern_constants) & graph.reach(header)):
        for name in reader.ask(other, queries.extern_constants()) if other is not header else ():
            if reader.files_with([name]) & header.bit:
                named = reader.named(name, "variable", within=header.bit)
                found += [d for d in named if d.kind == "variable" and d.is_definition]
    plain = (d for d in dict.fromkeys(found) if not d.is_internal and not d.is_templated)
    return [d for d in plain if not _is_exposed_kernel(model, d)]


def _is_exposed_kernel(model: Model, definition: Declaration) -> bool:
    """`exposed-kernel` reports such a one, and its `static` cures both faults."""
    if not definition.may(Specifier.KERNEL) or definition.template:
        return False
    declarations = model.lookup.entity(definition).declarations
    return not any(map(model.shared(Linkage).is_written_hidden, declarations))


def _with_extern_constants(model: Model) -> int:
    reader, graph = model.reader, model.graph
    files = graph.members(reader.files_with(["extern"]) & graph.headers)
    return sum(file.bit for file in files if reader.ask(file, queries.extern_constants()))


def _strong_targets(model: Model, definition: Declaration) -> int:
    sharing, at = model.shared(Sharing), definition.token.start
    is_switched_on = sharing.is_switched_on_twice(definition.file, at) or _is_in_every_arm(
        model, definition
    )
    presence = definition.presence
    on_some_gpu = _for_other_architectures(model, definition)
    targets = presence.maybe if is_switched_on else presence.usually | on_some_gpu
    if _defines_constexpr_member(definition):
        return sharing.usual_targets(definition.file, at) & _before_cxx17(model, definition)
    targets &= ~_not_strong(definition)
    if (
        not targets
        or _has_unknown_macro(model, definition)
        or _is_named_by_sources(model, definition)
    ):
        return 0
    if not is_switched_on:
        targets &= sharing.usual_targets(definition.file, at) | on_some_gpu
    if definition.kind == "variable":
        targets &= _strong_targets_of_variable(model, definition)
    elif definition.name == "main" and not definition.scope:
        return 0
    if targets == PLAIN_CXX:
        is_for_host = definition.kind == "variable" or is_host_code(definition)
        if not (is_for_host and suits_plain_compiler(model, definition.file)):
            return 0
    for other in _redeclarations(model, definition) if targets else ():
        if other.unknown_macros or _may_repeat(model, other):
            return 0
        # In a class, `static` says nothing about linkage.
        targets &= ~_not_strong(other, _NOT_STRONG[: 2 if other.owner else 3])
    return targets


def _for_other_architectures(model: Model, definition: Declaration) -> int:
    """As under `#if __CUDA_ARCH__ < 600`. The usual build has just one."""
    presence, query = definition.presence, queries.is_for_some_architecture(definition)
    is_open = presence.maybe & ~presence.usually & DEVICE_RDC and device_targets(definition)
    return DEVICE_RDC if is_open and model.reader.ask(definition.file, query) else 0


def _is_in_every_arm(model: Model, definition: Declaration) -> bool:
    """A source may choose among its bodies, and still gets one."""
    file = definition.file
    arm = file.arm_at(definition.token.start)
    if not arm or not arm.group[1:] or definition.kind != "function" or definition.template:
        return False
    bodies = model.lookup.entity(definition).declarations
    strong = [d for d in bodies if d.is_definition and d.file is file and not _not_strong(d)]
    is_chosen = any(model.shared(Sharing).is_switch(name, file) for name in arm.group[0].names)
    return is_chosen and cover_every_build([file.conditions_at(d.token.start) for d in strong])


def _defines_constexpr_member(definition: Declaration) -> bool:
    """As `constexpr int S::sizes[];` does until C++17, which makes the member inline."""
    is_member = definition.kind == "variable" and definition.qualifiers and not definition.template
    return bool(is_member) and definition.has_keyword("constexpr") and not definition.is_definition


def _before_cxx17(model: Model, definition: Declaration) -> int:
    """The host's targets, if the build plainly has an older dialect."""
    sources = model.shared(Sharing).linked_pair(definition.file) or ()
    known = model.project.settings.build.cxx_standard
    standards = [known or model.project.build_files.cxx_standard(each.path) for each in sources]
    return ANY_HOST if standards and all(each in (11, 14) for each in standards) else 0


def _is_named_by_sources(model: Model, definition: Declaration) -> bool:
    """Whether its name is made from a macro that each includer sets for itself."""
    token, file = definition.token, definition.file
    if not token.macro:
        return False
    written = re.findall(r"\w+", file.code[token.start : token.end])
    includers = model.graph.seen_by(file) & ~model.graph.reach(file)
    return any(m.file.bit & includers for word in written for m in model.project.macros.named(word))


def _not_strong(declaration: Declaration, specifiers: tuple[Specifier, ...] = _NOT_STRONG) -> int:
    found = 0
    is_external = declaration.type.is_reference or declaration.may(Specifier.EXTERN)
    if declaration.kind == "variable" and is_external and not declaration.owner:
        # On such a variable, `constexpr` neither implies `inline` nor makes it internal.
        specifiers = tuple(each for each in specifiers if each is not Specifier.CONSTEXPR)
    for specifier in specifiers:
        found |= declaration.specifiers.maybe(specifier)
    return found


def _redeclarations(model: Model, definition: Declaration) -> list[Declaration]:
    """Itself too. A full specialization takes no `inline` from its template."""
    if definition.template:
        return [definition]
    if definition.kind == "variable":
        # Only one of the two has a value, so a member with one is another specialization's.
        members = _in_class(model, definition)
        return [
            definition,
            *(m for m in members if not (m.is_definition and definition.is_definition)),
        ]
    return (
        _declared_inline_nearby(model, definition) or model.lookup.entity(definition).declarations
    )


def _in_class(model: Model, variable: Declaration) -> list[Declaration]:
    """Where a static member is declared."""
    owners = model.lookup.written_owners(variable)
    return [member for owner in owners for member in model.reader.members(owner, variable.name)]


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
        if other.ref_qualifier == definition.ref_qualifier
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
    others = (macro.file for macro in made if macro.file is not file)
    if any(not home.is_header or not model.graph.may_see(file, home) for home in others):
        return True
    if any(_may_be_macro(model, each) for each in lineage[1:] if not each.may(Specifier.INLINE)):
        return True
    is_special = definition.name.lstrip("~") in definition.qualifiers[-1:]
    written = definition.type.name
    if is_special or not written:
        # Only a constructor and its like have no type, as `TEST(suite, name) {` has none.
        return bool(written) or not definition.qualifiers
    # `class EXPORT Widget;` reads as an object of the class `EXPORT`.
    is_bare = not (definition.is_definition or definition.type.pointers or written[0].islower())
    is_after_key = is_bare and definition.tokens[0].text in _CLASS_KEYS
    may_be_macro = is_after_key or looks_like_macro(written[0])
    if not may_be_macro or is_of_toolkit(model, written[0], file):
        return False
    return not model.reader.named(written[0], "type")


def _may_be_macro(model: Model, scope: Declaration) -> bool:
    """Capitals alone do not make the name of a namespace a macro."""
    name = scope.name
    if not looks_like_macro(name):
        return False
    is_tested = any(name in arm.names for arm in scope.file.arms)
    says_so = not {"NAMESPACE", "NS"}.isdisjoint(name.split("_"))
    return is_tested or says_so or bool(model.project.macros.named(name))


def looks_like_macro(name: str) -> bool:
    return name.isupper() and "_" in name


def _strong_targets_of_variable(model: Model, variable: Declaration) -> int:
    is_extern = variable.may(Specifier.EXTERN) or variable.may(Specifier.EXTERN_C)
    if is_device_variable(model, variable):
        is_strong = not (is_extern or variable.qualifiers or is_internal_by_const(model, variable))
        return DEVICE_RDC if is_strong else 0
    if variable.may(Specifier.OTHER_MEMORY) or not _is_object(model, variable):
        return 0
    # Without an initializer these only declare it: [basic.def] and [temp.expl.spec].
    if (is_extern or variable.template) and not variable.is_definition:
        return 0
    # Otherwise `const` gives internal linkage: [basic.link].
    is_external = is_extern or variable.qualifiers or variable.type.is_reference
    if is_external or not is_internal_by_const(model, variable):
        return ANY_HOST
    return ANY_HOST if _is_declared_extern(model, variable) else 0


def _is_declared_extern(model: Model, variable: Declaration) -> bool:
    earlier = model.reader.named(variable.name, within=model.graph.reach(variable.file))
    return any(d.may(Specifier.EXTERN) and d.scope == variable.scope for d in earlier)


def _is_object(model: Model, variable: Declaration) -> bool:
    """As opposed to a local of a function that includes the file, or to a function."""
    if variable.parent is None and variable.file in model.graph.includes_in_braces:
        return False
    # nvcc gives each source its own texture and surface references.
    name = variable.type.name
    if name in (("texture",), ("surface",)) and not model.lookup.declarations(name, variable):
        return False
    if variable.is_definition or variable.type.pointers:
        return True
    types = list(through_aliases(model, variable))
    named = model.lookup.declarations(types[-1].name, variable) if types[-1].name else []
    words = types[-1].words
    if words[:2] == ("decltype", "(") and words[-1] == ")":
        return not _may_be_function(model, words[2:-1], variable)
    is_function = "(" in words and not {"*", "<"}.intersection(words)
    return not is_function and all(each.kind != "function" for each in named)


def _may_be_function(model: Model, operand: tuple[str, ...], context: Declaration) -> bool:
    """In `decltype`, only a name gives a function's type. Other expressions give an object's."""
    parts = tuple(word for word in operand if word != "::")
    if not all(part.isidentifier() for part in parts):
        return False
    found = model.lookup.declarations(parts, context) if parts else []
    return not found or any(each.kind != "variable" for each in found)


def is_device_variable(model: Model, variable: Declaration) -> bool:
    """In `__device__`, `__constant__` or `__managed__` memory."""
    if variable.may(Specifier.OTHER_MEMORY):
        managed = model.reader.spellings("__managed__")
        return any(token.text in managed for token in variable.tokens)
    return variable.may(Specifier.DEVICE) or variable.may(Specifier.CONSTANT_MEMORY)


def _is_implementation(model: Model, header: SourceFile, found: list[StrongDefinition]) -> bool:
    """Whether the header defines what others only declare, and so is meant for one source."""
    if not any(next(importers(model, each.declaration), None) for each in found):
        return False
    # A header with templates or inline functions is meant for many, and so is what it includes.
    graph = model.graph
    for_many = model.reader.files_with(["template", "inline"]) & graph.headers
    includers = graph.members(graph.seen_by(header) & for_many & ~graph.reach(header))
    return not any(graph.surely_includes(file, frozenset(), header) for file in includers)


def importers(model: Model, definition: Declaration) -> Iterator[Declaration]:
    """The declarations through which a source may link to it without seeing it."""
    others: Iterator[Declaration]
    if definition.kind == "variable":
        externs = (d for d in namesakes(model, definition) if d.may(Specifier.EXTERN))
        members = [] if definition.template else _in_class(model, definition)
        others = chain(externs, members)
    elif definition.template or not definition.is_definition:
        entity = model.lookup.entity(definition)
        declared = entity.specializations if definition.template else entity.declarations
        others = filterfalse(defines_function, declared)
    else:
        return bodiless_declarations(model, model.lookup.entity(definition))
    return (other for other in others if not sees_a_body(model, other, [definition]))


def namesakes(model: Model, definition: Declaration) -> Iterator[Declaration]:
    named = model.reader.named(definition.name)
    return (d for d in named if d is not definition and d.scope == definition.scope)


def is_confirmed(model: Model, found: StrongDefinition) -> bool:
    """libclang reads nvcc's host pass, and says nothing of the others."""
    facts = model.compiler.facts(found.declaration)
    if facts is None:
        return True
    if found.declaration.kind == "variable":
        if found.targets == DEVICE_RDC:
            is_constant = facts.type.is_const and not is_volatile(model, found.declaration)
            return not is_constant and not facts.type.is_internal
        if _is_declared_extern(model, found.declaration):  # Its skeleton may lack that file.
            return True
        # GCC makes a strong symbol of a lambda's variable, and of one whose `const` is deduced.
        is_deduced = found.declaration.type.words == ("decltype", "(", "auto", ")")
        is_internal = facts.type.is_internal or (facts.is_internal and not is_deduced)
        return found.declaration.is_closure or not is_internal
    return not facts.is_internal and not (facts.is_inline and found.targets & HOST)
