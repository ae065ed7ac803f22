import pytest

from tests import projects, toolchain

EXPECT = "// expect: versioned-inline-wrapper"
MAIN = """
    #include <lib/link.h>
    int main() {
      const char* options[] = {"-arch=sm_80"};
      nvJitLinkHandle handle;
      return nvJitLinkCreate(&handle, 1, options) || nvJitLinkDestroy(&handle);
    }
    """
PLAIN_HELPER = f"""
    #pragma once
    #define NVJITLINK_NO_INLINE
    #include <nvJitLink.h> {EXPECT}
    #undef NVJITLINK_NO_INLINE
    extern "C" {{
    nvJitLinkResult nvJitLinkCreate(nvJitLinkHandle*, uint32_t, const char**);
    nvJitLinkResult nvJitLinkDestroy(
        nvJitLinkHandle*);
    }}
    """


@pytest.mark.parametrize(
    "header", [f"#include <nvJitLink.h> {EXPECT}\n", PLAIN_HELPER], ids=["direct", "plain helper"]
)
def test_built_with_12_9_it_runs_with_12_0(header, tmp_path):
    projects.assert_findings(
        projects.write(tmp_path, {"include/lib/link.h": header, "main.cpp": MAIN})
    )
    new, old = (
        toolchain.wheels(f"nvidia-nvjitlink-cu12=={v}") / "nvidia/nvjitlink"
        for v in ("12.9.86", "12.0.140")
    )
    runtime = toolchain.wheels("nvidia-cuda-runtime-cu12==12.9.79") / "nvidia/cuda_runtime/include"

    def build_and_run():
        flags = ["-Wall", "-Werror", "-Iinclude", "-isystem", new / "include", "-isystem", runtime]
        toolchain.run(
            "g++", *flags, "main.cpp", new / "lib/libnvJitLink.so.12", "-o", "main", cwd=tmp_path
        )
        toolchain.run(
            "env", "LD_BIND_NOW=1", f"LD_LIBRARY_PATH={old / 'lib'}", "./main", cwd=tmp_path
        )

    with pytest.raises(AssertionError, match="undefined symbol"):
        build_and_run()
    assert projects.apply(tmp_path).remaining.is_clean
    build_and_run()


@pytest.mark.parametrize("use", ["#include NAME", "const char* name = NAME;"])
def test_a_macro_may_name_the_header_in_quotes(use, tmp_path):
    expectation = f"{EXPECT} no-fix" if use.startswith("#") else ""
    code = (
        f'#define NAME "nvJitLink.h" {expectation}\n{use}\nvoid f() {{ nvJitLinkCreate(0, 0, 0); }}'
    )
    projects.assert_findings(projects.write(tmp_path, {"a.cpp": code}))


def test_one_helper_serves_the_tree(tmp_path):
    names = ("include/lib/a.h", "include/lib/detail/b.h", "src/c.cpp", "src/deep/d.c")
    projects.write(tmp_path, dict.fromkeys(names, '#include "nvJitLink.h"\n'))
    created = [change.path for change in projects.apply(tmp_path).changes if change.old is None]
    assert created == [str(tmp_path / "include/lib/lib_nvjitlink.h")]
    assert (tmp_path / "src/c.cpp").read_text() == '#include "../include/lib/lib_nvjitlink.h"\n'


def test_a_sound_helper_of_the_projects_is_used(tmp_path):
    helper = """
        #define NVJITLINK_NO_INLINE
        #include <nvJitLink.h>
        extern "C" nvJitLinkResult nvJitLinkDestroy(nvJitLinkHandle*) asm("__nvJitLinkDestroy_12_0");
        """
    projects.write(
        tmp_path,
        {"include/lib/jit.h": helper, "include/lib/a.h": f"#include <nvJitLink.h> {EXPECT}\n"},
    )
    projects.assert_findings(tmp_path)
    (change,) = projects.apply(tmp_path).changes
    assert change.new.startswith(b'#include "jit.h"')


def test_a_wrapper_that_the_table_lacks_makes_the_fix_unsafe(tmp_path, monkeypatch):
    newer = "int __nvJitLinkFuture_14_0(int);\nstatic inline int nvJitLinkFuture(int x) { return __nvJitLinkFuture_14_0(x); }\n"
    projects.write(tmp_path / "toolkit", {"include/nvJitLink.h": newer})
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "toolkit"))
    root = projects.write(
        tmp_path / "project", {"a.h": f"#include <nvJitLink.h> {EXPECT} unsafe\n"}
    )
    (finding,) = projects.assert_findings(root).findings
    assert "nvJitLinkFuture" in finding.fix.hazards[0]


@pytest.mark.parametrize(
    "files",
    [
        {"a.h": f"namespace jit {{\n#include <nvJitLink.h> {EXPECT} unsafe\n}}\n"},
        {
            "a.h": f"#include <nvJitLink.h> {EXPECT} unsafe\n",
            "b.cpp": 'namespace jit {\n#include "a.h"\n}\n',
        },
        {"a.h": f"#include <nvJitLink.h> {EXPECT} unsafe\ntypedef int CUresult;\n"},
        {
            "src/a.h": f"#include <nvJitLink.h> {EXPECT} unsafe\n",
            "CMakeLists.txt": "install(FILES src/a.h DESTINATION include)\n",
        },
    ],
    ids=["in a namespace", "its file in a namespace", "own driver types", "installed by name"],
)
def test_where_the_helper_may_not_build_the_fix_is_unsafe(files, tmp_path):
    projects.assert_findings(projects.write(tmp_path, files))


def test_the_helper_takes_after_its_neighbours(tmp_path):
    licence = "// SPDX-License-Identifier: MIT\n\n"
    header = f"{licence}#define ACME_JIT 1\n#include <nvJitLink.h>\n"
    projects.apply(projects.write(tmp_path, {"include/lib/a.hpp": header}))
    assert (tmp_path / "include/lib/acme_nvjitlink.hpp").read_text().startswith(f"{licence}/* Gen")
