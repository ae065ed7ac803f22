import json

import pytest

from tests import projects, toolchain

RULE = ("kernel-without-body",)
HEADER, BODY_HEADER = "include/lib/lib.cuh", "include/lib/body.cuh"
USE = "#include <lib/lib.cuh>\n"
DECLARED = "#pragma once\ntemplate <class T>\n__global__ void fill(T* item);\n"
BODY = "template <class T>\n__global__ void fill(T* item)\n{\n  *item = 1;\n}\n"
INSTANCE = "template __global__ void fill<int>(int*);\n"
LAUNCH = "void run() { fill<int><<<1, 1>>>(nullptr); }"
UNSAFE = " // expect: kernel-without-body unsafe\n"
NO_FIX = " // expect: kernel-without-body no-fix\n"
LAUNCHER = "template <class T> void launch(T* item) { fill<<<1, 1>>>(item); }"


def project(**changes):
    files = {"header": DECLARED, "a": USE + LAUNCH + UNSAFE, "b": USE + BODY + INSTANCE} | changes
    names = {"header": HEADER, "body": BODY_HEADER, "a": "src/a.cu", "b": "src/b.cu"}
    return {names[key]: text for key, text in files.items()}


def unfixable(source):
    return project(a=USE + LAUNCH + NO_FIX, b=USE + source + INSTANCE)


FIXABLE = {
    "launch": project(),
    "address in a table": project(a=USE + "void (*table[])(int*) = {fill<int>};" + UNSAFE),
    "launcher in the header": project(
        header=DECLARED + LAUNCHER + UNSAFE, a=USE + "void run(int* item) { launch(item); }"
    ),
    "instantiated launcher": project(
        a=USE + LAUNCHER + UNSAFE + "template void launch<int>(int*);"
    ),
    "body in a header": project(
        body="#pragma once\n" + USE + BODY, b="#include <lib/body.cuh>\n" + INSTANCE
    ),
    "other names and a standard header": project(
        header="#pragma once\nnamespace lib {\ntemplate <class T = int>\n"
        "__global__ void fill(T*);\n}\nusing lib::fill;\n",
        a=USE + LAUNCH.replace("fill", "lib::fill") + UNSAFE,
        b="#include <cstdint>\n" + USE + "template <class U>\n"
        "__global__ void lib::fill(U* out) { *out = std::uint8_t(threadIdx.x); }\n",
    ),
    "extern template": project(
        header="#pragma once\n" + BODY + "extern " + INSTANCE.replace("\n", UNSAFE),
        a=USE + LAUNCH,
        b=USE + INSTANCE,
    ),
    "extern template from a macro": project(
        header="#pragma once\n"
        + BODY
        + "#define KNOWN(T) extern template __global__ void fill<T>(T*)\n"
        "KNOWN(int);" + UNSAFE,
        a=USE + LAUNCH,
        b=USE + INSTANCE,
    ),
}

UNFIXABLE = {
    "local function": unfixable("static __device__ int one();\n" + BODY.replace("1", "one()")),
    "local macro": unfixable("#define ONE 1\n" + BODY.replace("1", "ONE")),
    "local enumerator": unfixable("enum { one = 1 };\n" + BODY.replace("1", "one")),
    "using-directive": unfixable("using namespace dep;\n" + BODY.replace("1", "one()")),
    "specialization": unfixable(BODY + "template <> __global__ void fill<char>(char*) {}\n"),
    "set-up in its source": unfixable(
        BODY + "void up() { cudaFuncSetAttribute(fill<int>, a, 1); }\n"
    ),
    "header for one source": project(
        a=USE + LAUNCH + NO_FIX,
        body=USE + BODY + "int helper() { return 1; }",
        b="#include <lib/body.cuh>\n",
    ),
}

