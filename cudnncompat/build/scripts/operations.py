"""Python's operators and methods, on values that may differ from build to build.

A string, number or path is a scalar, and `None` and `False` are the empty text. Lists are flat.
A dictionary is a list whose items are present only where a lookup has their key.
"""

import ast
import posixpath
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import product
from math import prod

from cudnncompat.build.cmake.generator import LANGUAGE
from cudnncompat.build.conditions import (
    ALWAYS,
    NEVER,
    Condition,
    and_,
    assuming,
    atom,
    atoms,
    decided,
    given,
    is_known,
    not_,
    or_,
    symbol_name,
)
from cudnncompat.build.defaults import defaults, kind_of
from cudnncompat.build.values import Item, Value, computed, listed, merged, scalar, under, unknown

NONE, TRUE = scalar(""), scalar("TRUE")
_MAX_COMBINATIONS = 64
_MAX_NAME = 200
_ORDERS = {ast.Lt: "LESS", ast.LtE: "LESS_EQUAL", ast.Gt: "GREATER", ast.GtE: "GREATER_EQUAL"}
# Functions and methods of known texts.
_ON_TEXT: dict[str, Callable[..., object]] = {
    **{name: getattr(str, name) for name in ("lower", "upper", "strip", "replace", "endswith")},
    **{name: getattr(posixpath, name) for name in ("dirname", "basename", "normpath")},
    "parent": posixpath.dirname,
    "name": posixpath.basename,
    "suffix": lambda path: posixpath.splitext(path)[1],
}


@lru_cache(maxsize=4096)
def symbol(name: str) -> Value:
    """Return what a name from outside stands for, such as `sys.platform`."""
    name = "".join(c for c in name[:_MAX_NAME] if c.isalnum() or c in "_.()-")
    return scalar(f"${{{kind_of(name, 'python', 'systems') or name}#}}")


def flat(values: Iterable[Value]) -> Value:
    return Value(tuple(item for value in values for item in value.items if item.text))


def boolean(condition: Condition) -> Value:
    return merged(condition, TRUE, NONE)


def truth(value: Value) -> Condition:
    return or_(
        *(
            and_(item.condition, atom("TRUE", item.text) if symbol_name(item.text) else ALWAYS)
            for item in value.items
            if item.text
        )
    )


def applied(function: Callable[..., object], *values: Value) -> Value:
    """Call a function of texts on each combination of the alternatives of some scalars."""
    is_small = prod(len(value.items) for value in values) <= _MAX_COMBINATIONS
    if not (is_small and all(value.is_scalar for value in values)):
        return computed()
    items = []
    for parts in product(*(value.items for value in values)):
        result = function(*(part.text for part in parts))
        text = "TRUE" * result if isinstance(result, bool) else str(result)
        origins = tuple(origin for part in parts for origin in part.origins)[:8]
        items.append(Item(text, and_(*(part.condition for part in parts)), origins))
    return Value(tuple(items), True) if all(len(i.text) < 4000 for i in items) else computed()


def joined(*values: Value, separator: str = "") -> Value:
    return applied(lambda *texts: separator.join(texts), *values)


def on_text(name: str, *values: Value) -> Value | None:
    """Return the result of a function such as `lower` or `dirname`, if its texts are known."""
    if name in _ON_TEXT and all(is_known(item.text) for value in values for item in value.items):
        try:
            return applied(_ON_TEXT[name], *values)
        except TypeError:
            return computed()
    return None


def matching_text(value: Value, parts: Value, prefix: str = "") -> Condition:
    """Where a text holds one of some parts. With the `prefix` ^, where it starts with one."""

    def test(text: str, part: str) -> Condition:
        if is_known(text + part):
            return ALWAYS if (text.startswith(part) if prefix else part in text) else NEVER
        return atom("MATCHES", text, prefix + part) if part.isalnum() else unknown()

    return _any_pair(value, parts, test)


def compared(operator: ast.cmpop, left: Value, right: Value) -> Condition:
    if isinstance(operator, ast.In | ast.NotIn) and right.is_scalar:
        holds = matching_text(right, left)
    elif isinstance(operator, ast.In | ast.NotIn) or (left.is_scalar and right.is_scalar):
        order = _ORDERS.get(type(operator))

        def test(one: str, other: str) -> Condition:
            if order:
                return decided("VERSION_" + order, one, other)
            if "" in (one, other) and symbol_name(one + other):
                return not_(atom("TRUE", one + other))
            return decided("STREQUAL", one, other)

        holds = _any_pair(left, right, test)
    elif (
        left.is_scalar
        and type(operator) in _ORDERS
        and all(item.text.isdecimal() for item in right.items)
    ):
        return compared(operator, left, scalar(".".join(item.text for item in right.items)))
    else:
        return unknown()
    return not_(holds) if isinstance(operator, ast.NotIn | ast.NotEq | ast.IsNot) else holds


def _any_pair(left: Value, right: Value, test: Callable[[str, str], Condition]) -> Condition:
    if not left.is_scalar or len(left.items) * len(right.items) > _MAX_COMBINATIONS**2:
        return unknown()
    pairs = product(left.items, right.items)
    return or_(*(and_(a.condition, b.condition, test(a.text, b.text)) for a, b in pairs))


def without(value: Value, removed: Value) -> Value:
    kept = (under(not_(_is_among(item, removed)), [item]) for item in value.items)
    return Value(tuple(item for items in kept for item in items))


def _is_among(item: Item, others: Value) -> Condition:
    return or_(*(other.condition for other in others.items if other.text == item.text))


def has_key(key: str) -> Condition:
    """Where a lookup is for this key. Keys that name a compiler stand for its language."""
    if language := defaults()["python"]["languages"].get(key):
        is_cuda = atom("STREQUAL", f"${{{LANGUAGE}}}", "CUDA")
        return is_cuda if language == "CUDA" else not_(is_cuda)
    return atom("STREQUAL", "${key}", key)


def is_keyed(item: Item) -> bool:
    """Whether an item is one of a dictionary."""
    return any(test.left in ("${key}", f"${{{LANGUAGE}}}") for test in atoms(item.condition))


def keys_of(item: Item) -> list[str]:
    """Return the keys under which an item is in a dictionary, less those that name a compiler."""
    return [test.right for test in atoms(item.condition) if test.left == "${key}"]


def looked_up(table: Value, key: str) -> Value:
    language = defaults()["python"]["languages"].get(key)
    known = given({LANGUAGE: language} if language else {"key": key})
    pairs = ((item, assuming(item.condition, known)) for item in table.items)
    # An item that no key selects is one of a plain list, and lists are not indexed.
    found = [(item, where) for item, where in pairs if where is not NEVER]
    if any(where is item.condition for item, where in found):
        return computed()
    items = [item._replace(condition=where) for item, where in found]
    return listed(items) if len(items) == 1 and not language else Value(tuple(items))
