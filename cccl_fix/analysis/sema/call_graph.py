"""The one call graph. It is worked out on demand, in both directions.

A call whose callee is in doubt, as on a template parameter, may go to every function that has the
name and takes that many arguments. What all of those do, the call does. What only some do is
*disputed*: it still makes a fix unsafe, but makes a finding only if a kernel plainly goes along the
call, or if libclang shows the callee.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.holding import can_hold_address, is_pointer_like
from cccl_fix.analysis.sema.lookup import Candidates, Lookup, Typed, is_viable
from cccl_fix.analysis.sema.overloads import unbeaten
from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.facts.code import (
    ALWAYS,
    Body,
    Call,
    Cast,
    Element,
    Expression,
    Member,
    Name,
    operands,
    walk,
)
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import qualified_names
from cccl_fix.preprocess.tokens import Token, is_name

_MOST_GUESSES = 6
"""With more candidates, a call counts as unknown for what it writes."""
_MOST_OVERRIDES = 32
"""The same for a virtual call. Each override tends to lead back to it, and so to all the code."""


class Targets:
    """Where a call may go. Calls with the same candidates share one, as thousands may."""

    def __init__(self, entities: Sequence[Entity], *, is_certain: bool) -> None:
        self.entities = entities
        self.is_certain = is_certain
        """Whether lookup found them. Otherwise they only share the call's name."""
        self.definitions = [d for entity in entities for d in entity.definitions]
        self.defined = sum(bool(entity.definitions) for entity in entities)
        is_virtual = any(entity.may(Specifier.VIRTUAL) for entity in entities[:1])
        most = _MOST_OVERRIDES if is_certain else _MOST_GUESSES
        self.is_vague = (is_virtual or not is_certain) and len(self.definitions) > most
        """So many share the name that what one of them does says little about the call."""
        self.are_constexpr = all(_only_computes(each) for each in self.definitions)
        self.return_pointers = any(is_pointer_like(each.type) for each in self.definitions)
        self.return_addresses = any(can_hold_address(entity.first.type) for entity in entities)

    def is_disputed(self, has_effect: Callable[[Entity], bool]) -> bool:
        """Whether it is a guess, and its effect depends on which candidate is meant."""
        defined = (entity for entity in self.entities if entity.definitions)
        return not self.is_certain and not all(map(has_effect, defined))


class Use(NamedTuple):
    user: Declaration
    token: Token
    meanings: tuple[Entity, ...]
    """All that the name may stand for there."""


class Operation(NamedTuple):
    """An operator in an expression, which a class may overload."""

    name: str
    operands: list[Expression]
    token: Token
    condition: int
    written: Expression


