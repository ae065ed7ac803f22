"""Which lines of a pull request's head GitHub takes a comment on."""

import os
import re
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cccl_fix.review.models import ChangedFile
from cccl_fix.system.git import is_blob

_HUNK = re.compile(r"@@ -\S+ \+(\d+)")


class Lines(NamedTuple):
    """From 1, and inclusive."""

    path: str
    first: int
    last: int

    def overlaps(self, other: "Lines") -> bool:
        return self.path == other.path and self.first <= other.last and other.first <= self.last


class Diff:
    """A pull request's files. The checkout may be its head, or its merge with the base."""

    def __init__(
        self, root: str, files: Iterable[ChangedFile], fetch_blob: Callable[[str], bytes | None]
    ) -> None:
        self.root = root
        self.files = {os.path.join(root, f.filename): f for f in files if f.status != "removed"}
        self._fetch_blob = fetch_blob
        self._stretches = cache(lambda path: _stretches(self.files[path].patch))
        self._head_numbers = cache(self._match_lines)

    def shows(self, lines: Lines) -> bool:
        """Whether these lines of the head are in one hunk, with no deleted line among them."""
        return lines.path in self.files and any(
            lines.first in stretch and lines.last in stretch
            for stretch in self._stretches(lines.path)
        )

    def may_touch(self, path: str, line: int) -> bool:
        """Whether the pull request may have changed this line of the checkout, or one near it."""
        file = self.files.get(path)
        if not file or (file.status == "renamed" and not file.changes):
            return False
        if not file.patch:
            return True
        numbers = self._head_numbers(path)
        number = line if numbers is None else numbers.get(line, 0)
        return self.shows(Lines(path, number, number))

    def in_head(self, path: str, line: int) -> int:
        """A line of the checkout in the head or, if the base added it, the nearest above it."""
        numbers = self._head_numbers(path) if path in self.files else None
        if numbers is None:
            return line
        return next((numbers[n] for n in range(line, 0, -1) if n in numbers), 1)

    def _match_lines(self, path: str) -> dict[int, int] | None:
        """None if the numbers are the same, or cannot be told."""
        blob_id = self.files[path].sha
        if not blob_id or os.path.islink(path) or not os.path.isfile(path):
            return None
        data = Path(path).read_bytes()
        if is_blob(data, blob_id) or (head := self._fetch_blob(blob_id)) is None:
            return None
        ours, theirs = (text.replace(b"\r\n", b"\n").split(b"\n") for text in (data, head))
        blocks = SequenceMatcher(None, ours, theirs).get_matching_blocks()
        return {a + n: b + n for a, b, size in blocks for n in range(1, size + 1)}


def _stretches(patch: str) -> list[range]:
    """GitHub cannot commit a suggestion that spans a deleted line, so one ends a stretch."""
    stretches: list[range] = []
    for line in patch.split("\n"):
        if hunk := _HUNK.match(line):
            stretches.append(range(int(hunk[1]), int(hunk[1])))
        elif stretches and line.startswith("-"):
            stretches.append(range(stretches[-1].stop, stretches[-1].stop))
        elif stretches and line.startswith((" ", "+")):
            stretches[-1] = range(stretches[-1].start, stretches[-1].stop + 1)
    return list(filter(None, stretches))
