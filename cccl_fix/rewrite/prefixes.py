"""What the names of a library's macros start with: the name on which most signs agree."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.libraries import SOURCE_FOLDERS, Libraries, Library
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.scans import NAMESPACE_NAME
from cccl_fix.rewrite.portability import generated_prefix
from cccl_fix.workspace.layout import folders_of, is_inside

LAST_RESORT = "CCCL_FIX"
_VENDORS = frozenset({"CU", "CUDA", "GPU", "HIP", "NV", "NVIDIA", "ROCM", "STD"})
_NOBODYS = frozenset(
    """BASE BLOCK CHECK COMMON CORE CPP CSRC DEBUG DECLARE DEFINE DETAIL DETAILS DEVICE DISABLE
    ENABLE EXPERIMENTAL HAS HAVE HOST IMPL INCLUDE INTERNAL KERNEL KERNELS LIKELY LOG MAX MAYBE MIN
    NO NUM SOURCE SRC TEST UNLIKELY USE UTIL UTILS WARP WITH""".split()  # noqa: SIM905
)
_GUARD = re.compile(r"_(H|HH|HPP|CUH|HXX|INCLUDED)_*$")
_NAMESPACE = re.compile(rf" {NAMESPACE_NAME}(\w+)".encode())
_INNER_PART = re.compile(r"(?:_(?:detail|impl|internal)|Detail|Impl|Internal)s?$")
_PACKAGE_NAME = re.compile(rb"""^\s*name\s*=\s*["']([\w.-]+)["']""", re.MULTILINE)

# What each sign counts for. A name that is given to the library outweighs a stray macro.
_GIVEN, _USED, _HINTED = 3, 2, 1
_MANY_MACROS = 3
_MANY_MARKED = 10
_PRIVATE_MARKS = ("_IMPL", "I")
"""LIBI_ is what libraries in the tradition of MPI and OpenSHMEM call their internals."""


def prefix_of(model: Model, library: Library) -> str:
    return model.project.config.support_prefix or model.shared(_prefix, whole_of(model, library))


def private_prefix(model: Model, prefix: str) -> str:
    """Where many macros say that they are no part of the interface, a new one does too."""
    project = model.project
    names = () if project.config.support_prefix else project.macros.events
    for marked in (prefix + mark for mark in _PRIVATE_MARKS):
        if sum(name.startswith(f"{marked}_") for name in names) >= _MANY_MARKED:
            return marked
    return prefix


def whole_of(model: Model, library: Library) -> Library:
    """The folders of one src/ share a name and a style, unless they are a project's include/."""
    above = (f for f in folders_of(library.folder) if is_inside(f, library.owner))
    sources = [f for f in above if f != library.owner and os.path.basename(f) in SOURCE_FOLDERS]
    if not sources:
        return library
    is_its_own = os.path.relpath(library.folder, sources[0]).split(os.sep)[0] == "include"
    return library if is_its_own else Library(sources[0], library.owner)


def _own_files(model: Model, library: Library) -> list[SourceFile]:
    libraries = model.shared(Libraries)
    files = model.graph.members(libraries.files_of(library))
    return [file for file in files if not _carries(model, library, libraries.holding(file))]


def _carries(model: Model, library: Library, other: Library) -> bool:
    """Whether the other is a library by itself, and merely lies among a private one's files."""
    if library.is_public or not other.is_public or whole_of(model, other) != other:
        return False
    folders = os.path.relpath(other.folder, library.folder).split(os.sep)
    return library.folder != library.owner and folders[0] not in (".", "..", "include")


def _prefix(model: Model, library: Library) -> str:
    files = model.shared(_own_files, library)
    written = Counter(generated_prefix(macro) for file in files for macro in file.macros)
    if earlier := _commonest(written - Counter({"": written[""]})):
        stem, everywhere = earlier.removesuffix("I"), list(model.project.macros.events)
        is_marked = private_prefix(model, stem) == earlier and _starting_with(stem, everywhere)
        return stem if is_marked else earlier
    if (public := interface_of(model, library)) != library:
        return prefix_of(model, public)
    files = _without_parts(model, library, files)
    votes: Counter[str] = Counter()
    for names, weight in _names(model, library, files):
        votes.update(dict.fromkeys({_as_prefix(name) for name in names}, weight))
    macros, guards = _macro_names(model, files)
    everywhere, _ = model.shared(_project_macros, library.owner)
    # A lone guard is named after its file.
    guarding = _majority(guards) if guards[1:] else ""
    votes.update(dict.fromkeys((_majority(macros), _majority(everywhere), guarding), 0))
    counts = _first_words(macros)
    votes.update(dict.fromkeys((name for name in counts if counts[name] >= _MANY_MACROS), 0))
    ranked = []
    for name in votes:
        own, used = _starting_with(name, macros), _starting_with(name, everywhere)
        is_in_guards = "_" in name and votes[name] and _starting_with(name, guards)
        if not _is_a_name(name) and not is_in_guards:
            continue
        is_unsupported = not votes[name] and 2 * len(own) <= len(macros) and name != guarding
        if is_unsupported and not any(model.project.files_with([m]).bit_count() > 1 for m in used):
            continue  # One file's constants.
        score = votes[name] + (_USED if used else 0)
        if len(own) >= _MANY_MACROS:
            score += max((votes[full] for full in votes if _abbreviates(name, full)), default=0)
        if len(own) >= _MANY_MACROS and 2 * len(own) > len(macros):
            score += _GIVEN
        if guarding and 2 * len(_starting_with(name, guards)) > len(guards):
            score += _USED
        # CCCL, for one, starts its private macros with an underscore.
        is_reserved = 2 * sum(macro.startswith("_") for macro in used) > len(used)
        if score >= _USED:
            ranked.append((score, len(own), len(used), f"_{name}" if is_reserved else name))
    if not ranked:
        return LAST_RESORT
    best = max(ranked)[-1]
    is_in_use = 2 * len(_starting_with(best.lstrip("_"), macros)) > len(macros)
    return best if is_in_use else _as_usually_written(best, everywhere)


def _without_parts(model: Model, library: Library, files: list[SourceFile]) -> list[SourceFile]:
    """Such as a copy in src/Eigen: it has its own prefix, and needs none of the code around it."""
    graph, every = model.graph, sum(file.bit for file in files)
    by_folder = defaultdict[str, list[SourceFile]](list)
    for file in files:
        for folder in os.path.relpath(file.path, library.folder).split(os.sep)[:-1]:
            by_folder[_as_prefix(folder)].append(file)
    given = model.project.build_files.project_names(os.path.join(library.folder, ""))
    parts = 0
    for name in by_folder.keys() - map(_as_prefix, given) if given else ():
        part = set(by_folder[name])
        inside = sum(file.bit for file in part)
        marked = sum(bool(_starting_with(name, list(file.macro_names))) for file in part)
        is_named = 2 * marked > len(part) and 2 * len(part) < len(files)
        if is_named and not graph.reach_of(part) & every & ~inside:
            parts |= inside
    return [file for file in files if not file.bit & parts]


def _as_usually_written(name: str, macros: list[str]) -> str:
    """LIB for LIB_GPU, or initials for FAST_MATH, if far more of the project's macros have that."""
    words, counts = name.split("_"), _first_words(macros)
    initials = "".join(word[:1] for word in words)
    forms = [words[0], *(vendor + initials for vendor in ("", *sorted(_VENDORS)))]
    usual = max(filter(_is_a_name, forms), key=counts.__getitem__, default=name)
    is_usual = counts[usual] >= _MANY_MACROS and counts[usual] > 2 * len(
        _starting_with(name, macros)
    )
    return usual if is_usual else name


def _first_words(macros: list[str]) -> Counter[str]:
    return Counter(name.partition("_")[0] for name in macros if "_" in name)


def interface_of(model: Model, library: Library) -> Library:
    """The public headers that are built as one with private code. Else that code itself."""
    component, public = model.shared(Libraries).component, model.shared(_most_used, library)
    return public if public and component(public) == component(library) else library


def _most_used(model: Model, library: Library) -> Library | None:
    """The public library that most of a private one's files use."""
    libraries = model.shared(Libraries)
    files = () if library.is_public else model.shared(_own_files, library)
    used = (other for other in map(libraries.of, files) if not _carries(model, library, other))
    public = Counter(other for other in used if other.is_public)
    ranked = (other for other, _ in public.most_common())
    return next((other for other in ranked if whole_of(model, other) == other), None)


def _names(
    model: Model, library: Library, files: list[SourceFile]
) -> Iterator[tuple[list[str], int]]:
    """What the library is called by its folder, its build and its code, with the weight of each."""
    project = model.project
    inside = os.path.join(library.folder, "")
    folders = [folder for folder in folders_of(inside) if is_inside(folder, project.root)]
    if folder := _folder_name(model, library):
        is_given = library.is_public and os.path.basename(library.folder) == folder
        yield [folder], (_USED if folder == "lib" else _GIVEN) if is_given else _HINTED
    if public := model.shared(_most_used, library):
        yield [_folder_name(model, public)], _USED
    scripts = (os.path.join(f, name) for f in folders for name in ("setup.py", "pyproject.toml"))
    packages = (_PACKAGE_NAME.search(project.disk.read(script) or b"") for script in scripts)
    built = [match[1].decode() for match in packages if match]
    solutions = (path for f in folders for path in project.disk.files_ending_in(".sln", f))
    built += (os.path.basename(path).removesuffix(".sln") for path in solutions)
    yield [*project.build_files.project_names(inside), *built], _GIVEN
    opened = [set(_NAMESPACE.findall(file.scan.words)) for file in files]
    counts = Counter(name.decode() for names in opened for name in names)
    usual = (name for name, count in counts.items() if 2 * count > sum(map(bool, opened)))
    yield [_INNER_PART.sub("", name) for name in usual], _GIVEN


def _folder_name(model: Model, library: Library) -> str:
    """That of the nearest folder which says something. A checkout can have any name."""
    layout = model.project.settings.layout
    if library.is_public and not layout.is_anchored and not is_inside(library.folder, layout.root):
        return os.path.basename(library.folder)
    for folder in folders_of(os.path.join(library.folder, "")):
        is_checkout = folder == layout.root and (layout.is_anchored or not library.is_public)
        if is_checkout or not is_inside(folder, layout.root):
            break
        if _is_a_name(_as_prefix(os.path.basename(folder))):
            return os.path.basename(folder)
    return ""


def _macro_names(model: Model, files: list[SourceFile]) -> tuple[list[str], list[str]]:
    """Those that only one file defines, and the include guards. Others are general-purpose."""
    events = model.project.macros.events
    names = {name for file in files for name in file.macro_names if len(events.get(name, ())) == 1}
    guards = set(filter(_GUARD.search, names))
    return sorted(names - guards), sorted(guards)


def _project_macros(model: Model, owner: str) -> tuple[list[str], list[str]]:
    project = model.project
    files = (file for file in project.listed if project.roles.owner(file.path) == owner)
    return _macro_names(model, [file for file in files if not project.is_test(file)])


def _abbreviates(short: str, full: str) -> bool:
    """As FMATH does FASTMATH."""
    letters = iter(full)
    return short != full and short[0] == full[:1] and all(letter in letters for letter in short)


def _starting_with(prefix: str, names: list[str]) -> list[str]:
    starts = (f"{prefix}_", f"_{prefix}_")
    return [name for name in names if name.startswith(starts)]


def _majority(names: list[str]) -> str:
    firsts = (name.lstrip("_").partition("_") for name in names)
    counts = Counter(first for first, _, rest in firsts if rest and first.isupper())
    first = _commonest(counts)
    return first if 2 * counts[first] > len(names) else ""


def _commonest(counts: Counter[str]) -> str:
    return max(sorted(counts), key=counts.__getitem__, default="")


def _as_prefix(name: str) -> str:
    return "" if "$" in name else re.sub(r"[^A-Z0-9]+", "_", name.upper()).strip("_")


def _is_a_name(prefix: str) -> bool:
    is_vendors = prefix.partition("_")[0] in _VENDORS
    return len(prefix) > 1 and prefix[0].isalpha() and not is_vendors and prefix not in _NOBODYS
