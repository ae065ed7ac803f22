"""What git knows about the folder that the bot runs in."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from cccl_fix.errors import CcclFixError
from cccl_fix.review.diff import Diff
from cccl_fix.review.models import PullRequest
from cccl_fix.system.git import git, is_blob, resolve_commit, top_level


class ReviewedCheckout:
    """A git work tree or, as actions/checkout leaves it where git is missing, a plain folder."""

    def __init__(self) -> None:
        self._git_problem = ""
        self._tracked: set[str] | None = None
        try:
            self.root = os.path.realpath(top_level("."))
        except CcclFixError as error:
            self.root = os.getcwd()
            self._git_problem = str(error)
            return
        names = git("ls-files", "-z", cwd=self.root).split(b"\0")[:-1]
        self._tracked = {os.path.join(self.root, os.fsdecode(name)) for name in names}

    @property
    def has_git(self) -> bool:
        return not self._git_problem

    def leaves_out(self, path: str) -> bool:
        """Whether git tracks a file that is not there, as in a sparse checkout."""
        return path in (self._tracked or ()) and not os.path.lexists(path)

    def files(self) -> Iterable[str]:
        if self._tracked is not None:
            return self._tracked
        return (os.path.join(top, name) for top, _, names in os.walk(self.root) for name in names)

    def may_quote(self, path: str) -> bool:
        """Earlier steps of a job leave credentials in .git and in untracked files."""
        return self.may_create(path) and (self._tracked is None or path in self._tracked)

    def may_create(self, path: str) -> bool:
        real = Path(os.path.realpath(path))
        return real.is_relative_to(self.root) and ".git" not in real.relative_to(self.root).parts

    def holds(self, path: str, blob_id: str) -> bool:
        is_file = self.may_quote(path) and os.path.isfile(path)
        return is_file and is_blob(Path(path).read_bytes(), blob_id)

    def commit(self, revision: str | None) -> str | None:
        """Its id, if it was fetched."""
        return resolve_commit(revision, self.root) if revision and not self._git_problem else None

    def merge_base(self, one: str, other: str) -> str | None:
        if not (first := self.commit(one)) or not (second := self.commit(other)):
            return None
        try:
            return git("merge-base", first, second, cwd=self.root).decode().strip()
        except CcclFixError:
            return None

    def is_merge_of(self, pull: PullRequest) -> bool:
        return self._parents[1:] == [pull.head.sha]

    def base_of(self, pull: PullRequest, diff: Diff) -> str | None:
        """The commit that differs from the checkout by the pull request, if git can tell."""
        if self._git_problem:
            return None
        if self.is_merge_of(pull):
            return self.commit(self._parents[0])
        head = pull.head.sha
        if self.merge_base("HEAD", head) != head and not all(
            self.holds(path, file.sha or "") for path, file in diff.files.items()
        ):
            raise CcclFixError(
                f"the checkout lacks the pull request's head {head[:12]}: check that out and run "
                "in its folder (the action's `working-directory`), unless a newer push has made "
                "this run obsolete"
            )
        return self.merge_base("HEAD", pull.base.sha)

    def why_base_is_missing(self, pull: PullRequest) -> str:
        """With the cure that fits this checkout."""
        if self._git_problem:
            cure = "in a container, install git before the checkout"
            return f"git is of no use here ({cure}): {self._git_problem}"
        if git("rev-parse", "--is-shallow-repository", cwd=self.root).strip() != b"true":
            return f"the base commit is missing (run `git fetch origin {pull.base.sha}`)"
        # The base is a parent of the merge, but may lie any number of commits below the head.
        depth = 2 if self.is_merge_of(pull) else 0
        return f"the base commit is missing (set `fetch-depth: {depth}`)"

    @cached_property
    def _parents(self) -> list[str]:
        if self._git_problem:
            return []
        # Read from the commit itself, since a shallow clone hides them from rev-parse.
        header = git("cat-file", "commit", "HEAD", cwd=self.root).split(b"\n\n")[0]
        return [line[7:].decode() for line in header.split(b"\n") if line.startswith(b"parent ")]
