"""The rules' own text, for `cccl-fix explain` and for docs/rules.md."""

import re
import sys
import textwrap
from difflib import ndiff
from typing import NamedTuple

from cccl_fix.checker.rules import all_rules
from cccl_fix.findings import UNANALYZED, UNUSED_SUPPRESSION
from cccl_fix.report.terminal import Terminal
from cccl_fix.rule import Rule

SYMPTOM, CAUSE, CURE = "What you see", "Why it happens", "The fix"
_ITEM = "- "


class Page(NamedTuple):
    name: str
    summary: str
    sections: dict[str, str]
    example: str = ""
    fixed_example: str = ""
    on_by_default: bool = True


_REPORTS_OF_THE_ENGINE = (
    Page(
        UNANALYZED,
        "Some code could not be read, and it names something that a rule cares about.",
        {
            SYMPTOM: "A fault in this code would go unreported, so the status is 1.",
            CAUSE: "The code could not be parsed, or the file is past a limit. The report gives "
            "the reason. Often the code uses a macro from a header that was not found.",
            CURE: "Say where the missing header is, with `-I` or `-p`, or define the macro "
            "with `-D`. If you have checked the code, put "
            "`// cccl-fix: ignore[unanalyzed]` above it. `--ignore unanalyzed` silences them all.",
        },
    ),
    Page(
        UNUSED_SUPPRESSION,
        "A `cccl-fix:` comment is malformed or suppresses nothing.",
        {
            SYMPTOM: "The comment does nothing today, and may hide a new fault tomorrow.",
            CAUSE: "The fault was fixed, the code moved away from the comment, or the "
            "comment is misspelled.",
            CURE: "Remove the comment, or write it as `// cccl-fix: ignore[RULE] reason`.",
        },
    ),
)


def pages() -> dict[str, Page]:
    return {
        page.name: page for page in (*map(_page, all_rules().values()), *_REPORTS_OF_THE_ENGINE)
    }


def render_index(terminal: Terminal) -> str:
    entries = (
        terminal.paint(page.name, "bold")
        + ("\n" if page.on_by_default else " (off by default)\n")
        + terminal.paragraph(_one_line(page.summary), "    ")
        for page in pages().values()
    )
    return "".join(entries) + "\n`cccl-fix explain RULE` describes a rule in full.\n"


def render_page(page: Page, terminal: Terminal) -> str:
    parts = [terminal.paragraph(_introduction(page), f"{page.name}: ", "bold red", hang=2)]
    for heading, text in page.sections.items():
        body = "\n".join(_wrapped(paragraph, terminal) for paragraph in _paragraphs(text))
        parts.append(f"{terminal.paint(heading, 'bold')}\n{body}")
    for heading, code in (("Example", page.example), ("After the fix", page.fixed_example)):
        if code:
            parts.append(f"{terminal.paint(heading, 'bold')}\n{textwrap.indent(code, '  ')}")
    return "\n".join(parts)


def _wrapped(paragraph: str, terminal: Terminal) -> str:
    return "".join(
        terminal.paragraph(line, "  ", hang=4 if line.startswith(_ITEM) else 2)
        for line in paragraph.splitlines()
    )


def render_markdown() -> str:
    parts = [
        "<!-- Generated: python -m cccl_fix.report.manual > docs/rules.md -->",
        "# Rules",
        "`cccl-fix explain RULE` prints the same text. [Am I affected?](symptoms.md) leads from "
        "a symptom to its rule, and defines the words.",
        "\n".join(f"- [`{name}`](#{name})" for name in pages()),
    ]
    return "\n".join(["\n\n".join(parts) + "\n", *map(markdown_of, pages().values())])


def markdown_of(page: Page) -> str:
    parts = [f"## {page.name}", _introduction(page)]
    if page.example:
        lines = ndiff(page.example.splitlines(), page.fixed_example.splitlines())
        diff = "\n".join((line[0] + line[2:]).rstrip() for line in lines if line[0] != "?")
        parts.append(f"```diff\n{diff}\n```")
    for heading, text in page.sections.items():
        body = "\n\n".join(_paragraphs(text))
        parts.append(f"**{heading}.**" + ("\n\n" if body.startswith(_ITEM) else " ") + body)
    return "\n\n".join(parts) + "\n"


def _page(rule: Rule) -> Page:
    sections = {
        SYMPTOM: rule.symptom,
        CAUSE: rule.cause,
        "What is reported": rule.scope,
        "When it is an error": rule.error_when or "Never: it is a warning.",
        CURE: rule.cure,
        "When the fix is unsafe": rule.unsafe_when,
        "When there is no fix": rule.no_fix_when,
    }
    first = rule.invalid[0]
    written = {heading: text for heading, text in sections.items() if text}
    return Page(rule.name, rule.summary, written, first.text, first.fixed_text, rule.on_by_default)


def _introduction(page: Page) -> str:
    opt_in = f" Off by default: `--extend-select {page.name}` turns it on."
    return _one_line(page.summary) + ("" if page.on_by_default else opt_in)


def _paragraphs(text: str) -> list[str]:
    """Each is one line, or a list with one line for each item."""
    return [
        "\n".join(map(_one_line, re.split(rf"\n\s*(?={_ITEM})", paragraph)))
        for paragraph in text.strip().split("\n\n")
    ]


def _one_line(text: str) -> str:
    return " ".join(text.split())


if __name__ == "__main__":
    sys.stdout.buffer.write(render_markdown().encode())
