"""Reading compile_commands.json, as CMake writes it for nvcc and as other tools do."""

import json
import os
import shlex
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cccl_fix.errors import CcclFixError
from cccl_fix.workspace.compile_commands import CompileDatabase, read_compile_commands
from cccl_fix.workspace.compiler_flags import read_flags, split_words
from cccl_fix.workspace.linking import Linking
from tests import projects
from tests.toolchain import compilers, run

FUZZ = settings(derandomize=True, deadline=None, max_examples=300, database=None)

# A forced compiler spares CMake's trial builds.
CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.20)
set(CMAKE_CUDA_COMPILER_FORCED ON)
project(demo CXX CUDA)
add_library(hidden SHARED hidden.cu both.cu host.cpp)
add_library(plain SHARED both.cu)
set_target_properties(hidden PROPERTIES CUDA_VISIBILITY_PRESET hidden CXX_EXTENSIONS OFF)
target_compile_options(hidden PRIVATE -std=c++20)
target_compile_options(plain PRIVATE -std=c++17)
foreach(target hidden plain)
  target_include_directories(${target} PRIVATE "my include")
  target_include_directories(${target} SYSTEM PRIVATE system)
  target_compile_definitions(${target} PRIVATE FLAG "TEXT=\\"a b\\"" TARGET=${target})
