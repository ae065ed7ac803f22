"""A constant's fix is safe only where its copies are equal and it can live on the device."""

import re

import pytest

from tests import projects, toolchain

SAFE = "// expect: duplicated-device-constant"
UNSAFE = f"{SAFE} unsafe"
HOST_ONLY = "// expect: host-only-constant"
OPEN = "#ifndef N\n#define N 1\n#endif\n"

# Each is a preamble, and a constant that depends on `N` through it.
THROUGH = [
    ("enum class E { a = N, b };", "int x = int(E::b)"),
    ("enum { first = N, second, third };", "int x = third"),
    ("struct S { enum { n = N }; };", "int x = S::n"),
    ("template <class T> struct S { enum { n = N }; };", "int x = S<int>::n"),
    ("struct B { static constexpr int n = N; }; struct D : B {};", "int x = D::n"),
    (
        "struct P { static constexpr int n = N; };\n"
        "template <class T> constexpr int get() { return T::n; }",
        "int x = get<P>()",
    ),
    ("struct S { int n = N; };", "S x{}"),
    ("struct B { int n = N; }; struct S : B {};", "S x{}"),
    ("struct S { int n; constexpr S(); };\nconstexpr S::S() : n(N) {}", "S x{}"),
    ("struct S { constexpr int get() const { return N; } };", "int x = S{}.get()"),
    ("struct S { constexpr int operator()() const { return N; } };", "int x = S{}()"),
    ("struct S { constexpr operator int() const { return N; } };", "int x = S{}"),
    (
        "struct V { int n; };\nconstexpr V operator-(V v) { return {v.n * N}; }\nconstexpr V v{1};",
        "V x = -v",
    ),
    ("constexpr int f(int n = N) { return n; }", "int x = f()"),
    ("template <int M = N> struct S { int n[M]; };", "S<> x{}"),
    ("template <int M> struct S { int n[M]; };\nconstexpr int m = N;", "S<m> x{}"),
    ("using Row = int[N];", "Row x{}"),
    ("namespace a { constexpr int n = N; }\nusing namespace a;", "int x = n"),
    ("namespace a { constexpr int n = N; }\nnamespace b = a;", "int x = b::n"),
    ("#if N > 1\nusing T = double;\n#else\nusing T = float;\n#endif", "T x = 1"),
    ("#if N > 1\n#define T double\n#else\n#define T float\n#endif", "T x = 1"),
    ("struct S {\nint a;\n#if N > 1\nint b;\n#endif\n};", "S x{}"),
    ("enum {\na,\n#if N > 1\nb,\n#endif\ncount };", "int x = count"),
    ("struct alignas(N) S { int n; };", "S x{}"),
    ("", "int x = [] { return N; }()"),
]


@pytest.mark.parametrize(("preamble", "constant"), THROUGH)
def test_a_macro_that_a_source_may_set_is_found_at_any_remove(preamble, constant, tmp_path):
    header = f"{OPEN}{preamble}\n__device__ constexpr {constant}; {UNSAFE}\n"
    report = projects.assert_findings(projects.write(tmp_path, {"a.h": header}))
    assert re.search(r"depends on `[NT]` \(a\.h:\d+\)", report.findings[0].fix.hazards[0])


@pytest.mark.parametrize(("preamble", "constant"), THROUGH)
def test_the_same_shapes_are_safe_with_a_fixed_macro(preamble, constant, tmp_path):
    header = f"#define N 1\n{preamble}\n__device__ constexpr {constant}; {SAFE}\n"
    projects.assert_findings(projects.write(tmp_path, {"a.h": header}))


@pytest.mark.parametrize(
    "files",
    [
        {"a.h": f"__device__ const Real x = 1; {UNSAFE}", "a.cu": "using Real = int;"},
        {
            "a.h": f'#ifdef WIDE\n#include "b.h"\n#else\n#include "c.h"\n#endif\n'
            f"__device__ const int x = n; {UNSAFE}",
            "b.h": "constexpr int n = 1;",
            "c.h": "constexpr int n = 2;",
        },
        {
            "a.h": f'#include "n.h"\n__device__ const int x = N; {UNSAFE}',
            "n.h": "#pragma once\n#define N 1",
            "a.cu": '#include "n.h"\n#undef N\n#define N 2\n#include "a.h"',
        },
        {
            "a.h": "static __device__ int y[2];\nstruct View { int* p; };\n"
            f"__device__ const View x{{y}}; {UNSAFE}"
        },
        {
            "a.h": f"__constant__ const int x[] = {{0}}; {UNSAFE}\n"
            "struct Slot { const void* at; void put(int v) { cudaMemcpyToSymbol(at, &v, 4); } };"
            " // expect: exposed-device-symbol\n"
            "static void set(int v) { Slot{x}.put(v); }"
        },
    ],
)
def test_what_each_source_chooses_is_not_merged(files, tmp_path):
    projects.assert_findings(projects.write(tmp_path, files))


