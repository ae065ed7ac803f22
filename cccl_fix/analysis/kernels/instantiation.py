"""The sources that need an instance of a kernel template, and leave it to another source."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from typing import NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.kernels.emission import Emission
from cccl_fix.analysis.kernels.runtime import RUNTIME
from cccl_fix.analysis.kernels.template_uses import kernel_uses
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.project.unread_users import UnreadUsers
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.template_heads import kinds_in_head
from cccl_fix.analysis.sema.units import Unit
from cccl_fix.extract import queries
from cccl_fix.extract.clang.whole_units import is_cuda
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.mentions import Mention
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.scans import CONDITIONAL
from cccl_fix.preprocess.targets import HOST, PLAIN_CXX
from cccl_fix.preprocess.tokens import Token
from cccl_fix.workspace.layout import SOURCE_SUFFIXES
from cccl_fix.workspace.linking import Linking

_SWITCH = re.compile(r"(?:defined\s*\(?)?\s*(\w+)\s*\)?")


class MissingBody(NamedTuple):
    kernel: Entity
    user: Declaration
    token: Token
    sources: list[SourceFile]
    """Those that may compile the use and see no body, the certain ones first.

    None are left if libclang or the build's flags rule them all out.
    """
    is_certain: bool


class _Suspect(NamedTuple):
    """A use that the text does not rule out. Sets of sources are bit masks."""

    kernel: Entity
    user: Declaration
    mention: Mention
    emission: Emission
    may: int
    surely: int
    is_parsed_alike: bool
    """Whether libclang reads these sources as their compiler does."""


def _prototypes(model: Model) -> list[Declaration]:
    query, within = queries.kernel_prototypes(), model.scope.reported | model.scope.libraries
    return list(model.reader.search(query, model.reader.spellings("__global__"), within))


def missing_bodies(model: Model) -> Iterator[MissingBody]:
    """One for each kernel that a declaration uses."""
    prototypes = (d for d in model.shared(_prototypes) if d.template == "template")
    kernels = dict.fromkeys(map(model.lookup.entity, prototypes))
    suspects = [suspect for kernel in kernels for suspect in _suspects(model, kernel)]
    doubts = (
        (source, suspect.user)
        for suspect in suspects
        if suspect.is_parsed_alike and model.scope.reports(suspect.user.file)
        for source in model.graph.members(suspect.may & ~suspect.surely)
        if not _can_link(model, suspect.kernel, source)
    )
    units = model.units.of_sources(doubts, "instantiations")
    by_user: dict[tuple[Entity, Declaration], list[_Suspect]] = defaultdict(list)
    for suspect in suspects:
        by_user[suspect.kernel, suspect.user].append(suspect)
    for (kernel, user), uses in by_user.items():
        certain: dict[SourceFile, Token] = {}
        possible: dict[SourceFile, Token] = {}
        for use in uses:
            for source in model.graph.members(use.may):
                if _can_link(model, kernel, source):
                    continue
                unit = units.get((source, user)) if use.is_parsed_alike else None
                if source.bit & use.surely or (unit and _shows(unit, use)):
                    certain.setdefault(source, use.mention.token)
                elif not unit or not _rules_out(unit, use):
                    possible.setdefault(source, use.mention.token)
        token = next(chain(certain.values(), possible.values()), uses[0].mention.token)
        yield MissingBody(kernel, user, token, list(certain | possible), bool(certain))


def _suspects(model: Model, kernel: Entity) -> Iterator[_Suspect]:
    graph, project = model.graph, model.project
    bodies = _bodies(model, kernel)
    if not bodies and not model.shared(UnreadUsers).template_defining(kernel.first):
        return
    having = _sources_with_body(model, bodies)
    lacking = _sources_seeing(model, kernel.declarations) & ~having
    cuda = sum(f.bit for f in graph.members(lacking | having) if is_cuda(project, f))
    others = lacking & ~cuda
    groups = [(lacking & cuda, HOST, True)]
    if having and not having & cuda:  # nvcc builds the body, so names say nothing of compilers.
        groups.append((others, HOST, False))
    elif any(_is_kernel_for(d, PLAIN_CXX) for d in kernel.declarations):
        groups.append((others, PLAIN_CXX, True))
    for sources, targets, is_parsed_alike in (group for group in groups if group[0]):
        emission = model.shared(Emission, sources, targets)
        for user, mention, is_unambiguous in kernel_uses(model, kernel, emission):
            if not user.file.scan.is_template and (may := emission.may_need(user)):
                is_sure = is_unambiguous and mention.is_unconditional
                surely = emission.surely_need(user) & may if is_sure else 0
                yield _Suspect(kernel, user, mention, emission, may, surely, is_parsed_alike)


def _bodies(model: Model, kernel: Entity) -> list[Declaration]:
    """Failing any that is spelled like it, those that may spell its types or scope another way.

    A specialization is the body of one instance only.
    """
    first, entity = kernel.first, model.lookup.entity
    others = [
        d
        for d in model.reader.named(first.name)
        if d.kind == "function" and d.is_definition and d.template == "template"
        if d.scope[-1:] == first.scope[-1:] and len(d.parameters) == len(first.parameters)
        if kinds_in_head(d) == kinds_in_head(first)
        if all(other.is_definition for other in entity(d).declarations)
    ]
    own = [d for d in kernel.declarations if d.is_definition]
    alike = [d for d in others if entity(d).signature == kernel.signature]
    return [*own, *alike] or [*kernel.definitions, *others]


def _sources_seeing(model: Model, declarations: Iterable[Declaration]) -> int:
    """A header may rely on its includer for the body, so the sources decide."""
    graph, files = model.graph, 0
    for declaration in declarations:
        files |= graph.seen_by(declaration.file)
    found = graph.members(files & ~model.project.hip_only)
    return sum(f.bit for f in found if not f.is_header and graph.seen_by(f) == f.bit)


def _sources_with_body(model: Model, bodies: Iterable[Declaration]) -> int:
    """A body may stand behind a macro that only some sources define."""
    graph, having = model.graph, 0
    for body in bodies:
        for source in graph.members(_sources_seeing(model, [body])):
            if _is_on(model, source, body.file, body.token.start) and _reads(
                model, source, body.file
            ):
                having |= source.bit
    return having


def _reads(model: Model, source: SourceFile, header: SourceFile) -> bool:
    graph = model.graph

    def included_by(file: SourceFile) -> Iterator[SourceFile]:
        for include in graph.of[file]:
            if include.target and graph.may_see(include.target, header):
                is_plain = not include.marks & CONDITIONAL
                if is_plain or _is_on(model, source, file, graph.place(include).start):
                    yield include.target

    return header in closure([source, *source.preceded_by], included_by)


def _is_on(model: Model, source: SourceFile, file: SourceFile, offset: int) -> bool:
    """Unless it is under `#ifdef X`, and X is defined by other sources only."""
    for arm in file.conditions_at(offset):
        if switch := _SWITCH.fullmatch(arm.condition):
            homes = [macro.file for macro in model.project.macros.named(switch[1])]
            is_of_sources = bool(homes) and all(home.suffix in SOURCE_SUFFIXES for home in homes)
            is_built_with = switch[1] in model.project.build_files.own_macros(source.path)
            if (
                is_of_sources
                and not is_built_with
                and not any(model.graph.may_see(source, home) for home in homes)
            ):
                return False
    return True


def _is_kernel_for(declaration: Declaration, targets: int) -> bool:
    """A project's macro may make it a plain function for a host compiler."""
    return bool(
        declaration.specifiers.maybe(Specifier.KERNEL) & declaration.presence.maybe & targets
    )


