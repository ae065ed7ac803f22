"""Where this machine may have a CUDA toolkit. Only nvJitLink.h is ever read from one."""

import os
import shutil

_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT")


def toolkits() -> list[str]:
    folders = [os.environ.get(name) for name in _VARIABLES]
    if nvcc := shutil.which("nvcc"):
        folders.append(os.path.dirname(os.path.dirname(os.path.realpath(nvcc))))
    return [os.path.realpath(folder) for folder in (*folders, "/usr/local/cuda") if folder]
