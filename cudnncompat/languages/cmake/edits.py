"""Edits to an `if()` block that keep its case, comments and indentation."""

import re
from itertools import pairwise

from cudnncompat.build.cmake.syntax import Block, Command, Statement, commands, parse, walk
from cudnncompat.edit import Splice
from cudnncompat.rewrite.layout import Text
from cudnncompat.source import Source

_COMMENT = re.compile(rb"#\[(=*)\[.*?\]\1\]|#[^\r\n]*", re.DOTALL)
# A blank line, or the line that opens a branch.
_STARTS_PARAGRAPH = re.compile(
    rb"(?i)[\r\n][ \t]*(?:(?:if|else|elseif) ?\(.*\))?(?<!\r)(?:\r?\n|\r)\Z"
)


def text_of(source: Source, head: Command) -> Text:
    """The file, with the comments that stand among one command's arguments."""
    gaps = ((one.end, other.start) for one, other in pairwise(head.arguments))
    comments = [found.span() for gap in gaps for found in _COMMENT.finditer(source.data, *gap)]
    return Text(source.data, source.newline, comments, (b"FALSE", b"TRUE"))


def is_editable(text: Text, block: Block) -> bool:
    """Whether each command of its frame has its lines to itself, but for a line comment."""
    return all(
        text.starts_line(command.start) and b"#[" not in _rest_of_line(text, command)
        for command in _frame(block)
    )


def settle(text: Text, block: Block, index: int, value: bool) -> list[Splice]:
    """The edit for a branch whose test is always `value`."""
    frame = _frame(block)
    head, following = frame[index], frame[index + 1]
    if index == 0 and value:
        return [_lift(text, block, 0)]
    if index == 0 and following.name == "else":
        return [_lift(text, block, 1)]
    if index == 0 and following is block.closer:
        while outer := _emptied(text, block):
            block = outer
        return [_without_lines(text, _described_from(text, _frame(block)[0]), block.closer.end)]
    end = text.line_start(block.closer.start)
    if value:
        name = text.data[head.start : head.start + 4]
        opening = text.data[head.start + len("elseif") : text.data.index(b"(", head.start)]
        later = (
            [Splice(_start(text, block, index + 1), end)] if following is not block.closer else []
        )
        return [Splice(head.start, head.end, name + opening + b"()"), *later]
    # Of a comment above the whole block, only a single line can be about its first branch alone.
    above = _described_from(text, head)
    first = above if text.line_end(above) >= text.line_start(head.start) else head.start
    start = _start(text, block, index) if index else text.line_start(first)
    if following is block.closer:
        start = text.line_end(len(text.data[:start].rstrip()))
    removal = Splice(start, _start(text, block, index + 1))
    if index:
        return [removal]
    return [removal, Splice(following.start, following.start + len("else")), *unlabel(text, block)]


def unlabel(text: Text, block: Block) -> list[Splice]:
    """Empty `else(...)` and `endif(...)`. CMake warns if they no longer repeat the test."""
    labelled = (c for c in _frame(block) if c.name in ("else", "endif") and c.arguments)
    return [Splice(text.data.index(b"(", c.start) + 1, c.end - 1) for c in labelled]


def _emptied(text: Text, block: Block) -> Block | None:
    """The `if` around a block, if it holds nothing else and its test has no effect."""
    is_last = re.compile(rb"(?i)\s*endif").match(text.data, block.closer.end)
    for outer in walk(parse(text.data)) if is_last else ():
        if isinstance(outer, Block) and outer.name == "if" and len(outer.branches) == 1:
            (head, _), first = outer.branches[0], _frame(block)[0]
            if head.end <= first.start < outer.closer.start and "MATCHES" not in head.words:
                rest = (
                    text.data[head.end : first.start]
                    + text.data[block.closer.end : outer.closer.start]
                )
                if not rest.strip() and is_editable(text, outer):
                    return outer
    return None


def _frame(block: Block) -> list[Command]:
    return [*(branch.head for branch in block.branches), block.closer]


def _edges(statement: Statement) -> tuple[Command, Command]:
    """Its first and last command."""
    if isinstance(statement, Block):
        return statement.branches[0].head, statement.closer
    return statement, statement


def _rest_of_line(text: Text, command: Command) -> bytes:
    return text.data[command.end : text.line_end(command.end)].strip()


def _comments_above(text: Text, command: Command) -> int:
    """Where the line comments start that stand right above a command, and no further in."""
    start, indent = text.line_start(command.start), text.indent(command.start)
    while start:
        above = text.line_start(start - (2 if text.data[start - 2 : start] == b"\r\n" else 1))
        line = text.data[above:start].lstrip()
        if (
            line[:1] != b"#"
            or re.search(rb"\[=*\[|\]=*\]", line)
            or len(text.indent(above)) > len(indent)
        ):
            break
        start = above
    return start


def _start(text: Text, block: Block, index: int) -> int:
    """Where a later branch starts, with a comment that is clearly about it."""
    command, body = _frame(block)[index], block.branches[index - 1].body
    last = _edges(body[-1])[1] if body else command
    if command is block.closer or text.indent(last.start) == text.indent(command.start):
        return text.line_start(command.start)
    return max(_comments_above(text, command), text.line_end(last.end))


def _described_from(text: Text, head: Command) -> int:
    """The start of a block, or of a comment line or paragraph above it that names its version."""
    start = _comments_above(text, head)
    is_line = text.line_end(start) == text.line_start(head.start)
    stands_alone = is_line or _STARTS_PARAGRAPH.search(text.data[:start][-200:])
    numbers = re.findall(r"(?<![\w.])\d+", " ".join(head.words))
    comment = text.data[start : head.start].decode("latin-1")
    named = any(
        re.search(rf"(?i)[a-z] ?[<=>v ]*\b{number}\b", comment) for number in numbers if int(number)
    )
    return start if start and stands_alone and named else head.start


def _without_lines(text: Text, start: int, end: int) -> Splice:
    """Remove some lines, and leave no blank one at the top of a branch."""
    removal = text.remove_lines(start, end)
    above = text.data[: removal.start][-200:]
    if _STARTS_PARAGRAPH.search(above) and above.splitlines()[-1].strip():
        rest = text.data[removal.end :]
        return removal._replace(
            end=max(removal.end, text.line_start(len(text.data) - len(rest.lstrip())))
        )
    return removal


def _lift(text: Text, block: Block, index: int) -> Splice:
    """Put one branch's lines in the place of the block, a level further out."""
    data, (head, body) = text.data, block.branches[index]
    first = block.branches[0].head
    start, end = text.line_end(head.end), _start(text, block, index + 1)
    if not data[start:end].strip():
        return text.remove_lines(first.start, block.closer.end)
    outer = text.indent(first.start)
    inner = text.indent(_edges(body[0])[0].start if body else start)
    heads = (b.head for s in walk(body) if isinstance(s, Block) for b in s.branches)
    verbatim = [a for command in (*commands(body), *heads) for a in command.arguments]
    lines = []
    for line in data[start:end].splitlines(keepends=True):
        is_inside = any(argument.start < start < argument.end for argument in verbatim)
        lines.append(
            line
            if is_inside or not (line.strip() and line.startswith(inner))
            else outer + line[len(inner) :]
        )
        start += len(line)
    while not lines[0].strip():
        del lines[0]
    while not lines[-1].strip():
        del lines[-1]
    if comment := _rest_of_line(text, head):
        lines.insert(0, outer + comment + text.newline)
    return Splice(text.line_start(first.start), text.line_end(block.closer.end), b"".join(lines))
