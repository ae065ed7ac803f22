"""Which lines of the checkout GitHub takes a comment on."""

import re
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from os.path import join
from typing import NamedTuple

from cccl_fix.review.models import ChangedFile
from cccl_fix.system.git import is_blob

_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class Lines(NamedTuple):
    """From 1, and inclusive."""

    path: str
    first: int
    last: int


class Diff:
    """A pull request's files. The checkout may be its head, or its merge with the base."""

    def __init__(
        self, root: str, files: Iterable[ChangedFile], fetch_blob: Callable[[str], bytes | None]
    ) -> None:
        self.files = {join(root, f.filename): f for f in files if f.status != "removed"}
        self._fetch_blob = fetch_blob
        self._head_numbers: dict[str, dict[int, int]] = {}

    def locate(self, lines: Lines, data: bytes) -> Lines | None:
        """The same lines in the head, if they are in one hunk. `data` is the checkout's file."""
        file = self.files.get(lines.path)
        if not file or not file.patch or not file.sha:
            return None
        if lines.path not in self._head_numbers:
            self._head_numbers[lines.path] = self._match_lines(data, file.sha)
        numbers = [
            self._head_numbers[lines.path].get(n) for n in range(lines.first, lines.last + 1)
        ]
        first = numbers[0]
        if first is None or numbers != list(range(first, first + len(numbers))):
            return None
        last = first + len(numbers) - 1
        hunks = ((int(start), int(size or 1)) for start, size in _HUNK.findall(file.patch))
        if any(start <= first and last < start + size for start, size in hunks):
            return Lines(lines.path, first, last)
        return None

    def may_touch(self, path: str, line: int, data: bytes | None) -> bool:
        """Whether the pull request may have changed this line, or one close to it."""
        file = self.files.get(path)
        if not file or (file.status == "renamed" and not file.changes):
            return False
        return not file.patch or data is None or bool(self.locate(Lines(path, line, line), data))

    def _match_lines(self, data: bytes, blob_id: str) -> dict[int, int]:
        if is_blob(data, blob_id):
            return {n: n for n in range(1, data.count(b"\n") + 2)}
        head = self._fetch_blob(blob_id)
        if head is None:
            return {}
        ours, theirs = (text.replace(b"\r\n", b"\n").split(b"\n") for text in (data, head))
        blocks = SequenceMatcher(None, ours, theirs).get_matching_blocks()
        return {a + n: b + n for a, b, size in blocks for n in range(1, size + 1)}
