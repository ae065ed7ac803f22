"""Lists every declaration and error that libclang finds in some files. This runs in a worker."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from cccl_fix.extract.clang import libclang, units
from cccl_fix.facts.compiled import UnitPlan
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.project import Project

_CLASSES = frozenset(
    {"CLASS_DECL", "STRUCT_DECL", "UNION_DECL", "CLASS_TEMPLATE"}
    | {"CLASS_TEMPLATE_PARTIAL_SPECIALIZATION"}
)
_SCOPES = _CLASSES | {"NAMESPACE", "LINKAGE_SPEC", "FRIEND_DECL"}
_WITH_LINKAGE = (
    _CLASSES
    | {"FUNCTION_DECL", "FUNCTION_TEMPLATE", "CXX_METHOD", "CONVERSION_FUNCTION"}
    | {"CONSTRUCTOR", "DESTRUCTOR", "VAR_DECL", "UNEXPOSED_DECL"}
)
_WORD = re.compile(rb"\w(?:\w|\\\r?\n)*")
_LAST = "cccl_fix_last"
_MISSING_NAME = re.compile(
    r"(?:undeclared identifier|unknown type name|no (?:member|template|type) named) '(\w+)'"
)


class Place(NamedTuple):
    """An offset in the bytes on disk, also for a string in a Python file."""

    path: str
    offset: int


class Entry(NamedTuple):
    """A declaration. What a macro writes is placed at the macro's use."""

    place: Place
    start: int
    end: int
    """Of a class, only the head counts."""
    name: str
    reach: Literal["internal", "hidden", "exported"]
    is_joined: bool
    """To its redeclarations. An invalid one is not, and a friend may not be yet."""
    lineage: tuple[Place, ...]
    """The first declaration of its entity, then those of its templates and of its classes."""

    def words(self, data: bytes) -> list[str]:
        """Those that it is written with, given its file's bytes."""
        last = _WORD.match(data, self.end)
        found = _WORD.findall(data, self.start, last.end() if last else self.end)
        return [word.translate(None, b"\\\r\n").decode() for word in found]


class Error(NamedTuple):
    place: Place
    message: str
    missing_name: str
    """The name that libclang did not know, if that is the error."""


class Census(NamedTuple):
    entries: list[Entry]
    errors: list[Error]
    ends_hidden: bool
    """Whether a visibility pragma is left in force."""


def take(project: Project, plan: UnitPlan, *, with_bodies: bool) -> Census:
    """Of the files that go into the unit whole."""
    unit, keys = units.in_memory(project, plan)
    reader = _Reader({name: project.by_key[key] for name, key in keys.items() if key in plan.whole})
    unit.files[unit.main] += f"void {_LAST}();\n".encode()
    with libclang.parsing(unit, with_bodies=with_bodies) as parsed:
        top = list(parsed.cursor.get_children())
        ends_hidden = top[-1].spelling == _LAST and libclang.is_hidden(top[-1])
        return Census(list(reader.entries(top)), list(reader.errors(parsed)), ends_hidden)


class _Reader:
    def __init__(self, files: dict[str, SourceFile]) -> None:
        self._files = files
        self._library = libclang.load().conf.lib

    def entries(self, cursors: Iterable[Any], *, are_friends: bool = False) -> Iterator[Entry]:
        for cursor in cursors:
            kind = _kind_of(cursor)
            if kind in _WITH_LINKAGE and (place := self._place(cursor.location)):
                ends = (cursor.extent.start, *[cursor.extent.end] * (kind not in _CLASSES))
                within = [p.offset for p in map(self._place, ends) if p and p.path == place.path]
                reach: Any = "hidden" if libclang.is_hidden(cursor) else "exported"
                yield Entry(
                    place,
                    min([place.offset, *within]),
                    max([place.offset, *within]),
                    cursor.spelling.split("<")[0],
                    "internal" if libclang.is_internal(cursor) else reach,
                    not are_friends and not self._library.clang_isInvalidDeclaration(cursor),
                    tuple(self._lineage(cursor)) or (place,),
                )
            if kind in _SCOPES:
                yield from self.entries(cursor.get_children(), are_friends=kind == "FRIEND_DECL")

    def errors(self, parsed: Any) -> Iterator[Error]:
        for diagnostic in parsed.diagnostics:
            if place := self._place(diagnostic.location):
                missing = _MISSING_NAME.search(message := diagnostic.spelling)
                yield Error(place, message, missing[1] if missing else "")

    def _lineage(self, cursor: Any) -> Iterator[Place]:
        while cursor and _kind_of(cursor) in _WITH_LINKAGE:
            template = cursor
            while not template.is_null():
                template._tu = cursor._tu
                if place := self._place(template.canonical.location):
                    yield place
                template = self._library.clang_getSpecializedCursorTemplate(template)
            cursor = cursor.semantic_parent

    def _place(self, location: Any) -> Place | None:
        file = location.file and self._files.get(location.file.name)
        if not file or location.offset >= len(file.data):
            return None
        return Place(file.path, file.stored_offset(location.offset))


def _kind_of(cursor: Any) -> str:
    try:
        return str(cursor.kind.name)
    except ValueError:  # clang.cindex has no name for it.
        return ""
