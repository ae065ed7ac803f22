"""What `inline`, `static` and hiding have to show: each project lacks one proof, or has them all."""

import pytest

from tests import projects, toolchain

HEADER = "include/lib/lib.cuh"
USE = "#include <lib/lib.cuh>\n"
TWO = {"src/a.cu": USE, "src/b.cu": USE}
TWICE = "namespace lib { int twice(int x) { return 2 * x; } }\n"
PLAIN = "int twice(int x) { return 2 * x; }\n"
KERNEL = "template <class T> __global__ void fill(T*) {}\n"
TUNE = "template <class K> void tune(K k) {{ {}; cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }}\n"
SCRIPT = 'V1 {{ global: extern "C++" {{ {}; }}; local: *; }};'


def header(code, **others):
    return {HEADER: f"#pragma once\n{code}\n", **others}


def launcher(body, before=""):
    return header(f"{before}\ntemplate <class K> long go(K k) {{ k<<<1, 1>>>(); {body} }}")


def one_program(code, other):
    return header(code, **{"tests/main.cu": USE + "int main() {}", "tests/w.cu": other})


SWITCHED = "int lanes() {\n#ifdef WIDE\nreturn 8;\n#endif\nreturn 4; }"
CHOSEN = "#ifdef WIDE\n{}\n#else\n{}\n#endif\nint width() {{ return sizeof(N); }}"
PER_SOURCE = "set_source_files_properties({} PROPERTIES COMPILE_DEFINITIONS {})"
ENUMERATIONS = ("enum { N = 8 };", "enum { N = 4 };")
INLINE_HAZARDS = {
    **{
        f"state in {kind}": ("its own `n`", header(f"{before}\nint next() {{ return {use}; }}"))
        for kind, before, use in [
            ("a mutable field", "struct S { mutable int i; };\nconst S n{};", "++n.i"),
            ("a field's pointee", "struct S { int* p; };\nconst S n{new int};", "++*n.p"),
            ("a constant that each source draws", "const int n = rand();", "n"),
            ("a constexpr object", "struct S { mutable int i; };\nconstexpr S n{};", "++n.i"),
            ("a closure", "const auto n = [p = new int] { return ++*p; };", "n()"),
            (
                "an overload that an argument finds",
                "inline int up(int);\n"
                "namespace a { struct S {}; static int up(S) { static int n; return ++n; } }",
                "up(a::S{})",
            ),
            (
                "a virtual function",
                "namespace { int n; struct S : Base { int get() override { return ++n; } }; }",
                "keep(new S)",
            ),
            (
                "a class with no name",
                "namespace { int n; typedef struct { int get() { return ++n; } } S; }",
                "S().get()",
            ),
            (
                "an instance for an internal function",
                "static void here() {}\ntemplate <auto> inline int n;",
                "++n<here>",
            ),
            ("an arm for g++", "static int n;", "0\n#ifndef __CUDACC__\n+ ++n\n#endif\n"),
            ("an anonymous union", "static union { int n; };", "++n"),
            ("an enumeration", "static enum { off, on } n;", "n = on"),
            ("a later declarator", "static int m = 0, *n;", "++*n"),
            ("an aliased namespace", "namespace a { static int n; }\nnamespace b = a;", "++b::n"),
            (
                "a literal",
                'static int n;\nstatic int operator""_up(char) { return ++n; }',
                "'a'_up",
            ),
            (
                "an operator on a library's class",
                "static int n;\nstatic int operator-(std::string) { return ++n; }",
                "-std::string()",
            ),
            (
                "an instance for an internal type",
                "template <class> inline int n;\nnamespace { enum Here {}; }",
                "++n<Here>",
            ),
        ]
    },
    "state in a field that its constructor initializes": (
        "its own `n`",
        header("static int n;\nstruct S { int id = ++n; S(); };\nS::S() {}"),
    ),
    "macro from a header of one source": (
        "depends on `TILE`",
        {
            **header("int tile() { return TILE; }"),
            **TWO,
            "src/wide.h": "#define TILE 8",
            "src/c.cu": f'#include "wide.h"\n{USE}',
        },
    ),
    "callee of a dependency": (
        "dep/dep.h was not found, and `dep_next`",
        header("#include <dep/dep.h>\nnamespace lib { int next() { return dep_next(); } }"),
    ),
    "callee of a dependency that is one word": (
        "dep/dep.h was not found, and `tick`",
        header("#include <dep/dep.h>\nnamespace lib { int next() { return tick(); } }"),
    ),
    "address of a function": (
        "address of `mark`",
        header("static void mark() {}\nauto id() { return mark; }"),
    ),
    "address of a constant": (
        "address of `mark`",
        header("const char mark = 0;\nconst void* id() { return &mark; }"),
    ),
    **{
        f"{kind} that a source chooses": (
            f"depends on `{macro}`",
            {**header(code), **TWO, "src/c.cu": f"#define {macro}\n{USE}"},
        )
        for kind, macro, code in [
            ("type", "WIDE", CHOSEN.format("using N = long;", "using N = int;")),
            ("constant", "WIDE", CHOSEN.format("const long N = 8;", "const int N = 4;")),
            ("macro", "WIDE", CHOSEN.format("#define N long", "#define N int")),
            ("enumerator", "WIDE", CHOSEN.replace("sizeof(N)", "N").format(*ENUMERATIONS)),
            (
                "body",
                "WIDE",
                "#ifdef WIDE\nint f() { return 8; }\n#else\nint f() { return 4; }\n#endif",
            ),
            ("assertion", "NDEBUG", "void check(int n) { assert(n); }"),
        ]
    },
    "body for each compiler": (
        "depends on `__CUDACC__`",
        {
            **header(SWITCHED.replace("WIDE", "__CUDACC__")),
            "src/a.cu": USE,
            "src/b.cpp": USE,
        },
    ),
    "body for each instruction set": (
        "depends on `__AVX2__`",
        {**header(SWITCHED.replace("WIDE", "__AVX2__")), **TWO},
    ),
    "default that an unread build may override": (
        "depends on `TILE`",
        {**header("#ifndef TILE\n#define TILE 4\n#endif\nint tile() { return TILE; }"), **TWO},
    ),
    "constant that each module draws": (
        "may hold state",
        header("struct S { static const int id; };\nconst int S::id = rand();"),
    ),
    "label": ("`asm` label", header('int zero() asm("zero");\nint zero() { return 0; }')),
    "user in assembly": ("start.S has", header(TWICE, **{"start.S": "jmp _ZN3lib5twiceEi"})),
    "twin that spells a type another way": (
        "defines another",
        header(TWICE, **{"tests/mock.cpp": "namespace lib { int twice(int32_t) { return 0; } }"}),
    ),
    "state as a template argument": (
        "its own `n`",
        header("static int n;\ntemplate <int* P> void bump() { ++*P; }\nvoid f() { bump<&n>(); }"),
    ),
    "state behind a class that a library constructs": (
        "its own `n`",
        header(
            "static int n;\nstruct T { T() { ++n; } };\nusing Ts = std::vector<T>;\nvoid f() { Ts(2); }"
        ),
    ),
    "state behind a range loop": (
        "its own `n`",
        header(
            "static int n;\nstruct R { int* begin() { return &n; } int* end(); };\nvoid f(R r) { for (int i : r) {} }"
        ),
    ),
    "state behind an operator in a template": (
        "its own `n`",
        header(
            "static int n;\nstruct S {};\ninline void operator<<(S, int) { ++n; }\n"
            "template <class T> void put(T to) { to << 1; }\nvoid f() { put(S{}); }"
        ),
    ),
    "attribute": ("`constructor`", header("[[gnu::cold, gnu::constructor(200)]] void start() {}")),
    "attribute from a macro": (
        "`destructor`",
        header("#define AT_EXIT __attribute__((__destructor__))\nAT_EXIT void stop() {}"),
    ),
    "declared through an alias": (
        "w.cu:1 declares it",
        one_program(TWICE, "namespace lib { using Op = int(int); Op twice; }"),
    ),
    "declared through an alias in a body": (
        "w.cu:2 declares it",
        one_program(
            TWICE, "typedef int Op(int);\nnamespace lib { void f() { Op twice; twice(1); } }"
        ),
    ),
    "linker flag": (
        "has its mangled name",
        {**header(TWICE), "CMakeLists.txt": "add_link_options(-Wl,--wrap=_ZN3lib5twiceEi)"},
    ),
    **{
        f"linker flag in {name}": (
            f"{name} has its mangled name",
            {**header(TWICE), name: "FLAGS += -Wl,--wrap=_ZN3lib5twiceEi"},
        )
        for name in ("Makefile", "mk/link.mk", "cmake/link.cmake", "tools/link.sh", "BUILD.bazel")
    },
    **{
        f"macro that {kind} gives one source": (
            "depends on `WIDE`",
            {
                **header(SWITCHED),
                **TWO,
                "CMakeLists.txt": f"add_library(a src/a.cu src/b.cu)\n{commands}",
                "cmake/flags.cmake": module,
            },
        )
        for kind, commands, module in [
            ("a module", "include(flags)", PER_SOURCE.format("src/b.cu", "WIDE")),
            ("a list", "set(x WIDE=1)\n" + PER_SOURCE.format("src/b.cu", "${x}"), ""),
            (
                "a loop",
                f"foreach(f src/b.cu)\n{PER_SOURCE.format('${f}', 'WIDE')}\nendforeach()",
                "",
            ),
        ]
    },
    "layout that a source packs": (
        "c.cu leaves a `#pragma pack`",
        {
            **header("struct S { char c; long n; };\nint size() { return sizeof(S); }"),
            **TWO,
            "src/c.cu": f"#pragma pack(1)\n{USE}",
        },
    ),
    "macro that an unread build may give one source": (
        "depends on `WIDE`",
        {**header(SWITCHED), **TWO},
    ),
    "header that may be C": ("C++ only", {"include/lib/lib.h": PLAIN}),
    "C++ in one arm only": (
        "C++ only",
        {"include/lib/lib.h": f"#if WITH_VECTOR\n#include <vector>\n#endif\n{PLAIN}"},
    ),
    "device macro that C leaves empty": (
        "C++ only",
        {
            "include/lib/lib.h": "#ifdef __CUDACC__\n#define HD __host__ __device__\n#else\n"
            f"#define HD\n#endif\nHD {PLAIN}"
        },
    ),
    "private header that may be C": (
        "C++ only",
        {"src/lib.h": PLAIN, "src/a.cu": '#include "lib.h"', "src/b.cu": '#include "lib.h"'},
    ),
    "two libraries": (
        "a.cu may define it",
        {
            **header(TWICE),
            **TWO,
            "CMakeLists.txt": "add_library(a SHARED src/a.cu)\nadd_library(b SHARED src/b.cu)",
        },
    ),
    "macro that the build gives one source": (
        "depends on `WIDE`",
        {
            **header("int lanes() {\n#ifdef WIDE\nreturn 8;\n#endif\nreturn 4; }"),
            **TWO,
            "CMakeLists.txt": "add_library(a src/a.cu src/b.cu)\n"
            "set_source_files_properties(src/b.cu PROPERTIES COMPILE_OPTIONS -DWIDE)",
        },
    ),
    "alias of its mangled name": (
        "stands in a string",
        {
            **header(TWICE),
            **TWO,
            "src/c.cu": 'int c(int) asm("_ZN3lib5twiceEi");',
        },
    ),
    **{
        f"binding in {name}": ("a generated source may link", header(TWICE, **{name: text}))
        for name, text in [
            ("python/lib.i", "%{\nnamespace lib { int twice(int); }\n%}"),
            ("python/lib.pyx", 'cdef extern int twice "lib::twice"(int)'),
        ]
    },
    "binding in another language": (
        "has its mangled name",
        header(TWICE, **{"src/lib.rs": '#[link_name = "_ZN3lib5twiceEi"] fn twice(x: i32);'}),
    ),
    "pragma with its mangled name": (
        "stands in a string",
        header(f"{TWICE}#pragma weak doubled = _ZN3lib5twiceEi"),
    ),
    "state behind a conversion": (
        "its own `n`",
        header(
            "static int n;\nstruct S { operator int() { return ++n; } };\nint f(S s) { return s; }"
        ),
    ),
    "state behind the initializer of a field's field": (
        "its own `n`",
        header("static int n;\nstruct A { int i = ++n; };\nstruct B { A a; };\nvoid f() { B b; }"),
    ),
    "state behind the constructor of a base": (
        "its own `n`",
        header("static int n;\nstruct A { A() { ++n; } };\nstruct B : A {};\nvoid f() { B{}; }"),
    ),
    "specialization that a source reaches through another template": (
        "w.cpp",
        {
            "include/lib/t.hpp": "template <class T> int code();\ntemplate <class T> int tag(T) { return code<T>(); }\n",
            "include/lib/impl.hpp": '#include "t.hpp"\ntemplate <> int code<int>() { return 1; }\n',
            "tests/main.cpp": "#include <lib/impl.hpp>\nint main() {}",
            "tests/w.cpp": "#include <lib/t.hpp>\nint work() { return tag(1); }",
        },
    ),
    "constructor that a source uses through an alias": (
        "w.cpp",
        {
            "include/lib/t.hpp": "template <class T> struct Box { Box(); };\nusing Ints = Box<int>;\n",
            "include/lib/impl.hpp": '#include "t.hpp"\ntemplate <> Box<int>::Box() {}\n',
            "tests/main.cpp": "#include <lib/impl.hpp>\nint main() {}",
            "tests/w.cpp": "#include <lib/t.hpp>\nvoid work() { Ints(); }",
        },
    ),
    "name that each source declares": (
        "depends on `scale`",
        {
            **header("int get() { return scale; }"),
            "src/a.cu": f"static int scale = 1;\n{USE}",
            "src/b.cu": f"static int scale = 2;\n{USE}",
        },
    ),
    "macro that two headers set": (
        "depends on `SIZE`",
        {
            **header("int get() { return SIZE; }"),
            "include/lib/a.cuh": f"#define SIZE 1\n{USE}",
            "include/lib/b.cuh": f"#define SIZE 2\n{USE}",
        },
    ),
    "device keyword that C leaves empty": (
        "C++ only",
        {
            "include/lib/lib.h": f"#ifndef __CUDACC__\n#define __device__\n#endif\n__device__ {PLAIN}"
        },
    ),
    "function of the C library": (
        "`cstdlib` is not in the code read",
        header("#include <cstdlib>\nint rand() noexcept { return 4; }"),
    ),
    "state behind a free operator": (
        "its own `n`",
        header(
            "static int n;\nstruct S {};\nstatic void operator<<(S, int) { ++n; }\n"
            "void f() { S{} << 1; }"
        ),
    ),
    "state in a default argument": (
        "its own `n`",
        header("static int n;\ninline void add(int& to = n) { ++to; }\nvoid f() { add(); }"),
    ),
    "one library source": ("a.cu may define it", {**header(TWICE), "src/a.cu": USE}),
    "one generated source": ("a.cu.in may define it", {**header(TWICE), "src/a.cu.in": USE}),
    "generated importer": (
        "c.cu.in names it",
        {**header(TWICE), **TWO, "src/c.cu.in": "namespace lib { int twice(int); }"},
    ),
    "version script": (
        "lib.map exports it",
        {**header(TWICE), **TWO, "src/lib.map": SCRIPT.format('"lib::twice(int)"')},
    ),
    "mangled in a version script": (
        "lib.version exports it",
        {**header(TWICE), "cmake/lib.version": "{ global: _ZN3lib5twiceEi; local: *; };"},
    ),
    "hook of a dependency": (
        "`dep/assert.hpp` is not in the code read",
        header("#include <dep/assert.hpp>\nnamespace dep { void failed() {} }"),
    ),
    "hook of a dependency that shortens its name": (
        "`dep2/all.hpp` is not in the code read",
        one_program("#include <dep2/all.hpp>\nnamespace Dep { void failed() {} }", "int failed;"),
    ),
    "hook in a namespace that only the header opens": (
        "`dep/all.hpp` is not in the code read",
        header("#include <dep/all.hpp>\nnamespace testing { void failed() {} }"),
    ),
    "member of a dependency": (
        "`dep.hpp` is not in the code read",
        header("#include <dep.hpp>\nvoid Hooks::failed() {}"),
    ),
    "source that sees only the template": (
        "c.cu sees the template",
        {
            **header('#include "size.h"\ntemplate <> int size<int>() { return 4; }'),
            **TWO,
            "include/lib/size.h": "template <class T> int size() { return 0; }",
            "src/c.cu": "#include <lib/size.h>\nint c() { return size<int>(); }",
        },
    ),
    "namespace that may be a macro": (
        "may declare it",
        {
            **header("namespace LIB_ARCH { int width() { return 4; } }"),
            "src/c.cu": "namespace avx { int width(); }",
        },
    ),
    "macro behind a constant": (
        "depends on `SIZE`",
        {
            **header("constexpr int size = SIZE;\nint get() { return size; }"),
            "src/a.cu": f"#define SIZE 1\n{USE}",
            "src/b.cu": f"#define SIZE 2\n{USE}",
        },
    ),
    "helper of each source": (
        "its own `step`",
        header("static int step();\nint run() { return step(); }"),
    ),
    "local static": ("its static `n`", header("int next() { static int n; return ++n; }")),
    "state behind an inline function": (
        "its own `n`",
        header("static int n;\ninline int bump() { return ++n; }\nint next() { return bump(); }"),
    ),
    "state behind a constructor": (
        "its own `n`",
        header("static int n;\nstruct Tick { Tick() { ++n; } };\nvoid next() { Tick tick; }"),
    ),
    "state behind an operator": (
        "its own `n`",
        header(
            "static int n;\nstruct S { void operator+=(int) { ++n; } };\nvoid f(S s) { s += 1; }"
        ),
    ),
    "state behind a constant pointer": (
        "its own `n`",
        header("int* const n = new int;\nint next() { return ++*n; }"),
    ),
    "state behind a launch": (
        "without RDC",
        header(
            "__device__ int n;\nstatic __global__ void k() { ++n; }\nvoid f() { k<<<1, 1>>>(); }"
        ),
    ),
    "mutable variable": ("it is mutable", header("namespace lib::detail { int count; }")),
    "older dialect": ("C++17", header("struct S { static const int n; };\nconst int S::n = 1;")),
    "variable that is declared elsewhere": (
        "without a definition",
        {
            **header('#include "s.h"\nnamespace lib::detail { const int S::n = 1; }'),
            **TWO,
            "include/lib/s.h": "namespace lib::detail { struct S { static const int n; }; }",
        },
    ),
}
INLINE_IS_SAFE = {
    "namespace of the project beside a dependency": header(
        "#include <dep/all.hpp>\nnamespace util { void failed() {} }",
        **{"include/lib/other.hpp": "namespace util { struct S {}; }"},
    ),
    "overloads elsewhere": header(
        TWICE,
        **{"tests/a.cpp": "namespace lib { enum E {}; void twice(E) {} void twice(float) {} }"},
    ),
    "constant that owns nothing": header(
        "struct View { constexpr View() {} dep::Stream stream; };\n"
        "static const auto all = View{};\nView get() { return all; }"
    ),
    "constants of plain values": header(
        'const std::string s = "a";\nconst char* const t[] = {"b"};\nint f() { return s == t[0]; }'
    ),
    "program that was built in the tree": header(TWICE, app=b"\x7fELF\0_ZN3lib5twiceEi\0"),
    "callee of the C library": header(
        "#include <dep/dep.h>\nnamespace lib { int f(char* s) { return max(1, int(strlen(s))); } }"
    ),
    "harmless attributes": header('[[nodiscard, deprecated("no")]] __attribute__((cold)) ' + PLAIN),
    "variable of that name in a body": one_program(TWICE, "struct S {};\nvoid f() { S twice; }"),
    "parameter that shadows state": header("static int n;\nint get(int n) { return n; }"),
    "state behind a method that is not called": header(
        "static int n;\nstruct S { void bump() { ++n; } };\nvoid f() { S s; }"
    ),
    "header that includes C++": {"include/lib/lib.h": f"#include <vector>\n{PLAIN}"},
    "header that includes C++ through another": {
        "include/lib/lib.h": f'#include "base.h"\n{PLAIN}',
        "include/lib/base.h": "#include <vector>\n",
    },
    "one library": {**header(TWICE), **TWO, "CMakeLists.txt": "add_library(a src/a.cu src/b.cu)"},
    "macro that the build gives all sources": {
        **header("int lanes() {\n#ifdef WIDE\nreturn 8;\n#endif\nreturn 4; }"),
        **TWO,
        "CMakeLists.txt": "add_library(a src/a.cu src/b.cu)\ntarget_compile_definitions(a PRIVATE WIDE)",
    },
    "one program": {**header(TWICE), "src/a.cu": USE + "int main() {}"},
    "one Python module": {**header(TWICE), "src/a.cu": USE + "PYBIND11_MODULE(a, m) {}"},
    "script for a namespace": {**header(TWICE), **TWO, "lib.map": SCRIPT.format("lib::*")},
    "script that keeps it local": {**header(TWICE), "lib.map": "{ local: _ZN3lib5twiceEi; };"},
    "unrelated overload": {
        **header("template <int> int norm(int);\ntemplate <> int norm<1>(int x) { return x; }"),
        "src/c.cu": "int norm(int x) { return x; }",
    },
    "state of an inline function": header(
        "inline int& n() { static int n; return n; }\nint next() { return ++n(); }"
    ),
    "constant static": header("int get(int i) { static const int t[] = {1, 2}; return t[i]; }"),
    "constant member": header(
        "namespace lib::detail { struct S { static const int n; };\nconst int S::n = 1; }"
    ),
}
JOB = """struct Job { int n; void* kernel; bool is(void* k) const { return kernel == k; } };
inline bool has(const Job& job, void* k) { return job.kernel == k; }
inline bool fits(const Job& job, int n) { return job.n == n; }
"""
GUARDED = """inline void run() {{
  if (!{0}) cudaFuncSetAttribute(fill<int>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  {0} = true;
  fill<int><<<1, 1, 65536>>>(nullptr);
}}"""
PICK = "void pick() { kernel = (void*) fill<int>; }"
IS_IT = "bool is(void* other) const { return kernel == other; }"
HIDING_HAZARDS = {
    **{
        f"field that {kind}": (
            "compares its address",
            header(f"{KERNEL}struct Plan {{ void* kernel; {members} }};\n{after}"),
        )
        for kind, members, after in [
            ("a method fills", f"{PICK} {IS_IT}", ""),
            ("a constructor fills", f"Plan() : kernel((void*) fill<int>) {{}} {IS_IT}", ""),
            (
                "a function fills",
                IS_IT,
                "static void pick(Plan& p) { p.kernel = (void*) fill<int>; }",
            ),
            ("a function returns", IS_IT, "static Plan pick() { return {(void*) fill<int>}; }"),
            (
                "a function compares",
                PICK,
                "static bool is(Plan& p, void* k) { return p.kernel == k; }",
            ),
            ("is compared by default", f"{PICK} bool operator==(const Plan&) const = default;", ""),
        ]
    },
    "cluster size that another launcher allows": (
        "may rely on",
        header(
            f"{KERNEL}inline void next() {{ fill<int><<<16, 1>>>(nullptr); }}\n"
            "inline void first() { "
            "cudaFuncSetAttribute(fill<int>, cudaFuncAttributeNonPortableClusterSizeAllowed, 1); "
            "fill<int><<<16, 1>>>(nullptr); }"
        ),
    ),
    **{
        f"kernel in {kind}": (
            "compares its address",
            header(f"{KERNEL}{before}\nstatic bool is_ours(void* p) {{ {body}; }}"),
        )
        for kind, before, body in [
            ("a set", "", "const std::set<void*> all{(void*) fill<int>}; return all.count(p)"),
            (
                "the keys of a map",
                "using Key = void*;\nusing Names = std::map<Key, int>;",
                "Names all{{(void*) fill<int>, 1}}; return all[p]",
            ),
            (
                "a range that is searched",
                "",
                "std::vector<void*> all{(void*) fill<int>}; "
                "return std::binary_search(all.begin(), all.end(), p)",
            ),
            (
                "a set behind two aliases",
                "using Set = std::set<void*>;\nusing Known = Set;",
                "Known all{(void*) fill<int>}; return all.count(p)",
            ),
            ("an ordering", "", "return p < (void*) fill<int>"),
            ("a three-way comparison", "", "return (p <=> (void*) fill<int>) == 0"),
            ("an ordering functor", "", "return std::greater<void*>{}(p, (void*) fill<int>)"),
            (
                "an object that is compared bytewise",
                "struct Plan { int n; void* kernel; };",
                "Plan plan{1, (void*) fill<int>}; return memcmp(&plan, p, sizeof plan)",
            ),
            ("a comparing functor", "", "return std::equal_to<>{}(p, (void*) fill<int>)"),
        ]
    },
    "state behind an internal class": (
        "copy of `n`",
        launcher("Scope s; return s.id;", "namespace { int n; struct Scope { int id = ++n; }; }"),
    ),
    "state behind an internal operator": (
        "copy of `n`",
        launcher(
            "return S{} + 1;",
            "struct S {};\nstatic long operator+(S, int) { static long n; return ++n; }",
        ),
    ),
    "state as a template argument": (
        "copy of `n`",
        launcher("return bump<&n>();", "static long n;\ntemplate <long* P> long bump();"),
    ),
    "state as a default argument": (
        "copy of `n`",
        launcher("return next();", "static long n;\nlong next(long& count = n);"),
    ),
    "lambda that selects a class": (
        "static `n`",
        launcher(
            "Once once([] {}); return once.n;",
            "template <class F> struct Once { Once(F) {} static inline long n; };",
        ),
    ),
    "mutable field of a constexpr object": (
        "`s`",
        launcher("static constexpr S s{}; return ++s.n;", "struct S { mutable long n; };"),
    ),
    "declaration that spells a type another way": (
        "may declare it first",
        header(
            "using Kernel = void (*)();\ntemplate <int N> void go(Kernel kernel);\n"
            "template <int N> void go(void (*k)()) { k<<<N, 1>>>(); }"
        ),
    ),
    "lambda in a wrapper": (
        "static `n`",
        launcher(
            "return once(wrap([] {}));",
            "template <class T> long once(T) { static long n; return ++n; }",
        ),
    ),
    "constant of a deduced pointer": (
        "`p`",
        launcher("static const auto p = new long; return ++*p;"),
    ),
    "lambda two calls away": (
        "static `n`",
        launcher(
            "return outer([] {});",
            "template <class F> long inner(F) { static long n; return ++n; }\n"
            "template <class... F> long outer(F&&... f) { return inner(std::forward<F>(f)...); }",
        ),
    ),
    "constant as an identity": (
        "`tag`",
        launcher(
            "static const int tag = 0; return id(tag);",
            "inline long id(const int& of) { return (long) &of; }",
        ),
    ),
    "state that a kernel selects": (
        "static `n`",
        header(KERNEL + "template <auto> inline int n;\ninline void count() { ++n<fill<int>>; }"),
    ),
    "name in a header of the lookup": (
        "stands in a string",
        {
            **header(KERNEL),
            "src/names.h": 'const char name[] = "_Z4fillIiEvPT_";',
            "src/load.cpp": '#include "names.h"\nvoid* load() { return dlsym(0, name); }',
        },
    ),
    "constant that the runtime gives": (
        "`at`",
        launcher(
            "static const long at = [] { long p; cudaMalloc((void**) &p, 4); return p; }(); return at;"
        ),
    ),
    "constant that `std` gives": ("`t`", launcher("static const long t = std::time(0); return t;")),
    "constant with no call": (
        "`id`",
        launcher("static const int id = n++; return id;", "inline int n;"),
    ),
    "constant from the first call": (
        "`first`",
        launcher("static const long first = k != 0; return first;"),
    ),
    "constant that a field's initializer gives": (
        "`t`",
        launcher("static const T t{}; return t.id;", "int next();\nstruct T { int id = next(); };"),
    ),
    "array as an identity": ("`tag`", launcher('static const char tag[] = "a"; return mark(tag);')),
    "pointer in a field's base": (
        "`pool`",
        launcher(
            "static const Pool pool{}; return 0;",
            "struct Base { int* p; };\nstruct Part : Base {};\nstruct Pool { Part part; };",
        ),
    ),
    "mutable field in a container": (
        "`all`",
        launcher("static const std::array<S, 1> all{}; return 0;", "struct S { mutable int n; };"),
    ),
    "class that a local tag selects": (
        "`n`",
        launcher(
            "return ++Count<struct Site>::n;",
            "template <class> struct Count { static inline int n; };",
        ),
    ),
    "variable that a local type selects": (
        "`n`",
        launcher("struct Site {}; return ++n<Site>;", "template <class> inline int n;"),
    ),
    "state behind a hidden helper": (
        "copy of `n`",
        launcher(
            "return next();",
            '[[gnu::visibility("hidden")]] inline int next() { static int n; return ++n; }',
        ),
    ),
    "state behind a hidden constexpr helper": (
        "copy of `n`",
        launcher(
            "return next(k);",
            'static int n;\n[[gnu::visibility("hidden")]] constexpr int next(bool up) { return up ? ++n : 0; }',
        ),
    ),
    "state behind a method of an internal class": (
        "copy of `n`",
        launcher(
            "return T().next();",
            "namespace { struct T { int next() { static int n; return ++n; } }; }",
        ),
    ),
    "state behind a constant pointer": (
        "copy of `n`",
        launcher("return ++*n;", "int* const n = new int;"),
    ),
    "key of a map": (
        "compares its address",
        header(
            KERNEL + "inline void name(std::map<void*, int>& all) { all[(void*) fill<int>] = 1; }"
        ),
    ),
    "compared two calls away": (
        "compares its address",
        header(
            KERNEL + "inline bool same(void* a, void* b) { return a == b; }\n"
            "inline bool runs(void* f, void* k) { void* copy = k; return same(f, copy); }\n"
            "inline void check(void* f) { assert(runs(f, (void*) fill<int>)); }"
        ),
    ),
    **{
        f"compared through {kind}": ("compares its address", header(KERNEL + JOB + code))
        for kind, code in [
            (
                "a field",
                "inline bool f(void* k) { Job j{1, (void*) fill<int>}; return has(j, k); }",
            ),
            ("braces", "inline bool f(void* k) { return has({1, (void*) fill<int>}, k); }"),
            (
                "a method",
                "inline bool f(void* k) { Job j; j.kernel = (void*) fill<int>; return j.is(k); }",
            ),
        ]
    },
    **{
        f"static that {use} may declare": (
            "may declare a static",
            launcher(f"{use}; return 0;", "#include <dep/dep.h>"),
        )
        for use in ('DEP_LOG_ONCE("slow")', "DEP_COUNTER(calls)")
    },
    **{
        f"flag that other code {does}: {flag}": (
            f"b.cu:2 also {does}",
            {**header(KERNEL + declared + GUARDED.format(flag)), "b.cu": USE + use.format(flag)},
        )
        for declared, flag in [
            ("inline bool done;\n", "done"),
            ("inline bool& done() { static bool is; return is; }\n", "done()"),
        ]
        for does, use in [
            ("writes", "void reset() {{ {} = false; }}"),
            ("reads", "bool is_ready() {{ return {}; }}"),
        ]
    },
    "flag in an object of the caller's": (
        "libraries may share",
        header(f"{KERNEL}struct Plan {{ bool done; {GUARDED.format('done')} }};"),
    ),
    "name for a function that looks it up": (
        "stands in a string",
        {
            **header(KERNEL),
            "src/load.cpp": "void* load(const char* name) { return dlsym(0, name); }",
            "src/use.cpp": 'void* f() { return load("_Z4fillIiEvPT_"); }',
        },
    ),
    "compared": (
        "compares its address",
        header(KERNEL + "inline bool is(void* f) { return f == (void*) fill<int>; }"),
    ),
    "compared through a local": (
        "compares its address",
        header(KERNEL + "inline bool is(void* f) { auto k = &fill<int>; return (void*) k != f; }"),
    ),
    "function that is compared": (
        "compares its address",
        header(TUNE.format("") + "inline bool is(void (*f)(void*)) { return f == &tune<void*>; }"),
    ),
    "version script": (
        "lib.map exports it",
        {**header(KERNEL), "lib.map": SCRIPT.format("*fill*")},
    ),
    "constant that a counter gives": (
        "`slot`",
        header(
            "inline int next() { static int n; return ++n; }\n"
            "template <class K> int go(K k) { static const int slot = next(); k<<<1, 1>>>(); return slot; }"
        ),
    ),
    "constant that an unknown function gives": (
        "`log`",
        header(
            'template <class K> int go(K k) { static const int log = open("a", 1); k<<<1, 1>>>(); return log; }'
        ),
    ),
    "constant that a clock gives": (
        "`start`",
        header(
            "template <class K> void go(K k) { static const std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now(); k<<<1, 1>>>(); }"
        ),
    ),
    "variable that a user may set": (
        "may set `chosen`",
        header(f"{KERNEL}inline void (*chosen)(int*) = fill<int>;"),
    ),
    "constant whose address is returned": (
        "`tag`",
        header(
            "template <class K> auto go(K k) { static const char tag = 0; k<<<1, 1>>>(); return &tag; }"
        ),
    ),
    "state that a local type selects": (
        "`n`",
        header(
            "template <class T> int& count(T) { static int n; return n; }\n"
            "template <class K> void go(K k) { struct Site {}; ++count(Site{}); k<<<1, 1>>>(); }"
        ),
    ),
    "version script in a folder of its own": (
        "lib.map.in exports it",
        {**header(KERNEL), "packaging/linux/lib.map.in": SCRIPT.format("*fill*")},
    ),
    "generated source in a folder of its own": (
        "b.cu.jinja names it",
        {"src/a.cu": "__global__ void fill() {}", "gen/t/b.cu.jinja": "__global__ void fill();"},
    ),
    "generated source": (
        "b.cu.in names it",
        {"src/a.cu": "__global__ void fill() {}", "src/b.cu.in": "__global__ void fill();"},
    ),
    "state behind a static helper": (
        "copy of `n`",
        header("static int next() { static int n; return ++n; }\n" + TUNE.format("next()")),
    ),
}
HIDING_IS_SAFE = {
    "field beside one that is compared": header(
        f"{KERNEL}namespace {{ struct Plan {{ void *kernel, *data; {PICK} "
        "bool has(void* other) const { return kernel != nullptr && data == other; } }; }"
    ),
    "kernel among the values of a map": header(
        KERNEL + "static void run(int n) { const std::map<int, void*> all{{4, (void*) fill<int>}}; "
        "cudaLaunchKernel(all.at(n), 1, 1, 0, 0, 0); }"
    ),
    "constant from the environment": launcher(
        "static const int level = read(); return level;",
        'inline int read() { const char* text = std::getenv("A"); return text ? std::atoi(text) : 0; }',
    ),
    "table that is indexed and printed": launcher(
        'static const char text[] = "ab"; printf("%s", text); return text[1];'
    ),
    "constant of plain parts": launcher(
        "static const std::array<Size, 2> all{}; return all[0].n;",
        "struct Size { std::size_t n; const char* name; };",
    ),
    "another field is compared": header(
        KERNEL + JOB + "inline bool f(int n) { Job j{1, (void*) fill<int>}; return fits(j, n); }"
    ),
    "registry in a source that is told the kernel": {
        **header(
            KERNEL + "bool is_new(void* kernel);\ninline void run() {\n"
            "if (is_new((void*) fill<int>)) cudaFuncSetCacheConfig(fill<int>, {});\n"
            "fill<int><<<1, 1>>>(nullptr); }"
        ),
        "src/a.cpp": USE
        + "bool is_new(void* k) { static std::set<void*> all; return all.insert(k).second; }",
    },
    "object of a local class that has a constant": launcher(
        "struct T { int id; T() { static const int n = 1; id = n; } } t; return t.id;"
    ),
    "check of a dependency": launcher("DEP_CHECK(true); return 0;", "#include <dep/dep.h>"),
    "compared with null": header(KERNEL + "inline bool has() { return fill<int> != nullptr; }"),
    "compared in its only source": {
        "src/a.cu": KERNEL + "bool is(void* f) { return f == (void*) fill<int>; }"
    },
    "state behind an exported helper": header(
        "inline int next() { static int n; return ++n; }\n" + TUNE.format("next()")
    ),
    "plain kernel for one source": {
        "src/k.cuh": "__global__ void fill() {}",
        "src/a.cu": '#include "k.cuh"',
    },
}


