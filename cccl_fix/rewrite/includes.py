"""Tells whether a file can take an #include of its library's macro header."""

import os
import re
from collections import Counter

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.header_definitions import strong_definitions
from cccl_fix.analysis.project.libraries import Libraries
from cccl_fix.analysis.project.unread_users import UnreadUsers
from cccl_fix.analysis.safety.including import build_files_above, hazards_of_include
from cccl_fix.extract import queries
from cccl_fix.preprocess.directives import cover_every_build
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.rewrite.homes import Home
from cccl_fix.rewrite.prefixes import private_prefix
from cccl_fix.rewrite.readers import include_guards
from cccl_fix.workspace.layout import is_header_template

_HARMLESS_PRAGMA = re.compile(r"#\s*pragma\s+(once|nv_diag_suppress\s+1407[ \t\r]*$)", re.M)
_PLAIN_HEADERS = ("cstddef", "cstdint", "type_traits", "utility", "version")
_BUILT_IN = re.compile(
    r"__(GNUC|clang|CUDACC|CUDA_ARCH|NVCC|HIPCC|ELF|MINGW|CYGWIN|APPLE|linux|cplusplus)"
    r"|_WIN(32|64)$|_MSC_"
)
_INNER_FOLDERS = frozenset({"detail", "details", "impl", "internal"})
_CUDA_WORDS = ("__global__", "__device__", "<<<")


def can_include(model: Model, file: SourceFile, home: Home, prefix: str) -> bool:
    """Whether it was shown that the header is found there, and changes nothing but for macros."""
    graph, header = model.graph, home.header
    if graph.may_see(header, file) or file in graph.includes_in_braces:
        return False
    if is_header_template(header.path):  # Only the build knows where its header is found.
        return False
    if not header.scan.is_guarded or any(hazards_of_include(model, file, header.path)):
        return False
    # A file that includes it only in some builds has its reasons.
    if any(include.target is header for include in graph.of[file]):
        return False
    if _is_read_by_nvrtc(model, file) or _is_listed_without(model, file, header):
        return False
    is_a_part = _is_inner(model, file) or _leans_on(model, file, header)
    if home.is_usual and is_a_part and _always_follows(model, file, header):
        return True
    sources = [f for f in graph.members(graph.seen_by(file)) if not f.is_header]
    unaware = [source for source in sources if not graph.may_see(source, header)]
    for new in graph.members(graph.reach(header) & ~graph.reach(file)):
        if not _keeps_to_itself(model, new, file, prefix):
            return False
        if not _is_harmless(model, new, file, [s for s in unaware if not graph.may_see(s, new)]):
            return False
    return True


def may_come_first(model: Model, file: SourceFile, header: SourceFile, prefix: str) -> bool:
    """Whether the file's other includes mean nothing to a header that it can include."""
    if _is_inner(model, file) and _always_follows(model, file, header):
        return True
    for each in model.graph.members(model.graph.reach(header)):
        tested = {name for arm in each.arms for name in arm.names} - each.macro_names - {"defined"}
        if not all(name.startswith(f"{prefix}_") or _BUILT_IN.match(name) for name in tested):
            return False
        is_alone = all(include.target for include in model.graph.of[each])
        if not is_alone or any(model.reader.ask(each, queries.has_declarations())):
            return False
    return True


def has_read(model: Model, file: SourceFile, offset: int, header: SourceFile) -> bool:
    """Also where each arm of an #if includes it in a way of its own."""
    graph = model.graph
    if graph.surely_sees(file, offset, header) or model.shared(_is_piece_after, file, header):
        return True
    places = (graph.place(include) for include in graph.of[file] if include.target is header)
    return cover_every_build([file.conditions_at(p.start) for p in places if p.end <= offset])


def _is_piece_after(model: Model, file: SourceFile, header: SourceFile) -> bool:
    """A file that is pasted into braces can include nothing, and has what its includers have."""
    includes = model.graph.includes_in_braces.get(file, [])
    is_piece = includes and file.is_named_as_header and not file.scan.is_guarded
    if not is_piece or not _is_inner(model, file):
        return False
    graph, unread = model.graph, model.shared(UnreadUsers)
    if model.scope.runtime_compiled.may_be(file) or unread.template_including(file):
        return False
    return all(graph.surely_sees(i.file, graph.place(i).start, header) for i in includes)


def _is_inner(model: Model, file: SourceFile) -> bool:
    """Whether the project has all of its includers."""
    libraries = model.shared(Libraries)
    library = libraries.holding(file)
    folders = os.path.relpath(file.path, library.folder).split(os.sep)[:-1]
    if not _INNER_FOLDERS.isdisjoint(folders):
        return True
    if libraries.is_installed(library) or model.project.build_files.installs(file.path):
        return False
    # A folder of nothing but headers is there for others to include.
    return bool(libraries.files_of(library) & ~model.graph.headers)


