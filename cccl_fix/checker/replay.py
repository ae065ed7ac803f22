"""Skips the analysis after an edit that changed none of the facts which it rested on.

The analysis sees a file only through queries. They are put to the edited file again, and if each
answer is the same but for its place, the old report is moved to the new places.

A fix also rests on text that no query sees, such as the comments and lines around it. So an edit is
never moved, and a replayed report is only for showing.
"""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from cccl_fix.checker.moving import Move, NotMovableError, lines_in, moved, moved_offset
from cccl_fix.checker.results import Inputs, Result, with_sources
from cccl_fix.extract import queries
from cccl_fix.extract.clang import units
from cccl_fix.extract.query import Answer, Query
from cccl_fix.facts.compiled import UnitPlan, Verdicts
from cccl_fix.facts.declarations import Declaration, DeclarationId, Mark
from cccl_fix.findings import Report
from cccl_fix.preprocess.contents import Contents, Script
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.project import Project
from cccl_fix.preprocess.scans import IN_BRACES, NAMESPACE_NAME, SUPPRESSION, Scan
from cccl_fix.preprocess.tokens import is_name
from cccl_fix.store.encoding import decode, encode
from cccl_fix.store.index import Index
from cccl_fix.system.processes import WorkerError, core_count

_MOST_EDITED_FILES = 16

_Place = tuple[DeclarationId | None, int, int]
_Judged = list[tuple[UnitPlan, Verdicts]]


class _Outline(NamedTuple):
    """An answer, split into what has to stay the same and what may move."""

    values: list[object]
    places: list[_Place]


class Trace(Struct, frozen=True):
    """What one analysis asked, and what came of it."""

    result: Result
    digests: list[bytes]
    answers: dict[str, bytes]
    """For each file, its queries with the outlines of their answers."""
    searches: bytes
    """The words by which files were chosen for each query."""
    words_consulted: set[str]
    judged: _Judged
    code_digests: dict[str, tuple[int, ...]]
    """Of the files that libclang read whole."""
    line_starts: dict[str, dict[int, int]]
    """For the lines that the report names."""
    in_whole_units: set[str]
    """The files that libclang read with their bodies, where any edit may matter."""

    @classmethod
    def of(
        cls,
        report: Report,
        inputs: Inputs,
        index: Index,
        words_consulted: set[str],
        judged: _Judged,
        in_whole_units: set[str],
    ) -> "Trace":
        by_key = index.project.by_key
        for path in filter(by_key.__contains__, report.sources):
            index.ask(by_key[path], queries.landmarks())
        with_problems = {file for file, _ in index.problems}
        answers = {
            file.key: encode(None if file in with_problems else _outlines(asked))
            for file, asked in index.asked()
        }
        whole = sorted({key for plan, _ in judged for key in plan.whole})
        code = {key: index.ask(by_key[key], queries.code_digest(())) for key in whole}
        searches = [
            (tuple(q), tuple(words), pasted) for q, (words, pasted) in index.searches.items()
        ]
        line_starts = {}
        for path, lines in lines_in(report).items():
            lengths = (len(line) + 1 for line in (inputs.disk.contents(path) or b"").split(b"\n"))
            starts = list(accumulate(lengths, initial=0))
            line_starts[path] = {line: starts[line - 1] for line in lines}
        digests = list(inputs.digests.values())
        result = Result.of(report, inputs)
        return cls(
            result,
            digests,
            answers,
            encode(searches),
            words_consulted,
            judged,
            code,
            line_starts,
            in_whole_units,
        )


def replay(
    trace: Trace,
    inputs: Inputs,
    project: Project,
    earlier: dict[str, Contents],
    *,
    may_outdate_fixes: bool = False,
) -> Report | None:
    """None if the analysis has to run. `earlier` may hold the scans that the trace was made on."""
    pairs = zip(inputs.digests.items(), trace.digests, strict=True)
    edited = {path: old for (path, new), old in pairs if new != old}
    if len(edited) > _MOST_EDITED_FILES or not trace.result.holds_outside_listing(inputs):
        return None
    if not trace.in_whole_units.isdisjoint(edited):
        return None
    edits = (edit for finding in trace.result.report.findings for edit in finding.edits)
    if not may_outdate_fixes and any(edit.path in edited for edit in edits):
        return None
    index = Index(project)
    moves: dict[str, list[Move]] = {}
    recompiled = set()
    try:
        for path, digest in edited.items():
            if path not in earlier or earlier[path].digest != digest:
                return None
            if scan := _scan_before(earlier[path], project.contents[path]):
                file = project.by_key[path]
                moves[path] = _moves(trace, index, file, scan)
                if path in trace.code_digests and not _compiles_alike(trace, index, file, scan):
                    recompiled.add(path)
        report = moved(
            with_sources(trace.result.report, inputs.disk), moves, trace.line_starts, inputs.disk
        )
        affected = [unit for unit in trace.judged if not recompiled.isdisjoint(unit[0].whole)]
        return report if _libclang_agrees(affected, project, moves) else None
    except (NotMovableError, WorkerError):
        return None


