"""A pull request's text stays text, and the token stays with its host."""

import json
import re
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from cccl_fix.errors import CcclFixError
from cccl_fix.findings import Edit, Fix
from cccl_fix.report.markdown import block, prose
from cccl_fix.rewrite.stamps import stamped
from tests import toy
from tests.review.stand_in import PULL, StandIn, error, fenced

pytestmark = pytest.mark.usefixtures("toy_rules")

PIECES = ["@team", "`", "``", "```", "\n", "\r", " ", "\\", "<b>", "[a](b)", "#1", "&#64;x", "*"]
markup = st.lists(st.sampled_from(PIECES)).map("".join)


def assert_inert(markdown, allowed=()):
    for token in MarkdownIt().parse(markdown):
        for child in token.children or ():
            assert child.type in ("text", "code_inline", *allowed)
            assert child.type != "text" or not re.search(r"@\w|#\d", child.content)


@given(markup)
def test_prose_is_only_text_and_code(text):
    assert_inert(f"Reason: {prose(text)}")


@given(markup)
def test_no_text_closes_its_fence(text):
    assert [token.type for token in MarkdownIt().parse(block("diff", text + "\n"))] == ["fence"]


@pytest.mark.parametrize("mode", ["post", "dry run", "read-only"])
def test_awkward_names_and_lines(mode, open_pull, github, command, tmp_path):
    name = "x`@team\n::notice::a,b ##[debug].cuh"
    text = "BAD(@team <b> ` ##[debug]) /*\n```\n::notice::hello\n@team */ CREATE(g)\n"
    open_pull({}, {name: text, "b.cuh": "BAD(@team\f::notice::hello) // ```\n"})
    github.may_write = mode != "read-only"
    result = command("review", *["--dry-run"] * (mode == "dry run"))
    assert result.status == 1
    for line in (result.out + result.err).splitlines():
        if not line.startswith("::warning file="):
            assert not line.lstrip().startswith("::") and "##[" not in line
    if mode == "dry run":
        posts = [json.loads(result.out), *json.loads(result.out)["comments"]]
    elif mode == "read-only":
        assert len(result.out.splitlines()) == 3
        posts = [{"body": (tmp_path / "summary.md").read_text()}]
    else:
        posts = github.reviews + github.comments
    assert fenced(posts[0]["body"], "diff")
    for post in posts:
        assert_inert(post["body"], allowed=("strong_open", "strong_close"))


def test_an_error_that_quotes_the_pull_request(open_pull, github, command, monkeypatch):
    def refuse(*_):
        raise CcclFixError("unknown key x\n::notice::a ##[debug]")

    open_pull({}, {})
    monkeypatch.setattr("cccl_fix.api.check", refuse)
    (line,) = command("review").err.splitlines()
    assert "unknown key" in line and "##[" not in line


def test_a_copied_marker_does_not_silence_the_bot(open_pull, github, command):
    open_pull({}, {"a.cuh": "BAD(f)\n"})
    github.add_review(
        json.loads(command("review", "--dry-run").out)["comments"][0]["body"], "author"
    )
    command("review")
    assert len(github.comments) == 1


@pytest.mark.parametrize("place", ["../outside.h", ".git/private", "untracked.h"])
def test_only_the_repositorys_files_are_quoted(
    place, repo, open_pull, github, command, monkeypatch
):
    open_pull({}, {"a.cuh": "BAD(f)\n"})
    private = (repo.root / place).resolve()
    private.write_bytes(b"PRIVATE\n")

    def check(paths, options):
        assert options.confine_to == str(repo.root)
        report = toy.check(paths, options)
        (found,) = report.findings
        reaching = replace(found, fix=Fix("Edit it", (Edit(str(private), 0, 0, b"x\n"),)))
        inside = replace(found, path=str(private), message="PRIVATE", fingerprint="other")
        sources = report.sources | {str(private): private.read_bytes()}
        return stamped(replace(report, findings=(reaching, inside), sources=sources))

    monkeypatch.setattr("cccl_fix.api.check", check)
    assert "left out 1" in command("review").err
    assert "outside the repository" in github.comments[0]["body"]
    assert "PRIVATE" not in json.dumps(github.reviews + github.comments)


@pytest.mark.parametrize("way", ["redirect", "link", "proxy"])
def test_no_request_goes_to_another_server(way, repo, open_pull, github, command, monkeypatch):
    open_pull({}, {"a.cuh": "BAD(f)\n"})
    with closing(StandIn(repo)) as other:
        elsewhere = f"{other.url}{PULL}/files"
        if way == "proxy":
            monkeypatch.setenv("http_proxy", other.url)
            monkeypatch.setenv("no_proxy", "")
        elif way == "redirect":
            github.faults["GET", f"{PULL}/files"].append(error(307, "", {"Location": elsewhere}))
        else:
            link = {"Link": f'<{elsewhere}>; rel="next"'}
            github.faults["GET", f"{PULL}/files"].append(lambda handle: (*handle()[:2], link))
        assert command("review").status == (2 if way == "redirect" else 1)
        assert not other.requests
