"""What the names of a project's macros start with."""

import os
import re
from collections import Counter

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.libraries import Libraries, Library
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.workspace.layout import is_inside

_PREFIX = re.compile(r"_?[A-Z][A-Z0-9]+(?=_[A-Z])")
_NOBODYS = frozenset(
    """BLOCK CHECK CUDA DEBUG DECLARE DEFINE DEVICE DISABLE ENABLE GPU HAS HAVE HIP HOST INCLUDE
    KERNEL LOG MAX MIN NO NUM TEST USE WARP WITH""".split()  # noqa: SIM905
)
_LEAST_SHARE = 0.25


class Prefixes:
    def __init__(self, model: Model) -> None:
        self._project = model.project
        self._libraries = model.shared(Libraries)
        self._counts: dict[tuple[str, str], Counter[str]] = {}
        self._chosen: dict[tuple[str, Library], str] = {}

    def of(self, file: SourceFile) -> str:
        key = (self._project.roles.owner(file.path), self._libraries.of(file))
        if key not in self._chosen:
            self._chosen[key] = self._project.config.support_prefix or self._choose(*key)
        return self._chosen[key]

    def _choose(self, owner: str, library: Library) -> str:
        """A tree may hold several libraries with a prefix each, but a mere folder has none."""
        above = os.path.dirname(library.folder)
        if os.path.basename(above) == "include" and not self._count(owner, above):
            return library.prefix
        overall = self._count(owner, "")
        own = _commonest(self._count(owner, library.folder)) if library.is_public else ""
        is_notable = overall[own] >= max(overall.values(), default=0) * _LEAST_SHARE
        prefix = own if own and (is_notable or own == library.prefix) else _commonest(overall)
        # A prefix may have several words.
        names = (name for name in self._project.macros.events if name.startswith(f"{prefix}_"))
        if not prefix or all(name.startswith(f"{library.prefix}_") for name in names):
            return library.prefix
        return prefix

    def _count(self, owner: str, folder: str) -> Counter[str]:
        """In how many of a project's headers there each prefix starts a macro."""
        if (owner, folder) not in self._counts:
            roles = self._project.roles
            self._counts[owner, folder] = Counter(
                prefix
                for file in self._project.listed
                if file.is_header and is_inside(file.path, folder)
                if roles.owner(file.path) == owner and not self._project.is_test(file)
                for prefix in _prefixes_in(file)
            )
        return self._counts[owner, folder]


def _commonest(counts: Counter[str]) -> str:
    return max(sorted(counts), key=counts.__getitem__, default="")


def _prefixes_in(file: SourceFile) -> set[str]:
    matches = (_PREFIX.match(name) for name in file.macro_names if not _is_guard(name))
    return {match[0] for match in matches if match} - _NOBODYS


def _is_guard(name: str) -> bool:
    """An include guard starts with a folder's or a file's name as often as with the project's."""
    return name.strip("_").endswith(("_H", "_HH", "_HPP", "_CUH", "_HXX", "_INCLUDED"))
