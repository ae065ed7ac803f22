"""The files that can rely on a symbol and are no C++: export lists and templates of sources."""

import os
import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.workspace.layout import SOURCE_SUFFIXES, folders_of, is_inside, suffix_of

_EXPORT_LISTS = (".map", ".version", ".ver", ".lds", ".ld", ".sym", ".exports", ".def")
_TEMPLATES = (".in", ".j2", ".jinja")
_USUAL_PLACES = ("", "/cmake", "/src")
_NOT_EXPORTED = re.compile(r"/\*.*?\*/|#[^\n]*|\blocal\s*:.*?(?=\bglobal\s*:|\}|\Z)", re.DOTALL)
_PATTERN = re.compile(r"[\w:*]+")
_WORD = re.compile(r"\w+")


class _Unread(NamedTuple):
    path: str
    """From the project's root."""
    text: str
    words: frozenset[str]


class UnreadUsers:
    """They are sought in the folders above a file, and above the sources that include it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._folders: dict[SourceFile, list[str]] = {}
        self._in_folder: dict[tuple[str, tuple[str, ...]], list[_Unread]] = {}

    def export_list_naming(self, declaration: Declaration) -> str:
        """A version script or its like. A wildcard for a whole namespace names nothing."""
        for listing in self._near(declaration.file, _EXPORT_LISTS):
            if any(_names(pattern, declaration) for pattern in listing.words):
                return listing.path
        return ""

    def template_naming(self, declaration: Declaration) -> str:
        """One that has the name, and does not include the file."""
        found = self._near(declaration.file, _TEMPLATES)
        naming = (each for each in found if declaration.name in each.words)
        return next((each.path for each in naming if declaration.file.name not in each.text), "")

    def template_including(self, file: SourceFile) -> str:
        found = self._near(file, _TEMPLATES)
        return next((each.path for each in found if file.name in each.text), "")

    def _near(self, file: SourceFile, suffixes: tuple[str, ...]) -> Iterator[_Unread]:
        for folder in self._folders_around(file):
            if (folder, suffixes) not in self._in_folder:
                self._in_folder[folder, suffixes] = list(self._read(folder, suffixes))
            yield from self._in_folder[folder, suffixes]

    def _folders_around(self, file: SourceFile) -> list[str]:
        if file not in self._folders:
            project, graph = self._model.project, self._model.graph
            sources = graph.members(graph.seen_by(file) & ~graph.headers)
            files = [file, *(source for source in sources if not project.is_test(source))]
            above = {folder for each in files for folder in folders_of(each.path)}
            inside = sorted(folder for folder in above if is_inside(folder, project.root))
            self._folders[file] = ["".join(parts) for parts in product(inside, _USUAL_PLACES)]
        return self._folders[file]

    def _read(self, folder: str, suffixes: tuple[str, ...]) -> Iterator[_Unread]:
        project = self._model.project
        is_template = suffixes is _TEMPLATES
        for path in (p for s in suffixes for p in project.disk.files_ending_in(s, folder)):
            if is_template and suffix_of(os.path.splitext(path)[0]) not in SOURCE_SUFFIXES:
                continue
            text = (project.disk.read(path) or b"").decode("latin-1")
            # A linker's map of its output has the same suffix as a version script.
            if "Linker script and memory map" in text:
                continue
            if is_template:
                words = _WORD.findall(text)
            else:
                words = _PATTERN.findall(_NOT_EXPORTED.sub(" ", text))
            yield _Unread(os.path.relpath(path, project.root), text, frozenset(words))


def _names(pattern: str, declaration: Declaration) -> bool:
    name, scope = declaration.name, declaration.scope
    if f"{len(name)}{name}" in pattern:
        return all(f"{len(part)}{part}" in pattern for part in scope)
    *qualifiers, last = pattern.lstrip("*").split("::")
    if pattern.startswith("*"):
        scope = scope[len(scope) - len(qualifiers) :]
    start = last.removesuffix("*")
    is_match = name.startswith(start) if start != last else name == last
    return bool(start) and is_match and tuple(qualifiers) == scope
