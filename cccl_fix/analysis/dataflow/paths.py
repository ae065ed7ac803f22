"""Access paths: a variable or a temporary, and the fields that lead to a part of it.

A pointer, what it points to and the elements of a container all have one path, since the types of
a template leave open which is which. `derefs` still says how far a write reaches.
"""

from typing import NamedTuple

from cccl_fix.facts.code import Computed, Expression, Local, Name

Fields = tuple[str, ...]

ANY = "*"
"""As the last field: the value itself, or anything inside it."""
RESULT = "()"
"""As a field: what a call of the value returns."""
HANDLE = "<handle>"
"""As a field: the kernel that a handle of the driver stands for."""

Root = Local | Expression
"""A local, a name from outside the function, or an expression as the temporary that holds it."""

THIS = Name(("this",), [])
RETURNED = Computed()
"""The temporary that takes a function's result."""

_EXACT_FIELDS = 4
"""Past these, ANY stands for the rest of the way, which a list makes endless."""
_FIELDS_BEFORE_ANY = 2
"""Fewer where the way is vague already, since the ways multiply with each field."""
_MOST_DEREFS = 3
MOST_WAYS = 48
"""The ways into a recursive type, such as a JSON value, multiply with each call. A summary that
has more than these is taken by their first fields alone."""


class Path(NamedTuple):
    root: Root
    fields: Fields = ()
    derefs: int = 0
    """How many pointers are followed. An address has -1."""

    def extended(self, fields: Fields = (), derefs: int = 0) -> "Path":
        reach = max(-1, min(self.derefs + derefs, _MOST_DEREFS))
        return Path(self.root, joined(self.fields, fields), reach)


def joined(first: Fields, second: Fields) -> Fields:
    if first[-1:] == (ANY,):
        return first
    fields = first + second
    most = _FIELDS_BEFORE_ANY + 1 if fields[-1:] == (ANY,) else _EXACT_FIELDS
    return (*fields[:_FIELDS_BEFORE_ANY], ANY) if len(fields) > most else fields


def cut_short(fields: Fields) -> Fields:
    return (fields[0], ANY) if fields[1:] else fields


def part_at(position: int) -> str:
    """The field that a structured binding takes. Only a type could say which name it has."""
    return f"#{position}"


def is_part(field: str) -> bool:
    return field.startswith("#")


def without_index(fields: Fields) -> Fields:
    """An element of a pack is a field whose name is its index. Only a pack has such a field."""
    return fields[1:] if fields and fields[0].isdigit() else fields


def remainder(written: Fields, read: Fields) -> Fields | None:
    """Which part of a written value is read. None if the write is to another part."""
    for index, field in enumerate(written):
        if field == ANY or read[index:] == (ANY,):
            return (ANY,)
        other = read[index] if index < len(read) else ""
        if other != field and not (other and is_part(other) != is_part(field)):
            return None
    return read[len(written) :]


def overlap(first: Fields, second: Fields) -> bool:
    """Whether one part lies within the other."""
    return remainder(first, joined(second, (ANY,))) is not None
