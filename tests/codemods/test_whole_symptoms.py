"""Each cause of a symptom is found, and its nearest harmless neighbour is not."""

import pytest

from tests import projects, toolchain

NVCC = toolchain.compilers()[0]
USE = '#include "lib.hpp"\n'
MADE = """#include "api.hpp"
enum class Level { low };
class Unit { public: int n; };
struct P { template <class... A> constexpr P(A&&...) {} int n = 0; };
constexpr int size = 4;
constexpr Unit unit{};
namespace lib { extern int depth; }
int count();
"""
BOX = "template <class, class> struct Box {};\n"
DEFINITIONS = {
    "object after its class": (True, "struct Options { int n; } options;"),
    "attribute after a class": (False, "#define PACKED\nstruct Options { int n; } PACKED;"),
    "typedef of a class": (False, "typedef struct Options { int n; } options_t;"),
    "static object after its class": (False, "static struct Options { int n; } options;"),
    "object of an unnamed class": (False, "struct { int n; } options;"),
    "object made from a constant": (True, "struct P { P(int) {} };\nconst int n = 4;\nP pool(n);"),
    "object made from a stream": (
        True,
        "#include <iostream>\nstruct Log { Log(std::ostream&) {} };\nLog errors(std::cerr);",
    ),
    "function that takes a stream": (False, "#include <iostream>\nint dump(std::ostream&);"),
    **{
        name: (is_fault, f"{MADE}{code}")
        for name, is_fault, code in [
            ("object made from an enumerator", True, "P p(Level::low);"),
            ("object made from an address", True, "P p(&size);"),
            ("object made from a pointee", True, "P p(*&size);"),
            ("object made from another header's variable", True, "P p(version);"),
            ("object made from two values", True, "P p(version, lib::depth);"),
            ("object made from a call", True, "P p(count());"),
            ("object made from a product", True, "P p(version * 2);"),
            ("object made from a field", True, "P p(unit.n);"),
            ("object made from a stream of C", True, "#include <cstdio>\nP p(stderr);"),
            ("pointer made from a stream of C", True, "#include <cstdio>\nFILE* out(stderr);"),
            (
                "object made from a stream's buffer",
                True,
                "#include <iostream>\nP p(std::cout.rdbuf());",
            ),
            (
                "function that takes what its class is made of",
                False,
                "#include <cstdio>\nstruct F { F(FILE); };\nF wrap(FILE);",
            ),
            ("constant made from a variable", False, "const P p(version);"),
            ("static object made from a variable", False, "static P p(version);"),
            ("function that takes an enumeration", False, "P p(Level);"),
            ("function that takes a class", False, "P p(Unit, Level);"),
            (
                "function that takes a standard type",
                False,
                "#include <cstdio>\nP p(FILE);\nint f(FILE* f);",
            ),
            ("function that takes a number", False, "#include <cstddef>\nP p(std::size_t);"),
            ("pointer to a function", True, "P (*p)(Unit);"),
            ("object of an elaborated class", True, "class Unit n;"),
            ("declaration of a class", False, "class Later;\ntemplate <class> class Box;"),
            ("deduced reference", True, "decltype(auto) b = (size);"),
            ("deduced constexpr reference", False, "constexpr decltype(auto) b = (size);"),
            ("deduced copy of a constant", True, "decltype(auto) b = size;"),
            ("restricted pointer to a constant", True, "const int* __restrict__ p = nullptr;"),
            ("constant pointer", False, "const int* const p = nullptr;"),
            ("const deep in a type", True, f"{BOX}Box<const int, Box<int, Box<int, int>>> b;"),
            (
                "constant of a deep type",
                False,
                f"{BOX}const Box<int, Box<int, Box<int, int>>> b{{}};",
            ),
            ("unnamed enumeration as a parameter", True, "int f(enum Level) { return 0; }"),
            (
                "lambda in an initializer",
                True,
                "struct G { G(); int n; };\nG::G() : n{[] { return 1; }()} {}",
            ),
        ]
    },
    "comparison in a type": (
        True,
        "template <bool> struct Size {};\nSize<sizeof(void*) == 8> used;",
    ),
    "reference to an array": (True, "extern int all[2][3];\nint (&first)[3] = all[0];"),
    "function that takes a type": (False, "struct P {};\nusing n = int;\nP pool(n);"),
    "function beside a field": (False, "struct n {};\nstruct P { int n; };\nP pool(n);"),
    "variable of an enumeration": (True, "enum Level { low };\nenum Level level = low;"),
    "array of an enumeration": (True, "enum Level { low };\nenum Level all[] = {low};"),
    "function that returns one": (True, "enum Level { low };\nenum Level f() { return low; }"),
    "enumeration with a base": (False, "enum Level : decltype(1) { low };"),
    "constant that is extern elsewhere": (True, '#include "api.hpp"\nconst int version = 3;'),
    "constant of another scope": (
        False,
        '#include "api.hpp"\nnamespace n { const int version = 3; }',
    ),
}
LEAST = "__device__ inline int least(const int& a, const int& b) { return b < a ? b : a; }\n"
TILE = "struct Tile { static constexpr int size = 32; };\n"
LIMITS = "struct L { int n; };\nconstexpr L limits{3};\n"
DEFAULT = f"{LIMITS}__device__ inline int get(int i, const L& l = limits) {{ return l.n * i; }}"
VIEW = "constexpr int unit[] = {1, 2};\nstruct View { const int* p = unit; };"
TAPS = "constexpr int taps[] = {1, 2};\n"
DEVICE_USES = {
    "scalar member by reference": (True, LEAST + TILE, "*o = least(*o, Tile::size);"),
    "scalar member by value": (False, TILE, "*o = min(*o, Tile::size);"),
    "member that is called": (
        True,
        "struct Add { int k; __device__ int operator()(int a) const { return a + k; } };\n"
        "struct Ops { static constexpr Add add{1}; };",
        "*o = Ops::add(*o);",
    ),
    "structured binding": (
        True,
        LIMITS.replace("int n;", "int n, m;").replace("{3}", "{3, 4}"),
        "const auto& [n, m] = limits; *o = n + m;",
    ),
    "init-capture by reference": (True, LIMITS, "*o = [&l = limits] { return l.n; }();"),
    "init-capture by value": (False, LIMITS, "*o = [l = limits] { return l.n; }();"),
    "address that is cast to an alias": (
        True,
        "using Bytes = const char*;\nconstexpr int magic = 7;",
        "Bytes from = (Bytes) &magic; *o = from[*o];",
    ),
    "mask after parentheses": (False, "constexpr int bits = 7, mask = 3;", "*o += (bits) & mask;"),
    "table behind an alias of its namespace": (
        True,
        "namespace lib::d3 { constexpr int w[] = {1, 2}; }",
        "namespace lattice = lib::d3; *o = lattice::w[*o];",
    ),
    "device pointer to a table": (True, f"{TAPS}__device__ const int* p = taps + 1;", "*o = *p;"),
    "device table of addresses": (
        True,
        f"{LIMITS}__device__ const int* const each[] = {{nullptr, &limits.n}};",
        "*o = *each[*o];",
    ),
    "host pointer to a table": (False, f"{TAPS}const int* p = taps;", "*o = 1;"),
    "device copy of an element": (False, f"{TAPS}__device__ int n = 2 * taps[1];", "*o = n;"),
    "default argument": (True, DEFAULT, "*o = get(*o);"),
    "default argument that is given": (False, DEFAULT, "*o = get(*o, L{*o});"),
    "initializer of a field": (True, VIEW, "View view; *o = view.p[*o];"),
    "field of the host's object": (False, VIEW, "*o = ((View*) o)->p[1];"),
}
PROTOTYPE = "template <class T> __global__ void fill(T*);\n"
BODY = "template <class T> __global__ void fill(T* p) { *p = 1; }\n"
LAUNCH = '#include "k.cuh"\nvoid run() { fill<int><<<1, 1>>>(nullptr); }\n'
WITH_BODY = '#define WITH_BODY\n#include "k.cuh"\ntemplate __global__ void fill<int>(int*);\n'
BODIES = {
    "behind a macro": {"k.cuh": f"{PROTOTYPE}#ifdef WITH_BODY\n{BODY}#endif\n", "a.cu": WITH_BODY},
    "included behind a macro": {
        "k.cuh": f'{PROTOTYPE}#if defined(WITH_BODY)\n#include "body.cuh"\n#endif\n',
        "body.cuh": BODY,
        "a.cu": WITH_BODY,
    },
    "in a template of a source": {"k.cuh": PROTOTYPE, "a.cu.in": f'#include "k.cuh"\n{BODY}'},
}


