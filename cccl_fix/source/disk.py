"""Every read that a result depends on goes through here, so that it can be replayed or confined."""

import os
import stat
from collections.abc import Mapping

from cccl_fix.errors import CcclFixError
from cccl_fix.source.limits import FILE_BYTES

Overlay = Mapping[str, bytes | None]
"""Contents that stand in for those on disk. None means that there is no such file."""


class Disk:
    def __init__(self, overlay: Overlay, confine_to: str | None) -> None:
        self.overlay = overlay
        self._confine_to = confine_to and os.path.realpath(confine_to)
        self.reads: dict[str, bytes | None] = {}

    def read(self, path: str, *, required: bool = False) -> bytes | None:
        """A regular file's bytes, cut off just past the size limit. None if there is none.

        With `required`, a file that exists but cannot be read is an error.
        """
        if path not in self.reads:
            try:
                self.reads[path] = self.overlay[path] if path in self.overlay else self._read(path)
            except (OSError, ValueError) as error:
                if required and isinstance(error, OSError) and os.path.exists(path):
                    raise CcclFixError(f"cannot read {path}: {error.strerror}") from None
                self.reads[path] = None
        return self.reads[path]

    def allows(self, path: str) -> bool:
        return not self._confine_to or is_inside(os.path.realpath(path), self._confine_to)

    def _read(self, path: str) -> bytes | None:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or not self.allows(path):
            return None
        with open(path, "rb", buffering=0) as file:
            return file.readall() if status.st_size <= FILE_BYTES else file.read(FILE_BYTES + 1)


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