endforeach()
"""


def hidden_sources(database):
    return {path for path, build in database.build.sources.items() if build.is_hidden}


@pytest.fixture
def read(tmp_path):
    def read(*commands):
        entries = [
            {"directory": str(tmp_path), "file": command.split()[-1], "command": command}
            for command in commands
        ]
        (tmp_path / "compile_commands.json").write_text(json.dumps(entries))
        return read_compile_commands(str(tmp_path))

    return read


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_what_cmake_really_writes(tmp_path, generator):
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_LISTS)
    for name in ("hidden.cu", "both.cu", "host.cpp"):
        (tmp_path / name).touch()
    cuda = {"COMPILER": compilers()[0], "HOST_COMPILER": "g++", "ARCHITECTURES": "80"}
    options = [f"-DCMAKE_CUDA_{name}={value}" for name, value in cuda.items()]
    options += ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    run("cmake", "-G", generator, "-B", "build", *options, cwd=tmp_path)
    database = read_compile_commands(str(tmp_path / "build"))
    assert database.include_dirs == (str(tmp_path / "my include"), str(tmp_path / "system"))
    assert database.defines == ("FLAG", 'TEXT="a b"')
    assert database.toolkits == (str(Path(compilers()[0]).resolve().parents[1]),)
    assert hidden_sources(database) == {str(tmp_path / "hidden.cu")}
    assert database.build.cxx_standard == 17
    assert database.build.linking == {
        str(tmp_path / name): Linking.WHOLE_PROGRAM for name in ("both.cu", "hidden.cu")
    }


@pytest.mark.parametrize(
    "flags",
    [
        "-Ia -Ib",
        "-I a -I=b",
        "-Ia,b",
        "-isystem a -isystem=b",
        "-isystema -iquote b",
        "--include-path a --system-include=b",
        "-Xcompiler -Ia --compiler-options=-isystem,b",
        "-I./a/ -Ib -Ib/../a",
        "-Ia -o -Ic -Xlinker -Id -include e.h -Ib",
    ],
)
def test_spellings_of_include_folders(read, tmp_path, flags):
    assert read(f"nvcc {flags} x.cu").include_dirs == (str(tmp_path / "a"), str(tmp_path / "b"))


def test_links_are_resolved(read, tmp_path):
    (tmp_path / "link").symlink_to("real")
    database = read("g++ -Ilink -fvisibility=hidden link/x.cpp")
    assert database.include_dirs == (str(tmp_path / "real"),)
    assert hidden_sources(database) == {str(tmp_path / "real/x.cpp")}


@pytest.mark.parametrize(
    ("command", "defines"),
    [
        ("nvcc -DA -D B=2 --define-macro=C=3 -D=E x.cu", ("A", "B=2", "C=3", "E")),
        ("ccache /opt/bin/nvcc -DA=1,B=2 x.cu", ("A=1", "B=2")),
        (r"""nvcc '-DA=1\,2' '-DS="a,b"' x.cu""", ("A=1,2", 'S="a,b"')),
        ("g++ -DA=1,2 '-DF(x,y)=x' x.cpp", ("A=1,2", "F(x,y)=x")),
        ("nvcc -DA=1 -DB -DA=2 -UB x.cu", ("A=2",)),
        ("nvcc -DEMPTY= x.cu -D", ("EMPTY=",)),
    ],
)
def test_spellings_of_defines(read, command, defines):
    assert read(command).defines == defines


def test_only_defines_on_which_the_cuda_entries_agree_count(read):
    database = read(
        "g++ -DHOST a.cpp",
        "nvcc -DALL -DVALUE=1 -DSOME b.cu",
        "nvcc -DALL=1 -DVALUE=2 -DSOME -x cu c.cpp",
        "clang++ -DALL -xcuda d.cc",
    )
    assert database.defines == ("ALL",)


def test_without_cuda_entries_all_entries_have_a_say(read):
    assert read("g++ -DA -DB a.cpp", "g++ -DB b.cpp").defines == ("B",)


@pytest.mark.parametrize(
    ("flags", "is_hidden"),
    [
        ("-Xcompiler=-fvisibility=hidden", True),
        ("-Xcompiler -fPIC,-fvisibility=hidden", True),
        ("--compiler-options '-fPIC -fvisibility=hidden'", True),
        ("""-Xcompiler '"-fvisibility=hidden"'""", True),
        ("-forward-unknown-to-host-compiler -fvisibility=hidden", True),
        ("-Xcompiler=-fvisibility=hidden -Xcompiler=-fvisibility=default", False),
        ("-Xcompiler=-fvisibility-inlines-hidden", False),
        ("-DFLAGS=-fvisibility=hidden", False),
    ],
)
def test_hidden_visibility(read, flags, is_hidden):
    assert bool(hidden_sources(read(f"nvcc {flags} x.cu"))) == is_hidden


@pytest.mark.parametrize(
    ("commands", "standard"),
    [
        (["nvcc -std=c++20 a.cu", "g++ -std=gnu++14 b.cpp", "gcc -std=c11 c.c"], 14),
        (["nvcc --std c++17 a.cu", "nvcc b.cu"], 17),
        (["g++ -std=c++11 -std=c++2a a.cpp"], 20),
        (["g++ -std=c++98 a.cpp", "g++ -std=c++11 b.cpp"], 3),
        (["nvcc a.cu"], None),
    ],
)
def test_the_oldest_standard_counts(read, commands, standard):
    assert read(*commands).build.cxx_standard == standard


@pytest.mark.parametrize(
    "flag", ["--options-file one.rsp", "--options-file=one.rsp", "-optf one.rsp", "@one.rsp"]
)
def test_response_files_nest(read, tmp_path, flag):
    (tmp_path / "one.rsp").write_bytes(b'\xef\xbb\xbf-I"a b"\r\n-optf two.rsp,three.rsp\r\n')
    (tmp_path / "two.rsp").write_text("-DTWO")
    (tmp_path / "three.rsp").write_text("-DTHREE")
    database = read(f"nvcc {flag} x.cu")
    assert database.include_dirs == (str(tmp_path / "a b"),)
    assert database.defines == ("TWO", "THREE")


def test_a_module_map_that_is_not_built_yet_is_no_error(read):
    assert read("g++ -DA @x.cpp.o.modmap x.cpp").defines == ("A",)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("nvcc @loop.rsp x.cu", "include each other"),
        ("nvcc -optf pipe.rsp x.cu", r"pipe\.rsp is not a regular file"),
        ('nvcc -DA="b x.cu', "no closing quotation"),
    ],
)
def test_a_bad_command_is_named(read, tmp_path, command, message):
    (tmp_path / "loop.rsp").write_text("@loop.rsp @loop.rsp")
    os.mkfifo(tmp_path / "pipe.rsp")
    with pytest.raises(CcclFixError, match=rf"compile_commands\.json: .*{message}"):
        read(command)


def test_the_arguments_form_in_a_file_that_is_named_itself(tmp_path):
    entry = {"directory": "build", "file": "x.cu", "arguments": ["nvcc", "-I", "a b", '-DS="s"']}
    (tmp_path / "db.json").write_text(json.dumps([entry]), encoding="utf-8-sig")
    database = read_compile_commands(str(tmp_path / "db.json"))
    assert (database.include_dirs, database.defines) == ((str(tmp_path / "build/a b"),), ('S="s"',))
    assert database.build.linking == {str(tmp_path / "build/x.cu"): Linking.WHOLE_PROGRAM}


def test_an_empty_database(read):
    assert read() == CompileDatabase()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "CMAKE_EXPORT_COMPILE_COMMANDS=ON"),
        ("[{", "not a compilation database"),
        ("{}", "Expected `array`"),
        ('[{"file": "x.cu"}]', "missing required field `directory`"),
        ('[{"file": "x.cu", "directory": "."}]', "neither `command` nor `arguments`"),
        (r'[{"file": "x\u0000", "directory": ".", "command": "cc"}]', "null"),
    ],
)
def test_a_bad_database_is_named(tmp_path, text, message):
    if text:
        (tmp_path / "compile_commands.json").write_text(text)
    with pytest.raises(CcclFixError, match=message):
        read_compile_commands(str(tmp_path))


@FUZZ
@given(st.text("ab \t\n\"'\\=,#", max_size=30))
def test_words_are_split_as_a_shell_splits_them(command):
    try:
        expected = shlex.split(command)
    except ValueError:
        with pytest.raises(CcclFixError):
            split_words(command)
    else:
        assert split_words(command) == expected


PIECES = ["-I", "-D", "-U", "-x", "-std", "-Xcompiler", "-isystem", "-optf", "c++", "17", "2z"]
PIECES += "@=,\"'\\a"


@FUZZ
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=5).map("".join), max_size=8))
def test_any_arguments_give_flags_or_a_clear_error(arguments):
    with suppress(CcclFixError):
        flags = read_flags(["nvcc", *arguments], "/no/such/folder", ".cu")
        assert all(map(os.path.isabs, flags.include_dirs))
        assert all(define.startswith(name) for name, define in flags.defines.items())


def build_with(root, *commands):
    entries = [{"directory": str(root), "file": "a.cu", "command": each} for each in commands]
    projects.write(root, {"build/compile_commands.json": json.dumps(entries)})
    return str(root / "build")


def test_an_entry_with_an_empty_command_is_skipped(tmp_path):
    database = read_compile_commands(build_with(tmp_path, "", "nvcc -DA -c a.cu", " "))
    assert database.defines == ("A",)


@pytest.mark.parametrize(
    "flags",
    [
        "nvcc -include ../config/first.h",
        "nvcc --pre-include=../config/first.h",
        "nvcc -I../config --pre-include cuda_fp16.h,first.h",
        "nvcc -Xcompiler -include,../config/first.h",
        "clang++ -Xclang -include -Xclang ../config/first.h",
        "g++ -include../config/first.h",
    ],
)
def test_a_header_that_the_build_puts_first_is_read(flags, tmp_path):
    projects.write(tmp_path, {"config/first.h": "#define KERNEL __global__\n"})
    root = projects.write(
        tmp_path / "project", {"a.cu": "template <class T> KERNEL void k(T) {}\n"}
    )
    assert projects.check(root, build_dir=build_with(root, "nvcc -c a.cu")).findings == ()
    report = projects.check(root, build_dir=build_with(root, f"{flags} -c a.cu"))
    assert [finding.symbol for finding in report.findings] == ["k"]


KERNEL = "template <class T> __global__ void k(T) {}\n"
HIDDEN = "nvcc -Xcompiler=-fvisibility=hidden"


def check_built_with(root, commands):
    """`commands` are by the files that their entries name."""
    entries = [{"directory": str(root), "file": f, "command": c} for f, c in commands.items()]
    projects.write(root, {"build/compile_commands.json": json.dumps(entries)})
    return projects.check(root, rehearse=False, build_dir=str(root / "build"))


@pytest.mark.parametrize("header", ["k.cuh", "k.h", "k"])
def test_the_entry_of_a_header_does_not_make_it_a_hidden_source(header, tmp_path):
    projects.write(tmp_path, {header: KERNEL, "a.cu": f'#include "{header}"\n'})
    report = check_built_with(tmp_path, {"a.cu": "nvcc", header: f"{HIDDEN} -c a.cu"})
    assert [finding.symbol for finding in report.findings] == ["k"]


@pytest.mark.parametrize(
    ("includer", "command", "symbols"),
    [
        ("a.cuh", HIDDEN, ["k"]),
        ("a.cu", "nvcc", ["k"]),
        ("a.cu", HIDDEN, []),
        ("test/a.cu", "nvcc", []),
    ],
)
def test_a_hidden_source_is_also_built_as_its_includers_are(includer, command, symbols, tmp_path):
    projects.write(tmp_path, {"k.cu": KERNEL, includer: f'#include "{tmp_path}/k.cu"\n'})
    report = check_built_with(tmp_path, {"k.cu": HIDDEN, includer: command})
    assert [finding.symbol for finding in report.findings] == symbols


@pytest.mark.parametrize(
    ("command", "linking"),
    [
        ("nvcc -dlto", Linking.RDC),
        ("nvcc -lto", Linking.RDC),
        ("nvcc --dlink-time-opt", Linking.RDC),
        ("nvcc -dlto -rdc=false", Linking.RDC),
        ("clang++ -flto", Linking.WHOLE_PROGRAM),
        ("clang++ -fgpu-rdc -fno-gpu-rdc", Linking.WHOLE_PROGRAM),
        ("clang++ -fcuda-rdc -fno-cuda-rdc", Linking.WHOLE_PROGRAM),
        ("clang++ -fno-gpu-rdc -fgpu-rdc", Linking.RDC),
    ],
)
def test_spellings_of_relocatable_device_code(read, command, linking):
    assert list(read(f"{command} x.cu").build.linking.values()) == [linking]


@pytest.mark.parametrize(
    ("flags", "is_hidden"),
    [
        ("-Xarch_device -fvisibility=hidden", False),
        ("-Xarch_sm_80 -fvisibility=hidden", False),
        ("-Xarch_host -fvisibility=hidden", True),
        ("-fvisibility=hidden -Xarch_device -fvisibility=default", True),
        ("-Xarch_device -O3 -fvisibility=hidden", True),
    ],
)
def test_only_the_visibility_of_the_host_counts(read, flags, is_hidden):
    assert bool(hidden_sources(read(f"clang++ {flags} x.cu"))) == is_hidden


def test_a_macro_of_one_pass_is_left_open(read, tmp_path):
    flags = "-DA -DB=1 -Xarch_device -DB=2 -Xarch_device -DC -Xarch_host -DD -Xarch_device -Ii"
    database = read(f"clang++ {flags} x.cu")
    assert (database.defines, database.include_dirs) == (("A",), (str(tmp_path / "i"),))


@pytest.mark.parametrize("gone", ["-optf gone.rsp", "@gone.rsp"])
def test_only_what_follows_a_deleted_response_file_clears_a_finding(read, tmp_path, gone):
    flags = "-Xcompiler=-fvisibility=hidden -rdc=true"
    database = read(f"nvcc -DA {flags} {gone} a.cu", f"nvcc -DA {gone} {flags} b.cu")
    a, b = str(tmp_path / "a.cu"), str(tmp_path / "b.cu")
    assert database.defines == ("A",)
    assert hidden_sources(database) == {b}
    assert database.build.linking == {a: Linking.WHOLE_PROGRAM, b: Linking.RDC}
    assert database.build.missing_response_files == (str(tmp_path / "gone.rsp"),)
    assert all(build.may_have_rdc for build in database.build.sources.values())


def test_a_deleted_response_file_may_have_named_an_older_standard(read):
    assert read("nvcc -std=c++17 a.cu", "nvcc @gone.rsp b.cu").build.cxx_standard is None
    assert read("nvcc -std=c++14 a.cu", "nvcc @gone.rsp b.cu").build.cxx_standard == 14
    assert read("nvcc -std=c++17 a.cu", "nvcc @gone.rsp -std=c++20 b.cu").build.cxx_standard == 17


def test_the_summary_names_the_deleted_response_file_of_a_source_but_not_of_a_link(tmp_path):
    commands = {"a.cu": f"{HIDDEN} @gone.rsp -c a.cu", "a.cu.o": "g++ @link.rsp"}
    report = check_built_with(projects.write(tmp_path, {"a.cu": KERNEL}), commands)
    assert [finding.symbol for finding in report.findings] == ["k"]
    (note,) = report.summary.not_checked
    assert "missing response files (gone.rsp)" in note
