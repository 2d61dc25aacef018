"""Finds the names that two namespaces declare, and the units in which a use may see both."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property

from cudnncompat.cpp.braces import Namespace
from cudnncompat.cpp.index import NameIndex, NameUse, Occurrence, mentions
from cudnncompat.cpp.overloads import parameters
from cudnncompat.cpp.scopes import Declaration, Location
from cudnncompat.cpp.top_level import Layout, UsingDirective, shared_depth
from cudnncompat.memo import memoized
from cudnncompat.project.paths import extension
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.prefilter.compiled_with import Neighbourhood, Roots, neighbourhood_of
from cudnncompat.windows.prefilter.rivals import rivals

MAX_SIMILAR_UNITS = 2

_TEMPLATE = re.compile(rb"(\w+)\s*<")


class AmbiguousName:
    """A name in a file that several namespaces may declare, one of them opened by a directive.

    Each `opened_*` method gives the units in which a mention may meet a rival in that way,
    one that appears at least `depth` namespaces deep.
    """

    def __init__(
        self,
        index: NameIndex,
        layout: Layout,
        neighbourhood: Neighbourhood,
        name: str,
        functions: bool,
        builds: int,
    ) -> None:
        self._builds = builds
        self._index = index
        self.layout = layout
        self._near = neighbourhood
        self.name = name
        self._functions = functions
        listed = index.listed(name.encode(), functions)
        self._groups = {
            namespace: layouts
            for namespace, layouts in listed.items()
            if not neighbourhood.paths.isdisjoint(layouts)
        }
        self._openable = [
            space for space in self._groups if space and space[-1] in neighbourhood.opened
        ]

    def __bool__(self) -> bool:
        return len(self._groups) > 1 and bool(self._openable)

    def _declares(self, layout: Layout, namespace: Namespace, anew: bool = False) -> bool:
        """With `anew`, a declaration that only repeats a name from elsewhere does not count."""
        return namespace in layout.namespaces.get(self.name, ()) or any(
            (declaration.kind == "function") == self._functions
            and layout.reach(declaration.loc.offset).builds & self._builds
            and not (anew and self._repeats(declaration))
            for declaration in _by_namespace(self._index, layout, self.name).get(namespace, ())
        )

    def _repeats(self, declaration: Declaration) -> bool:
        target = declaration.type.text if declaration.type else None
        named = bool(target and target.endswith(b"::" + self.name.encode()))
        return named and declaration.kind in ("alias", "import")

    def _in(self, paths: frozenset[str], namespace: Namespace) -> bool:
        layouts = self._groups.get(namespace, {})
        return any(self._declares(layouts[path], namespace) for path in paths & layouts.keys())

    @memoized
    def _own_depth(self, within: Namespace | None) -> int:
        """How deep the nearest declaration around a namespace is. It hides all above it."""
        closure = self._index.closure(self.layout.path)
        depths = range(len(within or ()), 0, -1)
        return next((n for n in depths if within and self._in(closure, within[:n])), 0)

    @memoized
    def _declaring(self, namespace: Namespace, anew: bool) -> Roots:
        own = self._index.roots(self.layout.path)
        roots: set[str] = set()
        for path in sorted(self._near.paths & self._groups[namespace].keys()):
            new = self._index.roots(path) & own
            if not new <= roots and self._declares(self._groups[namespace][path], namespace, anew):
                roots |= new
        return frozenset(roots)

    @memoized
    def _shapes(self, namespace: Namespace) -> set[tuple[bytes | None, ...]]:
        """For each function, the template that each parameter's type names, if it names one."""
        return {
            tuple(
                found[1] if (found := _TEMPLATE.search(node.text or b"")) else None
                for node in parameters(declaration)
            )
            for path, layout in self._groups[namespace].items()
            if path in self._near.paths
            for declaration in _by_namespace(self._index, layout, self.name).get(namespace, ())
            if declaration.kind == "function"
        }

    def _may_tie(self, one: Namespace, other: Namespace) -> bool:
        return one != other and (
            not self._functions
            or any(
                len(ours) == len(theirs)
                and all(a == b or not (a and b) for a, b in zip(ours, theirs, strict=True))
                for ours in self._shapes(one)
                for theirs in self._shapes(other)
            )
        )

    @memoized
    def _with_another(self, namespace: Namespace) -> Roots:
        """The units that declare the name both in a namespace and in some other."""
        ours = self._declaring(namespace, False)
        found: set[str] = set()
        for other in self._groups:
            if ours <= found:
                break
            if self._may_tie(namespace, other):
                found |= ours & self._declaring(other, False)
        return frozenset(found)

    def _within(self, mention: Occurrence) -> Namespace | None:
        """None for a macro's body, which may be used anywhere."""
        return None if mention.define else self.layout.namespace_at(mention.start)

    def _outsiders(self, within: Namespace | None) -> list[Namespace]:
        """The namespaces that only a directive could show."""
        return [space for space in self._openable if (within or ())[: len(space)] != space]

    def opened_nearby(self, mention: Occurrence, depth: int = 0) -> Roots:
        """By any directive that acts as if it stood at the mention."""
        return self._nearby(self._within(mention), depth)

    def is_all_open_at(self, loc: Location) -> bool:
        """Whether the blocks around a place open every namespace that could leak in."""
        opened = {names[-1] for names, _ in loc.usings}
        last = [space[-1] for space in self._openable[: len(opened) + 1]]
        # A file without a namespace of its own may be included inside any.
        return () not in self._groups and len(last) == len(set(last)) and opened.issuperset(last)

    @memoized
    def _nearby(self, within: Namespace | None, depth: int) -> Roots:
        own = self._own_depth(within)
        # Nothing leaks in beside a function of the namespace that the call is in.
        least = max(depth, own + 1 if own and self._functions else own)
        found: set[str] = set()
        for space in self._outsiders(within) if within is None or least <= len(within) else ():
            if within is None or shared_depth(within, space) >= least:
                found |= self._with_another(space)
        return frozenset(found)

    @cached_property
    def may_open_late(self) -> bool:
        return any(space[-1] in self._near.global_usings for space in self._openable)

    def opened_late(self, mention: Occurrence, depth: int = 0) -> Roots:
        """By a directive outside any function that a template sees only because it is read late."""
        layout = self.layout
        if not self.may_open_late:
            return frozenset()
        if not mention.define:
            statement = layout.statement_at(mention.start)
            if not statement or layout.code.find(b"template", statement.start, mention.start) < 0:
                return frozenset()
        includes, within = layout.tree.includes, self._within(mention)
        return self._late(
            within,
            depth,
            bool(includes) and includes[-1].start < mention.start,
            bisect_left(self._own_global, mention.start),
        )

    @cached_property
    def _own_global(self) -> list[int]:
        return [using.offset for using in self.layout.usings if not using.is_local]

    @memoized
    def _late(self, within: Namespace | None, depth: int, included: bool, passed: int) -> Roots:
        index, path = self._index, self.layout.path
        found: set[str] = set()
        for rival in self._outsiders(within):
            usings = self._applying(rival, within)
            least = max(depth, self._own_depth(within)) if usings else 0
            usings = [using for using in usings if shared_depth(using.scope, rival) >= least]
            if usings and within is not None:
                # What Linux sees as well is no rival.
                early = (
                    index.closure(path) - index.graph.ancestors(path) if included else frozenset()
                )
                before = self._own_global[:passed]
                if self._in(early, rival) and any(
                    using.layout.path in early
                    or (using.layout is self.layout and using.offset in before)
                    for using in usings
                ):
                    continue
            if usings:
                ours = self._roots_of(usings) & self._declaring(rival, True)
                for other in self._groups:
                    shown = ours & self._showing(other, within)
                    if shown and self._may_tie(rival, other):
                        found |= shown & self._declaring(other, True)
        return frozenset(found)

    def _applying(self, namespace: Namespace, within: Namespace | None) -> list[UsingDirective]:
        usings = self._near.global_usings.get(namespace[-1], ())
        return [
            using for using in usings if within is None or within[: len(using.scope)] == using.scope
        ]

    def _roots_of(self, usings: list[UsingDirective]) -> Roots:
        return frozenset().union(*(self._index.roots(using.layout.path) for using in usings))

    def _showing(self, namespace: Namespace, within: Namespace | None) -> Roots:
        """The units in which a namespace may be visible at all."""
        if within is None or within[: len(namespace)] == namespace:
            return self._index.roots(self.layout.path)
        # The namespace of an out-of-line member, or one that a directive in this file leads to.
        if namespace[-1] in self._index.words(self.layout.path):
            return self._index.roots(self.layout.path)
        return self._roots_of(self._applying(namespace, within))

    def representatives(self, roots: Roots) -> Roots:
        """Hundreds of units may be alike in all that bears on the name; a few of each will do."""
        return roots if len(roots) <= MAX_SIMILAR_UNITS else self._representatives(roots)

    @memoized
    def _representatives(self, roots: Roots) -> Roots:
        index, neighbourhood = self._index, self._near
        declaring = {
            path for layouts in self._groups.values() for path in layouts
        } & neighbourhood.paths
        traits = [index.roots(path) for path in declaring - index.closure(self.layout.path)]
        for name in {space[-1] for space in self._openable}:
            traits += neighbourhood.units_opening(name)
        # A trait that all the units have, or none, tells nothing.
        telling = (
            t for t in traits if t is not roots and not roots <= t and not roots.isdisjoint(t)
        )
        return _few_of_each_kind(index, roots, frozenset(telling))


