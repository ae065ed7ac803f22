"""A file that was clean under its .clang-format stays clean, as does a clean declaration."""

import os
import sys

import pytest

from cccl_fix.rewrite import formatting
from cccl_fix.rewrite.planning import plan
from tests import projects, toolchain

STYLE = "BasedOnStyle: LLVM\nBinPackParameters: false\nIndentPPDirectives: AfterHash\n"
HEADER = b"""\
#pragma once

template <class Kernel>
void launch_on_the_default_stream(Kernel kernel,
                                  int threads_per_block,
                                  int number_of_blocks) {
  kernel<<<number_of_blocks, threads_per_block>>>();
}

template <class Kernel> void launch_once(Kernel kernel) { kernel<<<1, 1>>>(); }
"""


@pytest.fixture(autouse=True)
def installed_clang_format(monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)


def project(root, header=HEADER, style=STYLE):
    return projects.write(root, {".clang-format": style, "a.cuh": header})


def assert_clean(root):
    toolchain.run("clang-format", "--dry-run", "-Werror", "a.cuh", cwd=root)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"// caf\xe9\n"])
def test_fixes_keep_it_clean_whether_applied_or_taken_from_a_report(start, newline, tmp_path):
    assert_clean(project(tmp_path, (start + HEADER).replace(b"\n", newline)))
    (from_report,) = plan(projects.check(tmp_path)).changes
    assert len(projects.apply(tmp_path).fixed) == 2
    assert_clean(tmp_path)
    assert from_report.new == (tmp_path / "a.cuh").read_bytes()


def test_it_takes_no_clang_format_on_the_path(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        assert len(projects.apply(project(tmp_path)).fixed) == 2
    assert_clean(tmp_path)


def test_the_clang_format_on_the_path_has_the_last_word(tmp_path, monkeypatch):
    tools = projects.write(tmp_path / "tools", {"clang-format": "#!/bin/sh\nexit 1\n"})
    (tools / "clang-format").chmod(0o755)
    monkeypatch.setenv("PATH", str(tools))
    (change,) = projects.apply(project(tmp_path / "project")).changes
    assert b"void launch_once(Kernel kernel) { kernel<<<1, 1>>>(); }" in change.new


def test_each_fix_alone_keeps_it_clean(tmp_path):
    report = projects.check(project(tmp_path))
    assert len(report.findings) == 2
    for finding in report.findings:
        (tmp_path / "a.cuh").write_bytes(plan(report, [finding]).changes[0].new)
        assert_clean(tmp_path)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_clean_head_stays_clean_in_a_file_that_is_not(newline, tmp_path):
    header = """\
#pragma once
int   before();
int sum_of_numbers_from_the_first_to_the_last(int first_number, int last_one) {
      return first_number+last_one;
}
int  sum_of_numbers_from_the_first_to_the_next(int first_number, int next_one) {
  return first_number + next_one;
}
"""
    expected = header.replace("\nint sum", "\ninline int sum").replace(
        "\nint  s", "\ninline int  s"
    )
    expected = expected.replace(", int last_one", f",\n{' ' * 53}int last_one")
    project(tmp_path, header.encode().replace(b"\n", newline))
    (from_report,) = plan(projects.check(tmp_path)).changes
    (applied,) = projects.apply(tmp_path).changes
    assert applied.new == from_report.new == expected.encode().replace(b"\n", newline)


@pytest.mark.parametrize("why", ["not clean", "ignored", "broken style", "not installed"])
def test_otherwise_no_byte_beyond_the_edit_changes(why, tmp_path, monkeypatch):
    header = HEADER.replace(b"Kernel kernel", b"Kernel  kernel") if why == "not clean" else HEADER
    project(tmp_path, header, "NoSuchKey: 1\n" if why == "broken style" else STYLE)
    if why == "ignored":
        (tmp_path / ".clang-format-ignore").write_text("a.cuh\n")
    if why == "not installed":
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setitem(sys.modules, "clang_format", None)
    (change,) = projects.apply(tmp_path).changes
    attribute = b'__attribute__((visibility("hidden")))'
    # It would make the lines of the first too long.
    without = change.new.replace(attribute + b"\nvoid launch_on_", b"void launch_on_")
    without = without.replace(attribute + b" void launch_once", b"void launch_once")
    assert without.endswith(header.partition(b"\n")[2])


def test_the_old_bytes_of_an_unclean_file_are_judged_once(tmp_path, monkeypatch):
    header = HEADER + b"int   untidy();\n"
    planned = plan(projects.check(project(tmp_path, header)))
    asked, proposals = [], formatting.proposals
    monkeypatch.setattr(formatting, "proposals", lambda p, d: asked.append(d) or proposals(p, d))
    formatting.formatted_plan(planned)
    assert asked.count(header) == 1
