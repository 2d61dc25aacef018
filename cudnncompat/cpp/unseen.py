"""Finds the declarations that the parser cannot see, so that a name is not taken for a library's.

They are made by a macro, or stand in code that has a syntax error or that could not be split.
"""

from collections.abc import Iterator

from cudnncompat.cpp.arguments import enclosing_calls
from cudnncompat.cpp.index import NameIndex
from cudnncompat.cpp.scopes import Location, name_parts
from cudnncompat.cpp.source_text import (
    before,
    body_start,
    directive_at,
    is_declared_at,
    next_byte,
    with_macros,
)
from cudnncompat.cpp.top_level import Layout
from cudnncompat.cpp.units import Unit
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.text import find_word


def may_be_declared_unseen(unit: Unit, name: Location, word: str) -> bool:
    """Return whether a word may have been declared before one use of it, out of lookup's sight."""
    layout, fragment = name.layout, name.fragment
    assert fragment
    for at in find_word(fragment.code, word, 0, name.start - fragment.base):
        earlier = fragment.covering(fragment.base + at, fragment.base + at + 1)
        is_misread = is_declared_at(fragment.code, at, at + len(word))
        if is_misread and earlier and not earlier.declaration:
            return True
        if _is_declared_by_macro(layout, fragment.base + at, word):
            return True
    here, position = unit.reach(name), unit.position(name)
    return any(
        unit.position(unseen) < position and (unit.reach(unseen) & here).builds
        for unseen in _in_unit(unit, word)
    )


def is_ever_declared(index: NameIndex, name: Location) -> bool:
    """Return whether any scope that is compiled with a name may declare one of its words."""
    paths = index.compiled_with(name.path)
    return any(
        not (layout := index.layout(path)) or _may_declare(index, layout, word)
        for word, _ in name_parts(name.qualified, name)
        for path in (index.mentioning(word.encode("latin-1"), paths) if word else ())
    )


@memoized
def _may_declare(index: NameIndex, layout: Layout, word: str) -> bool:
    code = with_macros(layout.tree)
    for at in find_word(code, word):
        end = at + len(word)
        # Most uses are calls or qualifiers, and need no parse.
        if next_byte(code, end) in b"(:" and not is_declared_at(code, at, end):
            continue
        fragment = index.fragment_at(layout, at)
        loc = fragment.covering(at, end) if fragment else None
        if not loc or loc.declaration or loc.local(word) or _is_declared_by_macro(layout, at, word):
            return True
    return word in layout.namespaces or bool(_in_file(layout, word))


@memoized
def _in_unit(unit: Unit, word: str) -> list[Location]:
    return [Location(layout, at) for layout in unit.entries for at in _in_file(layout, word)]


@memoized
def _in_file(layout: Layout, word: str) -> list[int]:
    return list(_search(layout, word)) if word.encode("latin-1") in layout.tree.data else []


def _search(layout: Layout, word: str) -> Iterator[int]:
    tree, left_out = layout.tree, set(layout.left_out(word))
    code = with_macros(tree)
    for at in find_word(code, word):
        define = directive_at(tree, at)
        if define or at in left_out:
            start = body_start(tree, define) if define else max(at - 200, 0)
            if is_declared_at(code[start : at + 200], at - start, at - start + len(word)):
                yield at
        elif not layout.in_braces(at) and _is_declared_by_macro(layout, at, word):
            yield at


def _is_declared_by_macro(layout: Layout, at: int, word: str) -> bool:
    """Return whether a word is by itself the argument of a macro that declares that parameter."""
    code = with_macros(layout.tree)
    if not before(code, at).endswith((b"(", b",")) or next_byte(code, at + len(word)) not in b",)":
        return False
    call = next(enclosing_calls(layout.tree, at), None)
    sites = layout.macros.sites(call.name) if call else ()
    return any(call and s.definition and _declares(s.definition, call.argument) for s in sites)


def _declares(macro: Definition, number: int) -> bool:
    body = " ".join((";", *macro.body, ";")).replace(": :", "::").encode("latin-1")
    parameters = (macro.parameters or ())[number : number + 1]
    return any(
        is_declared_at(body, at, at + len(name))
        for name in parameters
        for at in find_word(body, name)
    )
