"""Finds kernel templates that a function names in the host pass alone."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cccl_fix.analysis.kernels.algorithms import launches_in_algorithm, words_of_algorithms
from cccl_fix.analysis.kernels.device_scope import DeviceScope
from cccl_fix.analysis.kernels.launcher_templates import LauncherTemplates
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.extract import queries
from cccl_fix.facts.code import Body, Call, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets, passes_to_compare
from cccl_fix.preprocess.targets import DEVICE, DEVICE_RDC, HOST, HOST_RDC
from cccl_fix.preprocess.tokens import is_name, spell
from cccl_fix.store.index import EVERYWHERE

_IN_DEVICE_PASS = "__CUDA_ARCH__"


class HostOnlyName(NamedTuple):
    function: Declaration
    name: Name
    kernels: list[Entity]
    launch: Call | None
    place: int
    """Where a new statement may start that both passes see."""
    out_of_scope: list[str]
    """The parts of the name that mean nothing there."""
    is_conditional: bool
    """More than the pass decides whether the name is compiled."""


class HostOnlyCall(NamedTuple):
    """A call of a template that launches a kernel template, itself or through others."""

    function: Declaration
    name: Name
    kernel: str
    """Empty for a library's algorithm whose kernels are not known."""


class _Search(NamedTuple):
    within: int
    """The files that may have a function to report."""
    seen: int
    templates: set[str]
    """The names of the kernel templates."""


def _search(model: Model) -> _Search:
    reader = model.reader
    signs = (*reader.spellings("__host__"), *model.shared(tests_of_pass))
    within = model.scope.reporting("<<<") & reader.files_with(signs)
    seen = model.graph.reach_of(model.graph.members(within))
    kernels = (
        *model.kernels.in_libraries,
        *model.kernels.declared_in(seen & ~model.scope.libraries),
    )
    return _Search(within, seen, {kernel.name for kernel in kernels if kernel.is_templated})


def tests_of_pass(model: Model) -> set[str]:
    """The compiler's macro, and those that the project derives from it."""
    files = model.graph.members(model.reader.files_with([_IN_DEVICE_PASS]))
    derived = {m.name for file in files for m in file.macros if _IN_DEVICE_PASS in m.conditions}
    return {_IN_DEVICE_PASS, *model.reader.spellings(_IN_DEVICE_PASS), *derived}


def _may_test_pass(model: Model, function: Declaration) -> bool:
    """Host functions have many other conditions, and reading each body twice is slow."""
    arms = function.file.arms_within(function.token.start, function.last_token.end)
    tested = (name for arm in arms for name in arm.names)
    return bool(device_targets(function)) or not model.shared(tests_of_pass).isdisjoint(tested)


def _guarded(model: Model, words: dict[str, int]) -> Iterator[tuple[Declaration, int, int]]:
    """The functions in a word's files that may have it in the host pass only, with the passes."""
    reader, within = model.reader, model.shared(_search).within
    searches = [(queries.guarded_uses(word), word, words[word] & within) for word in sorted(words)]
    functions = (function for search in searches for function in reader.with_word(*search))
    for function in dict.fromkeys(f for f in functions if _may_test_pass(model, f)):
        for host, device in ((HOST, DEVICE), (HOST_RDC, DEVICE_RDC)):
            if device & passes_to_compare(function):
                lacking = reader.ask(function.file, queries.host_only_words(function, host, device))
                if not words.keys().isdisjoint(lacking):
                    yield function, host, device


def host_only_kernel_names(model: Model) -> Iterator[HostOnlyName]:
    for function, host, device in _guarded(
        model, dict.fromkeys(model.shared(_search).templates, EVERYWHERE)
    ):
        yield from _dropped(model, function, host, device)


def host_only_launcher_calls(model: Model) -> Iterator[HostOnlyCall]:
    search = model.shared(_search)
    launchers = LauncherTemplates(model, search.seen, search.templates)
    words = words_of_algorithms(model, search.within)
    words |= {word: files | words.get(word, 0) for word, files in launchers.words.items()}
    for function, host, device in _guarded(model, words):
        body, on_device = model.reader.body(function, host), model.reader.body(function, device)
        named = {name.parts[-1] for name in on_device.names}
        for call in body.calls:
            is_algorithm = launches_in_algorithm(call)
            if not call.name or not (is_algorithm or call.word in launchers.words):
                continue
            if (guard := _guard_of(model, function, body, call.name)) is None:
                continue
            written, at = spell(call.name.unqualified), call.name.tokens[-1].start
            query = queries.host_only_use(function, written, at, guard, host, device)
            if model.reader.ask(function.file, query):
                kernels = launchers.launched_by(call, function) - named
                if kernels or is_algorithm:
                    yield HostOnlyCall(function, call.name, min(kernels, default=""))


def _dropped(model: Model, function: Declaration, host: int, device: int) -> Iterator[HostOnlyName]:
    body = model.reader.body(function, host)
    for name in body.names:
        kernels = [k for k in model.kernels.named_by(name, function) if k.first.is_templated]
        guard = _guard_of(model, function, body, name) if kernels else None
        if guard is None:
            continue
        written, at = spell(name.unqualified), name.tokens[-1].start
        query = queries.host_only_use(function, written, at, guard, host, device)
        for use in model.reader.ask(function.file, query):
            yield HostOnlyName(
                function,
                name,
                kernels,
                next((call for call in body.calls if call.callee is name), None),
                use.place,
                out_of_scope=[
                    *_declared_in_guard(model, function, name, use.place, host),
                    *_out_of_scope(model, function, body, name, use.skipped),
                    *model.shared(DeviceScope, host, device).lacking(name, function),
                ],
                is_conditional=use.is_conditional,
            )


def _declared_in_guard(
    model: Model, function: Declaration, name: Name, place: int, host: int
) -> Iterator[str]:
    query = queries.declared_between(function, place, name.tokens[-1].start, host)
    declared = set(model.reader.ask(function.file, query))
    known = {*function.template_names, *(p.name for p in function.parameters), *queries.KEYWORDS}
    for before, token in pairwise(name.tokens):
        word = token.text
        if is_name(word) and word not in known and before.text != "::":
            may_be_imported = "namespace" in declared and not (
                word == "std" or model.lookup.is_in_scope((word,), function)
            )
            if word in declared or may_be_imported:
                yield word
    yield from declared.intersection(name.parts[:1])


def _out_of_scope(
    model: Model, function: Declaration, body: Body, name: Name, skipped: frozenset[str]
) -> Iterator[str]:
    local_names = {*body.aliases, *(local.name for local in body.locals)}
    if "using" in skipped and not model.lookup.is_in_scope(name.parts, function):
        yield name.parts[-1]
    yield from (t.text for t in name.tokens if t.text in local_names and t.text in skipped)


def _guard_of(model: Model, function: Declaration, body: Body, name: Name) -> int | None:
    """Where the outermost #if or macro call around the name starts."""
    file, at = function.file, name.tokens[-1].start
    arms = file.conditions_at(at) - file.conditions_at(function.token.start)
    starts = [arm.group[0].directive_start for arm in arms]
    starts += [start for start, end in body.macro_uses if start <= at < end]
    # One that only passes its arguments on leaves no token.
    starts += [use.start for use in model.reader.ask(file, queries.macros_around(function, at))]
    return min(starts, default=None)
