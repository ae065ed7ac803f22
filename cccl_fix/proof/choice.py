"""Picks the few commands that are worth running."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.builds import Builds
from cccl_fix.findings import Finding
from cccl_fix.workspace.compile_commands import CompileCommand
from cccl_fix.workspace.compiler_flags import is_for_nvcc, read_flags
from cccl_fix.workspace.layout import suffix_of

MOST_USERS = 8
"""Of the symbols that a set of fixes removes."""
_MOST_SURVEYED = 4
_INCLUDERS = 2
"""It takes two to show that a definition is repeated."""


class Choice:
    """Sets of files are bit masks. It keeps the project's graph, and nothing of the analysis."""

    def __init__(self, model: Model, commands: Sequence[CompileCommand]) -> None:
        self._project = model.project
        self._reach = model.shared(Builds).reach_of_sources
        self._library_code = model.scope.reported & model.scope.libraries
        self.commands = sorted(set(commands), key=self._cost)
        self._kinds = {command: _kind(command) for command in self.commands}
        self.chosen: list[CompileCommand] = []
        """Each stays, so that a flaw shows whichever other fixes are tried."""

    def includes(self, command: CompileCommand, paths: Iterable[str]) -> bool:
        return bool(self._reach.get(command.source, 0) & self._mask(paths))

    def for_edits(self, paths: Collection[str], fixed: Iterable[Finding]) -> list[CompileCommand]:
        """Each compiler and mode that reads an edited file, and a likely user of each symbol."""
        for finding in fixed:
            naming = [c for c in self._including(finding.path) if self._names(c, finding.symbol)]
            self._take(sorted(naming, key=self._nearness(finding.symbol))[:1], 1)
        # The files that few sources include come first, since those sources cover the others too.
        for path in sorted(paths, key=lambda path: (len(self._including(path)), path)):
            by_kind = defaultdict(list)
            for command in self._including(path):
                by_kind[self._kinds[command]].append(command)
            for commands in by_kind.values():
                self._take(commands, 1)
            self._take(self._including(path), _INCLUDERS)
        return [command for command in self.chosen if self.includes(command, paths)]

    def users_of(
        self, names: Iterable[str], skipped: Collection[CompileCommand]
    ) -> list[CompileCommand]:
        """Those whose own text has one of the names. They need not include its header."""
        having = self._project.files_with(names)
        others = (command for command in self.commands if command not in skipped)
        return [command for command in others if self._mask([command.source]) & having]

    def for_survey(self, findings: Iterable[Finding]) -> list[CompileCommand]:
        """Those that were chosen, and a few that cover most of the other checked code."""
        cuda = self._project.files_with(["__global__", "<<<"]) & self._library_code
        uncovered = self._mask(finding.path for finding in findings) | cuda
        for command in self.chosen:
            uncovered &= ~self._reach.get(command.source, 0)
        for _ in range(_MOST_SURVEYED):
            gains = {c: self._reach.get(c.source, 0) & uncovered for c in self.commands}
            best = max(gains, key=lambda command: gains[command].bit_count(), default=None)
            if best is None or not gains[best]:
                break
            self.chosen.append(best)
            uncovered &= ~gains[best]
        return self.chosen

    def _take(self, commands: list[CompileCommand], count: int) -> None:
        sources = {command.source for command in commands if command in self.chosen}
        for command in commands:
            if len(sources) < count and command.source not in sources:
                sources.add(command.source)
                self.chosen.append(command)

    def _including(self, path: str) -> list[CompileCommand]:
        mask = self._mask([path])
        return [c for c in self.commands if self._reach.get(c.source, 0) & mask]

    def _names(self, command: CompileCommand, symbol: str) -> bool:
        """Whether more of its files have the name than the one that declares it."""
        return (self._reach[command.source] & self._having(symbol)).bit_count() > 1

    def _nearness(self, symbol: str) -> Callable[[CompileCommand], tuple[bool, ...]]:
        """A source that is not generated, and one that has the name itself, make instances."""
        having = self._having(symbol)

        def key(command: CompileCommand) -> tuple[bool, ...]:
            own = self._mask([command.source])
            is_host_only = suffix_of(command.source) != ".cu"
            return not own, is_host_only, not own & having, command not in self.chosen

        return key

    def _having(self, symbol: str) -> int:
        return self._project.files_with(re.findall(r"\w+", symbol, re.ASCII)[-1:])

    def _mask(self, paths: Iterable[str]) -> int:
        files = {self._project.by_key.get(path) for path in paths}
        return sum(file.bit for file in files if file)

    def _cost(self, command: CompileCommand) -> tuple[int, CompileCommand]:
        return self._reach.get(command.source, 0).bit_count(), command


def _kind(command: CompileCommand) -> tuple[object, ...]:
    suffix = suffix_of(command.source)
    flags = read_flags(command.arguments, command.directory, suffix)
    return is_for_nvcc(command.arguments), flags.is_cuda, flags.linking, suffix == ".c"
