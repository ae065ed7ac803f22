"""Shapes from ordinary projects. Each verdict was checked against nvcc or g++ once."""

import pytest

from tests import projects

JIT = "#include <nvJitLink.h> // expect: versioned-inline-wrapper"
UNCAST = "// expect: uncast-kernel-pointer"
POINTER = "// expect: exposed-kernel-pointer"
HOST_ONLY = "// expect: host-only-constant"
DROPPED = "// expect: dropped-kernel-instantiation"
C_API = "#include <cuda_runtime_api.h>\nusing Kernel = void (*)(int);\n"
CLEAR = "template <class T> static __global__ void clear(T* t) { *t = 0; }\n"


def prefer(parameter, argument, mark=UNCAST, before=""):
    call = f"cudaFuncSetCacheConfig({argument}, cudaFuncCachePreferL1); {mark}"
    return {"a.cpp": f"{C_API}static void prefer({parameter}) {{ {before}\n{call}\n}}\n"}


def overloaded(head, taken, mark):
    own = f"{head} cudaFuncSetCacheConfig({taken} k, cudaFuncCache);\n"
    return {"a.cpp": prefer("Kernel k", "k", mark)["a.cpp"].replace(C_API, C_API + own)}


def guarded(member, statement, more="", mark=f"{DROPPED} no-fix"):
    return {
        "a.cu": f"{CLEAR}template <class T> struct Job {{ T* t;\n"
        f"{member} {{ clear<T><<<1, 1>>>(t); }} }};\n{more}\n"
        "template <class T> __host__ __device__ void reset(T* p) {\n"
        f"#ifndef __CUDA_ARCH__\n{statement} {mark}\n#endif\n}}\n"
    }


def read_on_device(constants):
    return {"a.cu": f"{constants}\nstatic __global__ void k(double* o) {{ *o = 2 * c; }}\n"}


OVERLOADS = """
struct job {{}};
namespace other {{ struct job {{}}; }}
template <class K> void start(const job&, K kernel); {first}
template <class K> void start(const other::job&, K kernel); {second}
{definitions}
"""
LAUNCHING = "template <class K> void start(const other::job&, K kernel) { kernel<<<1, 1>>>(); }\n"
IDLE = "template <class K> void start(const job&, K kernel) {}\n"

