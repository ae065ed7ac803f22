"""Borrows the user's work tree, so that their build runs where it always does.

As in `git bisect`, HEAD is detached and each state is a commit. The user's branch never moves.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import tenacity
from filelock import FileLock, Timeout

from cccl_fix.errors import CcclFixError
from cccl_fix.system.git import git, resolve_commit
from cccl_fix.system.signals import signals_held_back
from cccl_fix.wording import listed
from cccl_fix.workspace.layout import HEADER_SUFFIXES, SOURCE_SUFFIXES, suffix_of
from cccl_fix.workspace.listing import users_own

LOCK_WAIT_SECONDS = 15
_CODE = HEADER_SUFFIXES | SOURCE_SUFFIXES
_LOCKED = re.compile(r"'(.*?\.lock)': File exists")
_OPERATIONS = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
}
"""By what they keep in git's folder until they are finished."""


class _Locked(CcclFixError):
    """Another git process holds a lock, or one that crashed has left it."""


class Checkout:
    def __init__(self, top: str) -> None:
        self.top = top
        self.folder = state_folder(top)
        # The branch to go back to, then each commit visited. It outlives a run that is killed.
        self._journal = self.folder / "borrowed"
        self._place: tuple[str, str] = ("", "")
        """The branch and the commit at which this run last put HEAD, or found it."""

    def git(self, *args: str) -> str:
        return os.fsdecode(git(*args, cwd=self.top)).removesuffix("\n")

    @property
    def head(self) -> str:
        if commit := resolve_commit("HEAD", self.top):
            return commit
        raise CcclFixError("the repository has no commit yet: commit your files first")

    @property
    def branch(self) -> str:
        """Empty if HEAD is detached."""
        return self.git("branch", "--show-current")

    def changed_files(self) -> list[str]:
        return self._status("--untracked-files=no")

    def require_clean(self) -> None:
        if changed := self.changed_files():
            raise CcclFixError(
                f"there are uncommitted changes in {listed(changed)}: "
                "commit them or `git stash` them, then run again"
            )
        # The build's litter does no harm, but code would shape fixes on a branch that lacks it.
        untracked = [f"{self.top}/{name}" for name in self._status("--untracked-files=all")]
        code = [path for path in users_own(untracked, self.top) if suffix_of(path) in _CODE]
        sources = [os.path.relpath(path, self.top) for path in code]
        if sources:
            raise CcclFixError(
                f"there is untracked code in {listed(sources)}: "
                "commit it, ignore it or `git stash -u` it, then run again"
            )

    def require_free_name(self, name: str) -> None:
        try:
            is_valid = self.git("check-ref-format", "--branch", name) == name
        except CcclFixError:
            is_valid = False
        if not is_valid:
            raise CcclFixError(f"{name!r} is not a valid branch name")
        branches = self.git("for-each-ref", "--format=%(refname:strip=2)", "refs/heads")
        for taken in branches.split("\n"):
            if taken == name == self.branch:
                advice = "you are on it: name a new one with --branch"
            elif taken == name:
                advice = f"merge it and run `git branch -d {name}`, or name another with --branch"
            elif name.startswith(f"{taken}/") or taken.startswith(f"{name}/"):
                advice = f"git cannot have {name} beside it: name another with --branch"
            else:
                continue
            raise CcclFixError(f"the branch {taken} already exists; {advice}")

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        self.folder.mkdir(exist_ok=True)
        try:
            lock = FileLock(self.folder / "lock").acquire(blocking=False)
        except Timeout:
            raise CcclFixError("another migration is running in this work tree") from None
        with lock:
            self._require_no_operation()
            self._give_back()
            self._place = self._present_place()
            try:
                yield
            finally:
                self._give_back()

    def visit(self, commit: str) -> None:
        self.require_unmoved()
        if commit == self.head:
            return
        with signals_held_back():
            notes = self._read_journal() or [self.branch or self.head, self.head]
            self._write_journal([*notes, commit])
            self._switch(lambda: self._leave_for(commit))
            self._place = ("", commit)

    def require_unmoved(self) -> None:
        """After a commit or a switch, what was built or analyzed is not what the run meant."""
        if self._present_place() != self._place:
            home, *_ = self._read_journal() or [self._place[0] or self._place[1]]
            way_back = "" if home == self.branch else f"run `git checkout {home}`, then "
            raise CcclFixError(
                f"something else moved HEAD during the migration, so it stopped: {way_back}"
                "run it again"
            )

    def _present_place(self) -> tuple[str, str]:
        return self.branch, resolve_commit("HEAD", self.top) or ""

    def _leave_for(self, commit: str) -> None:
        self.require_unmoved()
        self._try_to_switch("--detach", commit)

    def _require_no_operation(self) -> None:
        for mark, command in _OPERATIONS.items():
            if (self.folder.parent / mark).exists():
                raise CcclFixError(
                    f"`git {command}` is in progress: finish it with `git {command} --continue` "
                    f"or `git {command} --abort`, then run again"
                )

    def _give_back(self) -> None:
        kept: list[str] = []
        with signals_held_back():
            try:
                self._go_home(kept)
            except CcclFixError as error:
                raise CcclFixError("; ".join([str(error), *kept[-1:]])) from error
            self._journal.unlink(missing_ok=True)
        if kept:
            raise CcclFixError(
                f"the migration stopped, and you are back where it began; {kept[-1]}"
            )

    def _go_home(self, kept: list[str]) -> None:
        """Adds to `kept` what the user has to be told about their commits."""
        if not (notes := self._read_journal()):
            return
        home, first, *_ = notes

        def attempt() -> None:
            kept.extend(self._keep_stray_commits(home))
            if self._is_on_a_visit():
                self._try_to_switch("--detach" if home == first else "--no-guess", home)

        try:
            self._switch(attempt)
        except _Locked as error:
            raise CcclFixError(
                f"{error}; HEAD is left on a trial, and {home} is as it was: "
                f"run `git checkout {home}`"
            ) from error
        except CcclFixError as error:
            raise CcclFixError(
                f"files were edited during the migration, and the edits are kept; "
                f"{home} is as it was: run `git stash; git checkout {home}` ({error})"
            ) from error

    def _keep_stray_commits(self, home: str) -> list[str]:
        """Puts what was committed on a trial on a branch, and says so."""
        if self.branch:
            return []
        notes = self._read_journal()
        known = ("--branches", "--tags", "--remotes", *notes[1:])
        strays = self.git("rev-list", "--ignore-missing", "HEAD", "--not", *known, "--").split()
        if not strays:
            return []
        name = f"cccl-fix-kept-{strays[0][:8]}"
        self.git("branch", "--no-track", "--", name, strays[0])
        self._write_journal([*notes, strays[0]])  # It is now as safe to leave as a trial.
        return [
            f"what was committed on a trial is kept on the branch {name}: "
            f"to have it on {home}, run `git cherry-pick {strays[-1][:12]}~..{name}` there"
        ]

    def _is_on_a_visit(self) -> bool:
        return not self.branch and resolve_commit("HEAD", self.top) in self._read_journal()[1:]

    def _read_journal(self) -> list[str]:
        with suppress(FileNotFoundError):
            return os.fsdecode(self._journal.read_bytes()).split("\n")
        return []

    def _write_journal(self, notes: list[str]) -> None:
        self._journal.write_bytes(os.fsencode("\n".join(notes)))

    def _switch(self, attempt: Callable[[], None]) -> None:
        """Editors and shell prompts lock the index for a moment, whenever files change.

        So does `git commit`, which is why each attempt has to look at HEAD anew.
        """
        tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Locked),
            stop=tenacity.stop_after_delay(LOCK_WAIT_SECONDS),
            wait=tenacity.wait_fixed(0.1),
            reraise=True,
        )(attempt)

    def _try_to_switch(self, *target: str) -> None:
        # Never forced: git refuses rather than lose an edit that was made meanwhile.
        command = ("switch", "--quiet", "--no-overwrite-ignore", "--no-recurse-submodules", *target)
        try:
            # `git switch -` goes by the reflog's last "checkout" entry, and this makes none.
            git(*command, cwd=self.top, variables={"GIT_REFLOG_ACTION": "cccl-fix migrate"})
        except CcclFixError as error:
            if lock := _LOCKED.search(str(error)):
                raise _Locked(f"{lock[1]} stays locked: remove it if no git is running") from error
            raise

    def _status(self, untracked: str) -> list[str]:
        status = self.git("status", "--porcelain", "-z", "--no-renames", untracked)
        return [entry[3:] for entry in status.split("\0") if entry]


def state_folder(top: str) -> Path:
    """Where the report and the last build's output are kept, out of the work tree."""
    git_folder = git("rev-parse", "--absolute-git-dir", cwd=top).removesuffix(b"\n")
    return Path(os.fsdecode(git_folder), "cccl-fix")
