"""A stand-in for GitHub on loopback. Its one pull request is from the branch `pr` into `main`.

Requests are checked against GitHub's published schemas, as githubkit packages them. The rules
that those do not express (hunks, pending reviews, sizes) are written out here.
"""

import json
import re
import threading
from base64 import b64decode, encodebytes
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlsplit

import pydantic
from githubkit_schemas.latest import models
from markdown_it import MarkdownIt

TOKEN = "made-up-token-4f1c9e"
REPOSITORY = "/repos/owner/project"
PULL = f"{REPOSITORY}/pulls/7"
BOT = "github-actions[bot]"
LARGEST_PATCH = 20_000
LONGEST_BODY = 65_536


def fenced(body, kind):
    """The blocks of this kind, as a CommonMark parser reads them."""
    tokens = MarkdownIt().parse(body)
    return [token.content for token in tokens if token.type == "fence" and token.info == kind]


def error(status, message, headers=()):
    return status, {"message": message, "documentation_url": "https://example.invalid"}, headers


def with_fields_of(model, **fields):
    assert set(fields) <= set(model.model_fields)
    return fields


class StandIn:
    def __init__(self, repository):
        self.repository = repository
        self.reviews = []
        self.comments = []
        self.requests = []
        self.rejections = []
        self.login = BOT
        self.may_write = True
        self.faults = defaultdict(list)
        """By (method, path): what the next requests get. A function is given the usual handler."""
        self.released = threading.Event()
        self._ids = count(1)
        self._files = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    def accept_everything(self):
        """Commits all suggestions as one batch, then applies each review's patch."""
        taken = set()
        for comment in sorted(self.comments, key=lambda comment: -comment["line"]):
            for suggestion in fenced(comment["body"], "suggestion"):
                path, last = self.repository.root / comment["path"], comment["line"]
                first = comment.get("start_line", last)
                numbers = {(path, n) for n in range(first, last + 1)}
                assert not numbers & taken, "a batch takes one suggestion per line"
                taken |= numbers
                lines = path.read_bytes().splitlines(keepends=True)
                line_end = b"\r\n" if lines[last - 1].endswith(b"\r\n") else b"\n"
                lines[first - 1 : last] = [suggestion.encode().replace(b"\n", line_end)]
                path.write_bytes(b"".join(lines))
        for review in self.reviews:
            exact = [b64decode(text) for text in fenced(review["body"], "base64")]
            for patch in exact or [text.encode() for text in fenced(review["body"], "diff")]:
                self.repository.raw("apply", input=patch)

    def add_review(self, body, login, state="COMMENTED"):
        fields = {"id": next(self._ids), "body": body, "user": {"login": login}, "state": state}
        self.reviews.append(with_fields_of(models.PullRequestReview, **fields))
        return fields

    def answer(self, method, url, headers, body):
        path, query = urlsplit(url).path, dict(parse_qsl(urlsplit(url).query))
        self.requests.append((method, path))
        if not headers["User-Agent"] or headers["Accept"] != "application/vnd.github+json":
            return error(403, "Request forbidden by administrative rules")
        is_anonymous_read = method == "GET" and "Authorization" not in headers
        if headers["Authorization"] != f"Bearer {TOKEN}" and not is_anonymous_read:
            return error(401, "Bad credentials")
        if not self.faults[method, path]:
            return self._route(method, path, query, body)
        fault = self.faults[method, path].pop(0)
        return fault(lambda: self._route(method, path, query, body)) if callable(fault) else fault

    def _route(self, method, path, query, body):
        if (method != "GET" and not self.may_write) or (path == "/user" and self.login == BOT):
            return error(403, "Resource not accessible by integration")
        match method, path.removeprefix(PULL).split("/")[1:]:
            case "GET", []:
                head, base = self._tips()
                return (
                    200,
                    with_fields_of(models.PullRequest, head={"sha": head}, base={"sha": base}),
                    (),
                )
            case "GET", ["files"]:
                return self._page(path, query, self._changed_files()[:3000])
            case "GET", ["reviews"]:
                visible = [r for r in self.reviews if r["state"] != "PENDING" or self._is_own(r)]
                return self._page(path, query, visible)
            case "GET", ["comments"]:
                return self._page(path, query, self.comments)
            case "POST", ["reviews"]:
                return self._create_review(body)
            case "DELETE", ["reviews", number]:
                (review,) = (r for r in self._pending() if r["id"] == int(number))
                self.reviews.remove(review)
                return 200, review, ()
            case "GET", ["user"]:
                return 200, {"login": self.login}, ()
            case "GET", ["repos", "owner", "project", "git", "blobs", blob]:
                content = encodebytes(self.repository.raw("cat-file", "blob", blob)).decode()
                return 200, with_fields_of(models.Blob, content=content, encoding="base64"), ()
        return error(404, "Not Found")

    def _page(self, path, query, items):
        size, number = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        link = f'<{self.url}{path}?per_page={size}&page={number + 1}>; rel="next"'
        headers = [("Link", link)] if number * size < len(items) else []
        return 200, items[(number - 1) * size : number * size], headers

    def _tips(self):
        return tuple(self.repository.git("rev-parse", "pr", "main").split())

    def _is_own(self, review):
        return review["user"]["login"] == self.login

    def _pending(self):
        return [r for r in self.reviews if r["state"] == "PENDING" and self._is_own(r)]

    def _changed_files(self):
        tips = self._tips()
        if tips not in self._files:
            self._files[tips] = list(self._read_diff())
        return self._files[tips]

    def _read_diff(self):
        diff = ("diff", "--find-renames", "--no-abbrev", "main...pr")
        fields = iter(self.repository.raw(*diff, "--raw", "-z").decode().split("\0"))
        patches = self.repository.raw(*diff).decode(errors="replace")
        for text in re.split(r"(?m)^diff --git ", patches)[1:]:
            *_, sha, letter = next(fields).split()
            names = [next(fields) for _ in range(2 if letter[0] == "R" else 1)]
            status = {"A": "added", "D": "removed", "M": "modified", "R": "renamed"}[letter[0]]
            patch = text[text.find("\n@@") + 1 :].removesuffix("\n") if "\n@@" in text else ""
            added, deleted = patch.count("\n+"), patch.count("\n-")
            entry = {"sha": sha, "filename": names[-1], "status": status}
            entry |= {"additions": added, "deletions": deleted, "changes": added + deleted}
            entry |= dict.fromkeys(("blob_url", "raw_url", "contents_url"), self.url)
            entry |= {"patch": patch} if 0 < len(patch) <= LARGEST_PATCH else {}
            models.DiffEntry.model_validate(entry, extra="forbid")
            yield entry

    def _create_review(self, body):
        if problem := self._problem_with(body):
            self.rejections.append(problem)
            status, answer, headers = error(422, "Unprocessable Entity")
            answer["errors"] = [problem]
            models.ValidationErrorSimple.model_validate(answer, extra="forbid")
            return status, answer, headers
        request = json.loads(body)
        state = "COMMENTED" if "event" in request else "PENDING"
        review = self.add_review(request.get("body", ""), self.login, state)
        for comment in request.get("comments", ()):
            fields = comment | {"id": next(self._ids), "user": review["user"]}
            self.comments.append(with_fields_of(models.PullRequestReviewComment, **fields))
        return 200, review, ()

    def _problem_with(self, body):
        schema = models.ReposOwnerRepoPullsPullNumberReviewsPostBody
        try:
            schema.model_validate_json(body, strict=True, extra="forbid")
        except pydantic.ValidationError as invalid:
            return f"Invalid request: {invalid}"
        request = json.loads(body)
        comments = request.get("comments", [])
        if any(None in part.values() for part in [request, *comments]):
            return "Invalid request: nil is not allowed"
        if any(len(part.get("body", "")) > LONGEST_BODY for part in [request, *comments]):
            return "Body is too long"
        if request.get("event") == "COMMENT" and not request.get("body"):
            return "Body is required"
        if request.get("commit_id") not in [
            None,
            *self.repository.git("rev-list", "main..pr").split(),
        ]:
            return "The commit is not part of the pull request"
        if self._pending():
            return "User can only have one pending review per pull request"
        return next(filter(None, map(self._problem_with_comment, comments)), None)

    def _problem_with_comment(self, comment):
        patches = {file["filename"]: file.get("patch", "") for file in self._changed_files()}
        if comment["path"] not in patches:
            return "Path could not be resolved"
        if {comment.get("side", "RIGHT"), comment.get("start_side", "RIGHT")} != {"RIGHT"}:
            return "A suggestion cannot be made on deleted lines"
        hunk_of = {}
        for line in patches[comment["path"]].split("\n"):
            if line.startswith("@@"):
                hunk, number = line, int(line.split("+")[1].split()[0].split(",")[0])
            elif line.startswith((" ", "+")):
                hunk_of[number] = hunk
                number += 1
        if comment.get("line") not in hunk_of:
            return "Line could not be resolved"
        if comment.get("start_line", 0) >= comment["line"]:
            return "Start line must precede the end line"
        if hunk_of.get(comment.get("start_line", comment["line"])) != hunk_of[comment["line"]]:
            return "Start line must be part of the same hunk as the line"
        return None


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.stand_in.answer(self.command, self.path, self.headers, body)
        if answer is None:  # Drops the connection.
            return
        status, content, headers = answer
        data = json.dumps(content).encode()
        self.send_response(status)
        for name, value in [("Content-Length", len(data)), *dict(headers).items()]:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_DELETE = _serve

    def log_message(self, *_):
        pass
