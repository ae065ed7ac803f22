"""`cccl-fix explain` and docs/rules.md both come from the rules' own text."""

import re
from pathlib import Path

import pytest

from cccl_fix.checker.rules import all_rules
from cccl_fix.cli.main import main
from cccl_fix.report.manual import render_markdown

ROOT = Path(__file__).parents[2]


def words(text):
    return " ".join(text.split())


def test_the_rules_page_is_current():
    page = ROOT / "docs/rules.md"
    hint = "run: python -m cccl_fix.report.manual > docs/rules.md"
    assert page.read_text(encoding="utf-8") == render_markdown(), hint


def test_the_list_names_every_rule_and_marks_those_that_are_off(capsys):
    assert main(["explain"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert {"exposed-kernel", "unanalyzed", "unused-suppression"} <= set(lines)
    for name, rule in all_rules().items():
        assert name + ("" if rule.on_by_default else " (off by default)") in lines


@pytest.mark.parametrize("name", all_rules())
def test_a_page_holds_all_of_the_rule_s_text(name, capsys):
    assert main(["explain", name]) == 0
    page, rule = words(capsys.readouterr().out), all_rules()[name]
    code = (rule.invalid[0].text, rule.invalid[0].fixed_text)
    fix = (rule.cure, rule.unsafe_when, rule.no_fix_when)
    for part in (rule.summary, rule.symptom, rule.cause, rule.scope, *fix, *code):
        assert words(part) in page


def test_each_item_of_a_list_starts_a_line(capsys):
    assert main(["explain", "exposed-kernel"]) == 0
    assert (
        "\n  - Libraries would still share a function or a flag that configures it.\n"
        in capsys.readouterr().out
    )


@pytest.mark.parametrize("name", ["unanalyzed", "unused-suppression"])
def test_the_engine_s_own_reports_are_explained(name, capsys):
    assert main(["explain", name]) == 0
    assert "cccl-fix: ignore[" in words(capsys.readouterr().out)


def test_a_misspelled_name_gets_the_nearest(capsys):
    assert main(["explain", "unanalysed"]) == 2
    assert "unanalyzed" in capsys.readouterr().err


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda p: p.name
)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"
