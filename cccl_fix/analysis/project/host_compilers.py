"""Which files a plain C++ compiler may build, with only the C API of the runtime in sight."""

import os
from collections.abc import Iterator

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.models import passes_on
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import resolve
from cccl_fix.extract import queries
from cccl_fix.facts.code import Call, Cast, Choice, Expression, Lambda, Local, Member, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.files import END_OF_FILE, SourceFile
from cccl_fix.preprocess.includes import Include
from cccl_fix.preprocess.scans import CONDITIONAL
from cccl_fix.preprocess.targets import PLAIN_CXX

_CXX_API_HEADER = "cuda_runtime.h"
_C_API_HEADERS = frozenset({"cuda_runtime_api.h", "cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h"})


def sees_only_c_api(model: Model, function: Declaration) -> bool:
    """An #include after it comes too late, unless it is a template."""
    file = function.file
    if model.shared(_sees_only_c_api, file, END_OF_FILE):
        return True
    if function.is_templated or file.suffix == ".cu":
        return False
    starts = (model.graph.place(include).start for include in model.graph.of[file])
    until = next((start for start in starts if start > function.token.end), None)
    if until is None or not suits_plain_compiler(model, file):
        return False
    return model.shared(_sees_only_c_api, file, until)


def _sees_only_c_api(model: Model, file: SourceFile, until: int) -> bool:
    if file.suffix in (".cu", ".py", ".c", ".hip") or _needs_nvcc(model, file):
        return False
    files, missing = _included_by_plain_compiler(model, file, until)
    written = [*(include.name for include in missing), *_pre_included(model, file)]
    names = set(map(os.path.basename, written))
    if _CXX_API_HEADER in names or any(_needs_nvcc(model, other) for other in files):
        return False
    if "cuda_runtime_api.h" in names:
        return True
    # A dependency that was not found may bring cuda_runtime.h.
    if not all(include.is_system for include in missing):
        return False
    if not _C_API_HEADERS.isdisjoint(names):
        return True
    # It leaves the runtime's header to its includers.
    includers = model.graph.members(model.graph.seen_by(file) & ~model.graph.headers & ~file.bit)
    return any(
        model.shared(_sees_only_c_api, source, END_OF_FILE)
        and file in _included_by_plain_compiler(model, source)[0]
        for source in (includers if file.is_header else ())
    )


def suits_plain_compiler(model: Model, file: SourceFile) -> bool:
    """Whether nothing in the file, or in what it includes, is known to need nvcc."""
    files, _ = _included_by_plain_compiler(model, file)
    return not any(_needs_nvcc(model, other) for other in files)


def is_function_in_field(model: Model, value: Expression, function: Declaration) -> bool:
    """For an object of unknown class: whether each field of that name points to a function."""
    if not isinstance(value, Member):
        return False
    word, reach = value.name.parts[-1], model.graph.reach(function.file)
    named = model.reader.named(word, "variable", in_classes=True, within=reach)
    categories = {resolve(model, Typed(each.type, each)).category for each in named if each.owner}
    return categories == {"function pointer"}


def calls_that_supply(
    model: Model, value: Expression, function: Declaration
) -> Iterator[tuple[Declaration, Call, int]]:
    """The arguments of which the value is a copy: each one's caller, call and position."""
    for name in (each for each in closure([value], _copied_from) if isinstance(each, Name)):
        if name.local and name.local.is_closure_input:
            yield from ((function, *each) for each in _calls_that_fill(model, name.local, function))
        elif name.local and name.local.position is not None:
            yield from ((*each, name.local.position) for each in _plain_calls_of(model, function))


def _copied_from(value: Expression) -> list[Expression]:
    match value:
        case Name(local=Local(binds=None) as local):
            return local.values[:1]
        case Call(_, [inner]) if passes_on(value):
            return [inner]
        case Cast(inner):
            return [inner]
        case Choice(options):
            return options
    return []


def _plain_calls_of(model: Model, function: Declaration) -> Iterator[tuple[Declaration, Call]]:
    """Those that a plain compiler builds with only the C API in sight."""
    for caller in model.reader.host_code_with(function.name, model.graph.seen_by(function.file)):
        if caller.presence.maybe & PLAIN_CXX and sees_only_c_api(model, caller):
            for call in model.reader.body(caller, PLAIN_CXX).calls:
                if call.word == function.name:
                    entities, is_certain = (
                        model.calls.targets(call, caller).entities,
                        model.calls.targets(call, caller).is_certain,
                    )
                    if is_certain and list(entities) == [model.lookup.entity(function)]:
                        yield caller, call


def _calls_that_fill(
    model: Model, parameter: Local, function: Declaration
) -> Iterator[tuple[Call, int]]:
    """The calls, by its name, of the lambda that has the parameter. Each with its position."""
    for call in model.reader.body(function, PLAIN_CXX).calls:
        holder = call.callee.local if isinstance(call.callee, Name) else None
        for value in holder.values if holder else ():
            if isinstance(value, Lambda) and parameter in value.parameters:
                yield call, value.parameters.index(parameter)


def _pre_included(model: Model, file: SourceFile) -> tuple[str, ...]:
    return model.project.settings.build.pre_includes.get(file.path, ())


def _included_by_plain_compiler(
    model: Model, file: SourceFile, until: int = END_OF_FILE
) -> tuple[list[SourceFile], list[Include]]:
    """The files that were read, and the includes of those that were not."""
    presence = model.project.preprocessor.presence
    files, missing = [file, *file.preceded_by], []
    seen = set(files)
    for current in files:
        for include in model.graph.of[current]:
            if current is file and model.graph.place(include).start >= until:
                break
            target = include.target
            arm = model.graph.place(include).directive.arm if include.marks & CONDITIONAL else None
            if target in seen or not presence(current, arm).usually & PLAIN_CXX:
                continue
            if include.name == _CXX_API_HEADER:  # That settles it.
                return files, [include]
            if target is None or os.path.basename(target.path).startswith("cuda_runtime"):
                missing.append(include)
            else:
                seen.add(target)
                files.append(target)
    return files, missing


def _needs_nvcc(model: Model, file: SourceFile) -> bool:
    return any(model.reader.ask(file, queries.needs_nvcc()))
