"""The bot's settings, and how it copes with a service that fails."""

import json
import time

import httpx
import pytest

from tests.review.stand_in import BOT, PULL, TOKEN, error, fenced
from tests.toy import applied

FILES = ("GET", f"{PULL}/files")
CREATE = ("POST", f"{PULL}/reviews")


@pytest.fixture(autouse=True)
def faulty_pull(toy_rules, open_pull, waits):
    open_pull({}, {"a.cuh": "BAD(f)\n"})


@pytest.mark.parametrize("request_kind", [FILES, CREATE], ids=["GET", "POST"])
@pytest.mark.parametrize(
    ("faults", "pauses"),
    [
        ([error(500, "Oops"), error(502, "Oops"), error(503, "Oops")], [1, 2, 4]),
        ([None], [1]),
        ([error(429, "Slow down", {"Retry-After": 7})], [7]),
        ([error(403, "Slow down", {"Retry-After": 9})], [9]),
        ([error(403, "You have exceeded a secondary rate limit")], [60]),
    ],
    ids=["5xx", "dropped", "429", "403", "unstated"],
)
def test_passing_failures(request_kind, faults, pauses, github, command, waits):
    github.faults[request_kind] += faults
    assert command("review").status == 1
    assert (waits, len(github.reviews), len(github.comments)) == (pauses, 1, 1)


def used_up(seconds):
    headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + seconds}
    return error(403, "API rate limit exceeded", headers)


def test_waits_for_the_rate_limit_to_lift(github, command, waits):
    github.faults[FILES].append(used_up(100))
    assert command("review").status == 1
    assert waits == [pytest.approx(95, abs=7)]


def test_does_not_wait_for_an_hour(github, command, waits):
    github.faults[FILES].append(used_up(3600))
    result = command("review")
    assert (result.status, waits) == (2, []) and "rate limit" in result.err


def test_retries_are_bounded_and_the_findings_still_show(github, command):
    github.faults[CREATE] += [error(502, "Bad Gateway")] * 20
    result = command("review")
    assert (result.status, github.requests.count(CREATE)) == (2, 4)
    assert "502" in result.err and result.out.startswith("::warning file=a.cuh")


@pytest.mark.parametrize("ending", ["time-out", 502, 422])
def test_a_post_that_went_through_is_not_repeated(ending, github, command):
    def fail_afterwards(handle):
        handle()
        if ending != "time-out":
            return error(ending, "Oops")
        github.released.wait()
        return None

    github.faults[CREATE].append(fail_afterwards)
    assert command("review", "--timeout", "1.5").status == 1
    assert (github.requests.count(CREATE), len(github.reviews)) == (1, 1)


def test_after_a_422_the_fix_goes_in_as_a_patch(repo, github, command):
    body = json.loads(command("review", "--dry-run").out)["body"]

    def leave_pending(_):
        github.add_review(body, BOT, "PENDING")
        return error(422, "Line could not be resolved")

    github.faults[CREATE].append(leave_pending)
    expected = applied(repo)
    assert command("review").status == 1
    assert [review["state"] for review in github.reviews] == ["COMMENTED"]
    assert "already posted" in command("review").err
    github.accept_everything()
    assert repo.contents() == expected


def test_a_persons_pending_review_is_kept(github, command):
    github.login = "maintainer"
    draft = github.add_review("Half written", "maintainer", "PENDING")
    result = command("review")
    assert github.reviews == [draft]
    assert result.status == 2 and "one pending review" in result.err


def test_a_read_only_token_gets_annotations_and_a_summary(github, command, tmp_path, waits):
    github.may_write = False
    result = command("review")
    assert (result.status, waits, github.reviews) == (1, [], [])
    assert result.out.startswith("::warning file=a.cuh,line=1,")
    (patch,) = fenced((tmp_path / "summary.md").read_text(), "diff")
    assert "+GOOD(f)" in patch


def test_options_replace_the_environment(github, command, monkeypatch):
    for name in ("GITHUB_API_URL", "GITHUB_REPOSITORY", "GITHUB_EVENT_PATH"):
        monkeypatch.delenv(name)
    command("review", "--api-url", github.url + "/", "--repo", "owner/project", "--pr", "7")
    assert len(github.comments) == 1


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("GITHUB_API_URL", None, "--api-url"),
        ("GITHUB_REPOSITORY", None, "--repo"),
        ("GITHUB_REPOSITORY", "owner/../other", "OWNER/NAME"),
        ("GITHUB_EVENT_PATH", None, "--pr"),
        ("GITHUB_TOKEN", None, "GITHUB_TOKEN"),
        ("GITHUB_TOKEN", f"{TOKEN}\nmore", "line break"),
    ],
)
def test_bad_settings_send_nothing(variable, value, message, github, command, monkeypatch):
    monkeypatch.setattr("cccl_fix.review.client.Client", None)
    monkeypatch.setenv(variable, value) if value else monkeypatch.delenv(variable)
    result = command("review")
    assert result.status == 2 and message in result.err and TOKEN not in result.err


def test_plain_http_is_for_loopback_only(github, command, monkeypatch):
    monkeypatch.setattr("cccl_fix.review.target._LOOPBACK", ())
    assert "https://" in command("review").err
    assert not github.requests


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (error(401, f"Bad credentials: {TOKEN}"), "401"),
        (error(404, "Not Found"), "404"),
        ((200, "<html>", ()), "not an answer of GitHub's API"),
    ],
)
def test_lasting_failures_are_one_line(answer, message, github, command, waits):
    github.faults["GET", PULL].append(answer)
    result = command("review")
    assert (result.status, waits, result.err.count("\n")) == (2, [], 1) and message in result.err


@pytest.mark.parametrize(
    "comment",
    [
        {"path": "a.cuh", "line": 2},
        {"path": "b.cuh", "line": 1},
        {"path": "a.cuh", "line": 1, "start_line": 1},
        {"path": "a.cuh", "line": "1"},
        {"path": "a.cuh", "line": 1, "end_line": 1},
    ],
)
def test_the_stand_in_refuses_what_github_refuses(comment, github):
    headers = {"Accept": "application/vnd.github+json", "Authorization": f"Bearer {TOKEN}"}
    comments = [{"path": "a.cuh", "line": 1, "body": "Good"}, comment | {"body": "Bad"}]
    request = {"event": "COMMENT", "body": "Text", "comments": comments}
    answer = httpx.post(github.url + CREATE[1], json=request, headers=headers, trust_env=False)
    assert (answer.status_code, github.comments) == (422, [])


@pytest.mark.parametrize(
    ("head", "first", "complaint"),
    [("a\nc\nd\n", 1, "deleted line"), ("a\r\nb\r\n", 2, "CRLF")],
)
def test_the_stand_in_commits_only_what_github_does(head, first, complaint, repo, github):
    repo.git("switch", "-q", "main")
    repo.commit({"b.cuh": "a\nb\nc\nd\n"})
    repo.git("switch", "-qC", "pr")
    commit = repo.commit({"b.cuh": head})
    comment = {"id": 1, "commit_id": commit, "path": "b.cuh", "start_line": first, "line": 2}
    github.comments.append(comment | {"body": "```suggestion\nx\n```"})
    with pytest.raises(AssertionError, match=complaint):
        github.accept_suggestions()


def test_the_stand_in_copies_a_patch_as_github_does(github):
    patch = "--- a/a.cuh\n+++ b/a.cuh\n@@ -1 +1 @@\n-BAD(f)\n+GOOD(f)\n"
    github.add_review(f"```diff\n{patch}```", BOT)
    with pytest.raises(AssertionError, match="corrupt patch"):
        github.apply_newest_patch()
