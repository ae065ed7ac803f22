"""Where device symbols go: into `cudaMemcpyToSymbol` and its kin."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import follow_callers
from cccl_fix.analysis.kernels.pointers import Flow, KernelUse
from cccl_fix.analysis.kernels.runtime import SYMBOL_FUNCTIONS, EntryPoint
from cccl_fix.analysis.origins import Origin
from cccl_fix.facts import code
from cccl_fix.facts.code import Call
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType


class SymbolCall(NamedTuple):
    function: Declaration
    call: Call
    writes: bool


class SymbolFlow(Flow):
    """The flow of kernel pointers, from other entry points. A use that "launches" here writes."""

    def _follow_entry_points(self) -> None:
        self.entry_words = {
            word: EntryPoint(at, launches="ToSymbol" in word)
            for word, at in SYMBOL_FUNCTIONS.items()
        }
        self._calls_by_variable: dict[Declaration, dict[SymbolCall, None]] = defaultdict(dict)
        model = self._model
        follow_callers(model.reader, sorted(self.entry_words), self._learn, model.scope.libraries)

    @cached_property
    def calls_by_variable(self) -> dict[Declaration, list[SymbolCall]]:
        """The calls that name a variable and lead to the runtime, those in programs too."""
        self.learn_from_programs([*self.entry_words, *self._sink_words])
        return {variable: list(calls) for variable, calls in self._calls_by_variable.items()}

    def uses_in_call(self, call: Call, function: Declaration) -> Iterator[KernelUse]:
        return iter(()) if call.launch else super().uses_in_call(call, function)

    def entry_point(self, call: Call, function: Declaration) -> EntryPoint | None:
        return None if isinstance(call.callee, code.Member) else self.entry_words.get(call.word)

    def _follow_detours(self, function: Declaration) -> None:
        """Those concern kernels."""

    def _record(self, function: Declaration, use: KernelUse, origin: Origin) -> bool:
        if isinstance(origin.source, Declaration):
            found = SymbolCall(function, use.call, use.launches)
            self._calls_by_variable[origin.source][found] = None
        return super()._record(function, use, origin)

    def _could_be_address(self, written: WrittenType, context: Declaration) -> bool:
        """A symbol of any type is passed by reference."""
        is_indirect = written.is_reference or "&" in written.words or written.pointers
        return bool(is_indirect) or super()._could_be_address(written, context)
