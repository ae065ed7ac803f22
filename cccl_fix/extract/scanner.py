"""Scans files on every core, unless an earlier run scanned the same bytes."""

import os
import re
from collections import OrderedDict
from collections.abc import Callable, Sequence

from cccl_fix.errors import CcclFixError
from cccl_fix.extract.embedded import EmbeddedSource
from cccl_fix.preprocess.blanking import Blanked
from cccl_fix.preprocess.contents import Contents, Script
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.macros import MacroPool
from cccl_fix.preprocess.scans import (
    INCLUDE_IN_STRING,
    UnreadableError,
    is_header_without_suffix,
    refuse_unreadable,
    scan,
)
from cccl_fix.preprocess.word_index import WordIndex
from cccl_fix.system.processes import Pool
from cccl_fix.workspace.disk import Disk, Stamp
from cccl_fix.workspace.layout import suffix_of
from cccl_fix.workspace.limits import LimitError

_FILES_PER_TASK = 24
_CODE_BYTES = 96 << 20
_DATA_BYTES = 8 << 20
"""How much of each stays in memory. Reading a file again costs far less than blanking it."""
_MANGLED_NAME = re.compile(rb"\b_Z\w+")
_RUN_TIME_COMPILERS = re.compile(rb"nvrtc|RawKernel|RawModule|SourceModule|cuda\.core")

_Scanned = tuple[Stamp, Contents, Blanked | None]


class _Budget:
    """Has the oldest files drop something, once they hold too much of it."""

    def __init__(self, limit: int, drop: Callable[[SourceFile], None]) -> None:
        self._left = limit
        self._drop = drop
        self._sizes: OrderedDict[SourceFile, int] = OrderedDict()

    def add(self, file: SourceFile, size: int) -> None:
        self._left -= size - self._sizes.pop(file, 0)
        while self._left < 0 and self._sizes:
            oldest, freed = self._sizes.popitem(last=False)
            self._left += freed
            self._drop(oldest)
        self._sizes[file] = size


class Scanner:
    def __init__(self, disk: Disk, earlier: dict[str, Contents]) -> None:
        self._disk = disk
        self._earlier = earlier
        self._files: dict[str, SourceFile] = {}
        self.contents: dict[str, Contents] = {}
        self.macros = MacroPool()
        self.words = WordIndex()
        self._fresh_text: dict[str, Blanked] = {}
        self._fresh_bytes = 0
        self._code = _Budget(_CODE_BYTES, SourceFile.drop_code)
        self._data = _Budget(_DATA_BYTES, SourceFile.drop_data)

    def restart(self) -> None:
        """For the next project, in which a file with the same bytes is the same object."""
        self._earlier, self.contents = self.contents or self._earlier, {}

    def scan(self, paths: Sequence[str]) -> None:
        fresh = [path for path in paths if not self._reuse(path)]
        tasks = [fresh[at : at + _FILES_PER_TASK] for at in range(0, len(fresh), _FILES_PER_TASK)]
        pool = Pool(self._scan_each)
        try:
            results = pool.map(tasks) if len(tasks) > 6 else map(self._scan_each, tasks)
            for task, result in zip(tasks, results, strict=True):
                for path, scanned in zip(task, result, strict=True):
                    self._take(path, *scanned)
        finally:
            pool.close()

    def sources_in(self, path: str, *, is_included: bool) -> list[SourceFile]:
        """The file itself, or the strings of a Python file. None of them, if it is no code."""
        if path not in self.contents:
            self.scan([path])
        contents = self.contents[path]
        if is_included and not contents.is_code:
            self._take(path, *self._scan_file(path, is_included=True))
            contents, self.contents[path] = self.contents[path], contents
        if isinstance(contents.code, Script):
            return EmbeddedSource.all_in(path, contents.code, self._stored)
        if contents.code is None:
            return []
        file = self._files.get(path)
        if file is None or file.scan is not contents.code:
            file = self._files[path] = SourceFile(path, contents.code, self._read)
        file.preceded_by = ()
        if text := self._fresh_text.pop(path, None):
            self._fresh_bytes -= len(text.code)
            self._code.add(file, len(file.take_text(text)))
        return [file]

    def _reuse(self, path: str) -> bool:
        earlier = self._earlier.get(path)
        if earlier and earlier.digest == self._disk.digest(path):
            self.contents[path] = earlier
        return path in self.contents

    def _take(self, path: str, stamp: Stamp, contents: Contents, text: Blanked | None) -> None:
        self._disk.note(path, stamp)
        self.contents[path] = contents
        if text and self._fresh_bytes + len(text.code) < _CODE_BYTES:
            self._fresh_text[path] = text
            self._fresh_bytes += len(text.code)

    def _stored(self, path: str) -> bytes:
        return self._disk.contents(path) or b""

    def _read(self, file: SourceFile) -> bytes:
        data = self._stored(file.path)
        self._code.add(file, len(data))
        self._data.add(file, len(data))
        return data

    def _scan_each(self, paths: Sequence[str]) -> list[_Scanned]:
        return [self._scan_file(path, is_included=False) for path in paths]

    def _scan_file(self, path: str, *, is_included: bool) -> _Scanned:
        data = self._disk.contents(path)
        stamp, suffix = self._disk.stamp(path), suffix_of(path)
        digest = stamp[1]
        if data is None or not (is_included or _may_matter(suffix, data)):
            return stamp, Contents(digest, is_code=False), None
        try:
            if suffix == ".py":
                return stamp, Contents(digest, _scan_script(data)), None
            found, text = scan(data)
        except (LimitError, CcclFixError) as error:
            line = error.line if isinstance(error, UnreadableError) else 1
            return stamp, Contents(digest, problem=(line, str(error))), None
        return stamp, Contents(digest, found), text


def _may_matter(suffix: str, data: bytes) -> bool:
    if suffix == ".py":
        return any(word in data for word in (b"load_inline", b"#include", b"_Z"))
    return bool(data) if suffix else is_header_without_suffix(data)


def _scan_script(data: bytes) -> Script:
    literals = []
    if b"load_inline" in data:
        from cccl_fix.extract.python.literals import cuda_literals

        refuse_unreadable(data)
        literals = cuda_literals(data)
    included = INCLUDE_IN_STRING.findall(data) if _RUN_TIME_COMPILERS.search(data) else []
    return Script(
        tuple(sorted({name.decode() for name in _MANGLED_NAME.findall(data)})),
        tuple(sorted(set(map(os.fsdecode, included)))),
        tuple((literal, scan(literal.code)[0]) for literal in literals),
    )
