"""Where kernel pointers go: into the CUDA runtime."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import Summaries, closure, follow_callers
from cccl_fix.analysis.detours import Detours, calls_by_value, constructions, detours
from cccl_fix.analysis.kernels.runtime import LIBRARY_HELPERS, RUNTIME, EntryPoint
from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.origins import (
    RESULT,
    THIS,
    Fields,
    Origin,
    argument_at,
    can_hold_kernel,
    in_order,
    passed_for,
)
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.lookup import Typed, type_of_variable
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Expression, Local
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType
from cccl_fix.findings import Step
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import is_name


class Inlet:
    """An input that some candidates of a call have alike. There can be thousands of them."""

    def __init__(self, first: Declaration) -> None:
        self.first = first
        self.supplies: set[Entity] = set()
        """The kernels that are passed here, and the functions that hand those out."""
        self.callers: set[Entity] = set()
        """The functions that pass on a kernel pointer of their own."""


class KernelUse(NamedTuple):
    """A call that needs a kernel in `value.fields`."""

    call: Call
    value: Expression
    fields: Fields
    callee: Inlet | None
    onward: tuple[Step, ...]
    """The way from the callee to the runtime."""
    launches: bool


class Sink(NamedTuple):
    """An input of a function that reaches the runtime as a kernel."""

    slot: int | None
    """None for the parameter of a lambda inside it."""
    fields: Fields
    name: str
    chain: tuple[Step, ...]
    launches: bool


class Flow:
    """Solved backwards from the runtime's entry points, reading only callers of what was found."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._sink_words: set[str] = set()
        self.launching_words: set[str] = set()
        """The names of the functions that launch, or hand a kernel to one that does."""
        self.launching_files: set[SourceFile] = set()
        self._followed_in_programs: set[str] = set()
        self.sinks: dict[Entity, dict[tuple[int | None, Fields], Sink]] = defaultdict(dict)
        self._calls: dict[Declaration, list[tuple[str, Call]]] = {}
        self._seen_as_value: set[tuple[Declaration, str]] = set()
        self._detours: dict[Declaration, Detours] = {}
        self.wrappers: dict[Entity, tuple[Step, ...]] = {}
        """The templates that have a runtime function as an argument."""
        self.constructed_by: dict[Entity, str] = {}
        """The constructors that get a kernel through a function of `std`."""
        self._run_unseen: dict[str, dict[Entity, Inlet]] = defaultdict(dict)
        """By class, the destructors and operators that use a kernel. No name finds their calls."""
        self._inlets: dict[object, Inlet] = {}
        self._inlets_of: dict[Entity, set[Inlet]] = defaultdict(set)
        self._sinks_by_name: Counter[str] = Counter()
        self._needs: dict[tuple[int, bool], tuple[int, list[tuple[Inlet, Sink]]]] = {}
        self._supplied = Summaries(self._supplied_to)
        """It holds for as long as nothing more is learnt."""
        self._follow_entry_points()

    def _follow_entry_points(self) -> None:
        model = self._model
        configured = model.project.config.launch_functions
        self._configured = {name: EntryPoint(at, launches=True) for name, at in configured.items()}
        self._helpers = {
            name: entry for name, entry in LIBRARY_HELPERS.items() if not _is_read(model, name)
        }
        tables = RUNTIME | self._helpers | self._configured
        self.entry_words = {name.rsplit("::")[-1]: entry for name, entry in tables.items()}
        words, within = ["<<<", *sorted(self.entry_words)], model.scope.libraries
        follow_callers(model.reader, words, self._learn, within)

    def _learn(self, function: Declaration, word: str) -> list[str]:
        """The words by which it is called, if its callers have more to pass."""
        model = self._model
        self._supplied.clear()
        for lost in model.reader.body(function).unread:
            if lost.text == word:
                model.reader.note(function, f"cannot parse this use of `{word}`", lost)
        self._follow_detours(function)
        if word in self._sink_words and (function, word) not in self._seen_as_value:
            self._seen_as_value.add((function, word))
            by_value = calls_by_value(model.reader.body(function), word)
            self.calls_in(function).extend((word, call) for call in by_value)
        grew = False
        for use in list(self.uses_in(function)):
            if use.launches:
                self.launching_words.add(function.name)
                self.launching_files.add(function.file)
            for origin in in_order(model.tracer.origins(use.value, function, use.fields)):
                grew |= self._record(function, use, origin)
        if not grew:
            return []
        words = self._words_for(function)
        self._sink_words.update((*words, function.name))
        return words

    def _words_for(self, function: Declaration) -> list[str]:
        model, name, owner = self._model, function.name, "".join(function.scope[-1:])
        if not owner or (is_name(name) and name != owner):
            return [name]
        if name not in (owner, "operator()"):
            entity = model.lookup.entity(function)
            self._inlets_of[entity].add(self._run_unseen[owner].setdefault(entity, Inlet(function)))
            return [owner]
        objects = model.reader.variables_with(owner, model.scope.libraries)
        return [owner] + [
            each.name
            for each in objects
            if owner in type_of_variable(each).type.words and (each.owner or name != owner)
        ]

    def _follow_detours(self, function: Declaration) -> None:
        model, found = self._model, self.detours_in(function)
        for call, name in found.by_template:
            text = f"`{function.name}` gives `{name.parts[-1]}` to `{call.word}`"
            for entity in model.lookup.callees(call, function).entities:
                self.wrappers.setdefault(entity, (step(function.file, call.first, text),))
        for name in found.lost if not model.scope.is_program(function.file) else ():
            reason = f"cannot follow this use of `{name.parts[-1]}`"
            model.reader.note(function, reason, name.tokens[-1])

    def learn_from_programs(self, words: Iterable[str]) -> None:
        """Nothing is reported there, but they show which kernels go with which functions."""
        fresh = sorted(set(words) - self._followed_in_programs)
        self._followed_in_programs.update(fresh)
        follow_callers(self._model.reader, fresh, self._learn, ~self._model.scope.libraries)

    def _record(self, function: Declaration, use: KernelUse, origin: Origin) -> bool:
        lookup = self._model.lookup
        if isinstance(origin.source, Entity) and use.callee:
            feeders = [origin.source, *map(lookup.entity, filter(None, [origin.through]))]
            use.callee.supplies.update(feeders)
        received = self._received(function, origin)
        if received is None:
            return False
        entity = lookup.entity(function)
        slot = origin.source if isinstance(origin.source, int) else None
        if use.callee:
            use.callee.callers.add(entity)
        known = self.sinks[entity].get((slot, origin.fields))
        if known and known.launches >= use.launches:
            return False
        call = use.call
        action = "launches" if call.launch else "passes"
        destination = "with <<<...>>>" if call.launch else f"to `{call.word or 'operator()'}`"
        text = f"`{function.name}` {action} `{received}` {destination}"
        token = call.name.tokens[-1] if call.name else call.first
        chain = (step(function.file, token, text), *use.onward)
        self.sinks[entity][slot, origin.fields] = Sink(
            slot, origin.fields, received, chain, use.launches
        )
        self._sinks_by_name.update([function.name, ""])
        return slot is not None

    def _received(self, function: Declaration, origin: Origin) -> str | None:
        """The name of the input, if it is one and its type allows for a kernel's address."""
        source, fields = origin.source, origin.fields
        if origin.kind == "closure" and isinstance(source, Local):
            name, written = source.name, source.type
        elif origin.kind == "input" and source == THIS:
            members = self._model.lookup.own_members(fields[0], function) if fields else []
            name, written = "this", WrittenType()
            if (
                len(fields) == 1
                and members
                and not self._could_be_address(members[0].type, members[0])
            ):
                return None
        elif origin.kind == "input" and isinstance(source, int):
            name, written = function.parameters[source].name, function.parameters[source].type
        else:
            return None
        if not (can_hold_kernel(written) if fields else self._could_be_address(written, function)):
            return None
        return (
            ".".join((name, *(f for f in fields if not f.isdigit())))
            .replace("this.", "this->", 1)
            .replace(f".{RESULT}", RESULT)
        )

    def _could_be_address(self, written: WrittenType, context: Declaration) -> bool:
        """An object of a class may hold a kernel's address, but is none."""
        if written.is_function_pointer or "<" in written.words:
            return can_hold_kernel(written)
        classes = self._model.lookup.classes(Typed(written, context)) or ()
        return can_hold_kernel(written) and all(each.template_parameters for each in classes)

    def detours_in(self, function: Declaration) -> Detours:
        if function not in self._detours:
            self._detours[function] = detours(self._model.reader.body(function))
        return self._detours[function]

    def calls_in(self, function: Declaration) -> list[tuple[str, Call]]:
        """Written and implied, each with the word by which it is found."""
        if function not in self._calls:
            body = self._model.reader.body(function)
            calls = [*body.calls, *self.detours_in(function).implied]
            calls += constructions(self._model.lookup, function, body)
            self._calls[function] = [
                ("<<<" if c.launch else c.word or "operator()", c) for c in calls
            ]
        return self._calls[function]

    def uses_in(self, function: Declaration) -> Iterator[KernelUse]:
        for word, call in self.calls_in(function):
            if word == "<<<" or word in self.entry_words or word in self._sink_words:
                yield from self.uses_in_call(call, function)

    def uses_in_call(self, call: Call, function: Declaration) -> Iterator[KernelUse]:
        word = call.word or "operator()"
        if call.launch:
            yield KernelUse(call, call.callee, (), None, (), True)
        elif word in self.entry_words and (entry := self.entry_point(call, function)):
            for value, fields in argument_at(call, entry.position, entry.fields):
                yield KernelUse(call, value, fields, None, (), entry.launches)
        elif word in self._sink_words:
            yield from self._uses_by_callees(call, function)
            yield from self._uses_by_new_object(call)

    def _uses_by_new_object(self, call: Call) -> Iterator[KernelUse]:
        for entity, inlet in self._run_unseen.get(call.word, {}).items():
            for sink in (sink for sink in self.sinks[entity].values() if sink.slot == THIS):
                yield KernelUse(call, call, sink.fields, inlet, sink.chain, sink.launches)

    def entry_point(self, call: Call, function: Declaration) -> EntryPoint | None:
        """What the tables say of a call."""
        word, callee, lookup = call.word, call.callee, self._model.lookup
        if word in RUNTIME and not isinstance(callee, code.Member):
            return RUNTIME[word]
        for table in (self._configured, self._helpers):
            for name, entry in table.items():
                *scope, last = name.split("::")
                if last != word:
                    continue
                written = call.name.parts[:-1] if call.name else ()
                if isinstance(callee, code.Member):
                    typed = lookup.type_of(callee.base, function)
                    written = typed.type.name if typed else ("",)
                is_member = isinstance(callee, code.Member)
                fits = written[-1:] == tuple(scope[-1:]) or (not is_member and not scope)
                if table is self._configured and (fits or not written):
                    return entry
                if fits and not lookup.callees(call, function).entities:
                    return entry
        return None

    def _uses_by_callees(self, call: Call, function: Declaration) -> Iterator[KernelUse]:
        entities, is_guess = self._model.lookup.callees(call, function)
        if not entities:
            return
        key, version = (id(entities), is_guess), self._sinks_by_name[_name_of_all(entities)]
        if key not in self._needs or self._needs[key][0] != version:
            self._needs[key] = (version, self._needs_of(entities, is_guess))
        for inlet, sink in self._needs[key][1]:
            assert sink.slot is not None
            if call.made_by:
                self.constructed_by[self._model.lookup.entity(inlet.first)] = call.made_by
            for value, fields in passed_for(call, inlet.first, sink.slot, sink.fields):
                yield KernelUse(call, value, fields, inlet, sink.chain, sink.launches)

    def _needs_of(self, callees: Sequence[Entity], is_guess: bool) -> list[tuple[Inlet, Sink]]:
        defined = [entity for entity in callees if entity.definitions]
        inputs = [{s.slot for s in self.sinks.get(entity, {}).values()} for entity in defined]
        # Where only the name is known, every function of that name has to agree.
        agreed = set.intersection(*inputs) if is_guess and inputs else None
        needs: dict[Inlet, Sink] = {}
        for entity in defined:
            first = entity.first
            shape = (
                first.name,
                can_hold_kernel(first.type),
                [p.type.is_pack for p in first.parameters].count(False),
            )
            for sink in self.sinks.get(entity, {}).values():
                if sink.slot is not None and (agreed is None or sink.slot in agreed):
                    key = (id(callees), shape, sink.slot, sink.fields, sink.launches)
                    inlet = self._inlets.setdefault(key, Inlet(first))
                    if inlet not in self._inlets_of[entity]:
                        self._inlets_of[entity].add(inlet)
                        self._supplied.clear()
                    needs.setdefault(inlet, sink)
        return list(needs.items())

    def upstream(self, function: Entity) -> set[Entity]:
        """It, and the functions that pass a kernel pointer of their own on to it."""
        inlets = closure(self._inlets_of[function], self._inlets_before)
        return {function}.union(*(inlet.callers for inlet in inlets))

    def suppliers(self, function: Entity) -> set[Entity]:
        """The kernels that reach a function's inputs, and the functions that hand them out."""
        return set[Entity]().union(*(self._supplied[i] for i in self._inlets_of[function]))

    def _inlets_before(self, inlet: Inlet) -> Iterator[Inlet]:
        return (other for caller in inlet.callers for other in self._inlets_of[caller])

    def _supplied_to(self, inlet: Inlet) -> set[Entity]:
        return inlet.supplies.union(*(self._supplied[i] for i in self._inlets_before(inlet)))

    def kernels_passed_to(self, function: Entity) -> set[Entity]:
        self.learn_from_programs(entity.first.name for entity in self.upstream(function))
        return {entity for entity in self.suppliers(function) if entity.may(Specifier.KERNEL)}


def _name_of_all(callees: Sequence[Entity]) -> str:
    """Empty for the constructors of several classes, whose names may differ."""
    first = callees[0].first
    return "" if first.scope[-1:] == (first.name,) else first.name


def _is_read(model: Model, helper: str) -> bool:
    """Whether the class of a library's helper is in the code read, or else is used nowhere."""
    owner, is_member, _ = helper.partition("::")
    return bool(is_member) and (
        not model.reader.files_with([owner]) or bool(model.reader.named(owner, "type"))
    )
