"""What has to be shown to merge the copies of a constant.

Every name in its type and value is resolved, and is the same in every source. Its new symbol
meets no other, and no code counts on a copy of its own.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

from cccl_fix.analysis.kernels.runtime import SYMBOL_FUNCTIONS
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import (
    in_device_memory,
    is_only_declared,
    is_specialization,
    stays_internal,
    with_specializations,
)
from cccl_fix.analysis.odr.equivalence import OdrEquivalence
from cccl_fix.analysis.odr.symbol_flow import SymbolFlow
from cccl_fix.analysis.project.language import Language, language_of
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.project.toolkit_names import is_of_toolkit
from cccl_fix.analysis.safety.addresses import types_with_address
from cccl_fix.analysis.safety.attributes import unproven_attributes
from cccl_fix.analysis.safety.hiding import Hazards
from cccl_fix.analysis.safety.symbol_names import hazards_of_new_symbol
from cccl_fix.analysis.sema.lookup import Typed, type_of_variable
from cccl_fix.analysis.sema.value_types import is_plain
from cccl_fix.extract import queries
from cccl_fix.facts.code import Address, Element, variable_of
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import HOST_RDC


def has_to_stay_static(model: Model, constant: Declaration) -> bool:
    """For other compilers: in C, a constant that loses `static` is external."""
    return constant.may(Specifier.STATIC) and language_of(model, constant) is not Language.CXX


def hazards_of_merging(model: Model, constant: Declaration) -> Iterator[str]:
    """A fix to the macro that generates a constant reaches all that the macro generates."""
    macro = constant.generator
    uses = model.reader.written_by(macro) if macro else []
    siblings = [use for use in uses if use.kind == "variable"]
    every = dict.fromkeys([*with_specializations(model, constant), *siblings])
    yield from hazards_of_merging_all(model, every)


def hazards_of_merging_all(model: Model, constants: Iterable[Declaration]) -> Iterator[str]:
    for constant in constants:
        yield from model.shared(_Merging).hazards(constant)


def hazards_of_hiding_in_macro(model: Model, uses: Iterable[Declaration]) -> Iterator[str]:
    if any(stays_internal(model, use) for use in uses):
        yield "nvcc warns about the attribute on a use that stays internal"


def _are_copies(model: Model, first: SourceFile, second: SourceFile) -> bool:
    """Two copies of one header give equal values, if all that they include is alike too."""
    graph = model.graph

    def digests(files: int) -> list[int]:
        query = queries.code_digest(())
        return sorted(d for file in graph.members(files) for d in model.reader.ask(file, query))

    differing = graph.reach(first) ^ graph.reach(second)
    return digests(first.bit) == digests(second.bit) and (
        digests(differing & graph.reach(first)) == digests(differing & graph.reach(second))
    )


class _Merging:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._hazards = model.shared(Hazards)
        self._equivalence = OdrEquivalence(model)
        self._presumed_equivalence = OdrEquivalence(model, needs_evidence=True)

    def hazards(self, constant: Declaration) -> Iterator[str]:
        if stays_internal(self._model, constant):
            return
        name = f"`{constant.name}`"
        # Where the host has one object already, the language holds all sources to one value.
        specifiers = constant.specifiers
        is_one = specifiers.usually(Specifier.INLINE) & ~specifiers.usually(Specifier.STATIC)
        equivalence = self._presumed_equivalence if is_one & HOST_RDC else self._equivalence
        if reason := equivalence.reason(constant) or self._unshareable_type(constant):
            yield f"copies of {name} can differ between sources: {reason}"
        if twin := next(self._twins(constant), None):
            verb = "declares" if is_only_declared(twin) else "defines"
            yield f"{self._model.place(twin)} {verb} another `{constant.qualified_name}`"
        # The runtime knows only the variables that the host pass registers.
        if in_device_memory(constant) & HOST_RDC:
            yield from self._symbol_calls(constant)
        # Its host symbol stays as it is, and under RDC its device symbol had no fixed name.
        if not is_one & HOST_RDC:
            yield from self._hazards.of_lookup(constant)
            yield from hazards_of_new_symbol(self._model, constant)
            entity = self._model.lookup.entity(constant)
            if attribute := next(unproven_attributes(self._model, entity), ""):
                yield f"the attribute `{attribute}` of {name} may not suit an inline variable"
            is_number = is_plain(constant.type) and not constant.type.is_array  # It goes by value.
            if not is_number and (user := next(types_with_address(self._model, entity), None)):
                yield f"{name} gets hidden, and may be part of a type at {self._model.place(user)}"
        yield from self._hazards.of_scope(constant)
        yield from self._hazards.of_macros(constant)

    def _unshareable_type(self, constant: Declaration) -> str:
        facts = self._model.compiler.facts(constant)
        if facts and facts.type.category not in ("unknown", "dependent"):
            is_internal, is_mutable = facts.type.is_internal, facts.type.has_mutable_field
        else:
            written = type_of_variable(constant).type
            if not written.name or written.pointers or is_plain(written) or "std" in written.name:
                return ""
            if written.name[0] in constant.template_names:
                return ""
            lookup = self._model.lookup
            owners = lookup.classes(Typed(written, constant))
            if owners == [] and not lookup.declarations(written.name, constant):
                if is_of_toolkit(self._model, written.name[0], constant.file):
                    return ""
                return f"its type `{'::'.join(written.name)}` is not in the code read"
            is_internal = any(owner.is_in_unnamed_namespace for owner in owners or ())
            family = (part for owner in owners or () for part in lookup.family(owner))
            is_mutable = any(self._model.reader.has_in_body(part, "mutable") for part in family)
        if is_internal:
            return "its type has internal linkage"
        return "its type has a mutable member" if is_mutable else ""

    def _twins(self, constant: Declaration) -> Iterator[Declaration]:
        """Other variables that would become the same symbol."""
        for other in self._model.reader.named(constant.name, "variable"):
            if other.kind != "variable" or other.scope != constant.scope:
                continue
            if is_only_declared(other) and not self._may_import(other.file, constant.file):
                continue
            if is_specialization(other) or is_specialization(constant):
                continue
            if other.file is not constant.file and all(
                map(self._is_beside_main, (other, constant))
            ):
                continue
            if other.file is constant.file:
                is_twin = other.token.start != constant.token.start and not other.excludes(constant)
            else:
                is_twin = not self._model.shared(_are_copies, other.file, constant.file)
            is_external = not other.is_in_unnamed_namespace
            if is_twin and is_external and other.presence.maybe & constant.presence.maybe:
                yield other

    def _may_import(self, file: SourceFile, home: SourceFile) -> bool:
        """Whether an `extern` in the file asks for another variable, and may get this one."""
        if file.bit & self._model.graph.compiled_with(home):
            return False
        return (
            file.is_header
            or home.is_header
            or self._model.shared(Sharing).may_be_linked(file, home)
        )

    def _is_beside_main(self, variable: Declaration) -> bool:
        """No program has two sources that define `main`."""
        return not variable.file.is_header and self._model.scope.defines_main(variable.file)

    def _symbol_calls(self, constant: Declaration) -> Iterator[str]:
        name = f"`{constant.name}`"
        if user := self._given_to_symbol_calls.get(constant.qualified_name):
            place = self._model.place(user)
            yield f"{place} hands {name} to a cuda*Symbol* call, which would reach every source"
        elif user := next(self._host_users(constant), None):
            place = self._model.place(user)
            yield f"{place} hands {name} on in host code, where it may reach a cuda*Symbol* call"

    def _host_users(self, constant: Declaration) -> Iterator[Declaration]:
        """The host has little use for a device variable, other than to name it to the runtime."""
        model = self._model
        if constant.may(Specifier.CONSTEXPR):
            return
        if not (model.reader.files_with(SYMBOL_FUNCTIONS) or self._lacks_dependencies):
            return
        for user in model.reader.mentioning(
            constant.name, within=model.graph.seen_by(constant.file)
        ):
            if user is constant or device_targets(user) or in_device_memory(user):
                continue
            body = model.reader.body(user)
            read = {access.base for access in body.accesses if isinstance(access, Element)}
            read -= {
                variable_of(access.of) for access in body.accesses if isinstance(access, Address)
            }
            read.update(name for each in body.lambdas if each.is_device for name in each.names)
            names = (n for n in body.names if n.parts[-1] == constant.name and n not in read)
            if any(constant in model.lookup.declarations(name.parts, user) for name in names):
                yield user

    @cached_property
    def _lacks_dependencies(self) -> bool:
        return bool(self._model.project.missing_dependencies())

    @cached_property
    def _given_to_symbol_calls(self) -> dict[str, Declaration]:
        """By qualified name, each with the function that names it."""
        found = self._model.shared(SymbolFlow).calls_by_variable
        return {variable.qualified_name: calls[0].function for variable, calls in found.items()}
