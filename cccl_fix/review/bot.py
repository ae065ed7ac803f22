"""Reviews a pull request from start to end."""

import os
from collections.abc import Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from cccl_fix import api
from cccl_fix.errors import CcclFixError
from cccl_fix.findings import Report
from cccl_fix.options import Options
from cccl_fix.report.entries import entries
from cccl_fix.report.github import annotations
from cccl_fix.review import head, history, log, presence, scope, standing
from cccl_fix.review.checkout import ReviewedCheckout
from cccl_fix.review.client import Client, Refused, with_retries
from cccl_fix.review.command import apply_command, arguments
from cccl_fix.review.diff import Diff
from cccl_fix.review.layout import ReviewLayout, lay_out
from cccl_fix.review.writer import Writer

_MAY_NOT_POST = (403, 404)
_REJECTED = 422


class Bot:
    def __init__(
        self, client: Client, paths: Sequence[str], options: Options, *, unsafe: bool
    ) -> None:
        self._client = client
        self._paths = paths
        self._options = options
        self._unsafe = unsafe
        self._checkout = ReviewedCheckout()
        self._arguments = arguments(paths, options, self._checkout)
        self._job = history.job_digest(self._arguments + ["--unsafe-fixes"] * unsafe)
        self._pull = client.pull_request()
        self._diff = Diff(self._checkout.root, client.files(), client.blob)

    def analyze(self) -> Report:
        """What the pull request brings in, at the lines of its head."""
        checkout = self._checkout
        paths = self._paths or [checkout.root]
        options = replace(self._options, changed_since=self._base(), confine_to=checkout.root)
        if not any(map(os.path.lexists, self._diff.files)):
            presence.require_project(checkout, self._pull, self._client)
        presence.require_changed_code(checkout, self._diff, paths)
        whole = api.check(paths, options)
        if not options.changed_since:
            cause = checkout.why_base_is_missing(self._pull)
            log.tell(f"warning: only faults at the changed lines are found, as {cause}")
            whole = scope.near_changes(whole, self._diff)
        report = scope.quotable(whole, checkout)
        if left_out := len(entries(whole)) - len(entries(report)):
            log.tell(f"warning: left out {left_out} in files that the repository does not hold")
        if report.is_clean:
            return report
        contents = head.differences(self._pull.head.sha, checkout, self._client)
        if contents == {}:
            return report
        of_head = api.check(paths, options, contents=contents) if contents else None
        return head.moved(report, of_head, self._diff)

    def show(self, report: Report) -> None:
        posted = history.read(self._client, self._job, tidy=False)
        layout = self._lay_out(report, posted, comments=True)
        if layout.has_news:
            log.print_json(msgspec.to_builtins(self._writer(layout).review(self._pull.head.sha)))

    def publish(self, report: Report) -> None:
        try:
            self._post_or_simplify(report)
        except CcclFixError as error:
            self._annotate(report)
            if not isinstance(error, Refused) or error.status not in _MAY_NOT_POST:
                raise
            log.tell(
                "the token may not post reviews (it needs `pull-requests: write`, which a fork's "
                "`pull_request` event never gets), so the findings are in the annotations and "
                "the step summary"
            )

    def _base(self) -> str | None:
        checkout = self._checkout
        base = checkout.base_of(self._pull, self._diff)
        if base := self._options.changed_since or base:
            return base
        return None if checkout.is_merge_of(self._pull) else checkout.commit(self._branch_point)

    @cached_property
    def _branch_point(self) -> str | None:
        """The newest commit that the head shares with what it is compared with."""
        tip, base = self._pull.head.sha, self._pull.base.sha
        known = self._checkout.merge_base(tip, self._options.changed_since or base)
        return known or self._client.merge_base(base, tip)

    def _post_or_simplify(self, report: Report) -> None:
        try:
            with_retries(lambda: self._post(report, comments=True))
        except Refused as error:
            if error.status != _REJECTED:
                raise
            log.tell(f"warning: posting without line comments after {error}")
            with_retries(lambda: self._post(report, comments=False))

    def _post(self, report: Report, *, comments: bool) -> None:
        # Read anew for each attempt, as the one before may have gone through after all.
        posted = history.read(self._client, self._job, tidy=True)
        layout = self._lay_out(report, posted, comments=comments)
        if layout.has_news:
            self._client.create_review(self._writer(layout).review(self._pull.head.sha))
            log.tell(f"posted a review (line comments: {len(layout.comments)})")
        for post in layout.stale:
            if not self._client.edit_comment(post.id, standing.withdrawn(post)):
                log.tell(f"warning: cannot withdraw the suggestion at {post.path}:{post.line}")

    def _lay_out(self, report: Report, posted: history.History, *, comments: bool) -> ReviewLayout:
        layout = lay_out(report, self._diff, posted, unsafe=self._unsafe)
        if layout.has_news and not comments:
            no_diff = Diff(self._checkout.root, [], self._client.blob)
            layout = lay_out(report, no_diff, posted, unsafe=self._unsafe)
        if report.is_clean:
            log.tell("no new findings")
        elif not layout.has_news:
            log.tell(f"every finding is already posted (still open: {len(entries(report))})")
        return layout

    def _writer(self, layout: ReviewLayout) -> Writer:
        root, base = self._checkout.root, self._pull.base.sha
        return Writer(layout, apply_command(self._arguments, root, self._branch_point, base), root)

    def _annotate(self, report: Report) -> None:
        if report.is_clean:
            return
        print(annotations(report, self._checkout.root), end="")
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            layout = self._lay_out(report, history.History(self._job), comments=False)
            with open(path, "a", encoding="utf-8") as summary:
                summary.write(f"\n{self._writer(layout).body()}\n")
