"""What has to be shown before a definition in a header gets `inline`.

1. It is C++ only, and `inline` suits its attributes and its `asm`. A variable is constant, and
   its header needs C++17.
2. No object can rely on the emitted symbol, since an inline one is emitted only where it is used.
3. It is the same entity in every includer, since the linker keeps any one copy. Its address is
   not compared, since a build may hide what is inline.
4. It reaches no mutable state that is local, or one per source.

Each reason that is yielded says which of these was not shown.
"""

import re
from collections.abc import Iterator
from itertools import chain

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import is_const, is_cxx17
from cccl_fix.analysis.odr.header_definitions import (
    importers,
    is_device_variable,
    looks_like_macro,
    namesakes,
)
from cccl_fix.analysis.odr.packing import packer_of
from cccl_fix.analysis.odr.selection import (
    declared_by_sources,
    is_chosen_by_includers,
    macros_of_includers,
)
from cccl_fix.analysis.project.language import Language, language_of
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.project.unread_users import UnreadUsers
from cccl_fix.analysis.safety.addresses import comparisons
from cccl_fix.analysis.safety.aliased import are_distinct, declared_by_alias
from cccl_fix.analysis.safety.attributes import unproven_attributes
from cccl_fix.analysis.safety.each_source import state_of_each_source, unread_callees
from cccl_fix.analysis.safety.flags import deciding_macros, left_to_builds, words_in
from cccl_fix.analysis.safety.hiding import Hazards
from cccl_fix.analysis.safety.local_state import is_stateful, stateful_statics
from cccl_fix.analysis.safety.merging import hazards_of_merging
from cccl_fix.analysis.safety.opt_in_warnings import has_warning
from cccl_fix.analysis.safety.reached_state import Reach, addressed_copies
from cccl_fix.analysis.sema.imports import bodiless_declarations
from cccl_fix.analysis.sema.linkage import can_be_static
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.extract import queries
from cccl_fix.facts.code import Body
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import defines_function, is_host_code
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.scans import NAMESPACE_NAME
from cccl_fix.preprocess.targets import NVCC

_C_HEADER = re.compile(
    r"c(?:stdlib|stdio|string|time|assert|signal)$|(?!cuda|std(?:int|def|bool)).*\.h$"
)


def hazards_of_inline(model: Model, definition: Declaration) -> Iterator[str]:
    if definition.kind == "function":
        yield from _language(model, definition)
        yield from _local_state(model, definition)
        yield from _identity(model, definition)
        if has_warning(model, "inline", definition.file):
            yield "the build has -Winline, which warns if a call of it is not inlined"
        if is_host_code(definition) and any(
            model.reader.ask(definition.file, queries.defines_in_asm(definition))
        ):
            yield "its `asm` has a label or a directive, which each inlined copy would repeat"
    elif is_device_variable(model, definition):
        # It becomes inline under RDC only, and hidden, as a merged constant does.
        yield from chain(_reliance(model, definition), _twins(model, definition))
        yield from hazards_of_merging(model, definition)
        return
    else:
        yield from _language(model, definition)
        yield from _host_variable(model, definition)
    yield from chain(_reliance(model, definition), _twins(model, definition))
    yield from _differences(model, definition)
    yield from unread_callees(model, definition)
    if state := state_of_each_source(model, definition):
        if takes_static(model, definition):
            yield f"each source has its own {state}, and an inline caller reaches one for all"
        else:
            yield f"each source has its own {state}, and it would use one of them for all"


def hazards_of_inline_in_macro(model: Model, use: Declaration) -> Iterator[str]:
    """The `inline` that a macro gains reaches each other use of that macro."""
    if use.kind == "function" and not use.is_templated and not use.is_internal:
        is_elsewhere = not use.is_definition or not use.file.is_header
        if is_elsewhere and any(bodiless_declarations(model, model.lookup.entity(use))):
            yield f"others may link to `{use.name}` at {model.place(use)}"


