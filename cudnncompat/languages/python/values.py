"""The values that a version takes in Python, and the operations on them. No names are resolved."""

import ast
import operator
import re
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from cudnncompat.preprocessor.expression import Node

_LARGEST = 2**60
_DOTTED = re.compile(r"(?:0|[1-9][0-9]{0,8})(?:\.(?:0|[1-9][0-9]{0,8})){0,3}")
# Without subtraction no version goes negative, where C's division and Python's differ.
ARITHMETIC: dict[type, tuple[str, Callable[[int, int], int]]] = {
    ast.Add: ("+", operator.add),
    ast.Mult: ("*", operator.mul),
    ast.FloorDiv: ("/", operator.floordiv),
    ast.Mod: ("%", operator.mod),
}


class Kind(Enum):
    """A way to write version 12.4, or a value that cannot be compared."""

    NUMBER = "12040"
    MAJOR = "12"
    COMPACT = "124"
    FLOAT = "12.4"
    TUPLE = "(12, 4)"
    LIST = "[12, 4]"
    TEXT = "'12.4'"
    ORDERED_TEXT = "'12.4' that compares as a version"
    PIECES = "['12', '4']"
    ITERATOR = "map(int, ['12', '4'])"
    VERSION = "Version('12.4')"
    RECORD = "an object with fields"
    UNKNOWN = "anything"
    ERROR = "an exception"


class Parts(NamedTuple):
    """A version that is no plain integer. A float has one item, in hundredths.

    With `is_open`, the real value may have fewer or more items than these. With
    `is_suffixed` it may be a pre-release, which sorts before them, or a local build, which sorts
    after them.
    """

    kind: Kind
    items: tuple[Node, ...] = ()
    is_open: bool = False
    fields: tuple[str, ...] = ()
    is_suffixed: bool = False


Value = Node | Parts | None
UNKNOWN, ERROR = Parts(Kind.UNKNOWN), Parts(Kind.ERROR)
_NUMBERS = (Kind.TUPLE, Kind.LIST, Kind.ITERATOR)


def number(value: int) -> Node:
    return Node("number", value=value)


def integer(node: ast.expr | None) -> int | None:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return None if (inner := integer(node.operand)) is None else -inner
    value = node.value if isinstance(node, ast.Constant) else None
    return value if type(value) is int and value < _LARGEST else None


def literal(node: ast.expr) -> Value:
    """The value of None, a number, a dotted string, or a tuple or list of integers."""
    if (whole := integer(node)) is not None:
        return number(whole)
    if isinstance(node, ast.Tuple | ast.List):
        return sequence(node, *map(literal, node.elts))
    value = node.value if isinstance(node, ast.Constant) else ...
    if isinstance(value, float) and re.fullmatch(r"\d{1,6}\.\d\d?", repr(value)):
        return Parts(Kind.FLOAT, (number(round(value * 100)),))
    if isinstance(value, str) and _DOTTED.fullmatch(value):
        return Parts(Kind.TEXT, tuple(number(int(part)) for part in value.split(".")))
    return None if value is None else UNKNOWN


def sequence(node: ast.Tuple | ast.List, *items: Value) -> Value:
    numbers = tuple(item for item in items if isinstance(item, Node))
    kind = Kind.TUPLE if isinstance(node, ast.Tuple) else Kind.LIST
    return Parts(kind, numbers) if 0 < len(numbers) == len(items) <= 4 else UNKNOWN


def kind_of(value: Value) -> Kind:
    """How a constant is written, which tells what a project's own getter gives."""
    if isinstance(value, Node) and 1 < value.value < 200:
        return Kind.MAJOR if value.value < 20 else Kind.COMPACT
    return value.kind if isinstance(value, Parts) and value.items else Kind.NUMBER


def written_as(kind: Kind, items: tuple[Node, ...], is_open: bool = False) -> Value:
    """A version's parts in one of the ways to write them."""
    major, minor = (*items, number(0))[:2]
    if kind is Kind.MAJOR:
        return major
    if kind is Kind.COMPACT:
        return Node("+", (Node("*", (major, number(10))), minor))
    if kind is Kind.FLOAT:
        # float("12.10") is 12.1.
        tenths = Node("<", (minor, number(10))), Node("*", (minor, number(10))), minor
        return Parts(kind, (Node("+", (Node("*", (major, number(100))), Node("?:", tenths))),))
    return Parts(kind, items, is_open)


