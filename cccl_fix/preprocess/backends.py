"""The files that only HIP compiles."""

from cccl_fix.preprocess.directives import conditions_of
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import Include, IncludeGraph
from cccl_fix.preprocess.preprocessor import Preprocessor
from cccl_fix.preprocess.scans import CONDITIONAL

_HIP_HEADERS = ("hip/hip_", "hipcub/", "rocprim/")
_SIGNS_OF_CUDA = (
    "__CUDACC__",
    "__NVCC__",
    "__CUDA_ARCH__",
    "__HIP_PLATFORM_NVIDIA__",
    "__HIP_PLATFORM_NVCC__",
)


def hip_only_files(graph: IncludeGraph, preprocessor: Preprocessor) -> int:
    mask = _with_hip_headers(graph)
    return mask | _included_for_hip(graph, preprocessor, mask)


def is_host_arm_for_hip(graph: IncludeGraph, file: SourceFile, offset: int) -> bool:
    """HIP's headers define their mark of the device pass for nvcc too."""
    earlier = (a for arm in file.conditions_at(offset) for a in arm.group[: arm.group.index(arm)])
    return any(
        "__HIP_DEVICE_COMPILE__" in arm.names and "!" not in arm.condition for arm in earlier
    ) and any(_includes_hip(graph, seen) for seen in graph.members(graph.reach(file)))


def _included_for_hip(graph: IncludeGraph, preprocessor: Preprocessor, known: int) -> int:
    """The headers that are included by HIP's code or under its switch, and in no other way."""

    def is_for_hip(include: Include) -> bool:
        file = include.file
        if not (include.marks & CONDITIONAL and _names_hip(file.scan.include_conditions)):
            return False
        arms = conditions_of(graph.place(include).directive.arm)
        return any(
            _names_hip(a.condition) and not preprocessor.presence(file, a).maybe for a in arms
        )

    switching = (file for file in graph.files if _names_hip(file.scan.include_conditions))
    gated = {include for file in switching for include in graph.of[file] if is_for_hip(include)}
    suspects = graph.reach_of(include.target for include in gated if include.target)
    waiting = graph.members(~suspects & ~known & (1 << len(graph.files)) - 1) if suspects else []
    for file in waiting:
        for target in (i.target for i in graph.of[file] if i.target and i not in gated):
            if target.bit & suspects:
                suspects &= ~target.bit
                waiting.append(target)
    return suspects


def _names_hip(conditions: str) -> bool:
    return "HIP" in conditions or "ROCM" in conditions


def _with_hip_headers(graph: IncludeGraph) -> int:
    """Those that always include HIP's headers, unless something says that nvcc reads them too."""
    found = {file for file in graph.files if _is_named_for_hip(file) or _includes_hip(graph, file)}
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


def _is_named_for_hip(file: SourceFile) -> bool:
    return file.suffix == ".hip" or file.path.endswith(f".hip{file.suffix}")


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
