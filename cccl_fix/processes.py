"""Runs work in other processes: to use more cores, and to outlive a crash or a hang."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Generic, TypeVar

T = TypeVar("T")

CAN_FORK = "fork" in multiprocessing.get_all_start_methods()


class WorkerError(Exception):
    """The process died or ran out of time."""


class Worker(Generic[T]):
    """Starts at once. Where there is no fork, `work` has to be picklable."""

    def __init__(self, work: Callable[[], T]) -> None:
        context = multiprocessing.get_context("fork") if CAN_FORK else multiprocessing
        self._reader, writer = context.Pipe(duplex=False)
        self._process = context.Process(target=_serve, args=(work, writer))
        self._process.start()
        writer.close()

    def result(self, seconds: float | None = None) -> T:
        """What `work` returned. What it raised is raised here."""
        try:
            if not self._reader.poll(seconds):
                raise WorkerError(f"did not finish within {seconds:g} s")
            error, value = self._reader.recv()
        except (EOFError, OSError):
            raise WorkerError("crashed") from None
        finally:
            self.stop()
        if error:
            raise error
        result: T = value
        return result

    def stop(self) -> None:
        self._reader.close()
        self._process.kill()
        self._process.join()


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _serve(work: Callable[[], object], writer: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    outcome: tuple[Exception | None, object]
    try:
        outcome = (None, work())
    except Exception as error:
        outcome = (error, None)
    try:
        writer.send(outcome)
    finally:
        os._exit(0)  # Nobody needs this copy of the heap to be torn down.
