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


@pytest.mark.slow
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
    repo.write(files | {"cccl-fix.toml": "check-sources = true\n"})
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
    assert all(f"{name}:2:" in checked for name in faulty), checked
    assert len(re.findall(r"(?m)^Checked \d", checked)) >= 2, "one summary for each batch"
    assert "files were modified" in fixed and "exit code" not in fixed
    assert repo.contents() == Repository(tmp_path / "whole").contents()


def test_no_hook_reads_or_rewrites_a_commit_message(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    hooks = [hook | {"language": "system"} for hook in HOOKS]
    repo.commit(
        {".pre-commit-config.yaml": yaml.dump({"repos": [{"repo": "local", "hooks": hooks}]})}
    )
    stages = ["--hook-type=commit-msg", "--hook-type=prepare-commit-msg"]
    run(sys.executable, "-m", "pre_commit", "install", *stages, cwd=repo.root)
    message = f"Add a kernel\n\n{KERNEL % 0}"
    repo.git("commit", "--allow-empty", "--cleanup=verbatim", "-m", message)
    assert repo.git("log", "-1", "--format=%B") == message.strip()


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


@pytest.mark.slow
def test_actionlint_passes_the_documented_workflows(repo, actionlint):
    repo.write({"action/action.yml": (PROJECT / "action.yml").read_bytes()})
    for n, text in enumerate(WORKFLOWS):
        # As a local action, its inputs are checked too.
        local = re.sub(r"uses: OWNER/cccl-fix@\S+", "uses: ./action", text)
        repo.write({f".github/workflows/{n}.yml": text, f".github/workflows/{n}-local.yml": local})
    assert len(WORKFLOWS) == 3 and run(actionlint) == ""


def test_the_action_and_the_examples_fit_their_schemas(tmp_path):
    (pipeline,) = (text for text in DOCUMENTED if "codequality" in text)
    documents = [("github-actions", (PROJECT / "action.yml").read_text()), ("gitlab-ci", pipeline)]
    for schema, text in documents + [("github-workflows", text) for text in WORKFLOWS]:
        (tmp_path / "document.yml").write_text(text)
        check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}"]
        assert "ok" in run(*check, tmp_path / "document.yml")


def test_the_workflow_for_forks_runs_nothing_of_the_pull_request():
    (workflow,) = (yaml.safe_load(text) for text in WORKFLOWS if "pull_request_target" in text)
    checkout, review = workflow["jobs"]["review"]["steps"]
    assert review["uses"] == "OWNER/cccl-fix@REF" and checkout["uses"].startswith(
        "actions/checkout"
    )
    assert checkout["with"]["ref"] == "${{ github.event.pull_request.head.sha }}"
    assert (checkout["with"]["persist-credentials"], checkout["with"]["fetch-depth"]) == (False, 0)
    assert workflow["permissions"] == {"contents": "read", "pull-requests": "write"}


def test_the_workflow_for_code_scanning_can_upload_in_a_private_repository():
    (workflow,) = (yaml.safe_load(text) for text in WORKFLOWS if "upload-sarif" in text)
    needed = {"actions": "read", "contents": "read", "security-events": "write"}
    assert workflow["permissions"] == needed


@pytest.fixture
def run_step(tmp_path):
    """Runs a step of the action as a runner does, with these values for its expressions."""
    values = {f"inputs.{name}": given["default"] for name, given in ACTION["inputs"].items()}
    values["inputs.token"] = TOKEN
    outputs = tmp_path / "outputs"

    def run_named(name, given=(), **variables):
        (step,) = (step for step in ACTION["runs"]["steps"] if step.get("name") == name)
        values.update(given)
        environment = os.environ | {"RUNNER_TEMP": str(tmp_path), "GITHUB_OUTPUT": str(outputs)}
        environment |= {"GITHUB_ACTION_PATH": str(PROJECT), **variables}
        for variable, expression in step["env"].items():
            environment[variable] = values.get(expression.strip("${ }"), "")
        outputs.write_text("")
        script = [shutil.which("bash"), "-eo", "pipefail", "-c", step["run"]]
        folder = values.get(step.get("working-directory", "").strip("${ }"))
        done = subprocess.run(script, cwd=folder, env=environment, capture_output=True, text=True)
        for key, value in (line.split("=", 1) for line in outputs.read_text().splitlines()):
            values[f"steps.{step['id']}.outputs.{key}"] = value
        return done

    return run_named


