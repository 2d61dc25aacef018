"""Removes a statement's text, or moves a branch's into the place of its `if`."""

import re
from bisect import bisect_left
from collections.abc import Iterable

from cudnncompat.edit import Splice
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.rewrite.layout import Span, Text, joined

_ABOUT_VERSIONS = re.compile(
    rb"(?i)\d\.\d|[a-z] ?v?\d+\b|\bold(?:er)?\b|legacy|work.?around|version"
)
_FOR_OTHERS = re.compile(
    rb"(?i)copyright|licen[sc]e|clang-format|lint(?:begin|end)|@[{}]|[-=*/]{8}"
)


def remove(text: Text, start: int, end: int) -> Splice:
    """A statement, with its lines if they hold nothing else, and the comments that describe it."""
    rest = text.data[end : text.line_end(end)]
    is_remark = rest.lstrip().startswith(b"//") and not rest.rstrip().endswith(b"\\")
    if text.starts_line(start) and (not rest.strip() or is_remark):
        return text.remove_lines(with_comments(text, start, end + len(rest)), end)
    if rest.strip():
        return Splice(start, end + len(rest) - len(rest.lstrip()))
    return Splice(len(text.data[:start].rstrip(b" \t")), end)


def remove_all(text: Text, spans: Iterable[Span]) -> tuple[Splice, ...]:
    """Several statements. Where their lines adjoin, no blank line is left to end a block."""
    splices = joined(remove(text, *span) for span in spans)
    last = (
        text.remove_lines(start, end)
        for start, end, _ in splices
        if start == text.line_start(start) and text.starts_line(end)
        if text.data[end : text.line_end(end)].strip()[:1] == b"}" or end == len(text.data)
    )
    return joined((*splices, *last))


def with_comments(text: Text, start: int, next_line: int) -> int:
    """Where the comments directly above some lines start, unless they may be about what follows."""
    first, index = start, bisect_left(text.comments, (start,))
    while index and text.starts_line((comment := text.comments[index - 1])[0]):
        gap = text.data[comment[1] : first]
        if gap.strip() or text.line_end(comment[1]) < text.line_start(first):
            break
        first, index = comment[0], index - 1
    comments = text.data[first:start]
    is_last = text.data[next_line : text.line_end(next_line)].strip()[:1] in (b"", b"}")
    is_own = (is_last or _ABOUT_VERSIONS.search(comments)) and not _FOR_OTHERS.search(comments)
    return first if is_own and first else start


def lift(tree: Tree, text: Text, whole: Span, kept: Span, comments: list[bytes]) -> Splice:
    """`comments` go on lines of their own above it."""
    data = text.data
    (start, end), (first, last) = whole, kept
    indent = text.indent(start)
    new = b"".join(comment + text.newline + indent for comment in comments)
    if data[first] == 0x23:
        # A directive starts its line, and keeps its own indentation.
        if not new and text.starts_line(start):
            start = text.line_start(start)
        else:
            new = new.rstrip(b" \t") or text.newline
        new += text.indent(first)
    new += _indented(tree, text, kept, indent)
    rest = data[end : text.line_end(end)]
    if rest.strip() and not tree.code[last - 1 : last].strip():
        # It ends in a comment or a directive, which would swallow the rest of the line.
        return Splice(start, end + len(rest) - len(rest.lstrip()), new + text.newline + indent)
    return Splice(start, end, new)


def _indented(tree: Tree, text: Text, kept: Span, indent: bytes) -> bytes:
    """All lines but the first, and but those of directives and of literals that span lines."""
    at, last = kept
    code = tree.code[at:last].lstrip()
    old = text.indent(last - len(code) if code else at)
    directives = ((directive.start - 1, directive.end) for directive in tree.directives)
    fixed = [(a, b) for a, b in (*tree.literals, *directives) if at < b and a < last]
    lines: list[bytes] = []
    for line in text.data[at:last].splitlines(keepends=True):
        moves = lines and line.startswith(old) and not any(a < at < b for a, b in fixed)
        lines.append(indent + line[len(old) :] if moves and line.strip() else line)
        at += len(line)
    return b"".join(lines)
