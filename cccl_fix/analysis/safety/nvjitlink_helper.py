"""What has to be shown for a helper to stand in for nvJitLink.h."""

import os
import re
from collections.abc import Collection, Iterator
from itertools import islice

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.nvjitlink import HEADER, DirectInclude, installed_wrappers
from cccl_fix.analysis.project.scripts import Scripts
from cccl_fix.extract import queries
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import Include
from cccl_fix.preprocess.scans import CONDITIONAL, IN_BRACES

_DRIVER_HEADER = "cuda.h"
_WITH_VERSION = (_DRIVER_HEADER, "cuda_runtime.h", "cuda_runtime_api.h")
_ONLY_A_TYPE = re.compile(r"CUDA_(?!VERSION$|SUCCESS$|ERROR_|CB$)\w+")
"""The driver has many records named so, and projects have many such macros of their own."""
_DEFINES_VERSION = re.compile(r"-D ?CUDA_VERSION\b")
_LATER_RELEASES = [f"{major}_{minor}" for major in (12, 13) for minor in range(1, 10)]


def hazards_of_wrappers(model: Model, known: Collection[str]) -> Iterator[str]:
    for path, names in model.shared(installed_wrappers).items():
        if unknown := sorted(set(names).difference(known)):
            yield f"{path} has wrappers that this release of cccl-fix lacks: {', '.join(unknown)}"
        elif not names:
            yield f"{path} is not NVIDIA's, and may lack what the helper uses"
    # A stub that loads the library on demand provides only the name that is called today.
    entries = (f"__{name}_{release}" for name in known for release in _LATER_RELEASES)
    for file in model.graph.members(model.reader.files_with(entries)):
        if file.name != HEADER:
            path = os.path.relpath(file.path, model.project.root)
            yield f"{path} has one release's names for nvJitLink, and the helper calls others"


def hazards_of_cuda_h(model: Model, use: DirectInclude) -> Iterator[str]:
    """The helper includes nvJitLink.h, and cuda.h to learn the toolkit's version."""
    graph, file = model.graph, use.file
    ways = [i for i in graph.of[file] if graph.place(i) == use.include]
    for name in (include.name for include in ways if include.name != HEADER):
        yield f"the build finds it as {name}, and the helper includes it with no folder"
    ways += (i for includes in graph.of.values() for i in includes if _leads_to(model, i, file))
    if any(include.marks & IN_BRACES for include in ways):
        yield "it is included inside braces, where the helper's cuda.h must not be"
    around = graph.reach(file) | graph.seen_by(file)
    for own in model.reader.named("CUresult", "type", within=around):
        if os.path.basename(own.file.path) != "cuda.h":
            yield f"{model.place(own)} declares a type of the helper's cuda.h"
    if not _knows_version(model, use):
        yield from islice(_clashes_with_driver(model, around), 1)
        yield from _rivals_of_cuda_h(model)
        if model.project.build_files.mentions("CUDA_VERSION=", file.path):
            yield "a CMakeLists.txt defines `CUDA_VERSION`, and so does the helper's cuda.h"
        elif any(map(_DEFINES_VERSION.search, model.shared(Scripts).build_texts())):
            yield "a build script defines `CUDA_VERSION`, and so does the helper's cuda.h"


def _knows_version(model: Model, use: DirectInclude) -> bool:
    """Whether the toolkit has told it already, so that cuda.h is not new there."""
    graph = model.graph
    earlier = (i for i in graph.of[use.file] if graph.place(i).start < use.include.start)
    plain = (i for i in earlier if not (i.target or i.marks & CONDITIONAL))
    return use.file.suffix == ".cu" or any(i.name in _WITH_VERSION for i in plain)


def _clashes_with_driver(model: Model, around: int) -> Iterator[str]:
    """A project that loads the driver by hand may declare its names in its own way."""
    reader, project = model.reader, model.project
    files = [file for file in model.graph.members(around) if file.name != _DRIVER_HEADER]
    for file in files:
        for word in reader.ask(file, queries.driver_words()):
            if _ONLY_A_TYPE.fullmatch(word) and not reader.named(word, "type", within=file.bit):
                continue
            macros = (m for m in project.macros.named(word) if m.file is file)
            globals_ = (d for d in reader.named(word, within=file.bit) if not d.scope)
            places = [project.place(file, macro.directive.start) for macro in macros]
            places += map(model.place, globals_)
            if places or reader.ask(file, queries.enumerators(word)):
                place = places[0] if places else file.name
                yield f"{place} declares `{word}`, and the helper's cuda.h may too"


def _rivals_of_cuda_h(model: Model) -> Iterator[str]:
    """One that is only ever included with its folder's name is not on the include path."""
    graph, project = model.graph, model.project
    for file in graph.files:
        if file.name == _DRIVER_HEADER and "CUDA_VERSION" not in file.macro_names:
            includes = (i for each in graph.members(graph.seen_by(file)) for i in graph.of[each])
            names = {include.name for include in includes if include.target is file}
            if not names or _DRIVER_HEADER in names:
                path = os.path.relpath(file.path, project.root)
                yield f"the helper may find {path} in place of the toolkit's cuda.h"


def _leads_to(model: Model, include: Include, file: SourceFile) -> bool:
    return include.target is not None and model.graph.may_see(include.target, file)
