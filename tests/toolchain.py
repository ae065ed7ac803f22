"""Real compilers and real inputs, fetched once into a cache outside the repository."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from tests import fingerprints, verdicts

CACHE = user_cache_path("cccl-fix-dev")
CLANG = shutil.which("clang++-16") or "clang++"
OLD_NVCC = CACHE / "nvcc-12.4/bin/nvcc"  # `scripts/test --all` installs it.
_COMPILER = re.compile(r"(nvcc|gcc|g\+\+|clang|clang\+\+)(-\d+)?")
_PATH = re.compile(r"(?:-(?:isystem|iquote|include|[A-Za-z])|@)?(.*)", re.DOTALL)

# Each folder in this one is the tree of a test or a fixture. Only builds in them are remembered.
scratch = None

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


def neovim():
    folder = CACHE / "neovim"
    with FileLock(f"{folder}.lock"):
        if not (folder / "bin/nvim").exists():
            create = ["micromamba", "create", "--yes", "--quiet", "--prefix", folder]
            subprocess.run([*create, "-c", "conda-forge", "nvim>=0.10"], check=True)
    return str(folder / "bin/nvim")


def corpus(name):
    requirement, folder = CORPUS[name]
    return wheels(requirement) / folder


def nvcc_of_wheels():
    return str(wheels(*NVCC_WHEELS) / "nvidia/cu13/bin/nvcc")


@cache
def compilers():
    """Each nvcc to judge with: $NVCC split at ':', else the machine's or a wheel's, and 12.4."""
    if named := os.environ.get("NVCC"):
        return named.split(":")
    return [shutil.which("nvcc") or nvcc_of_wheels(), *[str(OLD_NVCC)] * OLD_NVCC.exists()]


@cache
def _toolkit(nvcc):
    printed = verdicts.execute([nvcc, "-ccbin", "g++", "--dryrun", "-c", "none.cu"]).printed
    return printed.split("#$ TOP=")[1].splitlines()[0]


@cache
def toolkit_folder(nvcc, file_name):
    """The folder of this nvcc's toolkit that holds the file."""
    for folder, _, names in os.walk(_toolkit(nvcc), followlinks=True):
        if file_name in names:
            return folder
    raise FileNotFoundError(file_name)


def identity(*programs):
    """What tells these programs, and the host's compiler, linker and C library, from others."""
    found = (shutil.which(program) for program in (*programs, "g++", "as", "ld", "ldd"))
    return [_identity(program) for program in found if program]


@cache
def _identity(program):
    version = verdicts.execute([program, "--version"], variables={"LC_ALL": "C"}).printed
    toolkit = [fingerprints.installed(Path(_toolkit(program)))] if "nvcc" in version else []
    # Not its path: each checkout has its own virtual environment, with the same tools in it.
    is_ours = Path(program).is_relative_to(sys.prefix)
    return version, toolkit, is_ours or fingerprints.installed(Path(program).resolve())


@cache
def cuda12_behaviour(nvcc):
    """The flags with which this nvcc leaves kernels exported, as CUDA 12 does."""
    if "release 12" in verdicts.execute([nvcc, "--version"]).printed:
        return ()
    return ("-static-global-template-stub=false", "-device-entity-has-hidden-visibility=false")


def attempt(*command, cwd=None):
    """The status of a command, and all that it printed. A compiler's may be a remembered one."""
    programs = [str(word) for word in command if _COMPILER.fullmatch(Path(word).name)]
    if not scratch or str(command[0]) not in programs:
        return verdicts.execute(command, cwd)
    start = Path(os.path.abspath(cwd or "."))
    words = (part for word in command[1:] if word not in programs for part in _paths_in(word))
    paths = [Path(os.path.normpath(start / word)) for word in words]
    if not cwd and not _tree_of(start):  # Then all its paths are absolute, and the last is made.
        start = next(filter(None, map(_tree_of, reversed(paths))), start)
        paths = [path for path in paths if not path.is_relative_to(Path.cwd()) or path.exists()]
    if not (tree := _tree_of(start)):
        return verdicts.execute(command, cwd)
    reads = [path for path in paths if not path.is_relative_to(tree)]
    return verdicts.remembered(command, start, tree, reads=reads, facts=identity(*programs))


def _paths_in(word):
    """Whatever could be a path, as in `-I/a` and `-Wl,-rpath,/a`."""
    parts = [str(word)] if isinstance(word, Path) or word[:1] == "/" else re.split("[,=]", word)
    return [path for part in parts if (path := _PATH.fullmatch(part)[1])]


def _tree_of(path):
    return next((folder for folder in (path, *path.parents) if folder.parent == scratch), None)


def run(*command, cwd=None):
    """Runs a command that has to succeed, and returns all that it printed."""
    status, printed = attempt(*command, cwd=cwd)
    assert status == 0, f"{' '.join(map(str, command))}\n{printed[-4000:]}"
    return printed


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
