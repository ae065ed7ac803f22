"""A migration that is stopped loses nothing."""

import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.projects import write
from tests.repository import commit_everything, git, state, subjects

MIGRATE = [sys.executable, "-m", "cccl_fix", "migrate"]
HEADER = "#pragma once\ntemplate <class T>\n__global__ void fill(T* p) { *p = T{}; }\n"
# Passes on the user's commit. On any other, it waits for as long as the file `building` exists.
STALLING = """
git diff --quiet main && exit
(while sleep 0.05; test -e building; do :; done) & echo $! > pid; mv pid building; wait
"""


@pytest.fixture
def stalled(tmp_path):
    folder = commit_everything(write(tmp_path, {"include/lib/a.cuh": HEADER}))
    before = state(folder)
    command = [*MIGRATE, "--verify", STALLING]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        deadline = time.monotonic() + 60
        while not (folder / "building").exists():
            assert process.poll() is None and time.monotonic() < deadline, process.stderr.read()
            time.sleep(0.02)
        yield process, folder, before
        process.kill()
        (folder / "building").unlink()


def is_running(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and status.read_text().split()[2] != "Z"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_the_build_and_puts_everything_back(number, stalled):
    process, folder, before = stalled
    process.send_signal(number)
    assert process.wait(30) == 130
    assert state(folder) == before
    assert git(folder, "status", "--short") == "?? building"
    assert git(folder, "branch", "--list") == "* main"
    assert not is_running((folder / "building").read_text().strip())


def test_the_run_after_a_kill_cleans_up_and_succeeds(stalled):
    process, folder, before = stalled
    rival = subprocess.run(MIGRATE, cwd=folder, capture_output=True, text=True)
    assert "another migration is running" in rival.stderr

    process.kill()
    process.wait()
    assert git(folder, "rev-parse", "main") == before[0]
    assert subprocess.run(MIGRATE, cwd=folder, capture_output=True).returncode == 0
    assert state(folder) == before
    assert subjects(folder) == ["Fix exposed-kernel in 1 place"]


def test_the_build_ends_with_a_killed_run(stalled):
    process, folder, _ = stalled
    build = (folder / "building").read_text().strip()
    assert is_running(build)
    process.kill()
    deadline = time.monotonic() + 10
    while is_running(build) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not is_running(build)


def test_a_commit_after_a_kill_is_kept_by_the_next_run(stalled):
    process, folder, before = stalled
    process.kill()
    process.wait()
    write(folder, {"mine.txt": "precious"})
    git(folder, "add", "mine.txt")
    git(folder, "commit", "-m", "Mine")
    rerun = subprocess.run(MIGRATE, cwd=folder, capture_output=True, text=True)
    assert rerun.returncode == 2 and state(folder) == before
    git(folder, *re.search(r"`git (cherry-pick .*)`", rerun.stderr)[1].split())
    assert git(folder, "diff", "--name-only", before[0]) == "mine.txt"
