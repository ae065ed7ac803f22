"""Names and declarations that macros make, or that are written in an unusual way."""

import pytest

from cccl_fix import api
from cccl_fix.options import Options
from tests import projects

CAT = "#define CAT_(a, b) a##b\n#define CAT(a, b) CAT_(a, b)\n"
POINTER = " // expect: exposed-kernel-pointer\n"
GETTER = "static __global__ void step() {}\nconst void* get_step() { return (const void*) step; }"


def tune(call):
    return f"inline void tune(const void* k) {{ {call}(k, cudaFuncCachePreferL1); }}{POINTER}"


SHAPES = {
    "both pieces are arguments": CAT + tune("CAT(cuda, FuncSetCacheConfig)"),
    "a macro gives the prefix": CAT
    + "#define BACKEND cuda\n#define GPU(name) CAT(BACKEND, name)\n"
    + tune("GPU(FuncSetCacheConfig)"),
    "three pieces": "#define SET(what) cudaFuncSet##what##Config\n" + tune("SET(Cache)"),
    "an alias pastes": CAT + "#define SET CAT(cudaFunc, SetCacheConfig)\n" + tune("SET"),
    "the pasted name is an alias": "#define gpuSet cudaFuncSetCacheConfig\n#define G(n) gpu##n\n"
    + tune("G(Set)"),
    "a wrapper's name is pasted": tune("cudaFuncSetCacheConfig").replace("tune", "tune_l1")
    + "#define TUNE(how) tune_##how\n"
    + tune("TUNE(l1)").replace(", cudaFuncCachePreferL1", ""),
    "the standard attribute syntax": "template <class T> [[gnu::global]] void fill(T*) {}"
    " // expect: exposed-kernel\n",
    "a macro for the attribute": "#define ENTRY __attribute__((global))\n"
    "template <class T> ENTRY void fill(T*) {} // expect: exposed-kernel\n",
    "a parameter named global": "inline void f(int global) { (void) global; }\n",
    "a kernel's name in parentheses": "template <class T> __global__ void (fill)(T*) {}"
    " // expect: exposed-kernel\n",
    "a member's name in parentheses": "struct S {\n"
    f"  template <class K> void (go)(K k);{POINTER}"
    "};\ntemplate <class K> void (S::go)(K k) { k<<<1, 1>>>(); }\n",
    "doubled parentheses": f"template <class K> const char* ((go))(K k) {{ k<<<1, 1>>>(); }}{POINTER}",
    "an alignment that comes first": "__builtin_align__(8) __device__ const int taps[2] = {1, 2};"
    " // expect: duplicated-device-constant\n",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_what_is_found_is_cured(shape, tmp_path):
    root = projects.write(tmp_path, {"a.cuh": SHAPES[shape]})
    projects.assert_findings(root)
    assert projects.apply(root).remaining.findings == ()


def hazards_of_getter(root, user):
    projects.write(root, {"lib.cuh": GETTER} | user)
    (finding,) = (f for f in projects.check(root).findings if f.symbol == "get_step")
    return " ".join(finding.fix.hazards)


@pytest.mark.parametrize(
    "user",
    [
        {"api.h": "#define GETTER(n) const void* get_##n()\nGETTER(step);\n"},
        {"api.h": CAT + "const void* CAT(get_, step)();\n"},
        {"api.h": "#define D(n) const void* get_##n();\n#define ALL(X) X(step)\nALL(D);\n"},
        {"api.h": "#define D(n) const void* n();\n#define ALL(X) X(get_step)\nALL(D)\n"},
        {"api.h": '#define D(n) const void* get_##n();\n#include "l.inc"\n', "l.inc": "D(step)\n"},
        {"api.h": "const void* (get_step)();\n"},
        {"u.cu": "void use() { if (true) { const void* get_step(); get_step(); } }\n"},
        {"u.cu": "#define D(n) const void* get_##n();\nvoid use() { D(step) }\n"},
    ],
)
def test_a_redeclaration_holds_the_fix_back(user, tmp_path):
    assert "without a definition" in hazards_of_getter(tmp_path, user)


def test_a_call_is_no_redeclaration(tmp_path):
    use = '#include "lib.cuh"\nstatic bool use(int a) { a = *get_step(); return !get_step(); }\n'
    assert "without a definition" not in hazards_of_getter(tmp_path, {"u.cu": use})


def test_a_list_is_read_once_for_each_meaning(tmp_path):
    files = {
        "ops.inc": "OP(add)\nOP(subtract)\n",
        "ops.cuh": """
            #define OP(name) inline int name##_id() { return 0; }
            #include "ops.inc"
            #undef OP
            #define OP(name) template <class T> __global__ void name(T*) {} // expect: exposed-kernel
            #include "ops.inc"
            #undef OP
            #define OP(name) template <class K> void run_##name(K k) { k<<<1, 1>>>(); } // expect: exposed-kernel-pointer
            #include "ops.inc"
            #undef OP
        """,
    }
    root = projects.write(tmp_path, files)
    projects.assert_findings(root)
    assert projects.apply(root).remaining.findings == ()


def test_saved_facts_follow_a_pasted_name(tmp_path):
    files = {
        "c.h": "#define G(n) hip##n\n",
        "a.cuh": '#include "c.h"\n' + tune("G(FuncSetCacheConfig)"),
    }
    root = projects.write(tmp_path, files)
    assert api.check(root).findings == ()
    projects.write(root, {"c.h": "#define G(n) cuda##n\n"})
    assert [f.symbol for f in api.check(root).findings] == ["tune"]
    assert api.check(root) == api.check(root, Options(use_cache=False))


@pytest.mark.parametrize(("folder", "count"), [("tests", 0), ("src", 1)])
def test_an_unparsed_kernel_matters_only_in_a_library(folder, count, tmp_path):
    root = projects.write(tmp_path, {f"{folder}/a.cuh": "__global__ (1) { }\n"})
    assert len(projects.check(root).unanalyzed) == count


@pytest.mark.parametrize(
    ("line", "is_handed_over"), [('#include "k.cu"', False), ('#define FILE "k.cu"', True)]
)
def test_which_names_a_caller_hands_to_nvrtc(line, is_handed_over, tmp_path):
    files = {
        "k.cu": "int x;\n",
        "run.h": f"{line}\ninline void f() {{ nvrtcCreateProgram(); }}\n",
    }
    passed_over = projects.check(projects.write(tmp_path, files)).summary.passed_over
    assert any("NVRTC" in reason for reason in passed_over) == is_handed_over


def test_a_launch_in_a_list_inside_a_function_is_not_clean(tmp_path):
    files = {
        "sizes.inc": "SIZE(32)\nSIZE(64)\n",
        "go.cuh": """
            enum Size {
            #define SIZE(n) size_##n,
            #include "sizes.inc"
            #undef SIZE
            };
            template <class K> void go(K k, Size size) {
              switch (size) {
            #define SIZE(n) case size_##n: k<<<1, n>>>(); break;
            #include "sizes.inc"
              }
            }
        """,
    }
    unanalyzed = projects.check(projects.write(tmp_path, files)).unanalyzed
    assert ["inside a function" in entry.reason for entry in unanalyzed] == [True, True]
