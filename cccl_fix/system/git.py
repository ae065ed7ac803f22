"""Runs git in a checkout whose files may have been written by anyone."""

import hashlib
import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from cccl_fix.errors import CcclFixError

# A commit can carry a folder that git would take for a repository, with settings that run programs.
_SETTINGS = ("safe.bareRepository=explicit", "core.fsmonitor=false", f"core.hooksPath={os.devnull}")
# Git sets these for hooks. Left in place, they would overrule `cwd`.
_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


def git(
    *args: str,
    cwd: str,
    input: bytes | None = None,
    options: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
) -> bytes:
    """Returns what git printed. No hook runs, and paths are no patterns unless `options` say so.

    Pass a revision that a user gave through `resolve_commit` first.
    """
    command = ["git", "--no-pager", "--no-optional-locks", "--literal-pathspecs", *options]
    command += [word for setting in _SETTINGS for word in ("-c", setting)]
    environment = {k: v for k, v in os.environ.items() if k not in _LOCATION_VARIABLES}
    environment |= {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **(variables or {})}
    try:
        done = subprocess.run(
            [*command, *args], cwd=cwd, env=environment, input=input or b"", capture_output=True
        )
    except OSError as error:
        raise CcclFixError(f"cannot run git in {cwd}: {error}") from error
    if done.returncode:
        said = (done.stderr or done.stdout).decode("utf-8", "replace")
        reason = " ".join(said.split()).removeprefix("fatal: ") or f"status {done.returncode}"
        raise CcclFixError(f"git {args[0]} failed in {cwd}: {reason}")
    return done.stdout


def top_level(folder: str) -> str:
    """The root of the work tree that holds the folder."""
    return os.fsdecode(git("rev-parse", "--show-toplevel", cwd=folder).removesuffix(b"\n"))


def resolve_commit(revision: str, cwd: str) -> str | None:
    """The id of the commit that a revision names, if the repository has it."""
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
    try:
        # Two steps, since a suffix would become part of a revision such as ":/text".
        named = git(*verify, revision, cwd=cwd).decode().strip()
        commit = git(*verify, f"{named}^{{commit}}", cwd=cwd).decode().strip()
    except CcclFixError:
        return None
    return commit if commit.isalnum() else None


def read_blobs(ids: Sequence[str], cwd: str) -> list[bytes]:
    """The stored bytes of each blob. No filter runs."""
    if len(ids) > 1:
        _fetch_missing(ids, cwd)
    batch = git("cat-file", "--batch", cwd=cwd, input="".join(f"{i}\n" for i in ids).encode())
    blobs = []
    position = 0
    for blob_id in ids:
        start = batch.index(b"\n", position) + 1
        size = batch[position:start].split()[-1]
        if not size.isdigit():
            raise CcclFixError(f"the repository in {cwd} lacks the object {blob_id}")
        blobs.append(batch[start : start + int(size)])
        position = start + int(size) + 1
    return blobs


def _fetch_missing(ids: Sequence[str], cwd: str) -> None:
    """In a partial clone, cat-file fetches once for each object, and pack-objects once for all."""
    command = ("pack-objects", "--stdout", "--quiet", "--window=0", "--compression=0")
    with suppress(CcclFixError):  # cat-file then names what is missing.
        git(*command, cwd=cwd, input="".join(f"{i}\n" for i in ids).encode())


def is_blob(data: bytes, object_id: str) -> bool:
    """Whether git would store these bytes under this id."""
    algorithm = "sha1" if len(object_id) == 40 else "sha256"
    digest = hashlib.new(algorithm, b"blob %d\0" % len(data) + data, usedforsecurity=False)
    return digest.hexdigest() == object_id
