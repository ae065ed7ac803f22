"""What a new macro's definition provides for, and a configured template as its home."""

import pytest

from tests import projects, toolchain
from tests.rewrite.test_spelling import (
    FOR_WINDOWS,
    FUNCTION,
    HIDDEN,
    LIBRARY,
    asking_for,
    assert_private,
    fixed,
)
from tests.rewrite.test_style import CONFIG, MEMBER, PLAIN_USE

TABLE = "__device__ constexpr int hide_table[] = {1, 2};\n"
READER = """
    #include <lib/a.cuh>
    static __global__ void read(int* i) { *i = hide_table[*i]; }
    void NAME(int* i) { read<<<1, 1>>>(i); }
    """
FILES = {
    "include/lib/config.h": CONFIG,
    "include/lib/a.cuh": f'#include "config.h"\n{LIBRARY}{TABLE}',
    "use.cu": PLAIN_USE,
}
RDC = ("-D__CUDACC_RDC__",)
MERGED = f"inline {HIDDEN}"


def expansion(root, macro, *flags):
    (root / "probe.cpp").write_text(f"#include <lib/config.h>\n>>> {macro}\n")
    printed = toolchain.run("g++", "-Iinclude", "-E", "-P", *flags, "probe.cpp", cwd=root)
    return printed.rpartition(">>>")[2].strip()


@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize("sign", [{}, FOR_WINDOWS], ids=["two arms", "three arms"])
def test_a_home_provides_for_no_compiler_that_the_project_lacks(sign, nvcc, tmp_path):
    config = fixed(tmp_path, FILES | sign)["include/lib/config.h"]
    for word in ("#ifndef", "__CUDACC_RTC__", "__NVCOMPILER", "__CLANG_RDC__"):
        assert word not in config
    assert config.count("#define LIB_RDC_INLINE") == (3 if sign else 2)
    projects.write(tmp_path, {f"{name}.cu": READER.replace("NAME", name) for name in "ab"})
    for flags in (("-rdc=false",), ("-rdc=true", "a.cu", "b.cu")):
        assert_private(tmp_path, nvcc, *flags)
    toolchain.cuda(nvcc, "-Iinclude", "-rdc=true", "-c", "a.cu", cwd=tmp_path, std="c++14")


@pytest.mark.parametrize(
    ("sign", "macro", "flags", "expected"),
    [
        ({}, "LIB_RDC_INLINE", RDC, MERGED),
        ({}, "LIB_RDC_INLINE", (*RDC, "-U__ELF__"), ""),
        ({}, "LIB_RDC_INLINE", (*RDC, "-D_NVHPC_CUDA"), ""),
        ({}, "LIB_RDC_INLINE", (*RDC, "-std=c++14"), ""),
        ({}, "LIB_HIDDEN", ("-U__ELF__",), ""),
        (FOR_WINDOWS, "LIB_RDC_INLINE", (*RDC, "-U__ELF__"), "inline"),
        (FOR_WINDOWS, "LIB_RDC_INLINE", ("-U__ELF__",), ""),
        ({"cccl-fix.toml": "nvrtc = ['jit/*']"}, "LIB_RDC_INLINE", (*RDC, "-U__ELF__"), "inline"),
        ({"b.h": "#ifdef __HIPCC__\n#endif\n"}, "LIB_RDC_INLINE", ("-D__CLANG_RDC__",), MERGED),
        ({"Makefile": "CXX = clang++\n"}, "LIB_RDC_INLINE", ("-D__CLANG_RDC__",), MERGED),
        ({"Makefile": "CXX = nvc++\n"}, "LIB_HIDDEN", ("-D__NVCOMPILER",), ""),
        ({"b.h": "#ifdef _NVHPC_CUDA\n#endif\n"}, "LIB_HIDDEN", ("-D__NVCOMPILER",), ""),
        ({".github/workflows/ci.yml": "image: nvhpc\n"}, "LIB_HIDDEN", ("-D__NVCOMPILER",), ""),
    ],
)
def test_each_compiler_gets_what_it_accepts(sign, macro, flags, expected, tmp_path):
    fixed(tmp_path, FILES | sign)
    assert expansion(tmp_path, macro, *flags) == expected


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_code_in_cxx17_is_not_tested_for_inline_variables(nvcc, tmp_path):
    header = f"#pragma once\ninline constexpr int one = 1;\n{TABLE}"
    after = fixed(tmp_path, {"include/lib/a.cuh": header, "use.cu": READER})["include/lib/a.cuh"]
    assert "LIB_RDC_INLINE constexpr" in after
    assert "__cpp_inline_variables" not in after
    for mode in ("-rdc=true", "-rdc=false"):
        assert_private(tmp_path, nvcc, mode)


