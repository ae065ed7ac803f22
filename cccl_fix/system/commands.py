"""Runs a user's command so that nothing of it outlives this process."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO

_GRACE_SECONDS = 3
# A killed run cannot stop its command. So a watcher in the command's process group reads a pipe
# from the run, and stops the group if the pipe closes with no line in it.
_WATCHED = f"""
exec 3<&0 </dev/null
( (trap '' TERM; read -r _ <&3 || {{ kill -TERM 0; sleep {_GRACE_SECONDS}; kill -KILL 0; }}) & )
exec "$@" 3<&-
"""


class Command:
    def __init__(
        self,
        arguments: Sequence[str],
        log: IO[bytes],
        folder: str | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHED, "sh", *arguments],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=subprocess.STDOUT,
            cwd=folder,
            env={**os.environ, **(variables or {})},
            start_new_session=True,
        )

    def status(self) -> int | None:
        """None while it runs."""
        return self._process.poll()

    def wait(self) -> int:
        try:
            return self._process.wait()
        except BaseException:
            self.stop()
            raise
        finally:
            self.release()

    def release(self) -> None:
        """What it leaves running, such as a compiler's cache, stays."""
        self._process.communicate(b"\n")

    def stop(self) -> None:
        """No compiler may go on reading files that are about to be put back or removed."""
        try:
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(self._process.pid, signal.SIGTERM)
                self._process.wait(_GRACE_SECONDS)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
