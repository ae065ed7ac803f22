"""Collects the edits and the hazards of one fix."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from cccl_fix.analysis.model import Model, shown
from cccl_fix.analysis.safety.including import hazards_of_include
from cccl_fix.findings import Edit, Finding, Fix
from cccl_fix.preprocess.files import SourceFile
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
from cccl_fix.rewrite.purposes import Purpose
from cccl_fix.rewrite.silencing import Silencing
from cccl_fix.rewrite.spelling import Spelling


class Remedy(NamedTuple):
    fix: Fix | None
    no_fix_reason: str = ""


class FixBuilder:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.spelling = model.shared(Spelling)
        self.edits: list[Edit] = []
        self.hazards: list[str] = []
        self.last_macro = ""
        """The one that `silence` is for."""
        self._silent: dict[SourceFile, bool] = {}
        """Where a new definition turns warnings off, and whether it does for kernels too."""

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

    def macro(self, purpose: Purpose, file: SourceFile, offset: int) -> str:
        """The project's own macro if it has one, and else a new one."""
        name = self.spelling.own_macro(purpose, file, offset) or self.define(purpose, file, offset)
        self.last_macro = name
        return name

    def define(self, purpose: Purpose, file: SourceFile, offset: int) -> str:
        provision = self.model.shared(MacroWriter).provide(purpose, file, offset)
        if provision.is_silent:
            self._silent[file] = self._silent.get(file) or purpose == "kernel"
        return self.use(provision, file)

    def silence(self, file: SourceFile, offset: int, *, is_kernel: bool = False) -> None:
        """Turns off, once for the file, the warnings that a macro written at the offset draws."""
        if file in self._silent and (self._silent[file] or not is_kernel):
            return
        self.edits += self.model.shared(Silencing).edits(file, offset, self.last_macro, is_kernel)

    def create(self, path: str, text: str) -> None:
        headers = self.model.shared(NewHeaders)
        if edits := headers.create(path, text):
            self.edits += edits
            self.hazards += headers.hazards(path)

    def use(self, provision: Provision, file: SourceFile) -> str:
        self.edits += provision.edits
        if provision.new_include:
            self.hazards += hazards_of_include(self.model, file, provision.new_include)
        return provision.spelling


def with_less_repetition(model: Model, findings: list[Finding]) -> list[Finding]:
    """The safe fixes, which are applied together, share what each would add for itself."""
    safe = {edit for f in usable(findings, unsafe=False) if f.fix for edit in f.fix.edits}
    definitions, pragmas = model.shared(MacroWriter), model.shared(Silencing)
    substitutes = definitions.substitutes(safe) | pragmas.substitutes(safe)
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
