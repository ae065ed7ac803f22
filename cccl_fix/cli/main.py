"""The entry point: picks the command, and turns every failure into one line and a status."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from cccl_fix.cli.streams import write_message
from cccl_fix.errors import CcclFixError
from cccl_fix.report.terminal import printable
from cccl_fix.system.memory import is_out_of_memory
from cccl_fix.system.signals import resend_dropped_interrupts

_COMMANDS = ("explain", "review", "migrate", "audit", "server")
_ERROR = 2
_INTERRUPTED = 130


def run() -> int:
    """For a process that ends right after, and so need not free what a check has built."""
    if sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        # Sources are UTF-8, and names from them end up in paths and saved facts.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if sys.argv[1:2] not in (["migrate"], ["server"]):
        gc.disable()
    resend_dropped_interrupts()
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        status = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except KeyboardInterrupt:
        write_message("cccl-fix: interrupted\n")
        return _INTERRUPTED
    except Exception as error:
        if os.environ.get("CCCL_FIX_TRACEBACK"):
            raise
        if not isinstance(error, BrokenPipeError):
            write_message(f"cccl-fix: error: {printable(_describe(error))}\n")
        return _ERROR
    finally:
        _drop_unwritable_output()
    return status


def _dispatch(argv: list[str]) -> int:
    command = argv.pop(0) if argv and argv[0] in _COMMANDS else "check"
    try:
        status: int = import_module(f"cccl_fix.cli.{command}").main(argv)
    except SystemExit as request:  # How argparse ends --help and --version.
        return int(request.code or 0)
    return status


def _describe(error: Exception) -> str:
    if isinstance(error, CcclFixError):
        return str(error)
    if is_out_of_memory(error):
        return "out of memory"
    if isinstance(error, OSError):
        cause = error.strerror or str(error)
        return f"{error.filename}: {cause}" if error.filename else cause
    return f"a bug in cccl-fix: {error!r} (set CCCL_FIX_TRACEBACK=1 to see where)"


def _drop_unwritable_output() -> None:
    """Python would otherwise try again as it exits, complain, and change the status to 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                stream.close()
