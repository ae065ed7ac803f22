"""What goes where in a review, and that accepting it gives the planned bytes."""

import json
import random

import pytest

from cccl_fix.findings import Report, Unanalyzed
from tests.review.stand_in import fenced
from tests.toy import applied, filler

pytestmark = pytest.mark.usefixtures("toy_rules")


@pytest.fixture
def review_and_accept(repo, github, command):
    def run(*args):
        expected = applied(repo, unsafe="--unsafe-fixes" in args)
        result = command("review", *args)
        assert (result.status, github.rejections, len(github.reviews)) == (1, [], 1), result.err
        github.accept_everything()
        assert repo.contents() == expected
        return github.reviews[0]["body"]

    return run


def test_one_fault_gets_one_suggestion_with_its_reason(open_pull, github, review_and_accept):
    open_pull({"a.cuh": filler(9)}, {"a.cuh": filler(9) + "\tBAD(f); // 核 🚀\n"})
    review_and_accept()
    (comment,) = github.comments
    assert (comment["path"], comment["line"], comment.get("start_line")) == ("a.cuh", 10, None)
    assert comment["body"].startswith("**exposed-kernel**: f is exposed.")


def test_a_clean_pull_request_gets_no_review(open_pull, github, command):
    open_pull({"a.cuh": "BAD(old)\n"}, {"a.cuh": "// moved\nBAD(old)\n"})
    assert command("review").status == 0
    assert not github.reviews


