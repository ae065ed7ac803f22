"""What `migrate` does with git, on a toy analyzer whose findings each test can dictate."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cccl_fix import api
from cccl_fix.cli.main import main
from cccl_fix.findings import Edit, Finding, Fix, Report
from cccl_fix.migrate import migrate
from cccl_fix.rewrite.stamps import stamped
from tests.projects import write
from tests.repository import commit_everything, git, state, subjects
from tests.toolchain import run

BRANCH = "cccl-fix/migrate"
# `kernel_a` is a finding of the rule `exposed-kernel`, whose fix writes `KERNEL_a`.
RULES = {
    "kernel": "exposed-kernel",
    "cache": "exposed-launch-cache",
    "cast": "uncast-kernel-pointer",
}
FAULT = re.compile(rb"\b(kernel|cache|cast)_(\w+)")


def toy_check(paths, options):
    root = Path(git(".", "rev-parse", "--show-toplevel"))
    sources = {str(path): path.read_bytes() for path in sorted(root.rglob("*.cuh"))}
    support = root / "include/new/support.h"
    findings = []
    for path, data in sources.items():
        for match in FAULT.finditer(data):
            kind, name = match[1].decode(), match[2].decode()
            edits = [Edit(path, match.start(), match.end(1), match[1].upper())]
            if "overlap" in name:
                edits.append(Edit(path, 0, 2, b"//" + match[2]))
            if "header" in name and not support.exists():
                edits.append(Edit(str(support), 0, 0, b"#pragma  once\n", creates=True))
                edits.append(Edit(path, 0, 0, b'#include "new/support.h"\n'))
            hazards = ("it holds <mutable> state",) if "unsafe" in name else ()
            partner = f"{'cache' if kind == 'kernel' else 'kernel'}_{name}"
            findings.append(
                Finding(
                    rule=RULES[kind],
                    path=path,
                    start=match.start(),
                    end=match.end(),
                    line=data.count(b"\n", 0, match.start()) + 1,
                    column=1,
                    symbol=match[0].decode(),
                    message="It is exported.",
                    fix=None if "hopeless" in name else Fix("Hide it", tuple(edits), hazards),
                    no_fix_reason="it is exported on purpose" if "hopeless" in name else "",
                    identity=match[0].decode(),
                    fingerprint=match[0].decode(),
                    partners=(partner,) if "pair" in name else (),
                )
            )
    return stamped(Report(root=str(root), findings=tuple(findings), sources=sources))


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setattr(api, "check", toy_check)
    monkeypatch.chdir(tmp_path)

    def make(text="kernel_a kernel_b\ncast_c\n", files=()):
        return commit_everything(write(tmp_path, {"include/a.cuh": text, **dict(files)}))

    return make


def on_branch(name="include/a.cuh", revision=BRANCH):
    return git(".", "show", f"{revision}:{name}")


def rejecting(*words):
    return "".join(
        f"if grep -n {w} include/a.cuh; then echo 'error: no {w}'; exit 3; fi;" for w in words
    )


def error_of(capsys, *arguments):
    assert main(["migrate", *arguments]) == 2
    return capsys.readouterr().err.splitlines()[-1]


def test_one_commit_per_rule_and_the_users_branch_is_as_it_was(repository, capsys):
    folder = repository()
    before = state(folder)
    assert main(["migrate"]) == 0
    assert state(folder) == before
    assert subjects(folder) == [
        "Fix exposed-kernel in 2 places",
        "Fix uncast-kernel-pointer in 1 place",
    ]
    assert on_branch(revision=f"{BRANCH}~") == "KERNEL_a KERNEL_b\ncast_c"
    assert on_branch() == "KERNEL_a KERNEL_b\nCAST_c"
    report = capsys.readouterr().out
    assert "- `kernel_b` in `include/a.cuh`: Hide it." in report
    assert "have not been built" in report
    assert (folder / ".git/cccl-fix/report.md").read_text() == report


def test_the_build_runs_in_place_before_any_change_and_after_each_rule(repository):
    folder = repository(files={".gitignore": "build/\n", "build/seen": ""})
    os.chdir("build")
    assert migrate([".."], verify=f"cat {folder}/include/a.cuh >> seen").builds == 3
    assert (folder / "build/seen").read_text().split() == [
        *("kernel_a", "kernel_b", "cast_c"),
        *("KERNEL_a", "KERNEL_b", "cast_c"),
        *("KERNEL_a", "KERNEL_b", "CAST_c"),
    ]


def test_fixes_that_break_the_build_are_left_out_and_reported(repository, capsys):
    folder = repository("kernel_a kernel_b kernel_c\nkernel_d_unsafe kernel_e_unsafe cast_f\n")
    verify = rejecting("KERNEL_b", "KERNEL_e", "CAST_f")
    assert main(["migrate", "--unsafe-fixes", "--verify", verify]) == 1
    assert on_branch() == "KERNEL_a kernel_b KERNEL_c\nKERNEL_d_unsafe kernel_e_unsafe cast_f"
    assert subjects(folder) == ["Fix exposed-kernel in 3 places"]
    assert "it holds <mutable> state" in git(folder, "log", "-1", BRANCH)
    left_out = capsys.readouterr().out.partition("## Left out")[2]
    assert re.findall(r"^`(\w+)` in `include/a.cuh:(\d)`", left_out, re.MULTILINE) == [
        ("kernel_b", "1"),
        ("kernel_e_unsafe", "2"),
        ("cast_f", "2"),
    ]
    assert re.findall(r"error: no (\w+)", left_out) == ["KERNEL_b", "KERNEL_e", "CAST_f"]


def test_partners_land_together_or_not_at_all(repository):
    folder = repository("kernel_pair1 cache_pair1 kernel_pair2 cache_pair2 cache_alone\n")
    (refusal,) = migrate(verify=rejecting("CACHE_pair2")).refusals
    assert {finding.symbol for finding in refusal.findings} == {"kernel_pair2", "cache_pair2"}
    expected = "KERNEL_pair1 CACHE_pair1 kernel_pair2 cache_pair2 cache_alone"
    assert on_branch(revision=f"{BRANCH}~") == expected
    assert len(subjects(folder)) == 2


def test_overlapping_fixes_share_their_rules_commit(repository):
    folder = repository("//\nkernel_overlap1 kernel_overlap2\n")
    assert migrate().remaining.is_clean
    assert subjects(folder) == ["Fix exposed-kernel in 2 places"]


def test_a_header_comes_with_the_first_fix_that_is_kept(repository, capsys):
    folder = repository("kernel_header cast_header\n")
    main(["migrate", "--verify", rejecting("KERNEL_header")])
    assert subjects(folder) == ["Fix uncast-kernel-pointer in 1 place"]
    assert on_branch("include/new/support.h") == "#pragma  once"
    assert "`include/new/support.h` is new" in capsys.readouterr().out
    assert not (folder / "include/new").exists()


def test_what_is_left_for_a_person_says_why(repository, capsys):
    repository("kernel_a\nkernel_unsafe\nkernel_hopeless\n", {".gitignore": "made/\n"})
    write(Path(), {"made/@team.cuh": "kernel_ignored\n"})
    assert main(["migrate"]) == 1
    report = capsys.readouterr().out
    assert re.search(r"`include/a.cuh:2`.*unsafe: it holds \\<mutable\\> state", report)
    assert re.search(r"`include/a.cuh:3`.*No fix: it is exported on purpose", report)
    assert "`made/@team.cuh`, which this repository does not track" in report


def test_the_builds_output_cannot_leave_its_block(repository, capsys):
    repository("kernel_a\n")
    main(["migrate", "--verify", r"! grep -q KERNEL */* || ! printf '\033[1m```\n# @all\n'"])
    assert "````text\n```\n# @all\n````" in capsys.readouterr().out


def test_a_second_run_fixes_only_what_upstream_added(repository, capsys):
    folder = repository()
    main(["migrate"])
    git(folder, "merge", BRANCH)
    assert f"git branch -d {BRANCH}" in error_of(capsys)
    git(folder, "branch", "-d", BRANCH)
    assert main(["migrate"]) == 0
    assert git(folder, "branch", "--list") == "* main"

    commit_everything(write(folder, {"include/b.cuh": "kernel_new\n"}))
    main(["migrate"])
    assert git(folder, "diff", "--name-only", "HEAD", BRANCH) == "include/b.cuh"


def test_edited_lines_are_formatted_before_they_are_built(repository, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    repository("int   x ;\nint   kernel_a ;\n", {".clang-format": "BasedOnStyle: LLVM\n"})
    migrate(verify=rejecting("'  KERNEL'").replace("no '  KERNEL'", "no"))
    assert on_branch() == "int   x ;\nint KERNEL_a;"


@pytest.mark.parametrize("stored_with_crlf", [False, True])
def test_line_ends_modes_and_odd_names_survive(stored_with_crlf, repository):
    name = 'odd "name"\t核/*.cuh'
    folder = repository("", {name: b"a\r\nkernel_a\r\n" if stored_with_crlf else b"a\nkernel_a\n"})
    (folder / name).chmod(0o755)
    commit_everything(folder)
    git(folder, "config", "core.autocrlf", "true")
    (folder / name).unlink()
    git(folder, "restore", ".")
    migrate()
    assert git(folder, "diff", "--numstat", "--summary", "HEAD", BRANCH).split()[:2] == ["1", "1"]
    assert git(folder, "ls-tree", "-r", BRANCH).splitlines()[-1].startswith("100755")


def test_a_detached_head_is_given_back(repository):
    folder = repository()
    git(folder, "switch", "--detach")
    before = state(folder)
    migrate(verify="true")
    assert state(folder) == before


def test_refusals_say_what_to_do(repository, capsys):
    assert "cccl-fix --apply" in error_of(capsys)
    folder = repository()
    assert "not a valid branch name" in error_of(capsys, "--branch=-x")
    assert "you are on it" in error_of(capsys, "--branch", "main")
    assert "cannot have main/x" in error_of(capsys, "--branch", "main/x")
    assert "empty" in error_of(capsys, "--verify", " ")
    assert "no such file" in error_of(capsys, "nowhere")
    write(folder, {"include/b.cuh": "", "notes.txt": ""})
    assert "untracked code in include/b.cuh: commit it" in error_of(capsys)
    write(folder, {"include/a.cuh": "kernel_edited\n"})
    assert "uncommitted changes in include/a.cuh: commit them" in error_of(capsys)
    assert (folder / "include/a.cuh").read_text() == "kernel_edited\n"
    assert git(folder, "branch", "--list") == "* main"


def test_a_build_that_is_already_broken_stops_the_run(repository, capsys):
    folder = repository()
    message = error_of(capsys, "--verify", "echo 'a.cu(1): error: oops'; echo done; exit 4")
    assert "fails before any change, with status 4: a.cu(1): error: oops" in message
    assert git(folder, "branch", "--list") == "* main"


def test_a_build_that_breaks_by_itself_is_not_blamed_on_the_fixes(repository, capsys):
    folder = repository()
    before = state(folder)
    assert main(["migrate", "--verify", "echo >> runs; test $(wc -l < runs) -le 2"]) == 2
    messages = capsys.readouterr().err
    assert "fails on files that it passed before" in messages
    assert state(folder) == before
    git(folder, *re.search(r"finished commit: git (.*)", messages)[1].split())
    assert subjects(folder) == ["Fix exposed-kernel in 2 places"]


@pytest.mark.parametrize(("edited", "branch"), [("other.txt", "main"), ("include/a.cuh", "")])
def test_an_edit_during_the_run_is_never_lost(edited, branch, repository, capsys):
    folder = repository(files={"other.txt": ""})
    start = git(folder, "rev-parse", "main")
    message = error_of(capsys, "--verify", f"! grep -q KERNEL */* || echo precious >> {edited}")
    assert "are kept" in message
    assert "precious" in (folder / edited).read_text()
    assert (git(folder, "branch", "--show-current"), git(folder, "rev-parse", "main")) == (
        branch,
        start,
    )


@pytest.mark.parametrize("text", ["kernel_a\n", "kernel_a kernel_b kernel_bad kernel_c\n"])
def test_one_killed_build_drops_no_fix(text, repository):
    folder = repository(text)
    plain = migrate(branch="plain", verify=rejecting("KERNEL_bad"))
    for killed in range(1, plain.builds + 1):
        (folder / "runs").write_text("")
        kill = f"echo >> runs; test $(wc -l < runs) != {killed} || kill -9 $$;"
        migrate(branch=f"killed-{killed}", verify=kill + rejecting("KERNEL_bad"))
        assert on_branch(revision=f"killed-{killed}") == on_branch(revision="plain")
    assert "KERNEL_a" in on_branch(revision="plain")


def test_a_short_lock_on_the_index_is_waited_out(repository):
    folder = repository()
    before = state(folder)
    migrate(verify="touch .git/index.lock; (sleep 0.5; rm .git/index.lock) &")
    assert state(folder) == before and len(subjects(folder)) == 2


def test_a_lasting_lock_is_called_a_lock(repository, capsys, monkeypatch):
    monkeypatch.setattr("cccl_fix.migrate.checkout.LOCK_WAIT_SECONDS", 0.2)
    folder = repository()
    before = state(folder)
    message = error_of(capsys, "--verify", "! grep -q KERNEL */* || touch .git/index.lock")
    assert "index.lock stays locked" in message and "edit" not in message
    (folder / ".git/index.lock").unlink()
    git(folder, *re.search(r"run `git (.*)`", message)[1].split())
    assert state(folder) == before


@pytest.mark.parametrize(
    "start",
    [
        ["rebase", "--exec", "false", "HEAD~"],
        ["merge", "--no-commit", "--strategy=ours", "side"],
        ["cherry-pick", "side"],
    ],
    ids=lambda start: start[0],
)
def test_no_start_while_git_is_half_way(start, repository, capsys):
    folder = repository()
    git(folder, "switch", "-c", "side")
    commit_everything(write(folder, {"b.txt": "side"}))
    git(folder, "switch", "main")
    commit_everything(write(folder, {"b.txt": "main"}))
    subprocess.run(["git", *start], capture_output=True)
    before = state(folder)
    assert f"`git {start[0]}` is in progress" in error_of(capsys)
    assert state(folder) == before
    git(folder, start[0], "--abort")


def test_no_start_between_two_picked_commits(repository, capsys):
    folder = repository()
    git(folder, "switch", "-c", "side")
    for name in ("b.txt", "c.txt"):
        commit_everything(write(folder, {name: "side"}))
    git(folder, "switch", "main")
    commit_everything(write(folder, {"b.txt": "main"}))
    subprocess.run(["git", "cherry-pick", "main..side"], capture_output=True)
    commit_everything(write(folder, {"b.txt": "both"}))
    assert "`git cherry-pick` is in progress" in error_of(capsys)


def test_a_branch_name_may_hold_a_no_break_space(repository):
    folder = repository()
    git(folder, "switch", "-c", "my\xa0topic")
    assert migrate().commits
    assert git(folder, "branch", "--show-current").strip() == "my\xa0topic"


def test_commits_say_that_their_messages_are_utf_8(repository):
    folder = repository()
    git(folder, "config", "i18n.commitEncoding", "ISO-8859-1")
    assert not git(folder, "log", "-1", "--format=%e", migrate().branch).strip()


@pytest.mark.parametrize("build", ["out/debug", "."])
def test_a_cmake_build_folder_need_not_be_ignored(build, repository, capsys):
    folder = repository(
        files={"CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(a C)"}
    )
    run(Path(sys.executable).with_name("cmake"), "-S", ".", "-B", build)
    assert "CMakeCCompilerId.c" in git(folder, "status", "--short", "-uall")
    assert main(["migrate"]) == 0
    write(folder, {"out/mine.cuh": ""})
    assert "untracked code in out/mine.cuh:" in error_of(capsys, "--branch", "again")


MAKEFILE = "a.i: include/a.cuh\n\tgcc -E -x c -MD -MT $@ -MF a.d $< -o $@\n-include a.d\n"


@pytest.mark.parametrize("rejected", ["nothing", "KERNEL_header", "KERNEL_b", "CAST_c"])
def test_make_works_during_and_after_a_run_that_creates_a_header(rejected, repository):
    repository("kernel_header kernel_b cast_c\n", {"Makefile": MAKEFILE})
    migration = migrate(verify=f"make || exit; {rejecting(rejected)}")
    left = [finding.symbol.upper() for finding in migration.remaining.findings]
    assert left == ([] if rejected == "nothing" else [rejected.upper()])
    run("make")


def test_a_run_that_is_cut_short_names_the_header_that_make_may_miss(repository, capsys):
    repository("kernel_header\n", {"other.txt": ""})
    assert main(["migrate", "--verify", "! grep -q KERNEL */*.cuh || echo >> other.txt"]) == 2
    assert "no rule for include/new/support.h" in capsys.readouterr().err


def test_git_switch_dash_goes_where_it_did(repository):
    folder = repository()
    git(folder, "switch", "-c", "work")
    migrate(verify="true")
    git(folder, "switch", "-")
    assert git(folder, "branch", "--show-current") == "main"


def test_no_control_character_of_the_build_reaches_the_report(repository, capsys):
    repository("kernel_a\n")
    said = r"error: \033]0;title\007\000\033c\302\233\342\200\256\tend \033]8;;u\007-Wx\n"
    main(["migrate", "--verify", f"! grep -q KERNEL */* || ! printf '{said}'"])
    report = capsys.readouterr().out
    assert all(line.isprintable() for line in report.split("\n"))
    assert re.search(r"error: \\x1b]0;title\\x07\\x00\\x1bc\\x9b\\u202e +end -Wx", report)
