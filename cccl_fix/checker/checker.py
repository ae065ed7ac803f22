"""The checker, on which the command, the API, the bot and the migration run."""

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cccl_fix.checker.results import Inputs, Results
from cccl_fix.findings import Finding, Plan, Report
from cccl_fix.options import Options
from cccl_fix.rewrite.planning import plan
from cccl_fix.store.database import Database
from cccl_fix.system.interpreter import with_stack_of, without_garbage_collection
from cccl_fix.workspace.disk import Disk, FileChangedError, Overlay
from cccl_fix.workspace.layout import may_be_code
from cccl_fix.workspace.limits import STACK_FRAMES
from cccl_fix.workspace.listing import Listing
from cccl_fix.workspace.settings import Paths, Settings, as_list, merge_settings

if TYPE_CHECKING:
    from cccl_fix.checker.engine import Engine

Progress = Callable[[str], None]

_ATTEMPTS = 4


class Checker:
    """It takes each file to stay as it first saw it, until `update`. It writes to no file."""

    def __init__(self, paths: Paths, options: Options, progress: Progress | None = None) -> None:
        self._settings = merge_settings(paths, options)
        self._progress = progress or (lambda _: None)
        layout = self._settings.layout
        self.root = layout.root
        self._disk = Disk(layout.named, options.confine_to)
        self._database = Database(layout.root if options.use_cache and layout.named else None)
        self._results = Results(self._database, self._disk)
        self._listings: dict[tuple[str, ...], Listing] = {}
        self._engine: Engine | None = None
        self._at_revision: Overlay | None = None
        self._report_at_revision: Report | None = None
        if options.changed_since is not None and layout.named:
            from cccl_fix.checker.changed import files_at

            self._at_revision = files_at(options.changed_since, layout.root, may_be_code)

    def update(self, path: str) -> None:
        """Takes note that a file was edited, added or removed on disk."""
        path = os.path.realpath(path)
        self._disk.overlay.pop(path, None)
        self._disk.forget(path)
        self._listings.clear()

    def suppose(self, contents: Overlay) -> None:
        """Lets these contents stand in for those on disk, in place of any given before."""
        for path in {*self._disk.overlay, *contents}:
            self._disk.forget(path)
        self._disk.overlay = dict(contents)

    def findings(self, paths: Paths | None = None) -> Report:
        """In these paths of the project, or else in those that the checker was made for."""
        settings = self._settings
        if paths is not None:
            named = tuple(sorted(set(map(os.path.realpath, as_list(paths)))))
            settings = replace(settings, layout=replace(settings.layout, named=named))
        if not settings.layout.named:
            return Report(root=self.root)
        with without_garbage_collection(), with_stack_of(STACK_FRAMES):
            try:
                report = self._report_while_files_change(settings)
                return report if report.is_clean else self._only_new(report)
            finally:
                self._database.close()

    def fix(
        self, report: Report, findings: Iterable[Finding] | None = None, *, unsafe: bool = False
    ) -> Plan:
        """Supposes that the report's fixes, or those of some of its findings, were applied."""
        planned = plan(report, findings, unsafe=unsafe)
        self.suppose(self._disk.overlay | {change.path: change.new for change in planned.changes})
        return planned

    def _only_new(self, report: Report) -> Report:
        """What the revision of `changed_since` did not have, if there is one."""
        if self._at_revision is None:
            return report
        from cccl_fix.checker.changed import since

        if self._report_at_revision is None:
            # A fault may have moved here from a file that is not named.
            layout, now = self._settings.layout, self._disk.overlay
            whole = replace(layout, named=tuple(sorted({layout.root, *layout.named})))
            self.suppose(self._at_revision)
            self._report_at_revision = self._report_while_files_change(
                replace(self._settings, layout=whole)
            )
            self.suppose(now)
        return since(report, self._report_at_revision)

    def _report_while_files_change(self, settings: Settings) -> Report:
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._report(settings)
            except FileChangedError:
                self._disk.forget()
                self._listings.clear()
                self._engine = None
        return self._report(settings)

    def _report(self, settings: Settings) -> Report:
        self._progress("Reading files")
        named = settings.layout.named
        if named not in self._listings:
            self._listings[named] = Listing.of(settings.layout, self._disk)
        inputs = Inputs(settings, self._listings[named], self._disk)
        if report := self._results.find(inputs):
            return report
        from cccl_fix.checker.engine import Engine

        self._engine = self._engine or Engine(self._database, self._results, self._disk)
        return self._engine.report(inputs, self._progress)
