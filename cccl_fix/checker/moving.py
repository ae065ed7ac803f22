"""Moves the findings and evidence of a report to where the user's changes have put them."""

import os
from collections import defaultdict
from typing import NamedTuple

from msgspec.structs import replace

from cccl_fix.findings import Finding, Report
from cccl_fix.workspace.disk import Disk
from cccl_fix.workspace.positions import column_number, line_number


class NotMovableError(Exception):
    """An edit may have changed the report in more than its places."""


class Move(NamedTuple):
    """A stretch of a file that is as it was, and how far it went."""

    start: int
    end: int
    by: int


def lines_in(report: Report) -> dict[str, set[int]]:
    lines = defaultdict(set)
    for step in (step for finding in report.findings for step in finding.evidence):
        lines[step.path].add(step.line)
    return lines


def moved_offset(moves: dict[str, list[Move]], path: str, offset: int) -> int:
    if path not in moves:
        return offset
    distances = {move.by for move in moves[path] if move.start <= offset <= move.end}
    if len(distances) != 1:
        raise NotMovableError
    return offset + distances.pop()


def moved(
    report: Report, moves: dict[str, list[Move]], line_starts: dict[str, dict[int, int]], disk: Disk
) -> Report:
    """The report has to hold the new sources. Its edits stay where they are."""
    contents = {path: disk.contents(path) or b"" for path in moves}
    places_in_text = [f"{os.path.relpath(path, report.root)}:" for path in moves]

    def line(path: str, number: int) -> int:
        if path not in moves:
            return number
        # The start of a line is also the end of the one before it.
        return line_number(
            contents[path], moved_offset(moves, path, line_starts[path][number] + 1) - 1
        )

    def finding(old: Finding) -> Finding:
        reasons = " ".join((old.no_fix_reason, *(old.fix.hazards if old.fix else ())))
        if any(place in reasons for place in places_in_text):
            raise NotMovableError
        start, data = moved_offset(moves, old.path, old.start), report.sources[old.path]
        is_moved = old.path in moves
        return replace(
            old,
            start=start,
            end=start + old.end - old.start,
            line=line_number(data, start) if is_moved else old.line,
            column=column_number(data, start) if is_moved else old.column,
            evidence=tuple(replace(step, line=line(step.path, step.line)) for step in old.evidence),
        )

    return replace(report, findings=tuple(map(finding, report.findings)))
