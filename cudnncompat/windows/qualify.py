"""Qualifies a name, where that provably leaves its meaning on Linux as it is."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter

from cudnncompat.cpp.braces import UNNAMEABLE, Namespace
from cudnncompat.cpp.builds import ReachingBuilds
from cudnncompat.cpp.index import NameUse
from cudnncompat.cpp.inference import TypeReader
from cudnncompat.cpp.overloads import (
    CallShape,
    Signature,
    given_types,
    namespaces_of,
    shape_of,
    signature,
    takes,
)
from cudnncompat.cpp.scopes import Location, is_qualifier
from cudnncompat.cpp.source_text import directive_at
from cudnncompat.cpp.top_level import Layout
from cudnncompat.cpp.units import Declared, Unit
from cudnncompat.edit import Patch, Splice
from cudnncompat.memo import memoized
from cudnncompat.text import find_word
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compilers import library
from cudnncompat.windows.lookup import LookupMode


def qualify_name(
    analysis: Analysis, use: NameUse, namespace: Namespace, system: Sequence[Declared] = ()
) -> Patch | None:
    """For a type, a value or a namespace: every Linux build must find it in `namespace`."""
    ways = analysis.on_linux(use)
    for loc, unit in ways:
        lookup = analysis.lookup(unit)
        found = lookup.find(use.name, loc, qualifier=is_qualifier(loc), system=system)
        ours = [seen for seen in found.visible if seen.placed.namespace == namespace]
        if not found.sure or not ours or _is_hidden(use.name, unit):
            return None
        # Were it sometimes missing, lookup would go on to another declaration.
        others = {placed.namespace for placed in unit.declarations(use.name)} - {namespace}
        earlier = [
            placed for placed in unit.declarations(use.name) if placed.position < unit.position(loc)
        ]
        always = any(unit.reach(loc).implies(seen.reach) for seen in ours)
        if not always and any(placed.namespace in others for placed in earlier):
            return None
    return _patch(analysis, use, namespace) if ways else None


def qualify_call(analysis: Analysis, use: NameUse, namespace: Namespace) -> Patch | None:
    """A qualified call sees only that namespace, and only what comes before the call."""
    ways = analysis.on_linux(use)
    if ways and all(_same_overloads(analysis, use, namespace, *way) for way in ways):
        return _patch(analysis, use, namespace)
    return None


def _same_overloads(
    analysis: Analysis, use: NameUse, namespace: Namespace, loc: Location, unit: Unit
) -> bool:
    types, call = analysis.types(unit), loc.call
    if (
        not call
        or _is_hidden(use.name, unit)
        or not _finds_only(types, use.name, namespace, loc, call)
    ):
        return False
    earlier = bisect_left(
        unit.declarations(use.name), unit.position(loc), key=attrgetter("position")
    )
    return _others_only_tie(types, use.name, namespace, earlier, unit.reach(loc), shape_of(call))


@memoized
def _others_only_tie(
    types: TypeReader,
    name: str,
    namespace: Namespace,
    earlier: int,
    here: ReachingBuilds,
    call: CallShape,
) -> bool:
    """Whether the namespace's overloads among the `earlier` declarations are all that a call needs.

    One from elsewhere with the signature of one of those can only ever tie with it, and Linux
    reports no tie. One declared later must be the same function as an earlier one.
    """
    unit = types.lookup.unit
    ours: dict[Signature, list[ReachingBuilds]] = {}
    others: set[tuple[int, ReachingBuilds]] = set()
    signatures, candidates = _candidates(types, name, here, call)
    for number, placed, index in candidates:
        kept = placed.namespace == namespace and number < earlier
        if index is not None and not kept:
            others.add((index, placed.reach))
        elif index is not None and placed.declaration:
            tests = placed.reach.tests | unit.entries[placed.declaration.loc.layout].first
            ours.setdefault(signatures[index], []).append(
                ReachingBuilds(placed.reach.builds & here.builds, tests)
            )
        elif placed.kind == "import" and placed.declaration:
            if not kept and types.lookup.imported(placed.declaration) != namespace:
                return False
        elif placed.namespace == namespace:
            return False
    return bool(ours) and all(
        any(map((reach & here).implies, ours.get(signatures[index], ()))) for index, reach in others
    )


@memoized
def _candidates(
    types: TypeReader, name: str, here: ReachingBuilds, call: CallShape
) -> tuple[list[Signature], list[tuple[int, Declared, int | None]]]:
    """The signatures that a call could fit, and each declaration that bears on it.

    A declaration comes with its number, and a function with the index of its signature.
    """
    indexes: dict[Signature, int] = {}
    found: list[tuple[int, Declared, int | None]] = []
    for number, placed in enumerate(types.lookup.unit.declarations(name)):
        if not placed.declaration or not placed.reach.builds & here.builds:
            continue
        if placed.kind != "function":
            found.append((number, placed, None))
        elif takes(placed.declaration, call):
            index = indexes.setdefault(signature(types, placed.declaration), len(indexes))
            found.append((number, placed, index))
    return list(indexes), found


def _finds_only(
    types: TypeReader, name: str, namespace: Namespace, loc: Location, call: Location
) -> bool:
    """Whether the call as it is sees the namespace's overloads, and no others but by arguments."""
    unit, found = types.lookup.unit, types.lookup.find(name, loc)
    elsewhere = [
        seen.placed.declaration for seen in found.visible if seen.placed.namespace != namespace
    ]
    imports = [imported for imported in (*found.inner, *elsewhere) if imported]
    if not found.sure or any(types.lookup.imported(imported) != namespace for imported in imports):
        return False
    # A using-declaration takes only the overloads before it; a qualified call would see more.
    position = unit.position(loc)
    start = min((unit.position(imported.loc) for imported in imports), default=position)
    if imports and any(
        placed.namespace == namespace and start < placed.position < position
        for placed in unit.declarations(name)
    ):
        return False
    in_sight = found.inner or any(unit.reach(loc).implies(seen.reach) for seen in found.visible)
    if in_sight and name not in library("functions"):
        return True
    given = given_types(types, call)
    associated = {space for type_ in given if type_ for space in namespaces_of(type_)}
    unknown = not all(type_ and type_.is_concrete for type_ in given)
    if name in library("functions") and (unknown or ("std",) in associated):
        return False
    return bool(in_sight) or namespace in associated


