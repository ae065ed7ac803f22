"""Who reads a header, and so whether a new definition in it is seen and does no harm."""

import os

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.scripts import Scripts
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import Include
from cccl_fix.preprocess.scans import INCLUDE_IN_STRING
from cccl_fix.rewrite.directives import is_include_guard
from cccl_fix.rewrite.new_headers import MARK
from cccl_fix.rewrite.templates import is_configured
from cccl_fix.workspace.layout import configured_name, is_header_template, is_in_other_language


def every_build_reads(model: Model, header: SourceFile) -> bool:
    """Whether a definition in it reaches every C++ and CUDA includer, and nothing else."""
    return model.shared(_every_build_reads, header)


def _every_build_reads(model: Model, header: SourceFile) -> bool:
    graph, scan = model.graph, header.scan
    is_generated = scan.is_generated and MARK.encode() not in header.data
    if is_generated or scan.is_list or scan.is_template or header in graph.includes_in_braces:
        return False
    if header.name in model.shared(_configured):
        return False
    # Of two headers with one guard, a source reads only the first.
    if any(len(model.project.macros.events[guard]) > 1 for guard in include_guards(header)):
        return False
    includers = graph.members(graph.seen_by(header))
    if any(i.is_guess and i.target is header for file in includers for i in graph.of[file]):
        return False
    if _is_read_by_other_language(model, header, includers):
        return False
    if is_header_template(header.path):
        return is_configured(model, header)
    return not model.shared(Scripts).may_write(header)


def include_guards(header: SourceFile) -> set[str]:
    """The first macro, if it is an include guard and not a switch such as NOMINMAX."""
    arms = (macro.directive.arm for macro in header.macros[:1])
    return {arm.guards for arm in arms if arm and is_include_guard(header, arm)}


def stops_some_builds(model: Model, header: SourceFile) -> bool:
    """As with an `#error` for a host compiler, or unless another header came first."""
    presence = model.project.preprocessor.presence
    errors = (d for d in header.directives if d.kind == "error") if header.mentions("error") else ()
    return any(presence(header, error.arm).usually for error in errors)


def _configured(model: Model) -> set[str]:
    """The names of the headers that a build makes from templates."""
    return {configured_name(f.name) for f in model.project.listed if is_header_template(f.path)}


def _is_read_by_other_language(
    model: Model, header: SourceFile, includers: list[SourceFile]
) -> bool:
    graph, foreign = model.graph, model.shared(_included_by_other_languages)
    read = [f for f in includers if f.suffix == ".c" or configured_name(f.name) in foreign]
    for file in read:
        for include in graph.of[file]:
            target = include.target
            is_on_the_way = target and target not in read and graph.may_see(target, header)
            if target and is_on_the_way and not _is_for_cxx(model, include):
                read.append(target)
    return header in read


def _is_for_cxx(model: Model, include: Include) -> bool:
    arm = model.graph.place(include).directive.arm
    tests = (each.condition for each in arm.lineage()) if arm else ()
    return any("__cplusplus" in test and "!" not in test and "||" not in test for test in tests)


def _included_by_other_languages(model: Model) -> set[str]:
    project = model.project
    paths = filter(is_in_other_language, project.listing.unparsed_users)
    texts = (project.disk.read(path) or b"" for path in paths)
    names = {name for text in texts for name in INCLUDE_IN_STRING.findall(text)}
    return {os.path.basename(name).decode("latin-1") for name in names}
