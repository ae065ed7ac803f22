"""Borrows the user's work tree, so that their build runs where it always does.

As in `git bisect`, HEAD is detached and each state is a commit. The user's branch never moves.
"""

import os
import re
from collections.abc import Iterator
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
            try:
                yield
            finally:
                self._give_back()

    def visit(self, commit: str) -> None:
        if self._journal.exists() and not self._is_on_a_visit():
            raise CcclFixError("something else moved HEAD during the migration, so it stopped")
        if commit == self.head:
            return
        with signals_held_back():
            notes = self._read_journal() or [self.branch or self.head, self.head]
            self._journal.write_bytes(os.fsencode("\n".join([*notes, commit])))
            self._switch("--detach", commit)

    def _require_no_operation(self) -> None:
        for mark, command in _OPERATIONS.items():
            if (self.folder.parent / mark).exists():
                raise CcclFixError(
                    f"`git {command}` is in progress: finish it with `git {command} --continue` "
                    f"or `git {command} --abort`, then run again"
                )

    def _give_back(self) -> None:
        with signals_held_back():
            if self._is_on_a_visit():
                home, first, *_ = self._read_journal()
                try:
                    self._switch(*(["--detach"] if home == first else ["--no-guess"]), home)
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
            self._journal.unlink(missing_ok=True)

    def _is_on_a_visit(self) -> bool:
        return not self.branch and resolve_commit("HEAD", self.top) in self._read_journal()[1:]

    def _read_journal(self) -> list[str]:
        with suppress(FileNotFoundError):
            return os.fsdecode(self._journal.read_bytes()).split("\n")
        return []

    def _switch(self, *target: str) -> None:
        """Editors and shell prompts lock the index for a moment, whenever files change."""
        tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Locked),
            stop=tenacity.stop_after_delay(LOCK_WAIT_SECONDS),
            wait=tenacity.wait_fixed(0.1),
            reraise=True,
        )(self._try_to_switch, target)

    def _try_to_switch(self, target: tuple[str, ...]) -> None:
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
