"""Shapes that differ from a plain fault, or from sound code, in one detail."""

import pytest

from tests import projects

DROPPED = "// expect: dropped-kernel-instantiation"
POINTER = "// expect: exposed-kernel-pointer"
NO_BODY = "// expect: kernel-without-body"
UNCAST = "// expect: uncast-kernel-pointer"
DUPLICATED = "// expect: duplicated-device-constant"
CLEAR = "template <class T, int N = 1> static __global__ void clear(T* t) { *t = 0; }\n"


def with_namesake(other, mark):
    return {
        "w.cuh": f"namespace lib {{ __device__ const float w[] = {{1, 2}}; }} {DUPLICATED} {mark}\n",
        "a.cu": '#include "w.cuh"\n',
        "b.cu": f"{other}\n",
    }


def on_host(code):
    return f"#ifndef __CUDA_ARCH__\n{code}\n#endif\n"


def reset(before, arguments="T", mark="no-fix", **others):
    launch = on_host(f"clear<{arguments}><<<1, 1>>>(p); {DROPPED} {mark}")
    text = f"{before}template <class T> __host__ __device__ void reset(T* p) {{\n{launch}}}\n"
    files = {name.replace("_", "."): content for name, content in others.items()}
    return {"clear.cuh": CLEAR, "reset.cuh": text, **files}


def launchers(first, second):
    declared = f"template <{first}> void run(K k); {POINTER}\ntemplate <{second}> void run(K k); {POINTER}\n"
    defined = (f"template <{h}> void run(K k) {{ k<<<1, 1>>>(); }}\n" for h in (second, first))
    return {"a.cuh": declared + "".join(defined)}


def kernels(header, a, b):
    files = {"k.cuh": header, "a.cu": a, "b.cu": b}
    hidden = "#pragma GCC visibility push(hidden)\n{}\n#pragma GCC visibility pop\n"
    start = {"k.cuh": "#pragma once\n"}
    return {n: start.get(n, '#include "k.cuh"\n') + hidden.format(t) for n, t in files.items()}


FILL = "template <class T> __global__ void fill(T* t) { *t = 0; }"
FILL_INT = "template <> __global__ void fill<int>(int* t)"


def prefer(statements, argument, given, mark=UNCAST):
    return {
        "a.cpp": "#include <cuda_runtime_api.h>\nvoid fill(int);\n"
        f"template <class K> static void prefer(K&& k) {{ {statements}\n"
        f"cudaFuncSetCacheConfig({argument}, cudaFuncCachePreferL1); {mark}\n}}\n"
        f"void use() {{ prefer({given}); }}\n"
    }


def view_of(fields, mark="// expect: host-device-launch unsafe"):
    return {
        "a.cu": f"""
        struct Ref {{ __host__ __device__ Ref(const Ref&); }};
        using Handle = Ref*;
        template <class T> struct Box {{ T item; }};
        template <class T> struct Owner {{ Ref ref; }};
        template <class T> struct View {{ {fields}; T* data; }};
        static __global__ void show(View<float> v) {{}}
        __host__ __device__ void run(View<float> v) {{ show<<<1, 1>>>(v); }} {mark}
        """
    }


def instantiated(instance, mark=f"{DROPPED} no-fix", more=""):
    return {
        "a.cu": f"{CLEAR}template <class T> void wipe(T* p) {{ clear<T><<<1, 1>>>(p); }}\n"
        "template <class T> void reset(T* p) { wipe(p); }\n"
        "template <class T> void idle(T*) {}\n"
        "template <class T> struct Pool { void drain(T* p) { wipe(p); } };\n"
        + on_host(f"template {instance}; {mark}")
        + more
    }


def included_source(text, includers=("a", "b")):
    return {"common.cu": text} | {
        f"{name}.cu": f'#include "common.cu"\nvoid {name}() {{ set(1); }}\n' for name in includers
    }


