"""Has libclang settle the guessed calls on which a finding rests."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from cccl_fix.analysis.dataflow.call_sites import CallSite
from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.origins import FromInput, FromKernel
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.kernels.sinks import KernelUse, SinkParameter
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.linkage import Linkage

Matters = Callable[[Entity], bool]
"""Whether a call of this function would make a finding of its caller."""


def cleared_by_libclang(model: Model, flow: PointerFlow) -> set[Entity]:
    """The functions that hand a kernel on only through calls which turn out to go elsewhere."""
    doubtful = [
        use
        for use in flow.traced_uses()
        if use.parameter and use.parameter.is_disputed() and _passes_input(use)
        if model.scope.reports(use.site.function.file) and _can_be_refuted(model, use.site)
    ]
    if not doubtful:
        return set()
    at_stake = _resting_on(model, flow, {use.site for use in doubtful})
    linkage = model.shared(Linkage)
    if not any(map(linkage.candidates, at_stake)):
        return set()
    shown = verdicts(model, dict.fromkeys(use.site for use in doubtful), flow.sinks.__contains__)
    return _resting_on(model, flow, {site for site in shown if not shown[site]})


def _passes_input(use: KernelUse) -> bool:
    return any(isinstance(origin, FromInput) for origin in use.origins)


def _resting_on(model: Model, flow: PointerFlow, sites: set[CallSite]) -> set[Entity]:
    """The functions that would take no kernel pointer without these calls."""
    if not sites:
        return set()
    callers: dict[SinkParameter | None, set[Entity]] = defaultdict(set)
    for use in flow.traced_uses():
        is_given = any(not isinstance(origin, FromKernel) for origin in use.origins)
        if is_given and use.site not in sites:
            callers[use.parameter].add(model.lookup.entity(use.site.function))

    def above(entity: Entity) -> Iterator[Entity]:
        return (caller for each in flow.parameters_of(entity) for caller in callers.pop(each, ()))

    doubted = {model.lookup.entity(site.function) for site in sites}
    upstream = set[Entity]().union(*map(flow.upstream, doubted))
    return upstream - set(closure(callers[None], above))


def _can_be_refuted(model: Model, site: CallSite) -> bool:
    """Anyone may instantiate the template of a public header, in ways that no source here shows."""
    file = site.function.file
    return not file.is_header or not model.shared(Sharing).is_public(file)


def verdicts(model: Model, sites: Iterable[CallSite], matters: Matters) -> dict[CallSite, bool]:
    """Whether each goes to a function that matters. One that libclang cannot settle is left out."""
    asked = [site for site in sites if site.call.name and site.call is site.written]
    instances = model.units.ask(dict.fromkeys(site.function for site in asked))
    found = {}
    for site in asked:
        assert site.call.name
        seen = instances[site.function]
        symbols = seen.callees_at(site.call.name.unqualified[0].start)
        callees = filter(None, map(model.units.declaration, symbols))
        if any(matters(model.lookup.entity(callee)) for callee in callees):
            found[site] = True
        elif (
            symbols and _can_be_refuted(model, site) and _sees_every_user(model, site, seen.settled)
        ):
            found[site] = False
    return found


def _sees_every_user(model: Model, site: CallSite, settled: Iterable[object]) -> bool:
    graph = model.graph
    sources = (
        file for file in graph.members(graph.seen_by(site.function.file)) if not file.is_header
    )
    return set(sources) <= set(settled)
