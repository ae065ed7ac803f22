"""What has to be shown before `static` stands in for hiding.

All that hiding takes, and that only one source knows the entity. A kernel template in a header may
also take a project's own macro that means `static`, if no source needs another's copy.
"""

from collections.abc import Iterator
from functools import cached_property

from cccl_fix.analysis.kernels.interposition import Exposure
from cccl_fix.analysis.kernels.launch_state import SetUps
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.device_symbols import symbol_copies
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.project.scripts import Scripts
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.linkage import can_be_static
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.targets import NVCC
from cccl_fix.preprocess.tokens import Token


class InternalLinkage:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._verdicts: dict[Exposure, bool] = {}

    def is_harmless(self, exposure: Exposure) -> bool:
        if exposure not in self._verdicts:
            self._verdicts[exposure] = self._judge(exposure)
        return self._verdicts[exposure]

    def of_kernel_in_header(self, kernel: Entity) -> Iterator[str]:
        """Why `static` is not shown to be safe on one that each includer would define again."""
        model, sharing = self._model, self._model.shared(Sharing)
        for file in dict.fromkeys(declaration.file for declaration in kernel.declarations):
            sources = model.graph.seen_by(file) & ~model.graph.headers
            if sources.bit_count() != 1 or sharing.is_public(file):
                yield (
                    "`static` gives each source a kernel of its own, so none may compare its "
                    "address with another's, or rely on another's `cudaFuncSetAttribute`"
                )
            elif model.scope.runtime_compiled.may_be(file):
                yield "the file may be handed to NVRTC, which finds a kernel by its name"

    def _judge(self, exposure: Exposure) -> bool:
        model, entity = self._model, exposure.entity
        first = entity.first
        is_written_out = not any(d.generator or d.qualifiers for d in entity.declarations)
        if not (can_be_static(entity) and is_written_out and entity.definitions):
            return False
        if entity.may(Specifier.STATIC) or entity.may(Specifier.HIDDEN) or any(exposure.hazards()):
            return False
        if model.scope.runtime_compiled.may_be(first.file):  # Its kernels are found by name.
            return False
        # It may be this function, with its types spelled another way.
        if model.lookup.undefined_functions(first.name).get(first.scope):
            return False
        if is_private_to_source(model, entity):
            if model.shared(Scripts).may_generate_user(first):
                return False
            return first.is_templated or self._is_always_used(entity)
        is_kernel_template = first.is_templated and entity.may(Specifier.KERNEL)
        return is_kernel_template and not exposure.partners() and self._copies_are_alike(entity)

    def _is_always_used(self, entity: Entity) -> bool:
        """Compilers warn about a static function that only an unused template names."""
        first, reader = entity.first, self._model.reader
        given = first.file.conditions_at(first.token.start)
        return any(
            name.parts[-1] == first.name
            and first.file.conditions_at(name.tokens[0].start) <= given
            and self._names_only(entity, name.parts, user)
            and not self._may_be_dropped(name.tokens[0], user)
            for user in reader.host_code_with(first.name, first.file.bit)
            if not user.is_templated and user not in entity.declarations
            for name in reader.body(user).names
        )

    def _may_be_dropped(self, token: Token, user: Declaration) -> bool:
        """Whether it comes through a macro that another build defines in another way."""
        around = self._model.reader.ask(user.file, queries.macros_around(user, token.start))
        used = [*(use.text for use in around), *([token.macro.name] if token.macro else [])]
        return any(self._model.project.macros.named(name)[1:] for name in used)

    def _names_only(self, entity: Entity, parts: tuple[str, ...], user: Declaration) -> bool:
        found = self._model.lookup.declarations(parts, user)
        return bool(found) and set(found) <= set(entity.declarations)

    def _copies_are_alike(self, kernel: Entity) -> bool:
        """A setting, or a variable that it reaches, would set one source's copy apart."""
        reader = self._model.reader
        if kernel in self._configured:
            return False
        if any(kernel in copies.kernels for copies in self._model.shared(symbol_copies)):
            return False
        # Set-ups in tests and examples are not followed.
        if reader.files_with([kernel.first.name]) & self._configuring_programs:
            return False
        variables = (v for d in kernel.definitions for v in reader.body(d, NVCC).locals)
        return not any(v.is_static and not (v.is_constexpr or v.type.is_const) for v in variables)

    @cached_property
    def _configured(self) -> set[Entity]:
        model, kernels = self._model, set[Entity]()
        for function, calls in model.shared(SetUps).calls.items():
            for set_up in (each for each in calls.values() if each.configures):
                kernels |= set_up.kernels
                if set_up.is_of_input:
                    kernels |= model.shared(PointerFlow).kernels_passed_to(
                        model.lookup.entity(function)
                    )
        return kernels

    @cached_property
    def _configuring_programs(self) -> int:
        entries = self._model.entry_points.by_word
        files = self._model.reader.files_with(w for w, entry in entries.items() if entry.configures)
        return files & ~self._model.scope.libraries


def is_private_to_source(model: Model, entity: Entity) -> bool:
    """Whether one source holds all its declarations, and nothing includes that source."""
    file = entity.first.file
    is_alone = not file.is_header and model.graph.seen_by(file) == file.bit
    return is_alone and all(declaration.file is file for declaration in entity.declarations)
