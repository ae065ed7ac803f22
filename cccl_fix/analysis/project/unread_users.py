"""The files that can rely on a symbol and are no C++, such as export lists and source templates."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.scripts import Scripts
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.workspace.layout import (
    is_build_script,
    is_export_list,
    is_in_other_language,
    is_source_template,
)

_NOT_EXPORTED = re.compile(r"/\*.*?\*/|#[^\n]*|\blocal\s*:.*?(?=\bglobal\s*:|\}|\Z)", re.DOTALL)
_OTHER_MAP = re.compile(r'Linker script and memory map|\A\s*\{\s*"|\A\s*<')
"""A linker's map of its output, and the maps of web pages, have the suffix of a version script."""
_VERSION_SCRIPT = re.compile(
    r"(?:\s++|(?>/\*.*?\*/)|#[^\n]*+|[\w.]++|\{)*?(?:(?:global|local)\s*+:|extern\s*+\"C)",
    re.DOTALL,
)
_CXX = re.compile(r"^(?:#[ \t]*include\s*[<\"]|(?:\w[\w <>,]* )?__global__\b)", re.MULTILINE)
"""At the start of a line, which a report or a form that quotes code does not give it."""
_PATTERN = re.compile(r"[\w:*]+")
_MANGLED = re.compile(r"_Z[N\d]\w+")
_WORD = re.compile(r"\w+")
_Kind = Literal["export list", "template", "foreign"]


class _Unread(NamedTuple):
    path: str
    """From the project's root."""
    text: str
    words: frozenset[str]


class UnreadUsers:
    """They may lie anywhere in the project, but for vendored code, and have any suffix."""

    def __init__(self, model: Model) -> None:
        self._project = model.project
        self._scripts = model.shared(Scripts)

    def export_list_naming(self, declaration: Declaration) -> str:
        """A version script or its like. A wildcard for a whole namespace names nothing."""
        for listing in self._by_kind["export list"]:
            if any(_names(pattern, declaration) for pattern in listing.words):
                return listing.path
        return ""

    def foreign_source_naming(self, declaration: Declaration) -> str:
        """A source in another language, or a manifest, which has to spell its mangled name."""
        found = self._by_kind["foreign"]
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

    @property
    def _templates(self) -> list[_Unread]:
        return self._by_kind["template"]

    @cached_property
    def _by_kind(self) -> dict[_Kind, list[_Unread]]:
        project, found = self._project, defaultdict[_Kind, list[_Unread]](list)
        for path in sorted(project.listing.unparsed_users - project.by_key.keys()):
            data = None if project.roles.is_vendored(path) else project.disk.read(path)
            if data and 0 not in data:
                text, name = data.decode("latin-1"), os.path.relpath(path, project.root)
                for kind, words in _readings(path, text):
                    kept = text if kind == "template" else ""
                    found[kind].append(_Unread(name, kept, frozenset(words)))
        return found


def _readings(path: str, text: str) -> Iterator[tuple[_Kind, list[str]]]:
    """What the file may be, each with the words that count then."""
    if is_export_list(path) and _OTHER_MAP.search(text):
        return
    if is_export_list(path) or (_VERSION_SCRIPT.match(text) and text.rstrip().endswith(";")):
        yield "export list", _PATTERN.findall(_NOT_EXPORTED.sub(" ", text))
        return
    is_no_cxx = is_build_script(path) or is_in_other_language(path)
    if is_source_template(path) or (not is_no_cxx and _CXX.search(text)):
        yield "template", _WORD.findall(text)
    # A script's comments do not count, so it is read as a script.
    if not is_build_script(path) and (names := _MANGLED.findall(text)):
        yield "foreign", names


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
