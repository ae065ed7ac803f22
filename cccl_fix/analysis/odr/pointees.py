"""The constants that device code reaches through a constant pointer, and never names."""

from collections.abc import Collection, Iterator

from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.odr.constants import is_array, through_aliases
from cccl_fix.analysis.odr.needs import DeviceCode
from cccl_fix.analysis.odr.uses import DeviceUse
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.facts import code
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets


def uses_through_pointers(
    model: Model, constants: Collection[Declaration]
) -> dict[Declaration, DeviceUse]:
    """A use of each array among them to which another of them points."""
    found: dict[Declaration, DeviceUse] = {}
    known = set(constants)
    names = {each.name for each in constants if is_array(model, each)}
    naming = (each for each in constants if any(t.text in names for t in each.initializer))
    for pointer in (each for each in naming if _may_point(model, each)):
        for array in known.intersection(_pointees(model, pointer)).difference(found):
            if use := next(_uses(model, pointer, array), None):
                found[array] = use
    return found


def _may_point(model: Model, constant: Declaration) -> bool:
    if is_array(model, constant):
        return False
    if constant.type.name == ("auto",) and not constant.type.is_reference:
        values = map(code.bare, model.reader.body(constant).returns)
        return bool(constant.type.pointers) or all(isinstance(each, code.Name) for each in values)
    return any(written.pointers for written in through_aliases(model, constant))


def _pointees(model: Model, pointer: Declaration) -> Iterator[Declaration]:
    for name in filter(None, map(code.variable_of, model.reader.body(pointer).returns)):
        found = model.lookup.declarations(name.parts, pointer)
        yield from (each for each in found if each.kind == "variable" and is_array(model, each))


def _uses(model: Model, pointer: Declaration, array: Declaration) -> Iterator[DeviceUse]:
    """The pointer's name is judged as the array's would be."""
    # A template need not include the class that it is given.
    files = model.graph.compiled_with(pointer.file)
    for function in model.reader.mentioning(pointer.name, within=files):
        if not device_targets(function) or model.scope.runtime_compiled.only(function.file):
            continue
        device_code = model.shared(DeviceCode, function)
        for name in (name for name in device_code.names if name.parts[-1] == pointer.name):
            is_sure = pointer in model.lookup.declarations(name.parts, function)
            is_open = bool(pointer.owner) and name.parts[0] in function.template_names
            need = (is_sure or is_open) and device_code.need_of(name, Typed(array.type, array))
            if need and device_code.runs:
                text = f"`{function.name}` {need.how} through `{pointer.name}`"
                yield DeviceUse(step(function.file, name.unqualified[0], text), is_certain=is_sure)
