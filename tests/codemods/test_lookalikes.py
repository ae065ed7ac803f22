"""Faults that resemble harmless code, by a name, a copy or a base."""

import pytest

from tests import projects

DEFINED = "// expect: definition-in-header"


def written(root, header, suffix="cu", a="", b=""):
    files = {
        "include/lib/lib.h": f"#pragma once\n#include <cuda.h>\nnamespace lib {{\n{header}\n}}\n",
        f"a.{suffix}": f"#include <lib/lib.h>\n{a}\n",
        f"b.{suffix}": f"#include <lib/lib.h>\n{b}\n",
    }
    return projects.write(root, files)


@pytest.mark.parametrize(
    "header",
    [
        f"CUDA_MEMCPY2D make_copy() {{ return {{}}; }} {DEFINED}",
        f"class texture {{}};\ntexture* sky = nullptr; {DEFINED} unsafe",
        f"struct Worker {{ int main(); }};\nint Worker::main() {{ return 0; }} {DEFINED}",
    ],
)
def test_definition_with_a_special_name(tmp_path, header):
    projects.assert_findings(written(tmp_path, header, "cpp"))


@pytest.mark.parametrize(("test", "mark"), [("__CUDA_ARCH__ < 600", DEFINED), ("LIB_SHIMS", "")])
def test_definition_for_older_gpus(tmp_path, test, mark):
    header = f"""#if defined(__CUDA_ARCH__) && {test}
        __device__ double add(double* p, double v) {{ return *p += v; }} {mark}
        #endif"""
    projects.assert_findings(written(tmp_path, header))


@pytest.mark.parametrize(
    ("specifier", "mark"), [("", "// expect: host-only-constant"), ("constexpr", "")]
)
def test_constant_with_a_copy_constructor(tmp_path, specifier, mark):
    header = f"""struct Color {{
          float r;
          __host__ __device__ constexpr Color(float red) : r(red) {{}}
          __host__ __device__ {specifier} Color(const Color& other) : r(other.r) {{}}
        }};
        constexpr Color black{{0}}; {mark}
        __device__ inline Color shade() {{ return black; }}"""
    projects.assert_findings(written(tmp_path, header))


@pytest.mark.parametrize(
    ("header", "symbol"),
    [
        (
            """struct Job { void (*kernel)(); };
            struct Queue { friend Queue& operator<<(Queue& q, Job j) { j.kernel<<<1, 1>>>(); return q; } };
            template <class... J> void submit(Queue& q, J... jobs) { (q << ... << jobs); }""",
            "lib::submit",
        ),
        (
            """struct Node : cudaKernelNodeParams {
              explicit Node(void* k) : cudaKernelNodeParams{k, 1, 1, 0, nullptr, nullptr} {}
              void add_to(cudaGraph_t g) const { cudaGraphAddKernelNode(nullptr, g, nullptr, 0, this); }
            };
            inline void add(cudaGraph_t g, void* k) { Node(k).add_to(g); }""",
            "lib::add",
        ),
    ],
)
def test_caller_through_a_fold_or_a_base(tmp_path, header, symbol):
    assert symbol in {each.symbol for each in projects.check(written(tmp_path, header)).findings}


def test_own_function_ref_calls_a_launcher(tmp_path):
    header = """struct TaskRef { template <class F> TaskRef(F& f); void operator()() const; };
        void repeat(TaskRef task);
        template <class K> struct Launch { K kernel; void operator()() const { kernel<<<1, 1>>>(); } };
        template <class K> void bench(K kernel) { Launch<K> one{kernel}; repeat(one); }"""
    findings = projects.check(written(tmp_path, header)).findings
    (launch,) = (each for each in findings if each.symbol == "lib::Launch::operator()")
    assert launch.fix is None


@pytest.mark.parametrize(
    ("statement", "rules"),
    [
        ("cuMemcpyHtoD((CUdeviceptr) at, host, 16);", ["per-source-device-symbol"]),
        ("cuMemcpyDtoH(host, (CUdeviceptr) at, 16);", []),
    ],
)
def test_unknown_function_may_write_to_a_symbols_address(tmp_path, statement, rules):
    header = f"""static __constant__ float taps[4] = {{1}};
        inline void sync(float* host) {{ void* at; cudaGetSymbolAddress(&at, taps); {statement} }}"""
    source = "static __global__ void k(float* p) { *p = lib::taps[threadIdx.x]; }\n"
    source += "void NAME(float* p) { lib::sync(p); k<<<1, 1>>>(p); }"
    root = written(tmp_path, header, a=source.replace("NAME", "a"), b=source.replace("NAME", "b"))
    assert [each.rule for each in projects.check(root).findings] == rules


def test_cxx_api_that_is_included_too_late(tmp_path):
    source = """#include <cuda_runtime_api.h>
        void early(cudaFuncAttributes* a, void (*k)()) { cudaFuncGetAttributes(a, k); } // expect: uncast-kernel-pointer
        #include <cuda_runtime.h>
        void late(cudaFuncAttributes* a, void (*k)()) { cudaFuncGetAttributes(a, k); }"""
    projects.assert_findings(
        projects.write(tmp_path, {"ask.cpp": source}), ignore=["exposed-kernel-pointer"]
    )


@pytest.mark.parametrize(
    "header",
    [
        f"#if defined(__linux__) && defined(__x86_64__)\nint ticks() {{ return 0; }} {DEFINED}\n#endif",
        f"""struct Vec {{ using Truth = bool; explicit operator Truth() const; }};
        Vec::operator bool() const {{ return true; }} {DEFINED} unsafe""",
        """#ifdef __CUDA_ARCH__
        constexpr float fast[2] = {1, 2}; // expect: host-only-constant unsafe
        template <class T> __device__ T at(int i) { return fast[i]; }
        #endif""",
        """constexpr int block_for(int bytes) { return 1024 / bytes; }
        template <int N> static __global__ void kernel() {}
        template <class T> __host__ __device__ void fill() {
        #ifndef __CUDA_ARCH__
          kernel<block_for(sizeof(T))><<<1, 1>>>(); // expect: dropped-kernel-instantiation unsafe
        #endif
        }""",
    ],
)
def test_code_that_one_pass_or_spelling_lacks(tmp_path, header):
    projects.assert_findings(written(tmp_path, header))


def test_pragma_around_only_the_declaration(tmp_path):
    header = """#pragma GCC visibility push(hidden)
        template <class T> __global__ void clear(T* p); // expect: exposed-kernel
        #pragma GCC visibility pop
        template <class T> __global__ void clear(T* p) { *p = T{}; }"""
    (finding,) = projects.assert_findings(written(tmp_path, header)).findings
    assert sum(b"push(hidden)" in edit.text for edit in finding.fix.edits) == 1


def test_shared_getter_of_a_per_source_variable(tmp_path):
    header = """static __constant__ float gain;
        inline const float& symbol() { return gain; }
        static inline void set(float value) { cudaMemcpyToSymbol(symbol(), &value, 4); }"""
    source = "static __global__ void k(float* p) { *p = lib::gain; }\n"
    source += "void NAME(float* p) { lib::set(2); k<<<1, 1>>>(p); }"
    root = written(tmp_path, header, a=source.replace("NAME", "a"), b=source.replace("NAME", "b"))
    found = [(each.rule, each.symbol) for each in projects.check(root).findings]
    assert found == [("per-source-device-symbol", "lib::symbol")]
