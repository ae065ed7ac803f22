"""Has libclang settle the guessed calls on which a finding rests."""

from collections.abc import Callable, Iterable

from cccl_fix.analysis.dataflow.call_sites import CallSite
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.sema.entities import Entity

Matters = Callable[[Entity], bool]
"""Whether a call of this function would make a finding of its caller."""


def can_be_refuted(model: Model, site: CallSite) -> bool:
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
            symbols and can_be_refuted(model, site) and _sees_every_user(model, site, seen.settled)
        ):
            found[site] = False
    return found


def _sees_every_user(model: Model, site: CallSite, settled: Iterable[object]) -> bool:
    graph = model.graph
    sources = (
        file for file in graph.members(graph.seen_by(site.function.file)) if not file.is_header
    )
    return set(sources) <= set(settled)
