"""The words of a review."""

import os
from base64 import encodebytes
from collections import Counter
from collections.abc import Sequence

from cccl_fix.findings import Finding, Report
from cccl_fix.report.diff import unified_diff
from cccl_fix.report.entries import as_text, caveat
from cccl_fix.report.markdown import block, code, prose
from cccl_fix.review.history import marker
from cccl_fix.review.layout import MOST_COMMENTS, Layout, Placed
from cccl_fix.review.models import Comment, PullRequest, Review
from cccl_fix.rewrite.planning import plan
from cccl_fix.workspace.positions import decode

_BODY_LIMIT = 65_000
"""GitHub takes 65,536 characters."""
_LIST_LIMIT = 9_000
_MOST_NAMED = 5


class Writer:
    def __init__(self, report: Report, layout: Layout, pull: PullRequest, root: str) -> None:
        self._report = report
        self._layout = layout
        self._pull = pull
        self._root = root

    def review(self) -> Review:
        comments = [self._comment(placed) for placed in self._layout.comments]
        return Review(self._pull.head.sha, "COMMENT", self.body(), comments)

    def body(self) -> str:
        layout = self._layout
        total = len(layout.findings)
        before = [f"**cccl-fix** has {total} new finding{'s' * (total != 1)} on this pull request."]
        if layout.patched:
            before += ["### Fixed by a patch", self._list(layout.patched)]
        after = []
        if layout.listed:
            after += ["### To fix by hand", self._list(layout.listed)]
        if layout.surplus:
            rules = Counter(finding.rule for finding in layout.surplus).most_common()
            after += [
                f"### {len(layout.surplus)} more, past the limit of {MOST_COMMENTS} comments",
                ", ".join(f"{code(rule)}: {count}" for rule, count in rules),
                self._list(layout.surplus),
            ]
        if any(finding.fix for finding in layout.findings):
            base = f'"$(git merge-base HEAD {self._pull.base.sha[:12]})"'
            command = block("sh", f"cccl-fix --apply --changed-since {base}\n")
            after += ["To apply every safe fix on your own machine:", command]
        after.append(self._marker(layout.in_body))
        if layout.patched:
            before.append(self._patch(_BODY_LIMIT - len("\n\n".join(before + after))))
        return "\n\n".join(before + after)

    def _patch(self, room: int) -> str:
        changes = plan(self._report, self._layout.patched, unsafe=True).changes
        patch = unified_diff(changes, self._root)
        readable = block("diff", decode(patch).replace("\r\n", "\n"))
        parts = ["Apply this whole patch with `git apply`:", readable]
        if as_text(patch) is None or b"\r" in patch or b"\0" in patch:
            parts[0] = "The patch reads:"
            parts += [
                "It has bytes that Markdown would change. "
                "Pass this exact copy to `base64 -d | git apply`:",
                block("base64", encodebytes(patch).decode()),
            ]
        text = "\n\n".join(parts)
        if len(text) > room:
            return "The patch is too long for a review. The command at the end applies it."
        return text

    def _comment(self, placed: Placed) -> Comment:
        parts = [self._reason(finding) for finding in placed.findings[:_MOST_NAMED]]
        if len(placed.findings) > _MOST_NAMED:
            parts.append(f"And {len(placed.findings) - _MOST_NAMED} more on these lines.")
        if placed.helps:
            symbols = _named([code(finding.symbol or finding.rule) for finding in placed.helps])
            parts.append(f"The fix for {symbols} needs this suggestion as well as its own.")
        if placed.suggestion is not None:
            parts.append(block("suggestion", placed.suggestion))
        if placed.needs:
            others = _named([self._place(lines.path, lines.first) for lines in placed.needs])
            parts.append(f"Accept this in one batch with the rest of the fix, at {others}.")
        body = "\n\n".join([*parts, self._marker(placed.findings)])
        path, first, last = placed.lines
        start = (first, "RIGHT") if first < last else (None, None)
        return Comment(self._name(path), last, "RIGHT", body, *start)

    def _list(self, findings: Sequence[Finding]) -> str:
        items: list[str] = []
        size = 0
        for finding in findings:
            item = f"- {self._place(finding.path, finding.line)} {self._reason(finding)}"
            size += len(item) + 1
            if size > _LIST_LIMIT:
                items.append(f"- and {len(findings) - len(items)} more")
                break
            items.append(item)
        return "\n".join(items)

    def _reason(self, finding: Finding) -> str:
        sentences = [finding.message.rstrip(".") + ".", caveat(finding)]
        if finding.fingerprint in self._layout.deferred:
            sentences.append("Its fix overlaps another, and is offered once that one is in.")
        return " ".join([f"**{finding.rule}**:", *map(prose, filter(None, sentences))])

    def _marker(self, findings: Sequence[Finding]) -> str:
        return marker(self._layout.keys[finding.fingerprint] for finding in findings)

    def _place(self, path: str, line: int) -> str:
        return code(f"{self._name(path)}:{line}")

    def _name(self, path: str) -> str:
        return os.path.relpath(path, self._root)


def _named(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
