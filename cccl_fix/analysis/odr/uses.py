"""Finds the odr-uses of constants in device code. libclang settles what the text leaves open."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.odr.bindings import Bindings
from cccl_fix.analysis.odr.constants import is_array, is_only_declared, may_be_const
from cccl_fix.analysis.odr.defaults import (
    defaults_with,
    device_pointers_to,
    fields_made_from,
    is_relied_on,
)
from cccl_fix.analysis.odr.needs import DeviceCode, Need
from cccl_fix.analysis.odr.run_time_values import run_time_source
from cccl_fix.analysis.sema.lookup import Typed, type_of_variable
from cccl_fix.analysis.sema.units import Instances
from cccl_fix.extract import queries
from cccl_fix.facts.code import Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType
from cccl_fix.findings import Step
from cccl_fix.preprocess.backends import is_host_arm_for_hip
from cccl_fix.preprocess.tokens import Token

_LITERALS = {"int": r"-?\d+", "double": r"-?\d*\.[\de-]*", "float": r"-?\d*\.[\de-]*f"}


class DeviceUse(NamedTuple):
    step: Step
    is_cleared: bool = False
    """The text shows it, and libclang rules out all such uses of the constant."""
    is_certain: bool = True


class _Use(NamedTuple):
    function: Declaration
    token: Token
    need: Need

    @property
    def step(self) -> Step:
        return step(self.function.file, self.token, f"`{self.function.name}` {self.need.how}")


def device_uses(model: Model, constants: Sequence[Declaration]) -> dict[Declaration, DeviceUse]:
    """An odr-use of each constant that has one."""
    found: dict[Declaration, DeviceUse] = {}
    doubts: dict[Declaration, list[_Use]] = {}
    for constant in constants:
        for use in chain(_uses(model, constant), _uses_outside_bodies(model, constant)):
            if use.need.certainty == "certain":
                found[constant] = DeviceUse(use.step)
                doubts.pop(constant, None)
                break
            doubts.setdefault(constant, []).append(use)
    shown = model.units.ask((use.function for uses in doubts.values() for use in uses), "odr-uses")
    for constant, uses in doubts.items():
        standing = [use for use in uses if _stands(use, shown[use.function])]
        if reported := standing or [use for use in uses if use.need.certainty == "likely"]:
            is_seen = any(_offsets(use, shown[use.function]) for use in standing)
            found[constant] = DeviceUse(reported[0].step, not standing, is_seen)
    return found


def _offsets(use: _Use, instances: Instances) -> set[int]:
    return {each.offset for each in instances.odr_uses if each.target.name == use.token.text}


def _stands(use: _Use, instances: Instances) -> bool:
    offsets = _offsets(use, instances)
    if use.need.certainty == "possible":
        return use.token.start in offsets
    return bool(offsets) or not instances.is_complete


def members_used_as_objects(model: Model) -> Iterator[Declaration]:
    """There are thousands of static constants, so only those that are written as objects count."""
    reader, graph = model.reader, model.graph
    owners: dict[str, set[str]] = defaultdict(set)
    for file in graph.members(model.shared(_files_with_device_code)):
        for owner, name in reader.ask(file, queries.members_as_objects()):
            owners[name].add(owner)
    for file in graph.members(model.scope.reported & reader.files_with(["static"])):
        for name in reader.ask(file, queries.member_constant_names()):
            if reader.files_with(owners.get(name, ())) & file.bit:
                for found in reader.named(name, "variable", in_classes=True, within=file.bit):
                    # `Class<T>::member` may be that of another specialization.
                    holder = (
                        found.owner
                        if found.owner and found.owner.template != "specialization"
                        else None
                    )
                    is_named = holder is not None and holder.name in owners[name]
                    if is_named and found.is_static_variable and may_be_const(model, found):
                        yield found


def may_be_used_as_object(model: Model, constant: Declaration) -> bool:
    """On the host or the device, going by how the name is written alone."""
    query, files = queries.has_object_use(constant.name), model.graph.seen_by(constant.file)
    return any(model.reader.with_word(query, constant.name, files))


def _uses(model: Model, constant: Declaration) -> Iterator[_Use]:
    index, word, graph = model.reader.index, constant.name, model.graph
    # A template need not include the class that it is given.
    files = graph.compiled_with(constant.file) if constant.owner else graph.seen_by(constant.file)
    files &= model.shared(_files_with_device_code)
    if not files:
        return
    typed, types = _type_of_constant(model, constant), Bindings(model, constant)
    is_scalar = not (types.canonical(typed).type.is_array or types.is_class(typed))
    is_extern = is_only_declared(constant)
    # nvcc has no value to put in place of such a scalar, so that any use needs the object.
    is_scalar = is_scalar and not is_extern and not model.shared(run_time_source, constant)
    query = queries.device_code_with_object(word, is_scalar)
    words = (word, *index.parser.shared(queries.macros_with_object, word, is_scalar))
    for function, is_obscured in index.search(query, words, files):
        if not (is_obscured or constant.owner or _is_meant(model, constant, (word,), function)):
            continue
        for name, need in _needs(model, constant, typed, function, may_guess=not is_scalar):
            # Templates hand scalar members to many callees that are in doubt, nearly all by value.
            if is_scalar and constant.owner and need.certainty != "certain":
                continue
            token = name.unqualified[0]
            is_for_host = is_host_arm_for_hip(graph, function.file, token.start)
            # NVRTC has no host, and puts every constant on the device.
            is_elsewhere = is_for_host or model.scope.runtime_compiled.only(function.file)
            if not is_elsewhere and model.shared(DeviceCode, function).runs:
                yield _Use(function, token, need)


def _uses_outside_bodies(model: Model, constant: Declaration) -> Iterator[_Use]:
    for user, token in defaults_with(model, constant.name, constant.file):
        if _is_meant(model, constant, (constant.name,), user) and is_relied_on(model, user):
            yield _Use(user, token, Need("refers to it by default"))
    for user, name in fields_made_from(model, constant) if is_array(model, constant) else ():
        if _is_meant(model, constant, name.parts, user) and is_relied_on(model, user):
            typed = type_of_variable(constant)
            if need := model.shared(DeviceCode, user).need_of(name, typed):
                yield _Use(user, name.unqualified[0], need)
    for user, name in device_pointers_to(model, constant):
        if _is_meant(model, constant, name.parts, user):
            yield _Use(user, name.unqualified[0], Need("points to it"))


def _needs(
    model: Model, constant: Declaration, typed: Typed, function: Declaration, *, may_guess: bool
) -> Iterator[tuple[Name, Need]]:
    device_code = model.shared(DeviceCode, function)
    for name in (name for name in device_code.names if name.parts[-1] == constant.name):
        is_sure = _is_meant(model, constant, device_code.in_full(name), function)
        if not (is_sure or (may_guess and _may_be_meant(model, constant, name, function))):
            continue
        need = device_code.need_of(name, typed)
        if is_sure and (source := model.shared(run_time_source, constant)):
            need = Need(f"reads it, and `{source}` gives it its value only at run time")
        elif is_sure and not need and _lacks_value(model, constant, function):
            need = Need("reads it, and its value is not in sight")
        if need and (is_sure or need.certainty == "certain"):  # No guess rests on another.
            yield name, need if is_sure else need._replace(certainty="likely")
    if constant.owner:
        for name, need, is_sure in device_code.accesses_to(constant, typed):
            if is_sure:
                yield name, need
            elif (
                may_guess and need.certainty == "certain" and _may_be_in_any_object(model, constant)
            ):
                yield name, need._replace(certainty="likely")


def _lacks_value(model: Model, constant: Declaration, function: Declaration) -> bool:
    """Whether it is `extern`, and no file that is compiled with the function defines it."""
    if not is_only_declared(constant):
        return False
    files = model.graph.compiled_with(function.file)
    return not any(d.is_definition for d in model.reader.named(constant.name, within=files))


def _is_meant(
    model: Model, constant: Declaration, parts: tuple[str, ...], function: Declaration
) -> bool:
    sought: queries.Sought = "anything" if constant.template else "variable"
    return model.lookup.refers_to(parts, function, sought, constant)


def _may_be_meant(model: Model, constant: Declaration, name: Name, function: Declaration) -> bool:
    """`T::table`, where `T` is left open, may be that of any class that other code names."""
    owner, parts = constant.owner, name.parts
    if not owner or "std" in parts or model.lookup.declarations(parts, function):
        return False
    is_open = bool(parts[1:]) or model.lookup.may_be_inherited(name, function)
    return is_open and _is_named_elsewhere(model, owner)


def _may_be_in_any_object(model: Model, constant: Declaration) -> bool:
    """So may `rule.table`, unless a field has that name."""
    within = model.graph.compiled_with(constant.file)
    namesakes = model.reader.named(constant.name, "variable", in_classes=True, within=within)
    if constant.owner is None or any(each.is_field for each in namesakes):
        return False
    return _is_named_elsewhere(model, constant.owner)


def _is_named_elsewhere(model: Model, owner: Declaration) -> bool:
    naming = model.reader.mentioning(owner.name, within=model.graph.seen_by(owner.file))
    return any(owner not in user.lineage() and user.kind != "namespace" for user in naming)


def _files_with_device_code(model: Model) -> int:
    reader = model.reader
    return reader.files_with(
        each for word in queries.DEVICE_WORDS for each in reader.spellings(word)
    )


def _type_of_constant(model: Model, constant: Declaration) -> Typed:
    """`auto` goes by the class, the variable or the literal that the initializer has."""
    typed, unknown = type_of_variable(constant), Typed(constant.type, constant)
    if constant.deduced_type is None:
        return typed
    if constant.is_closure:
        return unknown
    if not typed.type.name:
        literal = "".join(token.text for token in constant.initializer[1:])
        words = [word for word, pattern in _LITERALS.items() if re.fullmatch(pattern, literal)]
        return Typed(WrittenType((words[0],)), constant) if words else unknown
    named = model.lookup.declarations(typed.type.name, constant)
    if values := [each for each in named if each.kind in ("variable", "function")]:
        written = values[0].type
        is_whole = constant.initializer[-1].text == values[0].name
        if written.is_array and is_whole and not constant.type.is_reference:
            written = replace(written, is_array=False, pointers=written.pointers + 1)
        return Typed(written, values[0])
    return unknown if typed.type.name[-1].endswith("_v") else typed
