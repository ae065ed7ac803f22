"""What libclang is asked, and the plain facts that it answers with."""

from typing import Literal

from msgspec import Struct

Category = Literal[
    "unknown", "dependent", "scalar", "pointer", "function", "function pointer", "array", "class"
]


class Question(Struct, frozen=True):
    """About the declaration whose name is at this offset."""

    file: str
    offset: int
    name: str


class Unit(Struct):
    """A translation unit that is complete in itself: libclang opens no file on disk."""

    main: str
    files: dict[str, bytes]
    questions: list[Question]


class CompiledType(Struct, frozen=True):
    """A type with its aliases resolved. Its flags look through arrays, fields and bases."""

    category: Category = "unknown"
    is_const: bool = False
    is_internal: bool = False
    has_mutable_field: bool = False
    has_copy_constructor: bool = False


class Compiled(Struct, frozen=True):
    """A declaration that libclang found valid, in the host pass."""

    is_hidden: bool
    is_internal: bool
    first: tuple[str, int]
    """The file and offset of the entity's first declaration."""
    type: CompiledType
    parameters: tuple[CompiledType, ...]
