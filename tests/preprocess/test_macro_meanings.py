"""A macro means what the order of includes, and the includers, make of it."""

import pytest

from cccl_fix import api
from cccl_fix.options import Options
from tests import projects

HIDDEN = '__attribute__((visibility("hidden")))'
HIDES = f"#pragma once\n#define LOCAL {HIDDEN}\n"
EMPTIES = "#pragma once\n#undef LOCAL\n#define LOCAL\n"
TUNE = "template <class K> LOCAL void tune(K k) { k<<<1, 1>>>(); }"
EXPOSED = f"{TUNE} // expect: exposed-kernel-pointer\n"
KERNEL = "template <class T> __global__ void fill(T*) {}"


def includes(*names):
    return "".join(f'#include "{name}.h"\n' for name in names)


SHAPES = {
    "emptied by a later sibling": {"t.cuh": includes("hides", "empties") + EXPOSED},
    "hidden by a later sibling": {"t.cuh": includes("empties", "hides") + TUNE},
    "a guard keeps the first from coming again": {
        "t.cuh": includes("hides", "empties", "hides") + EXPOSED
    },
    "emptied after its use": {"t.cuh": includes("hides") + TUNE + "\n" + includes("empties")},
    "an include overrides the file's own": {
        "t.cuh": f"#define LOCAL {HIDDEN}\n" + includes("empties") + EXPOSED
    },
    "emptied for another platform": {
        "t.cuh": includes("hides") + "#ifdef _WIN32\n" + includes("empties") + "#endif\n" + TUNE
    },
    "emptied inside another macro": {
        "api.h": includes("hides") + "#define API LOCAL\n",
        "s.cuh": includes("api") + TUNE.replace("LOCAL", "API").replace("tune", "start"),
        "t.cuh": includes("api", "empties") + EXPOSED.replace("LOCAL", "API"),
    },
    "an includer sets a default that does not hide": {
        "t.cuh": f"#ifndef OWN\n#define OWN\n#endif\n{TUNE.replace('LOCAL', 'OWN')}"
        " // expect: exposed-kernel-pointer unsafe\n",
        "a.cu": '#define OWN static\n#include "t.cuh"\n',
    },
    "an includer empties a default that hides": {
        "t.cuh": f"#ifndef OWN\n#define OWN {HIDDEN}\n#endif\n{TUNE.replace('LOCAL', 'OWN')}"
        " // expect: exposed-kernel-pointer unsafe\n",
        "a.cu": '#define OWN\n#include "t.cuh"\n',
    },
    "an includer empties it between two includes": {
        "t.cuh": includes("hides") + f"{TUNE} // expect: exposed-kernel-pointer unsafe\n",
        "a.cu": includes("hides", "empties") + '#include "t.cuh"\n',
    },
    "an includer empties it too late": {
        "t.cuh": "#pragma once\n" + includes("hides") + TUNE,
        "a.cu": '#include "t.cuh"\n' + includes("empties") + '#include "t.cuh"\n',
    },
    "an includer gives the keyword": {
        "t.cuh": "template <class T> ENTRY void fill(T*) {} // expect: exposed-kernel\n",
        "a.cu": '#define ENTRY __global__\n#include "t.cuh"\n',
    },
    "the arm that a build chooses for CUDA": {
        "t.cuh": """
            #ifndef WITH_GPU
            #define ENTRY(name) template <class T> void name(T*) {}
            #else
            #define ENTRY(name) template <class T> __global__ void name(T*) {} // expect: exposed-kernel
            #endif
            ENTRY(fill)
        """
    },
    "behind the toolkit's version": {
        "t.cuh": f"#if CUDART_VERSION >= 11000\n#define OWN {HIDDEN}\n#else\n#define OWN\n#endif\n"
        + TUNE.replace("LOCAL", "OWN")
    },
    "a pragma in the same arm": {
        "t.cuh": "#ifdef FEATURE\n#pragma GCC visibility push(hidden)\n"
        f"{KERNEL}\n#pragma GCC visibility pop\n#endif\n"
    },
    "a pragma that only some builds see": {
        "t.cuh": "#ifdef FEATURE\n#pragma GCC visibility push(hidden)\n#endif\n"
        f"{KERNEL} // expect: exposed-kernel\n#ifdef FEATURE\n#pragma GCC visibility pop\n#endif\n"
    },
    "HIP through another header": {
        "hip.h": "#include <hip/hip_runtime.h>\n",
        "t.h": includes("hip") + KERNEL,
    },
    "included under HIP's switch": {
        "all.h": f"#ifdef LIB_USE_HIP\n{includes('amd')}#endif\n{includes('common')}",
        "amd.h": includes("common") + KERNEL,
        "common.h": f"{KERNEL.replace('fill', 'copy')} // expect: exposed-kernel\n",
    },
    "named for HIP": {"t.hip.hpp": KERNEL},
    "HIP's mark of the device pass": {
        "t.cuh": "#include <hip/hip_runtime.h>\n#ifdef __NVCC__\n#endif\nconstexpr int all[] = {1};\n"
        "__host__ __device__ inline int at(int i) {\n"
        "#ifdef __HIP_DEVICE_COMPILE__\nreturn 0;\n#else\nreturn all[i];\n#endif\n}",
    },
    "a port's names for the runtime": {
        "port.h": "#define cudaLaunchKernel otherLaunchKernel\n",
        "t.cuh": f"#ifdef LIB_PORT\n{includes('port')}#endif\n"
        "inline void go(void* k) { cudaLaunchKernel(k); } // expect: exposed-kernel-pointer\n",
    },
    "a header that the build configures": {
        "cmake/lib/config.h.in": f"#cmakedefine LIB_WIDE\n#define LIB_SIZE @SIZE@\n{HIDES}",
        "t.cuh": includes("lib/config") + TUNE,
    },
    "HIP's arm": {"t.h": f"#ifdef LIB_USE_HIP\n{KERNEL}\n#endif\n"},
    "HIP or CUDA": {
        "t.h": "#ifdef USE_ROCM\n#include <hip/hip_runtime.h>\n#endif\n"
        f"{KERNEL} // expect: exposed-kernel\n"
    },
    "HIP's headers in a CUDA source": {
        "t.h": f"#include <hip/hip_runtime.h>\n{KERNEL} // expect: exposed-kernel\n",
        "a.cu": includes("t"),
    },
    "a Jinja template": {
        "t.cuh": "{% for n in sizes %}\ntemplate <class T> __global__ void fill_{{ n }}(T*) {}"
        " // expect: exposed-kernel no-fix\n{% endfor %}\n"
    },
    "a template whose arms each open a function": {
        "t.cuh": "{% if a %}\ninline void f(int) {\n{% else %}\ninline void f(long) {\n{% endif %}\n"
        f"}}\n{KERNEL} // expect: exposed-kernel no-fix\n"
    },
    "an includer empties a member's default": {
        "t.cuh": f"#ifndef LOCAL\n#define LOCAL {HIDDEN}\n#endif\nstruct S {{\n{TUNE}"
        " // expect: exposed-kernel-pointer unsafe\n};\n",
        "a.cu": '#define LOCAL\n#include "t.cuh"\n',
    },
    "an includer empties a default of static": {
        "t.cuh": f"#ifndef LOCAL\n#define LOCAL static\n#endif\n{TUNE}"
        " // expect: exposed-kernel-pointer unsafe\n",
        "a.cu": '#define LOCAL\n#include "t.cuh"\n',
    },
    "braces that are no template's": {
        "t.cuh": f"struct P {{ int a[1]; }};\ninline P p(int n) {{ return {{{{ n }}}}; }}\n{KERNEL}"
        " // expect: exposed-kernel\n"
    },
}


