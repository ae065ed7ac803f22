"""Puts untrusted text into Markdown so that it stays text."""

import re

from cccl_fix.report.terminal import printable

_LONGEST_PROSE = 500
# After these, GitHub would find a mention, an issue or a link, escaped or not.
_TRIGGER = re.compile(r"@|(?:#|GH-)(?=\d)|:(?=//)|www(?=\.)", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_~\[\]<>&|$]")
_WORD_JOINER = "\u2060"


def prose(text: str) -> str:
    """One line, to follow other text. Only `code spans` keep their meaning."""
    text = printable(text)
    if len(text) > _LONGEST_PROSE:
        text = text[:_LONGEST_PROSE] + "…"
    parts = re.split(r"(?<!`)`([^`]+)`(?!`)", text)
    return "".join(code(part) if n % 2 else _inert(part) for n, part in enumerate(parts))


def code(text: str) -> str:
    text = printable(text)
    ticks = _backticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def block(kind: str, text: str) -> str:
    """A fenced block that `text`, which is whole lines, cannot close."""
    fence = _backticks(text, 3)
    return f"{fence}{kind}\n{text}{fence}"


def _inert(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _TRIGGER.sub(rf"\g<0>{_WORD_JOINER}", text))


def _backticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])
