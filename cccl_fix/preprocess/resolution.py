"""Finds the file that an #include names. Include roots are inferred from the files that exist."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache

from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.scans import QUOTED
from cccl_fix.workspace.layout import (
    configured_name,
    folders_of,
    is_header_template,
    is_inside,
    may_be_code,
)

_SYSTEM_HEADER = re.compile(
    r"""[a-z][a-z_0-9]* | (sys|linux|asm|bits|ext|arpa|net|netinet|experimental|crt|nvtx3)/.*
    | cooperative_groups/.* | (assert|complex|ctype|errno|fenv|float|inttypes|limits|locale|math
    | setjmp|signal|std\w+|string|strings|time|wchar|wctype|unistd|fcntl|dlfcn|pthread|sched|malloc
    | memory|alloca|features|execinfo|cxxabi|dirent|getopt|endian|omp|semaphore
    | nl_types|\w*intrin|windows|cuda
    | cuda_\w+|cudaTypedefs|cuComplex|cooperative_groups|mma|nvrtc|nvJitLink|driver_types
    | vector_types|vector_functions|builtin_types|library_types|device_\w+|math_constants)\.h""",
    re.VERBOSE,
)


Resolved = tuple[SourceFile | None, bool]
"""A file, and whether another of that name is just as near."""


@lru_cache(maxsize=1 << 14)
def is_system_header(name: str) -> bool:
    """Whether the compiler, the C library or the CUDA toolkit provides it. None is read."""
    return _SYSTEM_HEADER.fullmatch(name) is not None


def nearest(path: str, files: Sequence[SourceFile]) -> SourceFile:
    """The file that shares the most folders with `path`, and of those the shallowest."""
    return min(all_nearest(path, files), key=lambda file: file.path.count(os.sep))


def all_nearest(path: str, files: Sequence[SourceFile]) -> Sequence[SourceFile]:
    for folder in folders_of(path) if len(files) > 1 else ():
        prefix = folder + os.sep
        if found := [file for file in files if file.path.startswith(prefix)]:
            return found
    return files


def shared_folders(first: str, second: str) -> int:
    return len(set(folders_of(first)).intersection(folders_of(second)))


class Resolver:
    def __init__(
        self,
        root: str,
        listed: Sequence[SourceFile],
        include_dirs: Sequence[str],
        outer_folders: Sequence[str],
        unread: Callable[[], Iterable[str]],
        load: Callable[[str], SourceFile | None],
    ) -> None:
        """`load` gives the file at a path.

        Last of all, the paths in `unread` are tried, and `outer_folders` as include roots.
        """
        self._root = root
        self._listed = listed
        self._include_dirs = include_dirs
        self._outer_folders = outer_folders
        self._unread = unread
        self._load = load
        paths = [file.path for file in listed if file.suffix != ".py"]
        self._by_base_name = _by_base_name(paths)
        self._configured = _by_base_name(filter(is_header_template, paths), configured_name)
        self._candidates: dict[str, list[SourceFile]] = {}
        self._resolved: dict[tuple[str, str, int], Resolved] = {}

    def resolve(self, folder: str, name: str, is_quoted: int) -> Resolved:
        candidates = self._candidates.get(name)
        if candidates is not None and len(candidates) < 2 and not is_quoted:
            return candidates[0] if candidates else None, False
        key = (folder, name, is_quoted)
        if key not in self._resolved:
            found = self._load_from([folder], name) if is_quoted else None
            self._resolved[key] = (found, False) if found else self._choose(folder, name)
        return self._resolved[key]

    def _choose(self, folder: str, name: str) -> Resolved:
        if name not in self._candidates:
            self._candidates[name] = [] if is_system_header(name) else self._search(name)
        candidates = self._candidates[name]
        if len(candidates) < 2:
            return next(iter(candidates), None), False
        ending = os.sep + os.path.normpath(name)
        above = [f for f in candidates if is_inside(folder, f.path.removesuffix(ending))]
        if above[1:]:
            above = [f for f in above if not self._has_longer_name(f, ending)] or above
            return max(above, key=lambda file: len(file.path)), False
        near = all_nearest(folder + os.sep, candidates)
        best = min(near, key=lambda file: file.path.count(os.sep))
        return best, len(near) > 1 and not is_inside(folder, best.path.removesuffix(ending))

    def _has_longer_name(self, file: SourceFile, ending: str) -> bool:
        """Where code says <kernel/a.h>, the folder kernel/ is not on the include path."""
        folder = os.path.basename(file.path.removesuffix(ending))
        return folder + ending in self._names_in_brackets

    @cached_property
    def _names_in_brackets(self) -> set[str]:
        includes = (include for file in self._listed for include in file.scan.includes)
        return {name for name, marks in includes if not marks & QUOTED}

    def _search(self, name: str) -> list[SourceFile]:
        if found := self._load_from(self._include_dirs, name):
            return [found]
        if matches := self._ending_in(name, self._by_base_name):
            # In a checkout named lib, <lib/a.h> is include/lib/a.h sooner than a.h.
            if len(matches) > 1 and any(m.path == f"{self._root}/include/{name}" for m in matches):
                return [m for m in matches if m.path != f"{os.path.dirname(self._root)}/{name}"]
            return matches
        if matches := self._among_listed(name) or self._ending_in(name, self._unread_by_base_name):
            return matches
        found = self._load_from(self._outer_folders, name) if "/" in name else None
        return [found] if found else self._configured_as(name)

    def _among_listed(self, name: str) -> list[SourceFile]:
        """A file such as lib/types.def is not listed as code, but others in its folder may be."""
        folder, _, base_name = os.path.normpath(name).rpartition(os.sep)
        if not folder or may_be_code(name):
            return []
        homes = (each for each in self._folders if each.endswith(os.sep + folder))
        return list(filter(None, (self._load(os.path.join(home, base_name)) for home in homes)))

    @cached_property
    def _folders(self) -> list[str]:
        return sorted({folder for file in self._listed for folder in folders_of(file.path)})

    def _configured_as(self, name: str) -> list[SourceFile]:
        """A build may put the header that it makes in any folder."""
        paths = self._configured.get(name.rpartition("/")[2], [])
        in_place = [p for p in paths if configured_name(p).endswith(os.sep + name)]
        top = name.partition("/")[0].lower()
        own = (path for path in paths if "/" not in name or top in path.lower().split(os.sep))
        return list(filter(None, map(self._load, in_place or own)))

    def _ending_in(self, name: str, by_base_name: dict[str, list[str]]) -> list[SourceFile]:
        ending = os.sep + os.path.normpath(name)
        paths = (p for p in by_base_name.get(name.rpartition("/")[2], ()) if p.endswith(ending))
        return list(filter(None, map(self._load, paths)))

    def _load_from(self, folders: Iterable[str], name: str) -> SourceFile | None:
        found = (self._load(os.path.normpath(os.path.join(folder, name))) for folder in folders)
        return next(filter(None, found), None)

    @cached_property
    def _unread_by_base_name(self) -> dict[str, list[str]]:
        return _by_base_name(self._unread())


def _by_base_name(
    paths: Iterable[str], name_of: Callable[[str], str] = str
) -> dict[str, list[str]]:
    found = defaultdict(list)
    for path in paths:
        found[name_of(path).rpartition(os.sep)[2]].append(path)
    return found
