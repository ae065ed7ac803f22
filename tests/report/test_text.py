"""The text and JSON reports, on findings that are built by hand."""

import json
import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from rich.cells import cell_len

from cccl_fix.findings import (
    Edit,
    FileChange,
    Finding,
    Fix,
    Outcome,
    Report,
    Step,
    Summary,
    Unanalyzed,
)
from cccl_fix.report import json as json_report
from cccl_fix.report import summary, text
from cccl_fix.report.excerpt import excerpt
from cccl_fix.report.terminal import PIPE, Terminal
from cccl_fix.workspace.positions import column_number, line_number
from tests import projects

SOURCE = b"#pragma once\ntemplate <class K>\nint query(K k) { return ask(k); }\n"


def path(name="include/a.cuh"):
    return os.path.abspath(name)


def report_on(data=SOURCE, **fields):
    start, declaration = data.index(b"query"), data.index(b"int")
    finding = Finding(
        rule="exposed-kernel-pointer",
        path=path(),
        start=start,
        end=start + len(b"query"),
        line=line_number(data, start),
        column=column_number(data, start),
        symbol="query",
        message="`query` takes a kernel pointer",
        evidence=(Step(path(), 3, "passes `k` to `ask`"), Step(path("b.h"), 9, "asks the runtime")),
        fix=Fix("hide it", (Edit(path(), declaration, declaration, b"HIDDEN "),)),
        fingerprint="f1",
    )
    return Report(
        root=path("."),
        findings=(replace(finding, **fields),),
        summary=Summary(files_read=3, files_checked=2),
        sources={path(): data},
    )


def prose(output):
    return " ".join(output.split())


def test_a_finding_shows_its_line_evidence_and_fix():
    assert text.render(report_on()).split("\n\n")[0].splitlines() == [
        "warning: exposed-kernel-pointer: `query` takes a kernel pointer",
        "   --> include/a.cuh:3:5",
        "  3 | int query(K k) { return ask(k); }",
        "    |     ^^^^^",
        "    = line 3: passes `k` to `ask`",
        "    = b.h:9: asks the runtime",
        "    = fix: hide it",
        "  3 + HIDDEN int query(K k) { return ask(k); }",
    ]


def test_crlf_and_a_byte_order_mark_change_nothing():
    data = b"int query(K k);\nnext;\n"
    saved = b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")
    assert text.render(report_on(saved)) == text.render(report_on(data))


@pytest.mark.parametrize(
    "before",
    [b"\t\t", "/* 核函数 🚀 */\t".encode(), b"/* caf\xe9 \x1b[2J */", b" " * 200, b"x; " * 9000],
    ids=["tabs", "wide", "controls", "indented", "long"],
)
def test_the_caret_stands_under_the_name(before):
    lines = text.render(report_on(before + b"int query(" + b"K k, " * 40 + b");\n")).splitlines()
    source, carets = lines[2:4]
    assert cell_len(source[: source.index("query")]) == carets.index("^^^^^")
    assert any("+ " in line and "HIDDEN" in line for line in lines)
    assert max(map(cell_len, lines)) <= 80


def test_the_user_s_text_cannot_steer_the_terminal():
    evil = "\x1b]0;x\x07\r\n::error::\u202e\x9b\udce9"
    report = report_on(message=evil, evidence=(Step(path(evil), 1, evil),), no_fix_reason=evil)
    report = replace(
        report,
        findings=(*report.findings, replace(report.findings[0], fix=None, path=path(evil))),
        unanalyzed=(Unanalyzed(path(evil), 1, evil),),
        summary=Summary(missing_dependencies=(evil,)),
    )
    output = text.render(report)
    assert r"\x1b]0;x\x07\r\n::error::\u202e" in output
    assert all(line.isprintable() for line in output.split("\n"))


def test_an_unsafe_fix_gives_its_hazards_and_the_flag():
    fix = replace(report_on().findings[0].fix, hazards=("it has a counter", "dlsym finds it"))
    output = prose(text.render(report_on(fix=fix)))
    assert "= unsafe fix: hide it" in output
    assert "= hazard: it has a counter = hazard: dlsym finds it" in output
    assert "1 finding (1 with an unsafe fix)" in output
    assert "--apply --unsafe-fixes" in output


def test_a_missing_fix_gives_its_reason_and_no_flag():
    output = text.render(report_on(fix=None, no_fix_reason="it is exported on purpose"))
    assert "= no fix: it is exported on purpose" in output
    assert "--apply" not in output


