"""Finds the files that may be binaries in folders and wheels, and maps their bytes."""

import errno
import lzma
import mmap
import os
import re
import shutil
import stat
import tempfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, cast
from zipfile import BadZipFile, ZipFile

from cccl_fix.audit.packages import InstalledPackages, Package, package_at
from cccl_fix.binary.elf import check_magic
from cccl_fix.errors import CcclFixError

_WHEEL = ".whl"
_LIBRARY_NAME = re.compile(r"\.so(\.\d\w*)*$")
_MOST_BYTES_IN_MEMORY = 128 << 20
# An encrypted member and an unknown compression are each a RuntimeError.
_ZIP_DAMAGE = (BadZipFile, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError)


@dataclass
class Input:
    path: str
    """For the member of a wheel, `WHEEL/MEMBER`."""
    package: Package | None
    is_named: bool = False
    """Whether it was given itself, rather than found in what was given."""
    member: str | None = None
    file_names: set[str] = field(default_factory=set)
    """Its own, and those of the links to it."""


class Binaries:
    def __init__(self, paths: Iterable[str]) -> None:
        self.errors: list[str] = []
        """Why a part of a folder cannot be searched."""
        self._packages = InstalledPackages()
        self._found: dict[tuple[int, int, str | None], Input] = {}
        self._searched: set[tuple[int, int]] = set()
        for path in paths:
            with _explained(path):
                status = os.stat(path)
                if stat.S_ISDIR(status.st_mode):
                    self._search(path)
                elif stat.S_ISREG(status.st_mode):
                    self._add(path, status, is_named=True)
                else:
                    raise CcclFixError(f"{path}: not a regular file")

    @property
    def files(self) -> list[Input]:
        return list(self._found.values())

    def _search(self, top: str) -> None:
        # Links wait, so that a file goes by its own path where it has one.
        waiting = deque([top])
        while waiting:
            path = waiting.popleft()
            try:
                with _explained(path):
                    entries = self._visit(path)
            except CcclFixError as error:
                self.errors.append(str(error))
                continue
            waiting.extendleft(entry.path for entry in reversed(entries) if not entry.is_symlink())
            waiting.extend(entry.path for entry in entries if entry.is_symlink())

    def _visit(self, path: str) -> list[os.DirEntry[str]]:
        """Takes a file, or gives what a folder holds."""
        has_telling_name = path.endswith(_WHEEL) or _LIBRARY_NAME.search(path) is not None
        try:
            status = os.stat(path)
        except OSError as error:
            if error.errno == errno.ENOENT or (error.errno == errno.ELOOP and not has_telling_name):
                return []  # A link that leads nowhere.
            raise
        identity = status.st_dev, status.st_ino
        if stat.S_ISDIR(status.st_mode) and identity not in self._searched:
            self._searched.add(identity)
            with os.scandir(path) as entries:
                return sorted(entries, key=lambda entry: entry.name)
        if stat.S_ISREG(status.st_mode) and (has_telling_name or status.st_mode & 0o111):
            self._add(path, status, is_named=False)
        return []

    def _add(self, path: str, status: os.stat_result, *, is_named: bool) -> None:
        if not path.endswith(_WHEEL):
            self._keep(Input(path, self._packages.owner_of(path), is_named), status)
            return
        package = package_at(path)
        with ZipFile(path) as wheel:
            for member in wheel.infolist():
                name, is_executable = member.filename, member.external_attr >> 16 & 0o111
                if not member.is_dir() and (is_executable or _LIBRARY_NAME.search(name)):
                    self._keep(Input(f"{path}/{name}", package, member=name), status)

    def _keep(self, new: Input, status: os.stat_result) -> None:
        """A link and its target are one library, which is loaded once."""
        kept = self._found.setdefault((status.st_dev, status.st_ino, new.member), new)
        kept.is_named |= new.is_named
        kept.file_names.add(os.path.basename(new.path))


@contextmanager
def mapped(file: Input) -> Iterator[mmap.mmap]:
    """The bytes of an ELF file, which is never loaded."""
    with _explained(file.path):
        if file.member and file.package:
            data = _inflated(file.package.origin, file.member, file.path)
        else:
            with open(file.path, "rb") as stream:
                check_magic(file.path, stream.read(8))
                data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    with data:
        yield data


def _inflated(wheel_path: str, member: str, path: str) -> mmap.mmap:
    with ZipFile(wheel_path) as wheel, wheel.open(member) as stream:
        check_magic(path, stream.read(8))
        stream.seek(0)
        if (size := wheel.getinfo(member).file_size) <= _MOST_BYTES_IN_MEMORY:
            data = mmap.mmap(-1, size)
            shutil.copyfileobj(stream, cast("IO[bytes]", data))
            return data
        # Most of a file this large is device code, which is never looked at.
        with tempfile.TemporaryFile() as spill:
            shutil.copyfileobj(stream, spill)
            spill.flush()
            return mmap.mmap(spill.fileno(), 0, access=mmap.ACCESS_READ)


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CcclFixError(f"{path}: {error.strerror or error}") from error
    except _ZIP_DAMAGE as error:
        raise CcclFixError(f"{path}: truncated or damaged wheel ({error})") from error
