"""State that is reached by a longer way, and names that have a second meaning."""

import pytest

from tests import projects

HIDE = "// expect: exposed-kernel-pointer"
INLINE = "// expect: definition-in-header"
CONSTANT = "// expect: host-only-constant"
COUNTER = "static int next() { static int n; return ++n; }"
IDS = f"namespace {{ struct Ids {{ {COUNTER} }}; }}"
STATS = (
    "namespace { struct Stats { static inline int count = 0; static constexpr int most = 8; }; }"
)
HIDDEN = '__attribute__((visibility("hidden")))'
GAUSS = "struct Gauss { static constexpr float weights[3] = {1, 2, 1}; };"
VIEW = "struct View { const float* data; __device__ float at(int i) const { return data[i]; } };"


def either(first, second):
    return f"#ifdef LIB_OPTION\n{first}\n#else\n{second}\n#endif"


def assert_findings(root, text, suffix="cu", a="", b=""):
    header = f"#pragma once\n#include <cuda_runtime_api.h>\nnamespace lib {{\n{text}\n}}\n"
    sources = {f"{n}.{suffix}": f"#include <lib/lib.h>\n{t}\n" for n, t in (("a", a), ("b", b))}
    projects.write(root, {"include/lib/lib.h": header, **sources})
    return projects.assert_findings(root)


@pytest.mark.parametrize(
    ("declared", "statements", "outcome"),
    [
        ("static int n;\nconstexpr int* counter = &n;", "return ++*counter;", "unsafe"),
        ("inline int n;\nconstexpr int* counter = &n;", "return ++*counter;", ""),
        (f"{COUNTER}\nconstexpr auto ticket = &next;", "return ticket();", "unsafe"),
        (IDS, "return std::conditional_t<sizeof(K) == 8, Ids, K>::next();", "unsafe"),
        (IDS, "auto ids = std::make_unique<Ids>(); return ids->next();", "unsafe"),
        (
            f"struct {HIDDEN} Ids {{ {COUNTER} }};",
            "return std::make_unique<Ids>()->next();",
            "unsafe",
        ),
        (f"struct Ids {{ {COUNTER} }};", "return std::make_unique<Ids>()->next();", ""),
        (f"{IDS}\ntemplate <class B> struct On : B {{}};", "return On<Ids>::next();", "unsafe"),
        (STATS, "Stats stats; return ++stats.count;", "unsafe"),
        (STATS, "Stats stats; return stats.most;", ""),
        ("static int n;", "return !new int[++n];", "unsafe"),
        ("static int n;", 'asm("incl %0" : "+m"(n)); return 0;', "unsafe"),
        ("static int n;", "struct Id { int x; Id() : x(++n) {} } id; return id.x;", "unsafe"),
        (
            "static int n;\ntemplate <int* P> struct On { static int next() { return ++*P; } };\n"
            "using Ids = On<&n>;",
            "return Ids::next();",
            "unsafe",
        ),
    ],
)
def test_hiding_splits_what_it_reaches(tmp_path, declared, statements, outcome):
    text = f"""{declared}
        template <class K> int launch(K kernel) {{ {HIDE} {outcome}
          cudaLaunchKernel((const void*) kernel, 1, 1, nullptr, 0, nullptr);
          {statements}
        }}"""
    assert_findings(tmp_path, text)


@pytest.mark.parametrize(
    ("declared", "statements", "outcome"),
    [
        (STATS, "Stats stats; return ++stats.count;", "unsafe"),
        (STATS, "Stats stats; return stats.most;", ""),
        (
            STATS + "\ntemplate <class B> struct On : B { int next() { return ++this->count; } };",
            "return On<Stats>().next();",
            "unsafe",
        ),
        (
            STATS + "\ntemplate <class T> struct Traits { using stats = T; };",
            "return ++Traits<Stats>::stats::count;",
            "unsafe",
        ),
        (
            either("using N = const int;", "using N = int;") + "\nstatic N n = 0;",
            "return ++n;",
            "unsafe",
        ),
        (
            either("using N = const int;", "using N = const long;") + "\nstatic N n = 0;",
            "return n;",
            "",
        ),
    ],
)
def test_inline_merges_what_it_reaches(tmp_path, declared, statements, outcome):
    text = f"{declared}\nint ticket() {{ {statements} }} {INLINE} {outcome}"
    assert_findings(tmp_path, text, "cpp")


