"""Keeps what libclang found in whole units, and carries it through a rehearsal of fixes.

A unit is saved under a digest of its arguments and the project's files, with the size and times of
each other header that it read. An edit to one of its files rules out a replay. A rehearsal starts
from the units of the report that it tries, moved to the new offsets, and a report that rests on
moved units is not saved.
"""

import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate

from cccl_fix.facts.units import Definition, Range, Reference, Symbol, WholeUnit
from cccl_fix.findings import Edit, ParsedUnit
from cccl_fix.store.database import Database
from cccl_fix.store.encoding import encode
from cccl_fix.workspace.disk import digest_of, outside_state

_UNIT = "unit "
_MOST_KEPT = 96


class SavedUnits:
    def __init__(self, database: Database | None = None) -> None:
        self._database = database or Database(None)
        self._units: dict[str, WholeUnit] = {}
        self.before_fixes: Sequence[ParsedUnit] = ()
        """In a rehearsal, the units of the report whose fixes are tried."""
        self._edits: Sequence[Edit] = ()

    @contextmanager
    def rehearsing(self, units: Sequence[ParsedUnit], edits: Sequence[Edit]) -> Iterator[None]:
        self.before_fixes, self._edits = units, edits
        try:
            yield
        finally:
            self.before_fixes, self._edits = (), ()

    def get(self, key: str) -> WholeUnit | None:
        unit: WholeUnit | None = self._units.get(key) or self._database.load(_UNIT + key)
        if not unit or any(outside_state(path) != was for path, was in unit.outside.items()):
            return None
        self._units[key] = unit
        return unit

    def put(self, key: str, unit: WholeUnit) -> None:
        self._units[key] = unit
        if self._database:
            self._database.save({_UNIT + key: encode(unit)}, _unneeded)

    def after_fixes(self, key: str, files: Iterable[str]) -> tuple[str, WholeUnit] | None:
        """The unit at its new offsets, and a key for that. None if it has to be parsed again.

        A fix changes how things are declared, and not what calls what, unless it moves code or
        includes more. `files` are those that the source may include by now.
        """
        unit, shift = self.get(key), _Shift(self._edits)
        if unit is None or any(shift.removes(s.file, s.offset) for s in unit.definitions):
            return None
        if not unit.files.union(e.path for e in self._edits if e.creates).issuperset(files):
            return None
        moved = digest_of(os.fsencode(repr((key, self._edits)))).hex()
        self._units[moved] = shift.unit(unit)
        return moved, self._units[moved]


def _unneeded(names: list[str]) -> list[str]:
    return [name for name in names if name.startswith(_UNIT)][:-_MOST_KEPT]


class _Shift:
    def __init__(self, edits: Iterable[Edit]) -> None:
        self._edits: dict[str, list[Edit]] = defaultdict(list)
        for edit in sorted(set(edits)):
            self._edits[edit.path].append(edit)
        self._growth = {
            path: list(accumulate((len(e.text) - (e.end - e.start) for e in edits), initial=0))
            for path, edits in self._edits.items()
        }

    def removes(self, file: str, offset: int) -> bool:
        return any(edit.start <= offset < edit.end for edit in self._edits.get(file, ()))

    def unit(self, unit: WholeUnit) -> WholeUnit:
        definitions = {
            self._symbol(symbol): Definition(
                self._references(symbol.file, definition.calls),
                self._references(symbol.file, definition.named),
                self._references(symbol.file, definition.odr_uses),
            )
            for symbol, definition in unit.definitions.items()
        }
        return WholeUnit(
            unit.files,
            definitions,
            frozenset(map(self._symbol, unit.templates)),
            frozenset(map(self._symbol, unit.body_errors)),
            frozenset(map(self._range, unit.other_errors)),
            frozenset(map(self._range, unit.skipped)),
            unit.open_macros,
            unit.outside,
        )

    def _offset(self, file: str, offset: int) -> int:
        if file not in self._edits:
            return offset
        before = bisect_right(self._edits[file], offset, key=lambda edit: edit.end)
        return offset + self._growth[file][before]

    def _symbol(self, symbol: Symbol) -> Symbol:
        return symbol._replace(offset=self._offset(symbol.file, symbol.offset))

    def _references(self, file: str, references: Iterable[Reference]) -> frozenset[Reference]:
        return frozenset(
            Reference(self._offset(file, offset), self._symbol(target))
            for offset, target in references
        )

    def _range(self, old: Range) -> Range:
        return Range(old.file, self._offset(old.file, old.start), self._offset(old.file, old.end))
