"""The reasons for which hiding an entity could change behaviour or break a link."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property

from cccl_fix.analysis.caches import is_lock
from cccl_fix.analysis.entities import Entity
from cccl_fix.analysis.lookup import Typed
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.runtime import NAME_LOOKUPS
from cccl_fix.frontend import code
from cccl_fix.frontend.code import Local
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.specifiers import Trait
from cccl_fix.frontend.types import BUILTIN_TYPES, COMPUTED_TYPES
from cccl_fix.source.positions import decode
from cccl_fix.source.tokens import spell

_SMART_POINTERS = frozenset({"unique_ptr", "shared_ptr", "weak_ptr", "reference_wrapper"})


class Hazards:
    def __init__(self, model: Model) -> None:
        self._model = model

    def veto(self, entity: Entity) -> str:
        """Why it must not be hidden at all, or nothing."""
        if entity.may(Trait.EXPORTED):
            return "it is exported on purpose"
        if entity.first.is_closure:
            return "an attribute does not hide a lambda; make it a function"
        if not entity.may(Trait.KERNEL) and (found := self._extern_template(entity)):
            return f"{self.place(found)} declares it `extern template`, so others link to it"
        return ""

    def of_hiding(self, entity: Entity, caches: Collection[Local]) -> Iterator[str]:
        """`caches` are the statics that are meant to be split per library."""
        yield from self._split_state(entity, caches)
        yield from self._linked_from_elsewhere(entity)
        yield from self._address_in_type(entity)
        yield from self.of_lookup(entity.first)
        yield from self.of_unknown_macros(*entity.declarations)

    def of_lookup(self, declaration: Declaration) -> Iterator[str]:
        name = declaration.name
        if not declaration.owner and any(d.may(Trait.EXTERN_C) for d in declaration.lineage()):
            yield 'it is extern "C", so it may be looked up by name'
        elif re.search(rf"\b{re.escape(name)}\b|{len(name)}{re.escape(name)}", self._looked_up):
            yield "its name stands in a string beside dlsym or a lookup in the driver"

    @staticmethod
    def of_unknown_macros(*declarations: Declaration) -> Iterator[str]:
        for name in dict.fromkeys(name for d in declarations for name in d.unknown_macros):
            yield f"`{name}` is not defined in the code read, and may set its linkage"

    def place(self, declaration: Declaration) -> str:
        file = declaration.file
        path = file.path.removeprefix(self._model.project.root + "/")
        return f"{path}:{file.line_of(declaration.token.start)}"

    @cached_property
    def _looked_up(self) -> str:
        files = self._model.project.files_with(NAME_LOOKUPS)
        strings = (text for file in files for text in file.strings() if b" " not in text)
        return decode(b"\n".join(strings))

    def _extern_template(self, entity: Entity) -> Declaration | None:
        instances = list(entity.instantiations)
        owner = entity.first.owner
        if owner and owner.is_templated and not entity.first.template_parameters:
            instances += [
                d for d in self._model.names.named(owner.name, "type") if d.kind == "class"
            ]
        found = (d for d in instances if d.template == "instantiation" and d.may(Trait.EXTERN))
        return next((d for d in found if d.file.is_header), None)

    def _split_state(self, entity: Entity, caches: Collection[Local]) -> Iterator[str]:
        if entity.may(Trait.KERNEL) or entity.first.kind != "function":
            return
        for definition in entity.definitions:
            statics = [v for v in self._model.reader.body(definition).locals if v.is_static]
            guards_cache = any(local in caches for local in statics)
            for local in statics:
                if local in caches or (guards_cache and is_lock(local)):
                    continue
                if self._is_mutable(local, definition):
                    yield f"its static `{local.name}` would be split into one per library"

    def _is_mutable(self, local: Local, function: Declaration) -> bool:
        written = local.type
        if not (written.is_const or local.is_constexpr):
            return True
        if written.is_function_pointer:
            return False
        if written.pointers or written.is_reference:
            is_text = written.base_is_const and written.name == ("char",)
            return not is_text and not (local.is_constexpr and written.base_is_const)
        if local.is_constexpr or (written.name and written.name[-1] in BUILTIN_TYPES - {"auto"}):
            return False
        return self._may_point(local, function)

    def _may_point(self, local: Local, function: Declaration) -> bool:
        """Whether a const object may lead to mutable state, as `const auto p = new T` does."""
        model = self._model
        typed = Typed(local.type, function)
        if not typed.type.name or typed.type.name[-1] in COMPUTED_TYPES | {"auto"}:
            return not all(self._is_plain(value, function) for value in local.values)
        if not _SMART_POINTERS.isdisjoint(typed.type.words) or "*" in typed.type.words:
            return True
        aliases = [
            d for d in model.lookup.declarations(typed.type.name, function) if d.kind == "alias"
        ]
        members = [m for c in model.lookup.classes(typed) or () for m in model.reader.members(c)]
        return any(
            d.kind != "function" and (d.may(Trait.MUTABLE) or _points_to_mutable(d))
            for d in aliases + members
        )

    def _is_plain(self, value: code.Expression, function: Declaration) -> bool:
        """Whether it is a number or a kernel's address."""
        match value:
            case code.Computed():
                return True
            case code.Address(code.Name() as name) | (code.Name() as name):
                if self._model.tracer.kernels(name, function):
                    return True
        typed = self._model.lookup.type_of(value, function)
        if typed is None or isinstance(value, code.Address) or typed.type.pointers:
            return False
        return not (BUILTIN_TYPES - {"auto"}).isdisjoint(typed.type.name)

    def _linked_from_elsewhere(self, entity: Entity) -> Iterator[str]:
        graph = self._model.graph
        if entity.first.kind == "variable":
            owner = entity.first.owner
            bodies = self._model.names.defined_outside(owner, entity.first.name) if owner else []
            bodies += [d for d in entity.declarations if d.is_definition or d.may(Trait.INLINE)]
        else:
            bodies = [d for d in entity.declarations if d.is_definition]
        for declaration in entity.declarations:
            if not any(graph.may_see(declaration.file, body.file) for body in bodies):
                where = self.place(declaration)
                yield f"{where} declares it without its definition, so others may link to it"
                return
        for instance in entity.instantiations:
            if instance.may(Trait.EXTERN):
                where = self.place(instance)
                yield f"{where} declares it `extern template`, so others may link to it"
                return

    def _address_in_type(self, entity: Entity) -> Iterator[str]:
        name = entity.first.name
        before = "&" if entity.is_member else "[&<,]"
        pattern = re.compile(
            rf"(?<!decltype \( ){before} (?::: )?((?:\w+ :: )*){re.escape(name)} [<>,]"
        )
        for other in self._model.reader.mentioning(name, in_head=True):
            if other.kind in ("alias", "class") or (other.kind == "variable" and other.owner):
                end = len(other.tokens) - len(other.initializer) * (other.kind == "variable")
                for match in pattern.finditer(spell(other.tokens[:end])):
                    meant = self._model.lookup.declarations(
                        (*match[1].split(" :: ")[:-1], name), other
                    )
                    if any(declaration in entity.declarations for declaration in meant):
                        yield f"its address is part of a type at {self.place(other)}"
                        return


def _points_to_mutable(declaration: Declaration) -> bool:
    written = declaration.type
    is_indirect = (written.pointers or written.is_reference) and not written.is_function_pointer
    is_owner = not _SMART_POINTERS.isdisjoint(written.words)
    return bool(is_owner or (is_indirect and not written.base_is_const))
