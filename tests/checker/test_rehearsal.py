"""A fix that does not do what it claims, or that does more, never leaves the tool."""

import json

import pytest
from msgspec.structs import replace

from cccl_fix import api
from cccl_fix.checker import comparing, rehearsal
from cccl_fix.checker.rules import all_rules
from cccl_fix.findings import Edit
from cccl_fix.rewrite.planning import apply_edits, offsets_before
from tests import projects

HIDDEN = '__attribute__((visibility("hidden"))) '
PUSH, POP = "#pragma GCC visibility push(hidden)\n", "#pragma GCC visibility pop\n"


def launcher(name):
    return f"inline void {name}(const void* k) {{ cudaFuncSetCacheConfig(k, {{}}); }}\n"


PROJECT = {
    "lib/a.cuh": "#pragma once\n"
    + "".join(map(launcher, ("first", "second", "bad")))
    + "inline int bystander() { return 1; }\n"
    + launcher("third"),
    "lib/b.cuh": f"#pragma once\n{launcher('other')}",
}
GOOD = {"first", "second", "third", "other"}

# For each faulty fix of `bad`: what it inserts before which text, and why it is withdrawn.
FAULTY = {
    "no cure": ({"inline void bad": "/* hidden */ "}, "is still reported"),
    "new finding": (
        {"inline void bad": HIDDEN, "inline int bystander": launcher("extra")},
        "brings in exposed-kernel-pointer `extra`",
    ),
    "error in a head": ({"inline void bad": f"{HIDDEN}virtual "}, "new error at lib/a.cuh:4"),
    "error in a body": ({"inline void bad": HIDDEN, "return 1": "1 = 2; "}, "new error"),
    "undefined macro": ({"inline void bad": HIDDEN, "inline int by": "LIB_API "}, "'LIB_API'"),
    "missing include": (
        {"inline void bad": f'#include "nowhere.h"\n{HIDDEN}'},
        "includes nowhere.h, which is not found",
    ),
    "wide pragma": ({"inline void bad": PUSH, "inline void third": POP}, "makes `bystander`"),
    "wrong linkage": ({"inline void bad": HIDDEN, "inline int by": "static "}, "internal"),
    "open pragma": ({"inline void bad": HIDDEN, "": PUSH}, "hides whatever follows"),
}


@pytest.fixture
def spoil(monkeypatch):
    """Gives one symbol's fault a fix that makes these insertions. "" stands for the file's end."""

    def install(insertions, symbol="bad", name="exposed-kernel-pointer", hazards=()):
        rule = all_rules()[name]

        def spoiled(fault):
            def fix(builder):
                file = fault.span.file
                for before, text in insertions.items():
                    at = file.data.index(before.encode()) if before else len(file.data)
                    builder.insert(file, at, text)
                return "spoil it"

            return replace(fault, fix=fix, hazards=hazards) if fault.symbol == symbol else fault

        faulty = replace(rule, check=lambda model: map(spoiled, rule.check(model)))
        monkeypatch.setitem(all_rules(), name, faulty)

    return install


@pytest.fixture
def root(tmp_path):
    return projects.write(tmp_path, PROJECT)


def withdrawn(report):
    return {f.symbol: f.no_fix_reason for f in report.findings if not f.fix}


@pytest.mark.parametrize("is_heap_large", [False, True])
@pytest.mark.parametrize("kind", FAULTY)
def test_only_the_faulty_fix_is_withdrawn(kind, is_heap_large, root, spoil, monkeypatch):
    monkeypatch.setattr(comparing, "is_heap_large", lambda: is_heap_large)
    insertions, reason = FAULTY[kind]
    spoil(insertions)
    report = projects.check(root)
    assert list(withdrawn(report)) == ["bad"]
    assert reason in withdrawn(report)["bad"]
    assert {f.symbol for f in report.findings if f.fix} == GOOD


