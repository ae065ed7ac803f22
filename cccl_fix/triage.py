"""Decides which of the rules' findings are reported, and what that means for their fixes."""

import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from cccl_fix.findings import UNANALYZED, Finding, Report, Summary, Unanalyzed
from cccl_fix.rewrite.planning import combined
from cccl_fix.rule import Draft
from cccl_fix.source.project import Project
from cccl_fix.suppressing import Suppressor

_VENDORED = "vendored code"


def make_report(
    project: Project, drafts: list[Draft], problems: Sequence[Unanalyzed], selected: Collection[str]
) -> Report:
    suppressor = Suppressor(project, selected)
    passed_over: Counter[str] = Counter()
    reported = []
    for group in _by_place(drafts):
        finding = _merged([draft.finding for draft in group])
        path = finding.path
        lines = range(group[0].first_line or finding.line, finding.line + 1)
        if suppressor.covers(finding.rule, path, lines) or not project.is_checked(path):
            continue
        reason = min(draft.passed_over for draft in group)
        if reason := _VENDORED if project.roles.is_vendored(path) else reason:
            passed_over[reason] += 1
        else:
            reported.append((_within_paths(project, finding), group))
    unanalyzed = [
        problem
        for problem in problems
        if not suppressor.covers(UNANALYZED, problem.path, [problem.line])
        and UNANALYZED in selected
        and project.is_own(problem.path)
    ]
    reported += [(finding, []) for finding in suppressor.unused()]
    reported.sort(key=lambda pair: (pair[0].path, pair[0].start, pair[0].rule))
    findings = _with_partners(
        _identified(project, [f for f, _ in reported]), [g for _, g in reported]
    )
    paths = {f.path for f in findings} | {e.path for f in findings if f.fix for e in f.fix.edits}
    summary = Summary(
        files_read=len({file.path for file in project.files}),
        files_checked=len({file.path for file in project.own_files}),
        passed_over=dict(sorted(passed_over.items())),
        missing_dependencies=project.missing_dependencies(),
    )
    sources = {
        path: data for path in sorted(paths) if (data := project.disk.read(path)) is not None
    }
    return Report(
        root=project.root,
        findings=tuple(findings),
        unanalyzed=tuple(unanalyzed),
        summary=summary,
        sources=sources,
    )


def _by_place(drafts: Iterable[Draft]) -> Iterable[list[Draft]]:
    """Each use of a macro gives a draft at its #define."""
    groups: dict[object, list[Draft]] = {}
    for draft in drafts:
        finding = draft.finding
        groups.setdefault((finding.rule, finding.path, finding.start), []).append(draft)
    return groups.values()


def _merged(findings: list[Finding]) -> Finding:
    """A fix to a macro has to suit every use."""
    fixes = [finding.fix for finding in findings if finding.fix]
    if len(fixes) < len(findings):
        return next(finding for finding in findings if not finding.fix)
    return replace(findings[0], fix=combined(fixes))


def _within_paths(project: Project, finding: Finding) -> Finding:
    for edit in finding.fix.edits if finding.fix else ():
        if not edit.creates and not project.is_own(edit.path):
            name = os.path.relpath(edit.path, project.root)
            reason = f"the fix has to change {name}, which is not among the files checked"
            return replace(finding, fix=None, no_fix_reason=reason)
    return finding


def _identified(project: Project, findings: list[Finding]) -> list[Finding]:
    seen: Counter[str] = Counter()
    result = []
    for finding in findings:
        identity = f"{finding.rule} {finding.identity}"
        place = f"{identity} {os.path.relpath(finding.path, project.root)}"
        seen[place] += 1
        digest = hashlib.sha256(os.fsencode(f"{place} {seen[place]}")).hexdigest()[:32]
        result.append(replace(finding, identity=identity, fingerprint=digest))
    return result


def _with_partners(findings: list[Finding], groups: list[list[Draft]]) -> list[Finding]:
    """A fix is safe only if every partner, and every partner's partner, is safely fixed too."""
    index_of = {draft.key: index for index, group in enumerate(groups) for draft in group}
    partners = [
        {k: name for draft in group for k, name in draft.partners.items()} for group in groups
    ]
    unsafe = [i for i, f in enumerate(findings) if not f.fix or f.fix.hazards]
    blamed: dict[int, str] = {}
    for index, names in enumerate(partners):
        if absent := [name for key, name in sorted(names.items()) if key not in index_of]:
            blamed[index] = f"its partner `{absent[0]}` is not fixed in this run, and stays shared"
    unsafe += [index for index in blamed if index not in unsafe]
    for index in unsafe:
        for other in sorted(index_of[key] for key in partners[index] if key in index_of):
            if other not in unsafe:
                blamed[other] = (
                    f"its partner `{findings[index].symbol}` has no safe fix, and stays shared"
                )
                unsafe.append(other)
    result = []
    for index, finding in enumerate(findings):
        if fix := finding.fix:
            others = {index_of[key] for key in partners[index] if key in index_of} - {index}
            linked = sorted(findings[other].fingerprint for other in others if findings[other].fix)
            hazards = (*fix.hazards, blamed[index]) if index in blamed else fix.hazards
            finding = replace(finding, fix=replace(fix, hazards=hazards), partners=tuple(linked))
        result.append(finding)
    return result
