import re

import pytest

from tests import projects, toolchain

OWN_LAUNCHER = """
    #pragma once
    namespace lib {
    struct __attribute__((visibility("hidden"))) chevrons {
      dim3 grid, block; size_t bytes; cudaStream_t stream;
      __host__ __device__ chevrons(dim3 g, dim3 b, size_t n, cudaStream_t s) : grid(g), block(b), bytes(n), stream(s) {}
      template <class K, class... A>
      __host__ __device__ void go(K k, const A&... a) const {
    #ifdef __CUDA_ARCH__
        cudaLaunchDevice((void*) k, cudaGetParameterBuffer(64, (sizeof(a) + ...)), grid, block, bytes, stream);
    #else
        k<<<grid, block, bytes, stream>>>(a...);
    #endif
      }
    };
    }
    """


def test_findings(tmp_path):
    projects.assert_findings(projects.copy_case("launches", tmp_path))


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_the_fault_is_real(nvcc, tmp_path):
    projects.copy_case("launches", tmp_path)
    with pytest.raises(AssertionError, match="user-provided copy-constructor"):
        toolchain.cuda(nvcc, "-Iinclude", "-dc", "main.cu", cwd=tmp_path)
    toolchain.cuda(nvcc, "-Iinclude", "-ptx", "main.cu", cwd=tmp_path, strict=False)
    assert "guarded_kernel" not in (tmp_path / "main.ptx").read_text()


@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize(
    ("rdc", "host"), [("false", "g++"), ("true", "g++"), ("true", toolchain.CLANG)]
)
def test_every_kernel_gets_device_code(nvcc, rdc, host, tmp_path):
    projects.apply(projects.copy_case("launches", tmp_path), unsafe=True)
    toolchain.cuda(
        nvcc, "-Iinclude", f"-rdc={rdc}", "--keep", "-c", "main.cu", cwd=tmp_path, host=host
    )
    ptx = (tmp_path / "main.ptx").read_text()
    entries = " ".join(re.findall(r"\.entry (\S+)", ptx))
    for kernel in ("addINS_7Counted", "unwrap", "guarded_kernel", "targeted_kernel"):
        assert kernel in entries
    assert ("LaunchDevice" in ptx) == (rdc == "true")


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_the_projects_own_launcher_is_used_with_the_same_conversions(nvcc, tmp_path):
    files = {
        "include/lib/chevrons.cuh": OWN_LAUNCHER,
        "include/lib/sum.cuh": """
            #include <lib/chevrons.cuh>
            template <class It> static __global__ void sum(It it, double scale, int* out) { *out = *it * scale; }
            template <class It>
            __host__ __device__ void reduce(It it, int* out) { sum<It><<<1, 32>>>(it, 2, out); }
            """,
        "use.cu": """
            #include <lib/sum.cuh>
            struct C { __host__ __device__ C() {} __host__ __device__ C(const C&) {} __device__ int operator*() { return 1; } };
            void use(int* out) { reduce(C{}, out); }
            """,
    }
    before = projects.snapshot(projects.write(tmp_path, files))
    projects.apply(tmp_path, unsafe=True)
    after = projects.snapshot(tmp_path)
    assert list(after) == list(before)
    launch = b"::lib::chevrons(1, 32, 0, 0).go(sum<It>, it, static_cast<double>(2), out);"
    assert launch in after["include/lib/sum.cuh"]
    toolchain.cuda(nvcc, "-Iinclude", "-dc", "use.cu", cwd=tmp_path)
