"""The templates that launch kernel templates. Any other function instantiates its own."""

from collections import defaultdict
from collections.abc import Iterator

from cccl_fix.analysis.dataflow.fixpoint import Solver, closure, solved
from cccl_fix.analysis.kernels.runtime import RUNTIME
from cccl_fix.analysis.model import Model
from cccl_fix.facts.code import Call, Member
from cccl_fix.facts.declarations import Declaration

_LAUNCH_WORDS = ("<<<", *(word for word, entry in RUNTIME.items() if entry.launches))


class LauncherTemplates(Solver):
    """Thousands may call a launcher, so they are found by their words, and read only on demand."""

    def __init__(self, model: Model, within: int, kernel_names: set[str]) -> None:
        super().__init__()
        self._model = model
        self._within = within
        self._kernel_names = kernel_names
        words = _LAUNCH_WORDS if kernel_names else ()
        launching = (function for word in words for function in self._templates_with(word, within))
        self._own = {each: named for each in launching if (named := self._kernels_named_in(each))}
        self._candidates = dict.fromkeys(closure(self._own, self._possible_callers))
        self.words: dict[str, int] = defaultdict(int)
        """The names that one may have, each with the files that can call it."""
        for each in self._candidates:
            self.words[each.name] |= model.graph.seen_by(each.file)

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
        return [d for d in targets.definitions if targets.is_certain and d in self._candidates]

    def _kernels_named_in(self, function: Declaration) -> set[str]:
        model = self._model
        names = (n for n in model.reader.body(function).names if n.parts[-1] in self._kernel_names)
        named = (kernel for name in names for kernel in model.kernels.named_by(name, function))
        return {k.first.name for k in named if k.first.is_templated and not k.instantiations}

    def _possible_callers(self, launcher: Declaration) -> Iterator[Declaration]:
        within = self._within & self._model.graph.seen_by(launcher.file)
        return self._templates_with(launcher.name, within)

    def _templates_with(self, word: str, within: int) -> Iterator[Declaration]:
        found = self._model.reader.host_code_with(word, within)
        return (each for each in found if each.is_templated and each.template != "specialization")
