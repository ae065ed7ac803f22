"""Which files may have a name that is written nowhere, since `##` makes it."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from itertools import combinations

from cccl_fix.preprocess.expansion import LONGEST_PASTED_NAME
from cccl_fix.preprocess.macros import MacroTable

_SEAM = re.compile(r"(?=_)|(?<=_)|(?<=[a-z])(?=[A-Z])|(?=[A-Z][a-z])|(?<=\D)(?=\d)|(?<=\d)(?=\D)")


class Pasting:
    """Such a file uses a macro that pastes, and has each piece, written or through a macro."""

    def __init__(self, table: MacroTable, files_with: Callable[[Iterable[str]], int]) -> None:
        self._table = table
        self._files_with = files_with
        self._making: dict[str, int] = {}
        self._having: dict[str, int] = {}
        self.macros_consulted: set[str] = set()
        """Those for which it mattered which files use them."""

    def files_making(self, names: Iterable[str]) -> int:
        found = 0
        for name in names if self._users else ():
            if name not in self._making:
                self._making[name] = self._files_making(name)
            found |= self._making[name]
        return found

    def pieces(self, names: Iterable[str]) -> list[str]:
        """The words that could be pasted into these names."""
        spans = ((name, span) for name in names if self._users for span in _spans(name))
        return sorted({name[start:end] for name, (start, end) in spans})

    def _files_making(self, name: str) -> int:
        up_to = {0: self._users}
        for start, end in _spans(name):
            if files := up_to.get(start):
                up_to[end] = up_to.get(end, 0) | files & self._files_having(name[start:end])
        return up_to.get(len(name), 0) if name else 0

    def _files_having(self, piece: str) -> int:
        if piece not in self._having:
            files = self._files_with([piece])
            if files:
                # A number is no word of a macro's body, so any user may have it.
                macros = self._table.expanding_to(piece)
                self.macros_consulted |= macros
                files = self._users if piece[0].isdigit() else files | self._files_with(macros)
            self._having[piece] = files
        return self._having[piece]

    @cached_property
    def _users(self) -> int:
        self.macros_consulted |= self._table.expanding_to("##")
        return self._files_with(self._table.expanding_to("##"))


@lru_cache(maxsize=1 << 12)
def _spans(name: str) -> list[tuple[int, int]]:
    """Two pieces may meet anywhere. More meet where a word of the name ends."""
    size = len(name)
    if size > LONGEST_PASTED_NAME:
        return []
    seams = sorted({0, size, *(seam.start() for seam in _SEAM.finditer(name))})
    halves = (half for at in range(1, size) for half in ((0, at), (at, size)))
    return sorted({*combinations(seams, 2), *halves} - {(0, size)})
