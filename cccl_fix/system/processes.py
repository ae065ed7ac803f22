"""Forked processes: a pool to use more cores, and one apart to outlive a crash or a hang."""

import gc
import os
import pickle
import resource
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

from cccl_fix.errors import CcclFixError
from cccl_fix.system.signals import leave_interrupts_to_parent, signals_held_back

if TYPE_CHECKING:
    from concurrent.futures import Future, ProcessPoolExecutor
    from multiprocessing.connection import Connection
    from multiprocessing.context import ForkContext

T = TypeVar("T")
R = TypeVar("R")

CRASHED = "crashed or ran out of memory"
_PR_SET_PDEATHSIG = 1
_EXECUTOR_THREADS = 2
_SWITCH_SECONDS = 0.0002
"""The executor's thread waits this long for the interpreter after each piece that it receives."""

_work: Callable[[Any], Any]
"""What this process does with each task, if it is a pool's worker."""


class WorkerError(Exception):
    """The process died or ran out of time."""


class Pool(Generic[T, R]):
    """Workers on the other cores, which start with a copy of this process's memory.

    The caller goes through a list of tasks from its start. Where workers are few, they take the
    list from its end, and the caller takes back what they have not begun.
    """

    def __init__(self, work: Callable[[T], R]) -> None:
        self._work = work
        self._executor: ProcessPoolExecutor | None = None
        self._usual_switch = sys.getswitchinterval()
        self.workers = core_count() - 1

    @property
    def _has_many_workers(self) -> bool:
        """So many that waiting for them is quicker than helping them."""
        return self.workers > 2

    def _submit(self, tasks: Sequence[T]) -> "list[Future[R]]":
        """A future for each task, or none at all if there are no workers."""
        if self.workers and not self._executor and not _can_start_threads(_EXECUTOR_THREADS):
            self.workers = 0
        if not self.workers:
            return []
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

        try:
            with _forking() as context:
                sys.setswitchinterval(_SWITCH_SECONDS)
                self._executor = self._executor or ProcessPoolExecutor(
                    self.workers, context, _become_worker, (self._work, os.getpid())
                )
                step = 1 if self._has_many_workers else -1
                return [self._executor.submit(_do, task) for task in tasks[::step]][::step]
        except BrokenExecutor:
            raise CcclFixError(f"a worker process {CRASHED}") from None
        except (OSError, NotImplementedError):  # Some sandboxes have no semaphores.
            self.workers = 0
            return []

    def _take(self, future: "Future[R]") -> R | None:
        """The result, or None if the task is taken back."""
        from concurrent.futures import BrokenExecutor

        try:
            return None if not self._has_many_workers and future.cancel() else future.result()
        except BrokenExecutor:
            raise CcclFixError(f"a worker process {CRASHED}") from None

    def map(self, tasks: Sequence[T]) -> Iterator[R]:
        futures = [None, *self._submit(tasks[1:])] if tasks[1:] else []
        futures.reverse()
        for task in tasks:
            future = futures.pop() if futures else None
            result = self._take(future) if future else None
            yield self._work(task) if result is None else result

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)
            self._executor = None
            sys.setswitchinterval(self._usual_switch)


class Isolated(Generic[R]):
    """Starts at once, with a copy of this process's memory.

    It leaves its result in a file and ends. A full pipe would keep it, and that memory, waiting.
    """

    def __init__(self, work: Callable[[], R]) -> None:
        with _forking() as context:
            self._outcome = _nameless_file()
            self._pipe, writer = context.Pipe(duplex=False)
            # Python waits at its exit for any but a daemon, and an interrupt may leave one running.
            self._process = context.Process(
                target=_serve, args=(work, self._outcome, writer, os.getpid()), daemon=True
            )
            self._process.start()
            writer.close()

    @property
    def is_done(self) -> bool:
        return self._pipe.poll()

    def result(self, seconds: float) -> R:
        """What `work` returned. What it raised is raised here."""
        try:
            if not self._pipe.poll(seconds):
                raise WorkerError(f"did not finish within {seconds:g} s")
            self._pipe.recv_bytes()
            self._outcome.seek(0)
            error, value = pickle.load(self._outcome)
        except (EOFError, OSError):
            raise WorkerError(CRASHED) from None
        finally:
            self.stop()
        if error:
            raise error
        result: R = value
        return result

    def stop(self) -> None:
        """A large process takes a while to go. multiprocessing reaps it with the next one."""
        self._pipe.close()
        self._outcome.close()
        self._process.kill()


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


def _nameless_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):  # It needs no folder that can be written.
        return open(os.memfd_create("result"), "w+b")
    from tempfile import TemporaryFile

    return TemporaryFile()


def _can_start_threads(count: int) -> bool:
    """An executor hangs if a limit on memory or on processes denies it one."""
    released = threading.Event()
    threads = [threading.Thread(target=released.wait) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
    except RuntimeError:
        return False
    finally:
        released.set()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
    return True


@contextmanager
def _forking() -> Iterator["ForkContext"]:
    """A caller's own pool worker is a daemon, which may have no children lest they outlive it.

    These end with their parent. Ctrl-C has to wait: the child would print a traceback, and the
    parent would drop it in one of the hooks that run at a fork.
    """
    import multiprocessing

    current = multiprocessing.current_process()
    was_daemon, current.daemon = current.daemon, False
    try:
        with signals_held_back():
            yield multiprocessing.get_context("fork")
    finally:
        current.daemon = was_daemon


def _end_with(parent: int) -> None:
    """A killed parent cannot stop its workers, so the kernel is asked to."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(0)
    leave_interrupts_to_parent()


def _become_worker(work: Callable[[Any], Any], parent: int) -> None:
    global _work
    gc.freeze()  # Collecting the parent's objects would copy all their pages.
    _work = work
    _end_with(parent)


def _do(task: Any) -> Any:
    return _work(task)


def _serve(
    work: Callable[[], object], file: IO[bytes], writer: "Connection", parent: int
) -> NoReturn:
    try:
        _end_with(parent)
        outcome: tuple[Exception | None, object]
        try:
            outcome = (None, work())
        except Exception as error:
            error.add_note("".join(traceback.format_tb(error.__traceback__)))
            outcome = (error, None)
        pickle.dump(outcome, file)
        file.flush()
        writer.send_bytes(b"")
    finally:
        os._exit(0)  # Nobody needs this copy of the heap to be torn down.
