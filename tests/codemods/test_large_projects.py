"""Shapes that large projects have, where a loose reading floods the report or never ends."""

import pytest

from cccl_fix.workspace.limits import DECIDING_VALUES
from tests import projects

POINTER = "// expect: exposed-kernel-pointer"
SYMBOL = "// expect: exposed-device-symbol"
CACHE = "// expect: exposed-launch-cache"
UNSAFE_KERNEL = "// expect: exposed-kernel unsafe"
SET = "cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes)"


def derived(inside, mark="", call="start(value)"):
    return {
        "a.cuh": f"""
        #define BRING(name) using Base::name
        struct Base {{
          Base();
          template <class K> void start(K kernel) {{ kernel<<<1, 1>>>(); }} {POINTER}
        }};
        struct Job : Base {{
          {inside}
          template <class T> void run(T value) {{ {call}; }} {mark}
        }};
        """
    }


OWN_START = "template <class T> void start(T* data) {}"


def copying(user, mark=""):
    return {
        "a.cuh": f"""
        template <class T> struct Global {{ T value; }};
        struct View {{ int* data; }};
        template <class V> void copy(V& to, int value) {{ *to.data = value; }}
        template <class T> void copy(Global<T>& to, int value) {{ {SYMBOL}
          cudaMemcpyToSymbol(to, &value, sizeof value);
        }}
        {user} {mark}
        """
    }


def sized(size, launched, mark=""):
    return {
        "a.cuh": f"""
        static __global__ void fill() {{}}
        template <class K> static void allow(K k, int bytes) {{ if (bytes) {SET}; }}
        inline void run(int need) {{
          static int most = 0; {mark}
          {size}
          allow(fill, bytes);
          most = need;
          fill<<<1, 1, {launched}>>>();
        }}
        """
    }


def closed_by(test):
    return {
        "include/lib/a.hpp": f"""
        inline int sum(int count) {{
          int total = 0;
        #ifdef WITH_TASKS
          for_each_task(count, [&](int at) {{
        #else
          for (int at = 0; at < count; ++at)
        #endif
          {{ total += at; }}
        {test}
          }});
        #endif
          int twice = 2 * total;
          return twice;
        }}
        int after() {{ return 1; }} // expect: definition-in-header
        """
    }


def member_table(use, mark=""):
    return {
        "a.cu": f"""
        #include <array>
        struct Steps {{ static constexpr std::array<int, 2> size = {{1, 2}}; }}; {mark}
        Steps steps;
        template <class Arg> __device__ int half(int at) {{ return {use}; }}
        """
    }


def for_each_compiler(second, mark=""):
    header = f"""
        #ifdef __CUDACC__
        #define DEVICE Gpu
        #else
        #define DEVICE Cpu
        #endif
        struct Gpu; struct Cpu;
        template <class D> void clear();
        template <> void clear<DEVICE>() {{}} {mark}
        """
    return {"src/a.h": header, "src/a.cu": '#include "a.h"\n', second: '#include "a.h"\n'}


