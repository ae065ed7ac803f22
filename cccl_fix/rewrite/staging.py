"""Temporary files in the user's tree, which one run owns at a time and the next one sweeps up."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_PREFIX = ".cccl-fix-"
_SUFFIX = ".tmp"
_RANDOM_BYTES = 8
_PATTERN = _PREFIX + "[0-9a-f]" * 2 * _RANDOM_BYTES + _SUFFIX
# Lists the folders that hold temporary files, so that no run has to search the whole tree.
_JOURNAL = f"{_PREFIX}journal{_SUFFIX}"


class Staging:
    def __init__(self) -> None:
        self.names: list[Path] = []

    def name_in(self, folder: Path) -> Path:
        """An unused name. A file that still has it when the staging ends is removed."""
        self.names.append(folder / f"{_PREFIX}{os.urandom(_RANDOM_BYTES).hex()}{_SUFFIX}")
        return self.names[-1]


@contextmanager
def staging(root: Path, folders: set[Path]) -> Iterator[Staging]:
    """Waits for other runs in the project at `root`, and allows temporary files in `folders`."""
    journal = root / _JOURNAL
    stage = Staging()
    with _locked(root):
        for folder in folders.union(_listed_folders(journal)):
            with suppress(OSError):
                _remove(folder.glob(_PATTERN))
        _remove([journal])
        try:
            if folders:
                # The root may be closed to a user who can write further down.
                with suppress(OSError), journal.open("xb") as file:
                    file.write(b"\0".join(os.fsencode(os.path.relpath(f, root)) for f in folders))
            yield stage
        finally:
            _remove([*stage.names, journal])


@contextmanager
def _locked(root: Path) -> Iterator[None]:
    """Locks the folder itself, which needs no lock file and ends with the process.

    Shared locks on the folders above make a run wait for one in a project nested in its own.
    """
    with ExitStack() as stack:
        for folder in (*reversed(root.parents), root):
            # Some network file systems cannot lock a folder. Each write is atomic all the same.
            with suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX if folder == root else fcntl.LOCK_SH)
        yield


def _listed_folders(journal: Path) -> list[Path]:
    with suppress(OSError):
        if journal.is_file():
            return [journal.parent / os.fsdecode(f) for f in journal.read_bytes().split(b"\0")]
    return []


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()
