"""The arguments of `if()` as a tree."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cudnncompat.build.cmake.syntax import MAX_DEPTH, Argument


class Expression(NamedTuple):
    """`op` is and, or, not, group or leaf. A leaf, such as `A LESS 3`, has `arguments`."""

    op: str
    start: int
    end: int
    operands: tuple["Expression", ...] = ()
    arguments: tuple[Argument, ...] = ()

    def leaves(self) -> Iterator["Expression"]:
        if self.op == "leaf":
            yield self
        for operand in self.operands:
            yield from operand.leaves()


def parse_condition(arguments: Sequence[Argument], depth: int = 0) -> Expression:
    """What has no plain meaning is one leaf.

    AND does not bind tighter than OR. From four operands on, CMake pairs them up rather than
    reading from the left, so such a mixture without parentheses is one leaf too.
    """
    if not arguments:
        return Expression("leaf", 0, 0)
    start, end = arguments[0].start, arguments[-1].end
    leaf = Expression("leaf", start, end, (), tuple(arguments))
    outside = list(_outside_parentheses(arguments))
    joints = [at for at in outside if _keyword(arguments[at]) in ("AND", "OR")]
    words = [arguments[at].text for at in joints]
    if len(set(words)) > 1:
        joints = joints[-1:] if len(joints) == 2 else []
    parts = [
        arguments[before + 1 : after]
        for before, after in zip([-1, *joints], [*joints, len(arguments)], strict=True)
    ]
    if depth > MAX_DEPTH or (words and not (joints and all(parts))):
        return leaf
    if joints:
        op = words[-1].lower()
    elif _keyword(arguments[0]) == "NOT" and arguments[1:] and _keyword(arguments[1]) != "NOT":
        op, parts = "not", [arguments[1:]]
    elif outside == [len(arguments) - 1] and len(arguments) > 2:
        op, parts = "group", [arguments[1:-1]]
    else:
        return leaf
    return Expression(op, start, end, tuple(parse_condition(part, depth + 1) for part in parts))


def _keyword(argument: Argument) -> str:
    return argument.text if argument.kind == "unquoted" else ""


def _outside_parentheses(arguments: Sequence[Argument]) -> Iterator[int]:
    """The indexes of the arguments after which no parenthesis is open."""
    depth = 0
    for at, argument in enumerate(arguments):
        if argument.kind == "parenthesis":
            depth += 1 if argument.text == "(" else -1
        if not depth:
            yield at