def run_once(block, before="", given=""):
    """`block` has SET_UP where the kernel is configured."""
    setting = "cudaFuncSetAttribute(fill<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536)"
    body = f"{block.replace('SET_UP', setting)}\nfill<T><<<1, 1, 65536>>>(p);"
    return header(f"{KERNEL}{before}\ntemplate <class T> void run(T* p{given}) {{ {body} }}")


def timer(value, base=""):
    return header(
        f"struct Timer {base} {{ long now; static constexpr long unit = 1;\n"
        "long read() const { return now; }\n"
        f"template <class K> long go(K k) {{ static const long first = {value};\n"
        "k<<<1, 1>>>(); return first; } };"
    )


def table_from(declared, value, defined):
    files = header(f"namespace lib {{ {declared}\n__device__ constexpr int w[] = {{{value}}}; }}")
    return files | {"src/a.cu": f"namespace lib {{ {defined} }}\n{USE}", "src/b.cu": USE}


FLAGGED = "static bool done; if (!done) {{ SET_UP; {}; done = true; }}"
OPEN = "void open_pool();"
TICKET = "static inline int draw() { static int n; return n++; }\nstruct O { int i = draw(); };"
LOCKED = "static std::mutex m; std::lock_guard<std::mutex> g(m); " + FLAGGED.format("")
ORDERS = "namespace one { constexpr int n = 1; }\nnamespace two { constexpr int n = 2; }\n"
HIDING_HAZARDS |= {
    **{
        f"run once: {kind}": (f"would {effect}", run_once(block, before))
        for kind, effect, block, before in [
            ("no body", "call `open_pool`", FLAGGED.format("open_pool()"), OPEN),
            (
                "shared state",
                "write `n`",
                FLAGGED.format("rewind_pool()"),
                "inline int n;\ninline void rewind_pool() { n = 0; }",
            ),
            (
                "a block of its own",
                "call `open_pool`",
                "static bool done; if (!done) SET_UP; if (!done) open_pool(); done = true;",
                OPEN,
            ),
            (
                "call_once",
                "call `open_pool`",
                "static std::once_flag f; std::call_once(f, [] { SET_UP; open_pool(); });",
                OPEN,
            ),
            (
                "an initializer",
                "call `open_pool`",
                "static bool done = [] { SET_UP; open_pool(); return true; }();",
                OPEN,
            ),
            (
                "an early exit",
                "call `open_pool`",
                "prepare<T>();",
                f"{OPEN}\ntemplate <class T> void prepare() {{ static bool done; if (done) return;"
                " cudaFuncSetCacheConfig(fill<T>, cudaFuncCachePreferL1); open_pool(); done = 1; }",
            ),
            (
                "a constructor",
                "call `open_pool`",
                "static Start<T> start;",
                f"{OPEN}\ntemplate <class T> struct Start {{ Start() {{"
                " cudaFuncSetCacheConfig(fill<T>, cudaFuncCachePreferL1); open_pool(); } };",
            ),
            ("an argument", "call `open_n`", FLAGGED.format("open_n(std::size(p))"), ""),
            *(
                (word, f"call `{word}`", FLAGGED.format(call), before)
                for word, call, before in [
                    ("cudaDeviceEnablePeerAccess", "cudaDeviceEnablePeerAccess(1, 0)", ""),
                    ("cudaDeviceSetLimit", "cudaDeviceSetLimit(cudaLimitMallocHeapSize, 9)", ""),
                    ("ncclCommInitAll", "ncclCommInitAll(0, 1, 0)", ""),
                    ("fill", "fill<T><<<1, 1>>>(p)", ""),
                    ("cudaLaunchKernel", "cudaLaunchKernel(fill<T>, 1, 1, 0, 0, 0)", ""),
                    ("ofstream", 'std::ofstream csv("a")', ""),
                    ("File", 'File csv("a")', "using File = std::ofstream;"),
                    ("Sheet", "Sheet sheet", 'struct Sheet { std::ofstream f{"a"}; };'),
                    ("Page", "Page page(1)", "struct Page : std::ofstream { Page(int) {} };"),
                    ("take", "Slot slot", "int take(); struct Slot { int n = take(); };"),
                    ("srand", "std::srand(1)", ""),
                    ("Session", "dep::Session session(1)", ""),
                    ("Lease", "Lease lease(1)", "struct Lease { Lease(int); };"),
                ]
            ),
            (
                "a method of a stream",
                "call `open`",
                "std::ofstream csv; " + FLAGGED.format('csv.open("a")'),
                "",
            ),
            (
                "a destructor",
                "call `open_pool`",
                FLAGGED.format("Later later{}"),
                OPEN + "struct Later { ~Later() { open_pool(); } };",
            ),
            ("device memory", "call `cudaMemset`", FLAGGED.format("cudaMemset(p, 0, 4)"), ""),
            (
                "another kernel",
                "call `zero`",
                FLAGGED.format("zero<<<1, 1>>>()"),
                "static __global__ void zero() {}",
            ),
        ]
    },
    **{
        f"evaluated by the caller: {kind}": ("one copy of `n`", launcher(body, TICKET + more))
        for kind, body, more in [
            ("an aggregate", "O o{}; return o.i;", ""),
            ("a nested aggregate", "P p = {}; return p.o.i;", "struct P { O o; };"),
            ("an argument", "return get({});", "inline int get(O o) { return o.i; }"),
            ("a default", "return get();", "inline int get(int i = draw()) { return i; }"),
            ("a lambda's default", "return [](int i = draw()) { return i; }();", ""),
        ]
    },
    **{
        f"address in {kind}": (
            "compares its address",
            header(f"{KERNEL}inline void note(char* s) {{ {body}; }}"),
        )
        for kind, body in [
            ("a text", 'sprintf(s, "%p", (void*) fill<int>)'),
            ("a string", "keep(std::to_string((uintptr_t) fill<int>))"),
            ("a hash", "keep(std::hash<void*>{}((void*) fill<int>))"),
            ("a number", "keep((uintptr_t) fill<int> % 64)"),
        ]
    },
    **{
        f"constant from {kind}": ("its static `first`", timer(value, base))
        for kind, value, base in [
            ("a field", "now", ""),
            ("this", "this->now", ""),
            ("a method", "read()", ""),
            ("a lambda", "[this] { long n = this->now; return n; }()", ""),
            ("an unread base", "ticks", ": dep::Clock"),
        ]
    },
    **{
        f"result is {kind}": (
            "part of a type",
            header(
                f"inline auto go(void (*k)()) {{ k<<<1, 1>>>(); {body} }}\n"
                "static auto relay() { return go(nullptr); }\n"
                f"struct Plan {{ decltype({call}) made; }};"
            ),
        )
        for kind, body, call in [
            ("a local class", "struct R { int n; } r{}; return r;", "go(nullptr)"),
            ("a local enumeration", "enum class E { a }; return E::a;", "go(nullptr)"),
            ("passed on", "struct R {}; return R{};", "relay()"),
        ]
    },
    "a callback": ("would call the function", run_once(FLAGGED.format("f()"), "", ", void (*f)()")),
    "text in a field": (
        "its static `s`",
        launcher('static const S s{"go"}; return id(s.name);', "struct S { const char* name; };"),
    ),
    "lock for a caller's object": (
        "which its caller hands in",
        run_once(LOCKED + " ++stats.calls;", "struct S { int calls; };", ", S& stats"),
    ),
}
HIDING_IS_SAFE |= {
    "constant from a static member": timer("2 * unit"),
    "run once: queries": run_once(
        FLAGGED.format("int d; cudaGetDevice(&d); cudaDeviceProp all; cudaGetLastError()")
    ),
    "run once: values": run_once(FLAGGED.format("std::vector<int> v(2); v.resize(std::max(1, 2))")),
    "run once: a status": run_once(FLAGGED.format("auto failed = cuda::std::unexpected<int>(1)")),
    "run once: a log": run_once(FLAGGED.format('log_line("ready")'), "void log_line(const char*);"),
    "run once: a method of a temporary": run_once(
        FLAGGED.format('printf("%s", (std::string("a") + "b").c_str())')
    ),
    "run once: a call after the block": run_once(FLAGGED.format("") + " open_pool();", OPEN),
    "run once: a callee with its own flag": run_once(
        FLAGGED.format("ensure()"),
        OPEN + "inline void ensure() { static bool is; if (!is) open_pool(); is = true; }",
    ),
    "text that is only read": launcher(
        'static const char* const s = "go"; printf("%s", s); return strlen(s) + s[0];'
    ),
    "lock beside a caller's object that is read": run_once(
        LOCKED + " if (!stats.calls) return;", "struct S { int calls; };", ", S& stats"
    ),
}
INLINE_HAZARDS |= {
    "name from a using-directive": ("depends on `n`", header(ORDERS + "int get() { return n; }")),
    "qualified name from a using-directive": (
        "`lib::n` is left to each source",
        {
            "include/lib/orders.h": f"#pragma once\nnamespace lib {{\n{ORDERS}}}",
            **header(
                '#include "orders.h"\nnamespace lib { __device__ constexpr int w[] = {lib::n}; }'
            ),
            **{
                f"src/{order}.cu": f"#include <lib/orders.h>\nnamespace lib {{ using namespace {order}; }}\n{USE}"
                for order in ("one", "two")
            },
        },
    ),
    **{
        flag: ("-Winline", header(TWICE, **TWO, **{path: f"add_compile_options({flag})"}))
        for flag, path in [("-Winline", "CMakeLists.txt"), ("-Werror=inline", "src/CMakeLists.txt")]
    },
    "class that each source defines": (
        "`config`",
        table_from(
            "struct config; template <class C = config> struct T { static const int n = C::n; };",
            "T<>::n",
            "struct config { static const int n = 1; };",
        ),
    ),
    "class that no file defines": (
        "`config` is left to each source",
        table_from("struct config;", "sizeof(config)", ""),
    ),
    "constant that each source defines": (
        "has its own `n`",
        table_from("namespace { extern const int n; }", "n", "namespace { const int n = 1; }"),
    ),
    "constant of a class with no name": (
        "class has no name",
        header("namespace lib { __device__ constexpr struct { int a; } edges[] = {{1}, {2}}; }"),
    ),
}
UNSAFE = {f"inline: {k}": v for k, v in INLINE_HAZARDS.items()}
UNSAFE |= {f"hiding: {k}": v for k, v in HIDING_HAZARDS.items()}
SAFE = {f"inline: {k}": v for k, v in INLINE_IS_SAFE.items()}
SAFE |= {f"hiding: {k}": v for k, v in HIDING_IS_SAFE.items()}


