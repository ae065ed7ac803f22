"""Builds many shapes at once on the stand-in runtime, before and after `--apply`.

For more than the tests' slice: `python -m tests.generated.trial --count 2000`.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from tests import projects, toolchain
from tests.generated.shapes import PRELUDE, sample

RUNTIME = Path(__file__).parents[1] / "promises/runtime.cpp"
_SHAPES_PER_BUILD = 250


def verdicts(shapes, scratch, unsafe=False):
    """Each shape, with its verdict and the builds in which it fails after the fix."""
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
    before = _failures(root, out, len(shapes))
    left = projects.apply(root, unsafe=unsafe).remaining
    reported = {Path(entry.path).stem for entry in (*left.findings, *left.unanalyzed)}
    after = _failures(root, out, len(shapes))
    for n, shape in enumerate(shapes):
        if after[n] - before[n]:
            verdict = "harmed"
        elif after[n]:
            verdict = "reported" if f"s{n}" in reported else "false all-clear"
        else:
            verdict = "cured" if before[n] else "sound"
        yield shape, verdict, sorted(after[n] - before[n] or after[n])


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

    shared = out / "libruntime.so"
    return {
        "static runtimes": [link(f"{o}1.so", f"{o}.o", "runtime.o") for o in "ab"],
        "shared runtime": [link(f"{o}2.so", f"{o}.o", shared) for o in "ab"],
        "two sources": [link("both.so", "a.o", "b.o", "runtime.o")] * 2,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    shapes, tally = sample(arguments.seed, arguments.count), Counter()
    for start in range(0, len(shapes), _SHAPES_PER_BUILD):
        with tempfile.TemporaryDirectory() as scratch:
            batch = shapes[start : start + _SHAPES_PER_BUILD]
            for shape, verdict, builds in verdicts(batch, Path(scratch)):
                tally[verdict] += 1
                if verdict in ("harmed", "false all-clear"):
                    print(f"{verdict}: {', '.join(shape)}: {builds}")
        print(dict(tally), flush=True)


if __name__ == "__main__":
    main()
