"""The nvJitLink table and helper header, against the real headers and libraries."""

import os
import re
import subprocess
from codecs import BOM_UTF8
from functools import cache
from itertools import permutations
from pathlib import Path

import pytest

from cccl_fix.extract.clang.inline_wrappers import wrapper_names
from cccl_fix.rewrite.nvjitlink import TABLE_PATH, helper_header, known_wrappers, table
from scripts.derive_nvjitlink_table import RELEASES, derive, encode, real_headers
from tests import projects
from tests.toolchain import compilers, run, wheels

RUNTIMES = {12: "nvidia-cuda-runtime-cu12==12.9.79", 13: "nvidia-cuda-runtime==13.5.37"}
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror", "-Wredundant-decls")
HOST_COMPILERS = [
    ("gcc", "-xc", "-std=c99"),
    ("g++", "-xc++", "-std=c++11"),
    ("clang-16", "-xc", "-std=c11"),
    ("clang-16", "-xc++", "-std=c++20"),
]
# One release for each way in which the header treats NVJITLINK_NO_INLINE.
HEADER_KINDS = [(12, 0), (12, 2), (12, 9), (13, 0), (13, 5)]
HAND_WRITTEN = """
#define NVJITLINK_NO_INLINE 1
#include <nvJitLink.h>
#ifdef __cplusplus
extern "C"
#endif
nvJitLinkResult nvJitLinkDestroy(nvJitLinkHandle *);
"""
INCLUDE_ORDERS = [
    ("demo.h",),
    ("demo.h", "nvJitLink.h", "demo.h"),
    ("nvJitLink.h", "demo.h"),
    ("demo.h", "other.h"),
    ("nvJitLink.h", "other.h", "demo.h"),
]
EARLIER_HELPER = (Path(__file__).parents[1] / "data/format_1/old_nvjitlink.h").read_bytes()
LINKS_PTX = r"""
#include "demo.h"
#include <stdio.h>
static const char ptx[] = ".version 8.0\n.target sm_80\n.address_size 64\n"
                          ".visible .entry nothing() { ret; }\n";
int main(void) {
  const char *options[] = {"-arch=sm_80"};
  nvJitLinkHandle handle;
  size_t size = 0;
  if (nvJitLinkCreate(&handle, 1, options)
      || nvJitLinkAddData(handle, NVJITLINK_INPUT_PTX, ptx, sizeof ptx, "nothing")
      || nvJitLinkComplete(handle) || nvJitLinkGetLinkedCubinSize(handle, &size)
      || nvJitLinkDestroy(&handle))
    return 1;
  puts(size ? "linked" : "empty");
  return 0;
}
"""


def dotted(release):
    return "{}.{}".format(*release)


@cache
def header_of(release):
    return next(wheels(RELEASES[release]).rglob("nvJitLink.h"))


def library_of(release):
    return header_of(release).parents[1] / "lib" / f"libnvJitLink.so.{release[0]}"


@cache
def include_flags(release):
    cuda_h = next(wheels(RUNTIMES[release[0]]).rglob("cuda.h"))
    return ("-isystem", header_of(release).parent, "-I", cuda_h.parent)


def wrappers_of(release):
    major, minor = release
    return [binding for binding in table()[major] if binding.since_minor <= minor]


def symbols(*arguments):
    return set(re.findall(r"\w*nvJitLink\w+", run("nm", "--just-symbols", *arguments)))


@pytest.fixture
def project(tmp_path):
    (tmp_path / "demo.h").write_bytes(helper_header("DEMO"))
    (tmp_path / "other.h").write_bytes(helper_header("OTHER"))
    (tmp_path / "hand_written.h").write_text(HAND_WRITTEN)
    return tmp_path


def imports(project, compiler, release, includes):
    """What a source that takes every wrapper's address needs from the library."""
    lines = [f'#include "{name}"' for name in includes]
    lines += ["#ifdef __cplusplus", "#define GLOBAL ::", "#else", "#define GLOBAL", "#endif"]
    for index, binding in enumerate(wrappers_of(release)):
        wrapper = binding.wrapper
        types = ", ".join(parameter.type for parameter in wrapper.parameters)
        lines.append(f"{wrapper.result} (*use{index})({types}) = &GLOBAL {wrapper.name};")
    (project / "use.c").write_text("\n".join(lines) + "\n")
    run(*compiler, *include_flags(release), "-c", "use.c", "-o", "use.o", cwd=project)
    return symbols("--undefined-only", project / "use.o")


def stable_names(release, includes):
    plain = release[0] == 13 and includes[0] == "demo.h"
    return {(b.wrapper if plain else b.target).name for b in wrappers_of(release)}


