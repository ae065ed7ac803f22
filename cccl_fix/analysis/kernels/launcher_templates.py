"""The templates that lead to a kernel template's name. Any other function instantiates its own."""

from collections import defaultdict
from collections.abc import Iterator

from cccl_fix.analysis.dataflow.fixpoint import Solver, closure, solved
from cccl_fix.analysis.kernels.constructions import destructors
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.facts.code import Call, Member, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType
from cccl_fix.preprocess.targets import ANY_HOST


class LauncherTemplates(Solver):
    """Thousands may call a launcher, so they are found by their words, and read only on demand."""

    def __init__(self, model: Model, within: int, kernel_names: set[str]) -> None:
        super().__init__()
        self._model = model
        self._within = within
        self._kernel_names = kernel_names
        self._holding: dict[Declaration, list[Declaration]] = {}
        naming = (
            each for word in sorted(kernel_names) for each in self._templates_with(word, within)
        )
        self._own = {each: named for each in naming if (named := self.kernels_named_in(each))}
        self._candidates = dict.fromkeys(closure(self._own, self._possible_callers))
        self.words: dict[str, int] = defaultdict(int)
        """The names that one may have, each with the files that can call it."""
        for each in self._candidates:
            for written in self._named_for(each):
                self.words[written.name] |= model.graph.seen_by(written.file)

    def launched_by(self, call: Call, caller: Declaration) -> set[str]:
        """The names of the kernel templates that a call surely leads to."""
        return {name for callee in self._callees(call, caller) for name in self._launched(callee)}

    @solved
    def _launched(self, function: Declaration) -> set[str]:
        for call in self._model.reader.body(function).calls:
            for callee in self._callees(call, function):
                self.include(self._launched, callee)
        return self._own.get(function, set())

    def _callees(self, call: Call, caller: Declaration) -> list[Declaration]:
        model, callee = self._model, call.callee
        if call.word not in self.words:
            return []
        if isinstance(callee, Member) and not model.lookup.type_of(callee.base, caller):
            return []
        targets = model.calls.targets(call, caller)
        known = (each for each in targets.definitions if each in self._candidates)
        found = [each for each in known if targets.is_certain or self._is_given(each, caller)]
        others = (*self._implied(call, caller), *self._constants_named(call, caller))
        return [*found, *(d for d in others if d in self._candidates)]

    def _constants_named(self, call: Call, caller: Declaration) -> list[Declaration]:
        """A trait may hold the kernel that is launched."""
        if not call.launch or not isinstance(call.callee, Name) or call.callee.local:
            return []
        found = self._model.lookup.declarations(call.callee.parts, caller)
        return [each for each in found if each.kind == "variable"]

    def _is_given(self, method: Declaration, caller: Declaration) -> bool:
        """Whether its class is a default of the caller's template, or is named with the caller."""
        model, owner = self._model, self._model.lookup.class_of(method)
        if owner is None or not caller.is_templated:
            return False
        within = model.graph.seen_by(owner.file) & model.graph.seen_by(caller.file)
        around = [each for each in caller.lineage() if each.template_parameters]
        heads = (each.tokens[: each.specifiers_start] for each in around)
        if any(token.text == owner.name for head in heads for token in head):
            return True
        users = set(model.reader.mentioning(owner.name, within=within)) - {caller, *around}
        names = (each.name for each in around)
        return any(users.intersection(model.reader.mentioning(n, within=within)) for n in names)

    def _implied(self, call: Call, caller: Declaration) -> Iterator[Declaration]:
        """To make an object is to use its destructor, and the caller may call the object too."""
        model = self._model
        if not isinstance(call.callee, Name):
            return
        for owner in model.lookup.classes(Typed(WrittenType(call.callee.parts), caller)) or ():
            yield from destructors(model, owner)
            for other in model.calls.calls_in(caller, ""):
                targets = model.calls.targets(other, caller)
                yield from (d for d in targets.definitions if model.lookup.class_of(d) is owner)

    def _named_for(self, function: Declaration) -> list[Declaration]:
        """What its users write: its own name, or that of a class whose objects run it."""
        owner = self._model.lookup.class_of(function)
        if owner is None or function.name not in ("operator()", owner.name, f"~{owner.name}"):
            return [function]
        if owner not in self._holding:
            self._holding[owner] = closure([owner], self._holders)
        holders = self._holding[owner]
        if function.name == f"~{owner.name}":
            return holders
        return [owner, *(each for each in holders if each.kind == "alias")]

    def _holders(self, part: Declaration) -> Iterator[Declaration]:
        within = self._within & self._model.graph.seen_by(part.file)
        for user in self._model.reader.mentioning(part.name, in_head=True, within=within):
            holder = user.owner if user.is_field else user
            if holder and holder.kind in ("class", "alias") and holder.name:
                yield holder

    def kernels_named_in(self, function: Declaration, targets: int = ANY_HOST) -> set[str]:
        """The kernel templates that have no explicit instantiation."""
        model, body = self._model, self._model.reader.body(function, targets)
        names = (name for name in body.names if name.parts[-1] in self._kernel_names)
        named = (kernel for name in names for kernel in model.kernels.named_by(name, function))
        return {k.first.name for k in named if k.first.is_templated and not k.instantiations}

    def _possible_callers(self, launcher: Declaration) -> Iterator[Declaration]:
        for named in self._named_for(launcher):
            within = self._within & self._model.graph.seen_by(named.file)
            yield from self._templates_with(named.name, within)

    def _templates_with(self, word: str, within: int) -> Iterator[Declaration]:
        reader = self._model.reader
        found = reader.host_code_with(word, within)
        if word in self._kernel_names:
            variables = reader.variables_with(word, within)
            found = [*found, *(d for d in variables if d.is_static_variable and d.is_definition)]
        return (each for each in found if each.is_templated and each.template != "specialization")
