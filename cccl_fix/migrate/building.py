"""Runs the user's build."""

import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cccl_fix.report.terminal import printable
from cccl_fix.workspace.positions import decode

_GRACE_SECONDS = 3
# A killed run cannot stop its build. So a watcher in the build's process group reads a pipe from
# the run, and stops the group if the pipe closes with no line in it.
_WATCHED = f"""
exec 3<&0 </dev/null
( (trap '' TERM; read -r _ <&3 || {{ kill -TERM 0; sleep {_GRACE_SECONDS}; kill -KILL 0; }}) & )
exec /bin/sh -c "$1" 3<&-
"""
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
            process = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHED, "sh", self.command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            try:
                status = process.wait()
            except BaseException:
                _stop(process)
                raise
            finally:
                process.communicate(b"\n")  # What a build leaves running, such as a cache, stays.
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


def _stop(process: subprocess.Popen[bytes]) -> None:
    """No compiler may go on reading files that are about to be put back."""
    try:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(_GRACE_SECONDS)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
