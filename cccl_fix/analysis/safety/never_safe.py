"""The edits that no proof makes safe, and what the reader has to know to decide on each."""

from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.device_symbols import SymbolCopies
from cccl_fix.analysis.safety.local_state import stateful_statics


def hazards_of_own_instances() -> Iterator[str]:
    yield "each source gets a kernel of its own, which matters if you configure or compare it"


def hazards_of_launcher() -> Iterator[str]:
    yield "it changes how the kernel is launched"


def hazards_of_one_address() -> Iterator[str]:
    yield "it needs C++14, and launches outside this class keep their own copy"


def hazards_of_own_symbols(model: Model, copies: SymbolCopies) -> Iterator[str]:
    """`static` on all that leads to a device variable of which each source has a copy."""
    yield f"each source that reads `{copies.variable.name}` has to set its own copy"
    for entity in dict.fromkeys(map(model.lookup.entity, copies.merged)):
        for function in entity.definitions:
            for local in stateful_statics(model, function, ()):
                place = model.place(function, local.token)
                yield f"the static `{local.name}` at {place} would be split"
