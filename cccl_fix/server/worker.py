"""The checker, in a process of its own. It forks, which is not safe beside a server's threads."""

import multiprocessing
import os
import resource
import signal
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

from msgspec.structs import replace

from cccl_fix.checker.checker import Checker
from cccl_fix.errors import CcclFixError
from cccl_fix.findings import Report
from cccl_fix.options import Options
from cccl_fix.workspace.disk import Overlay
from cccl_fix.workspace.layout import locate

_MOST_BYTES = 512 << 20
"""Python gives little memory back, so a worker that has grown by this much is replaced."""


class Request(NamedTuple):
    paths: tuple[str, ...]
    """The files to report on."""
    unsaved: Overlay
    changed: tuple[str, ...] = ()
    """The files that changed on disk since the last request."""
    is_typing: bool = False
    """Then no whole unit is parsed, and the last report may only be moved."""
    needs_edits: bool = False


class Worker:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._connection: Connection | None = None

    def reports(self, request: Request) -> list[Report]:
        """One for each project that holds a file."""
        if self._connection is None:
            context = multiprocessing.get_context("spawn")
            self._connection, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs, self._options))
            self._process.start()
            theirs.close()
        try:
            self._connection.send(request)
            answer, has_grown = self._connection.recv()
        except (EOFError, OSError) as error:
            self.close()
            raise CcclFixError("the analysis crashed or ran out of memory") from error
        if has_grown:
            self.close()
        if isinstance(answer, str):
            raise CcclFixError(answer)
        return list(answer)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
            self._process.kill()
            self._process.join()


class _Projects:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._checkers: dict[str, Checker] = {}

    def reports(self, request: Request) -> list[Report]:
        for checker in self._checkers.values():
            for path in request.changed:
                checker.update(path)
        by_root: dict[str, list[str]] = {}
        for path in request.paths:
            by_root.setdefault(_root_of(path), []).append(path)
        self._checkers = {root: each for root, each in self._checkers.items() if root in by_root}
        return [self._report(root, paths, request) for root, paths in by_root.items()]

    def _report(self, root: str, paths: Sequence[str], request: Request) -> Report:
        if root not in self._checkers:
            self._checkers[root] = Checker(root, self._options)
        checker = self._checkers[root]
        checker.reconfigure(
            replace(self._options, cuda_headers=False) if request.is_typing else self._options
        )
        checker.suppose(request.unsaved)
        if request.is_typing:
            return checker.draft(paths)
        return checker.findings(paths, rehearse=request.needs_edits)


def _root_of(path: str) -> str:
    """A new file may be in the editor only."""
    folder = os.path.dirname(path)
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return locate([folder], None).root


def _serve(connection: Connection, options: Options) -> None:
    os.dup2(2, 1)  # Standard output carries the protocol.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    projects, first_size = _Projects(options), 0
    with suppress(EOFError, BrokenPipeError):
        while True:
            request = connection.recv()
            answer: list[Report] | str
            try:
                answer = projects.reports(request)
            except (CcclFixError, OSError) as error:
                answer = str(error)
            first_size = first_size or _peak_size()
            connection.send((answer, _peak_size() > first_size + _MOST_BYTES))


def _peak_size() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
