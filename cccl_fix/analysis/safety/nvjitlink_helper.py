"""What has to be shown for a helper to stand in for nvJitLink.h."""

import os
from collections.abc import Collection, Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.nvjitlink import DirectInclude, installed_wrappers
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import Include
from cccl_fix.preprocess.scans import IN_BRACES


def hazards_of_wrappers(model: Model, known: Collection[str]) -> Iterator[str]:
    for path, names in model.shared(installed_wrappers).items():
        if unknown := sorted(set(names).difference(known)):
            yield f"{path} has wrappers that this release of cccl-fix lacks: {', '.join(unknown)}"


def hazards_of_cuda_h(model: Model, use: DirectInclude) -> Iterator[str]:
    """The helper includes cuda.h, to learn the toolkit's version."""
    graph, file = model.graph, use.file
    ways = [i for i in graph.of[file] if graph.place(i) == use.include]
    ways += (i for includes in graph.of.values() for i in includes if _leads_to(model, i, file))
    if any(include.marks & IN_BRACES for include in ways):
        yield "it is included inside braces, where the helper's cuda.h must not be"
    around = graph.reach(file) | graph.seen_by(file)
    for own in model.reader.named("CUresult", "type", within=around):
        if os.path.basename(own.file.path) != "cuda.h":
            yield f"{model.place(own)} declares a type of the helper's cuda.h"


def _leads_to(model: Model, include: Include, file: SourceFile) -> bool:
    return include.target is not None and model.graph.may_see(include.target, file)
