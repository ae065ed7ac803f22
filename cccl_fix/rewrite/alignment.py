"""Keeps a declaration's layout where a new word goes in front of its parameters."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto

from cccl_fix.analysis.model import Model
from cccl_fix.extract.embedded import EmbeddedSource
from cccl_fix.findings import Edit
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.workspace.layout import folders_of, is_inside
from cccl_fix.workspace.positions import line_start

_COLUMN_LIMIT = re.compile(rb"^ColumnLimit\s*:\s*(\d+)", re.MULTILINE)
_USUAL_LIMIT = 80
"""Of the styles that most projects are based on."""
_LINE = re.compile(r"[^\n]*\n")


def realigning(model: Model, edits: list[Edit]) -> Iterator[Edit]:
    """Moves the lines that are aligned with a parenthesis as far as the edits move that."""
    growth: Counter[tuple[SourceFile, int, int]] = Counter()
    for edit in edits:
        file = model.project.by_key.get(edit.path)
        if file is None or file.suffix == ".py" or edit.creates:
            continue
        if b"\n" not in edit.text + file.data[edit.start : edit.end]:
            for start, column in _aligned_lines(file, edit.end):
                growth[file, start, column] += len(edit.text) - (edit.end - edit.start)
    for (file, start, column), count in growth.items():
        is_edited = any(
            e.path == file.path and e.start <= start + column and start <= e.end for e in edits
        )
        if count > 0 and not is_edited:
            yield Edit(file.path, start, start, b" " * count)


class Fit(Enum):
    """What a new word does to the lines of a declaration."""

    FITS = auto()
    OVERFLOWS = auto()
    """It takes one past the limit in the project's .clang-format."""
    MOVES_LINES = auto()
    """It shifts aligned lines, where no formatter asks for that."""


def fit_of(model: Model, file: SourceFile, offset: int, width: int) -> Fit:
    if isinstance(file, EmbeddedSource):
        return Fit.FITS
    style = _style_text(model, file)
    if not style:
        return Fit.MOVES_LINES if is_aligned(file, offset) else Fit.FITS
    match = _COLUMN_LIMIT.search(style)
    limit = int(match[1]) if match else _USUAL_LIMIT
    if not limit:
        return Fit.FITS
    starts = [line_start(file.data, offset), *(start for start, _ in _aligned_lines(file, offset))]
    lines = (file.data[start : start + limit].partition(b"\n")[0] for start in starts)
    return Fit.OVERFLOWS if any(len(line.rstrip()) + width > limit for line in lines) else Fit.FITS


def _style_text(model: Model, file: SourceFile) -> bytes:
    project = model.project
    folders = (folder for folder in folders_of(file.path) if is_inside(folder, project.root))
    styles = (project.disk.read(os.path.join(folder, ".clang-format")) for folder in folders)
    return next(filter(None, styles), b"")


def is_aligned(file: SourceFile, offset: int) -> bool:
    """Whether later lines are aligned with a parenthesis that follows the offset."""
    return any(_aligned_lines(file, offset))


def _aligned_lines(file: SourceFile, offset: int) -> Iterator[tuple[int, int]]:
    """The start and the column of each, if the rest of the line leaves a parenthesis open."""
    code, start = file.code, line_start(file.data, offset)
    line = _LINE.match(code, offset)
    opened: list[int] = []
    for at in range(*line.span()) if line else ():
        if code[at] == "(":
            opened.append(at)
        elif code[at] == ")" and opened:
            opened.pop()
    if not line or not opened or b"\n" in file.data[offset : line.end() - 1]:
        return
    column, depth, end = opened[0] + 1 - start, len(opened), line.end()
    if file.data.startswith(b" ", end + column):
        return  # It is indented further, and so aligned with something else.
    while depth > 0 and file.data.startswith(b" " * column, end):
        if code[end - 1] != "\n" or b'R"' in file.data[offset:end]:
            return  # The line may start inside a string.
        yield end, column
        following = file.data.find(b"\n", end) + 1 or len(code)
        depth += code.count("(", end, following) - code.count(")", end, following)
        end = following
