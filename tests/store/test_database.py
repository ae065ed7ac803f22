"""A cached run equals a cold one, whatever happens to the project or to the cache."""

import json
import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from cccl_fix import api
from cccl_fix.options import Options
from cccl_fix.store import database, encoding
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
    "project/lib/source.cu": "#include <nvJitLink.h>\n__global__ void in_source() {}\n",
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
    report = api.check(paths, Options(check_sources=True, **options), progress=stages.append)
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
    assert entry.read_bytes().startswith(b"SQLite format 3")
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


def taking_the_new_header_s_place(root):
    edits = (edit for finding in run()[0].findings for edit in finding.fix.edits)
    os.mkdir(next(edit.path for edit in edits if edit.creates))


CHANGES = {
    "same size and time": edit_that_keeps_size_and_time,
    "new file": writing("project/lib/more.cu", "__global__ void more() {}\n"),
    "removed file": lambda root: (root / "project/lib/source.cu").unlink(),
    "renamed file": lambda root: os.rename("project/lib/source.cu", "project/lib/tests.cu"),
    "configuration": writing("project/cccl-fix.toml", 'ignore = ["exposed-kernel"]'),
    "gitignore": writing("project/.gitignore", "*.cu\n"),
    "nested repository": writing("project/lib/.git", "gitdir: elsewhere\n"),
    "edited dependency": writing("outside/dep/linkage.h", HIDDEN),
    "removed dependency": lambda root: shutil.rmtree(root / "outside/dep"),
    "shadowed dependency": writing("earlier/dep/linkage.h", HIDDEN),
    "defines of the build": building_with("-DNO_KERNELS"),
    "visibility of the build": building_with("-Xcompiler -fvisibility=hidden"),
    "place of a new header": taking_the_new_header_s_place,
    "list of headers": writing("project/CMakeLists.txt", "install(FILES lib/kernels.cuh)"),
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
    assert any(path.endswith("exposed_kernel.py") for path, *_ in database._tool_stamp()[1])
    monkeypatch.setattr(database, "_tool_stamp", list)
    assert not run()[1]


def test_a_name_that_is_not_utf8_changes_no_result(root):
    projects.write(root, {os.fsdecode(b"project/lib/caf\xe9.cu"): "__global__ void more() {}\n"})
    assert run()[0] == run()[0] == run(use_cache=False)[0]


def test_a_user_without_a_home_gets_no_cache_in_the_tree(root, monkeypatch):
    monkeypatch.setattr(database, "user_cache_path", lambda name: Path("~/.cache", name))
    before = projects.snapshot(root)
    assert run() == run(use_cache=False)
    assert projects.snapshot(root) == before


DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "one letter": lambda data: data.replace(b"in_source", b"in_sourcE"),
    "no database": lambda data: b"\x91\x01" * 1000,
    "another schema": lambda data: data.replace(b"checksum INT", b"cheeksum INT"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_is_replaced(root, cache_home, damage):
    report, _ = run()
    [entry] = entries(cache_home)
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert run() == (report, False)
    assert run() == (report, True)


@pytest.mark.slow
def test_random_damage_changes_no_result(root, cache_home):
    random = Random(0)
    for turn in range(25):
        projects.write(root, {"project/lib/source.cu": f"__global__ void k{turn // 2}() {{}}\n"})
        assert run()[0] == run(use_cache=False)[0]
        for entry in entries(cache_home):
            data = bytearray(entry.read_bytes())
            used = [at for at, byte in enumerate(data) if byte]
            for at in random.sample(used, random.choice([1, 10, 200])):
                data[at] = random.randrange(256)
            entry.write_bytes(data)


def test_a_planted_record_runs_nothing(tmp_path):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(pickle.UnpicklingError):
        encoding.decode(pickle.dumps(Planted()))
    assert not (tmp_path / "made").exists()


def test_a_store_that_another_run_holds_is_passed_over(root, cache_home, monkeypatch):
    report, _ = run()
    monkeypatch.setattr(database, "_WAIT_SECONDS", 0.01)
    [entry] = entries(cache_home)
    with closing(sqlite3.connect(entry)) as other:
        other.execute("BEGIN EXCLUSIVE")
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
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, timeout: connect(f"file:{path}?mode=ro", timeout, uri=True)
    )
    for name in ("os.unlink", "os.utime"):
        monkeypatch.setattr(name, refuse)
    assert run() == (report, True)
    assert run(force_inline=True) == run(force_inline=True, use_cache=False)


@pytest.mark.parametrize("bound", ["MOST_PROJECTS", "MOST_BYTES"])
def test_the_projects_used_longest_ago_go(root, cache_home, monkeypatch, bound):
    run()
    size = entries(cache_home)[0].stat().st_size
    monkeypatch.setattr(database, bound, {"MOST_PROJECTS": 2, "MOST_BYTES": size * 5 // 2}[bound])
    for name in "ABC":
        run(shutil.copytree("project", name))
        assert run()[1]
    assert len(entries(cache_home)) == 2
    assert not run("A")[1]


@pytest.mark.slow
def test_one_project_s_store_stops_growing(root, cache_home):
    def size_after(turns):
        for turn in turns:
            projects.write(root, {"project/lib/source.cu": f"__global__ void k{turn}() {{}}\n"})
            run(defines=(f"TURN={turn}",))
        (path,) = entries(cache_home)
        with closing(sqlite3.connect(path)) as connection:
            (records,) = connection.execute("SELECT count(*) FROM records").fetchone()
        return records, path.stat().st_size

    records, size = size_after(range(70))
    later_records, later_size = size_after(range(70, 140))
    assert later_records == records
    assert later_size < 1.3 * size  # How SQLite packs its pages varies.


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
