"""Makes commits in git's object store, without touching the index or the work tree."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath

from cccl_fix.errors import CcclFixError
from cccl_fix.findings import Edit, FileChange
from cccl_fix.system.git import git, is_blob

_FILE = b"100644 blob"
_FOLDER = b"040000 tree"

_Entries = dict[bytes, tuple[bytes, bytes]]
"""By name, the mode and type of an entry, and its object."""


class Snapshot:
    """The files of one commit."""

    def __init__(self, top: str, commit: str) -> None:
        self._top = top
        self.commit = commit
        self._files = self._entries(commit.encode(), "-r")

    def holds(self, path: str) -> bool:
        return os.fsencode(self._name(path)) in self._files

    def can_hold(self, edit: Edit) -> bool:
        if not edit.creates:
            return self.holds(edit.path)
        name = self._name(edit.path)
        above = (self._files.get(os.fsencode(folder)) for folder in name.parents)
        return name.parts[0] != os.pardir and not any(above)

    def tree_with(self, changes: Iterable[FileChange]) -> str:
        files = {self._name(change.path).parts: self._stored(change) for change in changes}
        return self._tree(self.commit.encode(), files).decode()

    def _stored(self, change: FileChange) -> tuple[bytes, bytes]:
        name = self._name(change.path)
        mode, old = self._files.get(os.fsencode(name), (_FILE, b""))
        # A file that git stores as it is stays so, whatever line ends core.autocrlf asks for.
        is_verbatim = change.old is not None and is_blob(change.old, old.decode())
        conversion = "--no-filters" if is_verbatim else f"--path={name}"
        blob = git("hash-object", "-w", "--stdin", conversion, cwd=self._top, input=change.new)
        return mode, blob.strip()

    def _tree(self, old: bytes | None, files: dict[tuple[str, ...], tuple[bytes, bytes]]) -> bytes:
        entries = self._entries(old) if old else {}
        folders: dict[bytes, dict[tuple[str, ...], tuple[bytes, bytes]]] = defaultdict(dict)
        for (first, *rest), entry in files.items():
            if rest:
                folders[os.fsencode(first)][tuple(rest)] = entry
            else:
                entries[os.fsencode(first)] = entry
        for name, inner in folders.items():
            entries[name] = (
                _FOLDER,
                self._tree(entries[name][1] if name in entries else None, inner),
            )
        listing = b"".join(b"%s %s\t%s\0" % (*entry, name) for name, entry in entries.items())
        # A partial clone lacks some blobs.
        return git("mktree", "-z", "--missing", cwd=self._top, input=listing).strip()

    def _entries(self, tree: bytes, *options: str) -> _Entries:
        entries = {}
        for line in git("ls-tree", "-z", *options, tree.decode(), cwd=self._top).split(b"\0")[:-1]:
            fields, name = line.split(b"\t", 1)
            mode, _, object_id = fields.rpartition(b" ")
            entries[name] = mode, object_id
        return entries

    def _name(self, path: str) -> PurePath:
        return PurePath(os.path.relpath(path, self._top))


def require_identity(top: str) -> None:
    try:
        for role in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
            git("var", role, cwd=top)
    except CcclFixError as error:
        raise CcclFixError(
            "git does not know who commits: run `git config user.name NAME` and "
            "`git config user.email ADDRESS`"
        ) from error


def commit_tree(top: str, tree: str, parent: str, message: str, *, is_final: bool = False) -> str:
    """A final commit is signed if the user's commits are."""
    setting = ("config", "--type=bool", "--default=false", "commit.gpgSign")
    signing = ["-S"] if is_final and git(*setting, cwd=top).strip() == b"true" else []
    text = message.encode("utf-8", "replace")
    command = ("commit-tree", *signing, "-p", parent, tree)
    options = ("-c", "i18n.commitEncoding=UTF-8")
    return git(*command, cwd=top, input=text, options=options).decode().strip()