QUIET = {
    "never instantiated": project(a=USE + LAUNCHER),
    "unused inline function": project(header=DECLARED + "inline " + LAUNCH, a=USE),
    "body further down": project(a=USE + LAUNCH + "\n" + BODY),
    "body spelled another way": project(
        header=DECLARED + "template <class T> using Pointer = T*;",
        a=USE + LAUNCH + "\n" + BODY.replace("T* item", "Pointer<T> item"),
        b="",
    ),
    "body not in the code read": project(a=USE + LAUNCH, b=""),
    "overload with a body": project(
        a=USE + "template <class T> __global__ void fill(T*, T) {}\n"
        "void run(int* item) { fill<<<1, 1>>>(item, 1); }"
    ),
    "only under RDC": project(a=f"{USE}#ifdef __CUDACC_RDC__\n{LAUNCH}\n#endif"),
    "header that insists on RDC": project(
        header=DECLARED + "#ifndef __CUDACC_RDC__\n#error needs RDC\n#endif\n", a=USE + LAUNCH
    ),
    "extern template of a host function": project(
        header="template <class T> void f(T) {}\nextern template void f<int>(int);", a=USE, b=""
    ),
}
# nvcc 13 gives warning 20280 for it, though no symbol is needed.
UNEVALUATED = {"unevaluated": project(a=USE + "int size() { return sizeof(&fill<int>); }" + UNSAFE)}
CASES = FIXABLE | UNFIXABLE | QUIET | UNEVALUATED


@pytest.mark.parametrize("files", CASES.values(), ids=CASES)
def test_findings(files, tmp_path):
    projects.assert_findings(projects.write(tmp_path, files), select=RULE)


@pytest.mark.parametrize("files", FIXABLE.values(), ids=FIXABLE)
def test_the_source_has_its_own_instance_afterwards(files, tmp_path):
    projects.write(tmp_path, files)
    assert projects.apply(tmp_path, unsafe=True).remaining.is_clean
    toolchain.cuda(toolchain.compilers()[0], "-Iinclude", "-c", "src/a.cu", cwd=tmp_path)
    symbols = toolchain.run("nm", "-C", "a.o", cwd=tmp_path).splitlines()
    kinds = {line[17] for line in symbols if "fill<int>(" in line}
    assert kinds
    assert "U" not in kinds


def test_a_body_that_is_hidden_already_moves_without_its_pragma(tmp_path):
    projects.apply(projects.write(tmp_path, project()))
    assert projects.apply(tmp_path, unsafe=True).remaining.is_clean
    assert "\nLIB_HIDDEN_BEGIN" not in (tmp_path / "src/b.cu").read_text()


def test_a_body_moves_with_its_comment_before_it_is_hidden(tmp_path):
    projects.write(tmp_path, project(b=USE + "// Sets one item.\n" + BODY + INSTANCE))
    assert projects.apply(tmp_path, unsafe=True).remaining.is_clean
    assert (tmp_path / "src/b.cu").read_text() == USE + INSTANCE
    assert "// Sets one item.\n" + BODY in (tmp_path / HEADER).read_text()


def test_a_host_compiler_does_not_see_the_moved_body(tmp_path):
    files = project(b=USE + BODY.replace("1", "threadIdx.x")) | {"src/c.cpp": USE}
    assert projects.apply(projects.write(tmp_path, files), unsafe=True).remaining.is_clean
    command = ("g++", "-Iinclude", "-D__global__=", "-fsyntax-only", "src/c.cpp")
    assert toolchain.run(*command, cwd=tmp_path) == ""


def test_a_moved_body_takes_the_line_ends_of_its_header(tmp_path):
    files = project() | {HEADER: DECLARED.replace("\n", "\r\n").encode()}
    projects.apply(projects.write(tmp_path, files), unsafe=True, select=RULE)
    assert (tmp_path / HEADER).read_bytes() == f"#pragma once\n{BODY}".replace(
        "\n", "\r\n"
    ).encode()


@pytest.mark.parametrize("case", ["launch", "extern template"])
@pytest.mark.parametrize(
    ("flags", "count"),
    [
        ("-rdc=true", 0),
        ("-dc", 0),
        ("--relocatable-device-code true", 0),
        ("-static-global-template-stub=false", 0),
        ("-rdc=false", 1),
        ("-O2", 1),
    ],
)
def test_the_flags_of_the_build_count(case, flags, count, tmp_path):
    entries = [
        {"directory": str(tmp_path), "file": name, "command": f"nvcc {flags} -Iinclude {name}"}
        for name in ("src/a.cu", "src/b.cu")
    ]
    projects.write(tmp_path, FIXABLE[case] | {"compile_commands.json": json.dumps(entries)})
    report = projects.check(tmp_path, rehearse=False, select=RULE, build_dir=str(tmp_path))
    assert len(report.findings) == count
