"""The user commits or switches while a migration has the work tree."""

import re
from types import SimpleNamespace

import pytest

from cccl_fix import api
from cccl_fix.errors import CcclFixError
from cccl_fix.migrate import migrate
from tests.migrate.test_run import toy_check
from tests.repository import state

COMMIT = "echo {0} > {0}.txt; git add {0}.txt; git commit -qm {0}"


@pytest.fixture(autouse=True)
def _project(repo, monkeypatch):
    monkeypatch.setattr(api, "check", toy_check)
    repo.commit({"include/a.cuh": "kernel_a\n"})


def on_a_trial(command):
    return f"grep -q KERNEL include/a.cuh || exit 0; {command}"


def error_of(**arguments):
    with pytest.raises(CcclFixError) as raised:
        migrate(**arguments)
    return str(raised.value)


def follow(repo, message, command):
    repo.git(*re.search(f"`git ({command} .*?)`", message)[1].split())


@pytest.mark.parametrize("start", ["main", "--detach"])
def test_commits_during_a_build_are_kept_and_a_rerun_starts_afresh(start, repo):
    repo.git("switch", start)
    before = state(repo.root)
    message = error_of(verify=on_a_trial(f"{COMMIT.format('one')}; {COMMIT.format('two')}"))
    assert state(repo.root) == before
    assert repo.git("log", "-2", "--format=%s", "--branches=cccl-fix-kept-*").split() == [
        "two",
        "one",
    ]
    follow(repo, message, "cherry-pick")
    assert repo.git("diff", "--name-only", before[0]).split() == ["one.txt", "two.txt"]
    assert len(migrate().commits) == 1


def test_a_commit_during_the_last_analysis_is_kept(repo):
    def commit(stage):
        if "analyzing again" in stage:
            repo.commit({"mine.txt": "precious"})

    before = state(repo.root)
    message = error_of(progress=commit)
    assert state(repo.root) == before
    follow(repo, message, "cherry-pick")
    assert repo.git("show", "main:mine.txt") == "precious"


def test_a_commit_that_holds_the_lock_while_the_run_waits_is_kept(repo, monkeypatch):
    def finish_commit(_seconds):
        (repo.root / ".git/index.lock").unlink()
        repo.commit({"mine.txt": "precious"})

    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=finish_commit))
    follow(repo, error_of(verify=on_a_trial("touch .git/index.lock")), "cherry-pick")
    assert repo.git("show", "main:mine.txt") == "precious"


def test_a_commit_and_a_later_edit_are_both_kept(repo):
    message = error_of(verify=on_a_trial(f"{COMMIT.format('one')}; echo more >> one.txt"))
    assert "git stash; git checkout main" in message and "git cherry-pick" in message
    assert (repo.root / "one.txt").read_text() == "one\nmore\n"
    repo.git("stash")
    assert len(migrate().commits) == 1 and repo.git("branch", "--show-current") == "main"
    follow(repo, message, "cherry-pick")
    assert repo.git("show", "main:one.txt") == "one"


def test_a_commit_on_the_users_branch_stops_the_run(repo):
    message = error_of(verify=f"test -e one.txt || {{ {COMMIT.format('one')}; }}")
    assert "moved HEAD" in message
    assert repo.git("branch", "--list") == "* main" and repo.git("show", "main:one.txt") == "one"


def test_a_branch_made_on_a_trial_is_left_checked_out(repo):
    message = error_of(verify=on_a_trial(f"git switch -qc mine; {COMMIT.format('one')}"))
    assert repo.git("branch", "--show-current") == "mine"
    follow(repo, message, "checkout")
    assert repo.git("branch", "--show-current") == "main"