@pytest.mark.parametrize(
    ("text", "comments"),
    [
        ("BAD(f) BAD(g)\n", 1),
        ("WRAP(f)\n", 1),
        ("WRAP(f)\nWRAP(g)\n", 1),
        ("a\nDROP(f)\nb\n", 1),
        ("CLASH(f)\nBAD(g)\n", 2),
        ("\ufeffa\nBAD(f)\n", 1),
        ("BAD(f) // ``` ````\n", 1),
        (f"{filler(20)}INCLUDE(f)\n{filler(20)}INCLUDE(g)\n", 3),
        (f"PAIR(f)\n{filler(20)}PAIR(f)\n", 2),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_shapes_that_can_be_suggested(text, comments, open_pull, github, review_and_accept):
    open_pull({}, {"dir/a b.cuh": text})
    assert not fenced(review_and_accept(), "diff")
    assert len(github.comments) == comments


@pytest.mark.parametrize(
    "data",
    [
        b"CREATE(f)\n",
        b"\xef\xbb\xbfBAD(f)\n",
        b"// caf\xe9\nBAD(f)\n",
        b"a\r\nBAD(f)\nb\r\n",
        b"a\r\nWRAP(f)\r\nb\r\n",
        b"a\nBAD(f)",
        b"BAD(f)\n" + filler(3000).encode(),
    ],
    ids=["new file", "BOM", "Latin-1", "mixed ends", "CRLF", "no final newline", "no patch"],
)
def test_shapes_that_need_a_patch(data, open_pull, github, review_and_accept):
    open_pull({}, {"a.cuh": data})
    assert "`a.cuh:" in review_and_accept()
    assert not github.suggestions()


def test_a_fix_with_a_line_outside_the_diff_is_one_patch(open_pull, github, review_and_accept):
    open_pull({"a.cuh": filler(30)}, {"a.cuh": f"{filler(30)}INCLUDE(f)\n{filler(9, 'x')}BAD(g)\n"})
    (patch,) = fenced(review_and_accept(), "diff")
    assert "+#include" in patch and "+GOOD(f)" in patch
    assert [fenced(c["body"], "suggestion") for c in github.comments] == [["GOOD(g)\n"], []]
    on_its_line = github.comments[1]
    assert on_its_line["line"] == 31 and "f is exposed" in on_its_line["body"]
    assert "Fix: Hide it. It is part of the patch" in on_its_line["body"]


def test_unanalyzed_code_gets_a_comment_on_its_line(open_pull, github, command, monkeypatch):
    def check(paths, _):
        return Report(root=paths[0], unanalyzed=(Unanalyzed(f"{paths[0]}/a.cuh", 2, "odd"),))

    open_pull({}, {"a.cuh": filler(3)})
    monkeypatch.setattr("cccl_fix.api.check", check)
    command("review")
    assert [(c["line"], "**unanalyzed**: odd" in c["body"]) for c in github.comments] == [(2, True)]


def test_a_finding_whose_fix_lies_elsewhere_gets_its_own_comment(open_pull, github, command):
    open_pull({}, {"a.cuh": f"{filler(20)}REMOTE(f)\n"})
    command("review")
    suggestion, own = github.comments
    assert (suggestion["line"], own["line"]) == (1, 21) and github.suggestions() == [suggestion]
    assert "f is exposed" in own["body"] and "suggested at `a.cuh:1`" in own["body"]


@pytest.mark.parametrize(
    ("base", "head", "comments"),
    [
        ("a\nb\nold\nc\n", "a\nb\nINCLUDE(f)\nc\n", 2),
        ("a\nb\nc\nold\nd\n", "a\nWRAP(f)\nb\nPAIR(g)\nc\nPAIR(g)\nd\n", 3),
        ("a\nb\nold\nc\n", "a\nPAIR(g)\nb\nc\nPAIR(g)\n", 2),
    ],
)
def test_no_suggestion_spans_a_deleted_line(
    base, head, comments, open_pull, github, review_and_accept
):
    open_pull({"a.cuh": base}, {"a.cuh": head})
    assert not fenced(review_and_accept(), "diff")
    assert len(github.comments) == comments


def test_a_suggestion_that_would_break_the_patch_joins_it(open_pull, github, review_and_accept):
    open_pull({}, {"a.cuh": f"{filler(20)}CREATE(f)\n\nBAD(g)\n\n\nBAD(h)\n"})
    review_and_accept()
    assert not github.suggestions()
    assert [comment["line"] for comment in github.comments] == [21, 23, 26]


def test_partners_go_into_the_patch_together(open_pull, github, review_and_accept):
    open_pull({}, {"a.cuh": "PAIR(f)\n", "b.cuh": "PAIR(f)"})
    review_and_accept()
    assert not github.suggestions()


def test_the_parts_of_a_fix_name_each_other(open_pull, github, review_and_accept):
    open_pull({}, {"a.cuh": f"{filler(20)}INCLUDE(f)\n"})
    review_and_accept()
    include, own = (comment["body"] for comment in github.comments)
    assert "The fix for `f` needs this" in include
    assert "rest of the fix, at `a.cuh:1`" in own


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_random_changes(seed, open_pull, github, review_and_accept):
    chance = random.Random(seed)
    base, head = {}, {}
    for name in ("a.cuh", "b.cuh"):
        lines = filler(60, name).splitlines(keepends=True)
        base[name] = "".join(lines)
        for n in range(6):
            del lines[chance.randrange(len(lines))]
            word = chance.choice(["BAD", "WRAP", "INCLUDE", "CREATE", "PAIR", "BAD", "WRAP"])
            lines.insert(chance.randint(0, len(lines)), f"{word}({n})\n")
        head[name] = "".join(lines)
    open_pull(base, head)
    review_and_accept()
    for name, text in head.items():
        ranges = [(c.get("start_line", c["line"]), c["line"], c["path"]) for c in github.comments]
        for number, line in enumerate(text.splitlines(), 1):
            assert "(" not in line or any(a <= number <= b and p == name for a, b, p in ranges)


def test_unsafe_and_missing_fixes_say_why(open_pull, github, command):
    open_pull({}, {"a.cuh": "RISKY(f)\nMANUAL(g)\n", "big.cuh": "MANUAL(h)\n" + filler(3000)})
    command("review")
    risky, manual = (comment["body"] for comment in github.comments)
    assert "unsafe: others link to it" in risky and "No fix: it is exported on purpose" in manual
    assert "```" not in risky + manual
    assert "`big.cuh:1`" in github.reviews[0]["body"]


def test_unsafe_fixes_on_request(open_pull, github, review_and_accept):
    open_pull({}, {"a.cuh": "RISKY(f)\n"})
    review_and_accept("--unsafe-fixes")
    assert "unsafe: others link to it" in github.comments[0]["body"]


def test_an_overlapping_fix_is_offered_in_the_next_round(repo, open_pull, github, command):
    open_pull({}, {"a.cuh": "CLASH(f) BAD(g)\n"})
    for _ in range(2):
        command("review")
        github.accept_everything()
        repo.commit()
    assert repo.contents() == {"a.cuh": b"GOOD(f) GOOD(g)\n"}


@pytest.mark.parametrize(("word", "suggestions"), [("BAD", 30), ("INCLUDE", 0)])
def test_past_30_comments_the_rest_are_summed_up_and_patched(
    word, suggestions, open_pull, github, command, review_and_accept
):
    open_pull({}, {"a.cuh": "".join(f"{filler(19)}{word}(f{n})\n" for n in range(40))})
    command("review")
    assert (len(github.comments), len(github.suggestions())) == (30, suggestions)
    body = review_and_accept()
    assert "10 more, past the limit of 30" in body and "`a.cuh:800`" in body


def test_a_patch_is_never_cut_short(open_pull, github, command):
    open_pull({}, {"a.cuh": "".join(f"BAD(f{n}) // {'x' * 40}\n" for n in range(3000))})
    command("review")
    body = github.reviews[0]["body"]
    assert "too long for a review" in body and not fenced(body, "diff")
    assert "cccl-fix --apply" in body


def test_a_personal_token_knows_its_own_posts(open_pull, github, command):
    open_pull({}, {"a.cuh": "BAD(f)\n"})
    github.login = "maintainer"
    command("review")
    command("review")
    assert len(github.reviews) == 1


def test_dry_run_prints_the_request_and_posts_nothing(open_pull, github, command, monkeypatch):
    head = open_pull({}, {"a.cuh": "BAD(f)\n"})
    with monkeypatch.context() as without_token:
        without_token.delenv("GITHUB_TOKEN")
        printed = json.loads(command("review", "--dry-run").out)
    assert {method for method, _ in github.requests} == {"GET"}
    command("review")
    assert (printed["commit_id"], printed["body"]) == (head, github.reviews[0]["body"])
    assert printed["comments"][0].items() <= github.comments[0].items()
