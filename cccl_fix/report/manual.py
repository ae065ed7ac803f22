"""The rules' own text, for `cccl-fix explain` and for docs/rules.md."""

import sys
import textwrap
from typing import NamedTuple

from cccl_fix.checker.rules import all_rules
from cccl_fix.findings import UNANALYZED, UNUSED_SUPPRESSION
from cccl_fix.report.terminal import Terminal
from cccl_fix.rule import Rule

SYMPTOM, CAUSE, CURE = "What you see", "Why it happens", "The fix"


class Page(NamedTuple):
    name: str
    summary: str
    sections: dict[str, str]
    examples: tuple[tuple[str, str], ...] = ()
    """Each piece of code under its heading."""
    on_by_default: bool = True


_REPORTS_OF_THE_ENGINE = (
    Page(
        UNANALYZED,
        "Code that could not be read, and that names something a rule cares about.",
        {
            SYMPTOM: "A fault in this code would go unreported, so the status is 1.",
            CAUSE: "Neither libclang nor tree-sitter could read the code, or the file "
            "is past a limit. The entry gives the reason. Often a macro from a header that was "
            "not found stands where a keyword should.",
            CURE: "Say where the missing header is, with `-I` or `-p`, or define the macro "
            "with `-D`. If you have checked the code, put "
            "`// cccl-fix: ignore[unanalyzed]` above it. `--ignore unanalyzed` silences them all.",
        },
    ),
    Page(
        UNUSED_SUPPRESSION,
        "A `cccl-fix:` comment that is malformed or suppresses nothing.",
        {
            SYMPTOM: "The comment does nothing today, and may hide a new fault tomorrow.",
            CAUSE: "The fault was fixed, the code moved away from the comment, or the "
            "comment is misspelled.",
            CURE: "Remove or correct the comment. `// cccl-fix: ignore[RULE] reason` covers "
            "its own line or, if it stands alone, the next line of code. `// cccl-fix: off` covers "
            "everything up to `// cccl-fix: on`.",
        },
        examples=(
            (
                "Example",
                "// cccl-fix: ignore[exposed-kernel] no longer a kernel\ninline void reset() {}\n",
            ),
        ),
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
        body = "\n".join(terminal.paragraph(paragraph, "  ") for paragraph in _paragraphs(text))
        parts.append(f"{terminal.paint(heading, 'bold')}\n{body}")
    for heading, code in page.examples:
        parts.append(f"{terminal.paint(heading, 'bold')}\n{textwrap.indent(code, '  ')}")
    return "\n".join(parts)


def render_markdown() -> str:
    rows = (
        f"| [`{page.name}`](#{page.name}) | {'on' if page.on_by_default else 'off'} "
        f"| {_one_line(page.summary).replace('|', '&#124;')} |"
        for page in pages().values()
    )
    parts = [
        "<!-- Generated: python -m cccl_fix.report.manual > docs/rules.md -->",
        "# Rules",
        "`cccl-fix explain RULE` prints the same text. [Am I affected?](symptoms.md) defines the "
        "words.",
        "\n".join(["| Rule | Default | Finds |", "|---|---|---|", *rows]),
    ]
    return "\n".join(["\n\n".join(parts) + "\n", *map(markdown_of, pages().values())])


def markdown_of(page: Page) -> str:
    parts = [f"## {page.name}", _introduction(page)]
    for heading, text in page.sections.items():
        parts.append(f"**{heading}.** " + "\n\n".join(_paragraphs(text)))
    for heading, code in page.examples:
        parts += [f"**{heading}.**", f"```cuda\n{code}```"]
    return "\n\n".join(parts) + "\n"


def _page(rule: Rule) -> Page:
    sections = {
        SYMPTOM: rule.symptom,
        CAUSE: rule.cause,
        "When it is an error": rule.error_when or "Never: it is a warning.",
        CURE: rule.cure,
        "When the fix is unsafe": rule.unsafe_when,
    }
    first = rule.invalid[0]
    examples = (("Example", first.text), ("After the fix", first.fixed_text))
    written = {heading: text for heading, text in sections.items() if text}
    return Page(rule.name, rule.summary, written, examples, rule.on_by_default)


def _introduction(page: Page) -> str:
    opt_in = f" Off by default: `--extend-select {page.name}` turns it on."
    return _one_line(page.summary) + ("" if page.on_by_default else opt_in)


def _paragraphs(text: str) -> list[str]:
    return [_one_line(paragraph) for paragraph in text.strip().split("\n\n")]


def _one_line(text: str) -> str:
    return " ".join(text.split())


if __name__ == "__main__":
    sys.stdout.buffer.write(render_markdown().encode())
