"""Puts a report together: the findings, what could not be read, and the limits of the run."""

import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.dependencies import compiled_dependencies
from cccl_fix.checker.partners import with_partners
from cccl_fix.checker.rules import all_rules, selected_rules
from cccl_fix.checker.running import findings_of
from cccl_fix.checker.suppressing import Suppressor
from cccl_fix.findings import UNANALYZED, Finding, Report, Summary, Unanalyzed
from cccl_fix.preprocess.project import Project
from cccl_fix.rewrite.builder import with_less_repetition
from cccl_fix.wording import listed
from cccl_fix.workspace.layout import may_be_code
from cccl_fix.workspace.limits import UNITS_PER_PURPOSE


def make_report(model: Model, stale: Collection[str]) -> Report:
    """`stale` are the keys of the files that have no saved facts."""
    project = model.project
    selected = selected_rules(project.config)
    rules = [rule for rule in all_rules().values() if rule.name in selected]
    suppressor = Suppressor(model, selected)
    reported = findings_of(model, rules, suppressor, stale)
    passed_over = model.scope.passed_over(
        by_library_rules=any(r.examines == "exports" for r in rules)
    )
    unanalyzed = [
        problem
        for problem in _problems(model)
        if not suppressor.covers(UNANALYZED, problem.path, [problem.line])
        and UNANALYZED in selected
    ]
    reported += [(finding, []) for finding in suppressor.unused()]
    reported.sort(key=lambda pair: (pair[0].path, pair[0].start, pair[0].rule))
    findings = with_partners(
        model, _identified(project, [f for f, _ in reported]), [g for _, g in reported]
    )
    findings = with_less_repetition(model, findings)
    paths = {f.path for f in findings} | {e.path for f in findings if f.fix for e in f.fix.edits}
    parsed = {(unit.source, unit.key) for unit in model.units.parsed if unit.key}
    checked = {file.path for file in project.own_files}
    summary = Summary(
        files_read=len({file.path for file in project.files}),
        files_checked=len(checked),
        files_named=len(checked.union(passed_over)),
        files_passed_over=len(passed_over),
        passed_over=model.scope.count_by_reason(passed_over),
        folders_to_name=model.scope.folders_to_name(passed_over),
        missing_dependencies=project.missing_dependencies(),
        not_checked=tuple(_not_checked(model)),
        whole_units=len(parsed),
        cuda_headers=project.settings.cuda_headers if parsed else "",
        unsettled=tuple(_unsettled(model)),
        ruled_out=dict(sorted(model.scope.ruled_out.items())),
        unused_database=project.settings.unused_database,
        dependencies=compiled_dependencies(model),
    )
    known = (path for path in sorted(paths) if path in project.disk.digests)
    return Report(
        root=project.root,
        findings=tuple(findings),
        unanalyzed=tuple(unanalyzed),
        summary=summary,
        sources={path: data for path in known if (data := project.disk.contents(path)) is not None},
        units=model.units.parsed,
        fail_on=project.config.fail_on,
    )


def _problems(model: Model) -> list[Unanalyzed]:
    project = model.project
    own = ((file, p) for file, p in model.reader.index.problems if model.scope.reports(file))
    found = {Unanalyzed(file.path, file.line_of(p.offset), p.reason) for file, p in own}
    return sorted(found.union(entry for entry in project.unreadable if project.is_own(entry.path)))


def _not_checked(model: Model) -> Iterator[str]:
    project = model.project

    def named(paths: Sequence[str]) -> str:
        return listed([os.path.relpath(path, project.root) for path in paths])

    listing = project.listing
    if repositories := sorted(filter(project.roles.is_named, listing.repositories)):
        yield f"nested repositories ({named(repositories)}); name one to check it"
    if links := project.roles.unfollowed_links:
        yield f"links that lead out of the project ({named(links)}); name one to check it"
    if links := [link for link in listing.links_to_ignored if project.roles.is_named(link)]:
        yield f"links to ignored folders ({named(links)}); name one to check it"
    if absent := sorted(filter(project.roles.is_named, listing.outside_sparse_checkout)):
        yield f"files outside the sparse checkout ({named(absent)})"
    unread = (path for path in project.settings.layout.named if path not in project.by_key)
    if others := [path for path in unread if not may_be_code(path) and os.path.isfile(path)]:
        yield f"files whose extension is not one of C++, CUDA or Python ({named(others)})"
    if missing := project.settings.build.missing_response_files:
        yield (
            f"what needs the flags in missing response files ({named(missing)}); "
            "`ninja -t compdb -x` writes those flags out"
        )
    if not model.crosses_sources:
        yield "what a call into another source file does to a value, since there are too many"
    if listing.git_problem:
        yield f"any tracked file that .gitignore matches, since {listing.git_problem}"


def _unsettled(model: Model) -> Iterator[str]:
    units, project = model.units, model.project
    if units.lacking_headers:
        what = f"doubts about {listed(sorted(units.lacking_headers))}"
        if project.config.cuda_headers is False:
            yield f"{what}, since `cuda-headers` is off"
        elif project.settings.cuda_headers:
            yield f"{what}, since /usr/include lacks the C library's headers"
        else:
            yield f"{what}, which CUDA's headers may settle (`pip install 'cccl-fix[cuda]'`)"
    if units.is_capped:
        yield f"the doubts that take more than {UNITS_PER_PURPOSE} translation units of one kind"
    if failed := {os.path.relpath(u.source, project.root) for u in units.parsed if not u.key}:
        yield f"doubts about {listed(sorted(failed))}, on which libclang failed or passed a limit"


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
