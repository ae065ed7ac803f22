"""Collects the edits and the hazards of one fix."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from cccl_fix.analysis.model import Model, shown
from cccl_fix.findings import Edit, Finding, Fix
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import HOST
from cccl_fix.preprocess.tokens import spell
from cccl_fix.rewrite.definitions import Definitions, Provision
from cccl_fix.rewrite.directives import in_style_of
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
from cccl_fix.rewrite.homes import Homes
from cccl_fix.rewrite.new_headers import NewHeaders
from cccl_fix.rewrite.planning import usable, with_edits
from cccl_fix.rewrite.purposes import Purpose
from cccl_fix.rewrite.silencing import Silencing, turning_off
from cccl_fix.rewrite.spelling import Spelling

_SILENCING_RANK = -60


class Remedy(NamedTuple):
    fix: Fix | None
    no_fix_reason: str = ""


class FixBuilder:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.spelling = model.shared(Spelling)
        self.edits: list[Edit] = []
        self.hazards: list[str] = []
        self._silent: dict[SourceFile, bool] = {}
        """Where a new definition turns warnings off, and whether it does for kernels too."""

    def insert(self, file: SourceFile, offset: int, text: str, rank: int = 0) -> None:
        self.edits.append(edit(file, offset, offset, text, rank))

    def insert_statement(self, file: SourceFile, offset: int, statement: str, like: int) -> None:
        """On a line of its own if there is room, indented like the line of the other offset."""
        line = indentation(file, like) + statement
        if starts_line(file, offset):
            self.insert(file, above_comments(file, offset), f"{line}\n")
        elif ends_line(file, offset):
            self.edits.append(line_after(file, offset, line))
        else:
            self.insert(file, offset, f"{statement} ")

    def replace(self, span: Span, text: str) -> None:
        self.edits.append(edit(*span, text))

    def macro(self, purpose: Purpose, file: SourceFile, offset: int) -> str:
        """The project's own macro if it has one, and else a new one."""
        return self.spelling.own_macro(purpose, file, offset) or self.define(purpose, file, offset)

    def define(self, purpose: Purpose, file: SourceFile, offset: int) -> str:
        provision = self.model.shared(Definitions).provide(purpose, file, offset)
        if provision.is_silent:
            self._silent[file] = self._silent.get(file) or purpose == "kernel"
        return self.use(provision, file)

    def silence(self, file: SourceFile, offset: int, *, is_kernel: bool = False) -> None:
        """Turns off, once for the file, the warnings that a macro written at the offset draws."""
        if file in self._silent and (self._silent[file] or not is_kernel):
            return
        if warnings := self.model.shared(Silencing).still_on(file, offset, is_kernel=is_kernel):
            top = self.model.shared(Homes).top_of(file)
            names = self.spelling.own_macros("silence", file, top.offset)
            own = (name for name in names if self._turns_off(name, warnings, file, top.offset))
            lines = next(own, None) or in_style_of(file, turning_off(warnings))
            self.edits.append(top.add(lines, _SILENCING_RANK))

    def _turns_off(self, name: str, warnings: list[str], file: SourceFile, offset: int) -> bool:
        readings = self.spelling.readings(name, file, offset)
        return readings is not None and all(each in spell(readings[HOST][0]) for each in warnings)

    def create(self, path: str, text: str) -> None:
        headers = self.model.shared(NewHeaders)
        if edits := headers.create(path, text):
            self.edits += edits
            self.hazards += headers.listings(path)

    def use(self, provision: Provision, file: SourceFile) -> str:
        self.edits += provision.edits
        if provision.adds_include and self.model.scope.runtime_compiled.may_be(file):
            self.hazards.append("the file may be handed to NVRTC, which may not find a new include")
        return provision.spelling


def with_few_definitions(model: Model, findings: list[Finding]) -> list[Finding]:
    """Fixes that are applied together define a macro once, where one sees another's definition."""
    safe = (edit for f in usable(findings, unsafe=False) if f.fix for edit in f.fix.edits)
    substitutes = model.shared(Definitions).substitutes(safe)
    swaps = {old: [new] for old, new in substitutes.items()}
    return [with_edits(f, swaps) if f.fix and not f.fix.hazards else f for f in findings]


def remedy(model: Model, write: Callable[[FixBuilder], str], hazards: Iterable[str] = ()) -> Remedy:
    """`write` makes the edits and gives the fix's title, or raises NoFixError."""
    builder = FixBuilder(model)
    try:
        title = write(builder)
    except NoFixError as error:
        return Remedy(None, str(error))
    reasons = tuple(dict.fromkeys([*hazards, *builder.hazards]))
    return Remedy(Fix(shown(title), tuple(dict.fromkeys(builder.edits)), reasons))