def convert(function: str, value: Value) -> Value:
    """The result of `int`, `float`, `tuple`, `list`, `Version`, `split`, or `map` with `int`.

    "public" cuts off the `+cpu` of a local build, and "loose" is `LooseVersion`.
    """
    if isinstance(value, Node):
        return value if function == "int" else UNKNOWN
    if value is None or value is ERROR:
        return ERROR
    kind, items = Kind.TEXT if value.kind is Kind.ORDERED_TEXT else value.kind, value.items
    if kind is Kind.TEXT and function == "public":
        return value._replace(kind=kind)
    if kind is Kind.TEXT and function == "loose":
        # It puts 12.4 before 12.4.0, so a tie is as open as with a suffix.
        return value._replace(kind=Kind.VERSION, is_suffixed=True)
    if value.is_suffixed and function not in ("split", "Version"):
        return UNKNOWN
    if kind is Kind.TEXT and function == "int" and len(items) == 1:
        return items[0]
    if kind is Kind.TEXT and function == "float" and len(items) <= 2:
        return written_as(Kind.FLOAT, items)
    if kind is Kind.TEXT and function in ("split", "Version"):
        return value._replace(kind=Kind.PIECES if function == "split" else Kind.VERSION)
    if function == "map" and kind in (Kind.PIECES, *_NUMBERS):
        return value._replace(kind=Kind.ITERATOR)
    if function in ("tuple", "list") and kind in _NUMBERS:
        return value._replace(kind=Kind[function.upper()])
    return UNKNOWN


def pick(value: Value, index: int | slice) -> Value:
    """An item or a slice, also of what is being unpacked."""
    if value is None or value is ERROR:
        return ERROR
    if isinstance(value, Node) or value.kind not in (Kind.PIECES, *_NUMBERS):
        return UNKNOWN
    if value.is_suffixed:
        # Only the pieces before the last are sure to be numbers.
        stop = index.stop if isinstance(index, slice) else index + 1
        if stop is None or not 0 < stop < len(value.items):
            return UNKNOWN
        value = value._replace(is_suffixed=False)
    if isinstance(index, slice):
        if min(index.start or 0, index.stop or 0) < 0 or not value.items[index]:
            return UNKNOWN
        is_open = value.is_open and (index.stop is None or index.stop > 2)
        return value._replace(items=value.items[index], is_open=is_open)
    if not 0 <= index < len(value.items):
        return UNKNOWN
    item = value.items[index]
    return Parts(Kind.TEXT, (item,)) if value.kind is Kind.PIECES else item


def field(value: Value, name: str) -> Value:
    if value is None or value is ERROR:
        return ERROR
    if isinstance(value, Node):
        return UNKNOWN
    if value.kind is Kind.VERSION and name == "release":
        return value._replace(kind=Kind.TUPLE, is_suffixed=False)
    if value.kind is Kind.VERSION and name == "base_version":
        return value._replace(kind=Kind.TEXT, is_suffixed=False)
    fields = ("major", "minor", "micro") if value.kind is Kind.VERSION else value.fields
    return dict(zip(fields, value.items, strict=False)).get(name, UNKNOWN)


def arithmetic(kind: type, left: Value, right: Value) -> Value:
    op, apply = ARITHMETIC[kind]
    if ERROR in (left, right):
        return ERROR
    if not isinstance(left, Node) or not isinstance(right, Node):
        return UNKNOWN
    if op in "/%" and (right.op != "number" or right.value <= 0):
        return UNKNOWN
    if left.op == right.op == "number":
        value = apply(left.value, right.value)
        return number(value) if abs(value) < _LARGEST else UNKNOWN
    node = Node(op, (left, right))
    return UNKNOWN if min(left.value, right.value) < 0 or len(node.walk()) > 30 else node


def comparison(left: Node | Parts, op: str, right: Node | Parts, tie: bool) -> Node | None:
    """A comparison as an expression for the solver, or None if it cannot be one.

    `tie` is the result to assume where the numbers are equal and a suffix decides.
    """
    if isinstance(left, Node) and isinstance(right, Node):
        return Node(op, (left, right))
    left, right = (
        Parts(Kind.FLOAT, (Node("*", (side, number(100))),)) if isinstance(side, Node) else side
        for side in (left, right)
    )
    parsed = (Kind.ORDERED_TEXT, Kind.TEXT, Kind.TUPLE, Kind.LIST, Kind.VERSION)
    if Kind.ORDERED_TEXT in (left.kind, right.kind) and {left.kind, right.kind} <= {*parsed}:
        left, right = (side._replace(kind=Kind.VERSION) for side in (left, right))
    ordered = (Kind.TUPLE, Kind.LIST, Kind.VERSION, Kind.FLOAT)
    # Strings are ordered by character, so only their equality says anything about versions.
    is_plain = left.kind is Kind.TEXT and op in ("==", "!=") and not (left.is_open or right.is_open)
    if left.kind is not right.kind or not (left.kind in ordered or is_plain):
        return None
    a, b = left.items, right.items
    if left.is_open or right.is_open:
        # Taken to have as many parts as what it is compared with.
        a, b = (a[: max(len(b), 2)], b) if left.is_open else (a, b[: max(len(a), 2)])
    if left.kind is Kind.VERSION:
        a, b = (*a, *[number(0)] * (len(b) - len(a))), (*b, *[number(0)] * (len(a) - len(b)))
    # Sequences compare by their first items that differ, and failing that by length.
    result = Node(op, (number(len(a)), number(len(b))))
    result = number(tie) if left.is_suffixed or right.is_suffixed else result
    for pair in reversed(list(zip(a, b, strict=False))):
        result = Node("?:", (Node("==", pair), result, Node(op, pair)))
    return result
