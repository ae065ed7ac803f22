"""Tells the findings that a revision did not have from those that it had."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from cccl_fix.errors import CcclFixError
from cccl_fix.findings import Finding, Report
from cccl_fix.rewrite.planning import combined, partner_groups
from cccl_fix.system.git import git, is_blob, read_blobs, resolve_commit, top_level

T = TypeVar("T")

FILE_MODES = ("100644", "100755")
SUBMODULE_MODE = "160000"
_SKIPPED_IN_WORK_TREE = "S"

# From the closest match to the loosest, so that of two equal faults the added one is left over.
_MATCH_KEYS: tuple[Callable[[Finding], Hashable], ...] = (
    lambda f: (f.identity, f.path, f.line),
    lambda f: (f.identity, f.path),
    lambda f: (f.identity, os.path.basename(f.path)),
    lambda f: f.identity,
)


def files_at(revision: str, root: str, wanted: Callable[[str], bool]) -> dict[str, bytes | None]:
    """The wanted files under `root` that differ from the revision, as they were in it.

    None stands for a file that did not exist. Files that git ignores count as unchanged, and so
    do those that a sparse checkout leaves out: both analyses have to lack them.
    """
    try:
        top_level(root)
    except CcclFixError as error:
        raise CcclFixError(f"--changed-since needs a git work tree: {error}") from error
    commit = resolve_commit(revision, root)
    if commit:
        return _overlay(commit, root, wanted)
    if git("rev-parse", "--is-shallow-repository", cwd=root).strip() == b"true":
        raise CcclFixError(
            f"this shallow clone lacks the commit {revision!r}: fetch it, or run "
            "`git fetch --unshallow` (`fetch-depth: 0` for actions/checkout)"
        )
    raise CcclFixError(f"{revision!r} names no commit in the repository at {root}")


def only_new(findings: Sequence[Finding], old: Sequence[Finding]) -> tuple[Finding, ...]:
    """The findings that are left when each old one has excused one of the same identity."""
    return tuple(unmatched(findings, old, _MATCH_KEYS))


def unmatched(
    these: Sequence[T], those: Sequence[T], keys: Iterable[Callable[[T], Hashable]]
) -> Sequence[T]:
    """What is left of `these` after pairing them off with `those`, by each key in turn."""
    for key in keys:
        these, those = _surplus(these, those, key), _surplus(those, these, key)
    return these


def _surplus(these: Sequence[T], those: Sequence[T], key: Callable[[T], Hashable]) -> list[T]:
    available = Counter(map(key, those))
    surplus = []
    for item in these:
        available[key(item)] -= 1
        if available[key(item)] < 0:
            surplus.append(item)
    return surplus


def _overlay(commit: str, root: str, wanted: Callable[[str], bool]) -> dict[str, bytes | None]:
    # `git diff` would refresh the index and run filters, so the files are hashed here instead.
    overlay: dict[str, bytes | None] = {}
    then: dict[str, str] = {}
    for entry in _listing("ls-tree", "-r", "-z", commit, cwd=root):
        fields, name = entry.split("\t", 1)
        mode, _, object_id = fields.split()
        path = os.path.join(root, name)
        if mode in FILE_MODES and wanted(path):
            then[path] = object_id
        elif mode == SUBMODULE_MODE and _is_repository_with(object_id, path):
            overlay |= _overlay(object_id, path, wanted)
    listing = ("ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
    for entry in _listing(*listing, cwd=root):
        tag, name = entry.split(" ", 1)
        path = os.path.join(root, name)
        if tag == _SKIPPED_IN_WORK_TREE and not os.path.lexists(path):
            then.pop(path, None)
        elif path not in then and _is_plain_file(path) and wanted(path):
            overlay[path] = None
    differing = {path: old for path, old in then.items() if not _holds(path, old)}
    overlay.update(zip(differing, read_blobs(list(differing.values()), root), strict=True))
    return overlay


def _listing(*args: str, cwd: str) -> Iterator[str]:
    return map(os.fsdecode, git(*args, cwd=cwd).split(b"\0")[:-1])


def _is_repository_with(commit: str, folder: str) -> bool:
    is_repository = os.path.realpath(folder) == folder and os.path.exists(f"{folder}/.git")
    return is_repository and resolve_commit(commit, folder) is not None


def _is_plain_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def _holds(path: str, object_id: str) -> bool:
    return _is_plain_file(path) and is_blob(Path(path).read_bytes(), object_id)


def since(report: Report, old: Report) -> Report:
    """Only the new findings. Their fixes take in those of partners that are not new."""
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
