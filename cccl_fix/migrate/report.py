"""A migration in Markdown, as the description of its pull request."""

import os
from collections.abc import Iterator, Sequence

from cccl_fix.checker.rules import all_rules
from cccl_fix.findings import Finding
from cccl_fix.migrate.results import Commit, Migration, fault_key
from cccl_fix.report.entries import caveat, entries
from cccl_fix.report.markdown import block, code, prose
from cccl_fix.report.proof import table
from cccl_fix.report.summary import abi_warning, limits_of_run, mostly_passed_over
from cccl_fix.wording import counted

# GitHub takes a description of 65,536 characters.
_MOST_LISTED = 50


def render(migration: Migration) -> str:
    rows = table([finding for c in migration.commits for finding in c.fixed], migration.top)
    sections = {
        "What changed": [b for commit in migration.commits for b in _commit(commit, migration.top)],
        "Proof": [rows.rstrip()] if rows else [],
        "Left out": list(_refusals(migration)),
        "Left for a person": list(_remaining(migration)),
        "Notes": _bullets([prose(note) for note in _notes(migration)]),
    }
    lead = map(prose, mostly_passed_over(migration.remaining))
    blocks = ["# Fix CUDA linkage faults", *lead, headline(migration), *_verification(migration)]
    for heading, body in sections.items():
        blocks += [f"## {heading}", *body] if body else []
    return "\n\n".join(blocks) + "\n"


def headline(migration: Migration) -> str:
    fixed = counted(sum(len(commit.fixed) for commit in migration.commits), "finding")
    done = f"Fixed {fixed} in {counted(len(migration.commits), 'commit')}."
    left = len(entries(migration.remaining))
    rest = f"{counted(left, 'finding')} {'is' if left == 1 else 'are'} left."
    return (
        f"{done if migration.commits else 'Nothing was fixed.'} {rest if left else 'None is left.'}"
    )


def _verification(migration: Migration) -> Iterator[str]:
    if migration.commits and migration.verify:
        yield "This command passed before any change, and on every commit:"
        yield block("sh", f"{migration.verify.strip()}\n")
    elif migration.commits and not migration.remaining.summary.compiled:
        yield "The commits have not been built."


def _commit(commit: Commit, top: str) -> Iterator[str]:
    fixes = counted(len(commit.fixed), "fix", "fixes")
    yield f"### {code(commit.rule)}: {fixes} in {commit.id[:12]}"
    if rule := all_rules().get(commit.rule):
        yield prose(" ".join(rule.summary.split()))
        yield prose(" ".join(rule.symptom.split()))
    for path in commit.created:
        yield f"{code(os.path.relpath(path, top))} is new: install it with the other headers."
    lines = []
    for finding in sorted(commit.fixed, key=lambda finding: not caveat(finding)):
        title = finding.fix.title.rstrip(".") if finding.fix else ""
        partner = "" if finding.rule == commit.rule else f" ({code(finding.rule)})"
        what = prose(f"{title}. {caveat(finding)}".strip())
        lines.append(f"{_named(finding, top, with_line=False)}{partner}: {what}")
    yield from _bullets(lines)


def _refusals(migration: Migration) -> Iterator[str]:
    on_the_branch = {fault_key(finding): finding for finding in migration.remaining.findings}
    for refusal in migration.refusals:
        findings = [on_the_branch.get(fault_key(finding), finding) for finding in refusal.findings]
        names = ", with ".join(f"{_named(f, migration.top)} ({code(f.rule)})" for f in findings)
        yield f"{names}: {prose(refusal.reason)}"
        if refusal.output:
            yield block("text", f"{refusal.output}\n")


def _remaining(migration: Migration) -> Iterator[str]:
    refused = {fault_key(finding) for refusal in migration.refusals for finding in refusal.findings}
    left = [f for f in entries(migration.remaining) if fault_key(f) not in refused]
    lines = []
    for finding in left:
        what = f"{prose(finding.message.rstrip('.'))}. {prose(_why(finding))}"
        lines.append(f"{_named(finding, migration.top)} ({code(finding.rule)}): {what}")
    yield from _bullets(lines)
    if any(finding.fix and finding.fix.hazards for finding in left):
        yield "`cccl-fix migrate --unsafe-fixes --verify COMMAND` also tries the unsafe fixes."


def _why(finding: Finding) -> str:
    if reason := caveat(finding):
        return reason
    if not finding.fix:
        return "It has no automatic fix."
    if finding.partners:
        return "It can be fixed only together with another finding that is left."
    return "It came to light after its rule's commit; another run may fix it."


def _notes(migration: Migration) -> Iterator[str]:
    fixed = (finding for commit in migration.commits for finding in commit.fixed)
    yield from abi_warning(list(fixed))
    yield from migration.notes
    yield from limits_of_run(migration.remaining)


def _named(finding: Finding, top: str, with_line: bool = True) -> str:
    place = os.path.relpath(finding.path, top) + (f":{finding.line}" if with_line else "")
    return f"{code(finding.symbol)} in {code(place)}" if finding.symbol else code(place)


def _bullets(lines: Sequence[str]) -> list[str]:
    more = len(lines) - _MOST_LISTED
    shown = [*lines[:_MOST_LISTED], *([f"and {more:,} more"] if more > 0 else [])]
    return ["\n".join(f"- {line}" for line in shown)] if lines else []
