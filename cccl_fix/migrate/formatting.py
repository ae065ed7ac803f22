"""Formats the lines that fixes edited, and no others."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from msgspec.structs import replace

from cccl_fix.findings import Edit, FileChange
from cccl_fix.rewrite.planning import apply_edits
from cccl_fix.workspace.positions import decode, line_number

_STYLE_FILES = (".clang-format", "_clang-format")
_LAYOUT = re.compile(rb"(?:\s|\\\r?\n)*")


class Formatter:
    def __init__(self, top: str) -> None:
        self._top = Path(top)
        self._program = shutil.which("clang-format")
        self.notes: dict[str, None] = {}
        self.formatted = cache(self._formatted)

    def _formatted(self, change: FileChange) -> FileChange:
        """A generated header keeps its bytes, which are the same on every machine."""
        path = Path(change.path)
        if change.old is None or path.suffix == ".py" or not self._has_style(path):
            return change
        edited = _edited_lines(change.old, change.new)
        edits = self._proposals(change, edited) if edited else ()
        confined = (_confined(edit, change.new, edited) for edit in edits)
        return replace(change, new=apply_edits(change.new, filter(None, confined)))

    def _has_style(self, path: Path) -> bool:
        folders = [folder for folder in path.parents if folder.is_relative_to(self._top)]
        return any((folder / name).is_file() for folder in folders for name in _STYLE_FILES)

    def _proposals(self, change: FileChange, lines: set[int]) -> Iterator[Edit]:
        if not self._program:
            self.notes["The edits are not formatted, since clang-format is not installed."] = None
            return
        # Code on stdin is not checked against .clang-format-ignore.
        if subprocess.run(
            [self._program, "--list-ignored", change.path], capture_output=True
        ).stdout:
            return
        command = [self._program, "--style=file", "--sort-includes=0", "--output-replacements-xml"]
        command += [
            f"--assume-filename={change.path}",
            *(f"--lines={n}:{n}" for n in sorted(lines)),
        ]
        done = subprocess.run(command, input=change.new, capture_output=True)
        if done.returncode:
            said = decode(done.stderr).replace(f"{self._top}/", "").strip().partition("\n")[0]
            self.notes[f"Some edits are not formatted, since clang-format failed: {said}"] = None
        else:
            for entry in ElementTree.fromstring(decode(done.stdout)).iter("replacement"):
                start, text = int(entry.attrib["offset"]), (entry.text or "").encode()
                yield Edit(change.path, start, start + int(entry.attrib["length"]), text)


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
