"""Builds many constants at once, before and after `--apply`, and reads the linked symbols."""

import re
from collections import Counter

from tests import projects, toolchain
from tests.generated.judging import judged

_FLAGS = ("-ccbin", "g++", "-arch=sm_80", "-std=c++17", "-Xcompiler", "-fPIC")
_ERROR = re.compile(r"s(\d+)\.cuh\(\d+\): error")
_TABLE = re.compile(r"\ds(\d+)L?5table")


def verdicts(shapes, scratch):
    root = scratch / "project"
    projects.write(root, {f"s{n}.cuh": shape.header(f"s{n}") for n, shape in enumerate(shapes)})
    return judged(shapes, root, lambda: _failures(shapes, root, scratch))


def _failures(shapes, root, out):
    failures = [set() for _ in shapes]
    for index, nvcc in enumerate(toolchain.compilers()):
        for rdc in ("false", "true"):
            build = f"nvcc #{index} rdc={rdc}"
            for n in _build(nvcc, rdc, len(shapes), root, out):
                failures[n].add(f"{build} does not compile")
            exported = toolchain.run("readelf", "-Ws", "use1.o", cwd=out).splitlines()
            for line in (line for line in exported if re.search(r"(WEAK|UNIQUE) +DEFAULT", line)):
                for n in map(int, _TABLE.findall(line)):
                    failures[n].update(
                        [f"{build} exports"] * (shapes[n].specified != "inline host")
                    )
        toolchain.run(nvcc, *_FLAGS, "-dlink", "-cubin", "use1.o", "use2.o", "-o", "all", cwd=out)
        symbols = toolchain.run("readelf", "-Ws", "all", cwd=out).splitlines()
        found = (n for line in symbols if "OBJECT" in line for n in _TABLE.findall(line)[:1])
        for n, copies in Counter(map(int, found)).items():
            if (copies == 1) == shapes[n].differs:
                failures[n].add(f"nvcc #{index} links {copies} of them")
    _write_sources(root, range(len(shapes)))
    return failures


def _build(nvcc, rdc, count, root, out):
    """Builds the shapes that compile, and gives the others."""
    command = (nvcc, *_FLAGS, f"-rdc={rdc}", "-Xcudafe", "--error_limit=99999", "-c")
    broken = set()
    while True:
        _write_sources(root, (n for n in range(count) if n not in broken))
        status, printed = toolchain.attempt(*command, "use1.cu", "-o", out / "use1.o", cwd=root)
        if status == 0:
            break
        fresh = set(map(int, _ERROR.findall(printed))) - broken
        assert fresh, printed[-4000:]
        broken |= fresh
    if rdc == "true":
        toolchain.run(*command, "use2.cu", "-o", out / "use2.o", cwd=root)
    return broken


def _write_sources(root, numbers):
    numbers = list(numbers)
    text = "".join(f'#include "s{n}.cuh"\n' for n in numbers)
    launches = "".join(f"s{n}::use<<<1, 1>>>(0, nullptr, nullptr);\n" for n in numbers)
    for value in (1, 2):
        opening = f"#define SETTING {value}\nconstexpr int given = {value};\n"
        (root / f"use{value}.cu").write_text(f"{opening}{text}void run{value}() {{\n{launches}}}\n")
