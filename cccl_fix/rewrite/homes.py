"""Chooses the file, and the place in it, where a missing macro is defined."""

import os
import re
from functools import cached_property
from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.libraries import Libraries
from cccl_fix.extract.embedded import EmbeddedSource
from cccl_fix.findings import Edit
from cccl_fix.preprocess.directives import Directive
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import Macro
from cccl_fix.rewrite.directives import above, at_top, below

_NAME_OF_A_HOME = re.compile(
    r"(config|macro|define|defs|qualifier|attribute|annotation|visibility|portability)s?(?![a-z])"
    r"|^(compiler|configuration)\.",
    re.I,
)
_CUDA_SPECIFIERS = ("__host__", "__device__", "__global__", "__forceinline__")


class Home(NamedTuple):
    file: SourceFile
    after: Directive | None = None
    before: Directive | None = None
    """With neither, lines go to its top."""

    def add(self, lines: str, rank: int) -> Edit:
        if self.after:
            return below(self.file, self.after, lines, rank)
        if self.before:
            return above(self.file, self.before, lines, rank)
        return at_top(self.file, lines, rank)

    @property
    def offset(self) -> int:
        return 0 if isinstance(self.file, EmbeddedSource) else self.add("", 0).start


class Homes:
    def __init__(self, model: Model) -> None:
        self._project = model.project
        self._reader = model.reader
        self._graph = model.graph
        self._libraries = model.shared(Libraries)
        self._ranked: dict[SourceFile, list[SourceFile]] = {}
        self._tops: dict[SourceFile, Home] = {}

    def of(self, file: SourceFile, offset: int) -> Home:
        """A header for macros that every build has read by the offset, or else the file itself."""
        if isinstance(file, EmbeddedSource):
            return Home(file)
        for header in self._headers_of(file):
            if header is not file and self._graph.surely_sees(file, offset, header):
                return self.inside(header)
            if header is file and self.inside(file).offset <= offset and self._is_read_last(file):
                return self.inside(file)
        return self.top_of(file)

    def inside(self, header: SourceFile) -> Home:
        """Beside its macros for CUDA's keywords, if it has any."""
        kin = self._specifier_macros.get(header)
        return Home(header, after=kin.directive) if kin else self.top_of(header)

    def beside(self, name: str, file: SourceFile, offset: int) -> Home | None:
        """Below a macro of the project's, if a fix for the file may add lines there."""
        for header, events in self._project.macros.events.get(name, {}).items():
            is_read = self._graph.surely_sees(file, offset, header)
            if is_read and self._project.is_own(header.path) and self._may_serve(header, file):
                return Home(header, after=events[-1].directive)
        return None

    def top_of(self, file: SourceFile) -> Home:
        """After the opening includes, unless one of them expands a macro of the file's own."""
        if file not in self._tops:
            top, included = Home(file), self._graph.reach(file) & ~file.bit
            early = (m for m in file.macros if m.text.strip() and m.directive.start < top.offset)
            used = next((m for m in early if self._reader.files_with([m.name]) & included), None)
            self._tops[file] = Home(file, before=used.directive) if used else top
        return self._tops[file]

    def _is_read_last(self, header: SourceFile) -> bool:
        """Whether no header that it includes could expand one of its macros too early."""
        return self.top_of(header).before is None

    def _headers_of(self, file: SourceFile) -> list[SourceFile]:
        """The best first."""
        if file not in self._ranked:
            seen = self._graph.members(self._candidates & self._graph.reach(file))
            headers = (header for header in seen if self._may_serve(header, file))
            self._ranked[file] = sorted(headers, key=lambda h: self._merit(h, file), reverse=True)
        return self._ranked[file]

    def _may_serve(self, header: SourceFile, file: SourceFile) -> bool:
        """One that includes the file may be only half read."""
        owner = self._project.roles.owner
        return (
            (header is file or not self._graph.may_see(header, file))
            and owner(header.path) == owner(file.path)
            and not header.scan.is_generated
        )

    def _merit(self, header: SourceFile, file: SourceFile) -> tuple[int, ...]:
        """The more files see it, the fewer copies of a definition there will be."""
        library = self._libraries.holding(file)
        is_near = not library.is_public or self._libraries.holding(header) == library
        signs = _has_name_of_home(header) + (header in self._specifier_macros)
        return is_near, signs, self._graph.seen_by(header).bit_count()

    @cached_property
    def _candidates(self) -> int:
        project = self._project
        return sum(
            file.bit
            for file in project.own_files
            if file.is_header
            and not file.scan.is_list
            and (file in self._specifier_macros or _has_name_of_home(file))
            and project.is_own(file.path)
        )

    @cached_property
    def _specifier_macros(self) -> dict[SourceFile, Macro]:
        """The last macro of each file that is another name for CUDA's keywords, and lasts."""
        table = self._project.macros
        macros = {macro for word in _CUDA_SPECIFIERS for macro in table.using(word)}
        return {
            macro.file: macro
            for macro in sorted(macros, key=lambda macro: macro.line.directive)
            if macro.parameters is None
            and "const" not in macro.text
            and table.events[macro.name][macro.file][-1].is_definition
        }


def _has_name_of_home(header: SourceFile) -> bool:
    return _NAME_OF_A_HOME.search(os.path.basename(header.path)) is not None
