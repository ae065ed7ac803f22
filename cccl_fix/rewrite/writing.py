"""Replaces files so that each is wholly old or wholly new, whenever the run is stopped."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from cccl_fix.errors import CcclFixError
from cccl_fix.findings import FileChange
from cccl_fix.rewrite.staging import Staging, staging
from cccl_fix.system.signals import signals_held_back

_NOTHING_WRITTEN = "no file was changed"


def write_changes(changes: Sequence[FileChange], root: str) -> None:
    """Writes all the changes or, as far as that can be known beforehand, none.

    Even with no changes, it removes what a killed run left in the project at `root`.
    """
    wanted = _by_real_path(changes)
    with staging(Path(root).resolve(), {path.parent for path in wanted}) as stage:
        pending = {path: change for path, change in wanted.items() if _is_due(path, change)}
        copies = _prepare(pending, stage)
        # Preparing takes time, in which an editor may have saved.
        due = [path for path, change in pending.items() if _is_due(path, change)]
        with signals_held_back():
            for done, path in enumerate(due):
                state = f"{done} of {len(due)} files were changed; run again to finish"
                with _explained(path, state if done else _NOTHING_WRITTEN):
                    copies[path].replace(path)


def _by_real_path(changes: Sequence[FileChange]) -> dict[Path, FileChange]:
    wanted: dict[Path, FileChange] = {}
    for change in sorted(changes, key=_urgency):
        path = Path(os.path.realpath(change.path))
        if wanted.setdefault(path, change).new != change.new:
            raise _refusal(path, "two links to it need different fixes")
    return wanted


def _urgency(change: FileChange) -> tuple[bool, bool]:
    """New files and new macros come first, so that no file ever uses one that is missing."""
    gains_macro = change.new.count(b"define") > (change.old or b"").count(b"define")
    return change.old is not None, not gains_macro


def _is_due(path: Path, change: FileChange) -> bool:
    """False if another run has made this very change. Raises if the change cannot be made."""
    with _explained(path):
        if path.exists() and not path.is_file():
            raise _refusal(path, "it is not a regular file")
        present = path.read_bytes() if path.exists() else None
    if present == change.new:
        return False
    if present != change.old:
        raise _refusal(path, "it changed since it was read")
    # A rename needs only the folder's permission, but the file's own states its owner's wish.
    if present is not None and not os.access(path, os.W_OK):
        raise _refusal(path, "it is read-only")
    return True


def _prepare(pending: dict[Path, FileChange], stage: Staging) -> dict[Path, Path]:
    """Writes each file's next version beside it. Hard links that change alike stay linked."""
    copies: dict[Path, Path] = {}
    written: dict[tuple[int, int, bytes], Path] = {}
    for path, change in pending.items():
        with _explained(path):
            copy = copies[path] = stage.name_in(path.parent)
            if change.old is None:
                path.parent.mkdir(parents=True, exist_ok=True)
                _write_copy(copy, change.new, like=None)
                continue
            status = path.stat()
            twin = written.setdefault((status.st_dev, status.st_ino, change.new), copy)
            if twin == copy:
                _write_copy(copy, change.new, like=path)
            else:
                copy.hardlink_to(twin)
    return copies


def _write_copy(copy: Path, data: bytes, like: Path | None) -> None:
    with copy.open("xb") as file:
        if like:
            status = like.stat()
            for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
                with suppress(OSError):  # Only root may give a file away.
                    os.chown(copy, owner, group)
            # Before the write, which then moves the time stamp for build tools to see.
            shutil.copystat(like, copy)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _explained(path: Path, state: str = _NOTHING_WRITTEN) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _refusal(path, error.strerror or str(error), state) from error


def _refusal(path: Path, cause: str, state: str = _NOTHING_WRITTEN) -> CcclFixError:
    return CcclFixError(f"cannot write {os.path.relpath(path)}: {cause} ({state})")
