"""Remembers a compile while its command, its compiler and all that it read stay the same."""

import os
import shutil

from cccl_fix.proof.arguments import for_scratch
from cccl_fix.proof.results import Compiled
from cccl_fix.store.database import Database
from cccl_fix.store.encoding import encode
from cccl_fix.workspace.compile_commands import CompileCommand
from cccl_fix.workspace.disk import ABSENT, Disk, Overlay, digest_of, outside_state

_VARIABLES = ("PATH", "CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "NVCC_")
_MOST_VERSIONS = 4
_MOST_RECORDS = 256

_Versions = list[tuple[str, dict[str, bytes]]]
"""The name of each result of one command, with the digests of the files that it read."""


class Memory:
    def __init__(self, root: str | None) -> None:
        """With no root, it lasts for this run only."""
        self._database = Database(root and f"{root}\0compiled")
        self._disk = Disk((), None)
        self._versions: dict[str, _Versions] = {}
        self._results: dict[str, Compiled] = {}

    def find(self, command: CompileCommand, overlay: Overlay) -> Compiled | None:
        key = _key(command)
        for name, read in self._versions_of(key):
            if all(self.digest(path, overlay) == digest for path, digest in read.items()):
                if name not in self._results and (saved := self._database.load(name)):
                    self._results[name] = saved
                return self._results.get(name)
        return self._results.get(_name_of_failure(key, overlay))

    def keep(self, command: CompileCommand, overlay: Overlay, compiled: Compiled) -> None:
        """A failure does not tell what was read, and may be chance. So it is not saved."""
        key = _key(command)
        if compiled.failure:
            self._results[_name_of_failure(key, overlay)] = compiled
            return
        name = f"{key} {digest_of(b''.join(compiled.read.values())).hex()}"
        self._results[name] = compiled
        versions = self._versions[key] = [(name, compiled.read), *self._versions_of(key)]
        records = {name: encode(compiled), key: encode(versions[:_MOST_VERSIONS])}
        self._database.save(records, lambda names: names[:-_MOST_RECORDS])

    def digest(self, path: str, overlay: Overlay) -> bytes:
        if path not in overlay:
            return self._disk.digest(path)
        return ABSENT if (data := overlay[path]) is None else digest_of(data)

    def close(self) -> None:
        """Before each fork, and at the end. It opens again by itself."""
        self._database.close()

    def _versions_of(self, key: str) -> _Versions:
        if key not in self._versions:
            self._versions[key] = self._database.load(key) or []
        return self._versions[key]


def _key(command: CompileCommand) -> str:
    arguments = for_scratch(command)
    compiler = outside_state(shutil.which(arguments[0]) or "")
    variables = sorted(pair for pair in os.environ.items() if pair[0].startswith(_VARIABLES))
    return digest_of(os.fsencode(repr((command.directory, arguments, compiler, variables)))).hex()


def _name_of_failure(key: str, overlay: Overlay) -> str:
    return f"{key} failed {digest_of(os.fsencode(repr(sorted(overlay.items())))).hex()}"
