"""All the code that a run reads, scanned and linked by includes and macros."""

import os
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from cccl_fix.findings import Unanalyzed
from cccl_fix.source.discovery import Listing, glob_matcher, may_be_code
from cccl_fix.source.disk import Disk, is_inside
from cccl_fix.source.files import SourceFile
from cccl_fix.source.includes import IncludeGraph
from cccl_fix.source.limits import FILE_BYTES, LimitError
from cccl_fix.source.macros import MacroTable
from cccl_fix.source.positions import line_number
from cccl_fix.source.preprocessor import Preprocessor
from cccl_fix.source.roles import Roles
from cccl_fix.source.scanning import Scan, scan_all
from cccl_fix.source.settings import Settings

_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)


class Project:
    def __init__(
        self,
        settings: Settings,
        disk: Disk,
        listing: Listing,
        embedded_in: Callable[[str, bytes], Iterable[SourceFile]],
    ) -> None:
        """`embedded_in` gives the CUDA sources inside a Python file."""
        self.settings = settings
        self.config = settings.config
        self.root = settings.layout.root
        self.disk = disk
        self.roles = Roles(settings.layout, listing.files, listing.submodules)
        is_excluded = glob_matcher(self.config.exclude, self.root)
        is_excluded_here = glob_matcher(settings.excluded_here, self.root, settings.working_folder)
        named = filter(self.roles.is_named, listing.files)

        def is_wanted(path: str) -> bool:
            return not (is_excluded(path) or is_excluded_here(path))

        self._checked = set(filter(is_wanted, named))
        self.unreadable: list[Unanalyzed] = []
        self._by_path: dict[str, SourceFile | None] = {}
        files: list[SourceFile] = []
        self.scripts = {p: data for p, data in listing.files.items() if p.lower().endswith(".py")}
        """The Python files that may build, include or look up something."""
        scans = scan_all(
            [
                b"" if path in self.scripts or len(data) > FILE_BYTES else data
                for path, data in listing.files.items()
            ]
        )
        for (path, data), scan in zip(listing.files.items(), scans, strict=True):
            if path in self.scripts:
                files += self._embedded(path, data, embedded_in) if b"load_inline" in data else []
            elif file := self._scan(path, data, scan):
                files.append(file)
        self.listed = frozenset(files)
        outer = [str(folder) for folder in Path(self.root).parents[:4]]
        outer = [] if settings.layout.is_anchored else outer
        self.includes = IncludeGraph(files, self.config.include_dirs, outer, self.load)
        self.files = self.includes.files
        odd = (file.path for file in self.files if not may_be_code(file.path))
        self._checked.update(p for p in filter(self.roles.is_named, odd) if is_wanted(p))
        self.roles.wider_root = self._own_include_root(outer) if outer else ""
        self._index: dict[bytes, list[SourceFile]] = defaultdict(list)
        for file in self.files:
            for word in file.words():
                self._index[word].append(file)
        self.command_line = command_line = SourceFile(
            "<command line>", _as_directives(self.config.defines)
        )
        fallbacks = SourceFile("<nv/target>", _read_beside("fallback_macros.h"))
        self.macros = MacroTable([*self.files, command_line, fallbacks])
        self.preprocessor = Preprocessor(self.macros, self.includes, command_line, fallbacks)

    def load(self, path: str) -> SourceFile | None:
        if path not in self._by_path:
            data = self.disk.read(path)
            real = path if data is None else os.path.realpath(path)
            if real != path:
                self._by_path[path] = self.load(real)
            else:
                self._by_path[path] = None if data is None else self._scan(path, data)
        return self._by_path[path]

    def files_with(self, words: Iterable[str]) -> list[SourceFile]:
        """The files whose code, comments and strings aside, has one of these words."""
        lists = [found for word in words if (found := self._index.get(word.encode("latin-1")))]
        if len(lists) == 1:
            return lists[0]
        return sorted(set().union(*lists), key=lambda file: file.bit)

    def is_checked(self, path: str) -> bool:
        """Whether the user asked about this file. Only such files are reported or rewritten."""
        return path in self._checked

    def is_own(self, path: str) -> bool:
        return path in self._checked and not self.roles.is_vendored(path)

    @cached_property
    def own_files(self) -> list[SourceFile]:
        return [file for file in self.files if self.is_own(file.path)]

    def missing_dependencies(self) -> tuple[str, ...]:
        """The top folders, or the names, of the headers that are included and were not found."""
        missing = {
            include.name.split("/")[0] if include.name[0] != "." else include.name
            for file in self.own_files
            for include in self.includes.of[file]
            if not include.target
            and not include.is_system
            and include.name != "nv/target"
            and self.preprocessor.presence(file, include.directive.arm).usually
        }
        return tuple(sorted(missing))

    def _own_include_root(self, folders: list[str]) -> str:
        includes = (include for file in self.listed for include in self.includes.of[file])
        tops = {
            i.name.partition("/")[0] for i in includes if i.target in self.listed and "/" in i.name
        }
        roots = (
            f for f in folders if any(is_inside(self.root, os.path.join(f, top)) for top in tops)
        )
        return next(roots, "")

    def _embedded(
        self, path: str, data: bytes, embedded_in: Callable[[str, bytes], Iterable[SourceFile]]
    ) -> list[SourceFile]:
        try:
            _refuse_unreadable(data)
            return list(embedded_in(path, data))
        except LimitError as error:
            self.unreadable.append(Unanalyzed(path, 1, str(error)))
            return []

    def _scan(self, path: str, data: bytes, scan: Scan | None = None) -> SourceFile | None:
        self._by_path[path] = None
        try:
            _refuse_unreadable(data)
            file = SourceFile(path, data, scan)
        except LimitError as error:
            self.unreadable.append(Unanalyzed(path, 1, str(error)))
            return None
        if file.mentions("<<<") and (marker := _CONFLICT.search(file.code)):
            line = line_number(data, marker.start())
            self.unreadable.append(Unanalyzed(path, line, "it has merge conflict markers"))
            return None
        self._by_path[path] = file
        return file


def _refuse_unreadable(data: bytes) -> None:
    if len(data) > FILE_BYTES:
        raise LimitError(f"it is larger than {FILE_BYTES >> 20} MiB")
    zeros = {data[:8:2].count(0), data[1:8:2].count(0)}
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or zeros == {0, 4}:
        raise LimitError("it is saved as UTF-16, which nvcc does not read; save it as UTF-8")
    if b"\0" in data[:4096]:
        raise LimitError("it is a binary file")
    if b"\n" not in data and b"\r" in data.strip():
        raise LimitError("its lines end in CR alone; save it with LF or CRLF")


def _as_directives(defines: Iterable[str]) -> bytes:
    pairs = (define.partition("=") for define in defines)
    lines = (f"#define {name} {value if equals else 1}\n" for name, equals, value in pairs)
    return os.fsencode("".join(lines))


def _read_beside(name: str) -> bytes:
    return Path(__file__).with_name(name).read_bytes()
