"""Small builds, as compile_commands.json and CMake's file API describe them."""

import json
import shutil
from pathlib import Path

from tests import projects, toolchain

EXAMPLE = Path(__file__).parents[2] / "examples/cmake_project"


def with_database(root, files, flags="", nvcc=None, **flags_by_stem):
    """Writes the files, and a command for each source among them."""
    (projects.write(root, files) / ".git").mkdir(exist_ok=True)
    compilers = {".cu": f"{nvcc or toolchain.compilers()[0]} -ccbin g++ -arch=sm_80 -std=c++17"}
    compilers |= {".cpp": "g++ -std=c++17", ".c": "gcc"}
    entries = [
        {
            "directory": str(root / "build"),
            "file": f"../{path}",
            "command": f"{compilers[path.suffix]} -I{root}/include {flags} "
            f"{flags_by_stem.get(path.stem, '')} -MD -MF deps.d -o {path.stem}.o -c ../{path}",
        }
        for path in map(Path, files)
        if path.suffix in compilers
    ]
    projects.write(
        root, {"build/compile_commands.json": json.dumps(entries), ".gitignore": "build"}
    )
    return str(root / "build")


def configured_example(root, nvcc, *settings):
    """Each of its binaries gets a stand-in runtime of its own."""
    shutil.copytree(EXAMPLE, root, dirs_exist_ok=True)
    projects.write(root, {".gitignore": "build", "build/.cmake/api/v1/query/codemodel-v2": ""})
    runtime = Path(__file__).parents[1] / "promises/runtime.cpp"
    toolchain.run("g++", "-c", "-fPIC", "-fvisibility=hidden", runtime, cwd=root)
    libraries = toolchain.toolkit_folder(nvcc, "libcudart_static.a")
    cuda = {
        "COMPILER": nvcc,
        "HOST_COMPILER": "g++",
        "ARCHITECTURES": "80",
        "FLAGS": f"-L{libraries}",
    }
    options = [f"-DCMAKE_CUDA_{name}={value}" for name, value in cuda.items()]
    stand_in = (
        "cmake_language(DEFER CALL target_sources {} PRIVATE ${{CMAKE_SOURCE_DIR}}/runtime.o)\n"
    )
    hook = projects.write(
        root, {"hook.cmake": "".join(map(stand_in.format, ("acme", "plugin", "tool")))}
    )
    options += [
        f"-DCMAKE_PROJECT_acme_INCLUDE={hook}/hook.cmake",
        "-DCMAKE_CUDA_RUNTIME_LIBRARY=None",
    ]
    toolchain.run("cmake", "-G", "Ninja", "-B", "build", *options, *settings, cwd=root)
    return str(root / "build")
