"""Applies suppression comments, and reports those that do nothing."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from cccl_fix.analysis.model import Model
from cccl_fix.checker.rules import all_rules
from cccl_fix.findings import UNANALYZED, UNUSED_SUPPRESSION, Finding
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.scans import SUPPRESSION, Scan
from cccl_fix.preprocess.suppressions import Suppression, read_suppressions
from cccl_fix.rewrite.edits import Span
from cccl_fix.rule.definition import finding_at
from cccl_fix.workspace.config import unknown_name


class Suppressor:
    def __init__(self, model: Model, selected: Collection[str]) -> None:
        self._scope = model.scope
        self._selected = selected
        self._comments: dict[str, list[tuple[SourceFile, Suppression]]] = {}
        self._used: set[tuple[str, int, str]] = set()
        marked = model.reader.files_with([SUPPRESSION]) & model.scope.reported
        for file in model.graph.members(marked):
            spans = [(file.stored_offset(a), file.stored_offset(b)) for a, b in file.comments()]
            found = read_suppressions(file.stored, spans)
            self._comments.setdefault(file.path, []).extend((file, each) for each in found)

    def covers(self, rule: str, path: str, lines: Collection[int]) -> bool:
        covering = [
            comment
            for _, comment in self._comments.get(path, ())
            if any(comment.first_line <= line <= comment.last_line for line in lines)
            and rule in (comment.rules or (rule,))
        ]
        self._used.update((path, c.start, rule if c.rules else "") for c in covering)
        return bool(covering)

    def unused(self) -> Iterator[Finding]:
        if UNUSED_SUPPRESSION not in self._selected:
            return
        for path, comments in self._comments.items():
            for file, comment in {c.start: (file, c) for file, c in reversed(comments)}.values():
                parts = [c for _, c in comments if c.start == comment.start]
                message = next(filter(None, (self._fault(file, part) for part in parts)), "")
                finding = _finding(file, comment, message)
                if message and not self._is_excused(path, finding.line):
                    yield finding

    def _is_excused(self, path: str, line: int) -> bool:
        """A comment that names no rule would otherwise excuse itself."""
        return any(
            UNUSED_SUPPRESSION in comment.rules
            and comment.first_line - 1 <= line <= comment.last_line
            for _, comment in self._comments[path]
        )

    def _fault(self, file: SourceFile, comment: Suppression) -> str:
        rules, path = all_rules(), file.path
        # It may be meant for a rule that this run leaves out, altogether or in this file.
        applied = set(self._selected)
        if self._scope.why_in_no_library(file) or self._scope.leaves_to_sources([file]):
            applied -= {name for name, rule in rules.items() if rule.examines == "exports"}
        known = [*rules, UNANALYZED, UNUSED_SUPPRESSION]
        if comment.problem:
            return comment.problem
        for rule in comment.rules:
            if rule not in known:
                return str(unknown_name("rule", rule, known))
            if rule in applied and (path, comment.start, rule) not in self._used:
                return f"there is no `{rule}` finding here to suppress"
        has_all = all(name in applied for name, rule in rules.items() if rule.on_by_default)
        is_idle = not comment.rules and has_all and (path, comment.start, "") not in self._used
        return "there is no finding here to suppress" if is_idle else ""


def _finding(file: SourceFile, comment: Suppression, message: str) -> Finding:
    stored = SourceFile(file.path, Scan(), lambda _: file.stored)
    span = Span(stored, comment.start, comment.end)
    found = finding_at(span, UNUSED_SUPPRESSION, "cccl-fix", message, ", ".join(comment.rules))
    return replace(found, no_fix_reason="remove or correct the comment")
