"""GitHub's REST API, for one pull request."""

import time
from base64 import b64decode
from collections.abc import Callable
from typing import TypeVar

import httpx
import msgspec
import tenacity

from cccl_fix.errors import CcclFixError
from cccl_fix.review.models import (
    Blob,
    ChangedFile,
    CommitComparison,
    GitTree,
    Post,
    PullRequest,
    Review,
    User,
)
from cccl_fix.review.target import Target
from cccl_fix.version import VERSION

T = TypeVar("T")

ATTEMPTS = 4
LONGEST_WAIT = 300
_UNSTATED_WAIT = 60
_MOST_PAGES = 200


class Refused(CcclFixError):
    """An answer that asking again would not change."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _Transient(Exception):
    """A failure that may pass: after `wait` seconds, if the server said so."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


def with_retries(action: Callable[[], T]) -> T:
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_Transient),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=_pause,
        reraise=True,
    )
    try:
        return retrying(action)
    except _Transient as error:
        raise CcclFixError(f"{error} (tried {ATTEMPTS} times)") from None


class Client:
    """Follows no redirect and no link, so the token reaches the target's host only."""

    def __init__(self, target: Target, token: str, timeout: float) -> None:
        self._token = token
        self._repository = f"repos/{target.repository}"
        self._pull = f"{self._repository}/pulls/{target.number}"
        headers = {"Accept": "application/vnd.github+json", "User-Agent": f"cccl-fix/{VERSION}"}
        self._http = httpx.Client(
            base_url=target.api_url,
            headers=headers | ({"Authorization": f"Bearer {token}"} if token else {}),
            timeout=timeout,
            trust_env=target.api_url.scheme == "https",  # A proxy could read plain HTTP.
        )

    def close(self) -> None:
        self._http.close()

    def pull_request(self) -> PullRequest:
        return self._get(self._pull, PullRequest)

    def files(self) -> list[ChangedFile]:
        return self._list(f"{self._pull}/files", list[ChangedFile])

    def reviews(self) -> list[Post]:
        return self._list(f"{self._pull}/reviews", list[Post])

    def comments(self) -> list[Post]:
        return self._list(f"{self._pull}/comments", list[Post])

    def blob(self, blob_id: str) -> bytes | None:
        blob = self._get_if_allowed(f"{self._repository}/git/blobs/{blob_id}", Blob)
        return b64decode(blob.content) if blob else None

    def tree(self, commit: str) -> GitTree | None:
        return self._get_if_allowed(f"{self._repository}/git/trees/{commit}?recursive=1", GitTree)

    def merge_base(self, base: str, head: str) -> str | None:
        """Not worth an error, and GitHub gives up on a large comparison."""
        try:
            path = f"{self._repository}/compare/{base}...{head}?per_page=1"
            return self._get(path, CommitComparison).merge_base_commit.sha
        except CcclFixError:
            return None

    def own_login(self) -> str | None:
        """The token's user. An app's token, such as that of GitHub Actions, has none."""
        user = self._get_if_allowed("user", User)
        return user.login if user else None

    def create_review(self, review: Review) -> None:
        """Tries once: a review can be created even though the answer is an error."""
        self._send("POST", f"{self._pull}/reviews", msgspec.json.encode(review))

    def delete_pending_review(self, review_id: int) -> None:
        self._send("DELETE", f"{self._pull}/reviews/{review_id}")

    def edit_comment(self, comment_id: int, body: str) -> bool:
        """Whether it worked. The next run tries again."""
        path = f"{self._repository}/pulls/comments/{comment_id}"
        try:
            self._send("PATCH", path, msgspec.json.encode({"body": body}))
        except (CcclFixError, _Transient):
            return False
        return True

    def _get_if_allowed(self, path: str, kind: type[T]) -> T | None:
        try:
            return self._get(path, kind)
        except Refused:
            return None

    def _get(self, path: str, kind: type[T]) -> T:
        return self._read(path, kind)[0]

    def _list(self, path: str, kind: type[list[T]]) -> list[T]:
        items: list[T] = []
        for number in range(1, _MOST_PAGES + 1):
            page, has_more = self._read(f"{path}?per_page=100&page={number}", kind)
            items += page
            if not has_more:
                return items
        raise CcclFixError(f"{path} has more than {_MOST_PAGES} pages")

    def _read(self, path: str, kind: type[T]) -> tuple[T, bool]:
        response = with_retries(lambda: self._send("GET", path))
        try:
            return msgspec.json.decode(response.content, type=kind), "next" in response.links
        except msgspec.DecodeError as error:
            raise CcclFixError(f"GET {path}: not an answer of GitHub's API: {error}") from None

    def _send(self, method: str, path: str, body: bytes | None = None) -> httpx.Response:
        headers = {"Content-Type": "application/json"} if body else {}
        try:
            response = self._http.request(method, path, content=body, headers=headers)
        except httpx.RequestError as error:
            raise _Transient(self._redacted(f"{method} {path}: {error}")) from None
        if response.is_success:
            return response
        status = response.status_code
        said = "a redirect, which is not followed" if response.is_redirect else response.text
        message = f"{method} {path}: GitHub answered {status}: {self._redacted(said)}"
        wait = _rate_limit_wait(response)
        if wait is not None and wait > LONGEST_WAIT:
            raise CcclFixError(f"GitHub's rate limit lifts only in {wait:.0f} s; run again then")
        if wait is not None or response.is_server_error:
            raise _Transient(message, wait)
        raise Refused(message, status)

    def _redacted(self, text: str) -> str:
        return " ".join((text.replace(self._token, "***") if self._token else text).split())[:300]


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    stated = error.wait if isinstance(error, _Transient) else None
    return 2.0 ** (state.attempt_number - 1) if stated is None else stated


def _rate_limit_wait(response: httpx.Response) -> float | None:
    """The seconds to wait, if this answer is a rate limit."""
    if response.status_code not in (403, 429):
        return None
    if (after := response.headers.get("retry-after", "")).isdecimal():
        return int(after)
    reset = response.headers.get("x-ratelimit-reset", "")
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    if response.status_code == 429 or "rate limit" in response.text.lower():
        return _UNSTATED_WAIT
    return None
