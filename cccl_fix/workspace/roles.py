"""Which files are the project's own library code, and which are passed over."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

from cccl_fix.workspace.layout import SOURCE_SUFFIXES, Layout, folders_of, is_inside, suffix_of
from cccl_fix.workspace.listing import Listing

_VENDOR_FOLDER = re.compile(
    r"(third|3rd)[-_]?party|_?deps|extern(als?)?|vendor(ed)?|submodules|site-packages", re.I
)
_PROGRAM_FOLDER = re.compile(
    r"(unit[-_]?|g)?tests?|testing|examples?|samples?|demos|bench(es|marks?)?", re.I
)
_PROGRAM_FILE = re.compile(r"(test|bench|benchmark)_.*|.*_(test|tests|bench|benchmark)\.\w+", re.I)

# A file by which a copy of CCCL or CUTLASS is known, and the folders that such copies hold.
_LIBRARY_MARKS: tuple[str, ...] = (
    "/cub/cub.cuh",
    "/thrust/version.h",
    "/cuda/std/version",
    "/nv/target",
)
_LIBRARY_MARKS += ("/cutlass/cutlass.h", "/cute/config.hpp")
_LIBRARY_PARTS = frozenset({"cub", "thrust", "cuda", "nv", "cccl", "cutlass", "cute", "include"})
_CHECKOUT_PARTS = ({"libcudacxx", "cub"}, {"include", "tools"})


class Roles:
    """Answers by paths alone."""

    def __init__(self, layout: Layout, paths: Collection[str], listing: Listing) -> None:
        self._root = layout.root
        self._is_anchored = layout.is_anchored
        self.wider_root = ""
        """Where nothing marks the root: the folder from which the code includes its own headers."""
        self._named = frozenset(layout.named)
        self._stops = self._named | {layout.root}
        self._asked = set(layout.named)
        self._by_folder: dict[tuple[str, str], bool] = {}
        self._owners: dict[str, str] = {}
        self._vendor_folders = listing.submodules | listing.repositories
        self._vendor_folders |= self._nested_libraries(paths)
        self.unfollowed_links = self._follow(listing.links)
        """Those in the paths named that lead out of the project."""

    def _follow(self, links: dict[str, str]) -> list[str]:
        """What a link in a named folder leads to is asked about too, if the project holds it."""
        waiting, outward = dict(links), []
        while named := [link for link in waiting if self._is_below(link, self._asked)]:
            for link in named:
                target = waiting.pop(link)
                if not is_inside(target, self._root):
                    outward.append(link)
                elif not is_inside(link, target):
                    self._asked.add(target)
        return sorted(outward)

    @staticmethod
    def _is_below(path: str, folders: set[str]) -> bool:
        return not folders.isdisjoint(folders_of(path))

    def is_named(self, path: str) -> bool:
        key = ("named", path.rpartition(os.sep)[0])
        if key not in self._by_folder:
            self._by_folder[key] = self._is_below(path, self._asked)
        return self._by_folder[key] or path in self._asked

    def owner(self, path: str) -> str:
        """The root of the project or dependency that the file is a part of."""
        folder = path.rpartition(os.sep)[0]
        if folder not in self._owners:
            if is_inside(path, self._root):
                below = self._folders_below(path, {self._root})
                self._owners[folder] = next(filter(self._is_vendor_folder, below), self._root)
            else:
                is_own = self.wider_root and is_inside(path, self.wider_root)
                self._owners[folder] = self._root if is_own else ""
        return self._owners[folder]

    def is_vendored(self, path: str) -> bool:
        return self._has_unnamed_folder(path, "vendor", self._is_vendor_folder)

    def is_program(self, path: str, is_header: bool) -> bool | None:
        """Whether it is a test, an example or a benchmark. None if it is only if it has `main`."""
        if self._has_unnamed_folder(path, *self._program_folders(is_header)):
            return True
        if is_header or any(map(_is_program_folder, self._named_folders(path))):
            return False
        return True if _PROGRAM_FILE.fullmatch(os.path.basename(path)) else None

    def folder_to_name(self, path: str, is_header: bool) -> str:
        """The outermost folder for which the file is passed over, if any."""
        _, is_program_folder = self._program_folders(is_header)
        unnamed = self._folders_below(path, self._stops)
        return min(
            (f for f in unnamed if self._is_vendor_folder(f) or is_program_folder(f)), default=""
        )

    def _program_folders(self, is_header: bool) -> tuple[str, Callable[[str], bool]]:
        if is_header:
            return "program's header", self._holds_headers_of_programs
        return "program", _is_program_folder

    def _holds_headers_of_programs(self, folder: str) -> bool:
        """What lies under include/ is installed, whatever its folder is called."""
        above = (f for f in folders_of(folder) if not self._is_anchored or is_inside(f, self._root))
        return _is_program_folder(folder) and "include" not in map(os.path.basename, above)

    def _has_unnamed_folder(self, path: str, kind: str, is_of_kind: Callable[[str], bool]) -> bool:
        key = (kind, path.rpartition(os.sep)[0])
        if key not in self._by_folder:
            self._by_folder[key] = any(map(is_of_kind, self._folders_below(path, self._stops)))
        return self._by_folder[key]

    def _named_folders(self, path: str) -> list[str]:
        """The folder named for this file and those above it in the project."""
        inside = [folder for folder in folders_of(path) if is_inside(folder, self._root)]
        named = next((i for i, folder in enumerate(inside) if folder in self._named), len(inside))
        return inside[named:]

    @staticmethod
    def _folders_below(path: str, stops: Collection[str]) -> Iterator[str]:
        for folder in folders_of(path):
            if folder in stops:
                return
            yield folder

    def _is_vendor_folder(self, folder: str) -> bool:
        name = os.path.basename(folder)
        return folder in self._vendor_folders or _VENDOR_FOLDER.fullmatch(name) is not None

    def _nested_libraries(self, paths: Collection[str]) -> set[str]:
        """Copies of CCCL and CUTLASS, if the project has library code of its own beside them."""
        marked = {os.path.dirname(path) for path in paths if path.endswith(_LIBRARY_MARKS)}
        marked = {folder.removesuffix("/std") for folder in marked}
        if not marked:
            return set()
        children: dict[str, set[str]] = defaultdict(set)
        code = [path for path in paths if not path.endswith(".py")]
        for path in code:
            while is_inside(path, self._root) and path != self._root:
                path, name = os.path.split(path)
                if name in children[path]:
                    break
                children[path].add(name)
        home_of = {folder: self._home(folder, children) for folder in marked}
        homes = set(home_of.values())
        alike: dict[tuple[str, bool], list[str]] = defaultdict(list)
        for path in code if self._root not in homes else ():
            alike[path.rpartition(os.sep)[0], _is_source(path)].append(path)
        own = [path for same in alike.values() if self._is_beside(same[0], homes) for path in same]
        if not own:
            return set()
        # A fork keeps the library where its makers do, at the top or directly under include/.
        tops = (self._root, os.path.join(self._root, "include"))
        forked = {home for folder, home in home_of.items() if os.path.dirname(folder) in tops}
        size = sum(self._is_below(path, forked) for path in code)
        return homes if self._is_another_project(own, size) else homes - forked

    def _is_beside(self, path: str, homes: set[str]) -> bool:
        """Whether it is in no copy of a library, no dependency and no program's folder."""
        _, is_program_folder = self._program_folders(not _is_source(path))
        return not any(
            folder in homes or self._is_vendor_folder(folder) or is_program_folder(folder)
            for folder in self._folders_below(path, {self._root})
        )

    def _is_another_project(self, own: list[str], size: int) -> bool:
        """Whether these files are more than the sources that a fork of `size` files may add.

        They are if they have more headers than the fork, or any that lies apart from all sources.
        """
        with_sources = {os.path.dirname(path) for path in own if _is_source(path)}
        headers = [path for path in own if not _is_source(path)]
        return len(headers) > size or any(
            os.path.dirname(header) not in with_sources
            and with_sources.isdisjoint(self._folders_below(header, {self._root}))
            for header in headers
        )

    def _home(self, folder: str, children: dict[str, set[str]]) -> str:
        """The outermost folder that holds nothing but this copy."""
        for parent in folders_of(folder):
            parts = {name for name in children[parent] if not _PROGRAM_FOLDER.fullmatch(name)}
            if folder == self._root or not parts:
                break
            if any(checkout <= parts for checkout in _CHECKOUT_PARTS):
                return parent
            if len(parts) > 1 and not parts <= _LIBRARY_PARTS:
                break
            folder = parent
        return folder


def _is_source(path: str) -> bool:
    return suffix_of(path) in SOURCE_SUFFIXES


def _is_program_folder(folder: str) -> bool:
    return _PROGRAM_FOLDER.fullmatch(os.path.basename(folder)) is not None
