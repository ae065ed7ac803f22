"""Decides whether the dynamic linker can swap an entity for another library's copy."""

from collections.abc import Iterable
from typing import Literal

from cccl_fix.analysis.entities import Entity, leading
from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.targets import NVCC_HOST, PLAIN_CXX

Visibility = Literal["internal", "hidden", "exposed"]

_VISIBILITY_PRAGMA = r"visibility\s+(push|pop)"


class Linkage:
    """libclang decides where it has a valid declaration, and the written specifiers elsewhere."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def prepare(self, entities: Iterable[Entity]) -> None:
        """Puts all the questions to libclang at once."""
        self._model.compiler.submit(d for entity in entities for d in self.candidates(entity))
        self._model.compiler.start()

    def of(self, entity: Entity) -> Visibility:
        if self.exposed_declarations(entity):
            return "exposed"
        is_internal = any(map(self._is_internal, entity.declarations))
        facts = (self._model.compiler.facts(d) for d in self.candidates(entity))
        return "internal" if is_internal or any(f and f.is_internal for f in facts) else "hidden"

    def exposed_declarations(self, entity: Entity) -> list[Declaration]:
        """The declarations on which an attribute is missing."""
        return [d for d in self.candidates(entity) if not self._compiler_clears(d, entity)]

    def candidates(self, entity: Entity) -> list[Declaration]:
        """The declarations on which an attribute is missing, going by what is written."""
        if any(map(self._is_internal, entity.declarations)):
            return []
        declarations = filter(_host_targets, leading(entity, self._model.graph))
        return [d for d in declarations if not self._is_hidden(d)]

    def _compiler_clears(self, declaration: Declaration, entity: Entity) -> bool:
        facts = self._model.compiler.facts(declaration)
        # libclang reads the host pass without RDC, and says nothing of the others.
        masks = map(declaration.specifiers.usually, (Specifier.STATIC, Specifier.HIDDEN))
        if facts is None or (any(masks) and not declaration.owner):
            return False
        # clang honours an attribute after a `*` or on a later declaration. nvcc and GCC do not.
        later = (d for d in entity.declarations if d is not declaration)
        is_misplaced = declaration.has_ignored_visibility or any(
            d.may(Specifier.HIDDEN) for d in later
        )
        return facts.is_internal or (facts.is_hidden and not is_misplaced)

    @staticmethod
    def _is_internal(declaration: Declaration) -> bool:
        if declaration.is_in_unnamed_namespace:
            return True
        return not declaration.owner and _usually(declaration, Specifier.STATIC, declaration)

    def _is_hidden(self, declaration: Declaration) -> bool:
        specifiers, targets = declaration.specifiers, _host_targets(declaration)
        static = 0 if declaration.owner else specifiers.usually(Specifier.STATIC)
        if (static | specifiers.usually(Specifier.HIDDEN)) & targets == targets:
            return True
        is_friend = declaration.may(Specifier.FRIEND)
        for holder in declaration.lineage():
            if holder.kind == "class" and is_friend:
                continue
            if _usually(holder, Specifier.HIDDEN, declaration):
                return True
            if holder.specifiers.maybe(Specifier.EXPORTED) & NVCC_HOST:
                return False
        pushed: list[bool] = []
        for text in self._pragmas_before(declaration):
            pushed = [*pushed, "hidden" in text] if "push" in text else pushed[:-1]
        return pushed[-1:] == [True]

    def _pragmas_before(self, declaration: Declaration) -> list[str]:
        """Also those in the macro that generates it."""
        ask, file = self._model.reader.ask, declaration.file
        own_uses = {(token.start, token.end) for token in declaration.tokens if token.macro}
        found = [
            pragma.text
            for pragma in ask(file, queries.pragmas(_VISIBILITY_PRAGMA))
            if (at := pragma.extent.end) < declaration.token.start
            and not any(start < at <= end for start, end in own_uses)
        ]
        if declaration.generator:
            found += ask(file, queries.pragmas_in_generator(declaration, _VISIBILITY_PRAGMA))
        return found


def _host_targets(declaration: Declaration) -> int:
    return declaration.presence.maybe & NVCC_HOST or declaration.presence.maybe & PLAIN_CXX


def _usually(holder: Declaration, specifier: Specifier, subject: Declaration) -> bool:
    targets = _host_targets(subject) or subject.presence.maybe
    return holder.specifiers.usually(specifier) & targets == targets


def has_vague_linkage(entity: Entity) -> bool:
    """Whether every source that uses it makes a copy, as of a template or an inline function."""
    return (
        entity.first.is_templated
        or entity.may(Specifier.INLINE)
        or entity.may(Specifier.CONSTEXPR)
        or any(d.parent and d.parent.kind == "class" for d in entity.definitions)
    )
