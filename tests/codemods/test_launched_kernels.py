"""A launch is clean only if its kernel is known to be the function's own choice."""

import pytest

from cccl_fix.checker.checker import Checker
from cccl_fix.options import Options
from tests import projects


def checked(root, text):
    header = f"""#pragma once
        #include <cuda_runtime.h>
        #include <dep/dep.h>
        #define LAUNCH(k) cudaLaunchKernel((const void*) (k), 1, 1, nullptr, 0, nullptr)
        namespace lib {{
        using K = void (*)();
        {text}
        }}
        """
    projects.write(root, {"include/lib/lib.cuh": header})
    return projects.check(root)


@pytest.mark.parametrize(
    "text",
    [
        "struct Job : dep::Job { void run() { LAUNCH(kernel_); } };",
        "struct Job : dep::Job { void run() { LAUNCH(get_kernel()); } };",
        "template <class B> struct Job : B { void run() { B::kernel_<<<1, 1>>>(); } };",
        "inline void run(const char* bytes) { K k; memcpy(&k, bytes, 8); LAUNCH(k); }",
        "inline void run(K k) { dep::set(k); LAUNCH(dep::get()); }",
        'inline void run(K k) { K copy; asm("mov %1, %0" : "=r"(copy) : "r"(k)); LAUNCH(copy); }',
        "struct Box { K k; }; inline K operator*(Box b) { return b.k; }"
        "inline void run(Box box) { LAUNCH(*box); }",
    ],
)
def test_kernel_of_unknown_origin_is_unanalyzed(tmp_path, text):
    reasons = [each.reason for each in checked(tmp_path, text).unanalyzed]
    assert reasons == ["cannot tell where the kernel of this launch comes from"]


@pytest.mark.parametrize(
    "text",
    [
        "inline void run(int n) { dep::fill<<<n, 1>>>(); }",
        "struct Job : dep::Job { void run() { dep::fill<int><<<1, 1>>>(); } };",
        "inline void run(int n) { K k = nullptr; if (n) k = dep::fill<int>; LAUNCH(k); }",
        "inline void run(int n) { auto k = [](int) { return dep::fill<int>; }(n); LAUNCH(k); }",
        "static inline void run(const char* bytes) { LAUNCH(*(K*) bytes); }",
    ],
)
def test_kernel_of_a_dependency_or_a_private_launch_is_clean(tmp_path, text):
    assert checked(tmp_path, text).is_clean


@pytest.mark.parametrize(
    "text",
    [
        "inline void run(K fill) { fill<<<1, 1>>>(); }",
        "inline void run(K k) { K fill = k; fill<<<1, 1>>>(); }",
        "#define TAKE(k) K fill = k\ninline void run(K k) { TAKE(k); fill<<<1, 1>>>(); }",
        "#define START(k) k<<<1, 1>>>()\ninline void run(K k) { fill<<<1, 1>>>(); START(k); }",
        "#define CHOSEN k\ninline void run(K k) { CHOSEN<<<1, 1>>>(); }",
        "struct Job { K fill; }; inline void run(Job job) { job.fill<<<1, 1>>>(); }",
        "struct Job { K fill; void run() { fill<<<1, 1>>>(); } };",
        "inline void run(K k) { fill<<<1, 1>>>(); (*k)<<<1, 1>>>(); }",
    ],
)
def test_namesake_of_a_kernel_is_followed(tmp_path, text):
    report = checked(tmp_path, f"static __global__ void fill() {{}}\n{text}")
    assert [each.rule for each in report.findings] == ["exposed-kernel-pointer"]


@pytest.mark.parametrize(
    ("statement", "rules"),
    [
        ("cub::DeviceReduce::Sum(nullptr, n, items, items, n);", ["dropped-kernel-instantiation"]),
        ("thrust::sort(thrust::device, items, items + n);", ["dropped-kernel-instantiation"]),
        ("thrust::sort(thrust::cuda::par.on(0), items, items);", ["dropped-kernel-instantiation"]),
        ("thrust::sort(thrust::host, items, items + n);", []),
        ("cub::DeviceCount();", []),
    ],
)
def test_algorithm_in_the_host_pass_only(tmp_path, statement, rules):
    text = f"""template <class T> __host__ __device__ void run(T* items, size_t n) {{
        #ifndef __CUDA_ARCH__
        {statement}
        #endif
        }}"""
    assert [each.rule for each in checked(tmp_path, text).findings] == rules


def test_kernel_is_not_hidden_apart_from_the_setter_of_its_variable(tmp_path):
    text = """template <class T> __constant__ T taps[16];
        template <class T> __global__ void filter(T* p) { *p *= taps<T>[threadIdx.x]; }
        template <class T> void set_taps(const T* host) { cudaMemcpyToSymbol(taps<T>, host, 16); }"""
    (kernel,) = (f for f in checked(tmp_path, text).findings if f.rule == "exposed-kernel")
    assert any("its own library's `taps`" in hazard for hazard in kernel.fix.hazards)


def test_cached_run_sees_a_new_algorithm(tmp_path):
    text = """template <class T> __host__ __device__ void run(T* items, size_t n) {
        #ifndef __CUDA_ARCH__
        cub::CALL(nullptr, n, items, items, n);
        #endif
        }"""
    rules = []
    for call in ("Other::Sum", "DeviceScan::Sum"):
        projects.write(tmp_path, {"include/lib/lib.cuh": text.replace("CALL", call)})
        report = Checker(tmp_path, Options()).overview()
        rules.append([each.rule for each in report.findings])
    assert rules == [[], ["dropped-kernel-instantiation"]]
