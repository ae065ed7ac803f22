"""`kernel-without-body`, by the way in which a source comes to instantiate the use."""

import json
from pathlib import Path

import pytest

from cccl_fix import api
from cccl_fix.extract.clang import whole_units
from cccl_fix.options import Options
from tests import projects, toolchain

RULE = ("kernel-without-body",)
DECLARED = "#pragma once\ntemplate <class T> __global__ void fill(T* item);\n"
USE = '#include "lib.cuh"\n'
BODY = "template <class T> __global__ void fill(T* item) { *item = 1; }\n"
INSTANCE = "template __global__ void fill<int>(int*);\n"
T = "template <class T>"
GO = "fill<T><<<1, 1>>>(nullptr);"

USED = {
    "visitor": (
        f"template <class V> void each(V v) {{ v.template visit<int>(); }}\nstruct S {{ {T} void visit() {{ {GO} }} }};",
        "void f() { each(S{}); }",
    ),
    "CRTP": (
        f"template <class D> struct B {{ void run() {{ static_cast<D*>(this)->step(); }} }};\n{T} struct S : B<S<T>> {{ void step() {{ {GO} }} }};",
        "void f() { S<int>().run(); }",
    ),
    "callable": (
        f"#include <algorithm>\nstruct S {{ {T} void operator()(T) {{ {GO} }} }};",
        "void f(int* p) { std::for_each(p, p + 1, S{}); }",
    ),
    "generic lambda": (
        "inline auto go = [](auto* p) { fill<<<1, 1>>>(p); };",
        "void f(int* p) { go(p); }",
    ),
    "generic lambda in a function": ("", "void f(int* p) { auto go = [](auto* q) { fill<<<1, 1>>>(q); }; go(p); }"),
    "generic lambda in a field": (f"{T} struct S {{ void (*p)(T*) = [](auto* q) {{ fill<<<1, 1>>>(q); }}; }};", "S<int>* f() { return new S<int>; }"),
    "static member": (f"{T} struct S {{ static inline auto p = &fill<T>; }};", "void* f() { return (void*) S<int>::p; }"),
    "local class": (f"{T} void go() {{ struct L {{ ~L() {{ {GO} }} }} l; }}", "void f() { go<int>(); }"),
    "deduced return type": (f"{T} constexpr auto get() {{ return &fill<T>; }}", "void* f() { return (void*) get<int>(); }"),
    "member initializer": (f"{T} struct S {{ void (*p)(T*); S() : p(fill<T>) {{}} }};", "void f() { S<int> s; }"),
    "array of kernels": (f"{T} void* get(int i) {{ static void (*all[])(T*) = {{fill<T>}}; return (void*) all[i]; }}", "void* f() { return get<int>(0); }"),
    "kernel as a template argument": ("template <auto K> void go() { K<<<1, 1>>>(nullptr); }", "void f() { go<fill<int>>(); }"),
    "kernel as a class's argument": (f"template <auto K> struct S {{ void go() {{ K<<<1, 1>>>(nullptr); }} }};\n{T} void run() {{ S<fill<T>>().go(); }}", "void f() { run<int>(); }"),
    "kernel in a qualifier": (f"template <auto K> struct S {{ static void go() {{ K<<<1, 1>>>(nullptr); }} }};\n{T} void run() {{ S<fill<T>>::go(); }}", "void f() { run<int>(); }"),
    "virtual member": (
        f"struct B {{ virtual void run() = 0; }};\n{T} struct S : B {{ void run() {{ {GO} }} }};",
        "B* f() { return new S<int>; }",
    ),
    "traits": (
        f"{T} struct traits;\n{T} struct traits<T*> {{ static void go() {{ {GO} }} }};\n{T} void run(T) {{ traits<T>::go(); }}",
        "void f(int* p) { run(p); }",
    ),
    "destructor of a field": (
        f"{T} struct S {{ ~S() {{ {GO} }} }};\nstruct Holder {{ S<int> s; }};",
        "void f() { Holder h; }",
    ),
    "constructor through an alias": (
        f"{T} struct S {{ S() {{ {GO} }} }};\nusing Ints = S<int>;",
        "Ints global;",
    ),
    "free operator": (
        f"{T} struct S {{}};\n{T} void operator+(S<T>, int) {{ {GO} }}",
        "void f() { S<int>() + 1; }",
    ),
    "friend operator": (
        f"{T} struct S {{ friend void operator+(S, int) {{ {GO} }} }};",
        "void f() { S<int>() + 1; }",
    ),
    "conversion": (
        f"{T} struct S {{ operator int() {{ {GO} return 0; }} }};\nS<int> make();",
        "int f() { return make(); }",
    ),
    "variable template": (f"{T} constexpr auto pointer = &fill<T>;", "void* f() { return (void*) pointer<int>; }"),
    "default value of a field": (f"{T} struct S {{ void (*p)(T*) = fill<T>; }};", "S<int>* f() { return new S<int>; }"),
    "default argument": (f"{T} void* get(void (*p)(T*) = fill<T>) {{ return (void*) p; }}", "void* f() { return get<int>(); }"),
    "template argument": (
        f"{T} void go() {{ {GO} }}\ntemplate <void (*F)()> void call() {{ F(); }}",
        "void f() { call<go<int>>(); }",
    ),
    "included member": (f'{T} struct S {{\n#include "members.inc"\n}};', "void f() { S<int>().go(); }"),
    "member defined outside": (f"{T} struct S {{ void go(); }};\n{T} void S<T>::go() {{ {GO} }}", "template struct S<int>;"),
    "called by the standard library": (
        f"#include <mutex>\n{T} struct S {{ void lock() {{ {GO} }} void unlock() {{}} }};",
        "void f(S<int>& s) { std::lock_guard<S<int>> guard(s); }",
    ),
    "argument-dependent lookup": (
        f"{T} void run(T t) {{ apply(t); }}\nnamespace n {{ {T} struct S {{}}; {T} void apply(S<T>) {{ {GO} }} }}",
        "void f() { run(n::S<int>()); }",
    ),
    "alias of its type": (f"{T} using P = decltype(&fill<T>);\nP<int> chosen();", "bool f() { return chosen(); }"),
    "type of a variable": ("", "decltype(&fill<int>) pointer = nullptr;"),
    "type of a local": ("", "void f() { decltype(&fill<int>) p = nullptr; (void) p; }"),
    "launcher of its name": ("", "void fill(long n) { if (n) fill(n - 1); fill<int><<<1, 1>>>(nullptr); }"),
    "beside a specialization": ("template <> __global__ void fill<char>(char*) {}", "void f(int* p) { fill<<<1, 1>>>(p); }"),
    "beside an overload": (f"{T} __global__ void fill(T**) {{}}", "void f(int* p) { fill<<<1, 1>>>(p); }"),
    "unused static function": ("static void go() { fill<int><<<1, 1>>>(nullptr); }", ""),
}  # fmt: skip

