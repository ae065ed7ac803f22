"""The constants at namespace scope."""

from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.sema.lookup import Typed, type_of_variable
from cccl_fix.analysis.sema.value_types import is_plain, with_aliases
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier, Specifiers
from cccl_fix.facts.types import BUILTIN_TYPES, WrittenType
from cccl_fix.preprocess.files import END_OF_FILE, SourceFile
from cccl_fix.preprocess.targets import DEVICE_RDC
from cccl_fix.preprocess.tokens import Macro, closing


def namespace_constants(model: Model) -> list[Declaration]:
    """Those that can be reported: in their file, or at their macro."""
    table, reported = model.project.macros, model.scope.reported
    words = {*queries.CONSTANT_KEYWORDS, *table.leading_to(queries.CONSTANT_KEYWORDS)}
    own = {name for name in words for macro in table.named(name) if macro.file.bit & reported}
    users = model.reader.files_with(own | table.leading_to(own)) if reported else 0
    written = model.reader.search(queries.constants(), words, reported | users)
    found = dict.fromkeys([*written, *_const_by_alias(model)])
    return [constant for constant in found if not is_specialization(constant)]


def member_tables(model: Model) -> list[Declaration]:
    """The static constants of classes that are arrays, or objects that hold some values."""
    words = model.reader.spellings("static")
    return list(model.reader.search(queries.member_tables(), words, model.scope.reported))


def _const_by_alias(model: Model) -> Iterator[Declaration]:
    reader, graph = model.reader, model.graph
    included = graph.reach_of(graph.members(model.scope.reported))
    within = reader.files_with(["using", "typedef"]) & included
    aliases = list(reader.search(queries.const_aliases(), ["const"], within))
    for alias in aliases:
        seen = model.graph.seen_by(alias.file)
        for user in reader.mentioning(alias.name, in_head=True, within=seen):
            if user.owner or user.qualifiers or user.type.name[-1:] != (alias.name,):
                continue
            if user.kind == "alias" and user not in aliases and may_be_const(model, user):
                aliases.append(user)
            elif user.kind == "variable" and may_be_const(model, user):
                yield user


def through_aliases(model: Model, declaration: Declaration) -> Iterator[WrittenType]:
    """Its type, then what that stands for, until a pointer or a reference intervenes."""
    return (each.type for each in with_aliases(model, type_of_variable(declaration)))


def rank_of(model: Model, declaration: Declaration) -> int:
    """How many subscripts it takes to leave its arrays."""
    chain = (each.context for each in with_aliases(model, type_of_variable(declaration)))
    ranks = {each.qualified_name: _own_rank(each) for each in chain}
    return sum(ranks.values())


def _own_rank(declaration: Declaration) -> int:
    rest, index = declaration.initializer, 0
    rank = declaration.type.words.count("[") if declaration.type.is_array else 0
    while index < len(rest) and rest[index].text == "[":
        rank, index = rank + 1, closing(rest, index) + 1
    return rank


def is_const(model: Model, declaration: Declaration) -> bool:
    """In every arm of an #if, and every specialization, that may give its alias a meaning."""

    def holds(typed: Typed, seen: frozenset[Declaration]) -> bool:
        written = typed.type
        if written.is_const:
            return not written.is_reference
        if not written.name or written.pointers or written.is_reference or is_plain(written):
            return False
        found = model.lookup.declarations(written.name, typed.context, "type")
        aliases = [each for each in found if each.kind == "alias" and each not in seen]
        return bool(aliases) and all(holds(Typed(a.type, a), seen | {a}) for a in aliases)

    if declaration.may(Specifier.CONSTEXPR) or declaration.type.is_const:
        return True
    return holds(type_of_variable(declaration), frozenset())


def may_be_const(model: Model, declaration: Declaration) -> bool:
    if declaration.may(Specifier.CONSTEXPR) or declaration.type.is_const:
        return True
    return any(t.is_const and not t.is_reference for t in through_aliases(model, declaration))


def is_volatile(model: Model, variable: Declaration) -> bool:
    return variable.type.is_volatile or any(t.is_volatile for t in through_aliases(model, variable))


def is_internal_by_const(model: Model, variable: Declaration) -> bool:
    """[basic.link] says "non-volatile const-qualified"."""
    return is_const(model, variable) and not is_volatile(model, variable)


def is_only_declared(constant: Declaration) -> bool:
    """With no initializer and no `extern`, it is a definition that its constructor fills."""
    is_extern = constant.may(Specifier.EXTERN) or constant.may(Specifier.EXTERN_C)
    return is_extern and not constant.is_definition


