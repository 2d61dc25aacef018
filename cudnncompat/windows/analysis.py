"""`Analysis`: what the `windows` rules know about one project, worked out on demand."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from cudnncompat.cpp.index import NameIndex, NameUse
from cudnncompat.cpp.scopes import Location, is_qualifier
from cudnncompat.cpp.units import Unit, Units, real_units_first
from cudnncompat.memo import memoized
from cudnncompat.project.config import Settings
from cudnncompat.project.paths import extension, is_unit
from cudnncompat.project.project import Project
from cudnncompat.windows.branches import BranchBuilds
from cudnncompat.windows.build.flags import WindowsFlags
from cudnncompat.windows.build.sources import Built, WindowsSources
from cudnncompat.windows.compilers import Compilers, library, table

if TYPE_CHECKING:
    from cudnncompat.cpp.inference import Library, TypeReader
    from cudnncompat.windows.lookup import MsvcResolver

# A fix is proved in every unit that reads its file. Past this many there is none.
MAX_UNITS_OF_A_FIX = 500


@cache
def _library_types() -> "Library":
    """Return the types of the math functions, and of CUDA's vectors and built-in variables."""
    types = dict(table("library")["types"])
    for name in library("math"):
        types |= {name: "auto", f"{name}f": "float", f"__{name}f": "float"}
    for prefix, element in table("library")["vectors"].items():
        types |= {f"{prefix}{size}::{part}": element for size in "1234" for part in "xyzw"}
    return types


class PlatformUnits:
    """A project's translation units, each as Windows compiles it and as Linux does."""

    def __init__(self, index: NameIndex, compilers: Compilers) -> None:
        self.any_platform = Units(index)
        self._compilers = compilers
        self.includes = self.any_platform.includes

    @memoized
    def get(self, root: str, windows: bool) -> Unit:
        return Unit(self.any_platform, root, self._builds(root, windows))

    @memoized
    def alone(self, path: str) -> Unit:
        """Return a file without its includes, for a first look."""
        return Unit(self.any_platform, path, self._builds(path, True), follow=False)

    def compiling(
        self, loc: Location, windows: bool = True, among: frozenset[str] | None = None
    ) -> Iterator[Unit]:
        """Yield the units that compile a place: real ones first, then lone headers."""
        roots = self.any_platform.index.roots(loc.home.layout.path)
        roots = roots if among is None else roots & among
        for root in sorted(roots, key=real_units_first):
            unit = self.get(root, windows)
            if unit.reach(loc).builds:
                yield unit

    def _builds(self, root: str, windows: bool) -> int:
        compilers = self._compilers
        passes = compilers.plain if is_unit(root) else compilers.every
        passes = compilers.cuda if extension(root) in (".cu", ".cuh") else passes
        return passes & (compilers.windows if windows else compilers.linux)


class Analysis:
    def __init__(self, project: Project, settings: Settings) -> None:
        self.settings = settings
        self.compilers = Compilers(settings)
        self.index = NameIndex(project, BranchBuilds(project, settings, self.compilers))
        self.units = PlatformUnits(self.index, self.compilers)
        self.sources = WindowsSources(project, settings, self.compilers.is_wanted)
        self.flags = WindowsFlags(project, settings, self.sources)

    @memoized
    def types(self, unit: Unit) -> "TypeReader":
        from cudnncompat.cpp.inference import TypeReader

        return TypeReader(self.lookup(unit), _library_types())

    @memoized
    def lookup(self, unit: Unit) -> "MsvcResolver":
        from cudnncompat.windows.lookup import MsvcResolver

        return MsvcResolver(unit)

    def compiling(
        self, use: NameUse, builds: int, among: frozenset[str] | None = None
    ) -> Iterator[tuple[Location, Unit]]:
        """Each way in which some of the Windows `builds` come to compile a use."""
        for loc in use.locations:
            if loc.layout.reach(loc.offset).builds & builds:
                for unit in self.units.compiling(loc, among=among):
                    if unit.reach(loc).builds & builds:
                        yield loc, unit

    def depth_alone(self, use: NameUse) -> int | None:
        """How deep a name is found with only its own file's includes; None if in a block or class.

        A unit can add declarations, but none that is further out will be seen.
        """
        depths = []
        for loc in use.locations:
            if loc.local(use.name) and not is_qualifier(loc):
                continue
            unit = self.units.get(loc.home.layout.path, True)
            if not unit.reach(loc).builds:
                depths.append(0)
                continue
            found = self.lookup(unit).find(use.name, loc, qualifier=is_qualifier(loc))
            if not found.inner:
                depths.append(max(found.depth, 0))
        return min(depths, default=None)

    def on_linux(self, use: NameUse) -> list[tuple[Location, Unit]]:
        """Every way in which Linux compiles a use; none if some are not known."""
        is_too_wide = len(self.index.roots(use.layout.path)) > MAX_UNITS_OF_A_FIX
        locations = use.locations if use.complete and not is_too_wide else []
        return [
            (loc, unit) for loc in locations for unit in self.units.compiling(loc, windows=False)
        ]

    def is_built(self, path: str, root: str) -> Built:
        """Whether Windows compiles a file as part of a unit."""
        return min(self.sources.status(path), self.sources.status(root))

    def roots_to_parse(self, path: str) -> list[str]:
        """The units that read a file; only the ones with a compile command, if there are any."""
        roots = self.index.roots(path)
        return sorted(roots.intersection(self.flags.commands) or roots)