def _is_hidden(name: str, unit: Unit) -> bool:
    """Whether the unit may declare the name where the index does not look."""
    return any(_hides(layout, name) for layout in unit.entries)


@memoized
def _hides(layout: Layout, name: str) -> bool:
    word, tree = name.encode("latin-1"), layout.tree
    if word not in tree.data:
        return False
    if not layout.is_sound:
        return True
    for at in find_word(tree.without_text, word):
        if layout.code.startswith(word, at):
            start = max(layout.code.rfind(mark, 0, at) for mark in (b";", b"{", b"}"))
            head = layout.code[start + 1 : at]
            if (
                b"friend" in head
                and b"(" not in head
                and layout.code.startswith(b"(", at + len(word))
            ):
                return True
        elif not (directive := directive_at(layout.tree, at)) or (
            directive.name == "define" and _may_declare(tree.without_text, at, word)
        ):
            return True
    return False


def _may_declare(text: bytes, at: int, word: bytes) -> bool:
    """Whether a name in a macro's body follows a type and is followed by its parameters."""
    before = text[max(at - 200, 0) : at].replace(b"\\", b" ").rstrip()
    after = text[at + len(word) : at + len(word) + 40].lstrip()
    typed = before[-1:].isalnum() or before.endswith((b"_", b">", b"*", b"&"))
    return typed and not before.endswith((b"return", b"else", b"->")) and after.startswith(b"(")


def _patch(analysis: Analysis, use: NameUse, namespace: Namespace) -> Patch | None:
    if any(name == UNNAMEABLE or name in use.layout.macros for name in namespace):
        return None
    # The shortest spelling that is beyond doubt.
    starts = range(len(namespace) - 1, -1, -1)
    start = next((n for n in starts if _names_only(analysis, use, namespace[: n + 1])), None)
    prefix = "::".join((*(("", *namespace) if start is None else namespace[start:]), ""))
    # `case X:::name` and, before C++11, `A<::name>` would be read as other tokens.
    gap = " " if prefix[0] == ":" and use.layout.tree.data[use.start - 1] in b":<" else ""
    splice = Splice(use.start, use.start, (gap + prefix).encode())
    return Patch(f"write {prefix}{use.name}", (splice,), safe=False)


def _names_only(analysis: Analysis, use: NameUse, namespace: Namespace) -> bool:
    """Whether a namespace's last name, put at a use, means it and nothing else on both systems."""
    parent = namespace[:-1]
    for loc, unit in (
        *analysis.on_linux(use),
        *analysis.compiling(use, analysis.compilers.windows),
    ):
        found = analysis.lookup(unit).find_as(LookupMode.LEAKY, namespace[-1], loc, qualifier=True)
        if found.inner or any(
            seen.via or seen.placed.namespace != parent for seen in found.visible
        ):
            return False
        # A global one, such as std, may come from headers that are not visible.
        if parent and (not found.visible or unit.namespace(loc)[: len(parent)] != parent):
            return False
    return True
