"""Initializers, using-declarations and guards count as the code of a function's body does."""

import pytest

from tests import projects

KERNEL = "template <class T> static __global__ void fill_kernel(T* p) {}"
LAUNCHER = f"{KERNEL}\ntemplate <class T> static void fill(T* p) {{ fill_kernel<T><<<1, 1>>>(p); }}"


def assert_findings(root, header, a="", b=""):
    files = {
        "include/lib/lib.cuh": f"#pragma once\n#include <cuda_runtime_api.h>\nnamespace lib {{\n{header}\n}}\n",
        "a.cu": f"#include <lib/lib.cuh>\n{a}\n",
        "b.cu": f"#include <lib/lib.cuh>\n{b}\n",
    }
    projects.assert_findings(projects.write(root, files))


def test_setting_in_the_initializer_of_another_source(tmp_path):
    assert_findings(
        tmp_path,
        "template <int D> __global__ void attend() {} // expect: exposed-kernel unsafe",
        "static const cudaError_t configured = cudaFuncSetAttribute(lib::attend<64>, "
        "cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);",
        "void run() { lib::attend<64><<<1, 32, 65536>>>(); }",
    )


def test_device_variable_in_the_initializer_of_a_field(tmp_path):
    assert_findings(
        tmp_path,
        "static __constant__ float step;\nstruct Clock { float dt = step; __device__ Clock() {} };",
        "void set(float value) { cudaMemcpyToSymbol(lib::step, &value, 4); }",
        "static __global__ void advance(float* x) { lib::Clock c; *x += c.dt; } "
        "// expect: per-source-device-symbol no-fix",
    )


@pytest.mark.parametrize(
    "header",
    [
        """struct Grid { static constexpr int dx[3] = {0, 1, -1}; }; // expect: host-only-constant no-fix
        template <class G> struct Walk : G { using G::dx; __device__ int at(int i) { return dx[i]; } };
        using Usual = Walk<Grid>;""",
        *(
            f"""constexpr int empty = -1; // expect: host-only-constant
            template <class T> struct Slot {{ T key; __device__ Slot(const T& k) : key(k) {{}} }};
            struct IntSlot : Slot<int> {{ using Slot<int>::Slot; }};
            __device__ inline IntSlot none() {{ return {value}; }}"""
            for value in ("{empty}", "IntSlot(empty)")
        ),
    ],
)
def test_constant_behind_a_using_declaration(tmp_path, header):
    assert_findings(tmp_path, header)


def test_guard_that_leaves_no_token(tmp_path):
    header = f"""#ifdef __CUDA_ARCH__
        #define ON_HOST(...)
        #else
        #define ON_HOST(...) __VA_ARGS__
        #endif
        {KERNEL}
        template <class T> __host__ __device__ void fill(T* p) {{
          ON_HOST(fill_kernel<T><<<1, 1>>>(p);) // expect: dropped-kernel-instantiation
        }}"""
    assert_findings(tmp_path, header)


@pytest.mark.parametrize(
    ("other", "mark"),
    [
        ("", "// expect: dropped-kernel-instantiation no-fix"),
        ("void reset(int* p) { lib::fill(p); }", ""),
    ],
)
def test_launcher_in_a_function_that_the_device_pass_lacks(tmp_path, other, mark):
    source = (
        f"{other}\n#ifndef __CUDA_ARCH__\nvoid clear(int* p) {{ lib::fill(p); }} {mark}\n#endif"
    )
    assert_findings(tmp_path, LAUNCHER, source)


def test_pointer_to_a_function_type_in_a_container(tmp_path):
    source = """#include <cuda_runtime_api.h>
        using Kernel = void(float*);
        std::optional<Kernel*> find(int id);
        void ask(cudaFuncAttributes* a) {
          if (auto k = find(1)) cudaFuncGetAttributes(a, *k); // expect: uncast-kernel-pointer
        }"""
    projects.assert_findings(projects.write(tmp_path, {"ask.cpp": source}))
