"""Rewrites the syntax of newer Pythons as 3.11's, with every other byte in its place.

That is 3.12's type parameters, `type` statements and nested f-strings, 3.13's defaults for type
parameters, and 3.14's template strings and `except` without parentheses.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.languages.python import lexer
from cudnncompat.text import words_in

_GENERIC = re.compile(rb"\b(?:def|class)\s+[\w\x80-\xff]+\s*(?=\[)")
_ALIAS = re.compile(rb"(?m)(?:^|[;:])[ \t]*(type[ \t]+([\w\x80-\xff]+))[ \t]*(?=[\[=])")


class PythonView(NamedTuple):
    """Text that `ast` can read, and the names that the parts which it leaves out may use."""

    data: bytes
    hidden: set[str]


def as_older_python(data: bytes) -> PythonView:
    view, code = bytearray(data), lexer.blanked(data)
    hidden: set[str] = set()

    def mask(start: int, end: int, head: bytes, tail: bytes = b"") -> None:
        hidden.update(words_in(data[start:end]))
        blank = lexer.spaces(data[start:end])
        view[start:end] = head + blank[len(head) : len(blank) - len(tail)] + tail

    for quote, end in lexer.literals(data):
        if prefix := lexer.format_prefix(data, quote):
            start = quote - len(prefix)
            view[start:quote] = prefix.lower().replace(b"t", b"f")
            if not lexer.parses(view[start:end]):
                hidden.update(words_in(data[quote:end]))
                view[start:end] = _opaque_string(data[start:end])
    for found in _GENERIC.finditer(code):
        end = _closing(code, found.end())
        rest = code[end:].lstrip(b" \t")
        if rest.startswith(b"("):
            mask(found.end(), len(code) - len(rest) + 1, b"(")
        elif end > found.end():
            mask(found.end(), end, b"(", b")")
    for found in _ALIAS.finditer(code):
        end = max(found.end(1), _closing(code, found.end()))
        mask(found.start(1), end, b"(" + found[2], b")")
    for start, colon, _ in lexer.logical_lines(code):
        if colon and code.startswith((b"except ", b"except*"), start):
            for at, depth in _depths(code, start, colon):
                view[at] = ord("|") if code[at] == ord(",") and not depth else view[at]
    return PythonView(bytes(view), hidden)


def _opaque_string(literal: bytes) -> bytes:
    """An f-string of the same shape, which calls a function and so may do anything."""
    first, *others = lexer.spaces(literal).splitlines(keepends=True)
    head = b'f"{_()}' if len(first.rstrip(b"\r\n")) > 7 else b'f"'
    lines = [head + first[len(head) :], *others]
    for index, line in enumerate(lines[:-1]):
        width = len(line.rstrip(b"\r\n"))
        lines[index] = line[: width - 1] + b"\\" + line[width:] if width else line
    # An empty line has no room for a backslash, but three quotes need none.
    if not all(line.rstrip(b"\r\n") for line in lines):
        return b'"""' + lexer.spaces(literal)[3:-3] + b'"""'
    return b"".join(lines)[:-1] + b'"'


def _depths(code: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Each offset, with the number of brackets that are open after it."""
    depth = 0
    for at in range(start, end):
        depth += (code[at] in b"([{") - (code[at] in b")]}")
        yield at, depth


def _closing(code: bytes, start: int) -> int:
    """Just past the square brackets that open at an offset; that offset if none do."""
    inside = _depths(code, start, len(code)) if code[start] == ord("[") else ()
    return next((at + 1 for at, depth in inside if not depth), start)
