"""Chooses the header in which a library's new macros are defined."""

import os
import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.libraries import Libraries, Library
from cccl_fix.extract import queries
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.rewrite.portability import generated_prefix
from cccl_fix.rewrite.prefixes import prefix_of
from cccl_fix.rewrite.readers import every_build_reads, include_guards, stops_some_builds
from cccl_fix.workspace.layout import is_header_template

_TOPICS = frozenset(
    """annotation attribute compat compiler config configuration def define linkage macro platform
    portability qualifier visibility""".split()  # noqa: SIM905
)
_GENERAL = frozenset(
    """api base common core cpp cuda cxx detail device global gpu helper host impl include internal
    preamble prelude util utility""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+")
_SPECIFIERS = ("__host__", "__device__", "__global__", "__forceinline__")
_VISIBILITY = ("visibility", "__visibility__", "dllexport")


class Fitness(IntEnum):
    NONE = 0
    GENERAL = 1
    """It has macros among other things, as a common.h does."""
    SPECIFIERS = 2
    """Among other things, it has the library's macros for CUDA's keywords or for visibility."""
    DEDICATED = 3
    """It is about macros or configuration."""


class Home(NamedTuple):
    header: SourceFile
    fitness: Fitness
    is_usual: bool
    """At least half of the library's CUDA code includes it."""


def homes_of(model: Model, library: Library) -> Iterator[Home]:
    """The best first, whichever files were named, and whatever is found in them."""
    project, graph, libraries = model.project, model.graph, model.shared(Libraries)
    files = libraries.files_of(library)
    spellings = [s for word in ("__global__", "__device__") for s in model.reader.spellings(word)]
    cuda = files & model.reader.files_with(["<<<", *spellings])
    ranked = []
    for header in graph.members((files | graph.reach_of(graph.members(files))) & graph.headers):
        is_inside, users = bool(header.bit & files), cuda & ~header.bit or files & ~header.bit
        count = (graph.seen_by(header) & users).bit_count()
        is_usual = count > 0 and 2 * count >= users.bit_count()
        if not (is_usual or is_inside) or project.roles.owner(header.path) != library.owner:
            continue
        fitness = Fitness.NONE if project.is_test(header) else model.shared(_fitness, header)
        kinship = _kinship(model, header) if fitness else (False, False)
        is_plainly_right = fitness == Fitness.DEDICATED or kinship[0]
        if fitness and (is_usual or (is_plainly_right and _is_central(model, header))):
            is_near = is_inside or not libraries.is_installed(library)
            is_checked_in = not is_header_template(header.path)
            merit = (is_usual, is_checked_in, is_near, fitness, kinship, count)
            ranked.append((merit, header.path, Home(header, fitness, is_usual)))
    homes = (home for _, _, home in sorted(ranked, key=lambda each: each[:2], reverse=True))
    return (home for home in homes if every_build_reads(model, home.header))


def _fitness(model: Model, header: SourceFile) -> Fitness:
    stem = os.path.basename(header.path).partition(".")[0]
    words = [_singular(word) for word in _WORD.findall(stem)]
    folder = _singular(os.path.basename(os.path.dirname(header.path)))
    kin = model.shared(_specifier_macros).get(header, ())
    if not kin and (_GENERAL | _TOPICS).isdisjoint([*words, folder]):
        return Fitness.NONE
    library = model.shared(Libraries).holding(header)
    prefix = prefix_of(model, library).lstrip("_")
    # Its name may start with the library's, as Lib_Macros.h does.
    for name in (prefix, os.path.basename(library.folder)):
        if f"{stem.lower()}_".startswith(f"{name.lower()}_") and _singular(name) not in _TOPICS:
            words = [_singular(word) for word in _WORD.findall(stem[len(name) :])]
    is_general = set(words) <= _GENERAL | _TOPICS
    has_macros = bool(header.macro_names - include_guards(header))
    has_kin = any(name.lstrip("_").startswith(prefix.partition("_")[0]) for name in kin)
    has_kin = has_kin or bool(kin and _kinship(model, header)[0])
    is_on_topic = is_general and not _TOPICS.isdisjoint(words)
    if (is_on_topic and has_macros) or (
        (is_on_topic or has_kin) and not _has_blocks(model, header)
    ):
        return Fitness.GENERAL if stops_some_builds(model, header) else Fitness.DEDICATED
    if has_kin:
        return Fitness.SPECIFIERS
    is_common = has_macros and (is_general or folder in _TOPICS) and _is_central(model, header)
    return Fitness.GENERAL if is_common else Fitness.NONE


def _singular(word: str) -> str:
    return word.lower().removesuffix("s").replace("itie", "ity")


def _has_blocks(model: Model, header: SourceFile) -> bool:
    return any(model.reader.ask(header, queries.has_blocks()))


def _is_central(model: Model, header: SourceFile) -> bool:
    """A solver/config.h configures the solver."""
    library = model.shared(Libraries).holding(header)
    folders = os.path.relpath(header.path, library.folder).split(os.sep)[:-1]
    return all(_singular(folder) in _GENERAL | _TOPICS for folder in folders if folder != "..")


def _kinship(model: Model, header: SourceFile) -> tuple[bool, bool]:
    """Whether it has macros for visibility, and for any specifier."""
    has_kin = header in model.shared(_specifier_macros)
    is_about_exports = any(word in macro.text for macro in header.macros for word in _VISIBILITY)
    return is_about_exports, has_kin


def _specifier_macros(model: Model) -> dict[SourceFile, list[str]]:
    """Each file's own names for CUDA's keywords or for visibility, if they last."""
    table = model.project.macros
    found: dict[SourceFile, list[str]] = {}
    for macro in {macro for word in (*_SPECIFIERS, *_VISIBILITY) for macro in table.using(word)}:
        lasts = table.events[macro.name][macro.file][-1].is_definition
        is_pasted = any(map(generated_prefix, macro.file.macros)) and (
            macro.name in macro.conditions or generated_prefix(macro)
        )
        if macro.parameters is None and "const" not in macro.text and lasts and not is_pasted:
            found.setdefault(macro.file, []).append(macro.name)
    return found
