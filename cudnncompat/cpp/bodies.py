"""Finds the function body around a place, and parses a stretch of code by itself."""

import re
from collections.abc import Iterator
from itertools import accumulate

from cudnncompat.cpp import syntax
from cudnncompat.cpp.braces import MAX_NESTING, TopLevel
from cudnncompat.cpp.builds import AnyBuild
from cudnncompat.cpp.model import CppFile
from cudnncompat.cpp.scopes import Fragment, Location
from cudnncompat.cpp.source_text import word_before
from cudnncompat.cpp.statements import statement_start
from cudnncompat.cpp.top_level import Layout
from cudnncompat.errors import SourceError
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project.macro_index import MacroIndex
from cudnncompat.text import find_word, words_in

# After a name: `;`, or the parameters and body of a function or a lambda, or a type's members.
_DEFINITION = re.compile(rb"\s*(?:;|(?:=\s*\[[^\]]*\]\s*)?(?:\([^(){};]*\)[\w\s>:-]*)?(\{))")
# Climbing a parse tree that is much deeper takes quadratic time.
_MAX_DEPTH = 4 * MAX_NESTING
_NOT_BRACKETS = bytes(set(range(256)) - set(b"(){}"))


def above(cpp: CppFile, at: int) -> list[Location]:
    """Return the nodes that hold an offset, from the innermost; none if they nest too deeply."""
    loc = cpp.at(at)
    if not loc or not loc.fragment or _is_too_deep(loc.fragment) or len(loc.around) > _MAX_DEPTH:
        return []
    return [loc, *(loc.at(node) for _, node in loc.around)]


@memoized
def _is_too_deep(fragment: Fragment) -> bool:
    steps = (1 if mark in b"({" else -1 for mark in fragment.code.translate(None, _NOT_BRACKETS))
    return max(accumulate(steps), default=0) > MAX_NESTING


def outermost_body(loc: Location) -> Location | None:
    """Return the body of the outermost function around a place, even if a macro is its head."""
    blocks = [node for _, node in loc.around if node.type == "compound_statement"]
    return loc.at(blocks[-1]) if blocks else None


def head_of(body: Location) -> bytes:
    """Return what comes before a function's body: its return type, name and parameters."""
    code = body.layout.code
    return code[statement_start(code, body.start) : body.start]


def is_deduced(loc: Location) -> bool:
    """Whether the function or lambda around a place may get its type from what it returns."""
    function, body = loc.function, outermost_body(loc)
    head = loc.layout.code[function.loc.start : function.body.start] if function else b""
    _, arrow, stated = (head or (head_of(body) if body else b"")).rpartition(b"->")
    is_lambda = function is not None and not function.name
    return "auto" in words_in(stated) or (is_lambda and not arrow)


def parse_span(layout: Layout, start: int, end: int, *, as_block: bool = True) -> list[Location]:
    """Parse some of a file by itself, as the statements of a block or else as declarations."""
    code = layout.code[start:end]
    fragment = Fragment(layout, start - 1, b"{%s;}" % code if as_block else b" %s;" % code)
    top = fragment.location(fragment.root).children
    found = top[0].children if as_block and top and top[0].kind == "compound_statement" else top
    return [statement for statement in found if statement.text != ";"]


def parse_block(text: bytes, macros: MacroIndex) -> Location | None:
    """Parse some statements as a file of their own. None if its directives do not pair up."""
    try:
        tree = Tree(b"{\n%s\n;}" % text)
    except SourceError:
        return None
    layout = Layout("", tree, AnyBuild(), macros)
    fragment = Fragment(layout, 0, layout.code)
    top = fragment.location(fragment.root).children
    is_whole = len(top) == 1 and top[0].kind == "compound_statement" and not _is_too_deep(fragment)
    return top[0] if is_whole else None


def function_name_at(tree: Tree, at: int) -> str:
    """Return the name of the function at namespace scope that holds an offset, without a parse."""
    statement = TopLevel(syntax.flatten(tree), MacroIndex({})).statement_at(at)
    opening = tree.code.find(b"(", statement.start, statement.opening) if statement else -1
    return word_before(tree.code, opening).decode() if opening > 0 else ""


def changed_bodies(before: CppFile, now: CppFile) -> Iterator[tuple[Location, list[Location]]]:
    """Yield each function body that a file's earlier text lacks, with the old ones of its head."""
    old, new = _bodies(before, now), _bodies(now, before)
    texts = {(key, _raw(body)) for key, bodies in old.items() for body in bodies}
    for key, bodies in new.items():
        yield from ((body, old.get(key, [])) for body in bodies if (key, _raw(body)) not in texts)


def _raw(loc: Location) -> bytes:
    return loc.layout.tree.data[loc.start : loc.end]


def _bodies(cpp: CppFile, other: CppFile) -> dict[bytes, list[Location]]:
    """Return by its head each outermost body in the statements that another text lacks."""
    layout, theirs = cpp.index.layout(cpp.path), other.index.layout(other.path)
    if not layout or not theirs:
        return {}
    known = {theirs.tree.data[each.opening : each.end] for each in theirs.statements}
    found: dict[bytes, list[Location]] = {}
    for statement in layout.statements:
        if layout.tree.data[statement.opening : statement.end] not in known:
            fragment = cpp.index.fragment(layout, statement)
            pending = [] if _is_too_deep(fragment) else [fragment.location(fragment.root)]
            for loc in pending:
                if loc.kind == "compound_statement":
                    found.setdefault(b" ".join(head_of(loc).split()), []).append(loc)
                else:
                    pending += loc.children
    return found


def bodies_of(tree: Tree, name: str) -> Iterator[bytes]:
    """Yield the code of whatever a file may define under a name, in any scope and without a parse.

    That is the body of a function, lambda or class, or nothing for a variable or an alias.
    """
    for at in find_word(tree.code, name):
        if found := _DEFINITION.match(tree.code, at + len(name)):
            opening = found.end() - 1
            yield tree.code[opening : syntax.closing(tree.code, opening)] if found[1] else b""
