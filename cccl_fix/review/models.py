"""The fields of GitHub's objects that the bot reads and writes."""

from typing import Annotated

from msgspec import Meta, Struct

ObjectId = Annotated[str, Meta(pattern=r"\A[0-9a-f]+\Z")]


class GitCommit(Struct, frozen=True):
    sha: ObjectId


class PullRequest(Struct, frozen=True):
    head: GitCommit
    base: GitCommit


class ChangedFile(Struct, frozen=True):
    filename: str
    status: str
    sha: ObjectId | None = None
    changes: int = 0
    patch: str = ""
    """Missing for a large file and for a pure rename."""


class Blob(Struct, frozen=True):
    content: str


class TreeEntry(Struct, frozen=True):
    path: str
    mode: str
    sha: ObjectId


class GitTree(Struct, frozen=True):
    tree: list[TreeEntry]
    truncated: bool


class CommitComparison(Struct, frozen=True):
    merge_base_commit: GitCommit


class User(Struct, frozen=True):
    login: str


class Post(Struct, frozen=True):
    """A review, or a comment on a line, that the pull request already has."""

    id: int
    body: str | None = None
    user: User | None = None
    state: str = ""
    path: str = ""
    line: int | None = None
    """In the present head. A comment has none once a push has made it outdated."""


class Comment(Struct, frozen=True, omit_defaults=True):
    path: str
    line: int
    side: str
    body: str
    start_line: int | None = None
    start_side: str | None = None


class Review(Struct, frozen=True):
    commit_id: str
    event: str
    body: str
    comments: list[Comment]
