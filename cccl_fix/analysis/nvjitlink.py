"""How a project includes nvJitLink.h, and what the header on this machine holds."""

import os
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.inline_wrappers import wrapper_names
from cccl_fix.processes import Worker, WorkerError
from cccl_fix.source.files import Directive, SourceFile
from cccl_fix.source.includes import Include
from cccl_fix.source.limits import LIBCLANG_SECONDS
from cccl_fix.source.toolkits import toolkits

HEADER = "nvJitLink.h"
_SWITCH = "NVJITLINK_NO_INLINE"
_FIRST_RELEASE_NAME = re.compile(rb"_12_0\b")
_CUDA_13_ONLY = re.compile(r"\b13(0[0-9]0)?\b")


class Use(NamedTuple):
    """One direct include of the header."""

    file: SourceFile
    include: Include
    switches: list[Directive]
    """The file's own #define and #undef of NVJITLINK_NO_INLINE."""
    prototypes: list[Declaration]
    is_sound: bool
    """It belongs to a helper that already loads with every release."""

    @property
    def is_helper(self) -> bool:
        return self.is_sound or bool(self.switches)


def direct_uses(model: Model) -> Iterator[Use]:
    presence = model.project.preprocessor.presence
    for file, includes in model.graph.of.items():
        for include in includes:
            if (
                include.name.rpartition("/")[2] == HEADER
                and presence(file, include.directive.arm).maybe
            ):
                yield _use(model, file, include)


def _use(model: Model, file: SourceFile, include: Include) -> Use:
    events = model.project.macros.events.get(_SWITCH, {}).get(file, [])
    is_switched = any(macro and directive.start < include.start for directive, macro in events)
    if not is_switched:
        return Use(file, include, [], [], False)
    declarations = (d for s in model.reader.top_level(file) for d in model.reader.declarations(s))
    prototypes = [
        d
        for d in declarations
        if d.kind == "function" and d.name.startswith("nvJitLink") and not d.is_definition
    ]
    is_sound = (
        not prototypes  # It loads the library by hand.
        or _FIRST_RELEASE_NAME.search(file.code.encode("latin-1") + b"".join(file.strings()))
        is not None
        or all(_is_for_cuda_13(d) for d in prototypes)
    )
    return Use(file, include, [directive for directive, _ in events], prototypes, is_sound)


def _is_for_cuda_13(prototype: Declaration) -> bool:
    file = prototype.file
    arms = [*file.conditions_at(prototype.token.start)]
    arms += [d.arm for d in file.directives if d.kind == "error" and d.arm]
    return any(_CUDA_13_ONLY.search(other.condition) for arm in arms for other in arm.group)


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
                found[path] = Worker(partial(wrapper_names, data)).result(LIBCLANG_SECONDS)
            except WorkerError:
                found[path] = ("one that libclang could not read",)
    return found
