"""The reasons for which hiding an entity could change behaviour or break a link."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from cccl_fix.analysis.kernels.runtime import NAME_LOOKUPS
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.safety.local_state import stateful_statics
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.imports import bodiless_declarations, extern_templates
from cccl_fix.analysis.sema.linkage import Linkage, has_vague_linkage
from cccl_fix.extract import queries
from cccl_fix.facts.code import Local
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.tokens import Macro


class Hazards:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._of_generators: dict[tuple[Macro, int], list[str]] = {}

    def veto(self, entity: Entity) -> str:
        """Why it must not be hidden at all, or nothing."""
        instances = entity.specializations + entity.instantiations
        if entity.may(Specifier.EXPORTED) or any(d.may(Specifier.EXPORTED) for d in instances):
            return "it is exported on purpose"
        # Such a scope keeps its templates exported too, though nobody links to those.
        if not has_vague_linkage(entity) and self._is_in_exported_scope(entity):
            return "the scope around it exports it on purpose"
        if entity.first.is_closure:
            return "an attribute does not hide a lambda; make it a function"
        public = (d for d in extern_templates(self._model, entity) if d.file.is_header)
        if not entity.may(Specifier.KERNEL) and (found := next(public, None)):
            return f"{self._model.place(found)} declares it `extern template`, so others link to it"
        return ""

    def _is_in_exported_scope(self, entity: Entity) -> bool:
        linkage = self._model.shared(Linkage)
        return any(map(linkage.is_in_exported_scope, entity.declarations))

    def of_hiding(self, entity: Entity, caches: Collection[Local]) -> Iterator[str]:
        """`caches` are the statics that are meant to be split."""
        yield from self._of_one(entity, caches)
        first = entity.first
        if (macro := first.generator) and first.last_token.macro is macro:
            key = (macro, first.last_token.offset_in_macro)
            if key not in self._of_generators:
                self._of_generators[key] = list(self._of_all_written_like(first, macro, caches))
            yield from self._of_generators[key]

    def _of_all_written_like(
        self, first: Declaration, macro: Macro, caches: Collection[Local]
    ) -> Iterator[str]:
        """A fix in a macro reaches all that the macro writes at that place."""
        for other in self._model.reader.written_by(macro):
            at = other.last_token.offset_in_macro
            if other.kind == first.kind and at == first.last_token.offset_in_macro:
                entity = self._model.lookup.entity(other)
                if reason := self.veto(entity) or next(self._of_one(entity, caches), ""):
                    place = self._model.place(other)
                    yield f"`{macro.name}` writes `{other.name}` at {place}: {reason}"
                    return

    def _of_one(self, entity: Entity, caches: Collection[Local]) -> Iterator[str]:
        model = self._model
        if entity.first.kind == "function" and not entity.may(Specifier.KERNEL):
            for function in entity.definitions:
                for local in stateful_statics(model, function, caches):
                    place = model.place(function, local.token)
                    yield f"its static `{local.name}` at {place} would be split"
        if found := next(bodiless_declarations(model, entity), None):
            yield f"{model.place(found)} declares it without a definition, so others may link to it"
        if found := next(extern_templates(model, entity), None):
            yield f"{model.place(found)} declares it `extern template`, so others may link to it"
        if found := next(self._types_with_address(entity), None):
            yield f"its address is part of a type at {model.place(found)}"
        yield from self.of_lookup(entity.first)
        yield from self.of_scope(entity.first)
        yield from self.of_macros(*entity.declarations)

    def of_lookup(self, declaration: Declaration) -> Iterator[str]:
        if not declaration.owner and any(d.may(Specifier.EXTERN_C) for d in declaration.lineage()):
            yield 'it is extern "C", so it may be looked up by name'
        elif self._is_in_a_string(declaration):
            yield "its name stands in a string beside dlsym or another lookup by name"

    def of_scope(self, declaration: Declaration) -> Iterator[str]:
        file = declaration.file
        is_in_braces = file in self._model.graph.includes_in_braces
        if is_in_braces and self._model.reader.ask(file, queries.is_included_in_other_scopes()):
            yield 'its file is also included inside `extern "C"`, a class or an unnamed namespace'

    def of_macros(self, *declarations: Declaration) -> Iterator[str]:
        for name in dict.fromkeys(name for d in declarations for name in d.unknown_macros):
            yield f"`{name}` has no single definition in the code read, and may set its linkage"
        for name in dict.fromkeys(name for d in declarations for name in self._quoting(d)):
            yield f"`{name}` also turns it into a string, which the fix would change"

    def _quoting(self, declaration: Declaration) -> Iterable[str]:
        if declaration.is_expanded and not declaration.generator:
            return self._model.reader.ask(declaration.file, queries.quoting_macros(declaration))
        return ()

    def _is_in_a_string(self, declaration: Declaration) -> bool:
        plain, mangled = self._looked_up
        parts = [f"{len(part)}{part}" for part in (*declaration.scope, declaration.name)]
        return declaration.name in plain or any(_has_in_order(name, parts) for name in mangled)

    @cached_property
    def _looked_up(self) -> tuple[set[str], list[str]]:
        """The names in such strings, and those of them that may be mangled."""
        names = set(self._model.reader.search(queries.names_in_strings(), NAME_LOOKUPS))
        names.update(
            n for script in self._model.project.scripts.values() for n in script.mangled_names
        )
        return names, [name for name in names if any(map(str.isdigit, name))]

    def _types_with_address(self, entity: Entity) -> Iterator[Declaration]:
        """Also through constants that hold it, and through the type of a lambda that it returns."""
        reader, lookup = self._model.reader, self._model.lookup
        holders = [entity]
        for holder in holders:
            name = holder.first.name
            queried = [queries.types_with_address(name, holder.is_member and holder is entity)]
            if holder.first.type.name == ("auto",) and holder.first.kind == "function":
                has_lambda = any(reader.body(d).lambdas for d in holder.definitions)
                queried += [queries.types_of_calls(name)] * has_lambda
            for other, parts in (found for q in queried for found in reader.with_word(q, name)):
                if not set(holder.declarations).isdisjoint(lookup.declarations(parts, other)):
                    yield other
            if holder.may(Specifier.KERNEL) or holder is not entity:
                named = reader.variables_with(name, self._model.graph.seen_by(holder.first.file))
                constants = (lookup.entity(d) for d in named if d.may(Specifier.CONSTEXPR))
                holders += [c for c in constants if c not in holders and c.first.name != name]


def _has_in_order(text: str, parts: list[str]) -> bool:
    for part in parts:
        _, found, text = text.partition(part)
        if not found:
            return False
    return True
