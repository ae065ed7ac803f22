"""A kernel is not hidden alone if state that libraries share may decide on its setting."""

import pytest

from tests import projects

FIRST = "inline bool first() { static int n; return !n++; }"
NOT = "struct Tag {}; inline bool operator!(Tag) { static int n; return !n++; }"
SETTING = "cudaFuncSetAttribute(kernel<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536)"


def kernel_fix(root, declared, statements):
    """Also whether a launch cache is reported."""
    header = f"""#pragma once
        #include <cuda_runtime.h>
        #include <dep/dep.h>
        namespace lib {{
        {declared}
        template <class T> __global__ void kernel(T* item) {{}}
        template <class T> void run(T* items, int n) {{
          {statements.replace("SET", SETTING)}
          kernel<T><<<1, 1, 65536>>>(items);
        }}
        }}
        """
    projects.write(root, {"include/lib/lib.cuh": header})
    findings = projects.check(root).findings
    (kernel,) = (each for each in findings if each.rule == "exposed-kernel")
    return kernel.fix, any(each.rule == "exposed-launch-cache" for each in findings)


@pytest.mark.parametrize(
    ("declared", "statements"),
    [
        (
            "inline cudaError_t state() { static int n; return n++ ? cudaSuccess : cudaErrorNotReady; }",
            "cudaError_t s = state(); if (s != cudaSuccess) SET;",
        ),
        (
            "inline void state(cudaError_t* o) { static int n; *o = n++ ? cudaSuccess : cudaErrorNotReady; }",
            "cudaError_t s; state(&s); if (s != cudaSuccess) SET;",
        ),
        (
            "inline int done;",
            'int d; asm volatile("mov %1, %0; movl $1, %1" : "=r"(d), "+m"(done)); if (!d) SET;',
        ),
        (NOT, "Tag t; if (!t) SET;"),
        (
            "struct Tag {}; inline bool operator==(Tag, int) { static int n; return !n++; }",
            "if (Tag{} == 0) SET;",
        ),
        (FIRST + " inline bool ask(bool b = first()) { return b; }", "if (ask()) SET;"),
        (FIRST + " struct Q { bool b = first(); };", "Q q; if (q.b) SET;"),
        (
            "namespace in { struct Tag {}; inline bool first(Tag) { static int n; return !n++; } } inline bool first(int) { return true; }",
            "if (first(in::Tag{})) SET;",
        ),
        (
            "struct In { static inline int n; }; struct Out { In in; };",
            "Out o; if (!o.in.n++) SET;",
        ),
        ("", "if (!dep::configured) SET;"),
        ("", "if (!dep_configured) SET;"),
        (
            "inline int done; struct Mark { bool* p; ~Mark() { *p = !done++; } };",
            "bool f; { Mark m{&f}; } if (f) SET;",
        ),
        ("", "DEP_ONCE SET;"),
        ("inline int done;", "\n#ifdef LIB_NOCACHE\nint done = 0;\n#endif\n if (!done++) SET;"),
        (
            "struct R { int* begin() { static int a[1], n; return a + (n++ > 0); } int* end() { return nullptr; } };",
            "for (int x : R{}) { SET; break; }",
        ),
        (
            "struct C { C(int) { static int n; b = !n++; } bool b; }; inline bool ask(C c) { return c.b; }",
            "if (ask(1)) SET;",
        ),
        ("struct C { bool operator*() { static int n; return !n++; } };", "C c; if (*c) SET;"),
        (
            "struct C { C() {} C(const C&) { static int n; b = !n++; } bool b = false; };",
            "C a; C c = a; if (c.b) SET;",
        ),
        (
            "struct C { void operator=(int) { static int n; b = !n++; } bool b; };",
            "C c; c = 1; if (c.b) SET;",
        ),
        (
            "struct C { template <int I> bool get() { static int n; return !n++; } };",
            "auto [f] = C{}; if (f) SET;",
        ),
        (
            "inline void check() { static int n; if (n++) throw 1; }",
            "try { check(); SET; } catch (int) {}",
        ),
        (FIRST, "auto l = [](bool b = first()) { return b; }; if (l()) SET;"),
        (
            FIRST + " struct B { bool b; B() : b(first()) {} }; struct D : B {};",
            "D d; if (d.b) SET;",
        ),
        (
            FIRST + " struct B { bool b; B() : b(first()) {} }; struct D { B m; };",
            "D d; if (d.m.b) SET;",
        ),
        (FIRST + " struct B { bool b = first(); };", "if (std::make_unique<B>()->b) SET;"),
        (FIRST + " struct B { bool b = first(); };", "std::vector<B> v(1); if (v[0].b) SET;"),
        (FIRST + " struct B { bool b = first(); };", "B* p = new B; if (p->b) SET;"),
        (NOT + " inline bool ask() { return !Tag{}; }", "if (ask()) SET;"),
        (
            "inline cudaError_t state() { static int n; return n++ ? cudaSuccess : cudaErrorNotReady; } inline bool ask() { cudaError_t e = state(); return e != cudaSuccess; }",
            "if (ask()) SET;",
        ),
        (
            "struct Tag {}; inline void operator>>(Tag, bool& b) { static int n; b = !n++; }",
            "bool f = false; Tag{} >> f; if (f) SET;",
        ),
        (NOT + " template <class F> void once(F f) { if (!Tag{}) f(); }", "once([] { SET; });"),
        (
            NOT
            + " template <class K> void conf(K k, bool b) { if (b) cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536); }",
            "conf(kernel<T>, !Tag{});",
        ),
    ],
)
def test_flag_that_no_written_call_reads(tmp_path, declared, statements):
    fix, has_cache = kernel_fix(tmp_path, declared, statements)
    assert fix.hazards or has_cache


@pytest.mark.parametrize(
    ("declared", "statements"),
    [
        ("", "SET;"),
        ("", "if (sizeof(T) > 4) SET;"),
        ("", "int s = n * sizeof(T); if (s > 48 * 1024) SET;"),
        (
            "constexpr int most = 48; template <class T> struct Tr { static constexpr int size = 4; };",
            "if (Tr<T>::size > most) SET;",
        ),
        (
            "inline int major() { int d, m; cudaGetDevice(&d); cudaDeviceGetAttribute(&m, cudaDevAttrComputeCapabilityMajor, d); return m; }",
            "if (major() >= 8) SET;",
        ),
        ("enum { big = 48 };", "if (T::size > big) SET;"),
        ("", "cudaError_t e = cudaGetLastError(); if (e != cudaSuccess) return; SET;"),
        (
            "inline void log(const char*) { static int lines; ++lines; }",
            'log("x"); if (n > 48) SET;',
        ),
        (
            FIRST + "struct Policy { Policy() { first(); } int size; };"
            "inline const Policy& policy_of(const Policy* all) { return *all; }",
            "if (policy_of(nullptr).size > 48) SET;",
        ),
        *(
            (
                FIRST + "struct Tile { Tile() { first(); } static const int bytes = sizeof(int); };"
                "inline int bytes() { return sizeof(Tile); }",
                f"if ({size} > 48) SET;",
            )
            for size in ("sizeof(Tile)", "Tile::bytes", "bytes()")
        ),
    ],
)
def test_condition_with_no_state_keeps_the_safe_fix(tmp_path, declared, statements):
    fix, has_cache = kernel_fix(tmp_path, declared, statements)
    assert not fix.hazards
    assert not has_cache