def by_pointer(rest, user, mark="", pointer="T*"):
    return {
        "a.cuh": f"""
        template <class T> static void put(T& to, {rest} v) {{ cudaMemcpyToSymbol(to, &v, 4); }}
        template <class T> static void put({pointer} to, {rest} v) {{}}
        static __device__ int count;
        struct Buffer {{ int* data; int items[4]; }};
        inline void set{user} {mark}
        """
    }


SYMBOL = "// expect: exposed-device-symbol"
SETTER = "static __constant__ int n;\ninline void set(int v) { cudaMemcpyToSymbol(n, &v, 4); }"
INCLUDE = '#include "clear.cuh"\n'
SIZE = "namespace lib { constexpr int size = 1; }"

SHAPES = {
    "a namesake with no initializer": with_namesake(
        "namespace lib { __device__ float w[64]; }", "unsafe"
    ),
    "a namesake that a dependency defines": with_namesake(
        "namespace lib { extern __device__ float w[64]; }", "unsafe"
    ),
    "a namesake in another namespace": with_namesake("__device__ float w[64];", ""),
    "a namesake that another program declares": {
        "c.cuh": f"#define CONSTANT __device__ constexpr {DUPLICATED}\nCONSTANT int v[] = {{1}};\n",
        "a.cu": '#include "c.cuh"\nnamespace n { CONSTANT int w[] = {1}; }\nint main() {}\n',
        "tests/b.cu": "namespace n { extern int w[]; }\n",
    },
    "kernel included for the host": reset(on_host(INCLUDE)),
    "kernel included for each pass": reset(on_host(INCLUDE) + INCLUDE, mark=""),
    "kernel that the source includes for the host": reset(
        "", a_cu=on_host(INCLUDE) + '#include "reset.cuh"\n'
    ),
    "kernel that the source includes": reset("", mark="", a_cu=INCLUDE + '#include "reset.cuh"\n'),
    "argument declared for the host": reset(INCLUDE + on_host(SIZE), "T, lib::size"),
    "argument included for the host": reset(
        INCLUDE + on_host('#include "size.h"'), "T, lib::size", size_h=SIZE
    ),
    "argument defined for the host": reset(INCLUDE + on_host("#define SIZE 1"), "T, SIZE"),
    "argument defined for each pass": reset(INCLUDE + "#define SIZE 1\n", "T, SIZE", mark=""),
    "argument from a dependency of the host": reset(
        INCLUDE + on_host("#include <dep/size.h>"), "T, dep::size"
    ),
    "overloads for a type and a value": launchers("class P, class K", "int N, class K"),
    "overloads for two values": launchers("bool B, class K", "int N, class K"),
    "overloads for two conditions": launchers(
        "class K, std::enable_if_t<is_small<K>, int> N",
        "class K, std::enable_if_t<!is_small<K>, int> N",
    ),
    "one head in two spellings": {
        "a.cuh": f"""
        using Count = int;
        template <Count, typename K = void> void run(K k); {POINTER}
        template <int N, class Kernel> void run(Kernel k) {{ k<<<1, N>>>(); }}
        """
    },
    "members that differ in their heads": {
        "a.cuh": f"""
        template <class T> struct Queue {{
          template <class P> void run(void (*k)());
          template <int N> void run(void (*k)()); {POINTER}
          void run(void (*k)()); {POINTER}
        }};
        template <class T> void Queue<T>::run(void (*k)()) {{ k<<<1, 1>>>(); }}
        template <class T> template <int N> void Queue<T>::run(void (*k)()) {{ k<<<1, N>>>(); }}
        template <class T> template <class P> void Queue<T>::run(void (*k)()) {{}}
        """
    },
    "the body of another head": kernels(
        "template <int N> __global__ void fill(int* t);\n"
        "template <class T> __global__ void fill(int* t) { *t = T{}; }",
        f"void a() {{ fill<1><<<1, 1>>>(nullptr); }} {NO_BODY} unsafe",
        "template <int N> __global__ void fill(int* t) { *t = N; }\n"
        "template __global__ void fill<1>(int*);",
    ),
    "a specialization that a source declares": kernels(
        FILL,
        f"{FILL_INT}; {NO_BODY} no-fix\nvoid a() {{ fill<int><<<1, 1>>>(nullptr); }}",
        f"{FILL_INT} {{}}",
    ),
    "a specialization that its own source declares": kernels(
        FILL, "", f"{FILL_INT};\n{FILL_INT} {{}}"
    ),
    "a forwarded kernel": prefer("", "std::forward<K>(k)", "&fill"),
    "a copy of a kernel": prefer("auto own = std::move(k);", "own", "&fill"),
    "a forwarded address": prefer("", "std::forward<K>(k)", "(const void*) fill", mark=""),
    "a copy that is cast": prefer("auto own = (const void*) k;", "own", "&fill", mark=""),
    "a field with a copy constructor": view_of("Ref ref"),
    "an array of such fields": view_of("Ref refs[2]"),
    "such a field in a field": view_of("Owner<T> owner"),
    "such a field in a template": view_of("Box<Ref> box"),
    "pointers to such a class": view_of("Ref* a; Ref& b; Handle c; static Ref d", mark=""),
    "a table of function pointers": {
        "a.cuh": "__device__ inline int one() { return 1; }\n"
        f"__device__ int (*const table[])() = {{one}}; {DUPLICATED}\n"
        f"__device__ int (*const only)() = one; {DUPLICATED}\n"
    },
    "a launcher instantiated for the host": instantiated("void wipe<int>(int*)"),
    "its caller instantiated for the host": instantiated("void reset(int*)"),
    "a class instantiated for the host": instantiated("struct Pool<int>"),
    "a member instantiated for the host": instantiated("void Pool<int>::drain(int*)"),
    "a kernel instantiated for the host": instantiated("__global__ void clear<int>(int*)"),
    "no launcher instantiated for the host": instantiated("void idle<int>(int*)", mark=""),
    "a launcher that both passes use": instantiated(
        "void wipe<int>(int*)", mark="", more="void use(int* p) { reset(p); }"
    ),
    "a symbol in a source that two include": included_source(
        f"{SETTER} // expect: per-source-device-symbol unsafe\n"
    ),
    "a symbol in a source that one includes": included_source(f"{SETTER}\n", "a"),
    "a source that makes two programs": included_source("void set(int) {}\nint main() {}\n"),
    "a function in a source that two include": included_source(
        "void set(int) {} // expect: definition-in-header\n"
    ),
    "an address beside a reference": by_pointer("const T&", "() { put(&count, 1); }"),
    "a pointer beside a reference": by_pointer("int", "(int* p) { put(p, 1); }"),
    "a pointer and its value": by_pointer("const T&", "(int* p, int v) { put(p, v); }"),
    "an array": by_pointer("int", "(int (&a)[4]) { put(a, 1); }"),
    "a field that is a pointer": by_pointer("int", "(Buffer& b) { put(b.data, 1); }"),
    "a field that is an array": by_pointer("int", "(Buffer& b) { put(b.items, 1); }"),
    "two pointers": by_pointer("const T&", "(int*& p, int* v) { put(p, v); }", SYMBOL),
    "a reference beside a pointer": by_pointer("int", "(int& r) { put(r, 1); }", SYMBOL),
    "a pointer that would gain const": by_pointer(
        "int", "(int* p) { put(p, 1); }", SYMBOL, "const T*"
    ),
    "a kernel that is its own test": {
        "l.cuh": f"""
        void (*fallback())();
        template <class K> void run(K tuned) {{ (tuned ?: fallback())<<<1, 1>>>(); }} {POINTER}
        """
    },
    "a constant that is declared and defined": {
        "a.cu": """
        extern const float taps[2];
        const float taps[2] = {1, 2}; // expect: host-only-constant unsafe
        __device__ float tap(int i) { return taps[i]; }
        """
    },
}


@pytest.mark.parametrize("name", SHAPES)
def test_shape(name, tmp_path):
    projects.assert_findings(projects.write(tmp_path, SHAPES[name]))
