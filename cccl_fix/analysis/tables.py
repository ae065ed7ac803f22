"""The statics that hold kernels' addresses, and so hand one library's to all the others."""

from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.analysis.kernels.addresses import HandOuts
from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.origins import ANY_FIELD, Origin
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.statics import Static
from cccl_fix.facts import code
from cccl_fix.facts.code import Expression
from cccl_fix.findings import Step


class Table(NamedTuple):
    static: Static
    kernels: set[Entity]
    chain: tuple[Step, ...]


def kernel_tables(model: Model) -> Iterator[Table]:
    for declaration in model.shared(HandOuts).naming_kernels:
        body = model.reader.body(declaration)
        if declaration.kind == "function":
            held = [(Static(v, declaration), v.values) for v in body.locals if v.is_static]
        elif not declaration.is_field:
            owners = model.lookup.written_owners(declaration)
            first = next(iter(model.lookup.members(owners, declaration.name)), declaration)
            held = [(Static(first, None), body.returns)]
        else:
            continue
        for static, values in held:
            if _is_folded(static, values):
                continue
            origins: list[Origin] = [
                o
                for value in values
                for o in model.tracer.origins(value, declaration, (ANY_FIELD,))
            ]
            if kernels := {o.source for o in origins if isinstance(o.source, Entity)}:
                variable, name = static.variable, min(kernel.first.name for kernel in kernels)
                text = f"`{variable.name}` holds the address of `{name}`"
                yield Table(static, kernels, (step(static.holder.file, variable.token, text),))


def _is_folded(static: Static, values: list[Expression]) -> bool:
    """A constant that is one address leaves no object to share."""
    written = static.variable.type
    is_constant = not static.is_state or written.is_const
    is_one = all(
        not isinstance(part, code.Call) and not (isinstance(part, code.Braces) and part.items[1:])
        for part in code.walk(*values)
    )
    is_constexpr = not static.is_state and not written.is_const
    is_scalar = not written.is_array and "<" not in written.words
    return is_constant and is_scalar and (is_one or (is_constexpr and written.name == ("auto",)))
