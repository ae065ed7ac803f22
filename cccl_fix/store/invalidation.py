"""Which files' saved facts no longer hold.

They rest on the file's bytes, on the macros that it uses, and on the scope that it is included in.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import or_

from msgspec import Struct

from cccl_fix.preprocess.directives import NAMES
from cccl_fix.preprocess.expansion import LONGEST_PASTED_NAME
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import IncludeGraph, reach_of_each
from cccl_fix.preprocess.macros import MacroTable
from cccl_fix.preprocess.project import Project
from cccl_fix.preprocess.scans import MacroLine


class FileState(Struct, frozen=True, gc=False):
    digest: bytes
    macros: tuple[MacroLine, ...]
    includers: tuple[tuple[str, int, bool], ...]
    """If it is included inside braces: by which files, how, and whether it includes them back."""
    links: tuple[tuple[str, int], ...] = ()
    """The target of each include that has one, and a digest of its conditions."""
    is_guarded: bool = False
    is_list: bool = False

    @property
    def targets(self) -> list[str]:
        return [key for key, _ in self.links]


ProjectState = dict[str, FileState]

_ABSENT = FileState(b"", (), ())


def state_of(project: Project) -> ProjectState:
    graph, digests = project.includes, project.disk.digests
    state = {file.key: FileState(b"", file.scan.macros, ()) for file in project.built_in}
    for file in project.files:
        includers = graph.includes_in_braces.get(file, ())
        state[file.key] = FileState(
            digests[file.path],
            file.scan.macros,
            tuple([(i.file.key, i.marks, graph.may_see(file, i.file)) for i in includers]),
            tuple(_links_of(file, graph)),
            file.scan.is_guarded,
            file.scan.is_list,
        )
    return state


def stale_files(
    old: ProjectState, new: ProjectState, project: Project, pasted: set[str]
) -> set[str]:
    """`pasted` are the names that `##` made while the facts were extracted."""
    changed = {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
    names = {
        name for key in changed for name in _redefined(old.get(key, _ABSENT), new.get(key, _ABSENT))
    }
    for key in _seen_differently(old, new, changed):
        names.update(line.name for line in new.get(key, _ABSENT).macros)
    common = old.keys() & new.keys()
    rewired = {key for key in changed if _order(old, key, common) != _order(new, key, common)}
    while names or rewired:
        names.update(_set_in_order(rewired, old, project))
        names = _with_dependents(names, project.macros, pasted)
        testing = {
            file.key
            for file in project.files
            if not names.isdisjoint(NAMES.findall(file.scan.include_conditions))
        }
        if testing <= rewired:
            break
        rewired |= testing
    users = project.pasting.files_making(names, project.files_with(names)) if names else 0
    stale = changed.union(file.key for file in project.includes.members(users))
    enclosed = {
        key: {i[0] for i in state.includers} for key, state in new.items() if state.includers
    }
    while more := [key for key in enclosed.keys() - stale if not stale.isdisjoint(enclosed[key])]:
        stale.update(more)
    return stale


def _links_of(file: SourceFile, graph: IncludeGraph) -> Iterator[tuple[str, int]]:
    yield from ((target.key, 0) for target in file.preceded_by)
    for include, digest in zip(graph.of[file], file.scan.include_digests, strict=True):
        if include.target:
            yield include.target.key, digest


def _order(project: ProjectState, key: str, common: set[str]) -> object:
    """What a file does to the order in which the others are read.

    A file that comes or goes does nothing to that, unless it includes one that stays.
    """
    state = project.get(key, _ABSENT)
    links = [link for link in state.links if link[0] in common]
    return (links, state.is_guarded, state.is_list) if key in common else links


def _set_in_order(rewired: set[str], old: ProjectState, project: Project) -> Iterator[str]:
    """The macros whose meaning may depend on the order of reading, where that may have changed."""
    graph, table = project.includes, project.macros
    before = (target for key in rewired for target in old.get(key, _ABSENT).targets)
    files = [project.by_key[key] for key in {*rewired, *before} if key in project.by_key]
    includers = (graph.seen_by(file) for file in files if file.key in rewired)
    units = graph.reach_of([*files, *graph.members(reduce(or_, includers, 0))])
    for name in {line.name for file in graph.members(units) for line in file.macros}:
        setter, *others = graph.members(table.setters(name) & units)
        if others or project.files_with([name]) & units & ~graph.seen_by(setter):
            yield name


def _redefined(old: FileState, new: FileState) -> set[str]:
    before, after = ([(line.name, line.digest) for line in state.macros] for state in (old, new))
    names = {name for name, _ in set(before).symmetric_difference(after)}
    is_in_order = [e for e in before if e[0] not in names] == [
        e for e in after if e[0] not in names
    ]
    return names if is_in_order else {name for name, _ in before + after}


def _seen_differently(old: ProjectState, new: ProjectState, changed: set[str]) -> Iterator[str]:
    """The files that some file has come to include, or has ceased to, however indirectly."""
    rewired = [k for k in changed if k in old and k in new and old[k].targets != new[k].targets]
    if not rewired:
        return
    keys = list(old.keys() | new.keys())
    number = {key: index for index, key in enumerate(keys)}
    before, after = (
        reach_of_each([[number[t] for t in state.get(key, _ABSENT).targets] for key in keys])
        for state in (old, new)
    )
    differing = 0
    for key in rewired:
        differing |= before[number[key]] ^ after[number[key]]
    yield from (key for key, bit in zip(keys, reversed(bin(differing)), strict=False) if bit == "1")


def _with_dependents(names: set[str], table: MacroTable, pasted: set[str]) -> set[str]:
    """Adds the macros that use these, and those whose definition a test of these chooses."""
    by_conditions: dict[str, set[str]] = defaultdict(set)
    for name, by_file in table.events.items():
        for event in (event for events in by_file.values() for event in events):
            by_conditions[f"{event.line.group} {event.line.outer_groups}"].add(name)
    testing: dict[str, list[set[str]]] = defaultdict(list)
    for conditions, chosen in by_conditions.items():
        for tested in set(NAMES.findall(conditions)):
            testing[tested].append(chosen)
    found, waiting = set(names), list(names)
    while waiting:
        name = waiting.pop()
        users = {macro.name for macro in table.using(name)}.union(*testing.get(name, ()))
        if name[:LONGEST_PASTED_NAME] in pasted:
            users.update(macro.name for macro in table.using("##"))
        waiting += users - found
        found |= users
    return found
