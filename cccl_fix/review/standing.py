"""The suggestions of earlier runs that can still be committed."""

import os
import re

from cccl_fix.report.markdown import block
from cccl_fix.review.diff import Lines
from cccl_fix.review.history import History
from cccl_fix.review.models import Post

_OPENING = re.compile(r"(?m)^(```+)suggestion(?=\r?$)")


class Standing:
    def __init__(self, history: History, root: str) -> None:
        self._by_end: dict[tuple[str, int], list[Post]] = {}
        self.of_this_job: list[Post] = []
        for post, marker in history.comments:
            # A comment that a push made outdated has no line.
            if post.line and _OPENING.search(post.body or ""):
                self._by_end.setdefault((os.path.join(root, post.path), post.line), []).append(post)
                if marker.job == history.job:
                    self.of_this_job.append(post)

    def ending_at(self, lines: Lines) -> list[Post]:
        return self._by_end.get((lines.path, lines.last), [])


def suggests(post: Post, text: str) -> bool:
    return block("suggestion", text) in (post.body or "").replace("\r\n", "\n")


def withdrawn(post: Post) -> str:
    """Its body, with the suggestion as plain code that cannot be committed."""
    notice = "This suggestion is withdrawn, as the code or the fix has changed since:"
    return _OPENING.sub(rf"{notice}\n\n\1text", post.body or "", count=1)
