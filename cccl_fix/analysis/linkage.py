"""Decides whether the dynamic linker can swap an entity for another library's copy."""

from collections.abc import Iterable
from typing import Literal

from cccl_fix.analysis.entities import Entity, leading
from cccl_fix.analysis.model import Model
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.pragmas import Pragmas
from cccl_fix.frontend.specifiers import Trait
from cccl_fix.source.targets import NVCC_HOST, PLAIN_CXX

Visibility = Literal["internal", "hidden", "exposed"]


class Linkage:
    """libclang decides where it has a valid declaration, and the written specifiers elsewhere."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._pragmas = Pragmas(model.project, r"visibility\s+(push|pop)")

    def prepare(self, entities: Iterable[Entity]) -> None:
        """Puts all the questions to libclang at once."""
        self._model.compiler.ask(d for entity in entities for d in self._open(entity))

    def of(self, entity: Entity) -> Visibility:
        if self.exposed_declarations(entity):
            return "exposed"
        is_internal = any(map(self._is_internal, entity.declarations))
        facts = (self._model.compiler.facts(d) for d in self._open(entity))
        return "internal" if is_internal or any(f and f.is_internal for f in facts) else "hidden"

    def exposed_declarations(self, entity: Entity) -> list[Declaration]:
        """The declarations on which an attribute is missing."""
        return [d for d in self._open(entity) if not self._compiler_clears(d, entity)]

    def _open(self, entity: Entity) -> list[Declaration]:
        if any(map(self._is_internal, entity.declarations)):
            return []
        declarations = filter(_host_targets, leading(entity, self._model.graph))
        return [d for d in declarations if not self._is_hidden(d)]

    def _compiler_clears(self, declaration: Declaration, entity: Entity) -> bool:
        facts = self._model.compiler.facts(declaration)
        # libclang reads the host pass without RDC, and says nothing of the others.
        masks = map(declaration.traits.usually, (Trait.STATIC, Trait.HIDDEN))
        if facts is None or (any(masks) and not declaration.owner):
            return False
        # clang honours an attribute after a `*` or on a later declaration. nvcc and GCC do not.
        later = (d for d in entity.declarations if d is not declaration)
        is_misplaced = declaration.has_ignored_visibility or any(d.may(Trait.HIDDEN) for d in later)
        return facts.is_internal or (facts.is_hidden and not is_misplaced)

    @staticmethod
    def _is_internal(declaration: Declaration) -> bool:
        if declaration.is_in_unnamed_namespace:
            return True
        return not declaration.owner and _usually(declaration, Trait.STATIC, declaration)

    def _is_hidden(self, declaration: Declaration) -> bool:
        traits, targets = declaration.traits, _host_targets(declaration)
        static = 0 if declaration.owner else traits.usually(Trait.STATIC)
        if (static | traits.usually(Trait.HIDDEN)) & targets == targets:
            return True
        is_friend = declaration.may(Trait.FRIEND)
        for holder in declaration.lineage():
            if holder.kind == "class" and is_friend:
                continue
            if _usually(holder, Trait.HIDDEN, declaration):
                return True
            if holder.traits.maybe(Trait.EXPORTED) & NVCC_HOST:
                return False
        pushed: list[bool] = []
        for text in self._pragmas.before(declaration):
            pushed = [*pushed, "hidden" in text] if "push" in text else pushed[:-1]
        return pushed[-1:] == [True]


def _host_targets(declaration: Declaration) -> int:
    return declaration.presence.maybe & NVCC_HOST or declaration.presence.maybe & PLAIN_CXX


def _usually(holder: Declaration, trait: Trait, subject: Declaration) -> bool:
    targets = _host_targets(subject) or subject.presence.maybe
    return holder.traits.usually(trait) & targets == targets


def has_vague_linkage(entity: Entity) -> bool:
    """Whether every source that uses it makes a copy, as of a template or an inline function."""
    return (
        entity.first.is_templated
        or entity.may(Trait.INLINE)
        or entity.may(Trait.CONSTEXPR)
        or any(d.parent and d.parent.kind == "class" for d in entity.definitions)
    )
