"""All the code that a run reads, scanned and linked by includes and macros."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

from cccl_fix.findings import Unanalyzed
from cccl_fix.preprocess.backends import hip_only_files
from cccl_fix.preprocess.contents import Contents, Script
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import IncludeGraph
from cccl_fix.preprocess.macros import MacroPool, MacroTable
from cccl_fix.preprocess.missing import missing_dependencies
from cccl_fix.preprocess.pasting import Pasting
from cccl_fix.preprocess.preprocessor import Preprocessor
from cccl_fix.preprocess.resolution import Resolver
from cccl_fix.preprocess.word_index import WordIndex
from cccl_fix.workspace.build_files import BuildFiles
from cccl_fix.workspace.disk import Disk
from cccl_fix.workspace.globs import glob_matcher
from cccl_fix.workspace.layout import is_header_template, is_inside, may_be_code
from cccl_fix.workspace.listing import Listing
from cccl_fix.workspace.roles import Roles
from cccl_fix.workspace.settings import Settings


class Sources(Protocol):
    contents: dict[str, Contents]
    macros: MacroPool
    words: WordIndex

    def scan(self, paths: Sequence[str]) -> None: ...

    def sources_in(self, path: str, *, is_included: bool) -> list[SourceFile]: ...


class Project:
    def __init__(self, settings: Settings, disk: Disk, listing: Listing, sources: Sources) -> None:
        self.settings = settings
        self.config = settings.config
        self.root = settings.layout.root
        self.disk = disk
        self.build_files = BuildFiles(disk, self.root)
        self.listing = listing
        self._sources = sources
        self.contents = sources.contents
        paths = listing.paths()
        sources.scan(paths)
        paths = [path for path in paths if self.contents[path].is_code]
        self.roles = Roles(settings.layout, paths, listing)
        self._by_path: dict[str, SourceFile | None] = {}
        listed: list[SourceFile] = []
        for path in paths:
            found = sources.sources_in(path, is_included=False)
            self._by_path[path] = found[0] if found and found[0].key == path else None
            listed += found
        self.listed = frozenset(listed)
        outer = [str(folder) for folder in Path(self.root).parents[:4]]
        outer = [] if settings.layout.is_anchored else outer
        self.includes = self._link(listed, outer)
        self.files = self.includes.files
        self.roles.wider_root = self._own_include_root(outer) if outer else ""
        odd = [file.path for file in self.files[len(listed) :] if not may_be_code(file.path)]
        self._named = self._asked_about([*paths, *odd])
        self._checked = {path for path in self._named if not is_header_template(path)}
        self.command_line = SourceFile.of("<command line>", _as_directives(self.config.defines))
        fallbacks = Path(__file__).with_name("fallback_macros.h").read_bytes()
        self.built_in = (self.command_line, SourceFile.of("<nv/target>", fallbacks))
        self.by_key = {file.key: file for file in (*self.files, *self.built_in)}
        self.macros = MacroTable(self.by_key.values(), sources.macros)
        self.preprocessor = Preprocessor(self.macros, self.includes, *self.built_in)
        self.pasting = Pasting(self.macros, lambda: self._words)
        for file in (file for file in self.files if file.scan.is_list):
            file.is_header = file.is_named_as_header and not self._is_part_of_sources(file)

    def hubs(self) -> list[object]:
        """Once these are emptied, most of it is freed, but for its files."""
        return [self.preprocessor, self.pasting, self.includes, self.macros, self]

    def _is_part_of_sources(self, listing: SourceFile) -> bool:
        includers = self.includes.members(self.includes.seen_by(listing) & ~listing.bit)
        return bool(includers) and all(
            not file.is_named_as_header and any(map(listing.mentions, file.macro_names))
            for file in includers
        )

    def _link(self, listed: list[SourceFile], outer: list[str]) -> IncludeGraph:
        listing = self.listing
        beside_links = sorted({os.path.dirname(link) for link in listing.links})
        resolver = Resolver(
            self.root,
            listed,
            self.config.include_dirs,
            [*beside_links, *outer],
            lambda: listing.in_repositories,
            self.load,
        )
        for path, names in self.settings.build.pre_includes.items():
            if source := self._by_path.get(path):
                found = (resolver.resolve(self.root, name, os.path.isabs(name)) for name in names)
                source.preceded_by = tuple(file for file, _ in found if file and file is not source)
        return IncludeGraph(listed, resolver)

    def _asked_about(self, paths: Iterable[str]) -> set[str]:
        settings = self.settings
        is_excluded = glob_matcher(self.config.exclude, self.root)
        is_excluded_here = glob_matcher(settings.excluded_here, self.root, settings.working_folder)
        named = filter(self.roles.is_named, paths)
        return {path for path in named if not is_excluded(path) and not is_excluded_here(path)}

    def load(self, path: str) -> SourceFile | None:
        if path not in self._by_path:
            self._by_path[path] = None
            if self.disk.has_file(path) and not path.lower().endswith(".py"):
                real = os.path.realpath(path)
                if real != path:
                    self._by_path[path] = self.load(real)
                elif found := self._sources.sources_in(path, is_included=True):
                    self._by_path[path] = found[0]
        return self._by_path[path]

    def files_with(self, words: Iterable[str]) -> int:
        """The files whose code, comments and strings aside, has one of these words."""
        return self._words.files_with(words)

    @cached_property
    def _words(self) -> WordIndex:
        self._sources.words.update(self.files)
        return self._sources.words

    @cached_property
    def scripts(self) -> dict[str, Script]:
        return {p: c.code for p, c in self.contents.items() if isinstance(c.code, Script)}

    @property
    def unreadable(self) -> list[Unanalyzed]:
        return [Unanalyzed(path, *c.problem) for path, c in self.contents.items() if c.problem]

    @property
    def checked_paths(self) -> set[str]:
        """The files that the user asked about. Only such files are reported or rewritten."""
        return self._checked

    def is_own(self, path: str) -> bool:
        """Whether a fix may change it. What a generator makes of an edit is not known."""
        file = self._by_path.get(path)
        return self._is_reported(path) and not (file and file.scan.is_template)

    def is_asked_about(self, path: str) -> bool:
        """Also true of a template such as config.h.in, in which nothing is reported."""
        return path in self._named and not self.roles.is_vendored(path)

    def is_test(self, file: SourceFile) -> bool:
        """Whether its path makes it a part of a test, an example or a benchmark."""
        return bool(self.roles.is_program(file.path, file.is_header))

    def is_test_source(self, file: SourceFile) -> bool:
        return not file.is_header and self.is_test(file)

    def place(self, file: SourceFile, offset: int) -> str:
        """As messages name it."""
        return f"{os.path.relpath(file.path, self.root)}:{file.line_of(offset)}"

    def _is_reported(self, path: str) -> bool:
        return path in self._checked and not self.roles.is_vendored(path)

    @cached_property
    def hip_only(self) -> int:
        return hip_only_files(self.includes, self.preprocessor)

    @cached_property
    def own_files(self) -> list[SourceFile]:
        return [
            file
            for file in self.files
            if self._is_reported(file.path) and not file.bit & self.hip_only
        ]

    def missing_dependencies(self) -> tuple[str, ...]:
        return missing_dependencies(self.own_files, self.includes, self.preprocessor, self.is_test)

    def _own_include_root(self, folders: list[str]) -> str:
        includes = (include for file in self.listed for include in self.includes.of[file])
        names = {include.name for include in includes if include.target in self.listed}
        tops = {name.partition("/")[0] for name in names if "/" in name}
        roots = (
            f for f in folders if any(is_inside(self.root, os.path.join(f, top)) for top in tops)
        )
        return next(roots, "")


def _as_directives(defines: Iterable[str]) -> bytes:
    pairs = (define.partition("=") for define in defines)
    lines = (f"#define {name} {value if equals else 1}\n" for name, equals, value in pairs)
    return os.fsencode("".join(lines))
