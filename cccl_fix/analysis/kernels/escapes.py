"""Where a kernel's address escapes: whatever has it there may configure or launch it."""

from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.analysis.dataflow.ir import OBJECT, Function, Invoke
from cccl_fix.analysis.dataflow.origins import (
    FromInput,
    Location,
    Origin,
    Relation,
    Static,
)
from cccl_fix.analysis.dataflow.paths import ANY, RETURNED, THIS, Root
from cccl_fix.analysis.kernels.addresses import KernelAddresses
from cccl_fix.analysis.kernels.launch_state import SetUps, is_symbol
from cccl_fix.analysis.kernels.onward import Onward
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.kernels.runtime import RUNTIME
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.facts.code import Local, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.tokens import Token


class Escape(NamedTuple):
    function: Declaration
    token: Token
    reason: str


def escapes(model: Model) -> dict[Escape, set[Entity]]:
    """Each with the kernels that get there."""
    found: dict[Escape, set[Entity]] = {}
    search, addresses = model.shared(_EscapeSearch), model.shared(KernelAddresses)
    for declaration in addresses.holders:
        if model.scope.why_in_no_library(declaration.file):
            continue
        for escape, kernel in search.from_holder(declaration):
            found.setdefault(escape, set()).add(kernel)
        if declaration.is_field and (kernels := addresses.kernels_in(declaration, RETURNED)):
            reason = f"cannot follow the kernel that `{declaration.name}` starts with"
            found[Escape(declaration, declaration.token, reason)] = set(kernels)
    return dict(sorted(found.items(), key=lambda item: _order(item[0])))


class _EscapeSearch(Onward[Escape]):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._pointers = model.shared(PointerFlow)
        self._caches = model.shared(SetUps).caches

    def as_reported(self, place: Escape, function: Function, invoke: Invoke) -> Escape:
        """What happens in a dependency is reported at the call that leads there."""
        is_reported = self._model.project.is_own(place.function.file.path)
        return place if is_reported else self._at_call(function, invoke)

    def found_at(self, function: Function, root: Root) -> Iterator[tuple[Escape, Origin]]:
        for invoke, position in self._program.uses_as_operand(function, root):
            callee = self._program.callees.of(function, invoke)
            # A kernel's address has no methods, so this is called on some other instance's type.
            is_on_input = (
                position == OBJECT and isinstance(root, Local) and root.position is not None
            )
            if callee.is_foreign and not is_on_input and not self._is_known(function, invoke):
                here = self._at_call(function, invoke)
                origins = self.origins_of(function, invoke, FromInput(position, (ANY,)))
                yield from ((here, origin) for origin in origins)
        for location in self._flow.forward.destinations(function, root, Relation.VALUE):
            if name := self._lasting(function, location):
                declaration = function.declaration
                token = next(
                    (n.tokens[0] for n in function.names.values() if n.parts[-1] == name), None
                )
                here = Escape(
                    declaration, token or declaration.token, f"cannot follow a kernel into `{name}`"
                )
                stored = self._flow.stored_in(declaration, location.base, (ANY,))
                yield from ((here, origin) for origin in stored)

    def _is_known(self, function: Function, invoke: Invoke) -> bool:
        """Whether it is a hook that only tests define, or a wrapper of a runtime function."""
        if isinstance(invoke.call.callee, Name) and self._is_test_hook(invoke.call.word, function):
            return True
        uses = self._pointers.uses_in(function.declaration)
        return any(u.site.written is invoke.call and u.site.call.word in RUNTIME for u in uses)

    def _is_test_hook(self, word: str, caller: Function) -> bool:
        model = self._model
        users = model.graph.seen_by(caller.declaration.file) & ~model.scope.libraries
        if not word or model.reader.files_with([word]) & ~users != caller.declaration.file.bit:
            return False
        return any(each.is_definition for each in model.reader.named(word, within=users))

    def _at_call(self, function: Function, invoke: Invoke) -> Escape:
        call = invoke.call
        word = call.word or call.first.text
        if isinstance(call.callee, Name) and not self._model.reader.named(word, in_classes=True):
            reason = f"a kernel goes to `{word}`, which is not in the code read"
        else:
            reason = f"cannot follow a kernel into `{word}`"
        return Escape(function.declaration, call.first, reason)

    def _lasting(self, function: Function, location: Location) -> str:
        """The name of a variable from which others can take the kernel unseen."""
        base = location.base
        if isinstance(base, Name):
            is_type = base.parts[0] in function.declaration.template_names
            if base is THIS or is_type:
                return ""
            # An unknown call is taken to write through every pointer, but none writes to code.
            found = self._model.lookup.declarations(base.parts, function.declaration)
            return "" if found and all(d.kind == "function" for d in found) else base.parts[-1]
        if not isinstance(base, Static) or base.function is function.declaration:
            return ""
        is_shared = (
            is_symbol(self._model.lookup.entity(base.holder)) and not base.holder.is_internal
        )
        is_followed = (
            self._pointers.readers_of.get(base) == {function.declaration} and not is_shared
        )
        return "" if is_followed or base in self._caches else base.variable.name


def _order(escape: Escape) -> tuple[int, int, str]:
    return escape.function.file.index, escape.token.start, escape.reason
