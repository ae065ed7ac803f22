import json
import os
from types import SimpleNamespace

import pytest

from cccl_fix.cli.main import main
from tests.ci.repository import Repository


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path):
    """When these tests run in a workflow, its API URL and token must not reach them."""
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "GH_", "GIT_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def repo(tmp_path, monkeypatch):
    repository = Repository(tmp_path / "project")
    monkeypatch.chdir(repository.root)
    return repository


@pytest.fixture
def github(repo, tmp_path, monkeypatch):
    """The stand-in, and the environment of a workflow that points at it."""
    from tests.ci.stand_in import TOKEN, StandIn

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
def command(capsys):
    def run(*args):
        status = main(args)
        out, err = capsys.readouterr()
        assert os.environ.get("GITHUB_TOKEN", "\0") not in out + err
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def waits(monkeypatch):
    """The pauses between attempts, which take no time."""
    pauses = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=pauses.append))
    return pauses


@pytest.fixture
def toy_rules(monkeypatch):
    from tests.ci import toy

    monkeypatch.setattr("cccl_fix.api.check", toy.check)
