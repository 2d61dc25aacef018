"""A loopback server with one pull request, which enforces the rules that GitHub documents.

Its diff comes from git. With GITHUB_OPENAPI set to GitHub's published description, each request,
and the fields of each answer, are checked against that as well.
"""

import json
import os
import re
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "token-for-the-local-server"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
PREFIX = "/api/v3"
REPO = "/repos/acme/ops"
PULL = f"{REPO}/pulls/7"
THREAD = f"{REPO}/issues/7/comments"


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        self.answer = status, {"message": message}, headers or {}


class Server:
    """`answer(method, path, query, body, headers)` gives a status, JSON and headers."""

    def __init__(self, answer):
        self.requests = requests = []
        self.faults = faults = []

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                raw = self.rfile.read(int(self.headers.get("content-length", 0)))
                url = urlsplit(self.path)
                request = self.command, url.path.removeprefix(PREFIX), dict(parse_qsl(url.query))
                requests.append((*request, json.loads(raw) if raw else None))
                try:
                    assert url.path.startswith(PREFIX)
                    status, body, headers = answer(*requests[-1], self.headers)
                except Refusal as refusal:
                    status, body, headers = refusal.answer
                except Exception as fault:
                    faults.append(fault)
                    status, body, headers = 400, {"message": repr(fault)}, {}
                data = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {**headers, "content-length": len(data)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = do_PATCH = handle_any

            def log_message(self, *arguments):
                pass

        self._http = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}{PREFIX}"
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()
        assert not self.faults


class GitHub(Server):
    """`before` and `after` hold hooks `(method, path)`, which may raise a `Refusal`."""

    def __init__(self):
        super().__init__(self._answer)
        self.head = None
        self.files = []
        self.reviews = []
        self.comments = []
        self.thread = []
        self.user = BOT
        self.read_only = False
        self.page_size = 100
        self.link_base = self.url
        self.before = []
        self.after = []

    @property
    def writes(self):
        return [each for each in self.requests if each[0] != "GET"]

    def push(self, project, base="main"):
        """Make the project's HEAD the head of the pull request."""
        before, self.head = self.head, project.git("rev-parse", "HEAD").stdout.decode().strip()
        span = f"{base}...HEAD"
        names = project.git("diff", "--name-only", "-z", span).stdout.decode().split("\0")[:-1]
        diff = project.git("diff", span).stdout.decode("utf-8", "replace")
        self.files = []
        for name, text in zip(names, re.split("(?m)^diff --git ", diff)[1:], strict=True):
            _, at, patch = text.partition("\n@@")
            self.files.append({"filename": name, **({"patch": "@@" + patch[:-1]} if at else {})})
        for comment in self.comments:
            comment.setdefault("original_line", comment["line"])
            if comment["line"]:
                self._follow(project, comment, before)

    def _follow(self, project, comment, before):
        """A comment moves with its lines, and is outdated once one of them changes."""
        diff = project.git("diff", "-U0", before, self.head, "--", comment["path"]).stdout
        first, last = comment.get("start_line") or comment["line"], comment["line"]
        shift = 0
        for at, old, new in re.findall(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))?", diff):
            old, new = int(old or 1), int(new or 1)
            start = int(at) + (not old)
            if start + old <= first:
                shift += new - old
            elif start <= last:
                comment.update(line=None, start_line=None)
                return
        comment.update(
            {key: comment[key] + shift for key in ("line", "start_line") if key in comment}
        )

    @property
    def open_comments(self):
        return [comment for comment in self.comments if "**Resolved:**" not in comment["body"]]

    def _answer(self, method, path, query, body, headers):
        if not headers.get("user-agent"):
            raise Refusal(403, "Please make sure your request has a User-Agent header")
        if headers.get("authorization") != f"Bearer {TOKEN}" and (
            method != "GET" or "authorization" in headers
        ):
            raise Refusal(401, "Bad credentials")
        for hook in self.before:
            hook(method, path)
        operation = check_request(method, path, query, body)
        if method != "GET" and self.read_only:
            raise Refusal(403, "Resource not accessible by integration")
        status, answer = self._route(method, path, query, body)
        check_answer(operation, status, answer)
        for hook in self.after:
            hook(method, path)
        return self._page(path, query, answer) if isinstance(answer, list) else (status, answer, {})

    def _route(self, method, path, query, body):
        pull = {"number": 7, "head": {"sha": self.head}}
        if method == "GET":
            if path == "/user" and self.user == BOT:
                raise Refusal(403, "Resource not accessible by integration")
            answers = {
                "/user": self.user,
                f"{REPO}/pulls": [pull] if query.get("head") == "visitor:topic" else [],
                PULL: pull,
                f"{PULL}/files": self.files[:3000],
                f"{PULL}/comments": self.comments,
                THREAD: self.thread,
            }
            if path in answers:
                return 200, answers[path]
        elif (method, path) == ("POST", f"{PULL}/reviews"):
            return 200, self._review(body)
        elif (method, path) == ("POST", THREAD):
            self.thread.append({"id": len(self.thread) + 1, "user": self.user, **_sized(body)})
            return 201, self.thread[-1]
        for kind, comments in (("issues", self.thread), ("pulls", self.comments)):
            for comment in comments:
                if (method, path) == ("PATCH", f"{REPO}/{kind}/comments/{comment['id']}"):
                    comment.update(_sized(body))
                    return 200, comment
        raise Refusal(404, "Not Found")

    def _page(self, path, query, items):
        size = min(int(query.get("per_page", 30)), self.page_size)
        page = int(query.get("page", 1))
        headers = {}
        if page * size < len(items):
            link = f"{self.link_base}{path}?{urlencode({**query, 'page': page + 1})}"
            headers["link"] = f'<{link}>; rel="next"'
        return 200, items[(page - 1) * size : page * size], headers

    def _review(self, body):
        assert body.get("event") == "COMMENT", "any other review is pending, or a verdict"
        if body.get("commit_id") != self.head or not _sized(body)["body"]:
            raise Refusal(422, "The review needs the head commit and a body")
        for comment in map(_sized, body["comments"]):
            patch = self._patch(comment["path"])
            hunks = re.findall(r"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@", patch)
            first, last = comment.get("start_line", comment["line"]), comment["line"]
            if not any(int(at) <= first and last < int(at) + int(size or 1) for at, size in hunks):
                raise Refusal(422, "The comment's lines must be part of one hunk of the diff")
            if "start_line" in comment and (first >= last or comment["start_side"] != "RIGHT"):
                raise Refusal(422, "The start line must precede the end line")
            assert comment["side"] == "RIGHT"
        self.reviews.append(body)
        for comment in body["comments"]:
            self.comments.append({"id": len(self.comments) + 1, "user": self.user, **comment})
        return {"id": len(self.reviews)}

    def _patch(self, path):
        return next((file.get("patch", "") for file in self.files if file["filename"] == path), "")

    def _rows(self, path, first, last):
        """The rows of the diff from one line of the new file to another."""
        rows, line = [], 0
        for row in self._patch(path).split("\n"):
            if header := re.match(r"@@ \S+ \+(\d+)", row):
                line = int(header[1]) - 1
                continue
            line += row[:1] in "+ "
            if first <= line < last or (line == last and row[:1] in "+ "):
                rows.append(row)
        return rows

    def apply_suggestions(self, project, comments=None):
        """As 'Commit suggestions' does: whole lines are replaced, and no two may overlap."""
        done = {}
        current = [comment for comment in comments or self.comments if comment["line"]]
        for comment in sorted(current, key=lambda comment: -comment["line"]):
            if found := re.search(r"(?ms)^(`{3,})suggestion\n(.*?)^ {0,3}\1`* *$", comment["body"]):
                path, last = comment["path"], comment["line"]
                assert last < done.get(path, last + 1)
                done[path] = first = comment.get("start_line", last)
                if any(row.startswith("-") for row in self._rows(path, first, last)):
                    raise Refusal(422, "Applying suggestions on deleted lines is not supported")
                lines = re.findall(r"[^\n]*\n|[^\n]+", project.read(path))
                text = found[2].replace("\n", "\r\n" if lines[0].endswith("\r\n") else "\n")
                ended = lines[last - 1].endswith("\n")
                lines[first - 1 : last] = [text if ended else re.sub(r"\r?\n\Z", "", text)]
                project.write({path: "".join(lines)})


