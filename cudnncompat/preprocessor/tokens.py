"""The tokens of one directive, each with its place in the file."""

import re
from bisect import bisect_left, bisect_right
from functools import lru_cache
from typing import NamedTuple

from cudnncompat.preprocessor.lexer import SPLICE

# Bytes are read as Latin-1, so that an index in the text is an offset in the file.
_TOKEN = re.compile(
    r"""(?:u8|[uUL])?(?:"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?)"""
    r"|\.?[0-9](?:[eEpP][-+]|[\w.]|'\w)*"
    r"|[\w$\x80-\xff]+"
    r"|/\*.*?\*/|//[^\r\n]*"
    r"|&&|\|\||<<|>>|[<>=!]=|\+\+|--|\#\#|\.\.\.|\S",
    re.ASCII | re.DOTALL,
)
_SPLICE = re.compile(SPLICE)
_TAKES_HEADER = ("__has_include", "__has_include_next")

Words = tuple[str, ...]


class Token(NamedTuple):
    """A token's text, and its bytes in the file."""

    text: str
    start: int
    end: int


def is_name(text: str) -> bool:
    first = text[0]
    return (first.isalpha() or first in "_$" or first >= "\x80") and text[-1] not in "'\""


def is_comment(text: str) -> bool:
    return text.startswith(("//", "/*"))


def words(text: str) -> Words:
    """The tokens of text that comes from no file, or whose places do not matter."""
    return texts(text.encode("utf-8", "surrogateescape"))


@lru_cache(maxsize=4096)
def texts(data: bytes) -> Words:
    """The tokens alone, less comments."""
    is_plain = b"\\" not in data and b"include" not in data and b"import" not in data
    found = (
        _TOKEN.findall(data.decode("latin-1"))
        if is_plain
        else [token.text for token in tokenize(data, 0, len(data))]
    )
    return tuple([text for text in found if not is_comment(text)] if b"/" in data else found)


def tokenize(data: bytes, start: int, end: int) -> list[Token]:
    """Tokens and comments. A token that a line splice cuts in two is read whole."""
    piece = data[start:end]
    joins: list[int] = []
    shifts = [start]
    if b"\\" in piece:
        for splice in _SPLICE.finditer(piece):
            joins.append(splice.start() - (shifts[-1] - start))
            shifts.append(shifts[-1] + len(splice[0]))
        piece = _SPLICE.sub(b"", piece)
    text = piece.decode("latin-1")
    tokens: list[Token] = []
    position = 0
    while match := _TOKEN.search(text, position):
        first, position = match.span()
        if text[first] == "<" and _header_follows(tokens):
            position = text.find(">", first) + 1 or position
        if joins:
            before, after = shifts[bisect_right(joins, first)], shifts[bisect_left(joins, position)]
        else:
            before = after = start
        tokens.append(Token(text[first:position], first + before, position + after))
    return tokens


def _header_follows(tokens: list[Token]) -> bool:
    if len(tokens) == 1:
        return tokens[0].text in ("include", "include_next", "import")
    return len(tokens) > 1 and tokens[-1].text == "(" and tokens[-2].text in _TAKES_HEADER
