"""C++20: abbreviated templates, constrained parameters and requires-clauses."""

import pytest

from tests import projects, toolchain

KERNEL = "// expect: exposed-kernel"
POINTER = "// expect: exposed-kernel-pointer"
RUN = "{ k<<<1, 1>>>(); }"

CONCEPTS = """
    #pragma once
    #include <concepts>
    #include <type_traits>
    namespace lib {
    template <class T> concept Pointer = std::is_pointer_v<T>;
    template <class T> concept Kernel = Pointer<T> && requires(T k) { k(); };
    template <class T> concept Opaque = std::same_as<T, const void*>;
    }
    """

# Each gives the code of a header, and statements that instantiate it.
SHAPES = {
    "auto": (
        f"""
        __global__ void clear(auto* cells) {{ *cells = 0; }} {KERNEL}
        __global__ void fill(std::integral auto* cells, auto... rest) {{ *cells = (rest + ...); }} {KERNEL}
        void a(auto k) {RUN} {POINTER}
        void b(Kernel auto k) {RUN} {POINTER}
        void c(const std::invocable auto& k) {RUN} {POINTER}
        void d(auto&&... all) {{ a(all...); }} {POINTER}
        std::integral auto e(auto k) {{ k<<<1, 1>>>(); return 0; }} {POINTER}
        void visit(auto action) {{ action(); }}
        """,
        "clear<<<1, 1>>>(p); fill<<<1, 1>>>(p, 1); a(step); b(step); c(&step); d(step); e(step);"
        "visit([] {});",
    ),
    "constrained parameters": (
        f"""
        template <Kernel K> void a(K k) {RUN} {POINTER}
        template <std::convertible_to<void (*)()> K> void b(K k) {RUN} {POINTER}
        template <Kernel... K> void c(K... all) {{ (a(all), ...); }} {POINTER}
        template <std::integral T> __global__ void clear(T* cells) {{ *cells = 0; }} {KERNEL}
        """,
        "a(step); b(step); c(step); clear<<<1, 1>>>(p);",
    ),
    "leading clauses": (
        f"""
        template <class K> requires Kernel<K> void a(K k) {RUN} {POINTER}
        template <class K> requires (sizeof(K) > 1) && lib::Kernel<K> || Opaque<K>
        [[maybe_unused]] void b(K k) {RUN} {POINTER}
        template <class K> requires requires(K k) {{ k(); }}
        void c(K k) {RUN} {POINTER}
        template <class K> requires requires {{ typename std::decay_t<K>; }} && Kernel<K>
        void d(K k) {{ c(k); }} {POINTER}
        template <class T> requires std::integral<T> and (sizeof(T) < 8)
        __global__ void clear(T* cells) {{ *cells = 0; }} {KERNEL}
        template <class T> requires requires(T t) {{ t + 1; }}
        __global__ void bump(T* cells) {{ *cells += 1; }} {KERNEL}
        """,
        "a(step); b(step); d(step); clear<<<1, 1>>>(p); bump<<<1, 1>>>(p);",
    ),
    "trailing clauses": (
        f"""
        void a(auto k) requires Kernel<decltype(k)> {RUN} {POINTER}
        template <class K> auto b(K k) -> void requires Kernel<K> {RUN} {POINTER}
        template <class K> int query(K k) {{ return cudaFuncSetCacheConfig(k, {{}}); }} {POINTER}
        struct Status {{
          int code;
          template <class K> Status(K k) requires Kernel<K> : code(query(k)) {{}} {POINTER}
        }};
        """,
        "a(step); b(step); *p = Status(step).code;",
    ),
    "members": (
        f"""
        struct Plain {{ void run(auto k); }}; {POINTER}
        void Plain::run(auto k) {RUN}
        template <Kernel K> requires Pointer<K> struct Typed {{ void run(K k); }}; {POINTER}
        template <Kernel K> requires Pointer<K> void Typed<K>::run(K k) {RUN}
        template <class K> requires requires(K k) {{ k(); }}
        struct Checked {{ void run(K k) {RUN} }}; {POINTER}
        """,
        "Plain().run(step); Typed<void (*)()>().run(step); Checked<void (*)()>().run(step);",
    ),
    "overloads that differ in their constraints": (
        f"""
        template <Kernel K> void a(K k); {POINTER}
        template <Opaque K> void a(K k); {POINTER}
        template <class K> requires Kernel<K> void b(K k); {POINTER}
        template <class K> requires Opaque<K> void b(K k); {POINTER}
        template <Opaque K> void a(K k) {{ cudaFuncSetCacheConfig(k, {{}}); }}
        template <Kernel K> void a(K k) {RUN}
        template <class K> requires Opaque<K> void b(K k) {{ cudaFuncSetCacheConfig(k, {{}}); }}
        template <class K> requires Kernel<K> void b(K k) {RUN}
        """,
        "a(step); a((const void*) step); b(step); b((const void*) step);",
    ),
    "bodies": (
        f"""
        void a(auto k) {{ if constexpr (requires {{ k(); }}) k<<<1, 1>>>(); }} {POINTER}
        void b(auto given) {{ Kernel auto k = given; k<<<1, 1>>>(); }} {POINTER}
        void c(auto given) {{ [](Kernel auto k) {RUN}(given); }} {POINTER}
        void d(auto given) {{ []<class K>(K k) requires Kernel<K> {RUN}(given); }} {POINTER}
        bool visit(auto k) {{ return requires {{ a(k); }}; }}
        """,
        "a(step); b(step); c(step); d(step); *p = visit(0);",
    ),
}


