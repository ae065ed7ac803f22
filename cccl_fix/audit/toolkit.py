"""NVIDIA's shared libraries, and what a file imports from them."""

import os
import re
from collections import defaultdict

from cccl_fix.binary.elf import ElfFile

# What follows `lib` in a library's name, and starts the names of its functions.
_PREFIXES = (
    *("cublas", "cudart", "cudnn", "cudss", "cufft", "cufile", "cupti", "curand", "cusolver"),
    *("cusparse", "cutensor", "nccl", "npp", "nvJitLink", "nvToolsExt", "nvfatbin", "nvjpeg"),
    *("nvrtc", "nvshmem", "nvvm"),
)
# auditwheel adds a hash to a name, and cuDNN has parts such as `libcudnn_graph`.
_LIBRARY = re.compile(rf"lib({'|'.join(_PREFIXES)})[\w-]*\.so")
_PINNED = re.compile(r"__(nv[A-Za-z]\w*?)_(\d+)_([1-9]\d*)")
UNNAMED = "a CUDA library"
"""For a pinned import of a file that was not linked against its library."""


def offered(elf: ElfFile) -> set[str]:
    """The exports that may satisfy an import from a CUDA library."""
    if _LIBRARY.match(elf.soname or os.path.basename(elf.path)):
        return set(elf.exports)
    return {name for name in elf.exports if name.startswith(_PREFIXES)}


def pinned_version(symbol: str) -> tuple[int, int] | None:
    """For a name that older toolkits of the same major version lack, the first that has it."""
    match = _PINNED.fullmatch(symbol)
    return (int(match[2]), int(match[3])) if match else None


def imports_by_library(elf: ElfFile) -> dict[str, list[str]]:
    """Less the weak imports, without which the file still loads."""
    prefixes = {name: match[1] for name in elf.needed if (match := _LIBRARY.match(name))}
    providers = elf.providers() if prefixes else {}
    imports = defaultdict(list)
    for symbol in sorted(name for name, is_needed in elf.imports.items() if is_needed):
        library = providers.get(symbol) or _library_by_prefix(symbol, prefixes)
        if library and library in prefixes:
            imports[library].append(symbol)
        elif pinned_version(symbol):
            imports[UNNAMED].append(symbol)
    return dict(imports)


def _library_by_prefix(symbol: str, prefixes: dict[str, str]) -> str | None:
    """Without symbol versions, as in NCCL, only its name tells where an import belongs."""
    name = symbol.lstrip("_")
    fitting = [
        library
        for library, prefix in prefixes.items()
        if name.startswith(prefix) and name.removeprefix(prefix)[:1].isupper()
    ]
    return fitting[0] if len(fitting) == 1 else None
