"""A project's own copy of a newer standard's function, which MSVC's library has in every mode."""

import re
from collections.abc import Iterator
from itertools import islice

from cudnncompat.checks.rule import Place, Problem
from cudnncompat.checks.windows._filters import backports
from cudnncompat.checks.windows._shared import compiled_at, first_problem, rival_places
from cudnncompat.cpp.builds import ReachingBuilds
from cudnncompat.cpp.index import NameUse
from cudnncompat.cpp.overloads import (
    given_types,
    namespaces_of,
    parameters,
    shape_of,
    takes,
    without_name,
)
from cudnncompat.cpp.resolver import Visible
from cudnncompat.cpp.scopes import Declaration, Location
from cudnncompat.cpp.units import Declared, Unit
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tokens import words
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compilers import table
from cudnncompat.windows.prefilter.compiled_with import neighbourhood_of
from cudnncompat.windows.qualify import qualify_call

_KIND = "std_backport"


def copied_names(data: bytes) -> str:
    """The backports that a file may have a copy of, going by the look of their parameters."""
    found = []
    for name in table("library")["backports"] if b"template" in data else ():
        shape = rb"%s ?\(\s*(?:const\s+)?(\w+)(?:\s+const)?\s*&" % name.encode()
        for copy in re.finditer(shape, data) if name.encode() in data else ():
            head = data[max(copy.start() - 400, 0) : copy.start()]
            if re.search(rb"(?:class|typename)[\s.]+%s\b" % copy[1], head):
                found.append(name)
                break
    return " ".join(found)


@memoized
def _roots_with_copy(analysis: Analysis, name: str) -> frozenset[str]:
    """The units that have a copy, and a standard that lacks the original."""
    index, year = analysis.index, table("library")["backports"][name]["standard"]
    found = index.project.cached_all(copied_names, list(index.project.outlines))
    layouts = (index.layout(path) for path in found if name in found[path].split())
    owners = [
        layout.path
        for layout in filter(None, layouts)
        if any(_is_copy(name, declared) for declared in index.declarations(layout, name))
    ]
    roots = index.roots_of(owners)
    return frozenset(root for root in roots if (analysis.flags.standard(root) or 0) < year)


def search(analysis: Analysis, path: str) -> Iterator[Problem]:
    index = analysis.index
    for name in backports(analysis, path):
        builds = _failing(analysis, name) & analysis.compilers.affected(_KIND)
        if not builds or not (among := _roots_with_copy(analysis, name)):
            continue
        if not (among := among & index.roots(path)) or not (layout := index.layout(path)):
            continue
        for use in index.uses(layout, name, called=True) if among else ():
            if use.locations[0].call:
                yield from first_problem(
                    analysis, use, builds, _meeting_std(analysis, use, builds, among), _judge
                )


def _meeting_std(
    analysis: Analysis, use: NameUse, builds: int, among: frozenset[str]
) -> frozenset[str]:
    """The units in which a call may see std. One of them tells the arguments' types for all."""
    for loc in use.locations:
        for _, unit in islice(analysis.compiling(use._replace(locations=[loc]), builds, among), 1):
            if _from_std(analysis, loc, unit) or any(n[-1] == "std" for n, _ in loc.usings):
                return among
    usings = neighbourhood_of(analysis.index, use.layout.path).global_usings.get("std", ())
    if not usings or analysis.depth_alone(use) != 0:
        return frozenset()
    return among & frozenset().union(*(analysis.index.roots(using.layout.path) for using in usings))


def _from_std(analysis: Analysis, loc: Location, unit: Unit) -> bool:
    """Whether argument-dependent lookup searches std for a call."""
    call = loc.call
    given = given_types(analysis.types(unit), call) if call else []
    return any(type_ and ("std",) in namespaces_of(type_) for type_ in given)


def _is_copy(name: str, declaration: Declaration) -> bool:
    """Whether a function is as general as the standard's. A more special one would simply win."""
    if declaration.kind != "function":
        return False
    shapes = [
        " ".join(
            "$" if token.isidentifier() and declaration.loc.local(token) else token
            for token in words(without_name(parameter))
        ).replace("$ const", "const $")
        for parameter in parameters(declaration)
    ]
    return shapes == list(table("library")["backports"][name]["parameters"])


@memoized
def _failing(analysis: Analysis, name: str) -> int:
    return analysis.compilers.between(table("library")["backports"][name]["first"])


def _judge(analysis: Analysis, use: NameUse, loc: Location, unit: Unit) -> Problem | None:
    entry, failing = table("library")["backports"][use.name], _failing(analysis, use.name)
    builds = failing & analysis.compilers.affected(_KIND)
    call, types = loc.call, analysis.types(unit)
    if not call:
        return None
    standard = Declared(use.name, None, ("std",), (), ReachingBuilds(failing))
    found = types.lookup.find(use.name, loc, system=[standard])
    opened = next((seen for seen in found.visible if seen.placed is standard), None)
    visible = list(found.visible)
    for imported in (*found.inner, *(seen.placed.declaration for seen in found.visible)):
        if imported and imported.kind == "import":
            target, reach = types.lookup.imported(imported), unit.reach(imported.loc)
            visible += [
                Visible(placed, None, placed.reach & reach & unit.reach(loc))
                for placed in unit.declarations(use.name)
                if placed.namespace == target
            ]
    for own in visible:
        declaration = own.placed.declaration
        if (
            not declaration
            or not _is_copy(use.name, declaration)
            or own.placed.namespace == ("std",)
        ):
            continue
        if not own.reach.builds & builds or not takes(declaration, shape_of(call)):
            continue
        if not (opened or _from_std(analysis, loc, unit)):
            return None
        patch = qualify_call(analysis, use, own.placed.namespace)
        compilers = analysis.compilers.describe(_KIND, own.reach.builds & failing)
        message = (
            f"this call to '{use.name}' is ambiguous on {compilers} (error C2668): MSVC has "
            f"std::{use.name} even before C++{entry['standard']}; "
            f"{patch.title if patch else 'qualify the call'}"
        )
        notes: list[Place] = [
            *rival_places(own, "meant"),
            *(rival_places(opened, "rival") if opened else ()),
        ]
        notes += compiled_at(loc, unit)
        breaks = analysis.compilers.titles(own.reach.builds)
        return Problem(use.start, use.end, message, patch, tuple(notes), breaks=breaks)
    return None