def takes_static(model: Model, definition: Declaration) -> bool:
    """Whether each source needs, and can have, a function of its own to reach its own state."""
    if definition.kind != "function" or definition.template or definition.generator:
        return False
    entity = model.lookup.entity(definition)
    is_alone = entity.declarations == [definition] and not entity.may(Specifier.HIDDEN)
    if not is_alone or not can_be_static(entity) or entity.may(Specifier.EXPORTED):
        return False
    return not definition.may(Specifier.INLINE) and bool(state_of_each_source(model, definition))


def _language(model: Model, definition: Declaration) -> Iterator[str]:
    if language_of(model, definition) is not Language.CXX:
        yield "nothing shows that the header is for C++ only, and in C `inline` defines no symbol"
    if definition.may(Specifier.KERNEL):
        yield "nvcc warns about `inline` on a kernel (20050); one source could define it instead"
    elif model.lookup.entity(definition).may(Specifier.NO_INLINE):
        yield "a compiler may warn about `inline` beside `noinline`"
    elif name := next(unproven_attributes(model, model.lookup.entity(definition)), ""):
        yield f"its attribute `{name}` may act once for each source, or need the emitted symbol"


def _host_variable(model: Model, variable: Declaration) -> Iterator[str]:
    if not is_cxx17(model, variable.file):
        yield "an inline variable needs C++17, and nothing shows that every includer has it"
    if is_stateful(model, variable):
        state = "may hold state" if is_const(model, variable) else "is mutable"
        yield (
            f"it {state}, and GCC makes an inline variable one for the whole process, even "
            "between modules that each have their own today"
        )
    else:
        yield from hazards_of_merging(model, variable)
    if not variable.scope:
        yield "its name is not mangled, so code in any language may link to it"


def _local_state(model: Model, function: Declaration) -> Iterator[str]:
    for local in stateful_statics(model, function, ()):
        static = f"its static `{local.name}` at {model.place(function, local.token)}"
        if takes_static(model, function):
            yield f"{static} would be one per source"
        else:
            yield f"{static} would be one for the process, even between modules that each have one"


def _identity(model: Model, function: Declaration) -> Iterator[str]:
    if place := next(comparisons(model, model.lookup.entity(function)), ""):
        yield (
            f"{place} compares its address, and with -fvisibility-inlines-hidden each library "
            "would have its own"
        )
    # Libraries such as cuFFT and OptiX are given a device function by its name.
    for source in _sources(model, function.file) if not is_host_code(function) else ():
        if function.name in model.reader.ask(source, queries.names_in_strings()):
            yield f"{source.name} has its name in a string, so a library may look it up"
            return


def _reliance(model: Model, definition: Declaration) -> Iterator[str]:
    hazards, unread = model.shared(Hazards), model.shared(UnreadUsers)
    aliased = declared_by_alias(model, model.lookup.entity(definition))
    if other := next(chain(importers(model, definition), aliased), None):
        yield f"{model.place(other)} declares it without a definition, so others may link to it"
    elif _lacks_its_declaration(model, definition):
        yield "its class declares it in another spelling, through which others may link to it"
    elif user := _user_of_primary_template(model, definition):
        yield f"{user.name} sees the template without this specialization, and may link to it"
    elif emitter := _sole_emitter(model, definition.file):
        yield f"{emitter} may define it for other code, and would leave out an inline definition"
    elif _is_hook_of_implementation(model, definition):
        yield f"namespace `{definition.scope[0]}` is the C++ library's, which may link to it"
    elif dependency := _declaring_dependency(model, definition):
        yield f"`{dependency}` is not in the code read, and may declare it and link to it"
    elif other := _declaration_in_named_namespace(model, definition):
        yield f"{model.place(other)} may declare it, if the name of its namespace is a macro"
    if template := unread.template_naming(definition):
        yield f"{template} names it, so a generated source may link to it"
    if definition.may(Specifier.EXPORTED) or model.lookup.entity(definition).may(
        Specifier.EXPORTED
    ):
        yield "it is exported on purpose, and an inline definition that nothing uses is left out"
    yield from hazards.of_lookup(definition)
    yield from hazards.of_scope(definition)
    if (macro := definition.generator) and any(
        use.file is not definition.file for use in model.reader.written_by(macro)
    ):
        yield f"`{macro.name}` writes definitions in other files too"


