"""Which files each kind of analysis has to read, so that none works for what is not reported."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from cccl_fix.analysis.project.nvrtc import RuntimeCompiled
from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.findings import VENDORED
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.workspace.layout import SOURCE_SUFFIXES

PROGRAMS = "tests, examples and programs"
BUILT_HIDDEN = "sources built with hidden visibility"
NVRTC_ONLY = "files that only NVRTC compiles"
SOURCE_ONLY = "symbols that only a source declares, which --check-sources reports"
_BEFORE_CXX17 = "static constants in headers that may be built before C++17"
_HIP_ONLY = "code that only HIP compiles"


class Scope:
    """Sets of files are bit masks."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._project = reader.project
        sources = reader.project.settings.build.sources
        self._hidden_sources = {p for p, build in sources.items() if build.is_hidden}
        self._is_program: dict[SourceFile, bool] = {}
        self.runtime_compiled = RuntimeCompiled(reader)
        self.with_unreported_symbols: set[SourceFile] = set()
        """The sources in which `check-sources` would give a finding."""
        self.ruled_out: Counter[str] = Counter()
        """The faults that cannot happen in the build, by the reason."""
        self.maybe_before_cxx17: set[SourceFile] = set()
        """The headers in which `internal-constant` would give one, were they shown to be C++17."""

    @cached_property
    def reported(self) -> int:
        """The files whose findings are reported."""
        return sum(file.bit for file in self._project.own_files) & self._reader.share

    def reports(self, file: SourceFile) -> bool:
        return bool(file.bit & self.reported)

    def reporting(self, word: str) -> int:
        """The files whose use of a word can be reported: there, or at a macro that writes it."""
        table = self._project.macros
        own = {macro.name for macro in table.using(word) if self.reports(macro.file)}
        return self.reported | self._reader.files_with(own | table.leading_to(own))

    @cached_property
    def libraries(self) -> int:
        """All that can end up in a library of the project's, whichever files were named."""
        project = self._project
        own = (f for f in project.files if f in project.listed or project.is_own(f.path))
        files = (f for f in own if not project.roles.is_vendored(f.path) and not self.is_program(f))
        return project.includes.reach_of(files) & ~project.hip_only

    def is_program(self, file: SourceFile) -> bool:
        if file not in self._is_program:
            known = self._project.roles.is_program(file.path, file.is_header)
            if known and file.is_header:
                known = not file.bit & self._read_by_library_headers
            self._is_program[file] = self.defines_main(file) if known is None else known
        return self._is_program[file]

    @cached_property
    def _read_by_library_headers(self) -> int:
        """Whoever includes such a header gets these too, whatever their folders are called."""
        project = self._project
        headers = (f for f in project.listed if f.is_header and not project.is_test(f))
        return project.includes.reach_of(
            f for f in headers if not project.roles.is_vendored(f.path)
        )

    def is_built_hidden(self, file: SourceFile) -> bool:
        """A source that another file includes is also built with that file's flags."""
        if file.path not in self._hidden_sources:
            return False
        graph = self._project.includes
        includers = graph.members(graph.seen_by(file))
        return all(f.path in self._hidden_sources or self.is_program(f) for f in includers)

    def leaves_to_sources(self, declaring: Iterable[SourceFile]) -> bool:
        """Whether a symbol that just these files declare is passed over.

        A source that a header includes is as good as a header.
        """
        return not self._project.config.check_sources and all(
            file.suffix in SOURCE_SUFFIXES and not file.bit & self._read_by_headers
            for file in declaring
        )

    @cached_property
    def _read_by_headers(self) -> int:
        return self._project.includes.reach_of(f for f in self._project.files if f.is_header)

    def why_in_no_library(self, file: SourceFile) -> str:
        if self.is_program(file):
            return PROGRAMS
        if self.is_built_hidden(file):
            return BUILT_HIDDEN
        return NVRTC_ONLY if self.runtime_compiled.only(file) else ""

    def passed_over(self, *, by_library_rules: bool) -> dict[str, str]:
        """The paths that were asked about, and that some or all rules leave out, and why."""
        project = self._project
        reasons = dict.fromkeys(filter(project.roles.is_vendored, project.checked_paths), VENDORED)
        hip_only = project.includes.members(project.hip_only)
        reasons |= {f.path: _HIP_ONLY for f in hip_only if f.path in project.checked_paths}
        if by_library_rules:
            reasons |= {file.path: self.why_in_no_library(file) for file in project.own_files}
            reasons |= {file.path: SOURCE_ONLY for file in self.with_unreported_symbols}
        return {path: reason for path, reason in reasons.items() if reason}

    def count_by_reason(self, passed_over: dict[str, str]) -> dict[str, int]:
        every = [*passed_over.values(), *[_BEFORE_CXX17] * len(self.maybe_before_cxx17)]
        return dict(sorted(Counter(every).items()))

    def folders_to_name(self, passed_over: dict[str, str]) -> tuple[str, ...]:
        """Those whose files would be checked if they were named, the fullest first."""
        project = self._project
        folders = Counter(
            project.roles.folder_to_name(
                path, path in project.by_key and project.by_key[path].is_header
            )
            for path, reason in sorted(passed_over.items())
            if reason in (VENDORED, PROGRAMS)
        )
        return tuple(folder for folder, _ in folders.most_common() if folder)

    def defines_main(self, file: SourceFile) -> bool:
        found = self._reader.named("main", within=file.bit)
        return any(d.is_definition and not d.scope and d.presence.usually for d in found)
