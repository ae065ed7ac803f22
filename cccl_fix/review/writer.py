"""The words of a review."""

import os
from base64 import encodebytes
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from cccl_fix.findings import Finding
from cccl_fix.report.entries import as_text, caveat
from cccl_fix.report.markdown import block, code, prose
from cccl_fix.review.history import Marker, patch_digest
from cccl_fix.review.layout import MOST_COMMENTS, Placed, ReviewLayout
from cccl_fix.review.models import Comment, Review
from cccl_fix.wording import counted, listed
from cccl_fix.workspace.positions import decode

_BODY_LIMIT = 65_000
"""GitHub takes 65,536 characters."""
_LIST_LIMIT = 9_000
_MOST_NAMED = 5


class Writer:
    def __init__(self, layout: ReviewLayout, command: str, root: str) -> None:
        self._layout = layout
        self._command = command
        self._root = root
        self._in_patch = _fingerprints(layout.patched)

    def review(self, commit: str) -> Review:
        comments = [self._comment(placed) for placed in self._layout.comments]
        return Review(commit, "COMMENT", self.body(), comments)

    def body(self) -> str:
        layout = self._layout
        before = [self._headline()]
        if layout.patched:
            surplus = _fingerprints(layout.surplus)
            shown = [finding for finding in layout.patched if finding.fingerprint not in surplus]
            before += [f"### Fixed by a patch ({len(layout.patched):,})", self._list(shown)]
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
        commented = [finding for placed in layout.comments for finding in placed.findings]
        in_body = layout.patched + layout.listed + layout.surplus
        if any(finding.fix for finding in commented + in_body):
            after += [
                "To apply every safe fix on your own machine, run this at the top of the branch:",
                block("sh", f"{self._command}\n"),
            ]
        first = layout.new - _fingerprints(commented)
        keys = self._keys(in_body, first), self._keys(layout.patched, self._in_patch - first)
        after.append(str(Marker(layout.job, *keys, patch_digest(layout.patch))))
        if layout.patched:
            before.append(self._patch(_BODY_LIMIT - len("\n\n".join(before + after))))
        return "\n\n".join(filter(None, before + after))

    def _headline(self) -> str:
        new, total = len(self._layout.new), len(self._layout.keys)
        if not new:
            return f"**cccl-fix** has brought its fixes up to date. Still open: {total:,}."
        earlier = f" Still open from earlier reviews: {total - new:,}." if total > new else ""
        return f"**cccl-fix** has {counted(new, 'new finding')} on this pull request.{earlier}"

    def _patch(self, room: int) -> str:
        patch = self._layout.patch
        # GitHub's copy button drops the last line end, without which git calls the patch corrupt.
        readable = block("diff", decode(patch).replace("\r\n", "\n") + "\n")
        parts = ["Apply this whole patch with `git apply`:", readable]
        if as_text(patch) is None or b"\r" in patch or b"\0" in patch:
            parts[0] = "The patch reads:"
            parts += [
                "It has bytes that Markdown would change. "
                "Pass this exact copy to `base64 -d | git apply`:",
                block("base64", encodebytes(patch).decode()),
            ]
        if len(self._layout.keys) > len(self._layout.new):
            parts.insert(0, "This patch takes the place of any in earlier reviews.")
        text = "\n\n".join(parts)
        if len(text) > room:
            return "The patch is too long for a review. The command at the end applies it."
        return text

    def _comment(self, placed: Placed) -> Comment:
        parts = [self._reason(finding) for finding in placed.findings[:_MOST_NAMED]]
        if len(placed.findings) > _MOST_NAMED:
            parts.append(f"And {len(placed.findings) - _MOST_NAMED} more on these lines.")
        if placed.helps:
            symbols = listed(
                [code(finding.symbol or finding.rule) for finding in placed.helps], _MOST_NAMED
            )
            parts.append(f"The fix for {symbols} needs this suggestion.")
        others = listed(
            [self._place(path, line) for path, line, _ in sorted(placed.needs)], _MOST_NAMED
        )
        if placed.suggestion is not None:
            parts.append(block("suggestion", placed.suggestion))
            if others:
                parts.append(f"Accept this in one batch with the rest of the fix, at {others}.")
        elif others:
            parts.append(f"The fix is suggested at {others}. Accept its parts in one batch.")
        elif (fix := placed.findings[0].fix) and placed.findings[0].fingerprint in self._in_patch:
            parts.append(f"Fix: {prose(fix.title)}. It is part of the patch in the newest review.")
        marker = Marker(self._layout.job, self._keys(placed.findings, self._layout.new))
        body = "\n\n".join([*parts, str(marker)])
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

    def _keys(self, findings: Iterable[Finding], among: Collection[str]) -> list[str]:
        fingerprints = dict.fromkeys(finding.fingerprint for finding in findings)
        return [self._layout.keys[each] for each in fingerprints if each in among]

    def _place(self, path: str, line: int) -> str:
        return code(f"{self._name(path)}:{line}")

    def _name(self, path: str) -> str:
        return os.path.relpath(path, self._root)


def _fingerprints(findings: Iterable[Finding]) -> set[str]:
    return {finding.fingerprint for finding in findings}
