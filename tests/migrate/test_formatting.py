"""clang-format touches the edited lines, and no others."""

import os
import sys

import pytest

from cccl_fix.findings import FileChange
from cccl_fix.migrate.formatting import Formatter

STYLE = "BasedOnStyle: LLVM\nColumnLimit: 40\nInsertBraces: true\n"


@pytest.fixture(autouse=True)
def installed_clang_format(monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)


def formatted(folder, old, new, style=STYLE):
    if style:
        (folder / ".clang-format").write_text(style)
    (folder / "a.cuh").write_bytes(old)
    formatter = Formatter(str(folder))
    return formatter.formatted(FileChange(str(folder / "a.cuh"), old, new)).new, formatter.notes


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"// caf\xe9\n"])
def test_only_the_edited_line_of_a_statement_changes(start, newline, tmp_path):
    def text(line):
        lines = b"#include <b>\n#include <a>\nint   x ;\n%s\n  int   b ) ;\nint   y ;\n" % line
        return (start + lines).replace(b"\n", newline)

    result, notes = formatted(tmp_path, text(b"void  f ( int a,"), text(b"HIDE  void  f ( int a,"))
    assert (result, notes) == (text(b"HIDE void f(int a,"), {})


def test_a_line_that_grew_too_long_is_broken(tmp_path):
    old = b"void function(int first, int second);\n"
    result, _ = formatted(tmp_path, old, b"HIDDEN " + old)
    assert result == b"HIDDEN void function(int first,\n" + b" " * 21 + b"int second);\n"


def test_an_added_line_is_indented(tmp_path):
    result, _ = formatted(
        tmp_path, b"void f() {\n     g();\n}\n", b"void f() {\nh();\n     g();\n}\n"
    )
    assert result == b"void f() {\n  h();\n     g();\n}\n"


def test_no_token_is_added(tmp_path):
    old = b"void f() {\n  if (a)\n    g();\n}\n"
    new = old.replace(b"(a)", b"(b)")
    assert formatted(tmp_path, old, new)[0] == new


def test_a_style_outside_the_repository_does_not_count(tmp_path):
    (tmp_path / ".clang-format").write_text(STYLE)
    (tmp_path / "repository/.git").mkdir(parents=True)
    assert formatted(tmp_path / "repository", b"", b"int  x ;\n", style=None) == (b"int  x ;\n", {})


def test_an_ignored_file_is_left_alone(tmp_path):
    (tmp_path / ".clang-format-ignore").write_text("a.cuh\n")
    assert formatted(tmp_path, b"", b"int  x ;\n") == (b"int  x ;\n", {})


def test_a_broken_style_is_noted(tmp_path):
    result, (note,) = formatted(tmp_path, b"", b"int  x ;\n", style="NoSuchKey: 1\n")
    assert result == b"int  x ;\n"
    assert "NoSuchKey" in note


def test_a_missing_clang_format_is_noted(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "clang_format", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    result, (note,) = formatted(tmp_path, b"", b"int  x ;\n")
    assert result == b"int  x ;\n"
    assert "not installed" in note
