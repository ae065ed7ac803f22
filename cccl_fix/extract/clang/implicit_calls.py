"""The calls that libclang has no cursor for: they follow from the types."""

from collections.abc import Iterator

from cccl_fix.extract.clang.cursors import Cursor, Type, children, descendants, identity, kind_of

_ITERATING = ("operator*", "operator++", "operator!=", "operator==")


class ImplicitCalls:
    """It looks through the members that the compiler writes, to those that someone wrote."""

    def __init__(self) -> None:
        self._destructors: dict[int, list[Cursor]] = {}
        self._constructors: dict[int, list[Cursor]] = {}

    def destroying(self, written: Type) -> list[Cursor]:
        """What ends the life of an object of this type."""
        record = _record(written)
        if record is None:
            return []
        key = record.data[0]
        if key not in self._destructors:
            own = [m for m in record.get_methods() if kind_of(m) == "DESTRUCTOR"]
            is_written = own and not own[0].is_default_method()
            self._destructors[key] = own if is_written else self._destroying_parts(record)
        return self._destructors[key]

    def constructing(self, constructor: Cursor) -> list[Cursor]:
        """What a call of it comes to."""
        key = identity(constructor)
        if key not in self._constructors:
            self._constructors[key] = [constructor]
            if constructor.is_default_method():
                self._constructors[key] = self.around(constructor)
            elif inherited := list(_inherited(constructor)):
                self._constructors[key] = [*inherited, *self.around(constructor)]
        return self._constructors[key]

    def around(self, function: Cursor) -> list[Cursor]:
        """What a constructor runs before its body, or a destructor after it."""
        kind = kind_of(function)
        if kind not in ("CONSTRUCTOR", "DESTRUCTOR"):
            return []
        record = function.semantic_parent.type.get_canonical()
        if kind == "DESTRUCTOR":
            return self._destroying_parts(record)
        is_copy = function.is_default_method() and _copies(function)
        initializers = [c for c in children(function) if kind_of(c) in ("MEMBER_REF", "TYPE_REF")]
        written = {initializer.referenced.spelling for initializer in initializers}
        found: list[Cursor] = []
        for part in _parts(record):
            inner = _record(part.type)
            is_field = kind_of(part) == "FIELD_DECL"
            if (part if is_field else part.type.get_declaration()).spelling in written:
                continue
            if is_field and not is_copy:
                found += self.in_default_value(part)
            for method in inner.get_methods() if inner else ():
                if _copies(method) if is_copy else method.is_default_constructor():
                    found += self.constructing(method)
        return list({identity(each): each for each in found}.values())

    def in_default_value(self, declaration: Cursor) -> Iterator[Cursor]:
        """Of a field or a parameter."""
        for node, _ in descendants(declaration):
            if kind_of(node) == "CALL_EXPR" and (callee := node.referenced) is not None:
                is_constructor = kind_of(callee) == "CONSTRUCTOR"
                yield from self.constructing(callee) if is_constructor else [callee]

    def in_default_arguments(self, call: Cursor, callee: Cursor) -> Iterator[Cursor]:
        """An argument that is left out has no place in the text."""
        arguments, parameters = list(call.get_arguments()), list(callee.get_arguments())
        for argument, parameter in zip(arguments[::-1], parameters[::-1], strict=False):
            if argument.extent.start.file is not None:
                break
            yield from self.in_default_value(parameter)

    def iterating(self, written: Type) -> Iterator[Cursor]:
        """The members that a range loop calls."""
        for method in _methods(written):
            if method.spelling in ("begin", "end"):
                yield method
                yield from (m for m in _methods(method.result_type) if m.spelling in _ITERATING)

    def _destroying_parts(self, record: Type) -> list[Cursor]:
        found = (each for part in _parts(record) for each in self.destroying(part.type))
        return list({identity(each): each for each in found}.values())


def _record(written: Type) -> Type | None:
    """The class that it is, or is an array of."""
    canonical = written.get_canonical()
    while (element := canonical.get_array_element_type())._kind_id:
        canonical = element
    is_record = kind_of(canonical.get_declaration()) in ("STRUCT_DECL", "CLASS_DECL")
    return canonical if is_record else None


def _parts(record: Type) -> list[Cursor]:
    return [*record.get_bases(), *record.get_fields()]


def _methods(written: Type) -> Iterator[Cursor]:
    if record := _record(written):
        yield from record.get_methods()
        for base in record.get_bases():
            yield from _methods(base.type)


def _copies(method: Cursor) -> bool:
    return bool(method.is_copy_constructor() or method.is_move_constructor())


def _inherited(constructor: Cursor) -> Iterator[Cursor]:
    """The constructors that `using Base::Base` makes it stand for. It keeps the base's name."""
    owner = constructor.semantic_parent
    if constructor.spelling.partition("<")[0] != owner.spelling:
        taken = list(constructor.type.argument_types())
        for method in _methods(owner.type):
            is_of_base = kind_of(method) == "CONSTRUCTOR" and method.semantic_parent != owner
            if is_of_base and list(method.type.argument_types()) == taken:
                yield method