@pytest.mark.parametrize(
    "text",
    [
        """template <bool> struct Knob { using type = int; };
        template <> struct Knob<false> { using type = const int; };
        Knob<true>::type block_size = 256;""",
        """template <class T> struct Info;
        template <> struct Info<float> { static inline int width = 4; };
        template <> struct Info<double> { static int width; };
        int Info<double>::width = 8;""",
    ],
)
def test_another_specialization_excuses_no_definition(tmp_path, text):
    assert_findings(tmp_path, f"{text} {INLINE} unsafe", "cpp")


@pytest.mark.parametrize(
    ("text", "mark"),
    [
        (
            """struct Handle { __device__ const Gauss* operator->() const; };
            __device__ inline float at(Handle h, int i) { return h->weights[i]; }""",
            f"{CONSTANT} no-fix",
        ),
        (
            """template <class R> struct Sum : R { __device__ float at(int i) { return this->weights[i]; } };
            using Blur = Sum<Gauss>;""",
            f"{CONSTANT} no-fix",
        ),
        (
            """template <class R> __device__ float at(R rule, int i) { return rule.weights[i]; }
            __device__ inline float blur(int i) { return at(Gauss{}, i); }""",
            f"{CONSTANT} no-fix",
        ),
        (
            """struct Layer { float* weights; using Blur = Gauss; };
            template <class L> __device__ float at(L layer, int i) { return layer.weights[i]; }""",
            "",
        ),
    ],
)
def test_member_table_in_an_object_of_unknown_class(tmp_path, text, mark):
    assert_findings(tmp_path, f"{GAUSS} {mark}\n{text}")


@pytest.mark.parametrize(
    "text",
    [
        either("using Arg = float;", "using Arg = const float&;")
        + f"""
        constexpr float eps = 1e-6f; {CONSTANT}
        __device__ inline float larger(Arg a, Arg b) {{ return a < b ? b : a; }}
        __device__ inline float clip(float x) {{ return larger(x, eps); }}""",
        f"""template <bool> struct Pass {{ using type = float; }};
        template <> struct Pass<false> {{ using type = const float&; }};
        constexpr float eps = 1e-6f; {CONSTANT}
        __device__ inline float larger(float a, Pass<false>::type b) {{ return a < b ? b : a; }}
        __device__ inline float clip(float x) {{ return larger(x, eps); }}""",
        f"""template <int N> struct Lanes {{ static __device__ int id() {{ return threadIdx.x; }} }};
        template <> struct Lanes<1> {{ static constexpr __device__ int id() {{ return 0; }} }};
        constexpr float taps[4] = {{1, 2, 3, 4}}; {CONSTANT}
        __device__ inline float tap() {{ const float w = taps[Lanes<4>::id()]; return w; }}""",
        *(
            f"""using Row = const float*;
            constexpr float taps[4] = {{1, 2, 3, 4}}; {CONSTANT}
            constexpr {written} row = taps;
            __device__ inline float tap(int i) {{ return row[i]; }}"""
            for written in ("Row", "auto")
        ),
    ],
)
def test_constant_behind_an_alias_or_a_specialization(tmp_path, text):
    assert_findings(tmp_path, text)


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        ("using Taps = float[3];\nconstexpr Taps taps = {1, 2, 1};", "taps"),
        (f"{GAUSS}\nconstexpr Gauss gauss{{}};", "gauss.weights"),
        (f"{GAUSS}\nconstexpr Gauss gauss{{}};", "&gauss.weights[1]"),
    ],
)
def test_moved_constant_holds_no_address_of_the_host(tmp_path, declared, value):
    text = f"""{VIEW}\n{declared}
        constexpr View view{{{value}}}; {CONSTANT} unsafe
        template <class T> __device__ T sample(T x, int i) {{ return x * view.at(i); }}"""
    assert_findings(tmp_path, text)


