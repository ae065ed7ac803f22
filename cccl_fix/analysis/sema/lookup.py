"""Works out what a name, a type or a call refers to, where templates leave that open."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.sema.entities import Entity, join
from cccl_fix.analysis.sema.namespaces import Namespaces, is_in
from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.extract import queries
from cccl_fix.extract.queries import Sought
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Expression, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import BUILTIN_TYPES, COMPUTED_TYPES, WrittenType
from cccl_fix.preprocess.files import SourceFile

_WITH_ARGUMENTS = ("<",)
"""The words of a type of which only the name was kept."""
_WRAPPERS = frozenset({"unique_ptr", "shared_ptr", "optional", "reference_wrapper"})


class Typed(NamedTuple):
    """A type, and the declaration in which its names are to be looked up."""

    type: WrittenType
    context: Declaration


Candidates = Sequence[Entity] | Callable[[], Sequence[Entity]]
"""Sure ones, or the way to guess some. That takes a search of the project, so it is put off."""


class Lookup:
    def __init__(self, reader: Reader) -> None:
        self._graph = reader.project.includes
        self._reader = reader
        self._namespaces = Namespaces(reader)
        self._in_one_union: dict[tuple[str, str], bool] = {}
        self._declarations: dict[
            tuple[tuple[str, ...], Declaration, Sought], list[Declaration]
        ] = {}
        self._entities: dict[str, list[Entity]] = {}
        self._undefined: dict[str, dict[tuple[str, ...], list[Entity]]] = {}
        self._entity_of: dict[Declaration, Entity] = {}
        self._joined: set[object] = set()
        self._resolutions: dict[Call, Candidates] = {}
        self._callable: dict[tuple[Declaration, ...], Sequence[Entity]] = {}
        self._any_members: dict[tuple[str, SourceFile], Sequence[Entity]] = {}
        self._at_namespace_scope: dict[object, list[Declaration]] = {}
        self._own_members: dict[tuple[Declaration, str], list[Declaration]] = {}
        self._families: dict[Declaration, list[Declaration]] = {}

    def functions_named(self, name: str) -> list[Entity]:
        """Those that are no members of a class that was read."""
        if name not in self._entities:
            named = (d for d in self._reader.named(name) if not self.written_owners(d))
            self._entities[name] = self._join(named)
        return self._entities[name]

    def undefined_functions(self, name: str) -> dict[tuple[str, ...], list[Entity]]:
        """Those of them that have no definition, by scope."""
        if name not in self._undefined:
            self._undefined[name] = {}
            for entity in (e for e in self.functions_named(name) if not e.definitions):
                self._undefined[name].setdefault(entity.first.scope, []).append(entity)
        return self._undefined[name]

    def entity(self, declaration: Declaration) -> Entity:
        if declaration not in self._entity_of and declaration.kind == "function":
            owners = [declaration.owner] if declaration.owner else self.written_owners(declaration)
            for owner in owners:
                self._join_methods(owner, declaration.name)
            if not owners and not self._join_in_program(declaration):
                self.functions_named(declaration.name)
        if declaration not in self._entity_of:
            self._entity_of[declaration] = Entity([declaration])
        return self._entity_of[declaration]

    def written_owners(self, declaration: Declaration) -> list[Declaration]:
        """The classes that `Owner::name` may mean, a template's specializations among them."""
        if not declaration.qualifiers:
            return []
        nested = len(declaration.qualifiers) > 1
        named = self._reader.named(declaration.qualifiers[-1], "type", in_classes=nested)
        classes = [d for d in named if d.kind == "class" and d.is_definition]
        same = [d for d in classes if d.inner_scope == declaration.scope]
        return self._namespaces.reachable(same or classes, lambda d: d, declaration)

    def _join_in_program(self, declaration: Declaration) -> bool:
        """A function that only one program declares needs no search of the others."""
        file = declaration.file
        is_main = declaration.name == "main" and not declaration.scope
        if not (is_main or self._reader.project.is_test_source(file)) or declaration.qualifiers:
            return False
        seen = self._reader.named(declaration.name, within=self._graph.reach(file))
        if any(other.file is not file for other in seen):
            return False
        self._join(other for other in seen if not other.qualifiers)
        return True

    def _join_methods(self, owner: Declaration, name: str) -> None:
        key = (owner.file, owner.token.start, name)
        if key not in self._joined:
            self._joined.add(key)
            inside = [
                d for v in self._views(owner) for d in self._reader.members(v, name) if d.owner
            ]
            outside = self._reader.defined_outside(owner, name)
            self._join([*inside, *(d for d in outside if owner in self.written_owners(d))])

    def _join(self, declarations: Iterable[Declaration]) -> list[Entity]:
        entities = join((d for d in declarations if d.kind == "function"), self._graph)
        for entity in sorted(entities, key=lambda entity: not entity.is_member):
            for declaration in entity.declarations + entity.specializations:
                known = self._entity_of.get(declaration)
                if known is None or (entity.is_member and not known.is_member):
                    self._entity_of[declaration] = entity
        return entities

    def class_of(self, declaration: Declaration) -> Declaration | None:
        """The class that it is a member of, also when it is defined outside."""
        if declaration.owner or not declaration.qualifiers:
            return declaration.owner
        return self.entity(declaration).first.owner

    def family(self, owner: Declaration) -> list[Declaration]:
        """A class and those of its bases that were read."""
        if owner not in self._families:
            self._families[owner] = family = [owner]
            for base in self._bases(owner):
                family += [c for c in self.family(base) if c not in family]
        return self._families[owner]

    def _bases(self, owner: Declaration) -> list[Declaration]:
        return [base for classes in self._each_base(owner) for base in classes or ()]

    def _each_base(self, owner: Declaration) -> Iterator[list[Declaration] | None]:
        for base in dict.fromkeys(base for view in self._views(owner) for base in view.bases):
            yield self.classes(Typed(WrittenType(base, _WITH_ARGUMENTS), owner))

    def _views(self, owner: Declaration) -> list[Declaration]:
        """A class with #if arms in it may have been read once for each."""
        return [owner, *self._reader.ask(owner.file, queries.other_views(owner))]

    def _may_inherit_anything(self, owners: Iterable[Declaration]) -> bool:
        """Whether a base, at any remove, depends on a template."""
        return any(None in self._each_base(each) for o in owners for each in self.family(o))

    def _may_have_more(self, owners: Sequence[Declaration]) -> bool:
        """For a member that they lack. Unless a dependency's base has it, it is the project's."""
        bases = (base for o in owners for each in self.family(o) for base in self._each_base(each))
        return self._may_inherit_anything(owners) or (bool(owners) and [] not in bases)

    def members(self, owners: Sequence[Declaration], name: str) -> list[Declaration]:
        found = ([m for c in self.family(o) for m in self._reader.members(c, name)] for o in owners)
        return [member for members in found for member in members]

    def constructors(self, owners: Iterable[Declaration]) -> list[Declaration]:
        """Also those that they inherit."""

        def giving(heir: Declaration) -> list[Declaration]:
            inherits = heir.bases and any(ask(heir.file, queries.inherits_constructors(heir)))
            return self._bases(heir) if inherits else []

        ask, members = self._reader.ask, self._reader.members
        return [member for each in closure(owners, giving) for member in members(each, each.name)]

    def _unhidden(
        self, found: list[Declaration], owners: Iterable[Declaration]
    ) -> list[Declaration]:
        """Less the members of bases that others hide. A virtual one leads to its overrides."""
        if len({each.owner for each in found}) < 2:
            return found

        def searched_next(owner: Declaration) -> list[Declaration]:
            own = [each for each in found if each.owner is owner]
            return [] if self._hides_bases(owner, own) else self._bases(owner)

        searched = closure(owners, searched_next)
        return [d for d in found if d.owner in searched or d.may(Specifier.VIRTUAL)] or found

    def _hides_bases(self, owner: Declaration, members: Sequence[Declaration]) -> bool:
        """Not if an #if can take the members away, or a using-declaration brings the others in."""
        file = owner.file
        given = file.conditions_at(owner.token.start)
        sure = [d for d in members if d.file is file and file.conditions_at(d.token.start) <= given]
        if not sure or not owner.bases:
            return False
        return not self._reader.ask(file, queries.may_bring_in(owner, sure[0].name))

    def own_members(self, name: str, context: Declaration) -> list[Declaration]:
        """What an unqualified name finds in the classes around the context."""
        inner = context if context.kind == "class" else self.class_of(context) or context.parent
        for owner in inner.lineage() if inner else ():
            if owner.kind == "class" and (found := self._members_in_any_view(owner, name)):
                return found
        return []

    def _members_in_any_view(self, owner: Declaration, name: str) -> list[Declaration]:
        key = (owner, name)
        if key not in self._own_members:
            found = self.members([owner], name) or self.members(self._views(owner)[1:], name)
            self._own_members[key] = found or self._in_anonymous_union(owner, name)
        return self._own_members[key]

    def _in_anonymous_union(self, owner: Declaration, name: str) -> list[Declaration]:
        files = owner.file.bit & self._reader.files_with(["union"])
        named = self._reader.named(name, "variable", in_classes=True, within=files) if files else []
        return [d for d in named if d.owner and not d.owner.name and d.owner.owner is owner]

    def fields_of_aggregate(self, typed: Typed | None) -> list[str] | None:
        """In the order in which braces fill them. None unless it is a plain aggregate."""
        owner = next(iter(self.classes(typed) or ()), None)
        if owner is None or owner.bases:
            return None
        members = self._reader.members(owner)
        has_constructor = any(member.name == owner.name for member in members)
        return None if has_constructor else [member.name for member in members if member.is_field]

    def share_a_union(self, first: tuple[str, ...], second: tuple[str, ...]) -> bool:
        """Whether two ways into an object part at members of what may be one union."""
        names = next(((a, b) for a, b in zip(first, second, strict=False) if a != b), None)
        if names is not None and names not in self._in_one_union:
            self._in_one_union[names] = self._may_be_in_one_union(names)
        return names is not None and self._in_one_union[names]

    def _may_be_in_one_union(self, names: tuple[str, str]) -> bool:
        files = self._reader.files_with(["union"])
        for name in names:
            files &= self._reader.files_with([name])
        owners = (
            {d.parent for d in self._reader.named(name, "variable", in_classes=True, within=files)}
            for name in names
        )
        shared = set.intersection(*owners) if files else ()
        return any(owner and any(t.text == "union" for t in owner.tokens) for owner in shared)

    def declarations(
        self, parts: tuple[str, ...], context: Declaration, sought: Sought = "anything"
    ) -> list[Declaration]:
        """What a name that is not local refers to. Empty if that is not in the code read."""
        key = (parts, context, sought)
        if key not in self._declarations:
            self._declarations[key] = []  # An alias may be declared in terms of itself.
            self._declarations[key] = self._look_up(*key)
        return self._declarations[key]

    def refers_to(
        self, parts: tuple[str, ...], context: Declaration, sought: Sought, meant: Declaration
    ) -> bool:
        """What is not in scope at all needs no search for its rivals."""
        is_in_scope = meant.owner or self._namespaces.visible(
            [meant], parts[:-1], context, self._scope_around(context)
        )
        return bool(is_in_scope) and meant in self.declarations(parts, context, sought)

    def _look_up(
        self, parts: tuple[str, ...], context: Declaration, sought: Sought
    ) -> list[Declaration]:
        *qualifiers, name = parts
        if parts[0] in context.template_names or "std" in qualifiers[:1]:
            return []
        if not qualifiers and (found := self.own_members(name, context)):
            # Where a type is wanted, the name of a base's constructors means that base.
            named = (d.owner for d in found if d.owner and d.owner.name == name)
            return (list(dict.fromkeys(named)) if sought == "type" else []) or found
        if qualifiers and (owners := self._scopes_named(tuple(qualifiers), context)):
            return self.members(owners, name)
        outer = self._scope_around(context)
        key = (parts, sought, context.file, outer)
        if key not in self._at_namespace_scope or name in self._reader.index.pasted:
            # Looking among the included files first spares reading the rest.
            reach = self._graph.reach(context.file)
            seen = self._reader.named(name, sought, within=reach)
            if not seen and (qualifiers or not self._reader.has_namespace(name, reach)):
                seen = self._reader.named(name, sought, within=self._graph.headers)
            outside = [d for d in seen if not d.qualifiers]
            self._at_namespace_scope[key] = self._namespaces.visible(
                outside, qualifiers, context, outer
            )
        return self._at_namespace_scope[key]

    def _scope_around(self, context: Declaration) -> tuple[str, ...]:
        return (self.class_of(context) or context).scope

    def is_in_scope(self, parts: tuple[str, ...], context: Declaration) -> bool:
        """Whether the name is found with no help from a using-directive."""
        outer = self._scope_around(context)
        scopes = [(*outer[:depth], *parts[:-1]) for depth in range(len(outer) + 1)]
        return any(is_in(d, scope) for d in self.declarations(parts, context) for scope in scopes)

    def classes(
        self, typed: Typed | None, seen: tuple[object, ...] = ()
    ) -> list[Declaration] | None:
        """The classes that a type may be. None if it depends on a template or is unknown."""
        if typed is None or typed in seen or not typed.type.name:
            return None
        (name, context) = typed.type.name, typed.context
        if name[-1] in _WRAPPERS | COMPUTED_TYPES | {"auto"} or name[0] in context.template_names:
            return None
        if name[-1] in BUILTIN_TYPES:
            return []
        if alias := self.local_alias(name[0], context):
            return self.classes(Typed(alias, context), (*seen, typed)) if len(name) == 1 else None
        around = [d for d in (self.class_of(context) or context).lineage() if d.kind == "class"]
        found = [d for d in around if (d.name,) == name] or self.declarations(name, context, "type")
        if not found and _is_computed(typed.type):
            return None
        if not found and name[1:] and name[0] != "std":
            outer = self.classes(Typed(WrittenType(name[:-1]), context), (*seen, typed))
            return None if outer is None else []
        # Each arm of an #if, and each specialization, may give the name its own meaning.
        meant = [d for d in found if d.kind == "class" and d.is_definition]
        for each in (d for d in found if d.kind == "alias"):
            if (behind := self.classes(Typed(each.type, each), (*seen, typed))) is None:
                return None
            meant += [d for d in behind if d not in meant]
        return meant or self._completing([d for d in found if d.kind == "class"])

    def _completing(self, forward: list[Declaration]) -> list[Declaration]:
        """The definitions of a class that the file only declares. Its includer may bring one."""
        if not forward or forward[0].owner:
            return []
        first = forward[0]
        named = self._reader.named(first.name, "type", within=self._graph.headers)
        same = [
            d for d in named if d.kind == "class" and d.is_definition and d.scope == first.scope
        ]
        return self._namespaces.reachable(same, lambda d: d, first)

    def type_of(self, expression: Expression, context: Declaration) -> Typed | None:
        match expression:
            case Name(("this",)):
                owner = self.class_of(context)
                return Typed(WrittenType((owner.name,)), context) if owner else None
            case Name(local=local) if local:
                if local.binds is not None:
                    whole = self.type_of(local.values[0], context) if local.values else None
                    return whole and self._type_of_part(whole, local.binds)
                if local.type.name in ((), ("auto",)) and local.values:
                    return self.type_of(local.values[0], context)
                return Typed(local.type, context)
            case Name(parts):
                return self._type_among(self.declarations(parts, context, "variable"))
            case code.Member(base, name):
                owners = self.classes(self.type_of(base, context))
                return self._type_among(self.members(owners or (), name.parts[-1]))
            case code.Element(base):
                whole = self.type_of(base, context)
                element = whole.type.element if whole else None
                return Typed(element, whole.context) if whole and element else None
            case code.Cast(_, WrittenType() as written) if written.name:
                return Typed(written, context)
            case code.Cast(of) | code.Address(of):
                return self.type_of(of, context)
            case code.Choice(options):
                types = [self.type_of(each, context) for each in options]
                return self._one_of(list(filter(None, types))) if all(types) else None
            case Call():
                return self._type_of_call(expression, context)
        return None

    def _type_among(self, declarations: Sequence[Declaration]) -> Typed | None:
        return self._one_of([type_of_variable(d) for d in declarations if d.kind == "variable"])

    def _one_of(self, types: Sequence[Typed]) -> Typed | None:
        """The first. None if overloads, or the arms of an #if, may give different classes."""
        by_name = {each.type.name: each for each in types}
        if len(by_name) > 1 and all(self.classes(each) != [] for each in by_name.values()):
            return None
        return next(iter(types), None)

    def _type_of_part(self, whole: Typed, position: int) -> Typed | None:
        """What a structured binding takes from an array or a plain aggregate."""
        if element := whole.type.element:
            return Typed(element, whole.context)
        names = (self.fields_of_aggregate(whole) or [])[position:]
        return (
            self._type_among(self.members(self.classes(whole) or (), names[0])) if names else None
        )

    def _type_of_call(self, call: Call, context: Declaration) -> Typed | None:
        if isinstance(call.callee, Name) and not call.callee.local:
            constructed = Typed(WrittenType(call.callee.parts), context)
            if call.braces or self.classes(constructed):
                return constructed
        if found := self.sure_candidates(call, context):
            return self._one_of([Typed(each.first.type, each.first) for each in found])
        if call.is_standard:
            return None
        is_named = isinstance(call.callee, Name) and call.word
        is_declared = is_named and (
            self.own_members(call.word, context) or self._reader.named(call.word)
        )
        if isinstance(call.callee, Name) and is_named and not is_declared:
            # It may construct a class whose header was not found.
            words = tuple(token.text for token in call.callee.tokens)
            return Typed(WrittenType(call.callee.parts, words), context)
        return None

    def sure_candidates(self, call: Call, context: Declaration) -> Sequence[Entity]:
        found = self.candidates(call, context)
        return () if callable(found) else [entity for entity in found if is_viable(entity, call)]

    def candidates(self, call: Call, context: Declaration) -> Candidates:
        """What the callee's name finds. Ask the call graph, which judges these."""
        if call not in self._resolutions:
            self._resolutions[call] = ()  # A local's type may come from a call on itself.
            self._resolutions[call] = self._candidates(call, context)
        return self._resolutions[call]

    def _candidates(self, call: Call, context: Declaration) -> Candidates:
        callee, word = call.callee, call.word
        if isinstance(callee, code.Member):
            owners = self.classes(self.type_of(callee.base, context))
            members = self.members(owners or (), word)
            if owners is None or (not members and self._may_have_more(owners)):
                return partial(self.any_member, word, context)
            return self._entities_of(self._unhidden(members, owners))
        if not word or not isinstance(callee, Name):
            return self.methods(self.classes(self.type_of(callee, context)) or [], "operator()")
        qualifiers = callee.parts[:-1]
        scopes = self.classes(Typed(_scope_of(callee), context)) if qualifiers else []
        if scopes is None:
            return partial(self.any_member, word, context)
        found = self.declarations(callee.parts, context)
        if not found and (self._may_have_more(scopes) or self.may_be_inherited(callee, context)):
            return partial(self.any_member, word, context)
        if any(d.kind in ("class", "alias") for d in found):
            owners = self.classes(Typed(WrittenType(callee.parts), context)) or []
            return self._entities_of(self.constructors(owners))
        if closures := [d for d in found if d.is_closure]:
            return self._entities_of(closures)
        if types := [type_of_variable(d) for d in found if d.kind == "variable"]:
            return self.methods([c for t in types for c in self.classes(t) or ()], "operator()")
        if found and found[0].owner:
            around = (self.class_of(context) or context).lineage()
            owners = self._scopes_named(qualifiers, context) if qualifiers else around
            return self._entities_of(self._unhidden(found, owners))
        if found or call.braces or "std" in qualifiers[:1]:
            return self._entities_of(found)
        aliases = queries.namespaces_behind()
        if qualifiers and qualifiers[0] not in dict(self._reader.ask(context.file, aliases)):
            return ()
        return partial(self.elsewhere, word, context)

    def may_be_inherited(self, name: Name, context: Declaration) -> bool:
        """A class template's bases are searched only after a using-declaration."""
        owner = None if name.parts[1:] else self.class_of(context)
        if owner is None or not self._may_inherit_anything([owner]):
            return False
        is_used = queries.may_bring_in(owner, name.parts[0])
        return not owner.is_templated or any(self._reader.ask(owner.file, is_used))

    def elsewhere(self, word: str, context: Declaration) -> Sequence[Entity]:
        """What a using-directive, a namespace alias or argument-dependent lookup may find."""
        free = [entity for entity in self.functions_named(word) if not entity.is_member]
        return self._namespaces.reachable(free, lambda entity: entity.first, context)

    def methods(self, owners: Sequence[Declaration], name: str) -> Sequence[Entity]:
        return self._entities_of(self.members(owners, name))

    def _entities_of(self, declarations: Sequence[Declaration]) -> Sequence[Entity]:
        key = tuple(declarations)
        if key not in self._callable:
            callable_ones = (d for d in declarations if d.kind == "function" or d.is_closure)
            self._callable[key] = tuple(dict.fromkeys(map(self.entity, callable_ones)))
        return self._callable[key]

    def any_member(self, name: str, context: Declaration) -> Sequence[Entity]:
        if (name, context.file) not in self._any_members:
            reach = self._graph.reach(context.file)
            members = [
                d for d in self._reader.named(name, in_classes=True, within=reach) if d.owner
            ]
            members = members or self._members_in_headers(name)
            near = self._namespaces.reachable(members, lambda d: d, context)
            self._any_members[name, context.file] = self._entities_of(near)
        return self._any_members[name, context.file]

    def every_member(self, name: str) -> Sequence[Entity]:
        """Also in headers that the caller does not include, which a template's user may bring."""
        return self._entities_of(self._members_in_headers(name))

    def _members_in_headers(self, name: str) -> list[Declaration]:
        named = self._reader.named(name, in_classes=True, within=self._graph.headers)
        return [each for each in named if each.owner]

    def _scopes_named(self, parts: tuple[str, ...], context: Declaration) -> list[Declaration]:
        return self.classes(Typed(WrittenType(parts), context)) or []

    def local_alias(self, name: str, context: Declaration) -> WrittenType | None:
        may_have = context.is_definition and context.may_have_aliases
        return self._reader.body(context).aliases.get(name) if may_have else None


def is_viable(callee: Entity, call: Call) -> bool:
    count, has_pack = len(call.arguments), call.first_pack is not None
    return callee.accepts(count) or (has_pack and len(callee.first.parameters) >= count - 1)


def type_of_variable(variable: Declaration) -> Typed:
    """For `auto x = T{}` that is T."""
    return Typed(variable.deduced_type or variable.type, variable)


def _scope_of(name: Name) -> WrittenType:
    words = tuple(token.text for token in name.tokens[: -len(name.unqualified) - 1])
    return WrittenType(name.parts[:-1], words)


def _is_computed(written: WrittenType) -> bool:
    """As `std::decay_t<T>` or `std::vector<T>::value_type`, which may be any class."""
    is_trait = written.name[-1].endswith("_t") and "<" in written.words
    return is_trait or (">", "::") in pairwise(written.words)
