"""Recognizes a lack of memory, which seldom comes as a MemoryError."""

import errno
import os

_SIGNS = (
    "failed to map segment from shared object",
    "cannot map zero-fill pages",
    os.strerror(errno.ENOMEM),
)
"""What the dynamic loader and the system say, in errors that carry no number."""


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in _SIGNS)