@memoized
def _few_of_each_kind(_: NameIndex, roots: Roots, traits: frozenset[Roots]) -> Roots:
    alike: dict[tuple[object, ...], list[str]] = {}
    for root in sorted(roots):
        key = extension(root), *(root in trait for trait in traits)
        alike.setdefault(key, []).append(root)
    return frozenset(root for group in alike.values() for root in group[:MAX_SIMILAR_UNITS])


@memoized
def _by_namespace(
    index: NameIndex, layout: Layout, name: str
) -> dict[Namespace, list[Declaration]]:
    found: dict[Namespace, list[Declaration]] = {}
    for declaration in index.declarations(layout, name):
        found.setdefault(layout.namespace_at(declaration.loc.offset), []).append(declaration)
    return found


def ambiguous_names(
    index: NameIndex, path: str, functions: bool, builds: int
) -> Iterator[AmbiguousName]:
    """Yield those among the names of functions, or among all other names."""
    names = rivals(index, path, functions)
    if names is None or not (layout := index.layout(path)):
        return
    near = neighbourhood_of(index, path)
    for name, declaring in names.items():
        if any(mentions(layout, name, called=functions)):
            index.lay_out(declaring)
            if candidate := AmbiguousName(index, layout, near, name, functions, builds):
                yield candidate


def ambiguous_uses(
    analysis: Analysis, path: str, *, functions: bool, nearby: Callable[[], bool], late: bool
) -> Iterator[tuple[NameUse, frozenset[str]]]:
    """Yield the uses that a `nearby` or a `late` directive may give a rival, with those units.

    To answer `nearby` may take reading the build files, so it is asked as late as possible.
    """
    if not late and not nearby():
        return
    for candidate in ambiguous_names(analysis.index, path, functions, analysis.compilers.windows):
        for mention in mentions(candidate.layout, candidate.name, called=functions):
            if not candidate.may_open_late and not nearby():
                break
            near = nearby() and candidate.opened_nearby(mention)
            later = late and candidate.opened_late(mention)
            use = (near or later) and analysis.index.use(candidate.layout, candidate.name, mention)
            if not use or (functions and all(map(candidate.is_all_open_at, use.locations))):
                continue
            if (depth := analysis.depth_alone(use)) is None:
                continue
            among = candidate.opened_nearby(mention, depth) if near else frozenset()
            if later and any(site.in_template for site in use.locations):
                among |= candidate.opened_late(mention, depth)
            yield use, candidate.representatives(among)
