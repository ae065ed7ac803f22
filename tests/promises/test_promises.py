"""Holds the tool to its promises on small projects, judged by what the built code does.

README.md describes a case.
"""

import json
import os
import shutil
import signal
import subprocess
from functools import cache
from pathlib import Path

import pytest

from tests import toolchain
from tests.projects import snapshot
from tests.repository import git

HERE = Path(__file__).parent
CASES = sorted(path.parent for path in HERE.glob("cases/*/case.sh"))
SECONDS_PER_JUDGE = 600


@cache
def compilers():
    """By the names under which tools.sh looks for them."""
    found = {}
    for nvcc in toolchain.compilers():
        major = toolchain.run(nvcc, "--version").split("release ")[1].split(".")[0]
        found[f"NVCC{major}"] = nvcc
        found[f"NVCC{major}_LIBRARIES"] = toolchain.toolkit_folder(nvcc, "libcudart_static.a")
    return found


class Case:
    def __init__(self, folder, scratch):
        self.folder, self.scratch = folder, scratch
        script = 'echo "$WANT"; echo "${FLAGS:-}"; echo $(declare -F works cured)'
        script += '; echo "${FOLDER:-project}"'
        self.want, flags, judges, name = self.shell(script, folder)[1].split("\n")[:4]
        self.flags, self.judges = ["--no-cache", "--check-sources", *flags.split()], judges.split()
        self.root = shutil.copytree(folder / "project", scratch / name)
        git(self.root, "init")
        git(self.root, "add", "--all", "--force")

    def failure(self, judge):
        """Why the judge fails now, or nothing."""
        if judge not in self.judges:
            return ""
        (out := self.scratch / judge).mkdir()
        status, printed = self.shell(judge, self.root, OUT=str(out))
        return f"status {status}\n{printed[-3000:]}" if status else ""

    def shell(self, script, folder, **variables):
        with subprocess.Popen(
            ["bash", "-c", f'. "$TOOLS"; . "$CASE/case.sh"; {script}'],
            cwd=folder,
            env={"TOOLS": HERE / "tools.sh", "CASE": self.folder}
            | {**os.environ, **compilers(), **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                printed, _ = process.communicate(timeout=SECONDS_PER_JUDGE)
            except BaseException:
                os.killpg(process.pid, signal.SIGKILL)
                raise
        return process.returncode, printed


@pytest.fixture(params=CASES, ids=lambda folder: folder.name)
def case(request, isolated_environment, tmp_path, monkeypatch):
    if not {"NVCC12", "NVCC13"} <= compilers().keys():
        reason = "NVCC has to name both nvcc 12 and nvcc 13"
        assert not os.environ.get("CI"), reason
        pytest.skip(reason)
    made = Case(request.param, tmp_path)
    monkeypatch.chdir(made.root)
    return made


def test_the_promise_holds(case, command):
    assert case.want in ("quiet", "harmless", "honest", "cured")
    if case.want == "quiet":
        report = json.loads(command("--format", "json", *case.flags).out)
        assert report["findings"] + report["unanalyzed"] == [], "a false alarm"
        return  # Nothing is edited, so a build would test only the case.

    before = snapshot(case.root)
    applied = command("--apply", *case.flags)
    fixed = snapshot(case.root)
    assert applied.status in (0, 1), applied.err
    assert command(*case.flags).status == applied.status, "a fresh run ends differently"
    command("--apply", *case.flags)
    assert snapshot(case.root) == fixed, "a second --apply changed files"

    if fixed != before:
        assert not case.failure("works"), "the fix does harm"
    if case.want == "cured":
        assert applied.status == 0, applied.out
    if case.want in ("honest", "cured") and applied.status == 0:
        assert not case.failure("cured"), "a false all-clear"
