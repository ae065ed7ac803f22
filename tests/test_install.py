"""Installed away from the checkout, as users get it, the command runs."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.toolchain import run

pytestmark = pytest.mark.slow  # pip fetches the dependencies in every run.

CHECKOUT = Path(__file__).parents[1]
HEADER = "#pragma once\ntemplate <class T>\n__global__ void fill(T* out) { *out = T{}; }\n"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of what a build needs, as it is in the work tree."""
    folder = tmp_path_factory.mktemp("repository")
    skipped = shutil.ignore_patterns("__pycache__")
    for name in ("cccl_fix", "codemods"):
        shutil.copytree(CHECKOUT / name, folder / name, symlinks=True, ignore=skipped)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        run("git", *identity, *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built by way of the source distribution, so that both are tested."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, repository, cwd=folder)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_in_one_top_level_package(wheel, repository):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    tracked = run("git", "ls-files", "cccl_fix", "codemods", cwd=repository).splitlines()
    assert packed == {
        name if name.startswith("cccl_fix/") else f"cccl_fix/{name}"
        for name in tracked
        if name != "cccl_fix/codemods"
    }


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_finds_and_fixes_a_fault(source, wheel, repository, tmp_path):
    environment, project = tmp_path / "environment", tmp_path / "project"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python"]
    requirement = wheel if source == "wheel" else f"git+{repository.as_uri()}"
    run(*pip, "install", "--quiet", "--no-compile", requirement, cwd=tmp_path)
    assert not list(environment.glob("lib/*/site-packages/codemods*"))

    (project / "include/demo").mkdir(parents=True)
    (project / "include/demo/fill.cuh").write_text(HEADER)

    def command(*arguments):
        # The only programs to be found are the environment's own: no compiler, no git.
        bare = {"PATH": str(environment / "bin"), "HOME": os.fspath(tmp_path)}
        done = subprocess.run(
            ["cccl-fix", *arguments], cwd=project, env=bare, capture_output=True, text=True
        )
        assert done.stderr == ""
        return done.returncode, done.stdout

    status, report = command("include")
    assert (status, report.split(": ")[:2]) == (1, ["warning", "exposed-kernel"])
    assert command("--apply", "include")[0] == 0
    assert command("include")[0] == 0
    assert "versioned-inline-wrapper" in command("explain")[1]
    shutil.rmtree(environment)
