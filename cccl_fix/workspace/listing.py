"""Lists a project's files: as git does in a repository, and by walking its folders elsewhere."""

import os
import re
from collections.abc import Iterable
from functools import cached_property

from cccl_fix.errors import CcclFixError
from cccl_fix.system.git import git
from cccl_fix.workspace.disk import Disk
from cccl_fix.workspace.globs import IgnoreFile
from cccl_fix.workspace.layout import (
    Layout,
    folders_of,
    is_inside,
    is_unparsed_user,
    may_be_code,
    suffix_of,
)

_TOOL_FOLDERS = (".git", ".hg", ".svn", "node_modules", "__pycache__", "CMakeFiles")
_IN_TOOL_FOLDER = re.compile(f"(?:^|/)(?:{'|'.join(map(re.escape, _TOOL_FOLDERS))})/")
_BUILD_MARK = "CMakeCache.txt"
_MARKS = ("pyvenv.cfg", "conda-meta", _BUILD_MARK)
_LINK, _SUBMODULE = "120000", "160000"
_SKIPPED_IN_WORK_TREE = "S"


class Listing:
    """Paths are real ones. Links are not followed: what they lead to is found where it is."""

    def __init__(self, layout: Layout, disk: Disk) -> None:
        self._layout = layout
        self._disk = disk
        self._found: set[str] = set()
        self._walked: set[str] = set()
        self.submodules: set[str] = set()
        self.repositories: set[str] = set()
        """Nested ones that are no submodules. Only what is included from them is read."""
        self.links: dict[str, str] = {}
        """What each link to code or to a folder leads to."""
        self.outside_sparse_checkout: set[str] = set()
        self.unparsed_users: set[str] = set()
        """Version scripts, build scripts, templates of sources, and sources in other languages."""
        self.git_problem = ""
        """Why git could not list a repository, which was walked instead."""

    @classmethod
    def of(cls, layout: Layout, disk: Disk) -> "Listing":
        """A path that is named is taken even if it is ignored."""
        listing = cls(layout, disk)
        listing._add_tree(layout.root)
        for named in layout.named:
            listing._add_named(named)
        return listing

    def paths(self) -> list[str]:
        """Those that may hold C++, CUDA or Python, with the overlay's."""
        root = self._layout.root
        added = (p for p in self._disk.overlay if is_inside(p, root) and may_be_code(p))
        outside = (p for p in added if self.repositories.isdisjoint(folders_of(p)))
        return sorted(self._found.union(outside))

    @property
    def has_listed_repositories(self) -> bool:
        return "in_repositories" in vars(self)

    @cached_property
    def in_repositories(self) -> list[str]:
        nested = Listing(self._layout, self._disk)
        for repository in self.repositories:
            nested._add_tree(repository)
        return sorted(nested._found)

    @cached_property
    def links_to_ignored(self) -> list[str]:
        """Those that lead to a folder of the project from which nothing was listed."""
        root, has_git = self._layout.root, _work_tree_of(self._layout.root)
        return sorted(
            link
            for link, target in self.links.items()
            if is_inside(target, root)
            and target not in self._walked
            and target not in self._found
            and not any(is_inside(path, target) for path in self._found)
            and (not has_git or _is_ignored_by_git(target))
        )

    def _add_named(self, named: str) -> None:
        if not os.path.isdir(named):
            self._found.update(filter(may_be_code, [named]))
        elif holder := next((r for r in self.repositories if is_inside(named, r)), None):
            self.repositories.remove(holder)
            self.submodules.add(holder)
            self._add_tree(holder)
            self._add_named(named)
        elif named not in self._walked and not self._is_listed_by_git(named):
            self._walk(named)

    def _is_listed_by_git(self, folder: str) -> bool:
        if not any(is_inside(path, folder) and suffix_of(path) for path in self._found):
            return False
        return not _is_ignored_by_git(folder)

    def _add_tree(self, top: str) -> None:
        if work_tree := _work_tree_of(top):
            try:
                self._ask_git(top, work_tree)
                if not _is_ignored_by_git(top):
                    self._walked.add(top)
                    return
            except CcclFixError as error:
                self.git_problem = str(error)
        self._walk(top)

    def _ask_git(self, top: str, work_tree: str) -> None:
        command = ("ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard")
        # Listing runs nothing that a repository configures, so its owner does not matter.
        listed = git(*command, cwd=top, options=("-c", f"safe.directory={work_tree}"))
        prefix = top.rstrip(os.sep) + os.sep
        untracked = []
        for entry in os.fsdecode(listed).split("\0")[:-1]:
            is_tracked = entry[0] != "?"
            name = entry.partition("\t")[2] if is_tracked else entry[2:]
            if _IN_TOOL_FOLDER.search(name):
                continue
            if not is_tracked:
                untracked.append(prefix + name)
            elif entry[2:8] == _SUBMODULE:
                self._add_submodule(prefix + name)
            elif entry[2:8] == _LINK:
                self._add_link(prefix + name)
            elif may_be_code(name):
                self._found.add(prefix + name)
                is_skipped = entry[0] == _SKIPPED_IN_WORK_TREE and suffix_of(name)
                if is_skipped and not os.path.lexists(prefix + name):
                    self.outside_sparse_checkout.add(prefix + name)
            elif is_unparsed_user(name):
                self.unparsed_users.add(prefix + name)
        self._add_untracked(untracked, top)

    def _add_submodule(self, folder: str) -> None:
        self.submodules.add(folder)
        if os.path.exists(f"{folder}/.git"):
            self._add_tree(folder)
        elif os.path.isdir(folder):
            self._walk(folder)

    def _add_untracked(self, paths: list[str], top: str) -> None:
        for path in users_own(paths, top):
            if path.endswith("/"):
                self.repositories.add(path[:-1])
            elif os.path.islink(path):
                self._add_link(path)
            elif may_be_code(path):
                self._found.add(path)
            elif is_unparsed_user(path):
                self.unparsed_users.add(path)

    def _add_link(self, path: str) -> None:
        target = os.path.realpath(path)
        if os.path.isdir(target):
            self.links[path] = target
        elif may_be_code(path) and may_be_code(target) and os.path.isfile(target):
            self.links[path] = target
            self._found.add(target)

    def _walk(self, top: str) -> None:
        waiting = [(top, self._ignore_file(top, ".git/info/exclude"))]
        has_submodules = os.path.exists(f"{top}/.git")
        while waiting:
            folder, rules = waiting.pop()
            entries = {entry.name: entry for entry in self._entries(folder)}
            if folder != top and _folders_of_tools(f"{folder}/{m}" for m in _MARKS if m in entries):
                continue
            if folder != top and ".git" in entries:
                if not (has_submodules and entries[".git"].is_file()):
                    self.repositories.add(folder)
                    continue
                self.submodules.add(folder)
            self._walked.add(folder)
            if ".gitignore" in entries:
                rules = self._ignore_file(folder, ".gitignore") + rules
            for name, entry in entries.items():
                is_folder = entry.is_dir(follow_symlinks=False)
                is_read = may_be_code(name) or is_unparsed_user(name)
                is_wanted = is_folder or entry.is_symlink() or is_read
                if not is_wanted or name in _TOOL_FOLDERS or _ignores(rules, entry.path, is_folder):
                    continue
                if is_folder:
                    waiting.append((entry.path, rules))
                elif entry.is_symlink():
                    self._add_link(entry.path)
                elif may_be_code(name):
                    self._found.add(entry.path)
                else:
                    self.unparsed_users.add(entry.path)

    def _ignore_file(self, folder: str, name: str) -> list[IgnoreFile]:
        data = self._disk.contents(os.path.join(folder, name))
        return [IgnoreFile(folder, data)] if data else []

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(folder))
        except OSError as error:
            if any(is_inside(folder, named) for named in self._layout.named):
                raise CcclFixError(f"cannot read {folder}: {error.strerror}") from None
            return []


