"""Matches a piece of C++ with holes in it, such as `$1.type().is_cuda()`, against the syntax tree.

Each word and sign of the pattern must be a token of the code, and a hole takes one whole node. So
layout and comments do not matter, and `$1` never takes half of an expression.
"""

from cudnncompat.cpp.scopes import Location, text
from cudnncompat.cpp.syntax import Node
from cudnncompat.preprocessor.tokens import Words, words


def match_around(name: Location, pattern: str) -> tuple[Location, list[Location]] | None:
    """Return the smallest node around a name that fits a pattern, and what its holes take.

    The name must be one of the pattern's own words. Holes are listed from the left.
    """
    tokens, whole = words(pattern), name.parent
    while whole and whole.node and not whole.node.has_error and whole.kind != "compound_statement":
        holes = _holes(tokens, [whole.node])
        if holes is not None:
            taken = list(map(name.at, holes))
            if not any(hole.start <= name.start < hole.end for hole in taken):
                return whole, taken
        whole = whole.parent
    return None


def _holes(tokens: Words, nodes: list[Node]) -> list[Node] | None:
    """Return the nodes that the holes take if `tokens` spell all of `nodes`, or else None."""
    if not tokens or not nodes:
        return None if tokens or nodes else []
    first, *rest = nodes
    is_hole = tokens[0].startswith("$")
    if is_hole and first.is_named and (holes := _holes(tokens[1:], rest)) is not None:
        return [first, *holes]
    if first.children:
        return _holes(tokens, [*first.children, *rest])
    own = words(text(first))
    return _holes(tokens[len(own) :], rest) if tokens[: len(own)] == own else None
