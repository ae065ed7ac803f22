"""Runs the user's build."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from cccl_fix.report.terminal import printable
from cccl_fix.system.commands import Command
from cccl_fix.workspace.positions import decode

_MOST_LINES = 20
_LINES_BEFORE = 2
_LONGEST_LINE = 400
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\]8;[^\x07\x1b]*(?:\x07|\x1b\\)")
"""Colours, and the links that GCC puts on the names of its warnings."""
_ERROR = re.compile(r"\berror(?: #?[\w-]+)?:|undefined reference|multiple definition", re.I)


class Failure(NamedTuple):
    status: int
    headline: str
    excerpt: str


class Build:
    def __init__(self, command: str, top: str, log: Path) -> None:
        self.command = command
        self.log = log
        self.runs = 0
        self._top = top

    def run(self) -> Failure | None:
        self.runs += 1
        with self.log.open("wb") as log:
            status = Command(["/bin/sh", "-c", self.command], log).wait()
        return self._failure(status) if status else None

    def _failure(self, status: int) -> Failure:
        output = _COLOUR.sub("", decode(self.log.read_bytes())).replace(self._top + os.sep, "")
        said = filter(None, (line.rstrip() for line in output.splitlines()))
        lines = [printable(line[:_LONGEST_LINE].expandtabs()) for line in said]
        first = next((n for n, line in enumerate(lines) if _ERROR.search(line)), None)
        if first is None:
            return Failure(status, "".join(lines[-1:]), "\n".join(lines[-_MOST_LINES:]))
        excerpt = lines[max(0, first - _LINES_BEFORE) :][:_MOST_LINES]
        return Failure(status, lines[first], "\n".join(excerpt))
