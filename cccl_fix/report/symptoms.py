"""From an error's name, number or text to the rules that can cause it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.checker.rules import all_rules
from cccl_fix.report.terminal import Terminal
from cccl_fix.rule import Rule
from cccl_fix.wording import counted

# The number of each error of the runtime that a rule names, and its `cudaGetErrorString`.
_RUNTIME_ERRORS = {
    "cudaErrorInvalidValue": (1, "invalid argument"),
    "cudaErrorInvalidSymbol": (13, "invalid device symbol"),
    "cudaErrorMissingConfiguration": (52, "__global__ function call is not configured"),
    "cudaErrorInvalidDeviceFunction": (98, "invalid device function"),
    "cudaErrorSymbolNotFound": (500, "named symbol not found"),
}
_DECORATION = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[`'\"\u2018\u2019]")
_LONGEST_LINE = 2000
_SHORTEST_PART = 12
_LONGEST_QUOTE = 160


class Match(NamedTuple):
    rule: Rule
    line: str


def matches_in(text: str) -> list[Match]:
    """Each rule once, with the first line that it explains."""
    lines = list(dict.fromkeys(line[:_LONGEST_LINE].strip() for line in text.splitlines()))
    plain = [_plain(line) for line in lines]
    is_fragment = len(plain) == 1 and len(plain[0]) >= _SHORTEST_PART
    found = []
    for rule in all_rules().values():
        spellings = [_plain(each) for error in rule.errors for each in _spellings(error)]
        numbers = [str(_RUNTIME_ERRORS[e][0]) for e in rule.errors if e in _RUNTIME_ERRORS]
        numbers += re.findall(r"#(\d+)", " ".join(rule.errors))
        for line, words in zip(lines, plain, strict=True):
            is_part = is_fragment and any(words in spelling for spelling in spellings)
            is_number = len(plain) == 1 and words.removeprefix("error ").lstrip("#") in numbers
            if is_part or is_number or any(_has(words, spelling) for spelling in spellings):
                found.append(Match(rule, line))
                break
    return found


def _spellings(error: str) -> Iterator[str]:
    yield error
    if error in _RUNTIME_ERRORS:
        number, text = _RUNTIME_ERRORS[error]
        yield from (
            text,
            f"cuda error {number} ",
            f"cudaError_t {number} ",
            f"cuda...code={number}(",
        )


def _plain(text: str) -> str:
    return _DECORATION.sub("", text).lower()


def _has(line: str, spelling: str) -> bool:
    """`...` stands for any text."""
    line, at = f"{line} ", 0
    for part in spelling.split("..."):
        at = line.find(part, at)
        if at < 0:
            return False
        at += len(part)
    return True


def render(matches: list[Match], terminal: Terminal) -> str:
    parts = []
    for line in dict.fromkeys(match.line for match in matches):
        rules = [match.rule for match in matches if match.line == line]
        quote = line if len(line) <= _LONGEST_QUOTE else f"{line[:_LONGEST_QUOTE]}..."
        parts.append(terminal.paragraph(f"{quote}", "error: ", "bold red"))
        parts.append(f"{counted(len(rules), 'rule')} can cause this.\n\n")
        for rule in rules:
            parts.append(terminal.paragraph(rule.summary, f"{rule.name}: ", hang=2))
            parts.append(terminal.paragraph(rule.symptom, "  ") + "\n")
    names = ",".join(match.rule.name for match in matches)
    sources = " --check-sources" if any(m.rule.examines == "exports" for m in matches) else ""
    parts.append(terminal.paragraph("In the project's folder, run:", "next: ", "bold green"))
    parts.append(f"      cccl-fix --select {names}{sources}\n")
    if any(m.rule.examines == "exports" or "nvJitLink" in m.line for m in matches):
        step = "If you have only libraries or Python packages, name them or their folder:"
        parts.append(
            terminal.paragraph(step, "next: ", "bold green") + "      cccl-fix audit PATH...\n"
        )
    note = "The error has other causes too. If nothing is found, it is one of those."
    return "".join(parts) + terminal.paragraph(note, "note: ", "bold cyan")
