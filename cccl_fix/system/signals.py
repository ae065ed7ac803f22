"""Sees to it that Ctrl-C and its like come at a safe moment, and are not lost."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_RESEND_SECONDS = 0.01


@contextmanager
def signals_held_back() -> Iterator[None]:
    """For steps that are only right together. Processes started meanwhile inherit the mask."""
    with ExitStack() as undo:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, ())
        undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPPING)
        # The mask is this thread's alone. If another thread of the caller's takes a signal,
        # Python still runs the handler here.
        if threading.current_thread() is threading.main_thread():
            for number in _STOPPING:
                if signal.getsignal(number) not in (None, signal.SIG_IGN):
                    undo.callback(signal.signal, number, signal.signal(number, _leave_pending))
        yield


def _leave_pending(number: int, _frame: object) -> None:
    signal.raise_signal(number)


@contextmanager
def interruptible() -> Iterator[None]:
    """A cancelled job or a closed terminal cleans up, just as Ctrl-C does."""
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def leave_interrupts_to_parent() -> None:
    """For a worker that was forked with signals held back. Ctrl-C reaches the whole group."""
    for number in _STOPPING:
        is_ignored = number == signal.SIGINT or signal.getsignal(number) == signal.SIG_IGN
        signal.signal(number, signal.SIG_IGN if is_ignored else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPPING)


def resend_dropped_interrupts() -> None:
    """Python prints and drops a KeyboardInterrupt that falls in a finalizer."""
    usual = sys.unraisablehook

    def hook(dropped: "sys.UnraisableHookArgs") -> None:
        if dropped.exc_type is not KeyboardInterrupt:
            usual(dropped)
            return
        # Sent at once, it would fall in this hook, and be dropped again.
        timer = threading.Timer(_RESEND_SECONDS, os.kill, (os.getpid(), signal.SIGINT))
        timer.daemon = True
        timer.start()

    sys.unraisablehook = hook
