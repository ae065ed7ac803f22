"""Decides whether the dynamic linker can swap an entity for another library's copy."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import accumulate
from typing import Literal

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity, leading
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration, Mark
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import NVCC_HOST, PLAIN_CXX

Visibility = Literal["internal", "hidden", "exposed"]

_Stack = tuple[str, ...]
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
        return [
            d
            for d in self.candidates(entity)
            if (
                self._compiler_objects(d)
                if self._looks_private(d, entity)
                else not self._compiler_clears(d, entity)
            )
        ]

    def candidates(self, entity: Entity) -> list[Declaration]:
        """The declarations that lack an attribute as written, or that get one from a macro."""
        declarations = filter(_host_targets, leading(entity, self._model.graph))
        return [
            d for d in declarations if not self._looks_private(d, entity) or _relies_on_macro(d)
        ]

    def is_judged(self, entity: Entity) -> bool:
        declarations = filter(_host_targets, leading(entity, self._model.graph))
        return all(map(self._model.compiler.facts, declarations))

    def is_in_exported_scope(self, declaration: Declaration) -> bool:
        if pushed := self._pushed(declaration):
            return "hidden" not in pushed
        return any(d.may(Specifier.EXPORTED) for d in declaration.lineage())

    def _looks_private(self, declaration: Declaration, entity: Entity) -> bool:
        is_internal = any(map(self._is_internal, entity.declarations))
        is_hidden = self.is_written_hidden(declaration) and not self._leaves_pragma(entity)
        return is_internal or is_hidden

    def _leaves_pragma(self, entity: Entity) -> bool:
        """nvcc exports a kernel whose declaration is under the pragma, and its definition not."""
        if not entity.may(Specifier.KERNEL) or entity.may(Specifier.HIDDEN):
            return False
        is_begun = any("hidden" in self._pushed(each) for each in entity.declarations)
        own = (each for each in entity.declarations if each.is_definition)
        return is_begun and not all(map(self.is_written_hidden, own))

    def _compiler_objects(self, declaration: Declaration) -> bool:
        facts = self._model.compiler.facts(declaration)
        return facts is not None and not (facts.is_hidden or facts.is_internal)

    def _compiler_clears(self, declaration: Declaration, entity: Entity) -> bool:
        facts = self._model.compiler.facts(declaration)
        # libclang reads the host pass without RDC, and says nothing of the others.
        masks = map(declaration.specifiers.usually, (Specifier.STATIC, Specifier.HIDDEN))
        if facts is None or (any(masks) and not declaration.owner):
            return False
        if declaration.may(Specifier.DISPUTED):  # It read the macro as only one includer has it.
            return False
        # clang honours an attribute after a `*` or on a later declaration. nvcc and GCC do not.
        later = (d for d in entity.declarations if d is not declaration)
        is_misplaced = declaration.has_ignored_visibility or any(
            d.may(Specifier.HIDDEN) for d in later
        )
        is_misplaced = is_misplaced or self._leaves_pragma(entity)
        is_internal = facts.is_internal and not declaration.ignores_static
        return is_internal or (facts.is_hidden and not is_misplaced)

    @staticmethod
    def _is_internal(declaration: Declaration) -> bool:
        if declaration.ignores_static:
            return False
        if declaration.is_in_unnamed_namespace:
            return True
        return not declaration.owner and _usually(declaration, Specifier.STATIC, declaration)

    def is_written_hidden(self, declaration: Declaration) -> bool:
        specifiers, targets = declaration.specifiers, _host_targets(declaration)
        is_static_idle = declaration.owner or declaration.ignores_static
        static = 0 if is_static_idle else specifiers.usually(Specifier.STATIC)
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
        return "hidden" in self._pushed(declaration)

    def _pushed(self, declaration: Declaration) -> str:
        """The visibility pragma that is in force, if any. A generating macro may have its own."""
        file, at = declaration.file, declaration.token.start
        pragmas, stacks = self._model.shared(_pragma_stacks, file)
        own_uses = {(token.start, token.end) for token in declaration.tokens if token.macro}
        first, last = (
            bisect_left(pragmas, offset, key=lambda pragma: pragma.extent.end)
            for offset in (min([at, *(start for start, _ in own_uses)]), at)
        )
        texts = [
            pragma.text
            for pragma in pragmas[first:last]
            if not any(start < pragma.extent.end <= end for start, end in own_uses)
        ]
        if declaration.generator:
            query = queries.pragmas_in_generator(declaration, _VISIBILITY_PRAGMA)
            texts += self._model.reader.ask(file, query)
        return "".join(reduce(_after_pragma, texts, stacks[first])[-1:])


def _pragma_stacks(model: Model, file: SourceFile) -> tuple[Sequence[Mark], list[_Stack]]:
    """Its visibility pragmas, and what is pushed before each and at the end."""
    pragmas = model.reader.ask(file, queries.pragmas(_VISIBILITY_PRAGMA))
    empty: _Stack = ()
    return pragmas, list(accumulate((p.text for p in pragmas), _after_pragma, initial=empty))


def _after_pragma(pushed: _Stack, text: str) -> _Stack:
    return (*pushed, text) if "push" in text else pushed[:-1]


def _relies_on_macro(declaration: Declaration) -> bool:
    """Which definition of a macro is in force is for the compiler to say."""
    return any(
        s.is_macro and (s.meaning.maybe(Specifier.HIDDEN) or s.meaning.maybe(Specifier.STATIC))
        for d in declaration.lineage()
        for s in d.written_specifiers
    )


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


def can_be_static(entity: Entity) -> bool:
    """Whether `static` would give it internal linkage, and contradict no other declaration."""
    is_declared_elsewhere = entity.specializations or entity.instantiations
    is_external = any(map(entity.may, (Specifier.EXTERN, Specifier.EXTERN_C, Specifier.FRIEND)))
    is_free = not entity.is_member and not entity.first.qualifiers
    return is_free and not is_declared_elsewhere and not is_external