class CallGraph:
    def __init__(self, reader: Reader, lookup: Lookup) -> None:
        self._reader = reader
        self._lookup = lookup
        self._includes = reader.project.includes
        self._of_call: dict[Call, Targets] = {}
        self._of_candidates: dict[object, Targets] = {}
        self._alike: dict[tuple[tuple[Entity, ...], bool], Targets] = {}
        self._by_word: dict[Declaration, dict[str, list[Call]]] = {}
        self._users_of: dict[tuple[Entity, int, int], list[Declaration]] = {}
        self._callers: dict[
            tuple[str, int], dict[Entity, list[list[tuple[Declaration, Call]]]]
        ] = {}

    def targets(self, call: Call, caller: Declaration) -> Targets:
        if call not in self._of_call:
            self._of_call[call] = self._resolve(call, caller)
        return self._of_call[call]

    def only(self, entities: Iterable[Entity], *, is_certain: bool) -> Targets:
        """The targets of a call that is not written as one."""
        key = (tuple(entities), is_certain)
        if key not in self._alike:
            self._alike[key] = Targets(key[0], is_certain=is_certain)
        return self._alike[key]

    def namesakes(self, call: Call, caller: Declaration, *, is_of_object: bool) -> Targets:
        """A last guess for a call with no targets, which the data flow takes for unknown."""
        lookup = self._lookup
        found = (
            lookup.any_member("operator()", caller)
            if is_of_object
            else lookup.elsewhere(call.word, caller)
        )
        return self._guess(found, call)

    def _guess(self, found: Iterable[Entity], call: Call) -> Targets:
        return self.only((each for each in found if is_viable(each, call)), is_certain=False)

    def behind_wrapper(self, call: Call, caller: Declaration) -> Targets | None:
        """A template that was not read, such as a smart pointer, may lead to any class's method."""
        lookup, callee = self._lookup, call.callee
        if not isinstance(callee, Member) or self.targets(call, caller).entities:
            return None

        def behind_alias(typed: Typed) -> Iterator[Typed]:
            found = lookup.declarations(typed.type.name, typed.context, "type")
            return (
                Typed(each.type, each) for each in found if each.kind == "alias" and each.type.name
            )

        own = lookup.type_of(callee.base, caller)
        is_followed = callee.is_arrow or isinstance(callee.base, Cast)
        for written, _ in closure([own], behind_alias) if own and own.type.name else ():
            is_container = "std" in written.name and (written.pointers or not is_followed)
            if "<" in written.words and not is_container:
                return self._guess(lookup.any_member(call.word, caller), call)
        return None

    def calls_in(self, function: Declaration, word: str) -> list[Call]:
        """Those written with this name. Launches go by `<<<`, and calls of values by ""."""
        if function not in self._by_word:
            by_word = self._by_word[function] = defaultdict(list)
            for call in self._reader.body(function).calls:
                by_word["<<<" if call.launch else call.word].append(call)
        return self._by_word[function].get(word, [])

    def operations_in(self, function: Declaration, name: str) -> Iterator[Operation]:
        body = self._reader.body(function)
        found = _subscripts(body) if name == "operator[]" else operations(body)
        return (each for each in found if each.name == name)

    def operators(self, operation: Operation, caller: Declaration) -> tuple[Targets, Targets]:
        """The members, and the free functions, that an operator may stand for."""
        lookup, count = self._lookup, len(operation.operands)
        owners = lookup.classes(lookup.type_of(operation.operands[0], caller))
        if owners is None:
            members = lookup.any_member(operation.name, caller)
        else:
            members = lookup.methods(owners, operation.name)
        seen = self._reader.named(operation.name, within=self._includes.reach(caller.file))
        free = dict.fromkeys(lookup.entity(d) for d in seen if d.kind == "function")
        return (
            self.only((m for m in members if m.accepts(count - 1)), is_certain=owners is not None),
            self.only((f for f in free if f.accepts(count) and not f.is_member), is_certain=False),
        )

    def callers(self, callee: Entity, within: int) -> Iterator[tuple[Declaration, Call]]:
        """The written calls in host code that may go to it."""
        key = (callee.first.name, within & self._reader.share)
        if key not in self._callers:
            self._callers[key] = self._index_callers(*key)
        return (call for calls in self._callers[key].get(callee, ()) for call in calls)

    def uses(self, entity: Entity, within: int, targets: int) -> Iterator[Use]:
        """Where it is called or named: the first compiled place in each definition."""
        word = entity.first.name
        for user in self._reader.mentioning(word, within=within):
            if _is_code(user, targets) and user not in entity.declarations:
                uses = self._uses_in(user, word, targets)
                if use := next((use for use in uses if entity in use.meanings), None):
                    yield use
            if user.kind == "function" and user.presence.maybe & targets:
                yield from self._uses_by_default(entity, user, within, targets)

    def _uses_by_default(
        self, entity: Entity, head: Declaration, within: int, targets: int
    ) -> Iterator[Use]:
        """A default argument is evaluated by each caller that leaves it out."""
        lookup, last = self._lookup, -1
        for position, parameter in enumerate(head.parameters):
            words = head.words_in_default(position) if parameter.has_default else ()
            names = qualified_names(entity.first.name, words)
            if any(lookup.entity(d) is entity for n in names for d in lookup.declarations(n, head)):
                last = position
        if last < 0:
            return
        if not is_name(head.name):  # An operator's callers do not name it, so it stands for them.
            yield Use(head, head.token, (entity,))
            return
        callee = lookup.entity(head)
        for caller in self._reader.mentioning(head.name, within=within):
            if _is_code(caller, targets):
                for call in self._reader.body(caller, targets).calls:
                    is_short = len(call.arguments) <= last or call.first_pack is not None
                    is_named = is_short and call.word == head.name
                    if is_named and callee in self.targets(call, caller).entities:
                        yield Use(caller, call.first, (entity,))
                        break

    def with_indirect_users(
        self,
        direct: Iterable[Declaration],
        within: int,
        targets: int,
        passes_on: Callable[[Declaration], bool],
    ) -> list[Declaration]:
        """These, and the users of each for which `passes_on` holds, at any remove."""

        holders: set[Declaration] = set()

        def users_of(used: Declaration) -> Iterator[Declaration]:
            if passes_on(used):
                files = within & self._includes.seen_by(used.file)
                yield from self._users(self._lookup.entity(used), files, targets)
                owner = self._lookup.class_of(used)
                if owner and (used.is_field or used.is_constructor or not is_name(used.name)):
                    named = closure(self._naming(owner, files, but_in=owner), naming)
                    yield from (d for d in named if d.kind == "function" and _is_code(d, targets))

        def naming(held: Declaration) -> Iterable[Declaration]:
            if held.kind == "function" or held in holders:
                return ()
            holders.add(held)
            return self._naming(held, within & self._includes.seen_by(held.file))

        return closure(direct, users_of)

    def _users(self, entity: Entity, within: int, targets: int) -> list[Declaration]:
        if (key := (entity, within, targets)) not in self._users_of:
            self._users_of[key] = [use.user for use in self.uses(*key)]
        return self._users_of[key]

    def _naming(
        self, held: Declaration, within: int, but_in: Declaration | None = None
    ) -> Iterator[Declaration]:
        """A class's operators, constructors and destructor run with no name written.

        So all code counts that names it, an alias of it, or a class or variable that holds one.
        """
        for user in self._reader.mentioning(held.name, within=within) if held.name else ():
            if but_in not in user.lineage() and user.kind != "namespace":
                yield user.owner if user.is_field and user.owner else user

    def _resolve(self, call: Call, caller: Declaration) -> Targets:
        found = self._behind_arrow(call, caller) or self._lookup.candidates(call, caller)
        is_certain = not callable(found)
        candidates = found() if callable(found) else found
        is_on_object = isinstance(call.callee, Member)
        is_qualified = isinstance(call.callee, Name) and len(call.callee.parts) > 1
        is_unmatched = candidates and not any(is_viable(each, call) for each in candidates)
        if is_unmatched and is_qualified:
            if is_certain:  # The count of its arguments was misread, or it is never compiled.
                return self.only(candidates, is_certain=False)
            candidates = self._lookup.every_member(call.word)
        elif is_unmatched and call.word and not is_on_object:  # A `using` may add overloads.
            return self.namesakes(call, caller, is_of_object=False)
        # Lookup keeps each of its tuples, so one with the same identity has the same entities.
        identity = id(candidates) if isinstance(candidates, tuple) else tuple(candidates)
        key = (identity, len(call.arguments), call.first_pack is None, is_certain, is_on_object)
        if key not in self._of_candidates:
            viable = [entity for entity in candidates if is_viable(entity, call)]
            if is_on_object and not is_certain:
                viable = [entity for entity in viable if not _is_accessor(entity)]
            overrides = [other for each in viable if is_certain for other in self._overrides(each)]
            every = dict.fromkeys([*viable, *overrides])
            self._of_candidates[key] = self.only(every, is_certain=is_certain)
        targets = self._of_candidates[key]
        if is_certain and targets.entities[1:]:
            kept = unbeaten(self._lookup, targets.entities, call, caller)
            return self.only(kept, is_certain=True)
        return targets

    def _behind_arrow(self, call: Call, caller: Declaration) -> Candidates:
        """The methods of what a class's own `operator->` gives, if the class has no such method."""
        lookup, callee = self._lookup, call.callee
        if not (isinstance(callee, Member) and callee.is_arrow):
            return ()
        if lookup.sure_candidates(call, caller):
            return ()
        owners = lookup.classes(lookup.type_of(callee.base, caller)) or ()
        for arrow in lookup.methods(owners, "operator->"):
            inner = lookup.classes(Typed(arrow.first.type, arrow.first))
            if inner is None:
                return partial(lookup.any_member, call.word, caller)
            return lookup.methods(inner, call.word)
        return ()

    def _overrides(self, method: Entity) -> Iterator[Entity]:
        first, lookup = method.first, self._lookup
        if not first.may(Specifier.VIRTUAL) or not first.owner:
            return
        files = self._includes.seen_by(first.file)
        for other in self._reader.named(first.name, in_classes=True, within=files):
            is_alike = other.kind == "function" and len(other.parameters) == len(first.parameters)
            if is_alike and other.owner and first.owner in lookup.family(other.owner):
                yield lookup.entity(other)

    def _index_callers(
        self, word: str, within: int
    ) -> dict[Entity, list[list[tuple[Declaration, Call]]]]:
        """Of all the functions of one name at once, since thousands may share it."""
        by_targets: dict[Targets, list[tuple[Declaration, Call]]] = defaultdict(list)
        for function in self._reader.host_code_with(word, within):
            for call in self.calls_in(function, word):
                by_targets[self.targets(call, function)].append((function, call))
        by_entity = defaultdict(list)
        for targets, calls in by_targets.items():
            for entity in targets.entities:
                by_entity[entity].append(calls)
        return by_entity

    def _uses_in(self, user: Declaration, word: str, targets: int) -> Iterator[Use]:
        body, lookup = self._reader.body(user, targets), self._lookup
        calls = [call for call in body.calls if call.word == word]
        for call in calls:
            if call.name and (entities := self.targets(call, user).entities):
                yield Use(user, call.name.unqualified[0], tuple(entities))
        called = {call.name for call in calls}
        for name in body.names:
            found = lookup.declarations(name.parts, user) if name.parts[-1] == word else []
            # To call an object is to use it, as well as its `operator()`.
            if found := [d for d in found if name not in called or d.kind == "variable"]:
                meanings = tuple(dict.fromkeys(map(lookup.entity, found)))
                yield Use(user, name.unqualified[0], meanings)


