"""Code that fixes have made pointless: an empty file, function or `if`, and identical branches."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from cudnncompat.cpp import syntax
from cudnncompat.edit import Splice
from cudnncompat.languages.cpp.comparisons import Comparisons
from cudnncompat.languages.cpp.leftovers import Leftovers
from cudnncompat.languages.cpp.lowering import Lowering
from cudnncompat.languages.cpp.region import Region, Regions
from cudnncompat.languages.cpp.statements import Statements
from cudnncompat.preprocessor.tokens import Words, texts
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.rewrite.layout import Span

if TYPE_CHECKING:
    from tree_sitter import Node

_EMPTY = "this branch is now empty"
_SAME = "this branch is now the same as the one before it"


class Remnant(NamedTuple):
    """Without `splices`, what to do about it is for a person to say."""

    span: Span
    message: str
    splices: tuple[Splice, ...] = ()


def remnants(comparisons: Comparisons, before: Regions, file: Regions) -> Iterator[Remnant]:
    """Those of `file` that an earlier text of it did not have."""
    tree, old = file.tree, before.tree
    if _is_empty(tree) and not _is_empty(old):
        yield Remnant((0, 0), "this file no longer declares anything, and can probably be deleted")
    for chain in tree.chains:
        if len(chain.arms) > 1 and tree.data[chain.opener.start : chain.endif.end] not in old.data:
            arms = [_tokens(tree, (arm.directive.end, arm.closer.start)) for arm in chain.arms]
            for (one, other), arm in zip(pairwise(arms), chain.arms[1:], strict=True):
                if one and one == other:
                    yield Remnant(arm.directive.span, _SAME)
    known = {(before.head(body).strip(), old.data[slice(*body)]) for body in before.bodies}
    for body in file.bodies:
        head = file.head(body)
        if (head.strip(), tree.data[slice(*body)]) in known:
            continue
        name = re.search(rb"([\w:~]+)\s*\(", head)
        is_constructor = re.search(rb"\)\s*:", head)
        if name and not is_constructor and _tokens(tree, body) == ("{", "}"):
            at = body[0] - len(head)
            message = f"{name[1].decode('latin-1')} now does nothing"
            yield Remnant((at + name.start(1), at + name.end(1)), message)
        elif region := file.around(body[0]):
            for node in syntax.walk(region.root):
                if node.type == "if_statement" and _is_new(old, region, node):
                    yield from _of_statement(comparisons, region, node)


def _is_new(old: Tree, region: Region, node: "Node") -> bool:
    return region.tree.data[slice(*region.span(node))] not in old.data


def _of_statement(comparisons: Comparisons, region: Region, node: "Node") -> Iterator[Remnant]:
    test, then, other = map(node.child_by_field_name, ("condition", "consequence", "alternative"))
    if not test or not then or node.has_error:
        return
    tree, statements = region.tree, Statements(region)
    last = _tokens(tree, region.span(other.named_children[-1] if other else then))
    keyword = region.span((other or node).children[0])
    if last != ("{", "}"):
        if other and _tokens(tree, region.span(then)) == last:
            yield Remnant(keyword, _SAME)
    elif other:
        yield Remnant(keyword, _EMPTY, statements.without_else(node))
    else:
        gone = [region.span(test)]
        is_pure = all(map(Lowering(comparisons, region).is_pure, test.named_children))
        is_free = is_pure and not Leftovers(comparisons, region.file, gone).obstacle(gone)
        yield Remnant(
            keyword, _EMPTY, statements.take_branch(node, False, ()).splices if is_free else ()
        )


def _tokens(tree: Tree, span: Span) -> Words:
    """Less comments. `without_text` hides literals too, so those are put back."""
    start, end = span
    code = bytearray(tree.without_text[start:end])
    for first, last in tree.literals[bisect_left(tree.literals, (start,)) :]:
        if first >= end:
            break
        code[first - start : last - start] = tree.data[first:last]
    return texts(bytes(code))


def _is_empty(tree: Tree) -> bool:
    """Whether a file has nothing but includes, its guard and empty namespaces."""
    guard = tree.include_guard.directives[0] if tree.include_guard else None
    does_something = any(
        directive.name in ("define", "error") and directive is not guard
        for directive in tree.directives
    )
    rest = re.sub(rb"\bnamespace\s*[\w:]*\s*\{|[};]", b"", tree.code)
    return not does_something and not rest.strip()
