"""The device variables of which each source has a copy, and the code that picks among those."""

from collections.abc import Iterator
from functools import cached_property

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.header_definitions import is_device_variable
from cccl_fix.analysis.odr.symbol_flow import SymbolCall, SymbolFlow
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.linkage import has_vague_linkage
from cccl_fix.facts.code import variable_of
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets, is_host_code
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.targets import HOST, NVCC
from cccl_fix.workspace.linking import Linking


class SymbolCopies:
    """Such a variable in a header, which host code hands to the runtime."""

    def __init__(self, model: Model, variable: Declaration, calls: list[SymbolCall]) -> None:
        self._model = model
        self._within = model.graph.seen_by(variable.file)
        self.variable = variable
        self.calls = calls

    @cached_property
    def accessors(self) -> list[Declaration]:
        """The functions that lead to a runtime call on their source's copy, the nearest first."""
        return self._with_users([call.function for call in self.calls])

    @cached_property
    def readers(self) -> list[Declaration]:
        """The device code that names it, and the functions that call or launch that."""
        return self._with_users(self._device_code)

    @cached_property
    def merged(self) -> list[Declaration]:
        """Those of either kind of which the linker keeps one source's copy for all."""
        return [d for d in dict.fromkeys(self.accessors + self.readers) if self._is_merged(d)]

    def culprits(self) -> list[Declaration]:
        """The merged functions that name it, or else the nearest one in host code."""
        is_shared = self._model.shared(Sharing).is_shared
        found = [d for d in self.merged if is_host_code(d) and is_shared(d.file)]
        naming = {call.function for call in self.calls}
        return [function for function in found if function in naming] or found[:1]

    def unset_reader(self) -> Declaration | None:
        """Code in a source that relies on a write which only another source makes."""
        writing = dict.fromkeys(d.file for d in self.accessors if not d.file.is_header)
        may_be_linked = self._model.shared(Sharing).may_be_linked
        for reader in self.readers:
            is_unset = not reader.file.is_header and reader.file not in writing
            if is_unset and any(may_be_linked(reader.file, source) for source in writing):
                return reader
        return None

    def has_value_of_its_own(self) -> bool:
        """Whether a copy can be of use that the host never wrote."""
        return self.variable.is_definition or self._is_written_on_device()

    def can_differ(self) -> bool:
        """Any copy of a table that keeps its initial value will do."""
        is_written = any(call.writes for call in self.calls) or self._is_written_on_device()
        return is_written or not self.variable.is_definition

    def _is_written_on_device(self) -> bool:
        if self.variable.may(Specifier.CONSTANT_MEMORY):
            return False
        for function in self._device_code:
            body = self._model.reader.body(function, NVCC)
            changed = [assignment.target for assignment in body.assignments]
            changed += [argument for call in body.calls for argument in call.arguments]
            names = filter(None, (variable_of(expression) for expression in changed))
            if any(name.parts[-1] == self.variable.name for name in names):
                return True
        return False

    @cached_property
    def _device_code(self) -> list[Declaration]:
        uses = self._model.calls.uses(self._model.lookup.entity(self.variable), self._within, NVCC)
        return [use.user for use in uses if device_targets(use.user)]

    def _with_users(self, functions: list[Declaration]) -> list[Declaration]:
        return self._model.calls.with_indirect_users(
            functions, self._within, NVCC, lambda used: used.file.is_header
        )

    def _is_merged(self, function: Declaration) -> bool:
        if function.kind != "function" or not function.file.is_header:
            return False
        entity = self._model.lookup.entity(function)
        return has_vague_linkage(entity) and not _may_be_internal(entity)


def _may_be_internal(entity: Entity) -> bool:
    return any(d.is_internal or d.unknown_macros for d in entity.declarations)


def _is_per_source(model: Model, variable: Declaration) -> bool:
    """Without RDC, that is so of every device variable that a header defines."""
    if not is_device_variable(model, variable) or variable.unknown_macros:
        return False
    if variable.is_internal:
        return True
    specifiers, sharing = variable.specifiers, model.shared(Sharing)
    is_one = (specifiers.maybe(Specifier.EXTERN) | specifiers.maybe(Specifier.INLINE)) & HOST
    is_compiled = sharing.usual_targets(variable.file, variable.token.start) & HOST
    return bool(is_compiled and not is_one) and sharing.linking(variable.file) < Linking.RDC


def symbol_copies(model: Model) -> Iterator[SymbolCopies]:
    is_beyond_tests = model.shared(Sharing).is_beyond_tests
    for variable, calls in model.shared(SymbolFlow).calls_by_variable.items():
        file = variable.file
        if file.is_header and is_beyond_tests(file) and _is_per_source(model, variable):
            copies = SymbolCopies(model, variable, calls)
            if copies.can_differ():
                yield copies
