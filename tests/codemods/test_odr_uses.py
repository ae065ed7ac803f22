"""`host-only-constant` against nvcc: which uses of a constant need it as an object."""

import re
import shutil

import pytest

from tests import projects, toolchain

EXPECT = "// expect: host-only-constant"
ONLY_CONSTANTS = {"select": ("host-only-constant",), "rehearse": False}


def write_table(root):
    """One line for each use, with a constant of its own. Gives the lines that need an object."""
    shutil.copytree(projects.CASES.parent / "data" / "odr_uses", root, dirs_exist_ok=True)
    lines, needing = ['#include "callees.cuh"'], {}
    for row in filter(None, (root / "uses.txt").read_text().splitlines()[1:]):
        if not row.startswith(" "):
            declaration = row
            continue
        verdict, use = row.split(None, 1)
        kernel = f"__global__ void use(int i, int* o, const void** w) {{ {use} }}"
        number = len(lines) + 1
        lines.append(
            re.sub(r"\bc\b", f"c{number}", f"namespace n{number} {{ {declaration} {kernel} }}")
        )
        if verdict == "needs":
            needing[number] = lines[-1]
    projects.write(root, {"uses.cu": "\n".join(lines)})
    return lines, needing


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_nvcc_agrees_with_the_table(nvcc, tmp_path):
    _, needing = write_table(tmp_path)
    flags = ["-ccbin", "g++", "-std=c++17", "--expt-relaxed-constexpr", "-w", "-ptx"]
    _, printed = toolchain.attempt(
        nvcc, *flags, "-Xcudafe", "--error_limit=1000", "uses.cu", cwd=tmp_path
    )
    errors = re.findall(r"uses\.cu\((\d+)\): error: (.*)", printed)
    assert all("is undefined in device code" in message for _, message in errors)
    assert {int(line) for line, _ in errors} == set(needing)


def test_the_text_alone_agrees_with_the_table(tmp_path):
    lines, needing = write_table(tmp_path)
    report = projects.check(tmp_path, cuda_headers=False, **ONLY_CONSTANTS)
    assert {lines[finding.line - 1] for finding in report.findings} == set(needing.values())
    assert report.unanalyzed == ()


TYPES = """
    #pragma once
    struct Wave { double real; };
    __device__ inline Wave operator*(const Wave& wave, const double& by) { return {wave.real * by}; }
    struct Larger { __device__ int operator()(const int& a, const int& b) const { return a < b ? b : a; } };
    struct Sum { __device__ int operator()(int a, int b) const { return a + b; } };
    struct Base { int first; __device__ Base(const int& given) : first(given) {} };
    struct Pair { int low, high; };
    """

