"""Makes sure that the pull request's code is there to be read. Else no finding means nothing."""

import os
from collections.abc import Sequence
from pathlib import Path

from cccl_fix.checker.changed import FILE_MODES
from cccl_fix.errors import CcclFixError
from cccl_fix.review.checkout import ReviewedCheckout
from cccl_fix.review.client import Client
from cccl_fix.review.diff import Diff
from cccl_fix.review.models import PullRequest
from cccl_fix.wording import listed
from cccl_fix.workspace.layout import HEADER_SUFFIXES, SOURCE_SUFFIXES, is_inside, suffix_of

_CODE = HEADER_SUFFIXES | SOURCE_SUFFIXES


def require_changed_code(checkout: ReviewedCheckout, diff: Diff, paths: Sequence[str]) -> None:
    named = [os.path.realpath(path) for path in paths]
    code = [p for p in diff.files if suffix_of(p) in _CODE and any(is_inside(p, n) for n in named)]
    if left_out := [os.path.relpath(p, checkout.root) for p in code if checkout.leaves_out(p)]:
        raise CcclFixError(
            f"the checkout leaves out {listed(left_out)}, which the pull request changes: "
            "widen the sparse checkout, or name the paths to review"
        )
    if checkout.has_git:  # Its history tells whether it has the changes.
        return
    if lacking := [p for p in code if not _has_changes(p, checkout, diff)]:
        names = listed([os.path.relpath(path, checkout.root) for path in lacking])
        raise _elsewhere(checkout, f"it lacks the changes to {names}")


def require_project(checkout: ReviewedCheckout, pull: PullRequest, client: Client) -> None:
    """Where git cannot tell, the head's list of files does."""
    has_head = checkout.commit(pull.head.sha) or checkout.is_merge_of(pull)
    if has_head and any(map(os.path.lexists, checkout.files())):
        return
    tree = client.tree(pull.head.sha)
    names = [entry.path for entry in tree.tree if entry.mode in FILE_MODES] if tree else []
    paths = [os.path.join(checkout.root, name) for name in names]
    if tree is None or (paths and not any(map(os.path.isfile, paths))):
        raise _elsewhere(checkout, "none of the head's files was found in it")


def _has_changes(path: str, checkout: ReviewedCheckout, diff: Diff) -> bool:
    """A merge may differ from the head, but it has the lines that the pull request adds."""
    if os.path.islink(path):
        return True
    if not checkout.may_quote(path) or not os.path.isfile(path):
        return False
    patch = diff.files[path].patch.split("\n")
    # The patch is text, so only ASCII is sure to be the file's own bytes.
    added = {line[1:].encode().strip() for line in patch if line[:1] == "+" and line.isascii()}
    return added - {b""} <= {line.strip() for line in Path(path).read_bytes().split(b"\n")}


def _elsewhere(checkout: ReviewedCheckout, evidence: str) -> CcclFixError:
    return CcclFixError(
        f"{checkout.root} is not the pull request's checkout, as {evidence}: check the pull "
        "request out first, and run in that folder (the action's `working-directory`)"
    )
