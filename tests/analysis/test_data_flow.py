"""What the data flow concludes where it has to judge: handles, flags, memos, guesses and escapes."""

import pytest

from tests import projects

HEADER = "include/lib/lib.cuh"
KERNELS = """
static __global__ void first(int*) {}
static __global__ void second(int*) {}
static __global__ void other_type(float*) {}
"""
ONCE = """
template <class K> static void configure(K kernel) {
  static bool done = false;%s
  if (!done) cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 16);
  done = true;
}
"""
FLAG = " // expect: exposed-launch-cache no-fix"


def assert_findings(root, code, **files):
    projects.assert_findings(projects.write(root, {HEADER: code, **files}))


@pytest.mark.parametrize(
    "set_up",
    [
        "cudaKernel_t h; cudaGetKernel(&h, fill<T>); cudaKernelSetAttributeForDevice(h, a, 1, 0);",
        "CUfunction h; cudaGetFuncBySymbol(&h, (void*) fill<T>); cuFuncSetAttribute(h, a, 1);",
        "CUkernel h; cudaGetKernel(&h, fill<T>); cuKernelSetAttribute(a, 1, h, 0);",
    ],
)
def test_a_flag_guards_a_set_up_through_a_handle(set_up, tmp_path):
    code = f"""
        template <class T> __global__ void fill(T*) {{}} // expect: exposed-kernel
        template <class T> void run(T* data) {{
          static bool done = false; // expect: exposed-launch-cache
          if (!done) {{ {set_up} done = true; }}
          fill<T><<<1, 1>>>(data);
        }}
        """
    assert_findings(tmp_path, code)


def test_a_function_that_takes_a_handle_is_the_same_in_every_library(tmp_path):
    assert_findings(tmp_path, "inline void tune(CUfunction f) { cuFuncSetAttribute(f, a, 1); }")


@pytest.mark.parametrize(("kernel", "expectation"), [("second", FLAG), ("other_type", "")])
def test_one_flag_serves_all_kernels_of_one_type(kernel, expectation, tmp_path):
    use = f"static void set_up() {{ configure(first); configure({kernel}); }}"
    assert_findings(tmp_path, KERNELS + ONCE % expectation + use)


def test_a_flag_for_each_kernel_is_no_fault(tmp_path):
    code = """
        template <auto Kernel> static void configure() {
          static bool done = false;
          if (!done) cudaFuncSetAttribute(Kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 1);
          done = true;
        }
        static void set_up() { configure<first>(); configure<second>(); }
        """
    assert_findings(tmp_path, KERNELS + code)


@pytest.mark.parametrize(
    ("state", "is_cache"),
    [
        ("static int n = 0; if (!n) cudaDeviceGetAttribute(&n, a, 0); return n;", False),
        ("static int n = 0; int before = n; if (!n) n = 1; return before;", True),
    ],
    ids=["memo", "flag"],
)
def test_a_memo_gives_every_call_the_same_answer_and_a_flag_does_not(state, is_cache, tmp_path):
    code = f"""
        inline int ask() {{ {state} }}
        template <class T> __global__ void fill(T*) {{}}
        template <class T> void run(T* data) {{
          if (ask() < 1) cudaFuncSetAttribute(fill<T>, a, 1);
          fill<T><<<1, 1>>>(data);
        }}
        """
    report = projects.check(projects.write(tmp_path, {HEADER: code}))
    assert ("ask::n" in {finding.symbol for finding in report.findings}) == is_cache


GUESS = """
#pragma once
struct Launcher { template <class K> static void run(K k) { k<<<1, 1>>>(); } };
struct Printer { template <class K> static void run(K) {} };
template <class P, class K> void via(K k) { P::run(k); }
"""
USER = '#include "via.cuh"\nstatic __global__ void k() {}\nvoid use() { via<%s>(k); }\n'


@pytest.mark.parametrize(
    ("policy", "headers", "is_reported"),
    [("Launcher", None, True), ("Printer", None, False), ("Printer", "", True)],
)
def test_libclang_settles_a_guessed_call(policy, headers, is_reported, tmp_path):
    projects.write(tmp_path, {"src/via.cuh": GUESS, "src/use.cu": USER % policy})
    report = projects.check(tmp_path, cuda_headers=headers)
    assert ("via" in {finding.symbol for finding in report.findings}) == is_reported


def test_no_source_can_clear_a_guess_in_a_public_header(tmp_path):
    user = USER.replace('"via.cuh"', "<lib/lib.cuh>") % "Printer"
    report = projects.check(projects.write(tmp_path, {HEADER: GUESS, "src/use.cu": user}))
    assert "via" in {finding.symbol for finding in report.findings}


def test_a_kernel_that_escapes_inside_a_helper_is_unanalyzed_and_its_fix_unsafe(tmp_path):
    code = """
        template <class T> __global__ void fill(T*) {}
        template <class K> void inner(K k) { dependency::keep(k); }
        template <class K> void outer(K k) { inner(k); }
        template <class T> void run() { outer(fill<T>); }
        """
    report = projects.check(projects.write(tmp_path, {HEADER: code}))
    assert [(entry.line, "`keep`" in entry.reason) for entry in report.unanalyzed] == [(3, True)]
    assert projects.outcomes(report, tmp_path) == {(HEADER, 2, "exposed-kernel", "unsafe")}
