"""What libclang finds in a whole translation unit, as plain facts. Files go by their keys."""

from typing import NamedTuple

from msgspec import Struct


class Symbol(NamedTuple):
    """A function or a variable, by where its name is written. An instance goes by its template.

    That is its definition if the unit has one. What a macro writes is placed at the macro's use.
    """

    file: str
    """Empty for one of the toolkit's or the system's, whose name then has its scopes."""
    offset: int
    name: str


class Reference(NamedTuple):
    offset: int
    """In the file of the definition that makes it: at the name, if one is written."""
    target: Symbol


class Range(NamedTuple):
    file: str
    start: int
    end: int


class Definition(Struct, frozen=True):
    """All instances of a function or a variable in one unit, with its lambdas and local classes."""

    calls: frozenset[Reference]
    named: frozenset[Reference]
    """The functions that it names without calling them."""
    odr_uses: frozenset[Reference]
    """Of variables in namespaces and classes. Only the device pass has them."""


class WholeUnit(Struct, frozen=True):
    files: frozenset[str]
    """Those of the project that it may include."""
    definitions: dict[Symbol, Definition]
    """Those in the project's files. A template is here only if it was instantiated."""
    templates: frozenset[Symbol]
    """The functions in templates that libclang read, whether or not they were instantiated."""
    body_errors: frozenset[Symbol]
    """The functions whose bodies have an error."""
    other_errors: frozenset[Range]
    """Those that may have spoilt a declaration, such as an include that was not found."""
    skipped: frozenset[Range]
    """The #if arms that libclang left out, and that some build may compile."""
    open_macros: frozenset[str]
    """Those that such an arm defines, and those that are made from them."""
    outside: dict[str, bytes]
    """The state of each header of the toolkit's or the system's that was read."""
