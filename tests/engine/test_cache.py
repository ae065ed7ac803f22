"""A cached run equals a cold one, whatever happens to the project or to the cache."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from cccl_fix import api, cache
from cccl_fix.options import Options
from tests import projects

HIDDEN = '#define LINKAGE __attribute__((visibility("hidden")))\n'
EXPOSED = "#define LINKAGE\n"
PROJECT = {
    "project/cccl-fix.toml": "",
    "project/lib/kernels.cuh": """
        #pragma once
        #include <dep/linkage.h>
        #ifndef NO_KERNELS
        template <class T> LINKAGE __global__ void fill(T*) {}
        #endif
        template <class K> void launch(K k) { k<<<1, 1>>>(); }
        namespace lib::sizes { inline constexpr int small = 2; static constexpr int large = 4; }
    """,
    "project/lib/source.cu": "__global__ void in_source() {}\n",
    "outside/dep/linkage.h": EXPOSED,
    "earlier/README": "",
    "build/compile_commands.json": "[]",
}


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(projects.write(tmp_path, PROJECT))
    return tmp_path


def run(paths="project", **options):
    """The report, and whether it came from the cache."""
    options = {"include_dirs": ("earlier", "outside"), "build_dir": "build"} | options
    stages = []
    report = api.check(paths, Options(**options), progress=stages.append)
    return report, not any(stage.startswith("Analyzing") for stage in stages)


def entries(cache_home):
    return [path for path in cache_home.rglob("*") if path.is_file()]


def test_the_second_run_is_cached_outside_the_tree_as_data(root, cache_home):
    before = projects.snapshot(root)
    first, was_cached = run()
    assert first.findings
    assert not was_cached
    assert run() == (first, True)
    assert projects.snapshot(root) == before
    [entry] = entries(cache_home)
    assert msgspec.msgpack.decode(entry.read_bytes()[32:])["report"]["root"] == first.root
    assert entry.parent.stat().st_mode & 0o077 == 0


def test_no_cache_neither_writes_nor_reads(root, cache_home):
    run(use_cache=False)
    assert entries(cache_home) == []
    run()
    assert not run(use_cache=False)[1]


@pytest.mark.parametrize(
    "options",
    [
        {"select": ("exposed-kernel",)},
        {"extend_select": ("internal-constant",)},
        {"ignore": ("exposed-kernel",)},
        {"defines": ("NO_KERNELS",)},
        {"include_dirs": ()},
        {"exclude": ("*.cu",)},
        {"force_inline": True},
        {"confine_to": "project"},
        {"paths": "project/lib/source.cu"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_each_option_counts(root, options):
    before, _ = run()
    after, _ = run(**options)
    assert after != before
    assert after == run(use_cache=False, **options)[0]


def writing(name, text):
    return lambda root: projects.write(root, {name: text})


def building_with(flag):
    entry = {"directory": "../project", "file": "lib/source.cu", "command": f"nvcc {flag} -c a.cu"}
    return writing("build/compile_commands.json", json.dumps([entry]))


def edit_that_keeps_size_and_time(root):
    path = root / "project/lib/source.cu"
    status = path.stat()
    path.write_text(path.read_text().replace("in_source", "elsewhere"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def taking_the_support_header_s_place(root):
    edits = (edit for finding in run()[0].findings for edit in finding.fix.edits)
    os.mkdir(next(edit.path for edit in edits if edit.creates))


CHANGES = {
    "same size and time": edit_that_keeps_size_and_time,
    "new file": writing("project/lib/more.cu", "__global__ void more() {}\n"),
    "removed file": lambda root: (root / "project/lib/source.cu").unlink(),
    "renamed file": lambda root: os.rename("project/lib/source.cu", "project/lib/tests.cu"),
    "configuration": writing("project/cccl-fix.toml", 'ignore = ["exposed-kernel"]'),
    "gitignore": writing("project/.gitignore", "*.cu\n"),
    "submodule": writing("project/lib/.git", "gitdir: elsewhere\n"),
    "edited dependency": writing("outside/dep/linkage.h", HIDDEN),
    "removed dependency": lambda root: shutil.rmtree(root / "outside/dep"),
    "shadowed dependency": writing("earlier/dep/linkage.h", HIDDEN),
    "defines of the build": building_with("-DNO_KERNELS"),
    "visibility of the build": building_with("-Xcompiler -fvisibility=hidden"),
    "place of the support header": taking_the_support_header_s_place,
}


@pytest.mark.parametrize("change", CHANGES)
def test_each_input_counts(root, change):
    before, _ = run()
    CHANGES[change](root)
    after, _ = run()
    assert after != before
    assert after == run(use_cache=False)[0]
    assert run() == (after, True)


def test_a_new_version_of_the_tool_starts_afresh(root, monkeypatch):
    run()
    assert any(path.endswith("exposed_kernel.py") for path, *_ in cache._tool_stamp())
    monkeypatch.setattr(cache, "_tool_stamp", list)
    assert not run()[1]


def test_a_name_that_is_not_utf8_changes_no_result(root):
    projects.write(root, {os.fsdecode(b"project/lib/caf\xe9.cu"): "__global__ void more() {}\n"})
    assert run()[0] == run()[0] == run(use_cache=False)[0]


def test_a_user_without_a_home_gets_no_cache_in_the_tree(root, monkeypatch):
    monkeypatch.setattr(cache, "user_cache_path", lambda name: Path("~/.cache", name))
    before = projects.snapshot(root)
    assert run() == run(use_cache=False)
    assert projects.snapshot(root) == before


DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "one letter": lambda data: data.replace(b"in_source", b"in_sourcE"),
    "another format": lambda data: cache._digest([b"\x91\x01"]) + b"\x91\x01",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_replaced(root, cache_home, damage):
    report, _ = run()
    [entry] = entries(cache_home)
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert run() == (report, False)
    assert run() == (report, True)


@pytest.mark.parametrize("obstacle", [os.mkdir, lambda p: os.symlink(p, p)])
def test_an_entry_that_is_no_file_is_a_miss(root, cache_home, obstacle):
    report, _ = run()
    [entry] = entries(cache_home)
    entry.unlink()
    obstacle(entry)
    assert run() == (report, False)


def test_a_cache_that_cannot_be_written_is_passed_over(root, monkeypatch):
    # Permissions would not stop root, and nobody can make a folder inside a file.
    monkeypatch.setenv("XDG_CACHE_HOME", str(root / "earlier/README"))
    assert run() == run() == run(use_cache=False)


def test_a_read_only_cache_is_still_read(root, monkeypatch):
    def refuse(*_, **__):
        raise OSError(30, "Read-only file system")

    report, _ = run()
    for name in ("pathlib.Path.touch", "pathlib.Path.write_bytes", "os.utime"):
        monkeypatch.setattr(name, refuse)
    assert run() == (report, True)
    assert run(force_inline=True) == run(force_inline=True, use_cache=False)


@pytest.mark.parametrize("bound", ["MOST_ENTRIES", "MOST_BYTES"])
def test_the_entries_used_longest_ago_go(root, cache_home, monkeypatch, bound):
    run()
    size = entries(cache_home)[0].stat().st_size
    monkeypatch.setattr(cache, bound, {"MOST_ENTRIES": 2, "MOST_BYTES": size * 5 // 2}[bound])
    for name in "ABC":
        run(defines=(name,))
        assert run()[1]
    assert len(entries(cache_home)) == 2
    assert not run(defines=("A",))[1]


def test_runs_at_once_agree(root):
    command = [sys.executable, "-m", "cccl_fix", "project", "--format", "json"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    outputs = {each.communicate()[0] for each in runs}
    outputs |= {
        subprocess.run([*command, *more], capture_output=True).stdout
        for more in ([], ["--no-cache"])
    }
    assert len(outputs) == 1
    assert json.loads(outputs.pop())["findings"]