def _sized(body):
    if len(body["body"]) > 65536:
        raise Refusal(422, "Body is too long (maximum is 65536 characters)")
    return body


@cache
def _description():
    path = os.environ.get("GITHUB_OPENAPI")
    return path and json.loads(Path(path).read_bytes())


def _resolved(node):
    while "$ref" in node:
        keys, node = node["$ref"].split("/")[1:], _description()
        for key in keys:
            node = node[key]
    return node


def _known_fields(schema, value):
    """Stricter than the description, which lets any unknown field pass."""
    schema = _resolved(schema)
    schema = _resolved(schema.get("oneOf", [schema])[0])
    if isinstance(value, list):
        for each in value:
            _known_fields(schema["items"], each)
    elif isinstance(value, dict):
        for name, each in value.items():
            _known_fields(schema["properties"][name], each)


def check_request(method, path, query, body):
    if not _description():
        return None
    import jsonschema

    def fits(template):
        pattern = re.sub(r"\{\w+_(number|id)\}", r"\\d+", template)
        return re.fullmatch(re.sub(r"\{[^}]+\}", "[^/]+", pattern), path)

    paths = _description()["paths"]
    (template,) = filter(fits, (each for each in paths if each.count("/") == path.count("/")))
    operation = paths[template][method.lower()]
    parameters = {each["name"]: each for each in map(_resolved, operation.get("parameters", []))}
    for name, text in query.items():
        assert parameters[name]["in"] == "query"
        jsonschema.validate(int(text) if text.isdigit() else text, parameters[name]["schema"])
    assert (body is not None) == ("requestBody" in operation)
    if body is not None:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        jsonschema.Draft4Validator(schema).validate(body)
        _known_fields(schema, body)
    return operation


def check_answer(operation, status, answer):
    if operation:
        response = _resolved(operation["responses"][str(status)])
        _known_fields(response["content"]["application/json"]["schema"], answer)
