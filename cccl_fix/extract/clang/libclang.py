"""Answers questions about declarations with libclang. This runs in a worker process."""

import ctypes
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from cccl_fix.errors import CcclFixError
from cccl_fix.facts.compiled import Category, Compiled, CompiledType, Question
from cccl_fix.system.memory import is_out_of_memory
from cccl_fix.system.processes import CRASHED, WorkerError

_OLDEST_VERSION = 22
_ARGUMENTS = """-x cuda --cuda-host-only -nocudainc -nocudalib -nostdinc -std=c++20 -w
    --target=x86_64-linux-gnu -fgnuc-version=12.2 -ferror-limit=0 -fno-spell-checking
    -fno-builtin -fno-char8_t --cuda-path=/nonexistent""".split()  # noqa: SIM905
_INCOMPLETE, _SKIP_BODIES, _KEEP_GOING = 0x2, 0x40, 0x200
_HIDDEN = 1
_SCALARS = re.compile(r"BOOL|CHAR.*|[SUW]CHAR|U?(SHORT|INT|LONG).*|.*(FLOAT|DOUBLE).*|ENUM|NULLPTR")

_described: dict[int, CompiledType] = {}


class SkeletonUnit(NamedTuple):
    """A translation unit that is complete in itself: libclang opens no file on disk."""

    main: str
    files: dict[str, bytes]
    questions: list[Question]
    """Here a file goes by its name in `files`, and so it does in the answers."""


@cache
def load() -> Any:
    """`clang.cindex`, once it is known to be libclang-ng's."""
    advice = "run `pip uninstall libclang clang && pip install --force-reinstall libclang-ng`"
    try:
        from clang import cindex

        library = cindex.conf.lib
        library.clang_getClangVersion.restype = cindex._CXString
        version = cindex._CXString.from_result(library.clang_getClangVersion())
    except Exception as error:
        if is_out_of_memory(error):
            raise CcclFixError("out of memory while loading libclang") from None
        raise CcclFixError(f"cannot load libclang ({error}); {advice}") from None
    major = re.search(r"\d+", version)
    if not major or int(major[0]) < _OLDEST_VERSION or not hasattr(cindex.Config, "libcxx_dir"):
        raise CcclFixError(
            f"another wheel has overwritten libclang-ng's `clang` package ({version}); {advice}"
        )
    cindex.Config.libcxx_dir = cindex.Config.resource_dir = None
    for name in (
        "clang_getCursorVisibility",
        "clang_isInvalidDeclaration",
        "clang_Cursor_isFunctionInlined",
    ):
        getattr(library, name).argtypes = [cindex.Cursor]
        getattr(library, name).restype = ctypes.c_int
    return cindex


def native_folder() -> str:
    """It has clang's own headers, and libc++."""
    return os.path.join(os.path.dirname(os.path.realpath(load().__file__)), "native")


@contextmanager
def parsing(unit: SkeletonUnit, *, with_bodies: bool = False) -> Iterator[Any]:
    """Gives the translation unit, and raises WorkerError for a crash that libclang survives."""
    cindex = load()
    try:
        yield cindex.TranslationUnit.from_source(
            unit.main,
            _ARGUMENTS,
            unsaved_files=list(unit.files.items()),
            options=_INCOMPLETE | _KEEP_GOING | (0 if with_bodies else _SKIP_BODIES),
        )
    except (cindex.TranslationUnitLoadError, MemoryError):
        raise WorkerError(CRASHED) from None


def answer(unit: SkeletonUnit) -> list[Compiled | None]:
    """None for a declaration that libclang did not see, or found invalid."""
    _described.clear()
    with parsing(unit) as parsed:
        return [_answer(parsed, question) for question in unit.questions]


