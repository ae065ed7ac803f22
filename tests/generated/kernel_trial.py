"""Runs many kernels' shapes at once on the stand-in runtime, before and after `--apply`."""

from pathlib import Path

from tests import projects, toolchain
from tests.generated.judging import judged
from tests.generated.kernels import PRELUDE

RUNTIME = Path(__file__).parents[1] / "promises/runtime.cpp"


def verdicts(shapes, scratch, unsafe=False):
    root, out = scratch / "project", scratch / "out"
    out.mkdir()
    headers = {f"shapes/s{n}.cuh": shape.header(f"s{n}") for n, shape in enumerate(shapes)}
    use = "".join(f'#include "{name}"\n' for name in headers)
    use += "".join(f"static void use{n}() {{ s{n}::{s.call}; }}\n" for n, s in enumerate(shapes))
    entries = ", ".join(f"use{n}" for n in range(len(shapes)))
    use += f'extern "C" {{ void (*first[])() = {{{entries}}}; }}\n'
    projects.write(root, {**headers, "shapes/prelude.cuh": PRELUDE, "use.cu": use})
    compile_runtime = ("g++", "-fPIC", RUNTIME)
    toolchain.run(*compile_runtime, "-c", "-fvisibility=hidden", "-o", "runtime.o", cwd=out)
    toolchain.run(*compile_runtime, "-shared", "-o", "libruntime.so", cwd=out)
    toolchain.run("g++", Path(__file__).with_name("driver.cpp"), "-ldl", "-o", "driver", cwd=out)
    return judged(shapes, root, lambda: _failures(root, out, len(shapes)), unsafe)


def _failures(root, out, count):
    failures = [set() for _ in range(count)]
    for index, nvcc in enumerate(toolchain.compilers()):
        for level in ("-O0", "-O2"):
            for layout, libraries in _layouts(nvcc, level, root, out).items():
                digits = toolchain.run("./driver", str(count), *libraries, cwd=out)
                for failed, digit in zip(failures, digits, strict=True):
                    failed.update([f"nvcc #{index} {level} {layout}"] * (digit == "0"))
    return failures


def _layouts(nvcc, level, root, out):
    """One object stands for both users, under two names."""
    flags = ("-ccbin", "g++", "-arch=compute_80", "-code=compute_80", "-std=c++17", level)
    strict = ("-Werror", "all-warnings", "-Xcompiler", "-fPIC,-Wall,-Werror")
    toolchain.run(nvcc, *flags, *strict, "-c", "use.cu", "-o", out / "a.o", cwd=root)
    toolchain.run("objcopy", "--redefine-sym", "first=second", "a.o", "b.o", cwd=out)

    def link(name, *objects):
        toolchain.run("g++", "-shared", *objects, "-o", name, cwd=out)
        return f"./{name}"

    shared = "./libruntime.so"  # A library that holds an absolute path cannot be remembered.
    return {
        "static runtimes": [link(f"{o}1.so", f"{o}.o", "runtime.o") for o in "ab"],
        "shared runtime": [link(f"{o}2.so", f"{o}.o", shared) for o in "ab"],
        "two sources": [link("both.so", "a.o", "b.o", "runtime.o")] * 2,
    }
