"""Which files a plain C++ compiler may build, with only the C API of the runtime in sight."""

import os

from cccl_fix.analysis.model import Model
from cccl_fix.frontend.outline import find_word
from cccl_fix.source.files import SourceFile
from cccl_fix.source.includes import Include
from cccl_fix.source.targets import NVCC, PLAIN_CXX

_C_API_HEADERS = frozenset({"cuda_runtime_api.h", "cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h"})
_ONLY_NVCC = ("<<<", "threadIdx", "blockIdx", "__syncthreads")


def sees_only_c_api(model: Model, file: SourceFile) -> bool:
    if file.suffix in (".cu", ".py", ".c", ".hip") or _needs_nvcc(model, file):
        return False
    files, missing = _included_by_plain_compiler(model, file)
    names = {os.path.basename(include.name) for include in missing}
    if "cuda_runtime.h" in names or any(_needs_nvcc(model, other) for other in files):
        return False
    if "cuda_runtime_api.h" in names:
        return True
    # A dependency that was not found may bring cuda_runtime.h.
    return not _C_API_HEADERS.isdisjoint(names) and all(include.is_system for include in missing)


def may_be_c(model: Model, file: SourceFile) -> bool:
    """Whether a C source includes the header, or the header provides for one."""
    sources = (other for other in model.project.files if other.suffix == ".c")
    provides = any(arm.condition == "defined(__cplusplus)" for arm in file.arms)
    return provides or any(model.graph.may_see(source, file) for source in sources)


def _included_by_plain_compiler(
    model: Model, file: SourceFile
) -> tuple[list[SourceFile], list[Include]]:
    """The files that were read, and the includes of those that were not."""
    presence = model.project.preprocessor.presence
    files, missing = [file], []
    seen = {file}
    for current in files:
        for include in model.graph.of[current]:
            target = include.target
            if target in seen or not presence(current, include.directive.arm).usually & PLAIN_CXX:
                continue
            if target is None or os.path.basename(target.path).startswith("cuda_runtime"):
                missing.append(include)
            else:
                seen.add(target)
                files.append(target)
    return files, missing


def _needs_nvcc(model: Model, file: SourceFile) -> bool:
    """Whether a plain compiler would meet a launch, device code or an #error in it."""
    preprocessor = model.project.preprocessor
    errors = (directive for directive in file.directives if directive.kind == "error")
    # Other #errors guard against a wrong order of includes, or an old compiler.
    offsets = [d.start for d in errors if not preprocessor.presence(file, d.arm).usually & NVCC]
    for word in filter(file.mentions, _ONLY_NVCC):
        ends = find_word(file.code, word, 0, len(file.code))
        offsets += [end for end in ends if not file.is_in_directive(end)]
    return any(preprocessor.presence_at(file, at).usually & PLAIN_CXX for at in offsets)