@pytest.mark.parametrize(
    ("declared", "statements", "outcome"),
    [
        ("constexpr H quiet = ignore;\nconstexpr H usual = quiet;", "return h == usual;", "unsafe"),
        ("inline H usual() { return ignore; }", "H copy = usual(); return h == copy;", "unsafe"),
        ("struct Quiet { static constexpr H usual = ignore; };", "return h == P::usual;", "unsafe"),
        ("constexpr H quiet = ignore;\nconstexpr H usual = quiet;", "usual(1); return h == g;", ""),
    ],
)
def test_address_is_compared_through_copies(tmp_path, declared, statements, outcome):
    text = f"""using H = void (*)(int);
        void ignore(int) {{}} {INLINE} {outcome}
        {declared}
        template <class P> bool is_usual(H h, H g) {{ {statements} }}"""
    assert_findings(tmp_path, text, "cpp")


def is_per_source(root, declared, statement):
    kernel = "#include <lib/lib.cuh>\nstatic __global__ void k(float* p) {{ {} }}\n"
    launcher = "void {}() {{ k<<<1, 1>>>(nullptr); }}\n"
    files = {
        "include/lib/lib.cuh": f"#pragma once\n{declared}\nstatic __device__ Box box = {{}};\n",
        "a.cu": kernel.format(statement) + launcher.format("a"),
        "b.cu": kernel.format("*p = box.v[1];") + launcher.format("b"),
    }
    projects.write(root, files)
    return [each.rule for each in projects.check(root).findings] == ["per-source-device-symbol"]


@pytest.mark.parametrize(
    ("statement", "is_written"),
    [("box.at(1) = *p;", True), ("atomicAdd(box.data(), *p);", True), ("*p = box.at(1);", False)],
)
def test_write_through_an_overloaded_accessor(tmp_path, statement, is_written):
    declared = """struct Box {
          float v[2];
          __device__ float& at(int i) { return v[i]; }
          __device__ float at(int i) const { return v[i]; }
          __device__ float* data() { return v; }
          __device__ const float* data() const { return v; }
        };"""
    assert is_per_source(tmp_path, declared, statement) == is_written


def test_dropped_kernel_of_a_trait(tmp_path):
    text = """
        template <class T> static __global__ void clear(T* p) { *p = T{}; }
        template <class T> struct Kernels { static constexpr auto zero = clear<T>; };
        template <class T> __host__ __device__ void reset(T* p) {
        #ifndef __CUDA_ARCH__
          Kernels<T>::zero<<<1, 1>>>(p); // expect: dropped-kernel-instantiation no-fix
        #endif
        }"""
    assert_findings(tmp_path, text)


@pytest.mark.parametrize(("space", "outcome"), [("__device__", ""), ("", "unsafe")])
def test_device_lambda_hands_no_symbol_to_the_runtime(tmp_path, space, outcome):
    text = f"""
        static __device__ const int leaf = 1; // expect: duplicated-device-constant {outcome}
        inline constexpr int modern = 17;
        template <class F> void each(F f);
        inline void mark() {{ each([] {space} (int* p) {{ store(p, &leaf); }}); }}"""
    assert_findings(tmp_path, text, a="static void a(void* p) { cudaGetSymbolAddress(&p, p); }")


def test_write_through_the_call_operator(tmp_path):
    declared = "struct Box { float v[2]; __device__ float& operator()(int i) { return v[i]; } };"
    assert is_per_source(tmp_path, declared, "box(1) = *p;")


def test_dropped_kernel_behind_an_arrow(tmp_path):
    text = """
        template <class T> static __global__ void clear(T* p) { *p = T{}; }
        struct Cuda { template <class T> static void wipe(T* p) { clear<T><<<1, 1>>>(p); } };
        struct Handle { __host__ __device__ Cuda* operator->() const; };
        template <class T> __host__ __device__ void reset(Handle h, T* p) {
        #ifndef __CUDA_ARCH__
          h->wipe(p); // expect: dropped-kernel-instantiation no-fix
        #endif
        }"""
    assert_findings(tmp_path, text)


def test_function_with_the_name_of_its_namespace(tmp_path):
    text = f"""namespace go {{
        inline void go(const void* k) {{ cudaLaunchKernel(k, 1, 1, nullptr, 0, nullptr); }} {HIDE}
        }}
        inline void run(const void* k) {{ go::go(k); }} {HIDE}"""
    assert_findings(tmp_path, text)
