"""`Unit`: a translation unit's files, in the order of reading, and what they declare."""

from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import NamedTuple

from cudnncompat.cpp.braces import Namespace
from cudnncompat.cpp.builds import MacroTest, ReachingBuilds
from cudnncompat.cpp.index import NameIndex
from cudnncompat.cpp.scopes import Declaration, Location
from cudnncompat.cpp.source_text import spelling_of
from cudnncompat.cpp.top_level import Layout, UsingDirective
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tree import Directive
from cudnncompat.project.graph import base_name
from cudnncompat.project.paths import is_unit

# The offsets of the includes that lead to a place, then its own. They sort in reading order.
Position = tuple[int, ...]


class IncludedFile(NamedTuple):
    """How a file gets into a unit. `first` has the tests that its first inclusion is under.

    `namespace` is None for a file that is included inside a function or a class.
    """

    layout: Layout
    position: Position
    namespace: Namespace | None
    reach: ReachingBuilds
    first: frozenset[MacroTest]


class Declared(NamedTuple):
    """A declaration in a unit. One from the system's headers has no `declaration`."""

    name: str
    declaration: Declaration | None
    namespace: Namespace
    position: Position
    reach: ReachingBuilds

    @property
    def kind(self) -> str:
        return self.declaration.kind if self.declaration else "system"

    @property
    def full_name(self) -> str:
        return "::".join((*(self.namespace or ("",)), self.name))


class UnitDirective(NamedTuple):
    """A directive in a unit."""

    position: Position
    reach: ReachingBuilds
    layout: Layout
    directive: Directive


class _Include(NamedTuple):
    """An `#include`. `system` is the file's name in lower case, if it is not the project's."""

    directive: Directive
    system: str
    target: str | None
    namespace: Namespace | None
    reach: ReachingBuilds


class Units:
    """The translation units of a project, each read when it is first asked for."""

    def __init__(self, index: NameIndex) -> None:
        self.index = index

    @memoized
    def get(self, root: str) -> "Unit":
        """Return the unit that starts at a file, in all builds."""
        return Unit(self, root, self.index.branches.always.builds)

    @memoized
    def includes(self, layout: Layout) -> list[_Include]:
        found = []
        for directive in layout.tree.includes:
            spelling = spelling_of(directive)
            if spelling[:1] in ("<", '"'):
                # Files of one name are alternatives, so reading them all would invent rivals.
                paths = self.index.graph.resolve(layout.path, spelling)
                at = directive.start
                within = None if layout.in_braces(at) else layout.namespace_at(at)
                target = paths[0] if paths else None
                system = "" if paths else base_name(spelling).lower()
                found.append(_Include(directive, system, target, within, layout.reach(at)))
        return found


def real_units_first(root: str) -> tuple[bool, str]:
    return not is_unit(root), root


class Unit:
    """A file and all that it includes in some `builds`. Without `follow`, the file alone."""

    def __init__(self, units: Units, root: str, builds: int, follow: bool = True) -> None:
        self.units = units
        self.index = index = units.index
        self.root = root
        self._follow = follow
        self.builds = builds
        self.entries: dict[Layout, IncludedFile] = {}
        forced = index.graph.forced.get(root, ())
        for order, path in enumerate((*forced, root), -len(forced)):
            if layout := index.layout(path):
                self._read(layout, (order,), (), ReachingBuilds(self.builds))

    def _read(
        self, layout: Layout, at: Position, within: Namespace | None, reach: ReachingBuilds
    ) -> None:
        if known := self.entries.get(layout):
            old = known.reach
            reach = ReachingBuilds(old.builds | reach.builds, old.tests & reach.tests)
            self.entries[layout] = known._replace(reach=reach)
        else:
            self.entries[layout] = IncludedFile(layout, at, within, reach, reach.tests)
        always = self.index.branches.always
        for directive, _, path, namespace, own in (
            self.units.includes(layout) if self._follow else ()
        ):
            both = reach if own is always or not path else reach & own
            if path and both.builds and (target := self.index.layout(path)):
                known = self.entries.get(target)
                if not known or not (both is known.reach or both.implies(known.reach)):
                    inner = None if within is None or namespace is None else within + namespace
                    self._read(target, (*at, directive.start), inner, both)

    def reach(self, loc: Location) -> ReachingBuilds:
        """Return the builds that compile a place; in a macro, with that definition of it."""
        entry = self.entries.get(loc.layout)
        if not entry or (entry.namespace is None and not loc.outer):
            return ReachingBuilds(0)
        reach = entry.reach & loc.layout.reach(loc.offset)
        return reach & self.reach(loc.outer) if loc.outer else reach

    def position(self, loc: Location) -> Position:
        return (*self.entries[loc.home.layout].position, loc.home.offset)

    def namespace(self, loc: Location) -> Namespace:
        layout, offset = loc.home.layout, loc.home.offset
        return (self.entries[layout].namespace or ()) + layout.namespace_at(offset)

    @memoized
    def declarations(self, name: str) -> list[Declared]:
        """Return a name's declarations at namespace scope, in order; a namespace's first only."""
        placed = []
        # Where each namespace of this name is first opened whatever the macros are.
        opened: dict[Namespace, Position] = {}
        entries = map(self.entries.__getitem__, self.entries.keys() & self.index.declaring(name))
        for entry in sorted(entries, key=attrgetter("position")):
            for declaration in self.index.declarations(entry.layout, name):
                at = declaration.loc
                namespace, position = self.namespace(at), (*entry.position, at.offset)
                is_namespace = declaration.kind == "namespace"
                if is_namespace and opened.get(namespace, position) < position:
                    continue
                if (reach := self.reach(at)).builds:
                    placed.append(Declared(name, declaration, namespace, position, reach))
                    if is_namespace and not reach.tests:
                        opened[namespace] = position
        return sorted(placed, key=attrgetter("position"))

    @cached_property
    def usings(self) -> list[tuple[Position, UsingDirective]]:
        """Every using-directive, in order."""
        found = [
            ((*entry.position, using.offset), using)
            for entry in self.entries.values()
            if entry.namespace is not None
            for using in entry.layout.usings
        ]
        return sorted(found, key=itemgetter(0))

    @memoized
    def changes(self, macro: str) -> list[UnitDirective]:
        """Return each `#define`, `#undef` and `pop_macro` of a macro, in order."""
        paths = {site.path for site in self.index.project.macros.sites(macro)}
        layouts = (layout for layout in (self.entries if paths else ()) if layout.path in paths)
        return self._events(
            (layout, change) for layout in layouts for change in layout.tree.changes.get(macro, ())
        )

    @memoized
    def including(self, headers: frozenset[str]) -> list[UnitDirective]:
        """Return each include of one of the system's headers, named in lower case."""
        return self._events(
            (layout, include.directive)
            for layout in self.entries
            for include in self.units.includes(layout)
            if include.system in headers
        )

    def _events(self, directives: Iterator[tuple[Layout, Directive]]) -> list[UnitDirective]:
        events = []
        for layout, directive in directives:
            entry = self.entries[layout]
            if (reach := entry.reach & layout.reach(directive.start)).builds:
                events.append(
                    UnitDirective((*entry.position, directive.start), reach, layout, directive)
                )
        return sorted(events, key=attrgetter("position"))
