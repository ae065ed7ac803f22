"""The files through which pre-commit and GitHub Actions run the tool."""

import os
import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import yaml

from cccl_fix.workspace.layout import HEADER_SUFFIXES, SOURCE_SUFFIXES
from tests.repository import Repository
from tests.review.stand_in import TOKEN, fenced
from tests.toolchain import CACHE, run

PROJECT = Path(__file__).parents[2]
HOOKS = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
ACTION = yaml.safe_load((PROJECT / "action.yml").read_text())
DOCUMENTED = fenced((PROJECT / "docs/ci.md").read_text(), "yaml")
WORKFLOWS = [text for text in DOCUMENTED if "\njobs:" in text]
KERNEL = "#pragma once\ntemplate <class T> __global__ void fill%d(T) {}\n"


@pytest.mark.parametrize("hook", HOOKS, ids=lambda hook: hook["id"])
def test_the_hooks_take_every_file_that_the_analyzer_reads(hook):
    suffixes = [*HEADER_SUFFIXES, *SOURCE_SUFFIXES, ".py", ""]
    for name in (f"lib.v2/a{suffix}" for suffix in suffixes):
        assert re.search(hook["files"], name) and re.search(hook["files"], name.upper())
    assert not any(re.search(hook["files"], name) for name in ("a.md", "a.h.orig", ".gitignore"))


def test_try_repo_runs_both_hooks_in_batches(repo, tmp_path, command):
    hooks = Repository(tmp_path / "hooks")
    for name in ("cccl_fix", "codemods"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(PROJECT / name, hooks.root / name, symlinks=True, ignore=ignore)
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(PROJECT / name, hooks.root)
    hooks.commit()

    # pre-commit fits 128 KiB of arguments in a batch. The faults lie in the first and the last.
    faulty = ["-a.cuh", "include/lib/a.CUH", "include/lib/z.cu", "include/lib/zz"]
    files = {name: KERNEL % n for n, name in enumerate(faulty)} | {"LICENSE": "Some words.\n"}
    files |= {f"include/lib/m{n:03}{'x' * 200}.h": "#pragma once\n" for n in range(800)}
    repo.write(files)
    repo.git("add", "-A")
    shutil.copytree(repo.root, tmp_path / "whole")
    assert command("--apply", str(tmp_path / "whole")).status == 0

    done = subprocess.run(
        [sys.executable, "-m", "pre_commit", "try-repo", hooks.root, "--color=never"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1, done.stdout + done.stderr
    _, checked, fixed = re.split(r"- hook id: .*", done.stdout)
    assert all(f"{name}:2:" in checked for name in faulty)
    assert len(re.findall(r"(?m)^Checked \d", checked)) >= 2, "one summary for each batch"
    assert "files were modified" in fixed and "exit code" not in fixed
    assert repo.contents() == Repository(tmp_path / "whole").contents()


@pytest.fixture(scope="module")
def actionlint():
    """PyPI has no wheel of it."""
    folder = CACHE / "actionlint"
    if found := shutil.which("actionlint") or shutil.which(folder / "bin/actionlint"):
        return found
    if not shutil.which("micromamba"):
        reason = "needs actionlint or micromamba on PATH"
        assert not os.environ.get("CI"), reason
        warnings.warn(f"the documented workflows were not linted: {reason}", stacklevel=1)
        pytest.skip(reason)
    run("micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "actionlint")
    return folder / "bin/actionlint"


def test_actionlint_passes_the_documented_workflows(repo, actionlint):
    repo.write({"action/action.yml": (PROJECT / "action.yml").read_bytes()})
    for n, text in enumerate(WORKFLOWS):
        # As a local action, its inputs are checked too.
        local = re.sub(r"uses: OWNER/cccl-fix@\S+", "uses: ./action", text)
        repo.write({f".github/workflows/{n}.yml": text, f".github/workflows/{n}-local.yml": local})
    assert len(WORKFLOWS) == 2 and run(actionlint) == ""


def test_the_action_and_the_examples_fit_their_schemas(tmp_path):
    (pipeline,) = (text for text in DOCUMENTED if "codequality" in text)
    documents = [("github-actions", (PROJECT / "action.yml").read_text()), ("gitlab-ci", pipeline)]
    for schema, text in documents + [("github-workflows", text) for text in WORKFLOWS]:
        (tmp_path / "document.yml").write_text(text)
        check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}"]
        assert "ok" in run(*check, tmp_path / "document.yml")


@pytest.mark.parametrize(
    ("arguments", "fail_on_findings", "status"),
    [("", "true", 1), ("--exclude *.h\n--no-cache", "false", 0), ("--select typo", "false", 2)],
)
def test_the_actions_review_step(arguments, fail_on_findings, status, open_pull, github, tmp_path):
    open_pull({"b.h": "", "c.h": ""}, {"a.cuh": KERNEL % 0})
    (tmp_path / "cccl-fix").mkdir()
    (tmp_path / "cccl-fix/bin").symlink_to(Path(sys.executable).parent)
    step = ACTION["runs"]["steps"][-1]
    inputs = {"token": TOKEN, "args": arguments, "fail-on-findings": fail_on_findings}
    environment = os.environ | {"RUNNER_TEMP": str(tmp_path)}
    for name, expression in step["env"].items():
        environment[name] = inputs[re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", expression)[1]]
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=environment)
    assert (done.returncode, len(github.reviews)) == (status, status != 2)
