"""Where a generated header goes, and how a file includes it with no new -I."""

import os
import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.workspace.layout import is_inside

_DEFAULT_PREFIX = "CCCL_FIX"
_PARTS_OF_A_LIBRARY = frozenset(
    {"detail", "details", "internal", "impl", "util", "utils", "common"}
)
SOURCE_FOLDERS = frozenset({"src", "csrc", "source"})


class Library(NamedTuple):
    """A folder of headers that are installed together."""

    folder: str
    prefix: str
    """Its name as the start of a macro's, for a project that has no macros to go by."""
    is_public: bool = False


class Libraries:
    """No choice here depends on which files were named, or on the name of the checkout."""

    def __init__(self, model: Model) -> None:
        self._project = model.project
        self._is_anchored = model.project.settings.layout.is_anchored
        self._holding: dict[SourceFile, Library] = {}

    def of(self, file: SourceFile) -> Library:
        """A file that is not installed uses the library whose headers it already includes."""
        library = self.holding(file)
        if not library.is_public:
            owner = self._project.roles.owner
            targets = filter(None, (i.target for i in self._project.includes.of[file]))
            used = {self.holding(t) for t in targets if owner(t.path) == owner(file.path)}
            library = min((other for other in used if other.is_public), default=library)
        return library

    def holding(self, file: SourceFile) -> Library:
        if file not in self._holding:
            self._holding[file] = self._find(file)
        return self._holding[file]

    def _find(self, file: SourceFile) -> Library:
        root = self._project.root
        for folder in map(str, Path(file.path).parents):
            if self._is_anchored and not is_inside(folder, root):
                break
            is_include_root = os.path.basename(folder) == "include" or folder in self._include_roots
            if is_include_root and (library := self._under_include_root(folder, file)):
                return library
            if folder == self._project.roles.owner(file.path) != root:
                break
        folder = os.path.dirname(file.path)
        while folder != root and os.path.basename(folder) not in SOURCE_FOLDERS:
            parent = os.path.dirname(folder)
            holds_more = (
                parent in self._folders_with_code or os.path.basename(parent) in SOURCE_FOLDERS
            )
            if parent == root or not holds_more or not is_inside(parent, root):
                break
            folder = parent
        return Library(folder, _DEFAULT_PREFIX)

    def _under_include_root(self, top: str, file: SourceFile) -> Library | None:
        name, *below = os.path.relpath(file.path, top).split(os.sep)
        is_conventional = os.path.basename(top) == "include"
        if not below:
            name = os.path.splitext(name)[0]  # mylib.h belongs with mylib/.
        folder = os.path.join(top, name)
        if not is_conventional and (not below or name not in self._include_roots[top]):
            return None
        if name in _PARTS_OF_A_LIBRARY or not (below or folder in self._folders_with_code):
            return Library(top, _DEFAULT_PREFIX, True) if is_conventional else None
        prefix = re.sub(r"[^A-Z0-9]+", "_", name.upper()).strip("_")
        is_checkout = self._is_anchored and folder == self._project.root
        is_usable = prefix[:1].isalpha() and not is_checkout
        return Library(folder, prefix if is_usable else _DEFAULT_PREFIX, True)

    @cached_property
    def _folders_with_code(self) -> set[str]:
        return {os.path.dirname(file.path) for file in self._project.listed}

    @cached_property
    def _include_roots(self) -> dict[str, set[str]]:
        """The folders from which a library includes its own headers, as <mylib/a.h>."""
        roots: dict[str, set[str]] = {}
        for file in self._project.listed:
            for include in self._project.includes.of[file]:
                name, target = include.name, include.target
                if target and "/" in name and target.path.endswith("/" + name):
                    top, first = target.path[: -len(name) - 1], name.split("/")[0]
                    if file.path.startswith(f"{top}/{first}/"):
                        roots.setdefault(top, set()).add(first)
        return roots

    def header_name(self, file: SourceFile, header: str) -> str:
        """With its quotes, as the file names the headers beside that one, or else relative."""
        for include in self._project.includes.of[file]:
            name, target = include.name, include.target
            if target and "/" in name and target.path.endswith("/" + name):
                top = target.path[: -len(name)]
                is_relative = include.is_quoted and os.path.dirname(file.path) + "/" == top
                if header.startswith(top + name.split("/")[0] + "/") and not is_relative:
                    name = header.removeprefix(top)
                    return _as_source(f'"{name}"' if include.is_quoted else f"<{name}>")
        return _as_source(f'"{os.path.relpath(header, os.path.dirname(file.path))}"')


def _as_source(path: str) -> str:
    return os.fsencode(path).decode("latin-1")
