"""Splits a tree into libraries, and tells how a file includes a header with no new -I."""

import os
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import Include
from cccl_fix.preprocess.resolution import nearest
from cccl_fix.workspace.layout import folders_of, is_inside

_PARTS_OF_A_LIBRARY = frozenset(
    {"detail", "details", "internal", "impl", "util", "utils", "common"}
)
SOURCE_FOLDERS = frozenset({"src", "csrc", "source"})


class Library(NamedTuple):
    """A folder of headers that are installed together."""

    folder: str
    owner: str
    """The root of the project or dependency that it is a part of."""
    is_public: bool = False


class Libraries:
    """No choice here depends on which files were named, or on the name of the checkout."""

    def __init__(self, model: Model) -> None:
        self._project = model.project
        self._is_anchored = model.project.settings.layout.is_anchored
        self._holding: dict[SourceFile, Library] = {}
        self._files: dict[Library, int] = {}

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

    def files_of(self, library: Library) -> int:
        """All in its folder but tests and other projects' code, as a bit mask."""
        if library not in self._files:
            project, main_header = self._project, f"{library.folder}."
            self._files[library] = sum(
                file.bit
                for file in project.listed
                if is_inside(file.path, library.folder) or file.path.startswith(main_header)
                if project.roles.owner(file.path) == library.owner and not project.is_test(file)
            )
        return self._files[library]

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
        return Library(folder, self._project.roles.owner(file.path))

    def _under_include_root(self, top: str, file: SourceFile) -> Library | None:
        name, *below = os.path.relpath(file.path, top).split(os.sep)
        is_conventional = os.path.basename(top) == "include"
        if not below:
            name = os.path.splitext(name)[0]  # mylib.h belongs with mylib/.
        folder = os.path.join(top, name)
        if not is_conventional and (not below or name not in self._include_roots[top]):
            return None
        owner = self._project.roles.owner(file.path)
        if name in _PARTS_OF_A_LIBRARY or not (below or folder in self._folders_with_code):
            return Library(top, owner, True) if is_conventional else None
        return Library(folder, owner, True)

    def is_installed(self, library: Library) -> bool:
        """Sources may include their own headers by a folder's name too, as in src/jit/."""
        folders = os.path.relpath(library.folder, self._project.root).split(os.sep)
        return library.is_public and ("include" in folders or SOURCE_FOLDERS.isdisjoint(folders))

    def component(self, library: Library) -> str:
        """The folder that holds its src/ or include/, and so is built as one. Else the root."""
        for folder in (library.folder, *folders_of(library.folder)):
            if folder == library.owner:
                break
            if os.path.basename(folder) in (*SOURCE_FOLDERS, "include"):
                return os.path.dirname(folder)
        return library.owner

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
        """With its quotes, as the file or its neighbours write such names, or else relative."""
        for include in self._project.includes.of[file]:
            name, target = include.name, include.target
            if target and "/" in name and target.path.endswith("/" + name):
                top = target.path[: -len(name)]
                is_relative = include.is_quoted and os.path.dirname(file.path) + "/" == top
                if header.startswith(top + name.split("/")[0] + "/") and not is_relative:
                    name = header.removeprefix(top)
                    return _as_source(f'"{name}"' if include.is_quoted else f"<{name}>")
        if near := self._searched_include(file, header):
            return _as_source(f'"{near.name}"' if near.is_quoted else f"<{near.name}>")
        return _as_source(f'"{os.path.relpath(header, os.path.dirname(file.path))}"')

    def _searched_include(self, file: SourceFile, header: str) -> Include | None:
        """The nearest include of it in the file's library, if that is found through a -I."""
        graph, target = self._project.includes, self._project.by_key.get(header)
        if target is None:
            return None
        near = graph.members(graph.seen_by(target) & self.files_of(self.holding(file)))
        includes = {other: i for other in near for i in graph.of[other] if i.target is target}
        if not includes:
            return None
        include = includes[nearest(file.path, list(includes))]
        beside = os.path.normpath(os.path.join(os.path.dirname(include.file.path), include.name))
        is_relative = include.is_quoted and beside == header
        return None if is_relative or not header.endswith("/" + include.name) else include


def _as_source(path: str) -> str:
    return os.fsencode(path).decode("latin-1")
