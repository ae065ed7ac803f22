"""A copy of the project's code in a scratch folder, in which the fixes are compiled."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from cccl_fix.errors import CcclFixError
from cccl_fix.workspace.disk import Overlay
from cccl_fix.workspace.layout import folders_of, is_inside, may_be_code
from cccl_fix.workspace.limits import FILE_BYTES

_LINKED_FOLDERS = frozenset({".git", ".hg", "node_modules"})
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


class Mirror:
    """Each path stays as it is, below the scratch folder, so that relative paths keep working."""

    def __init__(self, scratch: str, tops: dict[str, str], also: Collection[str]) -> None:
        """`tops` has the real path of each folder to copy, by every way to spell it.

        `also` are included files whose names do not say that they are code.
        """
        self._base = os.path.join(scratch, "tree")
        self._tops = tops
        self._also = also
        spellings = "|".join(map(re.escape, sorted(tops, key=len, reverse=True)))
        self._top_in_word = re.compile(rf"(?:^(?:-\w+)?|(?<=[=,]))({spellings})(?=/|,|$)")
        self._top_in_include = re.compile(os.fsencode(rf'#\s*include\s*"({spellings})(?=/)'))
        self._shown: Overlay | None = None

    def path_of(self, path: str) -> str:
        return self._base + path

    def in_word(self, word: str) -> str:
        """An argument of a command, with its paths into the project led here."""
        return self._top_in_word.sub(
            lambda match: match[0].removesuffix(match[1]) + self.path_of(self._tops[match[1]]), word
        )

    def in_original_terms(self, text: str) -> str:
        return text.replace(self._base, "")

    def holds(self, path: str) -> bool:
        return is_inside(path, self._base)

    def show(self, overlay: Overlay) -> None:
        """Makes it the project with these contents in place of those on disk."""
        if self._shown is None:
            self._fill()
        for path in self._shown or ():
            self._remove(path)
            self._copy(path)
        self._shown = dict(overlay)
        for path, data in overlay.items():
            self._remove(path)
            if data is not None:
                self._write(path, data)

    def _fill(self) -> None:
        real = set(self._tops.values())
        outermost = [top for top in real if real.isdisjoint(folders_of(top))]
        for top in outermost:
            self._copy_folder(top)
        self._link_siblings({folder for top in outermost for folder in folders_of(top)})

    def _link_siblings(self, folders: Iterable[str]) -> None:
        for folder in folders:
            with suppress(OSError):
                for entry in os.scandir(folder):
                    if entry.is_dir() and not os.path.lexists(self.path_of(entry.path)):
                        os.symlink(entry.path, self.path_of(entry.path))

    def _copy_folder(self, top: str) -> None:
        for folder, subfolders, names in os.walk(top):
            os.makedirs(self.path_of(folder), exist_ok=True)
            for name in list(subfolders):
                path = os.path.join(folder, name)
                if os.path.islink(path):
                    os.symlink(self.in_word(os.path.realpath(path)), self.path_of(path))
                elif _holds_no_project_code(path) or is_inside(self._base, path):
                    os.symlink(path, self.path_of(path))
                    subfolders.remove(name)
            for path in (os.path.join(folder, name) for name in names):
                if may_be_code(path) or path in self._also:
                    self._copy(path)

    def _copy(self, path: str) -> None:
        if os.path.islink(path):
            os.symlink(self.in_word(os.path.realpath(path)), self.path_of(path))
        elif os.path.isfile(path) and os.access(path, os.R_OK):
            status = os.stat(path)
            if status.st_size <= FILE_BYTES:
                with open(path, "rb") as file:
                    self._write(path, file.read())
                os.chmod(self.path_of(path), status.st_mode)
                # GCC takes two files with one text and one time for one, under `#pragma once`.
                os.utime(self.path_of(path), ns=(status.st_atime_ns, status.st_mtime_ns))

    def _write(self, path: str, data: bytes) -> None:
        """CMake's unity sources and precompiled headers include by absolute paths."""

        def led_here(match: re.Match[bytes]) -> bytes:
            top = os.fsencode(self.path_of(self._tops[os.fsdecode(match[1])]))
            return match[0].removesuffix(match[1]) + top

        self._require_own_folder(path)
        os.makedirs(os.path.dirname(self.path_of(path)), exist_ok=True)
        with open(self.path_of(path), "xb") as file:
            file.write(self._top_in_include.sub(led_here, data))

    def _remove(self, path: str) -> None:
        self._require_own_folder(path)
        with suppress(FileNotFoundError):
            os.unlink(self.path_of(path))

    def _require_own_folder(self, path: str) -> None:
        """A write through a linked folder would land in the project."""
        if not self.holds(os.path.realpath(os.path.dirname(self.path_of(path)))):
            raise CcclFixError(f"--compile cannot copy {path}, which lies in an environment")


def _holds_no_project_code(folder: str) -> bool:
    marks = (os.path.join(folder, mark) for mark in _ENVIRONMENT_MARKS)
    return os.path.basename(folder) in _LINKED_FOLDERS or any(map(os.path.exists, marks))
