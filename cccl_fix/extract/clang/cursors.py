"""Quick access to libclang's cursors, of which a whole unit has millions."""

import ctypes
import os
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from cccl_fix.extract.clang.libclang import load

Cursor = Any
Type = Any

_CONTINUE, _RECURSE = 1, 2


@cache
def _library() -> Any:
    library = load().conf.lib
    library.clang_getFileLocation.argtypes = [load().SourceLocation, *[ctypes.c_void_p] * 4]
    library.clang_getFileLocation.restype = None
    library.clang_Cursor_getVarDeclInitializer.argtypes = [load().Cursor]
    library.clang_Cursor_getVarDeclInitializer.restype = load().Cursor
    return library


def read_any_bytes() -> None:
    """clang.cindex takes every string for UTF-8, which the name of a file need not be."""

    def value(string: Any) -> str | None:
        data = ctypes.cast(string, ctypes.c_char_p).value
        return None if data is None else os.fsdecode(data)

    load().c_interop_string.value = property(value)


@cache
def _kind_names() -> dict[int, str]:
    return {kind.value: kind.name for kind in load().CursorKind}


@cache
def _declaration_kinds() -> frozenset[int]:
    return frozenset(kind.value for kind in load().CursorKind if kind.is_declaration())


def kind_of(cursor: Cursor | None) -> str:
    """Empty for no cursor, and for a kind that clang.cindex has no name for."""
    return "" if cursor is None else _kind_names().get(cursor._kind_id, "")


def identity(cursor: Cursor) -> int:
    """The address of its node."""
    return int(cursor.data[0 if cursor._kind_id in _declaration_kinds() else 1] or 0)


def descendants(root: Cursor) -> list[tuple[Cursor, Cursor]]:
    """Each with its parent, parents first."""
    return _visit(root, _RECURSE)


def children(root: Cursor) -> list[Cursor]:
    return [child for child, _ in _visit(root, _CONTINUE)]


def _visit(root: Cursor, answer: int) -> list[tuple[Cursor, Cursor]]:
    found = []

    def note(child: Cursor, parent: Cursor, _: object) -> int:
        child._tu = parent._tu = root._tu
        found.append((child, parent))
        return answer

    _library().clang_visitChildren(root, load().cursor_visit_callback(note), None)
    return found


def lineage(cursor: Cursor) -> Iterator[Cursor]:
    """It, and the declarations that it belongs to."""
    while cursor is not None and kind_of(cursor) != "TRANSLATION_UNIT":
        yield cursor
        cursor = cursor.semantic_parent


def initializer_of(variable: Cursor) -> Cursor | None:
    found = _library().clang_Cursor_getVarDeclInitializer(variable)
    found._tu = variable._tu
    return None if found.is_null() else found


def place_finder() -> Callable[[Any], tuple[str, int]]:
    """Gives the path and offset of a location in one unit. A macro's body counts as its use."""
    handle, offset = load().c_object_p(), ctypes.c_uint()
    paths: dict[bytes, str] = {}

    def place(location: Any) -> tuple[str, int]:
        _library().clang_getFileLocation(
            location, ctypes.byref(handle), None, None, ctypes.byref(offset)
        )
        if not handle:
            return "", 0
        if bytes(handle) not in paths:
            paths[bytes(handle)] = os.path.normpath(load().File(handle).name)
        return paths[bytes(handle)], offset.value

    return place


def skipped_ranges(parsed: Any) -> list[Any]:
    """What the preprocessor left out."""

    class Ranges(ctypes.Structure):
        _fields_ = (("count", ctypes.c_uint), ("ranges", ctypes.POINTER(load().SourceRange)))

    function = _library().clang_getAllSkippedRanges
    function.argtypes, function.restype = [load().TranslationUnit], ctypes.POINTER(Ranges)
    found = function(parsed).contents
    return list(found.ranges[: found.count])