@pytest.mark.parametrize(("reason", "files"), UNSAFE.values(), ids=UNSAFE)
def test_a_missing_proof_is_named(reason, files, tmp_path):
    findings = projects.check(projects.write(tmp_path, files)).findings
    assert reason in " ".join(hazard for f in findings if f.fix for hazard in f.fix.hazards)


@pytest.mark.parametrize("files", SAFE.values(), ids=SAFE)
def test_a_fix_with_all_its_proofs_is_safe(files, tmp_path):
    findings = projects.check(projects.write(tmp_path, files)).findings
    assert {f.fix.hazards if f.fix else f.no_fix_reason for f in findings} == {()}


@pytest.mark.parametrize(
    "text",
    [
        f"#if __cplusplus\n#include <vector>\n#endif\n{PLAIN}",
        f"#ifdef __cplusplus\nnamespace lib {{\n#endif\n{PLAIN}#ifdef __cplusplus\n}}\n#endif\n",
    ],
)
def test_a_header_that_provides_for_c_gets_no_inline(text, tmp_path):
    (finding,) = projects.check(projects.write(tmp_path, {"include/lib/lib.h": text})).findings
    assert finding.fix is None
    assert "compiled as C" in finding.no_fix_reason


def test_a_new_version_script_ends_a_saved_result(tmp_path):
    def hazards():
        (finding,) = projects.check(tmp_path, use_cache=True).findings
        return finding.fix.hazards

    projects.write(tmp_path, header(KERNEL))
    assert not hazards()
    projects.write(tmp_path, {"packaging/lib.map": SCRIPT.format("*fill*")})
    assert hazards()