def write(root, code, uses=""):
    header = f'#pragma once\n#include "concepts.h"\nnamespace lib {{\n{code}\n}}\n'
    source = f"""
        #include <lib/lib.cuh>
        using namespace lib;
        static __global__ void step() {{}}
        void use([[maybe_unused]] int* p) {{ step<<<1, 1>>>(); {uses} }}
        """
    files = {"include/lib/concepts.h": CONCEPTS, "include/lib/lib.cuh": header, "a.cu": source}
    return projects.write(root, files)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_findings_are_judged_by_libclang(shape, tmp_path):
    report = projects.assert_findings(write(tmp_path, *shape))
    assert [f.symbol for f in report.findings if f.judged_by != "libclang"] == []


@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_nothing_at_fault_is_exported_afterwards(shape, nvcc, tmp_path):
    assert projects.apply(write(tmp_path, *shape)).remaining.is_clean
    toolchain.cuda(nvcc, "-Iinclude", "-shared", "a.cu", "-o", "a.so", cwd=tmp_path, std="c++20")
    exported = toolchain.exports(tmp_path / "a.so")
    assert "use(int*)" in exported
    assert [name for name in exported if "lib::" in name and "visit" not in name] == []


def test_a_trailing_return_type_in_a_parameter_makes_no_template(tmp_path):
    code = "int call(auto (*f)() -> int) { return f(); } // expect: definition-in-header unsafe"
    projects.assert_findings(write(tmp_path, code))


def test_an_abbreviated_kernel_needs_its_body(tmp_path):
    files = {
        "k.cuh": "#pragma once\n__global__ void clear(auto* cells);\n",
        "k.cu": '#include "k.cuh"\n__global__ void clear(auto* cells) { *cells = 0; }\n'
        "template __global__ void clear(int*);\n",
        "use.cu": '#include "k.cuh"\nvoid use(int* p) { clear<<<1, 1>>>(p); }\n',
    }
    report = projects.check(projects.write(tmp_path, files), select=("kernel-without-body",))
    assert [finding.symbol for finding in report.findings] == ["clear"]


def test_a_constrained_variable_template_is_a_constant(tmp_path):
    code = """
        template <class T> requires (sizeof(T) > 1) constexpr T a[] = {1}; // expect: host-only-constant
        template <std::integral T> constexpr T b[] = {1}; // expect: host-only-constant
        __device__ int at(std::integral auto i) { return a<int>[i] + b<int>[i]; }
        """
    projects.assert_findings(write(tmp_path, code))