@pytest.mark.parametrize("shape", SHAPES)
def test_findings_and_convergence(shape, tmp_path):
    root = projects.write(tmp_path, {"hides.h": HIDES, "empties.h": EMPTIES} | SHAPES[shape])
    projects.assert_findings(root)
    left = projects.apply(root).remaining.findings
    assert not [f.symbol for f in left if f.fix and f.fix.applicability == "safe"]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("all.h", includes("empties", "hides"), includes("hides", "empties")),
        ("a.cu", '#include "t.cuh"\n#define LOCAL\n', '#define LOCAL\n#include "t.cuh"\n'),
        ("mode.h", "#define MODE 0\n", "#define MODE 1\n"),
    ],
)
def test_saved_facts_follow_a_change_of_order(name, before, after, tmp_path):
    files = {
        "hides.h": f"#pragma once\n#ifndef OTHER\n#undef LOCAL\n#define LOCAL {HIDDEN}\n#endif\n",
        "empties.h": EMPTIES,
        "mode.h": "#define MODE 0\n",
        "all.h": includes("hides", "mode") + "#if MODE\n" + includes("empties") + "#endif\n",
        "t.cuh": "#pragma once\n" + includes("all") + TUNE,
    }
    if name == "a.cu":
        files["all.h"] = f"#ifndef LOCAL\n#define LOCAL {HIDDEN}\n#endif\n"
    root = projects.write(tmp_path, files | {name: before})
    assert api.check(root).findings == ()
    projects.write(root, {name: after})
    assert api.check(root) == api.check(root, Options(use_cache=False))
    assert len(api.check(root).findings) == 1


def test_only_dependencies_that_could_change_a_result_are_named(tmp_path):
    files = {
        "include/a.cuh": "#include <raft/core.hpp>\n#include <fmt/core.h>\n#include <cublas_v2.h>\n",
        "tests/a.cu": "#include <testkit/testkit.hpp>\n",
        "tests/b.cpp": "#include <cuda_runtime_api.h>\n#include <helpers/all.h>\n",
    }
    summary = projects.check(projects.write(tmp_path, files)).summary
    assert summary.missing_dependencies == ("helpers", "raft")
