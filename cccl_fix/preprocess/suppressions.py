"""Reads `// cccl-fix: ignore[rule]`, `// cccl-fix: off` and `// cccl-fix: on`."""

import re
from bisect import bisect_left
from codecs import BOM_UTF8
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from cccl_fix.workspace.positions import decode

_MARKER = re.compile(rb"(?://[/!]*|/\*[\s*!]*+)<?\s*+cccl-fix\s*:")
_DIRECTIVE = re.compile(r"\s*(?P<verb>[\w-]*)\s*(?:\[(?P<rules>[^\]]*)\])?(?P<rest>.*)", re.DOTALL)
_CODE = re.compile(rb"[^\s\\]")
_BLANK_ALL_BUT_NEWLINES = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


class Suppression(Struct, frozen=True):
    """`start:end` is the comment. It covers no line if `last_line` is less than `first_line`.

    An `off[a, b]` whose rules are turned on again one by one gives one Suppression for each part.
    """

    start: int
    end: int
    first_line: int
    last_line: int
    rules: tuple[str, ...] = ()
    """Empty means all."""
    problem: str = ""
    """What is wrong with a malformed comment, which covers no line."""


def read_suppressions(data: bytes, comments: Iterable[tuple[int, int]]) -> list[Suppression]:
    """`comments` are the byte spans of all the file's comments. The result is in file order."""
    if b"cccl-fix" not in data:
        return []
    spans = sorted(comments)
    layout = _Layout(data, spans)
    done: list[Suppression] = []
    switched_off: list[Suppression] = []
    for start, end in spans:
        if not (marker := _MARKER.match(data, start, end)):
            continue
        verb, rules, problem = _parse(decode(data[marker.end() : end]).removesuffix("*/"))
        line = layout.line_at(start)
        if verb == "on" and not problem:
            problem = _unmatched(rules, switched_off)
        if problem:
            done.append(Suppression(start, end, line, line - 1, rules, problem))
        elif verb == "ignore":
            done.append(Suppression(start, end, *layout.lines_meant_by(start, end), rules))
        elif verb == "off":
            switched_off.append(Suppression(start, end, line, layout.line_at(len(data)), rules))
        else:
            ended, switched_off = _switch_on(rules, switched_off, line)
            done += ended
    return sorted(done + switched_off, key=lambda suppression: suppression.start)


def _parse(text: str) -> tuple[str, tuple[str, ...], str]:
    """The verb, the rules, and what is wrong."""
    directive = _DIRECTIVE.match(text)
    assert directive, "every part of the pattern is optional"
    verb, listed, rest = directive["verb"], directive["rules"], directive["rest"].strip()
    rules = tuple(dict.fromkeys((listed or "").replace(",", " ").split()))
    problem = ""
    if verb not in ("ignore", "off", "on"):
        problem = "expected `ignore[RULE]`, `off` or `on` after `cccl-fix:`"
    elif listed is None and rest.startswith("["):
        problem = f"the `[` after `{verb}` is not closed"
    elif listed is not None and not rules:
        problem = f"`{verb}[]` names no rule"
    elif listed is None and (rest.startswith("(") or (rest and verb == "ignore")):
        # Taking `ignore some-rule` for a reason would silence every rule.
        problem = f"rules go in square brackets, as in `{verb}[RULE] reason`"
    return verb, rules, problem


def _unmatched(rules: tuple[str, ...], switched_off: list[Suppression]) -> str:
    if not switched_off:
        return "`on` has no `off` before it"
    named = {rule for region in switched_off for rule in region.rules}
    return next((f"`on[{r}]` has no `off[{r}]` before it" for r in rules if r not in named), "")


def _switch_on(
    rules: tuple[str, ...], switched_off: list[Suppression], line: int
) -> tuple[list[Suppression], list[Suppression]]:
    """The regions that end at `line`, and those that go on."""
    if not rules:
        return [replace(region, last_line=line) for region in switched_off], []
    ended, going_on = [], []
    for region in switched_off:
        if closed := tuple(rule for rule in region.rules if rule in rules):
            ended.append(replace(region, last_line=line, rules=closed))
        if (left := tuple(rule for rule in region.rules if rule not in rules)) or not region.rules:
            going_on.append(replace(region, rules=left))
    return ended, going_on


class _Layout:
    """Which lines of a file hold code."""

    def __init__(self, data: bytes, comments: list[tuple[int, int]]) -> None:
        self._newlines = [match.start() for match in re.finditer(b"\n", data)]
        code = bytearray(data)
        mark = (0, len(BOM_UTF8) if data.startswith(BOM_UTF8) else 0)
        for start, end in (mark, *comments):
            code[start:end] = code[start:end].translate(_BLANK_ALL_BUT_NEWLINES)
        self._code_lines = [n for n, line in enumerate(code.split(b"\n"), 1) if _CODE.search(line)]

    def line_at(self, offset: int) -> int:
        return bisect_left(self._newlines, offset) + 1

    def lines_meant_by(self, start: int, end: int) -> tuple[int, int]:
        """The comment's own lines if they hold code, else the next line that does."""
        first, last = self.line_at(start), self.line_at(end - 1)
        index = bisect_left(self._code_lines, first)
        if index == len(self._code_lines):
            return first, first - 1
        code_line = self._code_lines[index]
        return (first, last) if code_line <= last else (code_line, code_line)