def _lacks_its_declaration(model: Model, definition: Declaration) -> bool:
    """A member has one in its class, though none was matched with it."""
    is_plain = definition.kind == "function" and not definition.template
    is_member = is_plain and bool(model.lookup.written_owners(definition))
    return is_member and not any(d.owner for d in model.lookup.entity(definition).declarations)


def _sources(model: Model, header: SourceFile) -> list[SourceFile]:
    """Those that include it under any condition."""
    graph = model.graph
    return graph.members(graph.seen_by(header) & ~graph.headers & ~header.bit)


def _sole_emitter(model: Model, header: SourceFile) -> str:
    """A library's source that defines the symbol today, with no other to clash with."""
    sharing = model.shared(Sharing)
    pair = sharing.linked_pair(header)
    if pair and not any(map(model.project.is_test, pair)) and not sharing.are_built_apart(header):
        return ""
    in_libraries = (s.name for s in _sources(model, header) if not sharing.is_entry_point(s))
    return next(in_libraries, "") or model.shared(UnreadUsers).template_including(header)


def _user_of_primary_template(model: Model, definition: Declaration) -> SourceFile | None:
    """A source that includes the template but not the specialization.

    It need not have the name: an alias, an operator or another template may lead there.
    """
    if definition.template != "specialization":
        return None
    graph, reader = model.graph, model.reader
    primaries = reader.named(definition.name, in_classes=True, within=graph.reach(definition.file))
    owner = model.lookup.class_of(definition) if definition.qualifiers else None
    homes = {d.file for d in primaries if d.is_templated and d.scope == definition.scope}
    homes |= {owner.file} if owner else set()
    for home in sorted(homes, key=lambda file: file.path):
        for source in _sources(model, home):
            if not graph.may_see(source, definition.file):
                return source
    return None


def _is_hook_of_implementation(model: Model, definition: Declaration) -> bool:
    """That library was compiled without the project's types, so it calls no overload for one."""
    outermost = "".join(definition.scope[:1])
    is_reserved = outermost == "std" or outermost.startswith("__")
    if not is_reserved or definition.is_templated or model.lookup.class_of(definition):
        return False
    names = (each.type.name for each in definition.parameters if each.type.name)
    return not any(model.lookup.declarations(name, definition, "type") for name in names)


def _declaring_dependency(model: Model, definition: Declaration) -> str:
    """A header that was not found, and whose hook or member the definition may be."""
    graph, file, scope = model.graph, definition.file, definition.scope
    missed = [include for include in graph.of[file] if include.target is None]
    if definition.qualifiers and definition.kind == "function":
        is_known = model.lookup.class_of(definition) is not None
        return "" if is_known else next((i.name for i in missed if not i.is_system), "")
    if not scope:
        naming = model.reader.files_with([definition.name]) & ~file.bit
        if not is_host_code(definition) or (naming and not naming & ~graph.seen_by(file)):
            return ""
        # Of the system's headers, only the C library's declare functions at global scope.
        return next((i.name for i in missed if not i.is_system or _C_HEADER.match(i.name)), "")
    includes = (i for other in graph.members(graph.reach(file)) for i in graph.of[other])
    missing = (i.name for i in includes if i.target is None and not i.is_system)
    # The project's own generated headers are missing too.
    library = scope[0].lower()
    if library in file.path.removeprefix(model.project.root).lower().split("/"):
        return ""
    # A namespace often shortens its library's name, as `Catch`, `cv` and `at` do.
    named = next((n for n in missing if library in n.split("/")[0].split(".")[0].lower()), "")
    # Any other may be a dependency's too, unless more of the project is in it or uses this.
    others = model.reader.files_with([NAMESPACE_NAME + scope[0], definition.name]) & ~file.bit
    direct = (i.name for i in missed if not i.is_system and not others)
    return named or next(direct, "")


