import pytest

from tests import projects, toolchain

RULE = ("definition-in-header",)
HEADER = "include/lib/lib.cuh"
BODY = "int twice(int x) { return 2 * x; }\n"
FAULTY = BODY.replace("\n", " // expect: definition-in-header\n")
USE = '#include "shared.h"\n'

DEFINITIONS = """
    #pragma once
    #define LIB_GETTER(name) int name() { return 1; } // expect: definition-in-header
    namespace lib {
    struct Box { Box(); ~Box(); operator int() const; static int count(); int size; };
    Box::Box() : size{1} {} // expect: definition-in-header
    Box::~Box() = default; // expect: definition-in-header
    Box::operator int() const { return size; } // expect: definition-in-header
    int Box::count() { return 1; } // expect: definition-in-header
    bool operator==(const Box& a, const Box& b) { return a.size == b.size; } // expect: definition-in-header
    template <class T> inline T largest();
    template <> int largest<int>() { return 7; } // expect: definition-in-header
    [[nodiscard]] const char* name() noexcept { return "lib"; } // expect: definition-in-header
    auto trailing(int x = int{}) -> int { return x; } // expect: definition-in-header
    LIB_GETTER(one)
    #ifdef __CUDACC__
    __device__ float half(float x) { return x / 2; } // expect: definition-in-header
    __device__ __align__(16) float row[4]; // expect: definition-in-header
    __constant__ int limits[2] = {1, 2}; // expect: definition-in-header
    __device__ const char* label; // expect: definition-in-header
    #endif
    }
    """

HOST_VARIABLES = """
    #pragma once
    #include <functional>
    #include <string>
    namespace LIB_DETAIL {
    int count; // expect: definition-in-header unsafe
    int sizes[] = {1, 2}; // expect: definition-in-header unsafe
    double ratio{1.5}; // expect: definition-in-header unsafe
    const char* label = "x"; // expect: definition-in-header unsafe
    std::string path("a"); // expect: definition-in-header unsafe
    std::function<void(int)> callback; // expect: definition-in-header unsafe
    void (*handler)(const char*) = nullptr; // expect: definition-in-header unsafe
    thread_local int depth = 0; // expect: definition-in-header unsafe
    extern const int limit = 3; // expect: definition-in-header unsafe
    auto differs = [](auto a, auto b) { return a != b; }; // expect: definition-in-header unsafe
    extern const int floor;
    const int floor = 1; // expect: definition-in-header unsafe
    struct Box { static int made; static const int most; int get() &; inline int get() &&; };
    int Box::made; // expect: definition-in-header unsafe
    const int Box::most = 2; // expect: definition-in-header unsafe
    int Box::get() & { return 1; } // expect: definition-in-header
    int Box::get() && { return 2; }
    struct Box spare; // expect: definition-in-header unsafe
    template <class T> struct Of { static int n; };
    template <> int Of<int>::n = 1; // expect: definition-in-header unsafe
    }
    """

