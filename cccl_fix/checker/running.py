"""Runs the rules, and builds the fixes of the faults that are reported."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from cccl_fix.analysis.model import Model, shown
from cccl_fix.checker.shares import shares_by_kernels, shares_by_size
from cccl_fix.checker.suppressing import Suppressor
from cccl_fix.findings import Finding
from cccl_fix.rewrite.builder import remedy
from cccl_fix.rewrite.definitions import MacroWriter
from cccl_fix.rewrite.planning import combined
from cccl_fix.rule import Fault, Rule
from cccl_fix.rule.definition import finding_at
from cccl_fix.store.index import Index
from cccl_fix.store.workers import Task, Workers
from cccl_fix.system.processes import core_count

_Checked = list[tuple[str, Fault]]
_Reported = list[tuple[Finding, list[Fault]]]

_FEW = 10
"""Less than one file in this many."""


def findings_of(
    model: Model, rules: Sequence[Rule], suppressor: Suppressor, stale: Collection[str]
) -> _Reported:
    """Each with the faults behind it. Workers run ahead, each on a share of the files."""
    if not model.scope.reported:
        return []
    last = [rule for rule in rules if rule.examines == "constants"]
    # Those about exports come first, so that libclang works on them during the others.
    first = sorted((r for r in rules if r not in last), key=lambda r: r.examines != "exports")
    # A worker copies much of the heap, and a few new files do not repay that.
    count = core_count() - 1 if len(stale) * _FEW > len(model.project.files) else 0
    has_exports = any(rule.examines == "exports" for rule in first)
    by_kernels = shares_by_kernels(model, stale, count) if count and has_exports else []
    by_size = shares_by_size(model, stale, count) if count and last else []
    run = partial(_run_ahead, model.crosses_sources)
    early: list[Task] = [partial(run, first, share) for share in by_kernels]
    late: list[Task] = [partial(run, last, share) for share in by_size]
    # A lone worker does better on what is needed last, since it cannot keep ahead of the rest.
    tasks = early + late if count > 1 else late + early
    with closing(Workers(model.reader.index, tasks, count)) as workers:
        checked = _check(model, first)
        workers.drop(early)
        reported = _reported(model, checked, suppressor)
        workers.catch_up()
        return reported + _reported(model, _check(model, last), suppressor)


def _run_ahead(crosses_sources: bool, rules: Sequence[Rule], share: int, index: Index) -> None:
    model = Model(index, share, crosses_sources=crosses_sources)
    _reported(model, _check(model, rules), Suppressor(model, [rule.name for rule in rules]))


def _check(model: Model, rules: Iterable[Rule]) -> _Checked:
    found = [(rule.name, fault) for rule in rules for fault in rule.check(model)]
    model.compiler.start()
    return found


def _reported(model: Model, checked: _Checked, suppressor: Suppressor) -> _Reported:
    """Each use of a macro gives a fault at its #define."""
    by_place: dict[tuple[str, str, int], list[Fault]] = {}
    for rule, fault in checked:
        file, start, _ = fault.span
        if fault.is_cleared:
            suppressor.covers(rule, file.path, _lines_of(fault))
        elif model.scope.reports(file) and not _passes_over(model, fault) and fault.is_confirmed():
            by_place.setdefault((rule, file.path, file.stored_offset(start)), []).append(fault)
    reported: _Reported = []
    for (rule, path, _), faults in by_place.items():
        if suppressor.covers(rule, path, _lines_of(faults[0])):
            continue
        if all(fault.ruled_out for fault in faults):
            model.scope.ruled_out[faults[0].ruled_out] += 1
        else:
            reported.append((_finding(model, rule, faults), faults))
    return reported


def _passes_over(model: Model, fault: Fault) -> bool:
    """What only a source declares. One confirmed fault is enough to count its file."""
    scope, exposure = model.scope, fault.exposure
    if not exposure or not scope.leaves_to_sources(d.file for d in exposure.entity.declarations):
        return False
    if exposure.subject.file not in scope.with_unreported_symbols and fault.is_confirmed():
        scope.with_unreported_symbols.add(exposure.subject.file)
    return True


def _lines_of(fault: Fault) -> range:
    """A comment above a function covers its name, also on a later line."""
    file, start, _ = fault.span
    subject = fault.exposure and fault.exposure.subject
    is_at_name = subject and subject.file is file and subject.token.start == start
    first = subject.tokens[0].start if subject and is_at_name else start
    return range(file.line_of(first), file.line_of(start) + 1)


def _finding(model: Model, rule: str, faults: Sequence[Fault]) -> Finding:
    """A fix to a macro has to suit every use."""
    is_judged = all(_is_judged(model, fault) for fault in faults)
    bare = replace(_bare(rule, faults[0]), judged_by="libclang" if is_judged else "text")
    if any(fault.is_error for fault in faults):
        bare = replace(bare, severity="error")
    if all(fault.build_flag for fault in faults):
        bare = replace(bare, build_flag=faults[0].build_flag)
    if not model.project.settings.with_fixes:
        return bare
    fixes = []
    for fault in faults:
        fix, reason = remedy(model, fault.fix, fault.hazards)
        if fix is None:
            return replace(bare, no_fix_reason=reason)
        fixes.append(fix)
    project, macros, fix = model.project, model.shared(MacroWriter), combined(fixes)
    for edit in fix.edits:
        if not (edit.creates or project.is_own(edit.path) or macros.is_allowed_definition(edit)):
            name = os.path.relpath(edit.path, project.root)
            file = project.by_key.get(edit.path)
            is_template = file is not None and file.scan.is_template
            what = "a generator's template" if is_template else "not among the files checked"
            reason = f"the fix has to change {name}, which is {what}"
            return replace(bare, no_fix_reason=reason)
    return replace(bare, fix=fix)


def _is_judged(model: Model, fault: Fault) -> bool:
    if fault.exposure:
        return fault.exposure.is_judged
    return bool(fault.rests_on) and all(map(model.compiler.facts, fault.rests_on))


def _bare(rule: str, fault: Fault) -> Finding:
    finding = finding_at(
        fault.span, rule, shown(fault.symbol), shown(fault.message), shown(fault.overload)
    )
    return replace(finding, evidence=tuple(fault.evidence))
