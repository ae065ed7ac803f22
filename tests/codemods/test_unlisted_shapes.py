"""Shapes that no list of the analysis names, each beside a sound one that looks like it."""

import pytest

from tests import projects

HOST_ONLY = "// expect: host-only-constant"
PER_SOURCE = "// expect: per-source-device-symbol"
TAPS = "constexpr float taps[4] = {1, 2, 3, 4};"


def header(text, **others):
    files = {name.replace("_", "."): content for name, content in others.items()}
    return {"include/lib/lib.cuh": f"#pragma once\n{text}\n", **files}


def verdicts(root, files, **options):
    report = projects.check(projects.write(root, files), **options)
    return {outcome for *_, outcome in projects.outcomes(report, root)}


@pytest.mark.parametrize(
    ("name", "text", "verdict"),
    [
        ("graph.cupp", "__global__ void fill(float*);\n", "unsafe"),
        ("graph.cppm", "#include <cstddef>\nvoid fill(float*);\n", "unsafe"),
        ("entry.cu.tpl", "  __global__ void fill(float*);\n", "unsafe"),
        ("kernels.json", '{"symbol": "_Z4fillPf"}\n', "unsafe"),
        ("binding.d", 'pragma(mangle, "_Z4fillPf") void f(float*);\n', "unsafe"),
        ("lib.ldscript", '/* ABI */\nV1 {\n global: extern "C++" { fill*; };\n};\n', "unsafe"),
        ("lib.ldscript", "V1 { global: other; local: *; };\n", "safe"),
        ("notes.md", "__global__ void fill(float*); is _Z4fillPf\n", "safe"),
        ("report.txt", " 1 | __global__ void fill(float* p)\n", "safe"),
        ("settings.yml", "global:\n  fill: true\n", "safe"),
        ("fill.cl", '#include "common.h"\n__kernel void fill() {}\n', "safe"),
        ("weights.blob", "\0_Z4fillPf", "safe"),
    ],
)
def test_a_file_of_any_suffix_may_rely_on_a_symbol(tmp_path, name, text, verdict):
    source = "__global__ void fill(float* p) { *p = 1; }\nvoid warm() { fill<<<1, 1>>>(0); }\n"
    assert verdicts(tmp_path, {"src/k.cu": source, name: text}) == {verdict}


@pytest.mark.parametrize(
    ("name", "text", "verdict"),
    [
        ("Makefile", "CXXFLAGS = -Winline\n", "unsafe"),
        ("cmake/warnings.cmake", "add_compile_options(-Werror=inline)\n", "unsafe"),
        ("setup.py", "flags = ['-Winline']\n", "unsafe"),
        ("Makefile", "# -Winline\nCXXFLAGS = -Winline-asm -Wno-inline\n", "safe"),
    ],
)
def test_any_script_may_turn_a_warning_on(tmp_path, name, text, verdict):
    files = header("namespace lib { int one() { return 1; } }")
    assert verdicts(tmp_path, {**files, name: text}) == {verdict}


@pytest.mark.parametrize(
    ("macro", "use", "is_strong"),
    [
        ("int flag_##N = 1;", "MAKE(size)", True),
        ("int N##_count", "MAKE(size);", True),
        ("N::~N() {}", "MAKE(Error)", True),
        ("N::N() = default;", "MAKE(Error)", True),
        ("auto N() -> int { return 1; }", "MAKE(one)", True),
        ("template <> int Code<N>::value = 1;", "MAKE(int)", True),
        ("static int flag_##N = 1;", "MAKE(size)", False),
        ("extern int flag_##N;", "MAKE(size)", False),
        ("int N = 1;", "inline int one() { MAKE(size) return size; }", False),
    ],
)
def test_any_macro_may_write_a_definition(tmp_path, macro, use, is_strong):
    types = (
        "struct Error { Error(); ~Error(); };\ntemplate <class> struct Code { static int value; };"
    )
    files = header(f"#define MAKE(N) {macro}\nnamespace lib {{\n{types}\n{use}\n}}")
    assert bool(verdicts(tmp_path, files)) == is_strong