def is_reported(root, rule):
    return bool(projects.check(root, select=[rule]).findings)


@pytest.mark.parametrize(("is_fault", "code"), DEFINITIONS.values(), ids=DEFINITIONS)
def test_a_definition_is_reported_if_the_linker_finds_two(is_fault, code, tmp_path):
    files = {"lib.hpp": f"{code}\n", "api.hpp": "extern const int version;\n"}
    projects.write(tmp_path, {**files, "a.cpp": USE, "b.cpp": USE})
    assert is_reported(tmp_path, "definition-in-header") == is_fault
    toolchain.run("g++", "-c", "a.cpp", cwd=tmp_path)
    kinds = {line.split()[-2] for line in toolchain.run("nm", "a.o", cwd=tmp_path).splitlines()}
    assert bool(kinds & set("BDRT")) == is_fault


@pytest.mark.parametrize(
    ("is_fault", "build"),
    [
        (True, "add_executable(unit tests/a.cpp tests/b.cpp)"),
        (False, "add_executable(a tests/a.cpp)\nadd_executable(b tests/b.cpp)"),
        (
            False,
            "set(S tests/a.cpp)\nadd_executable(a ${S})\nset(S tests/b.cpp)\nadd_executable(b ${S})",
        ),
    ],
)
def test_tests_share_a_header_if_one_target_lists_them(is_fault, build, tmp_path):
    files = {"tests/lib.hpp": "int f() { return 0; }\n", "tests/a.cpp": USE, "tests/b.cpp": USE}
    projects.write(tmp_path, {**files, "src/lib.cpp": "", "CMakeLists.txt": build})
    assert is_reported(tmp_path, "definition-in-header") == is_fault


