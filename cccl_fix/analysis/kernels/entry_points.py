"""Which calls enter the CUDA runtime with a kernel, going by the tables and the configuration."""

from functools import cached_property

from cccl_fix.analysis.dataflow.paths import HANDLE
from cccl_fix.analysis.kernels.runtime import HANDLE_SETTINGS, LIBRARY_HELPERS, RUNTIME, EntryPoint
from cccl_fix.analysis.sema.call_graph import CallGraph
from cccl_fix.analysis.sema.lookup import Lookup
from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.facts.code import Call, Member
from cccl_fix.facts.declarations import Declaration

_TOOLKIT = RUNTIME | {
    name: EntryPoint(position, (HANDLE,), configures=True)
    for name, position in HANDLE_SETTINGS.items()
}


class EntryPoints:
    def __init__(self, reader: Reader, lookup: Lookup, calls: CallGraph) -> None:
        self._reader = reader
        self._lookup = lookup
        self._calls = calls
        configured = reader.project.config.launch_functions
        self._configured = {name: EntryPoint(at, launches=True) for name, at in configured.items()}

    @cached_property
    def by_word(self) -> dict[str, EntryPoint]:
        tables = _TOOLKIT | self._helpers | self._configured
        return {name.rsplit("::")[-1]: entry for name, entry in tables.items()}

    def of(self, call: Call, caller: Declaration) -> EntryPoint | None:
        if call.word not in self.by_word:
            return None
        if call.word in _TOOLKIT and not isinstance(call.callee, Member):
            return _TOOLKIT[call.word]
        scope = self._scope_of(call, caller)
        for name, entry in self._configured.items():
            if _is_named(name, call, scope) or (not scope and name.endswith(f"::{call.word}")):
                return entry
        for name, entry in self._helpers.items():
            if _is_named(name, call, scope) and not self._calls.targets(call, caller).entities:
                return entry
        return None

    def _scope_of(self, call: Call, caller: Declaration) -> tuple[str, ...]:
        if isinstance(call.callee, Member):
            typed = self._lookup.type_of(call.callee.base, caller)
            return typed.type.name if typed else ("",)
        return call.name.parts[:-1] if call.name else ()

    @cached_property
    def _helpers(self) -> dict[str, EntryPoint]:
        return {name: entry for name, entry in LIBRARY_HELPERS.items() if not self._is_read(name)}

    def _is_read(self, helper: str) -> bool:
        """Whether the class of a library's helper is in the code read, or else is used nowhere."""
        owner, is_member, _ = helper.partition("::")
        reader = self._reader
        return bool(is_member and (not reader.files_with([owner]) or reader.named(owner, "type")))


def _is_named(name: str, call: Call, scope: tuple[str, ...]) -> bool:
    *wanted, word = name.split("::")
    is_free = not wanted and not isinstance(call.callee, Member)
    return word == call.word and (is_free or scope[-1:] == tuple(wanted[-1:]))
