"""The calls that enter the runtime, also through wrappers that are given the runtime's function."""

from msgspec.structs import replace

from cccl_fix.analysis.dataflow.call_sites import (
    CallSite,
    Trail,
    as_template_argument,
    sites_in,
    used_as_values,
)
from cccl_fix.analysis.kernels.runtime import RUNTIME, SYMBOL_FUNCTIONS, EntryPoint
from cccl_fix.analysis.model import Model
from cccl_fix.facts import code
from cccl_fix.facts.code import Call
from cccl_fix.facts.declarations import Declaration


def sites_on(model: Model, function: Declaration, trail: Trail) -> list[CallSite]:
    if trail.word in RUNTIME or trail.word in SYMBOL_FUNCTIONS:
        return model.shared(_runtime_sites, function, trail.word)
    return sites_in(model, function, trail)


def _runtime_sites(model: Model, function: Declaration, word: str) -> list[CallSite]:
    """A use of the function that leads to no call is reported as unanalyzed."""
    entry = RUNTIME.get(word) or EntryPoint(SYMBOL_FUNCTIONS[word], launches=True)
    every = sites_in(model, function, Trail.of_word(word))
    direct = [site for site in every if site.call is site.written]
    wrapped = [site for site in every if site.call is not site.written]
    names = used_as_values(model, function, word)
    names += [name for _, name in as_template_argument(model, function, word)]
    followed = [replace(site, call=_with_output(site.call, entry)) for site in wrapped]
    followed = [site for site in followed if _has_argument(site.call, entry.position)]
    if names and not followed and not model.scope.is_program(function.file):
        model.reader.note(function, f"cannot follow this use of `{word}`", names[0].tokens[-1])
    return direct + followed


def _with_output(call: Call, entry: EntryPoint) -> Call:
    """A wrapper may supply the first argument itself, and return what is stored there."""
    has_output = entry.position > 0 and (not entry.launches or entry.fields)
    is_short = len(call.arguments) < (entry.c_parameters or entry.position + 1)
    if not has_output or not is_short or call.first_pack is not None:
        return call
    return replace(
        call,
        arguments=[code.Choice([]), *call.arguments],
        argument_ends=[(call.first, call.first), *call.argument_ends],
    )


def _has_argument(call: Call, position: int) -> bool:
    return call.first_pack is not None or len(call.arguments) > max(position, 0)
