"""The reasons for which hiding an entity could change behaviour or break a link."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property

from cccl_fix.analysis.entities import Entity
from cccl_fix.analysis.imports import bodiless_declarations, extern_templates
from cccl_fix.analysis.local_state import stateful_statics
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.runtime import NAME_LOOKUPS
from cccl_fix.frontend.code import Local
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.masking import ExpandedView
from cccl_fix.frontend.specifiers import Trait
from cccl_fix.source.files import SourceFile
from cccl_fix.source.positions import decode
from cccl_fix.source.tokens import spell

_LINKAGE_BLOCK = re.compile(r'(?:extern\s*" "|namespace)\s*\{[^{}]*')
_MANGLED_NAME = re.compile(rb"\b_Z\w+")


class Hazards:
    def __init__(self, model: Model) -> None:
        self._model = model

    def veto(self, entity: Entity) -> str:
        """Why it must not be hidden at all, or nothing."""
        instances = entity.specializations + entity.instantiations
        if entity.may(Trait.EXPORTED) or any(d.may(Trait.EXPORTED) for d in instances):
            return "it is exported on purpose"
        if entity.first.is_closure:
            return "an attribute does not hide a lambda; make it a function"
        public = (d for d in extern_templates(self._model, entity) if d.file.is_header)
        if not entity.may(Trait.KERNEL) and (found := next(public, None)):
            return f"{self.place(found)} declares it `extern template`, so others link to it"
        return ""

    def of_hiding(self, entity: Entity, caches: Collection[Local]) -> Iterator[str]:
        """`caches` are the statics that are meant to be split per library."""
        model = self._model
        if entity.first.kind == "function" and not entity.may(Trait.KERNEL):
            for function in entity.definitions:
                for local in stateful_statics(model, function, caches):
                    yield f"its static `{local.name}` would be split into one per library"
        if found := next(bodiless_declarations(model, entity), None):
            yield f"{self.place(found)} declares it without a definition, so others may link to it"
        if found := next(extern_templates(model, entity), None):
            yield f"{self.place(found)} declares it `extern template`, so others may link to it"
        if found := next(self._types_with_address(entity), None):
            yield f"its address is part of a type at {self.place(found)}"
        yield from self.of_lookup(entity.first)
        yield from self.of_macros(*entity.declarations)

    def of_lookup(self, declaration: Declaration) -> Iterator[str]:
        name = re.escape(declaration.name)
        parts = (*declaration.scope, declaration.name)
        mangled = r"\w*".join(f"{len(part)}{re.escape(part)}" for part in parts)
        if not declaration.owner and any(d.may(Trait.EXTERN_C) for d in declaration.lineage()):
            yield 'it is extern "C", so it may be looked up by name'
        elif declaration.file in self._included_in_a_block:
            yield 'its file is included inside `extern "C"` or an unnamed namespace'
        elif declaration.name in self._looked_up and re.search(
            rf"\b{name}\b|{mangled}", self._looked_up
        ):
            yield "its name stands in a string beside dlsym or another lookup by name"

    def of_macros(self, *declarations: Declaration) -> Iterator[str]:
        for name in dict.fromkeys(name for d in declarations for name in d.unknown_macros):
            yield f"`{name}` is not defined in the code read, and may set its linkage"
        for name in dict.fromkeys(name for d in declarations for name in self._quoting(d)):
            yield f"`{name}` also turns it into a string, which the fix would change"

    def _quoting(self, declaration: Declaration) -> Iterator[str]:
        """The macro that takes the whole declaration as an argument, if it applies `#`."""
        if isinstance(declaration.segment.view, ExpandedView) and not declaration.generator:
            file, at = declaration.file, declaration.token.start
            for macro in self._model.project.macros.using("#"):
                start = file.code.rfind(macro.name, 0, at)
                if start >= 0 and file.code.count("(", start, at) > file.code.count(")", start, at):
                    yield macro.name

    def place(self, declaration: Declaration) -> str:
        file = declaration.file
        path = file.path.removeprefix(self._model.project.root + "/")
        return f"{path}:{file.line_of(declaration.token.start)}"

    @cached_property
    def _included_in_a_block(self) -> set[SourceFile]:
        found: set[SourceFile | None] = set()
        for file, includes in self._model.graph.of.items():
            end = includes[-1].start if includes else 0
            if file.code.find("{", 0, end) >= 0:
                for block in _LINKAGE_BLOCK.finditer(file.code, 0, end):
                    found.update(
                        i.target for i in includes if block.start() < i.start <= block.end()
                    )
        return set(filter(None, found))

    @cached_property
    def _looked_up(self) -> str:
        project = self._model.project
        files = project.files_with(NAME_LOOKUPS)
        names = [text for file in files for text in file.strings() if b" " not in text]
        names += [name for data in project.scripts.values() for name in _MANGLED_NAME.findall(data)]
        return decode(b"\n".join(names))

    def _types_with_address(self, entity: Entity) -> Iterator[Declaration]:
        name = entity.first.name
        before = "&" if entity.is_member else "[&<,]"
        pattern = rf"(?<!decltype \( ){before} (?::: )?((?:\w+ :: )*){re.escape(name)} [<>,]"
        for other in self._model.reader.mentioning(name, in_head=True):
            if other.kind in ("alias", "class") or (other.kind == "variable" and other.owner):
                end = len(other.tokens) - len(other.initializer) * (other.kind == "variable")
                for match in re.finditer(pattern, spell(other.tokens[:end])):
                    parts = (*match[1].split(" :: ")[:-1], name)
                    if not set(entity.declarations).isdisjoint(
                        self._model.lookup.declarations(parts, other)
                    ):
                        yield other
