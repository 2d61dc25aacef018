"""Pairs the comments that a run plans with those that earlier runs posted."""

from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

from cudnncompat.commands.review.comments import (
    RESOLVED_MARK,
    Comment,
    rules_in,
    without_suggestion,
)

# A review comment, as GitHub's API gives it.
Posted = dict[str, Any]
# How many lines an edit may have moved a finding, for it to count as the same.
_NEAR = 3


class Matching(NamedTuple):
    """`kept` comments are posted already, `new` ones are not, and `gone` ones have no finding."""

    kept: list[tuple[Comment, Posted]]
    new: list[Comment]
    gone: list[Posted]


def match(
    planned: Sequence[Comment],
    posted: Sequence[Posted],
    is_judged: Callable[[Posted], bool],
    files: Container[str],
) -> Matching:
    """Pair by the hidden marks, and then allow for an edited line or a renamed file.

    Repeats of a line share a mark. GitHub keeps a comment's `line` current, which tells them apart
    until the comment is outdated. One that this run has not judged is paired only by its mark.
    `files` are those that the pull request has now.
    """
    waiting = [old for old in posted if _mark(old) != RESOLVED_MARK]

    def is_same(comment: Comment, old: Posted) -> bool:
        return _mark(old) in comment.marks

    def is_in_place(comment: Comment, old: Posted) -> bool:
        return old.get("line") == comment.last and is_same(comment, old)

    def is_renamed(comment: Comment, old: Posted) -> bool:
        path = str(old.get("path"))
        return path not in files and _mark(old) in comment.marks_in(path) and is_judged(old)

    def is_edited(comment: Comment, old: Posted) -> bool:
        line = old.get("line") or old.get("original_line")
        is_near = isinstance(line, int) and abs(line - comment.last) <= _NEAR
        if old.get("path") != comment.path or not is_near:
            return False
        return rules_in(old["body"]) == rules_in(comment.text) and is_judged(old)

    kept, new = [], list(planned)
    for fits in (is_in_place, is_same, is_renamed, is_edited):
        unpaired, new = new, []
        for comment in unpaired:
            if partner := next((old for old in waiting if fits(comment, old)), None):
                waiting.remove(partner)
                kept.append((comment, partner))
            else:
                new.append(comment)
    return Matching(kept, new, list(filter(is_judged, waiting)))


def _mark(old: Posted) -> str:
    return str(old["body"].splitlines()[0])


def current_body(comment: Comment, old: Posted) -> str:
    """What a posted comment should say now. A suggestion is right only on its own lines."""
    last, path = old.get("line"), str(old.get("path"))
    place = path, old.get("start_line") or last, last
    body = comment.body if place == comment[:3] else without_suggestion(comment)
    return body.replace(comment.marks[0], comment.marks_in(path)[0], 1)
