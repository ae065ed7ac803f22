import pytest

from tests import projects, toolchain

HEADER = """
    #pragma once
    #include <cuda_runtime_api.h>
    #include "entry.h"

    #define CHECKED(call) (static_cast<void>(call))

    template <class T> static void stub(T*) {}
    struct Plan { Alias entry; };

    static inline void all(Alias entry, Plan plan, const void* erased, void** args)
    {
      int blocks = 0;
      cudaFuncAttributes attributes;
      typedef void (*Local)(int*);
      Local local = entry;
      auto deduced = &stub<int>;
      cudaFuncGetAttributes(&attributes, entry); // expect: uncast-kernel-pointer
      cudaFuncSetCacheConfig(local, cudaFuncCachePreferL1); // expect: uncast-kernel-pointer
      CHECKED(cudaFuncSetAttribute(plan.entry, cudaFuncAttributeMax, 0)); // expect: uncast-kernel-pointer
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, stub<int>, 1, 0); // expect: uncast-kernel-pointer
      cudaLaunchKernel(deduced, dim3(), dim3(), args); // expect: uncast-kernel-pointer
      cudaFuncSetCacheConfig(erased, cudaFuncCachePreferL1);
      cudaFuncSetCacheConfig((const void*) entry, cudaFuncCachePreferL1);
    #ifdef __CUDACC__
      cudaFuncGetAttributes(&attributes, entry);
    #endif
    }
    """
RUNTIME = """
    #include <query.h>
    static int right = 0;
    static cudaError_t note(const void* f) { right += f == (const void*) stub<int>; return cudaSuccess; }
    extern "C" {
    cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, const void* f) { return note(f); }
    cudaError_t cudaFuncSetCacheConfig(const void* f, cudaFuncCache) { return note(f); }
    cudaError_t cudaFuncSetAttribute(const void* f, cudaFuncAttribute, int) { return note(f); }
    cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int*, const void* f, int, size_t) { return note(f); }
    cudaError_t cudaLaunchKernel(const void* f, dim3, dim3, void**, size_t, cudaStream_t) { return note(f); }
    }
    int main() { all(stub<int>, {stub<int>}, (const void*) stub<int>, nullptr); return right != 7; }
    """
CALL = "static inline void f(void (*k)()) { cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }\n"


@pytest.mark.parametrize("host", ["g++", toolchain.CLANG])
def test_the_runtime_gets_the_kernels_own_address(host, tmp_path):
    aliases = (
        "using Entry = void(int*);\ntemplate <class T> using To = T*;\nusing Alias = To<Entry>;\n"
    )
    files = {"include/query.h": HEADER, "include/entry.h": aliases, "main.cpp": RUNTIME}
    projects.assert_findings(projects.write(tmp_path, files))
    projects.apply(tmp_path)
    toolkit = toolchain.toolkit_folder(toolchain.compilers()[0], "cuda_runtime_api.h")
    flags = ["-Wall", "-Wextra", "-Werror", "-Iinclude", "-isystem", toolkit]
    toolchain.run(host, *flags, "main.cpp", "-o", "main", cwd=tmp_path)
    toolchain.run("./main", cwd=tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        {"a.h": f"#include <cuda_runtime.h>\n#include <cuda_runtime_api.h>\n{CALL}"},
        {
            "a.h": f'#include "b.h"\n#include <cuda_runtime_api.h>\n{CALL}',
            "b.h": "#include <cuda_runtime.h>",
        },
        {"a.cu": f"#include <cuda_runtime_api.h>\n{CALL}"},
        {"a.h": f"#include <cuda_runtime_api.h>\n#if defined(__NVCC__)\n{CALL}#endif\n"},
        {
            "a.h": f"#include <cuda_runtime_api.h>\n#ifndef __CUDACC__\n#error use nvcc\n#endif\n{CALL}"
        },
        {
            "a.h": f"#include <cuda_runtime_api.h>\n{CALL}static void g(void (*k)()) {{ k<<<1, 1>>>(); }}"
        },
        {"a.h": CALL},
    ],
)
def test_no_finding_where_the_overloads_are_in_sight(files, tmp_path):
    assert projects.check(projects.write(tmp_path, files)).is_clean


@pytest.mark.parametrize(
    ("argument", "source", "is_found"),
    [("k", "a.cpp", True), ("(const void*) k", "a.cpp", False), ("k", "a.cu", False)],
)
def test_a_template_parameter_has_its_callers_types(argument, source, is_found, tmp_path):
    header = """
        #include <cuda_runtime_api.h>
        template <class K> static void inner(K k) { cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }
        template <class K> static void outer(K k) { inner(k); }
        """
    caller = f'#include "a.h"\nstatic void f(void (*k)()) {{ outer({argument}); }}\n'
    report = projects.check(projects.write(tmp_path, {"a.h": header, source: caller}))
    assert [f.symbol for f in report.findings] == ["inner"] * is_found