HARMLESS = {
    "host variables": "const int a = 1;\nconst char* const b = nullptr;\nstatic int c;\n"
    "extern int d;\ninline int e;\nnamespace { int f; }\ntemplate <class T> T g;\n"
    "using Fixed = const int;\nFixed h = 1;\n__attribute__((weak)) int i;",
    "no variables": "struct A;\nclass DEP_API B;\nstruct DEP_API C;\nenum class D : int;\n"
    "namespace e = std;\ntypedef int F(int);\nF f;\nusing G = int(int);\nG g;\n"
    "typedef struct { int x; } H;\nDEP_DECLARE i;\nstruct dep::J;",
    "static members": "struct S { static constexpr int a = 1; };\nconst int S::a;\n"
    "template <class T> struct U { static int n; };\ntemplate <class T> int U<T>::n;\n"
    "template <> int U<int>::n;",
    "namespace from the build": "namespace LIB_NAMESPACE { " + BODY + "}",
    "inline": "inline " + BODY,
    "static": "static " + BODY,
    "constexpr": "constexpr " + BODY,
    "unnamed namespace": "namespace { " + BODY + "}",
    "template": "template <class T> " + BODY,
    "member of a template": "template <class T> struct S { int f(); };\n"
    "template <class T> int S<T>::f() { return 0; }",
    "declared inline": "inline int twice(int);\n" + BODY,
    "declared static": "static int twice(int);\n" + BODY,
    "inline destructor": "struct S { inline ~S(); };\nS::~S() {}",
    "weak": "__attribute__((weak)) " + BODY,
    "unknown macro": "DEP_INLINE " + BODY,
    "unknown macro with a type": "DEP_API(int) twice(int x) { return 2 * x; }",
    "unknown macro for a type": "DEP_INLINE_INT twice(int x) { return 2 * x; }",
    "unknown macro on a constructor": "struct S { S(); };\nDEPINLINE S::S() {}",
    "test macro": "TEST(suite, name) { check(); }",
    "implementation macro": "#if defined(LIB_IMPLEMENTATION)\n" + BODY + "#endif",
    "inline in one mode": "#ifdef LIB_COMPILED\n#define LIB_FN\n#else\n#define LIB_FN inline\n"
    "#endif\nLIB_FN " + BODY,
    "one head for two arms": "template <class T>\n#if 0\nvoid f(T) { g(); }\n#else\n"
    "void f(T) {}\n#endif",
    "one head for two live arms": "template <class T>\n#ifdef LIB_MPI\nvoid f(T) { g(); }\n#else\n"
    "void f(T) {}\n#endif",
    "device code of an empty macro": "#ifdef __CUDACC__\n#define LIB_FN __device__ inline\n#else\n"
    "#define LIB_FN\n#endif\nLIB_FN int lane() { return threadIdx.x; }",
    "lambda": "inline auto twice = [](int x) { return 2 * x; };",
    "variables": "extern __device__ int a;\nstatic __device__ int b;\ninline __device__ int c;\n"
    "__device__ const int d = 1;\nextern __shared__ int e[];\n__shared__ int f[4];\n"
    "using Fixed = const int;\n__constant__ Fixed g = 1;",
}

UNSHARED = {
    "an overload for each source's type": {
        "src/shared.h": "real twice(real x) { return 2 * x; }",
        "src/a.cu": "using real = int;\n" + USE,
        "src/b.cu": "using real = float;\n" + USE,
    },
    "locals of a function": {
        "src/shared.h": "int x = 0;",
        "src/api.h": f"inline void f() {{\n{USE}}}",
        **dict.fromkeys(("src/a.cu", "src/b.cu"), '#include "api.h"'),
    },
    "one source": {"src/a.cu": USE, "src/b.cu": ""},
    "two programs": {"src/a.cu": USE + "int main() {}", "src/b.cu": USE + "int main() {}"},
    "two tests": {"src/x.cu": "int x;", "src/test_a.cu": USE, "src/test_b.cu": USE},
    "two back ends": dict.fromkeys(("src/a.cu", "src/b.cpp"), USE + "void run() {}"),
    "two modules": {f"src/{n}.cu": USE + f"PYBIND11_MODULE({n}, m) {{}}" for n in "ab"},
    "one source in another": {"src/a.cu": USE + '#include "b.cu"', "src/b.cu": USE},
    "two scopes": {f"src/{n}.cu": f"namespace {n} {{\n{USE}}}" for n in "ab"},
    "an include behind a switch": {
        "src/api.h": f"#ifdef API_IMPLEMENTATION\n{USE}#endif",
        "src/a.cu": '#define API_IMPLEMENTATION\n#include "api.h"',
        "src/b.cu": '#include "api.h"',
    },
}

DOUBTFUL = {
    "extern C": ('extern "C" ' + BODY, "unsafe"),
    "exported": ('__attribute__((visibility("default"))) ' + BODY, "unsafe"),
    "internal state": ("static int calls; int next() { return ++calls; }\n", "unsafe"),
    "allocation": ("void* operator new(unsigned long n) { return grab(n); }\n", "no-fix"),
    "shared declaration": ("__device__ int first, second;\n", "no-fix"),
}


def two_sources(root):
    use = "#include <lib/lib.cuh>\n"
    return projects.write(root, {"a.cu": use + "int main() {}", "b.cu": use})


def test_each_kind_of_definition_is_found(tmp_path):
    projects.assert_findings(projects.write(tmp_path, {HEADER: DEFINITIONS}), select=RULE)


@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize("rdc", ["false", "true"])
def test_two_sources_link_afterwards(nvcc, rdc, tmp_path):
    two_sources(projects.write(tmp_path, {HEADER: DEFINITIONS}))
    assert projects.apply(tmp_path).remaining.is_clean
    toolchain.cuda(nvcc, "-Iinclude", f"-rdc={rdc}", "a.cu", "b.cu", cwd=tmp_path)