def _leans_on(model: Model, file: SourceFile, header: SourceFile) -> bool:
    """Whether its code uses a macro that only the header defines, and so cannot come first."""
    events = model.project.macros.events
    names = {name for name in header.macro_names if name.isupper() and len(events[name]) == 1}
    if not model.reader.files_with(names) & file.bit:
        return False
    return any(any(model.reader.ask(file, queries.uses_in_code(name))) for name in sorted(names))


def _always_follows(model: Model, file: SourceFile, header: SourceFile) -> bool:
    """Whether every includer has read the header before it, so that an include does nothing."""
    graph = model.graph
    waiting = [file]
    for later in waiting:
        includers = graph.members(graph.seen_by(later) & ~later.bit)
        includes = [i for includer in includers for i in graph.of[includer] if i.target is later]
        if not includes or any(later in includer.preceded_by for includer in includers):
            return False
        for include in includes:
            if not has_read(model, include.file, graph.place(include).start, header):
                if not include.file.is_header or not _is_inner(model, include.file):
                    return False
                if include.file not in waiting:
                    waiting.append(include.file)
    return True


def _is_read_by_nvrtc(model: Model, file: SourceFile) -> bool:
    """NVRTC is often handed its headers one by one, under names of the project's choosing."""
    includers = model.graph.members(model.graph.seen_by(file))
    is_aware = bool(file.bit & model.reader.files_with(["__CUDACC_RTC__"]))
    return is_aware or any(model.scope.runtime_compiled.only(f) for f in includers)


def _is_listed_without(model: Model, file: SourceFile, header: SourceFile) -> bool:
    """A build file that names one header by itself may install only that one."""
    texts = (model.project.disk.read(path) or b"" for path in build_files_above(model, file.path))
    own, other = os.fsencode(file.name), os.fsencode(header.name)
    return file.is_header and any(own in text and other not in text for text in texts)


def _keeps_to_itself(model: Model, new: SourceFile, file: SourceFile, prefix: str) -> bool:
    """Whether it has only the library's own macros, no pragma or message, and no new include."""
    graph = model.graph
    names = new.macro_names - include_guards(new)
    word, private = prefix.strip("_"), model.shared(private_prefix, prefix)
    starts = (f"{word}_", f"_{word}_", f"{private}_", "__")
    if not all(name.startswith(starts) for name in names):
        return False
    kinds = Counter(directive.kind for directive in new.directives)
    harmless = len(_HARMLESS_PRAGMA.findall(new.code))
    if kinds["error"] or kinds["warning"] or kinds["pragma"] > harmless:
        return False
    seen = {i.name for other in graph.members(graph.reach(file)) for i in graph.of[other]}
    return all(i.target or i.name in seen or i.name in _PLAIN_HEADERS for i in graph.of[new])


def _is_harmless(
    model: Model, new: SourceFile, file: SourceFile, unaware: list[SourceFile]
) -> bool:
    """`new` is read earlier than before, and for the first time in the `unaware` sources."""
    graph, reader = model.graph, model.reader
    if unaware and any(reader.ask(new, queries.has_declarations())):
        return False  # Its declarations could clash with those of a source that never saw them.
    if any(reader.ask(new, queries.has_blocks())):
        has_cuda = reader.files_with(_CUDA_WORDS)
        if new.bit & has_cuda and not graph.reach(file) & has_cuda:
            return False
        if strong_definitions(model, new):
            return False
    others = graph.compiled_with(file) & ~graph.reach(new)
    return not _has_switch_in(model, new, others) and not _changes_words_of(
        model, new, file, others
    )


def _has_switch_in(model: Model, new: SourceFile, others: int) -> bool:
    """Whether other code sets a macro that it tests, and may now do so too late."""
    tested = {name for arm in new.arms for name in arm.names}
    return any(m.file.bit & others for name in tested for m in model.project.macros.named(name))


def _changes_words_of(model: Model, new: SourceFile, file: SourceFile, others: int) -> bool:
    """Whether code has the name of one of its macros at a place that does not see it today."""
    graph = model.graph
    names = {name for name in new.macro_names - include_guards(new) if not name.startswith("__")}
    if not names:
        return False
    word = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(names)))})\b")
    for other in graph.members(model.reader.files_with(names) & others):
        first = word.search(other.code)
        if not first or has_read(model, other, first.start(), new):
            continue
        if other is file or not _always_follows(model, other, new):
            return True
    return False
