"""Without RDC, nvcc takes an `extern` device variable for the definition of a private copy."""

from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.device_symbols import SymbolCopies
from cccl_fix.analysis.odr.header_definitions import is_device_variable
from cccl_fix.analysis.odr.symbol_flow import SymbolFlow
from cccl_fix.analysis.odr.writes import may_write
from cccl_fix.analysis.project.builds import Builds
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration


def unwritten_copies(model: Model) -> Iterator[tuple[Declaration, Declaration]]:
    """Each such variable, with the first code that reads it in a source that the build shows."""
    builds, graph = model.shared(Builds), model.graph
    sources = list(filter(builds.without_rdc, graph.members(model.scope.reported)))
    declared = model.reader.search(
        queries.extern_device_variables(), ["extern"], graph.reach_of(sources)
    )
    for variable in (each for each in declared if is_device_variable(model, each)):
        entity = model.lookup.entity(variable)
        by_variable = model.shared(SymbolFlow).calls_by_variable
        calls = [call for each in entity.declarations for call in by_variable.get(each, ())]
        copies = SymbolCopies(model, variable, calls)
        for source in (each for each in sources if graph.may_see(each, variable.file)):
            if any(graph.may_see(source, each.file) for each in entity.definitions):
                continue
            # Device code that writes it may be in a header, and any of it may run here.
            writers = [d for d in copies.readers if may_write(model, d, variable)]
            is_written = any(graph.may_see(source, d.file) for d in writers)
            is_set = any(d.file is source for d in copies.accessors)
            readers = [d for d in copies.readers if d.file is source]
            if readers and not is_written and not is_set:
                yield variable, readers[0]
