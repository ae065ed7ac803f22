"""Divides the files that have no saved facts among the tasks that run ahead.

A share is a set of neighbouring files, which tend to need the same others.
"""

from collections.abc import Collection

from cccl_fix.analysis.kernels.runtime import RUNTIME
from cccl_fix.analysis.model import Model
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.store.index import EVERYWHERE

_MOST_AT_ONCE = 12


def shares_by_kernels(model: Model, stale: Collection[str], workers: int) -> list[int]:
    """By the files that declare, launch or configure one. The analysis starts at the other end."""
    words = (
        each for word in ("<<<", "__global__", *RUNTIME) for each in model.reader.spellings(word)
    )
    files = _among(model, model.scope.libraries, stale)
    shares = _divided(files, model.project.files_with(words), workers, least=12, usual=60)
    return shares[::-1] if shares[1:] else []


def shares_by_size(model: Model, stale: Collection[str], workers: int) -> list[int]:
    """Those that many files include come first, since their uses are sought the furthest."""
    graph, reported = model.graph, model.scope.reported
    files = _among(model, reported, stale)
    shares = _divided(files, reported, (workers + 1) // 2, least=60, usual=1500)
    if shares == [reported]:
        return [EVERYWHERE]
    return sorted(
        shares, key=lambda s: -sum(graph.seen_by(f).bit_count() for f in graph.members(s))
    )


def _among(model: Model, files: int, keys: Collection[str]) -> list[SourceFile]:
    return [file for file in model.graph.members(files) if file.key in keys]


def _divided(files: list[SourceFile], busy: int, workers: int, least: int, usual: int) -> list[int]:
    """A share has about `usual` of the busy files, or down to `least` to give each worker one."""
    sizes = [len(file.scan.words) if file.bit & busy else 0 for file in files]
    total, busy_count = sum(sizes), len(sizes) - sizes.count(0)
    count = max(round(busy_count / usual), min(workers, _MOST_AT_ONCE, busy_count // least))
    shares, done = [0] * count, 0
    for file, size in zip(files, sizes, strict=True) if count else ():
        shares[min(done * count // total, count - 1)] |= file.bit
        done += size
    return [share for share in shares if share]
