"""Real compilers and real inputs, fetched once into a cache outside the repository."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

CACHE = user_cache_path("cccl-fix-dev")
CLANG = shutil.which("clang++-16") or "clang++"

CORPUS = {
    "cub-1.15": ("nvidia-cuda-cccl-cu11==11.8.89.post1", "nvidia/cuda_cccl/include"),
    "cccl-2.3.2": ("nvidia-cuda-cccl-cu12==12.4.127.post1", "nvidia/cuda_cccl/include"),
    "cccl-2.4": ("nvidia-cuda-cccl-cu12==12.5.39.post1", "nvidia/cuda_cccl/include"),
    "cccl-3.0": ("nvidia-cuda-cccl==13.0.85", "nvidia/cu13/include/cccl"),
    "cccl-3.5": ("nvidia-cuda-cccl==13.3.5.0.6", "nvidia/cu13/include/cccl"),
    "cutlass-3.3": ("nvidia-cutlass==3.3.0.0", "cutlass_library/source/include"),
    "cutlass-3.4": ("nvidia-cutlass==3.4.0.0", "cutlass_library/source/include"),
    "flashinfer": ("flashinfer-python==0.6.18", "flashinfer/data"),
}
NVCC_WHEELS = (
    "nvidia-cuda-nvcc==13.0.88",
    "nvidia-cuda-crt==13.0.88",
    "nvidia-nvvm==13.0.88",
    "nvidia-cuda-runtime==13.0.96",
    "nvidia-cuda-cccl==13.0.85",
)


def wheels(*requirements):
    """The folder into which these wheels are unpacked. Treat it as read-only."""
    folder = CACHE / "wheels" / "+".join(requirements)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            partial = Path(f"{folder}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile"]
            subprocess.run([*pip, "--target", partial, *requirements], check=True)
            partial.rename(folder)
    return folder


def corpus(name):
    requirement, folder = CORPUS[name]
    return wheels(requirement) / folder


@cache
def compilers():
    """Each nvcc to judge with: $NVCC split at ':', else the machine's, else a wheel's."""
    named = os.environ.get("NVCC") or shutil.which("nvcc")
    return named.split(":") if named else [str(wheels(*NVCC_WHEELS) / "nvidia/cu13/bin/nvcc")]


@cache
def toolkit_folder(nvcc, file_name):
    """The folder of this nvcc's toolkit that holds the file."""
    top = run(nvcc, "-ccbin", "g++", "--dryrun", "-c", "none.cu").split("#$ TOP=")[1]
    for folder, _, names in os.walk(top.splitlines()[0], followlinks=True):
        if file_name in names:
            return folder
    raise FileNotFoundError(file_name)


@cache
def cuda12_behaviour(nvcc):
    """The flags with which this nvcc leaves kernels exported, as CUDA 12 does."""
    if "release 12" in run(nvcc, "--version"):
        return ()
    return ("-static-global-template-stub=false", "-device-entity-has-hidden-visibility=false")


def run(*command, cwd=None):
    """Runs a command that has to succeed, and returns all that it printed."""
    done = subprocess.run(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    )
    assert done.returncode == 0, f"{' '.join(map(str, command))}\n{done.stdout[-4000:]}"
    return done.stdout


def cuda(nvcc, *arguments, cwd=None, host="g++", std="c++17", strict=True):
    """Compiles at -O0, where nothing is inlined away. With `strict`, a warning is an error."""
    flags = ["-ccbin", host, "-arch=sm_80", f"-std={std}", "-O0", "-Xcompiler", "-fPIC"]
    flags += ["-L", toolkit_folder(nvcc, "libcudart_static.a"), *cuda12_behaviour(nvcc)]
    if strict:
        flags += ["-Werror", "all-warnings", "-Xcompiler", "-Wall,-Wextra,-Werror"]
    return run(nvcc, *flags, *arguments, cwd=cwd)


def exports(library):
    """The demangled names that a shared library exports, less nvcc's launch stubs."""
    lines = run("nm", "-DC", "--defined-only", library).splitlines()
    return [line.split(" ", 2)[2] for line in lines if "__device_stub" not in line]
