"""A spinner on stderr for runs that keep a person waiting."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cccl_fix.report.terminal import is_terminal, printable

_PATIENCE_SECONDS = 1.0
_FRAME_SECONDS = 0.1

# A worker that was forked in the middle of a frame would inherit the locks of stderr and `import`.
_drawing = threading.Lock()
os.register_at_fork(
    before=_drawing.acquire, after_in_parent=_drawing.release, after_in_child=_drawing.release
)


@contextmanager
def terminal_progress() -> Iterator[Callable[[str], None] | None]:
    """Gives the `progress` argument of the API: None unless stderr is a terminal."""
    if not is_terminal(sys.stderr):
        yield None
        return
    stages = ["Starting"]
    finished = threading.Event()
    spinner = threading.Thread(target=_spin, args=(stages, finished), daemon=True)
    spinner.start()
    try:
        yield stages.append
    finally:
        finished.set()
        spinner.join()


def _spin(stages: list[str], finished: threading.Event) -> None:
    # Signals must reach the main thread alone, which holds them back while it replaces files.
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    started = time.monotonic()
    if finished.wait(_PATIENCE_SECONDS):
        return
    with _drawing:
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        console = Console(stderr=True)
        spinner = Spinner("line" if console.options.ascii_only else "dots", style="cyan")
        live = Live(
            spinner,
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        live.start()
    while not finished.is_set():
        with _drawing:
            spinner.update(
                text=Text(f"{printable(stages[-1])} ({time.monotonic() - started:.0f} s)")
            )
            live.refresh()
        finished.wait(_FRAME_SECONDS)
    with _drawing:
        live.stop()
