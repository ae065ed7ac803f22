"""Times generated projects of two sizes, and prints the table in docs/performance.md.

Run it as `EXTRA=bench scripts/dev python -m benchmarks.scaling`.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.measuring import COLD, Case, peak_megabytes, seconds
from tests.projects import write

Files = dict[str, str]

LAUNCHER = """\
#pragma once
struct Op@ {
  template <class K> void launch(K kernel) { kernel<<<1, 1>>>(); }
  template <class K> void run(K kernel) { launch(kernel); }
};
template <class Op, class K> void use@(Op op, K kernel) { op.run(kernel); }
"""
CACHE = """\
#pragma once
namespace n@ {
template <class T> __global__ void kernel(T*) {}
inline void run(int* p) {
  static bool done = false;
  if (!done) cudaFuncSetAttribute(kernel<int>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  done = true;
  kernel<int><<<1, 1, 65536>>>(p);
}
}
"""
CASE = """\
  case @:
    kernel = k@<int>;
    if (cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536)) return;
    kernel<<<1, 1, 65536>>>(p);
    break;
"""


def per_file(text: str, suffix: str = "cuh") -> Callable[[int], Files]:
    return lambda count: {f"lib/f{n}.{suffix}": text.replace("@", str(n)) for n in range(count)}


def in_one_file(text: str) -> Callable[[int], Files]:
    return lambda count: {"all.cuh": "".join(text.replace("@", str(n)) for n in range(count))}


def included_by_one(text: str) -> Callable[[int], Files]:
    everything = in_one_file('#include "lib/f@.cuh"\n')
    return lambda count: per_file(text)(count) | everything(count)


def switch(count: int) -> Files:
    kernels = in_one_file("template <class T> __global__ void k@(T*) {}\n")(count)["all.cuh"]
    cases = in_one_file(CASE)(count)["all.cuh"]
    head = "inline void run(int n, int* p) {\n  void (*kernel)(int*);\n  switch (n) {\n"
    return {"all.cuh": f"{kernels}{head}{cases}  }}\n}}\n"}


SHAPES = {
    "One kernel name, in a namespace per file": per_file(
        "#pragma once\nnamespace n@ {\ntemplate <class T> __global__ void kernel(T*) {}\n"
        "inline void go(int* p) { kernel<<<1, 1>>>(p); }\n}\n"
    ),
    "One overload per file": per_file(
        "#pragma once\nstruct T@ {};\n"
        "template <class K> void launch(K k, T@ t) { k<<<1, 1>>>(t); }\n"
        "template <class K> void use@(K k) { launch(k, T@{}); }\n"
    ),
    "One kernel overload per file, all included by one": included_by_one(
        "#pragma once\nstruct T@ {};\ntemplate <class U> __global__ void kernel(T@, U) {}\n"
        "inline void go(T@ t) { kernel<<<1, 1>>>(t, 1); }\n"
    ),
    "A class with `run` and `launch` per file": per_file(LAUNCHER),
    "The same classes in one file": in_one_file(LAUNCHER.removeprefix("#pragma once\n")),
    "Kernels on one line": in_one_file("template <class T> __global__ void k@(T*) {} "),
    "Constants in one file": in_one_file("__device__ constexpr int c@[] = {1, 2};\n"),
    "A kernel of one name in every source": per_file(
        "__global__ void kernel(int*) {}\nvoid go@(int* p) { kernel<<<1, 1>>>(p); }\n", "cu"
    ),
    "A cached set-up of one name, in a namespace per file": per_file(CACHE),
    "Class templates whose `run` launches, each called on a template parameter": in_one_file(
        "template <class T> struct Op@ { template <class K> void run(K k) { k<<<1, 1>>>(); } };\n"
        "template <class O, class K> void via@(O o, K k) { o.run(k); }\n"
    ),
    "A switch whose cases each pick, configure and launch a kernel": switch,
    "One chain of calls": lambda count: {
        "all.cuh": "template <class K> void f0(K k) { k<<<1, 1>>>(); }\n"
        + "".join(f"template <class K> void f{n + 1}(K k) {{ f{n}(k); }}\n" for n in range(count))
    },
}
TABLES = {
    "numbers": ("int", "@,"),
    "pairs, one on each line": ("int2", "{@, -1},\n"),
    "macro calls": ("int", "ITEM(@), "),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=300, help="the smaller one")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="time only the rows that have this text")
    arguments = parser.parse_args()
    sizes = (arguments.size, 10 * arguments.size)
    with tempfile.TemporaryDirectory() as scratch:
        print(f"| Shape | Seconds for {sizes[0]:,} | For {sizes[1]:,} | Ratio |\n|---|---|---|---|")
        for number, (name, generate) in enumerate(SHAPES.items()):
            if arguments.only in name:
                folders = [write(Path(scratch, f"{number}-{n}"), generate(n)) for n in sizes]
                cases = [Case(name, COLD, folder) for folder in folders]
                turns = [list(map(seconds, cases)) for _ in range(arguments.rounds)]
                small, large = map(statistics.median, zip(*turns, strict=True))
                print(f"| {name} | {small:.2f} | {large:.2f} | {large / small:.1f} |", flush=True)
        print("\n| A table of a million | Seconds | Peak MB |\n|---|---|---|")
        for name, (item_type, item) in TABLES.items():
            if arguments.only in name:
                items = "".join(item.replace("@", str(n)) for n in range(1_000_000))
                text = f"#define ITEM(x) x\n__device__ const {item_type} table[] = {{{items}}};\n"
                case = Case(name, COLD, write(Path(scratch, name), {"table.cuh": text}))
                print(f"| {name} | {seconds(case):.2f} | {peak_megabytes(case):.0f} |", flush=True)


if __name__ == "__main__":
    main()