@pytest.mark.slow
def test_table_is_what_the_real_headers_give():
    assert TABLE_PATH.read_bytes() == encode(derive(real_headers()))


@pytest.mark.parametrize("release", RELEASES, ids=dotted)
def test_table_has_each_versioned_function_of_the_header(release):
    header = header_of(release).read_bytes()
    versioned = set(re.findall(r"__(nvJitLink[A-Za-z]+)_\d+_\d+", header.decode()))
    assert versioned == set(wrapper_names(header)) <= known_wrappers()
    assert versioned == {binding.wrapper.name for binding in wrappers_of(release)}


@pytest.mark.parametrize("release", RELEASES, ids=dotted)
def test_library_exports_the_names_that_the_helper_binds(release):
    exported = symbols("-D", "--defined-only", library_of(release))
    assert stable_names(release, ["demo.h"]) | stable_names(release, ["nvJitLink.h"]) <= exported


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"uint32_t numOptions", b"uint64_t numOptions", "nvJitLinkCreate has changed"),
        (b"return __nvJitLinkDestroy_12_1", b"return destroy", "wrappers are missing"),
        (b"Destroy_12_1", b"Destroy_12_0", "calls no declared _12_1"),
    ],
)
def test_derivation_refuses_a_release_that_does_not_fit(old, new, message):
    headers = {release: header_of(release).read_bytes() for release in [(12, 0), (12, 1)]}
    headers[12, 1] = headers[12, 1].replace(old, new)
    with pytest.raises(SystemExit, match=message):
        derive(headers)


SHAPES = b"""
#include <missing.h>
/* caf\xe9: static inline int commented(void) { return c_14_2(); } */
extern int __plain_14_2(size_t);
static inline int plain(size_t n) { /* caf\xe9 */ return __plain_14_2(n); }
extern Unknown __odd_14_2(Missing *);
#ifndef NO_INLINE
static inline Unknown odd(Missing *m) { return __odd_14_2 (m); }
#else
extern Unknown odd(Missing *m);
#endif
extern int version(int *);
static inline int unversioned(void) { return version(0) + limit_14_2; }
"""


@pytest.mark.parametrize("header", [SHAPES, BOM_UTF8 + SHAPES.replace(b"\n", b"\r\n")])
def test_wrappers_are_found_by_shape_without_their_types(header):
    assert wrapper_names(header) == ("plain", "odd")


def test_finding_wrappers_reads_no_other_file(tmp_path):
    (tmp_path / "more.h").write_bytes(SHAPES)
    assert wrapper_names(b'#include "%s"\n' % bytes(tmp_path / "more.h")) == ()


@pytest.mark.parametrize("header", [b"", b"\0\xff{{{("])
def test_what_is_no_header_has_no_wrappers(header):
    assert wrapper_names(header) == ()


def test_helper_says_what_it_is():
    helper = helper_header("DEMO")
    assert re.match(rb"/\* Generated by cccl-fix .*format 1.*Install it with the other", helper)
    assert b"\r" not in helper
    assert helper.replace(b"DEMO", b"OTHER") == helper_header("OTHER")


@pytest.mark.parametrize("release", RELEASES, ids=dotted)
@pytest.mark.parametrize("includes", [("demo.h",), ("nvJitLink.h", "demo.h")], ids="+".join)
def test_every_release_binds_stable_names(project, release, includes):
    assert imports(project, ("gcc", *STRICT), release, includes) == stable_names(release, includes)


@pytest.mark.slow
@pytest.mark.parametrize("release", HEADER_KINDS, ids=dotted)
@pytest.mark.parametrize("compiler", HOST_COMPILERS, ids="".join)
def test_any_include_order_binds_stable_names(project, compiler, release):
    for includes in INCLUDE_ORDERS:
        found = imports(project, (*compiler, *STRICT), release, includes)
        assert found == stable_names(release, includes), includes


@pytest.mark.parametrize("release", [(12, 9), (13, 0), (13, 5)], ids=dotted)
@pytest.mark.parametrize("compiler", HOST_COMPILERS, ids="".join)
def test_helper_meets_a_hand_written_one(project, compiler, release):
    for includes in permutations(["demo.h", "hand_written.h"]):
        found = imports(project, (*compiler, *STRICT, "-Wno-redundant-decls"), release, includes)
        assert found == stable_names(release, includes), includes


@pytest.mark.parametrize("release", HEADER_KINDS, ids=dotted)
def test_helper_meets_that_of_an_earlier_release(project, release):
    (project / "old.h").write_bytes(EARLIER_HELPER)
    for includes in permutations(["demo.h", "old.h"]):
        found = imports(project, ("g++", *STRICT), release, includes)
        assert found == stable_names(release, ["demo.h"]), includes