@pytest.mark.parametrize(("is_fault", "code", "use"), DEVICE_USES.values(), ids=DEVICE_USES)
def test_a_constant_that_device_code_needs(is_fault, code, use, tmp_path):
    source = f"{USE}__global__ void k(int* o) {{ {use} }}\n"
    projects.write(tmp_path, {"lib.hpp": f"{code}\n", "a.cu": source})
    assert is_reported(tmp_path, "host-only-constant") == is_fault
    if projects.apply(tmp_path, select=["host-only-constant"]).remaining.is_clean:
        toolchain.cuda(NVCC, "-ptx", "a.cu", cwd=tmp_path)


@pytest.mark.parametrize("files", BODIES.values(), ids=BODIES)
def test_a_body_that_the_launching_source_does_not_get(files, tmp_path):
    projects.write(tmp_path, {**files, "b.cu": LAUNCH})
    assert is_reported(tmp_path, "kernel-without-body")


@pytest.mark.parametrize("name", ["behind a macro", "included behind a macro"])
def test_a_source_that_defines_the_macro_has_the_body(name, tmp_path):
    projects.write(tmp_path, {**BODIES[name], "b.cu": f"#define WITH_BODY\n{LAUNCH}"})
    assert not is_reported(tmp_path, "kernel-without-body")


def test_a_kernel_from_an_array_of_function_pointers_needs_its_cast(tmp_path):
    header = """
        #include <cuda_runtime_api.h>
        struct Plan { void (*kernels[2])(int*); };
        static void prefer(Plan& p) { for (auto k : p.kernels) cudaFuncSetCacheConfig(k, {}); }
        """
    assert is_reported(projects.write(tmp_path, {"lib.hpp": header}), "uncast-kernel-pointer")


def test_a_constant_that_is_also_declared_extern_is_not_moved_unasked(tmp_path):
    header = "extern const int steps[3];\nconstexpr int steps[3] = {1, 2, 3};\n"
    source = f"{USE}__global__ void k(int* o) {{ *o = steps[*o]; }}\n"
    projects.write(tmp_path, {"lib.hpp": header, "a.cu": source})
    assert not projects.apply(tmp_path, select=["host-only-constant"]).changes


@pytest.mark.parametrize(
    ("is_fault", "header", "first", "second"),
    [
        (True, "#ifdef BODY\nint f() { return 0; }\n#endif", "#define BODY", "#define BODY"),
        (False, "#ifdef BODY\nint f() { return 0; }\n#endif", "#define BODY", ""),
        (True, "int f() { return 0; }", *["#ifdef SELF_TEST\nvoid test() {}\n#endif"] * 2),
    ],
)
def test_what_the_sources_switch_on_decides(is_fault, header, first, second, tmp_path):
    files = {"lib.hpp": f"{header}\n", "a.cpp": f"{first}\n{USE}", "b.cpp": f"{second}\n{USE}"}
    assert is_reported(projects.write(tmp_path, files), "definition-in-header") == is_fault


