"""The command, run as a user runs it."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from cccl_fix import api
from cccl_fix.cli.main import main
from cccl_fix.findings import Report
from cccl_fix.options import Options
from cccl_fix.version import VERSION

COMMAND = [sys.executable, "-m", "cccl_fix"]
KERNEL = "#pragma once\ntemplate <class T>\n/* 核 */ __global__ void fill(T* out) { *out = T{}; }\n"
COUNTING = """\
#pragma once
#include <cuda_runtime.h>
template <class Kernel>
int query(Kernel kernel) {
  static int calls = 0;
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, kernel);
  return ++calls;
}
"""
SLOW_RUN = """\
import os, sys, time
from cccl_fix import api
from cccl_fix.cli.main import main
from cccl_fix.findings import Report

def overview(paths, options, progress):
    if progress:
        progress("Parsing [headers]")
    deadline = time.monotonic() + float(sys.argv[1])
    while time.monotonic() < deadline:
        time.sleep(0.01)
        if "fork" not in sys.argv:
            continue
        if (worker := os.fork()) == 0:
            sys.stderr.flush()
            os._exit(0)
        os.waitpid(worker, 0)
    return Report(root="/")

api.overview = overview
status = main([])
print("rich" in sys.modules)
sys.exit(status)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    (folder / "include/demo").mkdir(parents=True)
    (folder / "include/demo/fill.cuh").write_text(KERNEL, encoding="utf-8")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("TERM", "xterm")
    for name in ("NO_COLOR", "FORCE_COLOR", "CCCL_FIX_TRACEBACK"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def calls(monkeypatch):
    """What the command asks of the API."""
    calls = []

    def overview(paths, options, progress):
        calls.append((paths, options))
        return Report(root="/")

    monkeypatch.setattr(api, "overview", overview)
    return calls


def command(*arguments, stdout=subprocess.PIPE, **environment):
    return subprocess.run(
        [*COMMAND, *arguments],
        stdout=stdout,
        stderr=subprocess.PIPE,
        env=os.environ | environment,
        encoding="utf-8",
    )


def on_terminal(arguments, stream, interrupt_at=None):
    """Runs with `stream` on a terminal. Returns the status, the screen and the other stream."""
    screen_side, program_side = pty.openpty()
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: program_side}
    process = subprocess.Popen(arguments, **streams)
    os.close(program_side)
    screen = b""
    with suppress(OSError):  # How Linux reports that the other side is closed.
        while chunk := os.read(screen_side, 4096):
            screen += chunk
            if interrupt_at and interrupt_at in screen:
                process.send_signal(signal.SIGINT)
                interrupt_at = None
    os.close(screen_side)
    other = b"".join(filter(None, process.communicate()))
    return process.returncode, screen.decode(), other.decode()


