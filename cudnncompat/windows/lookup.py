"""`MsvcResolver`: the two ways in which MSVC's name lookup sees more than the standard's."""

from enum import Enum
from functools import cached_property, partial
from operator import itemgetter

from cudnncompat.cpp.braces import Namespace
from cudnncompat.cpp.builds import ReachingBuilds
from cudnncompat.cpp.resolver import LookupResult, OpenNamespace, Resolver
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.top_level import UsingDirective
from cudnncompat.cpp.units import Position
from cudnncompat.memo import memoized

_END: Position = (1 << 62,)


class LookupMode(Enum):
    # The body of a template sees all of the unit, since it is parsed only when it is used.
    LATE = 1
    # As LATE, and every using-directive in the unit also acts on every place, from the
    # innermost namespace that is around both.
    LEAKY = 2


class MsvcResolver(Resolver):
    def find_as(
        self, mode: LookupMode, name: str, loc: Location, *, qualifier: bool = False
    ) -> LookupResult:
        """Look up an unqualified name as MSVC may."""
        limit = _END if loc.in_template else self.unit.position(loc)
        leak = (
            partial(self._leak, limit, self.unit.reach(loc)) if mode is LookupMode.LEAKY else None
        )
        return self.find(name, loc, qualifier=qualifier, limit=limit, opener=leak)

    def _leak(
        self, limit: Position, here: ReachingBuilds, namespace: Namespace
    ) -> OpenNamespace | None:
        for using in self._opening(namespace):
            if using.position < limit and (here & using.reach).builds:
                return using
        return None

    @cached_property
    def _usings_by_name(self) -> dict[str, list[tuple[Position, UsingDirective]]]:
        """By the last name that they open; those that may name an alias are under ""."""
        found: dict[str, list[tuple[Position, UsingDirective]]] = {}
        for entry in self.unit.usings:
            found.setdefault(entry[1].names[-1], []).append(entry)
        found[""] = [entry for name in found if self._is_alias(name) for entry in found[name]]
        return found

    @memoized
    def _is_alias(self, name: str) -> bool:
        listed = self.unit.index.listed(name.encode("latin-1"), functions=False).values()
        layouts = self.unit.entries.keys() & (
            layout for group in listed for layout in group.values()
        )
        plain = all(name in layout.namespaces for layout in layouts)
        return not plain and any(
            entry.kind == "namespace alias" for entry in self.unit.declarations(name)
        )

    @memoized
    def _opening(self, namespace: Namespace) -> list[OpenNamespace]:
        """The directives anywhere that open a namespace, less those that repeat an earlier one."""
        found: dict[tuple[object, ...], OpenNamespace] = {}
        usings = self._usings_by_name
        named = usings.get(namespace[-1], []) if namespace else []
        for _, using in sorted(named + usings[""], key=itemgetter(0)):
            bare = Location(using.layout, using.offset)
            key = using.names, self.unit.namespace(bare), self.unit.reach(bare)
            if key[2].builds and key not in found:
                index = self.unit.index
                loc = index.location(using.layout, using.offset) if using.is_local else bare
                if loc and (resolved := self.directive(using.names, loc)).target == namespace:
                    found[key] = resolved
        return list(found.values())
