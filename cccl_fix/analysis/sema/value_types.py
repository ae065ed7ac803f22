"""What kind of type a value has. libclang answers where it can, and the written type elsewhere."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from cccl_fix.analysis.dataflow import models
from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.facts import code
from cccl_fix.facts.code import Expression, Name
from cccl_fix.facts.compiled import CompiledType
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import BUILTIN_TYPES, WrittenType, qualified_names
from cccl_fix.preprocess.tokens import is_name

_VECTORS = re.compile(
    r"(u?(char|short|int|long|longlong)|float|double)[1-4](_16a|_32a)?|dim3|(__)?(nv_)?(half|bfloat16)2?"
)
_PLAIN_TYPES = re.compile(
    rf"u?int\w*_t|s?size_t|ptrdiff_t|cuda\w+_t|cudaDataType|{_VECTORS.pattern}"
)
_UNKNOWN = CompiledType()


def type_of_value(model: Model, value: Expression, function: Declaration) -> CompiledType:
    match value:
        case code.Computed():
            return CompiledType("scalar")
        case code.Address(Name() as name) | (Name() as name) if _is_function(model, name, function):
            return CompiledType("function pointer")
        case code.Address():
            return CompiledType("pointer")
        case code.Cast(_, WrittenType() as written):
            return resolve(model, Typed(written, function))
        case code.Element(code.Braces([first, *_])):
            return type_of_value(model, first, function)
        case code.Cast(inner) | code.Element(inner):
            return _pointee(model, inner, function)
        case code.Call(_, [inner]) if models.passes_on(value):
            return type_of_value(model, inner, function)
        case code.Choice(options) if options:
            typed = (each for each in options if not code.is_literal(each))  # Not a null pointer.
            return type_of_value(model, next(typed, options[0]), function)
        case Name(local=local) if local and local.binds is not None:
            return resolve(model, model.lookup.type_of(value, function))
        case Name(local=local) if local and local.type.name == ("auto",) and local.values:
            first = local.values[0]
            is_circular = any(isinstance(p, Name) and p.local is local for p in code.walk(first))
            return _UNKNOWN if is_circular else type_of_value(model, first, function)
    return resolve(model, model.lookup.type_of(value, function))


def _pointee(model: Model, pointer: Expression, function: Declaration) -> CompiledType:
    is_deduced = (
        isinstance(pointer, Name) and pointer.local and pointer.local.type.name == ("auto",)
    )
    if is_deduced and type_of_value(model, pointer, function).category == "function pointer":
        return CompiledType("function")
    typed = model.lookup.type_of(pointer, function)
    if typed is None or not (typed.type.pointers or typed.type.is_array):
        found = resolve(model, typed)
        return CompiledType("function") if found.category == "function pointer" else _UNKNOWN
    if typed.type.is_array and typed.type.words[-2:] == ("(", "*"):  # `void (*table[2])(int)`
        return CompiledType("function pointer")
    pointers = typed.type.pointers - (not typed.type.is_array)
    return resolve(
        model, typed._replace(type=replace(typed.type, pointers=pointers, is_array=False))
    )


def is_plain(written: WrittenType) -> bool:
    """Whether the language, the C library or the toolkit names the type, and it is plain data."""
    return any(name in BUILTIN_TYPES or _PLAIN_TYPES.fullmatch(name) for name in written.name[-1:])


def with_aliases(model: Model, typed: Typed) -> list[Typed]:
    """It, then what that stands for, until a pointer or a reference intervenes."""

    def meant_by(each: Typed) -> Iterator[Typed]:
        written = each.type
        if written.name and not (written.pointers or written.is_reference or is_plain(written)):
            found = model.lookup.declarations(written.name, each.context, "type")
            yield from (Typed(alias.type, alias) for alias in found if alias.kind == "alias")

    return closure([typed], meant_by)


def is_vector(written: WrittenType) -> bool:
    """Whether it is one of the toolkit's small classes, such as `float2`."""
    return any(map(_VECTORS.fullmatch, written.name[-1:]))


