"""What a header leaves to its includers, with which each can have it define something else."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.extract import queries
from cccl_fix.extract.clang.whole_units import is_cuda
from cccl_fix.extract.queries.ingredients import KEYWORDS
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import HOST, PLAIN_CXX
from cccl_fix.preprocess.tokens import Macro, is_name


def is_selected_by_sources(model: Model, definition: Declaration) -> bool:
    """Its symbol depends on a name that is left to each source, and no two give it one meaning."""
    sharing, header = model.shared(Sharing), definition.file
    words = set(_words_of_symbol(model, definition))
    macros = macros_of_includers(model, header, words)
    demanded = words & _demanded(header)
    declared = declared_by_sources(model, header, words)
    is_by_compiler = not sharing.is_public(header) and _varies_by_compiler(model, definition, words)
    if not (macros or demanded or declared or is_by_compiler):
        return False

    def meanings(source: SourceFile) -> set[tuple[str, ...]]:
        seen = (m for m in macros if model.graph.may_see(source, m.file))
        own = (tuple(token.text for token in d.tokens) for d in declared if d.file is source)
        compiler = [("nvcc",)] if is_by_compiler and is_cuda(model.project, source) else []
        return {*((macro.name, macro.text.strip()) for macro in seen), *own, *compiler}

    # A source that does not define a macro which the header demands gets it from its build.
    known = [source for source in sharing.sources(header) if meanings(source) or not demanded]
    pairs = combinations(known, 2)
    return not any(meanings(a) == meanings(b) and sharing.may_be_linked(a, b) for a, b in pairs)


def _varies_by_compiler(model: Model, definition: Declaration, words: Iterable[str]) -> bool:
    """As with `fill<DEVICE>`, where nvcc and a host compiler each get their own DEVICE."""
    file, at = definition.file, definition.token.start
    for each in (model.project.preprocessor.definitions(word, file, at) for word in sorted(words)):
        by_nvcc, by_others = ({m.text.strip() for m in each.under(t)} for t in (HOST, PLAIN_CXX))
        # A keyword or an attribute, which only one compiler gets, is no part of a symbol.
        are_names = all(text[:1].isalnum() for text in by_nvcc | by_others)
        if are_names and by_nvcc and by_others and by_nvcc.isdisjoint(by_others):
            return True
    return False


def macros_of_includers(model: Model, header: SourceFile, words: Iterable[str]) -> list[Macro]:
    """Those that a source defines, and those on which the headers that include it disagree."""
    graph, found = model.graph, []
    includers = graph.seen_by(header) & ~graph.reach(header)
    for word in sorted(words):
        every = model.project.macros.named(word)
        is_own = any(macro.file is header and not is_default(macro) for macro in every)
        is_disputed = not is_own and len({macro.text for macro in every}) > 1
        given = (macro for macro in every if macro.file.bit & includers)
        found += [
            macro
            for macro in given
            if (is_disputed if macro.file.is_header else not model.project.is_test(macro.file))
        ]
    return found


def is_default(macro: Macro) -> bool:
    """Whether it gives way to a definition that comes first."""
    arm = macro.directive.arm
    return arm is not None and macro.name in arm.group[0].names


def declared_by_sources(
    model: Model, header: SourceFile, words: Iterable[str]
) -> list[Declaration]:
    """The declarations, in the sources that include it, of names that it does not declare."""
    graph, reader = model.graph, model.reader
    sources = graph.seen_by(header) & ~graph.headers & ~header.bit
    return [
        declaration
        for word in sorted(words)
        if reader.files_with([word]) & sources and word not in KEYWORDS
        if not reader.named(word, in_classes=True, within=graph.reach(header))
        for declaration in reader.named(word, within=sources)
        if declaration.kind != "namespace"
    ]


def is_chosen_by_includers(model: Model, name: tuple[str, ...], user: Declaration) -> bool:
    """Lookup does not find the name, and several namespaces offer it.

    So an includer's using-directive or namespace alias says which one is meant.
    """
    lookup, graph = model.lookup, model.graph
    is_own = name[0] in user.template_names or lookup.local_alias(name[0], user)
    if is_own or "std" in name or name[-1] in KEYWORDS or lookup.declarations(name, user):
        return False
    if any(lookup.declarations(name[:count], user, "type") for count in range(1, len(name))):
        return False
    if is_one_of_several_enumerators(model, name, user):
        return True
    # The arguments choose between functions whose parameters differ.
    scopes = defaultdict(set)
    for found in model.reader.named(name[-1], within=graph.reach(user.file) | graph.headers):
        if found.kind != "namespace" and not found.qualifiers:
            scopes[tuple(each.type.words for each in found.parameters)].add(found.scope)
    rivals = [each for each in scopes.values() if len(each) > 1]
    if name[1:] and model.reader.has_namespace(name[0], graph.reach(user.file)):
        # A library often brings a name into one of its namespaces itself.
        return any(_are_used_by_sources(model, user.file, each) for each in rivals)
    return bool(rivals)


def is_one_of_several_enumerators(model: Model, name: tuple[str, ...], user: Declaration) -> bool:
    """Whether namespaces offer such enumerators, and the header sees none of them by itself."""
    reader, graph, word = model.reader, model.graph, name[-1]
    query = queries.homes_of_enumerator(word)
    files = reader.files_with([word]) & reader.files_with(["enum"]) & graph.reach(user.file)
    homes = list(reader.with_word(query, word, files))
    scopes = {home.inner_scope for home in homes if home.kind == "namespace"}
    if len(scopes) < 2:
        return False
    outer = (*user.scope, user.name)
    seen = {(*outer[:depth], *name[:-1]) for depth in range(len(outer) + 1)}
    opened = set(reader.ask(user.file, queries.names_in_using()))
    return not any(scope in seen or opened.intersection(scope[-1:]) for scope in scopes)


def _are_used_by_sources(model: Model, header: SourceFile, scopes: set[tuple[str, ...]]) -> bool:
    """Whether its sources name more than one of these namespaces after `using`."""
    graph, reader = model.graph, model.reader
    words = {word for scope in scopes for word in scope[-1:]}
    sources = graph.seen_by(header) & ~graph.headers & reader.files_with(["using"])
    naming = graph.members(sources & reader.files_with(sorted(words))) if len(words) > 1 else []
    used = {word for source in naming for word in reader.ask(source, queries.names_in_using())}
    return len(words & used) > 1


def _demanded(header: SourceFile) -> set[str]:
    """The macros that an #error tests for, and that the header does not define."""
    arms = (d.arm for d in header.directives if d.kind == "error" and d.arm)
    return {name for arm in arms for name in arm.group[0].names} - header.macro_names


