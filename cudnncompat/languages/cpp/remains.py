"""Code that fixes have made pointless: an empty file, function or `if`, and identical branches."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cudnncompat.cpp.bodies import changed_bodies
from cudnncompat.cpp.expressions import may_run_code
from cudnncompat.cpp.model import CppFile
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.statements import branches, has_error
from cudnncompat.edit import Splice
from cudnncompat.languages.cpp.comparisons import Comparisons
from cudnncompat.languages.cpp.leftovers import Leftovers
from cudnncompat.languages.cpp.lowering import Lowering
from cudnncompat.languages.cpp.statements import take_branch, without_else
from cudnncompat.preprocessor.tokens import texts
from cudnncompat.rewrite.layout import Span, Text

_EMPTY = "this branch is now empty"
_SAME = "this branch is now the same as the one before it"


class Remnant(NamedTuple):
    """Without `splices`, what to do about it is for a person to say."""

    span: Span
    message: str
    splices: tuple[Splice, ...] = ()


def remnants(comparisons: Comparisons, text: Text, before: CppFile) -> Iterator[Remnant]:
    """Yield those that an earlier text of the file did not have."""
    data, old = text.data, before.index.data(before.path)
    if _is_empty(comparisons.cpp) and not _is_empty(before):
        yield Remnant((0, 0), "this file no longer declares anything, and can probably be deleted")
    for chain in comparisons.file_model.tree.chains:
        if len(chain.arms) > 1 and data[chain.opener.start : chain.endif.end] not in old:
            arms = [texts(data[arm.directive.end : arm.closer.start]) for arm in chain.arms]
            for (one, other), arm in zip(pairwise(arms), chain.arms[1:], strict=True):
                if one and one == other:
                    yield Remnant(arm.directive.span, _SAME)
    for body, _ in changed_bodies(before, comparisons.cpp):
        if texts(data[body.start : body.end]) == ("{", "}"):
            yield from _of_empty_function(body)
        for loc in body.walk():
            if loc.kind == "if_statement" and data[loc.start : loc.end] not in old:
                yield from _of_statement(comparisons, text, loc)


def _of_empty_function(body: Location) -> Iterator[Remnant]:
    """A constructor may still have members to set."""
    function, owner = body.function, body.parent
    if function and owner and all(c.kind != "field_initializer_list" for c in owner.children):
        declarators = (loc for loc in owner.walk() if loc.kind == "function_declarator")
        if function.name and (found := next(declarators, None)):
            name = found.children[0]
            yield Remnant((name.start, name.end), f"{name.text} now does nothing")


def _of_statement(comparisons: Comparisons, text: Text, loc: Location) -> Iterator[Remnant]:
    test, clause, (then, other) = loc.field("condition"), loc.field("alternative"), branches(loc)
    if not test or not then or has_error(loc):
        return
    first, last = (texts(text.data[each.start : each.end]) for each in (then, other or then))
    keyword = (clause.start, clause.start + 4) if clause else (loc.start, loc.start + 2)
    if last != ("{", "}"):
        if other and first == last:
            yield Remnant(keyword, _SAME)
    elif other:
        yield Remnant(keyword, _EMPTY, without_else(text, loc))
    else:
        gone = [(test.start, test.end)]
        is_pure = all(map(Lowering(comparisons).is_pure, test.children))
        is_pure = is_pure and not may_run_code(comparisons.cpp, test)
        is_free = is_pure and not Leftovers(comparisons, gone).obstacle(gone)
        splices = take_branch(comparisons, text, loc, False, ()).splices if is_free else ()
        yield Remnant(keyword, _EMPTY, splices)


def _is_empty(cpp: CppFile) -> bool:
    """Whether a file has nothing but includes, its guard and empty namespaces."""
    layout = cpp.index.layout(cpp.path)
    if not layout or not layout.is_sound:
        return False
    tree = layout.tree
    guard = tree.include_guard.directives[0] if tree.include_guard else None
    others = (directive.name for directive in tree.directives if directive is not guard)
    codes = (tree.code[statement.start : statement.end].strip() for statement in layout.statements)
    return {"define", "error"}.isdisjoint(others) and all(code == b";" for code in codes)
