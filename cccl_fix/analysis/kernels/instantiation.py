"""The sources that need an instance of a kernel template, and leave it to another source."""

from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.analysis.kernels.runtime import RUNTIME
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.sema.call_graph import Use
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.linkage import has_vague_linkage
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import is_host_code
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import HOST
from cccl_fix.workspace.linking import Linking


class MissingBody(NamedTuple):
    kernel: Entity
    use: Use
    sources: list[SourceFile]
    """Those that compile the use and see no body."""


def _prototypes(model: Model) -> list[Declaration]:
    query, within = queries.kernel_prototypes(), model.scope.reported | model.scope.libraries
    return list(model.reader.search(query, model.reader.spellings("__global__"), within))


def missing_bodies(model: Model) -> Iterator[MissingBody]:
    graph = model.graph
    prototypes = (d for d in model.shared(_prototypes) if d.template == "template")
    for kernel in dict.fromkeys(map(model.lookup.entity, prototypes)):
        bodies = _possible_bodies(model, kernel)
        lacking = 0
        for declaration in kernel.declarations if bodies else ():
            lacking |= graph.seen_by(declaration.file)
        for body in bodies:
            lacking &= ~graph.seen_by(body.file)
        # A header may rely on its includer for the body, so the sources decide.
        if not any(not file.is_header for file in graph.members(lacking)):
            continue
        for use in model.calls.uses(kernel, lacking, HOST):
            sources = _compiling(model, use.user, lacking)
            if sources := [s for s in sources if _has_no_body(model, use, s)]:
                yield MissingBody(kernel, use, sources)


def _possible_bodies(model: Model, kernel: Entity) -> list[Declaration]:
    """Also those that spell its types or its scope another way."""
    first = kernel.first
    others = (
        d
        for d in model.reader.named(first.name)
        if d.kind == "function" and d.is_definition and d.template == "template"
        if d.scope[-1:] == first.scope[-1:] and len(d.parameters) == len(first.parameters)
        if not any(not other.is_definition for other in model.lookup.entity(d).declarations)
    )
    return list(dict.fromkeys([*kernel.definitions, *others]))


def _has_no_body(model: Model, use: Use, source: SourceFile) -> bool:
    """Of overloads, the one that is meant may have its body there."""
    if shares_stubs(model, source):
        return False
    return all(
        entity.first.is_templated
        and entity.may(Specifier.KERNEL)
        and not any(model.graph.may_see(source, body.file) for body in entity.definitions)
        for entity in use.meanings
    )


def _compiling(model: Model, user: Declaration, within: int) -> list[SourceFile]:
    """The sources that emit code for a definition. A template that nothing uses has none."""
    if user.kind == "function" and not is_host_code(user):
        return []
    graph, files = model.graph, 0

    def is_on_demand(used: Declaration) -> bool:
        is_vague = (
            has_vague_linkage(model.lookup.entity(used)) and used.template != "specialization"
        )
        return is_vague or (used.file.is_header and used.is_internal)

    for each in model.calls.with_indirect_users([user], within, HOST, is_on_demand):
        emitted = _instantiations(model, each) if is_on_demand(each) else [each]
        for declaration in emitted:
            files |= graph.seen_by(declaration.file)
    found = graph.members(files & within & graph.seen_by(user.file) & ~model.project.hip_only)
    return [f for f in found if not f.is_header and graph.seen_by(f) == f.bit]


def _instantiations(model: Model, function: Declaration) -> list[Declaration]:
    """The explicit ones, of itself or of its class."""
    found = list(model.lookup.entity(function).instantiations)
    if (owner := model.lookup.class_of(function)) and owner.is_templated:
        found += model.reader.named(owner.name, "type")
    return [d for d in found if d.template == "instantiation" and not d.may(Specifier.EXTERN)]


def shares_stubs(model: Model, file: SourceFile) -> bool:
    """Whether every build of the file can link to another source's kernel templates."""
    linking = model.shared(Sharing).linking(file)
    return linking >= Linking.SHARED_STUBS or model.scope.runtime_compiled.only(file)


def extern_kernels(model: Model) -> Iterator[tuple[Entity, Declaration]]:
    """Each `extern template` of a kernel."""
    for instance in (d for d in model.shared(_prototypes) if d.template == "instantiation"):
        if instance.presence.maybe & HOST and not shares_stubs(model, instance.file):
            named = model.lookup.functions_named(instance.name)
            if kernel := next((e for e in named if instance in e.instantiations), None):
                yield kernel, instance


def lone_set_up(model: Model, kernel: Entity) -> Declaration | None:
    """A source's function that configures the kernel for sources that do not."""
    uses = list(model.calls.uses(kernel, ~0, HOST))
    setting = [
        use.user
        for use in uses
        if any(
            call.word in RUNTIME and RUNTIME[call.word].configures
            for call in model.reader.body(use.user, HOST).calls
        )
    ]
    files = {function.file for function in setting}
    is_relied_on = any(use.user.file not in files for use in uses)
    return next((d for d in setting if is_relied_on and not d.file.is_header), None)