def _words_of_symbol(model: Model, definition: Declaration) -> list[str]:
    """Those in its template arguments and parameters, through constants, aliases and macros."""
    reader, reach = model.reader, model.graph.reach(definition.file)
    head = definition.tokens[: len(definition.tokens) - len(definition.initializer)]
    texts = [token.text for token in head]
    # A return type and a default argument are no part of the symbol.
    start = texts.index((*definition.qualifiers, definition.token.text)[0])
    end = texts.index("(", start) if "(" in texts[start:] else len(texts)
    symbol = head[start:end] if definition.template else []
    words = [*(token.text for token in symbol), *(t.macro.name for t in symbol if t.macro)]
    words += (word for parameter in definition.parameters for word in parameter.type.words)

    def made_of(word: str) -> Iterator[str]:
        for macro in model.project.macros.named(word):
            yield from (token.text for token in macro.body if is_name(token.text))
        for found in reader.named(word, within=reach) if word not in KEYWORDS else ():
            if found.kind in ("variable", "alias") and found is not definition:
                for each in reader.ask(found.file, queries.ingredients(found)):
                    yield from (token.text for token in each.written)

    skipped = {
        *KEYWORDS,
        definition.name,
        definition.generator.name if definition.generator else "",
    }
    return closure((word for word in words if is_name(word) and word not in skipped), made_of)
