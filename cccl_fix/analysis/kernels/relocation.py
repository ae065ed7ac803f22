"""What a definition needs, in order to mean the same in a header as in its source."""

import re
from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import Include
from cccl_fix.preprocess.targets import NVCC

_KNOWN_TO_NVCC = re.compile(
    r"threadIdx|blockIdx|blockDim|gridDim|warpSize|size_t|dim3|min|max|atomic[A-Z]\w*"
    r"|__(?:sync|shfl|ballot|threadfence|ldg|popc|ffs|clz|restrict)\w*"
)


class Relocation:
    """Of a definition, to just after a declaration of it."""

    def __init__(self, model: Model, definition: Declaration, declaration: Declaration) -> None:
        self._model = model
        self._definition = definition
        self._declaration = declaration
        self._ingredients = model.reader.ask(definition.file, queries.ingredients(definition))
        body = model.reader.body(definition, NVCC)
        own = {local.name for local in (*body.parameters, *body.locals)}
        own |= {*body.aliases, *definition.template_names, definition.name}
        names = (parts for each in self._ingredients for parts in each.names if parts)
        self._names = [p for p in names if p[0] not in own and p[-1] != definition.name]

    def obstacles(self) -> Iterator[str]:
        model, definition = self._model, self._definition
        source, start, end = definition.file, definition.tokens[0].start, definition.last_token.end
        if definition.is_expanded or self._declaration.is_expanded or not self._ingredients:
            yield "a macro writes it"
        inside = source.directives[source.directives_before(start) : source.directives_before(end)]
        if source.conditions_at(start) or any(directive.kind != "pragma" for directive in inside):
            yield "it depends on a condition of its source"
        written = (token for each in self._ingredients for token in each.written)
        for token in (token for token in written if token.start >= start):
            macros = model.project.preprocessor.definitions_for(token, source).under(NVCC)
            if any(m.file.bit and not self._is_seen(m.file, m.directive.start) for m in macros):
                yield f"it uses the macro `{token.text}`, which the header does not see"
        for parts in self._names:
            if not all(map(self._is_declared_before, self._meanings(parts))):
                name = "::".join(parts)
                yield f"it uses `{name}`, which the header does not see; move that there first"
        if unread := self._unread_names():
            aliases = dict(model.reader.ask(source, queries.namespaces_behind()))
            if model.reader.ask(source, queries.names_in_using()) or any(
                parts[0] in aliases for parts in unread
            ):
                yield f"`{unread[0][0]}` may come from a `using` or an alias in its source"
        for include in self.includes():
            if include.is_quoted or include.file.conditions_at(model.graph.place(include).start):
                yield f"it may need {include.name}, which the header does not include"

    def includes(self) -> list[Include]:
        """The source's unread headers, if it uses a name that may come from one of them."""
        if not self._unread_names():
            return []
        graph = self._model.graph
        had, needed = (
            {
                i.name: i
                for f in graph.members(graph.reach(d.file))
                for i in graph.of[f]
                if not i.target
            }
            for d in (self._declaration, self._definition)
        )
        return [include for name, include in needed.items() if name not in had]

    def _unread_names(self) -> list[tuple[str, ...]]:
        unknown = (parts for parts in self._names if not _KNOWN_TO_NVCC.fullmatch(parts[0]))
        return [parts for parts in unknown if not self._meanings(parts)]

    def _meanings(self, parts: tuple[str, ...]) -> list[Declaration]:
        """Overloads count too, and so does the type or the enumeration that holds the name."""
        model, definition = self._model, self._definition
        reach = model.graph.reach(definition.file)
        found = [d for word in parts for d in model.reader.named(word, within=reach)]
        for file in model.graph.members(reach & model.reader.files_with(parts[-1:])):
            if model.reader.ask(file, queries.enumerators(parts[-1])):
                found += model.reader.mentioning(parts[-1], within=file.bit)[:1] or [definition]
        return [d for d in found if d.kind != "namespace"]

    def _is_declared_before(self, used: Declaration) -> bool:
        entity = self._model.lookup.entity(used)
        if entity.may(Specifier.KERNEL):
            return False
        # It is found through a `using`, unless it is in a scope around the definition.
        is_in_scope = used.scope == self._definition.scope[: len(used.scope)] or any(
            len(parts) > 1 and used.name in parts for parts in self._names
        )
        return is_in_scope and self._is_seen(used.file, used.token.start)

    def _is_seen(self, file: SourceFile, offset: int) -> bool:
        header, at = self._declaration.file, self._declaration.token.start
        return offset < at if file is header else self._model.graph.surely_sees(header, at, file)
