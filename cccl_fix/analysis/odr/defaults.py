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
    """Whether device code makes an object with no values, or leaves an argument out."""
    subject = user.owner if user.is_field and user.owner else user
    callers = model.reader.mentioning(subject.name, within=model.graph.seen_by(user.file))
    for caller in (d for d in callers if d.is_definition and device_targets(d)):
        body = model.reader.body(caller, ANY_DEVICE)
        counts = [len(call.arguments) for call in body.calls if call.word == subject.name]
        if user.is_field:
            plain = (v for v in body.locals if v.position is None and not v.type.pointers)
            if 0 in counts or any(
                v.type.name[-1:] == (subject.name,) and not v.values for v in plain
            ):
                return True
        elif any(user.accepts(count) and count < len(user.parameters) for count in counts):
            return True
    return False
