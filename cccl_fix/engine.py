"""Runs the rules on a project."""

import gc
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from cccl_fix.analysis.model import Model
from cccl_fix.config import Config, unknown_name
from cccl_fix.errors import CcclFixError
from cccl_fix.findings import UNANALYZED, UNUSED_SUPPRESSION, Report, Unanalyzed
from cccl_fix.frontend.embedded import embedded_in
from cccl_fix.processes import Worker, WorkerError, core_count
from cccl_fix.rule import Draft, Rule
from cccl_fix.rules import all_rules
from cccl_fix.source.discovery import Listing
from cccl_fix.source.disk import Disk
from cccl_fix.source.limits import STACK_FRAMES
from cccl_fix.source.project import Project
from cccl_fix.source.settings import Settings
from cccl_fix.triage import make_report

T = TypeVar("T")


def analyze(settings: Settings, disk: Disk, listing: Listing) -> Report:
    """Works in another process, whose many objects then need neither collecting nor freeing."""
    selected = _selected(settings.config)
    return _finish(_start(disk, partial(_report, settings, disk, listing, selected)), disk)


def _report(settings: Settings, disk: Disk, listing: Listing, selected: frozenset[str]) -> Report:
    gc.disable()
    sys.setrecursionlimit(STACK_FRAMES)
    project = Project(settings, disk, listing, embedded_in)
    rules = [rule for rule in all_rules().values() if rule.name in selected]
    first = partial(_run, project, [rule for rule in rules if rule.follows_kernels])
    second = partial(_run, project, [rule for rule in rules if not rule.follows_kernels])
    if core_count() > 1:
        worker = _start(disk, second)
        try:
            results = [first(), _finish(worker, disk)]
        finally:
            worker.stop()
    else:
        results = [first(), second()]
    drafts = [draft for drafts, _ in results for draft in drafts]
    problems = {problem for _, problems in results for problem in problems}
    return make_report(project, drafts, sorted(problems.union(project.unreadable)), selected)


def _run(project: Project, rules: Sequence[Rule]) -> tuple[list[Draft], list[Unanalyzed]]:
    """Each group of rules has a model of its own, so the number of processes changes nothing."""
    model = Model(project)
    drafts = [
        replace(draft, finding=replace(draft.finding, rule=rule.name))
        for rule in rules
        for draft in rule.check(model)
    ]
    return drafts, [Unanalyzed(f.path, f.line_of(at), why) for f, at, why in model.reader.problems]


def _start(disk: Disk, work: Callable[[], T]) -> Worker[tuple[T, dict[str, bytes | None]]]:
    """The worker also hands back what it read, since the cache depends on that."""

    def work_and_report_reads() -> tuple[T, dict[str, bytes | None]]:
        known = set(disk.reads)
        return work(), {path: data for path, data in disk.reads.items() if path not in known}

    return Worker(work_and_report_reads)


def _finish(worker: Worker[tuple[T, dict[str, bytes | None]]], disk: Disk) -> T:
    try:
        result, reads = worker.result()
    except WorkerError as error:
        raise CcclFixError(f"the analysis {error}") from None
    disk.reads |= reads
    return result


def _selected(config: Config) -> frozenset[str]:
    rules = all_rules()
    known = [*rules, UNANALYZED, UNUSED_SUPPRESSION]
    for name in (*(config.select or ()), *config.extend_select, *config.ignore):
        if name not in known:
            raise unknown_name("rule", name, known)
    defaults = [name for name, rule in rules.items() if rule.on_by_default]
    chosen = defaults if config.select is None else config.select
    return frozenset({*chosen, *config.extend_select, *known[-2:]}.difference(config.ignore))
