"""Reads a pull request, works out what it lacks, and posts that.

All state is in the comments themselves, so a run can be repeated at any point.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from cudnncompat.commands.review import comments
from cudnncompat.commands.review.client import ApiError, Client, UncertainError, dig
from cudnncompat.commands.review.comments import Comment, FileDiff
from cudnncompat.commands.review.event import Destination
from cudnncompat.commands.review.hunks import agrees, parse_patch
from cudnncompat.commands.review.matching import Posted, current_body, match
from cudnncompat.errors import UsageError
from cudnncompat.finding import FileError, Finding
from cudnncompat.output.folding import cause
from cudnncompat.output.places import Places
from cudnncompat.output.terminal import counted

_ATTEMPTS = 3


class Results(NamedTuple):
    """What a check found. Its paths count from the top of the repository."""

    findings: Sequence[Finding]
    errors: Sequence[FileError]
    # The checkout, unless the check ran on another machine.
    places: Places | None = None
    # Whether the check looked at a path with some rules. Another job may have the other comments.
    covers: Callable[[str, Sequence[str]], bool] = lambda path, rules: True
    # What a reader should know about where they come from.
    notice: str = ""


class StaleError(Exception):
    """The findings are not for the pull request's head, so their lines may be others."""


class Publisher:
    """Posts findings, whose paths count from the top of the repository, on one pull request.

    A dry run sends no write request, and collects them in `requests`.
    """

    def __init__(
        self, client: Client, destination: Destination, say: Callable[[str], None], dry_run: bool
    ) -> None:
        self._client = client
        self._destination = destination
        self._say = say
        self._dry_run = dry_run
        self._repository = f"/repos/{destination.repository}"
        self._posted = self._resolved = 0
        self.requests: list[dict[str, Any]] = []

    def publish(self, results: Results, most_comments: int) -> str:
        """Bring the pull request's comments up to date, and say what was done."""
        head = self._head()
        results = results._replace(findings=comments.for_contributors(results.findings))
        changed = list(self._client.pages(f"{self._pull}/files")) if results.findings else []
        diffs, unplaced = self._diffs(results, changed)
        names = {str(dig(file, "filename")) for file in changed}
        planned = comments.inline(diffs, results.findings)
        unjudged = unplaced.union(error.path for error in results.errors)
        files = f"{self._destination.server}/{self._destination.repository}/blob/{head}"

        def is_judged(old: Posted) -> bool:
            path = str(old.get("path"))
            return path not in unjudged and results.covers(path, comments.rules_in(old["body"]))

        attempt = 1
        while True:
            try:
                posted = self._own(f"{self._pull}/comments")
                kept, new, gone = match(planned, posted, is_judged, names)
                shown = [comment for comment, _ in kept]
                shown += self._review(
                    new[: max(0, most_comments - len(kept))], head, results.notice
                )
                self._revise(kept, gone, head)
                inline = {id(finding) for comment in shown for finding in comment.findings}
                rest = [finding for finding in results.findings if id(finding) not in inline]
                body = comments.summary(rest, len(inline), results.errors, files, results.notice)
                summary = self._summary(body, needed=bool(rest or results.errors), head=head)
            except UncertainError as error:
                why = f"{error}; looking whether it was posted"
                if attempt == _ATTEMPTS or not self._client.back_off(why, attempt, error.wait):
                    raise
                attempt += 1
            else:
                post, resolve = (
                    ("Would post", "resolve") if self._dry_run else ("Posted", "resolved")
                )
                also = f" and {resolve} {self._resolved:,}" if self._resolved else ""
                return f"{post} {counted(self._posted, 'inline comment')}{also}; {summary}"

    def _is_checked(self, commit: object) -> bool:
        commits = self._destination.commits
        return not commits or str(commit).startswith(commits)

    @cached_property
    def _number(self) -> int:
        if self._destination.number:
            return self._destination.number
        branch = self._destination.branch
        pulls = self._client.pages(f"{self._repository}/pulls", state="open", head=branch)
        numbers = [dig(p, "number") for p in pulls if self._is_checked(dig(p, "head", "sha"))]
        if not numbers:
            raise StaleError(f"no open pull request from {branch} is at the checked commit")
        if len(numbers) > 1 or type(numbers[0]) is not int:
            raise UsageError(f"several pull requests are open from {branch}; name one with --pr")
        return numbers[0]

    @property
    def _pull(self) -> str:
        return f"{self._repository}/pulls/{self._number}"

    def _head(self, expected: str | None = None) -> str:
        head = dig(self._client.get(self._pull), "head", "sha")
        if not isinstance(head, str):
            raise ApiError(f"GET {self._pull}: the answer is not a pull request")
        if not self._is_checked(head) or expected not in (None, head):
            was = expected or self._destination.commits[0]
            raise StaleError(f"the pull request's head is {head[:10]}, but {was[:10]} was checked")
        return head

    def _diffs(self, results: Results, changed: list[Any]) -> tuple[dict[str, FileDiff], set[str]]:
        """The diffs of the files with findings, and the changed files whose diff is of no use."""
        wanted = {finding.path for finding in results.findings}
        wanted.update(place.path for place in map(cause, results.findings) if place)
        places = results.places
        diffs, unplaced = {}, set()
        for file in changed:
            path, patch = str(dig(file, "filename")), dig(file, "patch")
            if path not in wanted:
                continue
            hunks = parse_patch(patch) if isinstance(patch, str) else []
            local = f"{places.root}/{path}" if places else ""
            if not hunks:
                unplaced.add(path)
            elif places and not agrees(hunks, places.source(local).raw):
                unplaced.add(path)
                self._say(
                    f"{path} is not as in the pull request, so its findings go in the summary; "
                    "check out the head commit rather than the merge commit"
                )
            else:
                diffs[path] = FileDiff(hunks, not places or places.is_plain(local))
        return diffs, unplaced

    def _review(self, new: list[Comment], head: str, notice: str) -> list[Comment]:
        """Post comments as one review. Returns those that GitHub took."""
        if not new:
            return []
        # The list of files is that of the newest head, which may have moved while it was read.
        self._head(head)
        review = {
            "commit_id": head,
            "event": "COMMENT",
            "body": comments.review_body(new, notice),
            "comments": [comment.request() for comment in new],
        }
        try:
            self._write("POST", f"{self._pull}/reviews", review)
        except ApiError as error:
            if error.status != 422:
                raise
            # One bad line fails the whole review, and GitHub does not say which.
            self._say(f"{error}; the findings go in the summary instead")
            return []
        self._posted = len(new)
        return new

    def _revise(self, kept: list[tuple[Comment, Posted]], gone: list[Posted], head: str) -> None:
        """Mark the comments whose finding is gone, and update those whose text is out of date."""
        edits = [(old, comments.resolved(old["body"], head)) for old in gone]
        edits += [(old, current_body(comment, old)) for comment, old in kept]
        edits = [(old, body) for old, body in edits if not _says(old, body)]
        if edits:
            self._head(head)
        for old, body in edits:
            if self._edit("pulls", old, body) and old in gone:
                self._resolved += 1

    def _edit(self, kind: str, old: Posted, body: str) -> bool:
        """False if somebody has just deleted the comment."""
        try:
            self._write(
                "PATCH", f"{self._repository}/{kind}/comments/{old.get('id')}", {"body": body}
            )
        except ApiError as error:
            if error.status != 404:
                raise
            return False
        return True

    def _summary(self, body: str, needed: bool, head: str) -> str:
        thread = f"{self._repository}/issues/{self._number}/comments"
        old = [
            comment
            for comment in self._own(thread)
            if comment["body"].startswith(comments.SUMMARY_MARK)
        ]
        if old and _says(old[0], body):
            return "the summary is up to date"
        if not old and not needed:
            return "no summary is needed"
        self._head(head)
        if old and self._edit("issues", old[0], body):
            return f"{'would update' if self._dry_run else 'updated'} the summary"
        self._write("POST", thread, {"body": body})
        return f"{'would add' if self._dry_run else 'added'} the summary"

    def _write(self, method: str, path: str, body: dict[str, Any]) -> None:
        if self._dry_run:
            self.requests.append({"method": method, "path": path, "body": body})
        else:
            self._client.write(method, path, body)

    def _own(self, path: str) -> list[Posted]:
        """The bot's comments. Anybody can type the mark, so the author counts as well."""
        marked = [
            comment
            for comment in self._client.pages(path)
            if str(dig(comment, "body")).startswith(comments.MARK)
        ]
        if marked and self._login:
            return [comment for comment in marked if dig(comment, "user", "login") == self._login]
        return [comment for comment in marked if dig(comment, "user", "type") == "Bot"]

    @cached_property
    def _login(self) -> object:
        """None for the token of a workflow or an app, which may not ask who it is."""
        try:
            return dig(self._client.get("/user"), "login")
        except ApiError as error:
            if error.status in (401, 403, 404):
                return None
            raise


def _says(old: Posted, body: str) -> bool:
    return bool(old["body"].replace("\r\n", "\n").strip() == body)