@pytest.mark.slow
@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize(
    "kernel",
    [
        f"{BODY}template <> __global__ void fill<char>(char*) {{}}",
        '__attribute__((visibility("hidden"))) __global__ void fill(char*) {}',
    ],
)
def test_a_kernel_that_hiding_leaves_defined_twice(kernel, nvcc, tmp_path):
    sources = {f"{n}.cu": f"{USE}void {n}(char* p) {{ fill<<<1, 1>>>(p); }}\n" for n in "ab"}
    projects.write(tmp_path, {"lib.hpp": f"{kernel}\n", **sources})
    assert not projects.apply(tmp_path).remaining.is_clean
    assert projects.apply(tmp_path, unsafe=True).remaining.is_clean
    toolchain.cuda(nvcc, "-diag-suppress=20050", "-shared", *sources, "-o", "ab.so", cwd=tmp_path)


@pytest.mark.parametrize(
    ("is_fault", "header", "standard"),
    [
        (True, "enum class Mode { fast } mode;", 17),
        (False, "enum { fast } mode;", 17),
        (True, "std::atomic<bool> ready(false);", 17),
        (True, "std::mt19937 rng(std::random_device{}());", 17),
        (True, "#define LIB_SIZE 4\nstd::vector<int> slots(LIB_SIZE);", 17),
        (False, "int release(LIB_HANDLE);", 17),
        (True, 'std::string home(std::getenv("HOME"));', 17),
        (False, "std::string home(decltype(0));", 17),
        (True, "int f();\nthread_local decltype(f()) depth;", 17),
        (True, "const int first = 1, *current = &first;", 17),
        (True, "struct S { static constexpr int n = 1; };\nconstexpr int S::n;", 14),
        (False, "struct S { static constexpr int n = 1; };\nconstexpr int S::n;", 17),
    ],
)
def test_variables_that_are_easy_to_overlook(is_fault, header, standard, tmp_path):
    build = f"set(CMAKE_CXX_STANDARD {standard})\nadd_library(lib a.cpp b.cpp)"
    files = {"lib.hpp": f"{header}\n", "a.cpp": USE, "b.cpp": USE, "CMakeLists.txt": build}
    assert is_reported(projects.write(tmp_path, files), "definition-in-header") == is_fault
    assert not projects.apply(tmp_path).changes


def test_a_constant_of_each_thread_is_not_moved_unasked(tmp_path):
    code = "thread_local const int t[] = {1};\n__global__ void k(int* p) { *p = t[*p]; }"
    projects.write(tmp_path, {"a.cu": code})
    (finding,) = projects.check(tmp_path, select=["host-only-constant"]).findings
    assert "thread_local" in finding.fix.hazards[0]


@pytest.mark.parametrize(
    "own", ["constexpr int pick(int) { return 9; }", "template <> constexpr int n<int> = 9;"]
)
def test_a_constant_that_a_source_can_change_is_not_merged_unasked(own, tmp_path):
    files = {
        "base.hpp": "constexpr int pick(long) { return 1; }\ntemplate <class> constexpr int n = 1;",
        "lib.hpp": '#include "base.hpp"\n__device__ constexpr int table[] = {pick(0), n<int>};',
        "a.cu": f'#include "base.hpp"\n{own}\n{USE}',
    }
    (finding,) = projects.check(projects.write(tmp_path, files)).findings
    assert "a.cu:2 has its own" in finding.fix.hazards[0]


def test_a_write_through_the_address_of_a_symbol(tmp_path):
    header = """
        static __device__ int gain = 1;
        inline void mute() { void* p; cudaGetSymbolAddress(&p, gain); cudaMemset(p, 0, 4); }
        """
    assert is_reported(projects.write(tmp_path, {"lib.cuh": header}), "per-source-device-symbol")


@pytest.mark.parametrize("const", ["", "const"])
@pytest.mark.parametrize(
    ("result", "rest"),
    [("{} int*", "return (int*) p;"), ("void", "auto* q = (int*) p; use<<<1, 1>>>(q);")],
)
def test_the_address_of_a_symbol_lets_its_receiver_write(result, rest, const, tmp_path):
    header = f"""
        static __device__ int gain = 1;
        static __global__ void use({const} int*) {{}}
        inline {result.format(const)} f() {{ void* p; cudaGetSymbolAddress(&p, gain); {rest} }}
        """
    root = projects.write(tmp_path, {"lib.cuh": header})
    assert is_reported(root, "per-source-device-symbol") == (not const)


