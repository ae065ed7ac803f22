"""Compiles a set of fixes as a part of their rehearsal, and keeps what was seen."""

import os
from collections.abc import Sequence

from cccl_fix.checker.rehearsal import Flaw
from cccl_fix.findings import Finding, Plan
from cccl_fix.proof import observations
from cccl_fix.proof.alarms import Alarm, alarms, unmangled_globals, weakened
from cccl_fix.proof.arguments import toolchain_of
from cccl_fix.proof.choice import MOST_USERS, Choice
from cccl_fix.proof.compiling import Compilers
from cccl_fix.proof.naming import is_named, scopes_of
from cccl_fix.proof.results import Trial
from cccl_fix.wording import counted
from cccl_fix.workspace.compile_commands import CompileCommand
from cccl_fix.workspace.disk import Overlay
from cccl_fix.workspace.linking import Build


class Judge:
    def __init__(self, choice: Choice, compilers: Compilers, build: Build, root: str) -> None:
        self._choice = choice
        self._compilers = compilers
        self._build = build
        self._root = root
        self.seen: dict[str, str] = {}
        """What was seen of each fix that passed, by its finding's fingerprint."""
        self.gaps: dict[str, None] = {}

    def flaws(self, planned: Plan, before: Overlay, after: Overlay) -> list[Flaw]:
        edited = [change.path for change in planned.changes]
        commands = self._choice.for_edits(edited, planned.fixed)
        trials = self._trials(commands, before, after)
        trials += self._trials(self._users(trials, commands), before, after)

        def is_merged(name: str) -> bool:
            return any(is_named(name, finding.symbol) for finding in planned.fixed)

        if found := alarms(trials, self._build, is_merged):
            return [_flaw(alarm, planned.fixed) for alarm in found]
        for finding in planned.fixed:
            self.seen[finding.fingerprint] = observations.of_fix(finding, trials)
        return []

    def _trials(
        self, commands: Sequence[CompileCommand], before: Overlay, after: Overlay
    ) -> list[Trial]:
        old = self._compilers.compile(commands, before, "as it is")
        sound = [command for command, each in zip(commands, old, strict=True) if not each.failure]
        new = dict(zip(sound, self._compilers.compile(sound, after, "with the fixes"), strict=True))
        trials = []
        for command, compiled in zip(commands, old, strict=True):
            if compiled.failure:
                self.note_failure(command, compiled.failure)
            else:
                trials.append(Trial(command.source, compiled, new[command], toolchain_of(command)))
        return trials

    def note_failure(self, command: CompileCommand, failure: str) -> None:
        name = os.path.relpath(command.source, self._root)
        self.gaps[f"{name} does not compile as it is, and proves nothing ({failure})"] = None

    def _users(self, trials: list[Trial], done: list[CompileCommand]) -> list[CompileCommand]:
        """The sources that may link to a definition which the fixes take away."""
        strong = {n for t in trials for n, s in t.before.symbols.items() if s.binding == "strong"}
        lost = weakened(trials)
        names = {scopes_of(name)[-1] for name in lost & strong} | unmangled_globals(trials)
        users = self._choice.users_of(names, done)
        # Whoever includes a template's header makes its own instance.
        others = self._choice.users_of({scopes_of(name)[-1] for name in lost - strong}, done)
        read = {path for trial in trials for path in trial.after.read if _is_edited(trial, path)}
        users += [c for c in others if c not in users and not self._choice.includes(c, read)]
        if rest := users[MOST_USERS:]:
            sources = counted(len(rest), "more source")
            self.gaps[f"{sources} that may use a symbol which the fixes change"] = None
        return users[:MOST_USERS]


def _is_edited(trial: Trial, path: str) -> bool:
    return trial.before.read.get(path) != trial.after.read[path]


def _flaw(alarm: Alarm, fixed: Sequence[Finding]) -> Flaw:
    """The static of a function goes by that function too."""

    def is_to_blame(finding: Finding, name: str) -> bool:
        return is_named(name, finding.symbol) or finding.symbol.endswith(scopes_of(name)[-2:-1])

    blamed = [f for f in fixed if any(is_to_blame(f, name) for name in alarm.symbols)]
    path = alarm.path or (blamed[0].path if blamed else "")
    return Flaw(f"with the build's own compiler, {alarm.text}", path)
