"""Finds the launches that `if constexpr` discards in the device pass, and keeps on the host."""

from collections.abc import Iterator

from cccl_fix.analysis.kernels.passes import HostOnlyCall, tests_of_pass
from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.targets import DEVICE, HOST
from cccl_fix.preprocess.tokens import spell


def discarded_launches(model: Model) -> Iterator[HostOnlyCall]:
    reader = model.reader
    testing = reader.files_with(model.shared(tests_of_pass))
    within = model.scope.reporting("<<<") & reader.files_with(["constexpr"])
    for function in reader.host_code_with("<<<", within) if testing else ():
        launches = [call for call in reader.body(function).calls if call.launch and call.condition]
        if not (launches and function.is_templated and reader.has_in_body(function, "constexpr")):
            continue
        host, device = (tuple(_truths(model, function, testing, t)) for t in (HOST, DEVICE))
        if host == device and not function.file.bit & testing:
            continue
        for name in filter(None, (call.name for call in launches)):
            kernels = model.kernels.named_by(name, function)
            if any(kernel.first.is_templated and not kernel.instantiations for kernel in kernels):
                written = spell(name.unqualified)
                asked = ((HOST, host), (DEVICE, device), (DEVICE, None))
                on_host, on_device, is_written = (
                    reader.ask(function.file, queries.keeps_name(function, written, *each))
                    for each in asked
                )
                if on_host and is_written and not on_device:
                    yield HostOnlyCall(function, name, name.parts[-1])


def _truths(
    model: Model, function: Declaration, testing: int, target: int
) -> Iterator[tuple[str, bool]]:
    """Of the names in its conditions that a file which tests the pass defines as a literal."""
    reader, within = model.reader, testing & model.graph.reach(function.file)
    tests = code.walk(*filter(None, (each.test for each in reader.body(function).conditions)))
    names = {name.parts for name in tests if isinstance(name, code.Name) and not name.local}
    for parts in sorted(name for name in names if reader.files_with(name[-1:]) & within):
        found = model.lookup.declarations(parts, function)
        meant = [d for d in found if d.is_definition and d.presence.maybe & target]
        if len(meant) == 1 and meant[0].file.bit & within and not meant[0].is_templated:
            truths = reader.ask(meant[0].file, queries.truth_of(meant[0], target))
            yield from ((parts[-1], truth) for truth in truths)