@pytest.mark.parametrize(
    ("before", "outcome"),
    [
        ("#pragma pack(1)", UNSAFE),
        ("#pragma pack(push, 2)", UNSAFE),
        ('#define TIGHT _Pragma("pack(push, 1)")\nTIGHT', UNSAFE),
        ('#include "tight.h"', UNSAFE),
        ("#pragma pack(push, 1)\nstruct Own { int n; };\n#pragma pack(pop)", SAFE),
        ("#pragma pack(1)\n#pragma pack()", SAFE),
    ],
)
def test_a_packing_that_is_left_in_force_changes_a_size(before, outcome, tmp_path):
    files = {
        "a.h": f"struct S {{ char c; long n; }};\n__device__ const int x = sizeof(S); {outcome}",
        "tight.h": "#pragma pack(1)",
        "a.cu": f'{before}\n#include "a.h"',
    }
    projects.assert_findings(projects.write(tmp_path, files))


@pytest.mark.parametrize(
    ("preamble", "constant"),
    [
        ("struct V { int n; V(int m) : n(m) {} };", "const V x[] = {1}"),
        ("struct V { int n; ~V() {} };", "const V x[] = {{1}}"),
        ("struct I { I() {} }; struct V { I i; };", "const V x[1] = {}"),
        ("int count(); struct V { int n = count(); };", "const V x[1] = {}"),
        ("extern int count;", "const int x[] = {count}"),
        ("#include <string>", 'const std::string x[] = {"a"}'),
        ("struct V { virtual int f() const { return 1; } };", "constexpr V x[1] = {}"),
        ("inline int count;", "constexpr int* x[] = {&count}"),
        ("inline int one() { return 1; }", "constexpr int (*x[])() = {one}"),
    ],
)
def test_what_cannot_live_on_the_device(preamble, constant, tmp_path):
    use = "template <class I> __host__ __device__ auto at(I i) { return x[i]; }"
    header = f"{preamble}\n{constant}; {HOST_ONLY} unsafe\n{use}\n"
    projects.assert_findings(projects.write(tmp_path, {"a.h": header}))


def test_a_table_that_would_point_to_a_host_constant_is_not_moved(tmp_path):
    header = f"""inline constexpr int row[] = {{1}};
    inline constexpr const int* x[] = {{row}}; {HOST_ONLY} no-fix
    template <class I> __host__ __device__ auto at(I i) {{ return x[i]; }}
    """
    projects.assert_findings(projects.write(tmp_path, {"a.h": header}))


@pytest.mark.parametrize(
    ("host_code", "outcome"),
    [
        ("inline int f(int i) { return x<std::uint8_t>[i]; }", ""),
        ("struct Sum { int n; }; inline int f(int i) { return x<Sum>[i].n; }", ""),
        ("struct V { virtual void g(); }; inline auto f() { return x<V>; }", "unsafe"),
        ("class C { struct Sum {}; auto f() { return x<Sum>; } };", "unsafe"),
        ("inline int f(int i) { struct Sum { int n; }; return x<Sum>[i].n; }", "unsafe"),
        ("template <class T> void f(T) { static_assert(x<T>[0] == T{}); }", "unsafe"),
        ("template <class T> T f(int i) { return x<T>[i]; }", "unsafe"),
    ],
)
def test_the_host_may_give_a_variable_template_any_type(host_code, outcome, tmp_path):
    header = f"""
        template <class T> constexpr T x[2] = {{}}; {HOST_ONLY} {outcome}
        template <class T> __device__ T at(int i) {{ return x<T>[i]; }}
        {host_code}
        """
    projects.assert_findings(projects.write(tmp_path, {"a.h": header}))


USES = f"""
    #pragma once
    struct Ref {{ int n; }};
    struct Copy {{ int n; }};
    struct Rows {{ int first[2]; }};
    using Table = const int[2];
    typedef Table Same;
    __device__ inline Ref& operator+=(Ref& a, const Ref& b) {{ a.n += b.n; return a; }}
    __device__ inline Copy operator+(Copy a, Copy b) {{ return {{a.n + b.n}}; }}
    __device__ inline int read(const int* p) {{ return *p; }}
    template <class T> __device__ T bind(const T& value) {{ return value; }}

    constexpr int returned = 1; {HOST_ONLY}
    constexpr int chosen[] = {{1}}; {HOST_ONLY}
    constexpr int assigned[] = {{1}}; {HOST_ONLY}
    constexpr Ref added{{1}}; {HOST_ONLY}
    constexpr Rows with_array{{{{1, 2}}}}; {HOST_ONLY}
    Same aliased = {{1, 2}}; {HOST_ONLY}
    const Copy made[] = {{Copy{{1}}}}; {HOST_ONLY}
    template <class T> constexpr T unit{{1}}; {HOST_ONLY}
    template <> constexpr long unit<long>{{2}};
    template <class T> __device__ constexpr T pair[2] = {{1, 2}}; {SAFE}
    __device__ inline int one() {{ return 1; }}
    __device__ int (*const entry)() = one; {SAFE}

    constexpr Copy copied{{1}};
    constexpr int measured[] = {{1}};
    template <class T> constexpr T by_value{{1}};

    __device__ inline const int& reference() {{ return returned; }}
    __device__ inline int all(int i, Ref ref, Copy copy)
    {{
      const int* p = i ? chosen : nullptr;
      p = p ? p : assigned;
      ref += added;
      copy = copy + copied;
      return *p + ref.n + copy.n + read(with_array.first) + aliased[i] + made[i].n + reference()
           + bind(unit<int>) + int(bind(unit<long>)) + pair<int>[i] + by_value<int> + entry()
           + int(sizeof(measured));
    }}
    """