def test_a_kernel_template_in_a_private_header_is_hidden(tmp_path):
    files = {"src/k.cuh": KERNEL, "src/a.cu": '#include "k.cuh"'}
    projects.apply(projects.write(tmp_path, files))
    text = (tmp_path / "src/k.cuh").read_text()
    assert "push(hidden)\n" + KERNEL in text


@pytest.mark.slow
@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize("specifiers", ["inline", "static"])
def test_a_flag_that_is_a_variable_template_becomes_one_per_source(specifiers, nvcc, tmp_path):
    code = f"""{KERNEL}template <class T> {specifiers} bool done = false;
template <class T> void run(T* items) {{
  if (!done<T>) cudaFuncSetAttribute(fill<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  done<T> = true;
  fill<<<1, 1, 65536>>>(items);
}}"""
    sources = {f"{name}.cu": f"{USE}void {name}() {{ run<int>(nullptr); }}" for name in "ab"}
    projects.write(tmp_path, {**header(code), **sources})
    assert projects.apply(tmp_path).remaining.is_clean
    toolchain.cuda(nvcc, "-Iinclude", "-shared", *sources, "-o", "ab.so", cwd=tmp_path)
    assert toolchain.run("nm", "-C", "ab.so", cwd=tmp_path).count("done<int>") == 2


