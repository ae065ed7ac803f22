"""Tells which of libclang's declarations some fixes are meant to change."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence

from cccl_fix.checker.rules import all_rules
from cccl_fix.extract.clang.census import Entry, Place
from cccl_fix.findings import Finding, Report
from cccl_fix.preprocess.project import Project
from cccl_fix.workspace.positions import line_number


class Intent:
    """A fix is meant for the entity that its finding stands at, or that a step of its evidence
    declares, and for their members and instances. One at a #define is meant for the macro's uses.
    """

    def __init__(self, project: Project, report: Report, findings: Sequence[Finding]) -> None:
        self._sources = report.sources
        self._findings = findings
        self._evidence = {(step.path, step.line) for f in findings for step in f.evidence}
        self._to_hide = {
            Place(f.path, f.start): f for f in findings if all_rules()[f.rule].examines == "exports"
        }
        places, paths = {(f.path, f.start) for f in findings}, {f.path for f in findings}
        near = (macro for macro in project.macros.macros if macro.file.path in paths)
        macros = {
            m.name for m in near if (m.file.path, m.file.stored_offset(m.name_start)) in places
        }
        self._macros = macros | project.macros.leading_to(macros)

    def to_hide(self, entry: Entry) -> Finding | None:
        return self._to_hide.get(entry.place) if entry.is_joined else None

    def among(self, entries: list[Entry]) -> Callable[[Entry], bool]:
        """A test for the entries of one unit."""
        by_path: dict[str, list[Entry]] = defaultdict(list)
        for entry in sorted(entries, key=_offset_of):
            by_path[entry.place.path].append(entry)
        subjects = list(filter(self._is_pointed_at, entries))
        # Where libclang does not join declarations, only the name is left.
        names = {entry.name for entry in subjects}
        unjoined = {entry.name for entry in subjects if not entry.is_joined}
        for finding in self._findings:
            parts = [part.split("<")[0] for part in finding.symbol.split("::")[-2:]]
            found = _standing_at(finding.start, parts, by_path[finding.path])
            subjects += found
            own = {entry.name for entry in found} or parts
            names.update(own)
            if not found or not all(entry.is_joined for entry in found):
                unjoined.update(own)
        entities = {entry.lineage[0] for entry in subjects}

        def is_meant(entry: Entry) -> bool:
            by_name = unjoined if entry.is_joined else names
            return entry.name in by_name or not entities.isdisjoint(entry.lineage)

        return is_meant

    def _is_pointed_at(self, entry: Entry) -> bool:
        path, offset = entry.place
        data = self._sources.get(path, b"")
        if (path, line_number(data, min(offset, len(data)))) in self._evidence:
            return True
        return bool(self._macros) and not self._macros.isdisjoint(entry.words(data))


def _standing_at(offset: int, names: list[str], entries: list[Entry]) -> list[Entry]:
    """A local static stands at its function, and a macro's argument at the macro's use."""
    end = bisect_right(entries, offset, key=_offset_of)
    last = entries[end - 1].place.offset if end else offset
    nearest = entries[bisect_left(entries, last, key=_offset_of) : end]
    return [entry for entry in nearest if last == offset or entry.name in names]


def _offset_of(entry: Entry) -> int:
    return entry.place.offset
