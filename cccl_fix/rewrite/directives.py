"""Adds directives to a file: where every build meets them, and in the file's own style."""

import re
from collections.abc import Iterator

from cccl_fix.extract.embedded import EmbeddedSource
from cccl_fix.findings import Edit
from cccl_fix.preprocess.directives import Arm, Directive
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.rewrite.edits import above_comments, edit, line_after

_CODE = re.compile(r"\S")
_INDENTED = re.compile(r"^#((?:  )*)", re.MULTILINE)
_LINE_COMMENT = re.compile(r"// (.*)")


def at_top(file: SourceFile, lines: str, rank: int) -> Edit:
    """After a file's opening includes, before any code and under no condition."""
    if isinstance(file, EmbeddedSource):
        if file.code.split("\n", 1)[0].strip():
            return edit(file, 0, 0, f"{lines}\n", rank)
        return line_after(file, 0, lines, rank)
    opening = list(opening_directives(file))
    includes = [d for d in opening if d.kind == "include"]
    if anchors := includes or [d for d in opening if _is_guard(file, d)]:
        is_one_more = includes and lines.startswith("#include")
        return line_after(file, anchors[-1].end, lines if is_one_more else f"\n{lines}", rank)
    first = _CODE.search(file.code)
    start = above_comments(file, first.start()) if first else 0
    return edit(file, start, start, f"{lines}\n\n", rank)


def above(file: SourceFile, directive: Directive, lines: str, rank: int) -> Edit:
    """Above the directive, and above the #if groups that hold it."""
    arm = _outermost_arm(file, directive)
    start = above_comments(file, arm.group[0].directive_start if arm else directive.start)
    return edit(file, start, start, f"{lines}\n\n", rank)


def below(file: SourceFile, directive: Directive, lines: str, rank: int) -> Edit:
    arm = _outermost_arm(file, directive)
    return line_after(file, arm.group[-1].end if arm else directive.end, f"\n{lines}", rank)


def in_style_of(file: SourceFile, lines: str) -> str:
    """`lines` have `//` comments, and two spaces after a `#` for each level."""
    if file.scan.has_only_block_comments:
        lines = _LINE_COMMENT.sub(r"/* \1 */", lines)
    step = _indentation_step(file)
    return _INDENTED.sub(lambda match: "#" + step * (len(match[1]) // 2), lines)


def _indentation_step(file: SourceFile) -> str:
    """What the least indented of its conditional directives have after their `#`."""
    nested = (d for d in file.directives if d.kind in ("define", "include", "pragma", "error"))
    gaps = (
        file.code[d.start + 1 : d.text_start - len(d.kind)]
        for d in nested
        if _outermost_arm(file, d)
    )
    return min(gaps, key=len, default="")


def _outermost_arm(file: SourceFile, directive: Directive) -> Arm | None:
    arms = list(directive.arm.lineage()) if directive.arm else []
    if arms and is_include_guard(file, arms[-1]):
        arms.pop()
    return arms[-1] if arms else None


def opening_directives(file: SourceFile) -> Iterator[Directive]:
    """Those that precede all code, and stand under no condition."""
    done = 0
    for directive in file.directives:
        if _CODE.search(file.code, done, directive.start):
            return
        done = directive.end
        if not _outermost_arm(file, directive):
            yield directive


def is_include_guard(file: SourceFile, arm: Arm) -> bool:
    """Whether the arm holds all of the file's code."""
    if not arm.guards or _CODE.search(file.code, 0, file.directives[0].start):
        return False
    after = file.code.find("\n", arm.end)
    return after < 0 or not _CODE.search(file.code, after)


def _is_guard(file: SourceFile, directive: Directive) -> bool:
    text = file.text_of(directive)
    if directive.kind == "define":
        return directive.arm is not None and text.split()[:1] == [directive.arm.guards]
    return directive.kind == "pragma" and text == "once"
