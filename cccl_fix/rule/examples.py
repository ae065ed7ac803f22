"""The code that a rule must and must not report. The tests run it, and the manual shows it."""

from collections.abc import Mapping
from textwrap import dedent

from msgspec import Struct


class Example(Struct, frozen=True):
    code: str
    path: str = "example.h"

    @property
    def text(self) -> str:
        return dedent(self.code).strip("\n") + "\n"


class Valid(Example, frozen=True):
    """Code that the rule must not report."""


class Invalid(Example, frozen=True, kw_only=True):
    """Code with one fault."""

    fix: Mapping[str, str]
    """What each piece of the code becomes. Generated blocks and files are left out."""
    is_safe: bool = True

    @property
    def fixed_text(self) -> str:
        text = self.text
        for old, new in self.fix.items():
            if text.count(old) != 1:
                raise ValueError(f"{old!r} has to occur once in the example")
            text = text.replace(old, new)
        return text