@pytest.fixture
def installed(tmp_path):
    (tmp_path / "cccl-fix").mkdir()
    (tmp_path / "cccl-fix/bin").symlink_to(Path(sys.executable).parent)


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize(
    ("arguments", "fail_on_findings", "status"),
    [("", "true", 1), ("--exclude *.h\n--no-cache", "false", 0), ("--select typo", "false", 2)],
)
def test_the_actions_review_step(arguments, fail_on_findings, status, open_pull, github, run_step):
    open_pull({"b.h": "", "c.h": ""}, {"a.cuh": KERNEL % 0})
    inputs = {"inputs.args": arguments, "inputs.fail-on-findings": fail_on_findings}
    assert (run_step("Review", inputs).returncode, len(github.reviews)) == (status, status != 2)


@pytest.mark.usefixtures("installed")
def test_a_checkout_that_another_user_owns(open_pull, github, on_runner, run_step):
    open_pull({"a.cuh": KERNEL % 0}, {"a.cuh": KERNEL % 0 + "// A remark.\n", "b.cuh": KERNEL % 1})
    checkout = on_runner(2)
    variables = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    if os.geteuid() == 0:
        run("chown", "-R", "1001", checkout)
        variables = {}
    refusal = subprocess.run(["git", "status"], env=os.environ | variables, capture_output=True)
    assert b"safe.directory" in refusal.stderr
    done = run_step("Review", **variables)
    assert done.returncode == 1 and "warning" not in done.stderr
    assert {comment["path"] for comment in github.comments} == {"b.cuh"}


@pytest.mark.usefixtures("installed")
def test_a_checkout_below_the_workspace(open_pull, github, on_runner, run_step, monkeypatch):
    open_pull({}, {"a.cuh": KERNEL % 0})
    checkout = on_runner(2)
    monkeypatch.chdir(checkout.parent)
    done = run_step("Review", {"inputs.fail-on-findings": "false"})
    assert done.returncode == 2 and "`working-directory`" in done.stderr
    assert run_step("Review", {"inputs.working-directory": checkout.name}).returncode == 0
    assert [comment["path"] for comment in github.comments] == ["a.cuh"]


def fake_python(folder, condition="true"):
    """It runs only under the condition, and so does the cccl-fix that it pretends to install."""
    python = folder / "bin/python3"
    python.parent.mkdir(parents=True)
    python.write_text(f"""#!/bin/bash
{condition} || exit 127
case $* in
  *" venv "*) mkdir -p "${{@: -1}}/bin"; cp "$0" "${{@: -1}}/bin/python" ;;
  *" pip "*"[cuda]") last=${{@: -1}}
    touch "${{last%"[cuda]"}}/built" && cp "$0" "${{0%/*}}/cccl-fix" ;;
  review*) echo "{folder.name} $LD_LIBRARY_PATH" ;;
esac
""")
    python.chmod(0o755)
    return python


@pytest.mark.parametrize("set_up", ["needs its library", "cannot run", "failed"])
def test_the_action_finds_a_python_in_a_container(set_up, run_step, tmp_path, monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    library = tmp_path / "tool cache/lib"
    condition = f'[[ $LD_LIBRARY_PATH == "{library}" ]]' if "library" in set_up else "false"
    python = "" if set_up == "failed" else str(fake_python(library.parent, condition))
    path = f"{fake_python(tmp_path / 'image').parent}:{os.environ['PATH']}"
    done = run_step("Install cccl-fix", {"steps.python.outputs.python-path": python}, PATH=path)
    assert done.returncode == 0, done.stderr
    expected = f"tool cache {library}" if "library" in set_up else "image"
    assert run_step("Review").stdout.strip() == expected
    assert not (PROJECT / "built").exists()


def test_the_action_says_when_there_is_no_python(run_step, tmp_path):
    done = run_step("Install cccl-fix", PATH=str(tmp_path))
    assert done.returncode == 2 and done.stdout.startswith("::error::cccl-fix needs Python 3.11")


@pytest.mark.slow
def test_the_action_installs_and_reviews(open_pull, github, run_step, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    open_pull({}, {"a.cuh": KERNEL % 0})
    done = run_step("Install cccl-fix", {"steps.python.outputs.python-path": sys.executable})
    assert done.returncode == 0, done.stderr
    assert (run_step("Review").returncode, len(github.reviews)) == (1, 1)