@pytest.mark.parametrize(("sign", "is_safe"), [("", True), ("nvrtcResult status;", False)])
def test_a_jit_folder_may_be_for_nvjitlink(sign, is_safe, tmp_path):
    files = {
        "cccl-fix.toml": "support-header = 'support.h'",
        "jit/k.cuh": KERNEL,
        "jit/link.cpp": f"{sign}\nvoid link() {{ nvJitLinkCreate(nullptr, 0, nullptr); }}",
    }
    (finding,) = projects.check(projects.write(tmp_path, files)).findings
    assert (not finding.fix.hazards) == is_safe


def test_a_header_that_includes_its_definitions_gets_the_attribute(tmp_path):
    files = {
        **header('template <class T> void go(void (*k)(T));\n#include "go.inl"'),
        "include/lib/go.inl": "template <class T> void go(void (*k)(T item)) { k<<<1, 1>>>({}); }",
    }
    assert projects.apply(projects.write(tmp_path, files)).remaining.is_clean
    assert "hidden" in (tmp_path / HEADER).read_text()


@pytest.mark.parametrize("nvcc", toolchain.compilers()[:1])
def test_a_function_with_state_of_each_source_becomes_one_per_source(nvcc, tmp_path):
    files = {
        **header("static int n;\nint next() { return ++n; }\nint last() { return n; }"),
        "a.cu": USE + "int b();\nint main() { return next() != 1 || b() != 1; }",
        "b.cu": USE + "int b() { return next(); }",
    }
    assert projects.apply(projects.write(tmp_path, files), unsafe=True).remaining.is_clean
    toolchain.cuda(nvcc, "-Iinclude", "a.cu", "b.cu", "-o", "ab", cwd=tmp_path)
    toolchain.run(tmp_path / "ab")
