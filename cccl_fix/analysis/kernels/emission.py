"""Which sources may need a template or an inline function, and which surely do.

A source needs what it defines for others, and all that such code names. A member is needed if its
class is, and its name too unless it can be called without one. Types are not followed, so this
holds whatever way a call takes: through a visitor, a base class, a trait or a callable.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, reduce
from operator import and_, or_

from msgspec import Struct

from cccl_fix.analysis.dataflow.fixpoint import closure, solve
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.units import Unit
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


class _Condition(Struct, frozen=True, eq=False):
    """It holds in the sources that need one of the users, and in those of `anyway`.

    Namesakes share one, so that the work does not grow with their number times their users'.
    """

    users: "Sequence[_Node]"
    anyway: int = 0


_Node = Declaration | _Condition


class Emission:
    """Among some sources, which the same targets compile. Sets of sources are bit masks."""

    def __init__(self, model: Model, sources: int, targets: int) -> None:
        self._model = model
        self._graph = model.graph
        self._sources = sources
        self.targets = targets
        self.files = model.graph.reach_of(model.graph.members(sources))
        self._conditions: dict[Declaration, list[_Condition]] = {}
        self._mentions: dict[str, dict[Declaration, tuple[Mention, ...]]] = {}
        self._by_class: dict[str, _Condition] = {}
        self._by_name: dict[tuple[str, tuple[str, ...] | None], _Condition] = {}
        self._needing: dict[Unit | None, dict[_Node, int]] = defaultdict(dict)

    def mentions(self, word: str) -> dict[Declaration, tuple[Mention, ...]]:
        """The declarations of host code that have the word, other than as their own name."""
        if word not in self._mentions:
            reader = self._model.reader
            self._mentions[word] = {
                user: found
                for user in reader.mentioning(word, within=self.files)
                if user.presence.maybe & self.targets and not _is_device_code(user)
                if (found := reader.ask(user.file, queries.mentions(user, word, self.targets)))
            }
        return self._mentions[word]

    def may_need(self, declaration: Declaration, unit: Unit | None = None) -> int:
        """With a unit, a function template that it shows to have no instance needs nothing."""
        if declaration not in self._needing[unit]:
            self._solve(declaration, unit)
        return self._needing[unit][declaration]

    def surely_need(self, declaration: Declaration) -> int:
        """Through plain calls of functions that have no namesake."""
        sources = 0
        for each in closure([declaration], self._sure_users):
            if _is_always_needed(each):
                sources |= self._seeing(each)
        return sources & self._seeing(declaration)

    def _solve(self, first: Declaration, unit: Unit | None) -> None:
        """Adds it and its users, at any remove, to what is known."""
        needing = self._needing[unit]
        start: list[_Node] = [first]
        fresh = closure(start, lambda node: (n for n in self._inputs(node) if n not in needing))
        dependents: dict[_Node, list[_Node]] = defaultdict(list)
        for node in fresh:
            needing[node] = 0
            for each in self._inputs(node):
                dependents[each].append(node)

        def step(node: _Node) -> list[_Node]:
            inputs = [needing[each] for each in self._inputs(node)]
            if isinstance(node, _Condition):
                sources = reduce(or_, inputs, node.anyway)
            elif unit and _has_no_instance(unit, node):
                sources = 0
            else:
                sources = reduce(and_, inputs, self._seeing(node))
            if sources == needing[node]:
                return []
            needing[node] = sources
            return dependents[node]

        solve(reversed(fresh), step)

    def _inputs(self, node: _Node) -> Sequence[_Node]:
        return node.users if isinstance(node, _Condition) else self._conditions_of(node)

    def _seeing(self, declaration: Declaration) -> int:
        return self._graph.seen_by(declaration.file) & self._sources

    def _conditions_of(self, declaration: Declaration) -> list[_Condition]:
        """All of them have to hold."""
        if declaration not in self._conditions:
            is_needed = _is_always_needed(declaration)
            self._conditions[declaration] = [] if is_needed else self._find_conditions(declaration)
        return self._conditions[declaration]

    def _find_conditions(self, declaration: Declaration) -> list[_Condition]:
        owner, name = self._owner_of(declaration), declaration.name
        if not owner:
            if is_name(name):
                return [self._naming(name, declaration.scope)]
            return self._using_operands(declaration) if name else []
        of_class = self._using_class(owner.name)
        if not is_name(name) or name == owner.name or declaration.is_field:
            return of_class
        if self._may_be_virtual(declaration, owner):
            return of_class
        # An explicit instantiation of a class makes all its members that are no templates.
        explicit = filter(_is_explicit_instantiation, self.mentions(owner.name))
        return [*of_class, _Condition([self._naming(name, None), *explicit])]

    def _owner_of(self, declaration: Declaration) -> Declaration | None:
        owners = self._model.lookup.written_owners(declaration)
        return declaration.owner or next(iter(owners), None)

    def _using_class(self, name: str) -> list[_Condition]:
        if name and name not in self._by_class:
            self._by_class[name] = _Condition(list(self.mentions(name)))
        return [self._by_class[name]] if name else []

    def _using_operands(self, operator: Declaration) -> list[_Condition]:
        """An operator that takes a class of the project's is needed only with that class."""
        names = (name for parameter in operator.parameters for name in parameter.type.name[-1:])
        for name in (name for name in names if name not in operator.template_names):
            found = self._model.reader.named(name, "type", within=self.files)
            if found and all(each.kind == "class" for each in found):
                return self._using_class(name)
        return []

    def _naming(self, name: str, scope: tuple[str, ...] | None) -> _Condition:
        """`scope` is the namespace, or None for a member."""
        if (name, scope) not in self._by_name:
            users = [
                user
                for user, mentions in self.mentions(name).items()
                if any(self._may_mean(each, user, scope) for each in mentions)
            ]
            anyway = 0
            if name in _CALLED_BY_STD:
                anyway = self._sources
            elif scope is None and not users:  # It may be there for a dependency to call.
                anyway = self._with_unread_includes
            self._by_name[name, scope] = _Condition(users, anyway)
        return self._by_name[name, scope]

    def _may_mean(self, mention: Mention, user: Declaration, scope: tuple[str, ...] | None) -> bool:
        """Of the qualifiers, only a namespace rules anything out."""
        if mention.is_member:
            return scope is None
        if len(mention.parts) == 1 or mention.parts[0] in user.template_names:
            return True
        found = self._model.lookup.declarations(mention.parts, user)
        if not found:
            return mention.parts[:-1] != ("std",) or scope == ("std",)
        return any(each.owner or each.scope == scope for each in found)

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


def _has_no_instance(unit: Unit, declaration: Declaration) -> bool:
    is_function = declaration.kind == "function" and declaration.is_definition
    if not is_function or not declaration.is_templated:
        return False
    return unit.settles(declaration) and not unit.symbols(declaration)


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
