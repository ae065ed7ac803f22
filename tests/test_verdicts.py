"""A remembered verdict stands for the same inputs only, and never for an accident."""

import shutil
import subprocess
import time
from itertools import count
from pathlib import Path

import pytest

from tests import toolchain, verdicts
from tests.projects import snapshot, write

PROJECT = {
    "main.cpp": '#include "deep/value.h"\nint main() { return VALUE; }\n',
    "deep/value.h": "#define VALUE 0\n",
}
BUILD = ("g++", "main.cpp", "-o", "main")


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    """The commands that were really run, with a memory that starts empty."""
    toolchain.identity()
    commands, execute = [], verdicts.execute

    def counting(command, cwd=None, variables=None):
        commands.extend([command] * bool(cwd))
        return execute(command, cwd, variables)

    monkeypatch.setattr(verdicts, "FOLDER", tmp_path / "memory")
    monkeypatch.setattr(verdicts, "execute", counting)
    return commands


@pytest.fixture
def new_tree(tmp_path, monkeypatch):
    monkeypatch.setattr(toolchain, "scratch", tmp_path)
    numbers = count()
    return lambda files=PROJECT: write(tmp_path / f"tree{next(numbers)}", files)


def shell(script, tree, **options):
    return verdicts.remembered(["bash", "-c", script], tree, tree, **options)


def test_the_same_bytes_in_another_folder_compile_nothing(new_tree, runs):
    first, second = new_tree(), new_tree()
    for tree in (first, second):
        toolchain.run("g++", tree / "main.cpp", f"-I{tree}/deep", "-o", tree / "main")
    assert len(runs) == 1
    assert snapshot(first) == snapshot(second)
    toolchain.run(second / "main")


def test_an_error_is_remembered_with_the_paths_of_the_present_run(new_tree, runs):
    for _ in range(2):
        tree = new_tree({"bad.cpp": "wrong\n"})
        with pytest.raises(AssertionError, match=f"\n{tree}/bad.cpp:1:1: error"):
            toolchain.run("g++", "-c", tree / "bad.cpp", cwd=tree)
    assert len(runs) == 1


def test_a_deleted_file_is_deleted_again(new_tree, runs):
    for tree in (new_tree(), new_tree()):
        shell("rm main.cpp", tree)
        assert list(snapshot(tree)) == ["deep/value.h"]
    assert len(runs) == 1


