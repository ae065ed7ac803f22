"""Input past the limits is refused clearly, and no input ends in a traceback or a hang."""

import json
import os
import resource
import subprocess
import sys

import pytest

from cccl_fix.errors import CcclFixError
from cccl_fix.workspace import disk
from cccl_fix.workspace.limits import FILE_BYTES, NESTING
from tests import projects

KERNEL = "template <class T> __global__ void fill(T) {}\n"
HEALTHY = {"healthy.cuh": "template <class T> __global__ void healthy(T) {}\n"}
MANY = 20_000


def capped(folder, *arguments):
    """Runs the command with 1 GiB and 20 s of processor time for each of its processes."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    command = [sys.executable, "-m", "cccl_fix", *arguments]
    return subprocess.run(command, cwd=folder, preexec_fn=cap, capture_output=True, timeout=120)


def outcome(folder, files=()):
    """The symbols found and the entries unanalyzed, beside a file that must not suffer."""
    projects.write(folder, HEALTHY | dict(files))
    done = capped(folder, "--format", "json")
    assert (done.returncode, done.stderr) == (1, b"")
    report = json.loads(done.stdout)
    symbols = [finding["symbol"] for finding in report["findings"]]
    symbols.remove("healthy")
    return symbols, report["unanalyzed"]


def chain(pattern, count):
    return "".join(pattern.replace("@@", str(n + 1)).replace("@", str(n)) for n in range(count))


def launcher(statements):
    return f"template <class K> void run(K k) {{\n{statements}\nk<<<1, 1>>>(); }}\n"


DOUBLING = "#define M0 a\n" + chain("#define M@@ M@ M@\n", 60)
TOO_MANY_TOKENS = "macros expand to more than 500,000 tokens"
REFUSED = {
    "#if groups": ("#if A\n" * MANY + KERNEL, "#if groups nest more than 200 deep"),
    "namespaces": ("namespace a {" * MANY + KERNEL, "scopes nest more than 200 deep"),
    "blocks": (launcher("{" * MANY + "}" * MANY), "brackets nest more than 200 deep"),
    "parentheses": (launcher("(" * MANY + ")" * MANY), "brackets nest more than 200 deep"),
    "template arguments": (launcher("a<" * MANY), "template arguments nest more than 200 deep"),
    "macro calls": ("#define M(x) x\n" + launcher("M(" * MANY), "macro arguments nest more than"),
    "doubling macros": (DOUBLING + chain("M60 __global__ void k@() {}\n", 100), TOO_MANY_TOKENS),
    "a wide macro": (f"#define W(x) {'x ' * 3000}\n" + launcher(f"W({'a ' * 100_000});"), TOO_MANY_TOKENS),
    "pasting": ("#define P(x) Q(x)\n#define Q(x) x##x\n" + launcher("P(" * 60 + "a" + ")" * 60), TOO_MANY_TOKENS),
    "else if": (launcher(chain("if (a == @) f(); else ", 3000) + ";"), "too long"),
    "assignments": (launcher("auto a0 = k;" + chain("auto a@@ = a@;", 5000) + "a5000<<<1, 1>>>();"), "too long"),
    "a binary file": (bytes(range(256)) * 64, "binary file"),
}  # fmt: skip


@pytest.mark.parametrize("kind", REFUSED)
def test_input_past_a_limit_is_refused(kind, tmp_path):
    text, reason = REFUSED[kind]
    _, unanalyzed = outcome(tmp_path, {"bad.cuh": text})
    assert {entry["path"] for entry in unanalyzed} == {"bad.cuh"}
    assert any(reason in entry["reason"] for entry in unanalyzed)


def test_a_huge_file_is_refused_without_being_read(tmp_path):
    with open(tmp_path / "huge.cuh", "wb") as file:
        file.truncate(100 * FILE_BYTES)
    [entry] = outcome(tmp_path)[1]
    assert (entry["path"], entry["reason"]) == ("huge.cuh", "it is larger than 32 MiB")


DEEP = NESTING - 5
READ = {
    "deep scopes": "#if A\n" * DEEP + "inline namespace a {" * DEEP + KERNEL + "}" * DEEP + "\n#endif" * DEEP,
    "deep blocks": launcher("{" * DEEP + "}" * DEEP),
    "deep macro calls": "#define M(x) x\n" + launcher("M(" * DEEP + "k" + ")" * DEEP + ";"),
    "a deep condition": f"#if {'(' * DEEP}1{')' * DEEP}{' || defined(A)' * MANY}\n{KERNEL}#endif\n",
    "long lines": f"extern int {'a' * 10**6};{' ' * 10**6}{KERNEL}",
    "an unclosed string": KERNEL + '"' + '\\"' * 10**5,
    "unclosed comments and raw strings": KERNEL + "/* " * MANY + "*/" + 'R"x(' * MANY,
    "unpaired brackets": "}" * MANY + KERNEL + "(" * MANY + "{" * MANY,
    "many arms": launcher(chain("#if A == @\nf(@);\n#endif\n", 3000)),
    "many redefinitions": chain("#undef Q\n#define Q @\n#if Q\n#endif\n", 4000) + KERNEL,
    "a chain of conditions": "#define M0 1\n" + chain("#if M@\n#define M@@ 1\n#endif\n", 3000) + f"#if M3000\n{KERNEL}#endif\n",
    "a chain of macros": "#define M0(x) x\n" + chain("#define M@@(x) M@(x)\n", 5000) + launcher("M5000(k);"),
    "recursive macros": "#define A A B\n#define B A B\n#define F(x) F(F(x))\n#if A\n#endif\n" + launcher("F(A);"),
    "many __VA_OPT__": f"#define V(...) {'__VA_OPT__(a;) ' * 3000}\n" + launcher("V(1)"),
    "a thousand else if": launcher(chain("if (a == @) f(); else ", 1000) + ";"),
    "a long sum": launcher(f"int sum = {'a + ' * MANY} 1;"),
    "a long initializer": launcher(f"int table[] = {{{'1, ' * 50_000}}};"),
    "fields of fields": "struct T0 {};" + chain("struct T@@ { T@ a, b, c, d, e, f, g, h; };", 9) + "__global__ void k(T9& t) {}",
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("kind", READ)
def test_odd_input_within_the_limits_is_read(kind, tmp_path):
    symbols, unanalyzed = outcome(tmp_path, {"odd.cuh": READ[kind]})
    assert (len(symbols), unanalyzed) == (1, [])


def test_a_long_chain_of_calls_is_followed(tmp_path):
    calls = chain("template <class K> void f@@(K k) { f@(k); }\n", 300)
    text = "template <class K> void f0(K k) { k<<<1, 1>>>(); }\n" + calls
    assert outcome(tmp_path, {"calls.cuh": text}) == ([f"f{n}" for n in range(301)], [])


def test_cycles_end(tmp_path):
    files = {
        "a.cuh": f'#include "a.cuh"\n#include "b.cuh"\n{KERNEL}',
        "b.cuh": '#include "a.cuh"\n#include "b.cuh"\n',
        "types.cuh": "struct A : B {}; struct B : A {}; using C = D; using D = C;\n"
        "inline void run(A a, C c) { cudaLaunchKernel(a.k); cudaLaunchKernel(c.k); }\n",
    }
    symbols, unanalyzed = outcome(tmp_path, files)
    assert ("fill" in symbols, unanalyzed) == (True, [])


def test_link_loops_and_broken_links_are_passed_over(tmp_path):
    links = {"a.cuh": "b.cuh", "b.cuh": "a.cuh", "again": ".", "gone.cuh": "nowhere.cuh"}
    for name, target in (links | {"zero.cuh": "/dev/zero", "alias.cuh": "user.cuh"}).items():
        (tmp_path / name).symlink_to(target)
    includes = "".join(f'#include "{name}"\n' for name in (*links, "zero.cuh", "again/healthy.cuh"))
    assert outcome(tmp_path, {"user.cuh": includes + KERNEL}) == (["fill"], [])


def test_named_pipes_are_never_opened(tmp_path):
    for name in ("pipe.cuh", "pipe", "pipe.py", ".gitignore", "cccl-fix.toml", "pyproject.toml"):
        os.mkfifo(tmp_path / name)
    text = f'#include "pipe.cuh"\n#include <{tmp_path}/pipe>\n{KERNEL}'
    assert outcome(tmp_path, {"user.cuh": text}) == (["fill"], [])
    done = capped(tmp_path, "pipe.cuh")
    assert done.returncode == 2
    assert done.stderr == b"cccl-fix: error: pipe.cuh: not a regular file or a folder\n"


def test_impossible_includes_are_only_missing(tmp_path):
    names = ["a" * 5000, "a/" * 3000 + "b.h", ".", "..", "/", "healthy.cuh/x.h", "\xff*?.h"]
    text = "".join(f'#include "{name}"\n' for name in names) + "#include\n#include <\n#include M\n"
    assert outcome(tmp_path, {"user.cuh": (text + KERNEL).encode("latin-1")}) == (["fill"], [])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_with_a_merge_conflict_is_named_and_left_alone(newline, tmp_path):
    text = f"#pragma once\n<<<<<<< HEAD\n{KERNEL}=======\n{KERNEL}>>>>>>> topic\n"
    projects.write(tmp_path, {"merged.cuh": text.replace("\n", newline).encode()})
    fixed = projects.apply(tmp_path)
    [entry] = fixed.remaining.unanalyzed
    assert (entry.line, entry.reason, fixed.changes) == (2, "it has merge conflict markers", ())


@pytest.mark.parametrize(
    ("module", "function", "name"), [(disk, "open", "lib/a.cuh"), (os, "scandir", "lib")]
)
def test_what_cannot_be_read_is_an_error_only_if_asked_about(
    module, function, name, tmp_path, monkeypatch
):
    real = getattr(module, function, open)

    def refuse(path, *arguments, **options):  # Permissions would not stop root.
        if path == str(tmp_path / name):
            raise PermissionError(13, "Permission denied")
        return real(path, *arguments, **options)

    projects.write(tmp_path, HEALTHY | {"lib/a.cuh": KERNEL})
    monkeypatch.setattr(module, function, refuse, raising=False)
    with pytest.raises(CcclFixError, match=f"cannot read .*{name}: Permission denied"):
        projects.check(tmp_path)
    assert len(projects.check(tmp_path, "healthy.cuh").findings) == 1


@pytest.mark.parametrize("form", ["text", "json", "sarif", "github", "gitlab", "rdjson", "diff"])
def test_a_name_that_is_not_utf8_is_printed(form, tmp_path):
    projects.write(tmp_path, {os.fsdecode(b"caf\xe9\n.cuh"): KERNEL})
    done = capped(tmp_path, "--diff" if form == "diff" else f"--format={form}")
    assert done.returncode == 1, done.stderr
    assert b"caf" in done.stdout
