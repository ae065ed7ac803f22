"""Which files may have a name that is written nowhere, since `##` makes it."""

import re
from collections.abc import Callable, Iterable, Set
from functools import cached_property, lru_cache, partial
from itertools import combinations
from typing import NamedTuple

from cccl_fix.preprocess.expansion import LONGEST_PASTED_NAME
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.macros import MacroTable
from cccl_fix.preprocess.tokens import is_name
from cccl_fix.preprocess.word_index import WordIndex

_SEAM = re.compile(r"(?=_)|(?<=_)|(?<=[a-z])(?=[A-Z])|(?=[A-Z][a-z])|(?<=\D)(?=\d)|(?<=\d)(?=\D)")
_WHAT_FOLLOWS = re.compile(r"\s*+([,)]|##|\Z)")


class _Piece(NamedTuple):
    text: str
    is_first: bool
    is_last: bool

    def is_operand_in(self, code: str) -> bool:
        """Whether it stands beside `##`, or at that end of an argument or of a macro's body."""
        end = 0
        while (start := code.find(self.text, end)) >= 0:
            end = start + len(self.text)
            if is_name(f"_{code[end : end + 1] or ' '}") or (
                start and is_name(f"_{code[start - 1]}")
            ):
                continue
            while start and code[start - 1].isspace():
                start -= 1
            following = _WHAT_FOLLOWS.match(code, end)
            if self._fits(code[start - 1] if start else "(", following[1] if following else "?"):
                return True
        return False

    def _fits(self, before: str, after: str) -> bool:
        if self.is_first and self.text == "_" and after != "##":
            return False  # As an argument, it is the separator or the probe of widely used macros.
        starts = before != "#" if self.is_first else before in "(,#"
        return starts and (after != "##" if self.is_last else after != "?")


class Pasting:
    """Such a file uses a macro that pastes, and has each piece, written or through a macro."""

    def __init__(self, table: MacroTable, words: Callable[[], WordIndex]) -> None:
        self._table = table
        self._words = words
        self._making: dict[str, int] = {}
        self._supplied: dict[_Piece, int] = {}
        self._has_operand: dict[tuple[SourceFile, _Piece], bool] = {}
        self.macros_consulted: set[str] = set()
        """Those for which it mattered which files use them."""

    def files_making(self, names: Iterable[str], found: int = 0) -> int:
        """Going by the files' words alone. They are added to those that were `found` already."""
        for name in names:
            if not self._users & ~found:
                break
            if name not in self._making:
                self._making[name] = self._joining(name, self._users, self._files_having)
            found |= self._making[name]
        return found

    def may_make(self, file: SourceFile, names: Iterable[str]) -> bool:
        """Going by its text too."""
        if not self._users & file.bit:
            return False
        likely = (name for name in names if self.files_making([name]) & file.bit)
        return any(
            self._joining(name, file.bit, partial(self._file_having, file)) for name in likely
        )

    def may_have_piece(self, name: str, words: Set[str]) -> bool:
        """Whether one of the words could be pasted into the name."""
        if not any(word in name for word in words) or not self._users:
            return False
        return any(name[start:end] in words for start, end in _spans(name))

    def _joining(self, name: str, files: int, having: Callable[[_Piece], int]) -> int:
        """Those of the files that have all the pieces of some way to cut the name."""
        size, ends, words = len(name), {len(name)}, self._words()
        known = []
        for start, end in reversed(_spans(name)):
            if end in ends and name[start:end] in words:
                ends.add(start)
                known.append((start, end))
        up_to = {0: files}
        for start, end in reversed(known):
            if so_far := up_to.get(start):
                piece = _Piece(name[start:end], not start, end == size)
                up_to[end] = up_to.get(end, 0) | so_far & having(piece)
        return up_to.get(size, 0) if name else 0

    def _files_having(self, piece: _Piece) -> int:
        return self._words().files_with([piece.text]) | self._through_macros(piece)

    def _file_having(self, file: SourceFile, piece: _Piece) -> int:
        if not self._files_having(piece) & file.bit:
            return 0
        if (file, piece) not in self._has_operand:
            is_supplied = bool(self._through_macros(piece) & file.bit)
            self._has_operand[file, piece] = is_supplied or piece.is_operand_in(file.code)
        return file.bit if self._has_operand[file, piece] else 0

    def _through_macros(self, piece: _Piece) -> int:
        if piece not in self._supplied:
            table, text = self._table, piece.text
            # The table knows no numbers.
            users = (
                table.using(text) if is_name(text) else (m for m in table.macros if text in m.text)
            )
            names = {macro.name for macro in users if piece.is_operand_in(macro.text)}
            names |= table.leading_to(names)
            self.macros_consulted |= names
            self._supplied[piece] = self._words().files_with(names)
        return self._supplied[piece]

    @cached_property
    def _users(self) -> int:
        self.macros_consulted |= self._table.expanding_to("##")
        return self._words().files_with(self._table.expanding_to("##"))


@lru_cache(maxsize=256)
def _spans(name: str) -> list[tuple[int, int]]:
    """Two pieces may meet anywhere. More meet where a word of the name ends."""
    size = len(name)
    if size > LONGEST_PASTED_NAME:
        return []
    # Leading underscores are not put there one by one.
    lead = size - len(name.lstrip("_"))
    seams = sorted({0, size, *(seam.start() for seam in _SEAM.finditer(name, lead))})
    halves = (half for at in range(1, size) for half in ((0, at), (at, size)))
    return sorted({*combinations(seams, 2), *halves} - {(0, size)})
