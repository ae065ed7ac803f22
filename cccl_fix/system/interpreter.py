"""Sets the interpreter up for a long analysis, and puts it back."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_LARGE_HEAP = 1_500_000
"""Blocks. That is about 150 MB."""


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """An analysis makes a great many objects and frees few, so collecting them only costs time."""
    was_enabled, was_frozen = gc.isenabled(), gc.get_freeze_count()
    gc.disable()
    try:
        yield
    finally:
        if not was_frozen:
            gc.unfreeze()
        if was_enabled:
            gc.enable()


class _Heap:
    blocks = 0
    """Its size when an analysis last started on a clean one."""


def collect_earlier_analyses() -> None:
    """The collector seldom runs in a program that does little else than call the API."""
    if _Heap.blocks and sys.getallocatedblocks() > 2 * _Heap.blocks:
        gc.collect()
        _Heap.blocks = 0
    _Heap.blocks = _Heap.blocks or sys.getallocatedblocks()


def collect_last_analysis() -> None:
    """Its model is all cycles, so it would stay beside the next one. A small one may."""
    if sys.getallocatedblocks() > _LARGE_HEAP:
        gc.unfreeze()
        collect_new_garbage()


def collect_new_garbage() -> None:
    """What survives is not looked at again, so the cost stays linear."""
    gc.collect()
    if not gc.isenabled():
        gc.freeze()


@contextmanager
def with_stack_of(frames: int) -> Iterator[None]:
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(frames)
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
