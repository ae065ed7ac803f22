"""The functions with a flow from an input to the CUDA runtime.

It is solved backwards from the runtime's entry points, and reads only callers of what was found.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from cccl_fix.analysis.dataflow.call_sites import (
    CALL_OPERATOR,
    CallSite,
    Trail,
    as_template_argument,
    follow_callers,
    targets_of,
    trails_to,
    used_as_values,
)
from cccl_fix.analysis.dataflow.fixpoint import Summaries, closure
from cccl_fix.analysis.dataflow.ir import OBJECT
from cccl_fix.analysis.dataflow.origins import (
    FromInput,
    FromKernel,
    FromLambdaParameter,
    FromStatic,
    Origin,
    Static,
    is_assumed,
    kernels_among,
    widened,
)
from cccl_fix.analysis.dataflow.paths import ANY, THIS, Fields
from cccl_fix.analysis.dataflow.program import positions_for
from cccl_fix.analysis.kernels.kernel_origins import origins_of_kernel, without_guessed_handles
from cccl_fix.analysis.kernels.plain_launches import plainly_launched
from cccl_fix.analysis.kernels.runtime import RUNTIME, EntryPoint
from cccl_fix.analysis.kernels.runtime_calls import sites_on
from cccl_fix.analysis.kernels.sinks import (
    KernelUse,
    Sink,
    SinkParameter,
    evidence_order,
    name_of,
)
from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.sema.call_graph import Targets
from cccl_fix.analysis.sema.containment import (
    gives_out_parts,
    is_raw_storage,
    may_be_kernel,
    may_contain_kernel,
)
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.extract import queries
from cccl_fix.facts.code import Expression, Member
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType
from cccl_fix.findings import Step
from cccl_fix.preprocess.files import SourceFile


class PointerFlow:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.sinks: dict[Entity, dict[Origin, Sink]] = defaultdict(dict)
        self.launching_words: set[str] = set()
        """The names of the functions that launch, or hand a kernel to one that does."""
        self.launching_files: set[SourceFile] = set()
        self.wrappers: dict[Entity, tuple[Step, ...]] = {}
        """The templates that have a runtime function as an argument."""
        self.constructed_by: dict[Entity, str] = {}
        """The constructors that get a kernel through a function of `std`."""
        self.readers_of: dict[Static, set[Declaration]] = defaultdict(set)
        """For each static from which a kernel reaches the runtime, the functions that read it."""
        self._uses: dict[Declaration, dict[CallSite, list[KernelUse]]] = defaultdict(dict)
        self._users: dict[Entity, dict[Declaration, None]] = defaultdict(dict)
        self._put_off: set[Declaration] = set()
        """Their launches name their kernels, and are read only if they are asked for."""
        self._sites: dict[Targets, list[CallSite]] = {}
        self._targets_with: dict[Entity, list[Targets]] = defaultdict(list)
        self._parameters: dict[Targets, dict[object, SinkParameter]] = defaultdict(dict)
        self._parameters_of: dict[Entity, set[SinkParameter]] = defaultdict(set)
        self._waiting: deque[tuple[CallSite, SinkParameter]] = deque()
        self._fresh_trails: list[Trail] = []
        self._trails: set[Trail] = set()
        self._trails_in_programs: set[Trail] = set()
        self._kept_to_itself: set[Entity] = set()
        self._done: set[object] = set()
        self._supplied = Summaries(self._supplied_to)
        """It holds for as long as nothing more is learnt."""
        self._without_sites: dict[tuple[Declaration, str], None] = {}
        trails = map(Trail.of_word, self._entry_words())
        follow_callers(model, trails, self._learn, model.scope.libraries, self._note_table)
        self._note_other_builds()

    def uses_in(self, function: Declaration) -> Iterator[KernelUse]:
        if function in self._put_off:
            self._put_off.remove(function)
            for site in sites_on(self._model, function, Trail.of_word("<<<")):
                self._watch(site)
        return (use for uses in self._uses.get(function, {}).values() for use in uses)

    def traced_uses(self) -> list[KernelUse]:
        """All but the launches that the text settles."""
        return [use for sites in self._uses.values() for uses in sites.values() for use in uses]

    def users_of(self, kernel: Entity) -> list[Declaration]:
        """The functions that may launch it, or hand it to the runtime."""
        return list(self._users.get(kernel, ()))

    def uses_at(self, site: CallSite) -> list[KernelUse]:
        return self._uses.get(site.function, {}).get(site, [])

    def watch(self, site: CallSite) -> None:
        """Takes in a call that no search of functions finds, as one in an initializer."""
        self._watch(site)
        while self._waiting:
            self._pass_to(*self._waiting.popleft())

    def parameters_of(self, function: Entity) -> set[SinkParameter]:
        return self._parameters_of[function]

    def upstream(self, function: Entity) -> set[Entity]:
        """It, and the functions that pass a kernel pointer of their own on to it."""
        parameters = closure(self._parameters_of[function], self._parameters_before)
        return {function}.union(*(parameter.callers for parameter in parameters))

    def suppliers(self, function: Entity) -> frozenset[Entity]:
        """The kernels that reach a function's inputs, and the functions that hand them out."""
        found = [self._supplied[parameter] for parameter in self._parameters_of[function]]
        return found[0] if len(found) == 1 else frozenset[Entity]().union(*found)

    def kernels_passed_to(self, function: Entity) -> set[Entity]:
        self.learn_from_programs(self.upstream(function))
        return {entity for entity in self.suppliers(function) if entity.may(Specifier.KERNEL)}

    def learn_from_programs(self, functions: Iterable[Entity]) -> None:
        """Nothing is reported there, but they show which kernels go with which functions."""
        self._follow_in_programs(
            t for each in functions for t in trails_to(self._model, each.first)
        )

    def _follow_in_programs(self, trails: Iterable[Trail]) -> None:
        fresh = sorted(set(trails) - self._trails_in_programs)
        self._trails_in_programs.update(fresh)
        follow_callers(self._model, fresh, self._learn, ~self._model.scope.libraries)

    def _entry_words(self) -> list[str]:
        return ["<<<", *sorted(self._model.entry_points.by_word)]

    def _entry_point(self, site: CallSite) -> EntryPoint | None:
        return self._model.entry_points.of(site.call, site.function)

    def _learn(self, function: Declaration, trail: Trail) -> list[Trail]:
        model = self._model
        if trail.word == "<<<" and (kernels := model.shared(plainly_launched, function)):
            self._put_off.add(function)
            self._note_launcher(function)
            for kernel in kernels:
                self._users[kernel][function] = None
            return []
        self._supplied.clear()
        for lost in model.reader.body(function).unread:
            if lost.text == trail.word and function.file.bit & model.scope.libraries:
                model.reader.note(function, f"cannot parse this use of `{lost.text}`", lost)
        wrapped = as_template_argument(model, function, trail.word) if trail.word in RUNTIME else ()
        for call, _ in wrapped:
            text = f"`{function.name}` gives `{trail.word}` to `{call.word}`"
            for entity in model.calls.targets(call, function).entities:
                self.wrappers.setdefault(entity, (step(function.file, call.first, text),))
        sites = sites_on(model, function, trail)
        self._note_member_pointers(function, trail, sites)
        if not sites and function.file.bit & model.scope.libraries:
            self._without_sites[function, trail.word] = None
        for site in sites:
            self._watch(site)
        while self._waiting:
            self._pass_to(*self._waiting.popleft())
        fresh, self._fresh_trails = self._fresh_trails, []
        return fresh

    def _note_member_pointers(
        self, function: Declaration, trail: Trail, sites: list[CallSite]
    ) -> None:
        """One that is stored or handed on is called where neither it nor its object is named."""
        model = self._model
        names = [name for name in used_as_values(model, function, trail.word) if name.parts[1:]]
        if not names or not function.file.bit & model.scope.libraries:
            return
        if any(s.call is not s.written and isinstance(s.call.callee, Member) for s in sites):
            return
        for name in names:
            found = model.lookup.declarations(name.parts, function)
            methods = (d for d in found if d.owner and not d.may(Specifier.STATIC))
            if any(map(self._is_given_kernel, methods)):
                reason = f"cannot follow the calls through this pointer to `{trail.word}`"
                model.reader.note(function, reason, name.tokens[-1])

    def _note_other_builds(self) -> None:
        """A body is read with one definition of each macro. Another may hand a kernel on."""
        model, macros = self._model, self._model.project.macros
        words = {entity.first.name for entity in self.sinks if self._is_given_kernel(entity.first)}
        words.update(self._entry_words())
        for function, word in self._without_sites:
            if word in words and any(macros.named(name)[1:] for name in macros.expanding_to(word)):
                read = {use.site.call.first.start for use in self.uses_in(function)}
                for use in model.reader.ask(
                    function.file, queries.use_in_other_build(function, word)
                ):
                    if use.start not in read:
                        reason = f"cannot follow `{word}` in another definition of this macro"
                        model.reader.note(function, reason, use)

    def _is_given_kernel(self, function: Declaration) -> bool:
        sources = self.sinks.get(self._model.lookup.entity(function), ())
        return any(isinstance(each, FromInput) and not is_assumed(each) for each in sources)

    def _note_table(self, variable: Declaration, trail: Trail) -> list[Trail]:
        """A call through a variable does not name the function that the variable starts with."""
        model = self._model
        is_table = not variable.is_closure and trail.word not in RUNTIME
        for name in used_as_values(model, variable, trail.word) if is_table else ():
            if any(map(self._is_given_kernel, model.lookup.declarations(name.parts, variable))):
                reason = f"cannot follow the calls of `{trail.word}` through `{variable.name}`"
                model.reader.note(variable, reason, name.tokens[-1])
        # The default initializer of a field is given the fields before it.
        is_call = variable.is_field and model.calls.calls_in(variable, trail.word)
        return self._learn(variable, trail) if is_call else []

    def _watch(self, site: CallSite) -> None:
        """From now on, every sink of its targets is followed into its arguments."""
        if site in self._uses[site.function]:
            return
        self._uses[site.function][site] = []
        if site.call.launch:
            self._use(site, site.call.callee, (), None, launches=True)
        elif entry := self._entry_point(site):
            for value, fields in _passed_for(site, FromInput(entry.position, entry.fields)):
                self._use(site, value, fields, None, launches=entry.launches)
        else:
            targets = targets_of(self._model, site)
            if targets not in self._sites:
                self._sites[targets] = []
                for entity in targets.entities:
                    self._targets_with[entity].append(targets)
                    for sink in self.sinks.get(entity, {}).values():
                        self._open(targets, entity, sink)
            self._sites[targets].append(site)
            self._waiting += ((site, each) for each in self._parameters[targets].values())

    def _open(self, targets: Targets, entity: Entity, sink: Sink) -> None:
        if not isinstance(sink.source, FromInput) or entity in self._kept_to_itself:
            return
        parameters, key = self._parameters[targets], (sink.source, sink.launches)
        if key not in parameters:
            parameters[key] = SinkParameter(targets, sink, sink.source)
            self._waiting += ((site, parameters[key]) for site in self._sites[targets])
        parameters[key].owners.add(entity)
        self._parameters_of[entity].add(parameters[key])

    def _pass_to(self, site: CallSite, parameter: SinkParameter) -> None:
        if site.made_by:
            constructors = targets_of(self._model, site).entities
            self.constructed_by |= {e: site.made_by for e in constructors if e in self.sinks}
        # A program only shows which kernels go with a function, and a guess shows little.
        if (
            is_assumed(parameter.source)
            and not site.function.file.bit & self._model.scope.libraries
        ):
            return
        for value, fields in _passed_for(site, parameter.source):
            self._use(site, value, fields, parameter, launches=parameter.launches)

    def _use(
        self,
        site: CallSite,
        value: Expression,
        fields: Fields,
        parameter: SinkParameter | None,
        *,
        launches: bool,
    ) -> None:
        function, call = site.function, site.call
        origins = origins_of_kernel(self._model, site, value, fields, parameter)
        use = KernelUse(site, value, fields, origins, launches, parameter)
        self._uses[function][site].append(use)
        self._note(use)
        # A dispatch macro repeats one variable thousands of times.
        if (key := (function, origins, parameter, launches)) in self._done:
            return
        self._done.add(key)
        for kernel in kernels_among(origins):
            self._users[kernel][function] = None
        action = "launches" if call.launch else "passes"
        destination = "with <<<...>>>" if call.launch else f"to `{call.word or CALL_OPERATOR}`"
        token = call.name.tokens[-1] if call.name else call.first
        here = step(function.file, token, f"`{function.name}` {action} `{{}}` {destination}")
        onward = parameter.onward if parameter else ()
        if site.is_for_one_caller:  # That caller has a site of its own, and the others none.
            self._kept_to_itself.add(self._model.lookup.entity(function))
        self._trace(function, origins, (here, *onward), parameter, launches=launches)

    def _note(self, use: KernelUse) -> None:
        if use.launches:
            self._note_launcher(use.site.function)

    def _note_launcher(self, function: Declaration) -> None:
        self.launching_words.add(function.name)
        self.launching_files.add(function.file)

    def _trace(
        self,
        function: Declaration,
        origins: frozenset[Origin],
        chain: tuple[Step, ...],
        parameter: SinkParameter | None,
        *,
        launches: bool,
    ) -> bool:
        """Whether the function is given the kernel. The first step has `{}` for its name."""
        entity_of, is_given = self._model.lookup.entity, False
        for origin in sorted(origins, key=evidence_order):
            if isinstance(origin, FromKernel) and parameter:
                parameter.supplies.add(origin.kernel)
                parameter.supplies.update(map(entity_of, filter(None, [origin.getter])))
            if not isinstance(origin, FromInput | FromLambdaParameter | FromStatic):
                continue
            if isinstance(origin, FromInput):
                origin = widened(origin)
            name = name_of(self._model.lookup, function, origin, self._can_hold)
            here = Step(chain[0].path, chain[0].line, chain[0].text.replace("{}", name))
            sink = Sink(origin, name, (here, *chain[1:]), launches)
            if name and (
                not isinstance(origin, FromStatic) or self._is_filled(sink, function, parameter)
            ):
                is_given = True
                if parameter:
                    parameter.callers.add(entity_of(function))
                self._add_sink(function, sink)
        return is_given

    def _add_sink(self, function: Declaration, sink: Sink) -> None:
        entity = self._model.lookup.entity(function)
        known = self.sinks[entity].get(sink.source)
        if known and known.launches >= sink.launches:
            return
        self.sinks[entity][sink.source] = sink
        for targets in self._targets_with[entity]:
            self._open(targets, entity, sink)
        if isinstance(sink.source, FromInput) and (entity, "trails") not in self._done:
            self._done.add((entity, "trails"))
            is_private = not function.file.bit & self._model.scope.libraries
            fresh = [t for t in trails_to(self._model, function) if t not in self._trails]
            self._fresh_trails += fresh
            self._trails.update(() if is_private else fresh)

    def _is_filled(self, sink: Sink, reader: Declaration, parameter: SinkParameter | None) -> bool:
        """Whether another function stores a kernel that it is given in the static that is read."""
        assert isinstance(sink.source, FromStatic)
        model, static, fields = self._model, sink.source.static, sink.source.fields
        if not static.is_state or static.holder is reader or static.is_on_device or ANY in fields:
            return False
        self.readers_of[static].add(reader)
        if not reader.file.bit & model.scope.libraries:  # It only shows what its callees get.
            return False
        if (key := (static, fields, parameter, sink.launches)) not in self._done:
            self._done.add(key)
            files = model.scope.libraries & model.graph.seen_by(static.holder.file)
            for writer in model.reader.host_code_with(static.holder.name, files):
                text = f"`{writer.name}` stores `{{}}` in `{static.variable.name}`"
                chain = (step(writer.file, writer.token, text), *sink.chain)
                stored = without_guessed_handles(
                    model.flow.stored_in(writer, static, fields), fields
                )
                if self._trace(writer, stored, chain, parameter, launches=sink.launches):
                    self._done.add((static, fields))
        return (static, fields) in self._done

    def _can_hold(self, written: WrittenType, context: Declaration, fields: Fields) -> bool:
        """An object of a class may hold a kernel's address, and is one only through an operator."""
        lookup, typed = self._model.lookup, Typed(written, context)
        if is_raw_storage(typed):
            return True
        if fields == (ANY,):
            return may_contain_kernel(lookup, typed)
        if fields or written.is_function_pointer or "<" in written.words:
            return may_be_kernel(lookup, typed)
        classes = lookup.classes(typed) or ()
        if all(each.template_parameters for each in classes):
            return may_be_kernel(lookup, typed)
        return gives_out_parts(lookup, classes) and may_contain_kernel(lookup, typed)

    def _parameters_before(self, parameter: SinkParameter) -> Iterator[SinkParameter]:
        return (other for caller in parameter.callers for other in self._parameters_of[caller])

    def _supplied_to(self, parameter: SinkParameter) -> set[Entity]:
        for earlier in self._parameters_before(parameter):
            self._supplied.include(earlier)
        return parameter.supplies


def _passed_for(site: CallSite, given: FromInput) -> list[tuple[Expression, Fields]]:
    call = site.call
    if given.position != OBJECT or (given.fields and call.word in RUNTIME):
        found = positions_for(len(call.arguments), call.first_pack, given)
        return [(call.arguments[position], fields) for position, fields in found]
    if isinstance(call.callee, Member):
        return [(call.callee.base, given.fields)]
    is_object = not call.word or site.targets is not None
    return [(call.callee if is_object else THIS, given.fields)]
