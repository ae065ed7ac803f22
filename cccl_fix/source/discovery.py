"""Finds a project's root and its files."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from cccl_fix.config import Config, read_config
from cccl_fix.errors import CcclFixError
from cccl_fix.source.disk import Disk, is_inside
from cccl_fix.source.files import HEADER_SUFFIXES, SOURCE_SUFFIXES

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_CODE_SUFFIXES = HEADER_SUFFIXES | SOURCE_SUFFIXES
_TOOL_FOLDERS = frozenset({".git", ".hg", ".svn", "node_modules", "__pycache__", "CMakeFiles"})
_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})
_LOOKS_LIKE_A_HEADER = re.compile(
    rb'#[ \t]*(?:include[ \t]*[<"]|pragma[ \t]+once|define[ \t]+[A-Z_]{2})|__global__.*\('
)

_IgnoreRules = tuple[tuple[str, "GitIgnoreSpec"], ...]


class Layout(Struct, frozen=True):
    root: str
    is_anchored: bool
    """Whether a configuration file or git marks the root, rather than the paths named."""
    config: Config
    named: tuple[str, ...]


class Listing(Struct):
    files: dict[str, bytes]
    """The C++, CUDA and Python files that can matter, by real path."""
    submodules: list[str]


def locate(paths: Sequence[str | os.PathLike[str]]) -> Layout:
    for path in paths:
        if not os.path.exists(path):
            raise CcclFixError(f"{os.fspath(path)}: no such file or folder")
        if not os.path.isdir(path) and not os.path.isfile(path):
            raise CcclFixError(f"{os.fspath(path)}: not a regular file or a folder")
    named = tuple(sorted({os.path.realpath(path) for path in paths or (".",)}))
    common = Path(
        os.path.commonpath([p if os.path.isdir(p) else os.path.dirname(p) for p in named])
    )
    for folder in (common, *common.parents):
        config = read_config(folder)
        if config or (folder / ".git").exists():
            return Layout(str(folder), True, config or Config(), named)
    return Layout(str(common), False, Config(), named)


def may_be_code(path: str) -> bool:
    suffix = os.path.splitext(path)[1].lower()
    return suffix in _CODE_SUFFIXES or suffix in ("", ".py")


def list_files(layout: Layout, disk: Disk) -> Listing:
    """Walks the root, obeying .gitignore. A path that is named is taken even if it is ignored."""
    walker = _Walker(layout, disk)
    paths = set(walker.walk(layout.root, walker.rules_in(layout.root, ".git/info/exclude")))
    for named in layout.named:
        if not os.path.isdir(named):
            paths.add(named)
        elif named not in walker.visited:
            paths.update(walker.walk(named, ()))
    paths.update(path for path in disk.overlay if is_inside(path, layout.root))
    files = {}
    for path in sorted(filter(may_be_code, paths)):
        data = disk.read(
            path, required="." in os.path.basename(path) and is_named(path, layout.named)
        )
        if data and _can_matter(path, data):
            files[path] = data
        else:
            del disk.reads[path]
    return Listing(files, sorted(walker.submodules))


def is_named(path: str, named: Sequence[str]) -> bool:
    return any(is_inside(path, place) for place in named)


def glob_matcher(globs: Sequence[str], *bases: str) -> Callable[[str], bool]:
    """Matches paths against globs in .gitignore's syntax, relative to any of `bases`."""
    if not globs:
        return lambda _: False
    try:
        spec = _compile([glob.removeprefix("./") for glob in globs])
    except ValueError as error:
        raise CcclFixError(f"bad glob: {error}") from None
    return lambda path: any(
        spec.match_file(os.path.relpath(path, base)) for base in bases if is_inside(path, base)
    )


def _compile(lines: Sequence[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines)


def _can_matter(path: str, data: bytes) -> bool:
    suffix = os.path.splitext(path)[1].lower()
    if suffix == ".py":
        return any(word in data for word in (b"load_inline", b"#include", b"_Z"))
    if suffix:
        return True
    is_text = b"\0" not in data and not data.startswith(b"#!")
    return is_text and _LOOKS_LIKE_A_HEADER.search(data) is not None


class _Walker:
    def __init__(self, layout: Layout, disk: Disk) -> None:
        self._layout = layout
        self._disk = disk
        self.visited: set[str] = set()
        self.submodules: set[str] = set()

    def rules_in(self, folder: str, name: str) -> _IgnoreRules:
        data = self._disk.read(os.path.join(folder, name)) or b""
        lines = data.decode("utf-8-sig", "replace").splitlines()
        patterns = [line for line in lines if line.strip() and not line.startswith("#")]
        try:
            return ((folder, _compile(patterns)),) if patterns else ()
        except ValueError:  # Git passes over a malformed line and obeys the rest.
            return ((folder, _compile(list(filter(_is_pattern, patterns)))),)

    def walk(self, top: str, rules: _IgnoreRules) -> Iterator[str]:
        """Links to folders are not followed: what they lead to is found at its real path."""
        waiting = [(top, rules)]
        while waiting:
            folder, rules = waiting.pop()
            entries = {entry.name: entry for entry in self._entries(folder)}
            if folder != top and not _ENVIRONMENT_MARKS.isdisjoint(entries):
                continue
            self.visited.add(folder)
            if ".git" in entries and folder != self._layout.root:
                self.submodules.add(folder)
            if ".gitignore" in entries:
                rules = self.rules_in(folder, ".gitignore") + rules
            for name, entry in entries.items():
                if entry.is_dir(follow_symlinks=False):
                    if name not in _TOOL_FOLDERS and not _is_ignored(entry.path + "/", rules):
                        waiting.append((entry.path, rules))
                elif may_be_code(name) and not _is_ignored(entry.path, rules):
                    yield os.path.realpath(entry.path) if entry.is_symlink() else entry.path

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(folder))
        except OSError as error:
            if is_named(folder, self._layout.named):
                raise CcclFixError(f"cannot read {folder}: {error.strerror}") from None
            return []


def _is_pattern(line: str) -> bool:
    try:
        _compile([line])
    except ValueError:
        return False
    return True


def _is_ignored(path: str, rules: _IgnoreRules) -> bool:
    for folder, spec in rules:
        verdict = spec.check_file(path[len(folder) :].lstrip(os.sep)).include
        if verdict is not None:
            return verdict
    return False