RULED_OUT_BY_THE_TEXT = {
    "unused class": (f"{T} struct S {{ ~S() {{ {GO} }} void run() {{ {GO} }} }};\nstruct O {{ void run(); }};", "void f() { O().run(); }"),
    "unused member": (f"{T} struct S {{ void go() {{ {GO} }} void other() {{}} }};", "void f() { S<int>().other(); }"),
    "unused alias": (f"{T} using P = decltype(&fill<T>);", ""),
    "function of another namespace": (f"namespace a {{ {T} void go() {{ {GO} }} }}\nnamespace b {{ void go(); }}", "void f() { b::go(); }"),
    "local of its name": ("", "int f(int fill) { return fill; }\nint g() { int fill = 1; return fill; }"),
    "host function of its name": ("void fill(long);", "void f() { fill(1L); }"),
}  # fmt: skip

RULED_OUT_BY_LIBCLANG = {
    "discarded branch": (f"{T} void go() {{ if constexpr (sizeof(T) == 1) {{ {GO} }} }}", "void f() { go<int>(); }"),
    "member of another class": (f"{T} struct S {{ void go() {{ {GO} }} }};\nstruct O {{ void go(); }};", "void f(S<int>) { O().go(); }"),
    "overload with a body": (f"{T} __global__ void fill(T**) {{}}", "void f(int** p) { fill<<<1, 1>>>(p); }"),
    "launcher left to another source": (f"{T} void go() {{ {GO} }}\nextern template void go<int>();", "void f() { go<int>(); }"),
    "inline function behind an unused overload": (
        f"inline void go() {{ fill<int><<<1, 1>>>(nullptr); }}\n{T} void run(T*) {{ go(); }}\nvoid run(int);",
        "void f() { run(1); }",
    ),
}  # fmt: skip


def write(root, header, source):
    files = {
        "lib.cuh": f"{DECLARED}{header}\n",
        "members.inc": f"void go() {{ {GO} }}\n",
        "user.cu": f"{USE}{source}\n",
        "kernels.cu": USE + BODY + INSTANCE,
    }
    return projects.write(root, files)


def messages(root, **options):
    report = projects.check(root, rehearse=False, select=RULE, **options)
    assert report.unanalyzed == ()
    return [finding.message for finding in report.findings]


def nvcc_objects(root):
    """Whether nvcc 13 warns, or leaves the kernel undefined."""
    nvcc = next((n for n in toolchain.compilers() if toolchain.cuda12_behaviour(n)), None)
    printed = toolchain.run(nvcc or toolchain.nvcc_of_wheels(), "-c", "user.cu", cwd=root)
    return "20280" in printed or " fill<" in toolchain.run("nm", "-Cu", "user.o", cwd=root)


