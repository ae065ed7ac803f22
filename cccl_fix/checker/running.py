"""Runs the rules, and builds the fixes of the faults that are reported."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from cccl_fix.analysis.model import Model, shown
from cccl_fix.checker.rules import all_rules
from cccl_fix.checker.suppressing import Suppressor
from cccl_fix.findings import Finding
from cccl_fix.rewrite.builder import remedy
from cccl_fix.rewrite.planning import combined
from cccl_fix.rule import Fault, Rule
from cccl_fix.rule.definition import finding_at
from cccl_fix.store.index import Index

_Checked = list[tuple[str, Fault]]
_Reported = list[tuple[Finding, list[Fault]]]

_FILES_WORTH_A_WORKER = 60


def findings_of(
    model: Model, rules: Sequence[Rule], suppressor: Suppressor, stale: Collection[str]
) -> _Reported:
    """Each with the faults behind it.

    Most rules follow kernels through the whole project. Meanwhile workers go through the rules
    about constants, each for a share of the files, to have the facts ready that those need.
    """
    if not model.scope.reported:
        return []
    prefetcher, own = model.reader.prefetcher, model.project.own_files
    later = [rule for rule in rules if rule.examines == "constants"]
    fresh = sum(file.key in stale for file in own)
    count = min((prefetcher.idle_workers + 1) // 2, fresh // _FILES_WORTH_A_WORKER) if later else 0
    shares = (own[len(own) * n // count : len(own) * (n + 1) // count] for n in range(count))
    names = [rule.name for rule in later]
    prefetcher.run_ahead([partial(_run_ahead, names, sum(f.bit for f in s)) for s in shares])
    # Those about exports come first, so that libclang works on them during the others.
    others = sorted((r for r in rules if r not in later), key=lambda r: r.examines != "exports")
    first = _check(model, others)
    prefetcher.catch_up()
    return _reported(model, first + _check(model, later), suppressor)


def _run_ahead(rules: list[str], files: int, index: Index) -> None:
    with closing(Model(index, is_in_worker=True)) as model:
        model.scope.reported = files
        checked = _check(model, (all_rules()[name] for name in rules))
        _reported(model, checked, Suppressor(model, rules))


def _check(model: Model, rules: Iterable[Rule]) -> _Checked:
    found = [(rule.name, fault) for rule in rules for fault in rule.check(model)]
    model.compiler.start()
    return found


def _reported(model: Model, checked: _Checked, suppressor: Suppressor) -> _Reported:
    """Each use of a macro gives a fault at its #define."""
    by_place: dict[tuple[str, str, int], list[Fault]] = {}
    for rule, fault in checked:
        file, start, _ = fault.span
        if model.scope.reports(file) and not _passes_over(model, fault) and fault.is_confirmed():
            by_place.setdefault((rule, file.path, file.stored_offset(start)), []).append(fault)
    return [
        (_finding(model, rule, faults), faults)
        for (rule, path, _), faults in by_place.items()
        if not suppressor.covers(rule, path, _lines_of(faults[0]))
    ]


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
    fixes = []
    for fault in faults:
        fix, reason = remedy(model, fault.fix, fault.hazards)
        if fix is None:
            return replace(bare, no_fix_reason=reason)
        fixes.append(fix)
    project, fix = model.project, combined(fixes)
    for edit in fix.edits:
        if not edit.creates and not project.is_own(edit.path):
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
