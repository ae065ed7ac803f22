"""The dependencies that were not found, and that could change a result."""

import re
from collections.abc import Callable, Iterable

from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import Include, IncludeGraph
from cccl_fix.preprocess.preprocessor import Preprocessor
from cccl_fix.preprocess.scans import CONDITIONAL

# These take no kernel, and have no macro that makes one or sets its linkage.
_UNRELATED = re.compile(
    r"""gtest | gmock | catch2 | doctest | benchmark | fmt | spdlog | glog | gflags | nlohmann
    | rapidjson | yaml-cpp | pybind11 | nanobind | numpy | opencv2 | GL | GLFW
    | hip\w* | roc(m|blas|prim|rand|sparse|solver|fft|tracer)\w*
    | (Python|mpi|zlib|hdf5|nccl|nvml|nvToolsExt\w*|cupti\w*|cufile
      |cu(blas|sparse|solver|rand|fft|dnn|tensor)\w*)\.h""",
    re.VERBOSE,
)
_C_API = ("cuda_runtime_api.h", "cuda.h")


def missing_dependencies(
    files: Iterable[SourceFile],
    graph: IncludeGraph,
    preprocessor: Preprocessor,
    is_test: Callable[[SourceFile], bool],
) -> tuple[str, ...]:
    """Their top folders, or else the names of their headers."""
    missing: set[str] = set()
    for file in files:
        for include in graph.of[file]:
            if include.target or include.is_system or include.name == "nv/target":
                continue
            name = include.name.split("/")[0] if include.name[0] != "." else include.name
            if name in missing or not _is_usually_read(graph, preprocessor, include):
                continue
            if not (is_test(file) or _UNRELATED.fullmatch(name)) or _may_lack_overloads(
                graph, file
            ):
                missing.add(name)
    return tuple(sorted(missing))


def _is_usually_read(graph: IncludeGraph, preprocessor: Preprocessor, include: Include) -> bool:
    if not include.marks & CONDITIONAL:
        return True
    arm = graph.place(include).directive.arm
    return bool(preprocessor.presence(include.file, arm).usually)


def _may_lack_overloads(graph: IncludeGraph, file: SourceFile) -> bool:
    """Any header may bring the runtime's C++ overloads to a file that includes its C API."""
    names = {include.name for include in graph.of[file]}
    return file.suffix != ".cu" and "cuda_runtime.h" not in names and not names.isdisjoint(_C_API)