def resolve(model: Model, typed: Typed | None, seen: tuple[Typed, ...] = ()) -> CompiledType:
    if typed is None or typed in seen or not typed.type.name:
        return _UNKNOWN
    written, context = typed
    seen = (*seen, typed)
    name = written.name
    if written.is_function_pointer and not written.pointers:
        return CompiledType("function")
    if written.is_function_pointer or written.words[:3] == ("decltype", "(", "&"):
        return CompiledType("function pointer")
    if written.words[:2] == ("decltype", "(") and written.pointers == 1:
        parts = tuple(word for word in written.words[2:] if is_name(word) and word != "const")
        is_name_alone = parts and written.words.count("(") == 1
        if is_name_alone and _is_function(model, Name(parts, []), context):
            return CompiledType("function pointer")
    if written.is_array:
        return CompiledType("array")
    if name[0] in context.template_names or name == ("auto",):
        return CompiledType("pointer" if written.pointers else "dependent")
    if is_plain(written):
        return CompiledType("pointer" if written.pointers else "scalar")
    if alias := model.lookup.local_alias(name[0], context):
        found = resolve(model, Typed(alias, context), seen)
    else:
        found = _declared(model, typed, seen)
    if written.pointers:
        is_to_function = found.category == "function" and written.pointers == 1
        return CompiledType("function pointer" if is_to_function else "pointer")
    is_dependent = not context.template_names.isdisjoint(written.words)
    return CompiledType("dependent") if is_dependent and not found.has_copy_constructor else found


def _declared(model: Model, typed: Typed, seen: tuple[Typed, ...]) -> CompiledType:
    found = model.lookup.declarations(typed.type.name, typed.context, "type")
    named = next(
        (
            d
            for d in found
            if d.kind in ("alias", "class") and (d.kind == "alias" or d.is_definition)
        ),
        None,
    )
    if named is None:
        return _UNKNOWN
    facts = None if named.is_templated else model.compiler.facts(named)
    if facts and facts.type.category != "unknown":
        return facts.type
    if named.kind == "alias":
        return resolve(model, Typed(named.type, named), seen)
    return CompiledType("class", has_copy_constructor=_has_copy_constructor(model, named, typed))


def _has_copy_constructor(model: Model, named: Declaration, typed: Typed) -> bool:
    """Its own, or that of a base or a field. A class template is taken to hold its arguments."""

    def parts_of(whole: Declaration) -> Iterable[Declaration]:
        if whole.kind != "class":
            return _held(model, Typed(whole.type, whole))
        if not whole.is_definition:
            return ()
        return [
            *model.lookup.family(whole),
            *(m for m in model.reader.members(whole) if m.is_field),
        ]

    parts = closure([named, *_held(model, typed)], parts_of)
    classes = (each for each in parts if each.kind == "class" and each.is_definition)
    return any(_is_copy_constructor(m) for c in classes for m in model.reader.members(c, c.name))


def _held(model: Model, typed: Typed) -> Iterator[Declaration]:
    """The classes and aliases that an object of the type is made of."""
    context = typed.context

    def behind_local_aliases(outer: WrittenType) -> Iterable[WrittenType]:
        return filter(None, (model.lookup.local_alias(n[0], context) for n in _held_names(outer)))

    for written in closure([typed.type], behind_local_aliases):
        for parts in _held_names(written):
            found = model.lookup.declarations(parts, context, "type")
            yield from (each for each in found if each.kind in ("class", "alias"))


def _held_names(written: WrittenType) -> list[tuple[str, ...]]:
    if "*" in written.words or written.is_reference or is_plain(written):
        return []
    words = filter(is_name, dict.fromkeys(written.words))
    return [parts for word in words for parts in qualified_names(word, written.words)]


def _is_copy_constructor(member: Declaration) -> bool:
    if member.kind != "function" or not member.parameters or not member.accepts(1):
        return False
    written = member.parameters[0].type
    return (
        written.name[-1:] == (member.name,)
        and written.words[-1] == "&"
        and not member.is_defaulted_or_deleted
    )


def _is_function(model: Model, name: Name, context: Declaration) -> bool:
    found = [] if name.local else model.lookup.declarations(name.parts, context)
    return bool(found) and all(d.kind == "function" and not d.may(Specifier.TYPEDEF) for d in found)