@pytest.mark.parametrize(
    ("shape", "first", "second", "are_rivals"),
    [
        ("template <> int run<@>() { return 0; }", "float", "double", False),
        ("template <> int run<@>() { return 0; }", "float", "float", True),
        ("using real = @; void scale(real*) {}", "float", "double", False),
        ("using real = @; void scale(real*) {}", "float", "float", True),
        ("int Grid::size() @ { return 0; }", "const", "", False),
        ("@ void hook() {}", "__attribute__((weak))", "", False),
    ],
)
def test_sources_are_rivals_only_if_they_define_one_symbol(
    tmp_path, shape, first, second, are_rivals
):
    shared = "template <class T> int run();\nstruct Grid { int size(); int size() const; };\n"
    files = {"src/op.hpp": shared + "int blocks() { return 1; }\n"}
    for name, word in (("a", first), ("b", second)):
        files[f"src/{name}.cpp"] = f'#include "op.hpp"\n{shape.replace("@", word)}\n'
    assert bool(verdicts(tmp_path, files)) != are_rivals


LAUNCH = "namespace lib { inline void launch(void (*k)()) { k<<<1, 1>>>(); } }\n"
HANDLER = "namespace lib { void handler(int) {} }\n"
SAME = "inline bool same(Hooks a, Hooks b) { return a.on_error == b.on_error; }"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (
            LAUNCH + "#include <set>\nextern std::set<const void*> known;\n"
            "static void enroll(const void* f) { known.insert(f); }\n"
            "static void start() { enroll((const void*) &lib::launch); }",
            "unsafe",
        ),
        (HANDLER + "struct Hooks { void (*on_error)(int) = lib::handler; };\n" + SAME, "unsafe"),
        (
            HANDLER + "struct Hooks { void (*on_error)(int); };\n"
            "inline Hooks defaults() { return {lib::handler}; }\n" + SAME,
            "unsafe",
        ),
        (
            HANDLER + "struct Hooks { void (*on_error)(int); };\n"
            "inline void reset(Hooks& h) { h.on_error = lib::handler; }\n" + SAME,
            "unsafe",
        ),
        (
            HANDLER + "struct Hooks { void (*on_error)(int) = lib::handler; };\n"
            "inline void fail(Hooks h) { if (h.on_error != nullptr) h.on_error(1); }",
            "safe",
        ),
        (
            HANDLER
            + "template <int handler> struct Limits { static const int most = (handler); };\n"
            "template <class L> bool fits(L limits, int n) { return n < limits.most; }",
            "safe",
        ),
    ],
)
def test_the_address_of_a_function_is_followed(tmp_path, text, verdict):
    assert verdicts(tmp_path, header(text)) == {verdict}


@pytest.mark.parametrize(("statement", "verdict"), [("delete startup;", "unsafe"), ("", "safe")])
def test_a_delete_cannot_be_repeated(tmp_path, statement, verdict):
    text = f"""
        template <class T> static __global__ void tile(T*) {{}}
        extern int* startup;
        template <class T> void run(T* p) {{
          static bool done = false;
          if (!done) {{ cudaFuncSetCacheConfig(tile<T>, cudaFuncCachePreferL1); {statement} done = true; }}
          tile<T><<<1, 1>>>(p);
        }}"""
    assert verdicts(tmp_path, header(text)) == {verdict}


def tiles(condition):
    arms = [f"__device__ const int tiles[] = {{{items}}};" for items in ("1, 2", "1")]
    return f"#if {condition}\n{arms[0]}\n#else\n{arms[1]}\n#endif"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (tiles("__CUDA_ARCH__ >= 900"), "unsafe"),
        ("#define LIB_ARCH __CUDA_ARCH__\n" + tiles("900 <= LIB_ARCH"), "unsafe"),
        ("__device__ const int tiles[] = {__CUDA_ARCH__ / 100};", "unsafe"),
        (tiles("defined(__CUDA_ARCH__)"), "safe"),
    ],
)
def test_sources_may_be_built_for_different_architectures(tmp_path, text, verdict):
    assert verdicts(tmp_path, header(f"namespace lib {{\n{text}\n}}")) == {verdict}


@pytest.mark.parametrize(("standard", "found"), [(14, set()), (17, {"safe"})])
def test_the_dialect_of_the_build_beats_that_of_the_text(tmp_path, standard, found):
    files = {
        "src/t.hpp": "namespace lib::detail { static constexpr int tile = 128; }\n",
        "src/a.cpp": '#include "t.hpp"\n',
        "CMakeLists.txt": f"set(CMAKE_CXX_STANDARD {standard})\nadd_library(lib src/a.cpp)\n",
    }
    assert verdicts(tmp_path, files, select=("internal-constant",)) == found


