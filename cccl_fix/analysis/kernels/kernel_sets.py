"""Which kernels a call is given, and which a function launches."""

from collections.abc import Iterable
from typing import NamedTuple

from cccl_fix.analysis.dataflow.origins import FromInput, FromKernel, FromStatic, Origin
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.kernels.runtime import CLUSTER_ATTRIBUTES
from cccl_fix.analysis.kernels.sinks import KernelUse
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.facts.code import Call, Member
from cccl_fix.facts.declarations import Declaration


class KernelSet(NamedTuple):
    """What is known of the kernel that a call is given."""

    kernels: frozenset[Entity]
    is_of_input: bool
    """Whether it may come from the function's callers."""
    is_per_source: bool
    """Each source may have its own copy."""
    getters: frozenset[Declaration]


def kernel_set(model: Model, uses: Iterable[KernelUse]) -> KernelSet:
    found = [use.origins for use in uses]
    return model.shared(_kernel_set, found[0] if len(found) == 1 else frozenset().union(*found))


def _kernel_set(_: Model, origins: frozenset[Origin]) -> KernelSet:
    named = [origin for origin in origins if isinstance(origin, FromKernel)]
    kernels = frozenset(origin.kernel for origin in named)
    return KernelSet(
        kernels,
        any(isinstance(origin, FromInput) for origin in origins),
        any(map(has_copy_per_source, kernels)) and not any(map(_is_kept, origins)),
        frozenset(origin.getter for origin in named if origin.getter),
    )


def has_copy_per_source(kernel: Entity) -> bool:
    """nvcc 13 makes every kernel template `static`."""
    first = kernel.first
    return first.file.is_header and (first.is_templated or first.is_internal)


def _is_kept(origin: Origin) -> bool:
    """A variable that all sources share gives them one address, unless the compiler folds it."""
    if not isinstance(origin, FromStatic):
        return False
    static = origin.static
    return static.is_state and not static.variable.type.is_const and not static.holder.is_internal


def launched_by(model: Model, function: Declaration, looks_further: bool) -> KernelSet | None:
    """None if it launches nothing. A kernel that is not named counts as one of an input."""
    pointers = model.shared(PointerFlow)

    def may_launch(call: Call) -> bool:
        if isinstance(call.callee, Member):
            return True
        is_template = call.name is not None and call.name.template_arguments is not None
        return is_template and any(file.mentions(call.word) for file in pointers.launching_files)

    reached, launches = {function: None}, dict[KernelSet, None]()
    waiting = [function]
    for caller in waiting:
        uses = (use for use in pointers.uses_in(caller) if use.launches)
        launches.update(dict.fromkeys(kernel_set(model, [use]) for use in uses))
        if launches and looks_further:
            break
        for call in (call for call in model.reader.body(caller).calls if not call.launch):
            is_known = call.word in pointers.launching_words
            if is_known or (looks_further and may_launch(call)):
                for callee in model.calls.targets(call, caller).definitions:
                    if callee not in reached and (
                        is_known or callee.file in pointers.launching_files
                    ):
                        reached[callee] = None
                        waiting.append(callee)
    if not launches:
        return None
    kernels = frozenset[Entity]().union(*(each.kernels for each in launches))
    is_any = any(each.is_of_input or not each.kernels for each in launches)
    return KernelSet(kernels, is_any, is_per_source=False, getters=frozenset())


def bare_launchers(model: Model, kernel: Entity) -> set[Declaration]:
    """The functions whose launch of it may need a setting that they do not make."""
    users = model.shared(PointerFlow).users_of(kernel)
    in_libraries = (user for user in users if user.file.bit & model.scope.libraries)
    return {user for user in in_libraries if kernel in model.shared(_launched_bare, user)}


def _launched_bare(model: Model, function: Declaration) -> set[Entity]:
    pointers = model.shared(PointerFlow)
    launched: set[KernelSet] = set()
    set_up: set[KernelSet] = set()
    with_clusters = model.reader.files_with(CLUSTER_ATTRIBUTES)
    may_need_clusters = with_clusters & model.graph.compiled_with(function.file)
    for use in pointers.uses_in(function):
        launch = use.site.call.launch
        has_no_memory = launch is not None and len(launch.configuration) < 3
        does_both = any(other.launches != use.launches for other in pointers.uses_at(use.site))
        if (may_need_clusters or not has_no_memory) and not does_both:
            (launched if use.launches else set_up).add(kernel_set(model, [use]))
    own = {kernel for each in set_up for kernel in each.kernels}
    return {kernel for each in launched for kernel in each.kernels} - own


def has_other_bare_launcher(
    model: Model, function: Declaration, kernels: frozenset[Entity]
) -> bool:
    return any(model.shared(bare_launchers, kernel) - {function} for kernel in kernels)
