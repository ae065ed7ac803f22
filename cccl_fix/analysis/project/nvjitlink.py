"""How a project includes nvJitLink.h, and what the header on this machine holds."""

import os
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.extract.clang.inline_wrappers import wrapper_names
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.directives import Directive
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import IncludePlace
from cccl_fix.preprocess.tokens import Macro
from cccl_fix.system.processes import Isolated, WorkerError
from cccl_fix.workspace.limits import LIBCLANG_SECONDS
from cccl_fix.workspace.toolkits import toolkits

HEADER = "nvJitLink.h"
_SWITCH = "NVJITLINK_NO_INLINE"


class DirectInclude(NamedTuple):
    """One direct include of the header."""

    file: SourceFile
    include: IncludePlace
    switches: list[Directive]
    """The file's own #define and #undef of NVJITLINK_NO_INLINE."""
    prototypes: list[Declaration]
    is_sound: bool
    """It belongs to a helper that already loads with every release."""

    @property
    def is_helper(self) -> bool:
        return self.is_sound or bool(self.switches)


def direct_uses(model: Model) -> Iterator[DirectInclude]:
    presence = model.project.preprocessor.presence
    for file, includes in model.graph.of.items():
        for include in includes:
            if include.name.endswith(HEADER) and include.name.rpartition("/")[2] == HEADER:
                place = model.graph.place(include)
                if presence(file, place.directive.arm).maybe:
                    yield _use(model, file, place)


def macros_for_header(model: Model) -> Iterator[Macro]:
    """Those that stand for its name, in an `#include MACRO`."""
    for macro in model.project.macros.using(HEADER.removesuffix(".h")):
        if macro.text.replace(" ", "").endswith((f"<{HEADER}>", f"/{HEADER}>")):
            yield macro
    # A string is blanked, so only the macros near the library's callers are read for one.
    callers = model.graph.members(model.reader.files_with(["nvJitLinkCreate"]))
    for file in model.graph.members(model.graph.reach_of(callers)):
        for macro in (each for each in file.macros if each.text.strip().startswith('"')):
            if [t.text.strip('"').rpartition("/")[2] for t in macro.body] == [HEADER]:
                yield from [macro] if _is_included(model, macro) else ()


def _is_included(model: Model, macro: Macro) -> bool:
    names = model.reader.spellings(macro.name)
    files = model.graph.members(model.reader.files_with(names))
    return any(f.text_of(d) in names for f in files for d in f.directives if d.kind == "include")


def _use(model: Model, file: SourceFile, include: IncludePlace) -> DirectInclude:
    events = model.project.macros.events.get(_SWITCH, {}).get(file, [])
    if not any(event.is_definition and event.directive.start < include.start for event in events):
        return DirectInclude(file, include, [], [], False)
    declarations = model.reader.ask(file, queries.top_level("nvJitLink"))
    prototypes = [d for d in declarations if d.kind == "function" and not d.is_definition]
    is_sound = (
        not prototypes  # It loads the library by hand.
        or any(model.reader.ask(file, queries.has_cuda_12_0_names()))
        or all(_is_for_cuda_13(model, prototype) for prototype in prototypes)
    )
    return DirectInclude(file, include, [event.directive for event in events], prototypes, is_sound)


def _is_for_cuda_13(model: Model, prototype: Declaration) -> bool:
    file = prototype.file
    arms = {*file.conditions_at(prototype.token.start)}
    arms.update(d.arm for d in file.directives if d.kind == "error" and d.arm)
    return any(file.arms[i] in arms for i in model.reader.ask(file, queries.arms_about_cuda_13()))


def installed_wrappers(model: Model) -> dict[str, tuple[str, ...]]:
    """The wrappers in each nvJitLink.h that the project or this machine's toolkit holds."""
    project = model.project
    paths = [file.path for file in project.files if os.path.basename(file.path) == HEADER]
    folders = [*project.config.include_dirs, *(os.path.join(t, "include") for t in toolkits())]
    paths += [os.path.realpath(os.path.join(folder, HEADER)) for folder in folders]
    found = {}
    for path in dict.fromkeys(paths):
        if data := project.disk.read(path):
            try:
                found[path] = Isolated(partial(wrapper_names, data)).result(LIBCLANG_SECONDS)
            except WorkerError:
                found[path] = ("one that libclang could not read",)
    return found
