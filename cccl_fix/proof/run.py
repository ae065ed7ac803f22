"""The API's `check` and `fix`, with the build's compilers as a part of each rehearsal."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from cccl_fix import api
from cccl_fix.analysis.model import Model
from cccl_fix.checker.checker import Checker
from cccl_fix.checker.dependencies import with_counted_dependencies
from cccl_fix.checker.fixing import fix_all
from cccl_fix.errors import CcclFixError
from cccl_fix.findings import Finding, Outcome, Report
from cccl_fix.options import Options
from cccl_fix.proof import observations
from cccl_fix.proof.choice import Choice
from cccl_fix.proof.compiling import Compilers
from cccl_fix.proof.judge import Judge
from cccl_fix.proof.memory import Memory
from cccl_fix.proof.mirror import Mirror
from cccl_fix.proof.results import Compiled
from cccl_fix.proof.unexplained import ObjectFault, as_findings, faults_in
from cccl_fix.rewrite.writing import write_changes
from cccl_fix.workspace.compile_commands import CompileCommand, commands_of, database_path
from cccl_fix.workspace.disk import Overlay
from cccl_fix.workspace.layout import is_inside
from cccl_fix.workspace.limits import COMPILE_SECONDS


def check(
    paths: api.Paths,
    options: Options,
    *,
    time_limit: float = COMPILE_SECONDS,
    progress: api.Progress | None = None,
) -> Report:
    """As `api.check`. `options.build_dir` names the build, and each compile has `time_limit`."""
    with _proving(paths, options, time_limit, progress) as proof:
        report = proof.completed(proof.checker.findings(), {})
    return with_counted_dependencies(report, options)


def fix(
    paths: api.Paths,
    options: Options,
    *,
    unsafe: bool = False,
    write: bool = True,
    time_limit: float = COMPILE_SECONDS,
    progress: api.Progress | None = None,
) -> Outcome:
    """As `api.fix`. Nothing is written until the last compile has ended."""
    with _proving(paths, options, time_limit, progress) as proof:
        outcome = fix_all(proof.checker, unsafe=unsafe)
        overlay: Overlay = {change.path: change.new for change in outcome.changes}
        fixed = tuple(map(proof.with_observation, outcome.fixed))
        remaining = proof.completed(outcome.remaining, overlay)
    outcome = Outcome(outcome.changes, fixed, with_counted_dependencies(remaining, options))
    if write:
        write_changes(outcome.changes, remaining.root)
    return outcome


class _Proof:
    def __init__(
        self,
        paths: api.Paths,
        options: Options,
        scratch: str,
        time_limit: float,
        progress: api.Progress,
    ) -> None:
        self._options = options
        commands = commands_of(options.build_dir or "")
        reading = Checker(paths, options, progress)
        self._choice, project = reading.ask(lambda m: (Choice(m, commands), m.project))
        tops = _tops(project.root, str(database_path(options.build_dir or "").parent), commands)
        mirror = Mirror(scratch, tops, {file.path for file in project.files})
        self.memory = Memory(project.root if options.use_cache else None)
        self._compilers = Compilers(scratch, mirror, self.memory, time_limit, progress)
        self._judge = Judge(self._choice, self._compilers, project.settings.build, project.root)
        self.checker = Checker(paths, options, progress, self._judge.flaws)

    def with_observation(self, finding: Finding) -> Finding:
        return replace(finding, proof=self._judge.seen.get(finding.fingerprint, ""))

    def completed(self, report: Report, overlay: Overlay) -> Report:
        """With what the objects show of the code as the overlay leaves it."""
        objects = self._survey(report, overlay)

        def observed(finding: Finding) -> Finding:
            seen = self._judge.seen.get(finding.fingerprint) if finding.fix else None
            return replace(finding, proof=seen or observations.of_unfixed(finding, objects))

        findings = [*map(observed, report.findings)]
        sources = dict(report.sources)
        # A change is not to blame for what it did not bring.
        faults = faults_in(objects, findings) if self._options.changed_since is None else []
        if faults:
            self.checker.suppose(overlay)
            findings += self.checker.ask(partial(_with_sources, faults, sources))
        summary = replace(
            report.summary,
            compiled=tuple(dict.fromkeys(source for source, _ in objects)),
            not_compiled=tuple(self._judge.gaps),
        )
        findings.sort(key=lambda finding: (finding.path, finding.start, finding.rule))
        return replace(report, findings=tuple(findings), summary=summary, sources=sources)

    def _survey(self, report: Report, overlay: Overlay) -> list[tuple[str, Compiled]]:
        commands = self._choice.for_survey(report.findings)
        compiled = self._compilers.compile(commands, overlay, "for its symbols")
        for command, each in zip(commands, compiled, strict=True):
            if each.failure:
                self._judge.note_failure(command, each.failure)
            elif each.gap:
                name = os.path.relpath(command.source, report.root)
                self._judge.gaps[f"the machine code of {name} was not read ({each.gap})"] = None
        pairs = zip(commands, compiled, strict=True)
        return [(command.source, each) for command, each in pairs if not each.failure]


def _with_sources(
    faults: Sequence[ObjectFault], sources: dict[str, bytes], model: Model
) -> list[Finding]:
    found = as_findings(faults, model)
    sources.update((f.path, model.project.by_key[f.path].stored) for f in found)
    return found


@contextmanager
def _proving(
    paths: api.Paths, options: Options, time_limit: float, progress: api.Progress | None
) -> Iterator[_Proof]:
    if options.build_dir is None:
        raise CcclFixError("--compile runs the build's own commands, so it needs -p BUILD_DIR")
    if options.confine_to:
        raise CcclFixError("--compile runs the build's commands, which no folder can confine")
    if not time_limit > 0:
        raise CcclFixError("the time limit of a compile has to be more than 0 seconds")
    with TemporaryDirectory(prefix="cccl-fix-") as scratch:
        tell = progress or (lambda _: None)
        proof = _Proof(paths, options, os.path.realpath(scratch), time_limit, tell)
        with closing(proof.memory):
            yield proof


def _tops(root: str, build: str, commands: Sequence[CompileCommand]) -> dict[str, str]:
    """The project and the folders that its commands run in, by each way that they spell them."""
    tops, build = {root: root}, os.path.realpath(build)
    for directory in {os.path.normpath(command.directory) for command in commands}:
        real = os.path.realpath(directory)
        if not is_inside(root, real) and not is_inside(real, root):
            is_in_build = is_inside(real, build) and not is_inside(root, build)
            tops[build if is_in_build else real] = build if is_in_build else real
    for command in commands:
        spelled = os.path.normpath(os.path.join(command.directory, command.file))
        below = command.source.removeprefix(root)
        if below != command.source and spelled.endswith(below):
            tops[spelled.removesuffix(below)] = root
    return tops
