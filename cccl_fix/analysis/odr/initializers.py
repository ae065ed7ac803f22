"""All the declarations on which a constant's type and value depend, at any remove."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import is_array
from cccl_fix.analysis.odr.members import member_accesses
from cccl_fix.analysis.odr.selection import is_chosen_by_includers, is_one_of_several_enumerators
from cccl_fix.analysis.project.toolkit_names import is_of_toolkit
from cccl_fix.analysis.sema.lookup import type_of_variable
from cccl_fix.analysis.sema.value_types import is_plain
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.ingredients import Ingredients
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import DEVICE_RDC
from cccl_fix.store.index import EVERYWHERE

STANDARD_MACRO = re.compile(
    r"""([SUW]?CHAR|U?SHRT|U?L?LONG|U?INT(_LEAST|_FAST|PTR|MAX)?\d*|S?SIZE|PTRDIFF|FLT|L?DBL)
    _(MAX|MIN|TRUE_MIN|EPSILON|C|BIT|RADIX|(MANT_)?DIG|(MAX|MIN)(_10)?_EXP)
    | M_(\d_)?(E|PI|LN|LOG|SQRT)\w* | CUDART_\w+
    | __(FILE|LINE|func|cplusplus|CUDA_ARCH)(__)? | NULL | NAN | INFINITY | HUGE_VAL\w?""",
    re.VERBOSE,
)
_SIGNS_OF_ADDRESS = frozenset(
    {"*", "&", "auto", "decltype", "reference_wrapper", "span", "add_pointer_t"}
)
_CLOSED = {"(": "()", "[": "[]"}


class Dependency(NamedTuple):
    file: SourceFile
    ingredients: Ingredients
    declaration: Declaration | None
    """None for an enumerator."""


class Links(NamedTuple):
    """What the names in one part mean."""

    parts: list[Dependency]
    standard: list[tuple[str, ...]]
    """Those that belong to the compiler, the toolkit or a standard library."""
    unknown: list[str]
    """Those that the file's includes do not declare, so that each source may."""


