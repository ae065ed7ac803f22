"""Runs the rules, decides which of their faults are reported, and has the fixes of those built."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from cccl_fix.analysis.constants import files_with_constants
from cccl_fix.analysis.model import Model, shown
from cccl_fix.checker.partners import with_partners
from cccl_fix.checker.rules import all_rules, selected_rules
from cccl_fix.checker.suppressing import Suppressor
from cccl_fix.findings import UNANALYZED, Finding, Report, Summary, Unanalyzed
from cccl_fix.preprocess.project import Project
from cccl_fix.rewrite.builder import remedy
from cccl_fix.rewrite.planning import combined
from cccl_fix.rule import Fault, Rule
from cccl_fix.rule.definition import finding_at

_MOST_NAMED = 3


def make_report(model: Model) -> Report:
    project = model.project
    selected = selected_rules(project.config)
    rules = [rule for rule in all_rules().values() if rule.name in selected]
    suppressor = Suppressor(model, selected)
    reported = [
        (_finding(model, name, faults), faults)
        for name, faults in _by_place(model, rules)
        if not suppressor.covers(name, faults[0].span.file.path, _lines_of(faults[0]))
    ]
    passed_over = model.scope.passed_over(by_library_rules=any(r.is_for_libraries for r in rules))
    unanalyzed = [
        problem
        for problem in _problems(model)
        if not suppressor.covers(UNANALYZED, problem.path, [problem.line])
        and UNANALYZED in selected
    ]
    reported += [(finding, []) for finding in suppressor.unused()]
    reported.sort(key=lambda pair: (pair[0].path, pair[0].start, pair[0].rule))
    findings = with_partners(
        _identified(project, [f for f, _ in reported]), [g for _, g in reported]
    )
    paths = {f.path for f in findings} | {e.path for f in findings if f.fix for e in f.fix.edits}
    summary = Summary(
        files_read=len({file.path for file in project.files}),
        files_checked=len({file.path for file in project.own_files}),
        passed_over=passed_over,
        missing_dependencies=project.missing_dependencies(),
        not_checked=tuple(_not_checked(project)),
    )
    known = (path for path in sorted(paths) if path in project.disk.digests)
    return Report(
        root=project.root,
        findings=tuple(findings),
        unanalyzed=tuple(unanalyzed),
        summary=summary,
        sources={path: data for path in known if (data := project.disk.contents(path)) is not None},
    )


def _by_place(model: Model, rules: Iterable[Rule]) -> list[tuple[str, list[Fault]]]:
    """Each use of a macro gives a fault at its #define."""
    if not model.scope.reported:
        return []
    # The other cores read the constants, and later run libclang, while this one does the rest.
    rules = sorted(rules, key=lambda rule: not rule.is_for_libraries)
    if rules and not rules[-1].is_for_libraries:
        model.shared(files_with_constants)
    found = [(rule.name, fault) for rule in rules for fault in rule.check(model)]
    model.compiler.start()
    groups: dict[object, tuple[str, list[Fault]]] = {}
    for name, fault in found:
        file, start, _ = fault.span
        if model.scope.reports(file) and fault.is_confirmed():
            groups.setdefault((name, file.path, file.stored_offset(start)), (name, []))[1].append(
                fault
            )
    return list(groups.values())


def _lines_of(fault: Fault) -> range:
    """A comment above a function covers its name, also on a later line."""
    file, start, _ = fault.span
    subject = fault.exposure and fault.exposure.subject
    is_at_name = subject and subject.file is file and subject.token.start == start
    first = subject.tokens[0].start if subject and is_at_name else start
    return range(file.line_of(first), file.line_of(start) + 1)


def _finding(model: Model, rule: str, faults: Sequence[Fault]) -> Finding:
    """A fix to a macro has to suit every use."""
    fixes = []
    for fault in faults:
        fix, reason = remedy(model, fault.fix, fault.hazards)
        if fix is None:
            return replace(_bare(rule, fault), no_fix_reason=reason)
        fixes.append(fix)
    project, fix = model.project, combined(fixes)
    for edit in fix.edits:
        if not edit.creates and not project.is_own(edit.path):
            name = os.path.relpath(edit.path, project.root)
            reason = f"the fix has to change {name}, which is not among the files checked"
            return replace(_bare(rule, faults[0]), no_fix_reason=reason)
    return replace(_bare(rule, faults[0]), fix=fix)


def _bare(rule: str, fault: Fault) -> Finding:
    finding = finding_at(
        fault.span, rule, shown(fault.symbol), shown(fault.message), shown(fault.overload)
    )
    return replace(finding, evidence=tuple(fault.evidence))


def _problems(model: Model) -> list[Unanalyzed]:
    project = model.project
    own = ((file, p) for file, p in model.reader.index.problems if model.scope.reports(file))
    found = {Unanalyzed(file.path, file.line_of(p.offset), p.reason) for file, p in own}
    return sorted(found.union(entry for entry in project.unreadable if project.is_own(entry.path)))


def _not_checked(project: Project) -> Iterator[str]:
    def listed(paths: Sequence[str]) -> str:
        names = ", ".join(os.path.relpath(path, project.root) for path in paths[:_MOST_NAMED])
        return names + f" and {len(paths) - _MOST_NAMED:,} more" * (len(paths) > _MOST_NAMED)

    listing = project.listing
    if repositories := sorted(filter(project.roles.is_named, listing.repositories)):
        yield f"nested repositories ({listed(repositories)}); name one to check it"
    if links := project.roles.unfollowed_links:
        yield f"links that lead out of the project ({listed(links)}); name one to check it"
    if listing.git_problem:
        yield f"any tracked file that .gitignore matches, since {listing.git_problem}"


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
