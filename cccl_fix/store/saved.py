"""The facts that one analysis leaves to the next, in this process or in a later one."""

from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from cccl_fix.facts.compiled import Verdicts
from cccl_fix.preprocess.contents import Contents
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.project import Project
from cccl_fix.store.database import Database
from cccl_fix.store.encoding import encode
from cccl_fix.store.index import Index, Row
from cccl_fix.store.invalidation import ProjectState, stale_files, state_of
from cccl_fix.system.interpreter import take_apart
from cccl_fix.workspace.disk import digest_of

_MANIFEST = "manifest"
_ROW = "facts "
_MOST_UNITS = 64
_ROWS_AT_ONCE = 500


class Manifest(Struct):
    """Rows are named by their contents, so a manifest is true whatever other runs write."""

    contents: dict[str, Contents] = {}
    state: ProjectState = {}
    pasted: set[str] = set()
    rows: dict[str, str] = {}
    """The name of each file's row."""
    compiled: dict[bytes, Verdicts] = {}
    """What libclang said of each recent unit."""


class SavedFacts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: dict[str, Row] = {}
        self._last: Index | None = None
        self._files: dict[str, SourceFile] = {}
        self._pasted: set[str] = set()
        """These two are of the last index's project, which is taken apart before that index."""
        self.stale: set[str] = set()
        """The files of the latest project that have no facts from before."""

    @cached_property
    def manifest(self) -> Manifest:
        return self._database.load(_MANIFEST) or Manifest()

    def index_of(self, project: Project) -> Index:
        """An index that has the facts which still hold in this project."""
        manifest, state, last = self.manifest, state_of(project), self._last
        manifest.pasted |= self._pasted
        self.stale = (
            stale_files(manifest.state, state, project, manifest.pasted)
            if manifest.state
            else set(state)
        )
        index = self._last = Index(project, self._row)
        index.verdicts, index.will_be_saved = manifest.compiled, bool(self._database)
        if last:
            rebuilt = _with_rebuilt_references(self._files, project)
            index.take_over(
                last, lambda file: file.key not in self.stale and file.key not in rebuilt
            )
            self._unsaved.update(last.new_rows(without=self.stale))
            take_apart([last])
        for key in self.stale:
            manifest.rows.pop(key, None)
            self._unsaved.pop(key, None)
        if self.stale.issuperset(state):
            manifest.pasted.clear()
        manifest.state, manifest.contents = state, project.contents
        self._files, self._pasted = project.by_key, project.preprocessor.pasted
        return index

    def records(self) -> dict[str, bytes]:
        """What is left to write. Most rows are written at once, so as not to hold them all."""
        manifest, records = self.manifest, {}
        manifest.pasted |= self._pasted
        for key, row in self._rows_to_save():
            encoded = encode(row)
            manifest.rows[key] = name = _ROW + digest_of(encoded).hex()
            records[name] = encoded
            if len(records) == _ROWS_AT_ONCE:
                self._database.save(records, lambda _: [])
                records.clear()
        manifest.compiled = dict(list(manifest.compiled.items())[-_MOST_UNITS:])
        return records | {_MANIFEST: encode(manifest)}

    def unneeded(self, names: list[str]) -> list[str]:
        needed = set(self.manifest.rows.values())
        return [name for name in names if name.startswith(_ROW) and name not in needed]

    def _rows_to_save(self) -> Iterator[tuple[str, Row]]:
        for key, row in self._last.new_rows() if self._last else ():
            self._unsaved.pop(key, None)
            yield key, row
        while self._unsaved:
            yield self._unsaved.popitem()

    def _row(self, key: str) -> Row | None:
        name = self.manifest.rows.get(key)
        return self._unsaved.get(key) or (self._database.load(name) if name else None)


def _with_rebuilt_references(old: dict[str, SourceFile], new: Project) -> set[str]:
    """The files whose facts may refer to a file that is another object by now."""
    replaced = [file for key, file in old.items() if new.by_key.get(key) is not file]
    return {file.key for file in (*replaced, *new.includes.includes_in_braces)}
