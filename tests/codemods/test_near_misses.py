"""Shapes that differ from a plain fault, or from sound code, in one detail."""

import pytest

from tests import projects

DROPPED = "// expect: dropped-kernel-instantiation"
DUPLICATED = "// expect: duplicated-device-constant"
CLEAR = "template <class T, int N = 1> static __global__ void clear(T* t) { *t = 0; }\n"


def with_namesake(other, mark):
    return {
        "w.cuh": f"namespace lib {{ __device__ const float w[] = {{1, 2}}; }} {DUPLICATED} {mark}\n",
        "a.cu": '#include "w.cuh"\n',
        "b.cu": f"{other}\n",
    }


def on_host(code):
    return f"#ifndef __CUDA_ARCH__\n{code}\n#endif\n"


def reset(before, arguments="T", mark="no-fix", **others):
    launch = on_host(f"clear<{arguments}><<<1, 1>>>(p); {DROPPED} {mark}")
    text = f"{before}template <class T> __host__ __device__ void reset(T* p) {{\n{launch}}}\n"
    files = {name.replace("_", "."): content for name, content in others.items()}
    return {"clear.cuh": CLEAR, "reset.cuh": text, **files}


INCLUDE = '#include "clear.cuh"\n'
SIZE = "namespace lib { constexpr int size = 1; }"

SHAPES = {
    "a namesake with no initializer": with_namesake(
        "namespace lib { __device__ float w[64]; }", "unsafe"
    ),
    "a namesake that a dependency defines": with_namesake(
        "namespace lib { extern __device__ float w[64]; }", "unsafe"
    ),
    "a namesake in another namespace": with_namesake("__device__ float w[64];", ""),
    "kernel included for the host": reset(on_host(INCLUDE)),
    "kernel included for each pass": reset(on_host(INCLUDE) + INCLUDE, mark=""),
    "kernel that the source includes for the host": reset(
        "", a_cu=on_host(INCLUDE) + '#include "reset.cuh"\n'
    ),
    "kernel that the source includes": reset("", mark="", a_cu=INCLUDE + '#include "reset.cuh"\n'),
    "argument declared for the host": reset(INCLUDE + on_host(SIZE), "T, lib::size"),
    "argument included for the host": reset(
        INCLUDE + on_host('#include "size.h"'), "T, lib::size", size_h=SIZE
    ),
    "argument defined for the host": reset(INCLUDE + on_host("#define SIZE 1"), "T, SIZE"),
    "argument defined for each pass": reset(INCLUDE + "#define SIZE 1\n", "T, SIZE", mark=""),
    "argument from a dependency of the host": reset(
        INCLUDE + on_host("#include <dep/size.h>"), "T, dep::size"
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_shape(name, tmp_path):
    projects.assert_findings(projects.write(tmp_path, SHAPES[name]))
