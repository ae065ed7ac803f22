"""Where a constructor gets a value although its class is not named there."""

from collections.abc import Iterator

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.overloads import is_made
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType


def constructors(model: Model, class_name: str) -> list[Entity]:
    named = model.reader.named(class_name, "type", in_classes=True)
    classes = [each for each in named if each.kind == "class" and each.is_definition]
    return list(model.lookup.methods(classes, class_name))


def heirs(model: Model, class_name: str) -> list[str]:
    """The classes that inherit its constructors, at any remove."""

    def inheriting(name: str) -> Iterator[str]:
        for user in model.reader.mentioning(name, in_head=True, within=model.scope.libraries):
            is_derived = user.kind == "class" and any(base[-1:] == (name,) for base in user.bases)
            if is_derived and model.reader.ask(user.file, queries.inherits_constructors(user)):
                yield user.name

    return closure([class_name], inheriting)[1:]


def converting_functions(model: Model, class_name: str) -> list[str]:
    """Those whose callers may make an object of it from a value, or from braces."""
    users = model.reader.mentioning(class_name, in_head=True, within=model.scope.libraries)
    taking = (d for d in users if any(_is_made(p.type, class_name) for p in d.parameters))
    return sorted({each.name for each in taking} - {class_name})


def converted_values(
    model: Model, function: Declaration, class_name: str
) -> Iterator[code.Expression]:
    """The arguments and results that become an object of the class, and are none yet."""
    body, lookup = model.reader.body(function), model.lookup
    values = list(body.returns) if _is_made(function.type, class_name) else []
    for word in model.shared(converting_functions, class_name):
        for call in model.calls.calls_in(function, word):
            callees = [callee.first for callee in lookup.sure_candidates(call, function)]
            for position, argument in enumerate(call.arguments):
                types = [p.type for d in callees for p in d.parameters[position : position + 1]]
                if types and all(_is_made(written, class_name) for written in types):
                    values.append(argument)
    for value in values:
        typed = lookup.type_of(value, function)
        if isinstance(value, code.Braces) or (typed and not lookup.classes(typed)):
            yield value


def _is_made(written: WrittenType, class_name: str) -> bool:
    return written.name[-1:] == (class_name,) and is_made(written)
