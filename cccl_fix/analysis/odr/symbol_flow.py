"""Where device symbols go: into `cudaMemcpyToSymbol` and its kin."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from cccl_fix.analysis.dataflow.call_sites import CallSite, Trail
from cccl_fix.analysis.dataflow.origins import FromStatic
from cccl_fix.analysis.dataflow.paths import Fields
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.kernels.runtime import SYMBOL_FUNCTIONS, EntryPoint
from cccl_fix.analysis.kernels.sinks import KernelUse
from cccl_fix.analysis.model import Model
from cccl_fix.facts import code
from cccl_fix.facts.code import Call
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType


class SymbolCall(NamedTuple):
    function: Declaration
    call: Call
    writes: bool


class SymbolFlow(PointerFlow):
    """The flow of kernel pointers, from other entry points. A use that "launches" here writes."""

    def __init__(self, model: Model) -> None:
        self._calls_by_variable: dict[Declaration, dict[SymbolCall, None]] = defaultdict(dict)
        super().__init__(model)

    @cached_property
    def calls_by_variable(self) -> dict[Declaration, list[SymbolCall]]:
        """The calls that name a variable and lead to the runtime, those in programs too."""
        self._follow_in_programs([*map(Trail.of_word, SYMBOL_FUNCTIONS), *self._trails])
        return {variable: list(calls) for variable, calls in self._calls_by_variable.items()}

    def _entry_words(self) -> list[str]:
        return sorted(SYMBOL_FUNCTIONS)

    def _entry_point(self, site: CallSite) -> EntryPoint | None:
        word = site.call.word
        if word not in SYMBOL_FUNCTIONS or isinstance(site.call.callee, code.Member):
            return None
        return EntryPoint(SYMBOL_FUNCTIONS[word], launches="ToSymbol" in word)

    def _note(self, use: KernelUse) -> None:
        function, name = use.site.function, code.variable_of(use.value)
        if name and not name.local and "::".join(name.parts) in function.template_names:
            reason = f"cannot follow a symbol through the template parameter `{name.parts[0]}`"
            self._model.reader.note(function, reason, name.tokens[0])
        statics = (o.static for o in use.origins if isinstance(o, FromStatic))
        variables = (static.holder for static in statics if not static.function)
        for variable in sorted(variables, key=lambda d: (d.file.index, d.token.start)):
            call = SymbolCall(use.site.function, use.site.call, use.launches)
            self._calls_by_variable[variable][call] = None

    def _can_hold(self, written: WrittenType, context: Declaration, fields: Fields) -> bool:
        """A symbol of any type is passed by reference."""
        is_indirect = written.is_reference or "&" in written.words or written.pointers
        return bool(is_indirect) or super()._can_hold(written, context, fields)
