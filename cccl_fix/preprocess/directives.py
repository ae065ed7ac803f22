"""A file's directives, and the arms of its #if groups."""

import re
import sys
from collections.abc import Collection, Iterator
from functools import lru_cache

from msgspec import Struct

from cccl_fix.workspace.limits import NESTING, LimitError

NAME = r"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*"
NAMES = re.compile(NAME, re.ASCII)
_DIRECTIVE = re.compile(r"#[ \t]*(\w*)(.*)", re.ASCII)
_NOT_DEFINED = re.compile(r"!\s*defined\s*\(?\s*(\w+)\s*\)?")


class Arm(Struct, eq=False):
    """One branch of an #if group. `start:end` is the code between its directives."""

    parent: "Arm | None"
    group: "list[Arm]"
    condition: str
    """Empty for #else."""
    directive_start: int
    start: int
    end: int
    guards: str = ""
    """The macro that this arm both tests to be undefined and defines, as an include guard does."""

    @property
    def is_formality(self) -> bool:
        """Whether every C++ compiler takes it."""
        return bool(self.guards) or (
            self.condition == "defined(__cplusplus)" and self is self.group[0]
        )

    @property
    def names(self) -> list[str]:
        """Those that its condition tests."""
        return [name for name in NAMES.findall(self.condition) if name != "defined"]

    def lineage(self) -> "Iterator[Arm]":
        arm: Arm | None = self
        while arm:
            yield arm
            arm = arm.parent


class Directive(Struct, gc=False):
    kind: str
    start: int
    text_start: int
    end: int
    arm: Arm | None


def read_directives(code: str) -> tuple[list[Directive], list[Arm]]:
    directives: list[Directive] = []
    arms: list[Arm] = []
    arm: Arm | None = None
    depth = 0
    for match in _DIRECTIVE.finditer(code):
        kind = sys.intern(match[1])
        start, end = match.span()
        if code[start - 1] != "\n" and code[code.rfind("\n", 0, start) + 1 : start].strip():
            continue
        if kind in ("if", "ifdef", "ifndef"):
            depth += 1
            if depth > NESTING:
                raise LimitError(f"#if groups nest more than {NESTING} deep")
            arm = Arm(arm, [], _condition(kind, match[2]), start, end, len(code))
        elif arm and kind in ("elif", "elifdef", "elifndef", "else"):
            arm.end = start
            arm = Arm(arm.parent, arm.group, _condition(kind, match[2]), start, end, len(code))
        elif arm and kind == "endif":
            depth -= 1
            arm.end = start
            arm = arm.parent
        elif arm and kind == "define" and arm.condition[:1] == "!":
            tested = _NOT_DEFINED.fullmatch(arm.condition)
            if tested and match[2].replace("(", " ").split(None, 1)[:1] == [tested[1]]:
                arm.guards = tested[1]
        if arm and arm.directive_start == start:
            arm.group.append(arm)
            arms.append(arm)
        directives.append(Directive(kind, start, match.start(2), end, arm))
    return directives, arms


def conditions_of(arm: Arm | None) -> frozenset[Arm]:
    """The arm and those around it, less include guards and their like."""
    return frozenset(a for a in arm.lineage() if not a.is_formality) if arm else frozenset()


def cover_every_build(ways: Collection[frozenset[Arm]]) -> bool:
    """Whether all the arms of one of these sets are taken, whatever the conditions come to."""
    if not all(ways):
        return True
    outermost = {min(way, key=lambda arm: arm.start).group[0] for way in ways}
    for first in outermost:
        rivals = set(first.group)
        if not first.group[-1].condition and all(
            cover_every_build([way - {arm} for way in ways if way & rivals == {arm}])
            for arm in first.group
        ):
            return True
    return False


def exclusive(first: Arm | None, second: Arm | None) -> bool:
    """Whether no compilation can take both arms."""
    if not first or not second:
        return False
    taken = {id(arm.group): arm for arm in first.lineage()}
    return any(taken.get(id(arm.group), arm) is not arm for arm in second.lineage())


@lru_cache(maxsize=1 << 12)
def _condition(kind: str, text: str) -> str:
    if kind.endswith("ndef"):
        return f"!defined({text.strip()})"
    if kind.endswith("def"):
        return f"defined({text.strip()})"
    return "" if kind == "else" else text.strip() or "0"
