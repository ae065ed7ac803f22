"""Carries the findings that were not fixed over to the rewritten files."""

from collections import defaultdict

from msgspec.structs import replace

from cccl_fix.findings import Edit, Finding, Plan, Report
from cccl_fix.source.positions import column_number, line_number


def remaining_after(report: Report, plan: Plan) -> Report:
    """No fix brings a new finding, so this spares a second analysis."""
    return _Shift(report, plan).of_report(report, {finding.fingerprint for finding in plan.fixed})


class _Shift:
    def __init__(self, report: Report, plan: Plan) -> None:
        self._old = report.sources
        self._new = report.sources | {change.path: change.new for change in plan.changes}
        self._applied: dict[str, set[Edit]] = defaultdict(set)
        for edit in (e for finding in plan.fixed if finding.fix for e in finding.fix.edits):
            self._applied[edit.path].add(edit)

    def of_report(self, report: Report, fixed: set[str]) -> Report:
        findings = [self._finding(f) for f in report.findings if f.fingerprint not in fixed]
        unanalyzed = [replace(u, line=self._line(u.path, u.line)) for u in report.unanalyzed]
        return replace(
            report, findings=tuple(findings), unanalyzed=tuple(unanalyzed), sources=self._new
        )

    def _finding(self, finding: Finding) -> Finding:
        data = self._new[finding.path]
        start = self._offset(finding.path, finding.start)
        fix = finding.fix
        if fix:
            waiting = (edit for edit in fix.edits if edit not in self._applied[edit.path])
            fix = replace(fix, edits=tuple(map(self._edit, waiting)))
        return replace(
            finding,
            start=start,
            end=start + finding.end - finding.start,
            line=line_number(data, start),
            column=column_number(data, start),
            evidence=tuple(replace(s, line=self._line(s.path, s.line)) for s in finding.evidence),
            fix=fix,
        )

    def _edit(self, edit: Edit) -> Edit:
        start = self._offset(edit.path, edit.start)
        return replace(edit, start=start, end=start + edit.end - edit.start)

    def _offset(self, path: str, offset: int) -> int:
        before = (edit for edit in self._applied[path] if edit.end <= offset)
        return offset + sum(len(edit.text) - (edit.end - edit.start) for edit in before)

    def _line(self, path: str, line: int) -> int:
        if not self._applied[path] or path not in self._old:
            return line
        old = self._old[path]
        start = len(old) - len(old.split(b"\n", line - 1)[-1])
        return line_number(self._new[path], self._offset(path, start))
