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


KERNEL = "template <int N, class T> static __global__ void fill(T*) {}\n"
DROPPED = "// expect: dropped-kernel-instantiation"


def on_host_only(*statements):
    lines = "\n".join(statements)
    return f"template <class T> __host__ __device__ void f(T* p) {{\n#ifndef __CUDA_ARCH__\n{lines}\n#endif\n}}\n"


@pytest.mark.parametrize(
    ("before", "arguments", "outcome"),
    [
        ("enum { n = 2 };", "n, T", "no-fix"),
        ("enum class E { one };", "int(E::one), T", "no-fix"),
        ("union U { T t; };", "sizeof(U), T", "no-fix"),
        ("using namespace std;", "1, remove_cv_t<T>", "no-fix"),
        ("namespace s = std;", "1, s::remove_cv_t<T>", "no-fix"),
        ("struct Other { T t; };", "n, T", ""),
        ("using std::size_t;", "1, std::remove_cv_t<T>", ""),
    ],
)
def test_a_name_from_inside_the_guard_cannot_move_out(before, arguments, outcome, tmp_path):
    launch = f"fill<{arguments}><<<1, 1>>>(p); {DROPPED} {outcome}"
    header = f"constexpr int n = 1;\n{KERNEL}{on_host_only(before, launch)}"
    projects.assert_findings(projects.write(tmp_path, {"a.cuh": header}))


HELPERS = f"""{KERNEL}
template <class T> static void inner(T* p) {{ fill<1, T><<<1, 1>>>(p); }}
template <class T> static void outer(T* p) {{ inner(p); }}
namespace {{
template <class T> struct Filler {{ static void go(T* p) {{ fill<2, T><<<1, 1>>>(p); }} }};
}}
static void plain(int* p) {{ inner(p); }}
"""


@pytest.mark.parametrize(
    "function",
    [
        on_host_only(f"outer(p); {DROPPED} no-fix"),
        on_host_only(f"Filler<T>::go(p); {DROPPED} no-fix"),
        on_host_only("plain(p);"),
        on_host_only("outer(p);").replace("{\n", "{\n(void) fill<1, T>;\n", 1),
    ],
)
def test_a_kernel_behind_other_templates(function, tmp_path):
    projects.assert_findings(projects.write(tmp_path, {"a.cuh": HELPERS + function}))


BY_ARCHITECTURE = """
#ifdef __CUDA_ARCH__
#define ARCH __CUDA_ARCH__
#else
#define ARCH 0
#endif
#if ARCH >= 900
#define HAS_CLUSTERS
#define LANES 4
#elif ARCH
#define IS_OLD
#define LANES 2
#endif
#ifndef ON_DEVICE
#define ON_DEVICE 0
#endif
"""


@pytest.mark.parametrize("statement", ["fill<1, T><<<1, 1>>>(p);", "outer(p);"])
@pytest.mark.parametrize(
    ("condition", "count"),
    [
        ("!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900", 0),
        ("!defined(__CUDA_ARCH__) || defined(__CUDA_ARCH_FEAT_SM90_ALL)", 0),
        ("__CUDA_ARCH__ < 700", 0),
        ("!ARCH || ARCH == 900", 0),
        ("!ARCH || defined(HAS_CLUSTERS)", 0),
        ("!ARCH || LANES == 4", 0),
        ("!defined(IS_OLD)", 0),
        ("ARCH && ARCH < 900\n#else", 0),
        ("__CUDA_ARCH__ < 100", 1),
        ("!ARCH || (ARCH >= 900 && defined(WITH_LAUNCHES))", 1),
        ("!ARCH || (defined(HAS_CLUSTERS) && ON_DEVICE)", 1),
    ],
)
def test_one_architecture_that_sees_the_kernel_is_enough(condition, count, statement, tmp_path):
    function = (
        f"template <class T> static void f(T* p) {{\n#if {condition}\n{statement}\n#endif\n}}"
    )
    projects.write(tmp_path, {"a.cuh": BY_ARCHITECTURE + HELPERS + function})
    assert len(projects.check(tmp_path, rehearse=False).findings) == count


WHOLE = "#ifndef __CUDA_ARCH__\nvoid go(int* p) { fill<1, int><<<1, 1>>>(p); } %s\n#endif\n"


@pytest.mark.parametrize(
    ("code", "is_dropped"),
    [
        (WHOLE % f"{DROPPED} no-fix", True),
        (WHOLE % "" + "void keep() { (void) fill<1, int>; }", False),
        (WHOLE % "" + "template __global__ void fill<1, int>(int*);", False),
        (WHOLE.replace("#ifndef __CUDA_ARCH__", "#if __CUDA_ARCH__ != 750") % "", False),
    ],
)
def test_a_guard_around_the_whole_function(code, is_dropped, tmp_path):
    projects.assert_findings(projects.write(tmp_path, {"a.cu": KERNEL + code}))
    nvcc = toolchain.compilers()[0]
    toolchain.cuda(nvcc, "-arch=sm_90", "-ptx", "a.cu", cwd=tmp_path, strict=False)
    assert (".entry" not in (tmp_path / "a.ptx").read_text()) == is_dropped


BY_PASS = """
namespace pass {
#ifdef __CUDA_ARCH__
#define IS_DEVICE 1
constexpr bool on_device = true;
#else
#define IS_DEVICE 0
constexpr bool on_device = false;
#endif
__host__ __device__ constexpr bool is_device() { return IS_DEVICE; }
}
"""


@pytest.mark.parametrize(
    ("statement", "count"),
    [
        ("if constexpr (pass::on_device) *p = T{}; else GO", 1),
        ("if constexpr (!pass::is_device()) { GO }", 1),
        ("if constexpr (IS_DEVICE) { if (p) {} else {} } else if (p) GO", 1),
        ("if constexpr (!IS_DEVICE && sizeof(T) > 1) for (;;) GO", 1),
        ("if constexpr (!IS_DEVICE || sizeof(T) > 1) GO", 0),
        ("if constexpr (pass::on_device) return; if (p) GO", 0),
        ("if (!pass::on_device) { if constexpr (true) GO }", 0),
        ("(void) fill<1, T>; if constexpr (!pass::on_device) GO", 0),
    ],
)
def test_if_constexpr_can_keep_a_kernel_from_the_device_pass(statement, count, tmp_path):
    body = statement.replace("GO", "fill<1, T><<<1, 1>>>(p);")
    function = f"template <class T> static void f(T* p) {{ {body} }}"
    projects.write(tmp_path, {"a.cuh": BY_PASS + KERNEL + function})
    assert len(projects.check(tmp_path, rehearse=False).findings) == count


def test_a_launch_in_a_lambda(tmp_path):
    header = """
        template <class It> static __global__ void first(It) {}
        template <class It> static void run(It it)
        {
          auto both = [=] __host__ __device__ { first<It><<<1, 1>>>(it); }; // expect: host-device-launch unsafe
          auto host = [=] { first<It><<<1, 1>>>(it); };
        }
        """
    projects.assert_findings(projects.write(tmp_path, {"a.cuh": header}))
