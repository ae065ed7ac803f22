"""Finds the fixes that break a build."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Unit = TypeVar("Unit")
Cause = TypeVar("Cause")


def sift(
    units: Sequence[Unit], failure_of: Callable[[list[Unit]], Cause | None]
) -> tuple[list[Unit], list[tuple[Unit, Cause]]]:
    """Parts units into a set that passes together, and the rest, each with how it broke that set.

    No units at all must pass. One bad unit among n costs about 2 log n trials, at most, and is
    blamed only if one trial with it fails twice.
    """
    kept: list[int] = []
    failures: dict[int, Cause] = {}
    verdicts: dict[tuple[int, ...], Cause | None] = {}

    def with_kept(batch: Sequence[int]) -> tuple[int, ...]:
        return tuple(sorted([*kept, *batch]))

    def add(batch: Sequence[int]) -> None:
        trial = with_kept(batch)
        if trial not in verdicts:
            verdicts[trial] = failure_of([units[index] for index in trial])
        if (failure := verdicts[trial]) is None:
            kept[:] = trial
        elif len(batch) == 1:
            failures[batch[0]] = failure
        else:
            add(batch[: len(batch) // 2])
            add(batch[len(batch) // 2 :])

    if units:
        add(range(len(units)))
    # A unit may have failed only for want of one that came after it.
    for index in list(failures):
        del failures[index]
        add([index])
        if index in failures:  # One failure may be chance, such as a build that was killed.
            del failures[index], verdicts[with_kept([index])]
            add([index])
    return [units[i] for i in kept], [(units[i], failure) for i, failure in failures.items()]
