"""A type, a value or a call that is reached through an alias, a parameter or a namesake."""

import pytest

from tests import projects

HEADER = "include/lib/lib.cuh"
POINTER = "// expect: exposed-kernel-pointer"
UNCAST = "// expect: uncast-kernel-pointer"
DROPPED = "// expect: dropped-kernel-instantiation no-fix"
TILE = "template <class T> static __global__ void tile(T* p) {}"


def header(text, name=HEADER):
    return {name: f"#include <cuda_runtime_api.h>\nusing K = void (*)();\n{text}\n"}


def overloaded(types, quiet, launching, given, mark=POINTER):
    return header(f"""
        {types}
        inline void send(K k, {quiet}) {{}}
        inline void send(K k, {launching}) {{ k<<<1, 1>>>(); }} {POINTER}
        inline void run(K k) {{ {given} how{{}}; send(k, how); }} {mark}
        """)


def beside(overload, mark=f"{UNCAST} unsafe"):
    text = f"""
        template <class T> struct handle {{}};
        template <class... T> cudaError_t cudaFuncSetCacheConfig({overload}, cudaFuncCache);
        static void f(K k) {{ cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }} {mark}
        """
    return header(text if "..." in overload else text.replace("class...", "class"), "lib.hpp")


def bound(types, statement, mark=UNCAST):
    call = "cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1);"
    return header(f"{types}\nstatic void f() {{ {statement} {call} }} {mark}", "lib.hpp")


def encoded(underlying, mark=POINTER):
    return header(f"""
        {TILE}
        enum class id : {underlying} {{}};
        template <class T> id get() {{ return id(reinterpret_cast<std::uintptr_t>(tile<T>)); }} {mark}
        static void launch(id k) {{ cudaLaunchKernel((const void*) k, 1, 1, 0, 0, 0); }}
        """)


def ordered(use, mark=f"{POINTER} no-fix"):
    return header(f"""
        struct item {{
          K k;
          bool operator<(const item&) const {{ return cudaFuncGetAttributes(0, (void*) k); }} {mark}
        }};
        {use}
        """)


def guarded(helper, statement, mark=DROPPED, parameters="class T", after=""):
    return header(f"""
        {TILE}
        {helper}
        template <{parameters}> __host__ __device__ void reset(T* p) {{
        #ifndef __CUDA_ARCH__
          {statement} {mark}
        #endif
        }}
        {after}
        """)


def captured(capture, value, mark="// expect: host-only-constant"):
    return header(f"""
        namespace lib {{
        constexpr int widths[] = {{1, 2}}; {mark}
        constexpr int one = 1;
        __device__ inline int f(int i) {{ return [{capture}] {{ return {value}; }}(); }}
        }}
        """)


