"""Faults and hazards that show only in a project's tests, examples and build files."""

import pytest

from tests import projects

LINKER = """#include <nvJitLink.h> // expect: versioned-inline-wrapper {}
    int link(nvJitLinkHandle* handle) {{ return nvJitLinkCreate(handle, 0, nullptr); }}
    """


@pytest.mark.parametrize(
    ("kind", "linked", "mark"),
    [
        ("STATIC", "solver", "// expect: definition-in-header unsafe"),
        ("SHARED", "solver", ""),
        ("STATIC", "m", ""),
    ],
)
def test_test_that_links_the_library(tmp_path, kind, linked, mark):
    files = {
        "CMakeLists.txt": f"""project(solver CUDA)
            add_library(solver {kind} src/solver.cu)
            add_executable(solver_test tests/solver_test.cu)
            target_link_libraries(solver_test PRIVATE {linked})""",
        "src/util.cuh": f"#pragma once\nnamespace solver {{ int half(int a) {{ return a / 2; }} }} {mark}\n",
        "src/solver.cu": '#include "util.cuh"\nint solve() { return solver::half(4); }\n',
        "tests/solver_test.cu": '#include "../src/util.cuh"\nint solve();\nint main() { return solve(); }\n',
    }
    projects.assert_findings(projects.write(tmp_path, files))


def test_example_reads_a_copy_that_the_library_never_sets(tmp_path):
    files = {
        "CMakeLists.txt": """project(sph CUDA)
            add_library(sph STATIC src/params.cu)
            add_executable(dam examples/dam.cu)
            target_link_libraries(dam sph)""",
        "include/sph/params.cuh": "#pragma once\nstatic __constant__ float gravity;\nvoid set(float);\n",
        "src/params.cu": """#include <sph/params.cuh>
            void set(float value) { cudaMemcpyToSymbol(gravity, &value, 4); }""",
        "examples/dam.cu": """#include <sph/params.cuh>
            static __global__ void step(float* p) { *p = gravity; } // expect: per-source-device-symbol no-fix
            int main() { set(9.8f); step<<<1, 1>>>(nullptr); }""",
    }
    projects.assert_findings(projects.write(tmp_path, files))


@pytest.mark.parametrize(
    ("macro", "mark"), [("HAVE_CUDA", "// expect: definition-in-header"), ("OTHER", "")]
)
def test_include_that_the_build_switches_on(tmp_path, macro, mark):
    source = '#ifdef HAVE_CUDA\n#include "status.h"\n#endif\n'
    files = {
        "CMakeLists.txt": f"""project(app CXX)
            add_executable(app src/main.cpp src/io.cpp)
            target_compile_definitions(app PRIVATE {macro})""",
        "src/status.h": f"#pragma once\nnamespace app {{ bool failed(int s) {{ return s; }} }} {mark}\n",
        "src/main.cpp": source + "int main() {}\n",
        "src/io.cpp": source,
    }
    projects.assert_findings(projects.write(tmp_path, files))


@pytest.mark.parametrize(
    ("name", "text", "outcome"),
    [
        ("Makefile", "CXXFLAGS += -DCUDA_VERSION=$(VERSION)\n", "unsafe"),
        ("Makefile", "CXXFLAGS += -DCUDA_VERSION_MAJOR=12\n", ""),
        ("tests/fakes/nvJitLink.h", "int nvJitLinkCreate(void*, int, const char**);\n", "unsafe"),
    ],
)
def test_helper_meets_the_projects_own_names(tmp_path, name, text, outcome):
    files = {"src/linker.cpp": LINKER.format(outcome), name: text}
    projects.assert_findings(projects.write(tmp_path, files))


@pytest.mark.parametrize(
    ("written", "outcome"),
    [("units::Quantity<units::metre>", "unsafe"), ("decltype(make(1, units::metre, 2))", "")],
)
def test_constant_in_the_type_of_a_users_field(tmp_path, written, outcome):
    files = {
        "include/units/unit.cuh": f"""#pragma once
            namespace units {{
            struct Unit {{ double factor; }};
            __device__ constexpr Unit metre{{1.0}}; // expect: duplicated-device-constant {outcome}
            template <const Unit& U> struct Quantity {{ double value; }};
            }}""",
        "tests/box.cu": f"#include <units/unit.cuh>\nstruct Box {{ {written} side; }};\n",
    }
    projects.assert_findings(projects.write(tmp_path, files))