@pytest.mark.parametrize(
    "body",
    [
        "const int& same = symbol; cudaMemcpyToSymbol(same, at, 4);",
        "const int* same = &symbol; cudaGetSymbolAddress(at, same);",
        "call(cudaGetSymbolAddress, at, &symbol);",
    ],
)
def test_a_symbol_is_followed_through_locals_and_wrappers(body, tmp_path):
    header = f"inline void f(void** at, const int& symbol) {{ {body} }}"
    assert is_reported(projects.write(tmp_path, {"lib.cuh": header}), "exposed-device-symbol")


def test_a_call_that_names_the_overload_gets_no_cast(tmp_path):
    header = """
        #include <cuda_runtime_api.h>
        static void prefer(void (*k)()) { cudaFuncSetCacheConfig<void()>(k, {}); }
        """
    (finding,) = projects.check(projects.write(tmp_path, {"lib.hpp": header})).findings
    assert "template arguments" in finding.no_fix_reason


def test_a_function_with_options_of_its_own_is_not_force_inlined(tmp_path):
    header = """
        #pragma GCC push_options
        #pragma GCC optimize("no-math-errno")
        #pragma GCC target("avx2")
        template <class T> struct S { template <class K> void go(K k) { k<<<1, 1>>>(); } };
        #pragma GCC pop_options
        """
    (change,) = projects.apply(projects.write(tmp_path, {"lib.hpp": header})).changes
    assert b"always_inline" not in change.new


@pytest.mark.parametrize(("target", "is_forced"), [("arch=haswell", False), ("avx2", True)])
def test_a_caller_for_another_processor_rules_out_force_inlining(target, is_forced, tmp_path):
    files = {
        "lib.hpp": "template <class T> struct S { template <class K> void go(K k) { k<<<1, 1>>>(); } };",
        "a.cu": f'#include "lib.hpp"\n__attribute__((target("{target}"))) void tuned();',
    }
    (change,) = projects.apply(projects.write(tmp_path, files)).changes
    assert (b"always_inline" in change.new) == is_forced


@pytest.mark.parametrize(
    "body",
    [
        "void* steps[] = {&&last}; goto* steps[n]; last:;",
        "constexpr auto again = &S::template go<K>; if (n) (this->*again)(k, n - 1);",
    ],
    ids=["computed goto", "recursion through its address"],
)
def test_a_body_that_gcc_cannot_inline_is_only_hidden(body, tmp_path):
    member = f"template <class K> void go(K k, int n) {{ k<<<1, 1>>>(); {body} }}"
    files = {"lib.hpp": f"template <class T> struct S {{ {member} }};"}
    (change,) = projects.apply(projects.write(tmp_path, files)).changes
    assert b"always_inline" not in change.new


def test_a_name_that_each_includer_makes_is_not_defined_twice(tmp_path):
    files = {"body.inc": "#define CAT(a) a##_run\n#define NAME(a) CAT(a)\nvoid NAME(KIND)() {}\n"}
    for kind in ("map", "set"):
        files[f"{kind}.inc"] = f'#define KIND {kind}\n#include "body.inc"\n'
        files[f"{kind}.cpp"] = f'#include "{kind}.inc"\n'
    assert not is_reported(projects.write(tmp_path, files), "definition-in-header")


def test_a_functor_that_an_algorithm_calls_is_not_cured_by_hiding(tmp_path):
    header = """
        struct Warm { void operator()(const void* k) const { cudaFuncSetCacheConfig(k, {}); } };
        inline void warm(const void** a, const void** b) { std::for_each(a, b, Warm{}); }
        """
    (left,) = projects.apply(projects.write(tmp_path, {"lib.hpp": header})).remaining.findings
    assert "std::for_each" in left.no_fix_reason


@pytest.mark.parametrize(
    "member",
    [
        "void go(K k) { if (!setjmp(saved)) k<<<1, 1>>>(); }",
        '__attribute__((target("avx2"))) void go(K k) { k<<<1, 1>>>(); }',
        "void operator<<(K k) { k<<<1, 1>>>(); if (again) *this << k; }",
    ],
)
def test_what_gcc_cannot_inline_is_hidden_and_not_force_inlined(member, tmp_path):
    header = f"template <class T> struct S {{\ntemplate <class K> {member}\n}};\n"
    (change,) = projects.apply(projects.write(tmp_path, {"lib.hpp": header})).changes
    assert b"always_inline" not in change.new
