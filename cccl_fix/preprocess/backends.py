"""The files that only HIP compiles."""

from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import IncludeGraph
from cccl_fix.preprocess.scans import CONDITIONAL

_HIP_HEADERS = ("hip/hip_", "hipcub/", "rocprim/")
_SIGNS_OF_CUDA = (
    "__CUDACC__",
    "__NVCC__",
    "__CUDA_ARCH__",
    "__HIP_PLATFORM_NVIDIA__",
    "__HIP_PLATFORM_NVCC__",
)


def hip_only_files(graph: IncludeGraph) -> int:
    """Those that always include HIP's headers, unless something says that nvcc reads them too."""
    found = {file for file in graph.files if file.suffix == ".hip" or _includes_hip(graph, file)}
    found = {file for file in found if not _is_for_cuda(file)}
    includers = 0
    for file in found:
        includers |= graph.seen_by(file)
    mask, others = sum(file.bit for file in found), graph.members(includers)
    while more := [
        file
        for file in others
        if not file.bit & mask and not _is_for_cuda(file) and _always_included(graph, file) & mask
    ]:
        mask |= sum(file.bit for file in more)
    # A CUDA source that always includes them is built for HIP's NVIDIA platform.
    shared = [file for file in others if file.suffix == ".cu"]
    for file in shared:
        reached = _always_included(graph, file) & includers
        includers &= ~reached
        mask &= ~reached
        shared += graph.members(reached)
    return mask


def _includes_hip(graph: IncludeGraph, file: SourceFile) -> bool:
    """HIP's own, and not a shim that the project keeps under that name."""
    return any(
        include.name.startswith(_HIP_HEADERS)
        and not (include.marks & CONDITIONAL or include.target)
        for include in graph.of[file]
    )


def _is_for_cuda(file: SourceFile) -> bool:
    return file.suffix == ".cu" or any(map(file.mentions, _SIGNS_OF_CUDA))


def _always_included(graph: IncludeGraph, file: SourceFile) -> int:
    return sum({i.target.bit for i in graph.of[file] if i.target and not i.marks & CONDITIONAL})
