"""Joins the declarations of one function into an entity."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import combinations, pairwise

from cccl_fix.analysis.sema.template_heads import kinds_in_head, template_head
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import IncludeGraph
from cccl_fix.preprocess.tokens import is_name


class Entity:
    """A function or a variable, with all its declarations. The first one comes first."""

    def __init__(self, declarations: list[Declaration]) -> None:
        self.declarations = declarations
        self.specializations: list[Declaration] = []
        self.instantiations: list[Declaration] = []

    def __repr__(self) -> str:
        return repr(self.first)

    @property
    def first(self) -> Declaration:
        return self.declarations[0]

    @property
    def place(self) -> tuple[int, int, str]:
        """For sorting, so that no output depends on the order of a set."""
        return self.first.file.index, self.first.token.start, self.first.name

    @property
    def definitions(self) -> list[Declaration]:
        return [d for d in self.declarations + self.specializations if d.is_definition]

    @property
    def is_member(self) -> bool:
        return self.first.owner is not None

    @property
    def is_internal(self) -> bool:
        return any(declaration.is_internal for declaration in self.declarations)

    @property
    def signature(self) -> str:
        return ", ".join(_spelled(p.type, self.first) for p in self.first.parameters)

    def may(self, specifier: Specifier) -> bool:
        return any(declaration.may(specifier) for declaration in self.declarations)

    def accepts(self, count: int) -> bool:
        return any(declaration.accepts(count) for declaration in self.declarations)


class _Namesakes:
    """The entities with one signature. Thousands of programs may each define their own."""

    def __init__(self) -> None:
        self._order: dict[Entity, int] = {}
        self._undefined: dict[Entity, None] = {}
        self._by_file: dict[SourceFile, dict[Entity, None]] = defaultdict(dict)

    def open_to(self, declaration: Declaration) -> Iterable[Entity]:
        if not declaration.is_definition:
            return self._order
        return sorted(
            self._undefined | self._by_file[declaration.file], key=self._order.__getitem__
        )

    def add(self, declaration: Declaration, entity: Entity) -> None:
        if entity not in self._order:
            self._order[entity], self._undefined[entity] = len(self._order), None
        if declaration.is_definition:
            self._undefined.pop(entity, None)
        self._by_file[declaration.file][entity] = None
        entity.declarations.append(declaration)


def join(declarations: Iterable[Declaration], graph: IncludeGraph) -> list[Entity]:
    """Groups the declarations of functions that share an unqualified name."""
    primary: list[Declaration] = []
    derived: list[Declaration] = []
    for declaration in declarations:
        is_derived = declaration.template in ("specialization", "instantiation")
        (derived if is_derived else primary).append(declaration)
    # A file that includes more comes later in any source that has both.
    primary.sort(key=lambda d: (graph.reach(d.file).bit_count(), d.file.path, d.token.start))
    by_key: dict[object, _Namesakes] = defaultdict(_Namesakes)
    entities = []
    for declaration, key in _keyed(primary, graph):
        same = by_key[key]
        entity = next(
            (e for e in same.open_to(declaration) if _redeclares(declaration, e, graph)), None
        )
        if entity is None:
            entities.append(entity := Entity([]))
        same.add(declaration, entity)
    _adopt_strays(entities, graph)
    templates: dict[object, list[Entity]] = defaultdict(list)
    for entity in (entity for entity in entities if derived and entity.first.is_templated):
        templates[entity.first.scope[-1:]].append(entity)
    for declaration in derived:
        owners = [
            e for e in templates[declaration.scope[-1:]] if e.accepts(len(declaration.parameters))
        ]
        for entity in owners:
            is_instance = declaration.template == "instantiation"
            (entity.instantiations if is_instance else entity.specializations).append(declaration)
        if not owners and declaration.template == "specialization":
            entities.append(Entity([declaration]))
    for entity in entities:
        entity.declarations = sorted(
            entity.declarations, key=partial(_order, others=entity.declarations, graph=graph)
        )
    return entities


def leading(entity: Entity, graph: IncludeGraph) -> list[Declaration]:
    """The declarations that some source may see first. Attributes count only there."""
    inside = [d for d in entity.declarations if d.owner]
    # A class template declares its friends only when it is instantiated, which is too late.
    timely = [d for d in entity.declarations if d.is_definition or not _is_friend_of_template(d)]
    pool = inside or timely or entity.declarations
    return [d for d in pool if not any(_precedes(other, d, graph) for other in pool)] or pool[:1]


def _is_friend_of_template(declaration: Declaration) -> bool:
    return declaration.may(Specifier.FRIEND) and bool(
        declaration.parent and declaration.parent.is_templated
    )


def _order(
    declaration: Declaration, others: list[Declaration], graph: IncludeGraph
) -> tuple[bool, ...]:
    is_later = any(_precedes(other, declaration, graph) for other in others)
    return (
        not declaration.owner,
        is_later,
        not declaration.file.is_header,
        declaration.is_definition,
    )


def _precedes(first: Declaration, second: Declaration, graph: IncludeGraph) -> bool:
    file, offset = second.file, second.token.start
    if first.file is file:
        at = first.token.start
        return at < offset and file.conditions_at(at) <= file.conditions_at(offset)
    return graph.may_see(file, first.file) and graph.surely_sees(file, offset, first.file)


def _redeclares(declaration: Declaration, entity: Entity, graph: IncludeGraph) -> bool:
    for other in entity.declarations:
        if other.file is declaration.file and other.token.start == declaration.token.start:
            return other.view != declaration.view or other is declaration
        if other.owner and declaration.owner:
            return other.excludes(declaration)
        if other.is_definition and declaration.is_definition:
            return other.excludes(declaration)
    file = declaration.file
    return any(
        graph.may_see(file, other.file)
        or graph.may_see(other.file, file)
        or not (other.is_internal or declaration.is_internal)
        for other in entity.declarations
    )


def _adopt_strays(entities: list[Entity], graph: IncludeGraph) -> None:
    """Joins a definition to a declaration that spells its types or its scope another way."""
    undefined: dict[object, list[Entity]] = defaultdict(list)
    for entity in (entity for entity in entities if not entity.definitions):
        undefined[entity.first.scope[-1:], len(entity.first.parameters)].append(entity)
    adopted = set()
    for stray in [e for e in entities if e.definitions and not e.is_member]:
        written = stray.first
        homes = [
            entity
            for entity in undefined.get((written.scope[-1:], len(written.parameters)), ())
            if _are_in_one_unit(written.file, entity.first.file, graph)
            and entity.first.is_const_method == written.is_const_method
            and entity.first.ref_qualifier == written.ref_qualifier
            and not entity.definitions
            and (written.qualifiers or _looks_alike(entity.first, written))
        ]
        same = [entity for entity in homes if entity.signature == stray.signature]
        homes = (
            [e for e in same if kinds_in_head(e.first) == kinds_in_head(written)] or same or homes
        )
        if len(stray.declarations) == 1 and homes and (written.qualifiers or len(homes) == 1):
            homes[0].declarations += stray.declarations
            adopted.add(stray)
    entities[:] = [entity for entity in entities if entity not in adopted]


def _are_in_one_unit(first: SourceFile, second: SourceFile, graph: IncludeGraph) -> bool:
    """A header may also include the definitions of what it declares."""
    return graph.may_see(first, second) or graph.may_see(second, first)


def _looks_alike(first: Declaration, second: Declaration) -> bool:
    """Whether the parameters could be the same, given that either may use aliases."""
    names = [(a.name, b.name) for a, b in zip(first.parameters, second.parameters, strict=True)]
    same_names = all(a == b or not a for a, b in names)
    return same_names and kinds_in_head(first) == kinds_in_head(second)


def _keyed(
    declarations: list[Declaration], graph: IncludeGraph
) -> Iterator[tuple[Declaration, object]]:
    """A type's qualifiers count only where overloads differ in nothing else, as `f(a::T)` may."""
    keys = [_key(declaration) for declaration in declarations]
    groups: dict[object, list[Declaration]] = defaultdict(list)
    for declaration, key in zip(declarations, keys, strict=True):
        groups[key].append(declaration)
    overloaded = {key for key, group in groups.items() if group[1:] and _has_rivals(group, graph)}
    for declaration, key in zip(declarations, keys, strict=True):
        qualifiers = _qualifiers(declaration) if key in overloaded else ()
        head = template_head(declaration) if groups[key][1:] else ()
        yield declaration, (key, qualifiers, *(_spelled(each, declaration) for each in head))


