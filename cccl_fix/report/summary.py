"""The last lines of a run: what was found or fixed, what was not read, and what to type next."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from cccl_fix.findings import UNANALYZED, VENDORED, Finding, Outcome, Report, Summary
from cccl_fix.report.paths import relative
from cccl_fix.report.proof import table
from cccl_fix.report.terminal import Terminal, printable
from cccl_fix.rewrite.planning import partner_groups
from cccl_fix.wording import counted, listed
from cccl_fix.workspace.layout import is_fetched

_MOST_DEPENDENCIES = 6


def of_report(report: Report, terminal: Terminal, applied: Outcome | None = None) -> str:
    """With `applied`, the report is what that outcome left."""
    if applied and applied.changes:
        headline = f"Fixed {_extent(applied)}. {_left(report)}"
        notes = [*_consequences(applied, "Created"), *limits_of_run(report)]
    else:
        headline = _found(report)
        notes = [*abi_warning(report.findings), *_style(report.findings), *limits_of_run(report)]
    notes += _other_cures(report)
    proof = _proof([*(applied.fixed if applied else ()), *report.findings], report)
    return proof + _laid_out(terminal, report, headline, notes, list(_next_steps(report)))


def of_patch(outcome: Outcome, folder: str, terminal: Terminal) -> str:
    """`folder` is where the patch has to be applied."""
    report = outcome.remaining
    return _proof([*outcome.fixed, *report.findings], report) + _of_patch(outcome, folder, terminal)


def _proof(findings: Sequence[Finding], report: Report) -> str:
    return f"{rows}\n" if (rows := table(findings, report.root)) else ""


def _of_patch(outcome: Outcome, folder: str, terminal: Terminal) -> str:
    report = outcome.remaining
    steps = [] if report.is_clean else ["Run without --diff to see what the patch leaves."]
    if unsafe := sum(bool(finding.fix and finding.fix.hazards) for finding in report.findings):
        steps.append(f"--unsafe-fixes adds {counted(unsafe, 'unsafe fix', 'unsafe fixes')} to it.")
    if not outcome.changes:
        headline = _found(report) if report.is_clean else f"The patch is empty. {_found(report)}"
        return _laid_out(terminal, report, headline, list(limits_of_run(report)), steps)
    where = "" if folder == os.getcwd() else f" in {shlex.quote(folder)}"
    tool = "patch -p1" if is_fetched(folder) else "git apply"
    steps.insert(0, f"Run again with --apply, or give the patch to `{tool}`{where}.")
    headline = f"The patch fixes {_extent(outcome)}. {_left(report)}"
    notes = [*_consequences(outcome, "It creates"), *limits_of_run(report)]
    return _laid_out(terminal, report, headline, notes, steps)


def mostly_passed_over(report: Report) -> Iterator[str]:
    """It goes before all else, so that "no findings" is not taken for a verdict on those files."""
    summary = report.summary
    if 2 * summary.files_passed_over <= summary.files_named:
        return
    share = f"{summary.files_passed_over:,} of {counted(summary.files_named, 'file')}"
    lead = f"Most of what was named is passed over by some or all rules ({share})."
    yield f"{lead} {_how_to_name(summary)}" if summary.folders_to_name else lead


def _how_to_name(summary: Summary) -> str:
    folders = [shlex.quote(relative(folder)) for folder in summary.folders_to_name]
    return f"To check a folder, name it as a PATH: {listed(folders)}."


def _laid_out(
    terminal: Terminal, report: Report, headline: str, notes: list[str], steps: list[str]
) -> str:
    leads = (*mostly_passed_over(report), headline)
    lines = [terminal.paint(terminal.paragraph(lead).rstrip("\n"), "bold") + "\n" for lead in leads]
    lines += [terminal.paragraph(note, "note: ", "bold cyan") for note in notes]
    lines += [terminal.paragraph(step, "next: ", "bold green") for step in steps]
    lines += _patches(report, terminal)
    return "".join(lines)


def _patches(report: Report, terminal: Terminal) -> Iterator[str]:
    for dependency in report.summary.dependencies:
        folder = relative(dependency.folder)
        patch = shlex.quote(f"{os.path.basename(folder).removesuffix('-src')}.patch")
        use = " for `PATCH_COMMAND patch -p1 -i FILE`" if is_fetched(dependency.folder) else ""
        findings = counted(dependency.findings, "finding")
        text = f"The build compiles {folder}, which has {findings}. This writes a patch{use}:"
        yield terminal.paragraph(text, "next: ", "bold green")
        yield f"      cccl-fix --diff {printable(shlex.quote(folder))} > {printable(patch)}\n"


def _other_cures(report: Report) -> Iterator[str]:
    flags = Counter(finding.build_flag for finding in report.findings if finding.build_flag)
    for flag, count in sorted(flags.items()):
        compiler = "nvcc 13 (not 12)" if "template-stub" in flag else "nvcc"
        yield f"Giving {compiler} `{flag}` cures {counted(count, 'finding')} with no edit."


def _extent(outcome: Outcome) -> str:
    edited = sum(change.old is not None for change in outcome.changes)
    return f"{counted(len(outcome.fixed), 'finding')} in {counted(edited, 'file')}"


def _found(report: Report) -> str:
    checked = f"Checked {counted(report.summary.files_checked, 'file')}"
    return f"{checked}: {'no findings' if report.is_clean else _tally(report)}."


def _left(report: Report) -> str:
    return "Nothing is left." if report.is_clean else f"Left: {_tally(report)}."


def _tally(report: Report) -> str:
    parts = []
    if report.findings:
        kinds = Counter(f.fix.applicability if f.fix else "" for f in report.findings)
        wording = {"safe": "with a safe fix", "unsafe": "with an unsafe fix", "": "with no fix"}
        split = ", ".join(
            f"{kinds[kind]:,} {text}" for kind, text in wording.items() if kinds[kind]
        )
        parts.append(f"{counted(len(report.findings), 'finding')} ({split})")
    if report.unanalyzed:
        parts.append(counted(len(report.unanalyzed), "unanalyzed place"))
    tally = " and ".join(parts)
    if errors := sum(finding.severity == "error" for finding in report.findings):
        return f"{tally}. {counted(errors, 'is an error', 'are errors')}"
    return tally if report.fail_on == "warning" else f"{tally}. None is an error"


def _consequences(outcome: Outcome, creates: str) -> Iterator[str]:
    for change in outcome.changes:
        if change.old is None:
            yield (
                f"{creates} {relative(change.path)}. "
                "Commit it, and install it with your other headers."
            )
    yield from abi_warning(outcome.fixed)
    yield from _style(outcome.fixed)


def _style(findings: Sequence[Finding]) -> list[str]:
    return sorted({note for finding in findings if finding.fix for note in finding.fix.style})


def abi_warning(findings: Sequence[Finding]) -> Iterator[str]:
    if any(finding.fix and finding.rule.startswith("exposed-") for finding in findings):
        yield "Symbols that a fix hides leave the ABI: other binaries cannot link them."


def limits_of_run(report: Report) -> Iterator[str]:
    reasons = sorted(report.summary.passed_over.items())
    if passed := [f"{reason} ({counted(count, 'file')})" for reason, count in reasons if count]:
        yield f"Passed over: {'; '.join(passed)}."
    for reason, count in report.summary.ruled_out.items():
        yield f"{counted(count, 'fault')} in private code cannot happen in this build: {reason}."
    if database := report.summary.unused_database:
        option = f"-p {shlex.quote(relative(os.path.dirname(database)))}"
        yield f"{relative(database)} was not read. `{option}` judges private code by that build."
    if compiled := report.summary.compiled:
        names = listed([os.path.relpath(path, report.root) for path in compiled])
        yield f"The build's own commands compiled {counted(len(compiled), 'source')}: {names}."
    yield from (f"Not proven: {what}." for what in report.summary.not_compiled)
    yield from (f"Not checked: {what}." for what in report.summary.not_checked)
    if count := report.summary.whole_units:
        units = counted(count, "whole translation unit")
        yield f"libclang parsed {units}, with CUDA's headers in {report.summary.cuda_headers}."
    yield from (f"Judged by the text alone: {what}." for what in report.summary.unsettled)
    if missing := report.summary.missing_dependencies:
        is_cut = len(missing) > _MOST_DEPENDENCIES
        names = listed(missing, _MOST_DEPENDENCIES) + " (--format json lists all)" * is_cut
        yield f"Not found, so not read: {names}. -I DIR or -p BUILD_DIR says where to look."


def _next_steps(report: Report) -> Iterator[str]:
    fixable = [finding for finding in report.findings if finding.fix]
    safe = _applicable([f for f in fixable if f.fix and not f.fix.hazards])
    unsafe = _applicable(fixable) - safe
    if safe:
        yield f"Add --diff to see the {counted(safe, 'safe fix', 'safe fixes')}, or --apply to fix."
    if unsafe:
        fixes = counted(unsafe, "unsafe fix", "unsafe fixes")
        yield f"After reading the hazards, --apply --unsafe-fixes writes the {fixes}."
    summary = report.summary
    has_vendored_code = summary.passed_over.get(VENDORED) and not any(mostly_passed_over(report))
    if report.is_clean and has_vendored_code and summary.folders_to_name:
        yield _how_to_name(summary)
    if not report.is_clean:
        errors = [finding for finding in report.findings if finding.severity == "error"]
        rules = Counter(f.rule for f in errors or report.findings) or Counter([UNANALYZED])
        yield f"`cccl-fix explain {rules.most_common(1)[0][0]}` gives the cause and the cure."


def _applicable(findings: list[Finding]) -> int:
    return sum(map(len, partner_groups(findings)))