def users_own(untracked: list[str], top: str) -> list[str]:
    """Those of the paths below `top` that no build and no installer made."""
    tools = _folders_of_tools(untracked) - {top}
    outside = (p for p in untracked if not tools or tools.isdisjoint(folders_of(p)))
    return [path for path in outside if not _IN_TOOL_FOLDER.search(path, len(top.rstrip(os.sep)))]


def _folders_of_tools(paths: Iterable[str]) -> set[str]:
    """The environments and build folders that these paths show."""
    marks = (path.partition(f"/{mark}") for path in paths for mark in _MARKS)
    return {
        folder
        for folder, mark, rest in marks
        if mark and rest[:1] in "/"
        if _BUILD_MARK not in mark or not os.path.exists(f"{folder}/CMakeLists.txt")
    }


def _work_tree_of(folder: str) -> str | None:
    return next((f for f in (folder, *folders_of(folder)) if os.path.exists(f"{f}/.git")), None)


def _is_ignored_by_git(folder: str) -> bool:
    work_tree = _work_tree_of(folder)
    if work_tree in (None, folder):
        return False
    options = ("-c", f"safe.directory={work_tree}", "--no-literal-pathspecs")
    try:
        return bool(git("check-ignore", "--no-index", "--", folder, cwd=folder, options=options))
    except CcclFixError:  # It ends with status 1 where nothing is ignored.
        return False


def _ignores(rules: Iterable[IgnoreFile], path: str, is_folder: bool) -> bool:
    verdicts = (each.verdict(path, is_folder) for each in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)
