"""Compares what libclang makes of the edited files, before and after some fixes.

Only those files go in with their code, so both sides have errors for the names that others declare.
"""

import os
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from cccl_fix.checker.intent import Intent
from cccl_fix.checker.rehearsal import Flaw
from cccl_fix.extract.clang import census
from cccl_fix.extract.clang.census import Census, Entry, Error, Place
from cccl_fix.facts.compiled import UnitPlan
from cccl_fix.findings import Edit, Plan, Report
from cccl_fix.preprocess.blanking import blank
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.project import Project
from cccl_fix.preprocess.scans import IN_BRACES
from cccl_fix.rewrite.pairs import CLOSING_RANK, OPENING_RANK
from cccl_fix.rewrite.planning import offsets_before
from cccl_fix.workspace.positions import line_end, line_number, line_start

_FILES_PER_UNIT = 64
_CODE = re.compile(rb"\S")
_blanked = lru_cache(maxsize=1)(blank)
_TOOLKIT_PREFIXES = ("cuda", "__", "std")

Runner = Callable[[Callable[[], list[Census]]], list[Census]]
"""Runs the work that needs libclang."""

_Includes = dict[tuple[str, str], str]
"""For a file and a name that it includes, the file found. Empty if there is none."""


class _Side(NamedTuple):
    includes: _Includes
    censuses: list[Census]


class Comparison:
    def __init__(
        self,
        report: Report,
        planned: Plan,
        project: Callable[[bool], Project],
        run: Runner,
        with_bodies: bool,
    ) -> None:
        """`project` reads the project anew, with or without the fixes, in place of the last."""
        self._run = run
        self._report = report
        self._planned = planned
        self._project = project
        self._with_bodies = with_bodies
        self._edits: dict[str, set[Edit]] = defaultdict(set)
        for edit in planned.edits:
            self._edits[edit.path].add(edit)
        self._offsets_before = {path: offsets_before(e) for path, e in self._edits.items()}
        self._created = {change.path for change in planned.changes if change.old is None}
        self._paths = {*self._edits, *(finding.path for finding in planned.fixed)}
        self.probes: dict[str, bytes] = {}
        """What the fixed project looked for on disk."""

    def flaws(self) -> list[Flaw]:
        found = self._compare(_sharing_units)
        # Files that share a unit only to save time may colour one another.
        if doubted := {flaw.path for flaw in found} & self._paths:
            alone = self._compare(lambda files: ([f] for f in files if f.path in doubted))
            found = [f for f in found if f.path not in doubted] + alone
        return list(dict.fromkeys(found))

    def _compare(
        self, grouped: Callable[[list[SourceFile]], Iterable[list[SourceFile]]]
    ) -> list[Flaw]:
        project = self._project(False)
        files = [file for file in project.files if file.path in self._paths]
        plans = [_plan(project, group, files) for group in grouped(files)]
        intent = Intent(project, self._report, self._planned.fixed)
        before = self._side(project, plans)
        project = self._project(True)
        self.probes = dict(project.disk.probes)
        if lost := sorted({f.path for f in files if f.key not in project.by_key}):
            return [Flaw(f"{self._name(path)} can no longer be read", path) for path in lost]
        after = self._side(project, [replace(p, whole=p.whole | self._created) for p in plans])
        flaws = list(self._changed_includes(before.includes, after.includes))
        for old, new in zip(before.censuses, after.censuses, strict=True):
            flaws += self._new_errors(project, old.errors, new.errors)
            flaws += self._wrong_changes(intent, old.entries, new.entries)
            if new.ends_hidden and not old.ends_hidden:
                flaws.append(Flaw("it hides whatever follows the edited file"))
        return flaws

    def _side(self, project: Project, plans: list[UnitPlan]) -> _Side:
        includes = {
            (file.path, include.name): include.target.path if include.target else ""
            for file, included in project.includes.of.items()
            for include in included
            if include.target or not include.is_system
        }
        take = partial(census.take, project, with_bodies=self._with_bodies)
        return _Side(includes, self._run(lambda: list(map(take, plans))))

    def _changed_includes(self, before: _Includes, after: _Includes) -> Iterator[Flaw]:
        # Code that moves takes its includes along, also those of a dependency that is not at hand.
        lacking = {name for (_, name), target in before.items() if not target}
        for (path, name), target in after.items():
            is_new = path in self._edits and name not in lacking
            if not target and before.get((path, name), is_new):
                yield Flaw(f"{self._name(path)} includes {name}, which is not found", path)
            elif target != (before.get((path, name)) or target):
                yield Flaw(f"in {self._name(path)}, {name} becomes another file", target)

    def _new_errors(self, project: Project, old: list[Error], new: list[Error]) -> Iterator[Flaw]:
        # A generated header needs the toolkit, which libclang is not given.
        own = (error for error in new if error.place.path not in self._created)
        new = [error._replace(place=self._before(error.place)) for error in own]
        fresh = list(Counter(new) - Counter(old))
        ordered = [sorted(errors) for errors in (old, new, fresh)]
        for error in fresh:
            path, offset = error.place
            # While clang recovers from an older syntax error, it trips over a pragma or skips it.
            earlier = _between(ordered[0], Place(path, 0), error.place)
            if self._is_at_pragma(error) and any(e.message.startswith("expected") for e in earlier):
                continue
            data = self._report.sources.get(path) or project.disk.contents(path) or b""
            start, end = _statement_line(data, offset)
            had, has, gained = (_between(e, Place(path, start), Place(path, end)) for e in ordered)
            names = [e.missing_name for e in gained if e.missing_name]
            if any(self._is_undefined(project, path, name) for name in names) or (
                len(has) > len(had) and not names
            ):
                where = f"{self._name(path)}:{line_number(data, offset)}"
                yield Flaw(f"libclang has a new error at {where}: {error.message}", path)

    def _is_at_pragma(self, error: Error) -> bool:
        """Whether it lies in a visibility pragma that a fix puts on a line of its own."""
        edits = self._edits.get(error.place.path, ())
        here = (edit for edit in edits if edit.start == error.place.offset and b"\n" in edit.text)
        return not error.missing_name and any(e.rank in (OPENING_RANK, CLOSING_RANK) for e in here)

    def _is_undefined(self, project: Project, path: str, name: str) -> bool:
        """Whether a fix wrote a name that would be missing from a real build too."""
        if not any(name.encode() in edit.text for edit in self._edits.get(path, ())):
            return False
        if name in project.macros.events:
            return True
        in_others = (f.mentions(name) for f in project.files if f.path != path)
        # A fix may move code from one file to another.
        was_here = any(name.encode() in self._report.sources.get(p, b"") for p in self._edits)
        return not (name.startswith(_TOOLKIT_PREFIXES) or was_here or any(in_others))

    def _wrong_changes(self, intent: Intent, old: list[Entry], new: list[Entry]) -> Iterator[Flaw]:
        now: dict[tuple[Place, str], set[str]] = defaultdict(set)
        for entry in new:
            now[self._before(entry.place), entry.name].add(entry.reach)
        meant = intent.among(old)
        for entry in old:
            path, reaches = entry.place.path, now.get((entry.place, entry.name))
            what = f"`{entry.name}` in {self._name(path)}"
            if reaches and entry.reach not in reaches and not meant(entry):
                yield Flaw(f"it also makes {what} {min(reaches)}", path)
            elif reaches == {"exported"} and (finding := intent.to_hide(entry)):
                yield Flaw(f"to libclang, {what} stays exported", path, finding.fingerprint)

    def _before(self, place: Place) -> Place:
        before = self._offsets_before.get(place.path)
        return Place(place.path, before(place.offset)) if before else place

    def _name(self, path: str) -> str:
        return os.path.relpath(path, self._report.root)


