"""The launches whose kernel the data flow traces to nothing. A caller may have handed it in."""

from collections.abc import Iterator

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.ir import OBJECT
from cccl_fix.analysis.dataflow.origins import FromKernel, FromStatic
from cccl_fix.analysis.kernels.pointers import PointerFlow
from cccl_fix.analysis.kernels.sinks import KernelUse
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.linkage import Linkage, has_vague_linkage
from cccl_fix.facts import code
from cccl_fix.facts.code import Expression, Name
from cccl_fix.facts.declarations import Declaration


def launches_of_unknown_kernels(model: Model) -> Iterator[KernelUse]:
    pointers = model.shared(PointerFlow)
    for use in pointers.traced_uses():
        function = use.site.function
        is_direct = use.launches and use.parameter is None and not use.fields
        is_traced = any(isinstance(each, FromKernel | FromStatic) for each in use.origins)
        if is_direct and not is_traced and _may_be_replaced(model, function):
            if pointers.sinks.get(model.lookup.entity(function)) or use.is_of_handle(model.lookup):
                continue
            if use.origins or not _is_named(model, use.value, function):
                yield use


def _may_be_replaced(model: Model, function: Declaration) -> bool:
    if not function.file.is_header or model.scope.why_in_no_library(function.file):
        return False
    entity = model.lookup.entity(function)
    is_hidden = any(map(model.shared(Linkage).is_written_hidden, entity.declarations))
    has_inputs = function.parameters or _has_object(model, function)
    return bool(has_inputs) and has_vague_linkage(entity) and not (entity.is_internal or is_hidden)


def _has_object(model: Model, function: Declaration) -> bool:
    return model.flow.program.type_of_input(function, OBJECT) is not None


def _is_named(model: Model, value: Expression, function: Declaration) -> bool:
    """Whether the function itself names it, as it would a dependency's kernel."""
    assignments = model.reader.body(function).assignments

    def sources(each: Expression) -> list[Expression]:
        if isinstance(each, Name) and each.local:
            targets = ((code.variable_of(a.target), a.value) for a in assignments)
            assigned = [v for name, v in targets if name and name.local is each.local]
            return [*each.local.values, *assigned]
        if isinstance(each, code.Element):
            return [each.base]
        if isinstance(each, code.Call) and not each.word:
            return [each.callee]
        if isinstance(each, code.Lambda):
            return each.returns
        is_copy = isinstance(each, code.Cast | code.Address | code.Choice | code.Braces)
        return code.operands(each) if is_copy else []

    ends = [each for each in closure([value], sources) if not sources(each)]
    names = [each for each in ends if not _is_empty(each)]
    return bool(names) and all(_names_kernel(model, each, function) for each in names)


def _is_empty(value: Expression) -> bool:
    """A literal, a test, or what a variable with no initializer starts as."""
    if isinstance(value, code.Call):
        return value.braces is not None and not value.arguments
    return isinstance(value, code.Computed | code.Braces) or code.is_literal(value)


def _names_kernel(model: Model, value: Expression, function: Declaration) -> bool:
    """Or a function that hands one out."""
    is_getter = isinstance(value, code.Call)
    name = code.operands(value)[0] if is_getter else value
    if not isinstance(name, Name) or name.local:
        return False
    if name.template_arguments or model.lookup.declarations(name.parts, function):
        return True
    # What lookup does not find may be a field of a base that was not read.
    owner = model.lookup.class_of(function)
    return not is_getter and not (owner and owner.bases and _has_object(model, function))
