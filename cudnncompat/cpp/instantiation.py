"""Whether a unit uses a template, judged by which names mention which."""

from functools import lru_cache

from cudnncompat.cpp import syntax
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.top_level import Layout, names_in
from cudnncompat.cpp.units import Unit
from cudnncompat.memo import memoized
from cudnncompat.project.paths import is_unit


def may_be_instantiated(loc: Location, unit: Unit) -> bool:
    """Whether ordinary code leads to the function at a location, through templates and macros."""
    if not is_unit(unit.root):
        return True
    used = _used(unit)
    names = (function.name for function in loc.enclosing_functions())
    if any(name.isidentifier() and name.encode() not in used for name in names):
        return False
    layout = loc.home.layout
    statement = layout.statement_at(loc.home.offset)
    own = _names(layout.outside(statement)) if statement else set()
    return not own or not used.isdisjoint(own)


def _names(head: bytes) -> set[bytes]:
    """Return a template's names; none for an operator, or a member defined outside its class."""
    functions, nouns = names_in(head)
    return set() if b"operator" in head else functions or (set() if b"(" in head else nouns)


@lru_cache(maxsize=4)
def _used(unit: Unit) -> set[bytes]:
    used: set[bytes] = set()
    waiting: dict[bytes, list[set[bytes]]] = {}
    for layout in unit.entries:
        plain, templates = _mentions(layout)
        used |= plain
        for name, words in templates:
            waiting.setdefault(name, []).append(words)
    while ready := used & waiting.keys():
        used.update(*(words for name in ready for words in waiting.pop(name)))
    return used


@memoized
def _mentions(layout: Layout) -> tuple[set[bytes], list[tuple[bytes, set[bytes]]]]:
    """Return the words of a file's ordinary code, and those of each template or macro by name."""
    plain: set[bytes] = set()
    templates = []
    for statement in layout.statements:
        head = layout.outside(statement)
        words = syntax.words(layout.code[statement.start : statement.end])
        if b"template" in head and b"template<>" not in b"".join(head.split()) and _names(head):
            templates += [(name, words) for name in _names(head)]
        else:
            plain |= words
    for name, changes in layout.tree.changes.items():
        bodies = (layout.tree.data[change.body : change.body_end] for change in changes)
        templates.append((name.encode("latin-1"), syntax.words(b" ".join(bodies))))
    return plain, templates
