"""The places in a file where new directives go."""

import re
from collections.abc import Iterator
from itertools import chain, takewhile
from typing import NamedTuple

from cccl_fix.analysis.kernels.runtime import RUNTIME, SYMBOL_FUNCTIONS
from cccl_fix.analysis.model import Model
from cccl_fix.extract.embedded import EmbeddedSource
from cccl_fix.findings import Edit
from cccl_fix.preprocess.directives import Directive
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import Macro
from cccl_fix.rewrite.directives import above, at_top, below

_WORDS = "|".join(("constexpr", *RUNTIME, *SYMBOL_FUNCTIONS))
_CUDA_CODE = re.compile(rf"__global__|__device__|<<<|\b(?:{_WORDS})\b")
_PARAGRAPH_END = re.compile(rb"[ \t]*(\r?\n|\Z|#\s*endif)")
_SECTION_END = re.compile(rb"\s*(/[/*]|\Z|#\s*endif)")
_SERIES_WORDS = 2


class Slot(NamedTuple):
    file: SourceFile
    after: Directive | None = None
    before: Directive | None = None
    """With neither, lines go to its top."""

    def add(self, lines: str, rank: int) -> Edit:
        if self.after:
            return below(self.file, self.after, lines, rank)
        if self.before:
            return above(self.file, self.before, lines, rank)
        return at_top(self.file, lines, rank)

    @property
    def offset(self) -> int:
        return 0 if isinstance(self.file, EmbeddedSource) else self.add("", 0).start


def top_of(model: Model, file: SourceFile) -> Slot:
    """After the opening includes, unless one of them expands a macro of the file's own."""
    return model.shared(_top_of, file)


def _top_of(model: Model, file: SourceFile) -> Slot:
    top, included = Slot(file), model.graph.reach(file) & ~file.bit
    start = top.offset
    early = (m for m in file.macros if m.text.strip() and m.directive.start < start)
    used = next((m for m in early if model.reader.files_with([m.name]) & included), None)
    return Slot(file, before=used.directive) if used else top


def among_macros(model: Model, header: SourceFile) -> Slot:
    """Below the macros that are most like the new ones, but above any code that may need them."""
    top, code = top_of(model, header), header.code
    if top.before:
        return top
    start, macros = top.offset, [macro for macro in header.macros if macro.is_definition]
    uses = (match.start() for match in _CUDA_CODE.finditer(code))
    limit = next((at for at in uses if not header.is_in_directive(at)), len(code))

    def gaps_below(*words: str) -> Iterator[Slot]:
        for macro in reversed(macros):
            if any(word in macro.text for word in words):
                slot = Slot(header, after=_last_of_series(macros, macro).directive)
                if start < (at := slot.offset) <= limit and _is_gap(header, at):
                    yield slot

    kin = chain(gaps_below("visibility"), gaps_below("__host__", "__device__", "__global__"))
    # Among strangers, a comment shows where one subject ends and the next starts.
    between = (slot for slot in gaps_below("") if _SECTION_END.match(header.data, slot.offset))
    if best := next(chain(kin, between, gaps_below("")), None):
        return best
    # Includes under an #if may follow the opening ones.
    includes = (Slot(header, after=d) for d in reversed(header.directives) if d.kind == "include")
    early = (slot for slot in includes if start < slot.offset <= limit)
    return next((slot for slot in early if _is_gap(header, slot.offset)), top)


def _last_of_series(macros: list[Macro], first: Macro) -> Macro:
    """Neighbours that start alike, as LIB_CASE_HOST and LIB_CASE_INLINE do, stay together."""
    stem = "_".join(first.name.lstrip("_").split("_")[:_SERIES_WORDS]) + "_"
    following = macros[macros.index(first) :]
    return [first, *takewhile(lambda macro: macro.name.lstrip("_").startswith(stem), following)][-1]


def _is_gap(file: SourceFile, offset: int) -> bool:
    """Whether a paragraph ends there, outside all braces."""
    is_outside = file.code.count("{", 0, offset) == file.code.count("}", 0, offset)
    return is_outside and _PARAGRAPH_END.match(file.data, offset) is not None
