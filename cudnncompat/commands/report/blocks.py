"""The names of a file's outermost functions and classes, and the conditions in them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.cpp.braces import TopLevel
from cudnncompat.cpp.syntax import closing, flatten
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project.macro_index import MacroIndex

_ANGLES = re.compile(rb"<[^<>()]*>")
_CLASS = re.compile(rb"\b(?:class|struct)\s+(?:[A-Z_]+\s+(?!final\b)(?=\w))?(\w+)[^()]*$")
_FUNCTION = re.compile(rb"\b(?:(\w+)\s*::\s*)?~?(\w+)\s*\(")
_CONDITION = re.compile(rb"\b(?:if|while|switch)\s*\(|\bcase\s[\w:\s]+:|\?")


class FunctionOrClass(NamedTuple):
    """A function or class. A method that is defined outside its class has the class's name."""

    name: str
    start: int
    end: int


def blocks(tree: Tree, macros: MacroIndex) -> list[FunctionOrClass]:
    code = flatten(tree)
    return [
        FunctionOrClass(
            _name(code[statement.start : statement.opening]), statement.start, statement.end
        )
        for statement in TopLevel(code, macros).statements
        if statement.opening < statement.closing
    ]


def _name(head: bytes) -> str:
    count = 1
    while count:
        head, count = _ANGLES.subn(b" ", head)
    if found := _CLASS.search(head):
        return found[1].decode()
    names = [(call[1] or call[2]).decode() for call in _FUNCTION.finditer(head)]
    return next((name for name in names if not name.isupper() and name[:2] != "__"), "")


def conditions(code: bytes, block: FunctionOrClass) -> Iterator[tuple[int, int]]:
    """The spans in a block that choose between two ways."""
    for found in _CONDITION.finditer(code, block.start, block.end):
        start, end = found.span()
        if found[0].endswith(b"("):
            yield start, closing(code, end - 1)
        elif found[0] == b"?":
            yield max(code.rfind(edge, block.start, start) for edge in (b";", b"{", b"}")) + 1, end
        else:
            yield start, end
