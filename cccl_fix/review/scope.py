"""Narrows a report to what a review may say."""

from msgspec.structs import replace

from cccl_fix.findings import Edit, Finding, Report
from cccl_fix.review.checkout import ReviewedCheckout
from cccl_fix.review.diff import Diff


def quotable(report: Report, checkout: ReviewedCheckout) -> Report:
    """Leaves out all that would show a file that the repository does not hold."""

    def is_allowed(edit: Edit) -> bool:
        is_new = edit.creates and edit.path not in report.sources
        return checkout.may_create(edit.path) if is_new else checkout.may_quote(edit.path)

    def with_allowed_fix(finding: Finding) -> Finding:
        if not finding.fix or all(map(is_allowed, finding.fix.edits)):
            return finding
        return replace(finding, fix=None, no_fix_reason="it needs a file outside the repository")

    return replace(
        report,
        findings=tuple(with_allowed_fix(f) for f in report.findings if checkout.may_quote(f.path)),
        unanalyzed=tuple(gap for gap in report.unanalyzed if checkout.may_quote(gap.path)),
    )


def near_changes(report: Report, diff: Diff) -> Report:
    """Stands in for `--changed-since` where the base commit is missing."""
    touched = [
        finding
        for finding in report.findings
        if diff.may_touch(finding.path, finding.line)
        or any(diff.may_touch(step.path, step.line) for step in finding.evidence)
    ]
    kept = {fingerprint for f in touched for fingerprint in (f.fingerprint, *f.partners)}
    return replace(
        report,
        findings=tuple(finding for finding in report.findings if finding.fingerprint in kept),
        unanalyzed=tuple(gap for gap in report.unanalyzed if diff.may_touch(gap.path, gap.line)),
    )
