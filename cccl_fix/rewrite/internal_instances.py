"""Tells whether a template can have an instance with internal linkage, which nvcc warns about.

That takes an argument from an unnamed namespace, or the address of something static. Neither a
number nor a kernel's type is one, whatever the kernel's parameters are.
"""

from itertools import pairwise

from cccl_fix.analysis.model import Model
from cccl_fix.facts.code import Name
from cccl_fix.facts.declarations import Declaration

_INTEGERS = frozenset({"bool", "char", "int", "long", "short", "size_t", "unsigned"})


def may_have_internal_instance(model: Model, template: Declaration) -> bool:
    lineage = template.lineage()
    # A specialization may name any type.
    if template.qualifiers or any(d.template not in ("", "template") for d in lineage):
        return True
    if template.kind != "function" or template.generator:
        return True
    own = {parameter.name for parameter in template.template_parameters} - _numbers(template)
    around = ({p.name for p in d.template_parameters} - _numbers(d) for d in lineage[1:])
    return any(around) or bool(own and own - _kernel_types(model, template))


def _numbers(template: Declaration) -> set[str]:
    head = [token.text for token in template.tokens[: template.specifiers_start]]
    if head.count("template") != 1:
        return set()
    return {name for kind, name in pairwise(head) if kind in _INTEGERS}


def _kernel_types(model: Model, function: Declaration) -> set[str]:
    """The types of the parameters that it launches, or hands to the runtime as they are."""
    # Of two branches, each may take another kind of argument.
    if not function.is_definition or _has_branches(function):
        return set()
    types = set()
    for call in model.reader.body(function).calls:
        entry = model.entry_points.of(call, function)
        if call.launch:
            kernels = [call.callee]
        elif entry and entry.c_parameters and call.first_pack is None:
            kernels = call.arguments[entry.position : entry.position + 1]
        else:
            kernels = []
        for kernel in kernels:
            if isinstance(kernel, Name) and kernel.local and kernel.local.position is not None:
                types.add("".join(kernel.local.type.words).strip("&"))
    return types - {"auto"}  # Each is a parameter of its own.


def _has_branches(function: Declaration) -> bool:
    body = function.file.code[function.tokens[-1].end : function.last_token.end]
    return "#" in body or "if constexpr" in " ".join(body.split())
