"""Moves a report from the checkout to the pull request's head, where fixes are committed.

The checkout is usually a merge, so it may have macros, includes and callers that the head lacks.
"""

import os

from msgspec.structs import replace

from cccl_fix.checker.changed import FILE_MODES, SUBMODULE_MODE, files_at
from cccl_fix.findings import Finding, Report
from cccl_fix.review.checkout import ReviewedCheckout
from cccl_fix.review.client import Client
from cccl_fix.review.diff import Diff
from cccl_fix.rewrite.planning import partner_groups
from cccl_fix.workspace.disk import Overlay
from cccl_fix.workspace.layout import folders_of, may_be_code

_MOST_DOWNLOADS = 200
"""A workflow's token has 1,000 requests an hour."""

_UPDATE = "merge the base into this branch, and the fix is offered"
_ONLY_MERGED = f"the fault shows only together with changes in the base; {_UPDATE}"
_DIFFERS = f"the branch and its merge with the base need different fixes; {_UPDATE}"
_UNREAD = "the job lacks the branch's own commit to try it on (it needs git and `fetch-depth: 2`)"


def differences(head: str, checkout: ReviewedCheckout, client: Client) -> Overlay | None:
    """What makes the checkout's code the head's. None if that cannot be had."""
    if not checkout.commit(head):
        return _downloaded(head, checkout, client)
    overlay = files_at(head, checkout.root, may_be_code)
    # Untracked files stay: a build would generate them on the head too.
    return {p: data for p, data in overlay.items() if data is not None or checkout.may_quote(p)}


def moved(merged: Report, of_head: Report | None, diff: Diff) -> Report:
    """The findings of `merged` at the head's lines, with the fixes that hold for both."""
    twins = {f.fingerprint: f for f in of_head.findings} if of_head else {}
    sources = of_head.sources if of_head else {}
    agreeing = (
        twin
        for finding in merged.findings
        if (twin := twins.get(finding.fingerprint))
        and _effect(twin, sources) == _effect(finding, merged.sources)
    )
    agreed = {twin.fingerprint for group in partner_groups(agreeing) for twin in group}

    def at_head(finding: Finding) -> Finding:
        twin = twins.get(finding.fingerprint)
        if twin and twin.fingerprint in agreed:
            return twin
        reason = _DIFFERS if twin else _ONLY_MERGED if of_head else _UNREAD
        return replace(
            twin or replace(finding, line=diff.in_head(finding.path, finding.line), column=0),
            fix=None,
            no_fix_reason=reason if finding.fix else finding.no_fix_reason,
            partners=(),
        )

    gaps = (replace(gap, line=diff.in_head(gap.path, gap.line)) for gap in merged.unanalyzed)
    findings = tuple(map(at_head, merged.findings))
    return replace(merged, findings=findings, unanalyzed=tuple(gaps), sources=sources)


def _effect(finding: Finding, sources: dict[str, bytes]) -> object:
    """What a fix does, apart from its offsets and line ends."""
    if not finding.fix:
        return None
    edits = (
        (e.path, sources.get(e.path, b"")[e.start : e.end].splitlines(), e.text.splitlines())
        for e in finding.fix.edits
    )
    return finding.fix.applicability, sorted(edits)


def _downloaded(head: str, checkout: ReviewedCheckout, client: Client) -> Overlay | None:
    tree = client.tree(head)
    if tree is None or tree.truncated:
        return None
    entries = {os.path.join(checkout.root, entry.path): entry for entry in tree.tree}
    differing = {
        path: entry.sha
        for path, entry in entries.items()
        if entry.mode in FILE_MODES and may_be_code(path) and not checkout.holds(path, entry.sha)
        if not checkout.leaves_out(path)
    }
    if len(differing) > _MOST_DOWNLOADS:
        return None
    overlay = {path: client.blob(blob_id) for path, blob_id in differing.items()}
    if None in overlay.values():
        return None
    submodules = {path for path, entry in entries.items() if entry.mode == SUBMODULE_MODE}
    added = (path for path in checkout.files() if path not in entries and may_be_code(path))
    return overlay | {path: None for path in added if submodules.isdisjoint(folders_of(path))}