SHAPES = {
    "a specialization for each compiler": for_each_compiler("src/b.cpp"),
    "a keyword for one compiler": {
        **for_each_compiler("src/b.cpp"),
        "src/a.h": """
        #ifdef __CUDACC__
        #define ONLY __restrict__
        #else
        #define ONLY
        #endif
        using Data = float* ONLY;
        void clear(Data) {} // expect: definition-in-header unsafe
        """,
    },
    "a specialization that nvcc compiles twice": for_each_compiler(
        "src/b.cu", "// expect: definition-in-header"
    ),
    "a member that hides its base's": derived(OWN_START),
    "a base's member that is brought in": derived(f"using Base::start; {OWN_START}", POINTER),
    "a base's member that a macro brings in": derived(f"BRING(start); {OWN_START}", POINTER),
    "a member that an #if may take away": derived(f"#ifdef OWN\n{OWN_START}\n#endif", POINTER),
    "a hidden member that is qualified": derived(OWN_START, POINTER, "Base::start(value)"),
    "an override below a member that hides the virtual one": {
        "a.cuh": f"""
        using Kernel = void (*)();
        struct Base {{ virtual void start(Kernel) {{}} }};
        struct Middle : Base {{ void start(Kernel) {{}} }};
        struct Last : Middle {{ void start(Kernel k) {{ k<<<1, 1>>>(); }} }}; {POINTER} no-fix
        inline void run(Middle& job, Kernel k) {{ job.start(k); }} {POINTER}
        """
    },
    "another class for an overload": copying("inline void clear(View& view) { copy(view, 0); }"),
    "a result for an overload": copying(
        "template <class B> void clear(B& b) { copy(b.view(), 0); }"
    ),
    "a field for an overload": copying(
        "template <class V> struct Task { V view; void run() { copy(view, 0); } };"
    ),
    "the class of an overload": copying(
        "inline void clear(Global<int>& count) { copy(count, 0); }", SYMBOL
    ),
    "any class for an overload": copying(
        "template <class V> void clear(V& any) { auto& same = any; copy(same, 0); }", SYMBOL
    ),
    "a set-up by the size of the launch": sized("int bytes = most + need;", "bytes"),
    "a set-up by another size": sized("int bytes = need > most ? need : 0;", "need", CACHE),
    "a size that changes before the launch": sized(
        "int bytes = need > most ? need : 0;", "(bytes = need, bytes)", CACHE
    ),
    "a lambda that a lone arm closes": closed_by("#ifdef WITH_TASKS"),
    "a lambda that a lone arm closes, spelled out": closed_by("#if defined( WITH_TASKS )"),
    "a kernel in a rival arm inside a rival arm": {
        "a.cuh": f"""
        #ifdef TYPED
        template <class T>
        #ifndef NARROW
        __global__ void wide(T*) {UNSAFE_KERNEL}
        #else
        __global__ void narrow(T*) {UNSAFE_KERNEL}
        #endif
        #else
        template <class T>
        #ifndef NARROW
        __global__ void wide_bytes(char*) {UNSAFE_KERNEL}
        #else
        __global__ void narrow_bytes(char*) {UNSAFE_KERNEL}
        #endif
        #endif
        {{}}
        """
    },
    "a template head before whole definitions": {
        "a.cuh": f"""
        template <int first>
        #ifdef EXACT
        __global__ void clear(float* data) {{ data[first] = 0; }} {UNSAFE_KERNEL}
        #else
        __global__ void clear(float* data) {{}}
        #endif
        """
    },
    "a flag's test before whole statements": {
        "a.cuh": f"""
        static __global__ void k() {{}}
        inline void run(int bytes) {{
          static bool done = false; {CACHE} unsafe
          if (!done)
        #ifdef NO_SET_UP
            (void) bytes;
        #else
            {SET};
        #endif
          done = true;
          k<<<1, 1, bytes>>>();
        }}
        """
    },
    "a pointer to a kernel beside its arguments": {
        "a.cuh": """
        template <class T> static __global__ void fill(T*) {}
        template <class T, class F> void pick(T* data, F start) {
          auto* kernel = &fill<T>;
          start(kernel, &data);
        }
        template <class T> void run(T* data) { // expect: exposed-kernel-pointer
          pick(data, [](auto* kernel, T** given) { kernel<<<1, 1>>>(*given); });
        }
        template <class T> void run_on(T* data) { run(data); }
        """
    },
    "a member of any class as an operand": member_table("Arg::size / 2"),
    "a member of any class that is indexed": member_table(
        "Arg::size[at]", "// expect: host-only-constant no-fix"
    ),
    "a constant that a counter names": {
        "a.cuh": """
        #define PASTE(a, b) a##b
        #define JOIN(a, b) PASTE(a, b)
        namespace JOIN(table_, __COUNTER__) {
        __device__ const int steps[] = {1, 2}; // expect: duplicated-device-constant unsafe
        }
        """
    },
    "a head with many template arguments": {
        "a.cuh": f"const {'Pair<int, int>::type ' * 40}(get)(int x, int y) - 1;\n"
    },
    "a home that defines a keyword away": {
        "include/lib/config.h": """
        #pragma once
        #ifndef __host__
        #define __host__
        #endif
        #define LIB_A 1
        #define LIB_B 2
        #define LIB_C 3
        """,
        "include/lib/a.cuh": '#include "lib/config.h"\n',
        "include/lib/b.cuh": f"template <class K> void run(K k) {{ k<<<1, 1>>>(); }} {POINTER}\n",
    },
    "prototypes with a dependency's types": {
        "include/lib/a.hpp": "#include <dep/dep.h>\ndep::Status check(dep::Handle);\n"
    },
    "a header with a suffix of its own": {
        "include/lib/api.h": '#include "lib/detail/launch.kernel"\n',
        "include/lib/detail/types.h": "struct Job;\n",
        "include/lib/detail/launch.kernel": f"""
        template <class K> void run(K kernel) {{ kernel<<<1, 1>>>(); }} {POINTER}
        """,
    },
}