def _shows(unit: Unit, use: _Suspect) -> bool:
    return _refers_to_kernel(unit, use) and not _is_unneeded(unit, use)


def _rules_out(unit: Unit, use: _Suspect) -> bool:
    user, mention = use.user, use.mention
    if _is_unneeded(unit, use):
        return True
    if not mention.is_in_body or not unit.settles(user) or _refers_to_kernel(unit, use):
        return False
    # Either the name means an overload, or no instance has that part of the body.
    offsets = [offset for each in unit.definitions(user) for offset, _ in each.calls | each.named]
    is_left_out = not unit.symbols(user) or not mention.is_unconditional
    return is_left_out or mention.token.start in offsets


def _refers_to_kernel(unit: Unit, use: _Suspect) -> bool:
    places = {(d.file.key, d.token.start) for d in use.kernel.declarations if not d.is_definition}
    return any(
        (target.file, target.offset) in places
        for definition in unit.definitions(use.user)
        for _, target in definition.calls | definition.named
    )


def _is_unneeded(unit: Unit, use: _Suspect) -> bool:
    """Whether every way to it leads through a function template that has no instance."""
    if unit.symbols(use.user) and use.user.is_templated:
        return False
    return not use.emission.may_need(use.user, unit) & unit.source.bit


def _can_link(model: Model, kernel: Entity, source: SourceFile) -> bool:
    """The source that has the instance has to leave its stub external too."""
    if not model.shared(shares_stubs, source):
        return False
    return model.scope.runtime_compiled.only(source) or model.shared(_has_external_stubs, kernel)


def _has_external_stubs(model: Model, kernel: Entity) -> bool:
    having = model.graph.members(_sources_seeing(model, _bodies(model, kernel)))
    return not having or any(model.shared(shares_stubs, source) for source in having)


def shares_stubs(model: Model, file: SourceFile) -> bool:
    """Whether every build of the file can link to another source's kernel templates."""
    linking = model.shared(Sharing).linking(file)
    return linking >= Linking.SHARED_STUBS or model.scope.runtime_compiled.only(file)


def extern_kernels(model: Model) -> Iterator[tuple[Entity, Declaration]]:
    """Each `extern template` of a kernel."""
    for instance in (d for d in model.shared(_prototypes) if d.template == "instantiation"):
        if instance.presence.maybe & HOST:
            named = model.lookup.functions_named(instance.name)
            if kernel := next((e for e in named if instance in e.instantiations), None):
                yield kernel, instance


def declared_specializations(model: Model) -> Iterator[tuple[Declaration, Declaration]]:
    """Each that some source sees without its body, with that body."""
    for declared in (d for d in model.shared(_prototypes) if d.template == "specialization"):
        if declared.presence.maybe & HOST:
            others = model.reader.named(declared.name)
            alike = [d for d in others if d.is_definition and _instance(d) == _instance(declared)]
            if alike and _is_seen_without(model, declared, alike):
                yield declared, alike[0]


def _is_seen_without(model: Model, declared: Declaration, bodies: list[Declaration]) -> bool:
    if _sources_seeing(model, [declared]) & ~_sources_seeing(model, bodies):
        return True
    is_in_header = any(body.file.is_header for body in bodies)
    return not is_in_header and model.shared(Sharing).is_shared(declared.file)


def _instance(kernel: Declaration) -> tuple[object, ...]:
    texts = [token.text for token in kernel.tokens[kernel.tokens.index(kernel.token) :]]
    arguments = list(takewhile("(".__ne__, texts))
    return kernel.template, kernel.scope, arguments, [p.type.words for p in kernel.parameters]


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
