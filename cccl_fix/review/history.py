"""Remembers what was posted, in a hidden marker at the end of each post.

A marker has a key for each finding that the post is the first to report. Its other words have a
sign: `+` for a finding that it only repeats, `=` for its patch, and `/` for the job that made it.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from hashlib import sha256
from typing import NamedTuple

from cccl_fix.checker.changed import unmatched
from cccl_fix.review.client import Client
from cccl_fix.review.models import Post

# Only at the very end, where no quoted text can stand.
_MARKER = re.compile(r"<!-- cccl-fix:([0-9a-f+=/ ]*)-->\s*\Z")
# git finds a hunk that has moved, unless it claims to be at the top of its file.
_MOVABLE_HUNK = re.compile(rb"(?m)^@@ -(?!1[, ]).*")
_MOST_KEYS = 2500
_IDENTITY_DIGITS = 9
_PATH_DIGITS = 3
_JOB_DIGITS = 6
_PATCH_DIGITS = 12

Keys = Mapping[str, str]
"""By fingerprint."""


class Marker(NamedTuple):
    job: str
    first_reported: Sequence[str] = ()
    repeated: Sequence[str] = ()
    patch: str = ""

    @classmethod
    def at_end_of(cls, body: str) -> "Marker | None":
        if not (found := _MARKER.search(body)):
            return None
        words = found[1].split()
        job, repeated, patch = ([w[1:] for w in words if w[0] == sign] for sign in "/+=")
        return cls("".join(job), list(filter(str.isalnum, words)), repeated, "".join(patch))

    def __str__(self) -> str:
        keys = [*self.first_reported, *(f"+{key}" for key in self.repeated)][:_MOST_KEYS]
        patch = [f"={self.patch}"] if self.patch else []
        return " ".join(["<!-- cccl-fix:", *keys, *patch, f"/{self.job}", "-->"])


class History(NamedTuple):
    """Several jobs may review one pull request, each with its own paths or rules."""

    job: str
    reviews: Sequence[tuple[Post, Marker]] = ()
    comments: Sequence[tuple[Post, Marker]] = ()

    def unreported(self, keys: Keys) -> frozenset[str]:
        markers = (marker for _, marker in (*self.reviews, *self.comments))
        return absent(keys, (found for marker in markers for found in marker.first_reported))

    @property
    def last_review(self) -> Marker:
        """Of this job."""
        own = (marker for _, marker in reversed(self.reviews) if marker.job == self.job)
        return next(own, Marker(self.job))


def job_digest(arguments: Sequence[str]) -> str:
    return _digest("\0".join(arguments))[:_JOB_DIGITS]


def key(identity: str, name: str) -> str:
    """The file's name only tells copies of one fault apart, so a rename makes nothing new."""
    return _digest(identity)[:_IDENTITY_DIGITS] + _digest(name)[:_PATH_DIGITS]


def absent(keys: Keys, posted: Iterable[str]) -> frozenset[str]:
    """The fingerprints that no posted key accounts for."""
    left = unmatched(
        list(keys.items()),
        [("", found) for found in posted],
        (lambda item: item[1], lambda item: item[1][:_IDENTITY_DIGITS]),
    )
    return frozenset(fingerprint for fingerprint, _ in left)


def patch_digest(patch: bytes) -> str:
    """It stays the same for as long as an earlier copy of the patch still applies."""
    return _digest(_MOVABLE_HUNK.sub(b"", patch))[:_PATCH_DIGITS] if patch else ""


def read(client: Client, job: str, *, tidy: bool) -> History:
    """With `tidy`, a pending review that a failed attempt left behind is deleted."""
    own_login = cache(client.own_login)

    def marked(posts: list[Post]) -> Iterator[tuple[Post, Marker]]:
        for post in posts:
            marker, login = Marker.at_end_of(post.body or ""), post.user.login if post.user else ""
            # Anyone can copy a marker, to keep the bot quiet.
            if marker and (login.endswith("[bot]") or login == own_login()):
                yield post, marker

    submitted = []
    for review, marker in marked(client.reviews()):
        if review.state != "PENDING":
            submitted.append((review, marker))
        elif tidy:
            client.delete_pending_review(review.id)
    return History(job, submitted, list(marked(client.comments())))


def _digest(text: str | bytes) -> str:
    return sha256(os.fsencode(text)).hexdigest()