@pytest.mark.parametrize("helper", [EARLIER_HELPER, helper_header("OLD")], ids=["earlier", "now"])
@pytest.mark.parametrize("name", ["old_nvjitlink.h", "jit/renamed.h"])
def test_a_helper_that_is_there_is_used_again(helper, name, tmp_path):
    files = {f"src/{name}": helper, "src/a.cpp": b"#include <nvJitLink.h>\n"}
    assert projects.apply(projects.write(tmp_path, files)).remaining.is_clean
    assert projects.snapshot(tmp_path) == files | {"src/a.cpp": f'#include "{name}"\n'.encode()}


@pytest.mark.parametrize("nvcc", compilers())
@pytest.mark.parametrize("includes", [("demo.h",), ("nvJitLink.h", "demo.h")], ids="+".join)
def test_nvcc_binds_stable_names(project, nvcc, includes):
    release = (12, 2) if "release 12" in run(nvcc, "--version") else (13, 5)
    warnings = ("-Werror", "all-warnings", "-Xcompiler", "-Wall,-Wextra,-Werror")
    compiler = (nvcc, "-ccbin", "g++", "-x", "cu", *warnings)
    assert imports(project, compiler, release, includes) == stable_names(release, includes)


@pytest.mark.parametrize("release", HEADER_KINDS, ids=dotted)
def test_helper_parses_in_microsoft_mode(project, release):
    (project / "stdint.h").write_text("typedef unsigned uint32_t;\n")
    (project / "stdlib.h").write_text("typedef __SIZE_TYPE__ size_t;\n")
    (project / "use.cpp").write_text('#include "demo.h"\nauto create = &::nvJitLinkCreate;\n')
    windows = ("--target=x86_64-pc-windows-msvc", "-nostdinc", "-I.", "-fsyntax-only", *STRICT)
    major = f"-DDEMO_NVJITLINK_MAJOR={release[0]}"
    assert run("clang-16", *windows, major, *include_flags(release), "use.cpp", cwd=project) == ""


def test_helper_leaves_no_macro_on_a_function_name(project):
    macros = run("gcc", "-E", "-dM", *include_flags((12, 2)), "demo.h", cwd=project)
    assert not {*known_wrappers(), "NVJITLINK_NO_INLINE"} & set(macros.split())


@pytest.mark.parametrize("release", HEADER_KINDS, ids=dotted)
def test_without_the_toolkits_version_it_builds_as_the_plain_include(project, release):
    (project / "use.c").write_text(LINKS_PTX)

    def create(*flags):
        folder = header_of(release).parent
        run("gcc", *STRICT, "-isystem", folder, *flags, "-c", "use.c", cwd=project)
        return {name for name in symbols("--undefined-only", project / "use.o") if "Create" in name}

    (project / "cuda.h").write_text("/* Not the toolkit's. */\n")
    assert create("-I.") == {"__nvJitLinkCreate_{}_{}".format(*release)}
    assert create(f"-DDEMO_NVJITLINK_MAJOR={release[0]}") <= stable_names(release, ["demo.h"])


def run_with_library(project, release):
    loader = {"LD_BIND_NOW": "1", "LD_LIBRARY_PATH": str(library_of(release).parent)}
    return subprocess.run(project / "use", env=os.environ | loader, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("built", "older"),
    [((12, 9), [(12, 0), (12, 2), (12, 3), (12, 8)]), ((12, 2), [(12, 0)]), ((13, 5), [(13, 0)])],
    ids=["12.9", "12.2", "13.5"],
)
def test_program_runs_with_older_libraries(project, built, older):
    def build(source):
        (project / "use.c").write_text(source)
        run("gcc", *include_flags(built), "use.c", library_of(built), "-o", "use", cwd=project)

    build(LINKS_PTX.replace('"demo.h"', "<nvJitLink.h>"))
    for release in older:
        assert "undefined symbol: __nvJitLink" in run_with_library(project, release).stderr

    for first in ("", "#include <nvJitLink.h>"):
        build(first + LINKS_PTX)
        for release in [*older, built]:
            done = run_with_library(project, release)
            assert (done.returncode, done.stdout) == (0, "linked\n"), (release, done.stderr)


@pytest.mark.parametrize("folder", ["tests", "third_party/dep"])
def test_the_helper_of_a_test_or_a_dependency_is_not_used(folder, tmp_path):
    files = {f"{folder}/helper.h": helper_header("OLD"), "a.cpp": b"#include <nvJitLink.h>\n"}
    assert projects.apply(projects.write(tmp_path, files)).remaining.is_clean
    assert b'_nvjitlink.h"' in projects.snapshot(tmp_path)["a.cpp"]


def test_no_line_is_longer_than_100_columns():
    assert max(map(len, helper_header("DEMO").splitlines())) <= 100
