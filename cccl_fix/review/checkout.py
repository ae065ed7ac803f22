"""What git knows about the folder that the bot runs in."""

import os
from pathlib import Path

from cccl_fix.errors import CcclFixError
from cccl_fix.review.diff import Diff
from cccl_fix.review.models import PullRequest
from cccl_fix.system.git import git, is_blob, resolve_commit, top_level


class Checkout:
    """A git work tree or, as actions/checkout leaves it where git is missing, a plain folder."""

    def __init__(self) -> None:
        self.git_problem = ""
        self._tracked: set[str] | None = None
        try:
            self.root = os.path.realpath(top_level("."))
        except CcclFixError as error:
            self.root = os.getcwd()
            self.git_problem = str(error)
            return
        names = git("ls-files", "-z", cwd=self.root).split(b"\0")
        self._tracked = {os.path.join(self.root, os.fsdecode(name)) for name in names}

    def may_quote(self, path: str) -> bool:
        """Earlier steps of a job leave credentials in .git and in untracked files."""
        return self.may_create(path) and (self._tracked is None or path in self._tracked)

    def may_create(self, path: str) -> bool:
        real = Path(os.path.realpath(path))
        return real.is_relative_to(self.root) and ".git" not in real.relative_to(self.root).parts

    def base_of(self, pull: PullRequest, diff: Diff) -> str | None:
        """The commit that differs from the checkout by the pull request, if it was fetched."""
        if self.git_problem:
            return None
        head = pull.head.sha
        current = resolve_commit("HEAD", self.root)
        parents = self._parents()
        if len(parents) == 2 and parents[1] == head:
            return resolve_commit(parents[0], self.root)
        if current != head and self._merge_base(head) != head and not self._has_files_of(diff):
            raise CcclFixError(
                f"the checkout lacks the pull request's head {head[:12]}: check that out, "
                "unless a newer push has made this run obsolete"
            )
        return self._merge_base(pull.base.sha)

    def _parents(self) -> list[str]:
        # Read from the commit itself, since a shallow clone hides them from rev-parse.
        header = git("cat-file", "commit", "HEAD", cwd=self.root).split(b"\n\n")[0]
        return [line[7:].decode() for line in header.split(b"\n") if line.startswith(b"parent ")]

    def _merge_base(self, commit: str) -> str | None:
        try:
            return git("merge-base", "HEAD", commit, cwd=self.root).decode().strip()
        except CcclFixError:
            return None

    def _has_files_of(self, diff: Diff) -> bool:
        return all(
            self.may_quote(path)
            and os.path.isfile(path)
            and is_blob(Path(path).read_bytes(), file.sha or "")
            for path, file in diff.files.items()
        )
