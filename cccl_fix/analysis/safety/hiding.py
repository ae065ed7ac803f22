"""What has to be shown before an entity is hidden, or a function or a flag is made `static`.

1. Every user can see the body.
2. No mutable state is split or left behind, at any depth, but launch state that goes with it.
3. Its address is not compared, and is no part of a type.
4. Its name is not looked up.

Each reason that is yielded says which of these was not shown. The same hold between libraries
for hiding, and between sources for `static`.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, partial

from cccl_fix.analysis.dataflow.origins import Static, is_lock
from cccl_fix.analysis.kernels.addresses import is_shared
from cccl_fix.analysis.kernels.launch_state import SetUps
from cccl_fix.analysis.kernels.runtime import NAME_LOOKUPS
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.device_symbols import symbol_copies
from cccl_fix.analysis.project.unread_users import UnreadUsers
from cccl_fix.analysis.safety.addresses import comparisons, types_with_address
from cccl_fix.analysis.safety.aliased import declared_by_alias
from cccl_fix.analysis.safety.each_source import unread_macros
from cccl_fix.analysis.safety.keyed_state import keyed_by_address, keyed_by_local_types
from cccl_fix.analysis.safety.local_state import stateful_statics
from cccl_fix.analysis.safety.locks import protected_by_lock
from cccl_fix.analysis.safety.reached_state import place_of, private_reach, state_of
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.imports import bodiless_declarations, extern_templates
from cccl_fix.analysis.sema.linkage import Linkage, has_vague_linkage
from cccl_fix.extract import queries
from cccl_fix.facts.code import Local
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.tokens import Macro

_NAME_A_SYMBOL = ("alias", "__alias__", "weakref", "weak", "asm", "__asm__")


class Hazards:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._of_generators: dict[tuple[Macro, int], list[str]] = {}

    def veto(self, entity: Entity) -> str:
        """Why it must not be hidden at all, or nothing."""
        instances = entity.specializations + entity.instantiations
        if entity.may(Specifier.EXPORTED) or any(d.may(Specifier.EXPORTED) for d in instances):
            return "it is exported on purpose"
        # Such a scope keeps its templates exported too, though nobody links to those.
        if not has_vague_linkage(entity) and self._is_in_exported_scope(entity):
            return "the scope around it exports it on purpose"
        if entity.first.is_closure:
            return "an attribute does not hide a lambda; make it a function"
        public = (d for d in extern_templates(self._model, entity) if d.file.is_header)
        if not entity.may(Specifier.KERNEL) and (found := next(public, None)):
            return f"{self._model.place(found)} declares it `extern template`, so others link to it"
        return ""

    def _is_in_exported_scope(self, entity: Entity) -> bool:
        linkage = self._model.shared(Linkage)
        return any(map(linkage.is_in_exported_scope, entity.declarations))

    def of_hiding(self, entity: Entity, caches: Collection[Local]) -> Iterator[str]:
        """`caches` are the statics that are meant to be split."""
        yield from self._of_one(entity, caches)
        first = entity.first
        if (macro := first.generator) and first.last_token.macro is macro:
            key = (macro, first.last_token.offset_in_macro)
            if key not in self._of_generators:
                self._of_generators[key] = list(self._of_all_written_like(first, macro, caches))
            yield from self._of_generators[key]

    def _of_all_written_like(
        self, first: Declaration, macro: Macro, caches: Collection[Local]
    ) -> Iterator[str]:
        """A fix in a macro reaches all that the macro writes at that place."""
        for other in self._model.reader.written_by(macro):
            at = other.last_token.offset_in_macro
            if other.kind == first.kind and at == first.last_token.offset_in_macro:
                entity = self._model.lookup.entity(other)
                if reason := self.veto(entity) or next(self._of_one(entity, caches), ""):
                    place = self._model.place(other)
                    yield f"`{macro.name}` writes `{other.name}` at {place}: {reason}"
                    return

    def _of_one(self, entity: Entity, caches: Collection[Local]) -> Iterator[str]:
        yield from self._split_state(entity, caches)
        yield from self._users_without_body(entity)
        yield from self._uses_of_address(entity)
        yield from self.of_lookup(entity.first)
        yield from self.of_scope(entity.first)
        yield from self.of_macros(*entity.declarations)

    def _users_without_body(self, entity: Entity) -> Iterator[str]:
        model = self._model
        if found := next(bodiless_declarations(model, entity), None):
            yield f"{model.place(found)} declares it without a definition, so others may link to it"
        if found := next(extern_templates(model, entity), None):
            yield f"{model.place(found)} declares it `extern template`, so others may link to it"
        if not has_vague_linkage(entity) and (
            found := next(declared_by_alias(model, entity), None)
        ):
            yield f"{model.place(found)} declares it without a definition, so others may link to it"
        if found := next(_unjoined_declarations(model, entity), None):
            yield f"{model.place(found)} may declare it first, and the attribute counts only there"
        is_emitted = entity.instantiations or not has_vague_linkage(entity)
        if is_emitted and (template := model.shared(UnreadUsers).template_naming(entity.first)):
            yield f"{template} names it, so a generated source may link to it"

    def _split_state(self, entity: Entity, caches: Collection[Local]) -> Iterator[str]:
        model = self._model
        if entity.first.kind == "variable" and (setting := _as_setting(model, entity)):
            yield setting
        if entity.may(Specifier.KERNEL):
            if state := self._first_split(keyed_by_address(model, entity), caches):
                yield f"with its address as a template argument, the static {state} is split"
            yield from _left_with_setter(model, entity)
            return
        for function in entity.definitions if entity.first.kind == "function" else ():
            for local in stateful_statics(model, function, caches):
                place = model.place(function, local.token)
                yield f"its static `{local.name}` at {place} would be split"
            yield from unread_macros(model, function) if function.file.is_header else ()
            if state := self._first_split(keyed_by_local_types(model, function), caches):
                yield f"with its local type, the static {state} is split"
            # An exported callee stays shared, so only a private one leads to another copy.
            parts = private_reach(model, function) if function.file.is_header else []
            states = [state for part in parts for state in state_of(model, part)]
            if state := self._first_split(states, caches):
                yield f"all libraries may reach one copy of {state} through it today"
            yield from self._split_lock(function, states, caches)

    def _split_lock(
        self, function: Declaration, reached: list[Static], caches: Collection[Local]
    ) -> Iterator[str]:
        own = (local for local in self._model.reader.body(function).locals if local.is_static)
        for lock in filter(is_lock, (*own, *(state.variable for state in reached))):
            stays_shared = partial(self._is_split, caches=caches)
            if state := next(protected_by_lock(self._model, function, stays_shared), ""):
                yield f"`{lock.name}` would be split, and may also protect {state}"
            return

    def _first_split(self, states: Iterable[Static], caches: Collection[Local]) -> str:
        """As a message names it."""
        split = (state for state in states if self._is_split(state, caches))
        return next((f"`{s.variable.name}` at {place_of(self._model, s)}" for s in split), "")

    def _is_split(self, state: Static, caches: Collection[Local]) -> bool:
        """Launch state is meant to be, and so is a lock."""
        is_launch_state = state.variable in caches or state in self._model.shared(SetUps).caches
        return not (is_launch_state or state.is_on_device or is_lock(state.variable))

    def _uses_of_address(self, entity: Entity) -> Iterator[str]:
        model = self._model
        if found := next(types_with_address(model, entity), None):
            yield f"its address is part of a type at {model.place(found)}"
        if is_shared(model, entity) and (place := next(comparisons(model, entity), "")):
            yield f"{place} compares its address or encodes it, and each library would have its own"

    def of_lookup(self, declaration: Declaration) -> Iterator[str]:
        if not declaration.owner and any(d.may(Specifier.EXTERN_C) for d in declaration.lineage()):
            yield 'it is extern "C", so it may be looked up by name'
        elif self._is_in_a_string(declaration):
            yield "its name stands in a string beside dlsym or another lookup by name"
        elif listing := self._model.shared(UnreadUsers).export_list_naming(declaration):
            yield f"{listing} exports it by name"
        elif source := self._model.shared(UnreadUsers).foreign_source_naming(declaration):
            yield f"{source} has its mangled name"
        elif any(map(_has_label, self._model.lookup.entity(declaration).declarations)):
            yield "an `asm` label names its symbol, so code in any language may link to it"
        elif script := self._model.shared(UnreadUsers).script_naming(declaration):
            yield f"{script} has its mangled name"

    def of_scope(self, declaration: Declaration) -> Iterator[str]:
        file = declaration.file
        is_in_braces = file in self._model.graph.includes_in_braces
        if is_in_braces and self._model.reader.ask(file, queries.is_included_in_other_scopes()):
            yield 'its file is also included inside `extern "C"`, a class or an unnamed namespace'

    def of_macros(self, *declarations: Declaration) -> Iterator[str]:
        for name in dict.fromkeys(name for d in declarations for name in d.unknown_macros):
            yield f"`{name}` has no single definition in the code read, and may set its linkage"
        for name in dict.fromkeys(name for d in declarations for name in self._quoting(d)):
            yield f"`{name}` also turns it into a string, which the fix would change"

    def _quoting(self, declaration: Declaration) -> Iterable[str]:
        if declaration.is_expanded and not declaration.generator:
            return self._model.reader.ask(declaration.file, queries.quoting_macros(declaration))
        return ()

    def _is_in_a_string(self, declaration: Declaration) -> bool:
        plain, mangled = self._looked_up
        parts = [f"{len(part)}{part}" for part in (*declaration.scope, declaration.name)]
        is_method = declaration.owner and declaration.kind == "function"  # Its name is mangled.
        is_plain = declaration.name in plain and not is_method
        return is_plain or any(_has_in_order(name, parts) for name in mangled)

    @cached_property
    def _looked_up(self) -> tuple[set[str], list[str]]:
        """The names in such strings, and those of them that may be mangled."""
        names = set(self._model.reader.search(queries.names_in_strings(), NAME_LOOKUPS))
        # `alias("...")` and an `asm` label name a symbol too, among many strings that do not.
        # So may the caller of a function that does the lookup, and a header of either.
        reader, graph = self._model.reader, self._model.graph
        wrappers = {d.name for word in NAME_LOOKUPS for d in reader.host_code_with(word)}
        looking = graph.members(reader.files_with([*NAME_LOOKUPS, *wrappers]))
        for file in graph.members(graph.reach_of(looking) | reader.files_with(_NAME_A_SYMBOL)):
            names.update(reader.ask(file, queries.mangled_names()))
        names.update(
            n for script in self._model.project.scripts.values() for n in script.mangled_names
        )
        return names, [name for name in names if any(map(str.isdigit, name))]


def _left_with_setter(model: Model, kernel: Entity) -> Iterator[str]:
    """Today one library's kernel and its variable serve all, through a function that they share."""
    for copies in model.shared(symbol_copies):
        shared = (each for each in copies.accessors if each in copies.merged)
        if kernel in copies.kernels and (setter := next(shared, None)):
            place, name = model.place(setter), copies.variable.name
            yield f"it would use its own library's `{name}`, and {place} may reach another's"


def _unjoined_declarations(model: Model, entity: Entity) -> Iterator[Declaration]:
    """Templates that are never defined, and may be this one with its types spelled another way."""
    first = entity.first
    if first.kind == "function" and first.is_templated and not entity.is_member:
        for other in model.lookup.undefined_functions(first.name).get(first.scope, ()):
            each = other.first
            counts = {(len(d.parameters), len(d.template_parameters)) for d in (first, each)}
            if other is not entity and len(counts) == 1 and not each.is_defaulted_or_deleted:
                yield each


def _has_label(declaration: Declaration) -> bool:
    return any(token.text.strip("_") == "asm" for token in declaration.tokens)


def _has_in_order(text: str, parts: list[str]) -> bool:
    for part in parts:
        _, found, text = text.partition(part)
        if not found:
            return False
    return True


def _as_setting(model: Model, entity: Entity) -> str:
    """A mutable variable that holds kernels, and guards no set-up, may be a user's to change."""
    static = Static(entity.first)
    is_open = not entity.first.owner and not entity.first.is_templated and static.can_change
    if is_open and static not in model.shared(SetUps).caches:
        return (
            f"a library may set `{entity.first.name}` at {model.place(entity.first)} for the others"
        )
    return ""
