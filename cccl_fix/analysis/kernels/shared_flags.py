"""The "configure once" flags that stand for several kernels, so that only the first is configured.

No linkage cures that: a template over a kernel's type has one instance for all such kernels.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.analysis.dataflow.origins import Static
from cccl_fix.analysis.kernels.launch_state import SetUps
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.facts.declarations import Declaration
from cccl_fix.findings import Step
from cccl_fix.preprocess.tokens import spell


class SharedFlag(NamedTuple):
    static: Static
    function: Declaration
    kernels: list[str]
    """Two that share it, as they are written."""
    chain: tuple[Step, ...]


def shared_flags(model: Model) -> Iterator[SharedFlag]:
    for static, cache in model.shared(SetUps).caches.items():
        for function, set_up in cache.unkeyed.items():
            if not _has_instance_for_each(static.holder):
                by_type: dict[str, list[str]] = defaultdict(list)
                for kernel_type, spelling in _given_to(model, model.lookup.entity(function)):
                    by_type[kernel_type if static.holder.is_templated else ""].append(spelling)
                if alike := next((each for each in by_type.values() if each[1:]), None):
                    yield SharedFlag(static, function, alike[:2], set_up.chain)
                    break


def _has_instance_for_each(holder: Declaration) -> bool:
    """A template argument that is not deduced may be there to tell the kernels apart."""
    deduced = {word for parameter in holder.parameters for word in parameter.type.words}
    return not holder.template_names <= deduced


def _given_to(model: Model, function: Entity) -> list[tuple[str, str]]:
    """The type and the spelling of each kernel that one program may pass to it."""
    pointers = model.shared(PointerFlow)
    kernels = pointers.kernels_passed_to(function)
    receivers = sorted(pointers.upstream(function), key=lambda entity: entity.place)
    callers = (caller for each in receivers for caller, _ in model.calls.callers(each, ~0))
    found: dict[tuple[Entity, str], tuple[str, str]] = {}
    for caller in dict.fromkeys(callers):
        for name in model.reader.body(caller).names:
            for kernel in kernels.intersection(model.kernels.named_by(name, caller)):
                written = spell(name.unqualified)
                found[kernel, written] = (_type_of(kernel, written), written)
    return sorted(found.values())


def _type_of(kernel: Entity, written: str) -> str:
    """Where its parameters depend on its template arguments, those are part of the type."""
    used = {word for parameter in kernel.first.parameters for word in parameter.type.words}
    arguments = written.partition("<")[2].removesuffix(">").split(",")
    named = zip(kernel.first.template_parameters, arguments, strict=False)
    return " ".join([kernel.signature, *(text.strip() for p, text in named if p.name in used)])
