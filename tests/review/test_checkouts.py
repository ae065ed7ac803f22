"""The checkouts that a job may run the bot in."""

import shutil

import pytest

from tests.repository import git
from tests.review.stand_in import PULL, REPOSITORY, error
from tests.toy import applied, filler

pytestmark = pytest.mark.usefixtures("toy_rules")


@pytest.mark.parametrize(
    ("ref", "depth", "advice"),
    [
        ("merge", 2, ""),
        ("merge", 1, "`fetch-depth: 2`"),
        ("merge", "no git", "install git"),
        ("pr", 0, ""),
        ("pr", 4, ""),
        ("pr", 2, "`fetch-depth: 0`"),
        ("pr", "no git", "install git"),
    ],
)
def test_fixes_fit_the_head_and_advice_fits_the_checkout(
    ref, depth, advice, repo, open_pull, github, command, on_runner
):
    open_pull({"a.cuh": filler(30), "gone.cuh": "// old\n"}, {"b.cuh": "// new\n"})
    repo.commit({"a.cuh": filler(30) + "WRAP(f)\nend\n"})
    expected = applied(repo)
    gains = {"a.cuh": f"BAD(on main)\n{filler(7, 'main')}{filler(30)}", "gone.cuh": None}
    folder = on_runner(0 if depth == "no git" else depth, gains, ref)
    if depth == "no git":
        shutil.rmtree(folder / ".git")
    said = command("review").err
    assert ("warning" in said) == bool(advice) and advice in said
    assert [(c["start_line"], c["line"]) for c in github.comments] == [(31, 32)]
    github.accept_everything()
    assert repo.contents() == expected


def test_no_fix_is_offered_if_the_head_cannot_be_read(repo, open_pull, github, command, on_runner):
    head = open_pull({"a.cuh": filler(30)}, {"a.cuh": filler(30) + "BAD(f)\n"})
    on_runner(1, {"a.cuh": filler(7, "main") + filler(30)})
    github.faults["GET", f"{REPOSITORY}/git/trees/{head}"].append(error(404, "Not Found"))
    assert command("review").status == 1
    (comment,) = github.comments
    assert comment["line"] == 31 and "`fetch-depth: 2`" in comment["body"]
    assert not github.suggestions()

    command("review")
    assert [comment["line"] for comment in github.suggestions()] == [31]


def test_the_patch_fits_the_head(repo, open_pull, github, command, on_runner):
    open_pull({"a.cuh": filler(30)}, {"a.cuh": filler(30) + "CREATE(f)\n"})
    expected = applied(repo)
    on_runner(2, {"a.cuh": filler(2, "main") + filler(30)})
    command("review")
    github.accept_everything()
    assert repo.contents() == expected


def test_what_the_base_has_fixed_meanwhile_is_not_reported(open_pull, github, command, on_runner):
    open_pull({"old.cuh": "BAD(old)\n"}, {"a.cuh": "BAD(f)\n"})
    on_runner(2, {"old.cuh": "GOOD(old)\n"})
    command("review")
    assert "1 new finding " in github.reviews[0]["body"]
    assert "old.cuh" not in github.reviews[0]["body"]


def test_without_the_base_only_changed_lines_count(open_pull, github, command, on_runner):
    old = {"a.cuh": "BAD(old)\n" + filler(9), "b.cuh": "BAD(renamed)\n"}
    open_pull(old, {"a.cuh": old["a.cuh"] + "BAD(f)\n", "b.cuh": None, "c.cuh": old["b.cuh"]})
    on_runner(1)
    assert "only faults at the changed lines" in command("review").err
    assert "1 new finding " in github.reviews[0]["body"] and github.comments[0]["line"] == 11


def test_a_checkout_of_the_base_is_an_error(repo, open_pull, github, command):
    open_pull({}, {"a.cuh": "BAD(f)\n"})
    repo.git("switch", "-q", "main")
    result = command("review")
    assert result.status == 2 and "lacks the pull request's head" in result.err
    assert ("POST", f"{PULL}/reviews") not in github.requests


@pytest.mark.parametrize(
    "change", [{"a.cuh": "BAD(f)\n"}, {"old.cuh": None}, {"a.md": ""}], ids=str
)
@pytest.mark.parametrize("place", ["above", "above, named", "no checkout", "no files checked out"])
def test_a_run_outside_the_checkout_is_an_error(
    place, change, repo, open_pull, github, command, on_runner, monkeypatch, tmp_path
):
    open_pull({"old.cuh": "// old\n", "other.cuh": "// other\n"}, change)
    folder, empty = on_runner(2), tmp_path / "empty"
    empty.mkdir()
    if place == "no files checked out":
        repo.git("clone", "-q", "--no-checkout", ".", str(empty))
    monkeypatch.chdir(folder.parent if "above" in place else empty)
    result = command("review", *[folder.name] * ("named" in place))
    assert result.status == 2 and "is not the pull request's checkout" in result.err
    assert "no new findings" not in result.err


def test_the_base_without_git_is_an_error(open_pull, github, command, on_runner):
    open_pull({"a.cuh": "// old\n"}, {"a.cuh": "// old\nBAD(f)\n"})
    shutil.rmtree(on_runner(0, ref="main") / ".git")
    result = command("review")
    assert result.status == 2 and "lacks the changes to a.cuh" in result.err


@pytest.mark.parametrize("has_git", [True, False])
def test_a_pull_request_that_only_deletes_is_reviewed(
    has_git, open_pull, github, command, on_runner
):
    open_pull({"a.cuh": "// a\n", "b.cuh": "// b\n"}, {"a.cuh": None})
    folder = on_runner(1)
    if not has_git:
        shutil.rmtree(folder / ".git")
    assert command("review").status == 0


def test_a_sparse_checkout_has_to_hold_the_changed_code(open_pull, github, command, on_runner):
    open_pull({}, {"in/a.cuh": "GOOD(f)\n", "out/b.cuh": "BAD(g)\n"})
    git(on_runner(2), "sparse-checkout", "set", "in")
    result = command("review")
    assert result.status == 2 and "leaves out out/b.cuh" in result.err
    assert command("review", "in").status == 0
