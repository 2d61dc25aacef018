"""What a variable or an argument may hold, over all builds at once."""

import re
from collections.abc import Callable, Iterable
from itertools import product
from math import prod
from typing import NamedTuple

from cudnncompat.build.cmake.syntax import Argument
from cudnncompat.build.conditions import (
    ALWAYS,
    ANYTHING,
    NEVER,
    Condition,
    and_,
    atom,
    choose,
    is_known,
    or_,
    serial,
)

_MAX_ALTERNATIVES = 16
_MAX_VAGUE = 6
_MAX_ITEMS = 20_000
_MAX_TEXT = 4000
_TOKEN = re.compile(r"(\\\r?\n|\\.|\$(?:ENV|CACHE)?\{|\})", re.DOTALL)
_ESCAPES = {"\\t": "\t", "\\r": "\r", "\\n": "\n", "\\\n": "", "\\\r\n": ""}
_SYMBOLS = re.compile(r"(?:\$\{(?![^}]*BINARY_DIR)[^}]*\})+")


class Origin(NamedTuple):
    """The bytes of an argument or a command."""

    path: str
    start: int
    end: int


class Item(NamedTuple):
    """An element of a list, which is there where `condition` holds.

    `text` may have symbols in it, as an `Atom` does. `origins` are the arguments that spelt it.
    """

    text: str
    condition: Condition = ALWAYS
    origins: tuple[Origin, ...] = ()


class Value(NamedTuple):
    """A list. If `is_scalar`, exactly one item is there in each build, and it is the whole."""

    items: tuple[Item, ...]
    is_scalar: bool = False

    @property
    def text(self) -> str | None:
        """The whole, if it is the same in every build."""
        return self.items[0].text if self.is_scalar and len(self.items) == 1 else None


def scalar(text: str, *origins: Origin) -> Value:
    return Value((Item(text, ALWAYS, origins),), True)


def initial(name: str) -> Value:
    return scalar(f"${{{name}}}")


def computed(name: str = "") -> Value:
    """A value of which nothing is known."""
    return initial(f"{name}#{next(serial)}")


def unknown() -> Condition:
    return atom("TRUE", computed().items[0].text)


def listed(items: Iterable[Item]) -> Value:
    """A list. Items that differ only in what is unknown about them become one."""
    kept = tuple(items) or (Item(""),)
    if len(kept) == 1:
        return Value(kept, kept[0].condition is ALWAYS)
    vague = [item.text for item in kept if "${" in item.text]
    if len(vague) > _MAX_VAGUE:
        shapes = dict.fromkeys(_SYMBOLS.sub(ANYTHING, text) for text in vague)
        known = (item for item in kept if "${" not in item.text)
        kept = (*known, *(Item(text, unknown()) for text in [*shapes][:_MAX_ITEMS]))
    return Value(kept) if len(kept) <= _MAX_ITEMS else computed()


def under(condition: Condition, items: Iterable[Item]) -> list[Item]:
    """The items, where they are there only if a condition holds too."""
    if condition is ALWAYS:
        return list(items)
    narrowed: dict[Condition, Condition] = {}
    kept = []
    for text, own, origins in items:
        both = narrowed.get(own) or narrowed.setdefault(own, and_(condition, own))
        if both is not NEVER:
            kept.append(Item(text, both, origins))
    return kept


def merged(test: Condition, then: Value, otherwise: Value) -> Value:
    """The value after an `if`. What both sides kept stays as it was, so conditions stay small."""
    if then is otherwise:
        return then
    shared = 0
    if not (then.is_scalar or otherwise.is_scalar):
        pairs = enumerate(zip(then.items, otherwise.items, strict=False))
        shortest = min(len(then.items), len(otherwise.items))
        shared = next((at for at, (one, other) in pairs if one is not other), shortest)
    sides: dict[tuple[str, tuple[Origin, ...]], list[Condition]] = {}
    for side, value in ((1, otherwise), (0, then)):
        for text, condition, origins in value.items[shared:]:
            pair = sides.setdefault((text, origins), [NEVER, NEVER])
            pair[side] = condition if pair[side] is NEVER else or_(pair[side], condition)
    chosen = {pair: choose(test, *pair) for pair in {(a, b) for a, b in sides.values()}}
    items = (
        *then.items[:shared],
        *(Item(text, chosen[a, b], at) for (text, at), (a, b) in sides.items()),
    )
    if then.is_scalar and otherwise.is_scalar and len(items) <= _MAX_ALTERNATIVES:
        return Value(items, True)
    return Value(listed(items).items)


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
            items += (*_concatenated(run, origin), *piece.items)
            run = []
        else:
            run.append(piece if piece.is_scalar else computed())
    if not items:
        return Value(_concatenated(run, origin), True)
    return Value(listed((*items, *_concatenated(run, origin))).items)


def _stands_apart(pieces: list[str | Value], at: int) -> bool:
    before = pieces[at - 1] if at else " "
    after = pieces[at + 1] if at + 1 < len(pieces) else " "
    return (
        isinstance(before, str)
        and isinstance(after, str)
        and before.endswith((" ", ";", ">:"))
        and after.startswith((" ", ";", ">"))
    )


def _concatenated(values: list[Value], origin: Origin) -> tuple[Item, ...]:
    if prod(len(value.items) for value in values) > _MAX_ALTERNATIVES:
        values = [value if len(value.items) == 1 else computed() for value in values]
    items = []
    for parts in product(*(value.items for value in values)):
        text = "".join(part.text for part in parts)
        origins = dict.fromkeys((origin, *(place for part in parts for place in part.origins)))
        if len(text) > _MAX_TEXT:
            return computed().items
        items.append(Item(text, and_(*(part.condition for part in parts)), tuple(origins)[:8]))
    return tuple(items)