def test_a_fix_shows_added_lines_and_names_other_files():
    edits = (
        Edit(path(), 13, 13, b'#include "support.h"\n'),
        Edit(path("include/support.h"), 0, 0, b"#define HIDDEN\n", creates=True),
        Edit(path("b.h"), 0, 0, b"HIDDEN "),
    )
    output = text.render(report_on(fix=Fix("hide it", edits)))
    assert '  2 + #include "support.h"\n' in output
    assert "template" not in output
    assert "the fix creates include/support.h" in output
    assert "the fix edits b.h" in output


def test_colour_changes_nothing_else():
    coloured = text.render(report_on(), Terminal(colour=True))
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == text.render(report_on())


def test_a_clean_report_says_what_it_did_not_read():
    limits = Summary(
        files_checked=1200, passed_over={"vendored code": 3}, missing_dependencies=("cub", "fmt")
    )
    output = prose(text.render(Report(root="/", summary=limits)))
    assert output.startswith("Checked 1,200 files: no findings.")
    assert "vendored code (3 files)" in output
    assert "cub, fmt" in output
    assert "next:" not in output


def test_unanalyzed_code_is_not_called_clean():
    output = text.render(Report(root="/", unanalyzed=(Unanalyzed(path(), 40, "it is UTF-16"),)))
    assert output.startswith("unanalyzed: it is UTF-16\n   --> include/a.cuh:40\n")
    assert "1 unanalyzed place" in output
    assert "cccl-fix explain unanalyzed" in output


def several(*changes):
    """The usual finding on lines 1, 2 and so on, each with these fields changed."""
    report = report_on(evidence=())
    findings = (
        replace(
            report.findings[0],
            **{"symbol": f"lib::f{n}", "message": f"`lib::f{n}` is exported", **fields},
            line=n,
            fingerprint=f"f{n}",
        )
        for n, fields in enumerate(changes, 1)
    )
    return replace(report, findings=tuple(findings))


def lines_by_block(report):
    blocks = text.render(report).split("\n\n")[:-1]
    return [[int(n) for n in re.findall(r"--> \S+?:(\d+)", block)] for block in blocks]


def unsafe(*hazards):
    return {"fix": Fix("hide it", (), hazards)}


def test_findings_with_one_cause_are_shown_together():
    macro, other = ({"fix": None, "no_fix_reason": f"`{m}` makes it static"} for m in "MN")
    report = several(macro, {}, macro, other, {}, macro)
    assert lines_by_block(report) == [[1, 3, 6], [2, 5], [4]]
    assert text.render(report).split("\n\n")[0].splitlines()[-4:] == [
        "    = no fix: `M` makes it static",
        "    = 2 more with the same cause:",
        "   --> include/a.cuh:3:5 `f3`",
        "   --> include/a.cuh:6:5 `f6`",
    ]
    assert "6 findings" in text.render(report)


def test_a_hazard_is_one_cause_whichever_finding_it_names():
    own = [unsafe(f"dlsym finds `f{n}` (include/a.cuh:{n})") for n in (1, 2)]
    report = several(*own, unsafe("dlsym finds `f3` (include/b.cuh:3)"), {})
    assert lines_by_block(report) == [[1, 2], [3], [4]]
    assert text.render(report).count("= hazard:") == 2


def test_chains_that_end_in_one_call_give_each_step_once():
    call, other_call = (Step(path("b.h"), line, f"asks at {line}") for line in (9, 20))
    outer = {"evidence": (Step(path(), 3, "passes `k` on"), call), "fix": Fix("inline it", ())}
    report = several({"evidence": (call,)}, {"evidence": (other_call,)}, outer)
    assert lines_by_block(report) == [[1, 3], [2]]
    output = text.render(report)
    assert output.count("asks at 9") == 1
    assert "`f3`\n    = line 3: passes `k` on\n    = fix: inline it\n" in output


def test_partners_follow_the_one_that_holds_them_back():
    blocked = unsafe("its partner `lib::f4` at include/a.cuh:4 has no safe fix")
    cache = {"rule": "exposed-launch-cache", **unsafe("it has a counter")}
    report = several(blocked | {"partners": ("f3",)}, {}, cache, {"fix": None})
    assert lines_by_block(report) == [[4, 1, 3], [2]]
    output = prose(text.render(report))
    assert "2 more to be fixed with it" in output and "`f3` (exposed-launch-cache)" in output
    assert "= hazard: it has a counter" in output


