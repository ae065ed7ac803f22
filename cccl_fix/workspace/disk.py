"""Every read that a result depends on goes through here, so that it can be replayed or confined."""

import hashlib
import os
import stat
import time

from cccl_fix.errors import CcclFixError
from cccl_fix.workspace.layout import is_inside, suffix_of
from cccl_fix.workspace.limits import FILE_BYTES

Overlay = dict[str, bytes | None]
"""Contents that stand in for those on disk. None means that there is no such file."""

Stamp = tuple[tuple[int, ...], bytes]
"""A file's size, times and inode, and the digest of what it held then."""

ABSENT = b""
"""The digest where there is no regular file to read."""

_ANY_NAME = "/\0"
"""In a probe. No path can hold it."""
_OUTSIDE = "\0outside "
"""Before the path in a probe of one of the toolkit's or the system's headers."""
# A file that is written twice within one tick of the file system's clock keeps its times.
_SETTLED_NANOSECONDS = 2_000_000_000


class FileChangedError(CcclFixError):
    """A file that was read again no longer held the same bytes."""


class Disk:
    """A file keeps the digest that it was first seen with, until `forget`."""

    def __init__(self, named: tuple[str, ...], confine_to: str | None) -> None:
        """It is an error if a file in one of the `named` paths cannot be read."""
        self._named = named
        self._confine_to = confine_to and os.path.realpath(confine_to)
        self.overlay: Overlay = {}
        self.stamps: dict[str, Stamp] = {}
        self.digests: dict[str, bytes] = {}
        self.probes: dict[str, bytes] = {}
        """The state of each path that was asked for by name, whether or not a file is there."""

    def forget(self, *paths: str) -> None:
        for path in paths or list(self.digests):
            self.digests.pop(path, None)

    def digest(self, path: str) -> bytes:
        if self.known_digest(path) is None:
            self.contents(path)
        return self.digests[path]

    def known_digest(self, path: str) -> bytes | None:
        """The digest, if it can be had without reading the file."""
        if path not in self.digests and path in self.stamps and path not in self.overlay:
            signature, digest = self.stamps[path]
            try:
                if _signature(os.stat(path)) == signature and self.allows(path):
                    self.digests[path] = digest
            except OSError:
                pass
        return self.digests.get(path)

    def contents(self, path: str) -> bytes | None:
        """A regular file's bytes, cut off just past the size limit. None if there is none."""
        signature: tuple[int, ...] = ()
        if path in self.overlay:
            data = self.overlay[path]
        else:
            data, signature = self._read(path)
        self.note(path, (signature, ABSENT if data is None else digest_of(data)))
        return data

    def note(self, path: str, stamp: Stamp) -> None:
        """Takes note of a read, which another process may have made."""
        if self.digests.setdefault(path, stamp[1]) != stamp[1]:
            raise FileChangedError(f"{path} keeps changing while it is checked")
        if stamp[0]:
            self.stamps[path] = stamp

    def stamp(self, path: str) -> Stamp:
        """Of a file that was read."""
        stamp, digest = self.stamps.get(path), self.digests[path]
        return stamp if stamp and stamp[1] == digest else ((), digest)

    def read(self, path: str) -> bytes | None:
        """The same as `contents`, for a result that depends on every byte of it."""
        return self.contents(path) if self.has_file(path) else None

    def has_file(self, path: str) -> bool:
        if path not in self.probes:
            self.probes[path] = self.state(path)
        return self.digests.get(path, ABSENT) != ABSENT

    def is_taken(self, path: str) -> bool:
        """Whether anything was there, even a folder, when the path was first asked for."""
        return self.has_file(path) or (path not in self.overlay and self.probes[path] != ABSENT)

    def files_ending_in(self, suffix: str, folder: str) -> list[str]:
        """For a result that depends on which there are."""
        probe = f"{folder}{_ANY_NAME}{suffix}"
        names = self.probes[probe] = self.state(probe)
        return [os.path.join(folder, name) for name in os.fsdecode(names).split("/") if name]

    def rely_on_outside(self, states: dict[str, bytes]) -> None:
        """For a result that depends on headers which libclang read by itself."""
        self.probes.update((_OUTSIDE + path, state) for path, state in states.items())

    def state(self, path: str) -> bytes:
        if path.startswith(_OUTSIDE):
            return outside_state(path.removeprefix(_OUTSIDE))
        folder, is_pattern, suffix = path.partition(_ANY_NAME)
        if is_pattern:
            return os.fsencode("/".join(_names_ending_in(suffix, folder)))
        if path not in self.overlay and not _is_taken(path):
            return ABSENT
        digest = self.digest(path)
        # A folder or a broken link still keeps a new header from its place.
        return b"taken" if digest == ABSENT else digest + os.fsencode(os.path.realpath(path))

    def allows(self, path: str) -> bool:
        return not self._confine_to or is_inside(os.path.realpath(path), self._confine_to)

    def _read(self, path: str) -> tuple[bytes | None, tuple[int, ...]]:
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode) or not self.allows(path):
                return None, ()
            is_settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NANOSECONDS
            with open(path, "rb", buffering=0) as file:
                data = file.readall() if status.st_size <= FILE_BYTES else file.read(FILE_BYTES + 1)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None, ()
        except OSError as error:
            is_asked_about = suffix_of(path) and any(is_inside(path, p) for p in self._named)
            if is_asked_about and (os.path.exists(path) or isinstance(error, PermissionError)):
                raise CcclFixError(f"cannot read {path}: {error.strerror}") from None
            return None, ()
        return data, _signature(status) if is_settled else ()


def digest_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


def outside_state(path: str) -> bytes:
    """Of an installed file or folder, without reading it."""
    try:
        return repr(_signature(os.stat(path))).encode()
    except OSError:
        return ABSENT


def _names_ending_in(suffix: str, folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if name.endswith(suffix))
    except (OSError, ValueError):
        return []


def _is_taken(path: str) -> bool:
    return "\0" not in path and os.access(path, os.F_OK, follow_symlinks=False)


def _signature(status: os.stat_result) -> tuple[int, ...]:
    return (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
