"""Turns the fixes into a branch, one rule at a time."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from cccl_fix import api, proof
from cccl_fix.errors import CcclFixError
from cccl_fix.findings import FileChange, Finding, Report
from cccl_fix.migrate.bisection import sift
from cccl_fix.migrate.building import Build, Failure
from cccl_fix.migrate.checkout import Checkout
from cccl_fix.migrate.formatting import Formatter
from cccl_fix.migrate.history import Snapshot, commit_tree, require_identity
from cccl_fix.migrate.messages import commit_message
from cccl_fix.migrate.results import Commit, Migration, Refusal, fault_key
from cccl_fix.options import Options
from cccl_fix.rewrite.planning import partner_groups, plan, usable
from cccl_fix.system.git import top_level
from cccl_fix.wording import counted, listed
from cccl_fix.workspace.limits import COMPILE_SECONDS
from cccl_fix.workspace.settings import as_list

DEFAULT_BRANCH = "cccl-fix/migrate"

_DEFAULTS = Options()
_MOST_PASSES = 10
_TRIAL_MESSAGE = "A trial by cccl-fix migrate\n\nIf it was killed, run it again, or switch back.\n"

_Unit = list[Finding]
"""A fix with its partners."""


def migrate(
    paths: api.Paths = ".",
    options: Options = _DEFAULTS,
    *,
    branch: str = DEFAULT_BRANCH,
    verify: str | None = None,
    unsafe: bool = False,
    compile: bool = False,
    time_limit: float = COMPILE_SECONDS,
    progress: api.Progress | None = None,
) -> Migration:
    """Makes `branch`, with one commit per rule, and leaves the work tree as it was found.

    `verify` is a shell command, run in the working directory. Fixes that fail it are left out.
    With `compile`, so are those that fail `cccl_fix.proof`, whose compiles have `time_limit`.
    """
    if verify is not None and not verify.strip():
        raise CcclFixError("the --verify command is empty")
    checkout = Checkout(_work_tree_of(paths))
    tell = progress or (lambda _: None)
    with checkout.borrowed():
        checkout.require_clean()
        checkout.require_free_name(branch)
        require_identity(checkout.top)
        build = Build(verify, checkout.top, checkout.folder / "verify.log") if verify else None
        check = partial(api.check, paths, options)
        if compile:
            check = partial(proof.check, paths, options, time_limit=time_limit, progress=tell)
        run = _Run(checkout, check, build, unsafe, tell)
        try:
            run.fix_every_rule()
            run.leave_build_working()
            checkout.require_unmoved()
            if run.commits:
                checkout.git("branch", "--no-track", "--", branch, run.commits[-1].id)
        except BaseException:
            if gone := sorted(os.path.relpath(path, checkout.top) for path in run.built_with):
                tell(f"If make now has no rule for {listed(gone)}, delete its dependency files")
            if run.commits:
                kept = counted(len(run.commits), "finished commit")
                tell(f"To keep the {kept}: git branch {branch} {run.commits[-1].id[:12]}")
            raise
    return Migration(
        top=checkout.top,
        branch=branch if run.commits else None,
        commits=tuple(run.commits),
        refusals=tuple(run.refusals),
        remaining=run.report,
        verify=verify,
        builds=build.runs if build else 0,
        notes=tuple(run.formatter.notes),
    )


def _work_tree_of(paths: api.Paths) -> str:
    tops = set()
    for path in as_list(paths) or ["."]:
        if not os.path.exists(path):
            raise CcclFixError(f"{os.fspath(path)}: no such file or folder")
        real = os.path.realpath(path)
        try:
            tops.add(
                os.path.realpath(top_level(real if os.path.isdir(real) else os.path.dirname(real)))
            )
        except CcclFixError as error:
            raise CcclFixError(
                f"migrate needs a git work tree; without one, use `cccl-fix --apply` ({error})"
            ) from error
    if len(tops) > 1:
        raise CcclFixError(f"migrate one repository at a time, not {listed(sorted(tops))}")
    return tops.pop()


class _Run:
    def __init__(
        self,
        checkout: Checkout,
        check: Callable[[], Report],
        build: Build | None,
        unsafe: bool,
        tell: api.Progress,
    ) -> None:
        self._checkout = checkout
        self._check = check
        self._build = build
        self._unsafe = unsafe
        self._tell = tell
        self._tried: set[tuple[str, str, str]] = set()
        self._last_build_passed = True
        self.formatter = Formatter(checkout.top)
        self.commits: list[Commit] = []
        self.refusals: list[Refusal] = []
        self._start = self._tip = checkout.head
        self.built_with: dict[str, FileChange] = {}
        """The new files that the build's dependency files may name."""
        tell("Analyzing")
        self.report = check()

    def fix_every_rule(self) -> None:
        done: set[str] = set()
        while rules := {_rule_of(unit) for unit in self._untried_units()} - done:
            if self._build and not done:
                self._require_a_passing_build("before any change")
            rule = min(rules)
            self._fix_rule(rule)
            done.add(rule)

    def leave_build_working(self) -> None:
        if self.built_with:
            self._let_build_forget(Snapshot(self._checkout.top, self._start), staying=())

    def _let_build_forget(self, snapshot: Snapshot, staying: Collection[str]) -> None:
        """make stops at a dependency file that names a missing header.

        The snapshot includes none of the new headers that it lacks. Building it while those are
        still there takes them out of the dependency files.
        """
        lacking = {path: new for path, new in self.built_with.items() if not snapshot.holds(path)}
        if going := lacking.keys() - staying:
            self._checkout.visit(self._commit_of(snapshot, lacking.values()))
            self._confirmed_failure("Building so that no dependency file names a new header")
            self.built_with = {p: new for p, new in self.built_with.items() if p not in going}

    def _untried_units(self) -> list[_Unit]:
        units = partner_groups(usable(self.report.findings, unsafe=self._unsafe))
        return [u for u in units if self._tried.isdisjoint(map(fault_key, u))]

    def _fix_rule(self, rule: str) -> None:
        """Fixes that overlap take several passes, which add up to one commit."""
        top, parent = self._checkout.top, self._tip
        fixed: list[Finding] = []
        for _ in range(_MOST_PASSES):
            if not (units := [unit for unit in self._untried_units() if _rule_of(unit) == rule]):
                break
            fixed += self._one_pass(rule, units)
        if fixed:
            edits = (edit for finding in fixed if finding.fix for edit in finding.fix.edits)
            created = sorted({edit.path for edit in edits if edit.creates})
            message = commit_message(rule, fixed, created, top)
            self._tip = commit_tree(top, f"{self._tip}^{{tree}}", parent, message, is_final=True)
            self.commits.append(Commit(self._tip, rule, tuple(fixed), tuple(created)))

    def _one_pass(self, rule: str, units: list[_Unit]) -> list[Finding]:
        snapshot = Snapshot(self._checkout.top, self._tip)
        units = [unit for unit in units if self._can_commit(unit, snapshot)]
        units = list(partner_groups(plan(self.report, _findings(units), unsafe=True).fixed))
        self._tried.update(map(fault_key, _findings(units)))
        if self._build:
            units, failed = sift(units, partial(self._failure_of, rule, snapshot))
            for unit, failure in failed:
                reason = f"With this fix, the build fails with status {failure.status}."
                self.refusals.append(Refusal(tuple(unit), reason, failure.excerpt))
        has_failed = not self._last_build_passed
        self._let_build_forget(snapshot, self._new_files(units))
        self._tip = self._trial(snapshot, units) if units else self._tip
        self._checkout.visit(self._tip)
        if has_failed:
            # A full disk or a flaky test would otherwise be blamed on the fixes.
            self._require_a_passing_build("on files that it passed before")
        if units:
            self._tell(f"{rule}: fixed {len(_findings(units)):,}; analyzing again")
            self.report = self._check()
        return _findings(units)

    def _can_commit(self, unit: _Unit, snapshot: Snapshot) -> bool:
        edits = (edit for finding in unit if finding.fix for edit in finding.fix.edits)
        if strays := {edit.path for edit in edits if not snapshot.can_hold(edit)}:
            name = os.path.relpath(min(strays), self._checkout.top)
            reason = f"The fix edits `{name}`, which this repository does not track."
            self.refusals.append(Refusal(tuple(unit), reason))
            self._tried.update(map(fault_key, unit))
        return not strays

    def _new_files(self, units: Sequence[_Unit]) -> dict[str, FileChange]:
        changes = plan(self.report, _findings(units), unsafe=True).changes
        return {change.path: change for change in changes if change.old is None}

    def _trial(self, snapshot: Snapshot, units: Sequence[_Unit]) -> str:
        changes = plan(self.report, _findings(units), unsafe=True).changes
        return self._commit_of(snapshot, map(self.formatter.formatted, changes))

    def _commit_of(self, snapshot: Snapshot, changes: Iterable[FileChange]) -> str:
        tree = snapshot.tree_with(changes)
        return commit_tree(self._checkout.top, tree, snapshot.commit, _TRIAL_MESSAGE)

    def _failure_of(self, rule: str, snapshot: Snapshot, units: list[_Unit]) -> Failure | None:
        created = self._new_files(units)
        self._let_build_forget(snapshot, created)
        self._checkout.visit(self._trial(snapshot, units))
        self.built_with |= created
        return self._verify(f"{rule}: building with {counted(len(units), 'fix', 'fixes')}")

    def _require_a_passing_build(self, when: str) -> None:
        if (failure := self._confirmed_failure(f"Building {when}")) and self._build:
            raise CcclFixError(
                f"the --verify command fails {when}, with status {failure.status}: "
                f"{failure.headline or 'it printed nothing'} (all its output: {self._build.log})"
            )

    def _confirmed_failure(self, stage: str) -> Failure | None:
        """One failure may be chance, such as a build that was killed."""
        return self._verify(stage) and self._verify(f"{stage}, again")

    def _verify(self, stage: str) -> Failure | None:
        self._tell(stage)
        failure = self._build.run() if self._build else None
        self._checkout.require_unmoved()
        if changed := self._checkout.changed_files():
            raise CcclFixError(
                f"{listed(changed)} changed while the --verify command ran, so it did not test "
                "the commit: the changes are kept; make the command leave tracked files alone"
            )
        self._last_build_passed = failure is None
        return failure


def _rule_of(unit: _Unit) -> str:
    """Partners of different rules land in the commit of the first."""
    return min(finding.rule for finding in unit)


def _findings(units: Sequence[_Unit]) -> list[Finding]:
    return [finding for unit in units for finding in unit]
