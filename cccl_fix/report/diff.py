"""A patch that `git apply` takes."""

import difflib
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from cccl_fix.findings import FileChange
from cccl_fix.workspace.layout import is_fetched

_NEEDS_QUOTES = re.compile(rb'[\x00-\x1f"\\\x7f]')


def unified_diff(changes: Iterable[FileChange], base: str) -> bytes:
    """Paths in the patch are relative to `base`."""
    return b"".join(
        line
        for change in changes
        if change.old != change.new
        for line in _file_patch(change, os.fsencode(os.path.relpath(change.path, base)))
    )


def folder_to_apply_in(changes: Sequence[FileChange], root: str) -> str:
    """The working directory if it holds every change, since git skips what lies outside it."""
    if is_fetched(root):
        return root
    paths = [change.path for change in changes]
    here = os.getcwd()
    return (
        here if os.path.commonpath([here, *paths]) == here else os.path.commonpath([root, *paths])
    )


def patch_base(folder: str) -> str:
    """What `git apply`, run in `folder`, takes a patch's paths to be relative to."""
    candidates = (Path(folder), *Path(folder).parents)
    tops = (top for top in candidates if (top / ".git").exists() or is_fetched(str(top)))
    return str(next(tops, folder))


def split_lines(data: bytes) -> list[bytes]:
    """Splits at LF alone, as git does, and keeps the line ends."""
    return io.BytesIO(data).readlines()


def _file_patch(change: FileChange, name: bytes) -> Iterator[bytes]:
    before, after = _quoted(b"a/" + name), _quoted(b"b/" + name)
    yield b"diff --git %s %s\n" % (before, after)
    if change.old is None:
        yield b"new file mode 100644\n"
    # A tab tells `patch` where a name with spaces ends.
    end = b"\t" if b" " in name else b""
    for line in difflib.diff_bytes(
        difflib.unified_diff,
        split_lines(change.old or b""),
        split_lines(change.new),
        b"/dev/null" if change.old is None else before + end,
        after + end,
    ):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quoted(name: bytes) -> bytes:
    escaped = _NEEDS_QUOTES.sub(lambda match: b"\\%03o" % ord(match[0]), name)
    return name if escaped == name else b'"%s"' % escaped