SENDS = (
    "namespace cpu { struct policy {}; } struct base {}; namespace gpu { struct policy : base {}; }"
)
ENTRY = "struct entry { const void* p; K k; };"
GPU = "struct gpu { template <class T> static void clear(T* p) { tile<T><<<1, 1>>>(p); } };"
MADE = "template <class T> struct made { made(T* p) { tile<T><<<1, 1>>>(p); } };"
ENDED = "template <class T> struct ended { T* p; ~ended() { tile<T><<<1, 1>>>(p); } };"
JUDGED = {
    "overload for a namesake": overloaded(SENDS, "cpu::policy", "base", "gpu::policy"),
    "overload for the type itself": overloaded(SENDS, "gpu::policy", "base", "gpu::policy", ""),
    "overload for another integer": overloaded("", "int", "unsigned", "unsigned int"),
    "template for handles": beside("handle<T>"),
    "template for one signature": beside("void (*)(T*)"),
    "template for any pointer": beside("T*", ""),
    "template for any signature": beside("void (*)(T...)", ""),
    "binding of a field": bound(f"{ENTRY} entry get();", "auto [p, k] = get();"),
    "binding in a loop": bound(
        f"{ENTRY} extern std::vector<entry> all;", "for (auto& [p, k] : all)"
    ),
    "binding of an element": bound("extern K both[2];", "auto [j, k] = both;"),
    "binding of a plain pointer": bound(f"{ENTRY} entry get();", "auto [k, j] = get();", ""),
    "enumeration as wide as an address": encoded("std::uintptr_t"),
    "enumeration of a long int": encoded("unsigned long int"),
    "narrow enumeration": encoded("std::uint16_t", ""),
    "std as a base": ordered("struct queue : std::priority_queue<item> {};"),
    "std as an argument": ordered("template <class T> struct box; extern box<std::set<item>> all;"),
    "std as a local alias": ordered("static void f() { using all = std::set<item>; }"),
    "std holds pointers": ordered("struct queue : std::priority_queue<item*> {};", POINTER),
    "destructor by an alias": guarded(
        f"{ENDED} template <class T> using A = ended<T>;", "A<T> a{p};"
    ),
    "constructor by an alias": guarded(
        f"{MADE} template <class T> using A = made<T>;", "A<T> a{p};"
    ),
    "default policy": guarded(GPU, "B::clear(p);", parameters="class T, class B = gpu"),
    "given policy": guarded(
        GPU,
        "B::clear(p);",
        parameters="class B, class T",
        after="static void f(int* p) { reset<gpu>(p); }",
    ),
    "policy that nobody gives": guarded(GPU, "B::clear(p);", "", "class B, class T"),
    "getter of a kernel": guarded(
        "template <class T> static auto pick() { return tile<T>; }", "pick<T>()<<<1, 1>>>(p);"
    ),
    "captured by reference": captured("&all = widths, i", "all[i]"),
    "captured as a pointer": captured("all = widths, i", "all[i]"),
    "captured by value": captured("n = one", "n", ""),
}


@pytest.mark.parametrize("files", JUDGED.values(), ids=JUDGED)
def test_findings_and_their_safety(files, tmp_path):
    projects.assert_findings(projects.write(tmp_path, files))


def outcomes(root, files, rule):
    findings = projects.check(projects.write(root, files)).findings
    return {f.fix.applicability if f.fix else "no-fix" for f in findings if f.rule == rule}


@pytest.mark.parametrize(
    ("definition", "is_found"),
    [
        ("decltype(&std::puts) x;", True),
        ("extern int y; decltype(y) x;", True),
        ("decltype(1 + 1) x;", True),
        ("decltype(std::puts) x;", False),
        ("int f(); decltype(f) x;", False),
    ],
)
def test_a_variable_whose_type_is_computed(definition, is_found, tmp_path):
    assert (
        bool(outcomes(tmp_path, {"include/lib/a.h": definition}, "definition-in-header"))
        == is_found
    )


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ('"here: nop"', "unsafe"),
        (r'"nop\n\t" "here:\n\t" "nop"', "unsafe"),
        ('".macro twice; nop; .endm"', "unsafe"),
        (r'"1: nop\n\t.L%=: nop" ::: "memory"', "safe"),
        ('"pause"', "safe"),
    ],
)
def test_inline_copies_asm(text, outcome, tmp_path):
    files = {"include/lib/a.h": f"namespace lib {{ void f() {{ asm volatile({text}); }} }}"}
    assert outcomes(tmp_path, files, "definition-in-header") == {outcome}


@pytest.mark.parametrize(
    ("declared", "statement", "outcome"),
    [
        ("", "B{};", "unsafe"),
        ("", "B backend;", "unsafe"),
        ("inline int n; struct S { void operator<<(int) const { ++n; } };", "S{} << 1;", "unsafe"),
        ("inline int n; struct S {}; inline void operator+(S, int) { ++n; }", "S{} + 1;", "unsafe"),
        ("struct S { void operator<<(int) const; };", "S{} << 1;", "unsafe"),
        ("", "dep::names << 1;", "unsafe"),
        ("", "dep::hooks += 1;", "unsafe"),
        ("", "std::cerr << 1 << 2;", "safe"),
        ("", "int n = 1 << 4; n += 2;", "safe"),
    ],
)
def test_what_a_split_flag_repeats(declared, statement, outcome, tmp_path):
    text = f"""
        {TILE} {declared}
        template <class T, class B> void run(T* p) {{
          static bool ready = false;
          if (!ready) {{
            cudaFuncSetAttribute(tile<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
            {statement}
            ready = true;
          }}
          tile<T><<<1, 1, 65536>>>(p);
        }}
        """
    assert outcomes(tmp_path, header(text), "exposed-launch-cache") == {outcome}


