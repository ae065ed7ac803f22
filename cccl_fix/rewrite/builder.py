"""Collects the edits and the hazards of one fix."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from cccl_fix.analysis.model import Model, shown
from cccl_fix.findings import Edit, Fix
from cccl_fix.preprocess.files import SourceFile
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
from cccl_fix.rewrite.spelling import Purpose, Spelling
from cccl_fix.rewrite.support import Provision, Support

_GENERATED_FOR: dict[Purpose, str] = {
    "hidden": "HIDDEN",
    "force_inline": "FORCEINLINE",
    "always_inline": "ALWAYS_INLINE",
}


class Remedy(NamedTuple):
    fix: Fix | None
    no_fix_reason: str = ""


class FixBuilder:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.spelling = model.shared(Spelling)
        self.support = model.shared(Support)
        self.edits: list[Edit] = []
        self.hazards: list[str] = []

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
        """The project's own macro if it has one, and else a generated one."""
        own = self.spelling.own_macro(purpose, file, offset)
        return own or self.generated(_GENERATED_FOR[purpose], file, offset)

    def generated(self, suffix: str, file: SourceFile, offset: int) -> str:
        return self.use(self.support.macro(suffix, file, offset), file)

    def use(self, provision: Provision, file: SourceFile) -> str:
        self.edits += provision.edits
        if provision.adds_include and self.model.scope.runtime_compiled.may_be(file):
            self.hazards.append("the file may be handed to NVRTC, which may not find a new include")
        return provision.spelling


def remedy(model: Model, write: Callable[[FixBuilder], str], hazards: Iterable[str] = ()) -> Remedy:
    """`write` makes the edits and gives the fix's title, or raises NoFixError."""
    builder = FixBuilder(model)
    try:
        title = write(builder)
    except NoFixError as error:
        return Remedy(None, str(error))
    reasons = tuple(dict.fromkeys([*hazards, *builder.hazards]))
    return Remedy(Fix(shown(title), tuple(dict.fromkeys(builder.edits)), reasons))