def test_an_unsafe_fix_is_rehearsed_too(root, spoil):
    spoil(FAULTY["wide pragma"][0], hazards=["it is risky"])
    assert list(withdrawn(projects.check(root))) == ["bad"]
    assert list(withdrawn(api.fix(root, write=False).remaining)) == ["bad"]


def test_apply_writes_the_rest_and_ends_as_a_fresh_run_does(root, spoil, command):
    spoil(FAULTY["wide pragma"][0])
    applied = command("--apply", str(root))
    fixed = projects.snapshot(root)
    assert "Fixed 4 findings" in applied.out
    assert "1 with no fix" in " ".join(applied.out.split())
    assert b"\ninline void bad" in fixed["lib/a.cuh"]
    assert applied.status == command(str(root)).status == command("--apply", str(root)).status == 1
    assert projects.snapshot(root) == fixed


@pytest.mark.parametrize("flags", ["--diff", "--format=json", "--format=sarif", "--format=rdjson"])
def test_no_output_has_the_withdrawn_edit(flags, root, spoil, command):
    spoil({"inline void bad": "/* spoiled */ "})
    printed = command(flags, str(root)).out
    assert "second" in printed
    assert "spoiled" not in printed


def test_json_says_why(root, spoil, command):
    spoil(FAULTY["no cure"][0])
    findings = json.loads(command("--format=json", str(root)).out)["findings"]
    [bad] = [finding for finding in findings if finding["symbol"] == "bad"]
    assert bad["fix"] is None
    assert "failed a rehearsal" in bad["no_fix_reason"]


def test_partners_are_withdrawn_together(tmp_path, spoil):
    header = """
        #pragma once
        template <class T> __global__ void tile(T*) {}
        template <class T> void run(T* items) {
          static bool done = false;
          if (!done) cudaFuncSetAttribute(tile<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
          done = true;
          tile<<<1, 1, 65536>>>(items);
        }
    """
    projects.write(tmp_path, {"lib/tile.cuh": header})
    spoil({"__global__": "/* hidden */ "}, "tile", "exposed-kernel")
    reasons = withdrawn(projects.check(tmp_path))
    assert "as it failed" in reasons["tile"]
    assert "as a partner failed" in reasons["run::done"]
    assert projects.apply(tmp_path, unsafe=True).changes == ()


def test_past_the_limit_on_trials_a_whole_file_goes(root, spoil, monkeypatch):
    monkeypatch.setattr(rehearsal, "_MOST_TRIALS", 1)
    spoil(FAULTY["wide pragma"][0])
    assert set(withdrawn(projects.check(root))) == {"first", "second", "bad", "third"}


def test_only_new_findings_are_offered_and_rehearsed(repo, spoil):
    projects.write(repo.root, {"lib/b.cuh": PROJECT["lib/b.cuh"]})
    repo.git("add", "-A")
    repo.git("commit", "-m", "Before")
    projects.write(repo.root, PROJECT)
    spoil(FAULTY["wide pragma"][0])
    outcome = projects.apply(repo.root, changed_since="HEAD")
    assert {finding.symbol for finding in outcome.fixed} == GOOD - {"other"}
    assert list(withdrawn(outcome.remaining)) == ["bad"]


def test_an_unchanged_tree_is_answered_from_the_cache(root, spoil, monkeypatch):
    spoil(FAULTY["wide pragma"][0])
    report, outcome = api.check(root), api.fix(root, write=False)
    monkeypatch.delattr(comparing, "Comparing")
    monkeypatch.delattr("cccl_fix.checker.engine.Engine")
    assert (api.check(root), api.fix(root, write=False)) == (report, outcome)


def test_offsets_map_back_through_edits():
    edits = [Edit("f", 1, 1, b"++"), Edit("f", 2, 5, b"-"), Edit("f", 6, 7, b"")]
    edited = apply_edits(b"01234567", edits)
    assert edited == b"0++1-57"
    assert list(map(offsets_before(edits), range(len(edited)))) == [0, 1, 1, 1, 2, 5, 7]
