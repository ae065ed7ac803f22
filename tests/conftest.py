"""Keeps the tests apart from the user's cache, and their random inputs the same in every run."""

import gc
import os
import signal
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from cccl_fix.cli.main import main
from cccl_fix.extract.clang import libclang

# Imported now, so that it settles on the real cache folder before any test replaces that.
from tests import toolchain
from tests.repository import Repository

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that is repeated for each nvcc is quick with the first of them."""
    for item in items:
        values = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if any(value in toolchain.compilers()[1:] for value in values if isinstance(value, str)):
            item.add_marker(pytest.mark.slow)


def pytest_unconfigure(config):
    """With several workers, pytest's own last line does not mention deselected tests."""
    if config.option.markexpr == "not slow" and not hasattr(config, "workerinput"):
        print("The tests marked slow were deselected. scripts/test --all runs them too.")


@pytest.fixture(autouse=True, scope="session")
def cache_home_of_shared_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True, scope="session")
def _builds_are_remembered(tmp_path_factory):
    toolchain.scratch = tmp_path_factory.getbasetemp()


@pytest.fixture(autouse=True, scope="session")
def _start_up_once():
    """Else each forked worker loads libclang, and each collection walks all of pytest's objects."""
    libclang.load()
    gc.freeze()


@pytest.fixture(autouse=True)
def cache_home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    return folder


@pytest.fixture(autouse=True, scope="session")
def _signals_reach_commands():
    """A background job or nohup ignores these, and the commands under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture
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
def repo(isolated_environment, tmp_path, monkeypatch):
    repository = Repository(tmp_path / "project")
    monkeypatch.chdir(repository.root)
    return repository


@pytest.fixture
def command(capsys):
    def run(*args):
        status = main(args)
        out, err = capsys.readouterr()
        assert os.environ.get("GITHUB_TOKEN", "\0") not in out + err
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def toy_rules(monkeypatch):
    from tests import toy

    monkeypatch.setattr("cccl_fix.api.check", toy.check)
