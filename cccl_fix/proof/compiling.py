"""Runs a build's commands side by side in a scratch folder, and remembers what they showed."""

import os
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from cccl_fix.binary.objects import read_symbols
from cccl_fix.proof.arguments import for_scratch
from cccl_fix.proof.memory import Memory
from cccl_fix.proof.mirror import Mirror
from cccl_fix.proof.outputs import audited, diagnostics_in, prerequisites_in
from cccl_fix.proof.results import Compiled
from cccl_fix.system.commands import Command
from cccl_fix.system.processes import core_count
from cccl_fix.workspace.compile_commands import CompileCommand
from cccl_fix.workspace.disk import Overlay
from cccl_fix.workspace.positions import decode

_POLL_SECONDS = 0.02


class _Job(NamedTuple):
    command: CompileCommand
    process: Command
    folder: Path
    deadline: float


class Compilers:
    def __init__(
        self,
        scratch: str,
        mirror: Mirror,
        memory: Memory,
        time_limit: float,
        progress: Callable[[str], None],
    ) -> None:
        self._scratch = scratch
        self._mirror = mirror
        self._memory = memory
        self._time_limit = time_limit
        self._progress = progress

    def compile(
        self, commands: Sequence[CompileCommand], overlay: Overlay, stage: str
    ) -> list[Compiled]:
        """With the overlay's contents in place of those on disk."""
        done = {each: found for each in commands if (found := self._memory.find(each, overlay))}
        waiting = [command for command in commands if command not in done]
        if waiting:
            self._mirror.show(overlay)
        running: list[_Job] = []
        try:
            while waiting or running:
                while waiting and len(running) < core_count():
                    name = os.path.basename(waiting[0].source)
                    count = f"{len(done) + len(running) + 1} of {len(commands)}"
                    self._progress(f"Compiling {name} {stage} ({count})")
                    running.append(self._start(waiting.pop(0)))
                for job in [job for job in running if self._has_ended(job)]:
                    done[job.command] = self._finish(job, overlay)
                    running.remove(job)
                    self._memory.keep(job.command, overlay, done[job.command])
                time.sleep(_POLL_SECONDS)
        finally:
            for job in running:
                job.process.stop()
        return [done[command] for command in commands]

    def _start(self, command: CompileCommand) -> _Job:
        folder = Path(mkdtemp(dir=self._scratch))
        compiler, *words = for_scratch(command)
        outputs = ["-MD", "-MF", str(folder / "read.d"), "-o", str(folder / "object.o")]
        arguments = [compiler, *map(self._mirror.in_word, words), *outputs]
        directory = self._directory_of(command)
        os.makedirs(directory, exist_ok=True)
        with (folder / "log").open("wb") as log:
            process = Command(arguments, log, directory, {"TMPDIR": str(folder), "LC_ALL": "C"})
        return _Job(command, process, folder, time.monotonic() + self._time_limit)

    def _directory_of(self, command: CompileCommand) -> str:
        return self._mirror.path_of(os.path.realpath(command.directory))

    @staticmethod
    def _has_ended(job: _Job) -> bool:
        return job.process.status() is not None or time.monotonic() > job.deadline

    def _finish(self, job: _Job, overlay: Overlay) -> Compiled:
        is_late = job.process.status() is None
        if is_late:
            job.process.stop()
        job.process.release()
        try:
            if is_late:
                return Compiled(failure=f"it took more than {self._time_limit:g} s")
            return self._outcome(job, overlay)
        finally:
            shutil.rmtree(job.folder)

    def _outcome(self, job: _Job, overlay: Overlay) -> Compiled:
        original, directory = self._mirror.in_original_terms, self._directory_of(job.command)
        log = original(decode((job.folder / "log").read_bytes())).replace(f"{job.folder}/", "")
        diagnostics = diagnostics_in(log, original(directory))
        object_file, rule = job.folder / "object.o", job.folder / "read.d"
        if job.process.status() or not object_file.is_file() or not rule.is_file():
            errors = (f"{os.path.basename(d.path)}: {d.text}" for d in diagnostics if d.is_error)
            last = log.strip().rpartition("\n")[2] or "the compiler wrote no object"
            return Compiled(failure=next(errors, last), diagnostics=diagnostics)
        read = list(prerequisites_in(os.fsdecode(rule.read_bytes()), directory))
        if missed := [path for path in read if path in overlay]:
            return Compiled(failure=f"it reaches {missed[0]} by a path that --compile cannot lead")
        symbols = read_symbols(job.command.source, object_file.read_bytes())
        exports, places, gap = audited(object_file, symbols) if symbols else ((), {}, "")
        return Compiled(
            diagnostics=diagnostics,
            read={path: self._memory.digest(path, overlay) for path in map(original, read)},
            symbols=symbols,
            exports=exports,
            places={n: (original(os.path.realpath(p)), line) for n, (p, line) in places.items()},
            gap=original(gap),
        )
