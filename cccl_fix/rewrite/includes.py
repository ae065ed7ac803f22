"""Adds an #include, and tells whether a file can take that of its library's macro header."""

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.header_definitions import strong_definitions
from cccl_fix.analysis.project.libraries import Libraries
from cccl_fix.analysis.safety.including import hazards_of_include
from cccl_fix.extract import queries
from cccl_fix.findings import Edit
from cccl_fix.preprocess.directives import cover_every_build
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.scans import CONDITIONAL
from cccl_fix.rewrite.directives import opening_directives
from cccl_fix.rewrite.edits import line_after
from cccl_fix.rewrite.homes import Fitness, Home
from cccl_fix.rewrite.readers import stops_some_builds
from cccl_fix.rewrite.slots import top_of

_RANK = -200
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


def can_include(model: Model, file: SourceFile, home: Home) -> bool:
    """Whether it was shown that the header is found there, and changes nothing but for macros."""
    graph, header = model.graph, home.header
    if graph.may_see(header, file) or file in graph.includes_in_braces:
        return False
    if not header.scan.is_guarded or any(hazards_of_include(model, file, header.path)):
        return False
    # A file that includes it only in some builds has its reasons.
    if any(include.target is header for include in graph.of[file]):
        return False
    if stops_some_builds(model, header) or _may_meet_nvrtc(model, file):
        return False
    sources = [f for f in graph.members(graph.seen_by(file)) if not f.is_header]
    unaware = [source for source in sources if not graph.may_see(source, header)]
    for new in graph.members(graph.reach(header) & ~graph.reach(file)):
        if not _is_harmless(model, new, file, [s for s in unaware if not graph.may_see(s, new)]):
            return False
        # A header's declarations could clash with those of a source that never saw them.
        has_blocks = any(model.reader.ask(new, queries.has_blocks()))
        if has_blocks and unaware and home.fitness != Fitness.DEDICATED:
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


def _is_harmless(
    model: Model, new: SourceFile, file: SourceFile, unaware: list[SourceFile]
) -> bool:
    """`new` is read earlier than before, and for the first time in the `unaware` sources."""
    graph, reader = model.graph, model.reader
    if any(not (i.target or i.is_system or i.marks & CONDITIONAL) for i in graph.of[new]):
        return not unaware
    if any(reader.ask(new, queries.has_blocks())):
        has_cuda = reader.files_with(_CUDA_WORDS)
        if new.bit & has_cuda and not graph.reach(file) & has_cuda:
            return False
        if strong_definitions(model, new):
            return False
    # Code that has a word without knowing its macro would change.
    others = graph.reach_of([file, *unaware]) & ~graph.seen_by(new) & ~graph.reach(new)
    yielding = {macro.name for macro in new.macros if macro.name in macro.conditions}
    lasting = {name for name in new.macro_names - yielding if not name.startswith("__")}
    return not unaware or not reader.files_with(lasting) & others
