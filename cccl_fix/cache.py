"""Remembers whole reports, per user. It is disposable: any failure here is a miss."""

import hashlib
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace
from platformdirs import user_cache_path

from cccl_fix.findings import Report
from cccl_fix.source.discovery import Listing
from cccl_fix.source.disk import Disk
from cccl_fix.source.settings import Settings
from cccl_fix.source.toolkits import toolkits

MOST_BYTES = 64 << 20
MOST_ENTRIES = 200
_PARSERS = ("clang", "libclang", "tree_sitter", "libcst")
_DIGEST_BYTES = 32


class _Entry(msgspec.Struct):
    report: Report
    """Without its sources, which are read again."""
    source_paths: list[str]
    other_reads: dict[str, bytes]
    """A digest of each file outside the listing that was looked for, found or not."""


class ReportCache:
    """The slot for one set of settings and file contents."""

    def __init__(self, settings: Settings, disk: Disk, listing: Listing) -> None:
        self._disk = disk
        self._listing = listing
        described = os.fsencode(
            repr((_tool_stamp(), toolkits(), settings, listing.submodules, [*listing.files]))
        )
        key = _digest([described, *listing.files.values()])
        self._path = _folder() / f"{key.hex()}.report"

    def load(self) -> Report | None:
        try:
            data = self._path.read_bytes()
            checksum, payload = data[:_DIGEST_BYTES], data[_DIGEST_BYTES:]
            if checksum != _digest([payload]):
                return None
            entry = msgspec.msgpack.decode(payload, type=_Entry)
        except (OSError, msgspec.MsgspecError):
            return None
        if any(self._digest_of(path) != digest for path, digest in entry.other_reads.items()):
            return None
        with suppress(OSError):
            self._mark_used()
        sources = {path: self._disk.read(path) or b"" for path in entry.source_paths}
        return replace(entry.report, sources=sources)

    def store(self, report: Report) -> None:
        others = {
            p: self._digest_of(p) for p in list(self._disk.reads) if p not in self._listing.files
        }
        with suppress(OSError, UnicodeError):
            entry = _Entry(replace(report, sources={}), list(report.sources), others)
            payload = msgspec.msgpack.encode(entry)
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A torn or interleaved write fails the checksum, so no lock is needed.
            self._path.write_bytes(_digest([payload]) + payload)
            self._mark_used()
            _trim(self._path.parent)

    def _mark_used(self) -> None:
        os.utime(self._path, ns=(time.time_ns(),) * 2)  # The kernel's own stamps are coarse.

    def _digest_of(self, path: str) -> bytes:
        data = self._disk.read(path)
        if data is None:  # A folder or a broken link still keeps a new header from its place.
            return b"taken" if os.path.lexists(path) else b""
        return _digest([os.fsencode(os.path.realpath(path)), data])


def _folder() -> Path:
    folder = user_cache_path("cccl-fix") / "reports"
    # For a user without a home it is relative, which would put it inside the project.
    return folder if folder.is_absolute() else Path(os.devnull)


def _digest(parts: Iterable[bytes]) -> bytes:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(len(part).to_bytes(8))
        hasher.update(part)
    return hasher.digest()


@cache
def _tool_stamp() -> list[tuple[str, int, int]]:
    """Changes whenever this package or one of its parsers is edited or installed again."""
    packages = Path(msgspec.__file__).parents[1]
    paths = [entry.path for entry in os.scandir(packages) if entry.name.startswith(_PARSERS)]
    for folder, subfolders, names in os.walk(Path(__file__).parent, followlinks=True):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        paths += [os.path.join(folder, name) for name in names]
    stats = {path: os.stat(path) for path in paths if not os.path.isdir(path) or "-info" in path}
    return sorted((path, status.st_size, status.st_mtime_ns) for path, status in stats.items())


def _trim(folder: Path) -> None:
    """Drops the entries that were used longest ago."""
    entries = sorted(((e.stat(), e) for e in folder.iterdir()), key=lambda e: -e[0].st_mtime_ns)
    total = 0
    for count, (status, entry) in enumerate(entries):
        total += status.st_size
        if count >= MOST_ENTRIES or total > MOST_BYTES:
            entry.unlink(missing_ok=True)