class InitializerDependencies:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._links: dict[Dependency, Links] = {}
        self._parts: dict[Declaration, list[Dependency]] = {}

    def parts(self, constant: Declaration) -> list[Dependency]:
        """The constant comes first. Where a name is in doubt, all that it may mean is here."""
        if constant not in self._parts and (empty := self._empty_type(constant)):
            self._parts[constant] = self._as_parts(empty)
        if constant not in self._parts:
            found: dict[Dependency, None] = {}
            fresh = self._as_parts([constant])
            while fresh:
                linked = closure(
                    fresh, lambda p: (o for o in self.links(p).parts if o not in found)
                )
                found.update(dict.fromkeys(linked))
                used = self._as_parts(self._members(list(found)))
                used += self._member_enumerators(list(found))
                fresh = [part for part in used if part not in found]
            self._parts[constant] = list(found)
        return self._parts[constant]

    def links(self, part: Dependency) -> Links:
        if part not in self._links:
            self._links[part] = links = Links([], [], [])
            own = self._own_names(part.declaration) if part.declaration else set()
            for name in part.ingredients.names:
                if name[0] not in own:
                    self._link(name, part, links)
            if part.declaration and part.declaration.kind == "class":
                links.parts.extend(self._as_parts(self._layout(part.declaration)))
        return self._links[part]

    def place(self, part: Dependency) -> str:
        at = part.declaration.token.start if part.declaration else part.ingredients.span[1] - 1
        return self._model.project.place(part.file, at)

    def addressed(self, constant: Declaration) -> Iterator[Declaration]:
        """The functions and variables whose addresses its value may hold."""
        made_of = [part.declaration for part in self.parts(constant) if part.declaration]
        binds = any(d.kind == "variable" and d.type.is_reference for d in made_of)
        for user in (d for d in made_of if d.kind in ("variable", "function")):
            body = self._model.reader.body(user, DEVICE_RDC)
            targets = (a.of for a in body.accesses if isinstance(a, code.Address))
            taken = {part for target in targets for part in closure([target], _whole_of)}
            read = {a.base for a in body.accesses if isinstance(a, code.Element)}
            read.update(call.callee for call in body.calls)
            values: list[code.Name | code.Member] = [*body.names, *member_accesses(body)]
            for value in values:
                for found in self._meanings(value, user, made_of):
                    if found.kind == "function" or found.is_static_variable:
                        decays = found.kind == "function" or binds or is_array(self._model, found)
                        if value in taken or (decays and value not in read):
                            yield found

    def _meanings(
        self, value: code.Name | code.Member, user: Declaration, made_of: list[Declaration]
    ) -> list[Declaration]:
        """What lookup cannot find in an object or a scope may be any static member of its name."""
        name = value.name if isinstance(value, code.Member) else value
        found = self._model.lookup.declarations(name.parts, user) if name is value else []
        if found or (name is value and not name.parts[1:]):
            return found
        return [d for d in made_of if d.name == name.parts[-1] and d.owner and d.is_static_variable]

    def foreign_values(self, constant: Declaration) -> Iterator[str]:
        """The library's functions and objects whose addresses its value may hold."""
        parts = self.parts(constant)
        standard = {name for part in parts for name in self.links(part).standard}
        made_of = [part.declaration for part in parts if part.declaration]
        if not standard or not any(map(_may_hold_address, made_of)):
            return
        for user in (d for d in made_of if d.kind in ("variable", "function")):
            body = self._model.reader.body(user, DEVICE_RDC)
            called = {call.callee for call in body.calls}
            for name in (n for n in body.names if n.parts in standard and n not in called):
                if not _is_number(name.parts):
                    yield "::".join(name.parts)

    def _empty_type(self, constant: Declaration) -> list[Declaration]:
        """The constant with its aliases, classes and bases, if none of them holds any data."""
        if not (constant.may(Specifier.CONSTEXPR) or constant.may(Specifier.DEVICE)):
            return []
        chain = [constant]
        for current in chain:
            written = type_of_variable(current).type
            if written.pointers or written.is_array or written.is_reference:
                return []
            if current.kind == "class" and any(
                m.is_field for m in self._model.reader.members(current)
            ):
                return []
            for name in current.bases if current.kind == "class" else [written.name]:
                if not name or name[0] in current.template_names or is_plain(WrittenType(name)):
                    return []
                found = self._model.lookup.declarations(name, current, "type")
                found = found or ([] if "std" in name else self._in_other_headers(name[-1]))
                types = [d for d in found if d.kind == "alias" or d.is_definition]
                if not types or any(d.kind not in ("alias", "class") for d in types):
                    return []
                chain += [d for d in types if d not in chain]
        return chain

    def _as_parts(self, declarations: Iterable[Declaration]) -> list[Dependency]:
        ask = self._model.reader.ask
        return [
            Dependency(d.file, i, d)
            for d in declarations
            for i in ask(d.file, queries.ingredients(d))
        ]

    def _own_names(self, declaration: Declaration) -> set[str]:
        names = declaration.template_names | {p.name for p in declaration.parameters}
        for words in (p.type.words for p in declaration.parameters if p.type.is_function_pointer):
            names.update(word for before, word in pairwise(words) if before == "*")
        if declaration.kind == "function" or declaration.is_closure:
            body = self._model.reader.body(declaration, DEVICE_RDC)
            names |= {*body.aliases, *(local.name for local in body.locals)}
        return names

    def _link(self, name: tuple[str, ...], part: Dependency, links: Links) -> None:
        model, context = self._model, part.declaration
        if "std" in name[:-1]:
            links.standard.append(name)
            return
        lookup, reach = model.lookup, model.graph.reach(part.file)
        is_own = context is not None and name == (context.name,)
        if is_own and context and context.kind != "function" and not context.template:
            return
        prefixes = (name[:count] for count in range(1, len(name)))
        owners = [d for p in prefixes if context for d in lookup.declarations(p, context, "type")]
        found = lookup.declarations(name, context) if context else []
        enumerators = self._enumerators(name[-1], reach) if _may_be_shadowed(found) else []
        if not (found or owners or is_own):
            if not enumerators and self._is_standard(name[-1]):
                links.standard.append(name)
                return
            is_chosen = is_one_of_several_enumerators if enumerators else is_chosen_by_includers
            if context and is_chosen(model, name, context):
                links.unknown.append("::".join(name))
            found = model.reader.named(name[-1], in_classes=not enumerators, within=reach)
        if not (owners or enumerators or is_own or any(d.file.bit & reach for d in found)):
            found = self._in_other_headers(name[-1])
            if not found and is_of_toolkit(model, name[0], part.file):
                links.standard.append(name)
            elif not found:
                links.unknown.append("::".join(name))
        used = [*owners, *found]
        for declared in _only_declared(used):
            bodies = self._bodies_in_headers(declared)
            used += bodies
            links.unknown.extend([] if bodies else [declared.name])
        links.parts.extend([*self._as_parts(used), *enumerators])

    def _bodies_in_headers(self, declared: Declaration) -> list[Declaration]:
        model, is_nested = self._model, declared.owner is not None
        named = model.reader.named(
            declared.name, "type", in_classes=is_nested, within=model.graph.headers
        )
        return [d for d in named if d.is_definition and d.scope == declared.scope]

    def _is_standard(self, word: str) -> bool:
        if word.startswith("__"):
            return not self._model.reader.named(word, in_classes=True)
        is_plain_type = is_plain(WrittenType((word.removeprefix("make_"),)))
        return is_plain_type or STANDARD_MACRO.fullmatch(word) is not None

    def _in_other_headers(self, name: str) -> list[Declaration]:
        """A header may leave an include to its includer. Nothing if that one has a choice."""
        for files in (self._model.graph.headers, EVERYWHERE):  # The first is often enough.
            found = self._model.reader.named(name, within=files)
            homes = {(d.scope, d.file) for d in found if d.is_definition or d.kind == "alias"}
            is_single = len(homes) == len({scope for scope, _ in homes})
            if not (found and is_single and all(file.is_header for _, file in homes)):
                return []
        return found

    def _enumerators(self, name: str, within: int) -> list[Dependency]:
        reader, query = self._model.reader, queries.enumerators(name)
        files = reader.files_for(query, name) & reader.files_with(["enum"]) & within
        members = self._model.graph.members(files)
        return [
            Dependency(file, found, None) for file in members for found in reader.ask(file, query)
        ]

    def _layout(self, owner: Declaration) -> Iterator[Declaration]:
        """What every object of a class is made with."""
        for member in self._model.reader.members(owner):
            if (
                member.is_field
                or member.name == owner.name
                or (member.kind == "class" and not member.name)
            ):
                yield from self._with_definitions(member)

    def _members(self, parts: list[Dependency]) -> Iterator[Declaration]:
        """The members and operators that these parts may use on one another's classes."""
        model = self._model
        made_of = [(p.declaration, p.ingredients) for p in parts if p.declaration]
        classes = [d for d, _ in made_of if d.kind == "class"]
        words = {word for part in parts for word in part.ingredients.members}
        values = [i for d, i in made_of if d.kind in ("variable", "function")]
        operators = {f"operator{_CLOSED.get(s, s)}" for i in values for s in i.operators}
        for owner in classes:
            for member in model.reader.members(owner):
                is_conversion = member.name.startswith("operator ")
                if member.name in words or member.name in operators or is_conversion:
                    yield from self._with_definitions(member)
        names = {owner.name for owner in classes}
        for operator in sorted(operators) if classes else ():
            for free in model.reader.named(operator, within=model.graph.reach(parts[0].file)):
                if any(not names.isdisjoint(p.type.words) for p in free.parameters):
                    yield free

    def _member_enumerators(self, parts: list[Dependency]) -> Iterator[Dependency]:
        files = {p.file for p in parts if p.declaration and p.declaration.kind == "class"}
        for word in sorted({word for part in parts for word in part.ingredients.members}):
            yield from self._enumerators(word, sum(file.bit for file in files))

    def _with_definitions(self, member: Declaration) -> list[Declaration]:
        if member.is_definition or not member.owner:
            return [member]
        return [member, *self._model.reader.defined_outside(member.owner, member.name)]


