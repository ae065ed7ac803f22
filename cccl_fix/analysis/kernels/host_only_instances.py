"""Finds the instantiations that lead to a kernel template, and that the device pass lacks."""

from collections.abc import Iterator

from cccl_fix.analysis.kernels.emission import Emission
from cccl_fix.analysis.kernels.launcher_templates import LauncherTemplates
from cccl_fix.analysis.kernels.passes import HostOnlyCall, tests_of_pass
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import ANY_DEVICE, DEVICE, HOST


def host_only_instances(model: Model) -> Iterator[tuple[Declaration, str]]:
    """The explicit ones, each with the name of a kernel that gets no device code."""
    for file in _guarding_files(model):
        for instance in model.reader.ask(file, queries.host_only_instantiations()):
            if kernel := _dropped_with(model, _made_by(model, instance), file):
                yield instance, kernel


def launches_in_host_only_functions(model: Model) -> Iterator[HostOnlyCall]:
    """Of kernel templates, and through launcher templates, that the device pass has no use for."""
    for file in _guarding_files(model):
        for function in model.reader.ask(file, queries.host_only_functions()):
            body = model.reader.body(function, HOST)
            for name in filter(None, (call.name for call in body.calls if call.launch)):
                kernels = model.kernels.named_by(name, function)
                if kernels and not any(_may_get_device_code(model, k, function) for k in kernels):
                    yield HostOnlyCall(function, name, name.parts[-1])
            for name in body.names:
                found = model.lookup.declarations(name.parts, function)
                launchers = [d for d in _templates(model, found) if not d.may(Specifier.KERNEL)]
                if kernel := _dropped_with(model, launchers, file):
                    yield HostOnlyCall(function, name, kernel)


def _may_get_device_code(model: Model, kernel: Entity, function: Declaration) -> bool:
    if not kernel.first.is_templated or kernel.instantiations or kernel.specializations:
        return True
    within = model.graph.compiled_with(function.file)
    uses = model.calls.uses(kernel, within, ANY_DEVICE)
    return any(use.user is not function for use in uses)


def _guarding_files(model: Model) -> Iterator[SourceFile]:
    reader, graph = model.reader, model.graph
    within = model.scope.reporting("<<<") & reader.files_with(model.shared(tests_of_pass))
    with_kernels = reader.files_with(reader.spellings("__global__"))
    return (file for file in graph.members(within) if graph.compiled_with(file) & with_kernels)


def _dropped_with(model: Model, templates: list[Declaration], file: SourceFile) -> str:
    """A kernel that one of them leads to, if the device pass has no use for that one."""
    for template in templates:
        kernels = _kernels_of(model, template, file)
        if kernels and not _is_needed_on_device(model, template, file):
            return min(kernels)
    return ""


def _made_by(model: Model, instance: Declaration) -> list[Declaration]:
    """The definitions of the functions that it instantiates."""
    found = model.lookup.declarations((*instance.qualifiers, instance.name), instance)
    classes = [each for each in found if each.kind == "class" and each.is_definition]
    members = (m for each in classes for m in model.reader.members(each) if not m.template)
    return _templates(model, [*found, *members])


def _templates(model: Model, found: list[Declaration]) -> list[Declaration]:
    entities = dict.fromkeys(model.lookup.entity(d) for d in found if d.kind == "function")
    return [d for each in entities for d in each.declarations if d.is_definition and d.is_templated]


def _kernels_of(model: Model, template: Declaration, file: SourceFile) -> set[str]:
    if template.may(Specifier.KERNEL):
        return {template.name}
    body, launchers = model.reader.body(template, HOST), model.shared(_launchers, file)
    own = launchers.kernels_named_in(template, HOST)
    return own.union(*(launchers.launched_by(call, template) for call in body.calls))


def _launchers(model: Model, file: SourceFile) -> LauncherTemplates:
    seen = model.graph.reach(file)
    names = {kernel.name for kernel in model.kernels.declared_in(seen) if kernel.is_templated}
    return LauncherTemplates(model, seen, names)


def _is_needed_on_device(model: Model, template: Declaration, file: SourceFile) -> bool:
    """Types are not followed, so any instance there is taken for this one."""
    return bool(model.shared(Emission, model.graph.seen_by(file), DEVICE).may_need(template))
