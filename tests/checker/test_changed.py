"""Reading a revision, and matching its findings."""

import os

import pytest

from cccl_fix import api
from cccl_fix.checker.changed import files_at, only_new
from cccl_fix.errors import CcclFixError
from cccl_fix.findings import Finding
from cccl_fix.options import Options
from cccl_fix.system.git import git
from tests.repository import Repository


def overlay(revision, root):
    found = files_at(revision, str(root), lambda path: path.endswith(".h"))
    return {os.path.relpath(path, root): data for path, data in found.items()}


def test_every_kind_of_difference(repo):
    names = ["same.h", "edited.h", "gone.h", "old name.h", "dir/核\n.h", "notes.txt"]
    repo.commit({name: name for name in names} | {".gitignore": "ignored.h"})
    repo.git("mv", "old name.h", "new name.h")
    repo.write({"edited.h": "x", "gone.h": None, "dir/核\n.h": "", "notes.txt": "x"})
    repo.write({"untracked.h": "x", "ignored.h": "x"})
    os.utime(repo.root / "same.h", (0, 0))
    before = repo.contents(), (repo.root / ".git/index").read_bytes()

    expected = {name: name.encode() for name in names[1:5]}
    assert overlay("HEAD", repo.root) == expected | {"new name.h": None, "untracked.h": None}
    assert overlay("HEAD", repo.root / "dir") == {"核\n.h": "dir/核\n.h".encode()}
    assert (repo.contents(), (repo.root / ".git/index").read_bytes()) == before


def test_a_submodule_is_compared_with_its_old_commit(repo):
    inner = Repository(repo.root / "inner")
    inner.commit({"a.h": "old", "b.h": "same"})
    repo.commit()
    inner.commit({"a.h": "new"})
    assert overlay("HEAD", repo.root) == {"inner/a.h": b"old"}


def test_a_repository_with_sha256_ids(repo, tmp_path):
    repo.git("init", "-q", "--object-format=sha256", str(tmp_path / "new"))
    other = Repository(tmp_path / "new")
    other.commit({"a.h": "old", "b.h": "same"})
    other.write({"a.h": "new"})
    assert overlay("HEAD", other.root) == {"a.h": b"old"}


@pytest.mark.parametrize("revision", ["typo", "--all", "-h", "HEAD:a.h", "^HEAD", "HEAD..HEAD"])
def test_what_is_no_commit(revision, repo):
    repo.commit({"a.h": ""})
    with pytest.raises(CcclFixError, match="names no commit"):
        overlay(revision, repo.root)


def test_a_shallow_clone(repo, tmp_path):
    old = repo.commit({"a.h": "old"})
    repo.commit({"a.h": "new"})
    clone = repo.shallow_clone(tmp_path / "clone", 1)
    for revision in (old, "HEAD~1"):
        with pytest.raises(CcclFixError, match=r"shallow clone lacks .* --unshallow"):
            overlay(revision, clone.root)


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_what_a_sparse_checkout_leaves_out_makes_no_finding_new(index, repo):
    kernel = "template <class T> __global__ void {}(T) {{}}\n"
    repo.commit(
        {
            "include/a.cuh": f'#pragma once\n#include "../base/b.cuh"\n{kernel.format("old")}',
            "base/b.cuh": "#pragma once\ntemplate <class T> static __global__ void old(T);\n",
            "base/moved.cuh": kernel.format("moved"),
        }
    )
    repo.git("mv", "base/moved.cuh", "include")
    repo.commit({"include/new.cuh": kernel.format("added")})
    repo.git("sparse-checkout", "set", index, "include")
    assert {f.symbol for f in api.check(repo.root).findings} == {"old", "moved", "added"}
    new = api.check(repo.root, Options(changed_since="HEAD~")).findings
    assert [finding.symbol for finding in new] == ["added"]


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_a_partial_clone_fetches_the_old_files_at_once(left_out, repo, tmp_path, monkeypatch):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    old = {f"dir{n}/a.h": b"old %d" % n for n in range(6)}
    repo.commit(old)
    repo.commit(dict.fromkeys(old, "new"))
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = tmp_path / "clone"
    repo.git("clone", "-q", f"--filter={left_out}", repo.root.as_uri(), str(clone))
    packs = set(clone.glob(".git/objects/pack/*.pack"))
    for _ in range(2):
        assert overlay("HEAD~", clone) == old
        fetches = set(clone.glob(".git/objects/pack/*.pack")) - packs
        assert len(fetches) == (1 if left_out == "blob:none" else 2)


def test_no_repository(tmp_path):
    (tmp_path / "plain").mkdir()
    with pytest.raises(CcclFixError, match="needs a git work tree"):
        overlay("HEAD", tmp_path / "plain")


def test_no_configured_program_runs(repo, tmp_path):
    repo.commit({"a.h": "old", ".gitattributes": "* filter=mark diff=mark"})
    for setting in ("core.fsmonitor", "filter.mark.clean", "diff.mark.textconv"):
        repo.git("config", setting, f"touch {tmp_path}/ran; false")
    repo.write({"a.h": "new"})
    assert overlay("HEAD", repo.root) == {"a.h": b"old"}
    assert not (tmp_path / "ran").exists()


def test_a_committed_folder_is_not_taken_for_a_repository(repo):
    repo.git("init", "-q", "--bare", "nested")
    with pytest.raises(CcclFixError, match="bare repository"):
        git("rev-parse", "--git-dir", cwd=str(repo.root / "nested"))


def found(places):
    return [
        Finding(
            rule="r", path=path, line=int(line), identity=identity,
            start=0, end=0, column=1, symbol="", message="",
        )
        for identity, path, line in (place.split(":") for place in places.split())
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("old", "now", "new"),
    [
        ("f:a:1", "f:a:9", ""),
        ("f:a:1", "f:b:1", ""),
        ("f:a:1", "g:a:1", "g:a:1"),
        ("f:b:1", "f:a:1 f:b:5", "f:a:1"),
        ("f:a:5", "f:a:1 f:a:5", "f:a:1"),
        ("f:old/b:1", "f:new/a:1 f:new/b:1", "f:new/a:1"),
        ("f:a:1 f:b:1", "f:b:1 f:c:1", ""),
    ],
)
def test_only_new(old, now, new):
    assert list(only_new(found(now), found(old))) == found(new)
