"""Code in which an obvious fix would be wrong, or a finding is easy to miss."""

import pytest

from tests import projects, toolchain

POINTER = "// expect: exposed-kernel-pointer"
KERNEL = "// expect: exposed-kernel"
CACHE = "// expect: exposed-launch-cache"
COPIED = "// expect: duplicated-device-constant"
DROPPED = "// expect: dropped-kernel-instantiation"
UNCAST = "// expect: uncast-kernel-pointer"
LAUNCH = "cudaLaunchKernel(k, 1, 1, 0, 0, 0);"

# Each of these compiles without a warning, before and after its fixes. `use.cu` is the source.
COMPILED = {
    "guards inside statements": f"""
        template <class T> static __global__ void clear(T*) {{}}
        template <class T> __host__ __device__ void after_if(T* t, int n) {{
          if (n)
        #ifndef __CUDA_ARCH__
            clear<T><<<1, 1>>>(t); {DROPPED}
        #else
            *t = 0;
        #endif
        }}
        template <class T> __host__ __device__ void as_else(T* t, int n) {{
          if (n) {{ *t = 0; }}
        #ifndef __CUDA_ARCH__
          else {{ clear<T><<<1, 1>>>(t); }} {DROPPED}
        #endif
        }}
        template <class T> __host__ __device__ void as_case(T* t, int n) {{
          switch (n) {{
        #if !defined(__CUDA_ARCH__) || defined(LIB_CDP)
          case 1: clear<T><<<1, 1>>>(t); break; {DROPPED}
        #endif
          default: *t = 0;
          }}
        }}
        void use(int* t) {{ after_if(t, 1); as_else(t, 1); as_case(t, 1); }}
        """,
    "a signature from a macro": f"""
        #define SIGNATURE(name) void name(void (*k)()) {POINTER}
        inline SIGNATURE(a) {{ k<<<1, 1>>>(); }}
        static SIGNATURE(b) {{ k<<<1, 1>>>(); }}
        void use() {{ a(nullptr); b(nullptr); }}
        """,
    "a declaration inside a macro call": f"""
        #define WRAP(...) __VA_ARGS__
        WRAP(template <class K> void run(K k) {{ k<<<1, 1>>>(); }}) {POINTER}
        #define DEFINE(name) template <class T> __global__ void name(T*) {{}} {KERNEL}
        DEFINE(fill)
        """,
    "a weak kernel": f"__attribute__((weak)) __global__ void fill(int*) {{}} {KERNEL}",
    "a macro that is undefined again": f"""
        #define LOCAL __attribute__((visibility("hidden")))
        template <class K> LOCAL void before(K k) {{ k<<<1, 1>>>(); }}
        #undef LOCAL
        template <class K> void after(K k) {{ k<<<1, 1>>>(); }} {POINTER}
        """,
    "constants after their class": """
        __device__ constexpr struct Query { int all[2]; } query{}; // expect: duplicated-device-constant
        constexpr struct Point { int all[2]; } origin = {{1, 2}}; // expect: host-only-constant
        __device__ const int (taps)[2] = {1, 2}; // expect: duplicated-device-constant
        __device__ inline int at(int i) { return origin.all[i] + query.all[i] + taps[i]; }
        """,
    "a kernel in a variable": f"""
        template <class T> static __global__ void tile(T*) {{}}
        template <class T> struct Op {{
          static constexpr auto kernel = tile<T>;
          static auto get() {{ return kernel; }} {POINTER}
          static void run(T* t) {{ kernel<<<1, 1>>>(t); }}
        }};
        template <class T> constexpr auto entry = tile<T>;
        template <class T> const void* find() {{ return (const void*) entry<T>; }} {POINTER}
        """,
    "through the standard library": f"""
        #include <cstring>
        #include <functional>
        template <class K> void set(K k) {{ cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }} {POINTER}
        template <class K> void b(K k) {{ std::invoke(set<K>, k); }} {POINTER}
        template <class K> void c(K from) {{ void* k; memcpy(&k, &from, sizeof k); {LAUNCH} }} {POINTER}
        """,
}

