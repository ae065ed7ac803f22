import re
from collections import Counter

import pytest

from tests import projects, toolchain

SOURCES = ("first.cu", "second.cu")
MAIN = "int first(const void**, int*);\nint main() { return first(0, 0) == 53 ? 0 : 1; }\n"


def device_objects(root, nvcc):
    toolchain.cuda(nvcc, "-Iinclude", "-dc", *SOURCES, cwd=root)
    toolchain.cuda(nvcc, "-dlink", "-cubin", "first.o", "second.o", "-o", "linked.cubin", cwd=root)
    symbols = toolchain.run("readelf", "-Ws", "linked.cubin", cwd=root).splitlines()
    names = (re.search(r"(once|twice)_[a-z_]+", line) for line in symbols if "OBJECT" in line)
    return Counter(name[0] for name in names if name)


def test_findings(tmp_path):
    projects.assert_findings(projects.copy_case("constants", tmp_path))


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_rdc_links_one_object_per_constant(nvcc, tmp_path):
    projects.copy_case("constants", tmp_path)
    assert projects.apply(tmp_path).remaining.is_clean
    counts = device_objects(tmp_path, nvcc)
    assert len(counts) == 10
    assert counts == {name: 1 if name.startswith("once") else 2 for name in counts}
    toolchain.cuda(nvcc, "-shared", "first.o", "second.o", "-o", "lib.so", cwd=tmp_path)
    exported = toolchain.exports(tmp_path / "lib.so")
    assert not [name for name in exported if re.fullmatch(r"shapes::\w+", name)]


@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize(
    ("rdc", "std", "host"),
    [("false", "c++17", "g++"), ("true", "c++14", "g++"), ("true", "c++17", toolchain.CLANG)],
)
def test_the_host_still_reads_the_constants(nvcc, rdc, std, host, tmp_path):
    projects.write(projects.copy_case("constants", tmp_path), {"main.cpp": MAIN})
    projects.apply(tmp_path)
    arguments = ["-Iinclude", f"-rdc={rdc}", *SOURCES, "main.cpp", "-o", "main"]
    toolchain.cuda(nvcc, *arguments, cwd=tmp_path, std=std, host=host)
    toolchain.run("./main", cwd=tmp_path)


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_an_inline_constant_and_one_in_a_source_reach_the_device(nvcc, tmp_path):
    files = {
        "include/a.cuh": "inline constexpr int shared[] = {1, 2}; // expect: host-only-constant\n",
        "use.cu": """
            #include <a.cuh>
            static constexpr int own[] = {3, 4}; // expect: host-only-constant
            constexpr int in_lambda[] = {5, 6}; // expect: host-only-constant
            template <class F> static __global__ void apply(F f, int* p) { *p = f(*p) + shared[*p] + own[*p]; }
            void use(int* p) { apply<<<1, 1>>>([] __device__(int i) { return in_lambda[i]; }, p); }
            """,
    }
    projects.assert_findings(projects.write(tmp_path, files))
    projects.apply(tmp_path)
    for rdc in ("-rdc=false", "-rdc=true"):
        toolchain.cuda(nvcc, "-Iinclude", "--extended-lambda", rdc, "-c", "use.cu", cwd=tmp_path)


UNSAFE = "// expect: duplicated-device-constant unsafe"


@pytest.mark.parametrize(
    ("reason", "files"),
    [
        ("`SCALE`", {"a.h": f"__device__ constexpr int x = SCALE; {UNSAFE}"}),
        (
            "`SCALE`",
            {
                "a.h": f"#ifndef SCALE\n#define SCALE 2\n#endif\n__device__ const int x = SCALE; {UNSAFE}"
            },
        ),
        ("`SCALE`", {"a.h": f"constexpr int k = SCALE;\n__device__ const int x = 2 * k; {UNSAFE}"}),
        (
            "`WIDE`",
            {"a.h": f"__device__ const int x[] = {{ {UNSAFE}\n#ifdef WIDE\n1,\n#endif\n2}};"},
        ),
        (
            "`WIDE`",
            {
                "a.h": f"#if WIDE\n__device__ const int x = 1; {UNSAFE}\n#else\n__device__ const int x = 2; {UNSAFE}\n#endif"
            },
        ),
        ("`__COUNTER__`", {"a.h": f"__device__ const int x = __COUNTER__; {UNSAFE}"}),
        (
            "address of `y`",
            {"a.h": f"static __device__ int y;\n__device__ int* const x = &y; {UNSAFE}"},
        ),
        (
            "internal linkage",
            {
                "a.h": f"namespace {{ struct T {{}}; }}\nusing U = T;\n__device__ constexpr U x{{}}; {UNSAFE}"
            },
        ),
        (
            "mutable",
            {
                "a.h": f"struct I {{ mutable int n; }};\nstruct T {{ I i; }};\n__device__ const T x{{}}; {UNSAFE}"
            },
        ),
        ("lambda", {"a.h": f"__device__ constexpr auto x = [](int i) {{ return i; }}; {UNSAFE}"}),
        (
            "not in the code read",
            {"a.h": f"#include <dep/t.h>\n__device__ const dep::T x{{}}; {UNSAFE}"},
        ),
        (
            "defines another",
            {
                "a.h": f"namespace detail {{ __device__ const int lut[] = {{10}}; }} {UNSAFE}",
                "b.h": f"namespace detail {{ __device__ const int lut[] = {{20}}; }} {UNSAFE}",
            },
        ),
        (
            "cuda*Symbol*",
            {
                "a.h": f"__constant__ const int x = 0; {UNSAFE}",
                "b.h": "template <class S> void put(const S& s, int v) { cudaMemcpyToSymbol(s, &v, 4); } // expect: exposed-device-symbol",
                "c.cu": '#include "a.h"\n#include "b.h"\nvoid set(int v) { put(x, v); }',
            },
        ),
        (
            "defines another",
            {
                "a.h": f"#define CONSTANT __device__ constexpr {UNSAFE}\nCONSTANT int fine = 1;",
                "b.cu": '#include "a.h"\nCONSTANT int lut[] = {10};',
                "c.cu": '#include "a.h"\nCONSTANT int lut[] = {20};',
            },
        ),
    ],
)
def test_copies_that_can_differ_are_not_merged(reason, files, tmp_path):
    report = projects.assert_findings(projects.write(tmp_path, files))
    constants = [finding for finding in report.findings if finding.rule.endswith("constant")]
    assert constants
    assert all(reason in finding.fix.hazards[0] for finding in constants)


