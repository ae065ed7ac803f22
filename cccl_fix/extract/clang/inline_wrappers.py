"""Finds a header's inline functions that forward to a name with a toolkit version in it."""

import re
from codecs import BOM_UTF8
from itertools import pairwise
from typing import Any

from msgspec import Struct

_VERSIONED_NAME = re.compile(r"\w+_\d+_\d+")
_FILE_NAME = "wrappers.h"
# Stands in for the system headers, so that parameters keep the spelling of their types.
_PRELUDE = b"typedef __SIZE_TYPE__ size_t;\n" + b"".join(
    b"typedef __INT%d_TYPE__ int%d_t; typedef __UINT%d_TYPE__ uint%d_t;\n" % ((bits,) * 4)
    for bits in (8, 16, 32, 64)
)
# libclang's options that clang.cindex has no names for.
_KEEP_GOING = 0x200
_FOLLOW_NO_INCLUDE = 0x400


class PrototypeParameter(Struct, frozen=True):
    type: str
    name: str


class Prototype(Struct, frozen=True):
    result: str
    name: str
    parameters: tuple[PrototypeParameter, ...]


class Wrapper(Struct, frozen=True):
    function: Prototype
    target: Prototype | None
    """The versioned function that it calls, if the header declares that."""


def wrapper_names(header: bytes) -> tuple[str, ...]:
    return tuple(wrapper.function.name for wrapper in find_wrappers(header))


def find_wrappers(header: bytes) -> list[Wrapper]:
    """The wrappers in the header's order. No other file is read."""
    from clang.cindex import CursorKind, TranslationUnit

    unit = TranslationUnit.from_source(
        _FILE_NAME,
        args=["-x", "c++", "-nostdinc", "-ferror-limit=0"],
        unsaved_files=[(_FILE_NAME, _PRELUDE + header.removeprefix(BOM_UTF8))],
        options=_KEEP_GOING | _FOLLOW_NO_INCLUDE,
    )
    functions = [c for c in unit.cursor.walk_preorder() if c.kind == CursorKind.FUNCTION_DECL]
    declared = {cursor.spelling: _function(cursor) for cursor in functions}
    return [
        Wrapper(_function(cursor), declared.get(callee))
        for cursor in functions
        if (callee := _versioned_callee(cursor))
    ]


def _versioned_callee(function: Any) -> str | None:
    """Goes by tokens, since clang drops a call that involves a type from a missing header."""
    from clang.cindex import CursorKind, TokenKind

    words = [
        token.spelling
        for child in function.get_children()
        if child.kind == CursorKind.COMPOUND_STMT
        for token in child.get_tokens()
        if token.kind in (TokenKind.IDENTIFIER, TokenKind.PUNCTUATION)
    ]
    called = (word for word, following in pairwise(words) if following == "(")
    return next(filter(_VERSIONED_NAME.fullmatch, called), None)


def _function(cursor: Any) -> Prototype:
    parameters = tuple(
        PrototypeParameter(p.type.spelling, p.spelling) for p in cursor.get_arguments()
    )
    return Prototype(cursor.result_type.spelling, cursor.spelling, parameters)
