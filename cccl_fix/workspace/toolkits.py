"""Where this machine has CUDA's headers and the system's. Finding them runs no program."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from glob import glob

from cccl_fix.errors import CcclFixError
from cccl_fix.workspace.layout import is_inside

_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT")
_SIGNS = ("cuda_runtime.h", "crt/host_defines.h")
_RUNTIME_VERSION = re.compile(rb"#define CUDART_VERSION +(\d+)")
_C_HEADERS = "/usr/include"


def toolkits() -> list[str]:
    folders = [os.environ.get(name) for name in _VARIABLES]
    if nvcc := shutil.which("nvcc"):
        folders.append(toolkit_of(nvcc))
    return [os.path.realpath(folder) for folder in (*folders, "/usr/local/cuda") if folder]


def toolkit_of(nvcc: str) -> str:
    return os.path.dirname(os.path.dirname(os.path.realpath(nvcc)))


def nvcc_major(nvcc: str) -> int:
    """By the headers beside it. 0 if there are none."""
    for folder in _cuda_headers_in([toolkit_of(nvcc)] if nvcc else []):
        with suppress(OSError), open(os.path.join(folder, "cuda_runtime_api.h"), "rb") as header:
            if version := _RUNTIME_VERSION.search(header.read()):
                return int(version[1]) // 1000
    return 0


def named_cuda_headers(folder: str) -> str:
    """`folder` is a toolkit, or its include folder."""
    if found := next(_cuda_headers_in([folder]), None):
        return os.path.realpath(found)
    raise CcclFixError(f"{folder}: CUDA's headers are not there (sought {' and '.join(_SIGNS)})")


def find_cuda_headers(of_build: Iterable[str], confine_to: str | None) -> str:
    """The build's, or else the machine's, or else those of NVIDIA's wheels. Empty if none.

    A confined run takes none that the checkout names or holds, since those may lead anywhere.
    """
    wheels = [os.path.join(os.path.abspath(folder), "nvidia", "cu13") for folder in sys.path]
    folders = [*toolkits(), *wheels]
    if confine_to:
        folders = [folder for folder in folders if not is_inside(folder, confine_to)]
    else:
        folders[:0] = of_build
    found = next(_cuda_headers_in(folders), None)
    return os.path.realpath(found) if found else ""


def _cuda_headers_in(folders: Iterable[str]) -> Iterator[str]:
    for folder in folders:
        for within in ("include", f"targets/{os.uname().machine}-linux/include", ""):
            headers = os.path.join(folder, within)
            if all(os.path.isfile(os.path.join(headers, sign)) for sign in _SIGNS):
                yield headers


def c_headers() -> list[str]:
    """The folders of the C library. Empty if it has no headers here."""
    if not os.path.isfile(os.path.join(_C_HEADERS, "stdlib.h")):
        return []
    folders = [f"{_C_HEADERS}/{os.uname().machine}-linux-gnu", _C_HEADERS]
    return list(filter(os.path.isdir, folders))


def cxx_headers() -> list[str]:
    """The folders of the newest libstdc++. Empty if there is none."""
    found = [os.path.dirname(path) for path in glob(f"{_C_HEADERS}/c++/[0-9]*/vector")]
    if not found:
        return []
    newest = max(found, key=lambda folder: (len(folder.partition(".")[0]), folder))
    of_machine = f"{os.uname().machine}-*"
    return [
        newest,
        *sorted(glob(f"{_C_HEADERS}/{of_machine}/c++/{os.path.basename(newest)}")),
        *sorted(glob(f"{newest}/{of_machine}")),
    ]
