"""Sets the interpreter up for a long analysis, and puts it back."""

import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_MOST_GARBAGE = 1_500_000
"""Blocks. That is about 150 MB."""
_LARGE_HEAP = 2 * _MOST_GARBAGE


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """An analysis makes a great many objects and frees few, so collecting them only costs time."""
    was_enabled, was_frozen = gc.isenabled(), gc.get_freeze_count()
    gc.disable()
    try:
        yield
    finally:
        if not was_frozen:
            gc.freeze()  # They come back as old objects, or the next allocation would search them.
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


def is_heap_large() -> bool:
    return sys.getallocatedblocks() > _LARGE_HEAP


def collect_new_garbage() -> None:
    """What survives is not looked at again, so the cost stays linear."""
    gc.collect()
    if not gc.isenabled():
        gc.freeze()


def take_apart(hubs: Iterable[object]) -> None:
    """Most cycles lead through these objects, and emptying them is far cheaper than a search.

    A collection also writes to every object, and so copies the pages that a worker shares.
    """
    for hub in hubs:
        vars(hub).clear()


class Dismantler:
    """Frees one analysis after another. Each is all cycles, so it would stay beside the next."""

    def __init__(self) -> None:
        self._clean_blocks = 0

    def free(self, hubs: Iterable[object]) -> None:
        take_apart(hubs)
        if self._clean_blocks and sys.getallocatedblocks() > self._clean_blocks + _MOST_GARBAGE:
            gc.collect()
            self._clean_blocks = 0
        self._clean_blocks = self._clean_blocks or sys.getallocatedblocks()


@contextmanager
def with_stack_of(frames: int) -> Iterator[None]:
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(frames)
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
