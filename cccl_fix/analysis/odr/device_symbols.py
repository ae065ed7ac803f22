"""The device variables of which each source has a copy, and the code that picks among those."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import combinations

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.lowering import may_return_reference
from cccl_fix.analysis.kernels.runtime import SYMBOL_FUNCTIONS
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import is_const
from cccl_fix.analysis.odr.header_definitions import is_device_variable
from cccl_fix.analysis.odr.symbol_flow import SymbolCall, SymbolFlow
from cccl_fix.analysis.odr.writes import (
    accumulates,
    lets_write_through,
    may_write,
    only_sets,
    seeds,
)
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.linkage import has_vague_linkage
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets, is_host_code
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import HOST, NVCC
from cccl_fix.workspace.linking import Linking

_STARTS_AS_ZERO = re.compile(r"[^={]*+[={](?:[\s{},;]|0[0.]*+[uUlLfF]*+|false|nullptr|NULL|(?!))*+")


class SymbolCopies:
    """Such a variable in a header, which kernels write or host code hands to the runtime."""

    def __init__(self, model: Model, variable: Declaration, calls: list[SymbolCall]) -> None:
        self._model = model
        self._within = model.graph.seen_by(variable.file)
        self._is_header = model.shared(Sharing).acts_as_header
        self.variable = variable
        self.calls = calls

    @cached_property
    def accessors(self) -> list[Declaration]:
        """The host functions that lead to their source's copy, the nearest first."""
        return self._with_users(self._host_code)

    @cached_property
    def readers(self) -> list[Declaration]:
        """The device code that names it, and the functions that call or launch that."""
        return self._with_users(self._device_code)

    @cached_property
    def merged(self) -> list[Declaration]:
        """Those of either kind of which the linker keeps one source's copy for all."""
        return [d for d in dict.fromkeys(self.accessors + self.readers) if self._is_merged(d)]

    def culprits(self) -> list[Declaration]:
        """The merged host functions and kernels that name it, or else the nearest one."""
        is_shared = self._model.shared(Sharing).is_shared
        found = [d for d in self.merged if is_host_code(d) or d.may(Specifier.KERNEL)]
        found = [function for function in found if is_shared(function.file)]
        naming = [function for function in found if function in self._host_code]
        kernels = [function for function in found if function.may(Specifier.KERNEL)]
        return naming or kernels or found[:1]

    @cached_property
    def kernels(self) -> list[Entity]:
        """Those that reach it."""
        found = (d for d in self.readers if d.may(Specifier.KERNEL))
        return list(dict.fromkeys(map(self._model.lookup.entity, found)))

    def carries_values(self) -> bool:
        """Between functions that may come from two sources. Any copy will do as scratch space."""
        if self._host_code or self.unset_reader:
            return True
        if len(self.kernels) < 2:
            return False
        launchers = [set(self._users_of(kernel)) for kernel in self.kernels]
        merged = [self._is_merged(kernel.first) for kernel in self.kernels]
        if not any(merged):
            return len(set[Declaration]().union(*launchers)) > 1
        # One plain launcher instantiates all in each source, so the linker takes all from one.
        is_one_launcher = len(launchers[0]) == 1 and all(each == launchers[0] for each in launchers)
        return not (all(merged) and is_one_launcher and not launchers[0].pop().is_templated)

    @cached_property
    def unset_reader(self) -> Declaration | None:
        """Code in a source that relies on a write which only another source makes."""
        naming = [*self._device_code, *self._direct_host_code]
        setters = [each for each in naming if only_sets(self._model, each, self.variable)]
        readers = [each for each in naming if each not in setters]
        for use in self.calls:
            words = {use.call.word} if use.writes else self._runtime_words(use)
            if use.writes or "cudaGetSymbolAddress" in words:  # Anyone may write to an address.
                setters.append(use.function)
            if not use.writes and words != {"cudaGetSymbolSize"}:
                readers.append(use.function)
        reading = [d for d in self._with_users(readers) if not self._is_header(d.file)]
        setting = self._sources_of(setters)
        writing = setting | self._sources_of(filter(self._is_writer, naming))
        model, variable = self._model, self.variable
        seeding = setting | self._sources_of(d for d in naming if seeds(model, d, variable))
        counting = self._sources_of(d for d in naming if accumulates(model, d, variable))
        # Even a count needs the value that such a source sets in vain.
        in_vain = setting - {reader.file for reader in reading}
        may_be_linked = self._model.shared(Sharing).may_be_linked
        for reader in (each for each in reading if each.file not in setting):
            if reader.file in seeding or reader.file in counting:
                others = in_vain
            else:  # An update, as of a generator, needs a seed of its own.
                others = seeding if reader.file in writing else writing
            if any(may_be_linked(reader.file, source) for source in others):
                return reader
        return None

    def _runtime_words(self, use: SymbolCall) -> set[str]:
        """The runtime's functions that a call is, or leads to through wrappers."""
        model = self._model

        def inner(outer: SymbolCall) -> Iterator[SymbolCall]:
            for callee in model.calls.targets(outer.call, outer.function).definitions:
                yield from (SymbolCall(callee, c, False) for c in model.reader.body(callee).calls)

        return {each.call.word for each in closure([use], inner)} & SYMBOL_FUNCTIONS.keys()

    def _sources_of(self, functions: Iterable[Declaration]) -> set[SourceFile]:
        return {d.file for d in self._with_users(list(functions)) if not self._is_header(d.file)}

    def is_reached_twice(self) -> bool:
        """Whether code in two sources of one program leads to it."""
        users = (d.file for d in self.accessors + self.readers if not self._is_header(d.file))
        may_be_linked = self._model.shared(Sharing).may_be_linked
        return any(may_be_linked(*pair) for pair in combinations(dict.fromkeys(users), 2))

    def has_default(self) -> bool:
        """Whether a copy can be of use that nothing wrote. Zero is what any variable starts as."""
        variable = self.variable
        rest = variable.file.code[variable.token.end : variable.last_token.end]
        return variable.is_definition and not _STARTS_AS_ZERO.fullmatch(rest)

    def can_differ(self) -> bool:
        """Any copy of a table that keeps its initial value will do."""
        if not self.variable.is_definition or any(map(self._is_write, self.calls)):
            return True
        return any(map(self._is_writer, [*self._device_code, *self._direct_host_code]))

    def _is_write(self, use: SymbolCall) -> bool:
        if use.writes or use.call.word != "cudaGetSymbolAddress":
            return use.writes
        address = code.variable_of(use.call.arguments[0])
        return address is not None and lets_write_through(self._model, use.function, address)

    def _is_writer(self, function: Declaration) -> bool:
        is_writable = not self.variable.may(Specifier.CONSTANT_MEMORY)
        return is_writable and may_write(self._model, function, self.variable)

    @cached_property
    def _host_code(self) -> list[Declaration]:
        """That which names it."""
        return [*(call.function for call in self.calls), *self._getters, *self._direct_host_code]

    @cached_property
    def _getters(self) -> list[Declaration]:
        """The host functions that may hand it to those calls."""
        users = filter(is_host_code, self._users) if self.calls else ()
        indirect = (d for d in users if d.type.pointers or may_return_reference(d.type))
        return [
            function
            for function in indirect
            for name in map(code.variable_of, self._model.reader.body(function).returns)
            if name and not name.local and name.parts[-1] == self.variable.name
        ]

    @cached_property
    def _direct_host_code(self) -> list[Declaration]:
        """It needs no runtime call to reach a `__managed__` variable."""
        is_managed = self.variable.may(Specifier.OTHER_MEMORY)
        return list(filter(is_host_code, self._users)) if is_managed else []

    @cached_property
    def _device_code(self) -> list[Declaration]:
        """A field's initializer runs wherever an object is made."""
        return [user for user in self._users if device_targets(user) or user.is_field]

    @cached_property
    def _users(self) -> list[Declaration]:
        return self._users_of(self._model.lookup.entity(self.variable))

    def _users_of(self, entity: Entity) -> list[Declaration]:
        return [use.user for use in self._model.calls.uses(entity, self._within, NVCC)]

    def _with_users(self, functions: list[Declaration]) -> list[Declaration]:
        return self._model.calls.with_indirect_users(
            functions, self._within, NVCC, lambda used: self._is_header(used.file)
        )

    def _is_merged(self, function: Declaration) -> bool:
        is_lambda = function.is_closure and (function.may(Specifier.INLINE) or function.template)
        if not (function.kind == "function" or is_lambda) or not self._is_header(function.file):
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


def symbol_copies(model: Model) -> list[SymbolCopies]:
    sharing = model.shared(Sharing)
    calls = model.shared(SymbolFlow).calls_by_variable
    found = (
        SymbolCopies(model, variable, calls.get(variable, []))
        for variable in dict.fromkeys([*calls, *_writable_variables(model)])
        if sharing.acts_as_header(variable.file) and sharing.is_beyond_tests(variable.file)
        if _is_per_source(model, variable)
    )
    return [copies for copies in found if copies.can_differ() and copies.carries_values()]


def _writable_variables(model: Model) -> Iterator[Declaration]:
    words = model.reader.index.parser.shared(queries.device_variable_words)
    headers = model.graph.headers | model.shared(Sharing).shared_sources
    headers &= model.graph.reach_of(model.graph.members(model.scope.reported))
    found = model.reader.search(queries.writable_device_variables(), words, headers)
    return (variable for variable in found if not is_const(model, variable))