def test_every_use_of_an_object_is_found(tmp_path):
    projects.assert_findings(projects.write(tmp_path, {"include/a.h": USES}))


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_the_fixed_uses_build(nvcc, tmp_path):
    source = "#include <a.h>\nstatic __global__ void k(int* p) { *p = all(*p, {}, {}); }\n"
    source += "void run(int* p) { k<<<1, 1>>>(p); }\n"
    projects.apply(projects.write(tmp_path, {"include/a.h": USES, "a.cu": source}))
    for rdc in ("-rdc=false", "-rdc=true"):
        toolchain.cuda(nvcc, "-Iinclude", rdc, "-c", "a.cu", cwd=tmp_path)


@pytest.mark.parametrize(
    ("guard", "is_evidence"),
    [
        ("#if __cplusplus < 201703L\n#error old\n#endif", True),
        ("#if !defined(_MSC_VER) && (__cplusplus <= 201402L)\n#error old\n#endif", True),
        ("#if __cplusplus >= 201703L\n#else\n#error old\n#endif", True),
        ("#ifndef __cpp_inline_variables\n#error old\n#endif", True),
        ('static_assert(__cplusplus >= 201703L, "old");', True),
        ("#if __cplusplus < 201402L\n#error old\n#endif", False),
        ("#if __cplusplus < 201703L && !defined(ALLOW_OLD)\n#error old\n#endif", False),
        ("#ifdef STRICT\n#if __cplusplus < 201703L\n#error old\n#endif\n#endif", False),
        ("#if __GNUC__ < 17\n#error old\n#endif", False),
        ("#ifdef _WIN32\n#else\n#error posix\n#endif", False),
    ],
)
def test_an_error_below_cxx17_shows_the_dialect(guard, is_evidence, tmp_path):
    files = {"config.h": guard, "a.h": '#include "config.h"\nstatic constexpr int n = 1;\n'}
    report = projects.check(projects.write(tmp_path, files), extend_select=("internal-constant",))
    assert len(report.findings) == is_evidence


@pytest.mark.parametrize(
    "use",
    [
        "inline const int& f(bool b, const int& m) { return b ? n : m; }",
        "struct R { const int& r; };\ninline R f() { return {n}; }",
        "struct V {};\nV operator*(V, const int&);\ninline V f(V v) { return v * n; }",
        "inline const int& f(const int& r = n) { return r; }",
    ],
)
def test_a_scalar_that_may_be_bound_is_hidden(use, tmp_path):
    projects.write(
        tmp_path, {"a.h": f"namespace a::b {{\nstatic constexpr int n = 1;\n{use}\n}}\n"}
    )
    projects.apply(tmp_path, extend_select=("internal-constant",))
    assert b'"hidden"))) inline constexpr int n' in (tmp_path / "a.h").read_bytes()


@pytest.mark.parametrize(("source", "outcome"), [("", SAFE), ("#define WIDE", UNSAFE)])
def test_what_is_inline_on_the_host_differs_only_if_a_source_says_so(source, outcome, tmp_path):
    header = f"""
        #ifdef __CUDA_ARCH__
        #  define CONSTANT __device__ constexpr {outcome}
        #else
        #  define CONSTANT inline constexpr
        #endif
        #ifdef WIDE
        using Real = double;
        #else
        using Real = float;
        #endif
        CONSTANT Real table[] = {{1}};
        """
    files = {"a.h": header, "a.cu": f'{source}\n#include "a.h"'}
    projects.assert_findings(projects.write(tmp_path, files))


@pytest.mark.parametrize(("name", "outcome"), [("times", UNSAFE), ("delays", SAFE)])
def test_a_global_constant_does_not_take_a_name_of_the_c_library(name, outcome, tmp_path):
    header = f"__device__ const int {name}[] = {{1, 2}}; {outcome}"
    projects.assert_findings(projects.write(tmp_path, {"a.h": header}))


TABLE = '#include "params.h"\nnamespace n {{ static __device__ const int x[] = {{N}}; }} {}'


@pytest.mark.parametrize(("value", "outcome"), [(1, SAFE), (2, UNSAFE)])
def test_equal_headers_are_copies_only_if_their_includes_are(value, outcome, tmp_path):
    files = {f"{folder}/table.cuh": TABLE.format(outcome) for folder in "ab"}
    files |= {"a/params.h": "#define N 1", "b/params.h": f"#define N {value}"}
    projects.assert_findings(projects.write(tmp_path, files))


def test_a_definition_that_says_extern_is_a_twin(tmp_path):
    files = {
        "table.cuh": TABLE.format(UNSAFE),
        "params.h": "#define N 1",
        "other.cu": "namespace n { extern __device__ const int x[] = {2}; }",
    }
    projects.assert_findings(projects.write(tmp_path, files))
