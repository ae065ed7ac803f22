"""Adds an #include, and tells whether a file can take that of its library's macro header."""

import os
import re
from collections import Counter

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.header_definitions import strong_definitions
from cccl_fix.analysis.project.libraries import Libraries
from cccl_fix.analysis.safety.including import build_files_above, hazards_of_include
from cccl_fix.extract import queries
from cccl_fix.findings import Edit
from cccl_fix.preprocess.directives import cover_every_build
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.rewrite.directives import opening_directives
from cccl_fix.rewrite.edits import line_after
from cccl_fix.rewrite.homes import Home
from cccl_fix.rewrite.readers import include_guards
from cccl_fix.rewrite.slots import top_of

_RANK = -200
_ONCE = re.compile(r"#\s*pragma\s+once")
_PLAIN_HEADERS = ("cstddef", "cstdint", "type_traits", "utility", "version")
_CUDA_WORDS = ("__global__", "__device__", "<<<")


def include_edit(model: Model, file: SourceFile, path: str) -> Edit:
    """Below the file's last opening include of the project's own, or else at its top."""
    graph, owner = model.graph, model.project.roles.owner
    line = f"#include {model.shared(Libraries).header_name(file, path)}"
    top = top_of(model, file)
    own = (i for i in graph.of.get(file, ()) if i.target and owner(i.target.path) == owner(path))
    ends = {graph.place(include).directive.end for include in own}
    anchors = [d.end for d in opening_directives(file) if d.end in ends and d.end < top.offset]
    return line_after(file, anchors[-1], line, _RANK) if anchors else top.add(line, _RANK)


def can_include(model: Model, file: SourceFile, home: Home, prefix: str) -> bool:
    """Whether it was shown that the header is found there, and changes nothing but for macros."""
    graph, header = model.graph, home.header
    if graph.may_see(header, file) or file in graph.includes_in_braces:
        return False
    if not header.scan.is_guarded or any(hazards_of_include(model, file, header.path)):
        return False
    # A file that includes it only in some builds has its reasons.
    if any(include.target is header for include in graph.of[file]):
        return False
    if _may_meet_nvrtc(model, file) or _is_listed_without(model, file, header):
        return False
    sources = [f for f in graph.members(graph.seen_by(file)) if not f.is_header]
    unaware = [source for source in sources if not graph.may_see(source, header)]
    for new in graph.members(graph.reach(header) & ~graph.reach(file)):
        if not _keeps_to_itself(model, new, file, prefix):
            return False
        if not _is_harmless(model, new, file, [s for s in unaware if not graph.may_see(s, new)]):
            return False
    return True


def has_read(model: Model, file: SourceFile, offset: int, header: SourceFile) -> bool:
    """Also where each arm of an #if includes it in a way of its own."""
    graph = model.graph
    if graph.surely_sees(file, offset, header):
        return True
    places = (graph.place(include) for include in graph.of[file] if include.target is header)
    return cover_every_build([file.conditions_at(p.start) for p in places if p.end <= offset])


def _may_meet_nvrtc(model: Model, file: SourceFile) -> bool:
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
    starts = (f"{prefix.strip('_')}_", f"_{prefix.strip('_')}_", "__")
    if not all(name.startswith(starts) for name in names):
        return False
    kinds = Counter(directive.kind for directive in new.directives)
    if kinds["error"] or kinds["warning"] or kinds["pragma"] > len(_ONCE.findall(new.code)):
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
    return not _has_switch_in(model, new, others) and not _changes_words_of(model, new, others)


def _has_switch_in(model: Model, new: SourceFile, others: int) -> bool:
    """Whether other code sets a macro that it tests, and may now do so too late."""
    tested = {name for arm in new.arms for name in arm.names}
    return any(m.file.bit & others for name in tested for m in model.project.macros.named(name))


def _changes_words_of(model: Model, new: SourceFile, others: int) -> bool:
    """Whether code has the name of one of its macros at a place that does not see it today."""
    graph = model.graph
    names = {name for name in new.macro_names - include_guards(new) if not name.startswith("__")}
    if not names:
        return False
    word = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(names)))})\b")
    for other in graph.members(model.reader.files_with(names) & others):
        first = word.search(other.code)
        if first and not has_read(model, other, first.start(), new):
            return True
    return False
