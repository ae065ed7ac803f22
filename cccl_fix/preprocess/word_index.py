"""Which files have each word. One index serves a project through its edits."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from cccl_fix.preprocess.files import SourceFile

_MOST_PATCHED = 100
"""Files. A new one moves all that follow it, and then starting again is quicker."""


class WordIndex:
    def __init__(self) -> None:
        self._words: list[bytes] = []
        """Those of the file at each place."""
        self._files: dict[str, list[int] | int] = {}
        """Their bits. Most words are never sought, so these are summed on demand."""

    def __contains__(self, word: object) -> bool:
        return word in self._files

    def files_with(self, words: Iterable[str]) -> int:
        mask = 0
        for word in words:
            found = self._files.get(word, 0)
            if isinstance(found, list):
                found = self._files[word] = sum(found)
            mask |= found
        return mask

    def update(self, files: Sequence[SourceFile]) -> None:
        before, self._words = self._words, [file.scan.words for file in files]
        pairs = enumerate(zip_longest(before, self._words, fillvalue=b""))
        changed = [(place, old, new) for place, (old, new) in pairs if old != new]
        if not before or len(changed) > _MOST_PATCHED:
            self._rebuild(files)
            return
        for place, old, new in changed:
            for written in set(old.split()) ^ set(new.split()):
                word = written.decode("latin-1")
                self._files[word] = self.files_with([word]) ^ 1 << place
                if not self._files[word]:
                    del self._files[word]

    def _rebuild(self, files: Sequence[SourceFile]) -> None:
        self._files.clear()
        bits = defaultdict(list)
        for file in files:
            for word in file.words():
                bits[word].append(file.bit)
        self._files.update(bits)
