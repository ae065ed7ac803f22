"""What the type and the value of a declaration are made of."""

from msgspec import Struct

from cccl_fix.preprocess.tokens import Token


class Ingredients(Struct, frozen=True, eq=False):
    span: tuple[int, int]
    written: tuple[Token, ...]
    """Each word before macros expand, less qualifiers."""
    names: tuple[tuple[str, ...], ...]
    """The qualified names after macros expand, also in template arguments and in `sizeof`."""
    members: tuple[str, ...]
    """The words that follow `.`, `->` or a qualifier."""
    operators: tuple[str, ...]
