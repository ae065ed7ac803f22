"""Holds the tool to its promises on small projects, judged by what the built code does.

README.md describes a case.
"""

import json
import shutil
from functools import cache
from pathlib import Path

import pytest

from tests import toolchain, verdicts
from tests.projects import snapshot
from tests.repository import git

HERE = Path(__file__).parent
CASES = sorted(path.parent for path in HERE.glob("cases/*/case.sh"))
SHARED = [HERE / name for name in ("tools.sh", "runtime.cpp", "copies.cpp")]
OTHER_TOOLS = ("cmake", "clang-format", "python3", "git")


@cache
def compilers(major):
    """By the names under which tools.sh looks for them. nvcc 13 can stand in for nvcc 12."""
    at_hand = {12 if not toolchain.cuda12_behaviour(n) else 13: n for n in toolchain.compilers()}
    nvcc = at_hand.get(major) or at_hand.get(13) or toolchain.nvcc_of_wheels()
    return {
        f"NVCC{major}": nvcc,
        f"NVCC{major}_LIBRARIES": toolchain.toolkit_folder(nvcc, "libcudart_static.a"),
        f"NVCC{major}_FLAGS": " ".join(toolchain.cuda12_behaviour(nvcc) if major == 12 else ()),
    }


class Case:
    def __init__(self, folder, scratch):
        self.folder, self.scratch = folder, scratch
        script = 'echo "$WANT"; echo "${FLAGS:-}"; echo $(declare -F works cured)'
        script += '; echo "${FOLDER:-project}"'
        printed = verdicts.execute(self.shell(script), folder, {"CASE": str(folder)}).printed
        self.want, flags, judges, name = printed.split("\n")[:4]
        self.flags, self.judges = ["--no-cache", "--check-sources", *flags.split()], judges.split()
        self.root = shutil.copytree(folder / "project", scratch / name)
        git(self.root, "init")
        git(self.root, "add", "--all", "--force")

    def failure(self, judge):
        """Why the judge fails now, or nothing."""
        if judge not in self.judges:
            return ""
        script = (self.folder / "case.sh").read_text().lower()
        variables = {"CASE": str(self.folder)}
        programs = [tool for tool in OTHER_TOOLS if tool in script]
        for major in (major for major in (12, 13) if f"nvcc{major}" in script):
            variables |= compilers(major)
            programs.append(variables[f"NVCC{major}"])
        status, printed = verdicts.remembered(
            self.shell(f"OUT=$(mktemp -d); trap 'rm -rf \"$OUT\"' EXIT; {judge}"),
            self.root,
            self.scratch,
            reads=[*SHARED, self.folder],
            facts=[toolchain.identity(*programs), git(self.root, "status", "--porcelain", "-uall")],
            variables=variables,
            failures=False,
        )
        return f"status {status}\n{printed[-3000:]}" if status else ""

    def shell(self, script):
        return ["bash", "-c", f'. "$1"; . "$CASE/case.sh"; {script}', "bash", HERE / "tools.sh"]


@pytest.fixture(params=CASES, ids=lambda folder: folder.name)
def case(request, isolated_environment, tmp_path, monkeypatch):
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
