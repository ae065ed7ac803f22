"""Keeps a file, or else a declaration, clean that was clean under the project's .clang-format."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from cccl_fix.findings import Edit, FileChange, Plan, Report
from cccl_fix.preprocess.blanking import blank
from cccl_fix.rewrite.clang_format import FormatError, has_style, is_ignored, proposals
from cccl_fix.rewrite.planning import apply_edits, in_order, offsets_before, plan, with_edits
from cccl_fix.system.processes import core_count
from cccl_fix.workspace.positions import line_start

_MOST_PASSES = 3
"""clang-format does not always accept its own output."""
_HEAD_END = re.compile(rb"[;{}][ \t\r]*$|\Z", re.MULTILINE)

_Replacements = dict[Edit, list[Edit]]


def formatted_plan(planned: Plan) -> Plan:
    def lay_out(change: FileChange) -> FileChange:
        faults = _faults(change.path, change.old)
        if faults is None or change.old is None:
            return change
        if not faults:
            return _formatted(change) or change
        edits = [edit for edit in planned.edits if edit.path == change.path]
        changes = _in_clean_heads(change.path, change.old, edits, faults)
        return replace(change, new=apply_edits(change.new, changes))

    with ThreadPoolExecutor(core_count()) as pool:
        return replace(planned, changes=tuple(pool.map(lay_out, planned.changes)))


def kept_clean(change: FileChange) -> FileChange | None:
    """None unless the file was clean."""
    return _formatted(change) if _faults(change.path, change.old) == [] else None


def _formatted(change: FileChange) -> FileChange | None:
    path, data = change.path, change.new
    try:
        for _ in range(_MOST_PASSES):
            if not (edits := proposals(path, data)):
                break
            data = apply_edits(data, edits)
    except FormatError:
        return None
    return replace(change, new=data)


def _faults(path: str, old: bytes | None) -> list[Edit] | None:
    """None if it is not to be formatted. A generated header has the same bytes on every machine."""
    try:
        if old is None or not has_style(path) or is_ignored(path):
            return None
        return proposals(path, old)
    except FormatError:
        return None


def _in_clean_heads(path: str, old: bytes, edits: list[Edit], faults: list[Edit]) -> list[Edit]:
    """For the edited file: the layout of each head that gains a word, if that head was clean.

    Another version of clang-format than the project's finds fault with a few lines of most files.
    """
    words = [e for e in edits if e.text.strip() and b"\n" not in e.text + old[e.start : e.end]]
    new = apply_edits(old, edits)
    try:
        changes = proposals(path, new) if words else []
    except FormatError:
        return []
    code, before = blank(old).code, offsets_before(edits)
    taken: set[Edit] = set()
    for word in words:
        end = next(_HEAD_END.finditer(code, word.end)).end()
        head = range(line_start(old, word.start), end)
        inside = [change for change in changes if before(change.end) in head]
        is_layout = not any((c.text + new[c.start : c.end]).strip() for c in inside)
        if is_layout and not any(fault.end in head for fault in faults):
            taken.update(inside)
    return in_order(taken)


def formatted_fixes(report: Report) -> Report:
    """Gives each fix the changes of layout that it causes, for those who take fixes one by one."""
    by_path: dict[str, set[Edit]] = defaultdict(set)
    for finding in plan(report, unsafe=True).fixed:
        for edit in finding.fix.edits if finding.fix else ():
            if not edit.creates:
                by_path[edit.path].add(edit)

    def lay_out(path: str) -> _Replacements:
        return _laid_out(path, report.sources[path], in_order(by_path[path]))

    replacements: _Replacements = {}
    with ThreadPoolExecutor(core_count()) as pool:
        for found in pool.map(lay_out, filter(report.sources.__contains__, by_path)):
            replacements |= found
    return replace(report, findings=tuple(with_edits(f, replacements) for f in report.findings))


def _laid_out(path: str, old: bytes, edits: list[Edit]) -> _Replacements:
    """A change inside an edit becomes part of it, and any other goes with the nearest edit."""
    new, faults = apply_edits(old, edits), _faults(path, old)
    if faults is None:
        return {}
    try:
        changes = _in_clean_heads(path, old, edits, faults) if faults else proposals(path, new)
    except FormatError:
        return {}
    placed = dict(_places(edits))
    inside: _Replacements = defaultdict(list)
    beside: _Replacements = defaultdict(list)
    for change in (_trimmed(change, new) for change in changes):
        owner = min(edits, key=lambda edit: _distance(placed[edit], change, new))
        for piece, holder, shift in _pieces(change, placed):
            moved = replace(piece, start=piece.start + shift, end=piece.end + shift)
            if holder:
                inside[holder].append(moved)
            else:  # Its offsets now count in the old bytes, as those of its owner do.
                beside[owner].append(replace(moved, made_for=owner.made_for))
    return {e: [replace(e, text=apply_edits(e.text, inside[e])), *beside[e]] for e in edits}


def _places(edits: Iterable[Edit]) -> Iterator[tuple[Edit, range]]:
    """Where the edited file has the text of each."""
    growth = 0
    for edit in edits:
        yield edit, range(edit.start + growth, edit.start + growth + len(edit.text))
        growth += len(edit.text) - (edit.end - edit.start)


def _distance(place: range, change: Edit, data: bytes) -> tuple[int, int]:
    """An edit in the same statement is nearer than any other."""
    start, end = (
        (place.stop, change.start) if place.start < change.end else (change.end, place.start)
    )
    return sum(data.count(mark, start, end) for mark in b";{}"), end - start


def _pieces(change: Edit, placed: dict[Edit, range]) -> Iterator[tuple[Edit, Edit | None, int]]:
    """Cuts it at the edits' ends. Each piece has its edit, if any, and the way to its offsets."""
    ends = {end for place in placed.values() for end in (place.start, place.stop)}
    cuts = [change.start, *sorted(e for e in ends if change.start < e < change.end), change.end]
    for index in range(len(cuts) - 1):
        start, end = cuts[index : index + 2]
        piece = replace(change, start=start, end=end, text=b"" if index else change.text)
        holder = next((e for e, at in placed.items() if at.start <= start <= end <= at.stop), None)
        yield piece, holder, -placed[holder].start if holder else _shift_at(start, placed)


def _shift_at(offset: int, placed: dict[Edit, range]) -> int:
    before = [edit.end - at.stop for edit, at in placed.items() if at.stop <= offset]
    return before[-1] if before else 0


def _trimmed(change: Edit, data: bytes) -> Edit:
    """Less the line ends that it leaves as they are, so that it touches few lines."""
    ends = (at + 1 for at, byte in enumerate(change.text) if byte == ord("\n"))
    old = data[change.start : change.end]
    count = max((end for end in ends if old.startswith(change.text[:end])), default=0)
    return replace(change, start=change.start + count, text=change.text[count:])
