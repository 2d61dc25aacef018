"""What a variable or an argument may hold, over all builds at once."""

import posixpath
import re
from collections.abc import Iterable
from itertools import compress, count, product
from math import prod
from operator import is_not
from typing import NamedTuple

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
    """Return the items, each present only where `condition` holds too."""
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
    if then is otherwise or test is ALWAYS or test is NEVER:
        return otherwise if test is NEVER else then
    shared = 0
    if not (then.is_scalar or otherwise.is_scalar):
        differing = compress(count(), map(is_not, then.items, otherwise.items))
        shared = next(differing, min(len(then.items), len(otherwise.items)))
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


def concatenated(values: list[Value], origin: Origin) -> tuple[Item, ...]:
    """Join scalars into one text, once for each combination of their alternatives."""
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


def located(folder: str, text: str) -> str:
    """Make a path absolute. One that starts with a symbol is taken to be so already."""
    is_absolute = text.startswith(("/", "${")) or text[1:3] == ":/"
    path = posixpath.normpath(text if is_absolute else f"{folder}/{text}")
    return text if is_known(path) and not is_known(text) else path
