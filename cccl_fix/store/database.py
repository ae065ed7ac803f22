"""One SQLite file per project, in the user's cache. It is disposable: any failure is a miss."""

import os
import sqlite3
import sys
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import msgspec
from platformdirs import user_cache_path

from cccl_fix.store.encoding import decode
from cccl_fix.workspace.disk import digest_of

MOST_BYTES = 512 << 20
MOST_PROJECTS = 64
_PARSERS = ("clang", "libclang", "tree_sitter", "libcst", "msgspec")
_WAIT_SECONDS = 2.0
_SCHEMA = "CREATE TABLE IF NOT EXISTS records (name TEXT PRIMARY KEY, checksum INT, data BLOB)"


class Database:
    def __init__(self, root: str | None) -> None:
        """With no root, it holds nothing and keeps nothing."""
        folder = user_cache_path("cccl-fix") / "facts"
        self._path: Path | None = None
        self._connection: sqlite3.Connection | None = None
        # For a user without a home the folder is relative, which would put it inside the project.
        if root is not None and folder.is_absolute():
            key = digest_of(os.fsencode(repr((root, _tool_stamp()))))
            self._path = folder / f"{key.hex()}.sqlite"

    def __bool__(self) -> bool:
        return self._path is not None

    @property
    def exists(self) -> bool:
        return bool(self._connection or (self._path and os.path.isfile(self._path)))

    def load(self, name: str) -> Any:
        """None if there is no such record, or if it is damaged."""
        if not self.exists:
            return None
        try:
            select = "SELECT checksum, data FROM records WHERE name = ?"
            row = self._connect().execute(select, [name]).fetchone()
            return decode(row[1]) if row and row[0] == _checksum(name, row[1]) else None
        except (sqlite3.Error, UnicodeError, TypeError, UnpicklingError) as error:
            self._recover_from(error)
            return None

    def save(self, records: Mapping[str, bytes], drop: Callable[[list[str]], list[str]]) -> None:
        """`drop` is given all names, oldest first, and picks those that are no longer needed."""
        if not self._path:
            return
        rows = [(name, _checksum(name, data), data) for name, data in records.items()]
        for _ in range(2):
            try:
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with self._connect() as connection:
                    connection.execute(_SCHEMA)
                    connection.executemany("REPLACE INTO records VALUES (?, ?, ?)", rows)
                    names = connection.execute("SELECT name FROM records ORDER BY rowid")
                    dropped = [[name] for name in drop([str(name) for (name,) in names])]
                    connection.executemany("DELETE FROM records WHERE name = ?", dropped)
                self._mark_used()
                _trim(self._path.parent)
                return
            except (OSError, sqlite3.Error, UnicodeError) as error:
                if not self._recover_from(error):
                    return

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            assert self._path
            self._connection = sqlite3.connect(self._path, timeout=_WAIT_SECONDS)
            # The checksums catch what a power cut leaves.
            self._connection.execute("PRAGMA synchronous = OFF")
            self._connection.execute("PRAGMA page_size = 16384")
            self._mark_used()
        return self._connection

    def _mark_used(self) -> None:
        with suppress(OSError):  # The kernel's own stamps are coarse.
            os.utime(self._path or "", ns=(time.time_ns(),) * 2)

    def _recover_from(self, error: Exception) -> bool:
        """Removes a damaged file. One that is only busy, full or read-only stays."""
        name = getattr(error, "sqlite_errorname", "")
        is_passing = name.startswith(("SQLITE_BUSY", "SQLITE_READONLY", "SQLITE_FULL", "SQLITE_IO"))
        self.close()
        if is_passing or isinstance(error, OSError) or "no such table" in str(error):
            return False
        with suppress(OSError):
            os.unlink(self._path or "")
        return True


def _checksum(name: str, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(name.encode()))


@cache
def _tool_stamp() -> object:
    """Changes whenever this package or one of its parsers is edited or installed again."""
    packages = Path(msgspec.__file__).parents[1]
    paths = [entry.path for entry in os.scandir(packages) if entry.name.startswith(_PARSERS)]
    paths = [path for path in paths if "-info" in path or not os.path.isdir(path)]
    for folder, subfolders, names in os.walk(Path(__file__).parents[1], followlinks=True):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        paths += [os.path.join(folder, name) for name in names]
    stats = zip(paths, map(os.stat, paths), strict=True)
    return sys.version, sorted((path, status.st_size, status.st_mtime_ns) for path, status in stats)


def _trim(folder: Path) -> None:
    """Drops the projects that were used longest ago."""
    with suppress(FileNotFoundError):  # Another run is doing the same.
        entries = [(entry.stat(), entry) for entry in folder.glob("*.sqlite")]
        total = 0
        for count, (status, entry) in enumerate(sorted(entries, key=lambda e: -e[0].st_mtime_ns)):
            total += status.st_size
            if count >= MOST_PROJECTS or total > MOST_BYTES:
                entry.unlink()
