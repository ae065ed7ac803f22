"""Results go to stdout, and everything else to stderr."""

import os
import sys
from contextlib import suppress

from cccl_fix.errors import CcclFixError


def write_result(result: str | bytes) -> None:
    """Text is for people and takes the terminal's encoding. Bytes are written as they are."""
    if sys.stdout is None:
        raise CcclFixError("stdout is closed")
    try:
        if isinstance(result, str):
            sys.stdout.write(result)
        else:
            sys.stdout.buffer.write(result)
        sys.stdout.flush()
    except BrokenPipeError:
        # A reader such as `head` has seen enough. That is no failure of the run.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        raise CcclFixError(f"cannot write to stdout: {error.strerror}") from error


def write_message(message: str) -> None:
    if sys.stderr is not None:
        with suppress(OSError):
            sys.stderr.write(message)
            sys.stderr.flush()
