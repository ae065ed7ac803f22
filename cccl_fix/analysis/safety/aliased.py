"""What an alias of a type may hide: a second spelling, or the declaration of a function."""

import re
from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.imports import sees_a_body
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import resolve
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration

_INTEGER_ALIAS = re.compile(r"u?int\w+_t|uint|s?size_t|ptrdiff_t|off_t|u(?:long|short|char)")
_INTEGERS = frozenset({"unsigned", "long", "short", "char"})
_SAY_NOTHING = frozenset({"int", "signed", "std", "::", "*", "&", "[", "]"})


def are_distinct(model: Model, first: Typed, second: Typed) -> bool:
    """Whether two parameters surely differ in type."""
    if first.type.is_reference != second.type.is_reference:
        return True
    (a, a_depth), (b, b_depth) = (_unaliased(model, each) for each in (first, second))
    if a_depth != b_depth or (a_depth and a.type.base_is_const != b.type.base_is_const):
        return True
    words = [set(each.type.words) - _SAY_NOTHING for each in (a, b)]
    if words[0] == words[1]:
        return a.type.words.count("long") != b.type.words.count("long")
    # The C library's aliases are of integers.
    others = (words[0] | words[1]) - _INTEGERS
    return not (others and all(map(_INTEGER_ALIAS.fullmatch, others)))


def _is_enumeration(declaration: Declaration) -> bool:
    """It is read as an alias of `int`."""
    return declaration.kind == "alias" and any(t.text == "enum" for t in declaration.tokens[:2])


def _unaliased(model: Model, typed: Typed) -> tuple[Typed, int]:
    """With the number of pointers on the way."""
    chain = [typed]
    for written, context in chain:
        found = model.lookup.declarations(written.name, context, "type") if written.name else []
        plain = (d for d in found if not d.template and not _is_enumeration(d))
        aliases = [Typed(d.type, d) for d in plain if d.kind == "alias"]
        chain += [alias for alias in aliases[:1] if alias not in chain]
    return chain[-1], sum(each.type.pointers + each.type.is_array for each in chain)


def declared_by_alias(model: Model, entity: Entity) -> Iterator[Declaration]:
    """As in `Measure area;`, where a source may not see the definition. Or the function around."""
    first, reader = entity.first, model.reader
    if first.kind != "function" or entity.is_member:
        return
    named = (d for d in reader.named(first.name) if d.kind == "variable" and not d.is_definition)
    found = [(d, d.type) for d in named if d.scope == first.scope]
    for user in reader.with_word(queries.declaring_without_value(first.name), first.name):
        if user.scope[: len(first.scope)] == first.scope:
            found += ((user, v.type) for v in reader.body(user).locals if v.name == first.name)
    for holder, written in found:
        if not sees_a_body(model, holder, entity.definitions):
            category = resolve(model, Typed(written, holder)).category
            if category == "function" or (category == "unknown" and "std" not in written.name):
                yield holder
