"""Encodes facts, in which files, macros and other declarations stand as references."""

import sys
from collections.abc import Callable
from typing import Any

from msgspec.structs import astuple

from cccl_fix.extract.embedded import EmbeddedSource
from cccl_fix.extract.query import EMPTY, Answer
from cccl_fix.facts.declarations import Declaration, DeclarationId
from cccl_fix.facts.specifiers import Specifier, Specifiers
from cccl_fix.facts.types import WrittenType
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.interning import interned, offsets_to
from cccl_fix.preprocess.project import Project
from cccl_fix.preprocess.tokens import Macro, Token
from cccl_fix.store.encoding import Resolvers, encode

NOTHING = b""
"""The encoded answer that has no item and no problem, as most have."""


def encode_answer(
    answer: Answer, file: SourceFile, declarations: dict[DeclarationId, bytes]
) -> bytes | None:
    """Adds the file's declarations that it refers to. None if it nests too deeply."""
    if answer == EMPTY:
        return NOTHING
    referred: list[Declaration] = []

    def refer(declaration: Declaration) -> tuple[Any, ...]:
        referred.append(declaration)
        return _declaration, (declaration.file, declaration.id)

    reducers = {**_REDUCERS, Declaration: refer}
    try:
        encoded = encode(answer, reducers)
    except RecursionError:
        return None
    for declaration in referred:
        if declaration.file is file and declaration.id not in declarations:
            declarations[declaration.id] = encode(astuple(declaration), reducers)
    return encoded


def resolvers(
    project: Project, declaration: Callable[[SourceFile, DeclarationId], Declaration]
) -> Resolvers:
    events = project.macros.events
    return {
        _file.__name__: project.by_key.__getitem__,
        _macro.__name__: lambda file, name, ordinal: events[name][file][ordinal],
        _declaration.__name__: declaration,
        _specifier.__name__: {each.value: each for each in Specifier}.__getitem__,
        Token.__name__: _token,
        WrittenType.__name__: lambda *fields: interned(WrittenType(*fields)),
        Specifiers.__name__: lambda masks: interned(Specifiers(masks)),
    }


def _token(text: str, start: int, end: int, macro: Macro | None, index: int) -> Token:
    """It shares as much with others as one that was just read."""
    offsets = offsets_to(max(start, end))
    return Token(sys.intern(text), offsets[start], offsets[end], macro, index)


# Only the names of these are encoded. `resolvers` says what each stands for.
def _file() -> None: ...
def _macro() -> None: ...
def _declaration() -> None: ...
def _specifier() -> None: ...


_REDUCERS: dict[type, Callable[[Any], Any]] = {
    **dict.fromkeys((SourceFile, EmbeddedSource), lambda file: (_file, (file.key,))),
    Macro: lambda macro: (_macro, (macro.file, macro.name, macro.ordinal)),
    Specifier: lambda specifier: (_specifier, (specifier.value,)),
}