@pytest.mark.parametrize(
    ("own", "verdict"),
    [("struct CUDA_LAUNCH_PARAMS { int grid; };", "unsafe"), ("#define CUDA_TRY(x) x", "safe")],
)
def test_the_driver_has_records_named_as_macros_are(tmp_path, own, verdict):
    assert verdicts(tmp_path, {"src/a.cpp": f"#include <nvJitLink.h>\n{own}\n"}) == {verdict}


def lane(initializer, made, mark=""):
    return header(
        f"{TAPS} {mark}\nstruct Lane {{ int id; float weight = {initializer}; }};\n"
        f"static __global__ void k(float* p, int i) {{ Lane lane{made}; *p = lane.weight; }}"
    )


def smooth(before, inside):
    return header(
        f"template <class F> void each(F f);\nstatic void smooth(float* p) {{\n{before}\n"
        f"each([=] __device__(int i) {{ {inside} p[i] *= taps[i]; }});\n}}"
    )


def inherited(member, mark=""):
    return header(
        f"{TAPS} {mark}\ntemplate <class B> struct Filter : B {{ using B::lane;\n"
        "__device__ float weight() const { float w = taps[lane]; return w; } };",
        a_cu=f"#include <lib/lib.cuh>\nstruct Thread {{ {member} }};\n",
    )


def by_policy(index, mark=""):
    return header(
        f"{TAPS} {mark}\ntemplate <class T> __device__ float get() {{ float w = taps[{index}]; return w; }}"
    )


def scratch(specifier):
    return header(
        f"static __device__ {specifier} float bounds[4];",
        a_cu="#include <lib/lib.cuh>\nstatic __global__ void set(float v) { bounds[0] = v; }\n",
        b_cu="#include <lib/lib.cuh>\n"
        f"static __global__ void get(float* p) {{ *p = bounds[0]; }} {PER_SOURCE} no-fix\n",
    )


def setter(specifier, mark=""):
    return header(
        f"static __constant__ float gain;\n{specifier} constexpr auto set_gain = "
        f"[](float v) {{ cudaMemcpyToSymbol(gain, &v, sizeof v); }}; {mark}"
    )


def pimpl(field, mark=""):
    return {
        "a.cpp": f"#include <cuda_runtime_api.h>\n#include <memory>\nstruct Impl {{ {field}; }};\n"
        "static void prefer(std::unique_ptr<Impl>& impl) {\n"
        f"cudaFuncSetCacheConfig(impl->kernel, cudaFuncCachePreferL1); {mark}\n}}\n"
    }


def launch_through_field(parameter, mark=""):
    return {
        "a.cu": f"""
        struct View {{ __host__ __device__ View(int*); __host__ __device__ View(const View&); }};
        struct Plan {{ void (*kernel)({parameter}); }};
        static __host__ __device__ void go(Plan plan, int* data) {{
          plan.kernel<<<1, 1>>>(data); {mark}
        }}
        """
    }


SHAPES = {
    "table in a field's initializer": lane("taps[id]", "{i}", HOST_ONLY),
    "table in an initializer that is passed over": lane("taps[id]", "{i, 1}"),
    "table in the initializer of a copy's field": lane("taps[id]", "{*(Lane*) p}"),
    "table in an initializer that a designator replaces": lane("taps[id]", "{.weight = 1}"),
    "fixed element in a field's initializer": lane("taps[1]", "{i}"),
    "static table outside a device lambda": smooth(f"static {TAPS} {HOST_ONLY} no-fix", ""),
    "static table inside a device lambda": smooth("", f"static {TAPS}"),
    "table that a device lambda captures": smooth(TAPS, ""),
    "index that is an inherited field": inherited("int lane;", HOST_ONLY),
    "index that is an inherited constant": inherited("static constexpr int lane = 1;"),
    "index from a policy": by_policy("T::lane()", HOST_ONLY),
    "index from a conversion": by_policy("T(1)"),
    "device variable with a GNU attribute": scratch("__attribute__((aligned(16)))"),
    "symbol set by an inline lambda": setter("inline", f"{PER_SOURCE} unsafe"),
    "symbol set by a lambda of each source": setter("static"),
    "kernel behind a smart pointer": pimpl(
        "void (*kernel)(float*)", "// expect: uncast-kernel-pointer"
    ),
    "copied argument of a launch through a field": launch_through_field(
        "View", "// expect: host-device-launch unsafe"
    ),
    "plain argument of a launch through a field": launch_through_field("int*"),
    "erased kernel behind a smart pointer": pimpl("const void* kernel"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_findings_and_their_safety(tmp_path, shape):
    projects.assert_findings(projects.write(tmp_path, SHAPES[shape]))
