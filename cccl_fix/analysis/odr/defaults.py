"""The uses of a constant outside any function's body.

A default argument, or a field's initializer, is evaluated in the code that relies on it.
"""

from collections.abc import Iterator
from itertools import takewhile

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import in_device_memory, is_array
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.code import Expression, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import ANY_DEVICE
from cccl_fix.preprocess.tokens import Token


def defaults_with(model: Model, word: str, home: SourceFile) -> Iterator[tuple[Declaration, Token]]:
    """The fields and the device functions in which a pointer or a reference defaults to it."""
    reader, graph = model.reader, model.graph
    for file in graph.members(graph.seen_by(home) & reader.files_with([word])):
        if word in reader.ask(file, queries.names_in_defaults()):
            for user in reader.mentioning(word, in_head=True, within=file.bit):
                if token := _default_value(user, word):
                    yield user, token


def fields_made_from(model: Model, array: Declaration) -> Iterator[tuple[Declaration, Name]]:
    """The fields whose initializers have its name."""
    reader, graph, word = model.reader, model.graph, array.name
    for user in reader.variables_with(word, graph.seen_by(array.file)):
        names = reader.body(user, ANY_DEVICE).names if user.is_field and user.is_definition else []
        yield from ((user, name) for name in names if name.parts[-1] == word)


def device_pointers_to(model: Model, constant: Declaration) -> Iterator[tuple[Declaration, Name]]:
    """The device variables that start with an address inside something of its name."""
    reader, graph, word = model.reader, model.graph, constant.name
    for file in graph.members(graph.seen_by(constant.file) & reader.files_with([word])):
        if word in reader.ask(file, queries.names_in_pointers()):
            for user in filter(in_device_memory, reader.variables_with(word, file.bit)):
                values = reader.body(user, ANY_DEVICE).returns if user.type.pointers else []
                names = _pointed_into(values, decays=is_array(model, constant))
                yield from ((user, name) for name in names if name.parts[-1] == word)


def _pointed_into(values: list[Expression], *, decays: bool) -> Iterator[Name]:
    for value in values:
        match value:
            case code.Braces(parts) | code.Computed(parts) | code.Choice(parts):
                yield from _pointed_into(parts, decays=decays)
            case code.Cast(inner, to) if to:
                yield from _pointed_into([inner], decays=decays)
            case code.Address(inner) if name := code.variable_of(inner):
                yield name
            case Name() if decays:
                yield value


def _default_value(user: Declaration, word: str) -> Token | None:
    """The name, where it is the default of a field or a parameter that is no copy."""
    if user.is_field:
        is_indirect = user.type.pointers or user.type.is_reference
        return user.initializer[-1] if is_indirect and _ends_in(user.initializer, word) else None
    for parameter in user.parameters if device_targets(user) else ():
        is_indirect = parameter.type.pointers or parameter.type.is_reference
        if parameter.has_default and parameter.token and is_indirect:
            rest = user.tokens[user.tokens.index(parameter.token) :]
            written = list(takewhile(lambda token: token.text not in (",", ")"), rest))
            if _ends_in(written, word):
                return written[-1]
    return None


def _ends_in(tokens: list[Token], word: str) -> bool:
    return [token.text for token in tokens[-1:]] == [word]


def is_relied_on(model: Model, user: Declaration) -> bool:
    """Whether device code leaves a field to its initializer, or leaves an argument out."""
    if user.is_field and user.owner:
        return _is_left_to_initializer(model, user, user.owner)
    calls = (call for _, body in _device_code_with(model, user) for call in body.calls)
    counts = (len(call.arguments) for call in calls if call.word == user.name)
    return any(user.accepts(count) and count < len(user.parameters) for count in counts)


def _is_left_to_initializer(model: Model, field: Declaration, owner: Declaration) -> bool:
    members = model.reader.members(owner)
    position = [member for member in members if member.is_field].index(field)
    made = model.lookup.methods([owner], owner.name)
    constructors = [each for entity in made for each in entity.definitions]
    for count in _counts(model, field, owner):
        fitting = [each for each in constructors if each.accepts(count)]
        if not fitting and count <= position:
            return True
        if any(all(t.text != field.name for t in each.initializer) for each in fitting):
            return True
    return False


def _counts(model: Model, field: Declaration, owner: Declaration) -> Iterator[int]:
    """How many values device code makes each object of the class from, but for a copy."""
    for user, body in _device_code_with(model, owner):
        calls = (call for call in body.calls if call.word == owner.name)
        lists = [
            c.arguments for c in calls if not c.braces or field.name not in c.braces.designators
        ]
        for local in body.locals:
            is_indirect = local.type.pointers or local.type.is_reference
            if local.position is None and not is_indirect and local.type.name[-1:] == (owner.name,):
                braces = (each for each in local.values if isinstance(each, code.Braces))
                lists += (each.items for each in braces if field.name not in each.designators)
                lists += [] if local.values else [[]]
        for values in lists:
            lone = model.lookup.type_of(values[0], user) if len(values) == 1 else None
            if not lone or lone.type.name[-1:] != (owner.name,):
                yield len(values)


def _device_code_with(
    model: Model, subject: Declaration
) -> Iterator[tuple[Declaration, code.Body]]:
    for user in model.reader.mentioning(subject.name, within=model.graph.seen_by(subject.file)):
        if user.is_definition and device_targets(user):
            yield user, model.reader.body(user, ANY_DEVICE)
