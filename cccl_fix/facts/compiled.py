"""What libclang is asked, and the plain facts that it answers with."""

from typing import Literal

from msgspec import Struct

Category = Literal[
    "unknown", "dependent", "scalar", "pointer", "function", "function pointer", "array", "class"
]


class Question(Struct, frozen=True):
    """About the declaration whose name is at this offset."""

    file: str
    """Its key."""
    offset: int
    name: str


class UnitPlan(Struct, frozen=True):
    """A translation unit in which libclang can judge some declarations. Files go by their keys."""

    included: tuple[str, ...]
    whole: frozenset[str]
    """The files that go in with their code. Of the others, only the directives do."""
    standard_templates: tuple[str, ...]
    """Those of `std` that the declarations name."""
    questions: tuple[Question, ...]
    switches: tuple[str, ...] = ()
    """The macros to define, so that the #if arms around the declarations are taken."""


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
    first_file: str
    """The key of the file that first declares the entity. Empty if that is not the project's."""
    type: CompiledType
    parameters: tuple[CompiledType, ...]
    is_inline: bool = False


Verdicts = list[Compiled | None]
"""One for each question of a unit. None where libclang has no valid declaration."""