@pytest.mark.parametrize("code", USED.values(), ids=USED)
def test_a_use_is_reported_without_headers(code, tmp_path):
    assert len(messages(write(tmp_path, *code), cuda_headers=False)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("code", USED.values(), ids=USED)
def test_libclang_clears_no_use_that_nvcc_objects_to(code, tmp_path):
    assert len(messages(write(tmp_path, *code))) == 1
    assert nvcc_objects(tmp_path)


@pytest.mark.parametrize("code", USED.values(), ids=USED)
def test_the_finding_goes_once_the_source_has_the_body(code, tmp_path):
    header, source = code
    assert messages(write(tmp_path, header, f"{source}\n{BODY}"), cuda_headers=False) == []


@pytest.mark.parametrize("code", RULED_OUT_BY_THE_TEXT.values(), ids=RULED_OUT_BY_THE_TEXT)
def test_what_the_text_rules_out_takes_no_unit(code, tmp_path):
    report = projects.check(write(tmp_path, *code), select=RULE)
    assert report.is_clean
    assert report.summary.whole_units == 0


@pytest.mark.parametrize("code", RULED_OUT_BY_LIBCLANG.values(), ids=RULED_OUT_BY_LIBCLANG)
def test_libclang_clears_what_the_text_leaves_open(code, tmp_path):
    (message,) = messages(write(tmp_path, *code), cuda_headers=False)
    assert message.startswith("user.cu may use")
    assert messages(tmp_path) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", [*RULED_OUT_BY_THE_TEXT, *RULED_OUT_BY_LIBCLANG])
def test_nvcc_accepts_what_is_ruled_out(name, tmp_path):
    assert not nvcc_objects(write(tmp_path, *(RULED_OUT_BY_THE_TEXT | RULED_OUT_BY_LIBCLANG)[name]))


@pytest.mark.parametrize("name", ["visitor", "generic lambda", "variable template"])
def test_libclang_confirms_a_use(name, tmp_path):
    (message,) = messages(write(tmp_path, *USED[name]))
    assert message.startswith("user.cu uses")


@pytest.mark.parametrize(
    "rest", ["#include <absent/header.h>", "#ifdef OPEN\nvoid g() { go<char>(); }\n#endif"]
)
def test_an_error_or_an_open_arm_keeps_the_doubt(rest, tmp_path):
    header, source = RULED_OUT_BY_LIBCLANG["discarded branch"]
    (message,) = messages(write(tmp_path, header, f"{source}\n{rest}"))
    assert message.startswith("user.cu may use")


@pytest.mark.parametrize(
    ("defined", "use"),
    [
        ("RUN(...) __VA_ARGS__", "RUN(fill<int><<<1, 1>>>(nullptr));"),
        ("RUN(...) fill<int><<<1, 1>>>(nullptr)", "RUN();"),
    ],
)
@pytest.mark.parametrize(("switch", "count"), [("OPEN", 1), ("__CUDACC_RDC__", 0)])
def test_a_macro_that_launches_in_another_build_counts(defined, use, switch, count, tmp_path):
    header = f"#ifdef {switch}\n#define {defined}\n#else\n#define RUN(...)\n#endif"
    assert len(messages(write(tmp_path, header, f"void f() {{ {use} }}"))) == count


def test_a_use_in_code_that_cannot_be_read_is_not_clean(tmp_path):
    write(tmp_path, "", "BEGIN_TEST(a) END (b) ) { fill<int><<<1, 1>>>(nullptr); }")
    assert not projects.check(tmp_path, rehearse=False, select=RULE).is_clean


def test_a_host_source_in_which_it_is_no_kernel_is_not_blamed(tmp_path):
    header = f"""
        #ifdef __CUDACC__
        #define GLOBAL __global__
        #define LAUNCH(f) f<<<1, 1>>>
        #else
        #define GLOBAL
        #define LAUNCH(f) f
        #endif
        {T} GLOBAL void fill(T* item);
        {T} void go() {{ LAUNCH(fill<T>)(nullptr); }}
        """
    user = USE + "template void go<int>();\n"
    body = USE + BODY.replace("__global__", "GLOBAL")
    files = {"lib.cuh": header, "user.cpp": user, "user.cu": user, "body.cu": body}
    (finding,) = projects.check(projects.write(tmp_path, files), select=RULE).findings
    assert finding.message.startswith("user.cu uses")
    assert "user.cpp" not in finding.no_fix_reason
    projects.write(tmp_path, {"user.cu": body + "template void go<int>();\n"})
    assert messages(tmp_path) == []


def test_a_host_source_that_names_a_kernel_is_blamed(tmp_path):
    write(tmp_path, "", "")
    projects.write(tmp_path, {"host.cpp": USE + "void* f() { return (void*) fill<int>; }\n"})
    (message,) = messages(tmp_path)
    assert message.startswith("host.cpp uses")


@pytest.mark.parametrize("by", ["libclang", "the build"])
def test_a_suppression_of_what_was_cleared_counts_as_used(by, tmp_path):
    header, source = RULED_OUT_BY_LIBCLANG["discarded branch"]
    write(tmp_path, header + " // cccl-fix: ignore[kernel-without-body]", source)
    entry = {"directory": str(tmp_path), "file": "user.cu", "command": "nvcc -dc user.cu"}
    projects.write(tmp_path, {"compile_commands.json": json.dumps([entry])})
    select = (*RULE, "unused-suppression")
    options = {"build_dir": str(tmp_path)} if by == "the build" else {}
    assert projects.check(tmp_path, select=select, cuda_headers=False).is_clean
    assert projects.check(tmp_path, select=select, **options).is_clean


@pytest.fixture
def parsed(monkeypatch):
    """The sources that libclang was started on."""
    sources, start = [], whole_units.start
    monkeypatch.setattr(
        whole_units, "start", lambda plan: sources.append(plan.request.source.name) or start(plan)
    )
    return sources


def test_a_rehearsal_parses_no_unit_again(tmp_path, parsed):
    header, source = RULED_OUT_BY_LIBCLANG["discarded branch"]
    write(tmp_path, f"{T} __global__ void other(T*) {{}}\n{header}", source)
    outcome = api.fix(tmp_path, Options(use_cache=False), write=False)
    assert [finding.rule for finding in outcome.fixed] == ["exposed-kernel"]
    assert RULE[0] not in {finding.rule for finding in outcome.remaining.findings}
    assert parsed == ["user.cu"]


def test_a_rehearsal_sees_the_code_that_a_fix_includes(tmp_path):
    header, source = RULED_OUT_BY_LIBCLANG["discarded branch"]
    write(
        tmp_path,
        f"{header}\n{T} __global__ void other(T*);",
        f"{source}\nvoid g(int* p) {{ other<<<1, 1>>>(p); }}",
    )
    body = f"{USE}{T} __global__ void other(T*) {{}}\nstatic void h() {{ go<char>(); }}\n"
    projects.write(tmp_path, {"other.cuh": body})
    (finding,) = projects.check(tmp_path, select=RULE).findings
    assert "it brings in kernel-without-body `fill`" in finding.no_fix_reason


def test_a_saved_unit_lasts_until_a_file_that_it_read_changes(tmp_path, parsed):
    real = projects.check(
        write(tmp_path / "probe", *USED["visitor"]), rehearse=False
    ).summary.cuda_headers
    headers = tmp_path / "include"
    headers.mkdir()
    for entry in Path(real).iterdir():
        (headers / entry.name).symlink_to(entry)
    (headers / "cuda_choice.h").write_text("using Chosen = int;\n")
    header, _ = RULED_OUT_BY_LIBCLANG["discarded branch"]
    root = write(
        tmp_path / "project", header, "#include <cuda_choice.h>\nvoid f() { go<Chosen>(); }"
    )

    def run():
        parsed.clear()
        return len(messages(root, use_cache=True, cuda_headers=str(headers))), len(parsed)

    assert run() == (0, 1)
    assert run() == (0, 0)
    projects.write(root, {"other.cu": "void g() {}\n"})
    assert run() == (0, 0)
    (headers / "cuda_choice.h").write_text("using Chosen = char;\n")
    assert run() == (1, 1)
    projects.write(root, {"lib.cuh": DECLARED + header.replace("== 1", "== 2") + "\n"})
    assert run() == (0, 1)


def test_the_summary_names_the_headers_or_what_they_would_settle(tmp_path, command, monkeypatch):
    write(tmp_path, *USED["visitor"])

    def said(*flags):
        return " ".join(command("--select", RULE[0], *flags, str(tmp_path)).out.split())

    assert "libclang parsed 1 whole translation unit, with CUDA's headers in /" in said()
    assert "doubts about instantiations, since `cuda-headers` is off" in said(
        "--cuda-headers", "none"
    )
    monkeypatch.setattr("cccl_fix.workspace.settings.find_cuda_headers", lambda *_: "")
    assert "doubts about instantiations, which CUDA's headers may settle" in said()
    projects.write(tmp_path, {"cccl-fix.toml": "cuda-headers = false\n"})
    assert "since `cuda-headers` is off" in said()
    refused = command("--cuda-headers", str(tmp_path), str(tmp_path))
    assert refused.status == 2
    assert "CUDA's headers are not there" in refused.err