@pytest.mark.parametrize("code", HARMLESS.values(), ids=HARMLESS)
def test_what_may_be_repeated_is_not_reported(code, tmp_path):
    two_sources(projects.write(tmp_path, {HEADER: f"#pragma once\n{code}\n"}))
    assert projects.check(tmp_path, select=RULE).findings == ()


@pytest.mark.parametrize("files", UNSHARED.values(), ids=UNSHARED)
def test_a_header_that_no_two_linked_sources_include_is_not_reported(files, tmp_path):
    projects.write(tmp_path, {"src/shared.h": BODY, **files})
    assert projects.check(tmp_path, select=RULE).findings == ()


def test_a_private_header_of_two_sources_is_reported(tmp_path):
    text = f"#include <vector>\n{FAULTY}"
    files = {"src/shared.h": text, "src/a.cu": USE + "int main() {}", "src/b.cu": USE}
    report = projects.assert_findings(projects.write(tmp_path, files), select=RULE)
    assert "both a.cu and b.cu" in report.findings[0].message


def test_a_public_header_that_implements_another_is_for_one_source(tmp_path):
    files = {
        HEADER: "int twice(int x);",
        "include/lib/impl.cuh": "#include <lib/lib.cuh>\n" + BODY,
        "src/lib.cu": "#include <lib/impl.cuh>",
    }
    assert projects.check(projects.write(tmp_path, files), select=RULE).findings == ()


def test_an_implementation_that_an_ordinary_header_includes_is_for_many_sources(tmp_path):
    files = {
        "include/lib/api.cuh": "int twice(int x);",
        "include/lib/impl.cuh": '#include "api.cuh"\n' + FAULTY.replace("\n", " unsafe\n"),
        HEADER: '#include "impl.cuh"\ntemplate <class T> T get() { return twice(1); }',
    }
    projects.assert_findings(projects.write(tmp_path, files), select=RULE)


@pytest.mark.parametrize(
    "other",
    ["int twice(int);", "int twice(int x) { return x + x; }", "#define x y\n" + USE],
    ids=["importer", "namesake", "macro"],
)
def test_another_source_can_make_the_fix_unsafe(other, tmp_path):
    header = BODY.replace("\n", " // expect: definition-in-header unsafe\n")
    files = {"src/shared.h": header, "src/a.cu": USE, "src/b.cu": USE, "src/c.cu": other}
    projects.assert_findings(projects.write(tmp_path, files), select=RULE)


@pytest.mark.parametrize(("code", "outcome"), DOUBTFUL.values(), ids=DOUBTFUL)
def test_a_doubtful_fix_is_not_safe(code, outcome, tmp_path):
    report = projects.check(projects.write(tmp_path, {HEADER: code}), select=RULE)
    assert {found[3] for found in projects.outcomes(report, tmp_path)} == {outcome}


def test_a_header_for_c_gets_no_inline(tmp_path):
    header = BODY.replace("\n", " // expect: definition-in-header no-fix\n")
    files = {"src/shared.h": header, "src/a.c": USE, "src/b.c": USE}
    projects.assert_findings(projects.write(tmp_path, files), select=RULE)


def test_line_ends_and_a_byte_order_mark_stay(tmp_path):
    before = b"\xef\xbb\xbf#pragma once\r\n// caf\xe9\r\n\tint one() { return 1; }\r\n"
    projects.apply(projects.write(tmp_path, {HEADER: before}))
    assert (tmp_path / HEADER).read_bytes() == before.replace(b"\tint", b"\tinline int")


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_host_variables_are_found_and_link_afterwards(nvcc, tmp_path):
    two_sources(projects.write(tmp_path, {HEADER: HOST_VARIABLES}))
    projects.assert_findings(tmp_path, select=RULE)
    assert projects.apply(tmp_path, unsafe=True).remaining.is_clean
    toolchain.cuda(nvcc, "-Iinclude", "a.cu", "b.cu", cwd=tmp_path)


@pytest.mark.parametrize(("second", "count"), [("float", 0), ("int", 2)])
def test_what_a_macro_selects_is_a_fault_only_if_two_sources_agree(second, count, tmp_path):
    header = """
        using real = REAL;
        template <class T> int size();
        template <> int size<real>() { return sizeof(real); }
        real twice(real x) { return 2 * x; }
        """
    files = {"src/a.cu": f"#define REAL int\n{USE}", "src/b.cu": f"#define REAL {second}\n{USE}"}
    projects.write(tmp_path, {"src/shared.h": header, **files})
    assert len(projects.check(tmp_path, select=RULE).findings) == count
