"""`--compile`: the build's own commands prove a fix, or withdraw it."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from cccl_fix import proof
from cccl_fix.options import Options
from tests import projects, toolchain
from tests.proof.builds import with_database
from tests.repository import git

LAUNCH = "template <class K> void launch(K k) { k<<<1, 1>>>(); }\n"
USE = "#include <lib/a.cuh>\nstatic __global__ void k() {}\nvoid use() { launch(k); }\n"
LIBRARY = {"include/lib/a.cuh": f"#pragma once\n{LAUNCH}", "src/a.cu": USE}
PROVEN = "exported before, and not after (a.cu)"
TWICE = "namespace lib { int twice(int i) { return 2 * i; } }\n"
HOST_ONLY = {"include/lib/a.hpp": TWICE, "src/a.cpp": "#include <lib/a.hpp>\n"}


def fix(root, build, **arguments):
    return proof.fix(root, Options(build_dir=build), **arguments)


def test_a_fix_is_proven_and_nothing_else_is_written(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = LIBRARY | {"include/lib/unused.cuh": LAUNCH.replace("launch", "other")}
    with_database(tmp_path, files, "-O3 --keep")
    before = projects.snapshot(tmp_path)
    report = json.loads(command("-p", "build", "--compile", "--format=json").out)
    assert [f["proof"] for f in report["findings"]] == [PROVEN, "in no source that was built"]
    assert projects.snapshot(tmp_path) == before

    done = command("-p", "build", "--compile", "--apply")
    assert (done.status, done.err) == (0, ""), "every compile is remembered"
    assert f"| `launch` | `include/lib/a.cuh:2` | exposed-kernel-pointer | {PROVEN} |" in done.out
    assert projects.snapshot(tmp_path).keys() == before.keys()


def test_a_fix_that_draws_a_warning_is_withdrawn_and_the_rest_are_kept(tmp_path):
    files = {
        "include/lib/a.hpp": f"{TWICE}namespace lib {{ int half(int i) {{ return i / 2; }} }}\n",
        "include/lib/b.hpp": TWICE.replace("twice", "other"),
        "src/a.cpp": "#include <lib/a.hpp>\n#include <lib/b.hpp>\n",
        "src/b.cpp": "#include <lib/a.hpp>\n#include <lib/b.hpp>\n",
        "build/first.inc": "namespace lib { __attribute__((noinline)) int twice(int); }\n",
    }
    # The analysis is not told of a header that only the preprocessor's own option brings.
    outcome = fix(tmp_path, with_database(tmp_path, files, "-Wp,-include,first.inc"))
    assert sorted(finding.symbol for finding in outcome.fixed) == ["lib::half", "lib::other"]
    (left,) = outcome.remaining.findings
    assert "follows declaration with attribute 'noinline'" in left.no_fix_reason


HARMS = {
    "needs `lib::twice`": {
        "src/b.cpp": "#include <lib/a.hpp>\n",
        "src/c.cpp": "namespace lib { int twice(int); }\nint use() { return lib::twice(1); }\n",
    },
    "each has its own `lib::calls`": {
        "include/lib/a.hpp": "namespace lib { static int calls;\nstruct S { int next(); };\n"
        "int S::next() { return ++calls; } }\n",
        "src/a.cpp": "#include <lib/a.hpp>\nint a() { return lib::S().next(); }\n",
    },
    "share the variable `lib::next::calls`": {
        "include/lib/a.hpp": "namespace lib { int next() { static int calls; return ++calls; } }\n",
        "src/a.cpp": "#include <lib/a.hpp>\nint a() { return lib::next(); }\n",
    },
    "copies of `lib::lanes` that differ": {
        "include/lib/a.hpp": "namespace lib { int lanes() { return LANES; } }\n",
        "src/a.cpp": "#define LANES 4\n#include <lib/a.hpp>\nint a() { return lib::lanes(); }\n",
        "src/b.cpp": "#define LANES 8\n#include <lib/a.hpp>\nint b() { return lib::lanes(); }\n",
    },
}


@pytest.mark.parametrize("harm", HARMS)
def test_the_objects_show_the_harm_of_an_unsafe_fix(harm, tmp_path):
    outcome = fix(tmp_path, with_database(tmp_path, HOST_ONLY | HARMS[harm]), unsafe=True)
    assert not outcome.changes
    assert harm in outcome.remaining.findings[0].no_fix_reason


def test_a_kernel_is_not_hidden_without_its_flag(tmp_path):
    header = """
        template <class T> __global__ void fill(T*) {}
        // cccl-fix: off
        template <class T> void run(T* items) {
          static bool done = false;
          if (!done) cudaFuncSetAttribute(fill<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 9);
          done = true;
        }
        """
    files = {
        "include/lib/a.cuh": header,
        "src/a.cu": "#include <lib/a.cuh>\nvoid a(int* i) { run(i); }",
    }
    flags = " ".join(toolchain.cuda12_behaviour(toolchain.compilers()[0]))
    (left,) = fix(tmp_path, with_database(tmp_path, files, flags), unsafe=True).remaining.findings
    assert "its set-up reads the exported `run::done`" in left.no_fix_reason


@pytest.mark.parametrize("comment", ["", "// cccl-fix: ignore[exposed-kernel-pointer]\n"])
def test_a_fault_that_only_the_object_shows_is_reported(comment, tmp_path):
    header = f"{comment}template <class K> void launch(K k) {{ GO(k); }}\n"
    files = LIBRARY | {"include/lib/a.cuh": header, "build/go.inc": "#define GO(k) k<<<1, 1>>>()"}
    build = with_database(tmp_path, files, "-Xcompiler=-Wp\\\\,-include\\\\,go.inc")
    options = Options(build_dir=build, ignore=("unused-suppression", "unanalyzed"))
    findings = proof.check(tmp_path, options).findings
    expected = [("exposed-kernel-pointer", "launch", "at fault in the object (a.cu)")]
    assert [(f.rule, f.symbol, f.proof) for f in findings] == ([] if comment else expected)


def test_a_source_that_does_not_compile_is_named_and_proves_nothing(tmp_path):
    files = HOST_ONLY | {"src/a.cpp": "#include <lib/a.hpp>\n#error not configured\nint main() {}"}
    outcome = fix(tmp_path, with_database(tmp_path, files))
    assert [finding.proof for finding in outcome.fixed] == ["in no source that was built"]
    (gap,) = outcome.remaining.summary.not_compiled
    assert gap.startswith("src/a.cpp does not compile") and "not configured" in gap


def test_a_unity_source_and_a_linked_root_read_the_edited_files(tmp_path):
    real, link = tmp_path / "real root", tmp_path / "link"
    source = "#include <lib/a.hpp>\nint main() { return lib::twice(0); }\n"
    projects.write(real, HOST_ONLY | {"src/a.cpp": source, ".gitignore": "build", ".git/HEAD": ""})
    link.symlink_to(real)
    arguments = ["g++", "@flags.rsp", "-c", f"{link}/build/unity.cpp"]
    entry = {"directory": f"{link}/build", "file": arguments[-1], "arguments": arguments}
    build = {
        "build/compile_commands.json": json.dumps([entry]),
        "build/flags.rsp": f"-O2 -I{link}/include",
        "build/unity.cpp": f'#include "{link}/src/a.cpp"\n',
    }
    (fixed,) = fix(projects.write(real, build), str(real / "build")).fixed
    assert fixed.proof == "a strong symbol before, and not after (unity.cpp)"


def with_hanging_compiler(root):
    build = with_database(root, HOST_ONLY | {"src/a.cpp": "#include <lib/a.hpp>\nint main() {}"})
    script = projects.write(root, {"bin/g++": f"#!/bin/sh\necho $$ > {root}/pid\nexec sleep 60\n"})
    (script / "bin/g++").chmod(0o755)
    return build, f"{root}/bin{os.pathsep}{os.environ['PATH']}"


def test_a_compile_has_a_time_limit(tmp_path, monkeypatch):
    build, path = with_hanging_compiler(tmp_path)
    monkeypatch.setenv("PATH", path)
    assert (
        "more than 0.2 s" in fix(tmp_path, build, time_limit=0.2).remaining.summary.not_compiled[0]
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_the_compiler_and_leaves_nothing(number, tmp_path):
    root, scratch = tmp_path / "project", tmp_path / "scratch"
    scratch.mkdir()
    build, path = with_hanging_compiler(root)
    process = subprocess.Popen(
        [sys.executable, "-m", "cccl_fix", "-p", build, "--compile", "--apply", root],
        env=os.environ | {"PATH": path, "TMPDIR": str(scratch)},
    )
    while process.poll() is None and not (root / "pid").is_file():
        time.sleep(0.05)
    process.send_signal(number)
    assert process.wait(60) == 130
    assert not os.path.exists(f"/proc/{(root / 'pid').read_text().strip() or 0}")
    assert not list(scratch.iterdir())
    assert (root / "include/lib/a.hpp").read_text() == TWICE


def test_migrate_puts_the_proof_in_its_report(repo, command):
    with_database(repo.root, LIBRARY)
    git(repo.root, "add", "--all")
    git(repo.root, "commit", "--message", "Start")
    done = command("migrate", "-p", "build", "--compile")
    assert done.status == 0
    assert f"| exposed-kernel-pointer | {PROVEN} |" in done.out


def test_only_the_command_line_and_the_api_turn_it_on(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "needs -p" in command("--compile").err
    for name in ("review", "server"):
        assert "runs the commands of compile_commands.json" in command(name, "--compile").err
    projects.write(tmp_path, {"cccl-fix.toml": "compile = true"})
    assert command().status == 2