def _between(errors: list[Error], first: Place, last: Place) -> list[Error]:
    key = attrgetter("place")
    return errors[bisect_left(errors, first, key=key) : bisect_right(errors, last, key=key)]


def _statement_line(data: bytes, offset: int) -> tuple[int, int]:
    """From an offset's line to the next one with code. An inserted line may draw its error."""
    code = _CODE.search(_blanked(data).code, offset)
    return line_start(data, offset), line_end(data, code.start() if code else len(data))


def _sharing_units(files: list[SourceFile]) -> Iterator[list[SourceFile]]:
    """Two copies of a header have one include guard, so they are kept apart."""
    seen: Counter[tuple[str, ...]] = Counter()
    by_copy: dict[int, list[SourceFile]] = defaultdict(list)
    for file in sorted(files, key=lambda file: not file.is_header):
        ending = tuple(file.path.rsplit(os.sep, 2)[1:])
        by_copy[seen[ending]].append(file)
        seen[ending] += 1
    for group in by_copy.values():
        yield from (
            group[at : at + _FILES_PER_UNIT] for at in range(0, len(group), _FILES_PER_UNIT)
        )


def _plan(project: Project, group: list[SourceFile], edited: list[SourceFile]) -> UnitPlan:
    """A file that is included in a class or a namespace is read through its includer."""
    in_braces = project.includes.includes_in_braces
    included: dict[str, None] = {}
    whole = {file.key for file in edited}
    for file in group:
        chain_of_files = [file]
        for inner in chain_of_files:
            outer = (i.file for i in in_braces.get(inner, ()) if i.marks & IN_BRACES)
            chain_of_files += [f for f in outer if f not in chain_of_files][:1]
        outermost = chain_of_files[-1]
        included |= dict.fromkeys(f.key for f in (*outermost.preceded_by, outermost))
        whole.update(f.key for f in chain_of_files)
    return UnitPlan(tuple(included), frozenset(whole.union(included)), (), ())
