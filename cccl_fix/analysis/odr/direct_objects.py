"""The objects that read as prototypes. Only lookup tells `dim3 b(other);` from `dim3 f(Shape);`."""

from msgspec.structs import replace

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import is_plain
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import defines_function
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import COMPUTED_TYPES, WrittenType
from cccl_fix.preprocess.files import SourceFile


def definitions_in(model: Model, header: SourceFile) -> list[Declaration]:
    """Those that may be external. A prototype is dropped, or becomes the variable that it is."""
    found = []
    for each in model.reader.ask(header, queries.external_definitions()):
        if each.kind == "variable" or defines_function(each):
            found.append(each)
        elif not each.may(Specifier.EXTERN) and _takes_values(model, each):
            found.append(replace(each, kind="variable", parameters=(), is_definition=True))
    return found


def _takes_values(model: Model, prototype: Declaration) -> bool:
    types = [each.type for each in prototype.parameters]
    is_macro = prototype.name[:2].isupper() or not prototype.type.name
    if is_macro or not types or any(not each.name or is_plain(each) for each in types):
        return False
    if any(each.name[0] in COMPUTED_TYPES for each in types):
        return False
    # In `n * m`, the second name reads as that of the parameter.
    names = [_first_name(written) for written in types]
    verdicts = [is_value(model, name, prototype) for name in names]
    if None not in verdicts or False in verdicts:
        return all(verdicts)
    return any(verdicts) or _may_take_foreign_values(model, prototype, names)


def _first_name(written: WrittenType) -> tuple[str, ...]:
    words = written.words[1:] if written.words[0] == "::" else written.words
    last = next((at for at in range(0, len(words), 2) if words[at + 1 : at + 2] != ("::",)), 0)
    return words[: last + 1 : 2]


def is_value(model: Model, name: tuple[str, ...], user: Declaration) -> bool | None:
    """None for a name that is not in the code read."""
    lookup, reach = model.lookup, model.graph.reach(user.file)
    if found := [d for d in lookup.declarations(name, user) if d.file.bit & reach]:
        return all(each.kind in ("variable", "function") for each in found)
    if model.reader.with_word(queries.enumerators(name[-1]), name[-1], reach):
        return True
    return None


def _may_take_foreign_values(
    model: Model, prototype: Declaration, names: list[tuple[str, ...]]
) -> bool:
    """As `Log errors(std::cerr);` does. A function would have a body, or a type as a parameter."""
    reader, lookup, made = model.reader, model.lookup, prototype.type
    words = {name[-1] for name in names}
    is_named_as_type = any(word[0].isupper() or word.endswith("_t") for word in words)
    if is_named_as_type or any(each.name for each in prototype.parameters):
        return False
    owners = () if made.pointers else lookup.classes(Typed(made, prototype)) or ()
    constructors = [member for owner in owners for member in reader.members(owner, owner.name)]
    if any(words.intersection(p.type.name) for each in constructors for p in each.parameters):
        return False
    is_foreign = not is_plain(made) and not lookup.declarations(made.name, prototype, "type")
    if not is_foreign and not any(each.accepts(len(names)) for each in constructors):
        return False
    if any(each.definitions for each in lookup.functions_named(prototype.name)):
        return False
    return not any(reader.with_word(queries.is_written_as_type(w), w) for w in sorted(words))
