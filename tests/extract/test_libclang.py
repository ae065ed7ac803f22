"""What goes wrong in libclang stays in its process, and processes change no result."""

import ctypes
import faulthandler
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cccl_fix import api
from cccl_fix.extract.clang import libclang, units
from tests import projects

KERNEL = "template <class T> __global__ void {}(T) {{}}\n"
# Two copies of one library never share a unit.
COPIES = {
    f"{copy}/include/lib/{name}": text
    for copy in ("bad", "good")
    for name, text in {
        "types.cuh": "#pragma once\nstruct Item {};\n",
        "kernels.cuh": '#pragma once\n#include "types.cuh"\n' + KERNEL.format(f"{copy}_kernel"),
    }.items()
}


def crash(_):
    faulthandler.disable()
    ctypes.string_at(0)


def hang(_):
    ctypes.CDLL(None).pause()


def crash_and_recover(_):
    """What clang.cindex raises after libclang has caught its own crash."""
    libclang.load().TranslationUnit.from_source("/no/such/file.cu")


def inject(monkeypatch, fault):
    cindex = libclang.load()
    parse = cindex.TranslationUnit.from_source

    def from_source(name, *arguments, unsaved_files=(), **options):
        if any(b"bad_kernel" in data for _, data in unsaved_files):
            fault(name)
        return parse(name, *arguments, unsaved_files=unsaved_files, **options)

    monkeypatch.setattr(cindex.TranslationUnit, "from_source", from_source)
    monkeypatch.setattr(units, "LIBCLANG_SECONDS", 2)
    monkeypatch.setattr("cccl_fix.checker.comparing.LIBCLANG_SECONDS", 2)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [(crash, "crashed"), (crash_and_recover, "crashed"), (hang, "did not finish within 2 s")],
)
def test_a_fault_in_libclang_costs_one_unit(fault, reason, tmp_path, monkeypatch):
    projects.write(tmp_path, COPIES)
    with monkeypatch.context() as patch:
        inject(patch, fault)
        report = api.check(tmp_path)
    [entry] = report.unanalyzed
    assert (entry.path, entry.line) == (str(tmp_path / "bad/include/lib/kernels.cuh"), 3)
    assert f"libclang {reason}" in entry.reason
    assert [finding.symbol for finding in report.findings] == ["bad_kernel", "good_kernel"]
    assert api.check(tmp_path).unanalyzed == (), "the fault was cached"


def test_the_other_libclang_wheel_is_named(tmp_path):
    older_bindings = """
        from types import SimpleNamespace
        class Config: pass
        class _CXString: from_result = staticmethod(str)
        conf = SimpleNamespace(lib=SimpleNamespace(clang_getClangVersion=lambda: "clang version 18.1.1"))
    """
    projects.write(tmp_path, {"site/clang/__init__.py": "", "site/clang/cindex.py": older_bindings})
    projects.write(tmp_path / "project", COPIES)
    done = command(tmp_path / "project", PYTHONPATH=str(tmp_path / "site"))
    assert done.returncode == 2
    [line] = done.stderr.splitlines()
    assert "18.1.1" in line
    assert "pip uninstall libclang" in line
    assert "libclang-ng" in line


@pytest.mark.slow
def test_a_macro_bomb_cannot_make_libclang_take_all_memory(tmp_path, monkeypatch, capfd):
    doubling = "".join(f"#define M{n + 1}(x) M{n}(M{n}(x))\n" for n in range(8))
    text = f"#define M0(x) x x\n{doubling}int sum = M8(1 +) 1;\n{KERNEL.format('fill')}"
    projects.write(tmp_path, {"bomb.cuh": text})
    monkeypatch.setattr(units, "LIBCLANG_BYTES", 512 << 20)
    monkeypatch.setattr(units, "LIBCLANG_SECONDS", 15)
    report = projects.check(tmp_path)
    assert [finding.symbol for finding in report.findings] == ["fill"]
    [variable, unit] = report.unanalyzed
    assert "libclang crashed or ran out of memory" in unit.reason
    assert "macros expand to more than" in variable.reason
    assert capfd.readouterr().err == ""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_workers_end_with_a_killed_run(tmp_path):
    projects.write(tmp_path, COPIES)
    script = f"""if True:
        import ctypes, os
        from cccl_fix import api
        from cccl_fix.extract.clang import libclang
        def hang(unit):
            os.write(1, b"%d %d\\n" % (os.getpid(), os.getppid()))
            ctypes.CDLL(None).sleep(30)
        libclang.answer = hang
        api.check({str(tmp_path)!r})
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as run:
        workers = [int(pid) for pid in run.stdout.readline().split()]
        assert len(workers) == 2
        assert all(map(is_running, workers))
        run.kill()
    deadline = time.monotonic() + 10
    while any(map(is_running, workers)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_running, workers))


def command(folder, *arguments, cores=None, **environment):
    return subprocess.run(
        [sys.executable, "-m", "cccl_fix", "--no-cache", *arguments],
        cwd=folder,
        env=os.environ | environment,
        preexec_fn=cores and (lambda: os.sched_setaffinity(0, cores)),
        capture_output=True,
        text=True,
    )


@pytest.mark.slow
def test_output_depends_on_neither_cores_nor_hash_seed(tmp_path):
    for case in projects.CASES.iterdir():
        projects.copy_case(case.name, tmp_path / case.name)
    every = os.sched_getaffinity(0)
    outputs = {
        command(tmp_path, "--format", "json", cores=cores, PYTHONHASHSEED=str(seed)).stdout
        for seed, cores in enumerate([every, {min(every)}, every, {min(every)}])
    }
    assert len(outputs) == 1
    assert "exposed-kernel-pointer" in outputs.pop()


@pytest.mark.parametrize(
    "opening",
    ["#ifdef LIB_CUDA", "#if defined(A) && (B || !defined(C))", "#ifndef LIB_CUDA\n#else"],
)
def test_code_behind_a_switch_is_judged(opening, tmp_path):
    text = f"{opening}\ntemplate <class T> __global__ void fill(T*) {{}}\n#endif\n"
    (finding,) = projects.check(projects.write(tmp_path, {"a.cuh": text})).findings
    assert finding.judged_by == "libclang"
