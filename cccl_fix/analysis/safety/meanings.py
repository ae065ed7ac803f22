"""All that a piece of code may use. Where lookup may be wrong, what is internal is taken too."""

from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.members import member_words
from cccl_fix.analysis.sema.call_graph import operations
from cccl_fix.extract import queries
from cccl_fix.facts.code import Body
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import is_name


def meanings(model: Model, parts: tuple[str, ...], user: Declaration) -> list[Declaration]:
    """Lookup misses `::name`, anonymous unions, aliases of namespaces and a call's arguments."""
    found = model.lookup.declarations(parts, user)
    if "std" in parts or (found and (parts[1:] or found[0].owner)):
        return [*found, *_bound_by_alias(model, parts[:-1], user)]
    reader, reach = model.reader, model.graph.reach(user.file)
    if parts[1:]:
        is_alias = parts[0] in dict(reader.search(queries.namespaces_behind(), parts[:1], reach))
        return reader.named(parts[-1], within=reach) if is_alias else []
    others = [d for d in reader.named(parts[0], within=reach) if d.is_internal]
    if not found:
        within = reach & reader.files_with(["union"])
        members = reader.named(parts[0], "variable", in_classes=True, within=within)
        others += filter(is_in_anonymous_union, members)
    return list(dict.fromkeys([*found, *others]))


def _bound_by_alias(
    model: Model, scope: tuple[str, ...], user: Declaration
) -> Iterator[Declaration]:
    """What is internal among the template arguments behind a qualifier."""
    lookup = model.lookup
    for alias in lookup.declarations(scope, user, "type") if scope else ():
        words = alias.type.words if alias.kind == "alias" and "<" in alias.type.words else ()
        for word in dict.fromkeys(filter(is_name, words)):
            yield from (each for each in lookup.declarations((word,), alias) if each.is_internal)


def names_in_unread_code(model: Model, user: Declaration) -> Iterator[tuple[str, ...]]:
    """All that its text names, if its body lacks the operands of `asm` or what did not parse."""
    has_assembly = any(model.reader.has_in_body(user, w) for w in ("asm", "__asm__", "__asm"))
    if has_assembly or model.reader.body(user).unread:
        for written in model.reader.ask(user.file, queries.ingredients(user)):
            yield from written.names


def internal_members(model: Model, user: Declaration, body: Body) -> Iterator[Declaration]:
    """Whatever the object or the scope, since a trait, a base or a pointer may lead anywhere."""
    if within := model.shared(_unnamed_namespaces_around, user.file):
        for word in member_words(body):
            named = model.reader.named(word, in_classes=True, within=within)
            yield from (d for d in named if d.owner and d.is_internal and not d.is_field)


def _unnamed_namespaces_around(model: Model, file: SourceFile) -> int:
    """A template need not include the class that it is given."""
    return model.shared(_with_unnamed_namespaces) & model.graph.compiled_with(file)


def _with_unnamed_namespaces(model: Model) -> int:
    reader, graph = model.reader, model.graph
    files = graph.members(graph.headers & reader.files_with(["namespace"]))
    return sum(file.bit for file in files if reader.ask(file, queries.has_unnamed_namespace()))


def is_in_anonymous_union(variable: Declaration) -> bool:
    owner = variable.owner
    return owner is not None and not owner.name and not owner.owner and variable.is_field


def internal_operators(model: Model, user: Declaration, body: Body) -> Iterator[Declaration]:
    """Whatever the operands. A literal's suffix leaves no trace in a body."""
    names = {operation.name for operation in operations(body)}
    for found in model.shared(_internal_operators_in_reach, user.file):
        _, is_literal, suffix = found.name.partition('""')
        text = user.file.code[user.token.start : user.last_token.end] if is_literal else ""
        if found.name in names or (is_literal and suffix in text):
            yield found


def _internal_operators_in_reach(model: Model, file: SourceFile) -> list[Declaration]:
    reader = model.reader
    return list(reader.search(queries.internal_operators(), ["operator"], model.graph.reach(file)))


def implicit_parts(model: Model, user: Declaration) -> Iterator[Declaration]:
    """What can run with no call written: of a class, or with its constructor or destructor."""
    if user.kind == "class" and user.is_definition and user.name:
        yield from _implicit_parts_of_class(model, user)
    elif user.name.lstrip("~") in user.qualifiers[-1:] and (owner := model.lookup.class_of(user)):
        yield owner


def _implicit_parts_of_class(model: Model, owner: Declaration) -> Iterator[Declaration]:
    seen = model.graph.reach(owner.file) | model.graph.seen_by(owner.file)
    within = seen & model.graph.headers & model.reader.files_with(["operator"])
    free = model.reader.mentioning(owner.name, in_head=True, within=within)
    operators = (d for d in free if d.name.startswith("operator") and not d.owner)
    for part in (*model.reader.members(owner), *operators):
        is_special = part.name.lstrip("~") in (owner.name, "begin", "end")
        is_special |= part.name == "get" and bool(part.template_parameters)  # A structured binding.
        # An object leads to the virtual functions of the source that made it.
        may_be_virtual = owner.is_internal and (owner.bases or part.may(Specifier.VIRTUAL))
        is_implicit = is_special or may_be_virtual or part.name.startswith("operator")
        if part.is_field:
            yield part
        elif part.kind == "function" and is_implicit:
            yield from model.lookup.entity(part).definitions
