"""Which sources may need a template or an inline function, and which surely do.

A source needs what it defines for others, and all that such code names. A member is needed if its
class is, and its name too unless it can be called without one. Types are not followed, so this
holds whatever way a call takes: through a visitor, a base class, a trait or a callable.
"""

from collections.abc import Container
from functools import cached_property
from typing import NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import closure, solve
from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.mentions import Mention
from cccl_fix.facts.spaces import is_host_code
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.tokens import is_name

_CALLED_BY_STD = frozenset(
    {"begin", "end", "size", "data", "get", "swap", "insert", "push_back", "push_front"}
    | {"allocate", "deallocate", "construct", "destroy", "emplace_back", "parse", "format"}
    | {"lock", "unlock", "try_lock", "lock_shared", "unlock_shared"}
)
"""The names in the standard's requirements, which the language or its library calls."""
_EVERY_SOURCE = -1


class _Condition(NamedTuple):
    """It holds in the sources that need one of the users, and in those of `anyway`."""

    users: list[Declaration]
    anyway: int = 0


class Emission:
    """Among some sources, which the same targets compile. Sets of sources are bit masks."""

    def __init__(self, model: Model, sources: int, targets: int) -> None:
        self._model = model
        self._graph = model.graph
        self._sources = sources
        self._targets = targets
        self.files = model.graph.reach_of(model.graph.members(sources))
        self._conditions: dict[Declaration, list[_Condition]] = {}
        self._mentions: dict[str, dict[Declaration, tuple[Mention, ...]]] = {}
        self._may: dict[Declaration, int] = {}

    def mentions(self, word: str) -> dict[Declaration, tuple[Mention, ...]]:
        """The declarations of host code that have the word, other than as their own name."""
        if word not in self._mentions:
            reader = self._model.reader
            self._mentions[word] = {
                user: found
                for user in reader.mentioning(word, within=self.files)
                if user.presence.maybe & self._targets and not _is_device_code(user)
                if (found := reader.ask(user.file, queries.mentions(user, word, self._targets)))
            }
        return self._mentions[word]

    def may_need(self, declaration: Declaration) -> int:
        if declaration not in self._may:
            self._solve(declaration, self._may, ())
        return self._may[declaration]

    def may_need_without(self, declaration: Declaration, unneeded: Container[Declaration]) -> int:
        needing: dict[Declaration, int] = {}
        self._solve(declaration, needing, unneeded)
        return needing[declaration]

    def surely_need(self, declaration: Declaration) -> int:
        """Through plain calls of functions that have no namesake."""
        sources = 0
        for each in closure([declaration], self._sure_users):
            if _is_always_needed(each):
                sources |= self._seeing(each)
        return sources & self._seeing(declaration)

    def users_of(self, declaration: Declaration) -> list[Declaration]:
        return [user for each in self._conditions_of(declaration) for user in each.users]

    def _solve(
        self, first: Declaration, needing: dict[Declaration, int], unneeded: Container[Declaration]
    ) -> None:
        """Adds it and its users, at any remove, to what is known."""
        fresh = closure([first], lambda d: (u for u in self.users_of(d) if u not in needing))
        used: dict[Declaration, list[Declaration]] = {each: [] for each in fresh}
        for each in fresh:
            for user in filter(used.__contains__, self.users_of(each)):
                used[user].append(each)
        needing.update(dict.fromkeys(fresh, 0))

        def step(declaration: Declaration) -> list[Declaration]:
            sources = 0 if declaration in unneeded else self._seeing(declaration)
            for users, holding in self._conditions_of(declaration):
                for user in users:
                    holding |= needing[user]
                sources &= holding
            if sources == needing[declaration]:
                return []
            needing[declaration] = sources
            return used[declaration]

        solve(reversed(fresh), step)

    def _seeing(self, declaration: Declaration) -> int:
        return self._graph.seen_by(declaration.file) & self._sources

    def _conditions_of(self, declaration: Declaration) -> list[_Condition]:
        """All of them have to hold."""
        if declaration not in self._conditions:
            is_free = _is_always_needed(declaration)
            self._conditions[declaration] = [] if is_free else self._find_conditions(declaration)
        return self._conditions[declaration]

    def _find_conditions(self, declaration: Declaration) -> list[_Condition]:
        owner, name = self._owner_of(declaration), declaration.name
        if not owner:
            if is_name(name):
                return [self._naming(declaration)]
            return self._using_operands(declaration) if name else []
        of_class = self._using_class(owner.name)
        if not is_name(name) or name == owner.name or declaration.is_field:
            return of_class
        if self._may_be_virtual(declaration, owner):
            return of_class
        # An explicit instantiation of a class makes all its members that are no templates.
        explicit = [d for each in of_class for d in each.users if _is_explicit_instantiation(d)]
        users, anyway = self._naming(declaration)
        return [*of_class, _Condition([*users, *explicit], anyway)]

    def _owner_of(self, declaration: Declaration) -> Declaration | None:
        owners = self._model.lookup.written_owners(declaration)
        return declaration.owner or next(iter(owners), None)

    def _using_class(self, name: str) -> list[_Condition]:
        return [_Condition(list(self.mentions(name)))] if name else []

    def _using_operands(self, operator: Declaration) -> list[_Condition]:
        """An operator that takes a class of the project's is needed only with that class."""
        names = (name for parameter in operator.parameters for name in parameter.type.name[-1:])
        for name in (name for name in names if name not in operator.template_names):
            found = self._model.reader.named(name, "type", within=self.files)
            if found and all(each.kind == "class" for each in found):
                return self._using_class(name)
        return []

    def _naming(self, declaration: Declaration) -> _Condition:
        name = declaration.name
        users = [
            user
            for user, mentions in self.mentions(name).items()
            if not all(self._means_another(each, user, declaration) for each in mentions)
        ]
        if declaration.kind != "function":
            return _Condition(users)
        if name in _CALLED_BY_STD:
            return _Condition(users, _EVERY_SOURCE)
        # A member that nothing here calls may be there for a dependency's template to call.
        is_for_others = not users and self._owner_of(declaration)
        return _Condition(users, self._with_unread_includes if is_for_others else 0)

    def _means_another(self, mention: Mention, user: Declaration, wanted: Declaration) -> bool:
        """Only a name that is qualified by a namespace rules anything out."""
        if mention.is_member and not self._owner_of(wanted):
            return True
        if len(mention.parts) < 2:
            return False
        qualifier = mention.parts[-2]
        if qualifier in wanted.scope or qualifier in user.template_names:
            return False
        if mention.parts[0] == "std":
            return True
        found = self._model.lookup.declarations(mention.parts, user)
        return bool(found) and all(not d.owner and d.scope != wanted.scope for d in found)

    def _may_be_virtual(self, member: Declaration, owner: Declaration) -> bool:
        """It may override a member of a base that was not read."""
        if member.kind != "function" or (member.owner and member.template):
            return False
        family = self._model.lookup.family(owner)
        if len(family) <= sum(len(each.bases) for each in family):
            return True
        namesakes = [member, *self._model.lookup.members([owner], member.name)]
        words = {token.text for each in namesakes for token in each.tokens}
        return not words.isdisjoint(("virtual", "override", "final"))

    @cached_property
    def _with_unread_includes(self) -> int:
        sources = 0
        for file in self._graph.members(self.files):
            if any(not each.target and not each.is_system for each in self._graph.of[file]):
                sources |= self._graph.seen_by(file)
        return sources

    def _sure_users(self, used: Declaration) -> list[Declaration]:
        if _is_always_needed(used) or used.kind != "function" or self._owner_of(used):
            return []
        namesakes = self._model.lookup.functions_named(used.name)
        if len(namesakes) != 1 or namesakes[0].specializations:
            return []
        if any(each.may(Specifier.EXTERN) for each in namesakes[0].instantiations):
            return []
        return [
            user
            for user, mentions in self.mentions(used.name).items()
            if _is_explicit_instantiation(user)
            or any(
                each.is_called and each.is_unconditional and not each.is_member for each in mentions
            )
        ]


def _is_device_code(declaration: Declaration) -> bool:
    is_function = declaration.kind == "function" and declaration.is_definition
    return is_function and not is_host_code(declaration)


def _is_explicit_instantiation(declaration: Declaration) -> bool:
    return declaration.template == "instantiation" and not declaration.may(Specifier.EXTERN)


def _is_always_needed(declaration: Declaration) -> bool:
    """Whether a source that sees it emits it. nvcc emits an unused `static` function too."""
    if declaration.template == "instantiation":
        return _is_explicit_instantiation(declaration)
    if declaration.is_templated or declaration.may(Specifier.CONSTEXPR):
        return False
    if declaration.kind == "variable":  # Its initializer may have to run.
        return not declaration.is_field and not declaration.is_closure
    if declaration.kind != "function" or not declaration.is_definition:
        return False
    is_in_class = declaration.parent and declaration.parent.kind == "class"
    return not is_in_class and not declaration.may(Specifier.INLINE)
