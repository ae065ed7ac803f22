"""Formats the lines that fixes edited, also in a file that was not clean."""

import re
from difflib import SequenceMatcher
from functools import cache

from msgspec.structs import replace

from cccl_fix.findings import Edit, FileChange
from cccl_fix.rewrite.clang_format import FormatError, has_style, is_ignored, proposals
from cccl_fix.rewrite.formatting import kept_clean
from cccl_fix.rewrite.planning import apply_edits
from cccl_fix.workspace.positions import line_number

_LAYOUT = re.compile(rb"(?:\s|\\\r?\n)*")


class Formatter:
    def __init__(self, top: str) -> None:
        self._top = top
        self.notes: dict[str, None] = {}
        self.formatted = cache(self._formatted)

    def _formatted(self, change: FileChange) -> FileChange:
        if change.old is None or not has_style(change.path):
            return change
        return kept_clean(change) or self._by_line(change, _edited_lines(change.old, change.new))

    def _by_line(self, change: FileChange, edited: set[int]) -> FileChange:
        options = ["--sort-includes=0", *(f"--lines={n}:{n}" for n in sorted(edited))]
        try:
            if not edited or is_ignored(change.path):
                return change
            edits = proposals(change.path, change.new, options)
        except FormatError as error:
            reason = str(error).replace(f"{self._top}/", "").rstrip(".")
            self.notes[f"The edits are not formatted, since {reason}."] = None
            return change
        confined = (_confined(edit, change.new, edited) for edit in edits)
        return replace(change, new=apply_edits(change.new, filter(None, confined)))


def _edited_lines(old: bytes, new: bytes) -> set[int]:
    matcher = SequenceMatcher(None, old.split(b"\n"), new.split(b"\n"), autojunk=False)
    changed = (opcode for opcode in matcher.get_opcodes() if opcode[0] != "equal")
    return {line for *_, first, end in changed for line in range(first + 1, end + 1)}


def _confined(edit: Edit, data: bytes, edited: set[int]) -> Edit | None:
    """clang-format lays out whole statements. This is the part of that on the edited lines."""
    old = data[edit.start : edit.end]
    if not _LAYOUT.fullmatch(old) or not _LAYOUT.fullmatch(edit.text):
        return None  # Half of a change to the tokens, such as a pair of braces, would not compile.
    first = line_number(data, edit.start)
    last = first + old.count(b"\n")
    if edited.issuperset(range(first, last + 1)):
        return edit
    if last > first and b"\n" in edit.text:
        if last in edited:
            indent = edit.text[edit.text.rindex(b"\n") + 1 :]
            return replace(edit, start=edit.start + old.rindex(b"\n") + 1, text=indent)
        if first in edited and b"\\" in old and b"\\" in edit.text:
            padding = edit.text[: edit.text.index(b"\\")]
            return replace(edit, end=edit.start + old.index(b"\\"), text=padding)
    return None
