"""The macros through which a source, or its build, can get another body of one function."""

from collections.abc import Iterator

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.equivalence import PER_SOURCE_MACRO
from cccl_fix.analysis.odr.selection import is_default
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import is_host_code
from cccl_fix.preprocess.directives import NAMES
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import HOST, PLAIN_CXX
from cccl_fix.preprocess.tokens import Macro


def words_in(model: Model, declaration: Declaration) -> set[str]:
    """Also those in the conditions inside it."""
    file = declaration.file
    arms = file.arms_within(declaration.tokens[0].start, declaration.last_token.end)
    written = (each.written for each in model.reader.ask(file, queries.ingredients(declaration)))
    return {t.text for tokens in written for t in tokens}.union(*(arm.names for arm in arms))


def deciding_macros(model: Model, part: Declaration, words: set[str]) -> set[str]:
    """Its words, and all that chooses between rivals for it or for a macro that it uses."""

    names = model.reader.body(part).names if part.kind in ("function", "variable") else []
    unresolved = {n.parts[-1] for n in names if not model.lookup.declarations(n.parts, part)}

    def deciding(word: str) -> Iterator[str]:
        macros = model.project.macros.named(word)
        for macro in macros:
            yield from NAMES.findall(macro.text)
            yield from macro.conditions if macros[1:] else ()
        yield from _around_enumerator(model, word, part.file) if word in unresolved else ()
        if word == "assert":
            yield "NDEBUG"

    around = (arm.group for arm in part.file.conditions_at(part.token.start) if arm.group[1:])
    tested = (name for group in around for arm in group for name in arm.names)
    asserts = part.kind == "function" and model.reader.has_in_body(part, "assert")
    return set(closure([*words, *tested, *(["assert"] if asserts else [])], deciding))


def _around_enumerator(model: Model, name: str, user: SourceFile) -> Iterator[str]:
    reader, query = model.reader, queries.enumerators(name)
    files = reader.files_for(query, name) & reader.files_with(["enum"]) & model.graph.reach(user)
    for file in model.graph.members(files):
        for found in reader.ask(file, query):
            arms = [*file.arms_within(*found.span), *file.conditions_at(found.span[1] - 1)]
            yield from (word for arm in arms for word in arm.group[0].names)
            yield from (token.text for token in found.written)


def left_to_builds(
    model: Model, part: Declaration, header: SourceFile, words: set[str]
) -> Iterator[str]:
    sharing, named = model.shared(Sharing), model.project.macros.named
    arms = part.file.arms_within(part.tokens[0].start, part.last_token.end)
    if is_host_code(part) and sharing.has_both_compilers(header):
        for arm in arms:
            compiled = model.project.preprocessor.presence(part.file, arm).maybe
            if bool(compiled & HOST) != bool(compiled & PLAIN_CXX):
                yield from arm.group[0].names
    if not sharing.linked_pair(header):
        return
    tested = {name for arm in arms for name in arm.names}
    has_unread_flags = sharing.has_unread_flags(header)
    for word in closure(words, lambda w: (n for m in named(w) for n in NAMES.findall(m.text))):
        macros = named(word)
        is_open = word in tested and not macros and not word.startswith("_")
        has_default = any(is_default(m) and _is_setting(m) for m in macros)
        if PER_SOURCE_MACRO.fullmatch(word) or (has_unread_flags and (is_open or has_default)):
            yield word


def _is_setting(macro: Macro) -> bool:
    """A build gives values. It does not replace a function-like macro or a specifier."""
    return macro.parameters is None and not macro.name.startswith("_") and bool(macro.body)
