"""Reviews a pull request from start to end."""

import os
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from cccl_fix import api
from cccl_fix.errors import CcclFixError
from cccl_fix.findings import Report
from cccl_fix.options import Options
from cccl_fix.report.entries import entries
from cccl_fix.report.github import annotations
from cccl_fix.review import log, scope
from cccl_fix.review.checkout import Checkout
from cccl_fix.review.client import Client, Refused, with_retries
from cccl_fix.review.diff import Diff
from cccl_fix.review.history import posted_keys
from cccl_fix.review.layout import lay_out
from cccl_fix.review.models import Review
from cccl_fix.review.writer import Writer

_MAY_NOT_POST = (403, 404)
_REJECTED = 422


class Bot:
    def __init__(self, client: Client, *, unsafe: bool) -> None:
        self._client = client
        self._unsafe = unsafe
        self._checkout = Checkout()
        self._pull = client.pull_request()
        self._diff = Diff(self._checkout.root, client.files(), client.blob)
        self._no_diff = Diff(self._checkout.root, [], client.blob)

    def analyze(self, paths: Sequence[str], options: Options) -> Report:
        """What the pull request brings in."""
        checkout = self._checkout
        base = checkout.base_of(self._pull, self._diff)
        base = options.changed_since or base
        options = replace(options, changed_since=base, confine_to=checkout.root)
        whole = api.check(paths or [checkout.root], options)
        if not base:
            cause = checkout.git_problem or "the base commit is missing (set `fetch-depth: 2`)"
            log.tell(f"warning: only faults at the changed lines are found, as {cause}")
            whole = scope.near_changes(whole, self._diff)
        report = scope.quotable(whole, checkout)
        if left_out := len(entries(whole)) - len(entries(report)):
            log.tell(f"warning: left out {left_out} in files that the repository does not hold")
        return report

    def show(self, report: Report) -> None:
        if review := self._draft(report, self._diff, tidy=False):
            log.print_json(msgspec.to_builtins(review))

    def publish(self, report: Report) -> None:
        try:
            self._post_or_simplify(report)
        except CcclFixError as error:
            self._annotate(report)
            if not isinstance(error, Refused) or error.status not in _MAY_NOT_POST:
                raise
            log.tell(
                "the token may not post reviews (it needs `pull-requests: write`, which forks "
                "never get), so the findings are in the annotations and the step summary"
            )

    def _post_or_simplify(self, report: Report) -> None:
        try:
            with_retries(lambda: self._post(report, self._diff))
        except Refused as error:
            if error.status != _REJECTED:
                raise
            log.tell(f"warning: posting without line comments after {error}")
            with_retries(lambda: self._post(report, self._no_diff))

    def _post(self, report: Report, diff: Diff) -> None:
        # Drafted anew for each attempt, as the one before may have gone through after all.
        if review := self._draft(report, diff, tidy=True):
            self._client.create_review(review)
            log.tell(f"posted a review (line comments: {len(review.comments)})")

    def _draft(self, report: Report, diff: Diff, *, tidy: bool) -> Review | None:
        if report.is_clean:
            log.tell("no new findings")
            return None
        layout = lay_out(report, diff, posted_keys(self._client, tidy=tidy), unsafe=self._unsafe)
        if not layout.findings:
            log.tell(f"every finding is already posted (still open: {len(entries(report))})")
            return None
        return Writer(report, layout, self._pull, self._checkout.root).review()

    def _annotate(self, report: Report) -> None:
        root = self._checkout.root
        print(annotations(report, root), end="")
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            layout = lay_out(report, self._no_diff, (), unsafe=self._unsafe)
            with open(path, "a", encoding="utf-8") as summary:
                summary.write(f"\n{Writer(report, layout, self._pull, root).body()}\n")