def _declaration_in_named_namespace(model: Model, definition: Declaration) -> Declaration | None:
    if not any(map(looks_like_macro, definition.scope)):
        return None
    others = (d for d in model.reader.named(definition.name) if d.scope != definition.scope)
    return next((d for d in others if d.kind == definition.kind and not d.is_definition), None)


def _twins(model: Model, definition: Declaration) -> Iterator[str]:
    for other in namesakes(model, definition):
        is_defined = defines_function(other) or (
            other.kind == "variable" and (other.is_definition or not other.may(Specifier.EXTERN))
        )
        is_elsewhere = other.file is not definition.file and not other.is_internal
        if is_defined and is_elsewhere and _may_be_one_symbol(model, other, definition):
            yield f"{model.place(other)} defines another `{definition.qualified_name}`"
            return


def _may_be_one_symbol(model: Model, first: Declaration, second: Declaration) -> bool:
    if _symbol(first) != _symbol(second):
        return False
    types = ([Typed(p.type, each) for p in each.parameters] for each in (first, second))
    return not any(are_distinct(model, a, b) for a, b in zip(*types, strict=True))


def _symbol(declaration: Declaration) -> tuple[object, ...]:
    """What tells it from its overloads and other specializations, but for its parameters' types."""
    texts = [token.text for token in declaration.tokens[declaration.specifiers_start :]]
    start = texts.index((*declaration.qualifiers, declaration.token.text)[0])
    end = next((i for i in range(start, len(texts)) if texts[i] in ("(", "=")), len(texts))
    arguments = texts[start:end] if declaration.template else []
    qualifiers = (declaration.is_const_method, declaration.ref_qualifier)
    return declaration.template, arguments, len(declaration.parameters), qualifiers


def _differences(model: Model, definition: Declaration) -> Iterator[str]:
    for part in model.shared(Reach).of(definition):
        if part.kind == "function" and part.is_internal and not part.is_definition:
            yield f"each source defines its own `{part.name}`, declared at {model.place(part)}"
            return
        # A function with external linkage has to be the same everywhere today.
        is_own = part is definition or part.is_internal or part.kind != "function"
        if is_own and (name := _left_to_includers(model, part, definition.file)):
            yield f"its copies can differ between sources: it depends on `{name}`"
            return
        if packer := packer_of(model, part):
            yield f"{packer.name} leaves a `#pragma pack` in force over `{part.name}`"
            return
        if is_own and (constant := next(addressed_copies(model, part), None)):
            yield f"it takes the address of `{constant.name}`, of which each source has its own"
            return


def _left_to_includers(model: Model, part: Declaration, header: SourceFile) -> str:
    words = words_in(model, part)
    sharing, deciding = model.shared(Sharing), deciding_macros(model, part, words)
    given = deciding & sharing.set_by_sources(header)
    given.update(name for name in deciding if sharing.is_seen_by_some(name, header))
    given.update(left_to_builds(model, part, header, words))
    given.update(macro.name for macro in macros_of_includers(model, header, words))
    body = model.reader.body(part, NVCC) if part.kind in ("function", "variable") else Body()
    names = {name.parts[0] for name in body.names}
    names.update(word for local in body.locals for word in local.type.name)
    declared = declared_by_sources(model, header, names | set(part.type.name))
    given.update(d.name for d in declared if d.is_internal or d.kind != "function")
    used = [name.parts for name in body.names]
    used += filter(None, [part.type.name, *(local.type.name for local in body.locals)])
    given.update("::".join(name) for name in used if is_chosen_by_includers(model, name, part))
    return min(given, default="")
