"""Cuts a C++ file into function bodies and declarations, so that each can be parsed by itself."""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

from cudnncompat.cpp import syntax
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project.macro_index import MacroIndex
from cudnncompat.rewrite.layout import Span, Text

if TYPE_CHECKING:
    from tree_sitter import Node

_BEFORE_A_BODY = re.compile(
    rb"[)}\]](?:\s*(?:const|noexcept|override|final|mutable|try|->[^;{}]*))*\s*\Z"
)
# clang's default limit for brackets. Climbing a much deeper parse tree takes quadratic time.
_MAX_NESTING = 256
_MAX_DEPTH = 4 * _MAX_NESTING
_LONGEST_STATEMENT = 4000


def statement_start(code: bytes, at: int) -> int:
    return max(code.rfind(mark, max(at - _LONGEST_STATEMENT, 0), at) for mark in b";{}") + 1


class Regions:
    """One file. `flat` is its text as `syntax.flatten` gives it."""

    def __init__(self, tree: Tree, macros: MacroIndex, text: Text) -> None:
        self.tree = tree
        self.macros = macros
        self.text = text
        self.flat = syntax.flatten(tree)

    @cached_property
    def bodies(self) -> list[Span]:
        """Of the outermost functions and lambdas, in order."""
        flat, found, at = self.flat, [], 0
        while (start := flat.find(b"{", at)) >= 0:
            at = start + 1
            if _BEFORE_A_BODY.search(flat, max(start - 200, 0), start):
                found.append((start, at := syntax.closing(flat, start)))
        return found

    def body_at(self, at: int) -> Span | None:
        index = bisect_right(self.bodies, at, key=lambda body: body[0])
        return self.bodies[index - 1] if index and at < self.bodies[index - 1][1] else None

    def head(self, body: Span) -> bytes:
        """What comes before a function's body: its return type, name and parameters."""
        return self.flat[statement_start(self.flat, body[0]) : body[0]]

    def around(self, at: int) -> "Region | None":
        """The function body or else the declaration at an offset; None if it nests too deep."""
        flat = self.flat
        span = self.body_at(at) or (statement_start(flat, at), flat.find(b";", at) + 1 or len(flat))
        region = self._parsed(span)
        return region if region and len(region.above(at)) < _MAX_DEPTH else None

    @memoized
    def _parsed(self, span: Span) -> "Region | None":
        brackets = re.findall(rb"[{}()]", self.flat[slice(*span)])
        depths = accumulate(1 if bracket in b"{(" else -1 for bracket in brackets)
        return Region(self, span) if max(depths, default=0) <= _MAX_NESTING else None


class Region:
    """A parsed function body or declaration. Offsets here are the file's, and a node's are not."""

    def __init__(self, file: Regions, span: Span) -> None:
        self.file = file
        self.tree = file.tree
        self.flat = file.flat
        self.macros = file.macros
        self.text = file.text
        self.start, self.end = span
        self.is_body = file.body_at(self.start) == span
        self.head = file.head(span) if self.is_body else b""
        self.root = syntax.parse(self.flat[self.start : self.end], self.macros).root

    def span(self, node: "Node") -> Span:
        return self.start + node.start_byte, self.start + node.end_byte

    def code(self, node: "Node") -> bytes:
        return self.flat[slice(*self.span(node))]

    def spelling(self, node: "Node | None") -> str:
        return self.code(node).decode("latin-1") if node else ""

    def is_built_with(self, first: int, later: int) -> bool:
        """Whether every build that compiles a later offset compiles the first."""
        arm, here = self.tree.arm_at(first), self.tree.arm_at(later)
        return not arm or bool(here and arm in here.outwards())

    def above(self, at: int) -> list["Node"]:
        """The nodes that hold an offset, from the innermost, and no more than the limit."""
        leaf, path = self.node_at(at, at + 1) if at >= self.start else self.root, [self.root]
        while path[-1] != leaf and (child := path[-1].child_with_descendant(leaf)):
            path.append(child)
        return path[::-1][:_MAX_DEPTH]

    def node_at(self, start: int, end: int) -> "Node":
        root = self.root
        return root.descendant_for_byte_range(start - self.start, end - self.start) or root