JUDGED = {
    "after a trailing requires-clause": {
        "a.h": f"""
            template <class T> void f(T) requires(sizeof(T) > 1) {{}}
            template <class K> void g(K k) requires requires(K a) {{ a(); }} {{ {LAUNCH} }} {POINTER}
            template <class K> void h(K k) {{ {LAUNCH} }} {POINTER}
            """
    },
    "bodies that some sources do not see": {
        "a.h": f"""
            void single_file(const void* k); {POINTER} unsafe
            #ifdef LIB_IMPLEMENTATION
            void single_file(const void* k) {{ {LAUNCH} }}
            #endif
            template <class T> void cuda_only(const void* k); {POINTER} unsafe
            #ifdef __CUDACC__
            template <class T> void cuda_only(const void* k) {{ {LAUNCH} }}
            #endif
            template <class T> void special(const void* k) {{ {LAUNCH} }} {POINTER} unsafe
            template <> void special<int>(const void* k);
            template <class T> struct Outer {{ struct Inner {{ void go(const void* k) {{ {LAUNCH} }} }}; }}; {POINTER} no-fix
            extern template struct Outer<int>;
            """
    },
    "a declaration in a block": {
        "a.cu": f"void run(void (*k)(unsigned)) {{ k<<<1, 1>>>(0); }} {POINTER} unsafe",
        "b.cu": "void f() { extern void run(void (*)(unsigned int)); run(nullptr); }",
    },
    "a table macro that two sources use": {
        "a.cuh": f"#define TABLE(name, ...) __constant__ const int name[] = {{__VA_ARGS__}} {COPIED} unsafe\nTABLE(primes, 2, 3);",
        "a.cu": '#include "a.cuh"\nTABLE(table, 1);',
        "b.cu": '#include "a.cuh"\nTABLE(table, 2);',
    },
    "constants that differ in roundabout ways": {
        "a.cuh": f"""
            #ifdef LIB_DOUBLE
            using real = double;
            #else
            using real = float;
            #endif
            __device__ constexpr real a[2] = {{1, 2}}; {COPIED} unsafe
            constexpr int size() {{ return LIB_N; }}
            __device__ constexpr int b[1] = {{size()}}; {COPIED} unsafe
            __constant__ const float c[4] = {{}}; {COPIED} unsafe
            template <class T> static void upload(const T& s, void* p) {{ cudaMemcpyToSymbol(s, p, sizeof s); }}
            static void fill(float* p) {{ upload(c, p); }}
            extern __constant__ const int linked[2];
            __constant__ const int linked[2] = {{1, 2}};
            """
    },
    "limits of the language and of the build": {
        "shim.h": "#ifndef CHAR_BIT\n#define CHAR_BIT 8\n#endif",
        "a.cuh": f"""
            #include "shim.h"
            __device__ constexpr int a[] = {{CHAR_BIT, INT_MAX}}; {COPIED}
            __device__ constexpr int b[] = {{TILE_MAX}}; {COPIED} unsafe
            """,
    },
    "hazards in Python": {
        "cccl-fix.toml": "support-header = 'lib/support.h'",
        "lib/k.cuh": f"template <class T> __global__ void fill(T*) {{}} {KERNEL} unsafe",
        "a.cu": f"void run(void (*k)()) {{ k<<<1, 1>>>(); }} {POINTER} unsafe",
        "m.py": "m = cupy.RawModule(code='#include <lib/k.cuh>')\nf = getattr(ctypes.CDLL('a.so'), '_Z3runPFvvE')",
    },
    "code that is also a string": {
        "a.cuh": "#define BOTH(...) __VA_ARGS__ inline const char* text = #__VA_ARGS__;\n"
        f"BOTH(template <class T> __global__ void fill(T*) {{}}) {KERNEL} unsafe"
    },
    "a header inside a block": {
        "a.cuh": f"inline void run(void (*k)()) {{ k<<<1, 1>>>(); }} {POINTER} unsafe",
        "a.cu": 'extern "C" {\n#include "a.cuh"\n}',
    },
    "no main": {
        "a.cu": f"template <class K> void a(K k) {{ k<<<1, 1>>>(); }} {POINTER}\nnamespace cli {{ int main() {{ return 0; }} }}",
        "b.cu": f"template <class K> void b(K k) {{ k<<<1, 1>>>(); }} {POINTER}\n#ifdef STANDALONE\nint main() {{}}\n#endif",
    },
    "launches": {
        "a.cu": """
            struct Counted { __host__ __device__ Counted(const Counted&) {} };
            template <class T> struct Box { T item; };
            static __global__ void unbox(Box<Counted>) {}
            __host__ __device__ void f(Box<Counted> b) { unbox<<<1, 1>>>(b); } // expect: host-device-launch unsafe
            template <class... A> static __global__ void any(A...) {}
            template <class T> __host__ __device__ void g(T t) { any<T><<<1, 1>>>(t, 1); } // expect: host-device-launch no-fix
            """
    },
    "a local reference": {
        "a.cu": """
            constexpr int four = 4; // expect: host-only-constant
            static __global__ void k(const int** q) { const int& r = four; *q = &r; }
            """
    },
}


@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize("header", COMPILED.values(), ids=COMPILED)
def test_the_fixed_code_compiles_without_a_warning(header, nvcc, tmp_path):
    files = {"lib.cuh": header + "\n", "use.cu": '#include "lib.cuh"\n'}
    projects.assert_findings(projects.write(tmp_path, files))
    assert projects.apply(tmp_path).remaining.is_clean
    toolchain.cuda(nvcc, "-dc", "use.cu", cwd=tmp_path)


@pytest.mark.parametrize("files", JUDGED.values(), ids=JUDGED)
def test_findings_and_their_safety(files, tmp_path):
    projects.assert_findings(projects.write(tmp_path, files))


def test_a_header_that_c_includes_gets_c_casts(tmp_path):
    header = f"""
        #include <cuda_runtime_api.h>
        typedef void (*kernel_t)(int*);
        static inline void f(kernel_t* all, kernel_t k, struct cudaFuncAttributes* a) {{
          cudaFuncGetAttributes(a, all[0]); {UNCAST}
          cudaFuncGetAttributes(a, *k); {UNCAST}
        }}
        """
    projects.write(tmp_path, {"a.h": header, "use.c": '#include "a.h"\n'})
    projects.assert_findings(tmp_path)
    projects.apply(tmp_path)
    include = toolchain.toolkit_folder(toolchain.compilers()[0], "cuda_runtime_api.h")
    for compiler in ("gcc", "g++"):
        toolchain.run(compiler, "-Werror", f"-I{include}", "-fsyntax-only", "use.c", cwd=tmp_path)
