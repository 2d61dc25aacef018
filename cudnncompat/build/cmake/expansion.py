"""Replaces the escapes and variable references in the arguments of CMake commands."""

import re
from collections.abc import Callable

from cudnncompat.build.cmake.syntax import Argument
from cudnncompat.build.conditions import ANYTHING, is_known
from cudnncompat.build.values import Item, Origin, Value, computed, concatenated, listed, scalar

_TOKEN = re.compile(r"(\\\r?\n|\\.|\$(?:ENV|CACHE)?\{|\})", re.DOTALL)
_ESCAPES = {"\\t": "\t", "\\r": "\r", "\\n": "\n", "\\\n": "", "\\\r\n": ""}


def expand(argument: Argument, path: str, lookup: Callable[[str], Value]) -> Value:
    """An argument with its escapes and variable references replaced."""
    text, origin = argument.text, Origin(path, argument.start, argument.end)
    if argument.kind == "bracket" or not ("$" in text or "\\" in text):
        return _split(scalar(text, origin))
    if text[:2] == "${" and text[-1] == "}" and text[2:-1].isidentifier():
        return lookup(text[2:-1])
    # One level for each reference that is open, with the token that opened it.
    levels: list[tuple[str, list[str | Value]]] = [("", [])]
    for at, token in enumerate(_TOKEN.split(text)):
        if at % 2 and token[0] == "$":
            levels.append((token, []))
        elif at % 2 and token == "}" and len(levels) > 1:
            opener, pieces = levels.pop()
            prefix = "" if opener == "${" else opener[1:-1] + ":"
            levels[-1][1].append(_referred(prefix, pieces, lookup))
        elif token:
            levels[-1][1].append(_ESCAPES.get(token, token[-1]) if at % 2 else token)
    return _split(_joined(levels[0][1], origin)) if len(levels) == 1 else computed()


def _referred(prefix: str, pieces: list[str | Value], lookup: Callable[[str], Value]) -> Value:
    texts = [piece if isinstance(piece, str) else piece.text for piece in pieces]
    name = "".join(ANYTHING if text is None else text for text in texts)
    return lookup(prefix + name) if is_known(name) else computed()


def _split(value: Value) -> Value:
    if not any(";" in item.text for item in value.items):
        return value
    parts = (item._replace(text=part) for item in value.items for part in item.text.split(";"))
    return Value(tuple(parts))


def _joined(pieces: list[str | Value], origin: Origin) -> Value:
    """Pieces side by side. A list between spaces, as in a string of flags, stays a list."""
    if len(pieces) == 1 and isinstance(pieces[0], Value):
        return pieces[0]
    items: list[Item] = []
    run: list[Value] = []
    for at, piece in enumerate(pieces):
        if isinstance(piece, str):
            run.append(scalar(piece))
        elif (piece.text is None or not is_known(piece.text)) and _stands_apart(pieces, at):
            items += (*concatenated(run, origin), *piece.items)
            run = []
        else:
            run.append(piece if piece.is_scalar else computed())
    if not items:
        return Value(concatenated(run, origin), True)
    return Value(listed((*items, *concatenated(run, origin))).items)


def _stands_apart(pieces: list[str | Value], at: int) -> bool:
    before = pieces[at - 1] if at else " "
    after = pieces[at + 1] if at + 1 < len(pieces) else " "
    return (
        isinstance(before, str)
        and isinstance(after, str)
        and before.endswith((" ", ";", ">:"))
        and after.startswith((" ", ";", ">"))
    )
