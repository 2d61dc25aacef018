"""`Checker`: which APIs a run can check, and the analysis of each, made when a file needs it."""

from functools import cached_property
from typing import TYPE_CHECKING

from cudnncompat.analysis.api.reached import BuildFacts, FlagModel
from cudnncompat.analysis.api.sources import Sources
from cudnncompat.analysis.api.targets import Target, all_targets
from cudnncompat.build.vendored import has_own_copy
from cudnncompat.memo import memoized
from cudnncompat.packs.pack import matches
from cudnncompat.packs.policy import Support
from cudnncompat.project.config import Settings
from cudnncompat.project.discovery import checkout_of
from cudnncompat.project.project import Project

if TYPE_CHECKING:
    from cudnncompat.analysis.api.availability import Availability


class Checker:
    """With `deprecation` it also looks for deprecated names."""

    def __init__(
        self, project: Project, settings: Settings, build: BuildFacts, deprecation: bool
    ) -> None:
        self.project = project
        self.settings = settings
        self._build = build
        self._deprecation = deprecation

    @cached_property
    def targets(self) -> list[Target]:
        """Empty if no library has versions."""
        has_policy = any(support.stated for support in self.settings.policy.values())
        return all_targets(self.settings, self._deprecation) if has_policy else []

    @cached_property
    def _checked(self) -> list[Target]:
        return [target for target in self.targets if target.support.stated]

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self.project)

    @memoized
    def _named_in(self, path: str) -> list[tuple[Target, list[str], bool]]:
        """Return the targets of which a file has names: with those, and whether one is risky."""
        file = self._sources.summary(path) if self._checked else None
        return [
            (target, names, any(target.may_use(file, name) for name in names))
            for target in self._checked
            if file and (names := target.names_in(file))
        ]

    def targets_in(self, path: str) -> list[Target]:
        """Return those of which a file has a risky word. Only their tables are read."""
        found = (target for target, _, is_risky in self._named_in(path) if is_risky)
        return [target for target in found if not self.own_copy(target)]

    @memoized
    def defined_in(self, path: str) -> dict[Target, list[str]]:
        """Return the global names of each API that a file may define too, or may specialise."""
        found: dict[Target, list[str]] = {}
        for target, names, _ in self._named_in(path):
            kinds = target.api.table.kinds
            for name in sorted(self.project.words(path).intersection(names)):
                is_template = kinds.get(name) == "specialization"
                if is_template or self._sources.may_define(path, name):
                    found.setdefault(target, []).append(name)
        return {target: names for target, names in found.items() if not self.own_copy(target)}

    def used_in(self, path: str) -> list["Availability"]:
        """Those of which a file's code may use a risky name."""
        file = self._sources.summary(path, parsed=True)
        return [
            self.availability(target)
            for target in self.targets_in(path)
            if any(target.may_use(file, name) for name in target.names_in(file))
        ]

    @cached_property
    def with_includes(self) -> list[Target]:
        """Those with an include table. It says nothing of a project's own copy of a library."""
        return [
            target
            for target in self._checked
            if target.api.includes_path
            if all(
                self.is_bounded(other)
                for other in self._checked
                if any(matches(glob, target.api.includes_of) for glob in other.api.headers[:1])
            )
        ]

    @memoized
    def own_copy(self, target: Target) -> str:
        """Where the project has its own copy of a toolkit's library, of an unknown version.

        One that the build would download, or a submodule that is not checked out, is not there to
        see, and some builds go without it. Names that the toolkit's copy removed then still count.
        """
        place = "" if self.is_bounded(target) else self.settings.own_copies[target.own_pack.name]
        listing = self.project.listing
        is_absent = (
            checkout_of(place) != place
            if place in listing.submodules
            else (place in listing.others or place in self.project.build_files)
        )
        return "" if is_absent else place

    def is_bounded(self, target: Target) -> bool:
        """Whether the stated versions say which version of the library is in use."""
        own = target.own_pack
        return target.support.pack is own or not has_own_copy(self.project, self.settings, own.name)

    @memoized
    def availability(self, target: Target) -> "Availability":
        from cudnncompat.analysis.api.availability import Availability

        bundled = {
            name: values
            for other in self.targets
            if other.api.pack is target.api.pack is target.support.pack
            if other.own_pack is not other.api.pack and other.api.macro in self._model.header_of
            for name, values in other.api.table.macro_values.items()
        }
        return Availability(self._model, self._sources, target, bundled, self.is_bounded(target))

    @cached_property
    def _model(self) -> FlagModel:
        """It has the stated libraries, and the architectures and libraries of a stated toolkit."""
        supports = {name: found for name, found in self.settings.policy.items() if found.stated}
        for target in self._checked:
            supports.setdefault(target.support.pack.name, target.support)
            if target.architectures:
                supports.setdefault(target.architectures.pack.name, target.architectures)
            for pack in filter(None, (target.own_pack, target.leader)):
                if any(map(self.project.naming, pack.macros)):
                    supports.setdefault(pack.name, Support(pack))
        return FlagModel(self.project, self.settings, supports.values(), self._build)