def test_unanalyzed_code_does_not_bury_the_findings():
    gaps = [Unanalyzed(path(f"{n % 7}.h"), n, f"cannot parse `w{n % 50}`") for n in range(1, 501)]
    report = replace(report_on(), unanalyzed=(*gaps, Unanalyzed(path(), 1, "it is UTF-16")))
    output = text.render(report)
    assert output.startswith("warning: exposed-kernel-pointer") and output.count("\n") < 30
    assert "and 497 more of this kind in 7 files" in output and "it is UTF-16" in output
    assert "501 unanalyzed places" in prose(output)
    assert text.render(replace(report, findings=())).count("-->") == 501


def test_the_summary_of_a_fix_names_the_new_header_and_the_abi():
    changes = (FileChange(path(), SOURCE, b""), FileChange(path("include/support.h"), None, b""))
    outcome = Outcome(changes, report_on().findings, Report(root=path(".")))
    applied = prose(text.render(outcome.remaining, PIPE, outcome))
    assert applied.startswith("Fixed 1 finding in 1 file. Nothing is left.")
    assert "Created include/support.h. Commit it, and install it with your other headers" in applied
    assert "leave the ABI" in applied
    assert "`git apply` in '/some where'" in prose(summary.of_patch(outcome, "/some where", PIPE))


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.binary(max_size=300) | st.text(max_size=120).map(str.encode), st.data())
def test_any_excerpt_is_printable_and_fits(data, choices):
    start = choices.draw(st.integers(0, len(data)))
    line = excerpt(data, start, choices.draw(st.integers(start, len(data))), 30)
    assert "".join(line).isprintable()
    assert sum(map(cell_len, line)) <= 30


def test_json_fields():
    report = replace(report_on(), unanalyzed=(Unanalyzed(path("b.h"), 40, "why"),))
    edit = {"path": "include/a.cuh", "start": 32, "end": 32, "text": "HIDDEN ", "creates": False}
    assert json.loads(json_report.render(report)) == {
        "findings": [
            {
                "rule": "exposed-kernel-pointer",
                "severity": "warning",
                "path": "include/a.cuh",
                "line": 3,
                "column": 5,
                "symbol": "query",
                "message": "`query` takes a kernel pointer",
                "evidence": [
                    {"path": "include/a.cuh", "line": 3, "text": "passes `k` to `ask`"},
                    {"path": "b.h", "line": 9, "text": "asks the runtime"},
                ],
                "fix": {
                    "applicability": "safe",
                    "title": "hide it",
                    "hazards": [],
                    "edits": [edit],
                },
                "no_fix_reason": None,
                "judged_by": "text",
                "build_flag": None,
                "proof": None,
                "fingerprint": "f1",
                "partners": [],
            }
        ],
        "unanalyzed": [{"path": "b.h", "line": 40, "reason": "why"}],
        "summary": {
            "files_read": 3,
            "files_checked": 2,
            "files_named": 0,
            "files_passed_over": 0,
            "passed_over": {},
            "folders_to_name": [],
            "not_checked": [],
            "missing_dependencies": [],
            "whole_units": 0,
            "cuda_headers": "",
            "unsettled": [],
            "ruled_out": {},
            "unused_database": None,
            "dependencies": [],
            "compiled": [],
            "not_compiled": [],
        },
    }


def test_json_edits_come_in_order_and_keep_every_byte():
    edits = (Edit(path(), 5, 5, b"a", rank=1), Edit(path(), 5, 5, b"\xe9\xe6\xa0\xb8"))
    output = json_report.render(report_on(fix=Fix("", edits)))
    listed = json.loads(output.encode("ascii"))["findings"][0]["fix"]["edits"]
    assert [e["text"].encode("utf-8", "surrogateescape") for e in listed] == [edits[1].text, b"a"]


def test_a_clean_report_says_how_to_check_vendored_code(tmp_path, monkeypatch):
    files = {"cccl-fix.toml": "", "a.h": "int a();", "third_party/lib/b.h": "int b();"}
    monkeypatch.chdir(projects.write(tmp_path, files))
    printed = summary.of_report(projects.check(tmp_path), PIPE)
    assert "next: To check a folder, name it as a PATH: third_party." in printed
