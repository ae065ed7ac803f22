"""A stand-in for GitHub on loopback. Its one pull request is from the branch `pr` into `main`.

Requests are checked against GitHub's published schemas, as githubkit packages them. The rules
that those do not express are written out here: hunks, pending reviews, sizes, outdated comments,
which suggestions can be committed, and what the copy button gives.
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


def copied(body, kind):
    """What the copy button of each such block gives: it drops the last line end."""
    return [text.removesuffix("\n").encode() for text in fenced(body, kind)]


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
        self._accepted = set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    def suggestions(self):
        """The comments whose suggestion is neither outdated nor committed."""
        current = (c for c in self._followed_comments() if c["line"])
        unused = (comment for comment in current if comment["id"] not in self._accepted)
        return [comment for comment in unused if fenced(comment["body"], "suggestion")]

    def accept_everything(self):
        self.accept_suggestions()
        self.apply_newest_patch()

    def accept_suggestions(self):
        """Makes them all in the head's files, as one batch."""
        assert self.repository.git("rev-parse", "HEAD") == self._tips()[0]
        taken = set()
        for comment in sorted(self.suggestions(), key=lambda comment: -comment["line"]):
            path, last = self.repository.root / comment["path"], comment["line"]
            first = comment.get("start_line", last)
            numbers = {(path, n) for n in range(first, last + 1)}
            assert not numbers & taken, "a batch takes one suggestion per line"
            taken |= numbers
            shown = self._shown_lines(comment["path"])
            assert shown[first] == shown[last], "a suggestion cannot span a deleted line"
            data = path.read_bytes()
            assert b"\r" not in data, "what GitHub does to CRLF is not known"
            lines = data.splitlines(keepends=True)
            (suggestion,) = fenced(comment["body"], "suggestion")
            lines[first - 1 : last] = [suggestion.encode()]
            path.write_bytes(b"".join(lines))
            self._accepted.add(comment["id"])

    def apply_newest_patch(self):
        body = self.reviews[-1]["body"]
        for patch in [b64decode(text) for text in copied(body, "base64")] or copied(body, "diff"):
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
                return self._page(path, query, self._followed_comments())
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
            case "GET", ["repos", "owner", "project", "git", "trees", commit]:
                return 200, self._tree(commit, "recursive" in query), ()
            case "GET", ["repos", "owner", "project", "compare", commits]:
                commit = {"sha": self.repository.git("merge-base", *commits.split("..."))}
                return 200, with_fields_of(models.CommitComparison, merge_base_commit=commit), ()
            case "PATCH", ["repos", "owner", "project", "pulls", "comments", number]:
                schema = models.ReposOwnerRepoPullsCommentsCommentIdPatchBody
                (comment,) = (c for c in self.comments if c["id"] == int(number))
                comment["body"] = schema.model_validate_json(body, extra="forbid").body
                return 200, comment, ()
        return error(404, "Not Found")

    def _page(self, path, query, items):
        size, number = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        link = f'<{self.url}{path}?per_page={size}&page={number + 1}>; rel="next"'
        headers = [("Link", link)] if number * size < len(items) else []
        return 200, items[(number - 1) * size : number * size], headers

    def _tree(self, commit, is_recursive):
        listing = self.repository.git("ls-tree", "-z", *["-r", "-t"] * is_recursive, commit)
        rows = (re.split(r"[ \t]", row, maxsplit=3) for row in listing.split("\0")[:-1])
        entries = [dict(zip(("mode", "type", "sha", "path"), row, strict=True)) for row in rows]
        tree = {"sha": commit, "truncated": False, "tree": entries}
        models.GitTree.model_validate(tree, extra="forbid")
        return tree

    def _followed_comments(self):
        """A comment moves with its lines. A push that changes them makes it outdated."""
        head = self._tips()[0]
        for comment in (c for c in self.comments if c["line"] and c["commit_id"] != head):
            diff = (
                "diff",
                "-U0",
                "--no-renames",
                comment["commit_id"],
                head,
                "--",
                comment["path"],
            )
            hunks = re.findall(r"(?m)^@@ -(\d+),?(\d*) \+\d+,?(\d*)", self.repository.git(*diff))
            hunks = [(int(start), int(old or 1), int(new or 1)) for start, old, new in hunks]
            first, last = comment.get("start_line", comment["line"]), comment["line"]
            # A hunk that only adds lines starts at the line above them.
            is_outdated = any(
                start <= last and first < start + old if old else first <= start < last
                for start, old, _ in hunks
            )
            shift = sum(new - old for start, old, new in hunks if start < first)
            for name in {"line", "start_line"} & set(comment):
                comment[name] = None if is_outdated else comment[name] + shift
            comment["commit_id"] = head
        return self.comments

    def _shown_lines(self, path):
        """By line of the head: its hunk, and how many lines were deleted above it."""
        (patch,) = (f.get("patch", "") for f in self._changed_files() if f["filename"] == path)
        shown, deleted = {}, 0
        for line in patch.split("\n"):
            if line.startswith("@@"):
                hunk, number = line, int(line.split("+")[1].split()[0].split(",")[0])
            elif line.startswith("-"):
                deleted += 1
            elif line.startswith((" ", "+")):
                shown[number] = hunk, deleted
                number += 1
        return shown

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
            fields["commit_id"] = request.get("commit_id") or self._tips()[0]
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
        if comment["path"] not in (file["filename"] for file in self._changed_files()):
            return "Path could not be resolved"
        if {comment.get("side", "RIGHT"), comment.get("start_side", "RIGHT")} != {"RIGHT"}:
            return "A suggestion cannot be made on deleted lines"
        hunk_of = {n: hunk for n, (hunk, _) in self._shown_lines(comment["path"]).items()}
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

    do_GET = do_POST = do_PATCH = do_DELETE = _serve

    def log_message(self, *_):
        pass
