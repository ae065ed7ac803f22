"""With -p, private code is judged by how it is built, and a public header for any user."""

import pytest

from cccl_fix.workspace.version_scripts import VersionScript
from tests import projects
from tests.proof.builds import with_database

HIDDEN = "-Xcompiler=-fvisibility=hidden"
LAUNCH = "template <class K> void launch(K k) { k<<<1, 1>>>(); }\n"
USE = '#include "a.cuh"\n'
PRIVATE = {"src/a.cuh": LAUNCH, "src/a.cu": USE, "src/b.cu": USE}
FLAG = """
    template <class T> __global__ void fill(T*) {}
    template <class T> void run(T* items) {
      static bool done = false;
      if (!done) cudaFuncSetAttribute(fill<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
      done = true;
      fill<<<1, 1, 65536>>>(items);
    }
    """
STAYS = {
    "a public header includes it": {"include/lib/lib.cuh": '#include "../../src/a.cuh"\n'},
    "it is installed": {"CMakeLists.txt": "install(FILES src/a.cuh DESTINATION include)"},
    "a template of a source includes it": {"src/c.cu.in": USE},
    "its class is exported": {
        "src/a.cuh": f'struct __attribute__((visibility("default"))) S {{ {LAUNCH} }};'
    },
    "an unknown macro may export its class": {"src/a.cuh": f"struct LIB_API S {{ {LAUNCH} }};"},
    "an earlier declaration exports its class": {
        "src/a.cuh": f'struct __attribute__((visibility("default"))) S;\nstruct S {{ {LAUNCH} }};'
    },
    "a pragma exports its header": {
        "src/b.cu": f"#pragma GCC visibility push(default)\n{USE}#pragma GCC visibility pop\n"
    },
    "two sources share its flag": {"src/a.cuh": FLAG},
}


def test_what_every_includer_builds_hidden_is_counted_and_not_reported(tmp_path):
    report = projects.check(tmp_path, build_dir=with_database(tmp_path, PRIVATE, HIDDEN))
    assert report.is_clean
    assert sum(report.summary.ruled_out.values()) == 1


def test_one_source_that_is_not_hidden_or_not_built_keeps_the_finding(tmp_path):
    assert projects.check(tmp_path, build_dir=with_database(tmp_path, PRIVATE, a=HIDDEN)).findings
    build = with_database(tmp_path, PRIVATE, HIDDEN)
    assert projects.check(projects.write(tmp_path, {"src/c.cu": USE}), build_dir=build).findings


def test_a_generated_source_counts_as_an_includer(tmp_path):
    files = PRIVATE | {"build/generated.cu": '#include "../src/a.cuh"\n'}
    build = with_database(tmp_path, files, a=HIDDEN, b=HIDDEN)
    assert projects.check(tmp_path, build_dir=build).findings


@pytest.mark.parametrize("files", STAYS.values(), ids=STAYS)
def test_hidden_visibility_does_not_clear_it_if(files, tmp_path):
    build = with_database(tmp_path, PRIVATE | files, HIDDEN)
    assert projects.check(tmp_path, build_dir=build).findings


def test_a_header_directly_in_include_is_public(tmp_path):
    build = with_database(tmp_path, {"include/a.cuh": LAUNCH, "src/a.cu": USE}, HIDDEN)
    assert projects.check(tmp_path, build_dir=build).findings


def test_a_folder_of_headers_that_only_demos_include_is_public(tmp_path):
    files = {"src/lib/a.cuh": LAUNCH, "tutorial/a.cu": '#include "../src/lib/a.cuh"\nint main() {}'}
    assert projects.check(tmp_path, build_dir=with_database(tmp_path, files)).findings


def test_a_suppression_of_what_the_build_rules_out_counts_as_used(tmp_path):
    files = PRIVATE | {"src/a.cuh": f"// cccl-fix: ignore[exposed-kernel-pointer]\n{LAUNCH}"}
    assert projects.check(tmp_path, build_dir=with_database(tmp_path, files, HIDDEN)).is_clean


def test_a_flag_that_cures_private_code_is_named(tmp_path, command):
    files = PRIVATE | {"include/lib/b.cuh": LAUNCH.replace("launch", "start")}
    report = projects.check(projects.write(tmp_path, files))
    assert {f.symbol: f.build_flag for f in report.findings} == {"launch": HIDDEN, "start": ""}
    assert f"`{HIDDEN}` cures 1 finding" in " ".join(command(str(tmp_path)).out.split())


READER = '#include "gain.cuh"\nstatic __global__ void scale(float* x) { *x *= gain; }\n'
SETTER = "void set(float v) { cudaMemcpyToSymbol(gain, &v, sizeof v); }\n"


@pytest.mark.parametrize(
    ("flags", "more", "is_fault"), [("", "", True), ("-rdc=true", "", False), ("", SETTER, False)]
)
def test_an_extern_device_variable_needs_rdc(flags, more, is_fault, tmp_path):
    files = {
        "src/gain.cuh": "extern __constant__ float gain;\n",
        "src/gain.cu": f"__constant__ float gain;\n{SETTER.replace('set', 'set_gain')}",
        "src/scale.cu": READER + more,
    }
    report = projects.check(tmp_path, build_dir=with_database(tmp_path, files, flags))
    expected = [("per-source-device-symbol", "scale", "error")] * is_fault
    assert [(f.rule, f.symbol, f.severity) for f in report.findings] == expected


@pytest.mark.parametrize(
    ("text", "hides"),
    [
        ("{ global: lib_*; local: *; };", True),
        ('V1 { global: extern "C++" { lib::run*; "lib::stop()"; }; local: *; };', True),
        ('{ global: extern "C++" { lib::*; }; local: *; };', False),
        ('{ global: extern "C++" { *launch*; }; local: *; };', False),
        ('{ global: extern "C++" { Status*; }; local: *; };', False),
        ("{ global: _ZN3lib*; local: *; };", False),
        ("{ global: *lib*; local: *; };", False),
        ("{ global: lib_*; };", False),
        ("A { local: *; }; B { *; } A;", False),
        ("{ global: lib_*; /* local: *; */ };", False),
    ],
)
def test_a_version_script_hides_only_what_no_pattern_can_match(text, hides):
    assert VersionScript(text).hides("lib::launch", ["Status"]) == hides