def is_array(model: Model, variable: Declaration) -> bool:
    return variable.type.is_array or any(t.is_array for t in through_aliases(model, variable))


def is_specialization(constant: Declaration) -> bool:
    """Also a partial one."""
    following = constant.tokens[constant.tokens.index(constant.token) + 1 :]
    return bool(constant.template) and [token.text for token in following[:1]] == ["<"]


def with_specializations(model: Model, constant: Declaration) -> list[Declaration]:
    """They have to agree with their template on where they live."""
    if not constant.template:
        return [constant]
    named = model.reader.named(constant.name, within=model.graph.seen_by(constant.file))
    variables = (d for d in named if d.kind == "variable" and d.scope == constant.scope)
    return [constant, *filter(is_specialization, variables)]


def in_device_memory(declaration: Declaration) -> int:
    """The targets in which it lives in `__device__` or `__constant__` memory."""
    specifiers = declaration.specifiers
    memory = specifiers.maybe(Specifier.DEVICE) | specifiers.maybe(Specifier.CONSTANT_MEMORY)
    return memory & declaration.presence.maybe & ~specifiers.maybe(Specifier.OTHER_MEMORY)


def is_private(constant: Declaration) -> bool:
    """Whether no other source can name it."""
    return not constant.file.is_header or constant.is_in_unnamed_namespace


def is_scalar(model: Model, constant: Declaration) -> bool:
    if facts := model.compiler.facts(constant):
        return facts.type.category == "scalar"
    return constant.type.name[-1] in BUILTIN_TYPES and not constant.type.is_array


def stays_internal(model: Model, constant: Declaration) -> bool:
    """Whether a fix leaves it one per source, as a `static` beside a constant macro does."""
    macro = constant_macro(model, constant)
    statics = (s.first for s in constant.written_specifiers if s.first.text == "static")
    has_own_static = macro is not None and any(token.macro is not macro for token in statics)
    return has_own_static or constant.is_in_unnamed_namespace


def constant_macro(model: Model, declaration: Declaration) -> Macro | None:
    """The #define that makes it both constant and `__device__`, if one macro does both."""
    reader = model.reader
    token = next(
        (s.first for s in declaration.written_specifiers if _makes_constants(s.meaning)), None
    )
    macro = None if token else _macro_with_type(declaration)
    while token:
        definitions = model.project.preprocessor.definitions_for(token, declaration.file)
        inner = next(iter(definitions.under(DEVICE_RDC)), None)
        if inner is None or inner is macro:
            break
        macro = inner
        uses = macro.own_tokens(token)
        specifiers = ((use, reader.specifiers_of(use, declaration.file)) for use in uses)
        token = next((use for use, found in specifiers if found and _makes_constants(found)), None)
    return macro


def _macro_with_type(declaration: Declaration) -> Macro | None:
    """One that writes more than specifiers stands expanded in the declaration."""
    written = declaration.written_specifiers
    for macro in dict.fromkeys(s.first.macro for s in written if not declaration.generator):
        own = Specifiers.union(s.meaning for s in written if s.first.macro is macro)
        if macro and macro.parameters is None and _makes_constants(own):
            return macro
    return None


def _makes_constants(specifiers: Specifiers) -> bool:
    memory = specifiers.maybe(Specifier.DEVICE) | specifiers.maybe(Specifier.CONSTANT_MEMORY)
    return bool(
        memory
        & (specifiers.maybe(Specifier.CONST) | specifiers.maybe(Specifier.CONSTEXPR))
        & DEVICE_RDC
    )


def is_cxx17(model: Model, file: SourceFile) -> bool:
    """Whether the header cannot be built as an older dialect anyway."""
    standard = model.project.settings.build.cxx_standard
    if standard is not None:
        return 17 <= standard < 98
    # GCC takes some of C++17 in an older dialect without a word, so the build's word comes first.
    if model.shared(Sharing).is_built_before_cxx17(file):
        return False
    return (model.shared(Sharing).cxx_standard(file) or 0) >= 17 or is_written_in_cxx17(model, file)


def is_written_in_cxx17(model: Model, file: SourceFile) -> bool:
    """Whether its code, or code that it includes, rules out an older dialect in every build."""
    seen = model.graph.members(model.graph.reach(file))
    modern = (other for other in seen if model.reader.ask(other, queries.needs_cxx17()))
    return any(
        other is file or model.graph.surely_sees(file, END_OF_FILE, other) for other in modern
    )
