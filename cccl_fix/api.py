"""The Python API. The command, the review bot and the migration are built on it."""

import os
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from cccl_fix.findings import FileChange, Finding, Outcome, Report
from cccl_fix.options import Options
from cccl_fix.rewrite.planning import combined, partner_groups, plan
from cccl_fix.rewrite.remaining import remaining_after
from cccl_fix.source.discovery import list_files, may_be_code
from cccl_fix.source.disk import Disk, Overlay
from cccl_fix.source.settings import Settings, merge_settings

Paths = Sequence[str | os.PathLike[str]] | str | os.PathLike[str]
Progress = Callable[[str], None]

_DEFAULTS = Options()
_MOST_PASSES = 5


def check(
    paths: Paths = ".", options: Options = _DEFAULTS, *, progress: Progress | None = None
) -> Report:
    """Reports the faults in `paths`. `progress` is told the name of each stage as it starts."""
    return _Run(paths, options, progress).report({})


def fix(
    paths: Paths = ".",
    options: Options = _DEFAULTS,
    *,
    unsafe: bool = False,
    write: bool = True,
    progress: Progress | None = None,
) -> Outcome:
    """Applies the safe fixes, or all with `unsafe`. Without `write`, no file changes."""
    run = _Run(paths, options, progress)
    changes: dict[str, FileChange] = {}
    fixed: list[Finding] = []
    for _ in range(_MOST_PASSES):
        report = run.report({path: change.new for path, change in changes.items()})
        planned = plan(report, unsafe=unsafe)
        fixed += planned.fixed
        for change in planned.changes:
            changes[change.path] = replace(changes.get(change.path, change), new=change.new)
        if not planned.deferred:
            break
    ordered = tuple(changes[path] for path in sorted(changes))
    if write:
        from cccl_fix.rewrite.writing import write_changes

        write_changes(ordered, report.root)
    return Outcome(ordered, tuple(fixed), remaining_after(report, planned))


class _Run:
    def __init__(self, paths: Paths, options: Options, progress: Progress | None) -> None:
        listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        self._settings: Settings = merge_settings(listed, options)
        self._options = options
        self._progress = progress or (lambda _: None)
        self._then: Overlay | None = None
        if options.changed_since is not None:
            from cccl_fix.changed import files_at

            self._then = files_at(options.changed_since, self._settings.layout.root, may_be_code)

    def report(self, overlay: Overlay) -> Report:
        report = self._analyze(overlay, self._settings)
        if self._then is None or report.is_clean:
            return report
        return _since(report, self._analyze(self._then, self._whole_project()))

    def _whole_project(self) -> Settings:
        """A fault may have moved here from a file that is not named."""
        layout = self._settings.layout
        return replace(self._settings, layout=replace(layout, named=(layout.root, *layout.named)))

    def _analyze(self, overlay: Overlay, settings: Settings) -> Report:
        self._progress("Reading files")
        disk = Disk(overlay, self._options.confine_to)
        listing = list_files(settings.layout, disk)
        cache = None
        if self._options.use_cache:
            from cccl_fix.cache import ReportCache

            cache = ReportCache(settings, disk, listing)
            if report := cache.load():
                return report
        from cccl_fix.engine import analyze

        self._progress(f"Analyzing {len(listing.files):,} files")
        report = analyze(settings, disk, listing)
        # A crash or a time-out may not happen again.
        if cache and not any("libclang" in entry.reason for entry in report.unanalyzed):
            cache.store(report)
        return report


def _since(report: Report, old: Report) -> Report:
    """Only the new findings. Their fixes take in those of partners that are not new."""
    from cccl_fix.changed import only_new

    new = only_new(report.findings, old.findings)
    fingerprints = {finding.fingerprint for finding in new}
    groups = {
        f.fingerprint: g for g in partner_groups(f for f in report.findings if f.fix) for f in g
    }
    findings = []
    for finding in new:
        group = groups.get(finding.fingerprint, [])
        older = [f.fix for f in group if f.fix and f.fingerprint not in fingerprints]
        partners = tuple(
            f.fingerprint for f in group if f.fingerprint in fingerprints and f is not finding
        )
        whole = combined([finding.fix, *older]) if finding.fix else None
        findings.append(replace(finding, fix=whole, partners=partners))
    known = {(entry.path, entry.reason) for entry in old.unanalyzed}
    unanalyzed = tuple(
        entry for entry in report.unanalyzed if (entry.path, entry.reason) not in known
    )
    return replace(report, findings=tuple(findings), unanalyzed=unanalyzed)