def _answer(parsed: Any, question: Question) -> Compiled | None:
    cindex = load()
    library = cindex.conf.lib
    file = cindex.File.from_name(parsed, question.file)
    location = cindex.SourceLocation.from_offset(parsed, file, question.offset)
    cursor = cindex.Cursor.from_location(parsed, location)
    try:
        if not cursor or not cursor.kind.is_declaration():
            return None
        if cursor.spelling.split("<")[0] != question.name or library.clang_isInvalidDeclaration(
            cursor
        ):
            return None
        first = cursor.canonical.location
        is_alias = cursor.kind.name in ("TYPEDEF_DECL", "TYPE_ALIAS_DECL")
        parameters = [c for c in cursor.get_children() if c.kind.name == "PARM_DECL"]
        return Compiled(
            is_hidden=is_hidden(cursor),
            is_internal=is_internal(cursor),
            first_file=first.file.name if first.file else "",
            type=_describe(cursor.underlying_typedef_type if is_alias else cursor.type),
            parameters=tuple(_describe(parameter.type) for parameter in parameters),
            is_inline=bool(library.clang_Cursor_isFunctionInlined(cursor)),
        )
    except ValueError:  # A kind of cursor or type that clang.cindex has no name for.
        return None


def is_hidden(cursor: Any) -> bool:
    return bool(load().conf.lib.clang_getCursorVisibility(cursor) == _HIDDEN)


def is_internal(cursor: Any) -> bool:
    return cursor.linkage.name in ("NO_LINKAGE", "INTERNAL", "UNIQUE_EXTERNAL")


def _describe(written: Any) -> CompiledType:
    """Remembers by the type's address, since fields of fields may repeat a type very often."""
    canonical = written.get_canonical()
    key = canonical.data[0]
    if key not in _described:
        _described[key] = CompiledType()  # A template may derive from its own instance.
        _described[key] = _describe_canonical(canonical)
    return _described[key]


def _describe_canonical(canonical: Any) -> CompiledType:
    if canonical.kind.name.endswith("REFERENCE"):
        canonical = canonical.get_pointee()
    category = _category(canonical)
    is_const = canonical.is_const_qualified()
    while canonical.kind.name.endswith("ARRAY"):
        canonical = canonical.element_type
    if canonical.kind.name not in ("RECORD", "ENUM"):
        return CompiledType(category, is_const)
    declaration = canonical.get_declaration()
    if load().conf.lib.clang_isInvalidDeclaration(declaration):
        return CompiledType("unknown", is_const)
    # An instance of a template has no children until something instantiates them.
    template = load().conf.lib.clang_getSpecializedCursorTemplate(declaration)
    template._tu = declaration._tu
    members = list(declaration.get_children()) or _children(template)
    fields = list(canonical.get_fields()) if canonical.kind.name == "RECORD" else []
    bases = [member for member in members if member.kind.name == "CXX_BASE_SPECIFIER"]
    fields = fields or [member for member in members if member.kind.name == "FIELD_DECL"]
    parts = [_describe(part.type) for part in fields + bases if not _is_reference(part)]
    if any(part.category == "dependent" for part in parts):  # It may be any of the arguments.
        given = map(
            canonical.get_template_argument_type, range(canonical.get_num_template_arguments())
        )
        parts += [_describe(each) for each in given if each.get_canonical().kind.name == "RECORD"]
    return CompiledType(
        category,
        is_const,
        is_internal=is_internal(declaration),
        has_mutable_field=any(field.is_mutable_field() for field in fields)
        or any(part.has_mutable_field for part in parts),
        has_copy_constructor=any(map(_is_user_copy_constructor, members))
        or any(part.has_copy_constructor for part in parts),
    )


def _children(cursor: Any) -> list[Any]:
    return [] if cursor.is_null() else list(cursor.get_children())


def _is_reference(cursor: Any) -> bool:
    return bool(cursor.type.kind.name.endswith("REFERENCE"))


def _is_user_copy_constructor(cursor: Any) -> bool:
    return bool(
        cursor.kind.name == "CONSTRUCTOR"
        and cursor.is_copy_constructor()
        and not cursor.is_default_method()
        and not cursor.is_deleted_method()
    )


def _category(canonical: Any) -> Category:
    kind = canonical.kind.name
    if kind == "POINTER":
        is_function = canonical.get_pointee().kind.name.startswith("FUNCTION")
        return "function pointer" if is_function else "pointer"
    if kind.startswith("FUNCTION"):
        return "function"
    if kind.endswith("ARRAY"):
        return "array"
    if kind == "RECORD":
        return "class"
    if _SCALARS.fullmatch(kind):
        return "scalar"
    return "dependent" if kind in ("UNEXPOSED", "DEPENDENT") else "unknown"
