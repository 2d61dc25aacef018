"""Where a unit includes the Windows SDK, and which parts of it are switched off there."""

from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from cudnncompat.cpp.builds import ReachingBuilds
from cudnncompat.cpp.source_text import spelling_of
from cudnncompat.cpp.units import Position, Unit, UnitDirective, real_units_first
from cudnncompat.memo import memoized
from cudnncompat.project.graph import IncludeGraph, base_name
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compilers import table

# Past this many of a header's units, no more are tried.
_MOST_UNITS = 12


class SdkName(NamedTuple):
    """A name of the SDK. Its `role` is "types", "functions" or "values".

    Defining any of `switches` leaves it out. It is `reused` if the SDK's own headers use it.
    """

    role: str
    switches: tuple[str, ...]
    reused: bool


@cache
def sdk_names() -> dict[str, SdkName]:
    """Return the global names of the Windows headers that a project might choose too."""
    reused = table("sdk")["reused"].split()
    return {
        name: SdkName(role, tuple(part.get("without", ())), name in reused)
        for part in table("sdk")["parts"]
        for role in ("types", "functions", "values")
        for name in part.get(role, "").split()
    }


class Inclusion(NamedTuple):
    event: UnitDirective
    reach: ReachingBuilds


class Sdk:
    """The includes of the Windows SDK in a project. `roots` are the units that may have one.

    `with_sdk` has all the files of those units.
    """

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        kinds = table("kinds")
        folders = tuple(kinds["sdk-folders"].split()) if analysis.compilers.is_wanted else ()
        # These two hold includes as the project spells them.
        self._headers = _spelled(analysis.index.graph, kinds["sdk-headers"], folders)
        self._through = _spelled(analysis.index.graph, kinds["sdk-through"], ())
        self.includers = self._including(self._headers)
        self.roots = analysis.index.roots_of(self.includers)
        self.with_sdk = analysis.index.graph.brought_in(self.roots)

    def _including(self, used: frozenset[str]) -> list[str]:
        spellings = self._analysis.index.graph.spellings
        return [path for path in spellings if not used.isdisjoint(spellings[path])] if used else []

    @memoized
    def exposed_to(self, path: str, switches: tuple[str, ...]) -> frozenset[str]:
        """Some of a file's units that may include the SDK without any of the switches."""
        roots = sorted(
            self._unguarded(switches) & self._analysis.index.roots(path), key=real_units_first
        )
        open_ = (root for root in roots if not self._is_switched_off(root, switches))
        return frozenset(islice(open_, _MOST_UNITS))

    @memoized
    def _unguarded(self, switches: tuple[str, ...]) -> frozenset[str]:
        """The units with an include of the SDK before which its own file sets no switch."""
        alone = self._analysis.units.alone
        paths = (
            path for path in self.includers if self._first_includes(alone(path), switches, False)
        )
        return self._analysis.index.roots_of(paths)

    @cached_property
    def exposed(self) -> frozenset[str]:
        """The files that may be compiled along with the SDK, even by way of CUDA's headers."""
        graph = self._analysis.index.graph
        return graph.brought_in(graph.reaching(self._including(self._headers | self._through)))

    @memoized
    def inclusions(
        self, unit: Unit, switches: tuple[str, ...], through_cuda: bool
    ) -> list[Inclusion]:
        """The first includes of the SDK, in the builds where none of `switches` is defined."""
        found = self._first_includes(unit, switches, through_cuda)
        return [] if found and self._is_switched_off(unit.root, switches) else found

    def _first_includes(
        self, unit: Unit, switches: tuple[str, ...], through_cuda: bool
    ) -> list[Inclusion]:
        found, seen = [], 0
        used = self._headers | self._through if through_cuda else self._headers
        for event in unit.including(frozenset(base_name(spelling).lower() for spelling in used)):
            if spelling_of(event.directive) not in used:
                continue
            builds = event.reach.builds & ~seen
            seen |= event.reach.builds
            # An include that stands in a test of the switch has been thought about.
            arms = event.directive.arm.outwards() if event.directive.arm else ()
            if any(not arm.chain.names.isdisjoint(switches) for arm in arms):
                continue
            for switch in switches:
                builds &= ~last_change(unit, switch, (), event.position, "define")
            if builds:
                found.append(Inclusion(event, ReachingBuilds(builds, event.reach.tests)))
        return found

    def _is_switched_off(self, root: str, switches: tuple[str, ...]) -> bool:
        return any(self._analysis.flags.defines(switch, root) for switch in switches)


@memoized
def _spelled(graph: IncludeGraph, names: str, folders: tuple[str, ...]) -> frozenset[str]:
    listed, spellings = set(names.split()), graph.all_spellings
    return frozenset(
        each
        for each in spellings
        if base_name(each).lower() in listed or each.startswith(folders, 1)
    )


@memoized
def sdk_of(analysis: Analysis) -> Sdk:
    return Sdk(analysis)


def last_change(unit: Unit, macro: str, start: Position, end: Position, name: str) -> int:
    """The builds where the last change to a macro between two places may be a `#name`."""
    builds = 0
    for event in unit.changes(macro):
        if start < event.position < end:
            changed = event.reach.builds
            builds = builds | changed if event.directive.name == name else builds & ~changed
    return builds
