"""What the spelling of a kernel's name says about which kernel it is."""

from cccl_fix.analysis.entities import Entity
from cccl_fix.frontend.code import Name
from cccl_fix.source.tokens import split_at_commas


def why_ambiguous(name: Name, kernels: list[Entity]) -> str:
    """Why the name alone, with no call to deduce from, does not pick one kernel."""
    if len(kernels) > 1:
        return f"`{name.parts[-1]}` is overloaded, so its name alone picks no kernel"
    for kernel in kernels:
        given = len(split_at_commas(name.template_arguments or []))
        used = {word for parameter in kernel.first.parameters for word in parameter.type.words}
        for parameter in kernel.first.template_parameters[given:]:
            if parameter.name in used or not (parameter.has_default or parameter.is_pack):
                return f"`{parameter.name}` is deduced; write out the kernel's template arguments"
        if kernel.first.template_parameters and name.template_arguments is None:
            return "the kernel's template arguments are deduced; write them out"
    return ""
