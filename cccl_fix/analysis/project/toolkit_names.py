"""The names that the toolkit's headers declare. Those headers are not read."""

import re

from cccl_fix.analysis.model import Model
from cccl_fix.preprocess.files import SourceFile

_RUNTIME = re.compile(r"cuda[A-Z]\w*")
"""nvcc includes its header in every source."""
_BY_HEADERS = {
    ("cuda.h", "cudaTypedefs.h"): re.compile(
        r"CU[a-z]\w*|CU_[A-Z]\w*|cuuint(32|64)_t|CUDA_(MEMCPY\dD\w*|\w+_(PARAMS|DESC|DESCRIPTOR))"
    ),
    ("cuComplex.h", "cublas_v2.h", "cufft.h"): re.compile(r"(make_)?cu(Float|Double)?Complex"),
    ("curand_kernel.h",): re.compile(r"curandState\w*"),
}


def is_of_toolkit(model: Model, word: str, file: SourceFile) -> bool:
    """For a name that the code read does not declare: whether the file gets it from CUDA."""
    graph = model.graph
    for headers, names in _BY_HEADERS.items():
        if names.fullmatch(word):
            included = (i for each in graph.members(graph.reach(file)) for i in graph.of[each])
            return any(include.name in headers for include in included)
    return _RUNTIME.fullmatch(word) is not None