def _whole_of(part: code.Expression) -> list[code.Expression]:
    is_part = isinstance(part, code.Member | code.Element | code.Cast | code.Address)
    return code.operands(part)[:1] if is_part else []


def _only_declared(found: list[Declaration]) -> list[Declaration]:
    """The classes of which there is no body among these."""
    classes = [each for each in found if each.kind == "class" and not each.is_templated]
    defined = {each.qualified_name for each in classes if each.is_definition}
    return [each for each in classes if each.qualified_name not in defined]


def _may_be_shadowed(found: list[Declaration]) -> bool:
    """Lookup knows no enumerators."""
    return all(declaration.kind == "variable" for declaration in found)


def _may_hold_address(declaration: Declaration) -> bool:
    if declaration.kind not in ("variable", "alias"):
        return False
    written = declaration.type
    is_indirect = written.pointers or written.is_reference or written.is_function_pointer
    return bool(is_indirect) or not _SIGNS_OF_ADDRESS.isdisjoint(written.words)


def _is_number(name: tuple[str, ...]) -> bool:
    """Of a standard name: whether it is a macro for one, a trait or an enumerator of CUDA's."""
    is_trait = name[-1] == "value" or name[-1].endswith("_v")
    is_constant = not {"numeric_limits", "numbers"}.isdisjoint(name) or name[-1].isupper()
    return is_trait or is_constant or STANDARD_MACRO.fullmatch(name[-1]) is not None