@pytest.mark.parametrize("name", SHAPES)
def test_shape(name, tmp_path):
    projects.assert_findings(projects.write(tmp_path, SHAPES[name]))


def test_a_name_among_the_numbers_of_a_long_table_is_read(tmp_path):
    numbers = "0x1f, -2, 3.5e+1f, " * 3000
    code = f"""
        constexpr float scale[] = {2, 3}; // expect: host-only-constant
        __device__ float sum(int at) {{
          const float table[] = {{{numbers} 2 * 3, scale[at], {numbers}}};
          return table[0];
        }}
        """
    projects.assert_findings(projects.write(tmp_path, {"a.cu": code}))


def test_a_set_up_that_too_much_decides_on_is_unanalyzed_and_keeps_its_own_flag(tmp_path):
    names = [f"setting_{number}" for number in range(DECIDING_VALUES)]
    code = f"""
        extern int {", ".join(names)};
        template <class T> __global__ void fill(T*) {{}} // expect: exposed-kernel unsafe
        template <class T> void run(T* data, int bytes) {{
          static bool done = false; {CACHE} unsafe
          auto k = fill<T>;
          if (!done && {" + ".join(names)}) {{ {SET}; done = true; }}
          k<<<1, 1, bytes>>>(data);
        }}
        """
    report = projects.check(projects.write(tmp_path, {"a.cuh": code}))
    assert projects.outcomes(report, tmp_path) == projects.expected(tmp_path)
    (place,) = report.unanalyzed
    assert place.reason == "too many values decide whether `run` sets up a kernel"


def test_past_the_limit_on_steps_another_source_is_unknown(tmp_path, monkeypatch):
    files = {
        "a.cuh": """
        void note(const void* kernel);
        template <class T> __global__ void fill(T*) {}
        template <class K> void run(K k) { auto same = k; same<<<1, 1>>>(nullptr); }
        inline void start() { note((const void*) fill<int>); run(fill<int>); }
        """,
        "note.cu": '#include "a.cuh"\nvoid note(const void*) {}\n',
    }
    within = projects.check(projects.write(tmp_path, files))
    assert not within.unanalyzed and not within.summary.not_checked
    monkeypatch.setattr("cccl_fix.analysis.model.FLOW_STEPS", 1)
    past = projects.check(tmp_path)
    assert (
        [f.symbol for f in past.findings] == [f.symbol for f in within.findings] == ["fill", "run"]
    )
    assert [place.reason for place in past.unanalyzed] == ["cannot follow a kernel into `note`"]
    assert [r.findings[0].fix.applicability for r in (within, past)] == ["safe", "unsafe"]
    assert "another source file" in past.summary.not_checked[0]


@pytest.mark.parametrize(
    ("build", "verdict"),
    [
        ({"Makefile": "FLAGS = -std=c++14 -dc\n"}, "no-fix"),
        ({"Makefile": "FLAGS = -std=c++14\nNEW = -std=c++17\n"}, ""),
        ({"CMakeLists.txt": "set(CMAKE_CUDA_STANDARD 14)\nadd_library(a a.cu b.cu)\n"}, "no-fix"),
    ],
)
def test_no_macro_is_offered_that_the_builds_dialect_leaves_empty(tmp_path, build, verdict):
    header = f"__constant__ float steps[] = {{1, 2}}; // expect: definition-in-header {verdict}\n"
    files = {"a.cuh": header, **dict.fromkeys(["a.cu", "b.cu"], '#include "a.cuh"\n')}
    projects.assert_findings(projects.write(tmp_path, files | build))