SHAPES = {
    "overloads that differ in a namespace": {
        "a.cuh": OVERLOADS.format(first="", second=POINTER, definitions=IDLE + LAUNCHING)
    },
    "one of them defined elsewhere": {
        "a.cuh": OVERLOADS.format(first="", second=f"{POINTER} unsafe", definitions=LAUNCHING)
    },
    "an overload that another one beats": {
        "a.cuh": f"""
        struct Device {{ void* state; }};
        struct Job {{ Job(Device); const void* code; }};
        inline void check(const Device&, int) {{}}
        inline void check(const Job& job, int) {{ cudaLaunchKernel(job.code); }} {POINTER}
        inline void prepare(const Device& device) {{ check(device, 1); }}
        inline void prepare(const Job& job) {{ check(job, 1); }} {POINTER}
        """
    },
    "an overload that is only sometimes there": {
        "a.cuh": f"""
        struct Task {{ const void* code; }};
        struct Job : Task {{}};
        #ifdef DRY_RUN
        inline void start(const Job&) {{}}
        #endif
        inline void start(const Task& task) {{ cudaLaunchKernel(task.code); }} {POINTER}
        inline void submit(const Job& job) {{ start(job); }} {POINTER}
        """
    },
    "an object where another overload takes a kernel": {
        "a.cuh": f"""
        {CLEAR}
        struct Grid {{ int x, y; }};
        template <class... A> static void start(int stream, void (*k)(A...), A... a) {{ k<<<1, 1>>>(a...); }}
        template <class... A> static void start(int stream, Grid grid, void (*k)(A...), A... a) {{ k<<<1, 1>>>(a...); }}
        template <class N> void listed(N n, int* t) {{ start(0, {{n, n}}, clear<int>, t); }}
        template <class N> void moved(N n, int* t) {{ Grid grid{{n, n}}; start(0, std::move(grid), clear<int>, t); }}
        """
    },
    "an unread member with the name of another source's kernel": {
        "warp.cu": "static __global__ void resize(int*) {}\n",
        "params.hpp": "#include <base/params.hpp>\n"
        "struct Params : base::Params { void write(Storage& out) { out.put(resize); } };\n",
    },
    "a header beside the includer that goes by a longer name": {
        "cpu/Array.hpp": "struct Array {};\n",
        "cpu/kernel/Array.hpp": "void evaluate() {}\n",
        "cpu/kernel/blur.hpp": "#include <Array.hpp>\n",
        "cpu/Array.cpp": "#include <kernel/Array.hpp>\n",
        "cpu/blur.cpp": "#include <kernel/blur.hpp>\n",
    },
    "enumerations beside a kernel": {
        "a.cuh": f"""
        enum class Op {{ a, b }};
        struct Box {{}};
        template <class K, class... A> void run(const Box&, K k, A... a) {{ k<<<1, 1>>>(a...); }} {POINTER}
        template <class K> void run(K, const std::vector<Op>&, int) {{}}
        inline void plan(Op op) {{ run(0, {{op}}, 1); }}
        inline void plan_all(const std::vector<Op>& all) {{ run(0, all, 1); }}
        """
    },
    "a status from a table of launchers": {
        "a.cuh": f"""
        {CLEAR}
        enum Status {{ ok }};
        inline Status reset(int* t) {{ return start_or_fail(clear<int>, t); }}
        template <class K> static auto start_or_fail(K k, int* t) {{ k<<<1, 1>>>(t); return pick(k, ok); }}
        template <class K> static auto pick(K k, Status) {{ return k; }}
        """
    },
    "a class that the header only declares": {
        "mesh.cuh": f"struct Mesh {{ void run(void (*k)()) {{ k<<<1, 1>>>(); }} }}; {POINTER}\n",
        "use.cuh": "struct Mesh;\n"
        f"template <class K> void smooth(Mesh& mesh, K k) {{ mesh.run(k); }} {POINTER}\n",
    },
    "a method named like a string beside dlsym": {
        "a.cuh": f"struct Job {{ void kernel(void (*k)()) {{ k<<<1, 1>>>(); }} }}; {POINTER}\n",
        "b.cpp": 'void* find(void* library) { return dlsym(library, "kernel"); }\n',
    },
    "own handles of the driver": {"a.cpp": f"typedef void* CUmodule;\n{JIT} unsafe\n"},
    "own pointer to a function of the driver": {
        "a.cpp": f"{JIT} unsafe\nstatic int (*cuInit)(unsigned);\n"
    },
    "own version macro": {"a.cpp": f'#define CUDA_VERSION "12.4"\n{JIT} unsafe\n'},
    "own enumerator of the driver": {"a.cpp": f"enum {{ CUDA_SUCCESS }};\n{JIT} unsafe\n"},
    "the driver's names, only used": {"a.cpp": f"{JIT}\nint f(CUmodule) {{ return cuInit(0); }}\n"},
    "a like name beside cuda.h": {"a.cpp": f"#include <cuda.h>\n{JIT}\nvoid cuCheck(int);\n"},
    "own cuda.h": {"src/cuda.h": "int devices();\n", "src/a.cpp": f"{JIT} unsafe\n"},
    "own cuda.h in a folder": {
        "include/lib/cuda.h": "int devices();\n",
        "src/a.cpp": f"#include <lib/cuda.h>\n{JIT}\n",
    },
    "stubs for one release": {
        "a.cpp": f"{JIT} unsafe\n",
        "stubs.cpp": 'extern "C" int __nvJitLinkCreate_12_4() { return 0; }\n',
    },
    "nvJitLink.h named by a macro": {
        "a.cpp": "#define H <nvJitLink.h> // expect: versioned-inline-wrapper no-fix\n#include H\n"
    },
    "own overload for any kernel": overloaded("template <class F> int", "F*", ""),
    "own overload for one type": overloaded("int", "Kernel", f"{UNCAST} unsafe"),
    "own declaration of the C function": overloaded('extern "C" int', "const void*", UNCAST),
    "destructor under a guard": guarded("~Job()", "Job<T> job{p};"),
    "destructor of a field under a guard": guarded(
        "~Job()", "Outer<T> outer{{p}};", "template <class T> struct Outer { Job<T> job; };"
    ),
    "destructor of a base under a guard": guarded(
        "~Job()", "Heir<T> heir;", "template <class T> struct Heir : Job<T> {};"
    ),
    "functor under a guard": guarded("void operator()()", "Job<T>{p}();"),
    "functor that is not called": guarded("void operator()()", "Job<T> job{p};", mark=""),
    "kernel from a loop": prefer("std::vector<Kernel>& all", "k", before="for (auto k : all)"),
    "kernel from a map": prefer("std::map<int, Kernel>& all", "all.at(1)"),
    "kernel from an iterator": prefer("std::map<int, void (*)(int)>& all", "all.begin()->second"),
    "erased kernel from a map": prefer("std::map<Kernel, const void*>& all", "all.at(0)", ""),
    "erased kernel from a callable": prefer("std::function<void*(Kernel)> f", "f(0)", ""),
    "runtime's header left to the includer": {
        "a.hpp": "static void prefer(void (*k)()) {\n"
        f"cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); {UNCAST}\n}}\n",
        "a.cpp": '#include <cuda_runtime_api.h>\n#include "a.hpp"\n',
    },
    "overloads left to the includer": {
        "a.hpp": "static void prefer(void (*k)()) { cudaFuncSetCacheConfig(k, {}); }\n",
        "a.cpp": '#include <cuda_runtime.h>\n#include "a.hpp"\n',
    },
    "guarded launch in a host function": {
        "a.cu": f"{CLEAR}void reset(int* t) {{\n#ifndef __CUDA_ARCH__\n"
        f"clear<int><<<1, 1>>>(t); {DROPPED}\n#endif\n}}\n"
    },
    "scalar from the C library": read_on_device(f"const double c = atan(1.0); {HOST_ONLY} no-fix"),
    "scalar from such a scalar": read_on_device(
        f"int size();\nconst int b = size();\nconst int c = b + 1; {HOST_ONLY} no-fix"
    ),
    "scalar from a variable": read_on_device(f"int b = 4;\nconst int c = b; {HOST_ONLY} no-fix"),
    "scalar from the size of a variable": read_on_device("int b;\nconst int c = sizeof(b);"),
    "scalar from a variable's bare size": read_on_device("int b;\nconst int c = sizeof b;"),
    "scalar defined elsewhere": read_on_device(f"extern const int c; {HOST_ONLY} no-fix"),
    "scalar declared and defined": read_on_device("extern const int c;\nconst int c = 1;"),
    "object from a plain constructor": {
        "a.cu": "struct V { float x; V(float a) : x(a) {} };\n"
        f"const V c(0); {HOST_ONLY} no-fix\nstatic __global__ void k(V* o) {{ *o = c; }}\n"
    },
    "host function under the project's own guard": {
        "pass.h": "#ifdef __CUDA_ARCH__\n#define DEVICE 1\n#else\n#define DEVICE 0\n#endif\n",
        "a.cu": f'#include "pass.h"\n{CLEAR}void reset(int* t) {{\n#if !DEVICE\n'
        f"clear<int><<<1, 1>>>(t); {DROPPED}\n#endif\n}}\n",
    },
    "host function under another condition": {
        "a.cu": f"{CLEAR}#ifdef __CUDA_ARCH__\n#endif\nvoid reset(int* t) {{\n#ifdef WIPE\n"
        "clear<int><<<1, 1>>>(t);\n#endif\n}\n"
    },
    "kernel from a binding": prefer(
        "std::map<int, Kernel>& m", "k", before="for (auto [n, k] : m)"
    ),
    "kernel from a list": prefer("Kernel a, Kernel b", "k", before="for (auto k : {a, b})"),
    "kernel given to a generic lambda": {
        "a.cpp": f"{C_API}static void prefer(Kernel a) {{ auto set = [](auto k) {{\n"
        f"cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); {UNCAST}\n}}; set(a); }}\n"
    },
    "kernel as a template parameter": {
        "a.cpp": f"{C_API}template <Kernel K> static void prefer() {{\n"
        f"cudaFuncSetCacheConfig(K, cudaFuncCachePreferL1); {UNCAST}\n}}\n"
    },
    "kernel typed by decltype": {
        "a.cpp": f"{C_API}void fill(int);\nstatic void prefer(decltype(fill)* k) {{\n"
        f"cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); {UNCAST}\n}}\n"
    },
    "version macro of the build": {
        "a.cpp": f"{JIT} unsafe\n",
        "CMakeLists.txt": 'add_compile_definitions(CUDA_VERSION="12.4")\n',
    },
    "scalar from a constexpr call": read_on_device(
        "constexpr double sqrt(int) { return 2; }\nconst double c = sqrt(4);"
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_shape(name, tmp_path):
    projects.assert_findings(projects.write(tmp_path, SHAPES[name]))
