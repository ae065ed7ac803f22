"""Most launches name their kernel. They hand no address on, and so need no data flow."""

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.extract import queries
from cccl_fix.facts.code import Name
from cccl_fix.facts.declarations import Declaration


def plainly_launched(model: Model, function: Declaration) -> list[Entity]:
    """The kernels that it only launches. Empty unless all of its launches are of such."""
    names = model.reader.ask(function.file, queries.launched_names(function))
    found = [model.kernels.named_by(Name(parts, []), function) for parts in names]
    return [kernel for kernels in found for kernel in kernels] if all(found) else []
