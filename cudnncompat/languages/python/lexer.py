"""Finds the strings, comments and logical lines of Python or Cython, without parsing it."""

import ast
import re
import warnings
from collections.abc import Iterator

from cudnncompat.rewrite.layout import Span

_STRING_OR_COMMENT = re.compile(
    rb'''(?s)#[^\r\n]*|"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\])*"'''
    rb"""|'''(?:\\.|[^\\])*?'''|'(?:\\.|[^'\\])*'"""
)
_FORMAT_PREFIX = re.compile(rb"(?i)(?<!\w)(?:[ft]r?|r[ft])\Z")
_IN_FORMAT = re.compile(rb"""(?s)\\N\{[^}]*\}|\\[^{}]|[][(){}:#'"]""")
_LINE_MARK = re.compile(rb"\\\r?\n|:=|[][(){}:\r\n]|\Z")
_LINE_BREAKS_ONLY = bytes(byte if byte in b"\r\n" else 32 for byte in range(256))


def literals(data: bytes) -> Iterator[Span]:
    """Each comment, and each string from quote to quote. An f-string holds what is nested in it."""
    at = 0
    while found := _STRING_OR_COMMENT.search(data, at):
        at = _end(data, found)
        yield found.start(), at


def format_prefix(data: bytes, quote: int) -> bytes:
    """The letters before an f-string or a template string. Empty for any other string."""
    found = _FORMAT_PREFIX.search(data, max(quote - 2, 0), quote)
    return found[0] if found and data[quote] != ord("#") else b""


def _end(data: bytes, literal: re.Match[bytes]) -> int:
    """Where a literal ends. Since Python 3.12, an f-string may use its own quote inside braces."""
    start = literal.start()
    if b"{" not in literal[0] or not format_prefix(data, start):
        return literal.end()
    quote = literal[0][:3] if literal[0][:3] == literal[0][:1] * 3 else literal[0][:1]
    # The open brackets. A colon stands for a field whose format specification has begun.
    opened: list[bytes] = []
    at = start + len(quote)
    while found := _IN_FORMAT.search(data, at):
        mark, at = found[0], found.end()
        if not opened or opened[-1] == b":":
            if data.startswith(quote, found.start()):
                return found.start() + len(quote)
            if mark == b"{" and not opened and data[at : at + 1] == b"{":
                at += 1
            elif mark == b"{":
                opened.append(b"f")
            elif mark == b"}" and opened:
                opened.pop()
        elif mark in b"#'\"":
            inner = _STRING_OR_COMMENT.match(data, found.start())
            at = _end(data, inner) if inner else at
        elif mark in b"([{":
            opened.append(mark)
        elif mark in b")]}":
            opened.pop()
        elif mark == b":" and opened[-1] == b"f":
            opened[-1] = mark
    return literal.end()


def blanked(data: bytes) -> bytes:
    """Code with each byte of a comment made a space, and each of a string a quotation mark."""
    code = bytearray(data)
    for start, end in literals(data):
        code[start:end] = (b" " if data[start] == ord("#") else b"'") * (end - start)
    return bytes(code)


def spaces(text: bytes | bytearray) -> bytes:
    """As many spaces as some text has bytes, with its line breaks where they were."""
    return bytes(text).translate(_LINE_BREAKS_ONLY)


def logical_lines(code: bytes) -> Iterator[tuple[int, int | None, int]]:
    """Where each line of `blanked` code starts, has its first colon outside brackets, and ends."""
    depth, start, colon = 0, 0, None
    for match in _LINE_MARK.finditer(code):
        mark = match[0]
        depth += (mark in (b"(", b"[", b"{")) - (mark in (b")", b"]", b"}"))
        if depth <= 0 and mark == b":" and colon is None:
            colon = match.start()
        elif depth <= 0 and mark in (b"\r", b"\n", b""):
            line = code[start : match.start()]
            if line.strip():
                yield match.start() - len(line.lstrip()), colon, start + len(line.rstrip())
            depth, start, colon = 0, match.end(), None


def parses(text: bytes | bytearray) -> bool:
    """Whether the running interpreter knows the syntax of a piece of code."""
    with warnings.catch_warnings(action="ignore"):
        try:
            ast.parse(text.decode("latin-1").encode("ascii", "replace"))
        except (SyntaxError, ValueError, MemoryError):
            return False
    return True