WITHOUT_HEADERS = {
    "member initializers": f"""
        constexpr int pointed[] = {{1}}; {EXPECT}
        constexpr int referred = 1; {EXPECT}
        constexpr int to_base = 1; {EXPECT}
        constexpr int to_field = 1; {EXPECT}
        constexpr int copied = 1;
        constexpr Pair pair{{1, 2}};
        struct Whole : Base {{
          const int* a; const int& b; Base c; int d; Pair e;
          __device__ Whole() : Base(to_base), a(pointed), b(referred), c(to_field), d(copied), e(pair) {{}}
        }};
        """,
    "returns": f"""
        constexpr int referred = 1; {EXPECT}
        constexpr int converted = 1; {EXPECT}
        constexpr int copied = 1;
        __device__ inline const int& a() {{ return referred; }}
        __device__ inline Base b() {{ return converted; }}
        __device__ inline int c() {{ return copied; }}
        """,
    "an operand in a template": f"""
        constexpr double damping = 0.5; {EXPECT}
        constexpr int steps = 2;
        template <class T> __device__ T damp(T value) {{ return value * damping + value * steps; }}
        """,
    "an unknown callee": f"""
        constexpr Pair object{{1, 2}}; {EXPECT}
        constexpr int table[] = {{1}}; {EXPECT}
        constexpr int number = 1;
        __device__ inline void f(int i) {{ dep::take(i, object, table, number); }}
        """,
    "a member of an unknown class": f"""
        constexpr int pushed = 1; {EXPECT}
        struct Queue {{ __device__ void push(const int&) {{}} }};
        template <class Q> __device__ void f(Q& queue) {{ queue.push(pushed); }}
        """,
    "auto that stands for a number": """
        template <class T> constexpr int mask_v = 1;
        template <class T> constexpr auto mask_of = mask_v<T>;
        __device__ inline int f(int i) { return i & mask_of<int>; }
        """,
    "a using-declaration in the body": """
        namespace host::marks { constexpr Pair first{}; }
        namespace both::marks { static __device__ Pair first; }
        __device__ inline const void* f() { using both::marks::first; return &first; }
        """,
    "constexpr functions": f"""
        constexpr int by_method[] = {{1}}; {EXPECT}
        constexpr int at_a_remove[] = {{1}}; {EXPECT}
        constexpr int folded[] = {{1}};
        struct Item {{ int at; __device__ constexpr int get() const {{ return by_method[at]; }} }};
        __device__ constexpr int inner(int i) {{ return at_a_remove[i]; }}
        __device__ constexpr int outer(int i) {{ return inner(i); }}
        __device__ constexpr int early(int i) {{ return folded[i]; }}
        __device__ inline int f(Item item, int i) {{ return item.get() + outer(i) + early(0); }}
        """,
    "a constructor for the very type": """
        struct None {};
        constexpr None none{};
        struct Maybe { __device__ Maybe(None) {} template <class U> __device__ Maybe(U&&) {} };
        __device__ inline Maybe f() { return none; }
        """,
    "a lambda that the device does not run": """
        constexpr int table[] = {1};
        inline void f(int i) { auto a = [] __device__ { return 1; }; auto b = [=] { return table[i]; }; }
        """,
}


@pytest.mark.parametrize("code", WITHOUT_HEADERS.values(), ids=WITHOUT_HEADERS)
def test_uses_that_the_text_shows(code, tmp_path):
    projects.write(tmp_path, {"types.cuh": TYPES, "a.cuh": '#include "types.cuh"\n' + code})
    projects.assert_findings(tmp_path, cuda_headers=False, **ONLY_CONSTANTS)


GENERIC = """
    #include "types.cuh"
    constexpr int level = 1; %s
    template <class F> __device__ int settle(int i, F combine) { return combine(i, level); }
    __global__ void use(int* o) { %s }
    """


@pytest.mark.parametrize(
    ("use", "is_reported"),
    [
        ("*o = settle(*o, Larger{});", True),
        ("*o = settle(*o, Sum{});", False),
        ("*o = 0;", True),
        ("*o = settle(*o, Sum{}) + settle(*o, Missing{});", True),
    ],
    ids=["shown", "ruled out", "not instantiated", "an error"],
)
def test_libclang_settles_a_guess(use, is_reported, tmp_path):
    code = GENERIC % (EXPECT if is_reported else "", use)
    projects.write(tmp_path, {"types.cuh": TYPES, "a.cu": code})
    assert projects.assert_findings(tmp_path, **ONLY_CONSTANTS).summary.whole_units == 1
    assert len(projects.check(tmp_path, cuda_headers=False, **ONLY_CONSTANTS).findings) == 1


def test_libclang_shows_a_reference_in_the_toolkit(tmp_path):
    code = f"""
        #include <cuda/cmath>
        #include <thrust/functional.h>
        constexpr int bound = 1; {EXPECT}
        constexpr int copied = 2;
        __global__ void use(int* o) {{ *o = thrust::plus<int>()(*o, bound) + cuda::ceil_div(*o, copied); }}
        """
    projects.assert_findings(projects.write(tmp_path, {"a.cu": code}), **ONLY_CONSTANTS)


def test_no_unit_is_parsed_without_a_doubt(tmp_path):
    code = f"""
        constexpr int table[] = {{1}}; {EXPECT}
        constexpr int number = 1;
        __global__ void use(int* o) {{ *o = table[*o] * number + __popc(number); }}
        """
    report = projects.assert_findings(projects.write(tmp_path, {"a.cu": code}), **ONLY_CONSTANTS)
    assert report.summary.whole_units == 0