def files(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_report_has_status_1_and_writes_nothing(project):
    before = files(project)
    done = command()
    assert (done.returncode, done.stderr) == (1, "")
    assert "--> include/demo/fill.cuh:3:25" in done.stdout
    assert "--apply" in done.stdout
    assert "\x1b" not in done.stdout
    assert files(project) == before


def test_apply_fixes_and_a_second_run_changes_nothing(project):
    done = command("--apply", "include")
    assert (done.returncode, done.stderr) == (0, "")
    assert "Fixed 1 finding in 1 file" in done.stdout
    assert "Created" not in done.stdout
    fixed = files(project)
    assert command("--apply", "include").returncode == 0
    assert files(project) == fixed


def test_the_patch_gives_the_same_bytes_as_apply(project):
    before = files(project)
    done = command("--diff")
    assert done.returncode == 1
    assert "The patch fixes 1 finding" in done.stderr
    assert files(project) == before
    subprocess.run(["git", "apply"], input=done.stdout.encode(), check=True)
    patched = files(project)
    assert (command("--diff").returncode, command("--diff").stdout) == (0, "")
    subprocess.run(["git", "apply", "--reverse"], input=done.stdout.encode(), check=True)
    assert files(project) == before
    command("--apply")
    assert files(project) == patched


def test_an_unsafe_fix_needs_its_flag(project):
    header = project / "include/demo/fill.cuh"
    header.write_text(COUNTING)
    for mode in ("--diff", "--apply"):
        done = command(mode)
        assert done.returncode == 1
        assert "--unsafe-fixes" in done.stdout + done.stderr
        assert header.read_text() == COUNTING
    assert command("--apply", "--unsafe-fixes").returncode == 0
    assert header.read_text() != COUNTING


@pytest.mark.parametrize("name", ["json", "sarif", "github", "gitlab", "rdjson"])
def test_each_format_is_the_only_thing_on_stdout(name):
    done = command("--format", name, PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stderr) == (1, "")
    assert "include/demo/fill.cuh" in done.stdout
    assert done.stdout.startswith("::") if name == "github" else json.loads(done.stdout)


def test_apply_with_a_machine_format_reports_what_is_left():
    done = command("--apply", "--format=json")
    assert json.loads(done.stdout)["findings"] == []
    assert "Fixed 1 finding" in done.stderr


def test_options_reach_the_api_from_anywhere_among_the_paths(calls):
    line = (
        "a -Ione --select x,y b -I two -DA=1 -D B --select=z --extend-select e --ignore i -p build "
        "--exclude g* c --force-inline --no-cache --changed-since main -- --apply review"
    )
    assert main(line.split()) == 0
    options = Options(
        select=("x", "y", "z"),
        extend_select=("e",),
        ignore=("i",),
        include_dirs=("one", "two"),
        defines=("A=1", "B"),
        build_dir="build",
        exclude=("g*",),
        force_inline=True,
        changed_since="main",
        use_cache=False,
    )
    assert calls == [(["a", "b", "c", "--apply", "review"], options)]


def test_defaults(calls):
    assert main([]) == 0
    assert calls == [(["."], Options())]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--appl"], "--appl"),
        (["--diff", "--apply"], "not allowed with"),
        (["--diff", "--format=json"], "--diff prints a patch"),
        (["--format=xml"], "xml"),
        (["--select="], "expected a rule name"),
        (["--select=exposed-kernal"], "exposed-kernel"),
        (["-I"], "-I"),
        (["-p", "include"], "compile_commands.json"),
        (["no\nsuch\x1b"], r"no\nsuch\x1b"),
        (["explain", "--verbose"], "cccl-fix explain --help"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(arguments, cause):
    done = command(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    [line] = done.stderr.splitlines()
    assert line.startswith("cccl-fix: error: ")
    assert cause in line


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (PermissionError(13, "Permission denied", "a.h"), "a.h: Permission denied"),
        (MemoryError(), "out of memory"),
        (KeyError("x"), "a bug in cccl-fix: KeyError('x')"),
    ],
)
def test_no_failure_prints_a_traceback_unless_asked(error, message, monkeypatch, capsys):
    def overview(*arguments, **options):
        raise error

    monkeypatch.setattr(api, "overview", overview)
    assert main([]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    monkeypatch.setenv("CCCL_FIX_TRACEBACK", "1")
    with pytest.raises(type(error)):
        main([])


@pytest.mark.parametrize(("flag", "text"), [("--help", "--apply"), ("--version", VERSION)])
def test_help_and_version_load_no_analyzer(flag, text):
    done = command(flag, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0
    assert text in done.stdout
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "cccl_fix.cli.arguments" in loaded
    assert not loaded & {"cccl_fix.api", "clang", "tree_sitter", "msgspec", "rich"}


@pytest.mark.parametrize("name", ["explain", "review", "migrate", "audit"])
def test_each_other_command_has_its_own_help(name, capsys):
    assert main([name, "--help"]) == 0
    assert f"usage: cccl-fix {name}" in capsys.readouterr().out


def test_a_reader_that_has_left_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    done = command(stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, "")


def test_a_full_stdout_is_an_error():
    with open("/dev/full", "w") as full:
        done = command(stdout=full)
    assert done.returncode == 2
    assert done.stderr == "cccl-fix: error: cannot write to stdout: No space left on device\n"


def test_an_ascii_stdout_gets_the_report_and_an_exact_patch():
    report = command(PYTHONIOENCODING="ascii")
    assert (report.returncode, report.stderr) == (1, "")
    assert "/* ? */" in report.stdout
    assert "/* 核 */" in command("--diff", PYTHONIOENCODING="ascii").stdout


def test_colour_is_for_terminals(monkeypatch):
    assert "\x1b[" in on_terminal(COMMAND, "stdout")[1]
    assert "\x1b[" in command(FORCE_COLOR="1").stdout
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b[" not in on_terminal(COMMAND, "stdout")[1]


def test_a_long_run_shows_progress_while_it_forks():
    status, screen, stdout = on_terminal([sys.executable, "-c", SLOW_RUN, "3", "fork"], "stderr")
    assert status == 0
    assert "Parsing [headers]" in screen
    assert screen.rfind("\x1b[?25h") > screen.rfind("\x1b[?25l"), "the cursor is shown again"
    assert "\x1b" not in stdout


def test_a_quick_or_piped_run_shows_no_progress_and_does_not_load_it():
    _, screen, stdout = on_terminal([sys.executable, "-c", SLOW_RUN, "0"], "stderr")
    assert (screen, stdout.split()[-1]) == ("", "False")
    piped = subprocess.run([sys.executable, "-c", SLOW_RUN, "1.3"], capture_output=True, text=True)
    assert (piped.stderr, piped.stdout.split()[-1]) == ("", "False")


def test_ctrl_c_ends_the_run_quietly():
    arguments = [sys.executable, "-c", SLOW_RUN, "30"]
    status, screen, _ = on_terminal(arguments, "stderr", interrupt_at=b"Parsing")
    assert status == 130
    assert screen.endswith("cccl-fix: interrupted\r\n")
    assert "Traceback" not in screen
