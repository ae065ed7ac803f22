"""What the names of a project's macros start with."""

import os
import re
from collections import Counter

from cccl_fix.analysis.model import Model
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.rewrite.libraries import Libraries, Library
from cccl_fix.workspace.layout import is_inside

_PREFIX = re.compile(r"_?[A-Z][A-Z0-9]+(?=_[A-Z])")
_NOBODYS = frozenset(
    """BLOCK CHECK CUDA DEBUG DECLARE DEFINE DEVICE DISABLE ENABLE GPU HAS HAVE HIP HOST INCLUDE
    KERNEL LOG MAX MIN NO NUM TEST USE WARP WITH""".split()  # noqa: SIM905
)


class Prefixes:
    """No choice here depends on which files were named, or on the name of the checkout."""

    def __init__(self, model: Model) -> None:
        self._project = model.project
        self._libraries = model.shared(Libraries)
        self._counts: dict[tuple[str, str], Counter[str]] = {}

    def of(self, file: SourceFile) -> str:
        """The commonest in the file's library, or else a folder's name."""
        if configured := self._project.config.support_prefix:
            return configured
        library = self._libraries.of(file)
        by_folder, counts = library.prefix, self._counts_around(file, library)
        prefix = max(sorted(counts), key=counts.__getitem__, default=by_folder)
        # A prefix may have several words.
        if by_folder.startswith(f"{prefix}_") and self._is_used(by_folder):
            return by_folder
        return prefix

    def _is_used(self, prefix: str) -> bool:
        return any(name.startswith(f"{prefix}_") for name in self._project.macros.events)

    def _counts_around(self, file: SourceFile, library: Library) -> Counter[str]:
        """A tree may hold several libraries, each with a prefix of its own."""
        owner = self._project.roles.owner(file.path)
        if not library.is_public:
            return self._count(owner, "")
        above = os.path.dirname(library.folder)
        return self._count(owner, library.folder) or self._count(owner, above)

    def _count(self, owner: str, folder: str) -> Counter[str]:
        """In how many of a project's headers there each prefix starts a macro."""
        if (owner, folder) not in self._counts:
            project = self._project
            headers = (f for f in project.listed if f.is_header and is_inside(f.path, folder))
            own = (header for header in headers if project.roles.owner(header.path) == owner)
            self._counts[owner, folder] = Counter(p for h in own for p in _prefixes_in(h))
        return self._counts[owner, folder]


def _prefixes_in(file: SourceFile) -> set[str]:
    matches = (_PREFIX.match(name) for name in file.macro_names if not _is_guard(name))
    return {match[0] for match in matches if match} - _NOBODYS


def _is_guard(name: str) -> bool:
    """An include guard starts with a folder's or a file's name as often as with the project's."""
    return name.strip("_").endswith(("_H", "_HH", "_HPP", "_CUH", "_HXX", "_INCLUDED"))
