"""`Resolver`: name lookup in one unit, as the standard has it."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from cudnncompat.cpp.braces import Namespace
from cudnncompat.cpp.builds import ReachingBuilds
from cudnncompat.cpp.scopes import Declaration, Location
from cudnncompat.cpp.top_level import shared_depth
from cudnncompat.cpp.units import Declared, Position, Unit
from cudnncompat.memo import memoized

IMPORTS = ("import", "namespace alias")
_QUALIFIERS = ("class", "alias", "import", "namespace", "namespace alias", "opaque", "system")


class OpenNamespace(NamedTuple):
    """A using-directive in `scope` that opens `target`."""

    loc: Location
    scope: Namespace
    target: Namespace
    position: Position
    reach: ReachingBuilds


class Visible(NamedTuple):
    """A declaration that lookup finds, with the directive that shows it, if it needs one."""

    placed: Declared
    via: OpenNamespace | None
    reach: ReachingBuilds


class LookupResult(NamedTuple):
    """Either declarations in a block or a class, or those of the namespace `depth` levels deep.

    The result is not `sure` if a base class that cannot be seen might declare the name.
    """

    inner: Sequence[Declaration] = ()
    visible: Sequence[Visible] = ()
    depth: int = -1
    sure: bool = True


class Context(NamedTuple):
    """The namespace and the classes that a place belongs to, and whether all of them are known."""

    namespace: Namespace
    classes: list[Declaration]
    is_known: bool


class Referent(NamedTuple):
    """What a possibly qualified name stands for. `path` is its full name, or else its spelling."""

    declarations: Sequence[Declaration]
    path: tuple[str, ...]


class Resolver:
    """Finds the declarations that a name refers to."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self._directives: list[OpenNamespace] | None = None
        self._targets: dict[tuple[object, ...], Namespace] = {}
        self._depth = 0

    def find(
        self,
        name: str,
        loc: Location,
        *,
        qualifier: bool = False,
        system: Sequence[Declared] = (),
        limit: Position | None = None,
        opener: Callable[[Namespace], OpenNamespace | None] | None = None,
    ) -> LookupResult:
        """Look up an unqualified name. A `qualifier` is one before `::`, so only a scope will do.

        `system` has the declarations of that name in headers outside the project. A compiler that
        sees more than it should reads on to a `limit`, or has an `opener` for a closed namespace.
        """
        inner = [
            declared
            for declared in loc.local(name)
            if not qualifier or declared.kind in _QUALIFIERS
        ]
        if inner:
            # What a nested class inherits hides the names around that class.
            nested = loc.classes_inside(inner[0])
            inherited = (self.members(owner, name)[0] for owner in nested if owner.bases)
            return LookupResult(next(filter(None, inherited), inner))
        chain, classes, sure = self.context(loc)
        for owner in classes:
            members, known = self.members(owner, name)
            if inner := [m for m in members if not qualifier or m.kind in _QUALIFIERS]:
                return LookupResult(inner)
            sure = sure and known
        limit = limit or self.unit.position(loc)
        here = self.unit.reach(loc)
        runs = [*self._runs(name, qualifier), *([entry] for entry in system)]
        if not any(run[0].position < limit for run in runs):
            return LookupResult(sure=sure)
        opened = self._opened(loc, chain, limit)
        best = -1
        visible: list[Visible] = []
        for run in runs:
            _, _, namespace, position, own = run[0]
            is_hidden = len(namespace) > len(chain) and namespace not in opened
            if (is_hidden and not opener) or position >= limit:
                continue
            depth, via = opened.get(namespace, (-1, None))
            if chain[: len(namespace)] == namespace:
                depth, via = len(namespace), None
            elif depth < 0 and opener and (via := opener(namespace)):
                depth = min(shared_depth(via.scope, namespace), shared_depth(chain, namespace))
            if (
                depth >= 0
                and depth >= best
                and (reach := here & own & via.reach if via else here & own).builds
            ):
                if depth > best:
                    best, visible = depth, []
                visible += [Visible(entry, via, reach) for entry in run if entry.position < limit]
        return LookupResult((), visible, best, sure)

    def may_be_outer(self, name: str, loc: Location) -> bool:
        """Whether a name is a local in some builds, and a global or a member in others."""
        if not loc.local(name) or not loc.may_lack_local(name):
            return False
        found, owners = loc.local(name), self.context(loc).classes
        members = (member for owner in owners for member in self.members(owner, name)[0])
        return bool(self.unit.declarations(name)) or any(each not in found for each in members)

    @memoized
    def _runs(self, name: str, qualifier: bool) -> list[list[Declared]]:
        """Return a name's declarations, in runs of the same namespace and the same builds."""
        found = (e for e in self.unit.declarations(name) if not qualifier or e.kind in _QUALIFIERS)
        return [list(run) for _, run in groupby(found, attrgetter("namespace", "reach"))]

    def opened(self, loc: Location) -> list[Namespace]:
        """Return the namespaces that using-directives open at a place."""
        return list(self._opened(loc, self.context(loc).namespace, self.unit.position(loc)))

    def context(self, loc: Location) -> Context:
        chain = self.unit.namespace(loc)
        classes = list(loc.classes)
        if not loc.owner:
            return Context(chain, classes, True)
        names, where = loc.owner
        known = True
        for length in range(1, len(names) + 1):
            meaning = self.meaning(names[:length], where, qualifier=True)
            if found := [declared for declared in meaning.declarations if declared.kind == "class"]:
                classes += found
                chain = self.unit.namespace(found[0].loc)
            elif meaning.declarations and meaning.declarations[0].kind == "namespace":
                chain = meaning.path
            else:
                known = known and names[:length] == ("",)
        return Context(chain, classes, known)

    def members(self, owner: Declaration, name: str) -> tuple[list[Declaration], bool]:
        """Return a class's members of a name, inherited too, and whether all bases are known."""
        node, fragment = owner.type, owner.loc.fragment
        if not node or not fragment:
            return [], True
        if own := owner.members(name) or fragment.members(node).get(name):
            return own, True
        known = True
        for base in owner.bases if self._depth <= 12 else ():
            self._depth += 3
            try:
                found = self._classes(base)
                results = [self.members(each, name) for each in found if each.type != node]
            finally:
                self._depth -= 3
            if inherited := [member for members, _ in results for member in members]:
                return inherited, True
            known = known and bool(found) and all(seen for _, seen in results)
        return [], known

    def _classes(self, name: Location) -> list[Declaration]:
        """Return the declarations of the class that a name stands for, through any aliases."""
        for _ in range(8):
            found = self.meaning(name.words, name, qualifier=True).declarations
            if not found or found[0].kind != "alias" or not found[0].type:
                return [declared for declared in found if declared.kind == "class"]
            name = found[0].target
        return []

    def meaning(
        self, names: tuple[str, ...], loc: Location, *, qualifier: bool = False
    ) -> Referent:
        """Look up a possibly qualified name, through using-declarations and namespace aliases."""
        if self._depth > 24 or loc.home.layout not in self.unit.entries:
            return Referent((), names)
        self._depth += 1
        try:
            meaning = Referent((), ())
            for index, name in enumerate(names):
                if index:
                    meaning = self._inside(meaning, name)
                elif name:
                    found = self.find(name, loc, qualifier=qualifier or len(names) > 1)
                    placed = [seen.placed for seen in found.visible]
                    meaning = (
                        Referent(found.inner, (name,)) if found.inner else _of(placed, (name,))
                    )
                meaning = self._followed(meaning)
            return meaning
        finally:
            self._depth -= 1

    def _followed(self, meaning: Referent) -> Referent:
        found = meaning.declarations
        if found and all(declared.kind in IMPORTS for declared in found):
            return self.meaning(found[0].target.words, found[0].target)
        return meaning

    def imported(self, declaration: Declaration) -> Namespace | None:
        """Return the namespace that a using-declaration takes its name from; None for others."""
        if declaration.kind != "import" or not declaration.type:
            return None
        return self.meaning(declaration.target.words[:-1], declaration.target, qualifier=True).path

    def _inside(self, scope: Referent, name: str) -> Referent:
        path = (*scope.path, name)
        if scope.declarations and scope.declarations[0].kind != "namespace":
            owners = [declared for declared in scope.declarations if declared.kind == "class"]
            return Referent(
                [m for declared in owners for m in self.members(declared, name)[0]], path
            )
        searched = [scope.path]
        declared = self.unit.declarations(name)
        for namespace in searched:
            if found := [entry for entry in declared if entry.namespace == namespace]:
                return _of(found, path)
            targets = (using.target for using in self.directives if using.scope == namespace)
            searched += [target for target in dict.fromkeys(targets) if target not in searched]
        return Referent((), path)

    @property
    def directives(self) -> list[OpenNamespace]:
        """The using-directives outside functions. Each is resolved with those before it."""
        if self._directives is None:
            self._directives = []
            depth, self._depth = self._depth, 0
            seen = set()
            for _, using in self.unit.usings:
                if not using.is_local:
                    loc = Location(using.layout, using.offset)
                    # Headers repeat the same directive by the hundred.
                    key = using.names, self.unit.namespace(loc), self.unit.reach(loc)
                    if key[2].builds and key not in seen:
                        seen.add(key)
                        self._directives.append(self.directive(using.names, loc))
            self._depth = depth
        return self._directives

    def directive(self, names: tuple[str, ...], loc: Location) -> OpenNamespace:
        """Return what `using namespace NAMES;` opens at a place."""
        unit = self.unit
        key = loc.layout, loc.offset, loc.home.layout, loc.home.offset
        if key not in self._targets:
            self._targets[key] = self.meaning(names, loc, qualifier=True).path
        target = self._targets[key]
        return OpenNamespace(loc, unit.namespace(loc), target, unit.position(loc), unit.reach(loc))

    def _opened(
        self, loc: Location, chain: Namespace, limit: Position
    ) -> dict[Namespace, tuple[int, OpenNamespace | None]]:
        """Return for each open namespace the depth at which its names appear, and the directive."""
        known = bisect_left(self.directives, limit, key=lambda using: using.position)
        inner = tuple(self.directive(*using)._replace(scope=chain) for using in loc.usings)
        return self._opened_by(chain, known, inner, self.unit.reach(loc))

    @memoized
    def _opened_by(
        self, chain: Namespace, known: int, inner: tuple[OpenNamespace, ...], here: ReachingBuilds
    ) -> dict[Namespace, tuple[int, OpenNamespace | None]]:
        outer: dict[Namespace, list[OpenNamespace]] = {}
        for using in self.directives[:known]:
            outer.setdefault(using.scope, []).append(using)
        around = [d for depth in range(len(chain) + 1) for d in outer.get(chain[:depth], ())]
        opened: dict[Namespace, tuple[int, OpenNamespace | None]] = {}
        for first in (*around, *inner):
            reached, seen = [first] if (here & first.reach).builds else [], set()
            for using in reached:
                depth = shared_depth(first.scope, using.target)
                if depth > opened.get(using.target, (-1, None))[0]:
                    opened[using.target] = depth, using._replace(reach=using.reach & first.reach)
                if using.target not in seen:
                    seen.add(using.target)
                    reached += outer.get(using.target, ())
        return opened


def _of(placed: Sequence[Declared], otherwise: tuple[str, ...]) -> Referent:
    path = (*placed[0].namespace, placed[0].name) if placed else otherwise
    return Referent([entry.declaration for entry in placed if entry.declaration], path)