def test_what_is_no_duplicated_constant(tmp_path):
    header = """
        #define DEVICE_CONSTEXPR __device__ constexpr
        DEVICE_CONSTEXPR int twice(int x) { return 2 * x; }
        extern __constant__ const int declared[4];
        struct S { static constexpr int member = 1; };
        #if defined(__CUDACC_RDC__)
        inline __device__ constexpr int guarded = 1;
        #endif
        __device__ inline int f() { static const int local[] = {1}; return local[0]; }
        """
    files = {"a.h": header, "b.cu": "__device__ constexpr int in_source = 1;"}
    assert projects.assert_findings(projects.write(tmp_path, files)).is_clean


def test_a_macro_with_other_uses_is_left_alone(tmp_path):
    header = """
        #define FIXED __device__ const // expect: duplicated-device-constant no-fix
        FIXED int at_namespace_scope = 1;
        __device__ inline int f() { static FIXED int local = 2; return local; }
        """
    projects.assert_findings(projects.write(tmp_path, {"a.h": header}))


def test_the_projects_own_rdc_test_and_constant_macro_are_used(tmp_path):
    header = """
        #if defined(__CUDACC_RDC__)
        #  define LIB_SEPARATE() 1
        #else
        #  define LIB_SEPARATE() 0
        #endif
        #ifdef __CUDA_ARCH__
        #  define LIB_CONSTANT __device__ constexpr
        #else
        #  define LIB_CONSTANT inline constexpr
        #endif
        LIB_CONSTANT int old[] = {1};
        inline constexpr int fresh[] = {1};
        __device__ inline int at(int i) { return fresh[i]; }
        """
    projects.apply(projects.write(tmp_path, {"a.h": header}))
    files = projects.snapshot(tmp_path)
    assert list(files) == ["a.h"]
    assert b"#  if LIB_SEPARATE() && " in files["a.h"]
    assert b"\nLIB_CONSTANT int fresh[]" in files["a.h"]


def test_internal_constants_become_one_object_that_is_not_exported(tmp_path):
    files = {
        "include/new.h": """
            #pragma once
            namespace lib::detail {
            static constexpr int size = 4; // expect: internal-constant
            static constexpr int table[] = {1, 2}; // expect: internal-constant
            inline const int* first() { return &table[size - 4]; }
            }
            """,
        "include/old.h": "static constexpr int may_be_cxx14 = 1;\n",
        "a.cpp": "#include <new.h>\nconst int* a() { return lib::detail::table; }\n",
        "b.cpp": "#include <new.h>\nconst int* a();\nint main() { return a() != lib::detail::table; }\n",
    }
    projects.write(tmp_path, files)
    assert projects.check(tmp_path).is_clean
    projects.assert_findings(tmp_path, extend_select=("internal-constant",))
    projects.apply(tmp_path, extend_select=("internal-constant",))
    assert b"\ninline constexpr int size" in (tmp_path / "include/new.h").read_bytes()
    build = ["g++", "-std=c++17", "-Wall", "-Werror", "-Iinclude"]
    toolchain.run(*build, "a.cpp", "b.cpp", "-o", "main", cwd=tmp_path)
    toolchain.run("./main", cwd=tmp_path)
    toolchain.run(*build, "-fPIC", "-shared", "a.cpp", "-o", "lib.so", cwd=tmp_path)
    assert toolchain.exports(tmp_path / "lib.so") == ["a()"]


def test_headers_of_an_unknown_dialect_are_counted(tmp_path):
    projects.write(tmp_path, {"a.h": "static constexpr int a = 1, b = 2;", "b.h": "int f();"})
    report = projects.check(tmp_path, select=("internal-constant",))
    assert report.findings == ()
    assert [count for why, count in report.summary.passed_over.items() if "C++17" in why] == [1]


def test_a_default_for_the_macro_that_is_fixed_is_no_hazard(tmp_path):
    header = """
        #ifndef TABLE
        #define TABLE __device__ static constexpr int // expect: duplicated-device-constant
        #endif
        TABLE small[] = {1, 2};
        """
    projects.assert_findings(projects.write(tmp_path, {"a.cuh": header}))