def _has_rivals(group: list[Declaration], graph: IncludeGraph) -> bool:
    """Nothing is defined twice in one unit, and hardly declared twice in one place."""
    spellings: dict[object, dict[object, Declaration]] = defaultdict(dict)
    for each in group:
        place = None if each.is_definition else (each.file, each.parent)
        spellings[place].setdefault(_qualifiers(each), each)
    pairs = (pair for kin in spellings.values() for pair in combinations(kin.values(), 2))
    return any(_are_in_one_unit(a.file, b.file, graph) and not a.excludes(b) for a, b in pairs)


def _qualifiers(function: Declaration) -> tuple[tuple[str, ...], ...]:
    """Those of each parameter's type."""
    idle = {"std", "const", "typename", *function.template_names}
    return tuple(
        tuple(a for a, b in pairwise(p.type.words) if b == "::" and is_name(a) and a not in idle)
        for p in function.parameters
    )


def _key(declaration: Declaration) -> object:
    parameters = tuple(_spelled(p.type, declaration) for p in declaration.parameters)
    returned = _spelled(declaration.type, declaration) if declaration.is_templated else ""
    constraints = _constraints(declaration)
    qualifiers = (declaration.is_const_method, declaration.ref_qualifier)
    return (declaration.scope, parameters, returned, qualifiers, constraints)


def _constraints(declaration: Declaration) -> tuple[str, ...]:
    """Overloads may differ in these alone. A definition outside its class repeats the class's."""
    outer = _constraints(declaration.owner) if declaration.owner else ()
    if not declaration.constraints:
        return outer
    return (*outer, *_spelled(WrittenType(words=declaration.constraints), declaration).split())


def _spelled(written: WrittenType, context: Declaration) -> str:
    """A type, less what may differ between two declarations of one function."""
    names, words = context.template_names, written.words
    kept = [
        "$" if word in names else word
        for word, following in zip(words, (*words[1:], ""), strict=False)
        if word != "::" and (following != "::" or word in names)
    ]
    is_const = written.base_is_const and (written.pointers or written.is_reference)
    return " ".join(["const", *kept] if is_const else kept)