@pytest.mark.parametrize(
    ("miss", "other", "outcome"),
    [
        ("", "", "unsafe"),
        ("if (!pool().n)", "inline void grow() { pool().n += 7; }", "unsafe"),
        ("if (!pool().n)", "", "safe"),
    ],
)
def test_an_object_that_an_answer_goes_to(miss, other, outcome, tmp_path):
    text = f"""
        {TILE}
        struct arena {{ int n; }};
        inline arena& pool() {{ static arena one; return one; }}
        template <class T> int size() {{
          {miss} cudaOccupancyMaxActiveBlocksPerMultiprocessor(&pool().n, tile<T>, 128, 0);
          return pool().n;
        }}
        {other}
        """
    assert outcomes(tmp_path, header(text), "exposed-launch-cache") == {outcome}


@pytest.mark.parametrize(
    ("declared", "value", "outcome"),
    [
        ("inline constexpr const S& now = open;", "now.n", "unsafe"),
        ("inline const S* const now = &open;", "now->n", "unsafe"),
        ("extern const S& now;", "now.n", "unsafe"),
        ("struct V { const S* to; }; constexpr V now{&open};", "now.to->n", "unsafe"),
        ("constexpr const S& now() { return open; }", "now().n", "unsafe"),
        ("inline constexpr const S& now = fixed;", "now.n", "safe"),
    ],
)
def test_a_constant_that_leads_to_a_variable(declared, value, outcome, tmp_path):
    text = f"""
        struct S {{ int n; }}; inline S open; inline constexpr S fixed{{1}}; {declared}
        inline void launch(K k) {{ static const int n = {value}; k<<<1, n>>>(); }}
        """
    assert outcomes(tmp_path, header(text), "exposed-kernel-pointer") == {outcome}


@pytest.mark.parametrize(
    ("own", "outcome"),
    [("", "unsafe"), ("using one::digits;", "safe"), ("enum { digits = 3 };", "safe")],
)
@pytest.mark.parametrize(
    ("rule", "definition"),
    [
        ("duplicated-device-constant", "__device__ constexpr int table[] = {digits};"),
        ("definition-in-header", "int get() { return digits; }"),
    ],
)
def test_an_enumerator_that_includers_choose(own, outcome, rule, definition, tmp_path):
    offers = "namespace one { enum { digits = 1 }; } namespace two { enum { digits = 2 }; }"
    files = header(f"namespace lib {{\n{offers}\n{own}\n{definition}\n}}")
    assert outcomes(tmp_path, files, rule) == {outcome}


@pytest.mark.parametrize(
    ("holder", "is_found"),
    [("struct W : T {}", True), ("struct W { T held; }", True), ("struct W { T* to; }", False)],
)
def test_a_copy_constructor_in_a_template_argument(holder, is_found, tmp_path):
    text = f"""
        struct C {{ __host__ __device__ C(const C&) {{}} }};
        template <class T> {holder};
        using view = W<C>;
        static __global__ void take(view v) {{}}
        __host__ __device__ inline void send(const view& v) {{ take<<<1, 1>>>(v); }}
        """
    assert bool(outcomes(tmp_path, header(text), "host-device-launch")) == is_found


def test_a_cast_that_the_build_warns_of(tmp_path):
    files = bound("", "K k = nullptr;", f"{UNCAST} unsafe")
    files["CMakeLists.txt"] = "add_compile_options(-Wconditionally-supported)"
    projects.assert_findings(projects.write(tmp_path, files))


@pytest.mark.parametrize("name", ['"gpus/cuda/include/nvJitLink.h"', "<cuda/nvJitLink.h>"])
def test_nvjitlink_in_a_folder(name, tmp_path):
    files = {"a.cpp": f"#include {name}\n"}
    assert outcomes(tmp_path, files, "versioned-inline-wrapper") == {"unsafe"}
