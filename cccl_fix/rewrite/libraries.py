"""Where a generated header goes, and how a file includes it with no new -I."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cccl_fix.findings import Edit
from cccl_fix.preprocess.directives import Directive
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.project import Project
from cccl_fix.rewrite.edits import above_comments, edit, line_after
from cccl_fix.workspace.layout import is_inside

_DEFAULT_PREFIX = "CCCL_FIX"
_PARTS_OF_A_LIBRARY = frozenset(
    {"detail", "details", "internal", "impl", "util", "utils", "common"}
)
_SOURCE_FOLDERS = frozenset({"src", "csrc", "source"})
_CODE = re.compile(r"\S")


class Library(NamedTuple):
    """A folder of headers that are installed together."""

    folder: str
    prefix: str
    is_public: bool = False


class Libraries:
    """No choice here depends on which files were named, or on the name of the checkout."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._is_anchored = project.settings.layout.is_anchored

    def of(self, file: SourceFile) -> Library:
        """A file that is not installed uses the library whose headers it already includes."""
        library = self.holding(file)
        if not library.is_public:
            owner = self._project.roles.owner
            targets = filter(None, (i.target for i in self._project.includes.of[file]))
            used = {self.holding(t) for t in targets if owner(t.path) == owner(file.path)}
            library = min((other for other in used if other.is_public), default=library)
        configured = self._project.config.support_prefix
        return library._replace(prefix=configured) if configured else library

    def holding(self, file: SourceFile) -> Library:
        root = self._project.root
        for folder in map(str, Path(file.path).parents):
            if self._is_anchored and not is_inside(folder, root):
                break
            is_include_root = os.path.basename(folder) == "include" or folder in self._include_roots
            if is_include_root and (library := self._under_include_root(folder, file)):
                return library
            if folder == self._project.roles.owner(file.path) != root:
                break
        folder = os.path.dirname(file.path)
        while folder != root and os.path.basename(folder) not in _SOURCE_FOLDERS:
            parent = os.path.dirname(folder)
            holds_more = (
                parent in self._folders_with_code or os.path.basename(parent) in _SOURCE_FOLDERS
            )
            if parent == root or not holds_more or not is_inside(parent, root):
                break
            folder = parent
        return Library(folder, _DEFAULT_PREFIX)

    def _under_include_root(self, top: str, file: SourceFile) -> Library | None:
        name, *below = os.path.relpath(file.path, top).split(os.sep)
        is_conventional = os.path.basename(top) == "include"
        if not below:
            name = os.path.splitext(name)[0]  # mylib.h belongs with mylib/.
        folder = os.path.join(top, name)
        if not is_conventional and (not below or name not in self._include_roots[top]):
            return None
        if name in _PARTS_OF_A_LIBRARY or not (below or folder in self._folders_with_code):
            return Library(top, _DEFAULT_PREFIX, True) if is_conventional else None
        prefix = re.sub(r"[^A-Z0-9]+", "_", name.upper()).strip("_")
        is_checkout = self._is_anchored and folder == self._project.root
        is_usable = prefix[:1].isalpha() and not is_checkout
        return Library(folder, prefix if is_usable else _DEFAULT_PREFIX, True)

    @cached_property
    def _folders_with_code(self) -> set[str]:
        return {os.path.dirname(file.path) for file in self._project.listed}

    @cached_property
    def _include_roots(self) -> dict[str, set[str]]:
        """The folders from which a library includes its own headers, as <mylib/a.h>."""
        roots: dict[str, set[str]] = {}
        for file in self._project.listed:
            for include in self._project.includes.of[file]:
                name, target = include.name, include.target
                if target and "/" in name and target.path.endswith("/" + name):
                    top, first = target.path[: -len(name) - 1], name.split("/")[0]
                    if file.path.startswith(f"{top}/{first}/"):
                        roots.setdefault(top, set()).add(first)
        return roots

    def header_name(self, file: SourceFile, header: str) -> str:
        """With its quotes, as the file names the headers beside that one, or else relative."""
        for include in self._project.includes.of[file]:
            name, target = include.name, include.target
            if target and "/" in name and target.path.endswith("/" + name):
                top = target.path[: -len(name)]
                is_relative = include.is_quoted and os.path.dirname(file.path) + "/" == top
                if header.startswith(top + name.split("/")[0] + "/") and not is_relative:
                    name = header.removeprefix(top)
                    return _as_source(f'"{name}"' if include.is_quoted else f"<{name}>")
        return _as_source(f'"{os.path.relpath(header, os.path.dirname(file.path))}"')


def _as_source(path: str) -> str:
    return os.fsencode(path).decode("latin-1")


def at_top(file: SourceFile, lines: str, rank: int) -> Edit:
    """Adds lines after a file's opening includes, before any code and under no condition."""
    opening = list(_opening_directives(file))
    anchors = [d for d in opening if d.kind == "include"] or [
        d for d in opening if _is_guard(file, d)
    ]
    if anchors:
        return line_after(
            file, anchors[-1].end, lines if anchors[-1].kind == "include" else f"\n{lines}", rank
        )
    first = _CODE.search(file.code)
    start = above_comments(file, first.start()) if first else 0
    return edit(file, start, start, f"{lines}\n\n", rank)


def _opening_directives(file: SourceFile) -> Iterator[Directive]:
    done = 0
    for directive in file.directives:
        if _CODE.search(file.code, done, directive.start):
            return
        done = directive.end
        arm = directive.arm
        if arm is None or (arm.parent is None and _is_include_guard(file, directive)):
            yield directive


def _is_include_guard(file: SourceFile, directive: Directive) -> bool:
    """Whether the directive's arm holds all of the file's code."""
    arm = directive.arm
    assert arm
    after = file.code.find("\n", arm.end)
    return bool(arm.guards) and (after < 0 or not _CODE.search(file.code, after))


def _is_guard(file: SourceFile, directive: Directive) -> bool:
    text = file.text_of(directive)
    if directive.kind == "define":
        return directive.arm is not None and text.split()[:1] == [directive.arm.guards]
    return directive.kind == "pragma" and text == "once"
