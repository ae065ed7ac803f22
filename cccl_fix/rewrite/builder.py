"""Collects the edits and the hazards of one fix."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from cccl_fix.analysis.model import Model, shown
from cccl_fix.analysis.safety.including import hazards_of_include
from cccl_fix.findings import Edit, Finding, Fix, WarningPragma
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.scans import ATTRIBUTE_WARNING
from cccl_fix.rewrite.alignment import realigning
from cccl_fix.rewrite.definitions import MacroWriter, Provision
from cccl_fix.rewrite.edits import (
    NoFixError,
    Span,
    above_comments,
    edit,
    ends_line,
    indentation,
    line_after,
    starts_line,
)
from cccl_fix.rewrite.new_headers import NewHeaders
from cccl_fix.rewrite.planning import usable, with_edits
from cccl_fix.rewrite.pragmas import with_first_pragmas
from cccl_fix.rewrite.purposes import Purpose
from cccl_fix.rewrite.silencing import NVCC_WARNING, Silencing
from cccl_fix.rewrite.spelling import Spelling

_HANDS_OFF = re.compile(
    rb"generated\b.{0,200}do not (edit|modify)|do not (edit|modify).{0,200}generated", re.I | re.S
)
_OPENING_BYTES = 2000
_DRAWS_WARNING = (
    "nvcc 12 draws -Wattributes for the attribute on a kernel template, and no pragma can enclose "
    "this one"
)
_HOUSE_STYLE = (
    "`macros.kernel` puts an attribute on kernel templates, for which the fixes turn -Wattributes "
    "off in every source that includes them. Without that key they use a pragma instead."
)


class Remedy(NamedTuple):
    fix: Fix | None
    no_fix_reason: str = ""


class FixBuilder:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.spelling = model.shared(Spelling)
        self.edits: list[Edit] = []
        self.hazards: list[str] = []
        self.style: list[str] = []
        self.pragmas: list[WarningPragma] = []
        self.last_macro = ""
        """The one that `silence` is for."""
        self._silenced: dict[SourceFile, set[str]] = defaultdict(set)
        """The warnings that a macro's definition turns off for each file."""
        self._silencers: dict[SourceFile, Edit] = {}

    def insert(self, file: SourceFile, offset: int, text: str, rank: int = 0) -> None:
        self.edits.append(edit(file, offset, offset, text, rank))

    def insert_statement(
        self, file: SourceFile, offset: int, statement: str, like: int, if_defined: str = ""
    ) -> None:
        """On a line of its own if there is room, indented like the line of the other offset."""
        line = indentation(file, like) + statement
        if if_defined:
            line = f"#ifdef {if_defined}\n{line}\n#endif"
        if starts_line(file, offset):
            self.insert(file, above_comments(file, offset), f"{line}\n")
        elif ends_line(file, offset):
            self.edits.append(line_after(file, offset, line))
        else:
            self.insert(file, offset, f"\n{line}\n" if if_defined else f"{statement} ")

    def replace(self, span: Span, text: str) -> None:
        self.edits.append(edit(*span, text))

    def macro(self, purpose: Purpose, file: SourceFile, offset: int, *, alone: bool = False) -> str:
        """The project's own macro if the file sees one, and else what its library's style asks.

        What has its lines to itself, `alone`, may be a directive.
        """
        own = self.spelling.own_macro(purpose, file, offset)
        self.last_macro = own or self.define(purpose, file, offset, alone=alone)
        return self.last_macro

    def define(
        self, purpose: Purpose, file: SourceFile, offset: int, *, alone: bool = False
    ) -> str:
        provision = self.model.shared(MacroWriter).provide(purpose, file, offset, alone=alone)
        self._silenced[file].update(provision.turns_off)
        if provision.silencer:
            self._silencers[file] = provision.silencer
        return self.use(provision, file)

    def silence(self, file: SourceFile, offset: int, *, is_kernel: bool = False) -> None:
        """Turns off the warnings that the last macro draws in a declaration at the offset."""
        silencing = self.model.shared(Silencing)
        drawn = silencing.still_on(file, offset, is_kernel=is_kernel)
        if ATTRIBUTE_WARNING in drawn:
            if self.spelling.configured("kernel"):
                self.style.append(_HOUSE_STYLE)
            else:
                drawn.remove(ATTRIBUTE_WARNING)
                self.hazards.append(_DRAWS_WARNING)
        if NVCC_WARNING in drawn and file in self._silencers:
            drawn.remove(NVCC_WARNING)
            self.edits.append(self._silencers[file])
        if warnings := [warning for warning in drawn if warning not in self._silenced[file]]:
            self.pragmas.append(silencing.pragma(file, offset, self.last_macro, warnings))
            self.edits.append(self.pragmas[-1].edit)

    def create(self, path: str, text: str) -> None:
        headers = self.model.shared(NewHeaders)
        if edits := headers.create(path, text):
            self.edits += edits
            self.hazards += headers.hazards(path)

    def use(self, provision: Provision, file: SourceFile) -> str:
        self.edits += provision.edits
        if provision.note:
            self.style.append(provision.note)
        if provision.new_include:
            self.hazards += hazards_of_include(self.model, file, provision.new_include)
        return provision.spelling


def with_less_repetition(model: Model, findings: list[Finding]) -> list[Finding]:
    """The safe fixes, which are applied together, share what each would add for itself."""
    findings = with_first_pragmas(findings)
    safe = {edit for f in usable(findings, unsafe=False) if f.fix for edit in f.fix.edits}
    definitions, pragmas = model.shared(MacroWriter), model.shared(Silencing)
    for_safe = {old: [new] for old, new in definitions.substitutes(safe).items()}
    shared = pragmas.substitutes(safe) | definitions.joined(safe)
    for_all = {old: [new] for old, new in shared.items()}
    findings = [with_edits(finding, for_all) for finding in findings]
    return [with_edits(f, for_safe) if f.fix and not f.fix.hazards else f for f in findings]


def remedy(model: Model, write: Callable[[FixBuilder], str], hazards: Iterable[str] = ()) -> Remedy:
    """`write` makes the edits and gives the fix's title, or raises NoFixError."""
    builder = FixBuilder(model)
    try:
        title = write(builder)
    except NoFixError as error:
        return Remedy(None, str(error))
    reasons = tuple(dict.fromkeys([*hazards, *builder.hazards, *_undone(model, builder.edits)]))
    written = list(dict.fromkeys(builder.edits))
    edits, style = (*written, *realigning(model, written)), tuple(dict.fromkeys(builder.style))
    return Remedy(Fix(shown(title), edits, reasons, style, tuple(builder.pragmas)))


def _undone(model: Model, edits: list[Edit]) -> Iterator[str]:
    for path in sorted({each.path for each in edits}):
        file = model.project.by_key.get(path)
        if file and file.scan.is_generated and _HANDS_OFF.search(file.data, 0, _OPENING_BYTES):
            name = os.path.relpath(path, model.project.root)
            yield f"{name} is generated, and its generator would undo the fix"
