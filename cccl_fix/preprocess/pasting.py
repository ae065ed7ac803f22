"""Which files may have a name that is written nowhere, since `##` makes it."""

import re
from collections.abc import Callable, Iterable, Set
from functools import cached_property, partial
from typing import NamedTuple

from cccl_fix.preprocess.directives import NAMES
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


class _Suppliers(NamedTuple):
    """The macros that may bring a piece along, and the files that use them."""

    macros: Set[str]
    files: int


_Cut = tuple[int, int, _Piece]


class Pasting:
    """Such a file uses a macro that pastes, and has each piece, written or through a macro."""

    def __init__(self, table: MacroTable, words: Callable[[], WordIndex]) -> None:
        self._table = table
        self._words = words
        self._making: dict[str, int] = {}
        self._cuts: dict[str, list[_Cut]] = {}
        self._suppliers: dict[_Piece, _Suppliers] = {}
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

    def may_make_in(self, code: str, names: Iterable[str]) -> bool:
        """Going by one declaration's text."""
        words = set(NAMES.findall(code))

        def is_there(piece: _Piece) -> bool:
            is_supplied = not words.isdisjoint(self._suppliers_of(piece).macros)
            return is_supplied or piece.is_operand_in(code)

        return any(self._joining(name, True, is_there) for name in names)

    def may_have_piece(self, name: str, words: Set[str]) -> bool:
        """Whether one of the words could be pasted into the name."""
        if not any(word in name for word in words) or not self._users:
            return False
        seams = _seams(name)
        ends = range(1, len(name) + 1) if seams else ()
        return any(name[start:end] in words for end in ends for start in _starts(end, seams))

    def _joining(self, name: str, files: int, having: Callable[[_Piece], int]) -> int:
        """Those of the files that have all the pieces of some way to cut the name."""
        if name not in self._cuts:
            self._cuts[name] = _cuts_into(self._words(), name)
        up_to = {0: files}
        for start, end, piece in self._cuts[name]:
            if so_far := up_to.get(start):
                up_to[end] = up_to.get(end, 0) | so_far & having(piece)
        return up_to.get(len(name), 0) if name else 0

    def _files_having(self, piece: _Piece) -> int:
        return self._words().files_with([piece.text]) | self._suppliers_of(piece).files

    def _file_having(self, file: SourceFile, piece: _Piece) -> int:
        if not self._files_having(piece) & file.bit:
            return 0
        if (file, piece) not in self._has_operand:
            is_supplied = bool(self._suppliers_of(piece).files & file.bit)
            self._has_operand[file, piece] = is_supplied or piece.is_operand_in(file.code)
        return file.bit if self._has_operand[file, piece] else 0

    def _suppliers_of(self, piece: _Piece) -> _Suppliers:
        if piece not in self._suppliers:
            table, text = self._table, piece.text
            # The table knows no numbers.
            users = (
                table.using(text) if is_name(text) else (m for m in table.macros if text in m.text)
            )
            names = {macro.name for macro in users if piece.is_operand_in(macro.text)}
            names |= table.leading_to(names)
            self.macros_consulted |= names
            self._suppliers[piece] = _Suppliers(names, self._words().files_with(names))
        return self._suppliers[piece]

    @cached_property
    def _users(self) -> int:
        self.macros_consulted |= self._table.expanding_to("##")
        return self._words().files_with(self._table.expanding_to("##"))


def _cuts_into(words: WordIndex, name: str) -> list[_Cut]:
    """The pieces from which words lead on to the name's end, in the order of their own ends."""
    size, seams = len(name), _seams(name)
    ends, found = {size} if seams else set(), []
    for end in range(size, 0, -1):
        if end not in ends:
            continue
        for start in _starts(end, seams):
            if name[start:end] in words:
                ends.add(start)
                found.append((start, end, _Piece(name[start:end], not start, end == size)))
    return found[::-1] if 0 in ends else []


def _seams(name: str) -> list[int]:
    """Where the words of a name start and end."""
    if len(name) > LONGEST_PASTED_NAME:
        return []
    # Leading underscores are not put there one by one.
    lead = len(name) - len(name.lstrip("_"))
    return sorted({0, len(name), *(seam.start() for seam in _SEAM.finditer(name, lead))})


def _starts(end: int, seams: list[int]) -> Iterable[int]:
    """Two pieces may meet anywhere. More meet at seams."""
    if end == seams[-1]:
        return range(1, end)
    return seams[: seams.index(end)] if end in seams else (0,)
