"""What the spelling of a kernel's name says about which kernel it is."""

from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.facts.code import Call, Name
from cccl_fix.preprocess.tokens import split_at_commas


def why_ambiguous(name: Name, kernels: list[Entity], launch: Call | None) -> str:
    """Why the name alone, with no call to deduce from, does not pick one kernel."""
    if len(kernels) > 1:
        return f"`{name.parts[-1]}` is overloaded, so its name alone picks no kernel"
    for kernel in kernels:
        given = len(split_at_commas(name.template_arguments or []))
        used = {word for parameter in kernel.first.parameters for word in parameter.type.words}
        for parameter in kernel.first.template_parameters[given:]:
            if parameter.name in used or not (parameter.has_default or parameter.is_pack):
                return f"`{parameter.name}` is deduced; write out the kernel's template arguments"
        # A call can add to a pack that is written out in part.
        packs = [p.name for p in kernel.first.template_parameters if p.is_pack and p.name in used]
        fixed = sum(not parameter.type.is_pack for parameter in kernel.first.parameters)
        written = given - (len(kernel.first.template_parameters) - 1)
        if packs and launch and written != len(launch.arguments) - fixed:
            return f"`{packs[0]}` is deduced in part; write out the kernel's template arguments"
        if kernel.first.template_parameters and name.template_arguments is None:
            return "the kernel's template arguments are deduced; write them out"
    return ""