def _is_code(declaration: Declaration, targets: int) -> bool:
    has_body = declaration.kind in ("function", "variable") and declaration.is_definition
    return has_body and bool(declaration.presence.maybe & targets)


def operations(body: Body) -> Iterator[Operation]:
    for each in body.assignments:
        if token := each.operator:
            given = [each.target] if token.text in ("++", "--") else [each.target, each.value]
            yield Operation(f"operator{token.text}", given, token, each.condition, each.value)
    for each_value in body.operations:
        values = each_value.operands
        for index, token in enumerate(each_value.operators):
            # What an earlier operator gives is taken for its own left operand, as a stream's is.
            given = [values[0], *values[index + 1 : index + 2]]
            yield Operation(f"operator{token.text}", given, token, each_value.condition, each_value)


def _subscripts(body: Body) -> Iterator[Operation]:
    for each in body.accesses:
        if isinstance(each, Element) and not each.is_loop:
            names = (part for part in walk(each.base) if isinstance(part, Name) and part.tokens)
            if name := next(names, None):
                given = [each.base, *operands(each.index)]
                yield Operation("operator[]", given, name.tokens[-1], ALWAYS, each)


def _only_computes(function: Declaration) -> bool:
    """One that is given nothing, and returns a reference, may be the accessor of a static."""
    is_accessor = (
        not function.parameters and not function.is_const_method and function.type.is_reference
    )
    return function.may(Specifier.CONSTEXPR) and not is_accessor


def _is_accessor(method: Entity) -> bool:
    """`pointer.get()` is no call of some registry's `static Registry& get()`."""
    first = method.first
    is_of_own_class = first.owner is not None and first.type.name[-1:] == (first.owner.name,)
    return method.may(Specifier.STATIC) and is_of_own_class
