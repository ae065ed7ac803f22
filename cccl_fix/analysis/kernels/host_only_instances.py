"""Finds explicit instantiations that lead to a kernel template, and that the device pass lacks."""

from collections.abc import Iterator

from cccl_fix.analysis.kernels.emission import Emission
from cccl_fix.analysis.kernels.launcher_templates import LauncherTemplates
from cccl_fix.analysis.kernels.passes import tests_of_pass
from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import DEVICE, HOST


def host_only_instances(model: Model) -> Iterator[tuple[Declaration, str]]:
    """Each with the name of a kernel that gets no device code."""
    reader, graph = model.reader, model.graph
    within = model.scope.reported & reader.files_with(model.shared(tests_of_pass))
    launching = reader.files_with(reader.spellings("__global__"))
    for file in graph.members(within & reader.files_with(["template"])):
        if graph.reach(file) & launching:
            for instance in reader.ask(file, queries.host_only_instantiations()):
                for template in _made_by(model, instance):
                    kernels = _kernels_of(model, template, file)
                    if kernels and not _is_needed_on_device(model, template, file):
                        yield instance, min(kernels)
                        break


def _made_by(model: Model, instance: Declaration) -> list[Declaration]:
    """The definitions of the functions that it instantiates."""
    lookup = model.lookup
    found = lookup.declarations((*instance.qualifiers, instance.name), instance)
    classes = [each for each in found if each.kind == "class" and each.is_definition]
    members = (m for each in classes for m in model.reader.members(each) if not m.template)
    functions = (each for each in (*found, *members) if each.kind == "function")
    entities = dict.fromkeys(map(lookup.entity, functions))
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
