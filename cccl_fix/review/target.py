"""Which pull request to review, from options or from GitHub Actions' environment."""

import os
import re
from pathlib import Path

import httpx
import msgspec

from cccl_fix.errors import CcclFixError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Target(msgspec.Struct, frozen=True):
    api_url: httpx.URL
    repository: str
    number: int


class _Numbered(msgspec.Struct):
    number: int


class _Event(msgspec.Struct):
    pull_request: _Numbered | None = None


def find_target(api_url: str | None, repository: str | None, number: int | None) -> Target:
    """There is no default URL, so that a token goes only where it was told to."""
    api_url = api_url or os.environ.get("GITHUB_API_URL")
    repository = repository or os.environ.get("GITHUB_REPOSITORY")
    number = _number_in_environment() if number is None else number
    if not repository:
        raise CcclFixError("no repository: pass --repo OWNER/NAME or set GITHUB_REPOSITORY")
    if not re.fullmatch(r"[\w-]+/(?!\.\.?$)[\w.-]+", repository, re.ASCII):
        raise CcclFixError(f"the repository must be OWNER/NAME, not {repository!r}")
    if number is None or number < 1:
        raise CcclFixError("no pull request: pass --pr NUMBER or run on a pull_request event")
    if not api_url:
        raise CcclFixError(
            "no API URL: pass --api-url (https://api.github.com for github.com) "
            "or set GITHUB_API_URL"
        )
    return Target(_checked_url(api_url), repository, number)


def find_token() -> str:
    """The token, or nothing."""
    token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN", "")).strip()
    if not re.fullmatch(r"[!-~]*", token):  # The HTTP library's complaint would quote it.
        raise CcclFixError("the token holds a space, a line break or a character outside ASCII")
    return token


def _checked_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL as error:
        raise CcclFixError("the API URL is not a valid URL") from error
    if url.userinfo or url.query:
        raise CcclFixError("the API URL must hold no credentials and no query")
    if not url.host or url.scheme not in (
        ("https", "http") if url.host in _LOOPBACK else ("https",)
    ):
        raise CcclFixError("the API URL must start with https:// (http:// is for loopback only)")
    return url


def _number_in_environment() -> int | None:
    if path := os.environ.get("GITHUB_EVENT_PATH"):
        try:
            event = msgspec.json.decode(Path(path).read_bytes(), type=_Event)
        except msgspec.DecodeError as error:
            raise CcclFixError(f"{path} is not a GitHub event: {error}") from error
        if event.pull_request:
            return event.pull_request.number
    ref = re.match(r"refs/pull/(\d+)/", os.environ.get("GITHUB_REF", ""))
    return int(ref[1]) if ref else None
