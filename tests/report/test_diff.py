"""Real `git apply` turns the old files into the new ones."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cccl_fix.findings import FileChange
from cccl_fix.report.diff import folder_to_apply_in, patch_base, unified_diff
from tests.toolchain import run


def assert_applies(folder, *files):
    changes = [FileChange(str(folder / name), old, new) for name, old, new in files]
    for change in changes:
        if change.old is not None:
            Path(change.path).parent.mkdir(parents=True, exist_ok=True)
            Path(change.path).write_bytes(change.old)
    patch = unified_diff(changes, patch_base(str(folder)))
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=folder, check=True)
    assert [Path(change.path).read_bytes() for change in changes] == [c.new for c in changes]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"a\r\nb\r\n", b"a\r\nx b\r\n"),
        (b"caf\xe9\nb\n", b"caf\xe9\nx b\n"),
        (b"\xef\xbb\xbfa\n", b"\xef\xbb\xbfx\na\n"),
        (b"a\nb", b"x a\nb"),
        (b"a\nb", b"a\nb\nc\n"),
        (b"a\rb\x0cc\x85d\n", b"a\rb\x0cx\x85d\n"),
        (b"-- a\n++ b\n", b"++ b\n"),
        (b"", b"a\n"),
        (None, b"new\r\n"),
    ],
)
def test_contents(tmp_path, old, new):
    assert_applies(tmp_path, ("include/a.h", old, new), ("include/b.h", b"b\n", b"c\n"))


@pytest.mark.parametrize(
    "name", ["a b/c d.h", "核/é.h", 'q"uo\\te.h', "t\tab\n.h", os.fsdecode(b"caf\xe9.h"), "-x.h"]
)
def test_names(tmp_path, name):
    assert_applies(tmp_path, (name, b"a\n", b"b\n"), (f"new/{name}", None, b"c\n"))


def test_in_a_folder_below_the_top_of_a_repository(tmp_path):
    run("git", "init", "-q", tmp_path)
    assert_applies(tmp_path / "lib", ("lib/a.h", b"a\n", b"b\n"), ("lib/new.h", None, b"c\n"))


def test_an_unchanged_file_gives_no_patch():
    assert unified_diff([FileChange("/p/a.h", b"a\n", b"a\n")], "/p") == b""


def test_the_patch_is_applied_where_git_sees_every_file(tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    monkeypatch.chdir(tmp_path / "lib")
    inside, above = (FileChange(str(tmp_path / name), None, b"x") for name in ("lib/a.h", "b.h"))
    assert folder_to_apply_in([inside], str(tmp_path)) == str(tmp_path / "lib")
    assert folder_to_apply_in([inside, above], str(tmp_path)) == str(tmp_path)


CONTENTS = st.lists(st.sampled_from([b"a", b"\n", b"\r\n", b"\r", b"\xe9", b"\\", b"-", b" "]))


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(CONTENTS.map(b"".join), CONTENTS.map(b"".join))
def test_any_contents(old, new):
    with tempfile.TemporaryDirectory() as folder:
        assert_applies(Path(folder), ("a.h", old, new), ("b.h", b"b\n", b"c\n"))
