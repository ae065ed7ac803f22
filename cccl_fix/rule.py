"""What a file in codemods/ declares."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct


class Rule(Struct, frozen=True, kw_only=True):
    """A rule with its own manual page. `explain`, docs/rules.md and a test all read this text."""

    name: str
    summary: str
    symptom: str
    cause: str
    cure: str
    unsafe_when: str
    example: str
    """A header with the fault."""
    check: Callable[[Any], Iterable[Any]]
    on_by_default: bool = True
