"""Paths as reports show them."""

import os
from functools import lru_cache


def relative(path: str) -> str:
    """Relative to the working directory."""
    return _relative_to(path, os.getcwd())


_relative_to = lru_cache(maxsize=4096)(os.path.relpath)