@pytest.mark.parametrize(
    ("sign", "name"), [({}, "LIB_RDC_INLINE"), (FOR_WINDOWS, "LIB_DETAIL_RDC_INLINE")]
)
def test_a_later_copy_never_disagrees_with_the_home(sign, name, tmp_path):
    fixed(tmp_path, FILES | {"include/lib/config.h": f"{CONFIG}#define WARP 32\n"})
    more = {"include/lib/b.cuh": TABLE.replace("table", "more"), **sign}
    assert f"{name} constexpr" in fixed(tmp_path, more)["include/lib/b.cuh"]
    flags = ("-Iinclude", "-E", "-Werror", "-U__ELF__", *RDC)
    (tmp_path / "both.cpp").write_text("#include <lib/b.cuh>\n#include <lib/config.h>\n")
    toolchain.run("g++", *flags, "both.cpp", cwd=tmp_path)


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_the_longer_block_of_an_earlier_release_is_reused(nvcc, tmp_path):
    old = (
        "#if defined(__ELF__) && !defined(__CUDACC_RTC__) && !defined(__NVCOMPILER)\n"
        f"#define OLD_HIDDEN {HIDDEN}\n#else\n#define OLD_HIDDEN\n#endif\n"
    )
    after = fixed(tmp_path, FILES | {"include/lib/config.h": f"{CONFIG}#define WARP 32\n{old}"})
    assert "OLD_HIDDEN void hide_go" in after["include/lib/a.cuh"]
    assert "OLD_HIDDEN_BEGIN" in after["include/lib/a.cuh"]
    more = {"include/lib/b.h": MEMBER, **asking_for("OLD")}
    assert "#ifndef OLD_HIDDEN\n" in fixed(tmp_path, more)["include/lib/b.h"]
    projects.write(tmp_path, {"use.cu": f"#include <lib/b.h>\n{PLAIN_USE}"})
    assert_private(tmp_path, nvcc)


DIRECT = "configure_file(cmake/config.h.in out/lib/config.h)\n"
HELPER = "function(write_header from to)\n  configure_file(${from} ${to})\nendfunction()\n"
TEMPLATED = {
    "cmake/config.h.in": f"{CONFIG}#cmakedefine LIB_WIDE\n",
    "include/lib/a.cuh": f'#include "config.h"\n{LIBRARY}',
    "use.cu": PLAIN_USE,
}


@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize(
    "script",
    [DIRECT, "include(cmake/help.cmake)\n" + DIRECT.replace("configure_file", "write_header")],
)
def test_a_template_that_cmake_configures_is_a_home(script, nvcc, tmp_path):
    after = fixed(tmp_path, TEMPLATED | {"CMakeLists.txt": script, "cmake/help.cmake": HELPER})
    assert "#define LIB_HIDDEN " in after["cmake/config.h.in"]
    assert "LIB_HIDDEN void hide_go" in after["include/lib/a.cuh"]
    toolchain.run("cmake", "-P", "CMakeLists.txt", cwd=tmp_path)
    assert_private(tmp_path, nvcc, "-Iout/lib")


@pytest.mark.parametrize(
    "files",
    [
        {"CMakeLists.txt": ""},
        {"CMakeLists.txt": f"if(NOT EXISTS out)\n{DIRECT}endif()\n"},
        {"CMakeLists.txt": DIRECT + 'file(WRITE out/lib/config.h "")\n'},
        {"CMakeLists.txt": DIRECT + 'set(to out/lib/config.h)\nfile(WRITE ${to} "")\n'},
        {"CMakeLists.txt": DIRECT + "configure_file(other.txt out/lib/config.h)\n"},
        {"CMakeLists.txt": DIRECT.replace("configure_file", "unknown")},
        {"Makefile": "config.h:\n\ttouch $@\n"},
        {"BUILD": 'genrule(outs = ["config.h"])\n'},
        {"setup.py": 'open("config.h", "w")\n'},
        {"configure.ac": ""},
        {"msvc/config.h": CONFIG},
        {"other/config.h.cmake": CONFIG},
        {"a.F90": '#include "config.h"\n'},
        {"a.c": '#include "config.h"\n'},
        {"cccl-fix.toml": "exclude = ['cmake']"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_template_that_some_build_may_do_without_is_left_alone(files, tmp_path):
    after = fixed(tmp_path, TEMPLATED | {"CMakeLists.txt": DIRECT} | files)
    assert after["cmake/config.h.in"] == TEMPLATED["cmake/config.h.in"]
    assert f"{HIDDEN} void hide_go" in after["include/lib/a.cuh"]


def test_no_file_gains_an_include_of_a_configured_header(tmp_path):
    more = {"CMakeLists.txt": DIRECT, "include/lib/b.h": FUNCTION}
    assert "#include" not in fixed(tmp_path, TEMPLATED | more)["include/lib/b.h"]
