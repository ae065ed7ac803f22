import json
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(autouse=True)
def _isolated(isolated_environment):
    pass


@pytest.fixture
def github(repo, tmp_path, monkeypatch):
    """The stand-in, and the environment of a workflow that points at it."""
    from tests.review.stand_in import TOKEN, StandIn

    stand_in = StandIn(repo)
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": {"number": 7}}))
    monkeypatch.setenv("GITHUB_API_URL", stand_in.url)
    monkeypatch.setenv("GITHUB_REPOSITORY", "owner/project")
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    yield stand_in
    stand_in.close()


@pytest.fixture
def open_pull(repo):
    def commit_both(base, head):
        repo.commit(base)
        repo.git("switch", "-qc", "pr")
        return repo.commit(head)

    return commit_both


@pytest.fixture
def on_runner(repo, tmp_path, monkeypatch):
    """Enters a checkout of the pull request's merge, or its head. Depth 0 is all history."""

    def check_out(depth, base_gains=(), ref="merge"):
        repo.git("switch", "-q", "main")
        repo.commit(base_gains)
        repo.git("switch", "-qC", "merge")
        repo.git("merge", "-q", "--no-edit", "pr")
        repo.git("switch", "-q", "pr")
        folder = tempfile.mkdtemp(dir=tmp_path)
        depths = [f"--depth={depth}"] if depth else []
        repo.git("clone", "-q", "--single-branch", "-b", ref, *depths, repo.root.as_uri(), folder)
        monkeypatch.chdir(folder)
        return Path(folder)

    return check_out


@pytest.fixture
def waits(monkeypatch):
    """The pauses between attempts, which take no time."""
    pauses = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=pauses.append))
    return pauses
