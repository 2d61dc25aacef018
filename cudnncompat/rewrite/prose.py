"""Finds the comment that describes only a conditional or a branch, and should go with it."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from cudnncompat.preprocessor.tree import Arm, Chain, Tree

# Licences, and instructions to other tools.
_NOT_PROSE = re.compile(
    rb"(?i)copyright|licen[sc]e|spdx|nolint|clang-|iwyu|cudnncompat|lcov|doxygen|[@\\](?:[{}]|"
    rb"(?:end)?cond|\w*group|name|file)|\b(?:begin|end)\b"
)
_BANNER = re.compile(rb"([-=*#/~_+])\1{4}")
_ABOUT_VERSIONS = re.compile(
    rb"(?i)\b(?:old|older|legacy|earlier|prior|pre-|work-?around|fall-?back|back-?port|emulat|"
    rb"polyfill|shim)|[a-z][ _]?(?:[<>]=? ?)?v?\d+\.\d"
    rb"|\b(?-i:[A-Za-z]*[A-Z]{2}\w*|sm)[ _](?:[<>]=? ?)?\d"
)
_NUMBERED_NAME = re.compile(rb"(?i)\b([a-z]{3,})[ _<>=-]{0,4}(?:versions? ?[<>= ]{0,3}|v)?\d")
_ABOUT_A_TEST = re.compile(rb"(?i)#if|\b(?:guard|fall.?back|older|earlier|prior|pre-)")
# Documentation of the code below, or a second sentence.
_SAYS_MORE = re.compile(rb"///|//!|/\*[*!]|[.!?;:][\s/*]+[A-Za-z]")
_LINE_END = re.compile(rb"[ \t]*(?:\r\n?|\n)")
_NEXT_LINE = re.compile(rb"[ \t]*(?:(?P<end>[\r\n}]|\Z|#[ \t]*(?:el|endif))|(?P<test>#[ \t]*if))?")


def start_with_comment(tree: Tree, chain: Chain) -> int:
    """Where a conditional starts, counting the comment directly above it if that is about it alone.

    That is so if the comment speaks of versions, or if it is a sentence and the two make a
    paragraph of their own.
    """
    data, opener = tree.data, chain.opener.start
    start = _comment_above(tree, opener)
    above, comment = data[max(start - 200, 0) : start], data[start:opener]
    if not comment:
        return opener
    following = _NEXT_LINE.match(data, chain.endif.end)
    assert following
    if following["test"]:
        return opener
    # At the top of a branch that has more code, it may be about that branch.
    arm = chain.opener.arm
    if arm and arm.directive.end == start and following["end"] is None:
        return opener
    starts_paragraph = above.rstrip().endswith(b"{") or not above.splitlines()[-1].strip()
    is_paragraph = starts_paragraph and following["end"] is not None and len(comment.split()) > 4
    return start if is_paragraph or _ABOUT_VERSIONS.search(comment) else opener


def start_of_opener(tree: Tree, chain: Chain, kept: Arm) -> int:
    """Where an `#if` that goes starts, counting a comment that only gave the reason for it.

    Code of the branch `kept` stays below. So the comment must be one sentence that names a version
    of a tested library. If the first branch stays, it must also speak of a test or of old versions.
    """
    start = _comment_above(tree, chain.opener.start)
    comment = tree.data[start : chain.opener.start]
    tested = " ".join(chain.names).lower().encode("latin-1")
    is_versioned = any(name.lower() in tested for name in _NUMBERED_NAME.findall(comment))
    is_reason = is_versioned and (kept.index or _ABOUT_A_TEST.search(comment))
    return start if is_reason and not _SAYS_MORE.search(comment) else chain.opener.start


def end_of_branch(tree: Tree, arm: Arm) -> int:
    """Where a branch ends, less a comment that introduces the `#elif` or `#else` after it."""
    data, end = tree.data, arm.closer.start
    start = _comment_above(tree, end, True) if arm.closer.name != "endif" else end
    lines, comment = data[arm.directive.end : start].splitlines(), data[start:end]
    if not comment or not any(line.strip() for line in lines):
        return end
    is_apart = not lines[-1].strip() or _indent(comment) < _indent(lines[-1])
    is_aligned = _indent(comment) == _indent(data[end : arm.closer.body])
    is_heading = (is_apart and is_aligned) or _ABOUT_VERSIONS.search(comment)
    # Code that is commented out introduces nothing.
    return start if is_heading and not comment.rstrip().endswith((b";", b"}")) else end


def paragraphs(tree: Tree) -> Iterator[tuple[int, int]]:
    """Yield the span of each run of prose that has its lines to itself, from the last one up."""
    start = len(tree.data)
    for _, end in reversed(tree.comments):
        ending = _LINE_END.match(tree.data, end) if end <= start else None
        if ending and (start := _comment_above(tree, ending.end())) < end:
            yield start, end
        elif ending:
            start = _first_line_above(tree, ending.end())


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _comment_above(tree: Tree, at: int, banners: bool = False) -> int:
    """Where the prose starts that stands directly above a line, on lines of its own."""
    start = _first_line_above(tree, at)
    # The first comment of a file is about the file, and one after a backslash ends a macro.
    above = tree.data[max(start - 200, 0) : start].rstrip()
    is_prose = above and not above.endswith(b"\\") and not _NOT_PROSE.search(tree.data, start, at)
    return start if is_prose and (banners or not _BANNER.search(tree.data, start, at)) else at


def _first_line_above(tree: Tree, at: int) -> int:
    data = tree.data
    start = at
    index = bisect_left(tree.comments, (at, 0))
    while index:
        first, last = tree.comments[index - 1]
        line = max(data.rfind(b"\n", 0, first), data.rfind(b"\r", 0, first)) + 1
        if data[line:first].strip() or not _LINE_END.fullmatch(data, last, start):
            break
        start, index = line, index - 1
    return start
