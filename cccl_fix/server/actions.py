"""Quick fixes, suppressions and "fix all", as the protocol's code actions."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from cccl_fix.findings import Finding, Report
from cccl_fix.report.entries import entries, joined, whole_fixes
from cccl_fix.rewrite.planning import partner_groups, plan, usable
from cccl_fix.server.diagnostics import diagnostic_of
from cccl_fix.server.positions import Positions
from cccl_fix.workspace.positions import newline_of

FIX_ALL = f"{types.CodeActionKind.SourceFixAll.value}.cccl-fix"

Document = Callable[[str], types.OptionalVersionedTextDocumentIdentifier]
"""With its version, an editor refuses an edit that was made for older text."""


class Actions:
    def __init__(self, report: Report, codec: PositionCodec, document: Document) -> None:
        self._report = report
        self._codec = codec
        self._document = document

    def at(self, path: str, lines: range, text: bytes) -> Iterator[types.CodeAction]:
        """`lines` count from 1."""
        findings = [finding for finding in entries(self._report) if finding.path == path]
        groups = whole_fixes(self._report)
        for finding in (finding for finding in findings if finding.line in lines):
            if group := groups.get(finding.fingerprint):
                yield from self._quick_fix(finding, group)
            yield from self._suppression(finding, text)
        safe = partner_groups(usable(self._report.findings, unsafe=False))
        here = [f for group in safe if any(f.path == path for f in group) for f in group]
        if edit := self._edit(here):
            yield types.CodeAction("cccl-fix: apply all safe fixes", FIX_ALL, edit=edit)

    def _quick_fix(self, finding: Finding, group: Sequence[Finding]) -> Iterator[types.CodeAction]:
        is_safe = not any(each.fix and each.fix.hazards for each in group)
        if finding.fix and (edit := self._edit(group)):
            partners = ", with its partners" if group[1:] else ""
            yield types.CodeAction(
                f"cccl-fix{'' if is_safe else ' (unsafe)'}: {finding.fix.title}{partners}",
                types.CodeActionKind.QuickFix,
                diagnostics=[diagnostic_of(finding, self._report, self._codec, None)],
                is_preferred=is_safe,
                edit=edit,
            )

    def _suppression(self, finding: Finding, text: bytes) -> Iterator[types.CodeAction]:
        """A line of its own would end a macro that goes on, and would be text in a string."""
        lines, index = text.splitlines(), finding.line - 1
        is_in_macro = index > 0 and lines[index - 1].rstrip().endswith(b"\\")
        if is_in_macro or index >= len(lines) or finding.path.endswith(".py"):
            return
        indent = lines[index].removesuffix(lines[index].lstrip()).decode()
        comment = f"{indent}// cccl-fix: ignore[{finding.rule}]{newline_of(text).decode()}"
        start = types.Position(index, 0)
        edit = types.TextEdit(types.Range(start, start), comment)
        yield types.CodeAction(
            f"cccl-fix: suppress {finding.rule} here",
            types.CodeActionKind.QuickFix,
            edit=types.WorkspaceEdit(
                document_changes=[types.TextDocumentEdit(self._document(finding.path), [edit])]
            ),
        )

    def _edit(self, findings: Sequence[Finding]) -> types.WorkspaceEdit | None:
        """One edit for each file. The protocol cannot carry bytes that are no UTF-8."""
        changes: list[types.TextDocumentEdit | types.CreateFile] = []
        edits = sorted(plan(self._report, findings, unsafe=True).edits)
        for path, of_file in groupby(edits, key=lambda edit: edit.path):
            data = self._report.sources.get(path, b"")
            if path not in self._report.sources:
                changes.append(types.CreateFile(Path(path).as_uri()))
            whole = joined(data, set(of_file))
            try:
                text = whole.text.decode()
            except UnicodeDecodeError:
                return None
            place = Positions(data, self._codec).between(whole.start, whole.end)
            changes.append(
                types.TextDocumentEdit(self._document(path), [types.TextEdit(place, text)])
            )
        return types.WorkspaceEdit(document_changes=changes) if changes else None
