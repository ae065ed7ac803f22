"""Colour, line width, and text that is safe to show on a terminal."""

import os
import textwrap
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, TextIO

if TYPE_CHECKING:
    from rich.style import Style

_NARROWEST = 40
_WIDEST = 120


class Terminal(NamedTuple):
    """How output is laid out. The default suits a pipe."""

    colour: bool = False
    width: int = 80

    def paint(self, text: str, style: str) -> str:
        return _style(style).render(text) if self.colour else text

    def paragraph(self, text: str, label: str = "", style: str = "bold", hang: int = -1) -> str:
        """`label` and `text`, wrapped. Later lines start at column `hang`, or under the text."""
        text = printable(text)
        if len(label) + len(text) > self.width:
            text = textwrap.fill(
                text,
                self.width,
                initial_indent=" " * len(label),
                subsequent_indent=" " * (len(label) if hang < 0 else hang),
                break_long_words=False,
                break_on_hyphens=False,
            )[len(label) :]
        return f"{self.paint(label, style)}{text}\n"


PIPE = Terminal()


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def terminal_of(stream: TextIO) -> Terminal:
    forced = os.environ.get("FORCE_COLOR", "0") not in ("", "0")
    colour = (forced or is_terminal(stream)) and not os.environ.get("NO_COLOR")
    width = PIPE.width
    if is_terminal(stream):
        with suppress(OSError):
            width = os.get_terminal_size(stream.fileno()).columns or width
    return Terminal(colour, max(_NARROWEST, min(width, _WIDEST)))


def printable(text: str) -> str:
    """Spells out what a terminal would obey or hide: controls, line breaks, direction marks."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def cell_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


@cache
def _style(definition: str) -> "Style":
    from rich.style import Style

    return Style.parse(definition)
