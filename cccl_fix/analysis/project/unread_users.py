"""The files that can rely on a symbol and are no C++, such as export lists and source templates."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.scripts import Scripts
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.workspace.layout import is_export_list, is_source_template, may_link_by_name

_NOT_EXPORTED = re.compile(r"/\*.*?\*/|#[^\n]*|\blocal\s*:.*?(?=\bglobal\s*:|\}|\Z)", re.DOTALL)
_OTHER_MAP = re.compile(r'Linker script and memory map|\A\s*\{\s*"|\A\s*<')
"""A linker's map of its output, and the maps of web pages, have the suffix of a version script."""
_PATTERN = re.compile(r"[\w:*]+")
_MANGLED = re.compile(r"_Z[N\d]\w+")
_WORD = re.compile(r"\w+")


class _Unread(NamedTuple):
    path: str
    """From the project's root."""
    text: str
    words: frozenset[str]


class UnreadUsers:
    """They may lie anywhere in the project, but for vendored code."""

    def __init__(self, model: Model) -> None:
        self._project = model.project
        self._scripts = model.shared(Scripts)

    def export_list_naming(self, declaration: Declaration) -> str:
        """A version script or its like. A wildcard for a whole namespace names nothing."""
        for listing in self._export_lists:
            if any(_names(pattern, declaration) for pattern in listing.words):
                return listing.path
        return ""

    def foreign_source_naming(self, declaration: Declaration) -> str:
        """One in another language, which has to spell its mangled name."""
        found = self._foreign_sources
        return next((s.path for s in found if any(_names(w, declaration) for w in s.words)), "")

    def script_naming(self, declaration: Declaration) -> str:
        """By its mangled name."""
        names = self._scripts.mangled_names
        return next((path for name, path in names.items() if _names(name, declaration)), "")

    def template_naming(self, declaration: Declaration) -> str:
        """One that has the name, and does not include the file."""
        naming = (each for each in self._templates if declaration.name in each.words)
        return next((each.path for each in naming if declaration.file.name not in each.text), "")

    def template_including(self, file: SourceFile) -> str:
        return next((each.path for each in self._templates if file.name in each.text), "")

    def template_defining(self, kernel: Declaration) -> str:
        head = re.compile(rf"\bvoid\b[^;{{}}]*\b{re.escape(kernel.name)}\s*\([^;{{}}]*\)\s*\{{")
        naming = (each for each in self._templates if kernel.name in each.words)
        return next((each.path for each in naming if head.search(each.text)), "")

    @cached_property
    def _templates(self) -> list[_Unread]:
        found = self._texts(is_source_template)
        return [_Unread(path, text, frozenset(_WORD.findall(text))) for path, text in found]

    @cached_property
    def _foreign_sources(self) -> list[_Unread]:
        found = ((path, _MANGLED.findall(text)) for path, text in self._texts(may_link_by_name))
        return [_Unread(path, "", frozenset(names)) for path, names in found if names]

    @cached_property
    def _export_lists(self) -> list[_Unread]:
        return [
            _Unread(path, text, frozenset(_PATTERN.findall(_NOT_EXPORTED.sub(" ", text))))
            for path, text in self._texts(is_export_list)
            if not _OTHER_MAP.search(text)
        ]

    def _texts(self, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
        project = self._project
        for path in sorted(filter(is_wanted, project.listing.unparsed_users)):
            if not project.roles.is_vendored(path):
                text = (project.disk.read(path) or b"").decode("latin-1")
                yield os.path.relpath(path, project.root), text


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
