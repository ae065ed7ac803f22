"""Which files are the project's own library code, and which are passed over."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from cccl_fix.source.discovery import Layout
from cccl_fix.source.disk import is_inside
from cccl_fix.source.files import SourceFile

_VENDOR_FOLDER = re.compile(
    r"(third|3rd)[-_]?party|_?deps|extern(als?)?|vendor(ed)?|submodules|site-packages", re.I
)
_PROGRAM_FOLDER = re.compile(
    r"(unit[-_]?|g)?tests?|testing|examples?|samples?|demos|bench(es|marks?)?", re.I
)
_PROGRAM_FILE = re.compile(r"(test|bench|benchmark)_.*|.*_(test|tests|bench|benchmark)\.\w+", re.I)

# A file by which a copy of CCCL or CUTLASS is known, and the folders that such copies hold.
_LIBRARY_MARK = re.compile(
    r"/(cub)/cub\.cuh|/(thrust)/version\.h|/(cuda)/std/version|/(nv)/target"
    r"|/(cutlass)/cutlass\.h|/(cute)/config\.hpp"
)
_LIBRARY_PARTS = frozenset({"cub", "thrust", "cuda", "nv", "cccl", "cutlass", "cute", "include"})
_CHECKOUT_PARTS = ({"libcudacxx", "cub"}, {"include", "tools"})


class Roles:
    def __init__(self, layout: Layout, paths: Collection[str], submodules: Iterable[str]) -> None:
        self._root = layout.root
        self.wider_root = ""
        """Where nothing marks the root: the folder from which the code includes its own headers."""
        self._named = frozenset(layout.named)
        self._is_vendored: dict[str, bool] = {}
        self._vendor_folders = {*submodules}
        self._vendor_folders |= self._nested_libraries(paths)

    def is_named(self, path: str) -> bool:
        return path in self._named or any(folder in self._named for folder in _folders_of(path))

    def owner(self, path: str) -> str:
        """The root of the project or dependency that the file is a part of."""
        if not is_inside(path, self._root):
            return self._root if self.wider_root and is_inside(path, self.wider_root) else ""
        below = self._folders_below(path, {self._root})
        return next(filter(self._is_vendor_folder, below), self._root)

    def is_vendored(self, path: str) -> bool:
        folder = os.path.dirname(path)
        if folder not in self._is_vendored:
            self._is_vendored[folder] = any(
                map(self._is_vendor_folder, self._unnamed_folders(path))
            )
        return self._is_vendored[folder]

    def is_program(self, file: SourceFile, defines_main: Callable[[], bool]) -> bool:
        """Whether it is a test, an example, a benchmark or a source with `main`: not a library."""
        if any(map(_is_program_folder, self._unnamed_folders(file.path))):
            return True
        if file.is_header or any(map(_is_program_folder, self._named_folders(file.path))):
            return False
        is_test = _PROGRAM_FILE.fullmatch(os.path.basename(file.path))
        return bool(is_test) or defines_main()

    def _unnamed_folders(self, path: str) -> Iterator[str]:
        return self._folders_below(path, self._named | {self._root})

    def _named_folders(self, path: str) -> list[str]:
        """The folder named for this file and those above it in the project."""
        inside = [folder for folder in _folders_of(path) if is_inside(folder, self._root)]
        named = next((i for i, folder in enumerate(inside) if folder in self._named), len(inside))
        return inside[named:]

    @staticmethod
    def _folders_below(path: str, stops: Collection[str]) -> Iterator[str]:
        for folder in _folders_of(path):
            if folder in stops:
                return
            yield folder

    def _is_vendor_folder(self, folder: str) -> bool:
        name = os.path.basename(folder)
        return folder in self._vendor_folders or _VENDOR_FOLDER.fullmatch(name) is not None

    def _nested_libraries(self, paths: Collection[str]) -> set[str]:
        """Copies of CCCL and CUTLASS, if the project has library code of its own beside them."""
        marks = filter(None, map(_LIBRARY_MARK.search, paths))
        marked = {m.string[: m.end(m.lastindex or 0)] for m in marks if m.end() == len(m.string)}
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
        homes = {self._home(folder, children) for folder in marked}
        own = (
            path
            for path in code
            if not any(
                folder in homes or self._is_vendor_folder(folder) or _is_program_folder(folder)
                for folder in self._folders_below(path, {self._root})
            )
        )
        return homes if self._root not in homes and any(own) else set()

    def _home(self, folder: str, children: dict[str, set[str]]) -> str:
        """The outermost folder that holds nothing but this copy."""
        for parent in _folders_of(folder):
            parts = {name for name in children[parent] if not _PROGRAM_FOLDER.fullmatch(name)}
            if folder == self._root or not parts:
                break
            if any(checkout <= parts for checkout in _CHECKOUT_PARTS):
                return parent
            if len(parts) > 1 and not parts <= _LIBRARY_PARTS:
                break
            folder = parent
        return folder


def _folders_of(path: str) -> Iterator[str]:
    """From the innermost outwards."""
    while (cut := path.rfind(os.sep)) > 0:
        path = path[:cut]
        yield path


def _is_program_folder(folder: str) -> bool:
    return _PROGRAM_FOLDER.fullmatch(os.path.basename(folder)) is not None
