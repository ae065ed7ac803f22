"""Runs the rules on a project."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from cccl_fix.analysis.model import Model
from cccl_fix.config import Config, unknown_name
from cccl_fix.errors import CcclFixError
from cccl_fix.findings import UNANALYZED, UNUSED_SUPPRESSION, Report, Unanalyzed
from cccl_fix.frontend.embedded import embedded_in
from cccl_fix.processes import CAN_FORK, Worker, WorkerError, core_count
from cccl_fix.rule import Draft, Rule
from cccl_fix.rules import all_rules
from cccl_fix.source.discovery import Listing
from cccl_fix.source.disk import Disk
from cccl_fix.source.project import Project
from cccl_fix.source.settings import Settings
from cccl_fix.triage import make_report

_FILES_WORTH_A_FORK = 20

_Results = tuple[list[Draft], list[Unanalyzed], dict[str, bytes | None]]


def analyze(
    settings: Settings, disk: Disk, listing: Listing, progress: Callable[[str], None]
) -> Report:
    selected = _selected(settings.config)
    progress(f"Scanning {len(listing.files):,} files")
    project = Project(settings, disk, listing, embedded_in)
    progress("Following kernel pointers")
    rules = [rule for rule in all_rules().values() if rule.name in selected]
    first = [rule for rule in rules if rule.follows_kernels]
    second = [rule for rule in rules if not rule.follows_kernels]
    is_large = len(project.files) >= _FILES_WORTH_A_FORK
    if not (CAN_FORK and is_large and first and second and core_count() > 1):
        results = [_run(project, first), _run(project, second)]
    else:
        worker = Worker(partial(_run, project, second))
        try:
            results = [_run(project, first), worker.result()]
        except WorkerError as error:
            raise CcclFixError(f"a worker process {error}") from None
        finally:
            worker.stop()
    for _, _, reads in results:
        disk.reads |= reads
    drafts = [draft for drafts, _, _ in results for draft in drafts]
    problems = {problem for _, problems, _ in results for problem in problems}
    return make_report(project, drafts, sorted(problems.union(project.unreadable)), selected)


def _run(project: Project, rules: Sequence[Rule]) -> _Results:
    """Each group of rules has a model of its own, so the number of processes changes nothing."""
    model = Model(project)
    known = set(project.disk.reads)
    drafts = [
        replace(draft, finding=replace(draft.finding, rule=rule.name))
        for rule in rules
        for draft in rule.check(model)
    ]
    problems = [Unanalyzed(f.path, f.line_of(at), why) for f, at, why in model.reader.problems]
    return drafts, problems, {p: data for p, data in project.disk.reads.items() if p not in known}


def _selected(config: Config) -> frozenset[str]:
    rules = all_rules()
    known = [*rules, UNANALYZED, UNUSED_SUPPRESSION]
    for name in (*(config.select or ()), *config.extend_select, *config.ignore):
        if name not in known:
            raise unknown_name("rule", name, known)
    defaults = [name for name, rule in rules.items() if rule.on_by_default]
    chosen = defaults if config.select is None else config.select
    return frozenset({*chosen, *config.extend_select, UNANALYZED, UNUSED_SUPPRESSION}) - {
        *config.ignore
    }
