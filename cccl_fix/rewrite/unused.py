"""Tells whether a kernel that a header makes `static` can draw a warning that it is unused.

nvcc gives none for a kernel in an included file. clang does, and so does a plain C++ compiler.
"""

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.extract import queries
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.rewrite.portability import is_built_by_clang


def may_warn_about_unused(model: Model, header: SourceFile) -> bool:
    sources = _known_sources(model, header)
    is_for_nvcc = sources and all(source.suffix == ".cu" for source in sources)
    return not is_for_nvcc or model.shared(is_built_by_clang)


def is_used_by_every_source(model: Model, kernel: Entity) -> bool:
    sources = _known_sources(model, kernel.first.file)
    return bool(sources) and all(_plainly_uses(model, source, kernel) for source in sources)


def _known_sources(model: Model, header: SourceFile) -> list[SourceFile]:
    """None if other code may include it, or it may be compiled by itself."""
    graph = model.graph
    if not header.is_named_as_header or model.shared(Sharing).is_public(header):
        return []
    if model.scope.runtime_compiled.may_be(header):
        return []
    return graph.members(graph.seen_by(header) & ~graph.headers)


def _plainly_uses(model: Model, source: SourceFile, kernel: Entity) -> bool:
    """In no template, and where neither an #if nor a macro can drop the name."""
    reader, word = model.reader, kernel.first.name
    return any(
        not (source.conditions_at(token.start) or token.macro)
        and not reader.ask(source, queries.macros_around(user, token.start))
        and list(model.lookup.declarations(name.parts, user)) == list(kernel.declarations)
        for user in reader.host_code_with(word, source.bit)
        if not user.is_templated
        for name in reader.body(user).names
        if (token := name.tokens[-1]).text == word
    )