CHANGES = {
    "a byte": lambda tree: write(tree, {"deep/value.h": "#define VALUE 1\n"}),
    "a new file": lambda tree: write(tree, {".hidden/new.h": ""}),
    "a lost file": lambda tree: (tree / "deep/value.h").unlink(),
    "a name": lambda tree: (tree / "deep").rename(tree / "other"),
    "a mode": lambda tree: (tree / "main.cpp").chmod(0o755),
    "a link": lambda tree: (tree / "link").symlink_to("deep"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_in_the_tree_is_built(change, new_tree, runs):
    shell("true", new_tree())
    CHANGES[change](tree := new_tree())
    shell("true", tree)
    assert len(runs) == 2


def test_a_change_in_the_call_is_built(new_tree, runs, monkeypatch):
    tree = new_tree()
    shell("true", tree)
    shell("true ", tree)
    shell("true", tree, facts=["another compiler"])
    shell("true", tree, variables={"NVCC12_FLAGS": "-O2"})
    verdicts.remembered(["bash", "-c", "true"], tree / "deep", tree)
    monkeypatch.setenv("CPATH", "deep")
    shell("true", tree)
    assert len(runs) == 6


# How a build gets from its own tree to value.h in another: its main.cpp, and its arguments.
WAYS_OUT = {
    "a folder": ("#include <value.h>", "-I{other}", "main.cpp"),
    "a folder in its own word": ("#include <value.h>", "-isystem", "{other}", "main.cpp"),
    "a relative folder": ("#include <value.h>", "-Isub/../../{name}", "main.cpp"),
    "a forced include": ("", "-include", "{other}/value.h", "main.cpp"),
    "a flag in a list": ("#include <value.h>", "-Wp,-I{other}", "main.cpp"),
    "a source's neighbour": ("", "{other}/source.cpp"),
    "an absolute include": ('#include "{other}/value.h"', "main.cpp"),
    "a relative include": ('#include "../{name}/value.h"', "main.cpp"),
    "a link to a file": ('#include "link.h"', "main.cpp"),
    "a link to a folder": ('#include "link/value.h"', "main.cpp"),
}


@pytest.mark.parametrize("is_installed", [False, True])
@pytest.mark.parametrize("way", WAYS_OUT)
def test_a_change_outside_the_tree_is_built(way, is_installed, new_tree, runs, monkeypatch):
    if is_installed:
        monkeypatch.setattr(verdicts, "_moves", lambda path: False)
    other = new_tree({"value.h": "", "source.cpp": '#include "value.h"\n'})
    source, *arguments = (word.format(other=other, name=other.name) for word in WAYS_OUT[way])
    tree = new_tree({"main.cpp": source, "sub/empty": ""})
    if "link" in way:
        (tree / "link.h" if "file" in way else tree / "link").symlink_to(
            other / "value.h" if "file" in way else other
        )
    for _ in range(2):
        toolchain.run("g++", "-fsyntax-only", *arguments, cwd=tree)
    assert len(runs) == 1
    write(other, {"value.h": "#error changed\n"})
    with pytest.raises(AssertionError, match="#error changed"):
        toolchain.run("g++", "-fsyntax-only", *arguments, cwd=tree)


def test_a_linked_program_is_an_input_where_it_is_named(new_tree, runs):
    for program in ("true", "false"):
        shutil.copy(shutil.which(program), (tree := new_tree()) / "program")
        assert shell("./program", tree, failures=False).status == (program == "false")


def test_another_compiler_of_the_same_name_builds_again(new_tree, runs, tmp_path):
    compiler = tmp_path / "bin/g++"
    for word in ("first", "second"):
        write(tmp_path, {"bin/g++": f'#!/bin/sh\n[ "$1" = --version ] || echo {word}\n'})
        compiler.chmod(0o755)
        toolchain._identity.cache_clear()  # As in a new run of the tests.
        assert toolchain.run(compiler, cwd=new_tree()) == f"{word}\n"


def test_a_changed_toolkit_builds_again(new_tree, runs, tmp_path):
    script = f"#!/bin/sh\necho 'nvcc #$ TOP={tmp_path}/kit'\n"
    nvcc = write(tmp_path, {"bin/nvcc": script}) / "bin/nvcc"
    nvcc.chmod(0o755)
    for header in ("old", "newer"):
        write(tmp_path, {"kit/include/cuda.h": header})
        for _ in range(2):
            toolchain._identity.cache_clear()
            toolchain.run(nvcc, cwd=new_tree())
    assert len(runs) == 2


def test_a_binary_that_holds_its_folder_is_built_again(new_tree, runs):
    for tree in (new_tree(), new_tree()):
        toolchain.run(*BUILD, f"-Wl,-rpath,{tree}", cwd=tree)
        assert bytes(tree) in (tree / "main").read_bytes()


def test_what_is_written_outside_the_tree_is_built_again(new_tree):
    for _ in range(2):
        tree, made = new_tree(), new_tree({"empty": ""}) / "main.o"
        toolchain.run("g++", "-c", "main.cpp", "-o", made, cwd=tree)
        assert made.exists()


@pytest.mark.parametrize(
    "script",
    [
        "echo error; kill -KILL $$",
        "echo error; timeout 0.01 sleep 10; exit",
        "echo error; exit 137",
        "echo 'g++: fatal error: Killed signal terminated program cc1plus'; exit 1",
        "echo \"nvcc error   : 'cicc' died due to signal 9 (Kill signal)\"; exit 9",
        "echo 'cc1plus: out of memory allocating 65536 bytes'; exit 1",
        "echo 'error writing to a.s: No space left on device'; exit 1",
        "if bash -c 'kill -KILL $$'; then exit 1; fi",
        "exit 1",
    ],
)
def test_an_accident_is_not_remembered(script, new_tree, runs):
    for _ in range(2):
        shell(script, new_tree())
    assert len(runs) == 2


def test_a_time_out_ends_the_children_and_is_not_remembered(new_tree, runs, monkeypatch, tmp_path):
    monkeypatch.setattr(verdicts, "SECONDS", 0.5)
    for _ in range(2):
        with pytest.raises(subprocess.TimeoutExpired):
            shell("sleep 60 & echo $! >> ../children; wait", new_tree())
    deadline = time.monotonic() + 10
    for child in (tmp_path / "children").read_text().split():
        while Path(f"/proc/{child}/cwd").exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)


def test_a_judge_that_failed_runs_again(new_tree, runs):
    for _ in range(2):
        assert shell("echo wrong; exit 1", new_tree(), failures=False) == (1, "wrong\n")
    assert len(runs) == 2
