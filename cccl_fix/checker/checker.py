"""The checker, on which the command, the API, the bot and the migration run."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from cccl_fix.checker.rehearsal import Flaw, Rehearsal, flaws_in_report
from cccl_fix.checker.results import REPLAYED, RESULT, Inputs, Results
from cccl_fix.findings import Finding, Plan, Report
from cccl_fix.options import Options
from cccl_fix.rewrite.planning import partner_groups, usable
from cccl_fix.rewrite.pragmas import with_pragmas_nearby
from cccl_fix.store.database import Database
from cccl_fix.system.interpreter import (
    collect_earlier_analyses,
    with_stack_of,
    without_garbage_collection,
)
from cccl_fix.workspace.disk import Disk, FileChangedError, Overlay, digest_of
from cccl_fix.workspace.layout import may_be_code
from cccl_fix.workspace.limits import STACK_FRAMES
from cccl_fix.workspace.listing import Listing
from cccl_fix.workspace.settings import Paths, Settings, as_list, merge_settings

if TYPE_CHECKING:
    from cccl_fix.analysis.model import Model
    from cccl_fix.checker.engine import Engine
    from cccl_fix.preprocess.project import Project

T = TypeVar("T")
Progress = Callable[[str], None]

Judge = Callable[[Plan, Overlay, Overlay], list[Flaw]]
"""A last check of a rehearsal. It gets the overlays from before the fixes and after."""

_ATTEMPTS = 4


class Checker:
    """It takes each file to stay as it first saw it, until `update`. It writes to no file."""

    def __init__(
        self,
        paths: Paths,
        options: Options,
        progress: Progress | None = None,
        judge: Judge | None = None,
    ) -> None:
        self._judge = judge
        collect_earlier_analyses()
        self._settings = merge_settings(paths, options)
        self._progress = progress or (lambda _: None)
        layout = self._settings.layout
        self.root = layout.root
        self._disk = Disk(layout.named, options.confine_to)
        self._database = Database(layout.root if options.use_cache and layout.named else None)
        self._results = Results(self._database, self._disk)
        self._listings: dict[tuple[str, ...], Listing] = {}
        self._engine: Engine | None = None
        self._latest: tuple[str, Report] | None = None
        """With its key. The report of a rehearsal that passed is the next one asked for."""
        self._at_revision: Overlay | None = None
        self._reports_at_revision: dict[bool, Report] = {}
        """By whether it may come from a replay."""
        if options.changed_since is not None and layout.named:
            from cccl_fix.checker.changed import files_at

            self._at_revision = files_at(options.changed_since, layout.root, may_be_code)

    def update(self, path: str) -> None:
        """Takes note that a file was edited, added or removed on disk."""
        path = os.path.realpath(path)
        self._disk.overlay.pop(path, None)
        self._disk.forget(path)
        self._listings.clear()
        self._latest = None

    def reconfigure(self, options: Options) -> None:
        """Reads the configuration again, with these options. What it knows of the files stays."""
        self._settings = merge_settings(self._settings.layout.named, options)

    def suppose(self, contents: Overlay) -> None:
        """Lets these contents stand in for those on disk, in place of any given before."""
        for path in {*self._disk.overlay, *contents}:
            self._disk.forget(path)
        self._disk.overlay = dict(contents)

    def findings(self, paths: Paths | None = None, *, rehearse: bool = True) -> Report:
        """In these paths of the project, or else in those that the checker was made for.

        Without `rehearse`, the fixes are untried, and their edits must not leave the tool.
        """
        settings = self._settings if paths is None else self._settings_for(paths)
        if not settings.layout.named:
            return Report(root=self.root)
        work = self._rehearsed if rehearse else self._to_fix
        return self._run(lambda: self._only_new(work(settings)))

    def overview(self) -> Report:
        """The findings, only for showing: the fixes are untried, and it may come from a replay."""
        if not self._settings.layout.named:
            return Report(root=self.root)
        report = partial(self._to_fix, self._settings, may_replay=True)
        return self._run(lambda: self._only_new(report(), may_replay=True))

    def draft(self, paths: Paths) -> Report:
        """The findings while a user types. Their fixes may be out of date, so use no edit."""
        settings = self._settings_for(paths)
        return self._run(lambda: self._started_engine().draft(self._inputs(settings)))

    def fix(self, *, unsafe: bool = False) -> tuple[Plan, Report]:
        """Supposes that the fixes which pass a rehearsal together were applied.

        It also gives the report from before them, in which the fixes that failed are withdrawn.
        """
        if not self._settings.layout.named:
            return Plan(), Report(root=self.root)
        planned, report = self._run(lambda: self._fixes(unsafe))
        if planned.changes:
            from cccl_fix.rewrite.formatting import formatted_plan

            planned = formatted_plan(planned)
        self.suppose(self._with(planned))
        return planned, report

    def ask(self, question: "Callable[[Model], T]") -> T:
        """Puts a question of the caller's own to the analysis."""
        return self._run(lambda: self._started_engine().ask(self._inputs(self._settings), question))

    def _settings_for(self, paths: Paths) -> Settings:
        named = tuple(sorted(set(map(os.path.realpath, as_list(paths)))))
        return replace(self._settings, layout=replace(self._settings.layout, named=named))

    def _run(self, work: Callable[[], T]) -> T:
        """It starts again if a file changes meanwhile."""
        with without_garbage_collection(), with_stack_of(STACK_FRAMES), closing(self._database):
            for _ in range(_ATTEMPTS - 1):
                try:
                    return work()
                except FileChangedError:
                    self._disk.forget()
                    self._listings.clear()
                    self._engine = self._latest = None
            return work()

    def _rehearsed(self, settings: Settings) -> Report:
        """The safe fixes are tried without the others, as --apply takes them.

        They come last, since they tend to change the most, and so to outdate the most facts.
        """
        report = self._to_fix(settings)
        trial = replace(settings, with_fixes=False)  # No further pass follows.
        rehearsal = Rehearsal(report, partial(self._try_out, trial, report))
        safe, every = self._offered(report, unsafe=False), self._offered(report, unsafe=True)
        is_safe = {finding.fingerprint for finding in safe}
        groups = (g for g in partner_groups(every) if any(f.fingerprint not in is_safe for f in g))
        rehearsal.try_all([finding for group in groups for finding in group])
        rehearsal.try_all(safe)
        if not every:
            return rehearsal.report
        from cccl_fix.rewrite.formatting import formatted_fixes

        return formatted_fixes(rehearsal.report)

    def _fixes(self, unsafe: bool) -> tuple[Plan, Report]:
        report = self._to_fix(self._settings)
        rehearsal = Rehearsal(report, partial(self._try_out, self._settings, report))
        planned = rehearsal.passing(self._offered(report, unsafe=unsafe))
        report = self._only_new(rehearsal.report)
        shown = {finding.fingerprint: finding for finding in report.findings}
        fixed = (shown[f.fingerprint] for f in planned.fixed if f.fingerprint in shown)
        return replace(planned, fixed=tuple(fixed)), report

    def _to_fix(self, settings: Settings, *, may_replay: bool = False) -> Report:
        """The fixes of a change stay near it, so that a review can suggest them."""
        report = self._report(settings, may_replay=may_replay)
        if self._at_revision is None:
            return report
        new = self._only_new(report, may_replay=may_replay).findings
        return with_pragmas_nearby(report, {finding.fingerprint for finding in new})

    def _offered(self, report: Report, *, unsafe: bool) -> list[Finding]:
        """The findings whose fixes would leave the tool, with their partners, new or not."""
        shown = {finding.fingerprint for finding in self._only_new(report).findings}
        groups = partner_groups(usable(report.findings, unsafe=unsafe))
        return [f for g in groups if any(f.fingerprint in shown for f in g) for f in g]

    def _try_out(self, settings: Settings, report: Report, planned: Plan) -> list[Flaw]:
        """The rules run again, and libclang compares the edited files."""
        self._progress("Rehearsing the fixes")
        inputs = self._inputs(settings)
        overlays = (self._disk.overlay, self._with(planned))
        fixes = repr([(finding.fingerprint, finding.fix) for finding in planned.fixed])
        key = digest_of(os.fsencode(inputs.key + fixes)).hex()

        def project(is_fixed: bool) -> "Project":
            self.suppose(overlays[is_fixed])
            return self._started_engine().project(self._inputs(settings))

        with self._supposing(overlays[True]), ExitStack() as stack:
            if not (compared := self._results.find_comparison(key)):
                from cccl_fix.checker.comparing import Comparing

                # The engine starts here, since a forked process must not touch the database.
                self._started_engine().free_analysis()
                running = stack.enter_context(closing(Comparing(report, planned, project)))
            with self._with_units_of(report, planned):
                after = self._report(settings, lambda _: None)
            if flaws := list(flaws_in_report(report, planned, after)):
                return flaws
            flaws = compared.flaws if compared else running.flaws(self._results, key)
        return self._judge(planned, *overlays) if self._judge and not flaws else flaws

    def _with_units_of(self, report: Report, planned: Plan) -> AbstractContextManager[None]:
        if not report.units:
            return nullcontext()
        return self._started_engine().units.rehearsing(report.units, planned.edits)

    def _with(self, planned: Plan) -> Overlay:
        return self._disk.overlay | {change.path: change.new for change in planned.changes}

    @contextmanager
    def _supposing(self, contents: Overlay) -> Iterator[None]:
        now = self._disk.overlay
        self.suppose(contents)
        try:
            yield
        finally:
            self.suppose(now)

    def _only_new(self, report: Report, *, may_replay: bool = False) -> Report:
        """What the revision of `changed_since` did not have, if there is one."""
        if self._at_revision is None or report.is_clean:
            return report
        from cccl_fix.checker.changed import since

        if may_replay not in self._reports_at_revision:
            # A fault may have moved here from a file that is not named.
            layout = self._settings.layout
            whole = replace(layout, named=tuple(sorted({layout.root, *layout.named})))
            with self._supposing(self._at_revision):
                old = self._report(replace(self._settings, layout=whole), may_replay=may_replay)
            self._reports_at_revision[may_replay] = old
        return since(report, self._reports_at_revision[may_replay])

    def _report(
        self, settings: Settings, progress: Progress | None = None, *, may_replay: bool = False
    ) -> Report:
        progress = progress or self._progress
        progress("Reading files")
        inputs = self._inputs(settings)
        if self._latest and self._latest[0] == inputs.key:
            return self._latest[1]
        report = self._results.find(RESULT, inputs)
        if not report and may_replay:
            report = self._results.find(REPLAYED, inputs)
        report = report or self._started_engine().report(inputs, progress, may_replay=may_replay)
        if not may_replay:
            self._latest = inputs.key, report
        return report

    def _inputs(self, settings: Settings) -> Inputs:
        named = settings.layout.named
        if named not in self._listings:
            self._listings[named] = Listing.of(settings.layout, self._disk)
        return Inputs(settings, self._listings[named], self._disk)

    def _started_engine(self) -> "Engine":
        from cccl_fix.checker.engine import Engine

        self._engine = self._engine or Engine(self._database, self._results, self._disk)
        return self._engine
