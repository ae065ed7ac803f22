"""Runs work in forked processes: to use more cores, and to outlive a crash or a hang."""

import os
import pickle
import resource
import select
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Generic, NoReturn, TypeVar

T = TypeVar("T")

CRASHED = "crashed or ran out of memory"
_PR_SET_PDEATHSIG = 1


class WorkerError(Exception):
    """The process died or ran out of time."""


class Worker(Generic[T]):
    """Starts at once, with a copy of this process's memory.

    multiprocessing would refuse to start one from a daemon, such as a caller's pool worker.
    """

    def __init__(self, work: Callable[[], T]) -> None:
        reader, writer = os.pipe()
        parent = os.getpid()
        self._pid = os.fork()
        if not self._pid:
            os.close(reader)
            _serve(work, writer, parent)
        os.close(writer)
        self._pipe = open(reader, "rb")  # noqa: SIM115 (closed in stop)

    def result(self, seconds: float | None = None) -> T:
        """What `work` returned. What it raised is raised here."""
        try:
            poller = select.poll()
            poller.register(self._pipe)
            if not poller.poll(seconds and seconds * 1000):
                raise WorkerError(f"did not finish within {seconds:g} s")
            error, value = pickle.load(self._pipe)
        except (EOFError, pickle.UnpicklingError):
            raise WorkerError(CRASHED) from None
        finally:
            self.stop()
        if error:
            raise error
        result: T = value
        return result

    def stop(self) -> None:
        if not self._pipe.closed:
            self._pipe.close()
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(self._pid, signal.SIGKILL)
                os.waitpid(self._pid, 0)


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def prepare_to_crash(more_bytes: int) -> None:
    """Caps this worker's further memory, and keeps its crash off the terminal and the disk."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError, ValueError):  # There is no /proc, or a lower cap is in force.
        used = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + more_bytes,) * 2)


def _end_with(parent: int) -> None:
    """A killed parent cannot stop its workers, so the kernel is asked to."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(0)


def _serve(work: Callable[[], object], writer: int, parent: int) -> NoReturn:
    try:
        _end_with(parent)
        with suppress(ValueError):  # Only the main thread may set a handler.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        outcome: tuple[Exception | None, object]
        try:
            outcome = (None, work())
        except Exception as error:
            error.add_note("".join(traceback.format_tb(error.__traceback__)))
            outcome = (error, None)
        with open(writer, "wb") as pipe:
            pickle.dump(outcome, pipe)
    finally:
        os._exit(0)  # Nobody needs this copy of the heap to be torn down.
