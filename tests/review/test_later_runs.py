"""What a run posts on a pull request that has been reviewed before."""

import random

import pytest

from tests.marks import seeds
from tests.review.stand_in import REPOSITORY, error, fenced
from tests.toy import applied, filler

pytestmark = pytest.mark.usefixtures("toy_rules")


@pytest.fixture
def push(repo, github, command):
    """Gives the number of reviews and of comments that the push draws."""

    def commit_and_review(files):
        before = len(github.reviews), len(github.comments)
        repo.commit(files)
        assert command("review").status == 1
        after = len(github.reviews), len(github.comments)
        assert "already posted" in command("review").err
        assert (len(github.reviews), len(github.comments), github.rejections) == (*after, [])
        return after[0] - before[0], after[1] - before[1]

    return commit_and_review


@pytest.fixture
def assert_all_is_fixed(repo, github):
    def accept():
        expected = applied(repo)
        github.accept_everything()
        assert repo.contents() == expected

    return accept


def test_moved_lines_draw_no_post(open_pull, github, push, assert_all_is_fixed):
    top, faults = filler(9), f"BAD(f)\n{filler(9, 'a')}MANUAL(g)\n{filler(9, 'b')}CREATE(h)\n"
    open_pull({}, {})
    for n in range(120):
        github.add_review(f"Remark {n}", "someone")
    assert push({"a.cuh": top + faults}) == (1, 3)
    assert push({"a.cuh": top + filler(30, "more") + faults}) == (0, 0)
    assert_all_is_fixed()


def test_a_rename_renews_the_fixes_and_nothing_else(open_pull, github, push, assert_all_is_fixed):
    text = f"{filler(9)}BAD(f)\n{filler(9, 'a')}MANUAL(g)\n{filler(9, 'b')}CREATE(h)\n"
    open_pull({}, {})
    push({"a.cuh": text})
    assert push({"a.cuh": None, "b.cuh": text}) == (1, 1)
    assert "brought its fixes up to date. Still open: 3." in github.reviews[-1]["body"]
    assert_all_is_fixed()


def test_a_copy_of_a_posted_fault_is_new(open_pull, github, push):
    open_pull({}, {})
    push({"a.cuh": "MANUAL(f)\n"})
    push({"c.cuh": "MANUAL(f)\n"})
    push({"0.cuh": "MANUAL(f)\n"})
    assert [comment["path"] for comment in github.comments] == ["a.cuh", "c.cuh", "0.cuh"]


def test_an_outdated_suggestion_is_offered_again(open_pull, github, push, assert_all_is_fixed):
    open_pull({}, {})
    push({"a.cuh": "BAD(f)\n", "b.cuh": "BAD(g)\n"})
    assert push({"a.cuh": "BAD(f) // edited\n"}) == (1, 1)
    assert [comment["line"] for comment in github.comments] == [None, 1, 1]
    assert push({"c.cuh": "BAD(f)\n"}) == (1, 1)
    assert "1 new finding " in github.reviews[-1]["body"]
    assert_all_is_fixed()


def test_the_newest_patch_covers_all_that_is_open(open_pull, github, push, assert_all_is_fixed):
    open_pull({}, {})
    push({"a.cuh": "CREATE(f)\n"})
    assert push({"b.cuh": "CREATE(g)\n"}) == (1, 1)
    assert push({"c.cuh": "MANUAL(h)\n"}) == (1, 1)
    assert "takes the place of any in earlier reviews" in github.reviews[-1]["body"]
    assert_all_is_fixed()


def test_a_patch_that_no_longer_applies_is_renewed(open_pull, push, assert_all_is_fixed):
    open_pull({}, {})
    push({"a.cuh": "a\nCREATE(f)\n"})
    assert push({"a.cuh": "b\nCREATE(f)\n"}) == (1, 0)
    assert push({"a.cuh": "a\nCREATE(f)\n"}) == (1, 0)
    assert_all_is_fixed()


def test_a_suggestion_that_joins_the_patch_is_withdrawn(
    open_pull, github, command, repo, push, assert_all_is_fixed
):
    open_pull({}, {})
    push({"a.cuh": "a\nBAD(f)\nb\n"})
    (old,) = github.suggestions()
    repo.commit({"a.cuh": "a\nBAD(f)\nb\nCREATE(g)\n"})
    github.faults["PATCH", f"{REPOSITORY}/pulls/comments/{old['id']}"].append(error(502, "Oops"))
    assert "cannot withdraw the suggestion at a.cuh:2" in command("review").err
    assert push({}) == (0, 0)
    assert "withdrawn" in old["body"] and fenced(old["body"], "text") == ["GOOD(f)\n"]
    assert_all_is_fixed()


def test_the_rest_of_a_fix_is_withdrawn_when_its_fault_goes(repo, open_pull, github, command, push):
    open_pull({}, {})
    push({"a.cuh": f"{filler(20)}INCLUDE(f)\n"})
    repo.commit({"a.cuh": filler(20)})
    assert len(github.suggestions()) == 1
    assert command("review").status == 0
    assert (len(github.reviews), github.suggestions()) == (1, [])


def test_jobs_on_different_paths_leave_each_other_alone(open_pull, github, command):
    text = f"CREATE(%s)\n{filler(9)}BAD(%s)\n"
    open_pull({}, {"one/a.cuh": text % ("f", "g"), "two/a.cuh": text % ("h", "i")})
    for folder in ("one", "two", "one", "two"):
        command("review", f"{github.repository.root}/{folder}")
    assert (len(github.reviews), len(github.suggestions())) == (2, 2)


@pytest.mark.parametrize("seed", seeds(6))
def test_random_pushes(seed, open_pull, push, assert_all_is_fixed):
    chance = random.Random(seed)
    lines = filler(80).splitlines(keepends=True)
    open_pull({"a.cuh": "".join(lines)}, {})
    for n in range(5):
        del lines[chance.choice([i for i, line in enumerate(lines) if "(" not in line])]
        for name in (f"f{n}", f"g{n}"):
            word = chance.choice(["BAD", "WRAP", "INCLUDE", "CREATE", "BAD", "WRAP"])
            lines.insert(chance.randint(0, len(lines)), f"{word}({name})\n")
        lines[chance.randrange(len(lines))] = f"BAD(replacing {n})\n"
        push({"a.cuh": "".join(lines)})
    assert_all_is_fixed()