def _scan_before(old: Contents, new: Contents) -> Scan | None:
    """None if the file plays no part, before or after."""
    before, after = old.code, new.code
    if isinstance(before, Scan) and isinstance(after, Scan):
        _require((before.directives, before.opening) == (after.directives, after.opening))
        _require(not any(marks & IN_BRACES for _, marks in after.includes))
        _require(f" {SUPPRESSION} ".encode() not in before.words + after.words)
        return before
    _require(replace(old, digest=b"") == replace(new, digest=b""))
    _require(not isinstance(after, Script) or not after.embedded)
    return None


def _moves(trace: Trace, index: Index, file: SourceFile, before: Scan) -> list[Move]:
    old_words, new_words = set(before.words.decode("latin-1").split(" ")[1:-1]), set(file.words())
    _require(trace.words_consulted.isdisjoint(old_words ^ new_words))
    # The namespaces bear on the names of new macros.
    _require(not any(word.startswith(NAMESPACE_NAME) for word in old_words ^ new_words))
    asked = decode(trace.answers[file.key]) if file.key in trace.answers else []
    _require(asked is not None)
    ids: dict[DeclarationId | None, DeclarationId | None] = {None: None}
    moves = set()
    for (name, subject, arguments), values, places in asked:
        _require(subject in ids)
        now = _outline(index.ask(file, Query(name, ids[subject], arguments)))
        _require(now.values == values)
        for (old_id, start, end), (new_id, new_start, _) in zip(places, now.places, strict=True):
            _require(ids.setdefault(old_id, new_id) == new_id)
            moves.add(Move(start, end, new_start - start))
    if added := new_words - old_words:
        known = {query for query, _, _ in asked}
        may_have_piece = index.project.pasting.may_have_piece
        for query, words, pasted in decode(trace.searches):
            is_chosen = not added.isdisjoint(words) or may_have_piece(pasted, added)
            if is_chosen and query not in known:
                _require(not index.ask(file, Query(*query)))
    ordered = sorted(moves)
    _require(all(a.start + a.by <= b.start + b.by for a, b in pairwise(ordered)))
    _require(not index.problems)
    return ordered


def _compiles_alike(trace: Trace, index: Index, file: SourceFile, before: Scan) -> bool:
    """Whether the edit only adds functions that no other code names, or changes comments."""
    project = index.project
    added = (word for word in file.words() if f" {word} ".encode("latin-1") not in before.words)
    others = [other for other in project.files if other is not file]
    unknown = tuple(
        sorted(w for w in added if is_name(w) and not any(f.mentions(w) for f in others))
    )
    return index.ask(file, queries.code_digest(unknown)) == trace.code_digests[file.key]


def _libclang_agrees(judged: _Judged, project: Project, moves: dict[str, list[Move]]) -> bool:
    affected = [(_moved_plan(plan, moves), old) for plan, old in judged]
    for at in range(0, len(affected), core_count()):
        running = [
            (units.start(project, plan), old) for plan, old in affected[at : at + core_count()]
        ]
        try:
            if any(units.finish(process) != old for process, old in running):
                return False
        finally:
            for process, _ in running:
                process.stop()
    return True


def _moved_plan(plan: UnitPlan, moves: dict[str, list[Move]]) -> UnitPlan:
    questions = (replace(q, offset=moved_offset(moves, q.file, q.offset)) for q in plan.questions)
    return replace(plan, questions=tuple(questions))


def _outlines(asked: dict[Query[Any], Answer]) -> list[tuple[object, ...]]:
    """A query within a declaration is settled by that declaration's text."""
    return [
        (tuple(q), *_outline(found[0])) for q, found in asked.items() if not q.is_within_subject
    ]


def _outline(items: Iterable[object]) -> _Outline:
    outline = _Outline([], [])
    for part in _parts(items):
        if isinstance(part, Declaration | Mark):
            extent = part.extent
            label = (
                part.text
                if isinstance(part, Mark)
                else (part.name, part.token.start - extent.start)
            )
            outline.values.append((label, extent.end - extent.start, extent.digest))
            outline.places.append(
                (None if isinstance(part, Mark) else part.id, extent.start, extent.end)
            )
        else:
            outline.values.append(part)
    return outline


def _parts(items: Iterable[object]) -> Iterator[object]:
    for item in items:
        if isinstance(item, Declaration):
            yield from (around for around in item.lineage() if around.file is item.file)
        elif isinstance(item, tuple):
            yield from _parts(item)
        else:
            yield item
        yield None


def _require(condition: bool) -> None:
    if not condition:
        raise NotMovableError
