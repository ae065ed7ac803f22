"""Remembers what was posted, in a hidden marker at the end of each post."""

import os
import re
from collections.abc import Iterable
from functools import cache
from hashlib import sha256

from cccl_fix.checker.changed import unmatched
from cccl_fix.review.client import Client
from cccl_fix.review.models import Post

# Only at the very end, where no quoted text can stand.
_MARKER = re.compile(r"<!-- cccl-fix:([0-9a-f ]*)-->\s*\Z")
_MOST_KEYS = 2500
_IDENTITY_DIGITS = 9
_PATH_DIGITS = 3


def key(identity: str, name: str) -> str:
    """The file's name only tells copies of one fault apart, so a rename makes nothing new."""
    return _digest(identity)[:_IDENTITY_DIGITS] + _digest(name)[:_PATH_DIGITS]


def not_posted(keys: dict[str, str], posted: Iterable[str]) -> set[str]:
    """Of `keys`, which is by fingerprint, the fingerprints that no post accounts for."""
    left = unmatched(
        list(keys.items()),
        [("", found) for found in posted],
        (lambda item: item[1], lambda item: item[1][:_IDENTITY_DIGITS]),
    )
    return {fingerprint for fingerprint, _ in left}


def marker(keys: Iterable[str]) -> str:
    return " ".join(["<!-- cccl-fix:", *list(keys)[:_MOST_KEYS], "-->"])


def posted_keys(client: Client, *, tidy: bool) -> list[str]:
    """With `tidy`, a pending review that a failed attempt left behind is deleted."""
    own_login = cache(client.own_login)

    def keys_in(post: Post) -> list[str] | None:
        found = _MARKER.search(post.body or "")
        # Anyone can copy a marker, to keep the bot quiet.
        if not found or not post.user:
            return None
        is_trusted = post.user.login.endswith("[bot]") or post.user.login == own_login()
        return found[1].split() if is_trusted else None

    submitted = []
    for review in client.reviews():
        if review.state != "PENDING":
            submitted.append(review)
        elif tidy and keys_in(review) is not None:
            client.delete_pending_review(review.id)
    return [found for post in submitted + client.comments() for found in keys_in(post) or ()]


def _digest(text: str) -> str:
    return sha256(os.fsencode(text)).hexdigest()
